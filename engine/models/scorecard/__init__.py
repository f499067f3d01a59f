"""The scorecard: logistic regression on each column's weight of evidence, scaled and rounded to whole points."""

from engine.models.logistic import LOGISTIC
from engine.models.logistic.fitting import FIRTH, RIDGE
from engine.models.scorecard import fitting
from engine.models.scorecard.card import BASE_ODDS, BASE_SCORE, POINTS_TO_DOUBLE, Scorecard
from engine.models.spec import Description, ModelSpec
from engine.settings import Settings

SCORECARD = ModelSpec(
    key="scorecard",
    name="Scorecard",
    colour="#8C6BD1",
    dash="longdashdot",
    description=Description(
        method="cuts each column into bins, fits logistic regression to their weights of evidence, and scales and "
        "rounds the result to whole points",
        summary="A scorecard cuts each column into a few bins and gives each bin whole points, so that anyone can add "
        "up a row's score by hand. A higher score is safer.",
        formula=r"y_k \big(a - \textstyle\sum_j p_j(x_j)\big) / f",
        symbols="y is 1 if it is the positive class and 0 if not, p the points of the row's bin in column j, and a "
        "and f set the scale",
        parameters="A constant, and the cut points and points of each column's bins",
        view="points",
    ),
    fit=fitting.fit,
    classifier=Scorecard,
    options=(
        fitting.MONOTONE,
        fitting.CUT_POINTS,
        BASE_SCORE,
        BASE_ODDS,
        POINTS_TO_DOUBLE,
        RIDGE,
        FIRTH,
        Settings.positive,
    ),
    by_default=False,
    own_steps=True,
    selects_like=LOGISTIC,
    complexity=5,
    fit_parts=fitting.fit_parts,
    seconds=fitting.seconds,
    count_parameters=fitting.count_parameters,
)
