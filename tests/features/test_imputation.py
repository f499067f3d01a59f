from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import engine
from engine.analysis.fitted import fit_part
from engine.features.arrays import to_json_values
from engine.features.imputation import Imputation
from engine.settings import Settings
from tests.scoring.exporting import EXPORTS, RawTable, assert_agree, predicted, run_exports, saved_from


def related(rows=600):
    random = np.random.default_rng(0)
    size = random.normal(size=rows)
    frame = pd.DataFrame({"height": 170 + 9 * size, "reach": 70 + 4 * size + random.normal(size=rows)})
    frame["build"] = np.where(size > 0, "tall", "short")
    outcome = np.where(2 * size + random.logistic(size=rows) > 0, "yes", "no")
    return frame.mask(random.random(frame.shape) < 0.25).assign(y=outcome), 170 + 9 * size


def training_rows(frame):
    return engine.compare(frame, "y", models="lda", validation="train").prepared.folds.whole.rows_by_class()


def test_a_blank_is_filled_from_its_row_and_a_value_is_left_alone():
    frame, heights = related()
    data = training_rows(frame)
    filled, order = Imputation.fit(data, Settings()).transform(data.rows), np.argsort(frame["y"], kind="stable")
    blank, helped = data.rows.blank(0), ~data.rows.blank(1)
    assert np.array_equal(filled.decoded(0)[~blank], data.rows.decoded(0)[~blank])
    assert (filled.decoded(0) - heights[order])[blank & helped].std() < 3
    guessed = data.rows.blank(2) & ~filled.blank(2)
    assert guessed.sum() > 50
    assert (filled.decoded(2) == (heights[order] > 170))[guessed].mean() > 0.97


def test_the_imputer_never_sees_the_classes_and_does_not_grow_with_the_rows():
    data = training_rows(related()[0])
    learned = to_json_values(Imputation.fit(data, Settings()))
    assert learned == to_json_values(Imputation.fit(replace(data, truth=1 - data.truth), Settings()))
    assert str(learned).count(",") < 50


def test_each_training_part_learns_its_own_imputer():
    result = engine.compare(related()[0], "y", models="lda", folds=3, impute=2)
    for part in result.prepared.folds.parts:
        own = Imputation.fit(part.rows_by_class(), Settings())
        assert to_json_values(fit_part(result, "lda", part).steps[0]) == to_json_values(own)


@pytest.mark.parametrize("target", EXPORTS)
def test_a_saved_model_and_its_exports_impute_alike(target, request):
    random, kinds, jobs = np.random.default_rng(0), ["plain", "percent", "money", "coded", "place", "truth", "date"], []
    for model, settings in (("logistic", {}), ("qda", {"blank_flags": True}), ("nb", {"curves": ["percent"]})):
        saved = saved_from(RawTable(kinds, 300, 2, random), model, impute=2, **settings)
        assert any(isinstance(step, Imputation) for step in saved.classifier.steps)
        later = RawTable(kinds, 40, 2, random, later=True)
        jobs.append((saved, later, random.random(later.stored.shape) < 0.3))
    scores = run_exports(target, [(saved, later.stored.mask(gone, None)) for saved, later, gone in jobs], request)
    for found, (saved, later, gone) in zip(scores, jobs, strict=True):
        assert_agree(found, predicted(saved, later.written.mask(gone)).filter(regex=f"^{saved.model}|^warnings"))
