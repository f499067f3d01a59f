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
                yield pd.DataFrame(*map(list, zip(*_lines(frame), strict=True)), frame.columns).to_string()


def _lines(frame: pd.DataFrame) -> Iterator[tuple[list[str], str]]:
    """Each row with its title, and its intervals as a row of their own."""
    for title, *cells in frame.itertuples():
        values, _, intervals = map(list, zip(*(cell.partition("\n") for cell in cells), strict=True))
        yield values, title
        if any(intervals):
            yield intervals, "  95% interval"


def comparison_text(result: Result, reason: str | None = None, spelling: Spelling = as_keyword) -> str:
    parts = [wrapped(scope(result)), wrapped(f"{verdict_of(result).text} {reason or ''}")]
    if result.scored:
        parts.append(wrapped(f"{verdict_of(result).reason} {in_practice(result, recommended_model(result))}".strip()))
        parts.append(metrics_table(result, intervals=False).to_string())
    if result.scored and (outcomes_of(result) or result.settings.base_rate is not None):
        parts.append(wrapped(f"{goal_verdict(result)} {goal_caption(result)}".strip()))
        parts.append(goal_table(result).map(lambda cell: cell.partition("\n")[0]).to_string())
    if result.scored and result.settings[TUNE]:
        outcome = tuning_outcome(result)
        parts += [wrapped(outcome.sentence), *_paragraphs(outcome.section)]
    if result.scored and result.settings[CEILING]:
        parts += _paragraphs(ceiling_section(result))
    if notes := all_notes(result):
        parts.append("\n".join(["Notes", *(wrapped(spelled(note.text, spelling), "- ") for note in notes)]))
    return "\n\n".join(parts)
