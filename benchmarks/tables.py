"""Seeded tables to measure on."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv


def table(rows: int, columns: int, classes: int = 2, seed: int = 0) -> pd.DataFrame:
    """Correlated columns in assorted units, and unequal classes that overlap and differ in spread."""
    random = np.random.default_rng(seed)
    shares = np.linspace(2, 1, classes)
    truth = random.choice(classes, rows, p=shares / shares.sum())
    values = random.normal(size=(rows, columns)) * np.linspace(1, 1.15, classes)[truth, None]
    values += random.normal(size=(classes, columns))[truth] * (1.2 / np.sqrt(columns))
    lags = np.abs(np.subtract.outer(np.arange(columns), np.arange(columns)))
    values = values @ np.linalg.cholesky(0.6**lags).T * random.uniform(0.5, 3, columns) + random.normal(size=columns)
    frame = pd.DataFrame(values, columns=[f"x{place + 1}" for place in range(columns)])
    return frame.assign(outcome=np.array([f"class {k}" for k in range(classes)])[truth])


def with_categories(rows: int, columns: int) -> pd.DataFrame:
    """Four of the columns are categories, and four have blanks."""
    frame, random = table(rows, columns), np.random.default_rng(1)
    for name in frame.columns[:4]:
        frame[name] = pd.qcut(frame[name], 4, labels=["a", "b", "c", "d"])
    for name in frame.columns[4:8]:
        frame.loc[random.random(rows) < 0.05, name] = np.nan
    return frame


def mixed(rows: int) -> pd.DataFrame:
    """Numbers with blanks, categories, an identifier and free text."""
    random = np.random.default_rng(0)
    frame = with_blanks(table(rows, 12).round(3))
    for levels in (2, 5, 12):
        frame.insert(0, f"one_of_{levels}", np.char.add("level ", random.integers(levels, size=rows).astype(str)))
    frame.insert(0, "account", [f"A{number:08}" for number in range(rows)])
    frame.insert(1, "remark", [f"called about order {n} and left a message" for n in random.integers(10**6, size=rows)])
    return frame


def with_blanks(frame: pd.DataFrame) -> pd.DataFrame:
    blank = np.random.default_rng(0).random(frame.shape) < 0.05
    blank[:, -1] = False
    return frame.mask(blank)


def genes(columns: int, awkward: bool = False) -> pd.DataFrame:
    """100 rows of expression levels. An awkward table has blanks, and rare mutations as yes or no."""
    random = np.random.default_rng(0)
    truth = random.random(100) < 0.4
    values = random.normal(size=(100, columns)) + random.normal(size=(100, 5)) @ random.normal(0, 0.4, (5, columns))
    values[:, : columns // 50] += 0.8 * truth[:, None]
    if awkward:
        values[:, -columns // 10 :] = random.random((100, columns // 10)) < 0.04
        values[random.random(values.shape) < 0.002] = np.nan
    return pd.DataFrame(values).add_prefix("gene ").assign(outcome=np.where(truth, "tumour", "normal"))


def write_csv(frame: pd.DataFrame, path: Path) -> Path:
    csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), path, csv.WriteOptions(quoting_style="none"))
    return path
