"""The code answers as release 4b1bd1f did. Keys may be added and sentences reworded; corrections.py has the rest.

Of the release before it, the model files and links are kept. Stored reviews and bundles are opened in tests/reviews.
"""

import gzip
import json
import math
import re
from pathlib import Path

import numpy as np
import pytest

import engine
from engine.models.options import CHOICES
from engine.reviews.links import parse_link
from tests.released.cases import CASES, answer, compared, scores
from tests.released.corrections import CORRECTIONS, UNDONE

RECORDS = {
    commit: json.loads(gzip.decompress(Path(__file__).with_name(f"{commit}.json.gz").read_bytes()))
    for commit in ("d35ce02", "4b1bd1f")
}
RECORD = RECORDS["4b1bd1f"]
SENTENCE = re.compile(r".*\.(text|method|reason|measured_on|undefined\.\w+)")
# These standard errors come from the last step but one of a search, in the release as now, which is within 1e-4.
ITERATED = re.compile(r".*\.intervals\.calibration_(slope|intercept)\.[01]")
# Tuning works in single precision, so the release's own answers depend on the processor. On 40 rows of 300 columns its
# logistic log loss runs from 0.421 to 0.428 with the BLAS kernel, which is enough to move every count and interval.
WIDE = "tuned and wide"


def differences(released, today, path="", single_precision=False):
    """The paths at which today's values lack or contradict the released ones."""
    if path.endswith(".notes"):
        released, today = (sorted({note["code"] for note in notes}) for notes in (released, today))
        same = released == today
    elif isinstance(released, dict) and isinstance(today, dict):
        for key, value in released.items():
            yield from differences(value, today.get(key, KeyError), f"{path}.{key}".lstrip("."), single_precision)
        return
    elif isinstance(released, list) and isinstance(today, list) and len(released) == len(today):
        for place, pair in enumerate(zip(released, today, strict=True)):
            yield from differences(*pair, f"{path}.{place}", single_precision)
        return
    elif isinstance(released, float) and isinstance(today, float | int):
        near = single_precision or ITERATED.fullmatch(path)
        same = math.isclose(released, today, rel_tol=1e-4 if near else 1e-6, abs_tol=1e-5 if near else 1e-8)
    elif isinstance(released, str) and SENTENCE.fullmatch(path):
        same = isinstance(today, str) and today != ""
    else:
        same = released == today
    if not same:
        yield f"{path}: {released!r:.200} has become {today!r:.200}"


def stored(kind):
    return [(commit, key) for commit, record in RECORDS.items() for key in keys_of(record[kind])]


def as_stored(case):
    """A new analysis deals its inner folds otherwise, so only a stored one makes the release's choices."""
    chooses = case == "ceiling" or (case in CASES and any(option.name in CASES[case][1] for option in CHOICES))
    return {"defaults_version": 1} if chooses else {}


def keys_of(values):
    return values if isinstance(values, dict) else range(len(values))


@pytest.fixture
def undone(monkeypatch):
    for name, as_released in UNDONE.items():
        monkeypatch.setattr(name, as_released)


@pytest.mark.parametrize("case", [case for case in RECORD["answers"] if case != WIDE])
def test_the_answer_is_the_released_one(case, undone):
    today = json.loads(json.dumps(answer(case, **as_stored(case))))
    found = list(differences(RECORD["answers"][case], today, single_precision=case.startswith("tuned")))
    excused = [correction.paths for correction in CORRECTIONS if case in correction.cases]
    assert [difference for difference in found if not any(re.match(paths, difference) for paths in excused)] == []
    assert [paths for paths in excused if not any(re.match(paths, difference) for difference in found)] == []


def test_a_tuned_wide_table_is_as_near_to_the_release_as_the_release_is_on_another_processor(undone):
    released, today = RECORD["answers"][WIDE]["json"]["models"], compared(WIDE, defaults_version=1).to_dict()["models"]
    for model, within in {"logistic": 0.03, "lda": 1e-3, "qda": 1e-3, "nb": 1e-6}.items():
        for metric in ("log_loss", "brier"):
            assert today[model]["metrics"][metric] == pytest.approx(released[model]["metrics"][metric], rel=within)


@pytest.mark.parametrize("case", ["tuned", "tuned with curves and pairs"])
def test_the_corrections_that_are_undone_above_move_an_auc_by_under_a_tenth_of_its_interval(case):
    released, today = RECORD["answers"][case]["json"]["models"], compared(case, defaults_version=1).to_dict()["models"]
    moves = [
        abs(today[model]["metrics"]["auc"] - found["metrics"]["auc"]) / np.ptp(found["intervals"]["auc"])
        for model, found in released.items()
    ]
    assert 0 < max(moves) < 0.1


def test_every_correction_names_recorded_cases():
    assert {case for correction in CORRECTIONS for case in correction.cases} <= RECORD["answers"].keys()


@pytest.mark.parametrize(("commit", "case"), stored("model files"))
def test_a_released_model_file_scores_as_it_did(commit, case, tmp_path):
    for model, text in RECORDS[commit]["model files"][case].items():
        (tmp_path / "model.json").write_text(text, encoding="utf-8")
        today = scores(engine.FittedModel.load(tmp_path / "model.json"), case)
        assert list(differences(RECORDS[commit]["scores"][case][model], today)) == []


@pytest.mark.parametrize(("commit", "place"), stored("links"))
def test_a_released_link_opens_the_same_view(commit, place):
    link = RECORDS[commit]["links"][place]
    view = json.loads(json.dumps(parse_link(link["address"]).to_dict()))
    assert view["settings"].pop("defaults_version") == 1
    assert view == link["view"]


def test_the_released_names_remain():
    assert [name for name in RECORD["names"] if name not in engine.__all__ or not hasattr(engine, name)] == []


def test_the_comparison_itself_notices_a_change():
    released = {"a": {"auc": 0.7, "gone": None, "text": "Old.", "notes": [{"code": "leak"}], "counts": [1, 2]}}
    today = {"a": {"auc": 0.7001, "new": 1, "text": "New.", "notes": [], "counts": [1, 3]}}
    paths = [difference.split(":")[0] for difference in differences(released, today)]
    assert paths == ["a.auc", "a.gone", "a.notes", "a.counts.1"]
