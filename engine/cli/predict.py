"""fourfold predict"""

import argparse
import sys

from engine.api import FittedModel
from engine.cli.flags import READING, Commands, add_flags, check_outputs, given_settings
from engine.errors import counted, spelled
from engine.settings import as_flag
from engine.sharing.saved.scoring import scores_of
from engine.tables.export import to_csv_bytes, write_csv


def add_commands(commands: Commands) -> None:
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


def run_predict(arguments: argparse.Namespace) -> None:
    check_outputs([arguments.model, arguments.file], [arguments.output])
    model = FittedModel.load(arguments.model)
    scores = scores_of(model.contents, arguments.file, given_settings(arguments))
    if arguments.output:
        write_csv(scores.frame(), arguments.output)
        print(f"Scored {counted(len(scores.table), 'row')}. {model}")
    else:
        sys.stdout.buffer.write(to_csv_bytes(scores.frame()))
    for note in scores.notes:
        print(f"Note: {spelled(note.text, as_flag)}", file=sys.stderr)
