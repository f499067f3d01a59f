"""Parse the command, run it, and turn any refusal into one message and exit status 2."""

import argparse
import io
import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from engine.analysis.decisions import mistakes_of, require_a_fit
from engine.analysis.slices import find_slices
from engine.api import Comparison, FittedModel, compare
from engine.cli.flags import ANALYSIS, READING, add_flags, given_settings
from engine.errors import FourfoldError, counted, spelled
from engine.evaluation.mistakes import MISTAKE_KINDS
from engine.models.registry import MODELS
from engine.present.findings import slices_as_text
from engine.present.reasons import verdict_reason
from engine.present.summary import comparison_text
from engine.settings import as_flag
from engine.sharing.saved.scoring import scores_of
from engine.tables.export import to_csv_bytes, write_csv
from engine.tables.samples import APP_FOLDER
from engine.version import __version__


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="fourfold", description="Compare four classifiers on your own table.")
    parser.add_argument("--version", action="version", version=f"fourfold {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    app = commands.add_parser("app", help="start the dashboard")
    app.add_argument("--port", type=int, metavar="N", help="default: 8501, or the next free one")
    app.set_defaults(run=run_app)

    comparing = commands.add_parser("compare", help="compare the models on a file", allow_abbrev=False)
    comparing.add_argument(
        "file", metavar="FILE", help="CSV or other delimited text, Excel, ODS, Parquet, SPSS or Stata"
    )
    comparing.add_argument("--test", metavar="FILE", help="fit on the first file, and measure on this one")
    add_flags(comparing, ANALYSIS | READING)
    add = comparing.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print the result as JSON")
    add("--predictions", metavar="OUT.csv", help="write each evaluated row's probabilities")
    add("--report", metavar="OUT.html", help="write a report that works offline")
    add("--report-rows", action="store_true", help="let the report hold rows of the table")
    add(
        "--slices",
        nargs="?",
        const="errors",
        choices=MISTAKE_KINDS,
        help="search for rules under which each model's errors (the default), misses or false alarms gather",
    )
    add("--save-model", metavar="OUT.json", help="fit the one model in --models on all rows, and save it for predict")
    comparing.set_defaults(run=run_compare)

    predicting = commands.add_parser("predict", help="score a file with a saved model", allow_abbrev=False)
    predicting.add_argument("model", metavar="MODEL.json", help="from compare --save-model, or from the Predict page")
    predicting.add_argument("file", metavar="FILE", help="the rows to score, with the model's columns in any order")
    predicting.add_argument(
        "--output",
        metavar="OUT.csv",
        help="where to write every row with its class, warnings and probabilities (default: standard output)",
    )
    add_flags(predicting, READING)
    predicting.set_defaults(run=run_predict)
    return parser


def run_app(arguments: argparse.Namespace) -> None:
    command = [sys.executable, "-m", "streamlit", "run", str(APP_FOLDER / "streamlit_app.py")]
    if arguments.port is not None:
        if not 0 < arguments.port < 2**16:
            raise FourfoldError(f"There is no port {arguments.port}. Choose one from 1024 to 65535.")
        command.append(f"--server.port={arguments.port}")
    if os.name == "posix":  # become the server, so that signals reach it
        os.execv(sys.executable, command)
    subprocess.run(command, check=False)


def run_compare(arguments: argparse.Namespace) -> None:
    check_outputs([arguments.file, arguments.test], [arguments.predictions, arguments.save_model, arguments.report])
    if arguments.save_model and len(set(arguments.models or MODELS)) > 1:
        raise FourfoldError("A file holds one model. Say which to save, such as --models lda.")
    result = compare(arguments.file, test=arguments.test, **given_settings(arguments))
    require_a_fit(result)
    output = describe(result, arguments.json, arguments.slices)
    if arguments.predictions:
        write_csv(result.predictions(), arguments.predictions)
    if arguments.save_model:
        FittedModel.from_comparison(result).save(arguments.save_model)
    if arguments.report:
        from engine.present.report.document import report_html

        html = report_html(result, Path(arguments.file).name, rows=arguments.report_rows)
        Path(arguments.report).write_text(html, encoding="utf-8")
    print(output)


def describe(result: Comparison, as_json: bool, slices: str | None) -> str:
    found = {}
    if slices:
        found = {m: find_slices(result.evaluated, result.target, mistakes_of(result, m, slices)) for m in result.scored}
    if not as_json:
        parts = [
            comparison_text(result, verdict_reason(result), as_flag),
            *([slices_as_text(found, slices)] if slices else []),
        ]
        return "\n\n".join(parts)
    values = result.to_dict()
    for model, own in found.items():
        values["models"][model]["slices"] = [each.to_dict() for each in own]
    return json.dumps(values, ensure_ascii=False, allow_nan=False, indent=1)


def run_predict(arguments: argparse.Namespace) -> None:
    check_outputs([arguments.model, arguments.file], [arguments.output])
    model = FittedModel.load(arguments.model)
    scores = scores_of(model.contents, arguments.file, given_settings(arguments))
    if arguments.output:
        write_csv(scores.frame(), arguments.output)
        print(f"HeldOutScores {counted(len(scores.table), 'row')}. {model}")
    else:
        sys.stdout.buffer.write(to_csv_bytes(scores.frame()))
    for note in scores.notes:
        print(f"Note: {spelled(note.text, as_flag)}", file=sys.stderr)


def check_outputs(inputs: Sequence[str | None], outputs: Sequence[str | None]) -> None:
    """Before any work, refuse an output that would overwrite an input or has nowhere to go."""
    taken = {Path(name).resolve() for name in inputs if name}
    for name in filter(None, outputs):
        path = Path(name).resolve()
        if path in taken:
            raise FourfoldError(f"Writing to '{name}' would overwrite another file of this command. Choose a new name.")
        if path.is_dir() or not path.parent.is_dir():
            raise FourfoldError(f"'{name}' cannot be written. Give a file name in a folder that exists.")
        taken.add(path)


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    arguments = build_parser().parse_args(argv)
    try:
        arguments.run(arguments)
        sys.stdout.flush()
        return 0
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 130
    except FourfoldError as error:
        message = spelled(error.text, as_flag)
    except OSError as error:
        message = str(error)
    except MemoryError:
        message = "The machine ran out of memory. Use a sample of the rows (--sample) or fewer columns (--columns)."
    except Exception as error:
        if os.environ.get("FOURFOLD_DEBUG"):
            raise
        message = f"This is a fault in Fourfold ({error!r}). Set FOURFOLD_DEBUG=1 for details to put in a report."
    print(f"fourfold: {message}", file=sys.stderr)
    return 2
