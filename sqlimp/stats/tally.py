"""The one shape of counts: rows by value and class, as reals."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import is_
from typing import Any, Self

import numpy as np

from sqlimp.stats.amounts import Sums
from sqlimp.stats.arrays import DENSE, Flags, Floats, Indices, Values, total_by
from sqlimp.stats.cells import Cells, Folded
from sqlimp.stats.runs import Runs

# What is left of a sum of reals below this share of the largest is rounding.
_ROUNDING = 1e-11
_NOTHING_FOLDED = Folded()


@dataclass(frozen=True)
class Tally:
    """One key's rows by value and class. Only cells that have rows are held, in order.

    These are the rows as counted. To judge them against chance, see `sample.as_sample`.
    """

    # For each value.
    values: Values  # ascending; for buckets and bins, the least value of each
    highs: Values  # the greatest value of each
    # For each cell.
    index: Indices  # which of `values`
    label: Indices  # which class
    n: Floats
    # The rows that no value names.
    missing: Floats  # by class
    folded: Folded = _NOTHING_FOLDED
    # A number's words and codes, which have no place in its order. Each value there is a position
    # in the feature's `special`.
    special: "Tally | None" = None
    # What else was counted on the way.
    buckets: Values | None = None  # on one grid: the number of each
    squares: Self | None = None  # of sample weights, in the same cells; nothing is then folded
    amounts: Sums | None = None  # where the target is an amount

    @classmethod
    def of(
        cls,
        values: Values,
        highs: Values,
        index: Indices,
        label: Indices,
        n: Floats,
        missing: Floats,
    ) -> Self:
        """From cells in any order, where equal cells add up."""
        return cls(values, highs, *_summed(index, label, n, len(values), len(missing)), missing)

    @classmethod
    def of_table(cls, table: Floats, values: Values | None = None) -> Self:
        """From a row of class counts for each value, and a last row for missing."""
        values = np.arange(len(table) - 1) if values is None else values
        index, label = table[:-1].nonzero()
        return cls(values, values, index, label, table[index, label], table[-1])

    @classmethod
    def sum(cls, tallies: Sequence[Self]) -> Self:
        """Equal values add up, as do buckets that overlap. Folded values stay apart."""
        if len(tallies) == 1:
            return tallies[0]
        total = cls._sum_of_rows(tallies)
        if special := [each.special for each in tallies if each.special]:
            total = replace(total, special=Tally.sum(special))
        if squares := [each.squares for each in tallies if each.squares]:
            total = replace(total, squares=cls.sum(squares))
        if amounts := [each.amounts for each in tallies if each.amounts]:
            places = np.concatenate([total._places_of(each) for each in tallies if each.amounts])
            total = replace(total, amounts=Sums.joined(amounts).moved(places, len(total.values)))
        return total

    @classmethod
    def _sum_of_rows(cls, tallies: Sequence[Self]) -> Self:
        # A tally with no values has no type for them either.
        filled = [each for each in tallies if len(each.values)] or tallies
        values, highs = _united_ranges(filled)
        cells = ((np.searchsorted(highs, t.values)[t.index], t.label, t.n) for t in filled)
        index, label, n = map(np.concatenate, zip(*cells, strict=True))
        missing = np.sum([each.missing for each in tallies], axis=0)
        total = cls.of(values, highs, index, label, n, missing)
        return replace(total, folded=Folded.joined([each.folded for each in tallies]))

    def _places_of(self, other: Self) -> Indices:
        """Which of these values holds each of the other's."""
        return np.searchsorted(self.highs, other.values)

    def __add__(self, other: Self) -> Self:
        return self.sum([self, other])

    def __sub__(self, other: Self) -> Self:
        """Without the values that no row is left of."""
        if len(other.folded.n) or other.special:
            raise ValueError("Folded or special values have no names to be subtracted by.")
        left = replace(self, squares=None) + other.times(-1)
        counts = np.append(self.n, self.missing)
        rounding = _ROUNDING * counts.max() if (counts % 1).any() else 0
        left = replace(left, missing=np.where(np.abs(left.missing) > rounding, left.missing, 0))
        return left.where(np.abs(left.n) > rounding)

    def times(self, factor: float) -> Self:
        """As plain counts, with no `squares`."""
        return replace(
            self,
            n=self.n * factor,
            missing=self.missing * factor,
            folded=self.folded.times(factor) if len(self.folded.n) else self.folded,
            special=self.special and self.special.times(factor),
            squares=None,
            amounts=self.amounts and self.amounts.times(factor),
        )

    def where(self, cells: Flags) -> Self:
        """Only these cells, and the values that have one."""
        used = self._values_with(cells)
        return replace(
            self,
            values=self.values[used],
            highs=self.highs[used],
            index=(used.cumsum() - 1)[self.index[cells]],
            label=self.label[cells],
            n=self.n[cells],
            buckets=None,
            squares=None,
            amounts=self.amounts and self.amounts.where(used),
        )

    def set_apart(self, numbers: Mapping[int, int]) -> Self:
        """With the values at these positions as special ones, each under its number."""
        if not numbers:
            return self
        number = np.full(len(self.values), -1)
        number[[*numbers]] = [*numbers.values()]
        is_apart = number[self.index] >= 0
        ordinary = self.where(~is_apart)
        values, place = np.unique(number[number >= 0], return_inverse=True)
        apart = self.where(is_apart)
        cells = place[apart.index], apart.label, apart.n
        special = Tally.of(values, values, *cells, np.zeros(self.classes))
        if apart.amounts:
            special = replace(special, amounts=Sums.of(place, apart.amounts.named))
        return replace(
            ordinary,
            special=Tally.sum([*filter(None, [self.special, special])]),
            buckets=None if self.buckets is None else self.buckets[number < 0],
            squares=self.squares and self.squares.set_apart(numbers),
        )

    def flattened(self) -> "Tally":
        """With the special values after the others, and positions in place of all their names."""
        if not (special := self.special):
            return self
        positions = np.arange(len(self.values) + len(special.values))
        amounts = self.amounts and special.amounts and Sums.joined([self.amounts, special.amounts])
        return Tally(
            positions,
            positions,
            np.append(self.index, special.index + len(self.values)),
            np.append(self.label, special.label),
            np.append(self.n, special.n),
            self.missing,
            self.folded,
            squares=self.squares and self.squares.flattened(),
            amounts=amounts,
        )

    def _values_with(self, cells: Flags) -> Flags:
        return np.bincount(self.index[cells], minlength=len(self.values)) > 0

    @property
    def classes(self) -> int:
        return len(self.missing)

    @property
    def sizes(self) -> Floats:
        return total_by(self.index, self.n, len(self.values))

    @property
    def middles(self) -> Floats:
        """Of each number or bucket. Halving comes first, since the sum could overflow."""
        return self.values.astype(np.float64) / 2 + self.highs.astype(np.float64) / 2

    @property
    def total(self) -> float:
        rows = float(np.add.reduce(self.n) + np.add.reduce(self.missing))
        if len(self.folded.n):
            rows += float(self.folded.n @ self.folded.repeats)
        return rows + self.special_rows

    @property
    def special_rows(self) -> float:
        return self.special.total if self.special else 0.0

    @property
    def has_missing(self) -> bool:
        return any(self.missing.tolist())

    @property
    def is_whole(self) -> bool:
        """Whether its numbers are, as far as the ends of its buckets show."""
        if self.values.dtype != np.float64:
            return True
        # Most reals show it in their first value.
        if len(self.values) and math.isfinite(first := self.values.item(0)) and first % 1:
            return False
        return all((ends == np.floor(ends)).all() for ends in (self.values, self.highs))

    @property
    def exact(self) -> bool:
        return self.highs is self.values or bool((self.values == self.highs).all())

    def value_count(self) -> int:
        """Named, folded and special values, without the missing one."""
        folded = self.folded
        named = len(self.values) + (len(self.special.values) if self.special else 0)
        if not len(folded.n):
            return named
        return named + round(float((folded.repeats * folded.n / folded.value_n).sum()))

    def cells_in_order(self) -> Cells:
        """Only those of `values`. They come first among the `cells`."""
        return Cells(self.label, self.n, self.sizes[self.index], np.ones(len(self.n)))

    def cells(self, with_missing: bool = True) -> Cells:
        apart = self.cells_apart(with_missing)
        return Cells.joined([self.cells_in_order(), *apart]) if apart else self.cells_in_order()

    def cells_apart(self, with_missing: bool) -> list[Cells]:
        """Those of the special values, the folded ones and the missing one."""
        parts = [self.special.cells_in_order()] if self.special else []
        if len(self.folded.n):
            parts.append(self.folded)
        if with_missing and self.has_missing:
            parts.append(Cells.of_one_value(self.missing))
        return parts

    def table(self) -> Floats:
        """A row of class counts for each named value, and a last row for missing.

        The special values have none, until it is `flattened`.
        """
        table = np.zeros((len(self.values) + 1, self.classes))
        table[self.index, self.label], table[-1] = self.n, self.missing
        return table

    def amount_totals(self, with_missing: bool = True) -> Floats | None:
        if not self.amounts:
            return None
        flat = self.flattened()
        rows = np.append(flat.sizes, flat.missing.sum())
        return flat.amounts.totals(rows, with_missing) if flat.amounts else None

    def class_counts(self, position: int) -> Floats:
        first, last = np.searchsorted(self.index, [position, position + 1])
        return total_by(self.label[first:last], self.n[first:last], self.classes)

    def merged(self, starts: list[int]) -> "Tally":
        """Neighbours summed into bins, with a new bin from each of the ascending `starts`."""
        [merged] = Chain.of([self]).merged([starts])
        return merged


class Chain(Sequence[Tally]):
    """Tallies with the same classes, whose named values are also numbered one after another.

    Whatever takes many tallies makes a chain of them, so one that is passed on is laid out once.
    """

    def __init__(
        self, tallies: Sequence[Tally], values: Runs, value: Indices, label: Indices, n: Floats
    ) -> None:
        self._tallies, self.classes = tallies, tallies[0].classes
        self.values = values  # a run for each tally
        self.value, self.label, self.n = value, label, n  # for each cell, in order

    @classmethod
    def of(cls, tallies: Sequence[Tally]) -> "Chain":
        if isinstance(tallies, Chain):
            return tallies
        values, cells = Runs.of([t.values for t in tallies]), Runs.of([t.n for t in tallies])
        value = np.concatenate([t.index for t in tallies]) + cells.spread(values.firsts)
        label = np.concatenate([t.label for t in tallies])
        return cls(tallies, values, value, label, np.concatenate([t.n for t in tallies]))

    @classmethod
    def summed(
        cls,
        ranges: tuple[Sequence[Values], Sequence[Values]],
        missing: Sequence[Floats],
        value: Indices,
        label: Indices,
        n: Floats,
    ) -> "Chain":
        """From cells in any order, where equal ones add up. `ranges` has `values` and `highs`."""
        values = Runs.of(ranges[0])
        value, label, n = _summed(value, label, n, values.items, len(missing[0]))
        cells = values.among(value)
        index = value - cells.spread(values.firsts)
        tallies = [*map(Tally, *ranges, *map(cells.split, (index, label, n)), missing)]
        return cls(tallies, values, value, label, n)

    def __len__(self) -> int:
        return len(self._tallies)

    def __iter__(self) -> Iterator[Tally]:
        return iter(self._tallies)

    def __getitem__(self, position: Any) -> Any:
        return self._tallies[position]

    def unless_changed(self, tallies: Sequence[Tally]) -> "Chain":
        """The chain of these tallies, which is often this very one."""
        are_same = len(tallies) == len(self) and all(map(is_, tallies, self))
        return self if are_same else Chain.of(tallies)

    @cached_property
    def cells(self) -> Runs:
        return self.values.among(self.value)

    @cached_property
    def sizes(self) -> Floats:
        return total_by(self.value, self.n, self.values.items)

    def cells_in_order(self) -> Cells:
        return Cells(self.label, self.n, self.sizes[self.value], np.ones(len(self.n)))

    def merged(self, starts: Sequence[Sequence[int]]) -> "Chain":
        """Each with its neighbours summed into bins, and a new bin from each of its `starts`."""
        values = self.values
        is_first = values.flags(starts)
        is_first[values.first_items] = True
        [firsts] = is_first.nonzero()
        in_bins = Runs(np.diff(firsts, append=values.items))
        bins = values.among(firsts)
        firsts, lasts = (each - bins.spread(values.firsts) for each in (firsts, in_bins.ends - 1))
        lows = [tally.values[firsts[own]] for tally, own in zip(self, bins.slices, strict=True)]
        highs = [tally.highs[lasts[own]] for tally, own in zip(self, bins.slices, strict=True)]
        missing, bin_of = [tally.missing for tally in self], in_bins.owner
        plain = Chain.summed((lows, highs), missing, bin_of[self.value], self.label, self.n)
        merged = [*plain]
        for k, tally in enumerate(self):
            if not len(tally.values):
                merged[k] = tally
            elif tally.special or tally.amounts:
                moves = bin_of[values.slices[k]] - bins.firsts[k]
                amounts = tally.amounts and tally.amounts.moved(moves)
                merged[k] = replace(merged[k], special=tally.special, amounts=amounts)
        if weighted := {k: tally.squares for k, tally in enumerate(self) if tally.squares}:
            squares = Chain.of([*weighted.values()]).merged([starts[k] for k in weighted])
            for k, own in zip(weighted, squares, strict=True):
                merged[k] = replace(merged[k], squares=own)
        return Chain(merged, plain.values, plain.value, plain.label, plain.n)


def _summed(
    index: Indices, label: Indices, n: Floats, values: int, classes: int
) -> tuple[Indices, Indices, Floats]:
    """The cells in order, with equal ones added up."""
    places = index * classes + label
    if values * classes <= DENSE + 4 * len(places):
        totals = total_by(places, n)
        [merged] = (totals != 0).nonzero()
        n = totals[merged]
    else:
        merged, position = np.unique(places, return_inverse=True)
        n = total_by(position, n)
    index = merged // classes
    return index, merged - index * classes, n


def _united_ranges(tallies: Sequence[Tally]) -> tuple[Values, Values]:
    """The least and the greatest value of each run of buckets that overlap."""
    lows = np.concatenate([each.values for each in tallies])
    highs = np.concatenate([each.highs for each in tallies])
    order = np.argsort(lows, kind="stable")
    lows, reach = lows[order], np.maximum.accumulate(highs[order])
    is_first = np.append(True, lows[1:] > reach[:-1])[: len(lows)]
    return lows[is_first], reach[np.roll(is_first, -1)]
