"""Print expressions as one row of a spreadsheet: cells that take a table's values, and cells that calculate.

A cell holds a blank as empty text. Inside a formula a blank is an error, which spreads as NULL does until it is caught.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from xlsxwriter.utility import xl_col_to_name

from engine.errors import FourfoldError
from engine.expressions.excel_limits import PART, in_excel_operations, within_limits
from engine.expressions.printing import Precedence, Printed, Printer, may_be_a_value
from engine.expressions.tree import COMPARISONS, PARTIAL_FUNCTIONS, Expression, Kind, columns_of, nodes_of

EPOCH = 25569  # 1 January 1970, as spreadsheets number days
MOST_CELLS = 16_384
_REFERENCES = ("column", "named")
_NOT_STRICT = ("case", "coalesce", "and", "or")  # these may have a value although an argument is blank
_FUNCTIONS = {
    "ln": "LN",
    "exp": "EXP",
    "sqrt": "SQRT",
    "floor": "INT",
    "greatest": "MAX",
    "least": "MIN",
    "clip": "MEDIAN",
    "guard": "MEDIAN",
    "and": "AND",
    "or": "OR",
    "not": "NOT",
    "integer": "",
    "lower": "LOWER",
    "replace": "SUBSTITUTE",
    "length": "LEN",
    "substring": "MID",
}
# VALUE alone would go by the computer's language. NUMBERVALUE takes spaces for 0, and divides at a percent sign.
_TEMPLATES = {
    **{part: f"{part.upper()}(INT({{0}}) + {EPOCH})" for part in ("year", "month", "day")},
    "contains": "ISNUMBER(FIND({1}, {0}))",
    "to_number": '(_xlfn.NUMBERVALUE(SUBSTITUTE({0}, "%", "x"), ".", "|")/(TRIM({0})<>""))',
    "to_date": f'IF(MID({{0}}, 5, 1)="-", VALUE(SUBSTITUTE({{0}}, "T", " ")) - {EPOCH}, NA())',
    # TRUE would be spelled in the spreadsheet's language.
    "without_spaces": 'SUBSTITUTE(SUBSTITUTE(SUBSTITUTE(IF(ISLOGICAL({0}), 1*{0}, {0}), " ", ""), CHAR(9), ""), '
    'CHAR(13), "")',
}
_ROW = "\0"  # stands for the row's number, and is in no literal


@dataclass(frozen=True)
class Cell:
    place: int
    name: str
    kind: Kind
    template: str = ""  # empty for a cell that takes a value

    def address(self, row: int | str = 2) -> str:
        return f"{xl_col_to_name(self.place)}{row}"

    def formula(self, row: int = 2) -> str:
        """Without its "="."""
        return self.template.replace(_ROW, str(row))


def heading(column: str) -> Expression:
    """The text that stands in row 1 above an input, which only a spreadsheet has."""
    return Expression("heading", (), column, "text")


def excel_cells(
    outputs: Mapping[str, Expression], columns: Sequence[str] = (), by_name: bool = False, forgiving: bool = True
) -> list[Cell]:
    """In the order of calculation. From the left stand the inputs (these `columns` first), outputs and workings.

    `by_name` writes [name] for an address, and sets no limit to a formula. See `in_excel_operations` for `forgiving`.
    """
    outputs = in_excel_operations(outputs, forgiving)
    outputs = outputs if by_name else within_limits(outputs)
    read = columns_of(outputs.values())
    text_first = sorted(read, key=lambda node: node.kind != "text")  # a number or a date may be read as text too
    kinds = dict.fromkeys(columns, "number") | {node.data: node.kind for node in (*read, *text_first)}
    cells = [Cell(place, name, kind) for place, (name, kind) in enumerate(kinds.items())]  # type: ignore[arg-type]
    printer, inputs, names = _ExcelPrinter(), {cell.name: cell for cell in cells}, {*kinds, *outputs}
    printer.references |= {node: _reference(inputs[node.data], by_name) for node in read}
    results = {node: (len(cells) + place, name) for place, (name, node) in enumerate(outputs.items())}
    free = len(cells) + len(outputs)
    for node in nodes_of(outputs.values()):
        if node.operator == "heading":
            printer.references[node] = inputs[node.data].address("$1")
        elif node.operator == "named":
            if node not in results:
                name = node.data
                while name == PART or name in names:
                    name += f" {free + 1}"
                names.add(name)
                results[node], free = (free, name), free + 1
            cells.append(Cell(*results[node], node.kind, printer.formula(node.arguments[0])))
            printer.references[node] = _reference(cells[-1], by_name)
    done = {cell.place for cell in cells}
    for place, (name, node) in enumerate(outputs.items(), len(inputs)):
        if place not in done:
            cells.append(Cell(place, name, node.kind, printer.formula(node)))
    if not by_name and len(cells) > MOST_CELLS:
        raise FourfoldError(
            f"This needs {len(cells):,} cells in a row, and a spreadsheet has {MOST_CELLS:,}. Choose fewer columns, "
            "or export it as Python."
        )
    return cells


def bracketed(name: str) -> str:
    return "[" + re.sub(r"[\[\]']", r"'\g<0>", name) + "]"  # as Excel escapes a table's column names


def _reference(cell: Cell, by_name: bool) -> str:
    return bracketed(cell.name) if by_name else cell.address(_ROW)


class _ExcelPrinter(Printer):
    times = "*"

    def __init__(self) -> None:
        super().__init__()
        self.references: dict[Expression, str] = {}

    def number(self, value: float) -> str:
        return super().number(value).upper()

    def formula(self, node: Expression) -> str:
        return self._unless_blank(node, '""')

    def test(self, node: Expression) -> str:
        return f"IFERROR({self.text(node)}, FALSE)" if self._causes_of_blank(node) else self.text(node)

    def printed(self, node: Expression) -> Printed:
        if node.operator == "*" and node.arguments[1].operator == "indicator":  # a product counts a test as 1 or 0
            node = Expression("*", (node.arguments[0], *node.arguments[1].arguments))
        return super().printed(node)

    def operation(self, node: Expression) -> Printed:
        arguments = node.arguments
        match node.operator:
            case "/":
                above, below = self.text(arguments[0], Precedence.PRODUCT), self.text(arguments[1], Precedence.ATOM)
                return f"{above}/{below}", Precedence.PRODUCT
            case "square":
                return f"{self.text(arguments[0], Precedence.ATOM)}^2", Precedence.POWER
            case "indicator":
                return f"1*{self.text(arguments[0], Precedence.ATOM)}", Precedence.PRODUCT
            case "concat":
                return self.infix("&", node)[0], Precedence.SUM
            case "same_label":  # a cell may hold 1 or TRUE as a value, which equals no text
                label = arguments[1].data
                as_text = arguments[0].operator == "column" and label and may_be_a_value(label)
                return self.infix('&""=' if as_text else "=", node)
            case "=" | "<>" if arguments[0].kind == "text":
                exact = f"EXACT({self.listed(arguments)})"
                return exact if node.operator == "=" else f"NOT({exact})", Precedence.ATOM
            case "is_blank" if arguments[0].operator in _REFERENCES and arguments[0].kind in ("text", "truth"):
                return f'{self.references[arguments[0]]}=""', Precedence.TEST
            case operator if operator in COMPARISONS:
                return self.infix(operator, node)
        return self._atom(node), Precedence.ATOM

    def _atom(self, node: Expression) -> str:
        operator, arguments = node.operator, node.arguments
        match operator:
            case "constant":
                return (
                    _literal(node.data) if node.kind == "text" else "NA()" if node.nullable else str(node.data).upper()
                )
            case "column" | "named":
                typed_date = node.kind == "date" and operator == "column"  # a calculated one is in days since 1970
                value = f"({self.references[node]} - {EPOCH})" if typed_date else self.references[node]
                return f"IF({self._is_known(node)}, {value}, NA())" if self._causes_of_blank(node) else value
            case "is_blank" if arguments[0].operator in _REFERENCES:
                return f"NOT({self._is_known(arguments[0])})"
            case "is_blank":
                return f"ISERROR({self.text(arguments[0])})"
            case "coalesce":
                return self._unless_blank(arguments[0], self.text(arguments[1]))
            case "case":
                branches, otherwise = self.branches(node)
                return "".join(f"IF({test}, {result}, " for test, result in branches) + otherwise + ")" * len(branches)
            case "heading":
                return self.references[node]
            case "contains" if self._causes_of_blank(node):  # ISNUMBER would hide the blank
                text, part = map(self.text, arguments)
                return f"IF(LEN({text})+LEN({part})>=0, {_TEMPLATES[operator].format(text, part)})"
            case _ if operator in _TEMPLATES:
                return _TEMPLATES[operator].format(*map(self.text, arguments))
            case "and" | "or" if any(map(self._causes_of_blank, arguments)):
                deciding, idle = ("TRUE", "FALSE") if operator == "or" else ("FALSE", "TRUE")
                caught = ", ".join(f"IFERROR({self.text(it)}, {idle})" for it in arguments)
                function = _FUNCTIONS[operator]
                return f"IF({function}({caught})={deciding}, {deciding}, {function}({self.listed(arguments)}))"
        return f"{_FUNCTIONS[operator]}({self.listed(arguments)})"

    def _is_known(self, reference: Expression) -> str:
        cell = self.references[reference]
        return f'{cell}<>""' if reference.kind in ("text", "truth") else f"ISNUMBER({cell})"

    def _causes_of_blank(self, node: Expression) -> list[Expression]:
        """The cells whose blank makes this blank, and any operation that may make a blank by itself."""
        if not node.nullable or node in self.known:
            return []
        if node.operator in (*_REFERENCES, *_NOT_STRICT, "constant"):
            return [node]
        causes = [cause for argument in node.arguments for cause in self._causes_of_blank(argument)]
        undefined = node.operator in PARTIAL_FUNCTIONS or (node.operator == "/" and not node.arguments[1].data)
        return [*causes, node] if undefined or (node.operator == "/" and not node.arguments[1].is_constant) else causes

    def _unless_blank(self, node: Expression, fallback: str) -> str:
        causes = dict.fromkeys(self._causes_of_blank(node))
        cells = [cause for cause in causes if cause.operator in _REFERENCES]
        with self.assuming_known(cells):
            text = self.text(node) if len(cells) == len(causes) else f"IFERROR({self.text(node)}, {fallback})"
        tests = ", ".join(map(self._is_known, cells))
        return f"IF({f'AND({tests})' if len(cells) > 1 else tests}, {text}, {fallback})" if cells else text


def _literal(text: str) -> str:
    """A control character has no place in the file's XML."""
    return '"' + re.sub(r"[\x00-\x1f]", lambda it: f'"&CHAR({ord(it[0])})&"', text.replace('"', '""')) + '"'
