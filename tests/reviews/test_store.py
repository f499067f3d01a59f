from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest
import sqlalchemy as sa

from engine.errors import FourfoldError
from engine.reviews import schema
from engine.reviews.bundle import Bundle, read_bundle
from engine.reviews.quotas import Quotas
from engine.reviews.records import fingerprint
from engine.reviews.store import Store
from engine.reviews.tokens import new_token
from engine.reviews.view import View
from tests.reviews.examples import (
    AWKWARD,
    FILE,
    HEADLINE,
    START,
    VIEW,
    assert_same_table,
    cards,
    comment,
    count_rows,
    decision,
    noise,
    snapshot,
)
from tests.said import refused


def test_a_review_outlives_the_process_that_made_it(store, database_url):
    shared = snapshot(title=AWKWARD, summary=AWKWARD + "\ud800", author=AWKWARD, files=[AWKWARD, "test.csv"])
    link = store.create(shared, cards(), noise(5))
    with Store(database_url) as other:
        review, (table, test) = other.open(link.token), other.tables(link.token)
    assert (review.snapshot, review.data, review.expires, review.decision) == (shared, "stored", None, None)
    assert_same_table(table, cards())
    assert_same_table(test, noise(5))


def test_a_settings_only_review_checks_the_recipients_file(store):
    link = store.create(snapshot())
    review = store.open(link.token)
    assert (review.data, review.digest, count_rows(store, schema.tables)) == ("file", None, 0)
    review.snapshot.check_file(fingerprint(FILE))
    with refused("cards.csv", code="wrong_file"):
        review.snapshot.check_file(fingerprint(FILE + b"\n"))
    with refused(code="wrong_file"):
        review.snapshot.check_file(fingerprint(FILE), test=True)
    with refused(code="data_file"):
        store.tables(link.token)


def test_only_a_sample_needs_neither_table_nor_fingerprint(store):
    assert store.open(store.create(snapshot(view=View(sample="iris"), fingerprints=())).token).data == "sample"
    with refused(code="no_table"):
        store.create(snapshot(fingerprints=()))


def test_a_large_table_is_put_together_from_its_pieces(store):
    token = store.create(snapshot(), noise(400_000)).token
    assert count_rows(store, schema.pieces) > 2
    assert_same_table(store.tables(token)[0], noise(400_000))


def test_the_same_table_is_stored_once(store):
    first, second = (store.open(store.create(snapshot(), cards()).token) for _ in range(2))
    assert first.digest == second.digest
    assert count_rows(store, schema.tables) == 1


def test_the_database_holds_no_token(store):
    link = store.create(snapshot(), cards())
    store.create(snapshot(), cards(), parent=link.token)
    store.comment(link.token, "Analyst", "First", VIEW)
    with store.database.transaction() as connection:
        dump = str([list(row) for table in schema.metadata.sorted_tables for row in connection.execute(table.select())])
    assert "Card defaults" in dump
    assert link.token[2:] not in dump
    assert link.secret[2:] not in dump


def test_columns_that_were_not_shared_leave_no_trace(store):
    settings = VIEW.settings.replace(
        types={"salary": "numeric"}, log=["salary", "balance"], columns=list(cards().kinds)
    )
    view = View("data", settings, {"data.column": "salary", "model": "lda"})
    shared = ["default", "balance", "학생", "grade"]
    link = store.create(snapshot(view=view), cards(), cards(), columns=reversed(shared))
    bundle = read_bundle(store.bundle_file(link.token))
    for table in (bundle.table, bundle.test):
        assert list(table.frame) == list(table.kinds) == shared
        assert [note.columns for note in table.notes] == [(), ("balance",)]
        assert table.spellings == {"grade": {1.0: "01", 2.0: "02"}}
    assert "salary" not in str(bundle.snapshot)
    assert (bundle.snapshot.view.settings.log, bundle.snapshot.view.controls) == (("balance",), (("model", "lda"),))


@pytest.mark.parametrize(
    ("columns", "message"), [(["default", "balance"], "without '학생'"), (["wage"], "no column"), ([], "at least one")]
)
def test_the_columns_must_be_enough_for_the_analysis(store, columns, message):
    with pytest.raises(FourfoldError, match=message):
        store.create(snapshot(), cards(), columns=columns)


def test_comments_and_decisions_keep_their_order_time_and_view(store, clock):
    token, other = store.create(snapshot()).token, store.create(snapshot()).token
    store.comment(token, AWKWARD, AWKWARD, VIEW)
    clock.advance(minutes=5)
    for model in ("lda", "qda", "lda"):
        store.decide(token, "Manager", model, 0.2, AWKWARD)
    store.comment(token, "Analyst", "Agreed", View("models"))
    review = store.open(token)
    assert review.comments == (
        comment(AWKWARD, AWKWARD, VIEW, START),
        comment("Analyst", "Agreed", View("models"), clock()),
    )
    assert [each.model for each in review.decisions] == ["lda", "qda", "lda"]
    assert review.decision == decision("Manager", "lda", 0.2, AWKWARD, clock())
    assert store.open(other).comments == ()


def test_polling_sees_each_change_without_reading_the_table(store):
    link = store.create(snapshot(), cards())
    statements = []
    sa.event.listen(store.database.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    seen = [store.poll(link.token)]
    store.comment(link.token, "Analyst", "First", VIEW)
    seen.append(store.poll(link.token))
    store.set_expiry(link.token, link.secret, START + timedelta(days=1))
    seen.append(store.poll(link.token))
    assert len(set(seen)) == 3
    assert seen[-1] == store.open(link.token).revision
    assert not any("parquet" in statement for statement in statements)


def test_only_the_author_deletes_or_sets_the_expiry(store):
    link, other = store.create(snapshot()), store.create(snapshot())
    assert store.is_author(link.token, link.secret)
    for secret in (None, link.token, other.secret, new_token()):
        assert not store.is_author(link.token, secret)
        with refused(code="not_author"):
            store.delete(link.token, secret)
        with refused(code="not_author"):
            store.set_expiry(link.token, secret, None)


@pytest.mark.parametrize(("expires", "message"), [(START, "in the past"), (datetime(2100, 1, 1), "time zone")])
def test_an_expiry_must_be_a_definite_time_to_come(store, expires, message):
    with pytest.raises(FourfoldError, match=message):
        store.create(snapshot(), expires=expires)


def test_a_bundle_becomes_a_review_with_its_history(store, clock):
    token = store.create(snapshot(version="0.0.9"), cards()).token
    store.comment(token, "Analyst", AWKWARD, VIEW)
    store.decide(token, "Manager", "lda", 0.2, "Simplest")
    clock.advance(days=30)
    copy = store.create_from_bundle(read_bundle(store.bundle_file(token))).token
    assert store.open(copy) == store.open(token)
    store.comment(copy, "Auditor", "Later", VIEW)
    assert [each.name for each in store.open(copy).comments] == ["Analyst", "Auditor"]


def test_a_bundle_without_data_still_opens(store):
    link = store.create_from_bundle(Bundle(snapshot(fingerprints=())))
    assert "held none" in store.open(link.token).data_gone


def test_size_quotas(store):
    store.quotas = Quotas(table_bytes=20_000, total_bytes=25_000, document_bytes=2_000)
    with refused(code="table_too_large"):
        store.create(snapshot(), noise(5_000))
    with pytest.raises(FourfoldError, match="limit is 2,000"):
        store.create(snapshot(summary="x" * 3_000))
    first = store.create(snapshot(), noise(1_300, seed=1))
    with refused(code="store_full"):
        store.create(snapshot(), noise(1_300, seed=2))
    store.delete(first.token, first.secret)
    store.create(snapshot(), noise(1_300, seed=2))
    second = store.create(snapshot(), noise(1_300, seed=2))  # a table already held takes no more room
    with refused(code="store_full"):
        [store.comment(second.token, "Analyst", str(digit) * 1_500, VIEW) for digit in range(10)]


def test_count_quotas(store):
    store.quotas = Quotas(comments=1, decisions=1)
    token = store.create(snapshot()).token
    store.comment(token, "Analyst", "First", VIEW)
    store.decide(token, "Analyst", "lda", 0.5, "First")
    with pytest.raises(FourfoldError, match="at most 1 comment"):
        store.comment(token, "Analyst", "Second", VIEW)
    with pytest.raises(FourfoldError, match="at most 1 decision"):
        store.decide(token, "Analyst", "lda", 0.5, "Second")
    bundle = read_bundle(store.bundle_file(token))
    with pytest.raises(FourfoldError, match="at most 1 comment"):
        store.create_from_bundle(replace(bundle, comments=bundle.comments * 2))


def test_rate_quotas_pass_with_the_minute_and_never_stop_a_deletion(store, clock):
    store.quotas = Quotas(reviews_a_minute=2, entries_a_minute=2, writes_a_minute=5)
    busy, quiet = store.create(snapshot()), store.create(snapshot())
    with refused(code="too_frequent"):
        store.create(snapshot())
    for link, allowed in [(busy, 2), (quiet, 1)]:
        for number in range(allowed):
            store.comment(link.token, "Analyst", str(number), VIEW)
        with refused(code="too_frequent"):
            store.comment(link.token, "Analyst", "Again", VIEW)
    store.delete(quiet.token, quiet.secret)
    clock.advance(seconds=60)
    store.comment(busy.token, "Analyst", "Again", VIEW)
    assert len(store.open(busy.token).comments) == 3


def test_the_host_sets_the_size_quotas(monkeypatch):
    monkeypatch.setenv("FOURFOLD_STORE_MB", "5")
    assert Store().quotas == Quotas(total_bytes=5 * 2**20)
    monkeypatch.setenv("FOURFOLD_SHARED_TABLE_MB", "lots")
    with pytest.raises(FourfoldError, match=r"FOURFOLD_SHARED_TABLE_MB.*'lots'"):
        Store()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: comment("Analyst", "x" * 4_001, VIEW), "4,001 characters and the limit is 4,000"),
        (lambda: comment("Analyst", " \n", VIEW), "comment is empty"),
        (lambda: comment("", "Yes", VIEW), "name is empty"),
        (lambda: decision("Analyst", "forest", 0.5, "Best"), "no model"),
        (lambda: decision("Analyst", "lda", 1.5, "Best"), "threshold"),
        (lambda: snapshot(title=""), "title is empty"),
        (lambda: snapshot(files="cards.csv"), "'files' of this snapshot"),
        (lambda: snapshot(fingerprints=["abc"]), "'fingerprints.0' of this snapshot"),
        (lambda: snapshot(headline={"verdict": "None"}), "headline"),
        (lambda: snapshot(headline=HEADLINE | {"models": {"lda": {"auc": "high"}}}), "lda.auc.* valid number"),
    ],
)
def test_records_check_themselves(make, message):
    with pytest.raises(FourfoldError, match=message):
        make()


def test_a_headline_takes_numpy_numbers(store):
    headline = HEADLINE | {"rows": np.int64(4), "models": {"nb": {"auc": np.float32(0.5), "mcc": np.nan}}}
    stored = store.open(store.create(snapshot(headline=headline)).token).snapshot.headline
    assert stored == HEADLINE | {"models": {"nb": {"auc": 0.5, "mcc": None}}}
