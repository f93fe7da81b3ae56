"""The one type of bins: cuts between numbers, or groups of categories."""

import math
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise, starmap

import numpy as np

from sqlimp.common.schema import TEMPORAL, ColumnType, Number, Value, spell
from sqlimp.common.settings import Scoring
from sqlimp.common.text import visible
from sqlimp.sql.conditions import Range
from sqlimp.sql.grids import LARGEST_EXACT_DOUBLE
from sqlimp.sql.labels import value_label
from sqlimp.sql.text import Sql, case
from sqlimp.sql.values import ColumnSql
from sqlimp.stats.arrays import Indices
from sqlimp.stats.cuts import best_cut, mdl_cuts, quantile_cuts
from sqlimp.stats.sample import as_sample
from sqlimp.stats.tally import Chain, Tally

_LONGEST_CASE = 10
# The same number differs by this much once it has been stored as a 32-bit float.
_FLOAT32_ROUNDING = 2e-7


@dataclass(frozen=True)
class Bins:
    """A value at or below a cut goes to its left. Categories in no group share the last bin."""

    type: ColumnType
    cuts: tuple[Number, ...] = ()
    shown: tuple[Number, ...] = ()  # the cuts, rounded for people
    groups: tuple[tuple[Value, ...], ...] | None = None
    # The outer cuts are the least and the greatest value, with a bin for what lies beyond each.
    bounded: bool = False
    special: tuple[Value, ...] = ()  # a number's words and codes, with a bin each after the others

    @classmethod
    def before(
        cls,
        tally: Tally,
        starts: Iterable[int],
        column_type: ColumnType,
        special: tuple[Value, ...] = (),
    ) -> "Bins":
        """With a cut before each of these values of the tally."""
        gaps = [(tally.highs.item(k - 1), tally.values.item(k), column_type) for k in starts]
        cuts, shown = tuple(starmap(between, gaps)), tuple(starmap(short_cut, gaps))
        return cls(column_type, cuts, shown, special=special)

    @classmethod
    def apart(cls, values: Sequence[Value], column_type: ColumnType) -> "Bins":
        """A bin for each of the ascending values."""
        numbers = [value for value in values if not isinstance(value, str)]
        if len(numbers) < len(values):
            return cls(column_type, groups=tuple((value,) for value in values[:-1]))
        return cls(column_type, tuple(between(*gap, column_type) for gap in pairwise(numbers)))

    @property
    def count(self) -> int:
        return len(self.cuts if self.groups is None else self.groups) + 1 + len(self.special)

    def spelled(self) -> list[Value]:
        return [spell(cut, self.type) for cut in self.cuts]

    def ranges(self) -> list[Range]:
        """The numbers in each bin, exactly as its SQL parts them."""
        return self._between(self.thresholds())

    def names(self, rest: str = "(other values)") -> list[str]:
        """`rest` names the categories that are in no group."""
        if self.groups is not None:
            return [*(", ".join(map(visible, map(str, group))) for group in self.groups), rest]
        special = [value_label(each, self.type) for each in self.special]
        if not self.bounded:
            ranges = self._between(self.shown or self.cuts)
            return [*(each.symbols(bool(special)) for each in ranges), *special]
        edges = _shortened(self.cuts)
        below = Range(self.type, high=edges[0], includes_high=False)
        inner = (Range.closed(self.type, low, high) for low, high in pairwise(edges))
        ranges = [below, *inner, Range(self.type, low=edges[-1])]
        return [*(each.words() for each in ranges), *special]

    def _between(self, cuts: Sequence[Number]) -> list[Range]:
        return [Range(self.type, low, high) for low, high in pairwise([None, *cuts, None])]

    def place(self, tally: Tally) -> Indices:
        """The bin of each value. A bucket of a grid goes to the bin of its middle."""
        if self.groups is not None:
            number = {value: k for k, group in enumerate(self.groups) for value in group}
            return np.array([number.get(v, len(self.groups)) for v in tally.values], np.intp)
        return np.searchsorted(self.thresholds(), tally.middles)

    def sql(self, column: ColumnSql, missing: int | None = None) -> Sql:
        """The bin's number, from 0. A missing value gets NULL, unless it is given a number."""
        last = Sql("NULL" if missing is None else missing)
        return self.case(column, [*map(Sql, range(self.count)), last])

    def case(self, column: ColumnSql, outcomes: Sequence[Sql], margin: int = 4) -> Sql:
        """`outcomes` has one for each bin, and a last one for missing."""
        cuts = self.thresholds()

        def arms(first: int, last: int) -> list[tuple[Sql, Sql]]:
            """Halving keeps the cost of many bins logarithmic."""
            if last - first <= _LONGEST_CASE:
                return [(column.at_most(cuts[k]), outcomes[k]) for k in range(first, last)]
            middle = (first + last) // 2
            left = case(arms(first, middle), outcomes[middle])
            return [(column.at_most(cuts[middle]), left), *arms(middle + 1, last)]

        first_special = self.count - len(self.special)
        found = [(column.missing, outcomes[-1])]
        found += [
            (column.among([v]), outcomes[k]) for k, v in enumerate(self.special, first_special)
        ]
        found += arms(0, len(cuts))
        found += [(column.among(group), outcomes[k]) for k, group in enumerate(self.groups or ())]
        return case(found, outcomes[first_special - 1], margin)

    def thresholds(self) -> Sequence[Number]:
        if not self.bounded:
            return self.cuts
        low, *inner, high = self.cuts
        below = math.nextafter(low - abs(low) * _FLOAT32_ROUNDING, -math.inf)
        return [below, *inner, high + abs(high) * _FLOAT32_ROUNDING]


def _shortened(edges: Sequence[Number]) -> Sequence[Number]:
    """Reals to four digits, unless that would make two alike or need an exponent."""
    if not all(isinstance(edge, float) for edge in edges):
        return edges
    short = [f"{edge:.4g}" for edge in edges]
    if any("e" in each for each in short) or len(set(short)) < len(set(edges)):
        return edges
    return [*map(float, short)]


def find_cuts(tallies: Chain, scoring: Scoring) -> list[list[int]]:
    """For each tally, where the bins start that `--bins` asks for."""
    if scoring.method == "quantile":
        return quantile_cuts(tallies, scoring.quantiles)
    if scoring.method == "best-split":
        return best_cut(tallies)
    return mdl_cuts(tallies.unless_changed([as_sample(tally).counts for tally in tallies]))


def short_cut(below: Number, above: Number, column_type: ColumnType) -> Number:
    """A threshold for people: the midpoint, rounded as far as still parts the same values."""
    cut = between(below, above, column_type)
    if column_type in TEMPORAL - {ColumnType.DATE}:
        rounded = (cut - cut % unit for unit in (60_000_000, 1_000_000, 1000))
    elif isinstance(cut, float):
        whole_digits = len(f"{abs(cut):.0f}") if abs(cut) < 1e15 else 0
        rounded = (float(f"{cut:.{digits}g}") for digits in range(max(7, whole_digits + 1), 17))
    else:
        return cut
    short = next((each for each in rounded if below <= each < above), cut)
    return int(short) if abs(short) < 1e15 and short == int(short) else short


def between(below: Number, above: Number, column_type: ColumnType) -> Number:
    """A finite threshold that parts two neighbouring values: their midpoint where that exists."""
    if isinstance(below, int) and isinstance(above, int):
        if column_type in TEMPORAL or 2 * max(-below, above) > LARGEST_EXACT_DOUBLE:
            return (below + above) // 2
        return (below + above) / 2
    if math.isinf(above):
        return 0.0 if math.isinf(below) else below
    if math.isinf(below):
        return -sys.float_info.max
    middle = below / 2 + above / 2
    return middle if below <= middle < above else below
