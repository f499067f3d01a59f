"""A validator can work out a tuned model's probabilities from the report's printed tables alone."""

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import RegularGridInterpolator
from scipy.special import expit

import engine
from engine.analysis.fitted import full_fit
from engine.present import Grid, Section
from engine.present.models import curve_points_section
from engine.present.models.learned import full_model_section


def number(text):
    return float(text.replace(",", "").replace("−", "-"))


def bent_table(rows=900):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": random.uniform(20, 80, rows).round(),
            "income": random.lognormal(8, 0.6, rows).round(2),
            "region": random.choice(["east", "north", "west"], rows),
        }
    )
    odds = ((frame["age"] - 50) / 18) ** 2 - 1 + (frame["region"] == "west") * (frame["age"] - 50) / 12
    return frame.assign(late=np.where(random.random(rows) < expit(odds), "yes", "no"))


def printed(section, title):
    found = next(block for block in section.walk() if isinstance(block, Section) and block.title.startswith(title))
    return next(block.frame for block in found.blocks if isinstance(block, Grid))


def height_of_pair(table, down, across):
    axes, points = [], []
    for labels, values in ((table.index, down), (table.columns, across)):
        levels = values.dtype.kind != "f"
        axes.append(np.arange(len(labels)) if levels else np.array([number(label) for label in labels]))
        points.append(labels.get_indexer(values) if levels else values.clip(axes[-1][0], axes[-1][-1]))
    return RegularGridInterpolator(axes, table.map(number).to_numpy())(np.column_stack(points))


@pytest.mark.parametrize("settings", [{}, {"log": ["income"], "pair": ["age", "income"]}])
def test_the_printed_tables_give_the_probabilities(settings):
    frame = bent_table()
    new = frame.head(200).assign(age=np.linspace(5, 95, 200))
    result = engine.compare(frame, "late", test=new, positive="yes", models=["logistic"], tune=True, **settings)
    section, columns = full_model_section(result, "logistic"), new.assign(**{"ln(income)": np.log(new["income"])})
    curves, terms = printed(section, "The curves"), {"Constant": 1}
    for label, points in curves.itertuples():
        name, _, of = label.partition("\nof ")
        knots, heights = np.transpose([[*map(number, point.split("→"))] for point in points.split("; ")])
        terms[name] = np.interp(columns[of or name.split()[0]], knots, heights)
    coefficients = printed(section, "Coefficients")["Coefficient"].map(number)
    pairs = [name for name in coefficients.index if " × " in name]
    for name in pairs:
        down, across = (columns["ln(income)" if it in settings.get("log", ()) else it] for it in name.split(" × "))
        terms[name] = height_of_pair(printed(section, name), down, across)
    terms |= {f"region = {level}": new["region"] == level for level in ("north", "west")}
    assert "age × region" in pairs
    assert ("age × income" in pairs) == bool(settings)
    by_hand = expit(sum(weight * terms[name] for name, weight in coefficients.items()))
    np.testing.assert_allclose(by_hand, result.predictions()["logistic:yes"], atol=5e-4)


def test_a_textbook_model_has_no_curves():
    result = engine.compare(bent_table(100), "late", models=["logistic"], folds=2)
    assert not curve_points_section(full_fit(result, "logistic")).blocks
