"""The order in which people expect to see labels: low before high, 2 before 10, and 'under 30' first."""

import re
from collections.abc import Iterable, Sequence

_SCALES = tuple(
    {label: rank for rank, step in enumerate(scale.split(" < ")) for label in step.split("/")}
    for scale in (
        "none/no < very low < low < medium/moderate/mid/middle/intermediate/normal/average < high < very high",
        "none/absent/normal < minimal/slight < mild/minor < moderate < severe/major/serious < very severe/critical",
        "very poor/very bad < poor/bad < fair/average < good < very good < excellent",
        "strongly disagree < disagree < somewhat disagree < neutral < somewhat agree < agree < strongly agree",
        "very dissatisfied < dissatisfied < neutral < satisfied < very satisfied",
        "never < rarely/seldom < sometimes/occasionally < often/frequently < usually < always",
        "very small < small < medium < large/big < very large",
        "short < medium < long",
        "i < ii < iii < iv < v < vi < vii < viii < ix < x",
        "매우 낮음 < 낮음/하 < 보통/중간/중 < 높음/상 < 매우 높음",
    )
)
_NUMBER = r"((?:(?<![\w.])-)?\d+(?:\.\d+)?)"
_BELOW, _ABOVE = (
    re.compile(r"^(?:under|below|less than|up to|<=?|≤) *"),
    re.compile(r"^(?:over|above|more than|>=?|≥) *"),
)


def in_natural_order(labels: Iterable[str]) -> list[str]:
    """Along a scale that holds them all, or else by their numbers, and otherwise as they were given."""
    words = {label: " ".join(re.split(r"[\s_]+", label.casefold())) for label in labels}
    for scale in _SCALES:
        if scale.keys() >= set(words.values()):
            return sorted(words, key=lambda label: scale[words[label]])
    if any(re.search(r"\d", word) for word in words.values()):
        return sorted(words, key=lambda label: _by_numbers(words[label]))
    return list(words)


def _by_numbers(label: str) -> list[tuple[str, float, int]]:
    side = -1 if _BELOW.match(label) else 1 if _ABOVE.match(label) else 0
    *parts, rest = re.split(_NUMBER, re.sub(r"(?<=\d),(?=\d{3})", "", _ABOVE.sub("", _BELOW.sub("", label))))
    return [*((text, float(number), side) for text, number in zip(parts[::2], parts[1::2], strict=True)), (rest, 0, 0)]


def natural_places(labels: Sequence[str]) -> list[int]:
    """Where the labels of `in_natural_order` stand among those given."""
    places = {label: place for place, label in enumerate(labels)}
    return [places[label] for label in in_natural_order(labels)]
