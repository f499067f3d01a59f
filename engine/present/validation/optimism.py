"""Apparent beside validated performance."""

import pandas as pd

from engine.analysis.compare import Memo, no_memo
from engine.analysis.decisions import assessments_at_threshold
from engine.analysis.optimism import OPTIMISM_METRICS, Optimism, apparent_metrics, development_rows
from engine.analysis.result import Result
from engine.evaluation.metrics import METRICS
from engine.present.sections import Caption, Grid, Section
from engine.settings import model_name


def optimism_section(result: Result, model: str, optimism: Optimism | None = None, memo: Memo = no_memo) -> Section:
    """`optimism` comes from `bootstrap_optimism`, which is slow and so is run on request."""
    apparent = apparent_metrics(result, model, memo) if optimism is None else optimism.apparent
    evaluated, auc, columns = result.evaluated, METRICS["auc"].format, {"Apparent": apparent}
    summary = [f"On the rows that it learned from, {model_name(model)} has an AUC of {auc(apparent['auc'])}."]
    caption = [f"Apparent figures are measured on the {development_rows(result).size:,} training rows themselves."]
    if optimism is not None:
        columns |= {"Optimism": optimism.mean, "Corrected": optimism.corrected}
        summary.append(f"Corrected for optimism, it is {auc(optimism.corrected['auc'])}.")
        units = "rows" if result.settings.group is None else f"whole groups of '{result.settings.group}'"
        fitted = f"{len(optimism.gaps):,} bootstrap resamples of {units}"
        if lost := optimism.asked - len(optimism.gaps):
            fitted += f" ({lost:,} more lacked a class or could not be fitted)"
        caption.append(
            f"Optimism is how much better a fit does on its own resample than on the training rows, averaged over "
            f"{fitted}. Each repeats the whole fit, with any filling, tuning and choice of columns. Where a model all "
            "but memorises its rows, the bootstrap corrects too little."
        )
    if evaluated.scheme != "train":
        metrics = assessments_at_threshold(result)[model].metrics
        columns["Held out"] = pd.Series({key: metrics[key] for key in OPTIMISM_METRICS}, dtype=float)
        summary.append(f"On held-out rows it is {auc(metrics['auc'])}.")
        caption.append(f"Held-out figures are measured on {len(evaluated):,} {evaluated.measured_on}.")
    values = pd.DataFrame(columns)
    cells = values.apply(lambda row: row.map(METRICS[str(row.name)].format), axis=1)
    names = {key: METRICS[key].name for key in OPTIMISM_METRICS}
    table = Grid(cells.rename(index=names), values=values.rename(index=names))
    return Section("Apparent and validated performance", [" ".join(summary), table, Caption(" ".join(caption))])
