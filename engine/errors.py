"""The one error type, the notes that say what was done to a user's data, and the wording that both use."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches

# How a front end refers to a setting, given its name: as a flag, a keyword or a control.
Spelling = Callable[[str], str]

# Unicode reserves these two for a program's internal use, so no user's text holds them.
_REFERENCE = re.compile("\ufdd0(\\w+)\ufdd1")


def setting(name: str) -> str:
    """Refer to a setting inside a message. It is shown in brackets, as the reader's front end spells it."""
    return f"\ufdd0{name}\ufdd1"


def as_keyword(name: str) -> str:
    return f"{name}="


def spelled(text: str, spelling: Spelling = as_keyword) -> str:
    return _REFERENCE.sub(lambda reference: f"({spelling(reference[1])})", text)


class FourfoldError(ValueError):
    """Input that cannot be used. The message says what is wrong, where, and what to do."""

    @property
    def text(self) -> str:
        """The message before any setting in it is spelled."""
        return super().__str__()

    def __str__(self) -> str:
        return spelled(self.text)


@dataclass(frozen=True)
class Note:
    """Something left out, changed or worth a warning. A note with a `column` matters only if that column is used."""

    code: str
    text: str  # the message before any setting in it is spelled
    column: str | None = None

    @property
    def message(self) -> str:
        return spelled(self.text)

    def about(self, subject: str) -> "Note":
        """The same note under the name of a model or a table."""
        return replace(self, text=f"{subject}: {self.text}")

    def to_dict(self, spelling: Spelling = as_keyword) -> dict[str, str]:
        return {"code": self.code, "message": spelled(self.text, spelling)}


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


def p_text(p_value: float) -> str:
    return "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"


def plain(number: float, digits: int = 3) -> str:
    """A number rounded for reading, never in scientific notation: 1,250,000 or 0.000125."""
    if not number or not math.isfinite(number):
        return f"{number + 0:g}"
    decimals = max(digits - 1 - math.floor(math.log10(abs(number))), 0)
    text = f"{number:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def unknown(what: str, name: object, known: Iterable[str]) -> FourfoldError:
    """The error for a name that is not among those known, with the nearest one suggested."""
    choices = list(known)
    folded = {choice.casefold(): choice for choice in choices}
    near = get_close_matches(str(name).casefold(), folded, n=1)
    hint = f" Did you mean '{folded[near[0]]}'?" if near else ""
    return FourfoldError(f"There is no {what} called '{name}'.{hint} Choose from {quoted(choices, 12)}.")
