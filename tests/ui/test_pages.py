import io

import pytest

from engine.analysis import compare
from engine.analysis.decisions import verdict_of
from engine.analysis.export import result_dict
from engine.reviews.links import parse_link
from engine.reviews.view import PAGES
from engine.settings import Settings
from engine.tables.samples import SAMPLES
from tests.app import (
    charts,
    checked,
    draws,
    errors,
    go_to,
    linked,
    new_app,
    open_address,
    open_advanced,
    open_page,
    upload,
    words,
)
from tests.generate import loans
from tests.said import states
from ui.cache import CACHE
from ui.sources import Upload


def csv(frame, **options):
    return frame.to_csv(index=False, **options).encode()


def settings_of(app):
    return app.session_state.workspace.settings


@pytest.fixture
def fits(monkeypatch):
    """The models that are fitted, in order."""
    CACHE.forget(lambda key: True)
    fitted, fit = [], compare.held_out_posteriors

    def counting(folds, spec, *rest):
        fitted.append(spec.key)
        return fit(folds, spec, *rest)

    monkeypatch.setattr(compare, "held_out_posteriors", counting)
    return fitted


def test_the_first_screen_is_a_finished_comparison():
    app = checked(new_app().run())
    assert verdict_of(app.session_state.workspace.comparison()).outcome == "too_close"
    assert verdict_of(app.session_state.workspace.comparison()).text in " ".join(words(app).split())
    assert states(words(app), 10_000, 10)
    assert (len(linked(app)["panels"]), len(linked(app)["matrices"]["counts"])) == (3, 4)


@pytest.mark.parametrize("sample", SAMPLES)
def test_every_page_draws_for_every_sample(sample):
    app = open_page("compare", sample)
    for page in PAGES:
        assert not errors(go_to(app, page))
        assert "ff-answer" in "".join(element.proto.body for element in app.get("html")[1:]), page
        assert all(chart["layout"]["meta"]["alt"] for chart in charts(app))


@pytest.mark.parametrize("mode", ["refit", "slice", "projection"])
@pytest.mark.parametrize("sample", ["default", "penguins"])
def test_boundaries_say_which_picture_they_show(sample, mode):
    app = open_page("boundaries", sample, {"boundaries.mode": mode})
    assert {"refit": "refitted on '", "slice": "held at its average", "projection": "LDA's projection"}[mode] in words(
        app
    )
    assert len(charts(app)) == (4 if sample == "default" else 5)


def test_the_threshold_never_refits_and_an_option_refits_one_model(fits):
    app = open_page("errors", validation="train", controls={"model": "lda"})
    assert states(words(app), "lda", 81, 333, "Yes", 23, 9667, "No", 75.7)
    app.number_input(key="setting.threshold").set_value(0.2).run()
    assert states(words(app), 0.2, "lda", 195, 333, "Yes", 235, 9667, "No")
    assert fits == ["logistic", "lda", "qda", "nb"]
    open_advanced(app).slider(key="setting.qda_shrinkage").set_value(0.5).run()
    assert fits[4:] == ["qda"]


def test_settings_survive_a_change_of_page_and_the_address_holds_them():
    app = open_page("errors")
    app.number_input(key="setting.threshold").set_value(0.2).run()
    app.selectbox(key="scheme").set_value("holdout").run()
    assert "At 0.20" in words(go_to(app, "compare"))
    assert "a random 25%" in words(app)
    query = {name: value[0] if isinstance(value, list) else value for name, value in app.query_params.items()}
    assert parse_link(query).settings == settings_of(app)
    assert linked(open_address("compare", query)) == linked(app)


@pytest.mark.parametrize(
    ("scheme", "said"),
    [
        ("loo", "leave-one-out"),
        ("column", "Until one is chosen"),
        ("time", "'year' from 2009 on"),
        ("train", "optimistic"),
    ],
)
def test_each_way_to_validate_starts_with_a_usable_choice(scheme, said):
    app = open_page("compare", "penguins", models=["lda"], types={"island": "text", "sex": "text"})
    assert said in words(checked(app.selectbox(key="scheme").set_value(scheme).run()))


def test_a_test_file():
    app = go_to(upload(open_page("data"), "loans.csv", csv(loans())), "compare")
    app.selectbox(key="scheme").set_value("test").run()
    app.sidebar.file_uploader[0].set_value(("bad.csv", csv(loans().drop(columns="ratio")), "text/csv")).run()
    assert "lacks 'ratio'" in errors(app)[0]
    app.sidebar.file_uploader[0].set_value(("new.csv", csv(loans(77, seed=1)), "text/csv")).run()
    assert states(words(checked(app)), 77)
    assert app.session_state.workspace.comparison().evaluated.split.scheme == "test"


def test_priors_set_by_hand_always_add_up_to_one():
    app = open_advanced(open_page("compare", "iris"))
    app.selectbox(key="priors").set_value("given").run()
    checked(app.number_input(key="prior.0").set_value(50.0).run())
    assert dict(settings_of(app).priors) == pytest.approx({"setosa": 0.5, "versicolor": 0.25, "virginica": 0.25})


@pytest.mark.parametrize("data", [b"", b"\x89PNG\r\n\x1a\n" + bytes(range(256)), csv(loans()[["income", "ratio"]])])
def test_a_file_that_cannot_be_used_leaves_the_table_and_settings_as_they_were(data):
    app = upload(open_page("data"), "loans.csv", csv(loans()))
    go_to(app, "errors").number_input(key="setting.threshold").set_value(0.3).run()
    upload(app, "bad.csv", data)
    assert errors(app)[0].startswith("bad.csv")
    assert "At 0.30" in words(go_to(app, "compare"))
    assert "'late'" in words(app)


def test_a_refused_file_can_be_read_another_way(monkeypatch):
    monkeypatch.setenv("FOURFOLD_MEMORY_MB", "10")
    app = upload(open_page("data", "iris"), "large.csv", csv(loans(60_000)))
    assert "budget is 10 MB" in errors(app)[0]
    checked(app.number_input(key="refused.sample").set_value(1000).run())
    assert not errors(app)
    assert "large.csv: 1,000 rows" in words(app)


def test_what_was_detected_is_shown_and_can_be_corrected():
    app = upload(open_page("data"), "loans.csv", csv(loans(), sep=";", decimal=","))
    app.session_state.workspace.controls["data.tab"] = "reading"
    app.run()
    assert (app.selectbox(key="reading.separator").value, app.selectbox(key="reading.decimal").value) == (";", ",")
    checked(app.number_input(key="reading.header_row").set_value(0).run())
    assert "column_4" in words(app)


def test_the_question_can_be_changed():
    app = open_page("data", "penguins", {"data.tab": "columns"})
    app.selectbox(key="target").set_value("sex").run()
    app.selectbox(key="positive").set_value("male").run()
    app.multiselect(key="features").set_value(["body_mass_g", "year"]).run()
    app.selectbox(key="data.column").set_value("year").run()
    app.selectbox(key="data.type").set_value("categorical").run()
    assert "Predicting whether 'sex' is 'male' from 'body_mass_g' and 'year'" in words(go_to(checked(app), "compare"))
    assert result_dict(app.session_state.workspace.comparison())["features"][1]["kind"] == "categorical"


def test_two_large_uploads_that_differ_in_one_row_are_told_apart():
    frame = loans(60_000)
    app = go_to(upload(open_page("data"), "a.csv", csv(frame)), "compare")
    frame.loc[31_234, "late"] = None
    assert "59,999" in words(go_to(upload(app, "a.csv", csv(frame)), "compare"))


@pytest.mark.parametrize(
    "query", [{"v": "1.aaaaaa", "sample": "iris"}, {"v": "9.aaaaaa", "sample": "iris"}, {"review": "x"}]
)
def test_a_damaged_link_shows_no_analysis(query):
    app = open_address("compare", query)
    assert errors(app) == [str(app.session_state.reviews.link_error)]
    assert not draws(app)
    assert draws(app.button[0].click().run())


def test_a_simulation_sent_from_the_lab_has_an_address():
    app = open_page("lab")
    next(button for button in app.button if "other pages" in button.label or "table" in button.label).click().run()
    go_to(app, "compare")
    query = {name: value[0] if isinstance(value, list) else value for name, value in app.query_params.items()}
    assert query["sample"] == "lab"
    assert linked(open_address("compare", query)) == linked(app)


@pytest.mark.parametrize("write", ["to_csv", "to_parquet"])
def test_a_large_upload_waits_on_disk_and_can_be_read_again(write):
    buffer = io.BytesIO()
    getattr(loans(80_000), write)(buffer, index=False)
    file = Upload("large", buffer.getvalue())
    assert len(file.data()) > 2**20
    assert [len(file.read(Settings(sample=rows))) for rows in (None, 500)] == [80_000, 500]
