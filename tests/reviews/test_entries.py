"""Comments, decisions and sign-offs: each is stored once, and a comment can be withdrawn."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from engine.errors import FourfoldError
from engine.reviews import View, Visitor, read_bundle
from engine.reviews.store import Store
from tests.reviews.examples import VIEW, cards, signed_in, snapshot


def said(store, token):
    review = store.open(token)
    return [each.text for each in review.comments], [
        [it.approved for it in each.sign_offs] for each in review.decisions
    ]


def test_simultaneous_clicks_store_one_of_everything(store):
    link = store.create(snapshot(), cards())
    token = link.token
    for click in (
        lambda _: store.comment(token, "Analyst", "Yes", VIEW),
        lambda _: store.decide(token, "Manager", "lda", 0.2, "Simplest"),
        lambda _: store.sign_off(token, "Auditor", store.open(token).decision, True),
        lambda _: store.add_version(token, snapshot(summary="Again"), data_from=1),
    ):
        with ThreadPoolExecutor(3) as pool:
            assert len(set(pool.map(click, range(3)))) == 1
    assert (said(store, token), list(store.open(token).history)) == ((["Yes"], [[True]]), [1, 2])
    for _ in range(2):
        store.delete_version(token, link.secret, 2)
    assert list(store.open(token).history) == [1]


def test_the_same_words_count_again_only_as_a_new_turn_in_the_discussion(store, clock):
    token = store.create(snapshot()).token
    for name, seconds, comments in [
        ("Analyst", 0, 1),
        ("Analyst", 600, 1),  # a second try, long after the database lost its answer
        ("Auditor", 0, 2),
        ("Analyst", 0, 3),
        ("Manager", 1, 4),
        ("Analyst", 1, 4),  # someone got in between two clicks
    ]:
        clock.advance(seconds=seconds)
        store.comment(token, name, "Agreed", VIEW)
        assert len(store.open(token).comments) == comments


def test_a_change_of_mind_and_an_answer_to_a_new_decision_are_no_repeats(store):
    token = store.create(snapshot()).token
    for name, answers in [("Manager", [True, False, True]), ("Director", [True]), ("Manager", [])]:
        store.decide(token, name, "lda", 0.2, "Simplest")
        for approved in answers:
            store.sign_off(token, "Auditor", store.open(token).decision, approved, "Seen")
    assert said(store, token)[1] == [[True, False, True], [True], []]


def test_only_its_writer_or_the_reviews_author_withdraws_a_comment(store):
    link = store.create(snapshot())
    browser, account = store.used_by(Visitor(browser="one")), signed_in(store, "auditor")
    for writer in (browser, account, store):
        writer.comment(link.token, "Auditor", f"By {len(store.open(link.token).comments)}", VIEW)
    assert [each.open(link.token).own_comments for each in (browser, account, store)] == [{0}, {1}, set()]
    for other, place in [
        (account, 0),
        (browser, 1),
        (store, 2),
        (store.used_by(Visitor(browser="two")), 0),
        (browser, 3),
    ]:
        with pytest.raises(FourfoldError):
            other.withdraw_comment(link.token, None, place)
    assert said(store, link.token)[0] == ["By 0", "By 1", "By 2"]
    revision = store.poll(link.token)
    for who, secret, place in [
        (browser, None, 0),
        (account, None, 1),
        (store, link.secret, 2),
        (store, link.secret, 0),
    ]:
        who.withdraw_comment(link.token, secret, place)
    assert store.poll(link.token) != revision
    for comments in (store.open(link.token).comments, read_bundle(store.bundle_file(link.token)).comments):
        assert [each.withdrawn_by for each in comments] == ["writer", "writer", "author"]
        assert {(each.text, each.view) for each in comments} == {("", View())}


def test_a_forgotten_browser_no_longer_owns_its_comments(store):
    browser = store.used_by(Visitor(browser="one"))
    token = browser.create(snapshot()).token
    browser.comment(token, "Analyst", "Mine", VIEW)
    browser.forget_browser(token)
    assert not browser.open(token).own_comments


def test_a_withdrawn_comment_leaves_no_byte_in_the_file(sqlite_url):
    file = Path(sqlite_url.removeprefix("sqlite:///"))
    with Store(sqlite_url) as store:
        link = store.create(snapshot())
        store.comment(link.token, "Analyst", "Patient 70413 " * 200, VIEW)
        assert b"Patient 70413" in file.read_bytes()
        store.withdraw_comment(link.token, link.secret, 0)
    assert b"Patient 70413" not in file.read_bytes()
