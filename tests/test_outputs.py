"""No output destroys data: not an input, not another output, and not its own earlier self."""

import os
import signal
import stat
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest

import engine
from engine.cli import main
from engine.outputs import OutputFile
from engine.tables.samples import SAMPLES

COMPARE = ["compare", "rows.csv", "--target", "default", "--models", "lda", "--folds", "2"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links, modes and signals")


@pytest.fixture(scope="module")
def rows():
    return pd.read_csv(SAMPLES["default"].path).head(600)


@pytest.fixture(scope="module")
def model(rows):
    return engine.FittedModel.from_comparison(engine.compare(rows, "default", models=["lda"], folds=2))


@pytest.fixture
def folder(tmp_path, monkeypatch, rows, model):
    monkeypatch.chdir(tmp_path)
    rows.to_csv("rows.csv", index=False)
    rows.to_csv("other.csv", index=False)
    model.save("m.json")
    os.makedirs("parts/deep")
    rows.to_parquet("parts/a.parquet")
    Path("parts/deep/notes.csv").write_text("kept")
    return tmp_path


@pytest.fixture(params=["linked", "copied"])
def either_system(request, monkeypatch):
    if request.param == "copied":
        monkeypatch.setattr("engine.outputs._unnamed_file", lambda folder: tempfile.TemporaryFile(dir=folder))  # noqa: SIM115
        monkeypatch.setattr(os, "link", Mock(side_effect=NotImplementedError))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@posix_only
@pytest.mark.parametrize(
    ("link", "words"),
    [
        (None, [*COMPARE, "--report", "other.csv"]),
        (None, [*COMPARE, "--report", "report"]),
        (None, [*COMPARE, "--save-model", "m.sql"]),
        (None, [*COMPARE, "--predictions", "out.xlsx"]),
        (None, [*COMPARE, "--scorecard", "other.csv"]),
        (None, [*COMPARE, "--predictions", "parts/../rows.csv"]),
        (None, [*COMPARE, "--test", "other.csv", "--predictions", "other.csv"]),
        (None, [*COMPARE, "--report", "one.xlsx", "--scorecard", "./ONE.xlsx"]),
        (None, [*COMPARE, "--report", "absent/report.html"]),
        ((os.link, "rows.csv", "r.html"), [*COMPARE, "--report", "r.html"]),
        ((os.link, "rows.csv", "new.json"), [*COMPARE, "--save-model", "new.json"]),
        ((os.symlink, "rows.csv", "out.csv"), [*COMPARE, "--predictions", "out.csv"]),
        ((os.symlink, "other.csv", "r.html"), [*COMPARE, "--report", "r.html"]),
        ((os.link, "m.json", "r.html"), [*COMPARE, "--save-model", "m.json", "--report", "r.html"]),
        (None, ["compare", "parts", "--report", "parts/r.html"]),
        (None, ["predict", "m.json", "parts", "--output", "parts/deep/notes.csv"]),
        ((os.symlink, "parts/deep", "door"), ["predict", "m.json", "parts", "--output", "door/new.csv"]),
        ((os.link, "parts/a.parquet", "out.csv"), ["predict", "m.json", "parts", "--output", "out.csv"]),
        ((os.link, "m.json", "out.csv"), ["predict", "m.json", "rows.csv", "--output", "out.csv"]),
    ],
)
def test_a_harmful_output_is_refused_before_any_work(folder, link, words, monkeypatch, capsys):
    if link:
        link[0](*link[1:])
    for command in ("compare", "predict"):
        monkeypatch.setattr(f"engine.cli.{command}.run_{command}", lambda _: pytest.fail("work began"))
    before = contents(folder)
    assert main(words) == 2
    assert words[-1] in capsys.readouterr().err
    assert contents(folder) == before


@posix_only
def test_python_refuses_an_ending_that_does_not_fit(folder, model):
    os.symlink("rows.csv", "link.json")
    before = contents(folder)
    for name in ("rows.csv", "link.json", "m.sql", "absent/m.json"):
        with pytest.raises(engine.FourfoldError, match=name):
            model.save(name)
    assert contents(folder) == before


@posix_only
def test_every_output_keeps_its_mode_and_its_link(folder, either_system):
    flags = {"--predictions": "p.csv", "--save-model": "s.json", "--report": "r.xlsx", "--scorecard": "c.xlsx"}
    for name in flags.values():
        Path(f"real-{name}").touch(0o600)
        os.symlink(f"real-{name}", name)
    before = contents(folder).keys()
    assert main([*COMPARE, *(word for pair in flags.items() for word in pair)]) == 0
    assert contents(folder).keys() == before
    for name in flags.values():
        assert (os.path.islink(name), stat.S_IMODE(os.stat(name).st_mode)) == (True, 0o600)
        assert os.path.getsize(name) > 100


def test_a_new_file_has_the_usual_mode(tmp_path, either_system):
    (tmp_path / "usual").touch()
    OutputFile([".csv"], tmp_path / "new.CSV").write([b"a", b"b"])
    assert (tmp_path / "new.CSV").read_bytes() == b"ab"
    assert (tmp_path / "new.CSV").stat().st_mode == (tmp_path / "usual").stat().st_mode


@pytest.mark.parametrize("fault", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failure_leaves_the_earlier_file_and_nothing_else(tmp_path, either_system, fault):
    def pieces():
        yield b"new" * 100_000
        raise fault

    (path := tmp_path / "out.csv").write_bytes(b"old")
    with pytest.raises((engine.FourfoldError, KeyboardInterrupt)):
        OutputFile([".csv"], path).write(pieces())
    assert contents(tmp_path) == {path: b"old"}


@posix_only
@pytest.mark.slow
def test_a_kill_leaves_the_earlier_file_and_nothing_else(tmp_path):
    script = """
import os, sys
from engine.outputs import OutputFile
OutputFile([".csv"], sys.argv[1]).write(b"new" * 100_000 if n < 3 else os.kill(os.getpid(), 9) for n in range(4))
"""
    (path := tmp_path / "out.csv").write_bytes(b"old")
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == -signal.SIGKILL
    assert contents(tmp_path) == {path: b"old"}


@posix_only
def test_a_pipe_and_a_descriptor_are_written_to(folder):
    reading, writing = os.pipe()
    with open(reading, "rb") as pipe, open("log", "ab") as log:
        log.write(b"before ")
        log.flush()
        for descriptor in (writing, log.fileno()):
            OutputFile([".csv"], f"/dev/fd/{descriptor}").write([b"rows"])
        os.close(writing)
        assert pipe.read() == b"rows"
    assert Path("log").read_bytes() == b"before rows"
