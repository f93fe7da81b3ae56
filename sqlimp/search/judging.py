"""The last count, which has every finalist's exact rows, and the choice among them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sqlimp.dataset.feature import Key
from sqlimp.search.chance import between_sides, by_jackknife, is_beyond_doubt, log_p, strictest
from sqlimp.search.counts import Counts, Table
from sqlimp.search.goals import Goal, Merit, foremost
from sqlimp.search.moments import Moments
from sqlimp.search.narrowing import score
from sqlimp.search.picks import Aim
from sqlimp.search.segment import Segment, Test
from sqlimp.sql.text import Sql, compose, join
from sqlimp.stats.arrays import Flags
from sqlimp.stats.design import Correction

RISK = 0.05
_LEAST_NEW = 0.4  # of a find's rows, or it would mostly repeat the earlier ones


@dataclass(frozen=True)
class Find:
    """Moments are by side."""

    segment: Segment
    goal: Goal
    moments: Moments
    new: Moments  # of its rows that no earlier find has
    overlaps: list[int]  # the earlier finds that have some of its rows
    p_value: float
    unplain: frozenset[Test]  # those whose plain SQL would select other rows


class _Passed(NamedTuple):
    merit: Merit
    segment: Segment
    goal: Goal
    p_value: float


class Found(NamedTuple):
    finds: list[Find]
    counts: Counts | None = None  # the last, where one was needed


def choose(table: Table, finalists: Sequence[Segment], aim: Aim) -> Found:
    if not finalists:
        return Found([])
    counts, unplain = _counted(table, finalists)
    members = counts.members
    finds: list[Find] = []
    is_open = np.ones(len(counts.side), np.bool_)
    while len(finds) < aim.top:
        judge = _Judge(table, counts, is_open, aim)
        found = [each for goal in aim.goals for each in judge.passing(goal)]
        if not found:
            break
        _, segment, goal, p_value = found[foremost([each.merit for each in found])]
        own = members[segment]
        sums = counts.sum_over(np.array([own, own & is_open]))
        overlaps = [k for k, each in enumerate(finds) if (own & members[each.segment]).any()]
        finds.append(Find(segment, goal, sums[:, 0], sums[:, 1], overlaps, p_value, unplain))
        is_open &= ~own
    return Found(finds, counts)


def _counted(table: Table, finalists: Sequence[Segment]) -> tuple[Counts, frozenset[Test]]:
    """With every choice of their tests, and the tests whose plain SQL selects other rows."""
    singles = [*dict.fromkeys(each for own in finalists for each in own.singles())]
    tests = [each.in_order[0] for each in singles]
    counts, disagreements = table.count_parts(_disagreements(tests), singles)
    unplain = frozenset(t for k, t in enumerate(tests) if (disagreements >> k & 1).any())
    members = {
        part: np.all([counts.members[each] for each in part.singles()], axis=0)
        for own in finalists
        for part in own.parts()
    }
    return replace(counts, members=members), unplain


def _disagreements(tests: Sequence[Test]) -> Key:
    """A bit for each test whose plain SQL says otherwise of a row than its exact SQL."""
    template = (
        "CASE WHEN CASE WHEN {exact} THEN 1 ELSE 0 END = CASE WHEN {plain} THEN 1 ELSE 0 END"
        " THEN 0 ELSE {bit} END"
    )
    zero = compose(tests[0].axis.feature.sql.dialect.whole, x=Sql("0"))
    bits = (
        compose(template, exact=t.sql, plain=t.plain_sql, bit=1 << k) for k, t in enumerate(tests)
    )
    return Key(tests[0].axis.name, join([zero, *bits], "\n      + "), "whole", most_values=2)


@dataclass(frozen=True)
class _Judge:
    table: Table
    counts: Counts
    is_open: Flags  # the parts that no earlier find has
    aim: Aim

    def passing(self, goal: Goal) -> Iterator[_Passed]:
        """Those that are beyond chance, and better than they are without any one condition."""
        counts, segments = self.counts, [*self.counts.members]
        members = np.array([*counts.members.values()])
        inside = counts.sum_over(members & self.is_open)
        whole = counts.sum_over(self.is_open[None] | goal.keeps_whole)
        costs, hurdles = np.array([(each.cost, each.hurdle) for each in segments]).T
        scores = score(goal.evidence(inside, whole), costs, hurdles)
        ranks = score(goal.strength(inside, whole), costs, hurdles)
        by_segment = dict(zip(segments, scores.tolist(), strict=True))
        z, importance = goal.contrast(inside, whole - inside).z, goal.importance(inside, whole)
        is_new = inside.rows.sum(axis=0) >= _LEAST_NEW * (members @ counts.by_part.rows)
        tries = sum(each.directions for each in self.aim.goals)
        for k in np.flatnonzero(goal.is_worth_telling(inside, whole) & is_new & (scores > -np.inf)):
            segment = segments[k]
            between = self._between_blocks(segment, goal)
            is_earned = all(
                scores[k] - (between.factor - 1) * (segment.cost - each.cost)
                > by_segment.get(each, -np.inf)
                for each in segment.wider()
            )
            correction = strictest([between, *(each.axis.correction for each in segment.in_order)])
            chance = log_p(z[k], correction) + math.log(tries / 2) + segment.cost / 2
            if is_earned and chance < math.log(RISK):
                yield _Passed(Merit(importance[k], ranks[k]), segment, goal, math.exp(chance))

    def _between_blocks(self, segment: Segment, goal: Goal) -> Correction:
        """A segment of few blocks cannot show that they differ, so all the rows are asked too."""
        own, found = self.counts.members[segment], []
        for k, blocks in enumerate(self.table.groupings):
            if not blocks.is_time and any(axis.name == blocks.name for axis in segment.axes):
                continue  # it names its members, and claims nothing of others
            inside, outside = (self.counts.blocks_of(k, x & self.is_open) for x in (own, ~own))
            contrast = goal.contrast_for_blocks(inside, outside)
            correction = by_jackknife(contrast, inside.rows.sum(axis=0), inside, outside)
            overall = between_sides(Moments(inside.sums + outside.sums), goal.is_rate)
            if is_beyond_doubt(correction) or is_beyond_doubt(overall):
                found.append(correction)
        return strictest(found)
