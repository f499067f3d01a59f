"""What names a model wherever it goes, so that the one that was approved can be told from any other."""

import hashlib
import json

from engine.scoring.format import to_json
from engine.scoring.model import SavedModel
from engine.settings import MODEL_NAMES

# The parts of a model's file that can change a row's score or class.
_READING = ("missing", "decimal", "formats", "recipe", "defaults_version", "scales", "encoding")
_DECIDING = (*_READING, "model", "classes", "features", "fill", "steps", "rule", "decision")
_DIGITS = 8


def fingerprint(saved: SavedModel) -> str:
    """The same for a model however often it is saved and opened, and another if a weight or the threshold changes."""
    document = json.loads(to_json(saved))
    del document["decision"]["chosen"]
    deciding = {key: document[key] for key in _DECIDING if document.get(key)}
    return hashlib.sha256(json.dumps(deciding, sort_keys=True).encode()).hexdigest()[:_DIGITS]


def identity_text(saved: SavedModel) -> str:
    """The model's name, fingerprint and decision rule."""
    if saved.cut_off is not None:
        rule = f"A row is '{saved.classes[saved.policy.focus]}' below {saved.cut_off:,} points."
    elif saved.policy.costs is not None:
        rule = "Each row gets the class of least expected cost."
    elif saved.threshold is None:
        rule = "Each row gets its likeliest class."
    else:
        rule = f"A row is '{saved.classes[saved.policy.focus]}' above the threshold {saved.threshold:.6g}."
    return f"{MODEL_NAMES[saved.model]}, {version_text(saved)}. {rule}"


def version_text(saved: SavedModel) -> str:
    parent = f", recalibrated from {saved.parent.fingerprint}" if saved.parent else ""
    return f"fingerprint {fingerprint(saved)}{parent}"


def file_stem(saved: SavedModel) -> str:
    """Such as lda-at-0.2-1f0c93ab, for a download's name."""
    threshold = "" if saved.threshold is None else f"-at-{saved.threshold:.3g}"
    threshold = threshold if saved.cut_off is None else f"-at-{saved.cut_off}"
    return f"{saved.model}{threshold}-{fingerprint(saved)}"
