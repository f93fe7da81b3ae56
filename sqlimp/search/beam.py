"""A beam search, which takes one count a round.

Each round watches the segments that look most promising, and counts every column within them.
A find is watched in turn without each of its conditions, so that each is chosen again once the
others are known.
"""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from sqlimp.search.axes import Axis
from sqlimp.search.counts import MOST_BITS, Counts, Table, count_within
from sqlimp.search.picks import Aim, Step, in_turn, steps
from sqlimp.search.segment import Segment, Test
from sqlimp.stats.arrays import Flags, Indices, numbered

_MOST_AXES = 40
_MOST_WATCHED = 32
_MOST_CELLS = 600_000
_MOST_PARTS_AT_LAST = 5000
_FINE_ENDS = 4  # on each side of an end that was found
_SIMULATED_ROWS = 20_000
_FINALISTS_A_STEP = 3


def finalists(table: Table, first: Counts, aim: Aim, rounds: int) -> list[Segment]:
    """The segments that the last count is to choose from. `first` has no watched segment."""
    sketch, found = Sketch(first, table), [*steps(first, aim)]
    axes = _promising(first, found)
    earlier: list[Step] = []
    members: Iterable[Segment] = ()
    for _ in range(rounds):
        wanted = _to_watch(found, aim)
        if not wanted or {*wanted} <= {*members}:
            break
        starts = {axis: _stretches(axis, found) for axis in axes}
        most_parts = _MOST_CELLS // sum(map(len, starts.values()))
        members, parts = sketch.fitting([[each] for each in wanted], most_parts, _MOST_WATCHED)
        earlier, found = found, [*steps(count_within(table, starts, members, parts), aim)]
    others = in_turn([step.runners_up[:_FINALISTS_A_STEP] for step in found])
    wanted = [*dict.fromkeys([*(step.pick for step in [*found, *earlier]), *others])]
    tests, _ = sketch.fitting([each.singles() for each in wanted], _MOST_PARTS_AT_LAST, MOST_BITS)
    return [each for each in wanted if {*each.singles()} <= {*tests}]


def _promising(first: Counts, found: Sequence[Step]) -> list[Axis]:
    """A condition that matters beside others shows at least a little by itself."""
    every = [column.axis for column in first.columns]
    ranked = in_turn([step.runners_up for step in found])
    kept = [*dict.fromkeys([*(test.axis for each in ranked for test in each.in_order), *every])][
        :_MOST_AXES
    ]
    return [axis for axis in every if axis in kept]


def _to_watch(found: Sequence[Step], aim: Aim) -> list[Segment]:
    """In the order of their promise."""
    if aim.top == aim.max_conditions == 1:
        return []
    picks = [each for step in found for each in [step.pick, *step.pick.wider()] if len(each)]
    others = []
    for step in found:
        full = aim.max_conditions
        near = (
            own
            for each in step.runners_up
            for own in (each.wider() if len(each) == full else [each])
        )
        others.append([each for each in near if len(each)])
    return in_turn([picks, in_turn([others[0], in_turn(others[1:])])]) if found else []


def _stretches(axis: Axis, found: Sequence[Step]) -> Indices:
    """Coarse ones, and fine ones around the ends that were picked."""
    is_start = axis.coarse_starts.copy()
    for test in (test for step in found for test in step.pick.tests if test.axis is axis):
        for end in np.flatnonzero(np.diff(test.taken[: axis.ranges])) + 1:
            is_start[max(end - _FINE_ENDS, 0) : end + _FINE_ENDS + 1] = True
    return np.flatnonzero(is_start)


class Sketch:
    """Made-up rows with each column's own shares, which foretell how many parts a count has."""

    def __init__(self, first: Counts, table: Table) -> None:
        self._sizes = {each.axis: each.moments.rows.sum(axis=0) for each in first.columns}
        self._rows = min(table.dataset.stored_rows, _SIMULATED_ROWS)
        self._random, self._sides = np.random.default_rng(0), table.sides
        self._positions: dict[Axis, Indices] = {}
        self._passes = cache(self._passing)

    def fitting(
        self, groups: Sequence[Sequence[Segment]], most_parts: int, most: int
    ) -> tuple[list[Segment], int]:
        """The segments of those groups that there is room for, and the parts that they make."""
        kept: list[Segment] = []
        part, parts = self._random.integers(self._sides, size=self._rows), 1
        for group in groups:
            new, finer = [each for each in group if each not in kept], part
            for each in new:
                finer = 2 * finer + np.all([self._passes(test) for test in each.in_order], axis=0)
            finer = numbered(finer)
            if not kept or (finer.max() < most_parts and len(kept) + len(new) <= most):
                kept, part, parts = kept + new, finer, int(finer.max()) + 1
        return kept, parts

    def _passing(self, test: Test) -> Flags:
        axis = test.axis
        if axis not in self._positions:
            reached = self._sizes[axis].cumsum() / self._sizes[axis].sum()
            self._positions[axis] = (
                reached[:-1].round(9).searchsorted(self._random.random(self._rows))
            )
        return np.asarray(test.taken[self._positions[axis]])
