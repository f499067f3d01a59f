"""Sums over partitions give the answers that the same rows give in memory."""

import json

import numpy as np
import pandas as pd
import pytest

import engine
from engine.evaluation import binned
from engine.evaluation.paired import z_score
from engine.partitions.comparison import StreamedComparison, compare_partitions
from engine.partitions.runners import Runner
from engine.partitions.sample import draw_sample
from engine.settings import Settings
from tests.partitions.conftest import history
from tests.released.test_released import differences

QUESTION = {"target": "y", "fold_column": "part", "features": ["x0", "x1", "x2", "region", "owner", "visits", "amount"]}
FROM_HISTOGRAMS = {"auc": 1e-4, "auc_within_folds": 1e-4, "gini": 2e-4, "average_precision": 2e-3, "ks": 3e-3}
FROM_HISTOGRAMS |= dict.fromkeys(["calibration_slope", "calibration_intercept", "observed_expected"], 3e-3)


def streamed(folder, **settings):
    chosen, runner = Settings.from_dict(settings), Runner()
    return compare_partitions(draw_sample(folder, chosen, runner), chosen, runner)


def assert_same_answers(result, expected):
    assert isinstance(result, StreamedComparison)
    found, expected = result.to_dict(), expected.to_dict()
    assert [path for path in differences(expected, found) if "KeyError" in path] == []
    for key in ("classes", "positive", "features", "validation"):
        assert found[key] == expected[key]
    assert expected["rows"].items() <= found["rows"].items()
    assert {note["code"] for note in found["notes"]} == {"streamed", *(note["code"] for note in expected["notes"])}
    for key in ("outcome", "leader", "metric", "recommended"):
        assert found["verdict"][key] == expected["verdict"][key]
    for ours, theirs in zip(*([it["baseline"], *it["models"].values()] for it in (found, expected)), strict=True):
        assert ours["confusion"] == theirs["confusion"]
        assert [note["code"] for note in ours.get("notes", ())] == [note["code"] for note in theirs.get("notes", ())]
        for key, value in theirs["metrics"].items():
            assert ours["metrics"][key] == pytest.approx(value, abs=FROM_HISTOGRAMS.get(key, 1e-7)), key
        for key in theirs["intervals"]:
            low, high = theirs["intervals"][key]
            assert ours["intervals"][key] == pytest.approx([low, high], abs=0.05 * (high - low)), key
    return found, expected


@pytest.mark.parametrize(
    ("classes", "settings"),
    [
        (2, {"threshold": 0.3, "log": ["amount", "visits"]}),
        (2, {"group": "borrower", "positive": "no", "metric": "f1", "complete_rows": True, "miss_cost": 3}),
        (3, {"metric": "log_loss", "priors": "equal", "ridge": 5, "qda_shrinkage": 0.3, "estimator": "mle"}),
        (3, {"goal": "cost", "costs": [[0, 1, 2], [4, 0, 1], [3, 2, 0]], "group": "borrower"}),
    ],
)
def test_the_answers_are_those_in_memory(classes, settings, write, past_memory):
    frame = history(classes=classes)
    if "group" in settings:  # a borrower's loans are alike, which widens every interval
        frame = frame.groupby("borrower").head(1).reset_index(drop=True).loc[lambda it: it.index.repeat(3)]
    found, expected = assert_same_answers(
        streamed(write(frame), **QUESTION | settings), engine.compare(frame, **QUESTION | settings)
    )
    for ours, theirs in zip(found["verdict"]["pairs"], expected["verdict"]["pairs"], strict=True):
        slack = {"rel": 1e-5} if "metric" in settings else {"rel": 0.1, "abs": 0.2}
        assert z_score(ours["p"]) == pytest.approx(z_score(theirs["p"]), **slack)


@pytest.mark.parametrize(
    "goal",
    [
        {"goal": "cost", "miss_cost": 4, "base_rate": 0.2},
        {"goal": "recall", "min_recall": 0.9, "group": "borrower"},
        {"goal": "fpr"},
        {"goal": "count", "review_count": 3},
        {"goal": "f1"},
    ],
    ids=lambda goal: goal["goal"],
)
def test_a_goal_flags_the_rows_that_it_flags_in_memory(goal, write, past_memory, monkeypatch):
    monkeypatch.setattr(binned, "EXACT_ROWS", 2000)
    frame, settings = history(), QUESTION | goal | {"models": ["lda", "qda"]}
    found, expected = streamed(write(frame), **settings).to_dict(), engine.compare(frame, **settings).to_dict()
    assert found["goal"]["best"][0] == expected["goal"]["best"][0]
    assert found["goal"]["baseline_cost"] == pytest.approx(expected["goal"]["baseline_cost"])
    for ours, theirs in zip(found["models"].values(), expected["models"].values(), strict=True):
        assert ours["at_threshold"]["confusion"] == theirs["at_threshold"]["confusion"]
        assert ours["threshold"] == pytest.approx(theirs["threshold"], abs=1e-9)
        np.testing.assert_allclose(ours["confusion"], theirs["confusion"], atol=3)
        assert ours["decision"]["recall"] == pytest.approx(theirs["decision"]["recall"], abs=2e-3)


def test_what_the_sample_misses_is_still_found(write, past_memory):
    """A level of one class in two rows, which also separates them, a third value, and a column that repeats another."""
    frame = history().assign(fees=0.0, double=lambda it: 2 * it["x0"], fixed=1.0)
    frame.loc[[5001, 5002], ["owner", "y", "part"]] = [["trust", "yes", 0], ["trust", "yes", 1]]
    frame.loc[::2, "fees"], frame.loc[5003, "fees"] = 1.0, 0.5
    settings = QUESTION | {"features": [*QUESTION["features"], "fees", "double", "fixed"]}
    result = streamed(write(frame), **settings)
    assert not {5002, 5003, 5004} & set(result.sample.evaluated.table.lines)
    found, _ = assert_same_answers(result, engine.compare(frame, **settings))
    assert [note["code"] for note in found["models"]["logistic"]["notes"]] == ["separation"]


def test_a_small_folder_gives_what_one_file_of_its_rows_gives(write, command, tmp_path):
    frame = history(900)
    frame.to_parquet(tmp_path / "all.parquet")
    flags = ["--target", "y", "--group", "borrower", "--goal", "youden", "--seed", "4", "--json", "--predictions"]
    found = command(write(frame), *flags, tmp_path / "streamed.csv")
    assert list(differences(command(tmp_path / "all.parquet", *flags, tmp_path / "whole.csv"), found)) == []
    pd.testing.assert_frame_equal(*(pd.read_csv(tmp_path / name) for name in ("streamed.csv", "whole.csv")), atol=1e-7)


def test_folds_made_from_hashes_keep_groups_whole_and_follow_the_seed(write, past_memory):
    folder, settings = write(history()), QUESTION | {"fold_column": None, "group": "borrower", "models": ["lda"]}
    first, second = (streamed(folder, **settings, seed=seed) for seed in (0, 1))
    rows = first.sample.evaluated
    folds = pd.Series(np.repeat(range(10), np.diff(rows.bounds)))
    assert folds.groupby(rows.table.frame["borrower"].to_numpy()[rows.positions]).nunique().max() == 1
    assert first.evaluated.fold_counts.sum(axis=1) == pytest.approx(first.evaluated.total / 10, rel=0.25)
    assert (first.evaluated.fold_counts != second.evaluated.fold_counts).any()


@pytest.mark.parametrize("model", ["logistic", "qda"])
def test_the_saved_model_is_the_fit_to_all_rows(model, write, past_memory, command, tmp_path):
    frame, path = history(), tmp_path / "model.json"
    flags = ["--target", "y", "--fold-column", "part", "--goal", "recall", "--base-rate", "0.1", "--models", model]
    command(write(frame.drop(columns="borrower")), *flags, "--save-model", path)
    whole = engine.compare(frame, **QUESTION, goal="recall", base_rate=0.1, models=[model])
    expected = engine.FittedModel.from_comparison(whole).predict(frame)
    pd.testing.assert_frame_equal(engine.FittedModel.load(path).predict(frame), expected, atol=1e-7)
    assert json.loads(path.read_text())["rows"] == frame["y"].count()


def test_the_text_and_the_report_count_all_rows_and_name_the_sample(write, past_memory, command, tmp_path):
    frame, report = history(), tmp_path / "report.html"
    flags = ["--target", "y", "--fold-column", "part", "--goal", "cost", "--models", "lda,nb", "--slices"]
    text = command(write(frame.drop(columns="borrower")), *flags, "--report", report)
    confusion = engine.compare(frame, **QUESTION, goal="cost", models=["lda"]).to_dict()["models"]["lda"][
        "at_threshold"
    ]
    for shown in (" ".join(text.split()), report.read_text()):
        assert f"{frame['y'].count():,} held-" in shown
        assert f"{confusion['confusion'][1][1]:,}" in shown
        assert "random sample of 1,4" in shown
