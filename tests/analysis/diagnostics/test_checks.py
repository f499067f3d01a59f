"""The assumption checks and the verdict's reason."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.stats.contingency import association

import engine
from engine.analysis.assumptions import AssumptionChecks
from engine.analysis.decisions import verdict_of
from engine.analysis.diagnostics import normality
from engine.analysis.diagnostics.finding import QUIET, SKIPPED
from engine.lab.presets import PRESETS
from engine.present.models import assumptions_section, verdict_reason
from tests.analysis.examples import compare_messy, messy, sample, two_classes
from tests.generate import preset_frame
from tests.said import facts, states

# What each population breaks. Student's t with one spread has log-odds that level off far from the boundary.
BROKEN = {
    "shared": {"independence"},
    "unequal": {"covariances", "independence", "linearity"},
    "independent": {"covariances", "linearity"},
    "correlated": {"independence"},
    "heavy": {"normality", "linearity"},
    "mixture": {"normality", "linearity"},
    "separated": {"separation"},
    "rare": set(),
    "few": set(),
    "overtaking": {"independence"},
    "line": set(),
    "three": {"independence"},
}


def checks_on(frame, target="y", **settings):
    return AssumptionChecks(engine.compare(frame, target, validation="train", **settings))


def flags(checks):
    return {key for key, finding in checks.findings.items() if finding.flagged}


@pytest.mark.parametrize("name", PRESETS)
def test_large_samples_of_the_presets_raise_exactly_the_right_flags(name):
    assert flags(checks_on(preset_frame(name, 20_000), "class")) == BROKEN[name]


@pytest.mark.parametrize("name", PRESETS)
def test_small_samples_of_the_presets_raise_no_wrong_flag(name):
    assert flags(checks_on(preset_frame(name), "class")) - {"separation", "collinearity"} <= BROKEN[name]


def test_iris_box_m():
    box = AssumptionChecks(sample("iris")).covariances.detail.box
    assert (f"{box.chi_squared:.2f}", box.degrees) == ("140.94", 20)
    assert box.p_value == pytest.approx(stats.chi2.sf(box.chi_squared, 20))


def test_heavy_tails_fool_box_m_but_not_the_flag():
    random = np.random.default_rng(0)
    found = [checks_on(two_classes(*random.standard_t(3, (2, 300, 3))), models=["lda"]).covariances for _ in range(20)]
    assert sum(finding.detail.box.p_value < 0.01 for finding in found) >= 10
    assert sum(finding.flagged for finding in found) <= 1


def test_a_huge_sample_does_not_make_an_alarm_of_a_trivial_departure():
    first, second = np.random.default_rng(0).normal(size=(2, 100_000, 2))
    second[:, 0] = 1 + 1.1 * second[:, 0] + 0.1 * second[:, 1] + 0.04 * second[:, 0] ** 2
    checks = checks_on(two_classes(first, second))
    assert max(checks.covariances.detail.box.p_value, checks.independence.p_value) < 1e-10
    assert not flags(checks)


def test_data_that_meet_every_assumption_are_rarely_flagged():
    random = np.random.default_rng(1)
    frames = (two_classes(random.normal(size=(90, 5)), random.normal(0.5, size=(45, 5))) for _ in range(20))
    assert sum(len(flags(checks_on(frame))) for frame in frames) <= 2


def test_the_distance_is_the_log_of_a_ratio_of_spreads():
    first, second = np.random.default_rng(0).normal(size=(2, 2000, 3))
    finding = checks_on(two_classes(first, second * [1, 1.5, 1])).covariances
    assert finding.effect == pytest.approx(np.log(1.5), abs=0.04)
    assert facts(finding.summary) == ["x1", 1.5, "B", "A"]


def test_mardia_against_its_definition():
    x = engine.load_sample("iris").query("species == 'setosa'").drop(columns="species").to_numpy()
    centred = x - x.mean(axis=0)
    products = centred @ np.linalg.inv(np.cov(x.T, ddof=0)) @ centred.T
    found = AssumptionChecks(sample("iris")).normality.detail.mardia["setosa"]
    assert (found.skewness, found.kurtosis) == pytest.approx(((products**3).mean(), (np.diag(products) ** 2).mean()))


def test_shapiro_francia_holds_its_level_and_measures_the_qq_plot():
    values = np.random.default_rng(0).normal(size=(4000, 60))
    off, p_values = normality.shapiro_francia(values)
    assert np.mean(p_values < 0.05) == pytest.approx(0.05, abs=0.012)
    assert off[0] == pytest.approx(1 - stats.probplot(values[0])[1][2] ** 2, rel=0.03)


def test_bell_shaped_columns_that_are_not_jointly_normal():
    random = np.random.default_rng(0)
    x = random.normal(size=(2, 1000, 1))
    finding = checks_on(
        two_classes(*np.concatenate([x, np.abs(x) * random.choice([-1, 1], x.shape)], axis=2))
    ).normality
    assert finding.flagged
    assert finding.summary.startswith("Taken together")


def test_association_is_correlation_or_cramers_v_on_rows_without_blanks():
    frame = messy(rows=600).drop(columns="opened")
    found, rows = AssumptionChecks(compare_messy(frame)).independence.detail, frame.dropna().query("outcome == 'low'")
    assert found.strength[1][0, 1] == pytest.approx(abs(rows["huge"].corr(rows["tiny"])))
    assert found.strength[1][5, 6] == pytest.approx(association(pd.crosstab(rows.iloc[:, 5], rows["smoker"])))


def test_variance_inflation():
    x = engine.load_sample("iris").drop(columns="species")
    factors = AssumptionChecks(sample("iris")).collinearity.detail
    np.testing.assert_allclose([factors[name] for name in x], np.diag(np.linalg.inv(x.corr())))


def test_a_copied_column_is_both_collinear_and_dependent():
    frame = two_classes(*np.random.default_rng(0).normal(size=(2, 100, 2))).assign(copy=lambda frame: 3 * frame["x0"])
    assert flags(checks_on(frame)) == {"collinearity", "independence"}


def test_separation_names_the_class_that_stands_apart():
    finding = AssumptionChecks(sample("iris")).separation
    assert (finding.flagged, facts(finding.summary)[0]) == (True, "setosa")
    assert AssumptionChecks(sample("default")).separation.status == QUIET


def test_a_bend_is_traced_to_its_column():
    random = np.random.default_rng(0)
    x = random.normal(size=(3000, 8))
    frame = pd.DataFrame(x).add_prefix("x").assign(y=x[:, 0] + x[:, 5] ** 2 - 1 > random.logistic(size=3000))
    finding = checks_on(frame).linearity
    assert finding.flagged
    assert next(iter(finding.detail.bends)) == "x5"
    bend = finding.detail.bends["x5"]
    assert np.corrcoef(bend.observed, bend.x**2)[0, 1] > 0.95


def test_checks_that_do_not_apply_say_so():
    frame = messy()[["member", "outcome"]]
    result = compare_messy(frame, models=["nb"])
    assert {finding.status for finding in AssumptionChecks(result).findings.values()} == {SKIPPED}
    assert set(assumptions_section(result, AssumptionChecks(result)).blocks[0].frame["Result"]) == {"Does not apply"}


def test_units_change_no_finding():
    frame = preset_frame("unequal")
    before, after = checks_on(frame, "class"), checks_on(frame.assign(x1=1e9 + 2e4 * frame["x1"]), "class")
    for key, finding in before.findings.items():
        assert after.findings[key].summary == finding.summary
        assert after.findings[key].effect == pytest.approx(finding.effect, rel=1e-6)


def test_the_test_table_is_never_checked():
    assert not flags(
        AssumptionChecks(engine.compare(preset_frame("few", 2000), "class", test=preset_frame("mixture", 2000)))
    )


def reason_on(frame, target="y", **settings):
    return verdict_reason(engine.compare(frame, target, **settings))


def test_unequal_spreads_explain_qdas_lead():
    reason = reason_on(preset_frame("unequal", 2000), "class")
    assert facts(reason)[:3] == ["logistic", "lda", "qda"]
    assert "spreads" in reason


def test_correlation_explains_why_naive_bayes_trails():
    result = engine.compare(preset_frame("correlated"), "class")
    assert facts(verdict_reason(result)) == ["nb", *facts(AssumptionChecks(result).independence.summary)]


def test_few_rows_explain_why_qda_trails():
    first, second = np.random.default_rng(0).normal(size=(2, 100, 25))
    assert states(reason_on(two_classes(first, second + 0.4)), "qda", 350, "A", 100)


def test_a_long_tail_explains_logistic_regressions_lead():
    random = np.random.default_rng(0)
    x = random.lognormal(0, 1.5, 3000)
    frame = pd.DataFrame({"x": x, "y": x - 2 > random.logistic(size=len(x))})
    result = engine.compare(frame, "y", metric="log_loss")
    assert states(verdict_reason(result), "nb", *facts(AssumptionChecks(result).normality.summary))


def test_there_is_no_reason_without_both_a_gap_and_its_evidence():
    assert AssumptionChecks(sample("default")).covariances.flagged
    assert verdict_reason(sample("default")) is None
    assert reason_on(preset_frame("unequal"), "class", validation="train") is None
    assert reason_on(preset_frame("unequal"), "class", models=["qda"]) is None
    crushed = engine.compare(preset_frame("few", 2000), "class", ridge=1e6, metric="log_loss")
    assert "logistic" not in verdict_of(crushed).contenders
    assert verdict_reason(crushed) is None
