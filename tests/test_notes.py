"""A note says nothing that its data do not."""

import json
import pickle

import numpy as np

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
