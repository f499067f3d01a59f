"""Each equation, evaluated as shown, gives the model's probabilities."""

import numpy as np
import pandas as pd
import pytest

import engine
from engine.analysis.fitted import full_fit
from engine.errors import FourfoldError
from engine.features.encoding import encode_table
from engine.models.classifier import softmax
from engine.models.registry import DEFAULT_MODELS
from engine.scoring import equation_text
from engine.settings import Settings
from engine.tables.frames import table_from_frame
from engine.tables.samples import SAMPLES
from tests.analysis.examples import ODD, classifier_of, compare_messy, messy, sample, two_classes
from tests.expressions.spreadsheet import evaluate

FOUR_DECIMALS = 5e-5


def assert_reproduces(result, model, frame, text=None, **form):
    classifier, features = classifier_of(result, model), result.prepared.design.features
    kinds = tuple((feature.name, feature.source) for feature in features)
    rows, _ = encode_table(features, table_from_frame(frame, Settings(types=kinds)))
    expected, shown = (
        softmax(classifier.scores(rows)),
        evaluate(text or equation_text(result, full_fit(result, model), **form), frame),
    )
    for k in [result.focus] if result.binary else result.prepared.folds.whole.present:
        np.testing.assert_allclose(shown[f"Probability of {result.classes[k]}"], expected[k], atol=FOUR_DECIMALS)


def test_credit_default_reads_as_in_the_textbook():
    result = sample("default")
    assert equation_text(result, full_fit(result, "logistic")).splitlines() == [
        '[Log-odds of Yes] = -10.7495 + 0.0057381*[balance] - 0.714878*([student]="Yes")',
        "[Probability of Yes] = 1/(1 + EXP(-[Log-odds of Yes]))",
    ]


@pytest.mark.parametrize("model", DEFAULT_MODELS)
@pytest.mark.parametrize("name", SAMPLES)
def test_samples(name, model):
    frame = engine.load_sample(name)
    assert_reproduces(sample(name), model, pd.concat([frame.head(5), frame.sample(40, random_state=0)]))


@pytest.mark.parametrize("model", DEFAULT_MODELS)
@pytest.mark.parametrize("by_name", [True, False])
@pytest.mark.parametrize(
    ("classes", "settings"),
    [
        (2, {"log": ["income", "visits"], "positive": "low"}),
        (3, {"priors": "equal", "ridge": 3.0, "lda_shrinkage": 0.3, "qda_shrinkage": 0.2, "estimator": "mle"}),
    ],
)
def test_every_kind_of_column(classes, settings, by_name, model):
    frame = messy(classes)
    assert_reproduces(compare_messy(frame, models=[model], **settings), model, frame.head(80), by_name=by_name)


@pytest.mark.parametrize("model", DEFAULT_MODELS)
def test_blanks_and_levels_that_training_never_had(model):
    frame = messy().dropna()
    new = frame.head(9).reset_index(drop=True).astype({"member": object})
    for place, name in enumerate(frame.columns[:-1]):
        new.loc[place, name] = None
    new.loc[0, ODD], new.loc[1, "income"] = "west", -4.0
    assert_reproduces(compare_messy(frame, models=[model], log=["income"]), model, new, blanks=True)


def test_other_densities_inside_and_beyond_the_training_range():
    frame = messy()
    densities = {"huge": "kernel", "tiny": "kernel", "visits": "poisson", "grade": "categorical"}
    new = frame.head(30).copy()
    new.loc[:1, "huge"], new.loc[2, "grade"] = [1_000_039_288 - 130_000, 1_000_039_288 + 140_000], 0.25
    assert_reproduces(compare_messy(frame, models=["nb"], densities=densities), "nb", new, by_name=False)


@pytest.mark.parametrize("model", DEFAULT_MODELS)
def test_pooled_levels_copies_and_a_class_that_only_the_test_table_has(model):
    frame = messy(3, 900)[["huge", "tiny", "outcome"]]
    towns = np.minimum(np.random.default_rng(0).geometric(0.12, len(frame)), 40)
    frame = frame.assign(twice=2 * frame["tiny"], town=[f"town {number}" for number in towns])
    result = engine.compare(frame[frame["outcome"] != "top"], "outcome", test=frame, models=[model])
    assert result.prepared.design.features[-1].has_other
    assert_reproduces(result, model, frame[frame["outcome"] != "top"].head(60))


@pytest.mark.parametrize("model", DEFAULT_MODELS)
def test_a_wild_value(model):
    frame = messy()[["tiny", "grade", "outcome"]]
    frame.loc[3, "grade"] = 1e99
    assert_reproduces(compare_messy(frame, models=[model]), model, frame.head(20))


@pytest.mark.parametrize("model", DEFAULT_MODELS)
def test_more_columns_than_rows(model):
    frame = two_classes(*np.random.default_rng(0).normal(size=(2, 30, 70))).assign(ward=["a", "b", "c", "d"] * 15)
    assert_reproduces(engine.compare(frame[::3], "y", models=[model], validation="train"), model, frame[:8])


def test_an_equation_too_long_for_a_spreadsheet_is_declined():
    values = np.random.default_rng(0).normal(size=(2, 15, 4100))
    result = engine.compare(two_classes(*values), "y", models=["qda"], validation="train")
    with pytest.raises(FourfoldError, match="4,100 columns"):
        equation_text(result, full_fit(result, "qda"))
