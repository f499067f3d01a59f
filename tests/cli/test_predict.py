"""Goals, slices and saved models from the command line."""

import io
import json

import pandas as pd
import pytest

from engine.cli import main
from engine.tables.samples import SAMPLES
from tests.said import states

CREDIT = str(SAMPLES["default"].path)
COMPARE = ["compare", CREDIT, "--target", "default", "--models", "lda"]


def test_save_then_predict(tmp_path, capsys):
    model, fitted, scored = (str(tmp_path / name) for name in ("m.json", "fitted.csv", "scored.csv"))
    assert main([*COMPARE, "--validation", "train", "--save-model", model, "--predictions", fitted]) == 0
    assert main(["predict", model, CREDIT, "--output", scored]) == 0
    columns = ["line", "lda_predicted", "lda:No", "lda:Yes"]
    pd.testing.assert_frame_equal(pd.read_csv(scored)[columns], pd.read_csv(fitted)[columns])

    capsys.readouterr()
    (tmp_path / "new.txt").write_text("income|student|balance\n40.000|No|2.100,5\n?|No|oops\n30.000|Yes|99.000\n")
    assert main(["predict", model, str(tmp_path / "new.txt"), "--separator", "|", "--decimal", ","]) == 0
    out, notes = capsys.readouterr()
    assert pd.read_csv(io.StringIO(out))["lda_predicted"].tolist() == ["Yes", "No", "Yes"]
    assert states(notes, 1, "balance")
    assert states(notes, "oops", 3)


@pytest.mark.parametrize(
    ("flags", "goal"),
    [
        (["--goal", "youden"], "youden"),
        (["--miss-cost", "10"], "cost"),
        (["--costs", "0,1/10,0"], "cost"),
        (["--min-recall", "0.9", "--miss-cost", "10"], "recall"),
        (["--max-fpr", "0.02", "--base-rate", "0.1"], "fpr"),
        (["--review-count", "200"], "count"),
        (["--miss-cost", "10", "--threshold", "0.2"], None),
    ],
)
def test_flags_set_the_goal(flags, goal, capsys):
    assert main([*COMPARE, *flags, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["goal"]["kind"] == goal
    assert found["models"]["lda"]["decision"]["caught"] == found["models"]["lda"]["confusion"][1][1]
    assert main([*COMPARE, *flags]) == 0
    assert f"At {found['models']['lda']['threshold']:.3g}" in capsys.readouterr().out


def test_slices(capsys):
    assert main([*COMPARE, "--slices", "--json"]) == 0
    rule = json.loads(capsys.readouterr().out)["models"]["lda"]["slices"][0]["rule"]
    assert main([*COMPARE, "--slices"]) == 0
    assert rule in capsys.readouterr().out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["compare", CREDIT, "--save-model", "m.json"], "--models lda"),
        ([*COMPARE, "--review-count", "20000", "--save-model", "m.json"], "only 10,000 are measured"),
        ([*COMPARE, "--miss-cost", "-1"], "miss cost"),
        ([*COMPARE, "--goal", "f1", "--threshold", "0.2"], "Give one of them"),
        ([*COMPARE, "--min-recall", "0.9", "--max-fpr", "0.1"], "Choose one with --goal"),
        (["predict", "absent.json", CREDIT], "cannot be read"),
        (["predict", CREDIT, CREDIT], "not a saved Fourfold model"),
        (["predict", "m.json", CREDIT, "--output", "m.json"], "would overwrite"),
    ],
)
def test_refusals(command, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(command) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
