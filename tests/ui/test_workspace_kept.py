import weakref

from engine.settings import Settings
from ui.choices import AppliedChoices, UserChoices
from ui.kept import KeptUploads, KeptWork
from ui.sources import Upload, uploaded
from ui.workspace import TableHistory


def work(name="a.csv"):
    return KeptWork(uploaded(Upload(name, name.encode())), UserChoices.of(Settings()), AppliedChoices(Settings()), {})


def test_a_file_is_deleted_the_stated_time_after_its_last_use():
    now = [0.0]
    kept, mine = KeptUploads(60, lambda: now[0]), work()
    file = weakref.ref(mine.source.file)
    for now[0] in (0, 3000):
        kept.keep("mine", "tab", mine)
    del mine
    for now[0], there in ((6599, True), (6601, False)):
        kept.sweep()
        assert (file() is not None) == there


def test_nothing_is_kept_when_the_host_says_so():
    kept = KeptUploads(0)
    kept.keep("mine", "tab", work())
    assert not kept.of_browser("mine")


def test_one_browser_neither_crowds_out_nor_forgets_anothers():
    kept = KeptUploads(60)
    kept.keep("theirs", "0", work("theirs.csv"))
    for tab in range(300):
        kept.keep("mine", str(tab), work())
    assert list(kept.of_browser("mine")) == [str(tab) for tab in range(288, 300)]
    kept.forget("mine")
    assert not kept.of_browser("mine")
    assert kept.of_browser("theirs")["0"].source.name == "theirs.csv"


def test_a_history_is_its_browsers_alone_and_goes_when_the_uploads_do():
    now = [0.0]
    kept, history = KeptUploads(60, lambda: now[0]), TableHistory("table")
    for browser in ("mine", "forgetful"):
        kept.keep_history(browser, history)
    kept.forget("forgetful")
    assert [kept.history(it, "table") for it in ("mine", "forgetful", "stranger")] == [history, None, None]
    now[0] = 3601
    assert kept.history("mine", "table") is None
