"""What 4b1bd1f stored keeps its positive class, folds and features, on a table for which all three have changed."""

import json
import shutil
from pathlib import Path

import pytest

import engine
from engine.analysis import compare_tables
from engine.reviews import View, link_query, parse_link, read_bundle, write_bundle
from engine.settings import Settings
from engine.tables import read_path
from tests.app import checked, go_to
from tests.ui.reviewing import opened, press, share, visit

FOLDER = Path(__file__).parent / "format_2" / "changed_defaults"
RAW = FOLDER / "loans.csv"
ANSWER = json.loads((FOLDER / "answer.json").read_text())


def question(result):
    features = [{"name": feature.name, "kind": feature.kind} for feature in result.prepared.design.features]
    return {"positive": result.positive, "features": features, "folds": result.evaluated.positions.tolist()}


def assert_as_released(result, snapshot):
    assert question(result).items() <= ANSWER.items()
    for model, figures in snapshot.headline["models"].items():
        assert result.scored[model].auc_within_folds == pytest.approx(figures["auc_within_folds"])


def test_todays_defaults_differ_in_all_three():
    assert [key for key, value in question(engine.compare(RAW, "late")).items() if value == ANSWER[key]] == []


@pytest.mark.parametrize("name", ["data", "settings"])
def test_a_bundle_keeps_them_even_once_it_is_written_again(name):
    released = read_bundle((FOLDER / f"{name}.fourfold").read_bytes())
    for bundle in (released, read_bundle(write_bundle(released))):
        settings = bundle.snapshot.view.settings
        table = bundle.table if name == "data" else read_path(RAW, settings.reading)
        assert_as_released(compare_tables(table, settings), bundle.snapshot)


@pytest.mark.parametrize("version", [1, 2])
def test_a_new_link_record_and_result_name_their_version(version):
    view = View(settings=Settings(defaults_version=version), sample="iris")
    assert parse_link(link_query(view)) == View.from_dict(view.to_dict()) == view
    stored = engine.compare(engine.load_sample("iris"), defaults_version=version).to_dict()["settings"]
    assert Settings.from_stored(stored).defaults_version == stored["defaults_version"] == version


def test_a_saved_model_scores_the_raw_file_as_it_did():
    scored = engine.FittedModel.load(FOLDER / "lda.json").predict(RAW)
    assert scored["lda:Good"][:40].tolist() == pytest.approx(ANSWER["scores"], abs=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["data", "settings"])
def test_a_review_keeps_them_through_changes_and_new_versions_until_told(name, sqlite_url, monkeypatch):
    monkeypatch.setenv("FOURFOLD_DATABASE_URL", sqlite_url)
    shutil.copyfile(FOLDER / "reviews.sqlite", sqlite_url.removeprefix("sqlite:///"))
    app = visit("compare", parse_link(ANSWER["links"][name]))
    if name == "settings":
        checked(app.file_uploader[0].set_value((RAW.name, RAW.read_bytes(), "text/csv")).run())
    work, snapshot = app.session_state.workspace, opened(app).review.snapshot
    assert_as_released(work.comparison(), snapshot)
    work.change(threshold=0.3)
    assert_as_released(work.comparison(), snapshot)
    share(app)
    assert opened(app).review.snapshot.view.settings.defaults_version == 1
    press(go_to(app, "data"), "Use today's defaults")
    assert work.comparison().positive == "Bad"
