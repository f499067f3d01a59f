"""What the commands share: settings as flags, and the types of their arguments."""

import argparse
import csv
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeAlias

from engine.errors import FourfoldError
from engine.outputs import OutputFile
from engine.settings import (
    SETTINGS,
    Choice,
    Choices,
    Formulas,
    Matrix,
    Names,
    Number,
    NumberOrColumn,
    Pairs,
    Priors,
    Setting,
    Stage,
    Switch,
    as_flag,
)
from engine.settings.fields import ColumnLevels

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
READING = {"reading the file": (Stage.READ,)}
ANALYSIS = {
    "the question": (Stage.QUESTION,),
    "the models": (Stage.COMPARE, Stage.FIT, Stage.MODEL),
    "validation": (Stage.SPLIT,),
    "the decision": (Stage.VERDICT, Stage.DECIDE),
}
# The goal that each flag stands for when it is given without --goal or --threshold.
_IMPLIED_GOALS = {
    **dict.fromkeys(["miss_cost", "alarm_cost", "costs"], "cost"),
    "min_recall": "recall",
    "recall_confidence": "recall",
    "max_fpr": "fpr",
    "review_count": "count",
}


def output(*suffixes: str) -> Callable[[str], OutputFile]:
    """The type of an argument that names a file to write. `main` checks it against those of type Path, the inputs."""
    return partial(OutputFile, suffixes)


def parse_names(text: str) -> list[str]:
    """A,B or, for a name with a comma, "A, B",C."""
    return [name.strip() for name in next(csv.reader([text], skipinitialspace=True), [])]


def parse_pair(text: str, split: Callable[[str, str], tuple[str, str, str]] = str.rpartition) -> tuple[str, str]:
    name, equals, value = split(text, "=")
    if not equals:
        raise argparse.ArgumentTypeError(f"'{text}' should be written as NAME=VALUE")
    return name.strip(), value.strip()


def parse_priors(text: str) -> str | list[tuple[str, float]]:
    return [(label, float(share)) for label, share in map(parse_pair, parse_names(text))] if "=" in text else text


def parse_matrix(text: str) -> list[list[float]]:
    try:
        return [[float(cost) for cost in row.split(",")] for row in text.replace(";", "/").split("/")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' should be rows of numbers, written as 0,1/10,0") from None


def add_flags(parser: argparse.ArgumentParser, groups: Mapping[str, tuple[Stage, ...]]) -> None:
    for title, stages in groups.items():
        group = parser.add_argument_group(title)
        for name, field in SETTINGS.items():
            if field.stage in stages:
                parsing = _argument_options(field)
                if field.metavar:
                    parsing["metavar"] = field.metavar
                group.add_argument(as_flag(name), dest=name, help=_help(field), **parsing)


def _argument_options(field: Setting[Any]) -> dict[str, Any]:
    match field:
        case Switch():
            return {"action": argparse.BooleanOptionalAction}
        case Formulas():
            return {"action": "append"}
        case Priors():
            return {"type": parse_priors}
        case ColumnLevels():
            return {"type": partial(parse_pair, split=str.partition), "action": "append"}  # a level may be >=65
        case Pairs():
            return {"type": parse_pair, "action": "append", "metavar": "COL=KIND"}
        case Names() | Choices():
            return {"type": parse_names, "metavar": "A,B"}
        case Choice():
            return {"choices": field.choices}
        case Matrix():
            return {"type": parse_matrix}
        case NumberOrColumn():
            return {"type": field.parse, "metavar": "X|COL"}
        case Number():
            return {"type": int, "metavar": "N"} if field.whole else {"type": float, "metavar": "X"}
    return {"metavar": "COL"} if field.columns else {}


def _help(field: Setting[Any]) -> str:
    listed = f" Choose from {', '.join(field.choices)}." if isinstance(field, Pairs | Choices) and field.choices else ""
    default = field.default if isinstance(field.default, str) else field.describe(field.default)
    return f"{field.help}{listed} Default: {default}.".replace("%", "%%")


def settings_from_flags(arguments: argparse.Namespace) -> dict[str, Any]:
    values = {name: getattr(arguments, name, None) for name in SETTINGS}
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
