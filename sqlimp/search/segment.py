"""A segment as the search holds it, and what it costs to describe."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from sqlimp.search.axes import MOST_LISTED, Axis
from sqlimp.sql.conditions import AllOf, ColumnTest
from sqlimp.sql.text import Sql
from sqlimp.stats.arrays import Flags, Floats

# Neighbouring ends select nearly the same rows, so chance has fewer tries than there are ends.
_MOST_COARSE_ENDS, _FINE_TO_A_COARSE = 12, 2.5


@dataclass(frozen=True)
class Test:
    """One condition: some positions of an axis."""

    __test__ = False

    axis: Axis
    flags: bytes  # one for each position
    cost: float

    @property
    def taken(self) -> Flags:
        return np.frombuffer(self.flags, np.bool_)

    @cached_property
    def condition(self) -> ColumnTest:
        return self.axis.test(self.taken)

    @cached_property
    def sql(self) -> Sql:
        return self.condition.sql({self.axis.name: self.axis.feature.sql})

    @property
    def plain_sql(self) -> Sql:
        return self.condition.plain_sql({self.axis.name: self.axis.feature.sql})

    def opposite(self) -> "Test | None":
        """None where no one condition takes the other rows."""
        span = self.taken[: self.axis.ranges]
        if span.any() and not (span[0] or span[-1]):
            return None
        return Test(self.axis, (~self.taken).tobytes(), self.cost)


@dataclass(frozen=True)
class Segment:
    """The rows that pass all its tests, each of which is on another column."""

    tests: frozenset[Test] = frozenset()

    def __len__(self) -> int:
        return len(self.tests)

    def __and__(self, other: "Segment") -> "Segment":
        return Segment(self.tests | other.tests)

    @cached_property
    def axes(self) -> frozenset[Axis]:
        return frozenset(test.axis for test in self.tests)

    @cached_property
    def in_order(self) -> list[Test]:
        return sorted(self.tests, key=lambda test: (test.axis.place, test.flags))

    @cached_property
    def cost(self) -> float:
        """Twice the logarithm of the number of segments that are as simple."""
        return sum(test.cost for test in self.in_order)

    @property
    def hurdle(self) -> float:
        """The same, raised where rows that come in groups give chance more room."""
        return sum(test.cost * test.axis.correction.factor for test in self.in_order)

    def wider(self) -> list["Segment"]:
        """Without each of its tests in turn."""
        return [Segment(self.tests - {test}) for test in self.in_order]

    def singles(self) -> list["Segment"]:
        return [Segment(frozenset([test])) for test in self.in_order]

    def parts(self) -> Iterator["Segment"]:
        """Every choice of one or more of its tests."""
        for size in range(1, len(self) + 1):
            yield from (Segment(frozenset(own)) for own in combinations(self.in_order, size))

    def condition(self) -> AllOf:
        return AllOf(tuple(test.condition for test in self.in_order))


def cost_of_columns(columns: int) -> float:
    return 2 * math.log(columns)


def costs_of_ends(axis: Axis, starts: Sequence[int]) -> Floats:
    """Of a range's end before each of these positions. Its outer ends are free."""
    coarse = 2 * math.log(2 * min(max(sum(axis.is_coarse), 1), _MOST_COARSE_ENDS))
    fine = coarse + 2 * math.log(_FINE_TO_A_COARSE)
    inner = [coarse if axis.coarse_starts[k] else fine for k in starts[1:]]
    return np.array([0, *inner, 0])


def costs_of_lists(values: int) -> Floats:
    """Of naming 0, 1 or more of so many values. Each longer list has half of the risk."""
    lengths = range(min(values, MOST_LISTED) + 1)
    return np.array([2 * math.log(math.comb(values, k) * 2**k) for k in lengths])
