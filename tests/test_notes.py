"""A note says nothing that its data do not."""

import ast
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

from engine.errors import Note, phrase


def test_a_note_holds_what_it_says_as_data():
    note = Note.of(
        "toy",
        "{rows:row} of {column} {rows:is|are} {labels:2}, or {share:.0%}, in {sheet!s} {setting:sheet}.",
        rows=np.int64(1200),
        column="{grade}",
        labels=iter("abc"),
        share=np.float32(0.25),
        sheet="Q1",
    )
    assert note.message == "1,200 rows of '{grade}' are 'a' and 2 more, or 25%, in Q1 (sheet=)."
    assert (note.column, note.columns, note.labels, note.excerpts) == ("{grade}", ("{grade}",), tuple("abc"), ("Q1",))
    assert json.loads(json.dumps(note.to_dict()))["figures"] == {"rows": 1200, "share": 0.25}
    assert {pickle.loads(pickle.dumps(note)), note} == {note}


def test_a_note_takes_in_the_data_of_its_parts():
    each = [phrase("{blanks} in {column}", blanks=blanks, column=name) for name, blanks in [("a", 3), ("b", 5)]]
    note = Note.of("toy", "{each}.", each=each).within("{note} In {fits:fit}.", fits=1)
    assert (note.code, note.message) == ("toy", "3 in 'a' and 5 in 'b'. In 1 fit.")
    assert (note.column, note.columns, note.figures) == (None, ("a", "b"), {"blanks": [3, 5], "fits": 1})
    assert Note.of("toy", "{column}", column="a").about("Test table").column == "a"


ROOT = Path(__file__).resolve().parents[1]
TEMPLATE_PLACE = {"Note.of": 1, "phrase": 0, "within": 0, "_note": 1}


def is_literal(node, scopes):
    """Whether it is made of the source's own text alone, which mypy takes on trust."""
    match node:
        case ast.Constant():
            return True
        case ast.BinOp(left, ast.Add(), right) | ast.IfExp(_, left, right):
            return is_literal(left, scopes) and is_literal(right, scopes)
        case ast.BinOp(text, ast.Mult()) | ast.Subscript(text):
            return is_literal(text, scopes)
        case ast.Dict(values=parts):
            return all(is_literal(part, scopes) for part in parts)
        case ast.Name(name) if name.isupper():  # a constant, made before any table is read
            return True
        case ast.Name(name) if scopes:
            values = list(values_given(name, scopes[-1]))
            return all(is_literal(value, scopes) for value in values) if values else is_literal(node, scopes[:-1])
    return False


def values_given(name, scope):
    for node in ast.walk(scope):
        match node:
            case ast.arg(arg, annotation) if arg == name:
                yield ast.Constant("") if annotation and ast.unparse(annotation) == "LiteralString" else node
            case ast.Assign([target], value) | ast.AugAssign(target, _, value) | ast.AnnAssign(target, _, value):
                paired = isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple)
                for left, right in zip(target.elts, value.elts, strict=False) if paired else [(target, value)]:
                    if any(isinstance(each, ast.Name) and each.id == name for each in ast.walk(left)):
                        yield right


def sentences_without_data(node, scopes=()):
    """The lines that make a note from a finished sentence."""
    scopes = (*scopes, node) if isinstance(node, ast.Module | ast.FunctionDef) else scopes
    if isinstance(node, ast.Call):
        called = ast.unparse(node.func)
        place = TEMPLATE_PLACE.get(called, TEMPLATE_PLACE.get(called.rpartition(".")[2]))
        if called == "Note" or (place is not None and not is_literal(node.args[place], scopes)):
            yield node.lineno
    for child in ast.iter_child_nodes(node):
        yield from sentences_without_data(child, scopes)


@pytest.mark.parametrize(
    "source",
    [
        "Note(code='toy', text='Rows were left out.')",
        "Note.of('toy', f'{rows} rows were left out.')",
        "message = 'Left out: '\nmessage += quoted(names)\nphrase(message)",
        "def f(note, why: str): note.within('{note} ' + why)",
    ],
)
def test_a_finished_sentence_is_found(source):
    assert len(list(sentences_without_data(ast.parse(source)))) == 1


def test_only_a_stored_note_is_made_from_a_finished_sentence():
    files = [file for folder in ("engine", "ui", "pages") for file in (ROOT / folder).rglob("*.py")]
    found = [(file, line) for file in files for line in sentences_without_data(ast.parse(file.read_bytes()))]
    assert [file.relative_to(ROOT).as_posix() for file, _ in found] == ["engine/reviews/parquet.py"], found
