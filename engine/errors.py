"""The one error type, and the notes that say what was done to a user's data."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches


class FourfoldError(ValueError):
    """Input that cannot be used. The message says what is wrong, where, and what to do."""


@dataclass(frozen=True)
class Note:
    """Something left out, changed or worth a warning. A note with a `column` matters only if that column is used."""

    code: str
    message: str
    column: str | None = None

    def to_dict(self) -> dict[str, str]:
        return {"code": self.code, "message": self.message}


def without_flags(message: str) -> str:
    """A message for those who are not at the command line: "choose the sheet (--sheet)" loses its brackets."""
    return re.sub(r" \(--[a-z-]+(?: [^()']*)?\)", "", message)


def quoted(names: Iterable[object], most: int = 6) -> str:
    """Names for a sentence: 'a', 'b' and 'c', or 'a', 'b' and 7 more."""
    return joined([f"'{name}'" for name in names], most)


def joined(words: Iterable[str], most: int = 6) -> str:
    shown = list(words)
    if len(shown) > most:
        shown = [*shown[: most - 1], f"{len(shown) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """'1 row' or '1,200 rows'."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def unknown(what: str, name: object, known: Iterable[str]) -> FourfoldError:
    """The error for a name that is not among those known, with the nearest one suggested."""
    choices = list(known)
    folded = {choice.casefold(): choice for choice in choices}
    near = get_close_matches(str(name).casefold(), folded, n=1)
    hint = f" Did you mean '{folded[near[0]]}'?" if near else ""
    return FourfoldError(f"There is no {what} called '{name}'.{hint} Choose from {quoted(choices, 12)}.")
