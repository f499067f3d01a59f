import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import engine
from engine.cli import main
from tests.generate import loans


@pytest.fixture(autouse=True)
def in_a_folder_with_a_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    loans().to_csv("loans.csv", index=False)


def test_the_json_is_what_python_gives_and_always_the_same_bytes():
    command = [sys.executable, "-m", "engine", "compare", "loans.csv", "--json", "--features", "ratio, region"]
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(subprocess.check_output, [[*command, "--folds", "5"]] * 2)
    assert first == second
    assert json.loads(first) == engine.compare("loans.csv", features=["ratio", "region"], folds=5).to_dict()


def test_the_json_has_the_keys_of_format_1(capsys):
    assert main(["compare", "loans.csv", "--json", "--target", "late", "--priors", "no=0.7,yes=0.3"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["features"][2] == {"name": "region", "kind": "categorical"}
    wanted = {"format": 1, "target": "late", "classes": ["no", "yes"], "positive": "yes"}
    assert {key: result[key] for key in wanted} == wanted
    assert [note["code"] for note in result["notes"]] == ["priors"]
    assert result.keys() >= {"rows", "settings", "validation", "verdict", "baseline", "models"}
    assert result["models"]["nb"].keys() >= {
        "status",
        "notes",
        "threshold",
        "confusion",
        "metrics",
        "intervals",
        "undefined",
    }


def test_the_readable_table_and_the_files(capsys):
    assert main(["compare", "loans.csv", "--predictions", "out.csv", "--report", "out.html", "--models", "lda,nb"]) == 0
    printed = capsys.readouterr().out
    assert all(word in printed for word in ("LDA", "Naive Bayes", "Baseline", "Log loss", "'late'"))
    written = pd.read_csv("out.csv")
    assert list(written.line) == list(range(2, 242))
    assert list(written.columns[-4:]) == ["lda:no", "lda:yes", "nb:no", "nb:yes"]
    with open("out.html", encoding="utf-8") as report:
        assert "in loans.csv</h1>" in report.read()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["absent.csv"], "absent.csv"),
        (["loans.csv", "--target", "laet"], "Did you mean 'late'"),
        (["loans.csv", "--threshold", "nan"], "from 0 to 1"),
        (["loans.csv", "--predictions", "loans.csv"], "would overwrite"),
        (["loans.csv", "--report", "no/such/folder.html"], "cannot be written"),
        (["loans.csv", "--models", "nb", "--density", "ratio=poisson"], "needs counts"),
    ],
)
def test_a_refusal_is_one_message_and_status_2(arguments, said, capsys):
    assert main(["compare", *arguments]) == 2
    output = capsys.readouterr()
    assert not output.out
    assert said in output.err
    assert output.err.count("\n") == 1
    assert len(pd.read_csv("loans.csv")) == 240


def test_the_public_names():
    assert all(hasattr(engine, name) for name in engine.__all__)
    assert set(engine.__all__) >= {"compare", "Comparison", "FourfoldError", "FittedModel", "load_sample"}
    assert set(engine.__all__) >= {"LogisticRegression", "LDA", "QDA", "NaiveBayes"}


def test_commands_that_draw_nothing_do_not_load_the_charts():
    script = """
import sys
from engine.cli import main
assert main(["compare", "loans.csv", "--json", "--slices", "--models", "lda", "--save-model", "m.json"]) == 0
assert main(["predict", "m.json", "loans.csv", "--output", "scored.csv"]) == 0
assert not sys.modules.keys() & {"plotly", "engine.present.charts"}
"""
    subprocess.run([sys.executable, "-c", script], stdout=subprocess.DEVNULL, check=True)
