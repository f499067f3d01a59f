import pickle

import numpy as np
import pytest

from benchmarks.runs import BETTER_COLUMN, NO_DIFFERENCE, outcomes
from engine.analysis import compare_tables
from engine.analysis.runs import MAX_RUNS, History, RunFigures, Setup, compare_runs
from engine.evaluation.paired import paired_difference
from engine.present.runs import change_text, two_runs_section
from engine.settings import Settings
from engine.tables import table_from_frame
from tests.generate import loans
from tests.said import states

TABLE = table_from_frame(loans(400))


def compared(table=TABLE, **settings):
    return compare_tables(table, Settings(**{"target": "late"} | settings))


def history_of(*changes):
    history = History()
    for settings in changes:
        result = compared(**settings)
        history = history.with_run(Setup.of(result), RunFigures.of(result))
    return history


@pytest.mark.parametrize("metric", ["auc", "error", "log_loss"])
@pytest.mark.parametrize("split", [{"validation": "holdout"}, {"validation": "holdout", "group": "branch"}, {}])
def test_the_kept_figures_give_the_paired_test_of_the_rows(metric, split):
    table = table_from_frame(loans(400).assign(branch=np.arange(400) // 5))
    first, second = (compared(table, features=it, models=["lda"], **split) for it in (["ratio"], ["ratio", "income"]))
    gaps = compare_runs(RunFigures.of(first), RunFigures.of(second), metric).gaps
    (kept,) = (gap.difference for gap in gaps)
    exact = paired_difference(second.scored["lda"], first.scored["lda"], metric)
    widening = max(it.scored["lda"].variance_inflation for it in (first, second)) ** 0.5 if metric == "auc" else 1
    assert kept.value == pytest.approx(exact.value)
    assert kept.high - kept.low == pytest.approx(widening * (exact.high - exact.low))
    assert widening > 1 or kept.p_value == pytest.approx(exact.p_value)


def test_a_large_tables_run_is_small_and_keeps_its_standard_error():
    table, how = table_from_frame(loans(60_000)), {"validation": "holdout", "models": ["lda"]}
    first, second = (compared(table, features=it, **how) for it in (["income"], ["income", "ratio"]))
    figures = [RunFigures.of(it) for it in (first, second)]
    assert figures[0].nbytes < len(pickle.dumps(figures[0])) < 40_000
    for metric in ("auc", "error", "log_loss"):
        kept = compare_runs(*figures, metric).gaps[0].difference
        exact = paired_difference(second.scored["lda"], first.scored["lda"], metric)
        assert kept.high - kept.low == pytest.approx(exact.high - exact.low, rel=0.06)


def test_a_difference_is_seldom_named_in_noise_and_is_found_where_it_is():
    false = sum(set(outcomes(NO_DIFFERENCE["only noise"], 200, seed)) != {"unclear"} for seed in range(60))
    found = sum(outcomes(BETTER_COLUMN, 800, seed)[0] == "better" for seed in range(15))
    assert false <= 4
    assert found >= 12


@pytest.mark.parametrize(
    ("settings", "obstacle"),
    [
        ({"tune": True, "models": ["lda"]}, None),
        ({"seed": 1}, "folds"),
        ({"validation": "loo"}, "folds"),
        ({"validation": "train"}, "training_rows"),
        ({"validation": "holdout"}, "rows"),
        ({"where": "ratio > 0.3"}, "rows"),
        ({"target": "region"}, "rows"),
    ],
)
def test_only_runs_on_the_same_rows_and_folds_are_tested(settings, obstacle):
    history = history_of({}, settings)
    found = compare_runs(*(run.figures for run in history.runs))
    assert found.obstacle == obstacle
    assert {gap.difference is None for gap in found.gaps} == {obstacle is not None}
    assert states(two_runs_section(history, *history.runs, "auc").blocks[0].headline, 1, 2)


def test_an_interval_excludes_zero_just_when_a_difference_is_named():
    gaps = []
    for seed in range(6):
        runs = history_of(*({"features": it, "validation": "holdout", "seed": seed} for it in (["ratio"], None))).runs
        gaps += [gap for key in ("auc", "error") for gap in compare_runs(runs[0].figures, runs[1].figures, key).gaps]
    assert any(gap.outcome == "unclear" and gap.difference.p_value < 0.05 for gap in gaps)
    assert all((gap.difference.low <= 0 <= gap.difference.high) == (gap.outcome == "unclear") for gap in gaps)


def test_runs_with_no_model_in_common_compare_their_best():
    runs = history_of({"models": ["lda"], "features": ["region"]}, {"models": ["qda"]}).runs
    for metric in ("auc", "log_loss"):
        gaps = compare_runs(runs[0].figures, runs[1].figures, metric).gaps
        assert [(gap.models, gap.outcome) for gap in gaps] == [(("lda", "qda"), "better")]


def test_settings_that_change_no_prediction_make_no_run():
    same = [
        {"threshold": 0.2},
        {"goal": "f1", "positive": "no", "metric": "error"},
        {"features": ["region", "ratio", "income"]},
        {"holdout": 0.5},
    ]
    history = history_of({}, {"features": ["ratio"]}, *same)
    assert (history.tried, history.current) == (2, 1)


def test_each_run_says_what_changed_from_the_one_it_was_made_from():
    runs = history_of({}, {"exclude": ["ratio"]}, {"exclude": ["ratio"], "folds": 5}, {}, {"max_features": 2}).runs
    assert states(change_text(runs[0]), "late", "income", "ratio", "region")
    assert change_text(runs[1]) == "Removed 'ratio'"
    assert states(change_text(runs[2]), 5, 10)
    assert states(change_text(runs[3]), 1, 2)


def test_the_oldest_without_a_name_make_room_and_still_count():
    history = history_of(*({"seed": seed, "models": ["lda"]} for seed in range(3))).with_name(2, " my \n best ")
    for seed in range(3, MAX_RUNS + 2):
        result = compared(seed=seed, models=["lda"])
        history = history.with_run(Setup.of(result), RunFigures.of(result))
    assert (history.tried, len(history.runs)) == (MAX_RUNS + 2, MAX_RUNS)
    assert [(run.number, run.name) for run in history.runs[:3]] == [(1, ""), (2, "my best"), (5, "")]
