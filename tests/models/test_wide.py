"""A wide table is fitted in the span of its rows, to the answers that full covariance matrices give."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import engine
from engine import threads
from engine.analysis.compare import compare_tables
from engine.analysis.fitted import full_fit
from engine.models import moments
from engine.models.classifier import LowRankQuadraticClassifier
from engine.models.lda import fitting as lda
from engine.models.qda import tuning as qda
from engine.settings import Settings
from engine.tables.read import load_table
from tests.generate import codes, note_of, probabilities
from tests.released.cases import mixed, numeric, wide_and_awkward, wide_of_low_rank, wide_with_repeats


def mutations():
    """Rare levels, of which each class lacks many, and a column that one class leaves blank."""
    random, frame = np.random.default_rng(0), numeric(30, 10, 3)
    rare = pd.DataFrame(random.choice(list("abcd"), (30, 40), p=[0.8, 0.1, 0.05, 0.05])).add_prefix("site")
    return frame.join(rare.assign(site0=rare.site1.mask(frame.y == "yes")))


def lone_row():
    frame = numeric(20, 80)
    frame.loc[3, "y"] = "lone"
    return frame


def nothing_varies_within_a_class():
    frame = numeric(12, 80, 3)
    return frame.groupby("y").transform("first").join(frame.y)


def dense(monkeypatch):
    monkeypatch.setattr(moments, "_FEW_LINES", 10**6)


@pytest.mark.parametrize(
    ("table", "settings"),
    [
        (wide_and_awkward, {"folds": 3}),
        (wide_and_awkward, {"validation": "holdout", "lda_shrinkage": 1, "qda_shrinkage": 1, "estimator": "mle"}),
        (mutations, {"folds": 3}),
        (mutations, {"folds": 3, "qda_shrinkage": 0.1, "priors": "equal"}),
        (lone_row, {"validation": "loo"}),
        (wide_with_repeats, {"validation": "loo"}),
        (nothing_varies_within_a_class, {"validation": "train"}),
        (lambda: wide_of_low_rank().join(mutations().iloc[:, -3:]), {"folds": 3}),
    ],
)
def test_the_span_of_the_rows_gives_what_full_matrices_give(table, settings, monkeypatch):
    by_rows = engine.compare(table(), "y", **settings)
    dense(monkeypatch)
    by_matrices = engine.compare(table(), "y", **settings)
    assert len(by_rows.scored) == 4
    assert codes(by_rows) == codes(by_matrices)
    for model, scored in by_rows.scored.items():
        np.testing.assert_allclose(scored.log_posterior, by_matrices.scored[model].log_posterior, 1e-6, 1e-6)


def test_explanations_covariances_and_axes_are_those_of_full_matrices(monkeypatch):
    def described():
        result, few = engine.compare(mutations(), "y", folds=2), np.array([1, 12, 13, 14, 40])
        linear, quadratic = full_fit(result, "lda"), full_fit(result, "qda")
        training = linear.training
        return quadratic.classifier, [
            *quadratic.classifier.contributions(training.data.rows[:4], [0, 2]),
            *qda.covariance_matrices(training, quadratic.options, few).values(),
            *lda.shared_covariances(training, linear.options, few).values(),
            *lda.projection(training, linear.options),
            training.moments.scatter[:, few][:, :, few],
        ]

    classifier, by_rows = described()
    assert isinstance(classifier, LowRankQuadraticClassifier)
    dense(monkeypatch)
    for found, expected in zip(by_rows, described()[1], strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-8)


def test_no_matrix_is_columns_by_columns():
    frame = mixed(20, 2000)
    tracemalloc.start()
    result = engine.compare(frame, "y", folds=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(result.scored) == 4
    assert peak < 8 * 2000**2 / 2


def test_copies_are_found_among_many_columns_and_many_share_one_note():
    frame = numeric(20, 300)
    copied = frame.join(5 - 2 * frame.iloc[:, :30].add_prefix("copy of "))
    result, models = engine.compare(copied, "y", folds=3), ("logistic", "lda", "qda")
    assert note_of(result, "collinear").columns == tuple(f"copy of x{j}" for j in range(30))
    original = engine.compare(frame, "y", folds=3)
    for model in models:
        np.testing.assert_allclose(probabilities(result, model), probabilities(original, model), atol=1e-8)


def test_a_single_long_fit_can_be_stopped_part_of_the_way(monkeypatch):
    monkeypatch.setattr(threads, "_BEAT_SECONDS", -1)
    heard = []

    def progress(share, doing):
        heard.append(share)
        if len(heard) == 6:
            raise KeyboardInterrupt

    settings = Settings(target="y", validation="train", models=["logistic"])
    with pytest.raises(KeyboardInterrupt):
        compare_tables(load_table(numeric(), settings.reading), settings, progress=progress)
    assert max(heard) < 1


def test_a_saved_qda_grows_in_step_with_the_columns_and_scores_alike(tmp_path):
    sizes = []
    for columns in (150, 600):
        frame, path = mixed(20, columns), tmp_path / "qda.json"
        fitted = engine.FittedModel.from_comparison(engine.compare(frame, "y", models=["qda"], folds=2))
        fitted.save(path)
        pd.testing.assert_frame_equal(engine.FittedModel.load(path).predict(frame), fitted.predict(frame))
        sizes.append(path.stat().st_size)
    assert sizes[1] < 4.5 * sizes[0]


def genes(informative, shift):
    classes = np.arange(100) % 2
    values = np.random.default_rng(0).normal(size=(100, 1200))
    values[:, :informative] += shift * classes[:, None]
    return pd.DataFrame(values).add_prefix("gene").assign(y=np.where(classes, "ill", "well"))


def test_where_few_columns_matter_every_tuned_model_keeps_the_same_few():
    result = engine.compare(genes(6, 1.2), "y", tune=True, folds=3)
    models = result.to_dict()["models"].values()
    assert len({tuple(model["columns"]) for model in models}) == 1
    assert all(model["chosen"]["screened_columns"] <= 30 for model in models)
    assert result.metrics()["auc"].drop("baseline").min() > 0.85


def test_where_many_columns_share_the_signal_none_is_screened_out():
    lda = engine.compare(genes(600, 0.25), "y", tune=True, folds=3, models=["lda"]).to_dict()["models"]["lda"]
    assert "screened_columns" not in lda["chosen"]


def test_screening_finds_nothing_in_noise():
    assert engine.compare(genes(0, 0), "y", tune=True, folds=3).metrics()["auc"].max() < 0.65
