import random
from datetime import timedelta

import pytest

from engine.reviews import schema
from engine.reviews.failures import ReviewGoneError
from engine.reviews.parquet import table_to_parquet
from engine.reviews.quotas import Quotas
from engine.reviews.store import Store
from engine.reviews.tokens import new_token
from tests.reviews.examples import START, VIEW, assert_same_table, cards, count_rows, noise, snapshot
from tests.said import refused

TOMORROW = START + timedelta(days=1)


@pytest.fixture(params=["deleted", "expired"])
def reason(request):
    return request.param


def end(store, clock, link, reason):
    if reason == "deleted":
        store.delete(link.token, link.secret)
    else:
        store.set_expiry(link.token, link.secret, clock() + timedelta(hours=1))
        clock.advance(hours=1)


def test_a_removed_review_leaves_only_the_reason(store, clock, reason):
    link = store.create(snapshot(), cards(), noise(5))
    store.comment(link.token, "Analyst", "First", VIEW)
    end(store, clock, link, reason)
    for call in (store.poll, store.open, store.tables, lambda token: store.comment(token, "Analyst", "Late", VIEW)):
        with pytest.raises(ReviewGoneError, match=f"{reason}.* on 1 March 2026"):
            call(link.token)
    assert not any(
        count_rows(store, table)
        for table in (schema.reviews, schema.versions, schema.tables, schema.pieces, schema.entries)
    )


def test_a_truncated_token_is_told_from_an_unknown_one(store):
    with refused(code="damaged_link"):
        store.open(store.create(snapshot()).token[:-1])
    with refused(code="unknown", error=ReviewGoneError):
        store.open(new_token())


def test_reshared_snapshots_lose_the_data_and_keep_their_comments(store, clock, reason):
    original = store.create(snapshot(), cards())
    child = store.create(snapshot(), cards(), noise(5), parent=original.token)
    grandchild = store.create(snapshot(), cards(), columns=["default", "balance", "학생"], parent=child.token)
    store.comment(grandchild.token, "Analyst", "Still here", VIEW)
    seen = store.poll(grandchild.token)
    end(store, clock, original, reason)
    for link in (child, grandchild):
        review = store.open(link.token)
        assert (review.data, review.digest, review.snapshot) == (reason, None, snapshot())
        with refused(code=f"data_{reason}"):
            store.tables(link.token)
    assert [comment.text for comment in review.comments] == ["Still here"]
    assert review.revision != seen
    assert count_rows(store, schema.tables) == 0


def test_the_same_table_uploaded_by_someone_else_stays(store, clock, reason):
    mine, settings_only = store.create(snapshot(), cards()), store.create(snapshot())
    theirs = store.create(snapshot(), noise(5), cards())
    recipients = store.create(snapshot(), cards(), parent=settings_only.token)
    end(store, clock, mine, reason)
    end(store, clock, settings_only, reason)
    assert_same_table(store.tables(theirs.token)[1], cards())
    assert_same_table(store.tables(recipients.token)[0], cards())


def test_deleting_a_reshared_snapshot_spares_its_source_and_siblings(store):
    original = store.create(snapshot(), cards())
    child, sibling = (store.create(snapshot(), cards(), parent=original.token) for _ in range(2))
    grandchild = store.create(snapshot(), cards(), parent=child.token)
    store.delete(child.token, child.secret)
    assert [store.open(link.token).data for link in (original, sibling, grandchild)] == ["stored", "stored", "deleted"]


def test_data_that_was_taken_back_cannot_be_shared_from_an_open_page(store, clock, reason):
    original = store.create(snapshot(), cards())
    child = store.create(snapshot(), cards(), parent=original.token)
    end(store, clock, original, reason)
    for link in (original, child):
        with refused(code="data_taken_back"):
            store.create(snapshot(), cards(), parent=link.token)
    assert store.open(store.create(snapshot(), parent=original.token).token).data == "file"


def test_the_author_can_move_or_lift_the_expiry(store, clock):
    moved, lifted, left = (store.create(snapshot(), expires=TOMORROW) for _ in range(3))
    store.set_expiry(moved.token, moved.secret, TOMORROW + timedelta(days=7))
    store.set_expiry(lifted.token, lifted.secret, None)
    clock.advance(days=2)
    assert store.purge() == 1
    assert [store.open(link.token).expires for link in (moved, lifted)] == [TOMORROW + timedelta(days=7), None]
    with pytest.raises(ReviewGoneError, match="expired on 2 March 2026"):
        store.set_expiry(left.token, left.secret, None)


def test_removed_bytes_leave_the_sqlite_file(tmp_path, clock, reason):
    def on_disk():
        return b"".join(path.read_bytes() for path in (tmp_path / "reviews").iterdir())

    table, choose = noise(20_000), random.Random(0)
    piece = table_to_parquet(table)[50_000:50_032]
    with Store(quotas=Quotas(entries_a_minute=200), clock=clock) as store:
        doomed, kept = store.create(snapshot(title="embargoed"), table), store.create(snapshot(), cards())
        for turn in range(60):  # interleaved, so that rows of both move between pages
            for link, word in [(doomed, "embargoed "), (kept, "public ")]:
                store.comment(link.token, "Analyst", word * choose.randint(1, 60) + str(turn), VIEW)
        assert piece in on_disk()
        assert b"embargoed" in on_disk()
        end(store, clock, doomed, reason)
        assert len(store.open(kept.token).comments) == 60
    assert piece not in on_disk()
    assert b"embargoed" not in on_disk()
