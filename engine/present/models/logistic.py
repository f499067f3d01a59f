"""Logistic regression stated in full: odds ratios, the fit as a whole, and the test of each column."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from engine.analysis.compare import Progress, no_progress
from engine.analysis.fitted import FullFit, full_fit
from engine.analysis.inspection import coefficients, likelihood, odds_ratios
from engine.analysis.inspection.inference import MOST_JACKKNIFED, Inference, NoInference, inference_of
from engine.analysis.inspection.odds_ratios import MOST_TERMS
from engine.analysis.inspection.terms import RegressionTerms, Term, figure_text, reference_place
from engine.analysis.reference import Increment, increments, reference_levels
from engine.analysis.result import Result
from engine.errors import ROUNDING_ERROR, Note, counted, format_number, format_p_value, quoted
from engine.evaluation.paired import ALPHA
from engine.models.options import TUNE
from engine.present.charts.learned import loss_chart
from engine.present.models.imputation import complete_rows_section, pooled_caption
from engine.present.models.odds_ratios import odds_ratio_blocks
from engine.present.models.shared import MOST_ROWS, ClassPair, odds_of, p_clause, ratio_text
from engine.present.sections import Blocks, Caption, Chart, Grid, Method, Notes, Section
from engine.scoring.equation import percent_note

_FEW_EVENTS_EACH = 10
_MOST_LEVELS_NAMED = 3


def logistic_view(result: Result, model: str) -> "LogisticView":
    fit = full_fit(result, model)
    return LogisticView(result, fit, inference_of(fit))


@dataclass(frozen=True, eq=False)
class LogisticView:
    """The sections about one fit, and what a page needs to offer changes to them."""

    result: Result
    fit: FullFit
    inference: Inference | NoInference

    @cached_property
    def columns(self) -> dict[str, Term]:
        """A term of each column, which knows its levels or its usual step."""
        return {term.feature.name: term for term in RegressionTerms(self.fit, self.references).terms}

    @property
    def references(self) -> dict[str, str]:
        return reference_levels(self.result.prepared.design, self.result.settings)[0]

    @property
    def increments(self) -> dict[str, Increment]:
        return increments(self.result.prepared.design, self.result.settings)[0]

    def reference_setting(self, name: str, level: str) -> tuple[str, str | None] | None:
        """The user's column and the level of it that make this the reference, which is None for the usual one.

        The whole is None if a step made a column that no level of the user's leads to, such as a flag for blanks.
        """
        column = self.columns[name].feature.column
        for source in self.fit.inputs:
            if source.name in (name, *column.sources):
                for place, label in enumerate(source.column.levels):
                    if column.levels[reference_place(column, {source.name: label})] == level:
                        return source.name, label if place or level != column.levels[0] else None
        return None

    @cached_property
    def separating_levels(self) -> list[coefficients.SeparatingLevel]:
        return coefficients.separating_levels(self.fit)[:_MOST_LEVELS_NAMED] if self.is_separated else []

    @property
    def firth_would_help(self) -> bool:
        return self.is_separated and self.result.binary

    @property
    def is_separated(self) -> bool:
        return isinstance(self.inference, NoInference) and self.inference.separated

    @property
    def is_tuned(self) -> bool:
        return isinstance(self.inference, NoInference) and self.inference.tuned

    @property
    def has_curves(self) -> bool:
        """Whether tuning has made number columns of its own, for which an odds ratio would mean nothing."""
        return self.fit.options[TUNE] and any(one.column.sources and not one.column.levels for one in self.fit.features)

    @property
    def refits_are_slow(self) -> bool:
        found = self.inference
        return isinstance(found, Inference) and found.has_likelihood_tests and not likelihood.refits_are_quick(found)

    def separation_section(self) -> Section:
        notes = []
        for found in self.separating_levels:
            message = "The one row" if found.rows == 1 else "All {rows:,} rows"
            message += (
                " in which {column} is {label} {rows:is|are} {classes!s}, so that level has no finite coefficient. "
                "Merge it with the commonest level {setting:merge_separating}"
            )
            message += ", or use Firth's estimates {setting:firth}." if self.firth_would_help else "."
            classes = " or ".join(f"'{label}'" for label in found.classes)
            notes.append(
                Note.of(
                    "separating_level",
                    message,
                    column=found.column,
                    label=found.level,
                    rows=found.rows,
                    classes=classes,
                )
            )
        return Section("", [Notes([note]) for note in notes])

    def coefficients_section(
        self,
        pair: ClassPair,
        references: Mapping[str, str] | None = None,
        steps: Mapping[str, Increment] | None = None,
        for_others: bool = False,
    ) -> Section:
        """A document `for_others` does not count the events of a level that has very few rows."""
        references = self.references if references is None else references
        steps = self.increments if steps is None else steps
        fit, terms = self.fit, RegressionTerms(self.fit, references)
        kind, key = ("coefficients", fit.model), (fit.options.settings, pair, tuple(references.items()))
        table = fit.cache.get(kind, key, lambda: coefficients.coefficient_table(fit, self.inference, terms, *pair))
        table = coefficients.with_odds_ratios(_without_rounding_error(table, terms), terms, steps)
        if self.has_curves:
            curves = Caption("A curve or an interaction enters as one column. Its shape is drawn below.")
            figures = table.set_index("term")["estimate"].head(MOST_ROWS).map(figure_text)
            estimates = Grid(figures.to_frame("Coefficient"), values=table)
            return Section(f"Coefficients of the log-{odds_of(fit.classes, pair)}", [estimates, curves], folded=True)
        ranked = coefficients.strongest_terms(table, terms)
        shown = table.loc[[0, *sorted(ranked[:MOST_TERMS])]]
        cut = f" The table shows the {MOST_TERMS} strongest of {len(ranked):,} terms." * (len(ranked) > MOST_TERMS)
        blocks: Blocks = [_surest_effect(table, fit.classes[pair[0]])]
        if len(ranked):
            asked = fit, self.inference, table, references, steps, pair, shown.index[1:]
            tabulate = partial(odds_ratios.odds_ratio_table, *asked)
            rows = fit.cache.get(("odds ratios", fit.model), (key, tuple(steps.items())), tabulate)
            rows = odds_ratios.without_small_counts(rows) if for_others else rows
            notes = [cut.strip(), percent_note(self.result, fit), self._method(table)]
            blocks += odds_ratio_blocks(fit, self.inference, rows, ranked, pair, notes)
        if isinstance(found := self.inference, Inference) and (complete := found.complete_rows):
            tabulate = partial(coefficients.coefficient_table, fit, complete, terms, *pair)
            beside = fit.cache.get(("complete rows", fit.model), key, tabulate)
            beside = coefficients.with_odds_ratios(beside, terms, steps)
            blocks.append(complete_rows_section(found, shown[1:], beside.loc[shown.index[1:]]))
        estimates = Grid(self._formatted(shown), index=False, values=table)
        meaning = "An estimate is the change in log-odds for one unit, with the other columns held constant."
        if isinstance(found, Inference) and (found.pooled or found.training.size < fit.whole.size):
            how = "without the outcome" if found.pooled else "by their column's average"
            meaning += f" 'In the model' is the coefficient that scores rows, fitted with blanks filled {how}."
        blocks.append(Section("Coefficients and standard errors", [estimates, Caption(meaning)], folded=True))
        return Section(
            "Odds ratios" if self.result.binary else odds_of(fit.classes, pair).replace("odds", "Odds", 1), blocks
        )

    def _formatted(self, table: pd.DataFrame) -> pd.DataFrame:
        columns = {"Term": table["term"]}
        found, estimates = self.inference, table["estimate"].map(lambda value: figure_text(value, 6))
        if isinstance(found, NoInference):
            return pd.DataFrame({**columns, "Estimate": estimates})
        columns |= {
            "Estimate\nStandard error": estimates + "\n" + table["std_error"].map(figure_text),
            "z" if found.has_likelihood_tests else "t": table["statistic"].map("{:z.2f}".format, na_action="ignore"),
            "p": table["p_value"].map(format_p_value, na_action="ignore").replace(" ", "\u00a0", regex=True),
        }
        if found.pooled or found.training.size < self.fit.whole.size:
            columns["In the model"] = table["in_model"].map(lambda value: figure_text(value, 6))
        return pd.DataFrame(columns)

    def _method(self, table: pd.DataFrame) -> str:
        found = self.inference
        if isinstance(found, NoInference):
            return f"There are no standard errors or p-values for the adjusted ratios, because {found.reason}."
        said, profiled = [], int(table["profiled"].sum())
        if found.training.size < self.fit.whole.size:
            said.append(
                f"Filled blanks would make the p-values misleading, so this table comes from the "
                f"{found.training.observations:,} of {self.fit.whole.observations:,} rows that have no blank."
            )
        if found.pooled:
            said.append(pooled_caption(self.fit, found))
        if found.firth:
            some = f" for the {profiled} least certain terms, and otherwise" * bool(
                profiled < table["std_error"][1:].count()
            )
            said.append(
                "The estimates are Firth's bias-reduced ones. Intervals and p-values come from the profile of the "
                f"penalised likelihood{some or '; for the constant'} they are Wald's."
            )
        elif found.groups is None:
            said.append("Intervals and p-values are Wald's.")
        elif not found.sampling.is_frequency:
            said.append(
                "The fit is weighted, and its standard errors come from the survey's design by Taylor linearisation, "
                f"with t on {found.degrees:,} degrees of freedom (the units less the strata)."
            )
        else:
            group = self.result.settings.group
            alike = f"share a '{group}'" if group else "are copies of one another"
            said.append(
                f"Standard errors allow for rows that {alike} (cluster-robust, "
                f"{'CR1' if found.groups > MOST_JACKKNIFED else 'CR3'}), "
                f"with t on {found.degrees:,} degrees of freedom."
            )
        if self.fit.options.priors is not None:
            said.append("The constant and its standard error are for the priors that were set.")
        if table["std_error"].isna().any():
            alone = ", if one group alone determines it" * (found.groups is not None)
            said.append(f"A term has no standard error if it says the same as others{alone} or if these rows lack it.")
        return " ".join(said)

    def fit_section(self, refit: bool = False, progress: Progress = no_progress) -> Section:
        """`refit` asks for each column's likelihood-ratio test even where that is slow."""
        found = self.inference
        if isinstance(found, NoInference):
            return Section("", [])
        cache, model, key = self.fit.cache, self.fit.model, self.fit.options.settings
        whole = cache.get(("fit statistics", model), key, lambda: likelihood.fit_statistics(found))
        if found.has_likelihood_tests and (refit or not self.refits_are_slow):
            tests = likelihood.drop_one_tests(self.fit, found, progress)
            statistic = "Rise in penalised deviance" if found.firth else "Rise in deviance"
            method = "Likelihood-ratio tests: the model is refitted without each column in turn, as by R's drop1."
        elif found.pooled:
            tests, statistic = likelihood.wald_tests(found), "Wald's chi-squared"
            method = "Wald's tests, pooled over the imputations (D1)."
        else:
            tests, statistic = likelihood.wald_tests(found), "Wald's chi-squared"
            why = (
                "take rows to be independent" if found.groups else "refit the model for each column, which is slow here"
            )
            method = f"Wald's tests stand in for likelihood-ratio tests, which {why}."
        shown = tests[tests.index.isin(tests["p_value"].fillna(1).nsmallest(MOST_ROWS).index)]
        table = {
            "Degrees of freedom": shown["df"],
            statistic: shown["statistic"].map("{:,.2f}".format, na_action="ignore"),
            "p": shown["p_value"].map(format_p_value, na_action="ignore"),
        }
        each: Blocks = [
            Grid(pd.DataFrame(table), values=tests),
            Method(f"{method} A category's levels are tested together."),
        ]
        return Section("", [_whole_fit(whole, found, self.fit), Section("Does each column add to the others?", each)])

    def convergence_section(self) -> Section:
        if isinstance(self.inference, NoInference) or self.inference.firth or self.inference.pooled:
            return Section("", [])
        steps = Method("The fit takes Newton steps, usually from LDA's answer, until the log loss stops falling.")
        return Section("How the fit converged", [Chart(loss_chart(self.inference.losses, self.fit.model)), steps], True)


def _whole_fit(whole: likelihood.FitStatistics, found: Inference, fit: FullFit) -> Section:
    test = f"{whole.chi_squared:,.2f} on {counted(whole.parameters, 'degree')} of freedom"
    if not np.isnan(whole.p_value):
        test += f"\n{p_clause(whole.p_value)}"
    rarest = fit.classes[min(found.training.present, key=found.training.class_observations.__getitem__)]
    figures = {
        "Rows": f"{whole.rows:,}",
        "Deviance": f"{whole.deviance:,.2f}\n{whole.null_deviance:,.2f} with no columns",
        "AIC": f"{whole.aic:,.2f}",
        "Penalised likelihood ratio" if found.firth else "Likelihood-ratio test": test,
        "Events per parameter": f"{format_number(whole.events_per_parameter)}\n"
        f"{whole.events:,} rows of {quoted([rarest])}",
    }
    said = "Measured on the training rows. The likelihood ratio sets this model against one with no columns."
    if np.isnan(whole.deviance):
        figures = {name: figures[name] for name in ("Rows", "Events per parameter")}
        kind = "A fit that is pooled over imputations" if found.pooled else "A survey's weighted fit"
        said = f"{kind} has no true likelihood, and so no deviance, AIC or likelihood-ratio test."
    if whole.events_per_parameter < _FEW_EVENTS_EACH:
        said += f" With under {_FEW_EVENTS_EACH} events per parameter, odds ratios tend to lie too far from 1."
    grid = Grid(pd.DataFrame([figures]), index=False, values=pd.DataFrame([whole]))
    return Section("Overall fit", [grid, Caption(said)])


def _without_rounding_error(table: pd.DataFrame, terms: RegressionTerms) -> pd.DataFrame:
    """A coefficient is judged by its effect over its column's spread, since a small one may be in a small unit."""
    slopes, spreads = table[["estimate", "in_model"]], [1, *(term.std for term in terms.terms)]
    return table.assign(**slopes.mask(slopes.abs().mul(spreads, axis=0) < ROUNDING_ERROR, 0))


def _surest_effect(table: pd.DataFrame, label: str) -> str | None:
    """The term with the least p-value, in words, if it stands out from chance among all the terms."""
    terms = table.iloc[1:].dropna(subset="p_value")
    if terms.empty or terms["p_value"].min() * len(terms) >= ALPHA:
        return None
    row = terms.sort_values("statistic", key=abs, ascending=False).nsmallest(1, "p_value").iloc[0]
    ratio, low, high = (ratio_text(row[f"odds_ratio{end}"]) for end in ("", "_lower", "_upper"))
    return (
        f"The clearest effect is that of '{row['term']}' ({row['per']}), which multiplies the odds of '{label}' by "
        f"{ratio} ({low} to {high})."
    )
