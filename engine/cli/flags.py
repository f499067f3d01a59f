"""Settings as command-line flags. Each flag is its setting's name, with hyphens."""

import argparse
import csv
from dataclasses import fields
from typing import Any

from engine.errors import FourfoldError
from engine.settings import DENSITIES, ESTIMATORS, GOALS, KINDS, MODELS, VALIDATIONS, VERDICT_METRICS, Settings

# The goal that each flag stands for when it is given without --goal or --threshold.
_IMPLIED_GOALS = {
    **dict.fromkeys(["miss_cost", "alarm_cost", "costs"], "cost"),
    "min_recall": "recall",
    "max_fpr": "fpr",
    "review_count": "count",
}


def names(text: str) -> list[str]:
    """A,B or, for a name with a comma, "A, B",C."""
    return [name.strip() for name in next(csv.reader([text], skipinitialspace=True), [])]


def pair(text: str) -> tuple[str, str]:
    name, equals, value = text.rpartition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"'{text}' should be written as NAME=VALUE")
    return name.strip(), value.strip()


def priors(text: str) -> str | list[tuple[str, float]]:
    return [(label, float(share)) for label, share in map(pair, names(text))] if "=" in text else text


def matrix(text: str) -> list[list[float]]:
    try:
        return [[float(cost) for cost in row.split(",")] for row in text.replace(";", "/").split("/")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' should be rows of numbers, written as 0,1/10,0") from None


def add_reading_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading the file (all detected by default)").add_argument
    add("--encoding", metavar="NAME", help="such as utf-8, cp1252 or cp949")
    add("--separator", metavar="CHAR", help="such as ; or tab")
    add("--header-row", type=int, metavar="N", help="the line with the column names, or 0 if there is none")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: a point or a comma")
    add("--sheet", metavar="NAME", help="the workbook's sheet")
    add("--missing", type=names, metavar="A,B", help="the marks that mean 'missing', in place of the usual ones")
    add("--type", dest="types", type=pair, action="append", metavar="COL=KIND", help=", ".join(KINDS))


def add_setting_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the question").add_argument
    add("--target", metavar="COL", help="the class column (default: the likeliest)")
    add("--features", type=names, metavar="A,B", help="default: every usable column")
    add("--positive", metavar="LABEL", help="default: an evident class such as yes or 1, else the rarer")
    add("--log", type=names, metavar="A,B", help="use these columns' logarithms")
    add("--complete-rows", action="store_true", default=None, help="leave out rows with blanks instead of filling them")
    add("--columns", type=names, metavar="A,B", help="read only these columns of a very wide file")
    add("--sample", type=int, metavar="N", help="read a random N rows, stratified by --target")

    add = parser.add_argument_group("the models").add_argument
    add("--models", type=names, metavar="A,B", help=f"any of {','.join(MODELS)} (default: all)")
    add("--estimator", choices=ESTIMATORS, help="variances as in R (the default), or as in scikit-learn")
    add("--priors", type=priors, metavar="P", help="observed (the default), equal, or shares such as No=0.9,Yes=0.1")
    add("--ridge", type=float, metavar="X", help="logistic regression's penalty (default: 0)")
    add("--lda-shrinkage", type=float, metavar="X", help="from 0 to 1, toward uncorrelated columns")
    add("--qda-shrinkage", type=float, metavar="X", help="from 0 to 1, toward the shared covariance")
    add("--density", dest="densities", type=pair, action="append", metavar="COL=KIND", help=", ".join(DENSITIES))

    add = parser.add_argument_group("validation").add_argument
    add("--validation", choices=VALIDATIONS, help="default: cv, stratified cross-validation")
    add("--folds", type=int, metavar="K", help="default: 10")
    add("--seed", type=int, metavar="N", help="default: 0")
    add("--holdout", type=float, metavar="SHARE", help="the share of rows that holdout tests on (default: 0.25)")
    add("--fold-column", metavar="COL", help="each value of COL is one held-out fold")
    add("--group", metavar="COL", help="rows that share a value stay in one fold")
    add("--time-column", metavar="COL", help="fit before --split-at, and test from then on")
    add("--split-at", metavar="TIME", help="a year, a date such as 2005-06-30, or a number")
    add("--test", metavar="FILE", help="fit on the first file, and measure on this one")

    add = parser.add_argument_group("the decision").add_argument
    add("--metric", choices=VERDICT_METRICS, help="what the verdict goes by (default: auc)")
    add("--threshold", type=float, metavar="T", help="a row is positive above this probability (default: 0.5)")
    add(
        "--goal",
        choices=GOALS,
        help="choose each model's threshold for the least cost, a least recall, a greatest false positive rate, "
        "a count to review, or the best F1 or Youden's J (default: the goal that the flags below imply, if any)",
    )
    add("--miss-cost", type=float, metavar="X", help="the cost of missing a positive row (default: 1)")
    add("--alarm-cost", type=float, metavar="X", help="the cost of a false alarm (default: 1)")
    add(
        "--costs",
        type=matrix,
        metavar="ROWS",
        help="a cost matrix such as 0,1,1/5,0,1/9,2,0: a row for each true class and a column for each "
        "prediction, with the classes in sorted order",
    )
    add("--min-recall", type=float, metavar="SHARE", help="catch at least this share of positives (default: 0.8)")
    add("--max-fpr", type=float, metavar="SHARE", help="wrongly flag at most this share of negatives (default: 0.05)")
    add("--review-count", type=int, metavar="N", help="flag this many of the measured rows (default: 100)")
    add("--base-rate", type=float, metavar="SHARE", help="the positive rate in real use, for precision and cost")


def given_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    values = {field.name: getattr(arguments, field.name, None) for field in fields(Settings)}
    given = {name: value for name, value in values.items() if value is not None}
    if "goal" in given and "threshold" in given:
        raise FourfoldError("Both --goal and --threshold say where the threshold lies. Give one of them.")
    implied = {goal for name, goal in _IMPLIED_GOALS.items() if name in given}
    if implied and not given.keys() & {"goal", "threshold"}:
        goals = implied - {"cost"} or implied  # beside another goal, costs only put a price on its mistakes
        if len(goals) > 1:
            raise FourfoldError(f"The flags ask for the goals {' and '.join(sorted(goals))}. Choose one with --goal.")
        given["goal"] = goals.pop()
    return given
