"""A scorecard as one SQL expression, which SQLite and PostgreSQL both accept, and as a workbook of live formulas."""

import io

import numpy as np
from xlsxwriter import Workbook
from xlsxwriter.utility import xl_rowcol_to_cell

from engine.analysis.bins import edge_texts
from engine.analysis.credit.binning import Binning
from engine.analysis.credit.scorecard import Scorecard
from engine.expressions.excel import EPOCH as SPREADSHEET_EPOCH


def scorecard_sql(card: Scorecard) -> str:
    """NULL is blank. Labels match whatever their case or surrounding spaces."""
    return (
        "\n".join([str(card.start), *(_case(card.bins[name], points) for name, points in card.points.items())]) + "\n"
    )


def _case(binning: Binning, points: np.ndarray) -> str:
    feature = binning.feature
    column = _quoted(feature.name, '"')
    if feature.column.levels:
        codes = binning.level_numbers
        value = column if codes else f"LOWER(TRIM(CAST({column} AS TEXT)))"
        groups = (binning.levels_in(place) for place in range(len(points) - 1))
        lists = (", ".join(repr(codes[label]) if codes else _label(label) for label in group) for group in groups)
        tests = [f"{value} IN ({labels})" for labels in lists]
        if feature.has_other:
            tests.append(f"TRIM(CAST({column} AS TEXT)) <> ''")
            points = np.insert(points, -1, points[binning.of_level[len(feature.column.levels) - 1]])
    else:
        dates = feature.source == "date"
        edges = map(_moment, edge_texts(binning.edges, dates)) if dates else map(repr, binning.edges.tolist())
        tests = [*(f"{column} <= {edge}" for edge in edges), f"{column} IS NOT NULL"]
    branches = "".join(f"    WHEN {test} THEN {value}\n" for test, value in zip(tests, points, strict=False))
    return f"+ CASE\n{branches}    ELSE {points[-1]}\n  END"


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace(mark, mark * 2) + mark


def _label(text: str) -> str:
    return "LOWER(" + _quoted(text.strip(" "), "'") + ")"


def _moment(text: str) -> str:
    """SQLite compares dates as text, in which a day's midnight must sort after both ways of writing it."""
    return f"'{text.replace('T', ' ')}{'' if 'T' in text else ' 00:00:00'}.000000'"


def scorecard_workbook(card: Scorecard, label: str) -> bytes:
    """Type a row's values into row 2 of 'Score', and copy that row down for more."""
    file, count = io.BytesIO(), len(card.points)
    with Workbook(file, {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}) as book:
        score, table = book.add_worksheet("Score"), book.add_worksheet("Points")
        bold, date = book.add_format({"bold": True, "text_wrap": True}), book.add_format({"num_format": "yyyy-mm-dd"})
        text = book.add_format({"num_format": "@"})
        headings = [*card.points, "Score", f"Probability of '{label}'", *(f"Points for {name}" for name in card.points)]
        score.set_column(0, len(headings) - 1, 20)
        score.write_row(0, 0, headings, bold)
        table.set_column(0, 3, 28)
        table.write_row(0, 0, ["Column", "Bin", "Up to, or equal to", "Points"], bold)
        table.write_row(1, 0, ["Starting score", "", "", card.start])
        row = 2
        for place, (name, points) in enumerate(card.points.items()):
            binning, cell = card.bins[name], xl_rowcol_to_cell(1, place)
            labels, codes, dates = binning.labels(), binning.level_numbers, binning.feature.source == "date"
            if levels := binning.feature.column.levels:
                keys = [(k, codes.get(level, level)) for k in range(len(points) - 1) for level in binning.levels_in(k)]
            else:
                keys = [*enumerate((binning.edges + SPREADSHEET_EPOCH * dates).tolist()), (len(binning.edges), "")]
            look = text if levels and not codes else date if dates else None
            for line, (k, key) in enumerate([*keys, (len(points) - 1, "")], row):
                table.write_row(line, 0, [name, f"Group {k + 1}" if levels and k < len(points) - 1 else labels[k]])
                table.write(line, 2, key, look)
                table.write(line, 3, int(points[k]))
            last = row + len(keys)
            known, awarded = (f"Points!${column}${row + 1}:${column}${last}" for column in "CD")
            if not levels:
                passed = f"SUMPRODUCT(ISNUMBER({known})*({known}<{cell}))"
                test, found = f"ISNUMBER({cell})", f"INDEX({awarded},1+{passed})"
            else:
                same = (
                    f"ISNUMBER({cell})*({known}={cell})" if codes else f'(LOWER(TRIM({known}))=LOWER(TRIM({cell}&"")))'
                )
                test, found = f"SUMPRODUCT(1*{same})>0", f"SUMPRODUCT({same}*{awarded})"
            score.set_column(place, place, 20, look)
            unlisted = f"Points!$D${last + 1}"
            if binning.feature.has_other:
                unlisted = f'IF({cell}="",{unlisted},{points[binning.of_level[len(levels) - 1]]})'
            score.write_formula(1, count + 2 + place, f"IF({test},{found},{unlisted})", value="")
            row = last + 1
        parts = f"+SUM({xl_rowcol_to_cell(1, count + 2)}:{xl_rowcol_to_cell(1, 2 * count + 1)})" * bool(count)
        score.write_formula(1, count, f"Points!$D$2{parts}", bold, "")
        odds = f"EXP(({xl_rowcol_to_cell(1, count)}-({card.scaling.offset:.15G}))/{card.scaling.factor:.15G})"
        score.write_formula(1, count + 1, f"1/(1+{odds})", book.add_format({"num_format": "0.00%"}), "")
    return file.getvalue()
