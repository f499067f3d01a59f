"""fourfold compare, on a folder of Parquet files or on a cluster"""

import argparse
import sys
import time
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from engine.analysis.compare import compare_tables
from engine.analysis.decisions import chosen_model
from engine.api import Comparison
from engine.cli.flags import settings_from_flags
from engine.cli.printing import format_result
from engine.errors import Note
from engine.features.earlier import EarlierAnalysis
from engine.features.question import require_classes
from engine.partitions.comparison import StreamedComparison, compare_partitions, needing_all_rows
from engine.partitions.runners import runner_for
from engine.partitions.sample import SampledTable, draw_sample
from engine.present.report_kinds import DEFAULT_KIND
from engine.settings import Settings, as_flag
from engine.tables.derivation import with_recipe
from engine.tables.new_data import load_test_table
from engine.tables.read import load_table

# Outputs that are made of all rows, or of a model that is fitted to them in memory.
_OF_ALL_ROWS = ("predictions", "scorecard", "explain", "optimism", "report_control")
_QUIET_SECONDS, _LOG_SECONDS = 3, 10


class ProgressLine:
    """Says nothing of quick work. A terminal gets one line that is rewritten, and a log a line now and then."""

    def __init__(self) -> None:
        self.due, self.passes, self.written = time.monotonic() + _QUIET_SECONDS, 0, False

    def __call__(self, share: float, doing: str) -> None:
        self.passes += share == 0
        if (now := time.monotonic()) >= self.due:
            text, live = f"Pass {self.passes}: {doing}, {share:.0%}", sys.stderr.isatty()
            print(f"\r{text:60}" if live else text, end="" if live else "\n", file=sys.stderr, flush=True)
            self.due, self.written = now + (0 if live else _LOG_SECONDS), live

    def close(self) -> None:
        print(f"\r{'':60}\r" * self.written, end="", file=sys.stderr, flush=True)


def compare_folder(arguments: argparse.Namespace, earlier: EarlierAnalysis | None) -> Comparison | None:
    """A comparison whose rows are all at hand is returned, for the usual outputs. Any other's are written here."""
    flags, progress = settings_from_flags(arguments), ProgressLine()
    settings = earlier.overridden(flags) if earlier else Settings.from_dict(flags)
    in_memory = [*map(as_flag, needing_all_rows(settings)), *["--test"] * bool(arguments.test)]
    whole_for = [*in_memory, *(f"--{name.replace('_', '-')}" for name in _OF_ALL_ROWS if getattr(arguments, name))]
    with runner_for(arguments.cluster, progress) as runner, closing(progress):
        table = draw_sample(arguments.file, settings, runner, whole_for)
        if earlier:
            settings, notes = earlier.applied_to(table.sample, flags)
            table = replace(table, notes=[*notes, *table.notes])
        if in_memory or (settings.sample and not table.complete):
            return replace(_in_memory(table, settings, arguments.test, in_memory), earlier=earlier)
        result = replace(compare_partitions(table, settings, runner), earlier=earlier)
        if not isinstance(result, StreamedComparison):
            return result
        if arguments.save_model:
            result.fitted(chosen_model(result)).save(arguments.save_model)
        if arguments.report:
            from engine.present.report import Report

            model = chosen_model(result, arguments.report_model)
            saved = result.fitted(model).contents
            kind = arguments.report_kind or DEFAULT_KIND
            report = Report(
                result, [str(arguments.file)], model=model, kind=kind, rows=arguments.report_rows, saved=saved
            )
            report.save(arguments.report)
        text = format_result(result, arguments)
    print(text)
    return None


def _in_memory(table: SampledTable, settings: Settings, test: Path | None, flags: list[str]) -> Comparison:
    message = "A random sample of {sampled:,} of the {rows:,} rows is used."
    if table.complete:
        message = "For {flags!s}, all {rows:,} rows were compared in memory, as one sample."
    note = Note.of("sample", message, sampled=len(table.sample), rows=table.rows, flags=flags)
    sample = with_recipe(replace(table.sample, notes=(note, *table.notes, *table.sample.notes)), settings)
    require_classes(sample, settings)
    tested = None if test is None else load_test_table(sample, settings, partial(load_table, test))
    found = compare_tables(sample, settings, tested)
    return Comparison(found.settings, found.prepared, found.scored, found.failures, found.focus, found.notes)
