"""The four models behind one interface."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from engine.models import lda, logistic, naive_bayes, qda
from engine.models.rule import Rule
from engine.models.training import Options, Training


@dataclass(frozen=True)
class Family:
    """`fit` is all that a model needs. The other two are faster routes to the same answers."""

    fit: Callable[[Training, Options], Rule]
    fit_together: Callable[[Training, Iterable[Training], Options], Iterator[Rule]] | None = None
    leave_one_out: Callable[[Training, Options], tuple[np.ndarray, np.ndarray] | None] | None = None

    def fit_parts(self, whole: Training, parts: Iterable[Training], options: Options) -> Iterator[Rule]:
        if self.fit_together:
            return self.fit_together(whole, parts, options)
        return (self.fit(part, options) for part in parts)


FAMILIES = {
    "logistic": Family(logistic.fit, fit_together=logistic.fit_parts),
    "lda": Family(lda.fit, leave_one_out=lda.leave_one_out),
    "qda": Family(qda.fit, leave_one_out=qda.leave_one_out),
    "nb": Family(naive_bayes.fit, leave_one_out=naive_bayes.leave_one_out),
}
