import pytest

from engine.errors import FourfoldError
from engine.present.review import who
from engine.reviews import link_query
from tests.app import draws, errors, go_to, plain, words
from tests.ui.reviewing import (
    NOT_SIGNED_IN,
    analyst,
    choose,
    comment,
    decide,
    downloads,  # noqa: F401
    fill,
    finish_sharing,
    labelled,
    opened,
    person,
    press,
    share,
    tab,
    visit,
)

AUTHOR, COLLEAGUE = person("author"), person("colleague")


def invite(app, written):
    choose(app, "Who can open it", "invited")
    return labelled(app.text_area, "Email addresses and domains").set_value(written).run()


@pytest.fixture
def author():
    app = analyst(AUTHOR)
    labelled(press(app, "Share").text_input, "Title").set_value("Embargoed")
    assert "'bob.lee'" in errors(invite(app, "bob.lee"))[0]
    assert "colleague@example.org" in plain(invite(app, "colleague@example.org").info[-1].value)
    finish_sharing(app)
    return app


def test_someone_who_is_refused_sees_nothing_though_the_results_are_in_the_cache(author):
    link = opened(author).stored.link
    assert draws(visit("compare", link, COLLEAGUE))
    for user, refusal in [
        (NOT_SIGNED_IN, "Sign in to open this link"),
        (person("stranger"), "not open to stranger@example.org"),
        (person("colleague", sub="other", email_verified=False), "has not been verified"),
        (None, "offers no sign-in"),
    ]:
        app = visit("compare", link, user)
        assert refusal in words(app)
        assert not any(word in words(app) for word in ("Embargoed", "loans", "late", "author@"))
        assert not draws(app)
        assert dict(app.query_params) == link_query(link)


def test_withdrawn_access_ends_an_open_page_its_cached_results_and_its_downloads(author, downloads):  # noqa: F811
    colleague = visit("compare", opened(author).stored.link, COLLEAGUE)
    work, offered = tab(colleague, "away").session_state.workspace, dict(downloads)
    assert offered["predictions.csv"]()
    labelled(tab(author, "author").text_area, "Email addresses and domains").set_value("@clinic.example")
    assert "not saved" not in words(press(author, "Save who can open it"))
    for use in (*offered.values(), work.comparison, work.table):
        with pytest.raises(FourfoldError, match=r"colleague@example\.org"):
            use()
    assert "Embargoed" not in words(colleague.run())
    assert work.source.sample == "default"


def test_names_are_signed_and_the_report_says_who_approved_and_when(author, downloads):  # noqa: F811
    colleague = visit("review", opened(author).stored.link, COLLEAGUE)
    assert "Approve" not in [button.label for button in decide(colleague, "Simplest.").button]
    assert "Your name" not in [box.label for box in comment(author, "Agreed.").text_input]
    decision = opened(fill(author, "sign_off", "", "Approve", "")).review.decision
    approver, time = who("Author", decision.sign_offs[0].signature), decision.sign_offs[0].created
    assert (decision.status, "author@example.org" in approver, approver in words(author)) == ("approved", True, True)
    tab(colleague, "away")
    report = downloads["report.html"]()
    assert f"{approver} on {time.day} {time:%b %Y, %H:%M} UTC" in report
    assert who("Colleague", decision.signature) in report


def test_the_dialog_promises_no_more_access_than_a_version_or_a_reshare_gives(author, monkeypatch):
    def said(app):
        return " ".join(each.value for each in app.info if "will store" in each.value)

    colleague = press(visit("compare", opened(author).stored.link, COLLEAGUE), "Share")
    assert "those whom they invited" in said(colleague)
    assert "those whom they invited" in words(press(colleague, "Add this version"))
    choose(press(colleague, "Share"), "Share it as", "A separate review")
    assert "private review" in said(choose(colleague, "Who can open it", "link"))
    link = finish_sharing(colleague)
    assert not draws(visit("compare", link, person("stranger")))
    assert "private review" in said(press(colleague, "Share"))
    assert "private review" in words(press(colleague, "Add this version"))

    assert "private review" not in said(press(author, "Share"))
    assert "own copy of the file" in said(choose(author, "What to share", "Settings only"))
    monkeypatch.setenv("FOURFOLD_REQUIRE_SIGN_IN", "example.org")
    assert "its host has named" in said(author.run())


def test_a_mistyped_address_does_not_put_withheld_data_back():
    app = choose(press(analyst(AUTHOR), "Share"), "What to share", "Settings only")
    assert errors(invite(app, "colleague"))
    finish_sharing(invite(app, "colleague@example.org"))
    assert opened(app).review.data == "file"


def test_my_reviews_and_the_authors_controls_follow_the_account(author):
    for user, role, is_author in [(AUTHOR, "yours", True), (COLLEAGUE, "you are invited", False)]:
        app = visit("review", user=user)
        assert role in words(app)
        assert press(app, "Open this review").title[0].value == "Embargoed"
        app.session_state.workspace.controls["review.tab"] = "beside"
        views = [view for group in app.run().get("button_group") for view in group.options]
        assert any("links and deletion" in view for view in views) == is_author
    assert "Embargoed" not in words(visit("review", user=person("stranger")))


def test_a_review_made_without_signing_in_joins_the_account_that_opens_its_secret_link():
    link = share(analyst(NOT_SIGNED_IN))
    visit("review", link, AUTHOR)
    assert "yours" in words(visit("review", user=AUTHOR))


@pytest.mark.parametrize(
    ("switch", "user", "refusal"),
    [
        ("yes", NOT_SIGNED_IN, "Sign in to open this app"),
        ("clinic.example", COLLEAGUE, "not open to colleague@example.org"),
        ("yes", None, "no [auth] section"),
        ("maybe", COLLEAGUE, "must be yes, no"),
    ],
)
def test_the_host_can_require_sign_in_on_every_page(monkeypatch, switch, user, refusal):
    monkeypatch.setenv("FOURFOLD_REQUIRE_SIGN_IN", switch)
    app = visit("compare", user=user)
    for page in ("data", "lab", "review"):
        assert refusal in words(go_to(app, page))
        assert not draws(app)
        assert not app.file_uploader
    monkeypatch.setenv("FOURFOLD_REQUIRE_SIGN_IN", "example.org")
    assert draws(visit("compare", user=COLLEAGUE))
