"""Keys and tables as HTML, for the pages and the report alike. Every piece of text is escaped."""

from collections.abc import Iterable
from html import escape

import pandas as pd

from engine.present.palette import KeyItem, model_colour
from engine.present.sections import Flow
from engine.settings import MODEL_NAMES

CSS = """
.ff-key { display: flex; flex-wrap: wrap; gap: .15rem 1.1rem; font-size: .85rem; overflow-wrap: anywhere; }
.ff-scroll { overflow-x: auto; }
.ff-table { border-collapse: collapse; width: 100%; font-size: .9rem; font-variant-numeric: tabular-nums; }
.ff-table th, .ff-table td { padding: .4rem .6rem; text-align: right; vertical-align: top; border: 0;
  border-bottom: 1px solid rgba(133, 139, 150, .25); }
.ff-table tr > :first-child, .ff-words th, .ff-words td { text-align: left; }
.ff-table th { font-weight: 600; }
.ff-table small { display: block; opacity: .8; font-size: .76rem; font-weight: 400; white-space: nowrap; }
.ff-flow { display: grid; grid-template-columns: 1fr 1fr 3fr; max-width: 36rem; font-size: .88rem; margin: .5rem 0;
  overflow-wrap: anywhere; break-inside: avoid; }
.ff-flow-box, .ff-flow-exit { border: 1px solid #858B96; border-radius: .3rem; padding: .35rem .5rem; }
.ff-flow-box { grid-column: 1 / 3; text-align: center; font-weight: 600; }
.ff-flow-arrow { grid-column: 2; position: relative; border-left: 1px solid #858B96;
  background: linear-gradient(#858B96, #858B96) center / 100% 1px no-repeat; }
.ff-flow-arrow::after { content: ""; position: absolute; left: -5.5px; bottom: 0; border: 5px solid transparent;
  border-top: 8px solid #858B96; border-bottom: 0; }
.ff-flow-exit { margin: .3rem 0; }
@media screen and (max-width: 560px) {
  .ff-table th, .ff-table td { padding: .4rem .35rem; }
  .ff-table small { white-space: normal; }
  .ff-long { display: inline-block; min-width: 5.5rem; overflow-wrap: anywhere; }
  .ff-wide { display: grid; grid-template-columns: repeat(var(--values), auto); font-size: .82rem; }
  .ff-wide thead, .ff-wide tbody, .ff-wide tr { display: contents; }
  .ff-wide th, .ff-wide td { padding: .15rem 0 .4rem .45rem; }
  .ff-wide thead th { font-size: .72rem; }
  .ff-wide tr > :first-child { grid-column: 1 / -1; border: 0; padding: .4rem 0 0; font-weight: 600; }
  .ff-wide tr > :first-child:empty { padding: 0; }
  .ff-wide tr > :first-child small { display: inline; }
  :is(.ff-words, .ff-cards) thead { display: none; }
  :is(.ff-words, .ff-cards) tr { display: grid; padding: .4rem 0; border-bottom: 1px solid rgba(133, 139, 150, .25); }
  :is(.ff-words, .ff-cards) :is(th, td) { border: 0; padding: .05rem 0; }
  .ff-words td::before { content: attr(data-column) ": "; opacity: .7; }
  .ff-cards tr { grid-template-columns: repeat(3, 1fr); gap: .2rem .5rem; }
  .ff-cards tr > :first-child, .ff-cards td:nth-child(3n + 2):last-child { grid-column: 1 / -1; }
  .ff-cards td { text-align: left; }
  .ff-cards td::before { content: attr(data-column); display: block; font-size: .72rem; opacity: .7; }
}
"""
_LONGEST_WORD = 14  # that a phone has room for
_MODEL_OF = {name: model for model, name in MODEL_NAMES.items()}


def key_html(items: Iterable[KeyItem]) -> str:
    spans = (f'<span><b style="color:{colour}">{glyph}</b> {escape(label)}</span>' for glyph, colour, label in items)
    return f'<div class="ff-key">{"".join(spans)}</div>'


def flow_html(flow: Flow) -> str:
    first, *boxes = (f'<div class="ff-flow-box">{escape(box)}</div>' for box in flow.boxes)
    arrow = '<div class="ff-flow-arrow"></div>'
    exits = (f'{arrow}<div class="ff-flow-exit">{"<br>".join(map(escape, lines))}</div>' for lines in flow.exits)
    steps = "".join(beside + box for beside, box in zip(exits, boxes, strict=True))
    return f'<div class="ff-flow" role="group" aria-label="The flow of rows">{first}{steps}</div>'


def table_html(frame: pd.DataFrame, index: bool = True, words: bool = False) -> str:
    """A small table of formatted values. A second line in a cell, such as an interval, is set in small type.

    A table of `words` is set flush left. On a phone it becomes a list, and a wide table has each row's name above it.
    Where that leaves no room for the intervals, each row becomes a card of labelled figures.
    """
    values = len(frame.columns) - (not index)
    crowded = values > 5 and any("\n" in str(value) for value in frame.to_numpy().flat)
    kind = "ff-words" if words else "ff-cards" if crowded else "ff-wide" if values > 3 else ""
    head = "".join(f'<th scope="col">{_heading(name)}</th>' for name in [*([""] if index else []), *frame.columns])
    openings = [f'<td data-column="{escape(str(name))}">' if words or crowded else "<td>" for name in frame.columns]
    rows = (
        (f'<th scope="row">{_heading(label)}</th>' if index else "")
        + "".join(f"{opening}{_cell(value)}</td>" for opening, value in zip(openings, cells, strict=True))
        for label, *cells in frame.itertuples()
    )
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    table = f'<table class="ff-table {kind}"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
    return f'<div class="ff-scroll" style="--values: {values}">{table}</div>'


def _heading(name: object) -> str:
    model = _MODEL_OF.get(str(name))
    return (f'<span style="color:{model_colour(model)}">●</span>&nbsp;' if model else "") + _cell(name)


def _cell(value: object) -> str:
    first, _, second = ("" if pd.isna(value) else str(value)).partition("\n")
    may_break = any(len(word) > _LONGEST_WORD for word in first.split())
    shown = f'<span class="ff-long">{escape(first)}</span>' if may_break else escape(first)
    return shown + (f" <small>{escape(second)}</small>" if second else "")
