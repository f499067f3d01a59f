"""The tables and snapshots that the sharing tests pass around."""

from dataclasses import fields
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd

from engine.errors import Note
from engine.reviews.access import Account, Visitor
from engine.reviews.records import Comment, Decision, Snapshot, fingerprint
from engine.reviews.view import View
from engine.tables.table import Detected, Table

START = datetime(2026, 3, 1, 9, 30, tzinfo=UTC)
FILE = b"default,balance\nNo,729.5\n"
AWKWARD = "<b>*연체*</b> '; DROP TABLE fourfold_reviews; -- %s :name \\ \x00 😀"
# As the first format stored it.
VIEW = View("errors", {"target": "default", "features": ["balance", "학생"], "threshold": 0.2}, {"model": "lda"})
HEADLINE = {
    "verdict": "LDA ranks best.",
    "rows": 4,
    "target": "default",
    "models": {"lda": {"auc": 0.75, "precision": None}, "qda": {"auc": 0.5, "precision": 0.25}},
}


def account(role, domain="example.org", **claims):
    """What a sign-in provider says of someone, who is called by their role."""
    usual = {"iss": "https://provider.example", "sub": role, "name": role.capitalize(), "email": f"{role}@{domain}"}
    return usual | {"email_verified": True} | claims


def signed_in(store, *person, **claims):
    return store.used_by(Visitor(Account.from_claims(account(*person, **claims))))


class Clock:
    def __init__(self):
        self.time = START

    def __call__(self):
        return self.time

    def advance(self, **span):
        self.time += timedelta(**span)


def snapshot(**changes):
    values = {"title": "Card defaults", "view": VIEW, "headline": HEADLINE, "summary": "Which threshold?"}
    values |= {"author": "Analyst", "files": ["cards.csv"], "fingerprints": [fingerprint(FILE)]}
    return Snapshot(**values | {"version": "0.1.0", "created": START} | changes)


def comment(name="Analyst", text=AWKWARD, view=VIEW, created=START):
    return Comment(name=name, text=text, view=view, created=created)


def decision(name="Manager", model="lda", threshold=0.2, reason="Simplest", created=START):
    return Decision(name=name, model=model, threshold=threshold, reason=reason, created=created)


def cards():
    """A table with a column of every kind. The files in format_1 hold it, so it must not change."""
    frame = pd.DataFrame(
        {
            "default": pd.Categorical(["Yes", "No", None, "No"], categories=["Yes", "No"]),
            "balance": [729.5, np.nan, np.inf, 0.1 + 0.2],
            "학생": pd.Categorical(["예", "아니요", "예", "예"]),
            "grade": [1.0, 2.0, 1.0, 2.0],
            "salary": [1.5, 2.5, 1.5, 1.5],
            "opened": pd.Series(["2024-01-31", None, "1600-02-01", "2024-03-01"], dtype="datetime64[s]"),
            "remark": pd.Series(["late\x00twice", "", None, "<i>new</i>"], dtype="str"),
            "line": pd.Series(["A-1", "A-2", "A-3", "A-4"], dtype="str"),
        }
    )
    kinds = ["categorical", "numeric", "categorical", "numeric", "numeric", "date", "text", "identifier"]
    notes = (
        Note.of("skipped_lines", "{lines:blank line} was skipped.", lines=1),
        Note.of("skipped_lines", "Line {line} was left out: {written}.", line=9, written="Total,7000"),
        Note.of("missing_values", "{column} has {cells:blank}.", column="balance", cells=1),
        Note.of("missing_values", "{label} was read as a blank.", column="salary", label="confidential"),
        Note.of("duplicate", "{column} repeats {columns}.", column="grade", columns=["salary"]),
    )
    spellings = {"grade": {1.0: "01", 2.0: "02"}, "salary": {1.5: "1.50", 2.5: "2.50"}}
    detected = Detected("text", "cp949", ";", 1, ",")
    return Table(frame, dict(zip(frame, kinds, strict=True)), np.array([2, 3, 5, 6]), notes, detected, spellings)


def noise(rows, seed=0):
    """A table that does not compress."""
    frame = pd.DataFrame({"x": np.random.default_rng(seed).normal(size=rows)})
    return Table(frame, {"x": "numeric"}, np.arange(1, rows + 1))


def assert_same_table(found, expected):
    pd.testing.assert_frame_equal(found.frame, expected.frame, check_exact=True, check_index_type=True)
    np.testing.assert_array_equal(found.lines, expected.lines, strict=True)
    assert list(found.kinds.items()) == list(expected.kinds.items())
    # The first releases stored no more of a note than this.
    assert [(it.code, it.text, it.column) for it in found.notes] == [
        (it.code, it.text, it.column) for it in expected.notes
    ]
    for part in {field.name for field in fields(Table)} - {"frame", "lines", "notes"}:
        assert getattr(found, part) == getattr(expected, part)


def count_rows(store, table):
    with store.database.transaction() as connection:
        return len(connection.execute(table.select()).all())
