"""Databases and bundles that released dashboards made (see format_*/make_released.py), opened by this code."""

import json
import secrets
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa

from engine.reviews import Audience, Visitor, parse_link, read_bundle, schema
from engine.reviews.failures import AccessRefusedError, ReviewGoneError
from engine.reviews.migrations import MIGRATIONS
from engine.reviews.store import Store
from tests.app import draws, go_to, words
from tests.reviews.examples import VIEW, assert_same_table, cards, signed_in, snapshot
from tests.ui.reviewing import opened, person, visit

FOLDERS = {number: Path(__file__).parent / f"format_{number}" / "released" for number in (1, 2)}


def restore_released(url, version=1):
    """Gives the author's links, by what each review holds."""
    folder = FOLDERS[version]
    kind = "sqlite" if url.startswith("sqlite") else "postgres"
    if kind == "sqlite":
        shutil.copyfile(folder / "reviews.sqlite", url.removeprefix("sqlite:///"))
    else:
        with psycopg.connect(url) as connection:
            connection.execute((folder / "postgres.sql").read_text())
    return {name: parse_link(query) for name, query in json.loads((folder / f"{kind}.json").read_text()).items()}


@pytest.fixture
def links(database_url):
    return restore_released(database_url)


def test_every_review_opens_whole_under_its_link_and_its_secret_link(links, store):
    assert "will be migrated" in store.database.describe()
    with ThreadPoolExecutor(4) as pool:  # all of them find it unmigrated
        reviews = dict(
            zip(links, pool.map(lambda link: store.open(link.token, link.version), links.values()), strict=True)
        )
    assert [each.data for each in reviews.values()] == ["sample", "file", "stored", "stored"]
    assert all(store.is_author(link.token, link.secret) for link in links.values())
    assert all((list(each.history), each.audience, each.notes) == ([1], Audience(), ()) for each in reviews.values())
    review, bundle = reviews["data"], read_bundle((FOLDERS[1] / "loans.fourfold").read_bytes())
    for said in (review, bundle):
        assert (said.comments[0].text, said.comments[0].view.settings.validation) == ("On a holdout?", "holdout")
        assert (said.decisions[0].name, said.decisions[0].signature, said.decisions[0].status) == (
            "Manager",
            None,
            "open",
        )
    assert review.snapshot.headline == bundle.snapshot.headline
    assert_same_table(store.tables(links["data"].token)[0], bundle.table)


def test_a_migrated_review_takes_versions_approvals_and_readers(links, store):
    link, author = links["data"], signed_in(store, "author")
    store.sign_off(link.token, "Auditor", store.open(link.token).decision, True)
    store.comment(link.token, "Auditor", "Later", VIEW)
    assert store.add_version(link.token, snapshot(), data_from=1) == 2
    author.set_audience(link.token, link.secret, Audience(kind="signed_in"))
    with pytest.raises(AccessRefusedError):
        store.open(link.token)
    assert store.open(links["reshared"].token).data == "restricted"
    review = author.open(link.token)
    assert (review.decision.status, len(review.comments), review.reshares) == ("approved", 2, 1)
    author.delete(link.token, take_back=False)
    assert store.open(links["reshared"].token).data == "stored"


def test_a_database_of_format_2_opens_whole(database_url, store):
    links, author, colleague = (
        restore_released(database_url, 2),
        signed_in(store, "author"),
        signed_in(store, "colleague"),
    )
    token = links["private"].token
    assert store.open(links["sample"].token).expires.year == 2100
    assert store.open(links["settings"].token).data == "file"
    assert store.is_author(links["settings"].token, links["settings"].secret)
    assert store.used_by(Visitor(browser="b" * 64)).is_author(links["branches"].token)
    with pytest.raises(ReviewGoneError):
        store.open(links["deleted"].token)
    with pytest.raises(AccessRefusedError):
        signed_in(store, "stranger").open(token)
    first, second = author.open(token, 1), signed_in(store, "nurse", "clinic.example").open(token, 2)
    assert first.audience.invited == ("colleague@example.org", "@clinic.example")
    assert (list(first.history), first.notes, first.reshares, first.authorship) == ([1, 2], (), 1, "account")
    assert (second.snapshot.view.settings.validation, second.comments[0].text) == ("holdout", "On a holdout")
    assert sorted(each.role for each in colleague.my_reviews()) == ["author", "invited"]
    bundle = read_bundle((FOLDERS[2] / "loans.fourfold").read_bytes())
    for said in (first, bundle):
        (comment,) = said.comments
        assert (comment.text, comment.view.settings.threshold) == ("Stricter?", 0.6)
        assert comment.signature.address == "colleague@example.org"
        assert [(each.reason, each.status) for each in said.decisions] == [
            ("First thought", "sent back"),
            ("Simplest", "approved"),
        ]
    assert first.snapshot.headline == bundle.snapshot.headline
    assert list(bundle.table.kinds) == ["income", "ratio", "region", "late"]
    assert_same_table(colleague.tables(links["reshared"].token)[0], bundle.table)
    branches = read_bundle((FOLDERS[2] / "branches.fourfold").read_bytes())
    assert_same_table(store.tables(links["branches"].token)[0], branches.table)
    colleague.withdraw_comment(token, None, 0, version=1)
    assert author.open(token, 1).comments[0].withdrawn_by == "writer"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("version", "name", "comment"),
    [(1, "data", "On a holdout?"), (2, "private", "Stricter?"), (2, "branches", "By branch")],
)
def test_the_dashboard_gives_a_released_review_the_figures_that_it_was_shared_with(
    sqlite_url, monkeypatch, version, name, comment
):
    monkeypatch.setenv("FOURFOLD_DATABASE_URL", sqlite_url)
    app = visit("compare", restore_released(sqlite_url, version)[name], person("author"))
    assert draws(app)
    assert comment in words(go_to(app, "review"))
    assert opened(app).review.authorship
    found = app.session_state.workspace.comparison().scored
    for model, figures in opened(app).review.snapshot.headline["models"].items():
        assert found[model].auc_within_folds == pytest.approx(figures["auc_within_folds"])


def shape(connection):
    inspector = sa.inspect(connection)
    parts = (inspector.get_columns, inspector.get_indexes, inspector.get_foreign_keys, inspector.get_pk_constraint)
    return {name: [repr(part(name)) for part in parts] for name in inspector.get_table_names()}


@pytest.mark.parametrize("version", MIGRATIONS)
def test_each_migration_gives_the_shape_that_the_next_release_made(database_url, store, version):
    restore_released(database_url, version)
    with store.database.engine.begin() as connection:
        for statement in MIGRATIONS[version]:
            connection.exec_driver_sql(statement)
        migrated = shape(connection)
        schema.metadata.drop_all(connection)
    if version + 1 == schema.SCHEMA_VERSION:
        store.purge()
    else:
        restore_released(database_url, version + 1)
    with store.database.engine.connect() as connection:
        assert shape(connection) == migrated


@pytest.mark.parametrize("migrated", [False, True])
def test_another_role_with_every_grant_sees_no_row_and_can_write_none(postgres_server, postgres_url, migrated):
    """As Supabase's public API is. The app's own role is no administrator here, as it is none there."""
    owner, public = (f"{name}_{secrets.token_hex(4)}" for name in ("app", "anon"))
    url = sa.make_url(postgres_url)
    postgres_server.execute(f"CREATE ROLE {owner} LOGIN PASSWORD 'hush'; CREATE ROLE {public} ADMIN {owner}")
    postgres_server.execute(f"ALTER DATABASE {url.database} OWNER TO {owner}")
    address = url.set(username=owner, password="hush").render_as_string(hide_password=False)
    if migrated:
        restore_released(address)
    with Store(address) as store:
        token = signed_in(store, "author").create(snapshot(), cards()).token
        assert_same_table(store.tables(token)[0], cards())
    with psycopg.connect(address) as connection:
        connection.execute(f"GRANT ALL ON ALL TABLES IN SCHEMA public TO {public}; SET ROLE {public}")
        query = "SELECT tablename, rowsecurity FROM pg_tables WHERE schemaname = 'public'"
        assert dict(connection.execute(query).fetchall()) == dict.fromkeys(schema.metadata.tables, True)
        assert not any(connection.execute(f"SELECT * FROM {name}").fetchall() for name in schema.metadata.tables)
        with pytest.raises(psycopg.errors.InsufficientPrivilege, match="row-level security"):
            connection.execute("INSERT INTO fourfold_writes (time) VALUES (0)")
