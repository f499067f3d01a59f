"""Parse the command, run it, and turn any refusal into one message and exit status 2."""

import argparse
import io
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from engine.cli import compare, export, hosting, predict, validate
from engine.errors import FourfoldError, spelled
from engine.outputs import OutputFile, check_outputs
from engine.settings import as_flag
from engine.version import __version__


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="fourfold", description="Compare four classifiers on your own table.")
    parser.add_argument("--version", action="version", version=f"fourfold {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    for module in (hosting, compare, predict, export, validate):
        module.add_commands(commands)
    return parser


def _with_negative_values(words: Sequence[str]) -> list[str]:
    """argparse takes the -999,-9 of `--missing -999,-9` for a flag, unless an equals sign joins them."""
    joined: list[str] = []
    for word in words:
        if re.match(r"-[\d.]", word) and joined and re.fullmatch(r"--[a-z-]+", joined[-1]):
            word = f"{joined.pop()}={word}"
        joined.append(word)
    return joined


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    arguments = build_parser().parse_args(_with_negative_values(sys.argv[1:] if argv is None else argv))
    try:
        given = vars(arguments).values()
        check_outputs([it for it in given if isinstance(it, OutputFile)], [it for it in given if isinstance(it, Path)])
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
