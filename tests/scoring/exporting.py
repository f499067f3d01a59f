"""Random raw tables, and running a model's exported files on their rows."""

import io
from contextlib import closing
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest

import engine
from engine.scoring import export_python, export_sql, export_workbook, from_json, score_file, to_json
from engine.settings import Settings
from tests.expressions import spreadsheet
from tests.expressions.targets import TABLE, connect, run_python, run_query

EXPORTS = ["python", "sqlite", "duckdb", "postgres", pytest.param("excel", marks=pytest.mark.slow)]
PLACES, MEDIA = ["Öst", "Väst", "Hunter's Bay", "서울"], ["radio", "TV", "Télé", "web site"]


def day(signal):
    return pd.Timestamp("2021-03-01") + pd.Timedelta(days=round(200 * signal))


def place(signal, random):
    label = PLACES[int(np.clip(signal + 2, 0, 3))]
    return random.choice([label, label.lower(), label.upper(), f" {label}", f"{label}."], p=[0.8, *[0.05] * 4]).item()


def answers(signal, random):
    return ";".join(it for k, it in enumerate(MEDIA) if random.random() < 0.4 + 0.2 * signal * (-1) ** k) or None


# From a normal signal to a cell as a database stores it, and from that to the cell as a file writes it.
KINDS = {
    "plain": (lambda signal, _: round(signal, 2), str),
    "percent": (lambda signal, _: round(0.05 + 0.9 / (1 + np.exp(-signal)), 3), "{:.1%}".format),
    "money": (lambda signal, _: round(float(np.exp(7 + signal / 2)), 2), "${:,.2f}".format),
    "coded": (lambda signal, random: -999 if random.random() < 0.05 else round(40 + 9 * signal), str),
    "place": (place, str),
    "town": (lambda signal, _: f"Town {int(abs(signal) ** 2 * 6)}", str),
    "truth": (lambda signal, _: signal > 0, str),
    "flag": (lambda signal, _: int(signal > 0), str),
    "two rates": (lambda signal, _: 0.125 if signal > 0 else 0.05, "{:.1%}".format),
    "tick": (lambda signal, _: "x" if signal > 0.3 else None, str),
    "answers": (answers, str),
    "date": (lambda signal, _: day(signal), "{:%Y-%m-%d}".format),
    "day first": (lambda signal, _: day(signal), "{:%d/%m/%Y}".format),
}

# A formula of each kind of column, for a recipe.
FORMULAS = {
    "plain": "SQRT(ABS(plain)) + ROUND(plain * 3) + LN(plain + 2)",
    "percent": "CASE WHEN percent <= 0.5 THEN 'low' WHEN percent > 0.7 THEN 'high' END",
    "money": "money / plain",
    "coded": "COALESCE(FLOOR(coded / 10), 0)",
    "place": "place IN ('Öst', '서울')",
    "town": "town = 'Town 0'",
    "truth": "IF(truth = 'True', plain, 0)",
    "flag": "flag * plain",
    "tick": "tick = 'ticked' AND plain > 0",
    "date": 'MONTH("date")',
    "day first": """DAYS_BETWEEN('2020-01-01', "day first") * plain""",
}


class RawTable:
    """The same rows as `stored` values and as `written` text. `later` ones go past what training saw."""

    def __init__(self, kinds, rows, classes, random, later=False):
        self.classes = ["bad", "good", "it's so-so", "보통"][:classes]
        truth, stored = random.integers(classes, size=rows), {}
        for kind in kinds:
            signal = random.normal(random.normal(0, 0.3, classes)[truth] + 0.5 * (truth == 0), 0.8 + 0.3 * (truth == 0))
            signal[: 2 * later] = [6, -6][: 2 * later]
            cells = [KINDS[kind][0](float(it), random) for it in signal]
            stored[kind] = [None if random.random() < 0.04 * (kind != "plain") else cell for cell in cells]
        if later and "place" in stored:
            stored["place"][2] = "Never seen"
        self.stored = pd.DataFrame(stored, dtype=object)
        self.written = pd.DataFrame({kind: self.stored[kind].map(KINDS[kind][1], "ignore") for kind in kinds})
        self.outcome = np.array(self.classes)[truth]


def saved_from(table, model, derived=(), **settings):
    """By way of a CSV file and the model's own file. The `derived` columns enter only through their formulas."""
    features = [name for name in table.written if name != "answers"]
    features += [f"answers: {answer}" for answer in MEDIA if "answers" in table.written]
    formulas = {f"from {kind}": FORMULAS[kind] for kind in derived if kind in FORMULAS}
    features = [*(name for name in features if f"from {name}" not in formulas), *formulas]
    settings |= {
        "derive": formulas,
        "log": ["money"] * ("money" in features),
        "missing_codes": {"coded": "-999"} if "coded" in table.written else {},
    }
    with TemporaryDirectory() as folder:
        table.written.assign(outcome=table.outcome).to_csv(path := f"{folder}/raw.csv", index=False)
        result = engine.compare(path, "outcome", features=features, models=[model], validation="train", **settings)
    return from_json(to_json(engine.FittedModel.from_comparison(result).contents))


def predicted(saved, rows):
    file = io.BytesIO(rows.to_csv(index=False).encode())
    return score_file(saved, file, "later.csv", Settings()).scores.frame(reasons=3 * (saved.model == "scorecard"))


def run_exports(target, jobs, request):
    """A frame of scores for each job, which is a saved model and a frame of rows."""
    folder = request.getfixturevalue("tmp_path")
    if target == "python":
        return [run_python(export_python(saved).decode(), rows, folder) for saved, rows in jobs]
    if target == "excel":
        books = {
            f"job-{k}": spreadsheet.filled_down(export_workbook(saved), rows) for k, (saved, rows) in enumerate(jobs)
        }
        return list(spreadsheet.recalculated(books, folder, request.getfixturevalue("soffice")).values())
    with closing(connect(target, request)) as connection:
        return [run_query(connection, target, export_sql(saved, target, TABLE).decode(), rows) for saved, rows in jobs]


def assert_agree(found, expected, or_warn=False):
    """With `or_warn`, a row may differ if it has a warning. Otherwise the warnings must be those of `predict` too."""
    # PostgreSQL cuts a long name short.
    found = found.rename(columns={name.encode()[:63].decode(errors="ignore"): name for name in expected})
    checked = found["warnings"].isna() | (not or_warn)
    for name in expected.drop(columns="warnings"):
        ours, theirs = found[name][checked], expected[name][checked]
        if theirs.dtype.kind in "fi":
            np.testing.assert_allclose(ours.astype(float), theirs, 0, 1e-9, err_msg=name)
        else:
            assert ours.astype(object).fillna("").tolist() == theirs.astype(object).fillna("").tolist(), name
    for ours, theirs in zip(
        found["warnings"].astype(object).fillna(""), expected["warnings"].astype(object).fillna(""), strict=True
    ):
        wanted = set(theirs.split("; ")) - {"and more"}
        assert or_warn or (wanted <= set(ours.split("; ")) and bool(ours) == bool(theirs))
