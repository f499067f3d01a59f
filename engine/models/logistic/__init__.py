"""Logistic regression: the log-odds are linear, and are fitted by maximum conditional likelihood."""

from engine.features.curves import CURVES, Splines
from engine.features.pairs import PAIR, Products
from engine.models.classifier import LinearClassifier
from engine.models.logistic import fitting, tuning
from engine.models.options import AUTO_RIDGE
from engine.models.spec import AutomaticOption, Description, ModelSpec, Tuning

LOGISTIC = ModelSpec(
    key="logistic",
    name="Logistic regression",
    colour="#1F7FC4",
    dash="solid",
    description=Description(
        method="models the log-odds of the classes as a weighted sum of the columns, fitted by maximum likelihood",
        summary="Logistic regression is discriminative: it learns the chance of each class directly, with one weight "
        "a column, and never describes the classes themselves.",
        formula=r"b_k + w_k^\top x",
        symbols="b is the constant and w the coefficients",
        parameters="A constant and a weight a column, for each class but one",
        assumptions=("linearity", "collinearity", "separation"),
        view="coefficients",
    ),
    fit=fitting.fit,
    classifier=LinearClassifier,
    options=(fitting.RIDGE, AUTO_RIDGE, fitting.FIRTH, CURVES, PAIR, tuning.MAX_TERMS),
    tuning=Tuning(
        method="takes the columns or their normal scores, ridge penalties, piecewise-linear curves, interactions "
        "chosen by a score test, and step functions of up to three columns grown by gradient boosting",
        tune=tuning.tune,
        seconds=tuning.seconds,
        automatic=AutomaticOption(switch=AUTO_RIDGE, option=fitting.RIDGE, choose=tuning.choose_ridge, fallback=1.0),
        replaces=(Splines, Products),
        unless=(fitting.FIRTH,),
    ),
    complexity=1,
    fit_parts=fitting.fit_batched,
    seconds=fitting.seconds,
    count_parameters=lambda training, fitted: (len(training.present) - 1) * (training.dimensions + 1),
)
