"""The report as one HTML file that loads nothing from anywhere, and prints to A4. All text is escaped here."""

from collections.abc import Iterator
from functools import partial
from html import escape
from itertools import count

import pandas as pd
import plotly.io
from plotly.offline import get_plotlyjs

from engine.present import markup
from engine.present.markup import flow_html
from engine.present.report.outline import FEW_ROWS, Heading, Outline, flattened, narrow_tables, printable
from engine.present.sections import (
    Answer,
    Block,
    Bullets,
    Caption,
    Code,
    Figure,
    Flow,
    Grid,
    Key,
    Panels,
    Text,
    alt_text,
)

# The width of the text on an A4 or a letter page, so that charts print as they were drawn, and the most that fits down.
_WIDTH, _TALLEST = 700, 900
_MANY_COLUMNS, _LETTERS_ACROSS = 7, 70
_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"
_CSS = f"""
body {{ font: 15px/1.5 system-ui, sans-serif; color: #1E2430; background: white; max-width: {_WIDTH}px;
  margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word; print-color-adjust: exact; }}
h1 {{ font-size: 1.6em; line-height: 1.25; margin: 0 0 .3em; }}
h2 {{ font-size: 1.3em; margin: 1.8em 0 .5em; padding-bottom: .2em; border-bottom: 1px solid #C9CED8; }}
h3, h4, h5, h6 {{ font-size: 1.05em; margin: 1.2em 0 .3em; }}
h2, h3, h4, h5, h6, .ff-key, p:has(+ div) {{ break-after: avoid; }}
p, ul {{ margin: .6em 0; }}
p, li {{ white-space: pre-wrap; }}
nav {{ columns: 2; }}
nav a {{ display: block; color: #1F5FA8; text-decoration: none; }}
.answer {{ border-left: 4px solid #4F87D6; background: #EDF3FB; border-radius: 6px; padding: .7rem 1rem; }}
.quiet {{ color: #5B6270; font-size: .87em; }}
.charts {{ display: flex; flex-wrap: wrap; overflow-x: auto; }}
.ff-table {{ font-size: .88em; margin: .4em 0; }}
.ff-table small {{ font-size: .85em; white-space: normal; }}
.long-words :is(th, td) {{ overflow-wrap: anywhere; }}
.dense .ff-table {{ font-size: .76em; }}
.dense .ff-table th, .dense .ff-table td {{ padding: .3rem .25rem; }}
p, tr, li, nav, .charts, .short {{ break-inside: avoid; }}
pre {{ background: #F2F4F8; padding: .7rem; border-radius: 6px; white-space: pre-wrap; font-size: .85em; }}
@page {{ size: A4; margin: 12mm 12mm 16mm;
  @bottom-right {{ content: counter(page) " of " counter(pages); font: 10px system-ui, sans-serif; color: #5B6270; }} }}
@media print {{
  body {{ margin: 0 auto; padding: 0; font-size: 13px; }}
  header {{ break-after: page; }}
  .ff-scroll, .charts {{ overflow: visible; }}
  .ff-table th, .ff-table td {{ padding-top: .2rem; padding-bottom: .2rem; }}
  .modebar {{ display: none; }}
}}
"""
_FONT = {"family": "system-ui, sans-serif", "size": 11, "color": "#1E2430"}
_CONFIG = {
    "displaylogo": False,
    "responsive": False,
    "modeBarButtons": [["toImage"]],
    "toImageButtonOptions": {"format": "svg", "filename": "chart"},
}


def as_html(outline: Outline) -> str:
    write, title = partial(_html, numbers=count(1)), _escaped(outline.title)
    links = (f'<a href="#part-{n}">{_escaped(part.title)}</a>' for n, part in enumerate(outline.chapters, 1))
    body = [
        f"<header><h1>{title}</h1>",
        *map(write, flattened(outline.first_page, 2)),
        f'</header><h2>Contents</h2><nav aria-label="Contents">{"".join(links)}</nav>',
    ]
    for number, chapter in enumerate(outline.chapters, 1):
        body += [f'<section id="part-{number}">', *map(write, flattened(chapter)), "</section>"]
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}"><title>{title}</title>'
        f"<style>{markup.CSS}{_CSS}</style><script>{get_plotlyjs()}</script>"
    )
    return "\n".join(["<!doctype html>", f'<html lang="en"><head>{head}</head><body>', *body, "</body></html>\n"])


def _escaped(text: str) -> str:
    return escape(printable(text))


def _table(frame: pd.DataFrame, grid: Grid) -> str:
    kinds = f"{'dense ' * (frame.shape[1] > _MANY_COLUMNS)}{'short' * (len(frame) <= FEW_ROWS)}"
    lengths = (
        max(len(word) for cell in (name, *cells) for word in (*cell.split(), "")) for name, cells in frame.items()
    )
    kinds += " long-words" * (sum(lengths) > _LETTERS_ACROSS)
    if grid.index:
        frame = frame.iloc[:, 1:].set_axis(frame.iloc[:, 0])
    return f'<div class="{kinds}">{markup.table_html(frame, grid.index, grid.words)}</div>'


def _html(block: Heading | Block, numbers: Iterator[int]) -> str:
    match block:
        case Heading(title, level):
            return "<h{0}>{1}</h{0}>".format(min(level + 1, 6), _escaped(title))
        case Answer(headline, detail):
            return f'<p class="answer"><strong>{_escaped(headline)}</strong>\n{_escaped(detail)}</p>'
        case Text(words):
            return f"<p>{_escaped(words)}</p>"
        case Caption(words):
            return f'<p class="quiet">{_escaped(words)}</p>'
        case Bullets(lines):
            return f"<ul>{''.join(f'<li>{_escaped(line)}</li>' for line in lines)}</ul>"
        case Code(source):
            return f"<pre>{_escaped(source)}</pre>"
        case Flow():
            return flow_html(block)
        case Grid():
            return "".join(_table(frame, block) for frame in narrow_tables(block))
        case Key(items):
            return markup.key_html(items)
        case Panels(figures, across):
            charts = (_chart(figure, _WIDTH // across, f"chart-{next(numbers)}") for figure in figures)
            return f'<div class="charts">{"".join(charts)}</div>'
    raise TypeError(f"A report cannot hold {block!r}.")


def _chart(figure: Figure, width: int, name: str) -> str:
    drawing = figure.to_dict()
    layout = drawing["layout"]
    layout |= {"width": width, "height": min(layout["height"], _TALLEST), "font": _FONT}
    for key in layout:
        if key.startswith(("xaxis", "yaxis")):
            layout[key] |= {"gridcolor": "#E6E9EF", "showline": False}
    drawn = plotly.io.to_html(drawing, _CONFIG, include_plotlyjs=False, full_html=False, validate=False, div_id=name)
    return f'<div role="img" aria-label="{_escaped(alt_text(figure))}">{drawn}</div>'
