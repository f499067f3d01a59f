"""A fitted classifier as spreadsheet formulas that take a row of the user's table and end in its probabilities."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engine.analysis.fitted import FullFit
from engine.errors import FourfoldError
from engine.features.matrix import Layout
from engine.models.classifier import FittedClassifier, LinearClassifier, LowRankQuadraticClassifier, QuadraticClassifier
from engine.models.naive_bayes.classifier import NaiveBayesClassifier
from engine.models.naive_bayes.densities import Density, Gaussian, Kernel, Levels, Poisson, Values
from engine.present.equation.inputs import CategoryInput, Input, NumberInput, feature_inputs, signed
from engine.present.equation.sheet import NO_FORM, TOO_LONG, Sheet

# Rounding may move a score this far for values in the training range, so probabilities hold to four decimals.
_TOLERANCE = 2e-5
_NOTHING = 1e-12
_MOST_TERMS = 100_000
# A spreadsheet's EXP is an error beyond about 709.
_OVERFLOW = 700


def equation(fit: FullFit, focus: int, by_name: bool = True, blanks: bool = False) -> Sheet:
    """Columns that have blanks in the table allow for them. `blanks` makes every column do so."""
    classifier, sheet, layout = fit.classifier, Sheet(by_name), Layout(tuple(one.column for one in fit.features))
    if isinstance(classifier, LowRankQuadraticClassifier):
        classifier = _as_squares(classifier, layout)
    if not isinstance(classifier, LinearClassifier | QuadraticClassifier | NaiveBayesClassifier):
        raise FourfoldError(NO_FORM)
    if _size(classifier) > _MOST_TERMS:
        raise FourfoldError(TOO_LONG)
    inputs = feature_inputs(fit, sheet, blanks)
    labels = {k: fit.classes[k] for k in fit.whole.present.tolist()}
    classifier, last = (
        (fit.linear, None) if isinstance(classifier, LinearClassifier) else (classifier, fit.recalibration)
    )
    two = [focus, 1 - focus] if len(fit.classes) == 2 else []
    if isinstance(classifier, NaiveBayesClassifier):
        scores = {k: _naive_score(sheet, inputs, classifier, k, f"Score of {label}") for k, label in labels.items()}
    else:
        affine = _Affine.of(sheet, [one for one in inputs if not one.feature.column.aliased], classifier.fill)
        if isinstance(classifier, QuadraticClassifier):
            scores = {
                k: _quadratic_score(sheet, affine, classifier, k, f"Score of {label}") for k, label in labels.items()
            }
        elif isinstance(classifier, LinearClassifier) and two:
            name = f"Log-odds of {labels[two[0]]}"
            row = affine.restate(np.subtract(*classifier.weights[two]), np.subtract(*classifier.intercept[two]))
            odds = sheet.add(name, affine.formula(sheet, name, row, _digits(affine.size(row))))
            _add_sigmoid(sheet, labels[two[0]], odds, affine.size(row) > _OVERFLOW)
            return sheet
        else:
            assert isinstance(classifier, LinearClassifier)
            rows = {k: affine.restate(classifier.weights[k], classifier.intercept[k]) for k in labels}
            digits = _digits(max(map(affine.size, rows.values())))
            scores = {k: affine.formula(sheet, f"Score of {labels[k]}", row, digits) for k, row in rows.items()}
    if last:
        scores = {k: f"{last.temperature:.12G}*({score}) {signed(last.offsets[k], 12)}" for k, score in scores.items()}
    cells = {k: sheet.add(f"Score of {labels[k]}", formula) for k, formula in scores.items()}
    if two:
        odds = sheet.add(f"Log-odds of {labels[two[0]]}", f"{cells[two[0]]} - {cells[two[1]]}")
        _add_sigmoid(sheet, labels[two[0]], odds, True)
        return sheet
    top = sheet.add("Top score", f"MAX({', '.join(cells.values())})")
    total = sheet.add("Total", sheet.total("Total", (f"+ EXP({cell} - {top})" for cell in cells.values())))
    for k, cell in cells.items():
        sheet.add(f"Probability of {labels[k]}", f"EXP({cell} - {top})/{total}")
    return sheet


def _as_squares(classifier: LowRankQuadraticClassifier, layout: Layout) -> QuadraticClassifier:
    if len(classifier.mean) * layout.width**2 // 2 > _MOST_TERMS:
        raise FourfoldError(TOO_LONG)
    whitening = []
    for blocks, correction in zip(classifier.precisions(layout), classifier.correction, strict=True):
        along = blocks @ classifier.axes.T
        scale = np.sqrt(np.where(blocks.diagonal() > 0, blocks.diagonal(), 1))
        strengths, axes = np.linalg.eigh((blocks - along @ correction @ along.T) / scale / scale[:, None])
        whitening.append((axes * np.sqrt(np.maximum(strengths, 0))).T * scale)
    centre = np.einsum("kij,kj->ki", whitening, classifier.mean)
    return QuadraticClassifier(classifier.fill, classifier.intercept, np.array(whitening), centre)


def _add_sigmoid(sheet: Sheet, label: str, odds: str, may_overflow: bool) -> None:
    power = f"MIN({_OVERFLOW}, -{odds})" if may_overflow else f"-{odds}"
    sheet.add(f"Probability of {label}", f"1/(1 + EXP({power}))")


def _size(classifier: FittedClassifier) -> int:
    if isinstance(classifier, NaiveBayesClassifier):
        tables = (
            getattr(d, "log_height", getattr(d, "log_share", classifier.intercept)) for d in classifier.used.values()
        )
        return sum(table.size for table in tables)
    return (
        classifier.whitening.size // 2
        if isinstance(classifier, QuadraticClassifier)
        else len(classifier.intercept) * len(classifier.fill)
    )


def _digits(size: float) -> int:
    """Significant digits for numbers whose terms add up to `size` in absolute value."""
    return int(np.clip(np.ceil(np.log10(5 * max(size, 1) / _TOLERANCE)), 6, 15))


@dataclass(frozen=True, eq=False)
class _Affine:
    """Writes constant + weights @ filled lines in the user's terms. A category's first level joins the constant."""

    inputs: list[Input]
    fill: np.ndarray
    factors: list[str]  # what each coefficient multiplies
    reaches: np.ndarray

    @classmethod
    def of(cls, sheet: Sheet, inputs: list[Input], fill: np.ndarray) -> "_Affine":
        factors, reaches = [""], [1.0]
        for one in inputs:
            if isinstance(one, CategoryInput):
                tests = [*one.tests[1:], *filter(None, [one.unknown])]
                factors += [f"*{test}" for test in tests]
                reaches += [1.0] * len(tests)
                continue
            value = one.shifted
            if one.known:
                filled = f"IF({one.known}, {value}, {one.restored(fill[one.line]):.12G})"
                value = sheet.add(f"{one.feature.name}, filled", filled)
            factors.append(f"*{value}")
            reaches.append(one.reach)
        return cls(inputs, fill, factors, np.array(reaches))

    def restate(self, weights: np.ndarray, constant: float) -> np.ndarray:
        """The constant, then a coefficient for each factor."""
        slopes = []
        for one in self.inputs:
            if isinstance(one, CategoryInput):
                levels = weights[one.span]
                constant += levels[0]
                slopes += [
                    *(levels[1:] - levels[0]),
                    *[levels @ self.fill[one.span] - levels[0]] * (one.unknown is not None),
                ]
            else:
                slopes.append(weights[one.line] / one.feature.column.scale)
                constant -= slopes[-1] * one.restored(0)
        return np.array([constant, *slopes])

    def size(self, row: np.ndarray) -> float:
        return float(np.abs(row) @ self.reaches)

    def formula(self, sheet: Sheet, name: str, row: np.ndarray, digits: int) -> str:
        matters = np.flatnonzero(np.abs(row) * self.reaches > _NOTHING)
        return sheet.total(name, (signed(row[place], digits) + self.factors[place] for place in matters))


def _quadratic_score(sheet: Sheet, affine: _Affine, classifier: QuadraticClassifier, k: int, name: str) -> str:
    """A constant less half a sum of squares. Rotating the squares leaves the sum alone, and halves their terms."""
    rows = np.array(
        [affine.restate(*pair) for pair in zip(classifier.whitening[k], -classifier.centre[k], strict=True)]
    )
    if len(rows):
        rows = np.linalg.qr((rows * affine.reaches)[:, ::-1]).R[::-1, ::-1] / affine.reaches
    digits = _digits(abs(classifier.intercept[k]) + sum(affine.size(row) ** 2 for row in rows))
    squares = [f"- 0.5*({affine.formula(sheet, f'{name}, axis {n}', row, digits)})^2" for n, row in enumerate(rows, 1)]
    return sheet.total(name, [signed(classifier.intercept[k], digits), *squares])


def _naive_score(sheet: Sheet, inputs: list[Input], classifier: NaiveBayesClassifier, k: int, name: str) -> str:
    """The log prior plus each column's log density, less what all classes share. A blank adds nothing."""
    terms, digits = [signed(classifier.intercept[k], 8)], _digits(30 * len(classifier.used))
    for j, density in classifier.used.items():
        one = inputs[j]
        if isinstance(one, CategoryInput):
            assert isinstance(density, Levels)
            terms += [
                f"{signed(log, digits)}*{test}" for log, test in zip(density.log_share[k], one.tests, strict=True)
            ]
        elif one.known and isinstance(density, Gaussian | Poisson):
            inner = sheet.total(name, _log_density(one, one.shifted, density, k, len(classifier.used)))
            terms.append(f"+ IF({one.known}, {inner}, 0)")
        elif one.known:  # a long sum has cells of its own, which a blank must not break
            part = f"{name}, {one.feature.name}"
            value = sheet.add(f"{part} or 0", f"IF({one.known}, {one.shifted}, 0)")
            inner = sheet.add(part, sheet.total(part, _log_density(one, value, density, k, len(classifier.used))))
            terms.append(f"+ IF({one.known}, {inner}, 0)")
        else:
            terms += _log_density(one, one.shifted, density, k, len(classifier.used))
    return sheet.total(name, terms)


def _log_density(one: NumberInput, x: str, density: Density, k: int, columns: int) -> Iterator[str]:
    """Signed terms in `x`, the formula for the value measured from its origin."""
    scale = one.feature.column.scale
    if isinstance(density, Gaussian):
        mean, spread = one.restored(density.mean[k]), scale * np.sqrt(density.variance[k])
        digits = _digits(columns * (((one.reach + abs(mean)) / spread) ** 2 + abs(np.log(spread))))
        yield f"- 0.5*(({x} {signed(-mean, digits)})/{spread:.{digits}G})^2 - LN({spread:.{digits}G})"
    elif isinstance(density, Poisson):
        rate, count = density.rate[k], f"({x} {signed(one.origin, 15)})" if one.origin else x
        digits = _digits(columns * (one.reach + one.origin + rate))
        yield f"+ MAX({count}, 0)*LN({rate:.{digits}G}) - {rate:.{digits}G}"
    elif isinstance(density, Values):
        values = [one.restored(value) for value in density.values]
        near = 1e-6 * np.diff(values).min()
        for value, log in zip(values, density.log_share[k], strict=True):
            whole = not one.feature.log and abs(value - round(value)) < near
            test = f"({x}={round(value)})" if whole else f"(ABS({x} {signed(-value, 15)})<{100 * near:.1G})"
            yield f"{signed(log, _digits(30 * columns))}*{test}"
    else:
        assert isinstance(density, Kernel)
        yield from _kernel_terms(one, x, density, k)


def _kernel_terms(one: NumberInput, x: str, density: Kernel, k: int) -> Iterator[str]:
    """The tabulated curve as a ramp between each two knots, and a Gaussian tail beyond the first and the last."""
    knots, heights = np.array([one.restored(knot) for knot in density.knots]), density.log_height[k]
    width = one.feature.column.scale * density.bandwidth[k]
    low, high = (one.restored(end) for end in density.extremes[k])
    yield signed(heights[0] + ((knots[0] - low) ** 2 + (knots[-1] - high) ** 2) / (2 * width**2), 15)
    for side, knot, end in (("MIN", knots[0], low), ("MAX", knots[-1], high)):
        yield f"- 0.5*(({side}({x}, {knot:.15G}) {signed(-end, 15)})/{width:.15G})^2"
    for knot, gap, rise in zip(knots, np.diff(knots), np.diff(heights), strict=False):
        if gap > 0:
            yield f"{signed(rise, 15)}*MEDIAN(0, ({x} {signed(-knot, 15)})/{gap:.15G}, 1)"
