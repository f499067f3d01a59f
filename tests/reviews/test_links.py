import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import FourfoldError
from engine.reviews import links
from engine.reviews.links import StoredLink, link_query, link_url, parse_link
from engine.reviews.tokens import new_token
from engine.reviews.view import PAGES, View
from engine.settings import SETTINGS, Settings
from tests.said import refused

BASE = "https://fourfold.example"
SAMPLE = View("errors", Settings(threshold=0.2, features=["balance", "student"]), {"model": "lda"}, "default")
IN_REVIEW = StoredLink(new_token(), None, 2, SAMPLE.controls, SAMPLE.settings)
NAMES = st.text(st.sampled_from(",:~012&=%+#?. 연체") | st.characters(codec="utf-8"), max_size=8)


def checked(**query):
    """A link as another version might have made it."""
    return {"v": f"1.{links._check(query)}", **query}


def test_a_link_is_readable_and_holds_only_what_was_changed():
    start, rest = link_url(BASE, SAMPLE).split("&", 1)
    assert start[:-6] == f"{BASE}/errors?v=1."
    assert rest == "sample=default&defaults_version=2&features=balance,student&threshold=0.2&view.model=lda"


@given(st.lists(NAMES, max_size=3), NAMES, st.floats(0, 1), st.dictionaries(NAMES.filter(bool), NAMES, max_size=3))
def test_any_names_survive_an_address(names, name, threshold, controls):
    pairs = {"types": dict.fromkeys(names, "text"), "priors": {name: 0.25, name + "b": 0.75}}
    settings = Settings(target=name, features=names, missing=names, threshold=threshold, **pairs)
    view = View("lab", settings, controls, "lab")
    assert parse_link(link_url(BASE, view)) == view


def test_settings_of_every_shape_survive_and_never_collide_with_controls():
    settings = Settings(
        sample=500, seed=2**32 - 1, complete_rows=True, priors="equal", costs=[[0, 1e12], [0.5, 0]], positive="1.0"
    )
    controls = dict.fromkeys(["seed", "sample", "v", "review", "utm_source", "view.seed", "lab.seed"], "7")
    view = View("lab", settings, controls, "lab")
    assert parse_link(link_query(view), "lab") == view


def test_every_setting_has_a_name_that_is_its_own():
    for field in SETTINGS.values():
        assert field.name not in ("v", "review", "author", "version", "own_settings", "comment", "upload")
        assert not links._IGNORED.fullmatch(field.name)


@pytest.mark.parametrize("link", [SAMPLE, StoredLink(new_token()), StoredLink(new_token(), version=12), IN_REVIEW])
def test_a_link_cut_anywhere_is_refused(link):
    url = link_url(BASE, link)
    for end in range(url.index("="), len(url)):
        with refused(code="damaged_link"):
            parse_link(url[:end])


@pytest.mark.parametrize("edit", [{"threshold": "0.3"}, {"folds": "5"}, {"v": "x"}, {"review": new_token()}])
def test_an_edited_link_is_refused(edit):
    with refused(code="damaged_link"):
        parse_link(link_query(SAMPLE) | edit)


def test_settings_without_a_check_are_refused():
    with pytest.raises(FourfoldError, match="incomplete"):
        parse_link({"sample": "default", "threshold": "0.2"})


@pytest.mark.parametrize("query", [{"v": "2.abcdef"}, {"review": "2.abc"}, checked(sample="iris", kernel="rbf")])
def test_a_newer_link_says_so(query):
    with pytest.raises(FourfoldError, match="newer version"):
        parse_link(query)


@pytest.mark.parametrize(
    ("name", "value"),
    [("folds", "1000"), ("folds", "2.5"), ("threshold", "nan"), ("complete_rows", "2"), ("types", "a"), ("costs", "x")],
)
def test_values_obey_the_limits_of_the_controls(name, value):
    with pytest.raises(FourfoldError, match=name.replace("_", " ")):
        parse_link(checked(sample="iris", **{name: value}))


def test_order_and_added_parameters_do_not_matter():
    added = {"utm_source": "mail", "fbclid": "x", "embed": "true", "embed_options": "dark_theme"}
    assert parse_link(added | dict(reversed(link_query(SAMPLE).items())), "errors") == SAMPLE
    assert parse_link(added) is None
    assert parse_link({}) is parse_link({"upload": "k3x9"}) is None


@pytest.mark.parametrize("controls", [(), SAMPLE.controls])
@pytest.mark.parametrize("settings", [None, Settings(), Settings(sample=500, threshold=0.2)])
def test_a_link_into_a_review_holds_its_version_and_any_view_of_its_own(controls, settings):
    link = StoredLink(new_token(), None, 3, controls, settings)
    assert parse_link(link_url(BASE, link)) == link
    assert link.public == StoredLink(link.token, version=3)


def test_every_setting_travels_in_a_link_and_a_review():
    def another_value(field):
        choice = next((each for each in getattr(field, "choices", ()) if each != field.default), None)
        return {
            "Switch": not field.default,
            "Number": field.low if field.default == getattr(field, "high", "") else getattr(field, "high", None),
            "NumberOrColumn": "a,b:~",
            "FreeText": "a,b:~",
            "Names": ["a,b", "연체:"],
            "Choice": choice,
            "Choices": [choice],
            "Pairs": {"a,b:": choice},
            "ColumnLevels": {"a,b:": ">=65: a,b"},
            "ColumnIncrements": {"a,b:": "1,000 €, net: a", "c": 0.5},
            "Priors": {"No": 0.9, "Yes": 0.1},
            "Matrix": [[0, 1], [5, 0]],
            "ColumnCodes": {"a,b:": ["-9", "999"], "c": ["0"]},
            "Formulas": ["a IN (1, 2)", "b > 0"],
            "NamedFormulas": {"a,b:": "c / 2"},
            "_Conversions": {"a,b:": "lb:kg"},
            "CutPoints": {"a,b:": [-0.5, 1200], "c": [3]},
        }[type(field).__name__]

    changed = {name: another_value(field) for name, field in SETTINGS.items()}
    assert Settings(**changed).to_dict().keys() == SETTINGS.keys()
    view = View(settings=Settings(**changed), sample="iris")
    assert parse_link(link_query(view)) == View.from_dict(json.loads(json.dumps(view.to_dict()))) == view


def test_the_authors_link_holds_a_secret_that_the_public_one_lacks():
    link = StoredLink(new_token(), new_token())
    assert parse_link(link_url(BASE, link, "review")) == link
    assert link.secret not in link_url(BASE, link.public) + repr(link)
    with pytest.raises(FourfoldError, match="incomplete"):
        parse_link(link_url(BASE, link)[:-1])


@pytest.mark.parametrize("base", ["/team", "/team/", "/model-review/", "/team/review/", "/lab"])
@pytest.mark.parametrize("page", PAGES)
def test_the_page_travels_in_the_path(base, page):
    url = link_url(BASE + base, SAMPLE, page)
    assert url.startswith(f"{BASE}{base.rstrip('/')}/{'' if page == 'compare' else page}?v=")
    assert parse_link(url) == SAMPLE.replace(page=page)


def test_a_link_never_ends_in_punctuation():
    assert link_url(BASE, View(settings=Settings(decimal=","), sample="iris")).endswith("decimal=%2C")


def test_what_an_address_cannot_hold_is_sent_to_share():
    wide = Settings(features=[f"column {number}" for number in range(1000)])
    for view in (View(), View(settings=wide, sample="iris")):
        with pytest.raises(FourfoldError, match="stored link"):
            link_query(view)


def test_a_view_is_a_value():
    assert View(controls={"b": "1", "a": "2"}).controls == (("a", "2"), ("b", "1"))
    assert {View.from_dict(SAMPLE.to_dict())} == {SAMPLE}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"page": "admin"}, "no page"),
        ({"sample": ""}, "'sample' of this view"),
        ({"settings": []}, "'settings' of this view"),
        ({"controls": 3}, "'controls' of this view"),
        ({"controls": {"model": 1}}, "controls.model.* valid string"),
        ({"controls": {"model": "x" * 2001}}, "at most 2000"),
        ({"controls": {str(number): "" for number in range(201)}}, "at most 200"),
    ],
)
def test_a_view_is_bounded(values, message):
    with pytest.raises(FourfoldError, match=message):
        View.from_dict(values)
