"""The columns in a `--schema`. Only sqlglot's tokenizer takes every dialect's types and clauses."""

import re
from contextlib import suppress
from itertools import dropwhile, takewhile
from typing import NamedTuple

from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token

from sqlimp.common.errors import SqlimpError
from sqlimp.common.schema import Column
from sqlimp.engines.type_names import type_named
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.user import NameTokenizer, name_in

_TABLE_CONSTRAINT = r"(?i)primary key|foreign key|(unique|check) ?\(|constraint "
_AFTER_THE_TYPE = {
    *("not null", "null", "primary", "default", "unique", "references", "check", "collate"),
    *("comment", "encode", "character set", "auto_increment", "generated", "identity", "options"),
}


class _SchemaTokenizer(NameTokenizer):
    QUOTES, COMMENTS = ["'"], ["--", ("/*", "*/")]


def declared_columns(schema: str, dialect: Dialect) -> list[Column]:
    """From the list of columns in a CREATE TABLE, or from `name: type` pairs."""
    columns: dict[str, Column] = {}
    for pieces in _declarations(schema):
        declaration = "".join(pieces).strip()
        if not declaration or re.match(_TABLE_CONSTRAINT, declaration):
            continue
        written, type_name = _name_and_type(pieces)
        if not (written and type_name):
            raise SqlimpError(
                f"In --schema, '{declaration}' needs a name and a type, such as: age INT."
            )
        name = name_in(written, dialect, fold=False)
        if (column_type := type_named(type_name, dialect)) is None:
            raise SqlimpError(
                f"In --schema, '{name}' has the unknown type '{type_name}'. Use TEXT, INT, DOUBLE,"
                " BOOLEAN, DATE or TIMESTAMP, and put a name with spaces in double quotes."
            )
        if name in columns:
            raise SqlimpError(f"--schema names '{name}' twice.")
        columns[name] = Column(name, column_type, type_name, name_in(written, dialect))
    if len(columns) < 2:
        raise SqlimpError("--schema needs the target and another column, with a comma between.")
    return [*columns.values()]


def _tokens(schema: str) -> list[Token]:
    # A quote that never closes is part of a name, or was escaped by a backslash.
    for text in (schema, *("_".join(schema.rsplit(quote, 1)) for quote in "'\"`")):
        with suppress(TokenError):
            return _SchemaTokenizer().tokenize(text)
    raise SqlimpError("The quotes in --schema do not match.")


def _declarations(schema: str) -> list[list[str]]:
    """The tokens of each, as written, with a space for the blanks and comments between them."""
    declarations: list[list[str]] = [[]]
    depth = angles = end = 0
    for token in _tokens(schema):
        piece = schema[token.start : token.end + 1]
        depth += (piece == "(") - (piece == ")")
        if not depth:  # in brackets, these compare
            angles += (piece == "<") - (piece == ">")
        if piece == "," and depth <= 0 and angles <= 0:
            declarations.append([])
        else:
            declarations[-1] += [" ", piece] if declarations[-1] and token.start > end else [piece]
        end = token.end + 1
    if depth or angles > 0:
        raise SqlimpError("The brackets in --schema do not match.")
    return declarations


class _Declared(NamedTuple):
    name: str  # with any quotes
    type_name: str


def _name_and_type(pieces: list[str]) -> _Declared:
    name = [*takewhile(lambda piece: piece not in " :", pieces)]
    rest = [*dropwhile(lambda piece: piece in " :", pieces[len(name) :])]
    for k, piece in enumerate(rest[1:]):
        word, phrase = piece.lower(), "".join(rest[k + 1 : k + 4]).lower()
        if rest[k] == " " and {word, phrase} & _AFTER_THE_TYPE:
            return _Declared("".join(name), "".join(rest[:k]))
    return _Declared("".join(name), "".join(rest))
