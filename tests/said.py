"""What a sentence or an error says, apart from its wording."""

import re
from contextlib import contextmanager

import pytest

from engine.errors import FourfoldError
from engine.settings import MODEL_NAMES

_MODELS = {name.lower(): key for key, name in MODEL_NAMES.items()}
_FACT = re.compile(rf"(?<![\w.])(?:'(.*?)'(?!\w)|(-?\d+(?:,\d{{3}})*(?:\.\d+)?)|({'|'.join(_MODELS)})\b)", re.I)


def facts(text):
    """Its quoted names, its numbers as they are shown, and the keys of the models that it names, in their order."""
    return [
        float(number.replace(",", "")) if number else _MODELS[model.lower()] if model else name
        for name, number, model in _FACT.findall(text)
    ]


def states(text, *expected):
    """Whether it gives these facts one after another."""
    assert expected
    found = facts(text)
    return any(found[start : start + len(expected)] == list(expected) for start in range(len(found)))


@contextmanager
def refused(*expected, code=None, error=FourfoldError):
    """Expects an error with this code, or that gives these facts, or both."""
    assert expected or code
    with pytest.raises(error) as caught:
        yield caught
    assert code is None or caught.value.code == code, caught.value
    assert not expected or states(str(caught.value), *expected), caught.value
