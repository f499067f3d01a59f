"""A model, a setting and a step, each declared here alone, reach every part of the product."""

import json
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pytest

import engine
from engine.analysis import compare as comparing
from engine.analysis.characteristics import cohorts
from engine.analysis.fitted import full_fit
from engine.cli import main
from engine.evaluation import metrics, splits
from engine.evaluation.splits.split import SingleSplit
from engine.expressions.tree import square
from engine.features.arrays import Array
from engine.features.matrix import Column
from engine.features.resampling import Resampling
from engine.features.steps import STEPS, Step
from engine.models.classifier import FittedClassifier, by_column
from engine.models.moments import Moments
from engine.models.registry import DEFAULT_MODELS, MODELS, register
from engine.models.spec import Description, ModelSpec
from engine.partitions import sample
from engine.partitions.scan import Stream
from engine.reviews.links import link_url, parse_link
from engine.reviews.view import PAGES, View
from engine.scoring import equation_text
from engine.settings import MODEL_NAMES, SETTINGS, VALIDATIONS, VERDICT_METRICS, Number, Settings, Stage, Switch
from tests.app import checked, errors, go_to, open_advanced, open_page, words
from tests.expressions.spreadsheet import evaluate
from tests.generate import loans, probabilities
from tests.scoring.exporting import EXPORTS, run_exports
from ui.cache import CACHE

SHARPNESS = Number(1.0, "Sharpness", "How sure it is.", Stage.MODEL, name="sharpness", low=0.0, high=9.0)
SQUARED = Switch(False, "Square the first column", "About its training median.", Stage.FIT, name="squared")
CHANGED = {"sharpness": 2.0, "squared": True}
VIEWS = [
    *((page, {}) for page in PAGES),
    *(("boundaries", {"boundaries.mode": mode}) for mode in ("slice", "projection")),
    *(("errors", {"errors.tab": tab}) for tab in ("slices", "columns", "calibration", "gains")),
    ("errors", {"errors.tab": "rows", "errors.list": "errors"}),
    *(("models", {"models.tab": tab}) for tab in ("evidence", "rows")),
    *(("models", {"models.tab": "learned", "model": model}) for model in [*DEFAULT_MODELS, "centroid"]),
    *(("lab", {"lab.tab": tab, "lab.preset": "line"}) for tab in ("redraw", "sizes")),
    ("predict", {"predict.tab": "case"}),
]


@dataclass(frozen=True, eq=False)
class Centroids(FittedClassifier):
    means: Annotated[np.ndarray, Array(("K", "width"))]
    weights: Annotated[np.ndarray, Array(("width",))]

    def _terms(self, values):
        return -self.weights[:, None] * np.abs(values - self.means[:, :, None])

    def scores(self, rows):
        return self.intercept[:, None] + self._terms(rows.filled(self.fill)).sum(axis=1)

    def contributions(self, rows, classes):
        average = self._terms(self.fill[:, None])[classes]
        parts = self._terms(rows.filled(self.fill))[classes] - average
        return self.intercept[classes] + average.sum(axis=(1, 2)), by_column(parts, rows.layout)


def fit_centroids(training, options):
    weights = options[SHARPNESS] / np.sqrt(np.maximum(training.variance, 1e-9))
    return Centroids(training.fill, options.log_priors(training.count), training.class_mean, weights)


@dataclass(frozen=True, eq=False, kw_only=True)
class Batches(Resampling):
    batch: np.ndarray

    def units(self):
        return np.unique(self.batch, return_inverse=True)[1]

    def describe_units(self, group_column):
        return "batches"

    def tuning_folds(self, truth, count):
        tests = self.batch % 2 == np.arange(2)[:, None]
        return ~tests, tests


class LastBatches(SingleSplit):
    """Rows come in batches of eight, and the last half are measured."""

    key = scheme = "batches"
    label = "The last batches"

    @classmethod
    def of(cls, design):
        batch = design.train.positions // 8
        return cls((batch > batch.max() / 2).astype(int), "rows of the last batches", Batches(batch=batch))

    def describe(self, settings):
        return "The first half of the batches trained the models."


@pytest.fixture
def toys():
    registries = (
        MODELS,
        DEFAULT_MODELS,
        MODEL_NAMES,
        SETTINGS,
        STEPS,
        metrics.METRICS,
        VERDICT_METRICS,
        splits.SPLITS,
        VALIDATIONS,
    )
    before = [dict(registry) for registry in registries]
    about = Description(
        method="measures distances",
        summary="It picks the nearest mean.",
        formula="-d_k",
        symbols="d is its distance",
        parameters="Means",
    )
    register(
        ModelSpec(
            key="centroid",
            name="Nearest centroid",
            colour="#777777",
            description=about,
            fit=fit_centroids,
            classifier=Centroids,
            options=(SHARPNESS,),
        )
    )

    @dataclass(frozen=True)
    class Square(Step):
        key = "square"
        options = (SQUARED,)
        median: float

        @classmethod
        def fit(cls, data, settings):
            return cls(float(np.nanmedian(data.rows.decoded(0))))

        def transform(self, rows):
            first = rows.layout.columns[0]
            column = Column(f"{first.name} squared", scale=first.scale**2, sources=(first.name,))
            return rows.with_columns([column], [(rows.decoded(0) - self.median) ** 2])

        def expressions(self, layout, values):
            return [square(values[layout.columns[0].name] - self.median)]

    yield
    for registry, entries in zip(registries, before, strict=True):
        registry.clear()
        registry.update(entries)
    register()
    del Settings.sharpness, Settings.squared
    CACHE.forget(lambda key: True)


def test_the_model_is_compared_and_the_setting_reaches_it_alone(toys):
    plain, sharp = (engine.compare(loans(), "late", sharpness=value) for value in (1, 3))
    assert 0.7 < plain.metrics().loc["centroid", "auc"] < 0.9
    assert len(plain.to_dict()["verdict"]["pairs"]) >= 4
    assert probabilities(sharp, "centroid").std() > 1.1 * probabilities(plain, "centroid").std()
    assert [
        model for model, spec in MODELS.items() if spec.fit_key(sharp.settings) != spec.fit_key(plain.settings)
    ] == ["centroid"]
    with pytest.raises(engine.FourfoldError, match=r"sharpness.*from 0 to 9"):
        engine.compare(loans(), "late", sharpness=10)


def test_the_step_is_learned_on_each_training_part(toys):
    frame = loans().assign(fold=np.arange(240) % 3)
    frame.loc[::7, "income"] = np.nan
    found = probabilities(engine.compare(frame, "late", fold_column="fold", squared=True), "nb")
    for fold in range(3):
        held = frame["fold"] == fold
        x = frame.drop(columns=["late", "fold"])
        x["square"] = (x["income"] - x["income"][~held].median()) ** 2
        by_hand = engine.NaiveBayes().fit(x[~held], frame["late"][~held]).predict_proba(x[held])
        np.testing.assert_allclose(found[held], by_hand, atol=1e-9)


@pytest.mark.parametrize("target", ["equation", *EXPORTS])
def test_the_step_reaches_every_printer(toys, target, request):
    plain, result = (engine.compare(loans(), "late", models=["lda"], squared=it) for it in (False, True))
    model, rows = engine.FittedModel.from_comparison(result), loans().drop(columns="late")[:20]
    if target == "equation":
        found = evaluate(equation_text(result, full_fit(result, "lda")), rows)["Probability of yes"]
    else:
        found = run_exports(target, [(model.contents, rows)], request)[0]["lda:yes"].astype(float)
    np.testing.assert_allclose(found, model.predict(rows)["lda:yes"], atol=5e-5)
    assert np.abs(found - engine.FittedModel.from_comparison(plain).predict(rows)["lda:yes"]).max() > 1e-3


def test_without_a_step_the_moments_are_gathered_once(toys, monkeypatch):
    rows, gather = [], Moments.of
    monkeypatch.setattr(
        Moments, "of", lambda x, bounds, **more: rows.append(bounds[-1] - bounds[0]) or gather(x, bounds, **more)
    )
    engine.compare(loans(), "late")
    assert sum(rows) == 240


def test_flags_reach_the_report_and_a_saved_model(toys, tmp_path, capsys):
    table, saved, report = (str(tmp_path / name) for name in ("loans.csv", "model.json", "report.html"))
    loans().to_csv(table, index=False)
    flags = ["--models", "centroid", "--sharpness", "2", "--squared", "--validation", "train", "--json"]
    assert main(["compare", table, *flags, "--save-model", saved, "--report", report]) == 0
    assert json.loads(capsys.readouterr().out)["settings"].items() >= CHANGED.items()
    html = (tmp_path / "report.html").read_text()
    assert all(text in html for text in ("Nearest centroid", "measures distances", SHARPNESS.label, SQUARED.label))
    expected = probabilities(engine.compare(table, validation="train", **CHANGED), "centroid")
    np.testing.assert_allclose(engine.FittedModel.load(saved).predict(table).filter(like="centroid:"), expected)


def test_a_link_carries_them(toys):
    view = View("models", Settings(models=["lda", "centroid"], **CHANGED), (), "iris")
    assert parse_link(link_url("http://localhost", view)) == view


@pytest.mark.parametrize("changes", [{}, CHANGED])
def test_every_page_draws(toys, changes):
    app = open_page("compare", "penguins", folds=3, **changes)
    assert "Nearest centroid" in words(app)
    for page, controls in VIEWS:
        app.session_state.workspace.controls = {"model": "centroid", **controls}
        assert not errors(go_to(app, page)), (page, controls)


def test_each_setting_has_a_control_that_refits_what_reads_it(toys, monkeypatch):
    app, fitted, fit = open_advanced(open_page("errors", "iris")), [], comparing.held_out_posteriors
    monkeypatch.setattr(
        comparing, "held_out_posteriors", lambda folds, spec, *rest: fitted.append(spec.key) or fit(folds, spec, *rest)
    )

    def control(setting):
        return next(widget for widget in (*app.number_input, *app.slider, *app.toggle) if widget.label == setting.label)

    checked(control(SHARPNESS).set_value(2.0).run())
    assert fitted == ["centroid"]
    checked(control(SQUARED).set_value(True).run())
    assert fitted[1:] == list(DEFAULT_MODELS)


def test_a_split_reaches_tuning_and_the_intervals(toys):
    splits.register(LastBatches)
    frame = loans(120).loc[np.arange(120).repeat(8)].reset_index(drop=True)
    result = engine.compare(frame, "late", validation="batches", models=["lda"], tune=True)
    assert [len(rows.truth) for rows in cohorts(result).values()] == [480, 480]
    found = result.to_dict()
    assert (found["validation"]["scheme"], found["models"]["lda"]["chosen"]["inner_folds"]) == ("batches", 2)

    def width(**split):
        result = engine.compare(frame, "late", features=["income"], models=["lda"], **split)
        return np.ptp(result.to_dict()["models"]["lda"]["intervals"]["error"])

    # Each batch is eight copies of one row, so it says no more than that row does.
    as_rows = width(test=frame[480:])
    assert width(validation="batches") == pytest.approx(np.sqrt(8) * as_rows, rel=0.25)


def test_a_split_reaches_the_sidebar_and_the_report(toys, tmp_path):
    splits.register(LastBatches)
    app = open_page("compare", "default", models=["lda"])
    assert "rows of the last batches" in words(checked(app.selectbox(key="scheme").set_value("batches").run()))
    table, report = tmp_path / "loans.csv", tmp_path / "report.html"
    loans().to_csv(table, index=False)
    assert main(["compare", str(table), "--validation", "batches", "--models", "lda", "--report", str(report)]) == 0
    assert all(text in report.read_text() for text in ("first half of the batches", "the 15 batches"))


def distances(rows):
    return 1 - np.exp(rows.log_posterior[rows.truth, np.arange(len(rows.truth))])


def class_sums(rows):
    """A summary of a new kind: each class's rows, and the sum of their probabilities of being late."""
    return rows.count(rows.truth, (2,)), np.bincount(rows.truth, rows.weighted(np.exp(rows.log_posterior[1])), 2)


def tjur(measured):
    counts, sums = measured.scores.total(class_sums)
    return np.diff(sums / counts).item()


def test_a_metric_is_one_entry_in_memory_and_streamed(toys, tmp_path, monkeypatch, capsys):
    frame = loans(900).assign(fold=np.arange(900) % 3)
    for part in (0, 1):
        frame[part::2].to_parquet(tmp_path / f"{part}.parquet", index=False)
    passes, total = [], Stream.total
    monkeypatch.setattr(sample, "MOST_ROWS", 300)
    monkeypatch.setattr(Stream, "total", lambda *arguments: passes.append(arguments[-1]) or total(*arguments))

    def streamed(metric):
        passes.clear()
        flags = ["--target", "late", "--fold-column", "fold", "--models", "lda,nb", "--metric", metric, "--json"]
        assert main(["compare", str(tmp_path), *flags]) == 0
        return json.loads(capsys.readouterr().out), len(passes)

    _, passes_before = streamed("auc")
    about = {"meaning": "", "undefined": ""}
    metrics.register(
        metrics.mean_metric(distances, key="distance", name="Distance", higher_is_better=False, decides=True, **about),
        metrics.Metric(key="tjur", name="Tjur's R²", summary=lambda measured: class_sums, value=tjur, **about),
    )
    found, passes_after = streamed("distance")
    assert found["rows"]["sampled"] < found["rows"]["used"] == 900
    assert passes_after == passes_before

    result = engine.compare(frame, "late", fold_column="fold", models=["lda", "nb"], metric="distance")
    late, given = (frame["late"] == "yes").to_numpy(), probabilities(result, "lda")[:, 1]
    for each in (found, result.to_dict()):
        assert each["models"]["lda"]["metrics"]["distance"] == pytest.approx(np.abs(given - late).mean())
        assert each["models"]["lda"]["metrics"]["tjur"] == pytest.approx(given[late].mean() - given[~late].mean())
        assert each["verdict"]["metric"] == "distance"
    assert found["verdict"]["pairs"][0]["p"] == pytest.approx(result.to_dict()["verdict"]["pairs"][0]["p"])
