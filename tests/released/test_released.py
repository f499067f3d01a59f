"""The code answers as release d35ce02 did. Keys may be added and sentences reworded; corrections.py has the rest.

The release's stored review and bundle are opened in tests/reviews/test_format_1.py.
"""

import gzip
import json
import math
import re
from pathlib import Path

import pytest

import engine
from engine.reviews.links import parse_link
from tests.released.cases import answer, scores
from tests.released.corrections import CORRECTIONS

RECORD = json.loads(gzip.decompress(Path(__file__).with_name("record.json.gz").read_bytes()))
SENTENCE = re.compile(r".*\.(text|method|measured_on|undefined\.\w+)")
# Codes that the release did not have may join its own.
NEW_CODES = {"missing_code", "repeated_subjects", "repeated_rows", "priors", "recall_not_assured"}


def differences(released, today, path=""):
    """The paths at which today's values lack or contradict the released ones."""
    if path.endswith(".notes"):
        released, today = (sorted({note["code"] for note in notes} - NEW_CODES) for notes in (released, today))
        same = released == today
    elif isinstance(released, dict) and isinstance(today, dict):
        for key, value in released.items():
            yield from differences(value, today.get(key, KeyError), f"{path}.{key}".lstrip("."))
        return
    elif isinstance(released, list) and isinstance(today, list) and len(released) == len(today):
        for place, pair in enumerate(zip(released, today, strict=True)):
            yield from differences(*pair, f"{path}.{place}")
        return
    elif isinstance(released, float) and isinstance(today, float | int):
        same = math.isclose(released, today, rel_tol=1e-6, abs_tol=1e-8)
    elif isinstance(released, str) and SENTENCE.fullmatch(path):
        same = isinstance(today, str) and today != ""
    else:
        same = released == today
    if not same:
        yield f"{path}: {released!r:.200} has become {today!r:.200}"


def uncorrected(case, found):
    excused = [correction.paths for correction in CORRECTIONS if re.fullmatch(correction.cases, case)]
    return [difference for difference in found if not any(re.match(paths, difference) for paths in excused)]


@pytest.mark.parametrize("case", RECORD["answers"])
def test_the_answer_is_the_released_one(case):
    today = json.loads(json.dumps(answer(case)))
    assert uncorrected(case, differences(RECORD["answers"][case], today)) == []


@pytest.mark.parametrize("case", RECORD["model files"])
def test_a_released_model_file_scores_as_it_did(case, tmp_path):
    for model, text in RECORD["model files"][case].items():
        (tmp_path / "model.json").write_text(text, encoding="utf-8")
        today = scores(engine.FittedModel.load(tmp_path / "model.json"), case)
        assert list(differences(RECORD["answers"][case]["scores"][model], today)) == []


@pytest.mark.parametrize("link", RECORD["links"], ids=lambda link: link["view"]["page"])
def test_a_released_link_opens_the_same_view(link):
    assert json.loads(json.dumps(parse_link(link["address"]).to_dict())) == link["view"]


def test_the_released_names_remain():
    assert [name for name in RECORD["names"] if name not in engine.__all__ or not hasattr(engine, name)] == []


def test_the_comparison_itself_notices_a_change():
    released = {"a": {"auc": 0.7, "gone": None, "text": "Old.", "notes": [{"code": "leak"}], "counts": [1, 2]}}
    today = {"a": {"auc": 0.7001, "new": 1, "text": "New.", "notes": [], "counts": [1, 3]}}
    paths = [difference.split(":")[0] for difference in differences(released, today)]
    assert paths == ["a.auc", "a.gone", "a.notes", "a.counts.1"]
