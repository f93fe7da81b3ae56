"""Finds the best condition on one axis, within each of several segments at once."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sqlimp.search.axes import MOST_LISTED
from sqlimp.search.counts import Stretches
from sqlimp.search.goals import Goal
from sqlimp.search.moments import Moments
from sqlimp.search.segment import Test, costs_of_ends, costs_of_lists
from sqlimp.stats.arrays import Flags, Floats

# In a large table anything is beyond chance. So each unit of cost must also add this much evidence.
_SHARE_FOR_A_COST = 0.004
_MOST_SPECIAL = 4


def score(evidence: Floats, cost: Floats | float, hurdle: Floats | float) -> Floats:
    """What a segment is ranked by. It is rounded, so that all engines break ties alike."""
    net = evidence * np.exp(-_SHARE_FOR_A_COST * np.asarray(cost)) - hurdle
    return np.asarray(np.where(evidence > 0, net.astype(np.float32), -np.inf))


class Best(NamedTuple):
    """For each of the segments that were narrowed."""

    taken: Flags  # by segment and stretch
    cost: Floats
    score: Floats

    def or_better(self, other: "Best") -> "Best":
        wins = other.score > self.score
        taken = np.where(wins[:, None], other.taken, self.taken)
        return Best(
            taken, np.where(wins, other.cost, self.cost), np.maximum(self.score, other.score)
        )


@dataclass(frozen=True)
class Narrowing:
    column: Stretches
    within: Moments  # by side, segment and stretch
    whole: Moments
    goal: Goal
    least_cost: float  # of any condition, for the choice of its column
    costs: Floats  # of each segment so far
    hurdles: Floats

    def best(self) -> Best:
        return self._of_ranges() if self.column.ranges else self._of_lists()

    def test(self, best: Best, segment: int) -> Test:
        axis, starts = self.column.axis, self.column.starts
        taken = best.taken[segment][starts.searchsorted(np.arange(axis.size), "right") - 1]
        return Test(axis, taken.tobytes(), round(self.least_cost + float(best.cost[segment]), 6))

    def _scores(self, inside: Moments, costs: Floats) -> Floats:
        costs = costs + self.least_cost
        hurdles = self.hurdles[:, None] + costs * self.column.axis.correction.factor
        return score(self.goal.evidence(inside, self.whole), self.costs[:, None] + costs, hurdles)

    def _among(self, sets: Flags, costs: Floats) -> Best:
        """`sets` are by segment, candidate and stretch."""
        inside = Moments((self.within.sums[..., None, :] @ sets.transpose(0, 2, 1))[..., 0, :])
        costs = np.broadcast_to(costs, sets.shape[:2])
        scores = np.where(sets.all(axis=2), -np.inf, self._scores(inside, costs))
        chosen = np.arange(len(sets)), scores.argmax(axis=1)
        return Best(sets[chosen], costs[chosen], scores[chosen])

    def _of_lists(self) -> Best:
        """The values are put in order of how far they lean, and of how surely.

        A list has the first or the last few of them, or all but those.
        """
        axis, size = self.column.axis, len(self.column.starts)
        leaning = self.goal.contrast(self.within, self.within.summed() - self.within)
        has_rows = self.within.rows.sum(axis=0) > 1e-6
        can_be_named = has_rows.copy()
        if axis.rest is not None:
            can_be_named[:, len(axis.named)] = False
        keys = np.array([leaning.z, leaning.gap, -leaning.z, -leaning.gap], np.float32)
        order = np.argsort(np.where(can_be_named, keys, np.inf), kind="stable")
        lengths = np.arange(1, min(size - 1, MOST_LISTED) + 1)
        lists = (order.argsort()[:, :, None] < lengths[:, None]) & can_be_named[:, None]
        lists = np.concatenate([*lists], axis=1)
        costs = costs_of_lists(size + axis.passed_over)[lists.sum(axis=2)]
        return self._among(np.hstack([lists, ~lists]), np.hstack([costs, costs]))

    def _of_ranges(self) -> Best:
        ranges, size = self.column.ranges, len(self.column.starts)
        ends = costs_of_ends(self.column.axis, self.column.starts[:ranges].tolist())
        best = self._with_range(np.zeros((len(self.costs), size), np.bool_), ends, 0)
        if size == ranges:
            return best
        # Missing rows and special values join one at a time, and the range is then sought again.
        each = costs_of_lists(size - ranges)[1]
        alone = np.broadcast_to(
            np.eye(size, dtype=np.bool_)[ranges:], (len(best.cost), size - ranges, size)
        )
        singles = self._among(alone, np.array(each))
        best = best.or_better(singles).or_better(self._among(~alone, np.array(each)))
        for _ in range(min(size - ranges, _MOST_SPECIAL)):
            more = best.taken[:, None] | alone
            joined = self._among(more, best.cost[:, None] + each)
            special = joined.taken & (np.arange(size) >= ranges)
            again = self._with_range(special, ends, special.sum(axis=1, keepdims=True) * each)
            best = best.or_better(joined).or_better(again)
        return best

    def _with_range(self, special: Flags, ends: Floats, paid: Floats | float) -> Best:
        """Every range, each together with the segment's `special` positions."""
        ranges, size = self.column.ranges, special.shape[1]
        first, stop = np.triu_indices(ranges + 1, 1)
        sums = self.within.sums
        running = np.concatenate([0 * sums[..., :1], sums[..., :ranges].cumsum(axis=-1)], axis=-1)
        starting = running - (sums * special).sum(axis=-1, keepdims=True)
        costs = np.broadcast_to(ends[first] + ends[stop] + paid, (len(special), len(first)))
        scores = self._scores(Moments(running[..., stop] - starting[..., first]), costs)
        scores[:, ranges - 1] = np.where(
            special[:, ranges:].all(axis=1), -np.inf, scores[:, ranges - 1]
        )
        chosen = scores.argmax(axis=1)
        place = np.arange(size)
        taken = special | ((place >= first[chosen, None]) & (place < stop[chosen, None]))
        own = np.arange(len(chosen)), chosen
        return Best(taken, costs[own], scores[own])
