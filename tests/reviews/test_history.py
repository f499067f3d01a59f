"""The versions of one review, and what is left of it when one stored part is damaged."""

import pytest

from engine.errors import FourfoldError
from engine.reviews import schema
from engine.reviews.access import Visitor
from engine.reviews.bundle import read_bundle
from engine.reviews.failures import ReviewGoneError, VersionGoneError
from engine.reviews.quotas import Quotas
from tests.reviews.examples import VIEW, assert_same_table, cards, count_rows, noise, snapshot
from tests.said import refused


@pytest.fixture
def link(store):
    made = store.create(snapshot(title="First"), cards())
    assert store.add_version(made.token, snapshot(title="Second"), data_from=1) == 2
    return made


def test_a_review_knows_what_its_author_last_shared_and_an_older_one_what_every_version_has(store):
    author, columns = store.used_by(Visitor(None, "a" * 64)), list(cards().kinds)
    fewer = [name for name in columns if name != "salary"]
    link = author.create(snapshot(), cards(), columns=fewer)
    assert (author.open(link.token).shared_columns, store.open(link.token).shared_columns) == (set(fewer), None)
    author.add_version(link.token, snapshot(), cards())
    assert author.open(link.token, 1).shared_columns == set(columns)
    with store.database.transaction(write=True) as connection:
        connection.execute(schema.reviews.update().values(shared_columns=None))
    assert author.open(link.token, 2).shared_columns == set(fewer)


def test_each_version_knows_the_others_and_keeps_its_own_comments_and_decisions(store, link):
    seen = store.poll(link.token)
    store.add_version(link.token, snapshot(title="Third"), noise(5), secret=link.secret)
    assert store.poll(link.token) != seen
    store.comment(link.token, "Analyst", "On the first", VIEW)
    store.decide(link.token, "Manager", "lda", 0.2, "On the second", version=2)
    first, second, third = (store.open(link.token, number) for number in (1, 2, 3))
    for review in (first, second, third):
        assert {number: each.title for number, each in review.history.items()} == {1: "First", 2: "Second", 3: "Third"}
        assert (review.newest, review.snapshot) == (3, review.history[review.number])
    assert [(len(each.comments), len(each.decisions)) for each in (first, second, third)] == [(1, 0), (0, 1), (0, 0)]
    assert first.digest == second.digest != third.digest
    assert_same_table(read_bundle(store.bundle_file(link.token, 3)).table, noise(5))


def test_only_an_author_adds_a_table_and_versions_are_counted(store, link):
    with refused(code="not_author"):
        store.add_version(link.token, snapshot(), noise(5))
    store.quotas = Quotas(versions=2)
    with pytest.raises(FourfoldError, match="at most 2 versions"):
        store.add_version(link.token, snapshot(), data_from=1)


def test_deleting_the_first_version_leaves_the_second_whole(store, link):
    store.comment(link.token, "Analyst", "On the first", VIEW)
    store.delete_version(link.token, link.secret, 1)
    assert_same_table(store.tables(link.token, 2)[0], cards())
    assert (list(store.open(link.token).history), count_rows(store, schema.entries)) == ([2], 0)
    with pytest.raises(VersionGoneError, match="Version 1 was deleted") as caught:
        store.comment(link.token, "Analyst", "Late", VIEW, version=1)
    assert caught.value.newest == 2
    with pytest.raises(FourfoldError, match="only version"):
        store.delete_version(link.token, link.secret, 2)
    assert store.open(link.token, 2).data == "stored"


def test_a_deleted_version_takes_its_own_table_and_its_number_with_it(store, link):
    store.add_version(link.token, snapshot(), noise(5), secret=link.secret)
    store.delete_version(link.token, link.secret, 3)
    assert count_rows(store, schema.tables) == 1
    assert store.add_version(link.token, snapshot(), data_from=2) == 4
    store.delete(link.token, link.secret)
    with pytest.raises(ReviewGoneError):
        store.open(link.token, 4)
    assert count_rows(store, schema.tables) == 0


def test_an_author_keeps_their_own_reshare_and_chooses_for_those_of_others(store):
    author = store.used_by(Visitor(browser="home"))
    token = author.create(snapshot(), cards()).token
    own, theirs = (person.create(snapshot(), cards(), parent=token).token for person in (author, store))
    assert (author.open(token).reshares, store.open(token).reshares) == (1, 0)
    author.delete(token, take_back=False)
    assert [store.open(each).data for each in (own, theirs)] == ["stored", "stored"]


def damage(store, table, document, **which):
    with store.database.transaction(write=True) as connection:
        connection.execute(table.update().filter_by(**which).values(document=document))


@pytest.mark.parametrize("document", ['{"name": "Anal', "[]", '{"name": 3}', ""])
def test_one_damaged_comment_costs_only_itself(store, link, document):
    for text in ("Before", "Damaged", "After"):
        store.comment(link.token, "Analyst", text, VIEW)
    damage(store, schema.entries, document, number=store.poll(link.token) - 1)
    review = store.open(link.token)
    assert [each.text for each in review.comments] == ["Before", "After"]
    assert [(note.excerpts[0], note.figures) for note in review.notes] == [("comment", {"entries": 1})]


def test_the_approval_of_a_damaged_decision_goes_to_no_other(store, link):
    for model in ("qda", "lda"):
        store.decide(link.token, "Manager", model, 0.2, "Simplest")
    number = store.poll(link.token)
    store.sign_off(link.token, "Auditor", store.open(link.token).decision, True)
    damage(store, schema.entries, "{", number=number)
    review = store.open(link.token)
    assert (review.decision.model, review.decision.status) == ("qda", "open")
    assert (review.notes[0].code, review.notes[0].excerpts[0]) == ("unreadable_entries", "decision")


def test_a_damaged_version_leaves_the_others(store, link):
    damage(store, schema.versions, "{", number=2)
    (note,) = store.open(link.token, 1).notes
    assert (note.code, note.excerpts[0], note.figures) == ("unreadable_entries", "version", {"entries": 1})
    with refused(code="unreadable_version"):
        store.open(link.token, 2)
