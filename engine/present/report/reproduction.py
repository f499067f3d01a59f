"""What it takes to get the same figures again: the settings, the data's fingerprint and the command."""

import csv
import hashlib
import io
import shlex
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from typing import Any

import pandas as pd

from engine.analysis.result import Result
from engine.features.design import Selection
from engine.models.registry import MODELS
from engine.present.sections import Caption, Code, Grid, Section
from engine.reviews.snippet import python_snippet
from engine.reviews.view import View
from engine.settings import SETTINGS, Formulas, Matrix, Pairs, Priors, Setting, Settings, Stage, Switch, as_flag
from engine.tables.lookup import numbers
from engine.tables.samples import SAMPLES
from engine.version import __version__

_ALWAYS_SHOWN = ("models", "priors", "metric", "seed")


def reproduction_section(
    result: Result,
    model: str,
    files: Sequence[str],
    fingerprints: Sequence[str],
    sample: str | None,
    report_flags: Sequence[str] = (),
) -> Section:
    settings, design = result.settings, result.prepared.design
    changed = (*_ALWAYS_SHOWN, *(option.name for option in MODELS[model].options), *settings.to_dict())
    values = {field.label: field.describe(settings[field]) for name, field in SETTINGS.items() if name in changed}
    names = [*files, *("table.csv", "test.csv")[len(files) :]][: len(design.selections)]
    if sample in SAMPLES:
        names[0] = f"data/{SAMPLES[sample].path.name}"
    used = [design.target, *(feature.name for feature in design.features)]
    marks = [
        f"{name}\nSHA-256 of the file: {fingerprints[place]}"
        if place < len(fingerprints)
        else f"{name}\nSHA-256 of the values used: {_values_fingerprint(selection, used)}"
        for place, (name, selection) in enumerate(zip(names, design.selections, strict=True))
    ]
    libraries = ", ".join(f"{name} {version(name)}" for name in ("NumPy", "SciPy", "pandas"))
    table = f"./{names[0]}" if names[0].startswith("-") else names[0]
    command = ["fourfold", "compare", table, *(f"--test={name}" for name in names[1:]), *flags(settings)]
    return Section(
        "Settings and reproduction",
        [
            Grid(pd.DataFrame({"Value": values}), words=True),
            Caption(f"Any other setting is at its default. Made with Fourfold {__version__}, {libraries}."),
            Section("The data's fingerprint", [Code("\n\n".join(marks))]),
            Section(
                "The command that gives these figures",
                [
                    Code(
                        shlex.join([*command, f"--report-model={model}", *report_flags, "--report=report.html"]), "bash"
                    ),
                    "Or in Python:",
                    Code(python_snippet(View("compare", settings, (), sample), names).rstrip(), "python"),
                ],
            ),
        ],
    )


def _values_fingerprint(selection: Selection, columns: Iterable[str]) -> str:
    """For a table that came from no file, such as a pandas frame or a review's copy."""
    digest = hashlib.sha256()
    for name in columns:
        values = selection.table.frame[selection.names[name]]
        digest.update(name.encode(errors="replace"))
        if values.dtype.kind in "fM":
            digest.update(numbers(selection.table, selection.names[name]).tobytes())
        else:
            codes, labels = pd.factorize(values)
            digest.update(codes.astype("<i8").tobytes() + repr(list(map(str, labels))).encode())
    return digest.hexdigest()


def flags(settings: Settings) -> list[str]:
    """The command line's words for these settings."""
    given = {name: settings[SETTINGS[name]] for name in settings.to_dict()}
    if settings.goal:
        given.pop("threshold", None)
    elif any(SETTINGS[name].stage == Stage.DECIDE for name in given):  # or the command would take a cost for a goal
        given["threshold"] = settings.threshold
    return [word for name, value in given.items() for word in _words(SETTINGS[name], value)]


def _words(field: Setting[Any], value: Any) -> list[str]:
    flag = as_flag(field.name)
    match field:
        case Switch():
            return [flag if value else f"--no-{flag[2:]}"]
        case Priors() if not isinstance(value, str):
            value = tuple(f"{label}={share}" for label, share in value)
        case Pairs() if not isinstance(value, str):
            return [f"{flag}={name}={choice}" for name, choice in value]
        case Formulas():
            return [f"{flag}={formula}" for formula in value]
        case Matrix():
            value = "/".join(map(_listed, value))
    return [f"{flag}={_listed(value) if isinstance(value, tuple) else value}"]


def _listed(items: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(items)
    return line.getvalue()
