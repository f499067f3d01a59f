"""Writes the folder `changed_defaults` beside this file. Run it once, as make_released.py says.

Its table is one for which later defaults choose another positive class, other folds and other features.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from engine.sharing import link_query
from engine.sharing.store import Store

import engine
from tests.app import go_to, upload
from tests.generate import loans
from tests.ui import reviewing as ui

FOLDER = Path(__file__).parent / "changed_defaults"


def table():
    rows = loans(900).round(3)
    rows["late"] = rows.late.map({"no": "Bad", "yes": "Good"})  # 'Good' is the rarer
    rows["branch"] = [f"Branch {i % 121 if i % 3 else i % 4}" for i in range(900)]
    rows["trade"] = np.resize(["0012", "0340", "0005", "0077", "0901"], 900)
    rows["years"] = np.resize(["<1", "2", "3", "5", "8", "10+", "4"], 900)
    return pd.concat([rows, rows[rows.late == "Good"].iloc[:100]]).sample(frac=1, random_state=0)


def test_write(sqlite_url, monkeypatch):
    monkeypatch.setenv("FOURFOLD_DATABASE_URL", sqlite_url)
    FOLDER.mkdir()
    (path := FOLDER / "loans.csv").write_bytes(table().to_csv(index=False).encode())
    links = {}
    for name, choices in {"data": {}, "settings": {"What_to_share": "Settings only"}}.items():
        app = upload(ui.visit("data"), path.name, path.read_bytes())
        app.session_state.workspace.change(target="late")
        links[name] = ui.share(go_to(app, "compare"), **choices)
    with Store(sqlite_url) as store:
        for name, link in links.items():
            (FOLDER / f"{name}.fourfold").write_bytes(store.bundle_file(link.token))
    shutil.copyfile(sqlite_url.removeprefix("sqlite:///"), FOLDER / "reviews.sqlite")
    result = engine.compare(path, "late", models=["lda"])
    (model := engine.FittedModel.from_comparison(result, "lda")).save(FOLDER / "lda.json")
    answer = {
        "links": {name: link_query(link) for name, link in links.items()},
        "positive": result.positive,
        "features": result.to_dict()["features"],
        "folds": result.evaluated.positions.tolist(),  # the rows, fold by fold
        "scores": model.predict(path)["lda:Good"].round(9).tolist()[:40],
    }
    (FOLDER / "answer.json").write_text(json.dumps(answer))
