"""Naive Bayes: inside a class the columns are independent, each with a density of its own."""

from engine.models.naive_bayes import fitting, tuning
from engine.models.naive_bayes.classifier import NaiveBayesClassifier
from engine.models.options import ESTIMATOR
from engine.models.spec import Description, ModelSpec, Tuning

NAIVE_BAYES = ModelSpec(
    key="nb",
    name="Naive Bayes",
    colour="#CC79A7",
    dash="dashdot",
    description=Description(
        method="takes the columns to be independent within each class, with add-one smoothing for categories",
        summary="Naive Bayes is generative: it describes each column of each class separately, and multiplies their "
        "evidence as if the columns were unrelated.",
        formula=r"\log\pi_k + \textstyle\sum_j \log q_{kj}(x_j)",
        symbols="π is its prior and q its density for column j",
        parameters="Priors, and each class's density for each column",
        assumptions=("normality", "independence"),
        view="densities",
    ),
    fit=fitting.fit,
    classifier=NaiveBayesClassifier,
    options=(ESTIMATOR, fitting.DENSITIES),
    tuning=Tuning(
        method="takes smoothed quantile bins in place of bell curves, gives less weight to columns that repeat "
        "others, lets a column depend on one other where that lowers the loss (tree-augmented naive Bayes), and is "
        "recalibrated",
        tune=tuning.tune,
        seconds=tuning.seconds,
    ),
    complexity=3,
    leave_one_out=fitting.leave_one_out,
    seconds=fitting.seconds,
    count_parameters=fitting.count_parameters,
)
