"""fourfold compare. The sections are imported where they are used, so that the other commands start quickly."""

import argparse
import hashlib
import math
from functools import partial
from pathlib import Path

from engine.analysis import bootstrap_optimism, chosen_model, recommended_model, require_a_fit
from engine.api import Comparison, FittedModel, compare
from engine.cli.export import add_sql_flags
from engine.cli.flags import ANALYSIS, READING, Commands, add_flags, output, parse_pair, settings_from_flags
from engine.cli.printing import format_result
from engine.errors import FourfoldError
from engine.evaluation.mistakes import MISTAKE_KINDS
from engine.memory import limit_idle_memory
from engine.models.options import TUNE
from engine.models.registry import MODELS
from engine.outputs import CSV_SUFFIXES, EXPORT_SUFFIXES, MODEL_SUFFIXES, REPORT_SUFFIXES, OutputFile
from engine.present.report_kinds import DEFAULT_KIND, KINDS_HELP, REPORT_KINDS
from engine.reuse import load_analysis
from engine.tables.export import csv_chunks


def add_commands(commands: Commands) -> None:
    comparing = commands.add_parser("compare", help="compare the models on a file", allow_abbrev=False)
    comparing.add_argument(
        "file",
        type=Path,
        metavar="FILE",
        help="delimited text, a workbook, Parquet, SPSS, Stata, SAS, ARFF or a Parquet folder",
    )
    comparing.add_argument("--test", type=Path, metavar="FILE", help="fit on the first file, and measure on this one")
    comparing.add_argument(
        "--settings",
        type=Path,
        metavar="FILE",
        help="take the settings of a result's JSON, a saved model or a bundle; other flags override them",
    )
    comparing.add_argument(
        "--cluster", metavar="local|ADDRESS", help="run on Dask: this machine's cores, or a scheduler's workers"
    )
    add_flags(comparing, ANALYSIS | READING)
    add = comparing.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print the result as JSON")
    add("--explain", action="store_true", help="add the coefficients and the importance of each column to the JSON")
    add("--predictions", type=output(*CSV_SUFFIXES), metavar="OUT.csv", help="write each evaluated row's probabilities")
    add(
        "--report",
        type=output(*REPORT_SUFFIXES),
        metavar="OUT.html",
        help="write a report: offline HTML, or by its suffix .docx or .xlsx",
    )
    add("--report-model", choices=MODELS, help="the model that the report is about (default: the recommended one)")
    add("--report-kind", choices=REPORT_KINDS, help=f"{KINDS_HELP} (default: {DEFAULT_KIND})")
    add(
        "--report-control",
        action="append",
        type=partial(parse_pair, split=str.partition),
        metavar="NAME=VALUE",
        help="show in the report what a page's control shows, such as errors.by=region; it may be repeated",
    )
    add(
        "--optimism",
        nargs="?",
        const=200,
        type=int,
        metavar="N",
        help="add a bootstrap of N resamples (200) to the report",
    )
    add(
        "--scorecard",
        type=output(*MODEL_SUFFIXES, *EXPORT_SUFFIXES),
        metavar="OUT.json",
        help="save a points scorecard as a model, or by the suffix export it: .xlsx, .sql or .py",
    )
    add("--report-rows", action="store_true", help="let the report hold rows of the table")
    add(
        "--slices",
        nargs="?",
        const="errors",
        choices=MISTAKE_KINDS,
        help="search for rules under which each model's errors (the default), misses or false alarms gather",
    )
    add(
        "--save-model",
        type=output(*MODEL_SUFFIXES),
        metavar="OUT.json",
        help="fit the one model in --models on all rows, and save it for predict",
    )
    add_sql_flags(comparing)
    comparing.set_defaults(run=run_compare)


def run_compare(arguments: argparse.Namespace) -> None:
    files = [path for path in (arguments.file, arguments.test) if path]
    earlier = load_analysis(arguments.settings) if arguments.settings else None
    if arguments.save_model and len(set(arguments.models or (earlier.settings.models if earlier else MODELS))) > 1:
        raise FourfoldError("A file holds one model. Say which to save, such as --models lda.")
    if (arguments.dialect or arguments.table) and not (arguments.scorecard and arguments.scorecard.suffix == ".sql"):
        raise FourfoldError("--dialect and --table are for SQL. Give --scorecard OUT.sql with them, or leave them out.")
    if arguments.explain and not arguments.json:
        raise FourfoldError("--explain adds to the JSON. Give --json with it, or see the same in a --report.")
    if arguments.optimism is not None and not (arguments.report and 10 <= arguments.optimism <= 10_000):
        raise FourfoldError("--optimism takes from 10 to 10,000 resamples, and needs a --report to go in.")
    if (arguments.report_kind or arguments.report_control) and not arguments.report:
        raise FourfoldError("--report-kind and --report-control shape a report. Give --report OUT.html with them.")
    if arguments.cluster or files[0].is_dir():
        from engine.cli.partitions import compare_folder

        if (result := compare_folder(arguments, earlier)) is None:
            return
    else:
        settings = settings_from_flags(arguments)
        if settings.get("tune", earlier and earlier.settings[TUNE]):
            limit_idle_memory(math.inf)
        result = compare(arguments.file, test=arguments.test, settings=earlier, **settings)
    require_a_fit(result)
    text = format_result(result, arguments)
    if arguments.predictions:
        arguments.predictions.write(csv_chunks(result.predictions()))
    if arguments.save_model:
        FittedModel.from_comparison(result).save(arguments.save_model)
    if arguments.scorecard:
        said = write_scorecard(result, arguments.scorecard, arguments)
        text += "" if arguments.json else f"\n\n{said}"
    if arguments.report:
        write_report(result, files, arguments)
    print(text)


def write_scorecard(result: Comparison, file: OutputFile, arguments: argparse.Namespace) -> str:
    """Returns what was written, in words."""
    from engine.present.credit import scorecard_view

    model = FittedModel(scorecard_view(result).saved())
    if file.suffix in MODEL_SUFFIXES:
        model.save(file)
    else:
        model.export(file, dialect=arguments.dialect, table=arguments.table)
    return repr(model)


def write_report(result: Comparison, files: list[Path], arguments: argparse.Namespace) -> None:
    from engine.present.report import Report

    fingerprints = []
    for path in filter(Path.is_file, files):
        with path.open("rb") as file:
            fingerprints.append(hashlib.file_digest(file, "sha256").hexdigest())
    names = [path.name for path in files]
    model, optimism = arguments.report_model, None
    if arguments.optimism:
        optimism = bootstrap_optimism(
            result, chosen_model(result, model or recommended_model(result)), arguments.optimism
        )
    report = Report(
        result,
        names,
        model=model,
        kind=arguments.report_kind or DEFAULT_KIND,
        controls=dict(arguments.report_control or ()),
        rows=arguments.report_rows,
        fingerprints=fingerprints,
        optimism=optimism,
    )
    report.save(arguments.report)
