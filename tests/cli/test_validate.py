"""fourfold validate"""

import json
from dataclasses import replace

import pytest

import engine
from engine.cli import main

CREDIT = engine.load_sample("default")


@pytest.fixture
def files(tmp_path):
    result = engine.compare(CREDIT[:3000], "default", models=["lda"], threshold=0.2)
    engine.FittedModel.from_comparison(result).save(tmp_path / "m.json")
    CREDIT[3000:6000].assign(income=CREDIT["income"] + 15_000).to_csv(tmp_path / "later.csv", index=False)
    return str(tmp_path / "m.json"), str(tmp_path / "later.csv")


def test_the_figures_as_json_and_for_a_reader(files, capsys):
    assert main(["validate", *files, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["rows"]["used"], found["threshold"], found["notes"][0]["code"]) == (3000, 0.2, "population_shift")
    assert [row["column"] for row in found["stability"] if row["moved"]] == ["income"]
    assert main(["validate", *files]) == 0
    out, notes = capsys.readouterr()
    assert f"catches {found['confusion'][1][1]} of" in out
    assert f"{found['metrics']['auc']:.3f}" in out
    assert "'income'" in notes


@pytest.mark.parametrize(
    ("start", "stop", "common"), [(0, 3000, 3000), (0, 1000, 1000), (1500, 4500, 1500), (3000, 6000, 0)]
)
def test_training_rows_are_not_taken_for_new_ones(files, capsys, start, stop, common):
    rows = CREDIT[start:stop].sample(frac=1, random_state=0)
    rows.iloc[:, ::-1].rename(columns=str.upper).to_csv(files[1], index=False)
    assert main(["validate", *files, "--json"]) == 0
    found, model = json.loads(capsys.readouterr().out), engine.FittedModel.load(files[0])
    assert found["rows"]["trained_on"] == pytest.approx(common, rel=0.25)
    assert ("repeated_rows" in [note["code"] for note in found["notes"]]) == bool(common)
    assert model.validate(files[1]) == found
    assert model.validate(rows)["rows"] == found["rows"]
    assert main(["validate", *files]) == 0
    assert ("AUC" in capsys.readouterr().out.split("\n\n")[1]) == (not common)


def test_a_model_without_a_sketch_still_knows_its_training_file(files):
    model = engine.FittedModel(replace(engine.FittedModel.load(files[0]).contents, sketch=None))
    assert [model.validate(rows)["rows"]["trained_on"] for rows in (CREDIT[:3000], files[1])] == [3000, None]


def test_a_file_without_the_target_is_refused(files, capsys):
    CREDIT.drop(columns="default").to_csv(files[1], index=False)
    assert main(["validate", *files]) == 2
    assert "lacks 'default'" in capsys.readouterr().err


def test_a_refusal_leaves_an_earlier_output_as_it_was(files, tmp_path):
    output = ["--output", str(tmp_path / "scored.csv")]
    assert main(["predict", *files, *output, "--reasons"]) == 0
    before = (tmp_path / "scored.csv").read_bytes()
    assert b"reason_3" in before
    assert main(["predict", *files, *output, "--separator", ";"]) == 2
    assert ((tmp_path / "scored.csv").read_bytes(), len(list(tmp_path.iterdir()))) == (before, 3)
