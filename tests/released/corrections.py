"""Results that differ from the release's on purpose, each with its reason."""

from typing import NamedTuple


class Correction(NamedTuple):
    cases: str  # a regular expression for the whole name of a case
    paths: str  # and one for the start of a path in its answer, such as json.models.lda.intervals
    reason: str


RATES = "error|recall|specificity|precision|npv|fnr|fpr|f1|balanced_accuracy|mcc"
CORRECTIONS = [
    Correction(
        "goal of .*",
        rf"json\.models\.\w+\.(decision\.intervals|intervals\.({RATES}))|predictions\.\w+_predicted",
        "Intervals allow for the choice of the threshold, and rows are predicted at the threshold that is named.",
    ),
    Correction(
        "goal on a test table",
        r"json\.goal\.best|[\w.]+_predicted|"
        rf"json\.models\.\w+\.(threshold|confusion|decision|(metrics|intervals)\.({RATES}))",
        "The test rows chose their own threshold. The training rows now choose it.",
    ),
    Correction(
        ".*",
        r"json\.verdict\.pairs\.\d+\.p",
        "Cross-validated AUCs are compared by DeLong's test within folds, and a split in time by stretches.",
    ),
    Correction(
        ".*", r"json\.models\.\w+\.intervals\.auc", "AUC intervals were too narrow for weak, rare or grouped data."
    ),
    Correction(
        "collinear|separated|fold column|wide with repeats|command",
        r"json\.verdict\.outcome",
        "The test against the baseline missed real signal.",
    ),
    Correction(
        "time",
        rf"json\.models\.\w+\.intervals\.({RATES})",
        "Rows near in time are not independent, so stretches of them are resampled.",
    ),
]
