"""The parts of a condition by which a lakehouse or an object store can skip whole files."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date, datetime
from typing import Any, NamedTuple

import sqlglot
from sqlglot import exp

from sqlimp.common.errors import SqlimpError
from sqlimp.common.schema import Column, T
from sqlimp.engines.duck import DUCKDB, DuckDB
from sqlimp.engines.type_names import type_named
from sqlimp.sql.text import Sql, compose, join

_OPERATORS: dict[type, str] = {exp.EQ: "=", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
_MIRRORED = {"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
# What a constant may be made of. sqlglot writes these back with the same meaning.
_CONSTANT_PARTS = (
    *(exp.Literal, exp.Neg, exp.Paren, exp.Add, exp.Sub, exp.Cast, exp.DataType),
    *(exp.Interval, exp.Var, exp.CurrentDate, exp.CurrentTimestamp),
)
_AS_COLUMN_TYPE = """SELECT typeof(x) AS type_name, CAST(x AS {type}) = x AS is_exact,
  CAST(CAST(x AS {type}) AS VARCHAR) AS value
FROM unnest([{constants}]) AS constants(x)"""


class Comparison(NamedTuple):
    column: str
    operator: str  # =, <, <=, >, >= or in
    value: Any  # a list for `in`


class _Test(NamedTuple):
    """A comparison as it is written. Its sides may be anything."""

    left: exp.Expr
    operator: str
    right: Sequence[exp.Expr]


class _Domain(NamedTuple):
    # DuckDB compares these as values of the column's type. For others it may cast the column.
    constant_types: set[T]
    parse: Callable[[str], Any]


_MOMENTS = {T.TEXT, T.DATE, T.TIMESTAMP, T.INSTANT}
_DOMAINS = {
    T.WHOLE: _Domain({T.TEXT, T.WHOLE}, int),
    T.TEXT: _Domain({T.TEXT}, str),
    T.DATE: _Domain(_MOMENTS, date.fromisoformat),
    T.TIMESTAMP: _Domain(_MOMENTS, datetime.fromisoformat),
    T.INSTANT: _Domain(_MOMENTS, datetime.fromisoformat),
}


def comparisons_in(
    conditions: Sequence[str], columns: Sequence[Column], local: DuckDB
) -> list[Comparison]:
    """Comparisons of these columns with constants, which every row that meets the conditions meets.

    Leaving one out only costs time, since DuckDB still applies the whole of each condition.
    """
    by_name = {column.stored_name.lower(): column for column in columns}
    trees = (sqlglot.parse_one(condition, read=DUCKDB.grammar) for condition in conditions)
    found = (_comparison(test, by_name, local) for tree in trees for test in _tests(tree))
    return [*filter(None, found)]


def _tests(tree: exp.Expr) -> Iterator[_Test]:
    tree = tree.unnest()
    if isinstance(tree, exp.And):
        for part in tree.flatten():
            yield from _tests(part)
    elif isinstance(tree, exp.In):
        yield _Test(tree.this, "in", tree.expressions)
    elif isinstance(tree, exp.Between) and not tree.args.get("symmetric"):
        yield _Test(tree.this, ">=", [tree.args["low"]])
        yield _Test(tree.this, "<=", [tree.args["high"]])
    elif operator := _OPERATORS.get(type(tree)):
        yield _Test(tree.this, operator, [tree.expression])
        yield _Test(tree.expression, _MIRRORED[operator], [tree.this])


def _comparison(test: _Test, columns: Mapping[str, Column], local: DuckDB) -> Comparison | None:
    left = test.left.unnest()
    if not isinstance(left, exp.Column) or left.table:  # it may be a field of a struct
        return None
    column = columns.get(left.name.lower())
    are_constant = all(isinstance(n, _CONSTANT_PARTS) for each in test.right for n in each.walk())
    if not (column and test.right and are_constant):
        return None
    if values := _values(test.right, column, local):
        return Comparison(
            column.name, test.operator, values if test.operator == "in" else values[0]
        )
    return None


def _values(constants: Sequence[exp.Expr], column: Column, local: DuckDB) -> list[Any] | None:
    """In the column's type, if none changes by that. DuckDB works them out, so that both agree."""
    listed = join(Sql(each.sql(DUCKDB.grammar)) for each in constants)
    statement = compose(_AS_COLUMN_TYPE, type=Sql(column.type_name), constants=listed)
    domain = _DOMAINS[column.type]
    try:
        found = local.answer(statement, "Opening")
        is_comparable = type_named(found["type_name"][0]) in domain.constant_types
        if is_comparable and all(found["is_exact"].tolist()):
            return [*map(domain.parse, found["value"].tolist())]
    except (SqlimpError, ValueError):  # such as an infinite date, or a fault that a scan will name
        pass
    return None
