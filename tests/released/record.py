"""Write the record. Only the released code may do so:

git worktree add ../released 4b1bd1f && PYTHONPATH=../released python tests/released/record.py 4b1bd1f
"""

import gzip
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from cases import CASES, COMMANDS, LINKS, SAVED, answer, compared
from engine.sharing.links import link_url
from engine.sharing.view import View

import engine
from engine.settings import Settings


def model_files(case):
    result, files = compared(case), {}
    with TemporaryDirectory() as folder:
        for model in result.thresholds:
            engine.FittedModel.from_comparison(result, model).save(path := Path(folder, "model.json"))
            files[model] = path.read_text(encoding="utf-8")
    return files


def link(page):
    view = View(page, Settings.from_dict(LINKS[page]), {"model": "lda"}, "default")
    return {"address": link_url("https://fourfold.example", view), "view": view.to_dict()}


if len(sys.argv) != 2 or Path(engine.__file__).is_relative_to(Path(__file__).resolve().parents[2]):
    raise SystemExit(__doc__)
answers = {case: answer(case) for case in [*CASES, *COMMANDS]}
record = {
    "names": engine.__all__,
    "answers": answers,
    "scores": {case: answers[case]["scores"] for case in SAVED},
    "model files": {case: model_files(case) for case in SAVED},
    "links": [link(page) for page in LINKS],
}
# Twelve digits are more than any comparison uses, and compress far better than seventeen.
rounded = json.loads(json.dumps(record), parse_float=lambda text: float(f"{float(text):.12g}"))
Path(__file__).with_name(f"{sys.argv[1]}.json.gz").write_bytes(gzip.compress(json.dumps(rounded).encode(), mtime=0))
