import json

import numpy as np
import pytest

import engine
from engine.analysis.inspection.export import explanation_dict
from engine.cli.main import main
from engine.errors import FourfoldError
from engine.present.models.learned import full_model_section
from engine.present.sections import Grid
from tests.analysis.examples import compare_messy, one_class_ward


def credit(**settings):
    return engine.compare(engine.load_sample("default"), "default", models="logistic", validation="train", **settings)


def test_a_reference_level_turns_the_term_around_in_the_json_and_the_report():
    result = credit(reference={"Student": "yes"})
    terms = {row["term"]: row["estimate"] for row in explanation_dict(result, "logistic")["coefficients"]}
    assert terms["student = No"] == pytest.approx(0.6468, abs=1e-4)
    assert "student = Yes" not in terms
    grids = (block for block in full_model_section(result, "logistic").walk() if isinstance(block, Grid))
    grid = next(block for block in grids if "estimate" in block.values)
    assert list(grid.values["term"]) == list(terms)


@pytest.mark.parametrize("reference", [{"student": "Maybe"}, {"balance": "0"}])
def test_a_reference_that_does_not_apply_is_noted(reference):
    assert [note.column for note in credit(reference=reference).notes if note.code == "setting_unused"] == [*reference]


def test_a_reference_level_that_is_merged_stays_the_reference():
    frame = one_class_ward()
    for level in frame["ward"].dropna().unique():
        result = compare_messy(frame, merge_separating=["ward"], reference={"ward": level})
        terms = [row["term"] for row in explanation_dict(result, "logistic")["coefficients"] if "ward" in row["term"]]
        assert terms
        assert not any(level in term for term in terms)


def test_an_unknown_column_is_refused():
    with pytest.raises(FourfoldError, match="studnet"):
        credit(reference={"studnet": "Yes"})


def test_a_level_on_the_command_line_may_hold_an_equals_sign(tmp_path, capsys):
    frame = engine.load_sample("default").head(2000)
    frame.assign(pay=np.where(frame["income"] > 30_000, ">=30k", "<30k")).to_csv(tmp_path / "a.csv", index=False)
    flags = "--target default --features pay --models logistic --json --explain --reference pay=>=30k"
    main(["compare", str(tmp_path / "a.csv"), *flags.split()])
    assert json.loads(capsys.readouterr().out)["models"]["logistic"]["coefficients"][1]["term"] == "pay = <30k"
