"""From one count: the best segment, then the best of the rows that it leaves, and so on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from sqlimp.search.axes import Axis
from sqlimp.search.counts import Counts, Stretches
from sqlimp.search.goals import Goal, Merit, foremost
from sqlimp.search.moments import Moments
from sqlimp.search.narrowing import Narrowing, score
from sqlimp.search.segment import Segment, cost_of_columns
from sqlimp.stats.arrays import Flags, Floats

_MOST_NARROWED = 16  # segments, at each step
_MOST_KEPT = 60


@dataclass(frozen=True)
class Aim:
    goals: Sequence[Goal]
    top: int
    max_conditions: int
    columns: int  # how many there were to choose from


class Candidate(NamedTuple):
    segment: Segment
    score: float
    by_part: Moments  # its rows that no earlier pick has
    is_earned: bool  # it beats the segment that it narrows


class Step(NamedTuple):
    pick: Segment
    runners_up: list[Segment]  # best first


def steps(counts: Counts, aim: Aim) -> Iterator[Step]:
    """Only a later count can tell exactly which rows a new segment takes from the next ones.

    Until then it takes the parts that it has most of. If those are not most of its own rows, its
    columns are set aside, so that it is not found again.
    """
    known = _known(counts, aim.max_conditions)
    is_open, spent = np.ones(len(counts.side), np.bool_), set[Axis]()
    for _ in range(aim.top):
        view = _View(counts, known, is_open, aim)
        columns = [each for each in counts.columns if each.axis not in spent]
        by_goal = [view.ranked(goal, columns) for goal in aim.goals]
        best = [(goal, own[0]) for goal, own in zip(aim.goals, by_goal, strict=True) if own]
        if not best:
            return
        pick = best[foremost([view.merit(*each) for each in best])][1]
        yield Step(pick.segment, in_turn([[each.segment for each in own] for own in by_goal]))
        if pick.score < 0:
            return
        rows = pick.by_part.rows
        is_taken = 2 * rows > counts.by_part.rows
        if 2 * rows[is_taken].sum() < rows.sum():
            spent |= pick.segment.axes
        is_open = is_open & ~is_taken


def best_by_column(first: Counts, goal: Goal, aim: Aim) -> list[Candidate]:
    """Of one condition each, from counts that watch no segment."""
    view = _View(first, _known(first, 1), np.ones(len(first.side), np.bool_), aim)
    return view.ranked(goal, first.columns)


def in_turn(lists: Sequence[Sequence[Segment]]) -> list[Segment]:
    """The first of each, then the second of each, and so on, without repeats."""
    places = sorted((k, n) for n, own in enumerate(lists) for k in range(len(own)))
    return [*dict.fromkeys(lists[n][k] for k, n in places)]


def _known(counts: Counts, max_conditions: int) -> dict[Segment, Flags]:
    """The parts of every segment that the count tells apart, the whole table first."""
    known = {Segment(): np.ones(len(counts.side), np.bool_), **counts.members}
    for (one, its), (other, others) in combinations(counts.members.items(), 2):
        both = one & other
        if len(both.axes) == len(both) <= max_conditions:
            known.setdefault(both, its & others)
    for segment, members in counts.members.items():
        if len(segment) == 1 and (opposite := segment.in_order[0].opposite()):
            known.setdefault(Segment(frozenset([opposite])), ~members)
    return known


class _View:
    """A count, without the rows that earlier picks have."""

    def __init__(
        self, counts: Counts, known: dict[Segment, Flags], is_open: Flags, aim: Aim
    ) -> None:
        self._counts, self._aim, self._segments = counts, aim, [*known]
        self._members = np.array([*known.values()]) & is_open
        self._costs = np.array([each.cost for each in known])
        self._hurdles = np.array([each.hurdle for each in known])
        self._inside = counts.sum_over(self._members)

    def merit(self, goal: Goal, found: Candidate) -> Merit:
        """One that chance could explain has no importance."""
        inside = self._counts.sum_by_side(found.by_part)
        importance = goal.importance(inside, self._whole(goal)).item() if found.score > 0 else 0
        return Merit(importance, found.score)

    def ranked(self, goal: Goal, columns: Sequence[Stretches]) -> list[Candidate]:
        """Those that could be told come first. Each choice of columns is here once."""
        whole = self._whole(goal)
        scores = score(goal.evidence(self._inside, whole), self._costs, self._hurdles)
        order = np.argsort(-scores, kind="stable").tolist()
        found = [
            Candidate(self._segments[k], scores[k], self._only(k, self._counts.by_part), True)
            for k in order[:_MOST_NARROWED]
            if scores[k] > -np.inf
        ]
        has_room = (k for k in order if 0 < len(self._segments[k]) < self._aim.max_conditions)
        # However weak the best one is without a condition, that condition must be chosen again.
        wider = self._segments[order[0]].wider()
        again = (k for k in order if self._segments[k] in wider)
        parents = [*dict.fromkeys([0, *again, *has_room])][:_MOST_NARROWED]
        found += self._narrowed(parents, scores, goal, columns)

        def place(each: Candidate) -> tuple[bool, float]:
            inside = self._counts.sum_by_side(each.by_part)
            return not (each.is_earned and goal.is_worth_telling(inside, whole).item()), -each.score

        by_columns: dict[frozenset[Axis], Candidate] = {}
        for each in sorted(found, key=place):
            by_columns.setdefault(each.segment.axes, each)
        return [*by_columns.values()]

    def _narrowed(
        self, parents: list[int], scores: Floats, goal: Goal, columns: Sequence[Stretches]
    ) -> Iterator[Candidate]:
        """The best that one more condition makes of these segments."""
        weights = self._counts.by_side(self._members[parents]).astype(np.float64)
        whole, least_cost = self._whole(goal)[..., None], cost_of_columns(self._aim.columns)
        found = []
        for column in columns:
            within = goal.comparable(Moments(weights @ column.moments.sums[:, None]))
            costs, hurdles = self._costs[parents], self._hurdles[parents]
            narrowing = Narrowing(column, within, whole, goal, least_cost, costs, hurdles)
            best = narrowing.best()
            for k, parent in enumerate(parents):
                if best.score[k] > -np.inf and column.axis not in self._segments[parent].axes:
                    found.append((best.score[k], k, narrowing, best))
        found.sort(key=lambda each: -each[0])
        for own, k, narrowing, best in found[:_MOST_KEPT]:
            parent, test = parents[k], narrowing.test(best, k)
            by_part = self._only(parent, narrowing.column.moments.map(best.taken[k]))
            segment = self._segments[parent] & Segment(frozenset([test]))
            yield Candidate(segment, own, by_part, own > scores[parent])

    def _only(self, segment: int, by_part: Moments) -> Moments:
        return Moments(by_part.sums * self._members[segment])

    def _whole(self, goal: Goal) -> Moments:
        counts = self._counts
        return counts.sum_by_side(counts.by_part) if goal.keeps_whole else self._inside[:, :1]
