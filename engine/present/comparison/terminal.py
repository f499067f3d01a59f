"""A comparison as plain text, for the command and for `print`."""

from engine.analysis.decisions import outcomes_of, recommended_model, verdict_of
from engine.analysis.result import Result
from engine.errors import Spelling, as_keyword, spelled
from engine.present.comparison.sentences import all_notes, in_practice, scope
from engine.present.comparison.tables import metrics_table
from engine.present.decisions import goal_caption, goal_table, goal_verdict
from engine.present.wording import wrapped


def comparison_text(result: Result, reason: str | None = None, spelling: Spelling = as_keyword) -> str:
    parts = [wrapped(scope(result)), wrapped(f"{verdict_of(result).text} {reason or ''}")]
    if result.scored:
        parts.append(wrapped(f"{verdict_of(result).reason} {in_practice(result, recommended_model(result))}".strip()))
        parts.append(metrics_table(result, intervals=False).to_string())
    if result.scored and (outcomes_of(result) or result.settings.base_rate is not None):
        parts.append(wrapped(f"{goal_verdict(result)} {goal_caption(result)}".strip()))
        parts.append(goal_table(result).map(lambda cell: cell.partition("\n")[0]).to_string())
    if notes := all_notes(result):
        parts.append("\n".join(["Notes", *(wrapped(spelled(note.text, spelling), "- ") for note in notes)]))
    return "\n\n".join(parts)
