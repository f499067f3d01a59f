"""fourfold validate"""

import json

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
