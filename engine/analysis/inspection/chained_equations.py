"""Multiple imputation by chained equations, for inference. The classes take part, so it never serves a prediction.

As van Buuren (2018), Flexible Imputation of Missing Data, sections 3.4 and 4.5.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import expit

from engine.errors import counted, setting
from engine.features.imputation import deviations, incomplete_columns, known_means
from engine.features.matrix import DesignMatrix, LabelledRows, Layout
from engine.limits import check_memory
from engine.models.logistic import newton
from engine.threads import checkpoint

ITERATIONS = 10
DONORS = 5
# A normal prior with standard deviation 2 on standardised slopes, so that a level which others foretell has a fit.
_RIDGE = 0.25
_CLOSE_ENOUGH = 0.05  # in log-odds, the last of Newton's steps


def why_not_imputable(data: LabelledRows) -> str | None:
    """Draws that the known values cannot inform would be taken for evidence."""
    layout, present = data.rows.layout, np.unique(data.truth)
    for j, blank in incomplete_columns(data.rows).items():
        name, known = layout.columns[j].name, data.truth[~blank]
        if len(lacking := np.setdiff1d(present, known)):
            return f"'{name}' is blank in every row of '{data.classes[lacking[0]]}'. Leave that column out"
        if len(known) <= layout.width - layout.widths[j] + len(present):
            return f"'{name}' is known in {counted(len(known), 'row')}, too few to impute from. Leave that column out"
    return None


def imputed_tables(data: LabelledRows, count: int, seed: int) -> Iterator[LabelledRows]:
    """`count` copies of the rows, sorted by class, each with its own draws in place of the blanks."""
    layout = data.rows.layout
    check_memory(64 * data.rows.matrix.size, "Multiple imputation", f"Use a sample {setting('sample')}.")
    by_name = sorted(range(len(layout.columns)), key=lambda j: layout.columns[j].name)
    # The draws then depend on neither the order of the rows nor that of the columns.
    data = data[np.lexsort([*map(data.rows.decoded, by_name), data.truth])]
    chain = _Chain(data)
    for child in np.random.SeedSequence(seed).spawn(count):
        values = chain.run(np.random.default_rng(child))
        yield replace(data, rows=DesignMatrix(Layout(layout.columns), np.vstack([values, np.ones(len(data.truth))])))


class _Chain:
    """Every imputed value is another row's, so a draw is the choice of a donor for each blank."""

    def __init__(self, data: LabelledRows) -> None:
        self.layout, self.values = data.rows.layout, data.rows.filled(known_means(data.rows))
        self.rows = {j: (np.flatnonzero(~it), np.flatnonzero(it)) for j, it in incomplete_columns(data.rows).items()}
        columns = np.vstack([self.values, data.truth == np.unique(data.truth)[1:, None]])
        standard = (columns - columns.mean(axis=1, keepdims=True)) / deviations(columns)[:, None]
        self.start = np.column_stack([standard.T, np.ones(len(data.truth))])  # a row of it for each row
        names = [self.layout.columns[j].name for j in self.layout.owner]
        places = [*sorted(range(len(names)), key=names.__getitem__), *range(len(names), self.start.shape[1])]
        # A copy of a column would hold it at its first, random draws.
        places = [at for at in places if at >= len(names) or not self.layout.aliased[self.layout.owner[at]]]
        self.inputs = {j: [at for at in places if not span.start <= at < span.stop] for j, span in self._spans()}

    def _spans(self) -> Iterator[tuple[int, slice]]:
        return ((j, self.layout.spans[j]) for j in self.rows)

    def run(self, random: np.random.Generator) -> np.ndarray:
        table, donors = self.start.copy(), {}
        for j, span in self._spans():
            known, blank = self.rows[j]
            table[blank, span] = table[random.choice(known, len(blank)), span]
        for _ in range(ITERATIONS if len(self.rows) > 1 else 1):
            checkpoint()
            for j, span in self._spans():
                (known, blank), inputs = self.rows[j], table[:, self.inputs[j]]
                if self.layout.categorical[j]:
                    levels = self.values[span].argmax(axis=0)[known]
                    donors[j] = known[draw_levels(inputs[known], levels, inputs[blank], random)]
                else:
                    donors[j] = known[match_means(inputs[known], table[known, span.start], inputs[blank], random)]
                table[blank, span] = table[donors[j], span]
        values = self.values.copy()
        for j, span in self._spans():
            values[span, self.rows[j][1]] = values[span, donors[j]]
        return values


def match_means(known: np.ndarray, values: np.ndarray, blank: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Predictive mean matching: for each `blank` row, the place of one of the `known` rows that are predicted nearest.

    The known rows are predicted by least squares, and the blank ones by a draw from its posterior (type 1 matching).
    """
    spectrum, axes = np.linalg.eigh(known.T @ known)
    kept = spectrum > 1e-9 * spectrum[-1]
    root = axes[:, kept] / np.sqrt(spectrum[kept]) @ axes[:, kept].T
    slopes = root @ (root @ (values @ known))
    fitted = known @ slopes
    sigma = np.sqrt(((values - fitted) ** 2).sum() / random.chisquare(max(len(values) - kept.sum(), 1)))
    wanted = blank @ (slopes + sigma * root @ random.standard_normal(len(slopes)))
    order = np.argsort(fitted := fitted.round(9), kind="stable")
    ranked, donors = fitted[order], min(DONORS, len(values))
    # The nearest donors are neighbours in this order, and a run gives way to the next at the midpoint of their ends.
    first = np.searchsorted((ranked[:-donors] + ranked[donors:]) / 2, wanted)
    chosen = first + random.integers(donors, size=len(blank))
    if (ranked[1:] == ranked[:-1]).any():
        # Rows with equal predictions all have a claim. The Bayesian bootstrap keeps their uncertainty in the draw.
        ends = np.append(0, random.exponential(size=len(ranked)).cumsum())
        low, high = (np.searchsorted(ranked, ranked[chosen], side) for side in ("left", "right"))
        chosen = (np.searchsorted(ends, random.uniform(ends[low], ends[high])) - 1).clip(low, high - 1)
    return order[chosen]


def draw_levels(known: np.ndarray, levels: np.ndarray, blank: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """For each `blank` row, the place of a `known` row that has the level which was drawn for it.

    From the commonest level down, a logistic regression sets each against the rarer ones. All are fitted under one
    Bayesian bootstrap, which stands for the uncertainty of their coefficients.
    """
    present, examples, counts = np.unique(levels, return_index=True, return_counts=True)
    order, weights = np.argsort(-counts, kind="stable"), random.exponential(size=len(levels))
    chosen, undecided = np.full(len(blank), examples[order[-1]]), np.arange(len(blank))
    for place in order[:-1]:
        is_level = levels == present[place]
        matrix, truth = np.ascontiguousarray(known.T), is_level.astype(np.intp)
        fit = newton.minimise(matrix, truth, sample_weight=weights, ridge=_RIDGE, tolerance=_CLOSE_ENOUGH)
        taken = random.random(len(undecided)) < expit(blank[undecided] @ fit.parameters[0])
        chosen[undecided[taken]], undecided = examples[place], undecided[~taken]
        if not len(undecided):
            break
        known, levels, weights = known[~is_level], levels[~is_level], weights[~is_level]
    return chosen
