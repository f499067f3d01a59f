"""The habits of surveys, clinics and banks are read as their owners mean them."""

import numpy as np
import pandas as pd
import pytest

from engine.settings import Settings
from engine.tables import with_missing_codes
from engine.tables.read import read_table
from engine.tables.samples import SAMPLES, load_sample
from tests.said import refused

ROWS = 240
random = np.random.default_rng(0)
AGES = random.integers(18, 80, ROWS)
OUTCOME = random.choice(["No", "Yes"], ROWS)
TICKED = random.random((ROWS, 4)) < 0.4


def read(columns, above="", **options):
    frame = pd.DataFrame({"age": AGES, **columns, "outcome": OUTCOME})
    return read_table((above + frame.to_csv(index=False, header=not above)).encode(), "", Settings(**options))


def codes(table):
    return [note.code for note in table.notes]


@pytest.mark.parametrize("mark", ["1", "x", "✓", "Yes", "TRUE", "Email", "3", "By e-mail"])
def test_a_mark_or_a_blank_is_a_tick_box(mark):
    table = read({"Email": np.where(TICKED[:, 0], mark, ""), "Phone": np.where(TICKED[:, 1], "Phone", "")})
    assert (table.frame[["Email", "Phone"]] == "ticked").to_numpy().tolist() == TICKED[:, :2].tolist()
    assert (table.frame["Email"].isna().sum(), codes(table)) == (0, ["tick_box", "tick_box"])


def test_ticks_that_repeat_their_names_in_a_table_without_numbers():
    frame = pd.DataFrame(np.where(TICKED, list("ABCD"), ""), columns=list("ABCD")).assign(outcome=OUTCOME)
    table = read_table(frame.to_csv(index=False).encode())
    assert (list(table.frame), len(table), set(codes(table))) == (list(frame), ROWS, {"tick_box"})


def test_a_constant_with_a_few_gaps_is_no_tick_box():
    table = read({"country": ["", "", *["Peru"] * (ROWS - 2)], "year": ["", *["2024"] * (ROWS - 1)]})
    assert (table.frame["country"].isna().sum(), table.kinds["year"], codes(table)) == (2, "numeric", [])


@pytest.mark.parametrize(
    ("answers", "separator"),
    [(list("1234"), ","), (["Bike", "Bus", "Car", "On foot"], ", "), (["Bike", "Bus, tram", "Car", "Train"], ";")],
)
def test_several_answers_in_a_cell_become_tick_boxes(answers, separator):
    cells = [separator.join(np.array(answers)[row]) for row in TICKED]
    table = read({"Q5": cells})
    boxes = [f"Q5: {answer}" for answer in answers]
    assert (list(table.frame), table.kinds["Q5"]) == (["age", "Q5", *boxes, "outcome"], "text")
    assert (table.frame[boxes] == "ticked").to_numpy().tolist() == TICKED.tolist()
    assert codes(table) == ["several_answers"]
    assert list(read({"Q5": cells}, types={"Q5": "categorical"}).frame) == ["age", "Q5", "outcome"]


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["Paris, France", "Lyon, France", "Lima, Peru", "Cusco, Peru", "Peru"], "categorical"),
        (["Yes, often", "Yes, rarely", "No"], "categorical"),
        (["1", "1,5", "2", "2,5", "3", "3,5", "5"], "numeric"),
        (["1", "1,3", "1,7", "2", "2,3", "2,7", "3", "3,3", "3,7"], "numeric"),
        (["1,200", "2,400", "200", "400", "1,200,400"], "numeric"),
    ],
)
def test_other_cells_with_commas_stay_whole(values, kind):
    table = read({"v": np.resize(values, ROWS)})
    assert (list(table.frame), table.kinds["v"]) == (["age", "v", "outcome"], kind)


def test_the_user_can_have_any_column_split():
    table = read({"v": np.resize(["a;b", "c"], ROWS)}, several_answers=["v"])
    assert table.frame.loc[0, ["v: a", "v: b", "v: c"]].tolist() == ["ticked", "ticked", "not ticked"]


HEADERS = {
    "one answer each": (
        "Age,Rent?,Cycle?,Renew?\nOpen-Ended Response,Response,Response,Response\n",
        "Age Rent? Cycle?",
    ),
    "options of one question": ("Age,Uses,,Renew?\n,Pool,Gym,Response\n", "Age Uses:_Pool Uses:_Gym"),
    "questions and keys": (
        'Q1,Q2,Q3,Renew?\nHow old?,Pool,Gym,Will you?\n"{""ImportId"":""a""}","{""ImportId"":""b""}",{},{}\n',
        "Q1 Q2 Q3",
    ),
    "questions": ("Q1,Q2,Q3,Renew?\nHow old are you?,Do you swim?,Do you lift?,Will you renew?\n", "Q1 Q2 Q3"),
}


@pytest.mark.parametrize("way", HEADERS)
def test_a_surveys_header_of_several_rows(way):
    above, names = HEADERS[way]
    table = read({"a": np.where(TICKED[:, 0], "Pool", ""), "b": np.where(TICKED[:, 1], "Gym", "")}, above)
    assert list(table.frame) == [*(name.replace("_", " ") for name in names.split()), "Renew?"]
    assert table.frame["Renew?"].tolist() == OUTCOME.tolist()


def test_question_texts_above_a_table_of_labels_alone():
    rows = pd.DataFrame({"a": OUTCOME[::-1], "b": OUTCOME}).to_csv(index=False, header=False)
    table = read_table(f"Q1,Q2\nDo you rent your home?,Will you renew?\n{rows}".encode())
    assert (list(table.frame), len(table)) == (["Q1", "Q2"], ROWS)


def coded(values, *marks):
    values = np.array(values, float)
    values[: 6 * len(marks)] = np.repeat(marks, 6)
    return values


@pytest.mark.parametrize(
    ("values", "marks"),
    [
        (random.normal(5, 1, ROWS).round(1), [-999]),
        (random.normal(0, 1, ROWS).round(2), [-99]),
        (random.integers(0, 5, ROWS), [-9, -8]),
        (random.integers(1, 6, ROWS), [9]),
        (random.integers(18, 86, ROWS), [99]),
        (random.integers(18, 86, ROWS), [-1, 998, 999]),
        (random.lognormal(10, 0.5, ROWS).round(), [9_999_999]),
        (random.normal(120, 25, ROWS).round(), [0]),
    ],
)
def test_a_code_for_missing_is_noted_and_changed_only_when_asked(values, marks):
    values = coded(values, *marks)
    table = read({"v": values, "w": values})
    assert [(note.code, note.column) for note in table.notes] == [("missing_code", "v"), ("missing_code", "w")]
    assert table.frame["v"].tolist() == values.tolist()
    asked = read({"v": values, "w": values}, **with_missing_codes(Settings(), table, "v").to_dict())
    assert asked.frame["v"].isna().tolist() == np.isin(values, marks).tolist()
    assert (asked.frame["w"].isna().sum(), [note.column for note in asked.notes]) == (0, ["w"])


def test_ordinary_columns_are_seldom_suspected():
    """Each kind of column is drawn 100 times, and at most 3 of them may get a note."""
    draws = np.random.default_rng(1)
    size = (ROWS, 100)
    ordinary = [
        draws.poisson(1.2, size),
        draws.poisson(4, size),
        draws.geometric(0.4, size),
        draws.integers(-3, 4, size),
        draws.integers(0, 100, size),
        draws.normal(70, 12, size).round().clip(0, 99),
        draws.normal(12, 6, size).round(),
        draws.lognormal(6, 1, size).round() * (draws.random(size) < 0.5),
        draws.choice([199, 299, 499, 799, 999], size),
    ]
    suspected = [
        codes(read(dict(pd.DataFrame(values).add_prefix("v").items()))).count("missing_code") for values in ordinary
    ]
    assert max(suspected) <= 3, suspected
    assert not [name for name in SAMPLES if read_table(load_sample(name).to_csv(index=False).encode()).notes]


def test_codes_for_one_column_may_be_labels_and_must_name_their_column():
    table = read({"v": np.resize(["a", "b", "Refused", "None"], ROWS)}, missing_codes={"v": ["refused", "None"]})
    assert list(table.frame["v"].cat.categories) == ["a", "b"]
    with refused("-999"):
        Settings(missing_codes=["-999"])


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["yes", "no"], [1, 0]),
        (["x", ""], [1, 0]),
        (["0:12:30", "26:10"], [750, 94_200]),
        (["2", "3"], [2, 3]),
        (["5", ""], [5, np.nan]),
    ],
)
def test_a_column_set_to_numeric_is_numbers(cells, numbers):
    table = read({"v": np.resize(cells, ROWS)}, types={"v": "numeric"})
    np.testing.assert_array_equal(table.frame["v"], np.resize(numbers, ROWS))
    assert table.format("v").declared


def test_written_durations_are_seconds_and_times_of_day_are_not():
    table = read({"wait": np.resize(["0:12:30", "26:10:00"], ROWS), "at": np.resize(["08:15", "23:40"], ROWS)})
    assert (table.frame["wait"][:2].tolist(), table.kinds["at"]) == ([750, 94_200], "date")


def test_the_date_order_can_be_set():
    days = {"when": np.resize(["03/04/2024", "05/06/2024"], ROWS)}
    assert (read(days).frame["when"][0].month, codes(read(days))) == (3, ["ambiguous"])
    chosen = read(days, date_order="day")
    assert (chosen.frame["when"][0].month, codes(chosen), chosen.format("when").day_first) == (4, [], True)


def test_a_percent_column_is_known_as_one():
    table = read({"rate": [f"{age}.5%" for age in AGES]})
    assert (table.format("rate").percent, table.format("age").percent) == (True, False)
