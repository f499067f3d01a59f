"""A saved model as JSON. Reading checks every part, and builds nothing but numbers and text."""

import json
from typing import Any

import numpy as np
from scipy.special import expit, logit

from engine.errors import FourfoldError
from engine.evaluation.decisions import Policy
from engine.models.densities import Density, Gaussian, Kernel, Levels, Poisson, Values
from engine.models.naive_bayes import NaiveRule
from engine.models.rows import Column, Layout
from engine.models.rule import LinearRule, QuadraticRule, Rule
from engine.run.saved.contents import Contents, Seen
from engine.settings import KINDS, MODELS
from engine.tables.features import Feature
from engine.version import __version__

FORMAT = 1
KIND = "fourfold model"

# Each density's name and parts. In a shape, K is the number of classes, and n a length that the parts share.
_DENSITIES: dict[str, tuple[type, dict[str, tuple[str | int, ...]]]] = {
    "gaussian": (Gaussian, {"mean": ("K",), "variance": ("K",)}),
    "levels": (Levels, {"log_share": ("K", "n")}),
    "values": (Values, {"values": ("n",), "log_share": ("K", "n")}),
    "poisson": (Poisson, {"rate": ("K",), "centre": (), "scale": ()}),
    "kernel": (Kernel, {"knots": ("n",), "log_height": ("K", "n"), "bandwidth": ("K",), "extremes": ("K", 2)}),
}
_POSITIVE = ("variance", "rate", "scale", "bandwidth")
_ASCENDING = ("values", "knots", "training_values")


def to_json(contents: Contents) -> str:
    policy = contents.policy
    document = {
        "kind": KIND,
        "format": FORMAT,
        "fourfold": __version__,
        "model": contents.model,
        "target": contents.target,
        "classes": contents.classes,
        "rows": contents.rows,
        "decision": {
            "class": contents.classes[policy.focus],
            "threshold": contents.threshold,
            "log_odds": policy.cut if policy.cut is not None and np.isfinite(policy.cut) else None,
            "costs": None if policy.costs is None else policy.costs.tolist(),
            "chosen": contents.chosen,
            "base_rate": contents.base_rate,
            "shift": policy.shift,
        },
        "missing": contents.missing,
        "features": [_feature_values(*pair) for pair in zip(contents.features, contents.seen, strict=True)],
        "rule": _rule_values(contents.rule, len(contents.features)),
    }
    return json.dumps(document, ensure_ascii=False, allow_nan=False, indent=1) + "\n"


def _feature_values(feature: Feature, seen: Seen | None) -> dict[str, Any]:
    column, shared = feature.column, {"name": feature.name, "source": feature.source}
    if seen is None:
        return {**shared, "levels": column.levels, "pooled": feature.pooled}
    scaling = {"log": feature.log, "centre": column.centre, "scale": column.scale}
    return {**shared, **scaling, "training_values": [seen.low, seen.typical, seen.high]}


def _rule_values(rule: Rule, features: int) -> dict[str, Any]:
    intercept = [value if np.isfinite(value) else None for value in rule.intercept.tolist()]
    values: dict[str, Any] = {"fill": rule.fill.tolist(), "intercept": intercept}
    if isinstance(rule, LinearRule):
        return {**values, "weights": rule.weights.tolist()}
    if isinstance(rule, QuadraticRule):
        return {**values, "centre": rule.centre.tolist(), "whitening": rule.whitening.tolist()}
    assert isinstance(rule, NaiveRule)
    return {**values, "densities": [_density_values(rule.densities.get(place)) for place in range(features)]}


def _density_values(density: Density | None) -> dict[str, Any] | None:
    if density is None:
        return None
    kind, parts = next((kind, parts) for kind, (form, parts) in _DENSITIES.items() if type(density) is form)
    return {"kind": kind, **{name: np.asarray(getattr(density, name)).tolist() for name in parts}}


def damaged(problem: str) -> FourfoldError:
    return FourfoldError(f"The model file is damaged: {problem}. Save the model again, or use an unchanged copy.")


class _Part:
    """One JSON object of the file. It knows where it stands, so that an error can say."""

    def __init__(self, values: Any, path: str = "") -> None:
        if not isinstance(values, dict):
            raise damaged(f"'{path.rstrip('.')}' should be an object")
        self.values, self.path = values, path

    def wrong(self, name: str, wanted: str) -> FourfoldError:
        return damaged(f"'{self.path}{name}' should be {wanted}")

    def __getitem__(self, name: str) -> Any:
        if name not in self.values:
            raise damaged(f"'{self.path}{name}' is missing")
        return self.values[name]

    def part(self, name: str) -> "_Part":
        return _Part(self[name], f"{self.path}{name}.")

    def text(self, name: str, choices: tuple[str, ...] = ()) -> str:
        if not _is_text(self[name]) or (choices and self[name] not in choices):
            raise self.wrong(name, f"one of {', '.join(choices[:12])}" if choices else "text")
        return str(self[name])

    def texts(self, name: str, least: int = 0) -> tuple[str, ...]:
        items = self[name]
        if not (isinstance(items, list) and all(map(_is_text, items)) and len(set(items)) == len(items) >= least):
            raise self.wrong(name, f"a list of {f'{least} or more ' * (least > 0)}different labels")
        return tuple(items)

    def array(self, name: str, *shape: int | None) -> np.ndarray:
        """None in the shape stands for any length above 0."""
        try:
            found = np.array(given := self[name])
        except ValueError as error:
            raise error if isinstance(error, FourfoldError) else self.wrong(name, "an even table of numbers") from None
        fits = found.ndim == len(shape) and all(
            size in (None, own) for size, own in zip(shape, found.shape, strict=True)
        )
        if not (found.dtype.kind in "if" and fits and given != [] and np.isfinite(found).all()):
            sizes = " by ".join(str(size or "some") for size in shape)
            raise self.wrong(name, f"{sizes} finite numbers" if shape else "a finite number")
        if name in _POSITIVE and (found <= 0).any():
            raise self.wrong(name, "above 0")
        if name in _ASCENDING and (found[1:] < found[:-1]).any():
            raise self.wrong(name, "in ascending order")
        return found.astype(float)

    def number(self, name: str) -> float:
        return float(self.array(name))

    def share(self, name: str) -> float | None:
        if self[name] is not None and not 0 <= self.number(name) <= 1:
            raise self.wrong(name, "from 0 to 1")
        return None if self[name] is None else self.number(name)


def _is_text(value: Any) -> bool:
    """JSON can spell half of a surrogate pair, which no file or page could show."""
    return isinstance(value, str) and value == value.encode(errors="replace").decode()


def from_json(data: bytes | str) -> Contents:
    not_one = "This is not a saved Fourfold model. Choose a file from --save-model or from the Predict page."
    try:
        values = json.loads(data)
    except (ValueError, RecursionError) as error:
        start = data[:200] if isinstance(data, str) else data[:200].decode(errors="ignore")
        where = f" at line {error.lineno:,}" if isinstance(error, json.JSONDecodeError) else ""
        raise (
            damaged(f"its JSON breaks off or goes wrong{where}") if KIND in start else FourfoldError(not_one)
        ) from None
    if not isinstance(values, dict) or values.get("kind") != KIND:
        raise FourfoldError(not_one)
    top = _Part(values)
    if (version := top.number("format")) > FORMAT:
        raise FourfoldError(
            f"The model file has format {version:g}, and this Fourfold reads {FORMAT}. Upgrade Fourfold."
        )
    if version != FORMAT:
        raise top.wrong("format", str(FORMAT))
    model, classes, listed = top.text("model", MODELS), top.texts("classes", 2), top["features"]
    if not isinstance(listed, list) or not listed:
        raise top.wrong("features", "a list of features")
    features, seen = zip(*(_feature(_Part(own, f"features.{place}.")) for place, own in enumerate(listed)), strict=True)
    if len({feature.name for feature in features}) < len(features):
        raise top.wrong("features", "features with different names")
    decision = top.part("decision")
    return Contents(
        model,
        top.text("target"),
        classes,
        int(top.number("rows")),
        features,
        seen,
        None if top["missing"] is None else top.texts("missing"),
        _rule(top.part("rule"), model, len(classes), Layout(tuple(feature.column for feature in features))),
        _policy(decision, classes),
        decision.share("threshold"),
        decision.text("chosen"),
        decision.share("base_rate"),
    )


def _feature(part: _Part) -> tuple[Feature, Seen | None]:
    name, source = part.text("name"), part.text("source", KINDS)
    if "levels" in part.values:
        return Feature(Column(name, part.texts("levels", 2)), source, pooled=part.texts("pooled")), None
    log = None if part["log"] is None else part.text("log", ("log", "log1p"))
    seen = Seen(*part.array("training_values", 3).tolist())
    if log and seen.low <= (0 if log == "log" else -1):
        raise part.wrong("training_values", "high enough to have logarithms")
    return Feature(Column(name, centre=part.number("centre"), scale=part.number("scale")), source, log), seen


def _policy(part: _Part, classes: tuple[str, ...]) -> Policy:
    focus, threshold = classes.index(part.text("class", classes)), part.share("threshold")
    cut = None if threshold is None else float(logit(threshold))
    if part["log_odds"] is not None:
        cut = part.number("log_odds")
        if threshold is None or not np.isclose(expit(cut), threshold, rtol=1e-9, atol=1e-300):
            raise part.wrong("log_odds", "the log-odds of the threshold, or null")
    costs = None if part["costs"] is None else part.array("costs", len(classes), len(classes))
    return Policy(focus, cut, costs, part.number("shift"))


def _rule(part: _Part, model: str, classes: int, layout: Layout) -> Rule:
    fill, given = part.array("fill", layout.width), part["intercept"]
    if not isinstance(given, list) or all(value is None for value in given):
        raise part.wrong("intercept", f"{classes} numbers")
    intercept = _Part({"intercept": [0 if value is None else value for value in given]}, part.path).array(
        "intercept", classes
    )
    intercept[[value is None for value in given]] = -np.inf
    if model == "qda":
        centre = part.array("centre", classes, None)
        return QuadraticRule(fill, intercept, part.array("whitening", classes, centre.shape[1], layout.width), centre)
    if model != "nb":
        return LinearRule(fill, intercept, part.array("weights", classes, layout.width))
    listed = part["densities"]
    if not isinstance(listed, list) or len(listed) != len(layout.columns):
        raise part.wrong("densities", "a list with an entry for each feature")
    densities = {
        place: _density(_Part(own, f"{part.path}densities.{place}."), classes, layout.columns[place])
        for place, own in enumerate(listed)
        if own is not None
    }
    return NaiveRule(fill, intercept, densities)


def _density(part: _Part, classes: int, column: Column) -> Density:
    kinds = tuple(kind for kind in _DENSITIES if (kind == "levels") == bool(column.levels))
    form, shapes = _DENSITIES[part.text("kind", kinds)]
    sizes: dict[str | int, int | None] = {"K": classes, "n": len(column.levels) or None, 2: 2}
    found = {}
    for name, shape in shapes.items():
        found[name] = part.array(name, *(sizes[size] for size in shape))
        sizes.update(zip(shape, found[name].shape, strict=True))
    return form(**found)
