"""What format 1 wrote, which every later version must open. Never regenerate the files: add a folder beside them."""

import json
import shutil
from pathlib import Path

import psycopg

from engine.reviews.bundle import read_bundle
from engine.reviews.failures import ReviewGoneError
from engine.reviews.links import parse_link
from engine.reviews.view import View
from engine.settings import Settings
from tests.reviews.examples import AWKWARD, START, VIEW, assert_same_table, cards, comment, decision, snapshot
from tests.said import refused

FOLDER = Path(__file__).parent / "format_1"
LINKS = json.loads((FOLDER / "links.json").read_text())


def assert_whole(bundle):
    assert bundle.snapshot == snapshot()
    assert bundle.comments == (comment("Analyst", AWKWARD, VIEW, START),)
    assert bundle.decisions == (
        decision("Manager", "qda", None, "First thought", START),
        decision("Manager", "lda", 0.2, "Simplest", START),
    )
    assert_same_table(bundle.table, cards())
    assert_same_table(bundle.test, cards())


def test_the_link_opens():
    settings = Settings(features=["a,b", "연체: ~&"], sample=500, priors={"No": 0.9, "Yes": 0.1}, threshold=0.2)
    settings = settings.replace(defaults_version=1)
    assert parse_link(LINKS["sample"]) == View("errors", settings, {"model": "lda", "errors.tab": "roc"}, "default")


def test_what_a_link_leaves_out_still_means_the_same():
    # Links, snapshots and bundles omit defaults. Whatever changes one asks `defaults_version` first.
    assert Settings.from_dict(json.loads((FOLDER / "defaults.json").read_text())) == Settings()


def test_the_bundle_opens():
    assert_whole(read_bundle((FOLDER / "review.fourfold").read_bytes()))


def test_the_database_opens_and_goes_on_working(database_url, store):
    if database_url.startswith("sqlite"):
        shutil.copyfile(FOLDER / "reviews.sqlite", database_url.removeprefix("sqlite:///"))
    else:
        with psycopg.connect(database_url) as connection:
            connection.execute((FOLDER / "postgres.sql").read_text())
    author, reshared, deleted = (parse_link(LINKS[name]) for name in ("author", "reshared", "deleted"))

    assert_whole(read_bundle(store.bundle_file(author.token)))
    assert store.open(reshared.token).expires.year == 2100
    with refused(code="deleted", error=ReviewGoneError):
        store.open(deleted.token)

    store.comment(reshared.token, "Auditor", "Years later", VIEW)
    store.delete(author.token, author.secret)
    review = store.open(reshared.token)
    assert (review.data, len(review.comments)) == ("deleted", 1)
