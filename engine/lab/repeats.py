"""Draw the sample again and again: how far each boundary wanders, and how fast more rows close the gap."""

from dataclasses import dataclass

import numpy as np

from engine.analysis.compare import Progress, no_progress
from engine.lab.optimisers import newton_path
from engine.lab.population import Population
from engine.lab.risk import COARSE, DecisionFunction, Quadrature, with_noise_features
from engine.lab.simulation import Simulation, decision_function, fit_all, training_on
from engine.lab.trial import boundary
from engine.models.registry import DEFAULT_MODELS
from engine.threads import one_blas_thread

N_REPEATS = 30
SIZES = (10, 20, 50, 100, 200, 500, 1000, 2000, 5000)
MAX_NOISE_FEATURES = 30
_TICKS = 45


@dataclass(frozen=True, eq=False)
class BiasVariance:
    """One model over all the redrawn samples."""

    boundaries: list[np.ndarray]
    excess: np.ndarray  # of each fit
    consensus_excess: float  # of the fits' majority vote: the part that redrawing does not average away
    disagreement: float  # the chance that two fits give a new row different classes


@dataclass(frozen=True, eq=False)
class RepeatedSamples:
    models: dict[str, BiasVariance]
    separated: int  # samples for which no maximum likelihood estimate exists


@dataclass(frozen=True, eq=False)
class ExcessErrorCurves:
    sizes: tuple[int, ...]
    excess: dict[str, np.ndarray]  # model -> (sizes, repeats)

    def mean(self, model: str) -> np.ndarray:
        return self.excess[model].mean(axis=1)

    def band(self, model: str) -> tuple[np.ndarray, np.ndarray]:
        """A 95% interval for the mean, formed on the log scale so that it stays above zero."""
        values, mean = self.excess[model], self.mean(model)
        error = values.std(axis=1, ddof=1) / np.sqrt(values.shape[1])
        factor = np.exp(1.96 * error / np.where(mean > 0, mean, 1))
        return mean / factor, mean * factor

    def leader(self, place: int) -> str:
        return min(self.excess, key=lambda model: self.mean(model)[place])

    def overtaking(self, model: str) -> dict[str, int]:
        """The models that end clearly ahead of this one, each with the size from which it stays ahead."""
        ahead = (other for other in self.excess if self.band(other)[1][-1] < self.band(model)[0][-1])
        behind = {other: np.flatnonzero(self.mean(other) >= self.mean(model)) for other in ahead}
        return {other: self.sizes[places.max(initial=-1) + 1] for other, places in behind.items()}


def _refit(
    population: Population, rows: int, extra: int, seed: int, repeat: int, penalise: bool
) -> tuple[dict[str, DecisionFunction], bool]:
    """The models on a fresh sample, and whether it was separated."""
    random = np.random.RandomState([seed, rows, repeat])
    points, truth = population.draw(rows, random)
    training = training_on(with_noise_features(points, extra, random), truth, population.classes)
    fits = fit_all(training)
    scorers = {model: decision_function(training, fitted) for model, fitted in fits.items()}
    separated = any(note.code == "separation" for note in fits["logistic"].notes)
    if separated and not penalise:
        scorers["logistic"] = newton_path(training).scorers[-1]
    return scorers, separated


def repeat_sampling(
    simulation: Simulation, penalise: bool = False, progress: Progress = no_progress
) -> RepeatedSamples:
    """`penalise` gives logistic regression the light penalty that it gets elsewhere when a sample is separated."""
    population, samples = simulation.population, []
    for repeat in range(N_REPEATS):
        progress((repeat + 1) / N_REPEATS, "Drawing new samples")
        samples.append(_refit(population, simulation.rows, 0, simulation.seed, repeat, penalise))
    quadrature = Quadrature(population, 2 * COARSE)
    models = {
        model: _bias_variance(population, quadrature, [fits[model] for fits, _ in samples]) for model in DEFAULT_MODELS
    }
    return RepeatedSamples(models, sum(separated for _, separated in samples))


def _bias_variance(population: Population, quadrature: Quadrature, fits: list[DecisionFunction]) -> BiasVariance:
    predictions = np.array([quadrature.predictions(fit) for fit in fits])
    votes = np.array([(predictions == k).sum(axis=0) for k in range(len(population.groups))])
    differing_pairs = (votes * (len(fits) - votes)).sum(axis=0) / (len(fits) * (len(fits) - 1))
    return BiasVariance(
        [boundary(population, fit, _TICKS) for fit in fits],
        np.array([quadrature.excess(predicted) for predicted in predictions]),
        quadrature.excess(votes.argmax(axis=0)),
        float(differing_pairs @ quadrature.weights),
    )


def excess_error_curves(
    population: Population, seed: int = 0, extra: int = 0, progress: Progress = no_progress, repeats: int = N_REPEATS
) -> ExcessErrorCurves:
    """Excess error at each of SIZES, with `extra` columns of noise. The models are just as on the other pages."""
    quadrature = Quadrature(population, COARSE, extra)
    excess = {model: np.empty((len(SIZES), repeats)) for model in DEFAULT_MODELS}
    with one_blas_thread():
        for repeat in range(repeats):
            progress((repeat + 1) / repeats, "Fitting samples of each size")
            for place, rows in enumerate(SIZES):
                for model, fit in _refit(population, rows, extra, seed, repeat, penalise=True)[0].items():
                    excess[model][place, repeat] = quadrature.excess(quadrature.predictions(fit))
    return ExcessErrorCurves(SIZES, excess)
