"""fourfold validate"""

import argparse
import json
import sys
from pathlib import Path

from engine.api import FittedModel
from engine.cli.flags import READING, Commands, add_flags, output, settings_from_flags
from engine.cli.predict import MODEL_HELP, print_notes
from engine.outputs import MODEL_SUFFIXES, REPORT_SUFFIXES
from engine.present.sections import Caption, Grid, Section
from engine.present.terminal import paragraphs, wrapped
from engine.scoring import recalibrated, score_labelled, validated
from engine.settings import Settings, as_flag


def add_commands(commands: Commands) -> None:
    why = "measure a saved model on a later file whose classes are known"
    validating = commands.add_parser("validate", help=why, allow_abbrev=False)
    validating.add_argument("model", type=Path, metavar="MODEL.json", help=MODEL_HELP)
    validating.add_argument(
        "file", type=Path, metavar="FILE", help="rows with the model's columns and the one that it predicts"
    )
    validating.add_argument("--json", action="store_true", help="print the figures as JSON")
    validating.add_argument("--date", metavar="COL", help="the dates that give the months (default: the likeliest)")
    validating.add_argument(
        "--report", type=output(*REPORT_SUFFIXES), metavar="OUT.html", help="write a report: .html, .docx or .xlsx"
    )
    validating.add_argument(
        "--recalibrate",
        dest="new_version",
        type=output(*MODEL_SUFFIXES),
        metavar="NEW.json",
        help="save a new version of the model, with its intercept and slope fitted to these rows",
    )
    add_flags(validating, READING)
    validating.set_defaults(run=run_validate)


def run_validate(arguments: argparse.Namespace) -> None:
    from engine.present import monitoring  # these are slow to import
    from engine.present.prediction import file_notes, stability_of_file
    from engine.present.report import ValidationReport

    model, options = FittedModel.load(arguments.model), Settings.from_dict(settings_from_flags(arguments))
    scores = score_labelled(model.contents, arguments.file, options.reading, arguments.date)
    found = validated(scores, arguments.file.name, arguments.date)
    new = recalibrated(found) if arguments.new_version else None  # first, so that a refusal writes nothing
    if arguments.report:
        ValidationReport(found).save(arguments.report)
    if new:
        FittedModel(new).save(arguments.new_version)
    if arguments.json:
        print(json.dumps(found.to_dict(as_flag), ensure_ascii=False, allow_nan=False, indent=2))
    else:
        answer = monitoring.standing_answer(found)
        over_time = (
            it for it in Section("", [monitoring.periods_section(found)]).walk() if not isinstance(it, Caption)
        )
        shifts = (block for block in stability_of_file(found.scores).walk() if isinstance(block, Grid))
        blocks = [*monitoring.figures_section(found).blocks, *over_time, *shifts]
        print(wrapped(str(model)), wrapped(f"{answer.headline} {answer.detail}"), *paragraphs(blocks), sep="\n\n")
        print_notes(file_notes(found.scores))
    if new:
        print(f"Wrote {arguments.new_version}. {monitoring.recalibration_text(model.contents, new)}", file=sys.stderr)
