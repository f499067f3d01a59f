import json
import shlex

import numpy as np
import pytest

import engine
from engine.cli import main
from engine.present.report.methods import Contents, methods_section
from engine.present.report.reproduction import reproduction_section
from engine.present.report.summary import limitations
from engine.present.sections import Bullets, Code, Text
from tests.generate import loans
from tests.said import facts


def prose(section):
    blocks = list(section.walk())
    lines = [line for block in blocks if isinstance(block, Bullets) for line in block.lines]
    return " ".join([*(block.words for block in blocks if isinstance(block, Text)), *lines])


def codes(result, files=(), fingerprints=()):
    section = reproduction_section(result, "lda", files, fingerprints, None)
    return [block.source for block in section.walk() if isinstance(block, Code)]


@pytest.mark.parametrize(
    "settings",
    [
        {"features": ['pay, "net"', "region"], "priors": {"no": 0.7, "yes": 0.3}, "miss_cost": 4, "seed": 7},
        {"goal": "cost", "costs": [[0, 1], [5, 0]], "threshold": 0.2, "pool_rare_levels": False, "log": ["ratio"]},
        {"types": {"region": "text"}, "priors": "equal", "complete_rows": True, "validation": "holdout"},
    ],
)
def test_the_command_and_the_script_give_the_same_figures(settings, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    name = "-my loans $1.csv"
    loans().rename(columns={"income": 'pay, "net"'}).to_csv(name, index=False)
    result = engine.compare(name, "late", models=["lda"], **settings)
    _, command, script = codes(result, [name])
    assert main([*(word for word in shlex.split(command)[1:] if not word.startswith("--report")), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["models"] == json.loads(json.dumps(result.to_dict()["models"]))
    exec(script, {})
    assert capsys.readouterr().out.strip() == str(result)


def test_the_fingerprint_is_the_files_or_else_follows_the_values():
    frame = loans()
    results = [engine.compare(each, "late", models=["lda"]) for each in (frame, frame.copy(), frame.iloc[1:])]
    first, same, other = (codes(result)[0] for result in results)
    assert first == same != other
    assert codes(results[0], ["a.csv"], ["ab" * 32])[0].endswith("ab" * 32)


@pytest.mark.parametrize(
    ("settings", "said", "unsaid"),
    [
        ({"folds": 4, "seed": 3}, ["4 folds", "seed 3", "in proportion", "single imputation"], ["together"]),
        ({"group": "branch", "complete_rows": True}, ["'branch' together", "complete-case"], ["imputation"]),
        ({"fold_column": "year", "log": ["ratio"]}, ["2 folds by 'year'", "'ratio' entered on a log"], ["seed 0"]),
        ({"time_column": "year", "split_at": 2020, "goal": "recall"}, ["160 rows", "80 rows", "fixed"], ["at random"]),
        ({"validation": "train", "ridge": 2, "threshold": 0.2}, ["nothing was validated", "Ridge", "0.20"], []),
        ({"priors": "equal"}, ["set by hand"], ["shares of the training rows"]),
    ],
)
def test_the_methods_state_what_was_done(settings, said, unsaid):
    frame = loans().assign(branch=np.arange(240) % 30, year=np.repeat([2019, 2020], [160, 80]))
    frame.loc[::9, "income"] = np.nan
    result = engine.compare(frame, "late", features=["income", "ratio"], **settings)
    text = prose(methods_section(result, "lda", Contents()))
    assert [phrase for phrase in (*said, *unsaid) if phrase in text] == said


def test_the_gravest_limit_comes_first():
    frame = loans(600)
    assert "same table" in next(limitations(engine.compare(frame, "late")))
    assert "'answer'" in next(limitations(engine.compare(frame.assign(answer=frame.late), "late")))
    noise = frame.assign(late=np.random.default_rng(1).permutation(frame.late))
    assert "do not support" in next(limitations(engine.compare(noise, "late")))
    assert any(
        facts(limit)[:2] == ["yes", (frame.late[:60] == "yes").sum()]
        for limit in limitations(engine.compare(frame[:60], "late"))
    )
