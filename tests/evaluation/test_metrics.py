import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

import engine
from engine.analysis.decisions import verdict_of
from engine.evaluation.curves import ranking_curve
from engine.evaluation.intervals import rate_interval
from engine.evaluation.paired import holm
from engine.evaluation.ranking import Ranking, delong_terms
from tests.generate import loans, note_of, probabilities


@pytest.mark.parametrize("features", [None, ["region"]], ids=["distinct scores", "tied scores"])
@pytest.mark.parametrize(("classes", "positive"), [(2, "yes"), (2, "no"), (3, None)])
def test_metrics_are_scikit_learns(classes, positive, features):
    frame = loans(500, classes)
    result = engine.compare(frame, "late", positive=positive, features=features, priors="equal", validation="train")
    got = result.to_dict()["models"]["qda"]
    truth, guess, shares = frame.late, result.predictions().qda_predicted.astype(str), probabilities(result, "qda")
    members = truth.to_numpy()[:, None] == np.array(result.classes)
    average = {"pos_label": positive} if positive else {"average": "macro"}
    ranked = (members[:, result.focus], shares[:, result.focus]) if positive else (members, shares)
    wanted = {
        "error": 1 - metrics.accuracy_score(truth, guess),
        "recall": metrics.recall_score(truth, guess, **average),
        "precision": metrics.precision_score(truth, guess, zero_division=np.nan, **average),
        "f1": metrics.f1_score(truth, guess, **average),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, guess),
        "mcc": metrics.matthews_corrcoef(truth, guess),
        "auc": metrics.roc_auc_score(*ranked),
        "average_precision": metrics.average_precision_score(*ranked),
        "log_loss": metrics.log_loss(truth, shares),
        "brier": metrics.brier_score_loss(truth, shares),
    }
    if guess.nunique() < classes:
        assert got["metrics"]["precision"] is None
        del wanted["precision"]
    assert {key: got["metrics"][key] for key in wanted} == pytest.approx(wanted)
    assert got["confusion"] == metrics.confusion_matrix(truth, guess).tolist()
    if not positive:
        recalls = metrics.recall_score(truth, guess, average=None)
        assert [own["recall"] for own in got["per_class"].values()] == pytest.approx(recalls)


def test_auc_within_folds_is_the_mean_of_the_folds():
    frame = loans(400).assign(fold=np.arange(400) % 4)
    result = engine.compare(frame, "late", fold_column="fold")
    shares = probabilities(result, "lda")[:, 1]
    wanted = np.mean([metrics.roc_auc_score(frame.late[f::4], shares[f::4]) for f in range(4)])
    assert result.metrics().loc["lda", "auc_within_folds"] == pytest.approx(wanted)


def test_an_undefined_metric_is_null_with_its_reason():
    model = engine.compare(loans(), "late", threshold=1).to_dict()["models"]["lda"]
    assert model["metrics"]["precision"] is None
    assert model["metrics"]["recall"] == 0
    assert "never predicted" in model["undefined"]["precision"]
    assert "precision" not in model["intervals"]


@pytest.mark.parametrize(("hits", "size"), [(81, 333), (0, 20), (20, 20)])
def test_a_rates_interval_is_wilsons(hits, size):
    wanted = stats.binomtest(hits, size).proportion_ci(method="wilson")
    assert rate_interval(hits, size) == pytest.approx(tuple(wanted))


def test_delongs_variance_by_its_definition():
    random = np.random.default_rng(0)
    positive = random.random(80) < 0.4
    odds = np.round(random.normal(size=80) + positive, 1)
    wins = (odds[positive, None] > odds[~positive]) + 0.5 * (odds[positive, None] == odds[~positive])
    wanted = wins.mean(axis=1).var(ddof=1) / wins.shape[0] + wins.mean(axis=0).var(ddof=1) / wins.shape[1]
    assert np.square(delong_terms(odds, positive, [slice(None)])[1]).sum() == pytest.approx(wanted)
    assert Ranking.of(odds, positive).metrics().auc == pytest.approx(wins.mean())


@pytest.mark.parametrize("scores", [[-np.inf, 0, 1, np.inf], [-0.0, 0.0, 1], [1, 1 + 2e-16, 1 + 5e-16, -1], None])
def test_each_folds_auc_is_exact_for_ties_and_near_ties(scores):
    random = np.random.default_rng(0)
    odds, positive = random.choice(scores, 60) if scores else random.normal(size=60), np.arange(60) % 3 == 0
    folds, ranks = [slice(0, 3), slice(3, 6), slice(6, 60)], stats.rankdata(odds)
    wanted = [metrics.roc_auc_score(positive[fold], ranks[fold]) for fold in folds]
    assert delong_terms(odds, positive, folds)[0] == pytest.approx(wanted)


def test_a_stray_row_of_a_third_class_leaves_the_mean_auc_alone():
    frame = loans(280)
    alone = engine.compare(frame, "late").metrics()
    frame.loc[0, "late"] = "unknown"
    result = engine.compare(frame, "late")
    for key in ("auc", "auc_within_folds"):
        assert result.metrics().loc["lda", key] == pytest.approx(alone.loc["lda", key], abs=0.02)
    assert note_of(result, "small_class").labels == ("unknown",)
    assert any("AUC" in note.message for note in result.notes if note.code == "small_class")


def test_mcnemar_and_the_corrected_t_test_by_their_definitions():
    train, test = loans(300), loans(900, seed=1)
    result = engine.compare(train, "late", test=test, metric="error", models=["lda", "nb"])
    lda, nb = (result.predictions()[f"{model}_predicted"].astype(str) != test.late for model in ("lda", "nb"))
    wanted = stats.binomtest(int((lda & ~nb).sum()), int((lda != nb).sum())).pvalue
    assert verdict_of(result).pairs[0].p_value == pytest.approx(wanted)

    result = engine.compare(
        train.assign(f=np.arange(300) % 10), "late", fold_column="f", metric="error", models=["lda", "nb"]
    )
    lda, nb = (result.predictions()[f"{model}_predicted"].astype(str) != train.late for model in ("lda", "nb"))
    gaps = (lda.astype(int) - nb).groupby(np.arange(300) % 10).mean()
    statistic = gaps.mean() / np.sqrt((1 / 10 + 1 / 9) * gaps.var())
    assert verdict_of(result).pairs[0].p_value == pytest.approx(2 * stats.t.sf(abs(statistic), 9))


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_a_thinned_curve_keeps_its_ends_its_area_and_a_rare_class():
    random = np.random.default_rng(0)
    ranking = Ranking.of(np.r_[random.normal(2, 1, 40), random.normal(size=200_000)], np.arange(200_040) < 40)
    curve = ranking_curve(ranking)
    assert len(curve) < 500
    assert curve[["fpr", "recall"]].iloc[[0, -1]].to_numpy().tolist() == [[0, 0], [1, 1]]
    assert set(curve.caught) == set(range(41))
    assert np.trapezoid(curve.recall, curve.fpr) == pytest.approx(ranking.metrics().auc)
