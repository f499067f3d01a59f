"""The statements that turn version n of the review database into n + 1, on SQLite and PostgreSQL alike.

Once released, a step is never edited, and it names nothing in schema.py, which describes only the newest version.
"""

MIGRATIONS: dict[int, tuple[str, ...]] = {
    # Each review becomes its own version 1. SQLite cannot drop a column that has a foreign key, so two are rebuilt.
    1: (
        "CREATE TEMPORARY TABLE earlier_entries AS SELECT * FROM fourfold_entries",
        "CREATE TEMPORARY TABLE earlier_reviews AS SELECT * FROM fourfold_reviews",
        "DROP TABLE fourfold_entries",
        "DROP TABLE fourfold_reviews",
        """CREATE TABLE fourfold_reviews (
            id VARCHAR(64) NOT NULL PRIMARY KEY,
            secret VARCHAR(64),
            token VARCHAR(64),
            audience TEXT,
            parent VARCHAR(64),
            expires BIGINT,
            revision INTEGER NOT NULL,
            last_version INTEGER NOT NULL
        )""",
        """CREATE TABLE fourfold_versions (
            review VARCHAR(64) NOT NULL,
            number INTEGER NOT NULL,
            data VARCHAR(16) NOT NULL,
            table_digest VARCHAR(64),
            test_digest VARCHAR(64),
            size BIGINT NOT NULL,
            document TEXT NOT NULL,
            PRIMARY KEY (review, number),
            FOREIGN KEY (review) REFERENCES fourfold_reviews (id),
            FOREIGN KEY (table_digest) REFERENCES fourfold_tables (digest),
            FOREIGN KEY (test_digest) REFERENCES fourfold_tables (digest)
        )""",
        """CREATE TABLE fourfold_entries (
            review VARCHAR(64) NOT NULL,
            number INTEGER NOT NULL,
            version INTEGER NOT NULL,
            kind VARCHAR(16) NOT NULL,
            submission VARCHAR(64),
            document TEXT NOT NULL,
            PRIMARY KEY (review, number),
            FOREIGN KEY (review) REFERENCES fourfold_reviews (id)
        )""",
        """CREATE TABLE fourfold_members (
            review VARCHAR(64) NOT NULL,
            role VARCHAR(16) NOT NULL,
            "key" VARCHAR(64) NOT NULL,
            PRIMARY KEY (review, role, "key"),
            FOREIGN KEY (review) REFERENCES fourfold_reviews (id)
        )""",
        "CREATE INDEX ix_fourfold_reviews_parent ON fourfold_reviews (parent)",
        "CREATE INDEX ix_fourfold_reviews_expires ON fourfold_reviews (expires)",
        "CREATE INDEX ix_fourfold_versions_table_digest ON fourfold_versions (table_digest)",
        "CREATE INDEX ix_fourfold_versions_test_digest ON fourfold_versions (test_digest)",
        'CREATE INDEX ix_fourfold_members_key ON fourfold_members ("key")',
        """INSERT INTO fourfold_reviews (id, secret, parent, expires, revision, last_version)
        SELECT id, secret, parent, expires, revision, 1 FROM earlier_reviews""",
        """INSERT INTO fourfold_versions (review, number, data, table_digest, test_digest, size, document)
        SELECT id, 1, data, table_digest, test_digest, size, document FROM earlier_reviews""",
        """INSERT INTO fourfold_entries (review, number, version, kind, submission, document)
        SELECT review, number, 1, kind, submission, document FROM earlier_entries""",
        "DROP TABLE earlier_reviews",
        "DROP TABLE earlier_entries",
    ),
    # A repeated entry is told by its words, and whoever wrote a comment can withdraw it. A review knows what it shares.
    2: (
        "ALTER TABLE fourfold_entries RENAME COLUMN submission TO browser",
        "UPDATE fourfold_entries SET browser = NULL",
        "ALTER TABLE fourfold_reviews ADD COLUMN shared_columns TEXT",
    ),
}
