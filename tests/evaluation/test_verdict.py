"""The verdict on tables whose answer is plain, and the model that it recommends."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import engine
from engine.analysis.decisions import recommended_model, verdict_of
from engine.evaluation.paired import paired_difference
from engine.evaluation.scored import HeldOutScores
from engine.evaluation.verdict import Verdict, with_columns_used
from engine.models.classifier import log_softmax
from tests.generate import codes, loans, note_of
from tests.said import states


def crossed(rows=500):
    """The classes differ only in the sign of a correlation, which QDA alone can see."""
    random, truth = np.random.default_rng(0), np.arange(rows) % 2
    a, b = random.normal(size=(2, rows))
    return pd.DataFrame({"a": a, "b": 0.6 * b + 0.8 * a * (2 * truth - 1), "y": truth})


@pytest.mark.parametrize("validation", ["cv", "holdout", "loo"])
def test_a_real_winner_is_named_and_recommended(validation):
    result = engine.compare(crossed(), "y", validation=validation)
    for metric in ("auc", "error", "balanced_accuracy", "f1", "mcc", "log_loss", "brier"):
        verdict = verdict_of(result.with_settings(metric=metric))
        assert (verdict.winner, verdict.recommended) == ("qda", "qda"), metric


def test_training_rows_name_no_winner_and_leave_one_out_auc_decides_nothing():
    verdict = verdict_of(engine.compare(crossed(), "y", validation="train"))
    assert (verdict.outcome, verdict.winner, verdict.recommended) == ("training_rows", None, None)
    result = engine.compare(loans(80), "late", validation="loo")
    assert verdict_of(result).metric == "log_loss"
    assert "loo_auc" in codes(result)


def test_a_perfect_ranking_of_later_rows_beats_the_baseline_though_one_class_is_rare():
    late = np.random.default_rng(0).random(1000) < 0.15
    frame = pd.DataFrame({"day": range(1000), "owed": late * 9 + np.arange(1000) % 7, "late": late})
    result = engine.compare(frame, "late", time_column="day", split_at=600, models=["lda"])
    assert (result.scored["lda"].auc, verdict_of(result).outcome) == (1, "only_model")


@pytest.mark.parametrize(("signal", "least", "most"), [(0, 0, 6), (20, 120, 120)])
def test_copies_in_a_few_groups_seldom_beat_the_baseline_by_luck(signal, least, most):
    """Six subjects are measured, each with one ill row and one well row, written out several times."""

    def visits(random, first):
        ill = np.tile([1, 0], 6)
        frame = pd.DataFrame({"x": random.normal(signal * ill), "ill": ill, "subject": first + np.arange(12) // 2})
        return frame.loc[frame.index.repeat(np.where(ill, 4, 16))]

    tables = ((visits(random, 0), visits(random, 6)) for random in map(np.random.default_rng, range(120)))
    options = {"features": ["x"], "group": "subject", "models": ["lda"]}
    outcomes = [verdict_of(engine.compare(train, "ill", test=test, **options)).outcome for train, test in tables]
    assert least <= outcomes.count("only_model") <= most


@pytest.mark.parametrize(("column", "blames_groups"), [("owed", True), ("noise", False)])
def test_the_verdict_counts_the_groups_where_they_alone_keep_a_model_from_the_baseline(column, blames_groups):
    late, random = np.arange(600) % 2, np.random.default_rng(0)
    frame = pd.DataFrame({"owed": random.normal(20 * late), "noise": random.normal(size=600), "late": late})
    frame["branch"] = np.arange(600) // 50
    verdict = verdict_of(engine.compare(frame, "late", features=[column], group="branch", validation="holdout"))
    assert (verdict.outcome, states(verdict.detail, 3)) == ("no_better_than_baseline", blames_groups)


def test_nothing_is_recommended_on_noise():
    result = engine.compare(crossed(), "y", features=["a"])
    assert result.to_dict()["verdict"]["recommended"] is None
    assert recommended_model(result) == verdict_of(result).leader


@pytest.mark.parametrize(
    ("exaggerations", "wanted", "reason"),
    [
        ((9, 9, 9, 9), "logistic", "face value"),
        ((1, 1, 1, 1), "logistic", "simpler"),
        ((6, 1, 1, 1), "lda", "more accurate"),
        ((6, 6, 1, 1), "nb", "than QDA"),
    ],
)
def test_among_equal_rankings_the_better_calibrated_and_then_the_simpler_is_recommended(exaggerations, wanted, reason):
    result = engine.compare(loans(600), "late")
    posterior = result.scored["lda"].log_posterior
    scored = {
        model: HeldOutScores(log_softmax(times * posterior), result.evaluated)
        for model, times in zip(result.scored, exaggerations, strict=True)
    }
    verdict = verdict_of(replace(result, scored=scored))
    assert (verdict.outcome, verdict.recommended) == ("too_close", wanted)
    assert reason in verdict.reason


def test_a_paired_difference_is_the_verdicts():
    result = engine.compare(crossed(), "y", models=["lda", "qda"])
    gain, aucs = paired_difference(result.scored["qda"], result.scored["lda"]), result.metrics()["auc_within_folds"]
    assert gain.value == pytest.approx(aucs["qda"] - aucs["lda"])
    assert 0 < gain.low < gain.value < gain.high
    assert gain.p_value == verdict_of(result).pairs[0].p_value


def test_a_split_that_no_seed_deals_never_hangs_on_one():
    frame = loans(100).assign(fold=np.arange(100) % 10)[["ratio", "late", "fold"]]
    assert verdict_of(engine.compare(frame.drop(columns="fold"), "late")).hangs_on_seed
    assert not verdict_of(engine.compare(frame, "late", fold_column="fold")).hangs_on_seed


def test_priors_set_by_hand_are_noted():
    note = note_of(engine.compare(loans(), "late", priors={"no": 0.7, "yes": 0.3}), "priors")
    assert (note.labels, note.figures["priors"]) == (("no", "yes"), pytest.approx([0.7, 0.3]))
    assert "priors" not in codes(engine.compare(loans(), "late"))


@pytest.mark.parametrize(
    ("used", "headline", "detail"),
    [((3000, 3000), True, True), ((3000, 15), False, True), ((15, 19), False, False), ((40, 40), False, False)],
)
def test_a_winner_that_alone_picks_its_columns_is_said_to(used, headline, detail):
    plain = Verdict("winner", "auc", "Naive Bayes is the best.", "By far.", "nb", ("nb",))
    columns = dict(zip(("nb", "lda", "qda"), (10, *used), strict=True))
    verdict = with_columns_used(plain, columns, columns.get)
    assert (verdict.headline != plain.headline, verdict.detail != plain.detail) == (headline, detail)
    assert not detail or states(verdict.detail, "nb", 10, "lda")
    assert verdict.winner == "nb"


def test_a_wide_tables_verdict_counts_the_columns_where_one_model_alone_picks_them():
    values, truth = np.random.default_rng(0).normal(size=(100, 1500)), np.arange(100) % 2
    values[:, :4] += 1.6 * truth[:, None]
    frame, asked = pd.DataFrame(values).add_prefix("g").assign(y=truth), {"tune": True, "folds": 5}
    asked["models"] = ["lda", "nb"]
    unequal = verdict_of(engine.compare(frame, "y", defaults_version=1, **asked))  # which screens for naive Bayes alone
    assert unequal.winner == "nb"
    assert states(unequal.detail, "lda", 1500)
    assert verdict_of(engine.compare(frame, "y", **asked)).outcome == "too_close"
