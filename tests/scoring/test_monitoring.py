"""Later rows beside development: whether the model holds, by month and by bin, and its recalibration."""

import json
from dataclasses import replace

import docx
import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import engine
from benchmarks.claims import shares
from benchmarks.monitoring import later_standing, population
from engine.cli import main
from engine.scoring import export_python, from_json, to_json
from tests.said import refused

RANDOM = np.random.default_rng(0)
TRAIN, SAME, RISKIER = population(RANDOM, 4000), population(RANDOM, 4000), population(RANDOM, 4000, level=0.8)


def fitted(model="logistic", frame=TRAIN, **settings):
    return engine.FittedModel.from_comparison(engine.compare(frame, "bad", models=[model], positive="yes", **settings))


@pytest.fixture(scope="module")
def model():
    return fitted(threshold=0.2)


@pytest.fixture(scope="module")
def dated():
    """The risk rises, and 'e' moves, from April."""
    frame = pd.concat([SAME[:3000], RISKIER[:3000].assign(e=RISKIER["e"] + 1)], ignore_index=True)
    months, days = np.repeat(range(1, 7), 1000), np.arange(6000)
    born = pd.Timestamp("1960-01-01") + pd.to_timedelta(days * 2, "D")
    return frame.assign(born=born, applied=[f"{d % 28 + 1}/{m}/2025" for d, m in zip(days, months, strict=True)])


@pytest.mark.parametrize(
    ("change", "judged", "low", "high"),
    [({}, "alarm", 0, 0.1), ({"level": 0.6}, "miscalibrated", 0.8, 1), ({"strength": 0.5}, "ranks_worse", 0.9, 1)],
)
def test_false_alarms_and_power(change, judged, low, high):
    assert low <= shares(later_standing, 25, trained=1500, rows=1500, **change)[judged] <= high


def test_the_figures_at_development_are_the_comparisons(model):
    result = engine.compare(TRAIN, "bad", models=["logistic"], positive="yes", threshold=0.2)
    found, wanted = engine.FittedModel(from_json(to_json(model.contents))).validate(SAME), result.to_dict()["models"]
    assert found["development"]["confusion"] == wanted["logistic"]["confusion"]
    assert found["development"]["metrics"]["auc"] == wanted["logistic"]["metrics"]["auc_within_folds"]
    assert found["standing"]["status"] == "holds"


def test_what_cannot_show_that_a_model_holds(model):
    older = engine.FittedModel(replace(model.contents, development=None))
    cases = [(model, SAME[150:300]), (model, TRAIN), (older, SAME)]
    assert [it.validate(rows)["standing"]["status"] for it, rows in cases] == ["inconclusive"] * 3
    assert older.validate(RISKIER)["standing"]["worse"] == ["observed_expected"]
    assert older.validate(SAME.assign(bad=TRAIN["bad"]))["standing"]["status"] == "no_skill"


def test_months_and_bins(model, dated):
    rows = dated.assign(bad=dated["bad"].mask(dated.index >= 5000))
    found, scored = model.validate(rows), model.predict(rows)
    assert (found["by_date"]["column"], found["by_date"]["period"]) == ("applied", "month")
    months = found["by_date"]["periods"]
    assert [it["period"] for it in months] == [f"2025-0{k}" for k in range(1, 7)]
    april, is_bad = scored[3000:4000], scored["bad"][3000:4000] == "yes"
    wanted = roc_auc_score(is_bad, april["logistic:yes"]), is_bad.mean(), april["logistic:yes"].mean()
    assert (months[3]["auc"], months[3]["observed"], months[3]["expected"]) == pytest.approx(wanted)
    assert (months[5]["rows"], months[5]["known"], months[5]["auc"]) == (1000, 0, None)
    assert [[it["column"] for it in month["stability"] if it["moved"]] for month in months] == [[]] * 3 + [["e"]] * 3
    for column in found["stability"]:
        before, after = (np.array([it[key] for it in column["bins"]]) for key in ("development_share", "share"))
        assert (after - before) @ np.log(after / before) == pytest.approx(column["psi"])
    assert model.validate(rows, date="Born")["by_date"]["period"] == "year"
    assert model.validate(rows[:1000])["by_date"] is None
    assert model.validate(rows.assign(exported="2025-07-01"))["by_date"]["column"] == "applied"
    with refused("a"):
        model.validate(rows, date="a")


@pytest.mark.parametrize("key", ["logistic", "nb", "scorecard"])
def test_recalibration_is_the_logistic_regression_on_the_log_odds(key):
    old = fitted(key, threshold=0.2, tune=key == "nb")
    new = engine.FittedModel(from_json(to_json(old.recalibrate(RISKIER).contents)))
    odds = logit(old.predict(RISKIER)[[f"{key}:yes"]].to_numpy())
    wanted = LogisticRegression(C=1e12, tol=1e-10).fit(odds, RISKIER["bad"]).predict_proba(odds)[:, 1]
    scored = new.predict(RISKIER)
    np.testing.assert_allclose(scored[f"{key}:yes"], wanted, atol=1e-5)
    assert ((scored[f"{key}_predicted"] == "yes") == (scored[f"{key}:yes"] > 0.2)).all()
    assert new.parent == old.fingerprint != new.fingerprint
    if key == "scorecard":
        assert scored["scorecard_points"].equals(old.predict(RISKIER)["scorecard_points"])

    exported, source = {"__name__": "exported"}, export_python(new.contents).decode()
    exec(source, exported)
    rows = [exported["score"](row) for row in RISKIER[:50].to_dict("records")]
    np.testing.assert_allclose([row[f"{key}:yes"] for row in rows], scored[f"{key}:yes"][:50], atol=1e-9)
    assert [row[f"{key}_predicted"] for row in rows] == scored[f"{key}_predicted"][:50].tolist()
    assert old.fingerprint in source

    assert new.validate(RISKIER)["notes"][0]["code"] == "recalibrated_rows"
    following = new.validate(population(np.random.default_rng(1), 4000, level=0.8))
    assert (following["standing"]["status"], following["notes"]) == ("holds", [])
    assert following["development"]["metrics"]["auc"] == old.contents.development.metrics["auc"]


@pytest.mark.parametrize("key", ["lda", "scorecard"])
def test_a_threshold_that_was_chosen_for_recall_flags_the_same_rows(key):
    old = fitted(key, goal="recall", min_recall=0.8)
    before, after = (it.predict(SAME)[f"{key}_predicted"] for it in (old, old.recalibrate(RISKIER)))
    assert before.equals(after)


def test_a_base_rate_and_its_costs_are_not_corrected_twice():
    old = fitted(goal="cost", miss_cost=10, base_rate=0.05)
    enriched = pd.concat([SAME, *[SAME[SAME["bad"] == "yes"]] * 2])
    before, after = (it.predict(SAME) for it in (old, old.recalibrate(enriched)))
    assert after["logistic_adjusted"].mean() == pytest.approx(before["logistic_adjusted"].mean(), rel=0.15)
    assert (after["logistic_predicted"] == before["logistic_predicted"]).mean() > 0.95


@pytest.mark.parametrize("times", [1, 40])
def test_a_later_table_of_counts_gives_the_figures_of_its_rows(times):
    """Forty times as many are too many to write out."""
    train, later = (
        it[["a", "b", "bad"]].round().assign(on=np.resize(["2025-01", "2025-02"], 4000)) for it in (TRAIN, RISKIER)
    )
    first, counted = ((it.value_counts() * times).reset_index() for it in (train, later))
    old = engine.FittedModel(from_json(to_json(fitted(frame=first, counts="count", features=["a", "b"]).contents)))
    plain = engine.FittedModel(replace(old.contents, sampling_columns={}))
    found, wanted = old.validate(counted), plain.validate(later)
    assert found["rows"]["used"] == 4000 * times
    for key in ("auc", "observed_expected"):
        assert found["metrics"][key] == pytest.approx(wanted["metrics"][key])
    for key in ("auc", "observed", "expected"):
        assert found["by_date"]["periods"][1][key] == pytest.approx(wanted["by_date"]["periods"][1][key])
    assert [it["psi"] for it in found["stability"]] == pytest.approx(
        [it["psi"] for it in wanted["stability"]], abs=0.002
    )
    assert not any(it["moved"] for it in found["stability"])
    slopes = [it.contents.parent.slope for it in (old.recalibrate(counted), plain.recalibrate(later))]
    assert slopes[0] == pytest.approx(slopes[1], rel=1e-3)


def test_a_survey_that_oversamples_a_class_still_holds():
    def sampled(rows):
        kept = rows[(rows["bad"] == "yes") | (rows.index % 2 == 0)]
        return kept.assign(weight=np.where(kept["bad"] == "yes", 1.0, 2.0), on="2025-01-05")

    found = fitted(frame=sampled(TRAIN), weights="weight", features=list("abcd")).validate(sampled(SAME), date="on")
    assert found["standing"]["status"] == "holds"
    assert found["by_date"]["periods"][0]["observed"] == pytest.approx((SAME["bad"] == "yes").mean(), abs=0.005)


def test_three_classes_get_their_later_shares():
    train, later = (it.assign(bad=it["bad"].mask(it["e"] + it["a"] > 1.5, "other")) for it in (TRAIN, RISKIER))
    scored = fitted("lda", train).recalibrate(later).predict(later)
    for label, share in later["bad"].value_counts(normalize=True).items():
        assert scored[f"lda:{label}"].mean() == pytest.approx(share, abs=0.002)


@pytest.mark.parametrize(
    ("rows", "code"),
    [(TRAIN, "repeated_rows"), (SAME[:60], "too_few_rows"), (SAME.assign(bad=TRAIN["bad"]), "no_skill")],
)
def test_rows_that_cannot_recalibrate(model, rows, code):
    with refused(code=code):
        model.recalibrate(rows)


def test_the_command_writes_a_report_and_a_new_version(model, dated, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model.save("m.json")
    dated.rename(columns={"applied": "<b>on</b>"}).to_csv("later.csv", index=False)
    assert main(["validate", "m.json", "later.csv", "--recalibrate", "m.json"]) == 2
    assert main(["validate", "m.json", "later.csv", "--recalibrate", "new.json", "--report", "r.html", "--json"]) == 0
    found, page = json.loads(capsys.readouterr().out), (tmp_path / "r.html").read_text("utf-8")
    assert engine.FittedModel.load("new.json").parent == found["fingerprint"] == model.fingerprint
    figures = [f"{it['metrics']['auc']:.3f}" for it in (found, found["development"])]
    assert all(text in page for text in [*figures, model.fingerprint, "2025-04", "&lt;b&gt;on"])
    assert main(["validate", "m.json", "later.csv", "--report", "r.xlsx"]) == 0
    assert "2025-04" in capsys.readouterr().out
    cells = {cell for sheet in openpyxl.load_workbook("r.xlsx") for row in sheet.values for cell in row}
    assert any(cell == pytest.approx(found["by_date"]["periods"][3]["auc"]) for cell in cells)


@pytest.mark.slow
def test_the_report_as_a_word_document(dated, tmp_path):
    fitted(features=["a"]).validate(dated, report=tmp_path / "r.docx")
    assert len(docx.Document(tmp_path / "r.docx").inline_shapes) > 8
