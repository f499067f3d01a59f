"""The four models as scikit-learn classifiers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_consistent_length, check_is_fitted, validate_data

from engine.errors import FourfoldError
from engine.features.columns import KeptColumns
from engine.features.encoding import Which, encode_table, fit_features
from engine.features.matrix import LabelledRows, Layout, column_names
from engine.features.resampling import Resampling
from engine.features.sampling import MOST_COUNTED, UNWEIGHTED, Sampling, Survey, can_write_out, counted_rows
from engine.models.classifier import LinearClassifier, log_softmax, softmax
from engine.models.collinearity import without_aliases
from engine.models.options import Options, prior_weights
from engine.models.pipeline import Pipeline, fit_model, narrowed
from engine.models.registry import MODELS
from engine.settings import Settings
from engine.tables.frames import holds_numbers, to_numeric
from engine.tables.lookup import column_named
from engine.tables.table import Table

GivenPriors = str | Sequence[float]


def _not_stored_as_numbers(X: Any) -> dict[int, pd.Series]:
    dtypes = X.dtypes if isinstance(X, pd.DataFrame) else ()
    return {place: X.iloc[:, place] for place, dtype in enumerate(dtypes) if dtype.kind not in "fiuc"}


def _weighted_rows(sample_weight: ArrayLike | None, X: np.ndarray) -> tuple[Which, Sampling]:
    if sample_weight is None:
        return slice(None), UNWEIGHTED
    weights = _check_sample_weight(sample_weight, X, dtype=np.float64, ensure_non_negative=True)
    if not weights.any():
        raise FourfoldError("Every sample_weight is zero, so no row would count.")
    if (weights % 1).any() or weights.sum() > MOST_COUNTED:
        return np.flatnonzero(weights), Survey.of(weights[weights > 0])
    return counted_rows(weights.astype(np.int64), can_write_out(weights))


@dataclass(kw_only=True, repr=False, eq=False)
class _Classifier(ClassifierMixin, BaseEstimator):
    """NaN marks a missing value. A frame's text and category columns are categorical, as are two-valued ones.

    A column's values decide, not its dtype: numbers in an object column are numbers, and True is 1.

    Attributes
    ----------
    classes_ : the class labels, sorted
    chosen_ : what tuning chose, as in the JSON of `compare`
    columns_ : the names of the columns that the fitted model needs
    notes_ : what the fit left out, pooled or remedied, as Note objects
    """

    _model: ClassVar[str]
    priors: GivenPriors = "observed"
    pool_rare_levels: bool = False
    tune: bool = False
    max_features: int | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit the model to X, of shape (rows, features), and the labels y. Inner folds keep `groups` together.

        If every `sample_weight` is a whole number, each repeats its row. Otherwise only their proportions matter.
        """
        self._labelled = [place for place, values in _not_stored_as_numbers(X).items() if not holds_numbers(values)]
        numbers, y = validate_data(self, self._as_numbers(X), y, dtype=np.float64, ensure_all_finite="allow-nan")
        check_classification_targets(y)
        check_consistent_length(y, groups)
        places, sampling = _weighted_rows(sample_weight, numbers)
        self.classes_, truth = np.unique(np.asarray(y)[places], return_inverse=True)
        if len(self.classes_) < 2:
            raise FourfoldError(f"y holds one class, '{self.classes_[0]}'. A classifier needs two or more.")
        table, classes = self._table(X, numbers), tuple(map(str, self.classes_))
        settings = self._settings(classes).with_columns(partial(column_named, table))
        self._features, notes = fit_features(table, list(table.kinds), places, settings)
        numbered = None if groups is None else pd.factorize(np.asarray(groups), use_na_sentinel=False)[0][places]
        rows = encode_table(self._features, table)[0][places]
        data = LabelledRows(rows, truth, classes, Resampling(numbered), sampling)
        data = data[np.argsort(truth, kind="stable")]
        training, more = without_aliases(data)
        self._fitted = fit_model(MODELS[self._model], training, Options(settings, prior_weights(settings, classes)))
        self.chosen_ = dict(Pipeline.of(self._fitted).chosen)
        self.columns_ = column_names(training.layout, narrowed(self._fitted, training.layout)[0])
        self.notes_ = (*notes, *more, *self._fitted.notes)
        return self

    def _settings(self, classes: tuple[str, ...]) -> Settings:
        given = {name: value for name, value in self.get_params().items() if value is not None}
        if "shrinkage" in given:
            given[f"{self._model}_shrinkage"] = given.pop("shrinkage")
        if not isinstance(self.priors, str):
            if len(self.priors) != len(classes):
                raise FourfoldError(f"There are {len(self.priors)} priors for {len(classes)} classes. Give one each.")
            given["priors"] = zip(classes, self.priors, strict=True)
        return Settings(**given)

    def _as_numbers(self, X: Any) -> Any:
        """scikit-learn's checks take numbers only."""
        if not (others := _not_stored_as_numbers(X)):
            return X
        numbers = X.copy(deep=False)
        for place, values in others.items():
            numbers.isetitem(place, np.zeros(len(X)) if place in self._labelled else to_numeric(values))
        return numbers

    @property
    def _names(self) -> Sequence[str]:
        return getattr(self, "feature_names_in_", [f"x{place}" for place in range(self.n_features_in_)])

    def _table(self, X: Any, numbers: np.ndarray) -> Table:
        names = self._names
        frame, kinds = pd.DataFrame(numbers, columns=names, copy=False), dict.fromkeys(names, "numeric")
        for place in self._labelled if isinstance(X, pd.DataFrame) else ():
            frame.isetitem(place, pd.Categorical(X.iloc[:, place].astype("str")))
            kinds[names[place]] = "categorical"
        return Table(frame, kinds, np.arange(1, len(frame) + 1))

    def _scores(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "notes_")
        if _not_stored_as_numbers(X):  # columns out of order are to be reported as that, not as wrong values
            validate_data(self, X, reset=False, skip_check_array=True)
        numbers = validate_data(self, self._as_numbers(X), reset=False, dtype=np.float64, ensure_all_finite="allow-nan")
        return self._fitted.scores(encode_table(self._features, self._table(X, numbers))[0])

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """The log-odds of the second class if there are two, else each class's log score."""
        scores = self._scores(X)
        return scores[1] - scores[0] if len(scores) == 2 else scores.T

    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
        """Log posteriors, of shape (rows, classes), exact even where the posteriors round to 0."""
        return log_softmax(self._scores(X)).T

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Posteriors, of shape (rows, classes)."""
        return softmax(self._scores(X)).T

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class with the largest posterior."""
        scores = self._scores(X)
        return self.classes_[scores.argmax(axis=0)]


class _LinearClassifier(_Classifier):
    """`decision_function` is terms @ coef_.T + intercept_, for rows with no blank. A tuned model has none of these.

    Attributes
    ----------
    terms_ : a name for each number column, and `COL = LEVEL` for each level after a category's first
    coef_ : of shape (1, terms) with two classes, else (classes, terms), in the columns' own units
    intercept_ : of shape (1,) or (classes,)
    """

    @property
    def terms_(self) -> list[str]:
        return self._equation()[0]

    @property
    def coef_(self) -> np.ndarray:
        return self._equation()[1]

    @property
    def intercept_(self) -> np.ndarray:
        return self._equation()[2]

    def _equation(self) -> tuple[list[str], np.ndarray, np.ndarray]:
        check_is_fitted(self, "notes_")
        pipeline = Pipeline.of(self._fitted)
        if not all(isinstance(step, KeptColumns) for step in pipeline.steps):
            raise AttributeError("A tuned model may have curves and pairs, so it has no coefficient for each column.")
        linear, features = pipeline.final, {it.name: it for it in self._features if it.name in self.columns_}
        assert isinstance(linear, LinearClassifier)
        layout, intercept = Layout(tuple(it.column for it in features.values())), linear.intercept.copy()
        slopes: dict[str, np.ndarray] = {}
        for name in self._names:
            if name not in features:
                slopes[name] = np.zeros(len(intercept))
                continue
            feature, column = features[name], features[name].column
            first, *others = linear.weights[:, layout.spans[layout.places[name]]].T
            if not column.levels:
                slopes[name] = first / column.scale
                intercept -= slopes[name] * column.centre
            elif feature.source == "numeric":  # its two values were taken as categories
                low, high = np.array(feature.level_values(None))
                slopes[name] = (others[0] - first) / (high - low)
                intercept += first - slopes[name] * low
            else:
                slopes |= {f"{name} = {level}": it - first for level, it in zip(column.levels[1:], others, strict=True)}
                intercept += first
        coefficients = np.column_stack([*slopes.values()])
        if len(intercept) == 2:
            return list(slopes), np.diff(coefficients, axis=0), np.diff(intercept)
        return list(slopes), coefficients, intercept


@dataclass(kw_only=True, repr=False, eq=False)
class LogisticRegression(_LinearClassifier):
    """Binary or softmax logistic regression, unpenalised unless `ridge` is set or no finite estimate exists.

    Parameters
    ----------
    priors : "observed", "equal", or a share for each of `classes_`; set priors shift the intercepts
    ridge : the penalty is ridge / 2 times the sum of squared weights on standardised columns
    firth : whether to use Firth's bias reduction, for two classes
    pool_rare_levels : whether the rare levels of a column with over 20 share one, as they do in `compare`
    tune : whether to fit the tuned model; a parameter that you set is kept
    max_features : the most columns to use, chosen by forward selection
    max_terms : the most interactions and step functions that tuning may add
    """

    _model = "logistic"
    ridge: float = 0.0
    firth: bool = False
    max_terms: int | None = None


@dataclass(kw_only=True, repr=False, eq=False)
class LDA(_LinearClassifier):
    """Linear discriminant analysis.

    Parameters
    ----------
    priors : "observed", "equal", or a share for each of `classes_`
    estimator : "unbiased" divides the scatter by n - K, as R does; "mle" by n, as scikit-learn does
    shrinkage : from 0 to 1, toward the covariance's diagonal
    pool_rare_levels : whether the rare levels of a column with over 20 share one, as they do in `compare`
    tune : whether to fit the tuned model; a parameter that you set is kept
    max_features : the most columns to use, chosen by forward selection
    """

    _model = "lda"
    estimator: str = "unbiased"
    shrinkage: float = 0.0


@dataclass(kw_only=True, repr=False, eq=False)
class QDA(_Classifier):
    """Quadratic discriminant analysis.

    Parameters
    ----------
    priors : "observed", "equal", or a share for each of `classes_`
    estimator : "unbiased" divides a class's scatter by its rows less one; "mle" by its rows
    shrinkage : from 0 to 1, toward the pooled covariance, so that 1 gives LDA
    pool_rare_levels : whether the rare levels of a column with over 20 share one, as they do in `compare`
    tune : whether to fit the tuned model; a parameter that you set is kept
    max_features : the most columns to use, chosen by forward selection
    """

    _model = "qda"
    estimator: str = "unbiased"
    shrinkage: float = 0.0


@dataclass(kw_only=True, repr=False, eq=False)
class NaiveBayes(_Classifier):
    """Naive Bayes, with Gaussian numeric columns and add-one smoothing for categorical ones.

    Parameters
    ----------
    priors : "observed", "equal", or a share for each of `classes_`
    estimator : "unbiased" or "mle" variances
    densities : "gaussian", "kernel", "poisson" or "categorical" by column name ("x0", "x1" and so on for an array)
    pool_rare_levels : whether the rare levels of a column with over 20 share one, as they do in `compare`
    tune : whether to fit the tuned model; a parameter that you set is kept
    max_features : the most columns to use, chosen by forward selection
    """

    _model = "nb"
    estimator: str = "unbiased"
    densities: Mapping[str, str] | None = None
