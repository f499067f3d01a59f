"""A later file is read as the training file was, however it spells things, and a changed unit is not scored."""

import json

import numpy as np
import pandas as pd
import pytest

import engine
from engine.cli.main import main
from engine.expressions.labels import label_places
from engine.scoring import from_json, score_file, to_json
from engine.settings import Settings
from engine.tables.columns.raw import TypedColumn
from engine.tables.table import Scale, TableSchema
from engine.tables.units import ChangedUnitError, in_training_units
from tests.scoring.exporting import EXPORTS, assert_agree, predicted, run_exports

SIGNAL = np.random.default_rng(0).normal(size=300).clip(-3, 3)
OUTCOME = np.where(SIGNAL + np.random.default_rng(1).normal(size=300) > 0, "Yes", "No")


def rows(write):
    return pd.DataFrame({"v": [write(float(it)) for it in SIGNAL], "x": np.arange(300) % 7, "y": OUTCOME})


def either(yes, no):
    return lambda signal: yes if signal > 0 else no


@pytest.fixture
def train(tmp_path):
    def trained(write, encoding="utf-8", **settings):
        rows(write).to_csv(tmp_path / "train.csv", index=False, encoding=encoding)
        result = engine.compare(tmp_path / "train.csv", "y", models=["lda"], validation="train", **settings)
        engine.FittedModel.from_comparison(result).save(tmp_path / "model.json")
        return engine.FittedModel.load(tmp_path / "model.json")

    return trained


def scored(model, frame, folder, encoding="utf-8"):
    frame.to_csv(folder / "later.csv", index=False, encoding=encoding)
    with open(folder / "later.csv", "rb") as file:
        return score_file(model.contents, file, "later.csv", Settings()).scores


def points(signal):
    return round(45 + 12 * signal, 1)


RESPELLED = {
    "sign added": (points, lambda it: f"{points(it)}%", "percent"),
    "sign dropped": (lambda it: f"{points(it)}%", points, "percent"),
    "sign on fractions": (lambda it: round(points(it) / 100, 3), lambda it: f"{points(it)}%", "percent"),
    "fractions": (lambda it: f"{points(it)}%", lambda it: round(points(it) / 100, 3), None),
    "true": (either(1, 0), either(True, False), "respelled"),
    "y for 1": (either(1, 0), either("Y", "N"), "respelled"),
    "1 for yes": (either("Yes", "No"), either(1, 0), "respelled"),
    "y for yes": (either("Yes", "No"), either("Y", "N"), "respelled"),
    "oui": (either(True, False), either("Oui", "Non"), "respelled"),
    "sex": (either("Male", "Female"), either("M", "F"), "respelled"),
    "hyphens": (either("Full-time", "Self employed"), either("full time", "Self_employed"), "respelled"),
    "zeros lost": (lambda it: f"{round(it) + 7:02}15", lambda it: f"{round(it) + 7}15", None),
    "limit": (lambda it: max(points(it), 30), lambda it: "<30" if points(it) <= 30 else points(it), "at_limit"),
}
OF_NEW_KINDS = {
    "flag": lambda it: f"{points(it)}{' H' * (it > 1)}",
    "magnitude": lambda it: f"{round(4000 + 900 * it):,}만원",
    "duration": lambda it: f"{round(9 + 2 * it)}:{round(it * 100) % 60:02}",
    "duration in words": lambda it: f"{'1h ' * (it > 0)}{round(19 * it) % 60 if abs(it) > 0.03 else 30}m",
    "pair": lambda it: f"{round(125 + 12 * it)}/{round(80 + 5 * it) + round(it * 100) % 5}",
    "synonyms": lambda it: ["No", "N", "Y", "Yes"][int(np.digitize(it, [-0.3, 0, 0.3]))],
    "short years": lambda it: f"05/30/{round(66 + 6 * it)}",
    "some percent": lambda it: f"{points(it)}{'%' * (it > 1)}",
}


@pytest.mark.parametrize(("before", "after", "code"), RESPELLED.values(), ids=RESPELLED)
def test_another_spelling_gets_the_same_scores(train, tmp_path, before, after, code):
    model = train(before)
    expected = scored(model, rows(before), tmp_path).log_posterior
    for part in (slice(None), slice(1), slice(4, 5)):
        found = scored(model, rows(after)[part], tmp_path)
        np.testing.assert_allclose(found.log_posterior, expected[:, part], atol=1e-12)
    assert [note.code for note in scored(model, rows(after), tmp_path).notes] == [code] * bool(code)


@pytest.mark.parametrize("write", OF_NEW_KINDS.values(), ids=OF_NEW_KINDS)
def test_a_row_alone_is_read_as_it_was_in_training(train, tmp_path, write):
    model = train(write, features=None if write is not OF_NEW_KINDS["short years"] else ["v"])
    whole = scored(model, rows(write), tmp_path)
    assert whole.warnings.isna().all()
    assert np.corrcoef(whole.log_posterior[1], SIGNAL)[0, 1] > 0.7
    for row in (SIGNAL.argmin(), SIGNAL.argmax(), 0):
        np.testing.assert_allclose(
            scored(model, rows(write)[row : row + 1], tmp_path).log_posterior[:, 0], whole.log_posterior[:, row]
        )


@pytest.mark.parametrize("target", EXPORTS)
def test_an_export_scores_each_kind_as_predict_does_or_warns(train, target, request):
    pairs = [*((before, after) for before, after, _ in RESPELLED.values()), *((it, it) for it in OF_NEW_KINDS.values())]
    jobs = [
        (train(before, features=["v"] if before is OF_NEW_KINDS["short years"] else None).contents, rows(after)[:40])
        for before, after in pairs
    ]
    jobs = [(saved, frame.drop(columns="y")) for saved, frame in jobs]
    outputs = dict(zip([*RESPELLED, *OF_NEW_KINDS], run_exports(target, jobs, request), strict=True))
    for found, (saved, frame) in zip(outputs.values(), jobs, strict=True):
        assert_agree(found, predicted(saved, frame), or_warn=True)
    for name in ("pair", "synonyms", "y for yes", "hyphens"):
        assert outputs[name]["warnings"].isna().any(), name


@pytest.mark.parametrize(
    ("labels", "known", "places"),
    [
        (["M", "F"], ["0", "1"], [-1, -1]),
        (["F"], ["No", "Yes"], [-1]),
        (["T", "F"], ["0", "1"], [1, 0]),
        (["1", "2"], ["No", "Yes"], [-1, -1]),
        (["H", "M"], ["Female", "Male"], [-1, -1]),
        (["Yes"], ["0", "1", "2"], [-1]),
        (["Y", "N", "U"], ["No", "Unknown", "Yes"], [2, 0, -1]),
        (["A-", "12"], ["A", "1-2"], [-1, -1]),
        (["10–19"], ["10-19", "20-29"], [0]),
    ],
)
def test_only_sure_synonyms_are_matched(labels, known, places):
    assert label_places(labels, known) == places


@pytest.mark.parametrize(("encoding", "labels"), [("cp1250", ("Łódź", "Kraków")), ("mac_roman", ("Zürich", "Genève"))])
def test_the_training_files_encoding_is_kept_unless_the_later_file_is_unicode(train, tmp_path, encoding, labels):
    rows(either(*labels)).to_csv(tmp_path / "train.csv", index=False, encoding=encoding)
    result = engine.compare(tmp_path / "train.csv", "y", models=["lda"], encoding=encoding)
    model = engine.FittedModel(from_json(to_json(engine.FittedModel.from_comparison(result).contents)))
    for later in (encoding, "utf-8", "utf-16"):
        assert scored(model, rows(either(*labels))[:2], tmp_path, later).warnings.isna().all()


def test_a_model_from_before_these_kinds_reads_its_rows_as_it_did(train, tmp_path):
    write = RESPELLED["limit"][1]
    document = json.loads(to_json(train(write, defaults_version=1).contents)) | {"format": 2}
    old = from_json(json.dumps({key: it for key, it in document.items() if key not in ("defaults_version", "scales")}))
    for saved in (old, from_json(to_json(old))):
        found = scored(engine.FittedModel(saved), rows(write), tmp_path)
        assert np.isnan(found.values[0]).sum() == sum(points(it) <= 30 for it in SIGNAL) > 0


def kg(signal):
    return round(75 + 12 * signal, 1)


@pytest.mark.parametrize(
    ("before", "after", "how"),
    [
        (kg, lambda it: kg(it) / 0.45359237, "lb:kg"),
        (lambda it: 37 + it / 2, lambda it: (37 + it / 2) * 1.8 + 32, "f:c"),
        (lambda it: np.exp(4 + it), lambda it: 1000 * np.exp(4 + it), "0.001"),
        (lambda it: 40 + 9 * it, lambda it: 12 * (40 + 9 * it), "months:years"),
        (lambda it: f"{kg(it)} kg", lambda it: f"{kg(it) / 0.45359237} lbs", "lb:kg"),
    ],
)
def test_a_changed_unit_is_scored_only_once_it_is_converted_or_confirmed(train, before, after, how):
    model, later = train(before), rows(after)[:80]
    for use in (model.predict, model.validate):
        with pytest.raises(ChangedUnitError) as refusal:
            use(later)
        assert [(it.column, it.conversions[0]) for it in refusal.value.changes] == [("v", how)]
    expected = model.predict(rows(before)[:80])["lda:Yes"]
    np.testing.assert_allclose(model.predict(later, units={"v": how})["lda:Yes"], expected, atol=1e-9)
    assert model.predict(later, units={"v": "same"})["warnings"].notna().any()


@pytest.mark.parametrize("log", [[], ["v"]])
def test_a_model_of_format_2_knows_its_units_by_its_profile(train, log):
    document = json.loads(to_json(train(lambda it: np.exp(2 * it), log=log).contents)) | {"format": 2, "scales": {}}
    model = engine.FittedModel(from_json(json.dumps(document)))
    assert len(model.predict(rows(lambda it: np.exp(2 * it)))) == 300
    with pytest.raises(ChangedUnitError):
        model.predict(rows(lambda it: 1000 * np.exp(2 * it)))


def test_units_on_the_command_line_and_for_a_test_file(train, tmp_path, capsys):
    train(kg)
    rows(lambda it: round(kg(it) * 2.2046)).to_csv(later := tmp_path / "later.csv", index=False)
    predict = ["predict", str(tmp_path / "model.json"), str(later), "--output", str(tmp_path / "out.csv")]
    compare = ["compare", str(tmp_path / "train.csv"), "--target", "y", "--test", str(later)]
    for command, flag in [(predict, "--units"), (compare, "--test-units")]:
        assert main(command) == 2
        assert f"({flag}) to v=lb:kg" in capsys.readouterr().err
        assert (tmp_path / "out.csv").exists() == (command is compare)
        assert main([*command, flag, "v=lb:kg"]) == 0
    for wrong in ("v=lb:cm", "v=0", "v", "w=2"):
        assert main([*predict, "--units", wrong]) == 2
    assert main([*compare[:4], "--units", "v=2"]) == 2


def refusals(before, after, size, trials=200):
    random, refused = np.random.default_rng(size), 0
    for _ in range(trials):
        schema = TableSchema({"v": "numeric"}, {}, None, {"v": Scale.of(before(random, 500))}, checks_units=True)
        try:
            in_training_units({"v": TypedColumn("numeric", after(random, size))}, Settings(), schema)
        except ChangedUnitError:
            refused += 1
    return refused / trials


def normal(mean, spread, times=1.0):
    return lambda random, size: times * random.normal(mean, spread, size)


def skewed(times=1.0):
    return lambda random, size: times * random.lognormal(10, 0.8, size)


@pytest.mark.parametrize("size", [10, 30, 300])
def test_how_often_a_unit_is_wrongly_and_rightly_suspected(size):
    unchanged = [(it, it) for it in (normal(75, 14), normal(0, 1), skewed())]
    drifted = [(normal(75, 14), normal(89, 14)), (skewed(), skewed(1.3)), (normal(0, 1), normal(1, 1))]
    assert max(refusals(*pair, size) for pair in [*unchanged, *drifted]) <= 0.01
    changed = [
        (normal(75, 14), normal(75, 14, 2.2046)),
        (normal(170, 9), normal(170, 9, 0.01)),
        (skewed(), skewed(1e-3)),
    ]
    assert min(refusals(*pair, size) for pair in changed) >= (0.8 if size == 10 else 0.95)
