"""What fourfold compare prints. The sections are imported only for text, since their charts are slow to load."""

import argparse
import json

from engine.analysis.slices import weak_slices
from engine.api import Comparison
from engine.settings import as_flag


def format_result(result: Comparison, arguments: argparse.Namespace) -> str:
    rows, kind = result.sample or result, arguments.slices
    searched = result.scored if kind else ()
    slices = {model: weak_slices(rows, model, kind) for model in searched}
    if arguments.json:
        values = result.to_dict(arguments.explain)
        for model, found in slices.items():
            values["models"][model]["slices"] = [each.to_dict() for each in found]
        return json.dumps(values, ensure_ascii=False, allow_nan=False, indent=1)

    from engine.present.comparison import comparison_text
    from engine.present.decisions.weak_spots import slices_as_text
    from engine.present.models import verdict_reason

    text = comparison_text(result, None if result.sample else verdict_reason(result), as_flag)
    heading = "In the random sample:\n" if result.sample else ""
    return f"{text}\n\n{heading}{slices_as_text(slices, kind)}" if kind else text
