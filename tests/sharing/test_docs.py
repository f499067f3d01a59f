import re

from engine.sharing.links import StoredLink, parse_link


def test_the_examples_in_the_docs_work(pytestconfig):
    page = (pytestconfig.rootpath / "docs" / "sharing.md").read_text(encoding="utf-8")
    assert parse_link(re.search(r"https://\S+", page)[0]).settings.threshold == 0.2
    printed = []
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {"print": printed.append})
    assert isinstance(parse_link(printed[0]), StoredLink)
