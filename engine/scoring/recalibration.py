"""A new version of a saved model, whose intercept and slope are fitted to later rows. It ranks rows as before."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from engine.errors import FourfoldError, quoted
from engine.evaluation.assessment import assess
from engine.evaluation.recalibration import calibration_line
from engine.evaluation.scored import HeldOutScores
from engine.features.matrix import encode
from engine.features.sampling import UNWEIGHTED
from engine.features.steps import Recalibration
from engine.models.classifier import FittedClassifier, log_softmax
from engine.models.pipeline import Pipeline
from engine.models.scorecard.card import Scaling
from engine.models.tuning.calibration import fit_weights
from engine.scoring.development import RANKING_KEYS, Figures, Parent
from engine.scoring.identity import fingerprint
from engine.scoring.model import PROFILED_ROWS, SavedModel
from engine.scoring.overlap import RowSketch
from engine.scoring.stability import Bands, DevelopmentProfile
from engine.scoring.validation import LaterValidation

LEAST_IN_CLASS = 20


def recalibrated(found: LaterValidation) -> SavedModel:
    saved, evaluated = found.scores.saved, found.measured.evaluated
    intercepts, slope = _line(found)
    values = [column[evaluated.positions] for column in found.scores.values]
    sketch = RowSketch.of(values, evaluated.truth)
    parent = Parent(fingerprint(saved), evaluated.observations, tuple(intercepts.tolist()), slope, sketch)
    new = replace(saved, classifier=_corrected(saved, intercepts, slope), parent=parent)
    new = _with_threshold(new, saved, intercepts, slope, found.measured)

    rows = encode([feature.column for feature in saved.features], values)
    measured = HeldOutScores(log_softmax(new.classifier.scores(rows)), evaluated)
    focus, threshold = new.policy.focus, 0.5 if new.threshold is None else new.threshold
    figures = Figures.of(assess(measured, focus, threshold, new.policy), evaluated, new.threshold)
    figures = replace(figures, measured_on="rows that it was recalibrated on")
    if before := saved.development:  # or a slow decline would be forgiven at each recalibration
        figures = replace(
            figures,
            held_out=before.held_out,
            metrics={**figures.metrics, **{key: it for key, it in before.metrics.items() if key in RANKING_KEYS}},
            intervals={**figures.intervals, **{key: it for key, it in before.intervals.items() if key in RANKING_KEYS}},
        )
    counted = evaluated.sampling if evaluated.sampling.is_frequency else UNWEIGHTED
    odds = measured.odds(focus)[counted.draw(len(evaluated), PROFILED_ROWS, np.random.default_rng(0))]
    profile = saved.profile and DevelopmentProfile((Bands.of(None, odds), *saved.profile.bands[1:]))
    return replace(new, development=figures, profile=profile, rough_score_bands=False)


def _line(found: LaterValidation) -> tuple[np.ndarray, float]:
    """Each class's intercept, and the one slope."""
    measured, focus = found.measured, found.scores.saved.policy.focus
    classes, counts = measured.evaluated.classes, measured.evaluated.class_observations
    if found.trained_on:
        raise FourfoldError(
            "The model learned from some of these rows, so they cannot correct it. Use a file of new rows alone.",
            code="repeated_rows",
        )
    if counts.min() < LEAST_IN_CLASS:
        raise FourfoldError(
            f"Recalibration needs {LEAST_IN_CLASS} rows of each class, and {quoted([classes[counts.argmin()]])} has "
            f"{counts.min():,.0f}. Add more rows whose classes are known.",
            code="too_few_rows",
        )
    if not measured.binary and measured.evaluated.sampling.weights is not None:
        raise FourfoldError(
            "With more than two classes, recalibration cannot follow weights. Fit a new model on the later rows.",
            code="needs_unweighted",
        )
    if (found.figures.intervals.get("auc") or (0, 0))[0] > 0.5:
        if not measured.binary:
            spread = max(float(np.median(-measured.log_posterior.min(axis=0))), 1.0)
            scores = np.maximum(measured.log_posterior / spread, -1e4)
            _, weights, offsets = fit_weights(scores[None], measured.evaluated.truth, 1.0, 1e-9)
            return offsets - offsets.mean(), float(weights[0] / spread)
        if (line := calibration_line(measured.ranking(focus))) is None:
            raise FourfoldError(
                "The scores separate these rows' classes completely, so no slope fits best. Add more rows.",
                code="separation",
            )
        if line[1] > 0:
            return np.where(np.arange(2) == focus, line[0], 0.0), line[1]
    raise FourfoldError(
        "On these rows the model ranks no better than chance, which recalibration cannot mend. Fit a new model.",
        code="no_skill",
    )


def _corrected(saved: SavedModel, intercepts: np.ndarray, slope: float) -> FittedClassifier:
    """A scorecard keeps its points, and changes the scale that turns them into odds."""
    fitted = Pipeline.of(saved.classifier)
    if points := saved.scorecard:
        card, factor = points.card, points.card.scaling.factor / slope
        offset = card.scaling.offset + factor * float(intercepts[card.bad_class] - intercepts[1 - card.bad_class])
        return replace(fitted, final=replace(card, scaling=Scaling(offset, factor)))
    if first := fitted.recalibration:
        step = Recalibration(slope * first.temperature, slope * first.offsets + intercepts)
        return replace(fitted, steps=(*fitted.steps[:-1], step))
    return replace(fitted, steps=(*fitted.steps, Recalibration(slope, intercepts)))


def threshold_is_a_risk(saved: SavedModel) -> bool:
    """One that was set by hand or by costs says what risk is worth acting on. Any other goal's only picks rows."""
    return saved.chosen.startswith("for the least") or (saved.chosen == "by hand" and saved.base_rate is None)


def _with_threshold(
    new: SavedModel, old: SavedModel, intercepts: np.ndarray, slope: float, measured: HeldOutScores
) -> SavedModel:
    """A risk stays that risk, at any base rate. Another threshold moves with the scores, and flags the same rows."""
    rule, counts = old.policy, measured.evaluated.class_counts
    shift = 0.0 if old.base_rate is None else float(logit(old.base_rate) - logit(counts[rule.focus] / counts.sum()))
    if rule.cut is None or (threshold_is_a_risk(old) and shift == rule.shift):
        return replace(new, policy=replace(rule, shift=shift))
    if threshold_is_a_risk(old):
        cut = rule.cut + rule.shift - shift
    elif (points := new.scorecard) and old.cut_off is not None:
        cut = float(logit(points.card.scaling.threshold_at(old.cut_off)))
    elif measured.binary or not np.isfinite(rule.cut):
        cut = slope * rule.cut + float(intercepts[rule.focus])
    else:  # among more classes the order changes a little, so as many rows are flagged
        odds = HeldOutScores(log_softmax(slope * measured.log_posterior + intercepts[:, None]), measured.evaluated)
        cut = float(np.quantile(odds.odds(rule.focus), np.mean(measured.odds(rule.focus) <= rule.cut)))
    return replace(new, policy=replace(rule, cut=cut, shift=shift), threshold=float(expit(cut)))
