"""Turns a counting statement's answer into tallies."""

from dataclasses import replace
from functools import partial

import numpy as np

from sqlimp.common.errors import SqlimpError
from sqlimp.counting.statement import AMOUNTS, NAMED_IN_A_PART, most_named_cells
from sqlimp.dataset.feature import Key
from sqlimp.dataset.target import Target
from sqlimp.engines.base import Answer, nulls, typed
from sqlimp.sql.values import WireType
from sqlimp.stats.amounts import Sums
from sqlimp.stats.arrays import Floats, Indices, Values, numbered, one_of_each, total_by
from sqlimp.stats.cells import Folded
from sqlimp.stats.parted import PartedTally
from sqlimp.stats.tally import Tally

CHANGED = (
    "The rows changed between two scans. Run again, or name rows that stay the same,"
    " with --where or a copy of the table."
)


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


def decode_parted(
    answer: Answer, keys: list[Key], target: Target
) -> list[tuple[Values, PartedTally]]:
    columns, decoded = _Columns(answer, target), []
    feature = np.asarray(answer["feature"], np.intp)
    for position, key in enumerate(keys):
        rows = np.flatnonzero(feature == position)
        values, value = columns.numbered(f"{key.wire_type}_key", rows, key.wire_type)
        row, label, n = columns.cells(rows)
        part = columns.numbered("part", rows)[1]
        tally = partial(PartedTally.of_cells, part[row], value[row], label, classes=columns.classes)
        squares = tally(columns.squares.n[rows]) if columns.squares else None
        sums = None
        if columns.amounts is not None:  # a row's sums go with the first of its cells
            sums = columns.amounts[rows[row], :2] * (np.diff(row, prepend=-1) > 0)[:, None]
        decoded.append((values, replace(tally(n, sums=sums), squares=squares)))
    return decoded


class _Columns:
    def __init__(self, answer: Answer, target: Target | None) -> None:
        self.data = {name: np.asarray(values) for name, values in answer.items()}
        self.nulls = {name: nulls(values) for name, values in answer.items()}
        self.classes = len(target.classes) if target else 1
        self.n = np.asarray(answer["n"], np.float64)
        self.label: Indices | None = None
        self.squares: _Columns | None = None
        self.amounts: Floats | None = None
        if summed := [name for name in (*AMOUNTS, "amount_fitted") if name in answer]:
            sums = [np.where(self.nulls[name], 0, self.data[name]) for name in summed]
            self.amounts = np.column_stack(sums).astype(np.float64)
        if "squares" in answer:
            others = {n: values for n, values in answer.items() if n not in ("squares", *summed)}
            self.squares = _Columns(others | {"n": answer["squares"]}, target)
        if target and "label" in answer:
            position = {value: index for index, value in enumerate(target.classes)}
            labels, numbers = self.numbered("label", slice(None), target.key.wire_type)
            named = labels.tolist()
            if not position.keys() >= set(named):
                raise SqlimpError(CHANGED)
            self.label = np.array([position[value] for value in named], np.intp)[numbers]
        else:
            first = [np.asarray(answer[f"n{k}"], np.float64) for k in range(self.classes - 1)]
            self.side_by_side = np.column_stack([*first, self.n - sum(first)])

    def numbered(
        self, name: str, rows: Indices | slice, wire_type: WireType | None = None
    ) -> tuple[Values, Indices]:
        """A column's ascending values, and each row's position among them. Missing comes last."""
        known, values = ~self.nulls[name][rows], self.data[name][rows]
        values = typed(values[known], wire_type) if wire_type else values[known]
        numbers = numbered(values)
        positions = np.full(len(known), numbers.max(initial=-1) + 1)
        positions[known] = numbers
        return values[one_of_each(numbers)], positions

    def cells(self, rows: Indices) -> tuple[Indices, Indices, Floats]:
        """Per cell of these rows: which of them it is in, its class and its count."""
        if self.label is not None:
            return np.arange(len(rows)), self.label[rows], self.n[rows]
        block = self.side_by_side[rows]
        row, label = block.nonzero()
        return row, label, block[row, label]

    def tally(self, rows: Indices, key: Key) -> Tally:
        squares = self.squares.tally(rows, key) if self.squares else None
        name = f"{key.wire_type}_key"
        is_missing = self.nulls[name][rows]
        rows, absent = rows[~is_missing], rows[is_missing]
        missing = total_by(*self.cells(absent)[1:], self.classes)
        small = rows[:0]
        if "repeats" in self.data and key.fold_below:
            value_n = self.data["value_n"][rows]
            if "part_n" in self.data:
                is_small = value_n * NAMED_IN_A_PART <= self.data["part_n"][rows]
            else:
                is_small = value_n < key.fold_below
            if "key_cells" in self.data:
                is_small &= self.data["key_cells"][rows] > most_named_cells(self.classes)
            rows, small = rows[~is_small], rows[is_small]

        values, position = np.unique(
            typed(self.data[name][rows], key.wire_type), return_inverse=True
        )
        highs, buckets = values, None
        if key.extent:
            lows, highs, order = self._extents(rows, position, key.extent[1])
            values, buckets, position = lows, values[order], np.argsort(order)[position]
        row, label, n = self.cells(rows)
        tally = Tally.of(values, highs, position[row], label, n, missing)
        tally = replace(tally, buckets=buckets, squares=squares) if key.extent or squares else tally
        if (sums := self.amounts) is not None:
            named = Sums.of(position, sums[rows, :2], len(values)).named
            folded = sums[small].sum(axis=0) if len(small) else np.zeros(3)
            tally = replace(tally, amounts=Sums(named, sums[absent, :2].sum(axis=0), folded))
        return self._with_folded(tally, small, key) if len(small) else tally

    def _extents(
        self, rows: Indices, bucket: Indices, wire_type: WireType
    ) -> tuple[Values, Values, Indices]:
        """The ends of each bucket over all classes, in order of value, and that order."""
        lows, highs = (
            typed(self.data[f"{wire_type}_{end}"][rows], wire_type) for end in ("low", "high")
        )
        if not len(rows):
            return lows, highs, bucket
        grouped = np.argsort(bucket)
        starts = np.flatnonzero(np.diff(bucket[grouped], prepend=-1))
        lows = np.minimum.reduceat(lows[grouped], starts)
        highs = np.maximum.reduceat(highs[grouped], starts)
        order = np.argsort(lows)
        return lows[order], highs[order], order

    def _with_folded(self, tally: Tally, rows: Indices, key: Key) -> Tally:
        value_n, repeats = (
            np.asarray(self.data[c][rows], np.float64) for c in ("value_n", "repeats")
        )
        row, label, n = self.cells(rows)
        order = np.lexsort((repeats[row], n, value_n[row], label))  # the same sums on any engine
        largest = self.data[f"{key.wire_type}_key"][rows[value_n == value_n.max()]]
        commonest = min(typed(largest, key.wire_type).tolist())
        folded = Folded(label[order], n[order], value_n[row][order], repeats[row][order], commonest)
        return replace(tally, folded=folded)
