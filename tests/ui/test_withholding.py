"""A withheld column's name and values are in no byte that leaves, whatever its author does next."""

import io
import random
import zipfile

import numpy as np
import pandas as pd
import pytest

from engine.reviews.store import Store
from tests.app import checked, go_to, upload
from tests.generate import loans
from tests.ui.reviewing import (
    NOT_SIGNED_IN,
    choose,
    comment,
    downloads,  # noqa: F401
    finish_sharing,
    labelled,
    opened,
    person,
    press,
    reload,
    set_threshold,
    share,
    tab,
    visit,
)

MARK = "qzjx"
SECRET, SHARED = f"faith {MARK}", ["income", "ratio", "region", "late"]
COLUMNS = "Other columns to include"


def export(month=0):
    """Each month has other rows and one more private column. Their blanks and spellings give rise to notes."""
    table, values = loans(seed=month), [f"{MARK} a", f"{MARK} b", f"{MARK.upper()} B", f"{MARK} a", None]
    for name in [SECRET, *(f"new {MARK} {number}" for number in range(month))]:
        table[name] = np.random.default_rng(len(table.columns)).choice(values, len(table))
    return table.to_csv(index=False).encode()


def readable(content):
    """With archives and Parquet unpacked."""
    data = content.encode() if isinstance(content, str) else content
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return b"".join(readable(archive.read(name)) for name in archive.namelist())
    if data.startswith(b"PAR1"):
        data += pd.read_parquet(io.BytesIO(data)).to_csv().encode()
    return data.lower()


def is_marked(content):
    return MARK.encode() in readable(content)


def stored(link):
    """All that the link's holder can get."""
    with Store() as store:
        return store.bundle_file(link.token, link.version)


def columns_in(link):
    with Store() as store:
        return list(store.tables(link.token, link.version)[0].kinds)


def work_of(app):
    return app.session_state.workspace


def tick(app, *names):
    return checked(labelled(app.multiselect, COLUMNS).set_value(list(names)).run())


def with_table(data=None):
    app = upload(visit("data", user=NOT_SIGNED_IN), "loans.csv", data or export())
    work_of(app).change(target="late", features=SHARED[:3], models="lda", folds=3)
    return checked(app.run())


def having_withheld():
    app = with_table()
    assert labelled(press(app, "Share").multiselect, COLUMNS).value == [SECRET]
    return app, finish_sharing(tick(app))


def has_button(app, label):
    return any(button.label == label and not button.disabled for button in app.button)


class Author:
    """Does anything but let a column in again, and checks whatever leaves."""

    def __init__(self, downloads, seed):  # noqa: F811
        self.app, link = having_withheld()
        self.links, self.month, self.downloads, self.random = [link], 0, downloads, random.Random(seed)

    def reload(self):
        self.app = reload(self.app, "data")
        if has_button(self.app, "Reopen loans.csv"):
            press(self.app, "Reopen loans.csv")

    def sign_in(self):
        self.app = reload(self.app, "data", person("author"))

    def bring_newer_file(self):
        self.month += 1
        upload(self.app, "loans.csv", export(self.month))
        work_of(self.app).change(target="late", features=None, models="lda", folds=3)
        checked(self.app.run())
        if self.random.random() < 0.5:
            press(self.app, "Leave them out of the models")

    def move_threshold(self):
        work_of(self.app).controls.pop("errors.tab", None)
        set_threshold(go_to(self.app, "errors"), self.random.choice([0.2, 0.3, 0.4]))

    def look_at_its_values(self):
        work_of(self.app).controls |= {"errors.by": SECRET, "errors.group": f"{SECRET}: {MARK} a"}

    def use_it(self):
        if SECRET in work_of(self.app).table().kinds:
            work_of(self.app).change(features=[*SHARED[:3], SECRET])

    def comment(self):
        if opened(checked(self.app.run())):
            comment(self.app, f"Seen {self.random.random()}.")

    def share(self):
        app = press(go_to(self.app, "data"), "Share")
        for label in ("Share it as", "What to share"):
            for radio in [radio for radio in app.radio if radio.label == label]:
                choose(app, label, self.random.choice(radio.options))
        for button in [button for button in app.button if button.key == "share.leave_out"]:
            checked(button.click().run())
        self.links.append(finish_sharing(app))
        assert self.links[-1]

    def download(self):
        self.downloads.clear()
        tab(self.app, "away")
        work_of(self.app).controls["errors.tab"] = "rows"
        for page in ("errors", "predict"):
            go_to(self.app, page)
        uses_one = MARK in str([feature.name for feature in work_of(self.app).design().features])
        expected = {"report.html", "report.xlsx", "analysis.fourfold", "rows-misses.csv"}
        assert uses_one or any(name.startswith("lda-") and name.endswith(".json") for name in self.downloads)
        assert not self.downloads if uses_one else expected <= self.downloads.keys()
        self.downloads.pop("report.docx", None)  # slow, and made of the same sections
        assert not [name for name, make in self.downloads.items() if is_marked(make())]


@pytest.mark.parametrize("seed", range(4))
def test_no_sequence_of_actions_lets_it_out(seed, downloads):  # noqa: F811
    author = Author(downloads, seed)
    actions = [name for name in vars(Author) if not name.startswith("_")]
    for action in [*author.random.sample(actions, len(actions)), "share", "download"]:
        print(action)
        getattr(author, action)()
        assert MARK not in str(author.app.query_params)
    assert not [link for link in author.links if is_marked(stored(link))]


def test_the_mark_is_found_where_nothing_is_withheld(downloads):  # noqa: F811
    app = with_table()
    assert is_marked(stored(share(app)))
    work_of(app).controls["errors.tab"] = "rows"
    go_to(tab(app, "away"), "errors")
    assert all(is_marked(downloads[name]()) for name in ("report.html", "analysis.fourfold", "rows-misses.csv"))


def test_the_review_withholds_it_in_a_browser_that_never_saw_the_choice():
    _, first = having_withheld()
    app = upload(visit("review", first), "loans.csv", export(1))
    work_of(app).change(target="late", features=SHARED[:3], models="lda")
    choose(press(app, "Share"), "Share it as", labelled(app.radio, "Share it as").options[0])
    second = finish_sharing(app)
    assert (second.token, second.version, columns_in(second)) == (first.token, 2, SHARED)


def test_a_column_that_is_ticked_is_shared_from_then_on_and_a_new_one_is_not():
    app, _ = having_withheld()
    assert columns_in(finish_sharing(tick(press(app, "Share"), SECRET))) == [*SHARED, SECRET]
    work_of(upload(app, "loans.csv", export(1))).change(target="late", features=None, models="lda")
    assert not has_button(press(app, "Share"), "Create the link")  # the new column has become a feature
    checked(app.button("share.leave_out").click().run())
    assert columns_in(finish_sharing(app)) == [*SHARED, SECRET]


def test_the_author_can_let_it_into_downloads(downloads):  # noqa: F811
    app, _ = having_withheld()
    labelled(checked(app.run()).multiselect, "Stop withholding").set_value([SECRET]).run()
    tab(press(app, "Allow them in downloads"), "away")
    assert is_marked(downloads["report.html"]())


def test_its_values_stay_out_of_comments_while_it_is_the_target_and_afterwards():
    app, link = having_withheld()
    work = work_of(checked(go_to(app, "data").selectbox("target").set_value(SECRET).run()))
    label = work.design().classes[0]
    work.change(positive=label)
    work.controls["errors.truth"] = label
    comment(app, "Tried another target.")
    comment(checked(go_to(app, "data").selectbox("target").set_value("late").run()), "And back.")
    assert len(opened(app).review.comments) == 2
    assert not is_marked(stored(link))


def test_identifiers_and_names_start_unticked():
    table = loans(1500).assign(account=lambda it: [f"AC-{7000 + row}" for row in it.index])
    table["borrower"] = [f"Name {row % 244}" for row in table.index]
    table["branch"] = ["a", "b", "c"] * 500
    chooser = labelled(press(with_table(table.to_csv(index=False).encode()), "Share").multiselect, COLUMNS)
    assert (chooser.options, chooser.value) == (["account", "borrower", "branch"], ["branch"])


def test_a_withheld_cost_turns_the_downloads_off(downloads):  # noqa: F811
    app = with_table(loans().assign(exposure=lambda it: 100.0 + it.index % 17).to_csv(index=False).encode())
    finish_sharing(tick(press(app, "Share")))
    for cost, offered in (("exposure", False), (5, True)):
        work_of(app).change(goal="cost", miss_cost=cost)
        downloads.clear()
        go_to(app, "predict")
        assert bool(downloads) == offered
