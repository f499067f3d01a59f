"""The result depends on the final controls alone, and setting a control back restores it."""

import io
import random

import numpy as np
import pandas as pd
import pytest

from engine.analysis.export import result_dict
from tests.app import checked, errors, go_to, open_advanced, open_page, upload, words
from tests.generate import loans


def table():
    rows = np.arange(240)
    more = {"year": 2001 + rows // 40, "fold": rows % 3, "branch": rows % 16, "owner": np.where(rows % 5, "a", "b")}
    return pd.DataFrame(more).join(loans())


def with_upload(frame=None):
    app = upload(
        open_page("data", "iris"), "loans.csv", (table() if frame is None else frame).to_csv(index=False).encode()
    )
    app.session_state.workspace.controls["data.tab"] = "columns"
    app.session_state.workspace.change(models=["lda"])
    return open_advanced(app)


COLUMNS = ["income", "year", "fold", "branch", "owner"]
# In an order in which each control offers its value, whatever the later ones hold.
CONTROLS = {
    "target": ["late", "owner", "fold"],
    "positive": ["yes", "no", "a", "b"],
    "scheme": ["cv", "holdout", "column", "time", "test", "train"],
    "setting.fold_column": ["fold", "branch", "owner"],
    "setting.time_column": ["year", "income", "branch"],
    "setting.group": ["branch", "year", "income", None],
    "priors": ["observed", "equal"],
}


def shown(app):
    boxes = {box.key: box for box in app.selectbox}
    values = {key: boxes[key].value for key in CONTROLS if key in boxes}
    return values | {"features": app.multiselect(key="features").value}


def outcome(app):
    try:
        return result_dict(app.session_state.workspace.comparison())["models"]
    except ValueError as error:
        return str(error)


def change_at_random(app, draw):
    """Gives the control's key and its value before."""
    while True:
        key = draw.choice([*shown(app)])
        if key == "features":
            widget = app.multiselect(key=key)
            name = draw.choice(widget.options)
            value = [it for it in widget.value if it != name] if name in widget.value else [*widget.value, name]
        else:
            widget, value = app.selectbox(key=key), draw.choice(CONTROLS[key])
            if key not in ("scheme", "priors") and value not in [*widget.options, None]:
                continue
        if value != (before := widget.value) and value != []:
            checked(widget.set_value(value).run())
            return key, before


def set_to(app, key, value):
    checked((app.multiselect if key == "features" else app.selectbox)(key=key).set_value(value).run())


@pytest.mark.parametrize("seed", range(2))
def test_random_changes_leave_the_result_of_the_final_controls(seed):
    draw, app = random.Random(seed), with_upload()
    for _ in range(12):
        change_at_random(app, draw)
    fresh = with_upload()
    for key, value in shown(app).items():
        set_to(fresh, key, value)
    assert shown(fresh) == shown(app)
    assert outcome(fresh) == outcome(app)


@pytest.mark.parametrize("seed", range(2))
def test_random_changes_set_back_in_turn_restore_each_result(seed):
    draw, app, steps = random.Random(100 + seed), with_upload(), []
    set_to(app, "features", COLUMNS)
    while len(steps) < 8:
        before = app.session_state.workspace.settings
        steps.append((*change_at_random(app, draw), before))
    for key, value, before in reversed(steps):
        set_to(app, key, value)
        after = app.session_state.workspace.settings
        assert sorted(after.features) == sorted(before.features)
        assert after.replace(features=None, positive=None) == before.replace(features=None, positive=None)


@pytest.mark.parametrize(
    "steps",
    [
        {"scheme": "time", "setting.time_column": "balance"},
        {"scheme": "column", "setting.fold_column": "student"},
        {"setting.group": "student"},
        {"target": "student"},
    ],
)
def test_the_credit_sample_loses_no_feature(steps):
    app = open_advanced(open_page("data", positive="No", base_rate=0.1))
    before, first = app.session_state.workspace.settings, next(iter(steps))
    back = app.selectbox(key=first).value
    for key, value in steps.items():
        set_to(app, key, value)
    assert len(app.session_state.workspace.settings.features) == 1
    set_to(app, first, back)
    assert app.session_state.workspace.settings == before


@pytest.mark.parametrize(
    ("name", "taken"), [("year", True), ("IssueYear", True), ("birth_year", False), ("hours", False), ("years", False)]
)
def test_a_split_in_time_takes_only_a_column_named_as_a_time(name, taken):
    app = with_upload(table().rename(columns={"year": name}))
    set_to(app, "scheme", "time")
    assert app.session_state.workspace.settings.time_column == (name if taken else None)


def test_an_identifier_leaves_edited_features_and_returns_with_its_type():
    app = with_upload()
    set_to(app, "features", COLUMNS)
    set_to(app, "data.column", "branch")
    set_to(app, "data.type", "identifier")
    assert "branch" not in app.session_state.workspace.settings.features
    set_to(app, "data.type", "numeric")
    assert list(app.session_state.workspace.settings.features) == COLUMNS


def test_a_sheet_with_other_columns_and_labels_is_no_dead_end():
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        table().to_excel(writer, sheet_name="first", index=False)
        table().drop(columns="branch").replace({"yes": "bad"}).to_excel(writer, sheet_name="second", index=False)
    app = upload(open_page("data", "iris"), "book.xlsx", book.getvalue())
    work = app.session_state.workspace
    types = {"branch": "categorical", "fold": "categorical"}
    work.change(target="late", types=types, positive="yes", priors={"yes": 0.5, "no": 0.5}, validation="holdout")
    work.controls["data.tab"], before = "reading", work.settings
    set_to(app.run(), "reading.sheet", "second")
    assert (work.settings.types, work.settings.validation) == ((("fold", "categorical"),), "holdout")
    assert "no 'branch'" in words(app)
    assert "a random 25%" in words(go_to(app, "compare"))
    assert not errors(app)
    set_to(go_to(app, "data"), "reading.sheet", "first")
    assert work.settings == before.replace(sheet="first")


def test_a_sample_replaces_an_upload_only_when_the_visitor_agrees():
    app = with_upload()
    for button, name in {"keep_table": "loans.csv", "replace_table": "Wine"}.items():
        set_to(app, "sample", "wine")
        assert app.session_state.workspace.source.name == "loans.csv"
        checked(app.button(key=button).click().run())
        assert app.session_state.workspace.source.name == name
    checked(app.button(key="reopen").click().run())
    assert "loans.csv: 240 rows" in words(app)


def test_repeated_subjects_are_grouped_in_one_click_from_a_page_of_results():
    random = np.random.default_rng(0)
    people = pd.DataFrame(random.normal(size=(40, 4)), columns=list("abcd"))
    people = people.assign(patient=[f"P{n}" for n in range(40)], outcome=random.choice(["ill", "well"], 40))
    visits = people.loc[people.index.repeat(6)]
    visits[list("abcd")] += random.normal(0, 0.05, (240, 4))
    app = go_to(with_upload(visits), "errors")
    checked(app.button(key="remedy-repeated_subjects-patient").click().run())
    assert app.session_state.workspace.settings.group == "patient"
    assert not [button for button in app.button if "remedy" in str(button.key)]


def test_a_code_for_missing_is_blanked_column_by_column_and_can_be_restored():
    frame = loans()
    frame.loc[:19, ["income", "ratio"]] = -999
    app = with_upload(frame)
    work = app.session_state.workspace
    checked(app.button(key="remedy-missing_code-income").click().run())
    assert work.table().frame[["income", "ratio"]].isna().sum().tolist() == [20, 0]
    assert [button.key for button in app.button if "remedy" in str(button.key)] == ["remedy-missing_code-ratio"]
    checked(app.text_input(key="setting.missing_codes").set_value("").run())
    assert work.table().frame["income"].min() == -999


def test_the_test_file_has_its_own_sheet():
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        loans().to_excel(writer, sheet_name="train", index=False)
        loans(77, seed=1).to_excel(writer, sheet_name="test", index=False)
    app = go_to(upload(open_page("data", "iris"), "book.xlsx", book.getvalue()), "compare")
    set_to(app, "scheme", "test")
    app.sidebar.file_uploader[0].set_value(("book.xlsx", book.getvalue(), "application/octet-stream")).run()
    set_to(app, "test.sheet", "test")
    set_to(app, "scheme", "cv")
    set_to(app, "scheme", "test")
    assert len(app.session_state.workspace.comparison().evaluated) == 77


@pytest.mark.parametrize(("button", "role"), [("", "group"), ("-1", "features")])
def test_a_column_of_names_is_offered_as_a_group_or_a_feature(button, role):
    app = with_upload(loans(600).assign(borrower=[f"{chr(97 + row % 26)} {chr(97 + row % 2)}" for row in range(600)]))
    work = app.session_state.workspace
    usual = [feature.name for feature in work.design().features]
    assert "borrower" not in usual
    checked(app.button(key=f"remedy-small_levels-borrower{button}").click().run())
    assert work.settings.to_dict()[role] == {"group": "borrower", "features": [*usual, "borrower"]}[role]
    assert not [button for button in app.button if "small_levels" in str(button.key)]
