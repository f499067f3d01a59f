import sys
from types import SimpleNamespace
from unittest.mock import patch

from hypothesis import example, given
from hypothesis import strategies as st

from engine.reviews.snippet import python_snippet
from engine.reviews.view import View
from engine.settings import Settings


def test_a_samples_snippet_is_short():
    assert python_snippet(View(settings=Settings(threshold=0.2), sample="default")).splitlines() == [
        "import engine",
        "",
        "result = engine.compare(engine.load_sample('default'), threshold=0.2)",
        "print(result)",
    ]


def test_a_simulation_is_read_from_its_download():
    assert "engine.compare('simulation.csv')" in python_snippet(View(sample="lab"))


@given(st.text())
@example("'); raise SystemExit(\"\\\n```\x00")
def test_users_text_stays_text(text):
    settings = Settings(target=text, features=[text, "a,b"], types={text: "text"}, separator="\t", sample=50)
    printed = []
    stand_in = SimpleNamespace(compare=lambda data, test, **keywords: (data, test, Settings(**keywords)))
    script = python_snippet(View(settings=settings), [text, text + ".csv"])
    with patch.dict(sys.modules, engine=stand_in):
        exec(script, {"print": printed.append})
    assert printed == [(text, text + ".csv", settings)]
