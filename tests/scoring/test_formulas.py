"""Every model's expressions, printed for each target and run there, give the probabilities of `predict`."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from engine.analysis.fitted import full_fit
from engine.features.encoding import fit_feature
from engine.features.steps import STEPS
from engine.models.classifier import LowRankQuadraticClassifier
from engine.models.pipeline import Pipeline
from engine.scoring import saved_model
from engine.scoring.formulas import ClassExpressions, feature_expressions
from engine.scoring.scoring import score
from engine.settings import Settings
from engine.tables.frames import table_from_frame
from tests.analysis.examples import ODD, bent, compare_messy, messy, two_classes
from tests.expressions.targets import TARGETS, in_evaluator, run_in
from tests.generate import interacting


def with_towns(frame):
    """A column whose rare levels are pooled, one of two dates, and one of two amounts."""
    random = np.random.default_rng(0)
    towns = [f"Town {number}" for number in np.minimum(random.geometric(0.12, len(frame)), 40)]
    waves = pd.to_datetime(random.choice(["2021-03-01", "2022-03-01"], len(frame)))
    added = pd.DataFrame({"town": towns, "wave": waves, "fee": random.choice([0.5, 1200], len(frame))})
    return pd.concat([frame.iloc[:, :-1], added, frame.iloc[:, -1]], axis=1)


def wide():
    frame = two_classes(*np.random.default_rng(0).normal(size=(2, 8, 110))).rename(columns={"y": "outcome"})
    frame.insert(3, ODD, ["north", "east", "south", None] * 4)
    return frame


def stepped():
    return interacting(1000).drop(columns="chance").rename(columns={"ward": ODD, "y": "outcome"})


ALONE = {"blank_flags": True, "curves": ["huge"], "pair": ["tiny", ODD], "merge_levels": [ODD], "recalibrate": True}
DENSITIES = {"tiny": "kernel", "visits": "poisson", "grade": "categorical"}
CASES = {
    "textbook": lambda: (with_towns(messy(2)), {"log": ["income"], "densities": DENSITIES, "positive": "<b>mid</b>"}),
    "logarithms": lambda: (messy(3), {"log": ["visits"], "densities": {"visits": "categorical"}, "models": ["nb"]}),
    "tuned": lambda: (bent().round(3), {"tune": True}),
    "tuned-three-classes": lambda: (messy(3), {"tune": True, "log": ["income"], "priors": "equal"}),
    "steps": lambda: (stepped(), {"tune": True, "models": ["logistic"], "max_terms": 1}),
    "few-columns": lambda: (messy(2), {"tune": True, "max_features": 3}),
    "each-step-alone": lambda: (messy(3), ALONE),
    "imputed": lambda: (messy(2), {"impute": 2, "models": ["lda"]}),
    "scorecard": lambda: (messy(2), {"models": ["scorecard"], "log": ["income"]}),
    "wide": lambda: (wide(), {"models": ["qda"]}),
}


def new_rows(frame):
    """Training rows, with a blank in each column in turn, values beyond the training range, and new labels."""
    rows = frame.iloc[np.arange(36) % len(frame), :-1].reset_index(drop=True)
    rows = rows.astype(dict.fromkeys(frame.select_dtypes(bool), object))
    for place, name in enumerate(rows.columns[:14]):
        rows.loc[place, name] = None
    rows.loc[20, rows.columns[1]], rows.loc[21, rows.columns[1]] = (
        1.5 * rows.iloc[:, 1].max(),
        3 * rows.iloc[:, 1].min(),
    )
    rows.loc[22, ODD], rows.loc[23, ODD] = "west", "NORTH"
    if "income" in rows:
        rows.loc[24, "income"] = -4.0
    if "town" in rows:
        rows.loc[25:26, "town"], rows.loc[27, "fee"] = ["Atlantis", frame["town"].value_counts().index[-1]], 7.0
    return rows


def predicted(saved, rows):
    kinds = tuple((feature.name, feature.source) for feature in saved.features)
    return np.exp(score(saved, table_from_frame(rows, Settings(types=kinds))).log_posterior).T


def expressions_of(saved):
    layout, values = feature_expressions(saved.features, saved.decimal)
    each = ClassExpressions.of(saved.classifier, layout, values, saved.classes, saved.policy.focus).probabilities
    return {f"Probability of {label}": it for label, it in zip(saved.classes, each, strict=True)}


@cache
def fitted(case):
    """The comparison, new rows, and each of its models as it would be saved."""
    frame, settings = CASES[case]()
    result = compare_messy(frame, validation="train", **settings)
    models = [saved_model(result, model, full_fit(result, model).scorer) for model in result.settings.models]
    return result, new_rows(frame), models


def test_the_cases_hold_every_step_and_kind_of_model():
    models = [saved for case in CASES for saved in fitted(case)[2]]
    fits = [Pipeline.of(saved.classifier) for saved in models]
    assert {step.key for fit in fits for step in fit.steps} == STEPS.keys()
    assert any(isinstance(fit.final, LowRankQuadraticClassifier) for fit in fits)
    assert any(feature.has_other for saved in models for feature in saved.features)


@pytest.mark.parametrize("target", [target for target in TARGETS if target != "equation"])
def test_textbook_and_tuned_models(target, request):
    models = [(f"{case} {saved.model}", saved, fitted(case)[1]) for case in CASES for saved in fitted(case)[2]]
    found = run_in(target, [(expressions_of(saved), rows) for _, saved, rows in models], request)
    for (name, saved, rows), shares in zip(models, found, strict=True):
        np.testing.assert_allclose(shares.astype(float), predicted(saved, rows), 1e-7, 1e-10, err_msg=name)


def test_a_model_that_was_saved_with_its_pooled_labels_takes_no_others_for_them():
    _, rows, (saved, *_) = fitted("textbook")
    old = [replace(it, has_other=False, pooled=(rows["town"][26],)) if it.has_other else it for it in saved.features]
    older = replace(saved, features=tuple(old))
    assert (predicted(older, rows)[25] != predicted(saved, rows)[25]).all()
    np.testing.assert_allclose(in_evaluator(expressions_of(older), rows), predicted(older, rows), 1e-9)


def test_a_value_right_on_a_bins_edge_goes_where_predict_sends_it():
    _, rows, models = fitted("tuned")
    saved, edges = next(
        (saved, step.edges) for saved in models for step in saved.classifier.steps if step.key == "quantile_bins"
    )
    rows = pd.concat([rows[30:31].assign(**{name: round(edge, 4)}) for name in edges for edge in edges[name]])
    rows = rows.reset_index(drop=True)
    np.testing.assert_allclose(in_evaluator(expressions_of(saved), rows), predicted(saved, rows), 1e-9)


@pytest.mark.parametrize(
    ("cells", "numbers"), [(["5%", "12.5%"], {0.05, 0.125}), (["$1,200", "$90"], {90, 1200}), (["01", "02"], {1, 2})]
)
def test_a_column_of_two_numbers_is_read_as_numbers_however_it_was_written(cells, numbers):
    table = table_from_frame(pd.DataFrame({"x": cells * 10}), Settings())
    assert set(fit_feature(table, "x", slice(None), False, True)[0].level_values(table.decimal)) == numbers
