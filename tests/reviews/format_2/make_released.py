"""Writes the folder `released` beside this file. Run it once, from a checkout of commit 4b1bd1f:

PYTHONPATH=. python -m pytest -c /dev/null -p tests.databases --import-mode=importlib --rootdir=. THIS_FILE

The reviews are made through that commit's own dashboard, as an author and a colleague would make them.
"""

import json
import shutil
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest
from engine.sharing import link_query
from engine.sharing.store import Store

from tests.app import go_to, open_page, upload
from tests.generate import loans
from tests.ui import reviewing as ui

FOLDER = Path(__file__).parent / "released"
AUTHOR, COLLEAGUE = ui.person("author"), ui.person("colleague")
# A text column of many small levels, which that commit took as a feature when none were named.
BRANCHES = loans(1500).assign(branch=[f"Branch {i % 121 if i % 3 else i % 4}" for i in range(1500)])


def private_review():
    """Two versions without the column 'account', with signed comments, decisions and answers."""
    author = ui.choose(ui.press(ui.analyst(AUTHOR), "Share"), "Who can open it", "invited")
    ui.labelled(author.text_area, "Email addresses and domains").set_value(
        "colleague@example.org, clinic.example"
    ).run()
    link = ui.finish_sharing(author)
    colleague = ui.visit("errors", link, COLLEAGUE)
    ui.comment(ui.set_threshold(colleague, 0.6), "Stricter?")
    ui.decide(colleague, "First thought")
    ui.fill(ui.noticed(author), "sign_off", "Too few cases", "Send back", "")
    ui.decide(ui.noticed(colleague), "Simplest")
    ui.fill(ui.noticed(author), "sign_off", "", "Approve", "")
    author.session_state.workspace.change(validation="holdout")
    ui.share(author)
    ui.comment(author, "On a holdout")
    return link, ui.share(ui.visit("compare", link, COLLEAGUE), Share_it_as="A separate review")


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_write(kind, request, monkeypatch):
    url = request.getfixturevalue(f"{kind}_url")
    monkeypatch.setenv("FOURFOLD_DATABASE_URL", url)
    links = {"sample": ui.share(open_page("models", "iris")), "deleted": ui.share(open_page("models", "iris"))}
    links["settings"] = ui.share(ui.analyst(), What_to_share="Settings only")
    links["private"], links["reshared"] = private_review()
    branches = upload(ui.visit("data", browser="b" * 64), "branches.csv", BRANCHES.to_csv(index=False).encode())
    branches.session_state.workspace.change(target="late")
    links["branches"] = ui.share(go_to(branches, "compare"))
    ui.comment(branches, "By branch")
    with Store(url) as store:
        store.delete(links["deleted"].token, links["deleted"].secret)
        store.set_expiry(links["sample"].token, links["sample"].secret, datetime(2100, 1, 1, tzinfo=UTC))
        (FOLDER / "branches.fourfold").write_bytes(store.bundle_file(links["branches"].token))
    colleagues_store = ui.opened(ui.visit("review", links["private"], COLLEAGUE)).stored.store
    (FOLDER / "loans.fourfold").write_bytes(colleagues_store.bundle_file(links["private"].token, 1))
    (FOLDER / f"{kind}.json").write_text(json.dumps({name: link_query(each) for name, each in links.items()}, indent=1))
    if kind == "sqlite":
        shutil.copyfile(url.removeprefix("sqlite:///"), FOLDER / "reviews.sqlite")
    else:
        command = [request.getfixturevalue("postgres_server").programs / "pg_dump", "--inserts", "--no-owner", url]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
        kept = [line for line in lines if line and not line.startswith(("--", "\\", "SET ", "SELECT pg_catalog"))]
        (FOLDER / "postgres.sql").write_text("\n".join(kept) + "\n")
