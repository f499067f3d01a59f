"""A headline claims no more than the rows show, and agrees with the figures beside it."""

import numpy as np
import pandas as pd
import pytest

import engine
from engine.analysis.decisions import chosen_model
from engine.present import Grid, Panels
from engine.present.comparison import metrics_section, roc_section
from engine.present.decisions import curves_section, gains_section, headline
from engine.present.decisions.goals import goal_verdict
from engine.present.report.summary import summary_section
from engine.settings import MODEL_NAMES
from tests.generate import loans


def first(section, kind):
    return next(block for block in section.walk() if isinstance(block, kind))


def separated(rows):
    late = np.arange(rows) % 2
    return pd.DataFrame({"ratio": np.random.default_rng(rows).normal(9 * late), "late": np.where(late, "yes", "no")})


CLIENTS = separated(300).assign(year=[2020] * 200 + [2021] * 100, client=[*np.arange(291) % 100, *range(100, 109)])


@pytest.mark.parametrize(
    ("frame", "settings"),
    [
        (CLIENTS, {"time_column": "year", "split_at": "2021", "group": "client"}),
        (separated(300), {"test": separated(19)}),
        (separated(36), {"validation": "holdout", "holdout": 0.25}),
        (separated(9), {}),
    ],
    ids=["time and group", "test table", "holdout", "cross-validation"],
)
def test_too_few_measured_rows_name_no_model_and_give_no_headline_figure(frame, settings):
    result = engine.compare(frame, "late", features=["ratio"], goal="youden", **settings)
    found = result.to_dict()
    assert found["models"]["lda"]["metrics"]["auc"] == 1
    assert (found["verdict"]["outcome"], found["verdict"]["recommended"], found["goal"]["best"]) == (
        "undecided",
        None,
        [],
    )
    page = [
        getattr(block, "lines", None) or getattr(block, "words", "")
        for block in summary_section(result, "lda", None, "", []).walk()
    ]
    assert "1.000" not in f"{found['verdict']['text']} {page}"


def test_ten_test_rows_of_each_class_get_a_verdict():
    assert engine.compare(separated(300), "late", test=separated(20)).to_dict()["verdict"]["recommended"]


@pytest.mark.parametrize(("sizes", "least", "most"), [((4, 5), 0.14, 0.16), ((10, 10), 0, 0.01)])
def test_how_often_luck_gives_a_model_of_auc_080_a_perfect_score(sizes, least, most):
    random = np.random.default_rng(0)
    positives, negatives = random.normal(1.19, size=(10_000, sizes[0])), random.normal(size=(10_000, sizes[1]))
    assert least < np.mean(positives.min(axis=1) > negatives.max(axis=1)) < most


@pytest.mark.parametrize("goal", [{"goal": "recall", "min_recall": 0.8}, {"goal": "fpr", "max_fpr": 0.2}])
@pytest.mark.parametrize("external", [False, True])
def test_a_model_that_misses_the_goal_is_never_named_the_best(goal, external):
    named = []
    for seed in range(12):
        test = loans(300, seed=100 + seed) if external else None
        result = engine.compare(loans(400, seed=seed), "late", test=test, **goal)
        found, rates = result.to_dict()["goal"], result.metrics().drop("baseline")
        met = rates["recall"] >= 0.8 - 1e-9 if goal["goal"] == "recall" else rates["specificity"] >= 0.8 - 1e-9
        assert found["met_by"] == list(met.index[met])
        leader = chosen_model(result)
        assert met[leader] == met[found["best"]].any() == goal_verdict(result).startswith(MODEL_NAMES[leader])
        assert ("misses the goal" in headline(result, leader).detail) != met[leader]
        named.append(met[leader])
    assert 0 < sum(named) < len(named)


@pytest.mark.parametrize("validation", ["cv", "holdout"])
def test_the_legend_has_the_auc_of_the_table(validation):
    result = engine.compare(loans(), "late", validation=validation)
    row = first(metrics_section(result), Grid).frame.iloc[0]
    for section in (roc_section(result), curves_section(result)):
        roc = [block for block in section.walk() if isinstance(block, Panels)][-1].figures[0]
        assert roc.layout.legend.title.text == row.name
        wanted = [f"{name}, {cell.split()[0]}" for name, cell in row.drop("Baseline").items()]
        assert [trace.name for trace in roc.data if trace.showlegend is not False] == wanted


@pytest.mark.parametrize(("rows", "features"), [(1093, ["ratio"]), (1093, ["region"]), (8, ["ratio"])])
def test_a_deciles_rate_follows_from_the_counts_beside_it(rows, features):
    frame = loans(rows) if rows > 10 else separated(rows)
    table = first(gains_section(engine.compare(frame, "late", features=features), "lda"), Grid).frame
    sizes, positives, rates = (table.iloc[:, place].str.rstrip("%").astype(float) for place in (1, 2, 3))
    assert (sizes.sum(), positives.sum()) == pytest.approx((rows, (frame["late"] == "yes").sum()), abs=0.05)
    assert rates.tolist() == pytest.approx((100 * positives / sizes).tolist(), abs=0.055)
