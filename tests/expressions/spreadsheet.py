"""Evaluate an equation as a spreadsheet would, knowing nothing of how it was made, or have LibreOffice do it."""

import io
import math
import re
import subprocess
from datetime import date, timedelta
from functools import partial
from statistics import median

import openpyxl
import pandas as pd
from openpyxl.formula.translate import Translator

NAME = r"\[(?:'.|[^\]'])*\]"
TOKEN = re.compile(rf'\s*({NAME}|"(?:""|[^"])*"|[A-Z]+\d+|[A-Z]+\(|[\d.]+(?:E[+-]\d+)?|[<>][=>]|TRUE|FALSE|\S)')
# Commas, quotes, UTF-8, and the values themselves in place of what a cell shows.
_EXACT_CSV = "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,false,true,false"
# Weakest first. As in Excel, a leading minus binds more tightly than a power.
LEVELS = (("=", "<>", "<", ">", "<=", ">="), ("&",), ("+", "-"), ("*", "/"), ("^",))


def number(value):
    return 0.0 if value is None else float(value + 0)  # text is an error


def text(value):
    return "" if value is None else f"{value:.15g}" if isinstance(value, float) else str(value)


def equal(a, b):
    if isinstance(a, str) or isinstance(b, str):
        return all(isinstance(side, str | None) for side in (a, b)) and text(a).casefold() == text(b).casefold()
    return number(a) == number(b)


OPERATORS = {
    "=": equal,
    "<>": lambda a, b: not equal(a, b),
    "<": lambda a, b: number(a) < number(b),
    ">": lambda a, b: number(a) > number(b),
    "<=": lambda a, b: number(a) <= number(b),
    ">=": lambda a, b: number(a) >= number(b),
    "&": lambda a, b: text(a) + text(b),
    "+": lambda a, b: number(a) + number(b),
    "-": lambda a, b: number(a) - number(b),
    "*": lambda a, b: number(a) * number(b),
    "/": lambda a, b: number(a) / number(b),
    "^": lambda a, b: number(a) ** number(b),
}


def _calendar(part, serial):
    return getattr(date(1899, 12, 30) + timedelta(serial), part)


FUNCTIONS = {
    "EXP(": math.exp,
    "LN(": math.log,
    "SQRT(": math.sqrt,
    "INT(": math.floor,
    **{f"{part.upper()}(": partial(_calendar, part) for part in ("year", "month", "day")},
    "MAX(": max,
    "MIN(": min,
    "MEDIAN(": lambda *values: median(values),
    "AND(": lambda *values: all(values),
    "OR(": lambda *values: any(values),
    "NOT(": lambda value: not value,
    "CHAR(": lambda code: chr(int(code)),
}
ERROR = object()


def caught(part, cells):
    try:
        return part(cells)
    except (ArithmeticError, ValueError):
        return ERROR


def parse(tokens, level=0):
    """A function of the cells, from tokens in reverse order."""
    if level == len(LEVELS):
        return operand(tokens)
    first, rest = parse(tokens, level + 1), []
    while tokens and tokens[-1] in LEVELS[level]:
        rest.append((OPERATORS[tokens.pop()], parse(tokens, level + 1)))

    def value(cells):
        total = first(cells)
        for operator, other in rest:
            total = operator(total, other(cells))
        return total

    return value if rest else first


def operand(tokens):
    token = tokens.pop()
    if token == "-":
        inner = operand(tokens)
        return lambda cells: -number(inner(cells))
    if token in ("TRUE", "FALSE"):
        return lambda cells: token == "TRUE"
    if token == "NA(":
        assert tokens.pop() == ")"
        return lambda cells: float("#N/A")
    if token.endswith("("):
        parts = [parse(tokens)]
        while (closing := tokens.pop()) == ",":
            parts.append(parse(tokens))
        assert closing == ")"
        if token == "IF(":
            return lambda cells: parts[1 if parts[0](cells) else 2](cells)
        if token == "IFERROR(":
            return lambda cells: parts[1](cells) if (value := caught(parts[0], cells)) is ERROR else value
        if token == "ISERROR(":
            return lambda cells: caught(parts[0], cells) is ERROR
        if token == "EXACT(":
            return lambda cells: text(parts[0](cells)) == text(parts[1](cells))
        if token == "ISNUMBER(":
            return lambda cells: type(parts[0](cells)) in (int, float)
        return parts[0] if token == "(" else lambda cells: FUNCTIONS[token](*(number(part(cells)) for part in parts))
    if token[0] == "[" or token[0].isalpha():
        return lambda cells: cells[token]
    constant = token[1:-1].replace('""', '"') if token[0] == '"' else float(token)
    return lambda cells: constant


def assert_within_excels_limits(formula):
    """LibreOffice takes more than Excel does, so running a workbook there would not show these."""
    assert len(formula.encode("utf-16-le")) / 2 < 8192
    open_brackets = []  # for each: whether it is a function's, and its commas
    for token in TOKEN.findall(formula):
        if token[0] == '"':
            assert len(token[1:-1].replace('""', '"').encode("utf-16-le")) / 2 <= 255
        elif token.endswith("("):
            open_brackets.append([token != "(", 0])
            assert sum(function for function, _ in open_brackets) <= 64
        elif token == ",":
            open_brackets[-1][1] += 1
        elif token == ")":
            assert open_brackets.pop()[1] < 255


def compiled(formula):
    tokens = TOKEN.findall(formula)[::-1]
    function = parse(tokens)
    assert not tokens
    return function


def evaluate(equation, frame):
    """Every calculated cell, by name, for each row of the frame."""
    inputs, steps = {}, []
    for line in filter(None, equation.splitlines()):
        if named := re.fullmatch(rf"({NAME}) = (.*)", line):
            steps.append((named[1], re.sub("'(.)", r"\1", named[1][1:-1]), compiled(named[2])))
            inputs = {"[" + re.sub(r"([\[\]'])", r"'\1", name) + "]": name for name in frame.columns}
            continue
        address, name, content = re.fullmatch(r"([A-Z]+2) \((.*?)\): (your value|=.*)", line).groups()
        if content == "your value":
            inputs[address] = name
        else:
            steps.append((address, name, compiled(content[1:])))
    rows = []
    for row in frame.to_dict("records"):
        cells = {key: as_stored(row[name]) for key, name in inputs.items()}
        for key, _, function in steps:
            cells[key] = function(cells)
        rows.append({name: cells[key] for key, name, _ in steps})
    return pd.DataFrame(rows)


def as_stored(value):
    if pd.isna(value):
        return None
    return (value - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1) if isinstance(value, pd.Timestamp) else value


def filled_down(workbook, values):
    """The workbook with a frame's rows typed in from row 2, and that row's formulas copied down beside them."""
    book, far = openpyxl.load_workbook(io.BytesIO(workbook)), 1_048_571
    sheet = book.active
    values = values[[name.value for name, cell in zip(sheet[1], sheet[2], strict=True) if cell.data_type != "f"]]
    width = values.shape[1]
    for name in book.sheetnames[1:]:
        book.remove(book[name])
    for cell in sheet[2][width:]:
        assert_within_excels_limits(cell.value)
    # Translating is slow, so each formula is moved once, to a row whose number can then be replaced.
    moved = (Translator(it.value, it.coordinate).translate_formula(row_delta=far - 2) for it in sheet[2][width:])
    formulas = [re.split(rf"(?<=[A-Z]){far}", formula) for formula in moved]
    for line, row in enumerate(values.itertuples(index=False), 2):
        for column, value in enumerate(map(as_stored, row), 1):
            cell = sheet.cell(line, column)
            cell.value = value
            cell.data_type = "s" if isinstance(value, str) else cell.data_type
        for column, pieces in enumerate(formulas, width + 1):
            sheet.cell(line, column, str(line).join(pieces)).number_format = sheet.cell(2, column).number_format
    return book


def recalculated(books, folder, soffice):
    """The first sheet of each workbook, by its name, as LibreOffice calculates it."""
    for name, book in books.items():
        book.save(folder / f"{name}.xlsx")
    command = [*soffice, "--convert-to", _EXACT_CSV]
    subprocess.run([*command, *(f"{name}.xlsx" for name in books)], cwd=folder, check=True, timeout=300)
    return {name: pd.read_csv(folder / f"{name}.csv") for name in books}
