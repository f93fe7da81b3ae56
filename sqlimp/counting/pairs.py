"""Counts columns two at a time, by the values of both and the class."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sqlimp.common.errors import some
from sqlimp.common.schema import Value
from sqlimp.counting.columns import Counted, folding_limit
from sqlimp.counting.core import count_parted
from sqlimp.counting.folding import ALWAYS_NAMED
from sqlimp.dataset.copies import copied, narrowed
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Key
from sqlimp.dataset.survey import EXACT_LIMIT
from sqlimp.dataset.target import Target
from sqlimp.sql.dialect import Dialect, is_writable
from sqlimp.sql.text import Sql, compose, join
from sqlimp.sql.values import comparable, for_wire
from sqlimp.stats.arrays import Values
from sqlimp.stats.parted import PartedTally

_MOST_VALUES = ALWAYS_NAMED
_SCORE_PARTS = 64

Points = Mapping[Value | None, int]  # by a column's value or bin. Any other has none.


class PairCounter:
    def __init__(self, dataset: Dataset, target: Target, columns: list[Counted], own: bool) -> None:
        """In sqlimp's `own` DuckDB, a large table is first copied as small whole numbers."""
        large, target = dataset.stored_rows > EXACT_LIMIT, target.as_amount(None)
        crowded = [each.feature.name for each in columns if large and _is_crowded(each)]
        note = f"Beside another column, rare values count as one in {some(crowded)}."
        self.notes = [note] if crowded else []
        self._dataset, self._target = dataset, target
        self._keys = [_key(column, folding_limit(dataset), large) for column in columns]
        if large and own:
            self._copy(columns)

    def count(self, given: int, others: Sequence[int]) -> Iterator[tuple[int, PartedTally]]:
        """Each of the `others`, parted by the column at `given`, in the same scans."""
        dataset, part = self._dataset, self._keys[given]
        keys = [self._keys[other] for other in others]
        number = for_wire(part.sql, part.wire_type, dataset.dialect)
        parts = part.most_values or 1
        counts = count_parted(dataset, keys, self._target, number, parts, part_type=part.wire_type)
        for k, _, tally in counts:
            yield others[k], tally

    def count_by_score(
        self, points: Mapping[int, Points], others: Sequence[int]
    ) -> Iterator[tuple[int, Values, PartedTally]]:
        """Each of the `others` with its values, parted by the sum of some columns' points."""
        dataset, dialect = self._dataset, self._dataset.dialect
        least = sum(min(0, *each.values()) for each in points.values())
        most = sum(max(0, *each.values()) for each in points.values())
        terms = [_points(self._keys[column], each, dialect) for column, each in points.items()]
        score, width = join([Sql(-least), *terms], " + "), (most - least) // _SCORE_PARTS + 1
        part = compose("FLOOR(({score}) / {width})", score=score, width=width)
        keys, number = [self._keys[other] for other in others], for_wire(part, "whole", dialect)
        counts = count_parted(dataset, keys, self._target, number, _SCORE_PARTS, is_part_slow=True)
        for k, values, tally in counts:
            yield others[k], values, tally

    def _copy(self, columns: list[Counted]) -> None:
        target = self._target
        outputs = {"class": narrowed(target.class_number(), len(target.classes))}
        for index, (column, key) in enumerate(zip(columns, self._keys, strict=True)):
            name, code = Sql(f"code{index}"), _code(column, folding_limit(self._dataset))
            outputs[name] = code or key.sql
            self._keys[index] = replace(key, sql=name, wire_type="whole" if code else key.wire_type)
        self._dataset = copied(self._dataset, outputs, "codes")
        self._target = target.read_as(Sql("class"), stored=True)


def _points(key: Key, points: Points, dialect: Dialect) -> Sql:
    x = for_wire(key.sql, "text", dialect) if key.wire_type == "text" else key.sql
    arms = [
        compose("WHEN {value} THEN {n}", value=dialect.literal(value), n=n)
        for value, n in points.items()
        if value is not None and is_writable(value)
    ]
    template = "CASE {x} {arms} ELSE {rest} END" if arms else "{rest}"
    rest = compose("CASE WHEN {x} IS NULL THEN {n} ELSE 0 END", x=x, n=points.get(None, 0))
    return compose(template, x=x, arms=join(arms, " "), rest=rest)


def _is_crowded(column: Counted) -> bool:
    return column.tally.value_count() > _MOST_VALUES and not column.bins


class _Kept(NamedTuple):
    common: list[Value]  # the values that stay apart
    rare: Value | None  # if there are too many, one of the rest


def _by_size(column: Counted, fewest_rows: int) -> _Kept:
    """Under `fewest_rows`, whether a value has a name depends on the engine."""
    tally = column.histogram or column.tally
    order = np.argsort(-tally.sizes, kind="stable")
    values = tally.values[order].tolist()
    if not _is_crowded(column):
        return _Kept(values, None)
    common = [*filter(is_writable, values[: int(np.sum(tally.sizes >= fewest_rows))])]
    apart = set(common[:_MOST_VALUES])
    rest = (v for v in [*values, tally.folded.commonest] if v is not None and v not in apart)
    return _Kept(common[:_MOST_VALUES], next(filter(is_writable, rest), ""))


def _key(column: Counted, fewest_rows: int, is_large: bool) -> Key:
    feature, sql = column.feature, column.feature.sql
    values = column.tally.value_count() + bool(column.tally.missing.any())
    common, rare = _by_size(column, fewest_rows) if is_large and not column.bins else ([], None)
    if rare is None:
        return replace(feature.by_bin(column.bins), most_values=values)
    # One rare value stands for them all, since it has their type.
    x = sql.counted(comparable(sql).value)
    key = compose(
        "CASE WHEN {x} IN ({common}) THEN {x} WHEN {x} IS NOT NULL THEN {rare} END",
        x=x,
        common=join(map(sql.dialect.literal, [*common, *feature.special_by_key, rare])),
        rare=sql.dialect.literal(rare),
    )
    return Key(feature.name, key, sql.wire_type, most_values=len(common) + 2)


def _code(column: Counted, fewest_rows: int) -> Sql | None:
    """DuckDB's cheapest stand-in for the value, where it is not cheap already."""
    sql = comparable(column.feature.sql)
    if column.bins:
        return narrowed(column.bins.sql(sql), column.bins.count)
    common, rare = _by_size(column, fewest_rows)
    if sql.wire_type != "text" or not common or not all(map(is_writable, common)):
        return None
    code = "enum_code(TRY_CAST({x} AS ENUM({common})))"
    if rare is not None:
        code = f"COALESCE({code}, CASE WHEN {{x}} IS NOT NULL THEN {len(common)} END)"
    listed = join(map(sql.dialect.literal, common))
    return narrowed(compose(code, x=sql.value, common=listed), len(common) + 1)
