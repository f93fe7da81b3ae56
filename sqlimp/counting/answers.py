"""Turns a counting statement's answer into tallies."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sqlimp.common.errors import SqlimpError
from sqlimp.common.schema import Number, Value
from sqlimp.counting.folding import NAMED_IN_A_PART, most_named_cells
from sqlimp.counting.scan import AMOUNT_TOTALS
from sqlimp.dataset.feature import Key
from sqlimp.dataset.target import Target
from sqlimp.engines.base import Answer, nulls, typed
from sqlimp.sql.values import WireType
from sqlimp.stats.amounts import Sums
from sqlimp.stats.arrays import Flags, Floats, Indices, Values, numbered, one_of_each, total_by
from sqlimp.stats.cells import Folded
from sqlimp.stats.parted import PartedTally
from sqlimp.stats.runs import Runs
from sqlimp.stats.tally import Chain, Tally

CHANGED = (
    "The rows changed between two scans. Run again, or name rows that stay the same,"
    " with --where or a copy of the table."
)


class Parted(NamedTuple):
    values: Values  # the key's, ascending
    tally: PartedTally  # with each value as its position among them


def decode(answer: Answer, keys: list[Key], target: Target | None) -> list[dict[int, Tally]]:
    """Per key, the counts of each part. Without parts, everything is part 0."""
    rows = len(answer["feature"])
    feature = np.asarray(answer["feature"], np.intp)
    part = np.asarray(answer["part"], np.int64) if "part" in answer else np.zeros(rows, np.int64)
    columns = _Columns(answer, target)
    decoded: list[dict[int, Tally]] = [{} for _ in keys]
    slots = [f"{key.wire_type} {key.extent and key.extent.wire_type}" for key in keys]
    slot = numbered(np.array(slots, object))
    for alike in range(slot.max() + 1):
        [own] = (slot == alike)[feature].nonzero()
        if not len(own):
            continue
        owner = numbered(feature[own], part[own]) if "part" in answer else numbered(feature[own])
        runs = Runs(np.bincount(owner))
        # NumPy sorts the narrowest whole numbers fastest.
        own = own[owner.astype(np.min_scalar_type(len(runs))).argsort(stable=True)]
        positions, parts = (each[own[runs.firsts]].tolist() for each in (feature, part))
        tallies = columns.tallies(_Rows(own, runs), [keys[position] for position in positions])
        for position, number, tally in zip(positions, parts, tallies, strict=True):
            decoded[position][number] = special_apart(tally, keys[position].special)
    return decoded


def decode_parted(answer: Answer, keys: list[Key], target: Target) -> list[Parted]:
    """Per key, one tally that spans the parts."""
    columns, feature = _Columns(answer, target), np.asarray(answer["feature"], np.intp)
    return [columns.parted(np.flatnonzero(feature == k), key) for k, key in enumerate(keys)]


def special_apart(tally: Tally, special: Mapping[Number, Value]) -> Tally:
    """`special` is by the number that each is counted as."""
    if not special:
        return tally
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


class _Rows(NamedTuple):
    """Some rows of an answer, with a run for each tally."""

    rows: Indices
    runs: Runs

    def where(self, wanted: Flags) -> "_Rows":
        if wanted.all():
            return self
        [kept] = wanted.nonzero()
        return _Rows(self.rows[kept], self.runs.among(kept))


class _Ranges(NamedTuple):
    """The values or buckets in some rows of an answer, ascending in a run for each tally."""

    runs: Runs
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
        sums = [np.where(self.nulls[c], 0, self.data[c]) for c in AMOUNT_TOTALS if c in self.data]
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

    def tallies(self, found: _Rows, keys: list[Key]) -> list[Tally]:
        """One for each run. The keys all travel in the same slots."""
        is_missing = self.nulls[f"{keys[0].wire_type}_key"][found.rows]
        is_small = ~is_missing & self._is_small(found, keys)
        named, absent, small = map(found.where, (~is_missing & ~is_small, is_missing, is_small))

        ranges, (row, label, n) = self._ranges(named, keys[0]), self._cells(named.rows)
        lows = ranges.runs.split(ranges.lows)
        highs = lows if ranges.buckets is None else ranges.runs.split(ranges.highs)
        missing = [*self._class_counts(absent)]
        tallies = [*Chain.summed((lows, highs), missing, ranges.position[row], label, n)]

        more: dict[str, Sequence[Any]] = {}
        if ranges.buckets is not None:
            more["buckets"] = ranges.runs.split(ranges.buckets)
        if self.squares:
            more["squares"] = self.squares.tallies(found, keys)
        if self.amounts is not None:
            more["amounts"] = _sums(self.amounts, ranges, named, absent, small)
        for k, own in enumerate(small.runs.slices):
            fields = {name: each[k] for name, each in more.items()}
            if own.start < own.stop:
                fields["folded"] = self._folded(small.rows[own], keys[k])
            if fields:
                tallies[k] = replace(tallies[k], **fields)
        return tallies

    def _class_counts(self, found: _Rows) -> Floats:
        """A row for each run."""
        row, label, n = self._cells(found.rows)
        places = found.runs.owner[row] * self.classes + label
        return total_by(places, n, len(found.runs) * self.classes).reshape(-1, self.classes)

    def _is_small(self, found: _Rows, keys: list[Key]) -> Flags:
        """As `folding.is_small` had the engine decide."""
        rows = found.rows
        if "repeats" not in self.data:
            return np.zeros(len(rows), np.bool_)
        fold_below = found.runs.spread(np.array([key.fold_below for key in keys]))
        value_n: Floats = self.data["value_n"][rows]
        if "part_n" in self.data:
            return (value_n * NAMED_IN_A_PART <= self.data["part_n"][rows]) & (fold_below > 0)
        is_small: Flags = value_n < fold_below
        if "key_cells" in self.data:
            is_small &= self.data["key_cells"][rows] > most_named_cells(self.classes)
        return is_small

    def _ranges(self, found: _Rows, key: Key) -> _Ranges:
        """A bucket reaches from the least to the greatest value of all its classes."""
        keys = typed(self.data[f"{key.wire_type}_key"][found.rows], key.wire_type)
        order = found.runs.order(keys)
        keys, is_first = keys[order], np.ones(len(order), np.bool_)
        is_first[1:] = keys[1:] != keys[:-1]
        is_first[found.runs.first_items] = True
        [starts], position = is_first.nonzero(), np.empty_like(order)
        position[order] = is_first.cumsum() - 1
        runs, values = found.runs.among(starts), keys[starts]
        if not key.extent:
            return _Ranges(runs, values, values, position)
        slot, rows = key.extent.wire_type, found.rows[order]
        lows = np.minimum.reduceat(typed(self.data[f"{slot}_low"][rows], slot), starts)
        highs = np.maximum.reduceat(typed(self.data[f"{slot}_high"][rows], slot), starts)
        order = runs.order(lows)
        return _Ranges(runs, lows[order], highs[order], np.argsort(order)[position], values[order])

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


def _sums(
    amounts: Floats, ranges: _Ranges, named: _Rows, absent: _Rows, small: _Rows
) -> list[Sums]:
    """For each tally, from the `amounts` of every row of the answer."""
    by_value = Sums.of(ranges.position, amounts[named.rows, :2], len(ranges.lows)).named
    missing = Sums.of(absent.runs.owner, amounts[absent.rows, :2], len(absent.runs)).named
    folded = np.zeros((len(small.runs), 3))
    if len(small.rows):
        folded = Sums.of(small.runs.owner, amounts[small.rows], len(small.runs)).named
    return [*map(Sums, ranges.runs.split(by_value), missing, folded)]


def _squares(answer: Answer, target: Target | None) -> _Columns | None:
    """The same answer, with the squares of its sample weights in place of its rows."""
    if "squares" not in answer:
        return None
    others = {
        name: values for name, values in answer.items() if name not in ("squares", *AMOUNT_TOTALS)
    }
    return _Columns(others | {"n": answer["squares"]}, target)
