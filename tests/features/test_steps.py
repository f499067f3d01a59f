"""Each step alone, against the same columns made by hand."""

import numpy as np
import pytest

import engine
from engine.analysis.tuning import tuned_parameters
from tests.generate import codes, loans, probabilities

LINEAR = {"validation": "train", "models": ["logistic", "lda"]}


def assert_same(frame, by_hand, **settings):
    asked = engine.compare(frame, "late", **LINEAR, **settings)
    np.testing.assert_allclose(
        probabilities(asked), probabilities(engine.compare(by_hand, "late", **LINEAR)), atol=1e-7
    )
    assert np.abs(probabilities(asked) - probabilities(engine.compare(frame, "late", **LINEAR))).max() > 0.01
    return asked


def test_blank_flags_and_columns_that_are_blank_together():
    frame = loans()
    frame.loc[frame.index[frame.late == "yes"][:30], ["income", "ratio"]] = np.nan
    frame.loc[frame.index[frame.late == "no"][:5], ["income", "ratio"]] = np.nan
    frame.loc[::10, "region"] = None
    by_hand = frame.assign(a=frame.income.isna(), b=frame.region.isna())
    chosen = tuned_parameters(assert_same(frame, by_hand, blank_flags=True), "lda")
    assert chosen == {"blank_flags": ["income", "ratio", "region"], "telling_blanks": ["income", "ratio"]}


def test_a_curve_is_a_linear_spline_at_the_quartiles():
    frame = loans(241)
    hinges = {f"h{share}": (frame.ratio - frame.ratio.quantile(share)).clip(0) for share in (0.25, 0.5, 0.75)}
    assert_same(frame, frame.assign(**hinges), curves=["ratio"])


def test_a_pair_adds_the_usual_interaction_terms():
    frame = loans()
    assert_same(frame, frame.assign(both=frame.income * frame.ratio), pair=["income", "ratio"])
    slopes = {level: frame.ratio * (frame.region == level) for level in ("east", "west")}
    assert_same(frame, frame.assign(**slopes), pair=["region", "ratio"])


def test_a_pair_needs_two_columns_and_leaves_other_models_alone():
    result = engine.compare(loans(), "late", pair=["income"])
    assert set(result.failures) == {"logistic", "lda"}
    assert "second column" in result.failures["lda"].message


def test_alike_levels_are_merged():
    frame, random = loans(900), np.random.default_rng(0)
    risky = random.random(900) < np.where(frame.late == "yes", 0.7, 0.3)
    frame["region"] = np.where(risky, random.choice(list("ace"), 900), random.choice(list("bd"), 900))
    result = assert_same(frame, frame.assign(region=risky), merge_levels=["region"])
    assert tuned_parameters(result, "lda") == {"merged_levels": {"region": ["a + c + e", "b + d"]}}


def test_a_level_with_one_class_joins_the_commonest():
    frame = loans()
    frame.loc[frame.index[frame.late == "yes"][:6], "region"] = "isles"
    by_hand = frame.assign(region=frame.region.replace("isles", frame.region.mode()[0]))
    assert "separation" in codes(engine.compare(frame, "late", **LINEAR))
    assert "separation" not in codes(assert_same(frame, by_hand, merge_separating=["region"]))


@pytest.mark.parametrize("tune", [False, True])
def test_all_steps_together_are_saved_even_when_a_name_is_taken(tune, tmp_path):
    frame = loans(300).assign(**{"income is blank": np.random.default_rng(0).normal(size=300)})
    frame.loc[::7, "income"], frame.loc[::9, "region"] = np.nan, None
    steps = {"blank_flags": True, "merge_levels": ["region"], "curves": ["income"], "pair": ["income", "region"]}
    result = engine.compare(frame, "late", tune=tune, recalibrate=True, **LINEAR, **steps)
    for model in LINEAR["models"]:
        engine.FittedModel.from_comparison(result, model).save(tmp_path / "model.json")
        scored = engine.FittedModel.load(tmp_path / "model.json").predict(frame.drop(columns="late"))
        np.testing.assert_allclose(scored.filter(like=f"{model}:"), probabilities(result, model), atol=1e-9)
