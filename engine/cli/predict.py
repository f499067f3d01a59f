"""fourfold predict"""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path

from engine.api import FittedModel
from engine.cli.flags import READING, Commands, add_flags, output, settings_from_flags
from engine.errors import Note, counted, spelled
from engine.outputs import CSV_SUFFIXES
from engine.scoring import ScoringRun
from engine.settings import Settings, as_flag

MODEL_HELP = "from compare --save-model, or from the Predict page"


def add_commands(commands: Commands) -> None:
    predicting = commands.add_parser("predict", help="score a file with a saved model", allow_abbrev=False)
    predicting.add_argument("model", type=Path, metavar="MODEL.json", help=MODEL_HELP)
    predicting.add_argument(
        "file",
        type=Path,
        metavar="FILE",
        help="the rows to score, with the model's columns in any order, or a folder of Parquet",
    )
    predicting.add_argument(
        "--output",
        type=output(*CSV_SUFFIXES),
        metavar="OUT.csv",
        help="where to write every row with its class, warnings and probabilities (default: standard output)",
    )
    predicting.add_argument(
        "--reasons",
        type=int,
        nargs="?",
        const=3,
        default=0,
        metavar="N",
        help="add the N columns (3 if N is left out) that push each row most toward its class",
    )
    add_flags(predicting, READING)
    predicting.set_defaults(run=run_predict)


def run_predict(arguments: argparse.Namespace) -> None:
    model, options = FittedModel.load(arguments.model), Settings.from_dict(settings_from_flags(arguments))
    run = ScoringRun(model.contents, arguments.file, options.reading, arguments.reasons)
    if arguments.output:
        arguments.output.write(run.csv())
        print(f"Scored {counted(run.rows, 'row')}. {model}")
    else:
        sys.stdout.buffer.writelines(run.csv())
    print_notes(run.notes)


def print_notes(notes: Iterable[Note]) -> None:
    for note in notes:
        print(f"Note: {spelled(note.text, as_flag)}", file=sys.stderr)
