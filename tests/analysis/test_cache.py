import pickle
from dataclasses import replace

import pytest

import engine
from engine.analysis import Cache, assessments_of, fit_all_rows, fitted, full_fit
from engine.analysis.disclosure import with_rare_labels_masked
from engine.present.report import Report
from tests.generate import loans


@pytest.fixture
def result():
    frame = loans(300).assign(branch=["north", "south"] * 148 + ["Kim's"] * 4)
    return engine.compare(frame, "late", models=["logistic", "lda"])


def test_only_the_latest_value_of_a_kind_is_held():
    cache, made = Cache(), []
    for kind, key in [("fit", 1), ("curve", 1), ("fit", 1), ("fit", 2), ("fit", 2), ("curve", 1)]:
        assert cache.get(kind, key, lambda kind=kind, key=key: made.append((kind, key)) or key) == key
    assert made == [("fit", 1), ("curve", 1), ("fit", 2)]
    assert len(cache.latest) == 2


def test_another_threshold_shares_the_fits_and_not_the_decisions(result):
    moved = result.with_settings(threshold=0.1)
    assert full_fit(moved, "lda").scorer is full_fit(result, "lda").scorer
    recalls = [assessments_of(each)["lda"].metrics["recall"] for each in (result, moved, result)]
    assert recalls[0] == recalls[2] < recalls[1]


def test_other_scores_under_the_same_settings_share_no_decision(result):
    before = assessments_of(result)["logistic"].metrics["log_loss"]
    swapped = replace(result, scored={"logistic": result.scored["lda"], "lda": result.scored["logistic"]})
    assert assessments_of(swapped)["lda"].metrics["log_loss"] == before


def test_a_masked_result_shares_nothing_with_the_real_one_in_either_order(result):
    def levels(of):
        return full_fit(of, "logistic").features[-1].column.levels

    assert "Kim's" in levels(result)
    masked = with_rare_labels_masked(result)
    assert masked.cache is not result.cache
    assert full_fit(masked, "logistic").scorer is not full_fit(result, "logistic").scorer
    assert "Kim" in Report(result, model="logistic", rows=True).html()
    assert "Kim" not in Report(result, model="logistic").html()
    assert ("Kim's" in levels(masked), "Kim's" in levels(result)) == (False, True)


def test_all_rows_are_fitted_once_for_a_masked_report_and_once_for_the_real_rows(result, monkeypatch):
    fit, models = fitted.fit_model, []
    monkeypatch.setattr(fitted, "fit_model", lambda spec, *rest: models.append(spec.key) or fit(spec, *rest))
    Report(result, model="lda", rows=False).outline  # noqa: B018
    assert models.count("lda") == 2  # the report names the fingerprint of the real fit
    for _ in range(2):
        fit_all_rows(result.prepared, result.settings, "lda")
    assert models.count("lda") == 2


def test_a_pickled_result_gives_the_same_figures(result):
    figures = result.to_dict()
    assert pickle.loads(pickle.dumps(result)).to_dict() == figures
