"""The report's HTML: one file that loads nothing from anywhere. All text is escaped here."""

from collections.abc import Iterable, Sequence
from html import escape

import pandas as pd
from plotly.offline import get_plotlyjs

from engine.present.charts import markup
from engine.present.charts.style import Figure, alt_text

# The width of the text on an A4 or a letter page, so that charts print as they were drawn.
_WIDTH = 700
_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"
_CSS = f"""
body {{ font: 15px/1.5 system-ui, sans-serif; color: #1E2430; background: white; max-width: {_WIDTH}px;
  margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word; print-color-adjust: exact; }}
h1 {{ font-size: 1.6rem; line-height: 1.25; margin-bottom: .3rem; }}
h2 {{ font-size: 1.2rem; margin: 1.8rem 0 .5rem; break-after: avoid; }}
p, li {{ white-space: pre-wrap; }}
.answer {{ border-left: 4px solid #4F87D6; background: #EDF3FB; border-radius: 6px; padding: .7rem 1rem; }}
.quiet {{ color: #5B6270; font-size: .87rem; }}
.charts {{ display: flex; flex-wrap: wrap; overflow-x: auto; break-inside: avoid; }}
.ff-table {{ font-size: .88em; }}
.ff-table small {{ font-size: .85em; }}
.ff-key {{ break-after: avoid; }}
tr, li, .answer {{ break-inside: avoid; }}
pre {{ background: #F2F4F8; padding: .7rem; border-radius: 6px; white-space: pre-wrap; font-size: .85rem; }}
@page {{ margin: 12mm; }}
@media print {{ body {{ margin: 0 auto; padding: 0; font-size: 13px; }} .ff-scroll, .charts {{ overflow: visible; }} }}
"""
_AXIS = {"gridcolor": "#E6E9EF", "showline": False}


class Page:
    def __init__(self, title: str) -> None:
        self._title, self._parts, self._charts = title, [f"<h1>{escape(title)}</h1>"], 0

    def heading(self, words: str) -> None:
        self._parts.append(f"<h2>{escape(words)}</h2>")

    def text(self, words: str | None, style: str = "") -> None:
        if words:
            self._parts.append(f'<p class="{style}">{escape(words)}</p>')

    def answer(self, headline: str, detail: str) -> None:
        self._parts.append(f'<p class="answer"><strong>{escape(headline)}</strong>\n{escape(detail)}</p>')

    def items(self, lines: Iterable[str]) -> None:
        self._parts.append(f"<ul>{''.join(f'<li>{escape(line)}</li>' for line in lines)}</ul>")

    def code(self, source: str) -> None:
        self._parts.append(f"<pre>{escape(source)}</pre>")

    def table(self, frame: pd.DataFrame, index: bool = True, words: bool = False) -> None:
        self._parts.append(markup.table_html(frame, index, words))

    def key(self, items: Iterable[markup.KeyItem]) -> None:
        self._parts.append(markup.key_html(items))

    def charts(self, figures: Sequence[Figure], per_row: int = 2, height: int | None = None) -> None:
        for first in range(0, len(figures), per_row):
            row = (self._chart(figure, _WIDTH // per_row, height) for figure in figures[first : first + per_row])
            self._parts.append(f'<div class="charts">{"".join(row)}</div>')

    def _chart(self, figure: Figure, width: int, height: int | None) -> str:
        self._charts += 1
        font = {"family": "system-ui, sans-serif", "size": 11, "color": "#1E2430"}
        figure.update_layout(width=width, height=height or figure.layout.height, font=font, xaxis=_AXIS, yaxis=_AXIS)
        config = {"displayModeBar": False, "responsive": False}
        drawn = figure.to_html(full_html=False, include_plotlyjs=False, div_id=f"chart-{self._charts}", config=config)
        return f'<div role="img" aria-label="{escape(alt_text(figure))}">{drawn}</div>'

    def html(self) -> str:
        head = (
            '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
            f'<meta http-equiv="Content-Security-DecisionRule" content="{_POLICY}"><title>{escape(self._title)}</title>'
            f"<style>{markup.CSS}{_CSS}</style><script>{get_plotlyjs()}</script>"
        )
        body = "\n".join(self._parts)
        return f'<!doctype html>\n<html lang="en"><head>{head}</head>\n<body>\n{body}\n</body></html>\n'
