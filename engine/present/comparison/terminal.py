"""A comparison as plain text, for the command and for `print`."""

from collections.abc import Iterator

from engine.analysis.decisions import outcomes_of, recommended_model, verdict_of
from engine.analysis.marker import markers_of
from engine.analysis.result import Result
from engine.errors import Spelling, as_keyword, spelled
from engine.models.boosted_trees import CEILING
from engine.models.options import TUNE
from engine.present.comparison.earlier import before_and_now_section
from engine.present.comparison.sections import all_notes, error_summary, question_text
from engine.present.comparison.tables import metrics_table
from engine.present.comparison.yardsticks import ceiling_section, tuning_outcome
from engine.present.decisions.goals import goal_caption, goal_table, goal_verdict
from engine.present.decisions.money import money_section
from engine.present.marker import marker_paragraphs
from engine.present.sections import Caption, Grid, Section, Text
from engine.present.terminal import frame_text, paragraphs, wrapped


def comparison_text(result: Result, reason: str | None = None, spelling: Spelling = as_keyword) -> str:
    parts = [wrapped(question_text(result)), wrapped(f"{verdict_of(result).text} {reason or ''}")]
    if result.scored:
        parts.append(wrapped(f"{verdict_of(result).reason} {error_summary(result, recommended_model(result))}".strip()))
        parts.append(frame_text(metrics_table(result)))
    if result.scored and (outcomes_of(result) or result.settings.base_rate is not None):
        parts.append(wrapped(f"{goal_verdict(result)} {goal_caption(result)}".strip()))
        parts.append(frame_text(goal_table(result)))
    if result.scored and (money := money_section(result, recommended_model(result))).blocks:
        parts += paragraphs(block for block in money.walk() if isinstance(block, Text | Grid))
    if result.settings[TUNE] and result.scored:
        outcome = tuning_outcome(result, with_chart=False)
        parts += [wrapped(outcome.sentence), *_without_charts(outcome.section)]
    if result.settings[CEILING] and result.scored:
        parts += _without_charts(ceiling_section(result))
    if result.scored and (markers := markers_of(result)):
        parts += marker_paragraphs(result, recommended_model(result), markers)
    if result.earlier and result.scored:
        parts += paragraphs(before_and_now_section(result, result.earlier).blocks)
    if notes := all_notes(result):
        parts.append("\n".join(["Notes", *(wrapped(spelled(note.text, spelling), "- ") for note in notes)]))
    return "\n\n".join(parts)


def _without_charts(section: Section) -> Iterator[str]:
    """A caption is about a chart, unless it opens the section."""
    return paragraphs(block for block in section.walk() if block is section.blocks[0] or not isinstance(block, Caption))
