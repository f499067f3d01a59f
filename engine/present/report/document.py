"""Which model the report is about, and its chapters, which are made of the pages' own sections."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property

from engine.analysis.decisions import at_threshold, chosen_model, model_notes, recommended_model, verdict_of
from engine.analysis.disclosure import with_rare_labels_masked
from engine.analysis.marker import LOGISTIC
from engine.analysis.optimism import Optimism
from engine.analysis.result import Result
from engine.errors import FourfoldError, unknown
from engine.features.imputation import IMPUTE
from engine.models.boosted_trees import CEILING
from engine.models.options import TUNE
from engine.present import comparison, credit, decisions, models, validation
from engine.present.boundaries import boundaries_section
from engine.present.comparison.earlier import before_and_now_section
from engine.present.data import blanks_section
from engine.present.models.learned import full_model_section
from engine.present.models.shared import default_pairs
from engine.present.report.methods import Contents, methods_section
from engine.present.report.on_screen import EXHIBITS, Screen, as_on_screen, followed, with_stored_units
from engine.present.report.outline import Outline
from engine.present.report.participants import (
    characteristics_section,
    cohort_section,
    row_flow_section,
    subgroup_section,
)
from engine.present.report.reproduction import reproduction_section
from engine.present.report.streamed import streamed_outline
from engine.present.report.summary import limitations, summary_section
from engine.present.report.tripod import tripod_section
from engine.present.report.writing import Document
from engine.present.report_kinds import DEFAULT_KIND, REPORT_KINDS, ReportKind
from engine.present.review import decision_summary, review_section
from engine.present.runs import tried_text
from engine.present.sections import Answer, Bullets, Notes, Section
from engine.reviews.records import Decision, Review
from engine.scoring import SavedModel, fingerprint, model_of
from engine.scoring.identity import identity_text
from engine.settings import MODEL_NAMES, model_name
from engine.threads import blas_threads_for

_MOST_PAIRS = 5


@dataclass(frozen=True, eq=False)
class Report(Document):
    """A report on the model that a review decided on, else on `model`, else on the recommended one.

    Nothing is computed until a format is asked for, and the formats then share the work.
    """

    result: Result
    files: Sequence[str] = ()  # the names of the table and of any test table
    review: Review | None = None
    model: str | None = None
    _: KW_ONLY
    kind: str = DEFAULT_KIND  # a key of REPORT_KINDS
    controls: Mapping[str, str] = field(default_factory=dict)  # the pages' own choices, as a link holds them
    rows: bool = False  # whether it may hold rows of the table
    changed: bool = False  # whether the settings have left the review's snapshot
    fingerprints: Sequence[str] = ()  # the SHA-256 of each of `files`
    sample: str | None = None  # if the table is a bundled one
    optimism: Optimism | None = None  # the bootstrap of `model` or the recommended one, which is the caller's to run
    tried: int = 1  # how many runs of the table its author tried
    saved: SavedModel | None = None  # the fit of `model`, where the rows are too many to fit it here

    def __post_init__(self) -> None:
        if self.kind not in REPORT_KINDS:
            raise unknown("kind of report", self.kind, REPORT_KINDS)
        if stray := sorted(self.controls.keys() - followed(self.controls)):
            raise unknown("control", stray[0], [name for each in EXHIBITS for name in each.controls])

    @cached_property
    def outline(self) -> Outline:
        kind = REPORT_KINDS[self.kind]
        if sample := self.result.sample:
            model = chosen_model(self.result, self.model)
            identity = identity_text(self.saved) if self.saved else None
            return streamed_outline(self.result, sample, model, identity, self.files, self.rows, kind)
        as_read, model, choice = self._subject()
        as_read = with_stored_units(as_read, self.controls)
        result = as_read if self.rows else with_rare_labels_masked(as_read)
        with blas_threads_for(len(result.prepared.design.features)):
            chapters = self._evidence_chapters(result, model, kind)
            chapters = as_on_screen(chapters, Screen(result, model, self.controls, self.rows))
        raised = (block for key in ("calibration", "stability") for block in chapters[key].walk())
        findings = [note for block in raised if isinstance(block, Notes) for note in block.notes]
        limits = list(limitations(result, [*findings, *model_notes(result, model)]))
        limits += filter(None, [tried_text(self.tried)])
        chapters["limits"] = Section("Limits", [Bullets(limits)])
        chapters |= {"earlier": before_and_now_section(result, as_read.earlier)} if as_read.earlier else {}
        chapters |= {"review": review_section(self.review, self.changed)} if self.review else {}
        last = reproduction_section(as_read, model, self.files, self.fingerprints, self.sample, self._flags)
        titles = {key: f"{number}. {chapter.title}" for number, (key, chapter) in enumerate(chapters.items(), 1)}
        if kind.clinical:
            chapters["tripod"] = tripod_section(titles | {"reproduction": f"{len(chapters) + 2}. {last.title}"})
        numbered = [
            Section(f"{number}. {chapter.title}", chapter.blocks)
            for number, chapter in enumerate([*chapters.values(), last], 1)
        ]
        source = f" in {result.prepared.design.train.table.detected.label(self.files[0])}" if self.files else ""
        title = self.review.snapshot.title if self.review else f"Predicting '{result.target}'{source}"
        return Outline(title, summary_section(result, model, choice, self._identity(as_read, model), limits), numbered)

    @property
    def _asked_for(self) -> str:
        return chosen_model(self.result, self.model or recommended_model(self.result))

    @property
    def _flags(self) -> list[str]:
        shown = [f"--report-control={name}={value}" for name, value in sorted(self.controls.items())]
        return [f"--report-kind={self.kind}"] * (self.kind != DEFAULT_KIND) + shown + ["--report-rows"] * self.rows

    def _subject(self) -> tuple[Result, str, Answer]:
        """The result at the threshold that was decided on, the model, and why that model."""
        result, verdict = self.result, verdict_of(self.result)
        decision = self.review.decision if self.review else None
        if decision and decision.status != "sent back" and decision.model in result.scored:
            standing = "approved" if decision.status == "approved" else "recorded"
            headline = f"The {standing} decision is to use {model_name(decision.model)}."
            differs = " The settings of this report differ from those that were reviewed." * self.changed
            return self._as_decided(decision), decision.model, Answer(headline, decision_summary(decision) + differs)
        model = self._asked_for
        if model == verdict.recommended:
            headline = f"This report is about {model_name(model)}."
        elif verdict.recommended:
            headline = f"{MODEL_NAMES[model]} was chosen for this report, over the recommended model."
        else:
            headline = f"No model is recommended. This report is about {model_name(model)}."
        set_aside = f"\nThe review's decision is not followed here. {decision_summary(decision)}" if decision else ""
        return result, model, Answer(headline, (verdict.reason or verdict.headline) + set_aside)

    def _as_decided(self, decision: Decision) -> Result:
        return self.result if self.changed else at_threshold(self.result, decision.model, decision.threshold)

    def _identity(self, result: Result, model: str) -> str:
        try:
            saved = model_of(result, model)
        except FourfoldError as error:
            return f"The model has no fingerprint, because it cannot be fitted on all rows. {error.text}"
        decision, text = self.review.decision if self.review else None, identity_text(saved)
        if decision and decision.model == model and decision.fingerprint not in (None, fingerprint(saved)):
            text += f" The review's decision is about another version, with the fingerprint {decision.fingerprint}."
        return text

    def _evidence_chapters(self, result: Result, model: str, kind: ReportKind) -> dict[str, Section]:
        """By the keys that the pointers to TRIPOD+AI use."""
        notes = comparison.all_notes(result)
        checks = models.checks_of(result)
        optimism = self.optimism if model == self._asked_for else None
        markers = models.markers_asked(result, self.controls)
        ratios = self._odds_ratio_model(result, model, markers)
        chapters = {
            "data": Section(
                "Data and exclusions",
                [
                    row_flow_section(result),
                    characteristics_section(result),
                    cohort_section(result),
                    blanks_section(result.prepared.design) if result.prepared.folds.whole.layout.with_blanks else None,
                    Section("Notes on what was done", [Notes(notes)]) if notes else None,
                ],
            ),
            "methods": methods_section(result, model, Contents(kind, ratios, markers, optimism, kind.credit)),
            "model": Section(
                "The model in full",
                [*full_model_section(result, model).blocks, models.assumptions_section(result, checks)],
            ),
            "odds ratios": _odds_ratio_chapter(result, ratios) if ratios and ratios != model else None,
            "marker": self._marker_chapter(result, model, markers) if markers else None,
            "discrimination": Section(
                "Discrimination",
                [
                    *validation.discrimination_section(result).blocks,
                    comparison.roc_section(result),
                    decisions.gains_section(result, model) if kind.credit else None,
                ],
            ),
            "calibration": Section("Calibration", validation.calibration_section(result, model).blocks),
            "threshold": Section(
                "The threshold and what it costs",
                [
                    decisions.headline(result, model, likeliest=True),
                    comparison.confusion_section(result),
                    decisions.goal_section(result),
                    decisions.money_section(result, model),
                    decisions.curves_section(replace(result, scored={model: result.scored[model]})),
                    validation.decision_curve_section(result, model) if kind.clinical else None,
                ],
            ),
            "subgroups": subgroup_section(result, model),
            "slices": Section(
                "Weak slices",
                [
                    *decisions.weak_slices_section(result, model).blocks,
                    decisions.worst_rows_section(result, model) if self.rows else None,
                ],
            ),
            "stability": Section(
                "Stability",
                [validation.optimism_section(result, model, optimism), credit.stability_section(result, model)],
            ),
            "scorecard": credit.credit_section(result, with_points=model != credit.SCORECARD.key)
            if kind.credit
            else None,
            "comparison": Section(
                "The models compared",
                [
                    comparison.verdict_section(result),
                    models.verdict_reason(result, checks),
                    comparison.metrics_section(result),
                    *_yardsticks(result),
                    comparison.more_metrics_section(result),
                    comparison.per_class_and_tests_section(result),
                    boundaries_section(result) if self.rows else None,
                ],
            ),
        }
        return {key: chapter for key, chapter in chapters.items() if chapter}

    def _odds_ratio_model(self, result: Result, model: str, markers: Sequence[str]) -> str | None:
        """Whatever model the report is about, it has logistic regression's odds ratios if the user worked on them."""
        if models.description_of(model).view == "coefficients":
            return model
        chosen = with_stored_units(self.result, self.controls).settings.to_dict()
        worked_on = markers or chosen.keys() & {"reference", "per", IMPUTE.name}
        return LOGISTIC if LOGISTIC in result.scored and (worked_on or self.kind == "clinical") else None

    def _marker_chapter(self, result: Result, model: str, markers: Sequence[str]) -> Section:
        """A review may have decided on another model than the one that the question was put to. Then both answer."""
        answers = [models.marker_section(result, it, markers) for it in dict.fromkeys([model, self._asked_for])]
        return Section(answers[0].title, [block for answer in answers for block in answer.blocks])


def _odds_ratio_chapter(result: Result, model: str) -> Section:
    view = models.logistic_view(result, model)
    pairs = default_pairs(result)[:_MOST_PAIRS]
    ratios = (view.coefficients_section(pair, for_others=True) for pair in pairs)
    blocks = [view.separation_section(), *ratios, models.nomogram_section(view.fit, pairs[0]), view.fit_section()]
    return Section(f"{MODEL_NAMES[model]}'s odds ratios", blocks)


def _yardsticks(result: Result) -> Iterator[Section]:
    if result.settings[TUNE]:
        outcome = comparison.tuning_outcome(result)
        yield Section(outcome.section.title, [outcome.sentence, *outcome.section.blocks])
    if result.settings[CEILING]:
        yield comparison.ceiling_section(result)
