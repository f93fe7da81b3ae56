"""A related table's columns, read as they were when their summaries were defined."""

from dataclasses import replace
from typing import NamedTuple

from sqlimp.common.errors import SqlimpError
from sqlimp.common.personal import masked
from sqlimp.common.related import Category, Related
from sqlimp.common.schema import CATEGORIES, Column, ColumnType, T
from sqlimp.common.special import NUMERAL
from sqlimp.dataset.feature import Feature
from sqlimp.dataset.type_changes import conformed, numeral_twins
from sqlimp.dataset.words import stray_words
from sqlimp.joins.side import Side
from sqlimp.sql.text import Sql, compose
from sqlimp.sql.values import ColumnSql

# Numbers with up to four decimals are summed as whole ones, so that no order of rows rounds them.
SCALE = 10_000
_SCALED = (
    "CASE WHEN ROUND({x} * {scale}) / {scale} = {x} THEN ROUND({x} * {scale})"
    " ELSE {x} * {scale} END"
)


class Figure(NamedTuple):
    sql: Sql  # NULL for a word or a code
    is_whole: bool

    @property
    def scaled(self) -> Sql:
        return compose(_SCALED, x=self.sql, scale=SCALE)


def figure_of(related: Related, theirs: Side) -> Figure:
    column = theirs.column(str(related.column))
    if related.numerals is not None and column.numerals is None:
        column = replace(column, numerals=related.numerals)
    sql = _conformed(column, related.type or T.REAL, theirs)
    if sql.text and column.numerals is None and theirs.dataset:
        for word in stray_words(theirs.dataset, [Feature(column, sql, False)]).values():
            raise SqlimpError(
                f"'{column.name}' of {theirs.title} holds '{masked(word):.40}', where numbers are"
                " expected. Name missing values with --null."
            )
    x, named = sql.value, filter(NUMERAL.fullmatch, related.join.nulls)
    if codes := [*related.codes, *map(float, named)]:
        x = compose("CASE WHEN {real} THEN {x} END", real=sql.among(codes, negated=True), x=x)
    return Figure(x, sql.wire_type != "real")


def category_of(categories: list[Category], theirs: Side) -> ColumnSql:
    """The column in which they all lie."""
    first, values = categories[0], [each.value for each in categories]
    column = theirs.column(first.column)
    twins = numeral_twins(values) if first.type in CATEGORIES else None
    if twins and column.type in (T.REAL, T.DECIMAL):
        return _conformed(column, T.REAL, theirs)
    return replace(_conformed(column, first.type, theirs, values), twins=twins or {})


def _conformed(
    column: Column, was: ColumnType, theirs: Side, known: list[str | int] | None = None
) -> ColumnSql:
    if sql := conformed(column, was, theirs.dialect, known or ()):
        return sql
    if not theirs.is_empty(column):
        raise SqlimpError(
            f"{theirs.described(column)}, but it was summarised as {was.value}. Convert it first."
        )
    if was in CATEGORIES:
        return ColumnSql(theirs.dialect, T.TEXT, "text", theirs.null(T.TEXT))
    return ColumnSql(theirs.dialect, T.REAL, "real", theirs.null(T.REAL))
