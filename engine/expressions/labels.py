"""When two spellings are one label. Printed Python carries this file, so it uses the standard library alone."""

import re
import unicodedata
from collections.abc import Sequence

_SAME_TRUTH = {"true": "1", "false": "0", "1": "true", "0": "false"}  # many databases store a truth as a number
_NO = "0 n no f false nein falsch non faux não nao falso nee nej nie нет ложь 아니오 아니요 否 いいえ"
_YES = "1 y yes t true j ja wahr o oui vrai s sí si sì sim verdadero tak да истина 예 네 是 はい"
TRUTH = frozenset(_NO.split()), frozenset(_YES.split())
# For each question with two answers, the ways of writing the one and the other.
_ANSWERS = (
    TRUTH,
    (
        frozenset("f w female woman women weiblich féminin femenino feminino 여 여자 여성 女 女性".split()),  # noqa: SIM905
        frozenset("m male man men männlich masculin masculino 남 남자 남성 男 男性".split()),  # noqa: SIM905
    ),
    (frozenset(["-", "neg", "negative", "negativ", "음성"]), frozenset(["+", "pos", "positive", "positiv", "양성"])),
)
_DASHES = re.compile("[‐‑‒–—−]")
# Between words, and not in A- or -1, nor in 1-2, which is not 12.
_JOINER = re.compile(r"(?<=[^\W\d_])[-_](?=[^\W_])|(?<=\d)[-_](?=[^\W\d_])")


def number_label(value: float) -> str:
    """A number as a label: 1, not 1.0."""
    return repr(float(value) + 0.0).removesuffix(".0")


def label_key(label: str) -> str:
    """What is left of a label without case, spaces, width and a full stop. Labels with one key are one label."""
    key = "".join(unicodedata.normalize("NFKC", label).split()).casefold()
    return key[:-1] if key.endswith(".") and key[-2:-1].isalpha() else key


def match_key(label: str) -> str:
    """Labels from two files match if their keys do: 'Yes' and 'yes ', or '1' and '1.0'."""
    key = label_key(label)
    return number_label(float(key)) if re.fullmatch(r"[+-]?\d{1,15}(\.\d*)?", key) else key


def _unhyphenated(key: str) -> str:
    return _JOINER.sub("", key if key.isascii() else _DASHES.sub("-", key))


def synonym_keys(keys: Sequence[str]) -> list[str]:
    """The keys of one column's labels, made the same for 'Full-time' and 'Full time', and for 'Y' and 'Yes'."""
    keys = [key if key.isalnum() else _unhyphenated(key) for key in keys]
    for one, other in _ANSWERS:
        # N beside S, E and W is not no. Nor is 1 beside 2.
        codes = {key for key in keys if len(key) == 1 or key.isdigit()} - one - other - {"u"}
        if not codes and not one.isdisjoint(keys) and not other.isdisjoint(keys) and _are_answers(keys, one | other):
            return ["\0" if key in one else "\1" if key in other else key for key in keys]
    return keys


def _are_answers(keys: Sequence[str], answers: frozenset[str]) -> bool:
    """Most letters are an answer only beside the word that they start: S, T and N may be any codes."""
    found = answers.intersection(keys)
    letters = {key for key in found if len(key) == 1 and key.isascii()} - set("yn01")
    initials = {key[0] for key in found if len(key) > 1}
    return len(set(keys) - found) <= 3 and (letters <= initials or letters - initials == {"t", "f"})


def _synonym_places(keys: Sequence[str], known: Sequence[str]) -> dict[str, int]:
    """For the keys that are not known, the place of the one known key that means the same."""
    plain = list(map(_unhyphenated, known))
    new, single = set(keys) - set(known), {key: place for place, key in enumerate(plain)}
    places = {key: single[it] for key in new if (it := _unhyphenated(key)) in single and plain.count(it) == 1}
    for sides in _ANSWERS:
        homes = [[place for place, key in enumerate(known) if key in side] for side in sides]
        codes = {key for key in known if len(key) == 1 or key.isdigit()} - sides[0] - sides[1] - {"u"}
        if codes or any(len(home) != 1 for home in homes):
            continue
        both = all(not side.isdisjoint(keys) for side in sides)
        alone = all(len(key) > 1 or key in sides[0] | sides[1] for key in new)
        for side, (home,) in zip(sides, homes, strict=True):
            # A lone letter may be another question's: F is false beside T, and female beside M.
            sure = {key for key in new & side if len(key) > 1 or (alone and (key in "yn01" or key == known[home][0]))}
            places |= dict.fromkeys(new & side if both else sure, home)
    return places


def label_places(labels: Sequence[str], known: Sequence[str]) -> list[int]:
    """Where each label stands among the known ones, or -1."""
    exact = {label: place for place, label in enumerate(known)}
    loose = {} if all(label in exact for label in labels) else {match_key(label): exact[label] for label in known}
    loose = {_SAME_TRUTH[key]: place for key, place in loose.items() if key in _SAME_TRUTH} | loose
    places = [exact[label] if label in exact else loose.get(match_key(label), -1) for label in labels]
    if min(places, default=0) >= 0:
        return places
    keys = list(map(match_key, labels))
    synonyms = _synonym_places(keys, list(map(match_key, known)))
    return [synonyms.get(key, -1) if place < 0 else place for key, place in zip(keys, places, strict=True)]
