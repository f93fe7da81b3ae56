"""`--query` on files and frames."""

import os
from dataclasses import replace
from pathlib import Path

from sqlglot import exp

from sqlimp.common.errors import SqlimpError
from sqlimp.common.schema import Column, T
from sqlimp.sources.base import Source
from sqlimp.sql import user
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.rows import Rows
from sqlimp.sql.text import Sql, compose, join

# Each of these changes a table's rows or columns before a WHERE sees them.
_BEFORE_WHERE = ("joins", "laterals", "pivots", "sample")


def row_names(origin: object) -> list[str]:
    """What a query may call the rows: `source`, or the file's name without its suffixes."""
    path = os.fspath(origin) if isinstance(origin, str | os.PathLike) else ""
    stem = Path(path).name.partition(".")[0]
    is_name = stem[:1].isalnum() and "*" not in stem
    return ["source", stem] if is_name and stem != "source" else ["source"]


def queried(source: Source, query: str, names: list[str]) -> Source:
    rows = Rows(source.relation, _conditions_on(names, query, source.dialect))
    used = user.columns_named(query, source.dialect)
    read = source.skipping_files(rows).relation
    relation = query_over(read, source.columns, query, source.dialect, names)
    for name, doubt in source.doubts.items():
        if name.casefold() in used:
            raise SqlimpError(doubt)
    try:
        if user.limits_without_order(query, source.dialect):  # each scan could pick other rows
            source.engine.answer(compose("CREATE TABLE limited AS FROM {r}", r=relation), "Reading")
            relation = Sql("limited AS source")
        described = source.engine.describe(relation)
    except SqlimpError as error:
        raise SqlimpError(f"In --query: {error.reason or error}") from None
    # A text file's nested values are stored as text, which the engine cannot tell apart.
    nested = {c.stored_name: c for c in source.columns if c.type is T.UNSUPPORTED}
    columns = [nested.get(c.name, c) if c.type is T.TEXT else c for c in described]
    kept = {column.name for column in columns}
    return replace(
        source,
        relation=relation,
        columns=columns,
        doubts={name: doubt for name, doubt in source.doubts.items() if name in kept},
        view_for=None,  # later conditions are on the query's columns, not the source's
        sampling=None,
    )


def query_over(
    rows: Sql, columns: list[Column], query: str, dialect: Dialect, names: list[str]
) -> Sql:
    """The query sees NaN as missing, where DuckDB would take it for the largest number."""
    used = user.columns_named(query, dialect)
    reals = [
        c.stored_name for c in columns if c.type is T.REAL and c.stored_name.casefold() in used
    ]
    if reals:
        quoted = map(dialect.identifier, reals)
        known = join(compose(dialect.not_nan + " AS {x}", x=x) for x in quoted)
        rows = compose("(SELECT * REPLACE ({known}) FROM {rows})", known=known, rows=rows)
    return user.query_on(query, dialect, names, rows)


def _conditions_on(names: list[str], query: str, dialect: Dialect) -> tuple[Sql, ...]:
    """The WHERE that every row from the source must pass, if one SELECT reads it once and alone."""
    tree, folded = user.read_only(query, dialect, "--query")[0], {*map(str.casefold, names)}
    tables = [table for table in tree.find_all(exp.Table) if table.name.casefold() in folded]
    if len(tables) != 1 or not isinstance(tables[0].parent, exp.From):
        return ()
    table, select = tables[0], tables[0].parent_select
    if table.alias_column_names or not (select and select.args.get("where")):
        return ()
    if any(each.args.get(part) for each in (table, select) for part in _BEFORE_WHERE):
        return ()
    condition = select.args["where"].this
    for column in condition.find_all(exp.Column):
        if column.table.casefold() == table.alias_or_name.casefold():
            column.set("table", None)
    return (Sql(condition.sql(dialect.grammar)),)
