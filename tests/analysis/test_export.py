"""The JSON's keys for tuning, the ceiling and what the models learned."""

import json

import engine
from engine.analysis.export import result_dict
from tests.generate import loans


def test_a_textbook_model_uses_every_column_and_chooses_nothing():
    found = engine.compare(loans(), "late").to_dict()
    assert (found["models"]["lda"]["columns"], found["models"]["lda"]["chosen"]) == (["income", "ratio", "region"], {})
    assert "ceiling" not in found
    assert "importance" not in found["models"]["lda"]


def test_tuning_the_ceiling_and_explanations_are_plain_json():
    result = engine.compare(loans(), "late", tune=True, max_features=1, ceiling=True, folds=2, goal="youden")
    found = json.loads(json.dumps(result_dict(result, explain=True), allow_nan=False))
    logistic = found["models"]["logistic"]
    assert logistic["columns"] == ["income"]
    assert "ridge" in logistic["chosen"]
    assert "income" in {row["column"] for row in logistic["importance"]}
    assert found["ceiling"]["metrics"].keys() == logistic["metrics"].keys()
    assert found["ceiling"]["metrics"]["auc"] > 0.6


def test_a_step_for_the_wrong_kind_of_column_is_noted():
    result = engine.compare(loans(), "late", curves=["region"], merge_levels=["income"], models=["logistic"], folds=2)
    assert {"region", "income"} <= {
        name for note in result.notes if note.code == "setting_unused" for name in note.columns
    }
