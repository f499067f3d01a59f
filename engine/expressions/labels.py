"""When two spellings are one label. Printed Python carries this file, so it uses the standard library alone."""

import re
import unicodedata
from collections.abc import Sequence

_SAME_TRUTH = {"true": "1", "false": "0", "1": "true", "0": "false"}  # many databases store a truth as a number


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


def label_places(labels: Sequence[str], known: Sequence[str]) -> list[int]:
    """Where each label stands among the known ones, or -1."""
    exact = {label: place for place, label in enumerate(known)}
    loose = {} if all(label in exact for label in labels) else {match_key(label): exact[label] for label in known}
    loose = {_SAME_TRUTH[key]: place for key, place in loose.items() if key in _SAME_TRUTH} | loose
    return [exact[label] if label in exact else loose.get(match_key(label), -1) for label in labels]
