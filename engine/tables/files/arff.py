"""ARFF, the format of Weka and OpenML: declared attributes, then rows that are dense or sparse.

SciPy's reader takes neither strings, sparse rows nor labels beyond ASCII.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa

from engine.errors import FourfoldError, counted
from engine.tables.columns.cells import Cells, from_arrow
from engine.tables.files.decoding import DecodedText
from engine.tables.source import RowBlock, TableSource
from engine.tables.table import Detected

_QUOTED = r"""'(?:\\.|[^'\\]++)*+'|"(?:\\.|[^"\\]++)*+\""""
_VALUE = re.compile(rf"""{_QUOTED}|%.*|[^,\s][^,\t%]*""")
_ENTRY = re.compile(rf"(\d+)\s+({_QUOTED}|[^,}}]*)")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.I)
_WEIGHT = re.compile(r"(?<=[,\s])\{\s*([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)\s*\}\s*(?:%[^'\"]*)?$")
_CELLS_A_BLOCK = 200_000


def open_arff(text: DecodedText) -> TableSource:
    names, types = [], []
    for _, line, _ in _lines(text):
        if line.lower().startswith("@data"):
            break
        if declared := _ATTRIBUTE.match(line):
            names.append(_unquoted(declared[1]))
            types.append(declared[2].strip())
    if not names or any(kind.lower().startswith("relational") for kind in types):
        raise FourfoldError("The ARFF file declares no attributes, or a relational one. Save the table as CSV.")
    # What a sparse row leaves out is 0, or a nominal attribute's first label.
    zeros = [(_values(kind.strip("{}")) or [""])[0] if kind.startswith("{") else "0" for kind in types]
    weights_column = None
    if any("{" in line and line[0] != "@" and _WEIGHT.search(line) for _, line, _ in _lines(text)):
        weights_column = "row weight"
        while weights_column in names:
            weights_column += "_"
        names, types = [*names, weights_column], [*types, "numeric"]

    def verbatim(positions: Sequence[int] = range(len(names))) -> Iterator[RowBlock[pa.Array]]:
        body = (entry for entry in _lines(text) if not entry[1].startswith("@"))
        while batch := list(islice(body, max(_CELLS_A_BLOCK // len(names), 50))):
            rows = [_row(line, number, zeros) for number, line, _ in batch]
            columns = [pa.array([None if row[j] == "?" else row[j] for row in rows], pa.string()) for j in positions]
            yield RowBlock(columns, np.array([number for number, _, _ in batch]), batch[-1][2])

    def blocks(positions: Sequence[int]) -> Iterator[RowBlock[Cells]]:
        for block in verbatim(positions):
            columns = [_cells(values, types[j]) for j, values in zip(positions, block.columns, strict=True)]
            yield RowBlock(columns, block.lines, block.progress)

    return TableSource(
        names, blocks, Detected("arff"), weights_column=weights_column, verbatim=verbatim, decoding=text.outcome
    )


def _lines(text: DecodedText) -> Iterator[tuple[int, str, float]]:
    """Each line that is neither empty nor a comment, with its number and the share of the file that has been read."""
    number, rest = 0, bytearray()
    for chunk, progress in text.chunks(2**16):
        rest += chunk
        if progress < 1 and b"\n" not in chunk:
            continue
        lines = rest.split(b"\n")
        rest = lines.pop() if progress < 1 else bytearray()
        for line in (piece.decode().strip() for piece in lines):
            number += 1
            if line and not line.startswith("%"):
                yield number, line, progress


def _unquoted(value: str) -> str:
    return re.sub(r"\\([^nrt])", r"\1", value[1:-1]) if value.startswith(("'", '"')) else value.strip()


def _values(line: str) -> list[str]:
    return [_unquoted(value) for value in _VALUE.findall(line) if not value.startswith("%")]


def _row(line: str, number: int, zeros: list[str]) -> list[str]:
    """The values, and then the weight, which is 1 unless the line ends with one in braces."""
    weight = "1"
    if "{" in line and (found := _WEIGHT.search(line)):
        line, weight = line[: found.start()].rstrip(", \t"), found[1]
    if line.startswith("{"):
        given = {int(place): _unquoted(value) for place, value in _ENTRY.findall(line)}
        row = [given.get(place, zero) for place, zero in enumerate(zeros)]
        size = max(len(zeros), max(given, default=0) + 1)
    else:
        row = _values(line if "," in line else "\t".join(line.split(" ", len(zeros) - 1)))
        size = len(row)
    if size != len(zeros):
        raise FourfoldError(
            f"Row {number} has {counted(size, 'value')}, and the file declares {counted(len(zeros), 'attribute')}. "
            "Correct that row. Write ? for a missing value."
        )
    return [*row, weight]


def _cells(values: pa.Array, kind: str) -> Cells:
    if kind.lower().startswith(("numeric", "real", "integer")):
        with suppress(pa.ArrowInvalid):
            values = values.cast(pa.float64())
    return replace(from_arrow(values), declared_labels=kind.startswith("{"))
