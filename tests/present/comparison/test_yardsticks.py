import numpy as np
import pandas as pd
import pytest

import engine
from engine.analysis.compare import with_model
from engine.present.comparison import ceiling_section, tuning_outcome
from engine.present.sections import Chart, Grid
from tests.said import states


def ages(rows, bend, seed=0):
    """With a bend, the risk rises and falls with age. Without, the log-odds are straight."""
    random = np.random.default_rng(seed)
    age, dose = random.uniform(-2, 2, rows), random.normal(size=rows)
    odds = dose + (1.5 * np.cos(3 * age) if bend else 0.5 * age)
    ill = np.where(random.logistic(size=rows) < odds, "yes", "no")
    return pd.DataFrame({"age": 50 + 15 * age, "dose": dose, "ill": ill})


def first(section, kind):
    return next(block for block in section.walk() if isinstance(block, kind))


def test_before_and_after_are_the_figures_of_the_two_comparisons():
    textbook, tuned = (engine.compare(ages(600, True), "ill", tune=tune) for tune in (False, True))
    outcome = tuning_outcome(tuned)
    table, (before, after) = first(outcome.section, Grid).frame, (each.metrics() for each in (textbook, tuned))
    assert outcome.helped
    assert f"from {before.auc_within_folds.max():.3f} to {after.auc_within_folds.max():.3f}" in outcome.sentence
    for key, row in (("auc_within_folds", 0), ("log_loss", 3)):
        old, new = before[key].iloc[0], after[key].iloc[0]
        gain, low, _, high = table.iloc[row + 2, 0].split()
        assert list(table.iloc[row : row + 2, 0]) == [f"{old:.3f}", f"{new:.3f}"]
        assert 0 < float(low) < float(gain) == pytest.approx(abs(new - old), abs=6e-4)
        assert float(gain) < float(high)
    assert states(str(tuned), "logistic", "age")


def test_the_yardstick_does_not_make_the_scorecard_tune_the_models_again():
    tuned = engine.compare(ages(200, True), "ill", folds=3, tune=True, models=["lda"])
    tuning_outcome(tuned)
    assert with_model(tuned, "scorecard").scored["lda"] is tuned.scored["lda"]


@pytest.mark.slow
@pytest.mark.parametrize(("bend", "runs", "least", "most"), [(False, 16, 0, 1), (True, 4, 4, 4)])
def test_a_gain_is_claimed_where_there_is_one_and_seldom_otherwise(bend, runs, least, most):
    tables = (ages(800, bend, seed) for seed in range(runs))
    results = (engine.compare(table, "ill", folds=5, tune=True, models=["logistic"]) for table in tables)
    assert least <= sum(tuning_outcome(result).helped for result in results) <= most


def test_training_rows_show_no_gain():
    outcome = tuning_outcome(engine.compare(ages(200, True), "ill", validation="train", tune=True, models=["nb"]))
    assert (outcome.helped, "training rows" in outcome.sentence) == (False, True)


@pytest.mark.slow
@pytest.mark.parametrize(("bend", "said"), [(True, "behind"), (False, "within")])
def test_the_ceiling_is_a_line_beside_the_baselines_with_its_sentence(bend, said):
    result = engine.compare(ages(900, bend), "ill", validation="holdout", models=["logistic"], ceiling=True)
    section = ceiling_section(result)
    trees, baseline, own = (trace.x[0] for trace in first(section, Chart).figure.data)
    assert (baseline, own) == (0.5, result.metrics().auc.iloc[0])
    assert f" {said} " in section.blocks[0].words
    assert f"{max(abs(trees - own), 0.001):.3f} AUC" in section.blocks[0].words
    assert section.blocks[0].words in " ".join(str(result).split())
