"""A formula's text as sqlglot's syntax tree, in a small part of SQL. Nothing here knows of a table."""

import re
from itertools import groupby, pairwise
from typing import Any, ClassVar

from sqlglot import Dialect, exp, parser, tokens
from sqlglot.errors import ParseError, TokenError
from sqlglot.tokens import Token, TokenType

from engine.errors import FourfoldError
from engine.expressions.quoting import KEYWORDS

MAX_DEPTH = 16  # of brackets and CASEs inside each other
_SHOWN_CHARACTERS = 70
_OPERATORS = ("<=", ">=", "<>", "!=", "==", "||")
_OPENING, _CLOSING = (TokenType.L_PAREN, TokenType.CASE), (TokenType.R_PAREN, TokenType.END)
_VALUES = (TokenType.VAR, TokenType.IDENTIFIER, TokenType.STRING, TokenType.NUMBER)
_MARKS = {*_OPERATORS, *"()+-*/<>=,."}
_INSTEAD = {
    "%": "Write a percentage as a fraction, such as 0.05 for 5%.",
    "^": "Write POWER(x, 2).",
    "&": "Write AND.",
    "|": "Write OR.",
    "!": "Write NOT.",
}


class _FormulaDialect(Dialect):
    """Few words are reserved, so that a column may be called default or order. No function is treated specially."""

    class Tokenizer(tokens.Tokenizer):
        KEYWORDS: ClassVar = {word: tokens.Tokenizer.KEYWORDS[word] for word in (*KEYWORDS, *_OPERATORS)}
        COMMENTS: ClassVar = []

    class Parser(parser.Parser):
        FUNCTIONS: ClassVar = {}
        FUNCTION_PARSERS: ClassVar = {}
        NO_PAREN_FUNCTION_PARSERS: ClassVar = {"CASE": parser.Parser.NO_PAREN_FUNCTION_PARSERS["CASE"]}


def formula_error(text: str, start: int, problem: str, code: str) -> FourfoldError:
    """`start` is where the fault lies, counted from 0."""
    first = max(min(start - _SHOWN_CHARACTERS // 2, len(text) - _SHOWN_CHARACTERS), 0)
    shown = "…" * (first > 0) + text[first : first + _SHOWN_CHARACTERS] + "…" * (first + _SHOWN_CHARACTERS < len(text))
    return FourfoldError(f"In “{shown}”, at character {start + 1:,}: {problem}", code=code)


def syntax_tree(text: str) -> Any:
    dialect = _FormulaDialect()
    try:
        found = dialect.tokenize(text)
    except TokenError:
        closed = re.match(r"""(?:[^'"]|'[^']*'|"[^"]*")*""", text)
        problem = "A quotation mark is never closed. Inside 'text', write an apostrophe twice."
        raise formula_error(text, min(closed.end() if closed else 0, len(text) - 1), problem, "syntax") from None
    _check_tokens(text, found)
    try:
        trees = dialect.parser().parse_into(exp.Condition, _with_date_calls(found), text)
    except ParseError as error:
        at = (error.errors or [{}])[0]
        token = next((it for it in found if (it.line, it.col) == (at.get("line"), at.get("col"))), found[-1])
        raise _unexpected(text, token) from None
    except RecursionError:
        raise too_deep(text, 0) from None
    if not trees or trees[0] is None:
        raise _unexpected(text, found[0])
    return trees[0]


def too_deep(text: str, start: int) -> FourfoldError:
    problem = f"A formula may be {MAX_DEPTH} levels deep. Make a new column of a part, and use that."
    return formula_error(text, start, problem, "too_deep")


def _unexpected(text: str, token: Token) -> FourfoldError:
    problem = (
        f"The formula breaks off or goes wrong at {text[token.start : token.end + 1]}. "
        "Write text as 'text', and a name with spaces as \"a name\"."
    )
    return formula_error(text, token.start, problem, "syntax")


def _check_tokens(text: str, found: list[Token]) -> None:
    """sqlglot reads all of SQL and forgives some slips, so whatever a formula has no use for is refused first."""
    if not found:
        raise formula_error(text, 0, "The formula is empty.", "syntax")
    for is_prefix, run in groupby(found, lambda it: it.token_type in (TokenType.NOT, TokenType.DASH, TokenType.PLUS)):
        if is_prefix and len(prefixes := list(run)) > MAX_DEPTH:
            raise too_deep(text, prefixes[0].start)
    opened: list[Token] = []
    for token, following in zip(found, [*found[1:], None], strict=True):
        kind, word, after = token.token_type, token.text.upper(), following and following.token_type
        if kind == TokenType.SELECT:
            problem = "A formula works on one row at a time, so it cannot hold a query."
            raise formula_error(text, token.start, problem, "subquery")
        if kind not in _VALUES and word not in KEYWORDS and word not in _MARKS:
            remedy = _INSTEAD.get(word[0], 'If it is part of a name, write the name as "a name".')
            raise formula_error(text, token.start, f"A formula cannot hold {token.text}. {remedy}", "syntax")
        if following and kind in _VALUES and after in _VALUES and not _is_date_literal(token, following):
            raise _unexpected(text, following)
        stray_else = kind == TokenType.ELSE and (not opened or opened[-1].token_type != TokenType.CASE)
        if stray_else or (kind == TokenType.COMMA and after in (TokenType.COMMA, TokenType.R_PAREN)):
            raise _unexpected(text, token)
        if kind in _OPENING:
            opened.append(token)
            if len(opened) > MAX_DEPTH:
                raise too_deep(text, token.start)
        elif kind in _CLOSING and (not opened or _CLOSING[_OPENING.index(opened.pop().token_type)] != kind):
            raise _unexpected(text, token)
    if opened:
        problem = (
            "This CASE has no END." if opened[-1].token_type == TokenType.CASE else "This bracket is never closed."
        )
        raise formula_error(text, opened[-1].start, problem, "syntax")


def _is_date_literal(token: Token, following: Token) -> bool:
    return (token.token_type, token.text.upper(), following.token_type) == (TokenType.VAR, "DATE", TokenType.STRING)


def _with_date_calls(found: list[Token]) -> list[Token]:
    """DATE '2024-12-31' as DATE('2024-12-31'), since date is no reserved word here."""
    result = found[:1]
    for before, token in pairwise(found):
        wrapped = [Token(TokenType.L_PAREN, "("), token, Token(TokenType.R_PAREN, ")")]
        result += wrapped if _is_date_literal(before, token) else [token]
    return result


def start_of(node: Any) -> int:
    """Where a node's text begins. sqlglot keeps the places of names and literals alone."""
    while node is not None:
        if starts := [it.meta["start"] for it in node.walk() if "start" in it.meta]:
            return min(starts)
        node = node.parent
    return 0
