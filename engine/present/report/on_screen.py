"""The pages' own choices, in the report.

Settings reach the report through its result. Every other control is text under a name, as a link holds it. An exhibit
names the controls that it follows, and gives the section that the page shows for them. Once one of them has left its
default, that section takes the place of the one with its title, or else joins the end of its chapter.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from engine.analysis.marker import LOGISTIC
from engine.analysis.result import Result
from engine.analysis.subgroups import subgroup_columns
from engine.errors import FourfoldError
from engine.present import boundaries, credit, data, decisions, models
from engine.present.linked import BoundaryView
from engine.present.marker import MARKER_CONTROL
from engine.present.models.shared import PANELS, ClassPair, default_pairs
from engine.present.report.participants import subgroup_section
from engine.present.sections import Section

_STEP, _REFERENCE = "models.step.", "models.reference."
_NEEDS_ROWS = (
    "This was on screen, but it shows single rows of the table. To add it, turn on 'Include rows of the table' on the "
    "Review page, or give --report-rows."
)


@dataclass(frozen=True, eq=False)
class Screen:
    """As on a page, a choice that no longer applies gives way to the default."""

    result: Result
    model: str
    controls: Mapping[str, str]
    rows: bool  # whether the report may hold rows of the table

    def choice(self, name: str, options: Collection[str], default: str | None = None) -> str:
        return next((it for it in (self.controls.get(name), default, *options) if it is not None and it in options), "")

    def switch(self, name: str, default: bool = False) -> bool:
        return self.controls.get(name, str(default)) == "True"

    def number(self, name: str, low: int, high: int, default: int) -> int:
        text = self.controls.get(name, "")
        return int(text) if text.isdecimal() and low <= int(text) <= high else default

    def some_columns(self, name: str, ranked: Mapping[str, int]) -> list[int]:
        first = list(ranked).index(self.choice(name, ranked)) if ranked else 0
        return list(ranked.values())[first : first + PANELS]

    def one_class(self, name: str, among: Sequence[int], default: int) -> int:
        classes = self.result.classes
        return classes.index(self.choice(name, [classes[k] for k in among], classes[default]))

    @property
    def pair(self) -> ClassPair:
        if self.result.binary:
            return default_pairs(self.result)[0]
        present = self.result.prepared.folds.whole.present.tolist()
        k = self.one_class("models.class", present, present[-1])
        others = [other for other in present if other != k]
        return k, self.one_class("models.against", others, others[0])

    @property
    def fit(self) -> models.FullFit:
        return models.full_fit(self.result, self.model)

    @property
    def view(self) -> str:
        return models.description_of(self.model).view


Build = Callable[[Screen], Section | None]


@dataclass(frozen=True)
class Exhibit:
    chapter: str
    controls: tuple[str, ...]  # a name that ends in a full stop stands for all that begin so
    build: Build

    def follows(self, name: str) -> bool:
        return any(name.startswith(own) if own.endswith(".") else name == own for own in self.controls)


EXHIBITS: list[Exhibit] = []


def exhibit(chapter: str, *controls: str) -> Callable[[Build], Build]:
    def register(build: Build) -> Build:
        EXHIBITS.append(Exhibit(chapter, controls, build))
        return build

    return register


def followed(controls: Mapping[str, str]) -> dict[str, str]:
    """The controls that change a report."""
    return {
        name: value
        for name, value in controls.items()
        if name == MARKER_CONTROL or name.startswith((_STEP, _REFERENCE)) or any(it.follows(name) for it in EXHIBITS)
    }


def with_stored_units(result: Result, controls: Mapping[str, str]) -> Result:
    """Links of the first releases hold units and reference levels among the controls. They are settings now."""
    if LOGISTIC not in result.scored or not any(name.startswith((_STEP, _REFERENCE)) for name in controls):
        return result
    view, per = models.logistic_view(result, LOGISTIC), {}
    reference: dict[str, str] = {}
    for name, term in view.columns.items():
        if term.reference is None:
            with suppress(LookupError, FourfoldError):
                per[name] = models.Increment.parse(controls[_STEP + name[:150]])
        elif (level := controls.get(_REFERENCE + name[:150], "")) in term.feature.column.levels:
            column, label = view.reference_setting(name, level) or (name, None)
            reference |= {column: label} if label is not None else {}
    units = {name: str(increment) for name, increment in (per | view.increments).items()}
    return replace(result, settings=result.settings.replace(per=units, reference=reference | view.references))


def as_on_screen(chapters: Mapping[str, Section], screen: Screen) -> dict[str, Section]:
    shown = dict(chapters)
    for each in EXHIBITS:
        if each.chapter not in shown or not any(map(each.follows, screen.controls)):
            continue
        try:
            section = each.build(screen)
        except FourfoldError as error:
            section = Section.not_applicable("", f"A view that was chosen on screen is left out. {error.text}")
        if section:
            shown[each.chapter] = _with_section(shown[each.chapter], section)
    return shown


def _with_section(chapter: Section, new: Section) -> Section:
    def replaced(section: Section) -> Section:
        blocks = (it if not isinstance(it, Section) else new if it is old else replaced(it) for it in section.blocks)
        return Section(section.title, blocks, section.folded)

    old = next((it for it in chapter.walk() if isinstance(it, Section) and it.title == new.title), None)
    return replaced(chapter) if old and new.title else Section(chapter.title, [*chapter.blocks, new])


def _titled(title: str, *sections: Section) -> Section:
    return Section(title, [block for section in sections for block in section.blocks])


def _first(options: Iterable[str]) -> str | None:
    return next(iter(options), None)


@exhibit("data", "data.features", "data.find", "data.log_axes")
def _distributions(screen: Screen) -> Section:
    design = screen.result.prepared.design
    names = [feature.name for feature in design.features]
    if len(names) > data.CHARTS_AT_ONCE:
        first, found = screen.number("data.features", 0, len(names) - 1, 0), screen.controls.get("data.find", "")
        names = [found] if found in names else data.features_by_separation(design)[first : first + data.CHARTS_AT_ONCE]
    return data.distributions_section(design, names, screen.switch("data.log_axes"))


@exhibit("model", "models.class", "models.against")
def _odds_ratios(screen: Screen) -> Section | None:
    if screen.view != "coefficients":
        return None
    view = models.logistic_view(screen.result, screen.model)
    return view.coefficients_section(screen.pair, for_others=True)


@exhibit("model", "models.refit")
def _column_tests(screen: Screen) -> Section | None:
    if screen.view != "coefficients":
        return None
    fitted = models.logistic_view(screen.result, screen.model).fit_section(screen.switch("models.refit"))
    return next((block for block in reversed(fitted.blocks) if isinstance(block, Section)), None)


@exhibit("model", "models.covariance")
def _covariance(screen: Screen) -> Section | None:
    if screen.view != "covariances":
        return None
    present = screen.fit.whole.present.tolist()
    shown = models.parameters_section(
        screen.result, screen.fit, screen.one_class("models.covariance", present, present[0])
    )
    return next(block for block in reversed(shown.blocks) if isinstance(block, Section))


@exhibit("model", "models.effects", "models.class", "models.against")
def _effects(screen: Screen) -> Section:
    columns = screen.some_columns("models.effects", models.effect_columns(screen.fit))
    return models.effects_section(screen.fit, columns, screen.pair)


@exhibit("model", "models.interactions", "models.class", "models.against")
def _interactions(screen: Screen) -> Section | None:
    places = screen.some_columns("models.interactions", models.interaction_names(screen.fit))
    return models.interactions_section(screen.fit, screen.pair, places) if places else None


@exhibit("model", "models.form", "models.blanks")
def _equation(screen: Screen) -> Section:
    by_name = screen.choice("models.form", ("names", "cells")) == "names"
    return models.equation_section(screen.result, screen.fit, by_name, screen.switch("models.blanks"), on_paper=True)


@exhibit("model", "models.columns")
def _terms(screen: Screen) -> Section | None:
    if not (model := models.additive_model(screen.result)):
        return None
    columns = screen.some_columns("models.columns", models.effect_columns(models.full_fit(screen.result, model)))
    return models.terms_section(screen.result, columns, screen.pair)


@exhibit("model", "models.row")
def _example_row(screen: Screen) -> Section | None:
    title = "How naive Bayes adds up one row's evidence"
    if not (model := models.additive_model(screen.result)):
        return None
    if not screen.rows:
        return Section.not_applicable(title, _NEEDS_ROWS)
    fit, rank = models.full_fit(screen.result, model), screen.number("models.row", 0, 100, 90) / 100
    return _titled(title, models.example_row_section(screen.result, fit, screen.pair, rank))


@exhibit("model", "models.check", "models.shape", "models.bend", "models.inside")
def _assumption(screen: Screen) -> Section:
    checks = models.checks_of(screen.result)
    flagged = _first(key for key, finding in checks.findings.items() if finding.flagged)
    key = screen.choice("models.check", models.ASSUMPTIONS, flagged)
    if key == "normality" and not screen.rows:  # the ends of a Q-Q plot are single rows
        return Section.not_applicable(models.ASSUMPTIONS[key].name, _NEEDS_ROWS)
    name = {"normality": "models.shape", "linearity": "models.bend", "independence": "models.inside"}.get(key, "")
    options = models.check_choices(screen.result, checks, key)
    return models.check_section(screen.result, checks, key, screen.choice(name, options) if options[1:] else None)


@exhibit("model", "models.smaller")
def _smaller_model(screen: Screen) -> Section | None:
    return models.smaller_model(screen.result, screen.model)[0] if screen.switch("models.smaller") else None


@exhibit("subgroups", "errors.measure", "errors.by", "errors.and")
def _breakdown(screen: Screen) -> Section:
    result, columns = screen.result, decisions.breakdown_columns(screen.result)
    first = screen.choice("errors.by", columns)
    second = screen.choice("errors.and", ["", *(name for name in columns if name != first)])
    names, among = ([first, second], [screen.model]) if second else ([first], list(result.scored))
    measure = screen.choice("errors.measure", decisions.MEASURES)
    title = f"{decisions.MEASURES[measure]} by " + " and ".join(f"'{name}'" for name in names)
    if not screen.rows and any(result.evaluated.table.kinds[name] in ("identifier", "text") for name in names):
        return Section.not_applicable(title, _NEEDS_ROWS)
    found = decisions.break_down(result, names, measure, among)
    return _titled(title, decisions.breakdown_section(result, found, screen.model))


@exhibit("subgroups", "errors.by")
def _subgroups(screen: Screen) -> Section | None:
    if (column := screen.controls["errors.by"]) not in subgroup_columns(screen.result):
        return None
    shown = subgroup_section(screen.result, screen.model, [column])
    return next(block for block in shown.blocks if isinstance(block, Section))


@exhibit("slices", "errors.kind")
def _slices(screen: Screen) -> Section | None:
    titles = {"misses": "Where the misses gather", "alarms": "Where the false alarms gather"}
    if (kind := screen.controls["errors.kind"]) not in titles:
        return None
    return _titled(titles[kind], decisions.weak_slices_section(screen.result, screen.model, kind))


@exhibit("scorecard", "scorecard.column", "scorecard.view")
def _bins(screen: Screen) -> Section | None:
    if "scorecard.column" not in screen.controls and screen.controls["scorecard.view"] != "bins":
        return None
    found = credit.scorecard_view(screen.result)
    column = screen.choice("scorecard.column", found.model.card.evidence)
    return _titled(f"The bins of '{column}'", credit.bins_section(found.result, found.model.card, column))


@exhibit("comparison", "models.metric")
def _learning_curves(screen: Screen) -> Section:
    usual = screen.result.settings.metric if screen.result.settings.metric in models.CURVE_METRICS else "error"
    return models.learning_curves_section(screen.result, screen.choice("models.metric", models.CURVE_METRICS, usual))


@exhibit("comparison", "models.binary")
def _independence(screen: Screen) -> Section:
    return models.independence_section(screen.result, screen.number("models.binary", 1, 40, 20))


@exhibit("comparison", *(f"boundaries.{name}" for name in ("mode", "x", "y", "log_x", "log_y", "plane")))
def _boundaries(screen: Screen) -> Section:
    if not screen.rows:
        return Section.not_applicable(boundaries.TITLE, _NEEDS_ROWS)
    view = BoundaryView.of(screen.result, screen.controls)
    return boundaries.boundaries_section(screen.result, view.mode, view.axes, view.log)
