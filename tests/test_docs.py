import re

import pytest

from engine.cli.main import build_parser
from engine.reviews.links import parse_link
from tests.app import ROOT

PAGES = [ROOT / "README.md", ROOT / "data" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [
    (page.name, code) for page in PAGES for code in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S)
]


@pytest.mark.parametrize(("page", "code"), EXAMPLES, ids=[page for page, _ in EXAMPLES])
def test_each_example_runs(page, code, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(compile(code, page, "exec"), {})
    printed = capsys.readouterr().out
    assert printed.strip(), "An example prints what it found."
    for promised in re.findall(r"^print\(.*\)  # (.*)$", code, re.M):
        assert promised in printed


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / link).exists(), f"{page.name}: {link}"
    assert all(f"docs/{page.name}" in PAGES[0].read_text("utf-8") for page in PAGES[2:])


def test_the_reference_has_every_flag(capsys):
    with pytest.raises(SystemExit):
        build_parser().parse_args(["compare", "--help"])
    flags = set(re.findall(r"--[a-z][a-z-]+(?=[ \]\n])", capsys.readouterr().out.split("\n\n")[0]))
    listed = set(re.findall(r"--[a-z-]+", (ROOT / "docs" / "reference.md").read_text("utf-8")))
    assert "--ridge" in flags
    assert {flag.replace("--no-", "--") for flag in flags} <= {flag.replace("--no-", "--") for flag in listed}


def test_the_example_link_opens():
    link = re.search(r"https://\S+", (ROOT / "docs" / "sharing.md").read_text("utf-8"))[0]
    assert parse_link(link).settings.threshold == 0.2
