"""Run the benchmarks, and print the figures as a Markdown table. Memory is read from /proc, so this needs Linux."""

import argparse
import os
import platform
import tempfile
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

PARTS = sorted({path.stem for path in Path(__file__).parent.glob("[a-z]*.py")} - {"measure", "tables"})

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (default: all)")
chosen = parser.parse_args().parts or list(PARTS)
if unknown := set(chosen) - set(PARTS):
    parser.error(f"there is no part called {unknown.pop()}")

libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "pandas", "pyarrow", "scikit-learn", "streamlit"))
print(f"{os.cpu_count()} cores ({platform.machine()}), Python {platform.python_version()}, {libraries}\n")
print("| Work | Measured |\n|---|---|")
with tempfile.TemporaryDirectory() as scratch:
    for part in chosen:
        for figure in import_module(f"benchmarks.{part}").run(Path(scratch)):
            short = "" if figure.met else f" (short of: {figure.target})"
            print(f"| {figure.work} | {figure.measured}{short} |", flush=True)
