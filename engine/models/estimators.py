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
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from engine.errors import FourfoldError
from engine.features.encoding import encode_table, fit_features
from engine.features.matrix import LabelledRows, column_names
from engine.features.resampling import Resampling
from engine.models.classifier import log_softmax, softmax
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

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit the model to X, of shape (rows, features), and the labels y. Inner folds keep `groups` together."""
        self._labelled = [place for place, values in _not_stored_as_numbers(X).items() if not holds_numbers(values)]
        numbers, y = validate_data(self, self._as_numbers(X), y, dtype=np.float64, ensure_all_finite="allow-nan")
        check_classification_targets(y)
        self.classes_, truth = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise FourfoldError(f"y holds one class, '{self.classes_[0]}'. A classifier needs two or more.")
        table, classes = self._table(X, numbers), tuple(map(str, self.classes_))
        settings = self._settings(classes).with_columns(partial(column_named, table))
        self._features, notes = fit_features(table, list(table.kinds), slice(None), settings)
        check_consistent_length(truth, groups)
        numbered = None if groups is None else pd.factorize(np.asarray(groups), use_na_sentinel=False)[0]
        data = LabelledRows(encode_table(self._features, table)[0], truth, classes, Resampling(numbered))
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

    def _table(self, X: Any, numbers: np.ndarray) -> Table:
        names = getattr(self, "feature_names_in_", [f"x{place}" for place in range(numbers.shape[1])])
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


@dataclass(kw_only=True, repr=False, eq=False)
class LogisticRegression(_Classifier):
    """Binary or softmax logistic regression, unpenalised unless `ridge` is set or no finite estimate exists.

    Parameters
    ----------
    priors : "observed", "equal", or a share for each of `classes_`; set priors shift the intercepts
    ridge : the penalty is ridge / 2 times the sum of squared weights on standardised columns
    firth : whether to use Firth's bias reduction, for two classes
    pool_rare_levels : whether the rare levels of a column with over 20 share one, as they do in `compare`
    tune : whether to fit the tuned model; a parameter that you set is kept
    max_features : the most columns to use, chosen by forward selection
    """

    _model = "logistic"
    ridge: float = 0.0
    firth: bool = False


@dataclass(kw_only=True, repr=False, eq=False)
class LDA(_Classifier):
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
