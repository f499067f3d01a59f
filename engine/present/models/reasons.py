"""Why the verdict fell as it did, said only where a measured gap and a check that would explain it agree."""

from collections.abc import Iterator

from engine.analysis.assumptions import AssumptionChecks, models_assuming
from engine.analysis.compare import model_options
from engine.analysis.decisions import model_notes, verdict_of
from engine.analysis.diagnostics.covariances import RATIO
from engine.analysis.diagnostics.finding import QUIET, Finding
from engine.analysis.result import Result
from engine.errors import counted, joined
from engine.evaluation.verdict import sentence
from engine.models.classifier import QuadraticClassifier
from engine.models.covariance import gaussian_parameters
from engine.models.naive_bayes.fitting import DENSITIES
from engine.models.pipeline import has_fast_routes
from engine.models.qda.fitting import QDA_SHRINKAGE
from engine.models.registry import MODELS
from engine.settings import model_name

# A gap in the verdict's metric that is smaller than this needs no explaining, however sure it is.
LEAST_GAP = 0.001
# With fewer rows than this for each number that it estimates in a class, QDA's estimates are noisy.
FEW_ROWS_EACH = 3


def is_textbook(result: Result) -> bool:
    """Whether every model sees the columns as they are, which is how the checks see them."""
    design, settings = result.prepared.design, result.settings
    return all(has_fast_routes(model_options(design, settings, model)) for model in result.scored)


def verdict_reason(result: Result, checks: AssumptionChecks | None = None) -> str | None:
    """One or two sentences, or None. Pass `checks` to reuse its work, which no threshold changes."""
    verdict = verdict_of(result)
    if verdict.outcome not in ("winner", "too_close") or verdict.leader is None or not is_textbook(result):
        return None
    gaps = {
        pair.first if pair.second == verdict.leader else pair.second: abs(pair.difference)
        for pair in verdict.pairs
        if verdict.leader in (pair.first, pair.second)
    }
    behind = [model for model in result.scored if model not in verdict.contenders and gaps[model] >= LEAST_GAP]
    checks = checks or AssumptionChecks(result)
    reasons: list[str] = []
    for explain in (_curved, _dependent, _too_few_rows, _not_normal, _separated):
        if behind and len(reasons) < 2:
            for models, why in explain(result, checks, verdict.leader, behind):
                behind = [model for model in behind if model not in models]
                verb = "trails" if len(models) == 1 else "trail"
                reasons.append(sentence(f"{joined(map(model_name, models))} {verb}, probably because {why}."))
    return " ".join(reasons) or None


Reasons = Iterator[tuple[list[str], str]]


def _clause(finding: Finding) -> str:
    return finding.summary[:1].lower() + finding.summary[1:]


def _has_class_covariances(model: str) -> bool:
    return MODELS[model].classifier is QuadraticClassifier


def _curved(result: Result, checks: AssumptionChecks, leader: str, behind: list[str]) -> Reasons:
    """If one straight model keeps up with the leader, a curve is not what the other lacks."""
    models = models_assuming(result, "linearity")
    if not models or not set(models) <= set(behind):
        return
    spreads, name, sees_all = checks.covariances, model_name(leader), _has_class_covariances(leader)
    # A model of independent columns sees each column's own spread, but no correlation.
    sees_spreads = leader in models_assuming(result, "independence")
    if spreads.flagged and spreads.detail and (sees_all or (sees_spreads and spreads.detail.widest_ratio >= RATIO)):
        example = f": {_clause(spreads)}" if sees_all else ""
        yield models, f"the classes have clearly different spreads, which {name} can use{example}"
    elif checks.linearity.flagged:
        yield models, f"a straight boundary does not fit: {_clause(checks.linearity)}"


def _behind_only(assuming: list[str], leader: str, behind: list[str]) -> list[str]:
    """Only a leader that does not make an assumption can owe its lead to that."""
    return [] if leader in assuming else [model for model in behind if model in assuming]


def _dependent(result: Result, checks: AssumptionChecks, leader: str, behind: list[str]) -> Reasons:
    models = _behind_only(models_assuming(result, "independence"), leader, behind)
    if models and checks.independence.flagged:
        they = "it takes" if len(models) == 1 else "they take"
        yield models, f"{they} the columns to be independent, and {_clause(checks.independence)}"


def _too_few_rows(result: Result, checks: AssumptionChecks, leader: str, behind: list[str]) -> Reasons:
    whole, models = result.prepared.folds.whole, list(filter(_has_class_covariances, behind))
    k = min(whole.present, key=whole.class_observations.__getitem__)
    numbers, rows = gaussian_parameters(whole), int(whole.class_observations[k])
    if models and rows < FEW_ROWS_EACH * numbers and result.settings[QDA_SHRINKAGE] < 0.5:
        few = f"'{result.classes[k]}' has only {counted(rows, 'row')}"
        yield models[:1], f"it estimates {numbers:,} parameters for each class, and {few}"


def _not_normal(result: Result, checks: AssumptionChecks, leader: str, behind: list[str]) -> Reasons:
    assuming = models_assuming(result, "normality")
    if any(kind != "gaussian" for _, kind in result.settings[DENSITIES]):
        assuming = [model for model in assuming if DENSITIES not in MODELS[model].options]
    if (models := _behind_only(assuming, leader, behind)) and checks.normality.flagged:
        they = "it assumes" if len(models) == 1 else "they assume"
        yield models, f"{they} bell-shaped classes, and {_clause(checks.normality)}"


def _separated(result: Result, checks: AssumptionChecks, leader: str, behind: list[str]) -> Reasons:
    models = [model for model in behind if any(note.code == "separation" for note in model_notes(result, model))]
    if models and checks.normality.status == QUIET:
        yield models[:1], "the training rows can be separated perfectly, which makes its coefficients unstable"
