"""How often the interval of a crude odds ratio holds the population's, under a survey, groups and imputation."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import engine
from benchmarks.imputation import missing_at_random
from benchmarks.measure import Figure
from benchmarks.surveys import DESIGN, survey
from engine.analysis.fitted import full_fit
from engine.analysis.inspection.coefficients import coefficient_table, with_odds_ratios
from engine.analysis.inspection.inference import infer
from engine.analysis.inspection.odds_ratios import odds_ratio_table
from engine.analysis.inspection.terms import RegressionTerms
from engine.analysis.reference import increments


def crude(frame: pd.DataFrame, **settings: Any) -> pd.DataFrame:
    result = engine.compare(frame, "y", models=["logistic"], validation="train", **settings)
    fit, steps = full_fit(result, "logistic"), increments(result.prepared.design, result.settings)[0]
    inference, terms = infer(fit), RegressionTerms(fit)
    adjusted = with_odds_ratios(coefficient_table(fit, inference, terms, 1, 0), terms, steps)
    table = odds_ratio_table(fit, inference, adjusted, {}, steps, (1, 0), adjusted.index[1:])
    return table.dropna(subset="crude_odds_ratio").set_index("column")


def clinics(seed: int, groups: int = 30) -> pd.DataFrame:
    """Clinics of 10 to 40 patients, which differ in age and in risk."""
    random = np.random.default_rng(seed)
    clinic = np.repeat(np.arange(groups), random.integers(10, 41, groups))
    age = random.normal(random.normal(50, 6, groups)[clinic], 10)
    smoker = random.random(len(age)) < expit((50 - age) / 20)
    ill = random.random(len(age)) < expit(0.05 * (age - 65) + 0.7 * smoker + random.normal(0, 0.6, groups)[clinic])
    return pd.DataFrame({"age": age, "smoker": np.where(smoker, "yes", "no"), "clinic": clinic, "y": ill.astype(int)})


def _blanks(seed: int) -> pd.DataFrame:
    return missing_at_random(500, np.random.default_rng(seed))


_SURVEY: dict[str, Any] = {"features": ["age", "sex"], "per": {"age": 10}, **DESIGN}
_CLINICS: dict[str, Any] = {"features": ["age", "smoker"], "per": {"age": 10}}
_UNITS = {"age": 1, "marker": 1, "noise": 1}

# How a sample is drawn, its settings, and the odds ratios in a population.
STUDIES: dict[str, tuple[Callable[[int], pd.DataFrame], dict[str, Any], Callable[[], pd.DataFrame]]] = {
    "an informative survey": (survey, _SURVEY, lambda: crude(survey(10**7, units=2000, people=10), **_SURVEY)),
    "30 groups": (clinics, _CLINICS | {"group": "clinic"}, lambda: crude(clinics(10**7, 16_000), **_CLINICS)),
    "30% missing at random": (
        _blanks,
        {"impute": 5, "per": _UNITS},
        lambda: crude(missing_at_random(400_000, np.random.default_rng(10**7), blanks=False), per=_UNITS),
    ),
}


def coverage(study: str, runs: int) -> pd.DataFrame:
    """For each column, the `truth`, how often its interval `holds` that, and how often it `finds` an effect."""
    draw, settings, population = STUDIES[study]
    truth = population()["crude_odds_ratio"]
    found = [crude(draw(seed), seed=seed, **settings) for seed in range(runs)]
    holds = sum((it["crude_lower"] <= truth) & (truth <= it["crude_upper"]) for it in found)
    finds = sum(it["crude_p_value"] < 0.05 for it in found)
    return pd.DataFrame({"truth": truth, "holds": holds / runs, "finds": finds / runs})


def run(folder: Path) -> Iterator[Figure]:
    for study, (_, settings, _) in STUDIES.items():
        for column, (truth, holds, finds) in coverage(study, 500 if "impute" in settings else 1000).iterrows():
            measured = f"holds {truth:.2f} in {holds:.1%}, and excludes 1 in {finds:.1%}"
            yield Figure(f"The crude ratio of '{column}', with {study}", measured, "93% to 97%", 0.93 <= holds <= 0.97)
