"""The scorecard of a comparison, whether or not it is among the models that were asked for."""

from dataclasses import dataclass

import numpy as np

from engine.analysis.compare import Progress, no_progress, with_model
from engine.analysis.cut_offs import cut_off_of
from engine.analysis.fitted import fit_all_rows
from engine.analysis.result import Result
from engine.models.scorecard import SCORECARD
from engine.models.scorecard.card import PointsModel
from engine.scoring import SavedModel, saved_model


@dataclass(frozen=True, eq=False)
class ScorecardView:
    result: Result  # with the scorecard among its models
    model: PointsModel  # fitted on all rows

    @property
    def cut_off(self) -> int | None:
        return cut_off_of(self.result)

    @property
    def held_out_points(self) -> np.ndarray:
        return self.model.card.scaling.totals(self.result.scored[SCORECARD.key].odds(self.result.focus))

    def saved(self) -> SavedModel:
        return saved_model(self.result, SCORECARD.key, self.model.pipeline)


def scorecard_view(result: Result, progress: Progress = no_progress) -> ScorecardView:
    result = with_model(result, SCORECARD.key, progress)
    model = PointsModel.of(fit_all_rows(result.prepared, result.settings, SCORECARD.key))
    assert model
    return ScorecardView(result, model)
