"""Keeps the answer for a column of very many values short.

The engine sends the equal cells of small values as one row with a `repeats` count. The measures
need no names, so they stay exact.
"""

from collections.abc import Sequence

from sqlimp.counting.scan import AMOUNTS, Scan
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.rows import passed_on, select_from
from sqlimp.sql.text import Sql, compose, join, with_steps

# Parts differ in size, so there a value is small if it has at most one in so many of the rows.
NAMED_IN_A_PART = 2000
# Without parts, a column of at most so many values is never folded.
ALWAYS_NAMED = 1000
_LONGEST_NUMERAL = 30


def most_named_cells(classes: int) -> int:
    return (ALWAYS_NAMED + 1) * classes  # missing takes cells too


def is_small(scan: Scan, fold_below: int, may_be_few: bool) -> Sql:
    """Whether a cell's value is folded. Unless the key `may_be_few`, it has very many values."""
    if scan.part:
        return compose("value_n * {n} <= part_n", n=NAMED_IN_A_PART)
    template = "value_n < {n} AND key_cells > {cells}" if may_be_few else "value_n < {n}"
    return compose(template, n=fold_below, cells=most_named_cells(scan.classes))


def folded(
    steps: dict[str, Sql], columns: list[str], small: Sql, dialect: Dialect, may_be_few: bool
) -> Sql:
    """The step `counts`, with the equal cells of `small` values as one row that names the first."""
    keys = [name for name in columns if name.endswith("_key")]
    others = [name for name in columns if name not in (*keys, *AMOUNTS)]
    value_n = _of_value("n", columns, keys, dialect)
    totals = _totals_of_key(columns, may_be_few)
    # Under other names, since in ClickHouse an output would hide the column it is made from.
    renamed = {f"any_{key}": Sql(key) for key in keys}
    sized = passed_on(*others) | {"value_n": value_n} | renamed | totals

    groups = [*others, "value_n", *totals]
    outputs = passed_on(*groups)
    for key in keys:
        outputs[key] = Sql(f"MIN(any_{key})")
        groups += [f"any_{key} IS NULL", f"CASE WHEN NOT ({small}) THEN any_{key} END"]
    if "text_key" in keys:
        groups.append(_is_word(Sql("any_text_key"), dialect))
    if "amount" in columns:
        for name in AMOUNTS:
            sized[f"any_{name}"], outputs[name] = Sql(name), Sql(f"SUM(any_{name})")
        sized["value_amount"] = _of_value("amount", columns, keys, dialect)
        outputs["amount_fitted"] = Sql("SUM(any_amount * value_amount / value_n)")

    has_windows = bool(totals) or "label" in columns
    return with_steps(
        steps | {"sized": select_from("counts", sized)},
        select_from("sized", outputs | {"repeats": Sql("COUNT(*)")}, groups),
        hints={"counts": dialect.materialized} if has_windows else None,
    )


def _is_word(text: Sql, dialect: Dialect) -> Sql:
    """Numerals and words are folded apart, so that the answer tells how many there are of each.

    Most identifiers start with a letter or are long, and so need no parsing.
    """
    return compose(
        "CASE WHEN {x} < ':' AND LENGTH({x}) <= {longest} THEN {number} END IS NULL",
        x=text,
        longest=_LONGEST_NUMERAL,
        number=compose(dialect.parse_number, x=dialect.as_text(text)),
    )


def _of_value(column: str, columns: list[str], keys: list[str], dialect: Dialect) -> Sql:
    """The column's sum over all the classes of a cell's value."""
    if "label" not in columns:  # the classes are side by side in one row
        return Sql(column)
    value = partition([*(name for name in columns if name in ("feature", "part")), *keys], dialect)
    return compose("SUM({x}) OVER (PARTITION BY {value})", x=Sql(column), value=value)


def _totals_of_key(columns: list[str], may_be_few: bool) -> dict[str, Sql]:
    """What `is_small` reads beside `value_n`."""
    if "part" in columns:
        return {"part_n": Sql("SUM(n) OVER (PARTITION BY feature, part)")}
    if may_be_few:
        return {"key_cells": Sql("COUNT(*) OVER (PARTITION BY feature)")}
    return {}


def partition(
    columns: Sequence[str], dialect: Dialect, wire_types: dict[str, str] | None = None
) -> Sql:
    """What a window is partitioned by. By default a column's name starts with its wire type."""
    templates = {"real": dialect.partition_real, "text": dialect.partition_text}
    types = {name: name.partition("_")[0] for name in columns} | (wire_types or {})
    return join(compose(templates.get(types[name], "{x}"), x=Sql(name)) for name in columns)
