"""Score a file, a folder or a frame, and give its rows back as they were written, with their scores beside them."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa

from engine.errors import FourfoldError, Note, quoted
from engine.scoring.model import SavedModel
from engine.scoring.scoring import Scores, score, stability
from engine.scoring.stability import shift_notes
from engine.settings import Settings
from engine.tables.export import csv_header, csv_lines, csv_rows, frame_lines, join_chunks
from engine.tables.folders import folder_columns, parquet_files
from engine.tables.frames import frame_source
from engine.tables.new_data import keep_levels_from_na
from engine.tables.passthrough import PassthroughRows, passthrough_rows, read_in_parts, renamed_if_taken, with_dates
from engine.tables.read import Data, not_a_table, open_path, open_source
from engine.tables.table import TableSchema
from engine.threads import imap

_SHOWN_COLUMNS = 60
_SHOWN_CHARACTERS = 120


@dataclass(frozen=True, eq=False)
class ScoredFile:
    """Scores beside the file's own columns. One of those whose name an added column has gets the ending "_in_file"."""

    scores: Scores
    rows: PassthroughRows

    def under(self, saved: SavedModel) -> "ScoredFile":
        return replace(self, scores=self.scores.under(saved))

    def preview(self, most: int, reasons: int = 0) -> pd.DataFrame:
        """The first rows for a screen, with their scores rounded and in front."""
        added, written = self.scores.frame(slice(most), reasons).round(4), self.rows.head(most, _SHOWN_COLUMNS)
        written = written.apply(lambda cells: cells.str.slice(0, _SHOWN_CHARACTERS))
        written.columns = renamed_if_taken(self.rows.names, ["line", *added])[:_SHOWN_COLUMNS]
        return pd.concat([pd.DataFrame({"line": self.rows.table.lines[:most]}), added, written], axis=1)

    def csv(self, reasons: int = 0) -> bytes:
        return join_chunks(chain([self.header(reasons)], self.body(reasons)), len(list(self.rows.blocks)))

    def header(self, reasons: int, front: Sequence[str] = ()) -> bytes:
        added = list(self.scores.frame(slice(0), reasons))
        return csv_header([*front, "line", *renamed_if_taken(self.rows.names, [*front, "line", *added]), *added])

    def body(self, reasons: int, front: Sequence[str] = ()) -> Iterator[bytes]:
        """The rows as CSV, a block at a time. Each starts with the cells `front`."""

        def written(block: tuple[list[pa.Array], slice]) -> bytes:
            columns, rows = block
            lines = pa.array(self.rows.table.lines[rows])
            return csv_rows(
                csv_lines([*(pa.repeat(cell, len(lines)) for cell in front), lines]),
                columns[0] if self.rows.as_csv else csv_lines(columns),
                frame_lines(self.scores.frame(rows, reasons)),
            )

        start, blocks = 0, self.rows.as_csv or self.rows.blocks
        placed = ((columns, slice(start, start := start + len(columns[0]))) for columns in blocks)
        return imap(written, placed)


def _reading(saved: SavedModel, options: Settings, labelled: bool) -> tuple[Settings, TableSchema]:
    """How to read a table for this model. It must have the schema's columns."""
    schema = saved.labelled_schema if labelled else saved.schema
    labels = [label for feature in saved.features for label in (*feature.column.levels, *feature.pooled)]
    labels += [*saved.classes * labelled, *saved.recipe.labels]
    options = options.replace(missing=saved.missing if options.missing is None else options.missing)
    return keep_levels_from_na(labels, options.replace(defaults_version=saved.defaults_version)), schema


def score_file(saved: SavedModel, file: BinaryIO, name: str, options: Settings) -> ScoredFile:
    options, schema = _reading(saved, options, labelled=False)
    with open_source(file, name, options, schema) as source:
        rows = passthrough_rows(source, options, schema).kept()
    return ScoredFile(score(saved, rows.table), rows)


def score_labelled_file(
    saved: SavedModel, file: BinaryIO, name: str, options: Settings, date: str | None = None
) -> Scores:
    """The scores of a file whose table also has the target. The column `date`, or else any that look so, are dates."""
    options, schema = _reading(saved, options, labelled=True)
    with open_source(file, name, options, schema) as source:
        return score(saved, passthrough_rows(source, options, with_dates(schema, source, date)).table)


def score_labelled(saved: SavedModel, data: Data, options: Settings, date: str | None = None) -> Scores:
    """The same for a frame or a path."""
    if isinstance(data, pd.DataFrame):
        source, (options, schema) = frame_source(data), _reading(saved, options, labelled=True)
        return score(saved, passthrough_rows(source, options, with_dates(schema, source, date)).table)
    if not isinstance(data, str | os.PathLike):
        raise not_a_table(data)
    with open_path(data) as file:
        return score_labelled_file(saved, file, Path(data).name, options, date)


def scored_frame(saved: SavedModel, data: Data, reasons: int = 0, **reading: Any) -> pd.DataFrame:
    """A frame keeps its columns and its index. A file's columns are numbers wherever that changes no value."""
    options = Settings.from_dict(reading).reading
    if isinstance(data, pd.DataFrame):
        rows = passthrough_rows(frame_source(data), *_reading(saved, options, labelled=False))
        scores, carried = score(saved, rows.table), data.iloc[rows.table.lines - 1, rows.positions]
    elif isinstance(data, str | os.PathLike):
        with open_path(data) as file:
            scored = score_file(saved, file, Path(data).name, options)
        rows, scores, carried = scored.rows, scored.scores, scored.rows.frame()
    else:
        raise not_a_table(data)
    added = scores.frame(reasons=reasons)
    index, carried = carried.index, carried.set_axis(renamed_if_taken(rows.names, ["line", *added]), axis=1)
    parts = [pd.DataFrame({"line": rows.table.lines}), carried.reset_index(drop=True), added]
    return pd.concat(parts, axis=1).set_axis(index)


class ScoringRun:
    """A file, or a folder of Parquet files, scored as its CSV is asked for. `rows` and `notes` are then complete."""

    def __init__(self, saved: SavedModel, path: Path, options: Settings, reasons: int) -> None:
        self.saved, self.path, self.options, self.reasons = saved, path, options, reasons
        self.rows, self._parts, self._counts = 0, 0, list[np.ndarray]()
        self._last: tuple[Note, ...] = ()
        self._notes: dict[tuple[str, str | None, str], tuple[Note, str, int]] = {}

    def csv(self) -> Iterator[bytes]:
        is_folder, names = os.path.isdir(self.path), list[str]()
        for path in parquet_files(self.path) if is_folder else [Path(self.path)]:
            front = [path.relative_to(self.path).as_posix()] if is_folder else []
            try:
                for part in self._parts_of(path, front):
                    if not names:
                        names = part.rows.names
                        yield part.header(self.reasons, ["file"] * is_folder)
                    yield from replace(part, rows=_in_order(part.rows, names)).body(self.reasons, front)
            except FourfoldError as error:
                error.args = (": ".join([*front, error.text]),)
                raise
        if not names:
            raise FourfoldError("The table has column names but no rows. Choose one that has rows.")

    def _parts_of(self, path: Path, front: list[str]) -> Iterator[ScoredFile]:
        options, schema = _reading(self.saved, self.options, labelled=False)
        with open_path(path) as file:
            for rows in read_in_parts(file, path.name, options, schema, folder_columns(Path(*front))):
                scores, lines = score(self.saved, rows.table), rows.table.lines
                self.rows, self._parts = self.rows + len(lines), self._parts + 1
                if scores.band_counts is not None:
                    self._counts = [sum(self._counts, scores.band_counts)]
                where = " of ".join([f"Rows {lines[0]:,} to {lines[-1]:,}", *front])
                for note in scores.notes:
                    key = (note.code, note.column, re.sub(r"[\d,]+ rows?", "", note.text) * (note.column is None))
                    first, place, times = self._notes.get(key, (note, where, 0))
                    self._notes[key] = first, place, times + 1
                self._last = scores.notes
                yield ScoredFile(scores, rows)

    @property
    def notes(self) -> list[Note]:
        """Of a table that came in parts, the first note of each kind stands for the later ones."""
        notes = list(self._last)
        if self._parts > 1:
            notes = [
                note.within(
                    "{place!s}: {note}" + (" Likewise in {later:later part}." if times > 1 else ""),
                    place=place,
                    later=times - 1,
                )
                for note, place, times in self._notes.values()
            ]
        shifts = stability(self.saved, self._counts[0] if self._counts else None)
        return notes if shifts is None else [*shift_notes(shifts), *notes]


def _in_order(rows: PassthroughRows, names: list[str]) -> PassthroughRows:
    if rows.names == names:
        return rows
    if odd := sorted(set(names).symmetric_difference(rows.names)):
        raise FourfoldError(
            f"Its columns differ from the first file's in {quoted(odd)}. Give every file the same ones."
        )
    order = [rows.names.index(name) for name in names]
    return replace(rows, names=names, blocks=([columns[j] for j in order] for columns in rows.blocks))
