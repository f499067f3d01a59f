"""fourfold validate"""

import argparse
import json
from pathlib import Path

from engine.api import FittedModel
from engine.cli.flags import READING, Commands, add_flags, settings_from_flags
from engine.cli.predict import MODEL_HELP, print_notes
from engine.present.sections import Grid
from engine.present.terminal import paragraphs, wrapped
from engine.scoring import score_labelled, validated
from engine.settings import Settings, as_flag


def add_commands(commands: Commands) -> None:
    why = "measure a saved model on a later file whose classes are known"
    validating = commands.add_parser("validate", help=why, allow_abbrev=False)
    validating.add_argument("model", type=Path, metavar="MODEL.json", help=MODEL_HELP)
    validating.add_argument(
        "file", type=Path, metavar="FILE", help="rows with the model's columns and the one that it predicts"
    )
    validating.add_argument("--json", action="store_true", help="print the figures as JSON")
    add_flags(validating, READING)
    validating.set_defaults(run=run_validate)


def run_validate(arguments: argparse.Namespace) -> None:
    from engine.present.prediction import file_notes, stability_of_file, validation_section  # slow to import

    model, options = FittedModel.load(arguments.model), Settings.from_dict(settings_from_flags(arguments))
    found = validated(score_labelled(model.contents, arguments.file, options.reading), arguments.file.name)
    if arguments.json:
        print(json.dumps(found.to_dict(as_flag), ensure_ascii=False, allow_nan=False, indent=2))
        return
    shifts = [block for block in stability_of_file(found.scores).walk() if isinstance(block, Grid)]
    print(wrapped(str(model)), *paragraphs([*validation_section(found).blocks, *shifts]), sep="\n\n")
    print_notes(file_notes(found.scores))
