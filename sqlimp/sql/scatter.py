"""A number that looks random, but is the same for rows with the same values."""

from collections.abc import Sequence

from sqlimp.sql.text import Sql, compose, join
from sqlimp.sql.values import ColumnSql, comparable

SCATTERED = 2**24


def scattered(columns: Sequence[ColumnSql]) -> Sql:
    """From 0 to below `SCATTERED`. Each engine has its own."""
    dialect = columns[0].dialect
    values = [comparable(each).value for each in columns]
    texts = (compose("COALESCE({x}, '')", x=dialect.as_text(value)) for value in values)
    text = join(texts, " || '|' || ")
    return compose(dialect.scatter, values=join(values), text=text, limit=SCATTERED)


def limit_for(share: float) -> int:
    """About this share of such numbers lies below it."""
    return int(share * SCATTERED) + 1
