"""Turns a counting statement's answer into tallies."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from sqlimp.common.errors import SqlimpError
from sqlimp.common.schema import Number, Value
from sqlimp.counting.folding import NAMED_IN_A_PART, most_named_cells
from sqlimp.counting.scan import AMOUNTS
from sqlimp.dataset.feature import Key
from sqlimp.dataset.target import Target
from sqlimp.engines.base import Answer, nulls, typed
from sqlimp.sql.values import WireType
from sqlimp.stats.amounts import Sums
from sqlimp.stats.arrays import Flags, Floats, Indices, Values, numbered, one_of_each, total_by
from sqlimp.stats.cells import Folded
from sqlimp.stats.parted import PartedTally
from sqlimp.stats.tally import Tally

CHANGED = (
    "The rows changed between two scans. Run again, or name rows that stay the same,"
    " with --where or a copy of the table."
)
_SUMMED = (*AMOUNTS, "amount_fitted")


class Parted(NamedTuple):
    values: Values  # the key's, ascending
    tally: PartedTally  # with each value as its position among them


def decode(answer: Answer, keys: list[Key], target: Target | None) -> list[dict[int, Tally]]:
    """Per key, the counts of each part. Without parts, everything is part 0."""
    rows = len(answer["feature"])
    feature = np.asarray(answer["feature"], np.intp)
    part = np.asarray(answer["part"], np.int64) if "part" in answer else np.zeros(rows, np.int64)
    order = np.lexsort((part, feature))
    changes = np.flatnonzero(np.diff(feature[order]) | np.diff(part[order])) + 1
    columns = _Columns(answer, target)
    decoded: list[dict[int, Tally]] = [{} for _ in keys]
    for own in np.split(order, changes) if rows else []:
        position = feature[own[0]]
        decoded[position][int(part[own[0]])] = columns.tally(own, keys[position])
    return decoded


def decode_parted(answer: Answer, keys: list[Key], target: Target) -> list[Parted]:
    """Per key, one tally that spans the parts."""
    columns, feature = _Columns(answer, target), np.asarray(answer["feature"], np.intp)
    return [columns.parted(np.flatnonzero(feature == k), key) for k, key in enumerate(keys)]


def special_apart(tally: Tally, special: Mapping[Number, Value]) -> Tally:
    """`special` is by the number that each is counted as."""
    found = ((np.flatnonzero(tally.values == key), k) for k, key in enumerate(special))
    return tally.set_apart({int(at[0]): k for at, k in found if len(at)})


class _Numbered(NamedTuple):
    values: Values  # ascending
    position: Indices  # of each row among them, where missing comes last


class _RowCells(NamedTuple):
    """The cells in some rows of an answer. A row has several if its classes are side by side."""

    row: Indices  # which of those rows
    label: Indices
    n: Floats


class _Ranges(NamedTuple):
    """The values or buckets in some rows of an answer, in ascending order."""

    lows: Values
    highs: Values
    position: Indices  # of each row among them
    buckets: Values | None = None


class _Columns:
    """An answer as arrays. Each `rows` below is a choice of the answer's own rows."""

    def __init__(self, answer: Answer, target: Target | None) -> None:
        self.data = {name: np.asarray(values) for name, values in answer.items()}
        self.nulls = {name: nulls(values) for name, values in answer.items()}
        self.classes = len(target.classes) if target else 1
        self.n = np.asarray(answer["n"], np.float64)
        self.amounts = self._amounts()
        self.squares = _squares(answer, target)
        self.label = self._labels(target) if target and "label" in answer else None
        if self.label is None:
            first = [np.asarray(answer[f"n{k}"], np.float64) for k in range(self.classes - 1)]
            self.side_by_side = np.column_stack([*first, self.n - sum(first)])

    def _amounts(self) -> Floats | None:
        sums = [np.where(self.nulls[c], 0, self.data[c]) for c in _SUMMED if c in self.data]
        return np.column_stack(sums).astype(np.float64) if sums else None

    def _labels(self, target: Target) -> Indices:
        """Each row's class, by its position among the target's."""
        place = {value: index for index, value in enumerate(target.classes)}
        found = self._numbered("label", slice(None), target.key.wire_type)
        named = found.values.tolist()
        if not place.keys() >= set(named):
            raise SqlimpError(CHANGED)
        return np.array([place[value] for value in named], np.intp)[found.position]

    def _numbered(
        self, name: str, rows: Indices | slice, wire_type: WireType | None = None
    ) -> _Numbered:
        known, values = ~self.nulls[name][rows], self.data[name][rows]
        values = typed(values[known], wire_type) if wire_type else values[known]
        numbers = numbered(values)
        positions = np.full(len(known), numbers.max(initial=-1) + 1)
        positions[known] = numbers
        return _Numbered(values[one_of_each(numbers)], positions)

    def _cells(self, rows: Indices) -> _RowCells:
        if self.label is not None:
            return _RowCells(np.arange(len(rows)), self.label[rows], self.n[rows])
        block = self.side_by_side[rows]
        row, label = block.nonzero()
        return _RowCells(row, label, block[row, label])

    def parted(self, rows: Indices, key: Key) -> Parted:
        values, value = self._numbered(f"{key.wire_type}_key", rows, key.wire_type)
        part_values, part = self._numbered("part", rows)
        row, label, n = self._cells(rows)
        tally = partial(PartedTally.of_cells, part[row], value[row], label, classes=self.classes)
        squares = tally(self.squares.n[rows]) if self.squares else None
        sums = None
        if self.amounts is not None:  # a row's sums go with the first of its cells
            sums = self.amounts[rows[row], :2] * (np.diff(row, prepend=-1) > 0)[:, None]
        whole = replace(tally(n, sums=sums), squares=squares, part_values=part_values)
        return Parted(values, whole)

    def tally(self, rows: Indices, key: Key) -> Tally:
        return special_apart(self._as_counted(rows, key), key.special)

    def _as_counted(self, rows: Indices, key: Key) -> Tally:
        is_missing = self.nulls[f"{key.wire_type}_key"][rows]
        named, absent, small = rows[~is_missing], rows[is_missing], rows[:0]
        if "repeats" in self.data and key.fold_below:
            is_small = self._is_small(named, key)
            named, small = named[~is_small], named[is_small]

        ranges, cells, gaps = self._ranges(named, key), self._cells(named), self._cells(absent)
        index, missing = ranges.position[cells.row], total_by(gaps.label, gaps.n, self.classes)
        tally = Tally.of(ranges.lows, ranges.highs, index, cells.label, cells.n, missing)
        if key.extent:
            tally = replace(tally, buckets=ranges.buckets)
        if self.squares:
            tally = replace(tally, squares=self.squares._as_counted(rows, key))
        if (sums := self.amounts) is not None:
            by_value = Sums.of(ranges.position, sums[named, :2], len(ranges.lows)).named
            folded = sums[small].sum(axis=0) if len(small) else np.zeros(3)
            tally = replace(tally, amounts=Sums(by_value, sums[absent, :2].sum(axis=0), folded))
        return replace(tally, folded=self._folded(small, key)) if len(small) else tally

    def _is_small(self, rows: Indices, key: Key) -> Flags:
        """As `folding.is_small` had the engine decide."""
        value_n: Floats = self.data["value_n"][rows]
        if "part_n" in self.data:
            return np.asarray(value_n * NAMED_IN_A_PART <= self.data["part_n"][rows])
        is_small = value_n < key.fold_below
        if "key_cells" in self.data:
            is_small &= self.data["key_cells"][rows] > most_named_cells(self.classes)
        return is_small

    def _ranges(self, rows: Indices, key: Key) -> _Ranges:
        """A bucket reaches from the least to the greatest value of all its classes."""
        keys = typed(self.data[f"{key.wire_type}_key"][rows], key.wire_type)
        values, position = np.unique(keys, return_inverse=True)
        if not key.extent:
            return _Ranges(values, values, position)
        slot = key.extent.wire_type
        lows, highs = (typed(self.data[f"{slot}_{end}"][rows], slot) for end in ("low", "high"))
        if not len(rows):
            return _Ranges(lows, highs, position, values)
        grouped = np.argsort(position)
        starts = np.flatnonzero(np.diff(position[grouped], prepend=-1))
        lows = np.minimum.reduceat(lows[grouped], starts)
        highs = np.maximum.reduceat(highs[grouped], starts)
        order = np.argsort(lows)
        return _Ranges(lows[order], highs[order], np.argsort(order)[position], values[order])

    def _folded(self, rows: Indices, key: Key) -> Folded:
        value_n, repeats = (
            np.asarray(self.data[c][rows], np.float64) for c in ("value_n", "repeats")
        )
        row, label, n = self._cells(rows)
        order = np.lexsort((repeats[row], n, value_n[row], label))  # the same sums on any engine
        names = typed(self.data[f"{key.wire_type}_key"][rows], key.wire_type)
        commonest = min(names[value_n == value_n.max()].tolist())
        examples = tuple(names[row][order].tolist()) if key.wire_type == "text" else ()
        cells = label[order], n[order], value_n[row][order], repeats[row][order]
        return Folded(*cells, key.special.get(commonest, commonest), examples)


def _squares(answer: Answer, target: Target | None) -> _Columns | None:
    """The same answer, with the squares of its sample weights in place of its rows."""
    if "squares" not in answer:
        return None
    others = {name: values for name, values in answer.items() if name not in ("squares", *_SUMMED)}
    return _Columns(others | {"n": answer["squares"]}, target)
