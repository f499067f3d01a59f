"""Where the database is, and what happens when it fails."""

import os
import secrets
import socket
import traceback

import psycopg
import pytest
import sqlalchemy as sa

from engine.errors import FourfoldError
from engine.reviews import database, location, schema
from engine.reviews.diagnosis import diagnose
from engine.reviews.failures import DatabaseUnavailableError, ReviewGoneError
from engine.reviews.location import storage_lasts
from engine.reviews.store import Store
from tests.reviews.examples import VIEW, cards, count_rows, noise, snapshot
from tests.said import refused


def everything_shown(caught, caplog):
    return "".join(traceback.format_exception(caught.value)) + caplog.text


def test_nothing_is_written_until_something_is_shared(tmp_path):
    store = Store()
    assert not (tmp_path / "reviews").exists()
    store.create(snapshot())
    assert os.name == "nt" or (tmp_path / "reviews" / "reviews.sqlite").stat().st_mode & 0o077 == 0


def test_the_default_is_the_users_data_folder(tmp_path, monkeypatch):
    monkeypatch.delenv("FOURFOLD_DATA_DIR")
    monkeypatch.setattr("platformdirs.user_data_dir", lambda name, appauthor: tmp_path / name)
    assert database.database_url().database == str(tmp_path / "fourfold" / "reviews.sqlite")


@pytest.mark.parametrize("scheme", ["postgres", "postgresql", "postgresql+psycopg2"])
def test_the_environment_chooses_postgres(postgres_url, monkeypatch, scheme):
    monkeypatch.setenv("FOURFOLD_DATABASE_URL", postgres_url.replace("postgresql", scheme))
    with Store() as writer, Store(postgres_url) as reader:
        assert reader.open(writer.create(snapshot()).token).snapshot.title == "Card defaults"


@pytest.mark.parametrize(
    "url",
    [
        "hush",
        "mysql://u:hush@127.0.0.1/x",
        "postgres://u:hush",
        "postgres://u:a@hush@127.0.0.1/x",
        "postgres://u:a@127.0.0.1?hush=1@127.0.0.1/x",
        "sqlite://",
    ],
)
def test_a_wrong_address_is_explained_and_not_repeated(url, caplog):
    with pytest.raises(DatabaseUnavailableError, match="postgresql://") as caught:
        Store(url)
    assert "hush" not in everything_shown(caught, caplog)


@pytest.mark.parametrize("wrong", [{"password": "hush"}, {"database": "absent"}])
def test_a_refused_login_shows_no_credentials(postgres_url, caplog, wrong):
    url = sa.make_url(postgres_url).set(**wrong)
    address = url.render_as_string(hide_password=False)
    with Store(address) as store, pytest.raises(DatabaseUnavailableError, match="refused") as caught:
        store.create(snapshot())
    assert not any(part in everything_shown(caught, caplog) for part in (url.password, url.username, url.host))


def test_a_store_recovers_when_the_server_comes_back(postgres_server, postgres_url, caplog):
    with Store(postgres_url) as store:
        token = store.create(snapshot()).token
        postgres_server.stop()
        try:
            with pytest.raises(DatabaseUnavailableError, match="cannot be reached") as caught:
                store.comment(token, "Analyst", "Kept", VIEW)
        finally:
            postgres_server.start()
        store.comment(token, "Analyst", "Kept", VIEW)
        assert len(store.open(token).comments) == 1
    assert postgres_server.password not in everything_shown(caught, caplog)


def test_a_server_that_never_answers_is_given_up_on():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"postgresql://u:p@127.0.0.1:{silent.getsockname()[1]}/x"
        with Store(url) as store, pytest.raises(DatabaseUnavailableError, match="cannot be reached"):
            store.create(snapshot())


def test_a_dropped_idle_connection_goes_unnoticed(postgres_server, postgres_url):
    with Store(postgres_url) as store:
        token = store.create(snapshot()).token
        with store.database.transaction() as connection:
            backend = connection.scalar(sa.select(sa.func.pg_backend_pid()))
        postgres_server.execute(f"SELECT pg_terminate_backend({backend}, 10000)")
        store.comment(token, "Analyst", "After lunch", VIEW)
        assert len(store.open(token).comments) == 1


def test_a_connection_that_drops_during_a_transaction_is_named(postgres_server, postgres_url):
    def lose_the_connection():
        with store.database.transaction() as connection:
            backend = connection.scalar(sa.select(sa.func.pg_backend_pid()))
            postgres_server.execute(f"SELECT pg_terminate_backend({backend}, 10000)")
            connection.execute(schema.reviews.select())

    with Store(postgres_url) as store, pytest.raises(DatabaseUnavailableError) as caught:
        lose_the_connection()
    assert "dropped" in caught.value.diagnosis


def test_a_server_with_no_connection_left_is_named(postgres_server, postgres_url):
    role = f"app_{secrets.token_hex(4)}"
    postgres_server.execute(f"CREATE ROLE {role} LOGIN PASSWORD 'hush' CONNECTION LIMIT 0")
    url = sa.make_url(postgres_url).set(username=role, password="hush").render_as_string(hide_password=False)
    with Store(url) as store, pytest.raises(DatabaseUnavailableError) as caught:
        store.create(snapshot())
    assert "too many clients" in caught.value.diagnosis


@pytest.mark.parametrize(
    ("reported", "cause"),
    [
        ("consuming input failed: SSL connection has been closed unexpectedly", "dropped"),
        ("connection failed: SSL SYSCALL error: EOF detected", "dropped"),
        ("SSL error: unexpected eof while reading", "dropped"),
        ("server closed the connection unexpectedly", "dropped"),
        ("FATAL:  sorry, too many clients already", "too many clients"),
        ("FATAL:  remaining connection slots are reserved for roles with the SUPERUSER attribute", "too many clients"),
        ("FATAL:  no more connections allowed (max_client_conn)", "too many clients"),
        ("SSL error: certificate verify failed", "TLS"),
    ],
)
def test_the_drivers_words_give_the_cause(reported, cause):
    assert cause in diagnose(psycopg.OperationalError(reported), in_file=False).diagnosis


def test_a_commit_whose_answer_was_lost_is_not_doubled(store, monkeypatch):
    token, dialect = store.create(snapshot()).token, store.database.engine.dialect

    def commit_then_fail(connection):
        connection.commit()
        raise dialect.dbapi.OperationalError("the connection was lost")

    with monkeypatch.context() as patch:
        patch.setattr(dialect, "do_commit", commit_then_fail)
        with pytest.raises(DatabaseUnavailableError):
            store.comment(token, "Analyst", "Once", VIEW)
    assert len(store.open(token).comments) == 1
    store.comment(token, "Analyst", "Once", VIEW)
    assert len(store.open(token).comments) == 1


def fill(store):
    """Make the database itself report a full disk at the next large table."""
    engine = store.database.engine
    if engine.name == "sqlite":
        sa.event.listen(engine, "connect", lambda connection, _: connection.execute("PRAGMA max_page_count = 60"))
        return
    with engine.begin() as connection:
        connection.exec_driver_sql(
            "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;"
            "CREATE TRIGGER no_room BEFORE INSERT ON fourfold_tables EXECUTE FUNCTION no_room()"
        )


def test_a_full_database_says_so_and_can_still_be_read_and_emptied(store):
    link = store.create(snapshot(), cards())
    fill(store)
    with pytest.raises(DatabaseUnavailableError, match="is full"):
        store.create(snapshot(), noise(100_000))
    assert (store.open(link.token).data, count_rows(store, schema.reviews)) == ("stored", 1)
    store.delete(link.token, link.secret)
    assert count_rows(store, schema.tables) == 0


def test_a_writer_does_not_wait_for_ever(database_url, monkeypatch):
    monkeypatch.setattr(database, "LOCK_SECONDS", 0.05)
    with Store(database_url) as store:
        token = store.create(snapshot()).token
        with store.database.transaction(write=True):
            assert store.poll(token) == store.open(token).revision
            with pytest.raises(DatabaseUnavailableError, match="busy"):
                store.comment(token, "Analyst", "Waiting", VIEW)


def test_a_sqlite_file_that_is_damaged_unreachable_or_wiped(tmp_path):
    file = tmp_path / "store.sqlite"
    store = Store(f"sqlite:///{file}")
    token = store.create(snapshot()).token
    file.write_bytes(b"not a database" * 100)
    with pytest.raises(DatabaseUnavailableError, match="damaged"):
        store.open(token)
    with pytest.raises(DatabaseUnavailableError, match="cannot be opened"):
        Store(f"sqlite:///{file}/below.sqlite").open(token)
    file.unlink()
    with refused(code="unknown", error=ReviewGoneError):
        store.open(token)


def test_a_newer_schema_is_refused_by_running_and_new_processes(store, database_url):
    token = store.create(snapshot()).token
    with store.database.transaction(write=True) as connection:
        connection.execute(schema.schema_version.update().values(version=schema.SCHEMA_VERSION + 1))
    with Store(database_url) as fresh:
        for each in (store, fresh):
            with pytest.raises(FourfoldError, match="newer version"):
                each.comment(token, "Analyst", "No", VIEW)


def test_a_migration_runs_whole_or_not_at_all(store, database_url, monkeypatch):
    token, version = store.create(snapshot()).token, schema.SCHEMA_VERSION
    statements = ["ALTER TABLE fourfold_reviews ADD COLUMN team TEXT", "not SQL"]
    monkeypatch.setattr(schema, "SCHEMA_VERSION", version + 1)
    monkeypatch.setitem(schema.MIGRATIONS, version, statements)
    with Store(database_url) as newer:
        with pytest.raises(DatabaseUnavailableError):
            newer.open(token)
        statements.pop()
        assert newer.open(token).snapshot == snapshot()
        with newer.database.transaction() as connection:
            assert schema.stored_version(connection) == version + 1


def test_storage_does_not_last_on_a_short_lived_disk(tmp_path, monkeypatch):
    for name in (*location._SHORT_LIVED_HOSTS, "FOURFOLD_DISK_LASTS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(location, "_COMMUNITY_CLOUD_APPS", tmp_path.resolve())
    assert storage_lasts()
    monkeypatch.chdir(tmp_path)
    assert not storage_lasts()
    assert storage_lasts("postgres://127.0.0.1/reviews")
    monkeypatch.setenv("FOURFOLD_DISK_LASTS", "yes")
    assert storage_lasts()
