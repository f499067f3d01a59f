import re
import shlex

import pytest

from docs.examples import write_examples
from engine.cli.main import build_parser, main
from engine.expressions.functions import MEANINGS
from engine.reviews.links import parse_link
from tests.app import ROOT

DOCS = sorted((ROOT / "docs").glob("*.md"))
PAGES = {page: page.read_text("utf-8") for page in [*ROOT.glob("*.md"), ROOT / "data" / "README.md", *DOCS]}
REFERENCE = PAGES[ROOT / "docs" / "reference.md"]
JOBS = [ROOT / "docs" / f"{name}.md" for name in ("lender", "clinical-study", "wide-table", "lesson")]


def blocks(language, page):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", re.sub(r"```.*?```", "", PAGES[page], flags=re.S), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


EXAMPLES = [(page.name, code) for page in sorted(PAGES) for code in blocks("python", page)]


@pytest.mark.parametrize(("page", "code"), EXAMPLES, ids=[page for page, _ in EXAMPLES])
def test_each_example_runs(page, code, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(compile(code, page, "exec"), {})
    printed = capsys.readouterr().out
    assert printed.strip(), "An example prints what it found."
    for promised in re.findall(r"^print\(.*\)  # (.*)$", code, re.M):
        assert promised in printed


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job.stem)
def test_each_job_runs_and_prints_the_figures_in_its_comments(job, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_examples(tmp_path / "examples")
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "default.csv").write_bytes((ROOT / "data" / "default.csv").read_bytes())
    script = "".join(blocks("sh", job)).replace("\\\n", " ")
    commands = re.findall(r"^\.venv/bin/fourfold (.*)\n(#.*)?", script, re.M)
    assert commands
    for command, comment in commands:
        assert main(shlex.split(command)) == 0
        promised, printed = (re.findall(r"\d+(?:[.,]\d+)*", text) for text in (comment, capsys.readouterr().out))
        assert set(promised) <= set(printed), command


def test_links_lead_to_a_file_and_its_heading():
    for page, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / file).resolve() if file else page
            assert target.exists(), f"{page.name}: {file}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {file}#{anchor}"


def test_every_page_is_listed_and_every_picture_is_shown():
    assert all(f"docs/{page.name}" in PAGES[ROOT / "README.md"] for page in DOCS)
    shown = set(re.findall(r"pictures/([^)]+)\)", "".join(PAGES.values())))
    assert shown == {picture.name for picture in (ROOT / "docs" / "pictures").iterdir()}


@pytest.mark.parametrize("command", ["compare", "predict", "validate", "export"])
def test_the_reference_has_every_flag(command, capsys):
    with pytest.raises(SystemExit):
        build_parser().parse_args([command, "--help"])
    flags = set(re.findall(r"--[a-z][a-z-]+(?=[ \]\n])", capsys.readouterr().out.split("\n\n")[0]))
    listed = set(re.findall(r"--[a-z-]+", REFERENCE))
    assert flags
    assert {flag.replace("--no-", "--") for flag in flags} <= {flag.replace("--no-", "--") for flag in listed}


def test_the_reference_has_every_function():
    assert {usage.partition("(")[0] for usage in MEANINGS} <= set(re.findall(r"`(\w+)", REFERENCE))


def test_the_example_link_opens():
    assert parse_link(re.search(r"https://\S+", REFERENCE)[0]).settings.threshold == 0.2
