"""fourfold export"""

import argparse
from pathlib import Path

from engine.api import FittedModel
from engine.cli.flags import Commands, output
from engine.cli.predict import MODEL_HELP
from engine.outputs import EXPORT_SUFFIXES
from engine.scoring import DEFAULT_TABLE, DIALECTS


def add_commands(commands: Commands) -> None:
    exporting = commands.add_parser("export", help="write a model as SQL, Python or a workbook", allow_abbrev=False)
    exporting.add_argument("model", type=Path, metavar="MODEL.json", help=MODEL_HELP)
    exporting.add_argument(
        "--output",
        required=True,
        type=output(*EXPORT_SUFFIXES),
        metavar="OUT.sql",
        help="by its suffix: one SELECT (.sql), a file with score(row) (.py), or a workbook of formulas (.xlsx)",
    )
    add_sql_flags(exporting)
    exporting.set_defaults(run=run_export)


def add_sql_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("SQL").add_argument
    add("--dialect", choices=DIALECTS, help="the database that is to run the query (default: sqlite)")
    add("--table", metavar="NAME", help=f"the table that the query scores (default: {DEFAULT_TABLE})")


def run_export(arguments: argparse.Namespace) -> None:
    model = FittedModel.load(arguments.model)
    model.export(arguments.output, dialect=arguments.dialect, table=arguments.table)
    print(f"Wrote {arguments.output}. {model}")
