"""Files that are meant for others hold no one's name, and no value that only one person has."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import engine
from engine.analysis.characteristics import characteristics, rows_by_class
from engine.analysis.disclosure import with_rare_labels_masked
from engine.analysis.subgroups import subgroups
from engine.cli import main
from engine.present.report import Report
from engine.scoring.model import rounded_outward

TOP_INCOME, LEAST_INCOME = 987_654.32, 1_234.56
EXTREMES = ("987654", "987,654", "1234.5", "1,234.5")


def borrowers(rows=3000, people=244, seed=0):
    """Every name ends in 'Doe'. One row alone is from the 'Lone isle', and it is late."""
    random = np.random.default_rng(seed)
    names = np.array([f"{chr(97 + i % 26)}{chr(97 + i // 26)} Doe" for i in range(people)])
    income = random.lognormal(10.5, 0.5, rows).round(2)
    income[:2] = TOP_INCOME, LEAST_INCOME
    debt = random.normal(size=rows).round(3)
    late = random.logistic(size=rows) < 3 * (np.log(income) - 10.5) ** 2 + debt * (1 + 3 * (income > 4e4)) - 2
    region = random.choice(["north", "south", "west"], rows).astype(object)
    region[5], late[5] = "Lone isle", True
    columns = {"who": random.choice(names, rows), "income": income, "debt": debt, "region": region}
    return pd.DataFrame(columns).assign(late=np.where(late, "yes", "no"))


def text_in(data):
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return data.decode()
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return "".join(archive.read(name).decode() for name in archive.namelist() if name.endswith(".xml"))


def features_of(result):
    return [feature["name"] for feature in result.to_dict()["features"]]


def quick(frame, **settings):
    return engine.compare(frame, "late", **{"models": ["logistic"], "folds": 2} | settings)


@pytest.mark.parametrize("as_type", ["str", "category"])
def test_hundreds_of_small_levels_are_no_feature_until_asked_for(as_type):
    frame = borrowers().astype({"who": as_type})
    result = quick(frame)
    assert features_of(result) == ["income", "debt", "region"]
    (note,) = (note for note in result.notes if note.code == "small_levels")
    assert (note.column, note.figures["levels"]) == ("who", 244)
    assert "who" in features_of(quick(frame, features=["who", "debt"]))
    assert "who" in features_of(quick(frame, types={"who": "categorical"}))
    assert "small_levels" not in [note.code for note in quick(frame, group="who").notes]


def test_a_heading_tells_a_few_dozen_names_from_a_few_dozen_towns():
    frame = borrowers(600, 40)
    assert "who" in features_of(quick(frame))
    assert "Borrower name" not in features_of(quick(frame.rename(columns={"who": "Borrower name"})))


def test_many_levels_stay_a_feature_when_most_rows_are_in_large_ones():
    frame = borrowers()
    frame.loc[frame.index % 4 > 0, "who"] = [f"hub {row % 9}" for row in range(2250)]
    assert frame["who"].nunique() > 200
    assert "who" in features_of(quick(frame))


@pytest.mark.parametrize("tune", ["--tune", "--no-tune"])
def test_no_file_for_others_holds_a_name_or_an_extreme(tune, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    borrowers(1500, 150).to_csv("loans.csv", index=False)
    outputs = {"--save-model": "model.json", "--scorecard": "card.sql", "--report": "report.html"}
    flags = [word for pair in outputs.items() for word in pair]
    assert main(["compare", "loans.csv", "--models=logistic", "--validation=holdout", tune, *flags]) == 0
    for name in outputs.values():
        text = text_in((tmp_path / name).read_bytes())
        assert "income" in text
        assert [value for value in (" Doe", *EXTREMES) if value in text] == [], name
    assert (tune == "--tune") == ('"curves"' in (tmp_path / "model.json").read_text())


def test_a_model_lists_no_pooled_label_and_scores_every_other_label_alike(tmp_path):
    frame = borrowers()
    frame.loc[7, "who"] = "None"
    result = quick(frame, features=["who", "debt"], validation="train")
    engine.FittedModel.from_comparison(result).save(tmp_path / "model.json")
    text = (tmp_path / "model.json").read_text()
    kept = json.loads(text)["features"][0]["levels"][:-1]
    pooled = sorted(set(frame["who"]) - set(kept))
    assert len(pooled) == 185
    assert not any(f'"{name}"' in text for name in pooled)

    model = engine.FittedModel.load(tmp_path / "model.json")
    rows = pd.DataFrame({"who": [pooled[1], "None", "Somebody new", None, kept[0]], "debt": 0.5})
    rows.to_csv(tmp_path / "rows.csv", index=False)
    for scored in (model.predict(rows), model.predict(tmp_path / "rows.csv")):
        other, *same, blank, _ = scored["logistic:yes"]
        assert same == [other, other]
        assert blank != pytest.approx(other, abs=1e-6)
        assert scored["warnings"].notna().tolist() == [True, True, True, True, False]
    as_test = quick(frame, features=["who", "debt"], test=rows.assign(late=["yes", "no"] * 2 + ["no"]))
    assert as_test.predictions()["logistic:yes"][2] == pytest.approx(other)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=2).map(sorted))
def test_a_range_is_rounded_outward_by_at_most_a_tenth_of_it(ends):
    (low, high), (below, above) = ends, rounded_outward(*ends)
    assert np.isfinite([below, above]).all()
    assert below <= low <= high <= above
    slack = 1.001 * (high / 10 - low / 10) + 4 * np.spacing(max(abs(low), abs(high)) / 2)
    assert max(low - below, above - high) <= slack
    assert below > 0 or low <= 0


def test_rounded_ranges_are_round():
    assert rounded_outward(LEAST_INCOME, TOP_INCOME) == (1000, 1_000_000)
    assert rounded_outward(18, 103) == (15, 105)
    assert rounded_outward(-0.37, 0.912) == (-0.4, 1)


@pytest.mark.parametrize(("model", "test_file"), [("logistic", False), ("nb", False), ("lda", True)])
def test_a_report_never_names_a_level_of_under_five_rows(model, test_file):
    frame = borrowers(500, 30).assign(unused=["Lone job"] * 4 + ["clerk", "nurse"] * 248)
    test = {"test": borrowers(200, 30, seed=1).replace({"Lone isle": "Lone rock"})} if test_file else {}
    result = quick(frame, features=["income", "region"], models=[model], **test)
    report = Report(result, model=model)
    for text in (report.html(), text_in(report.xlsx())):
        assert "north" in text
        assert "Lone" not in text


def test_a_weak_slice_is_never_a_person():
    frame = borrowers()
    frame.loc[100:169, ["who", "debt", "income", "late"]] = ["Often Doe", -3.0, 36_000.0, "yes"]
    frame.loc[100:169, ["debt", "income"]] += np.random.default_rng(0).normal(size=(70, 2))
    frame.loc[170:400, "debt"] = -3.0
    as_category = quick(frame, features=["debt"], types={"who": "categorical"})
    assert "Often Doe" in str(as_category.slices().to_dict())
    assert "Doe" not in str(quick(frame, features=["debt"]).slices().to_dict())


def test_masking_changes_no_figure():
    result = quick(borrowers(500, 30), models=["logistic", "nb"])
    masked = with_rare_labels_masked(result)
    assert masked.prepared.design.features[-1].column.levels == ("(rare level 1)", "north", "south", "west")
    pd.testing.assert_frame_equal(masked.metrics(), result.metrics())
    np.testing.assert_array_equal(masked.evaluated.positions, result.evaluated.positions)


def test_tables_of_counts_pool_levels_of_under_five_rows():
    frame = borrowers(500, 30)
    frame.loc[10:13, "region"], frame.loc[20:24, "region"] = "four", "five"
    result = quick(frame, features=["debt", "region"])
    found = subgroups(result, "logistic", "region")
    assert [each.label for each in found[:-1]] == ["five", "north", "south", "west"]
    assert found[-1].rows == 5
    region = characteristics(result.prepared.design.features, list(rows_by_class(result).values()), 9)[1]
    assert region.levels == ("five", "north", "south", "west")
    assert region.counts[:, -1].sum() == 5
