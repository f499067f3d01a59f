"""Writes the folder `released` beside this file. Run it once, from a checkout of commit d35ce02:

PYTHONPATH=. python -m pytest -c /dev/null -p tests.databases --rootdir=. THIS_FILE

The reviews are made through that commit's own dashboard, as an author and a colleague would make them.
"""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from engine.sharing.bundle import write_bundle
from engine.sharing.links import link_query
from engine.sharing.store import Store

from tests.app import go_to, open_address, open_page, upload
from tests.generate import loans

FOLDER = Path(__file__).parent / "released"
DATA = loans().assign(account=[f"AC-{7000 + i}" for i in range(240)]).to_csv(index=False).encode()


def press(app, label):
    return next(button for button in app.button if button.label == label).click().run()


def share(app, settings_only=False):
    press(app, "Share")
    if settings_only:
        next(radio for radio in app.radio if radio.label == "Share").set_value("Settings only").run()
    press(app, "Create the link")
    del app.session_state["sharing"]
    return app.session_state.workspace.opened.link


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_write(kind, request, monkeypatch):
    url = request.getfixturevalue(f"{kind}_url")
    monkeypatch.setenv("FOURFOLD_DATABASE_URL", url)
    links = {"sample": share(open_page("models", "iris"))}
    links["settings"] = share(upload(open_page("data"), "loans.csv", DATA), settings_only=True)
    author = go_to(upload(open_page("data"), "loans.csv", DATA), "errors")
    links["data"] = link = share(author.slider(key="setting.threshold").set_value(0.3).run())
    colleague = open_address("errors", link_query(link.public))
    colleague.session_state.workspace.change(validation="holdout")
    links["reshared"] = share(colleague.run())
    with Store(url) as store:
        store.comment(link.token, "Analyst", "On a holdout?", colleague.session_state.workspace.view())
        store.decide(link.token, "Manager", "lda", 0.3, "Simplest")
        (FOLDER / "loans.fourfold").write_bytes(write_bundle(store.bundle(link.token)))
    (FOLDER / f"{kind}.json").write_text(json.dumps({name: link_query(each) for name, each in links.items()}, indent=1))
    if kind == "sqlite":
        shutil.copyfile(url.removeprefix("sqlite:///"), FOLDER / "reviews.sqlite")
    else:
        command = [request.getfixturevalue("postgres_server").programs / "pg_dump", "--inserts", "--no-owner", url]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
        kept = [line for line in lines if line and not line.startswith(("--", "\\", "SET ", "SELECT pg_catalog"))]
        (FOLDER / "postgres.sql").write_text("\n".join(kept) + "\n")
