"""A comparison as plain text, for the command and for `print`."""

from collections.abc import Iterator

import pandas as pd

from engine.analysis.ceiling import CEILING
from engine.analysis.decisions import outcomes_of, recommended_model, verdict_of
from engine.analysis.result import Result
from engine.errors import Spelling, as_keyword, spelled
from engine.models.options import TUNE
from engine.present.comparison.sentences import all_notes, in_practice, scope
from engine.present.comparison.tables import metrics_table
from engine.present.comparison.yardsticks import ceiling_section, tuning_outcome
from engine.present.decisions import goal_caption, goal_table, goal_verdict
from engine.present.sections import Bullets, Caption, Grid, Section, Text
from engine.present.wording import wrapped


def _paragraphs(section: Section) -> Iterator[str]:
    """Its words and tables, without charts."""
    for block in section.walk():
        match block:
            case Text(words) | Caption(words) if block is section.blocks[0]:
                yield wrapped(words)
            case Bullets(lines):
                yield "\n".join(wrapped(line, "- ") for line in lines)
            case Grid(frame):
                yield _table_text(frame, intervals=True)


def _table_text(frame: pd.DataFrame, intervals: bool = False) -> str:
    """The cells' second lines are intervals, which get a row of their own."""
    titles, rows = [], []
    for title, *cells in frame.itertuples():
        values, _, ends = zip(*(cell.partition("\n") for cell in cells), strict=True)
        titles += [title.replace("\n", ", "), *["  95% interval"] * (intervals and any(ends))]
        rows += [values, *[ends] * (intervals and any(ends))]
    return pd.DataFrame(rows, titles, frame.columns).to_string()


def comparison_text(result: Result, reason: str | None = None, spelling: Spelling = as_keyword) -> str:
    parts = [wrapped(scope(result)), wrapped(f"{verdict_of(result).text} {reason or ''}")]
    if result.scored:
        parts.append(wrapped(f"{verdict_of(result).reason} {in_practice(result, recommended_model(result))}".strip()))
        parts.append(_table_text(metrics_table(result)))
    if result.scored and (outcomes_of(result) or result.settings.base_rate is not None):
        parts.append(wrapped(f"{goal_verdict(result)} {goal_caption(result)}".strip()))
        parts.append(_table_text(goal_table(result)))
    if result.settings[TUNE] and result.scored:
        outcome = tuning_outcome(result)
        parts += [wrapped(outcome.sentence), *_paragraphs(outcome.section)]
    if result.settings[CEILING] and result.scored:
        parts += _paragraphs(ceiling_section(result))
    if notes := all_notes(result):
        parts.append("\n".join(["Notes", *(wrapped(spelled(note.text, spelling), "- ") for note in notes)]))
    return "\n\n".join(parts)
