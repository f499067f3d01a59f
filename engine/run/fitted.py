"""The models fitted on every row of the training table, as opposed to the fits that were measured."""

import numpy as np

from engine.models.families import FAMILIES
from engine.models.rule import Rule
from engine.run.compare import MODEL_OPTIONS, PREPARATION, Memo, model_options, no_memo
from engine.run.comparison import Prepared
from engine.settings import Settings


def fit_all_rows(prepared: Prepared, settings: Settings, model: str, memo: Memo = no_memo) -> Rule:
    options = model_options(prepared.design, settings, model)
    key = ("rule", model, settings.only(PREPARATION + MODEL_OPTIONS[model]))
    return memo(key, lambda: FAMILIES[model].fit(prepared.folds.whole, options))


def points_to_draw(truth: np.ndarray, most: int) -> np.ndarray:
    """The places of about `most` rows: each class's share of them, but enough of a rare class to be seen."""
    if len(truth) <= most:
        return np.arange(len(truth))
    counts, random = np.bincount(truth), np.random.default_rng(0)
    quotas = np.minimum(counts, np.maximum(most * counts // len(truth), most // (2 * len(counts))))
    chosen = [
        random.choice(np.flatnonzero(truth == k), quota, replace=False) for k, quota in enumerate(quotas) if quota
    ]
    return np.sort(np.concatenate(chosen))
