"""Columns that may be known only after the outcome, and so would make any model look better than it can be."""

from collections.abc import Iterable

from engine.errors import Note
from engine.evaluation.leaks.columns import Suspect, TrainingColumns
from engine.evaluation.leaks.following import dated_later, filled_with, made_of
from engine.evaluation.leaks.names import named_for_afterwards
from engine.evaluation.leaks.values import giving_away, one_way
from engine.features.design import Design

__all__ = ["Suspect", "find_suspects", "leak_notes"]

_MOST_NOTES = 3  # with a reason each; one more note names the rest


def find_suspects(design: Design) -> list[Suspect]:
    """Among all the table's columns, features or not. Each has its first reason, and the surest reasons come first."""
    columns, found = TrainingColumns(design), dict[str, Suspect]()

    def add(suspects: Iterable[Suspect]) -> None:
        for suspect in list(suspects):
            found.setdefault(suspect.column, suspect)

    for rule in (giving_away, one_way, named_for_afterwards):
        add(rule(columns))
    for following in (filled_with, dated_later, made_of):
        add(following(columns, found))
    return list(found.values())


def leak_notes(design: Design) -> list[Note]:
    """A warning for the suspects among the features, and a remark on those that were left out for their type alone."""
    features, suspects = {feature.name for feature in design.features}, find_suspects(design)
    used = [suspect for suspect in suspects if suspect.column in features]
    message = (
        "{column} {why}. If it is known only after the outcome, leave it out {setting:exclude}: "
        "these results would be too good to be true."
    )
    notes = [Note.of("leak", message, column=it.column, why=it.reason) for it in used[:1]]
    message = "{column} may be known only after the outcome: it {why}."
    notes += [Note.of("leak", message, column=it.column, why=it.reason) for it in used[1:_MOST_NOTES]]
    if others := [suspect.column for suspect in used[_MOST_NOTES:]]:
        notes.append(Note.of("leak", "{columns:30} may also be known only after the outcome.", columns=others))
    set_aside = {note.column for note in design.notes if note.code in ("date", "text", "identifier", "small_levels")}
    if unused := [suspect.column for suspect in suspects if suspect.column in set_aside - features]:
        message = "{columns:30} may be known only after the outcome, and should stay out of the features."
        notes.append(Note.of("known_afterwards", message, columns=unused))
    return notes
