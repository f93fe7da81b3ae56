"""Makes one table of two, with a column for each row's side."""

from dataclasses import replace

from sqlimp.common.errors import SqlimpError, some
from sqlimp.common.names import is_row_index
from sqlimp.common.schema import (
    BOOLEAN_WORDS,
    JSON_TEXT,
    NUMBERS,
    TEXTS,
    WHOLE_NUMBERS,
    Column,
    T,
)
from sqlimp.dataset.dataset import Dataset
from sqlimp.engines.duck import DuckDB
from sqlimp.joins.scratch import copy_of
from sqlimp.sources.base import Source
from sqlimp.sources.nested.reader import as_json
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.rows import Rows
from sqlimp.sql.text import Sql, compose, join

SIDE = "sqlimp_side"
_ALIKE = [NUMBERS, {T.DATE, T.TIMESTAMP}, TEXTS]


def text_on_one_side(own: Source, other: Source) -> list[str]:
    """The columns that are text only in the `other`."""
    return [a.name for a, b in _pairs(own, other) if b.type is T.TEXT and a.type is not T.TEXT]


def carried_over(source: Source, local: DuckDB) -> Source:
    """In a form that another DuckDB can read, while this one stays open."""
    if source.relation.startswith("read_parquet("):
        return source
    source = _with_objects_as_json(source)
    outputs = {f"c{k}": _name(column, source) for k, column in enumerate(source.columns)}
    numbered = compose("(\n{rows}\n  )", rows=Rows(source.relation).select(outputs))
    columns = [replace(column, stored_as=f"c{k}") for k, column in enumerate(source.columns)]
    return replace(source, relation=copy_of(numbered, local, local), columns=columns)


def stacked(first: Source, second: Source) -> tuple[Source, list[str]]:
    """With the columns that both have, and notes on the others."""
    first = _with_objects_as_json(first)
    pairs, dialect = _pairs(first, second), first.dialect
    unlike = [pair for pair in pairs if not _are_alike(*pair)]
    rows = [Dataset(first.engine, dialect, Rows(side.relation)) for side in (first, second)]
    empty = [own.empty_among([pair[k] for pair in unlike]) for k, own in enumerate(rows)]
    outputs: list[dict[str, Sql]] = [{SIDE: Sql("0")}, {SIDE: Sql("1")}]
    doubts = second.doubts | first.doubts
    for pair in pairs:
        is_empty = [column.name in own for column, own in zip(pair, empty, strict=True)]
        values = _as_one_type(pair, is_empty, dialect) or _as_truths(pair, rows)
        if values is None:
            doubts[pair[0].name] = (
                f"'{pair[0].name}' is a {pair[0].type_name} on one side and a {pair[1].type_name}"
                " on the other. Give both one type, or leave it out with --exclude."
            )
            values = [_name(pair[0], first), Sql("NULL")]
        for own, value in zip(outputs, values, strict=True):
            own[_name(pair[0], first)] = value
    if not pairs:
        raise SqlimpError("The two sides have no column in common. Check their headers.")
    selects = (
        Rows(side.relation).select(own) for side, own in zip((first, second), outputs, strict=True)
    )
    relation = compose("(\n{x}\n  ) AS source", x=join(selects, "\n  UNION ALL\n"))
    types = first.engine.describe(relation)[1:]
    columns = [_column(pair, typed) for pair, typed in zip(pairs, types, strict=True)]
    notes = [*dict.fromkeys([*first.notes, *second.notes])]
    source = Source(
        first.engine, relation, columns, [*first.files, *second.files], notes, doubts, first.weights
    )
    return source, _notes_on_lone([*first.columns, *second.columns], pairs)


def _notes_on_lone(columns: list[Column], pairs: list[tuple[Column, Column]]) -> list[str]:
    both = {column.name for pair in pairs for column in pair}
    lone = [c.name for c in columns if c.name not in both and not is_row_index(c.name)]
    return [f"Left out, as only one side has them: {some(lone)}."] if lone else []


def _with_objects_as_json(source: Source) -> Source:
    """A frame's hidden copies of its Python objects take their place."""
    columns = [
        replace(c, stored_as=c.json_copy, type_name=JSON_TEXT, json_copy=None) if c.json_copy else c
        for c in source.columns
    ]
    return replace(source, columns=columns)


def _pairs(first: Source, second: Source) -> list[tuple[Column, Column]]:
    """By name, or else by the name in another case."""
    by_name = {c.name.strip().casefold(): c for c in second.columns} | {
        c.name: c for c in second.columns
    }
    found = (
        (c, by_name.get(c.name) or by_name.get(c.name.strip().casefold())) for c in first.columns
    )
    return [(own, other) for own, other in found if other]


def _are_alike(own: Column, other: Column) -> bool:
    return own.type is other.type or any({own.type, other.type} <= each for each in _ALIKE)


def _as_one_type(
    pair: tuple[Column, Column], is_empty: list[bool], dialect: Dialect
) -> list[Sql] | None:
    """The value on each side, or None where the two cannot be compared."""
    values = [dialect.identifier(column.stored_name) for column in pair]
    types = {column.type for column in pair}
    if T.UNSUPPORTED in types and pair[0].type_name != pair[1].type_name:
        first, second = (
            as_json(x, c.type_name, dialect) for x, c in zip(values, pair, strict=True)
        )
        return [first, second] if first and second else [Sql("0"), Sql("0")]
    if any(is_empty):  # its type there was only a guess
        values[is_empty.index(True)] = Sql("NULL")
        return values
    if pair[0].type_name == pair[1].type_name:
        return values
    if types & TEXTS and types <= TEXTS | WHOLE_NUMBERS:
        return [*map(dialect.as_text, values)]
    return values if _are_alike(*pair) else None


def _as_truths(pair: tuple[Column, Column], rows: list[Dataset]) -> list[Sql] | None:
    """A text file has words where a typed table has truths. None if any word is not one."""
    types = [column.type for column in pair]
    if {*types} != {T.TEXT, T.BOOLEAN}:
        return None
    k = types.index(T.TEXT)
    dialect = rows[k].dialect
    values = [dialect.identifier(column.stored_name) for column in pair]
    yes, no = (join(map(dialect.literal, BOOLEAN_WORDS[truth])) for truth in (True, False))
    template = "CASE WHEN LOWER({x}) IN ({yes}) THEN TRUE WHEN LOWER({x}) IN ({no}) THEN FALSE END"
    words, values[k] = values[k], compose(template, x=values[k], yes=yes, no=no)
    others = compose("COUNT({words}) - COUNT({truths})", words=words, truths=values[k])
    return None if rows[k].aggregate({"n": others}, [], "Checking values")["n"] else values


def _column(pair: tuple[Column, Column], typed: Column) -> Column:
    if any(each.type is T.UNSUPPORTED for each in pair):
        is_same = pair[0].type_name == pair[1].type_name
        typed = pair[0] if is_same else replace(typed, type=T.UNSUPPORTED)
    numerals = {each.numerals for each in pair} - {None}
    return replace(
        pair[0],
        type=typed.type,
        type_name=typed.type_name,
        numerals=numerals.pop() if len(numerals) == 1 else None,
    )


def _name(column: Column, source: Source) -> Sql:
    return source.dialect.identifier(column.stored_name)
