"""The four models as scikit-learn classifiers."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from engine.errors import FourfoldError, unknown
from engine.models.collinearity import without_aliases
from engine.models.families import FAMILIES
from engine.models.moments import Moments
from engine.models.rows import Column, encode
from engine.models.rule import log_softmax, softmax
from engine.models.training import Labelled, Options
from engine.settings import Settings

Priors = str | Sequence[float]


class _Classifier(ClassifierMixin, BaseEstimator):
    """NaN marks a missing value. A frame's text, boolean and category columns are categorical, as are two-valued ones.

    Attributes
    ----------
    classes_ : the class labels, sorted
    notes_ : the remedies that the fit needed, such as shrinkage, as Note objects
    """

    _family: ClassVar[str]
    priors: Priors

    def _options(self, priors: np.ndarray | None) -> Options:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the model to X, of shape (rows, features), and the labels y."""
        self._labels: dict[Any, pd.Index] = {}
        if isinstance(X, pd.DataFrame):
            text = (name for name, dtype in X.dtypes.items() if dtype.kind not in "fiu")
            self._labels = {name: pd.Index(X[name].dropna().unique()) for name in text}
        features, y = validate_data(self, self._coded(X), y, dtype=np.float64, ensure_all_finite="allow-nan")
        check_classification_targets(y)
        self.classes_, truth = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise FourfoldError(f"y holds one class, '{self.classes_[0]}'. A classifier needs two or more.")
        options = self._options(self._priors())

        columns, self._levels = [], {}
        names = getattr(self, "feature_names_in_", [f"x{index}" for index in range(features.shape[1])])
        labelled = [name in self._labels for name in getattr(X, "columns", names)]
        for index, (name, values) in enumerate(zip(names, features.T, strict=True)):
            levels = pd.Index(values).unique().dropna()
            if len(levels) == 2 or (labelled[index] and len(levels)):
                self._levels[index] = levels
                columns.append(Column(name, tuple(levels.astype(str))))
            else:
                columns.append(Column.numeric(name, values))
        order = np.argsort(truth, kind="stable")
        rows = encode(columns, self._values(features), order)
        data = Labelled(rows, truth[order], tuple(map(str, self.classes_)))
        training, notes = without_aliases(data, Moments.of(rows.matrix, np.cumsum([0, *np.bincount(truth)])))
        self._columns = training.layout.columns
        self._rule = FAMILIES[self._family].fit(training, options)
        self.notes_ = (*notes, *self._rule.notes)
        return self

    def _priors(self) -> np.ndarray | None:
        if isinstance(self.priors, str):
            return None if Settings(priors=self.priors).priors == "observed" else np.ones(len(self.classes_))
        if len(self.priors) != len(self.classes_):
            raise FourfoldError(f"There are {len(self.priors)} priors for {len(self.classes_)} classes. Give one each.")
        Settings(priors=tuple((str(k), share) for k, share in enumerate(self.priors)))
        return np.array(self.priors, float)

    def _coded(self, X: Any) -> Any:
        if not self._labels or not isinstance(X, pd.DataFrame):
            return X
        coded = X.copy(deep=False)
        for name in X.columns.intersection(list(self._labels)):
            codes = self._labels[name].get_indexer(X[name])
            coded[name] = np.where(codes < 0, np.nan, codes)
        return coded

    def _values(self, features: np.ndarray) -> list[np.ndarray]:
        return [self._levels[j].get_indexer(x) if j in self._levels else x for j, x in enumerate(features.T)]

    def _scores(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "notes_")
        features = validate_data(self, self._coded(X), reset=False, dtype=np.float64, ensure_all_finite="allow-nan")
        return self._rule.scores(encode(self._columns, self._values(features)))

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


class LogisticRegression(_Classifier):
    """Binary or softmax logistic regression, unpenalised unless `ridge` is set or no finite estimate exists.

    Parameters
    ----------
    priors : "observed", "equal", or a share for each of `classes_`; set priors shift the intercepts
    ridge : the penalty is ridge / 2 times the sum of squared weights on standardised columns
    """

    _family = "logistic"

    def __init__(self, *, priors: Priors = "observed", ridge: float = 0.0) -> None:
        self.priors = priors
        self.ridge = ridge

    def _options(self, priors: np.ndarray | None) -> Options:
        return Options(priors=priors, ridge=Settings(ridge=self.ridge).ridge)


class _Discriminant(_Classifier):
    def __init__(self, *, priors: Priors = "observed", estimator: str = "unbiased", shrinkage: float = 0.0) -> None:
        self.priors = priors
        self.estimator = estimator
        self.shrinkage = shrinkage

    def _options(self, priors: np.ndarray | None) -> Options:
        Settings.from_dict({"estimator": self.estimator, f"{self._family}_shrinkage": self.shrinkage})
        return Options(self.estimator, priors, shrinkage=self.shrinkage)


class LDA(_Discriminant):
    """Linear discriminant analysis.

    Parameters
    ----------
    priors : "observed", "equal", or a share for each of `classes_`
    estimator : "unbiased" divides the scatter by n - K, as R does; "mle" by n, as scikit-learn does
    shrinkage : from 0 to 1, toward the covariance's diagonal
    """

    _family = "lda"


class QDA(_Discriminant):
    """Quadratic discriminant analysis.

    Parameters
    ----------
    priors : "observed", "equal", or a share for each of `classes_`
    estimator : "unbiased" divides a class's scatter by its rows less one; "mle" by its rows
    shrinkage : from 0 to 1, toward the pooled covariance, so that 1 gives LDA
    """

    _family = "qda"


class NaiveBayes(_Classifier):
    """Naive Bayes, with Gaussian numeric columns and add-one smoothing for categorical ones.

    Parameters
    ----------
    priors : "observed", "equal", or a share for each of `classes_`
    estimator : "unbiased" or "mle" variances
    densities : "gaussian", "kernel", "poisson" or "categorical" by column name ("x0", "x1" and so on for an array)
    """

    _family = "nb"

    def __init__(
        self, *, priors: Priors = "observed", estimator: str = "unbiased", densities: Mapping[str, str] | None = None
    ) -> None:
        self.priors = priors
        self.estimator = estimator
        self.densities = densities

    def _options(self, priors: np.ndarray | None) -> Options:
        densities = dict(Settings.from_dict({"estimator": self.estimator, "densities": self.densities or {}}).densities)
        names = getattr(self, "feature_names_in_", [f"x{index}" for index in range(self.n_features_in_)])
        for name in densities.keys() - set(names):
            raise unknown("column", name, names)
        return Options(self.estimator, priors, densities=densities)
