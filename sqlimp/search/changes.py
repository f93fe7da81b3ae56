"""The goals of a comparison between two sides, and what some rows add to its change."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sqlimp.search.chance import (
    between_sides,
    blocks_differ,
    by_jackknife,
    is_beyond_doubt,
    log_p,
    strictest,
)
from sqlimp.search.counts import Counts, Table
from sqlimp.search.goals import Goal
from sqlimp.search.moments import Contrast, Moments, gap_of_means
from sqlimp.stats.arrays import Flags, Floats

_FEWEST_ON_A_SIDE = 5
_LEAST_PART = 0.05  # of the change, for a segment to be worth telling
_SURE_GAP = 3  # standard errors
_TIE = 1e-4
_MOSTLY = 0.8
_UNEVEN_MEMBERS = 3  # how much more room than their mean size they may give to chance


class Parts(NamedTuple):
    """What rows add to a change by becoming more or fewer, and by their own rate or mean."""

    mix: Floats
    rate: Floats


@dataclass(frozen=True)
class Change:
    """Of the mean outcome or, if `is_sum`, of its sum. It is in the units of the moments."""

    whole: Moments  # by side
    is_rate: bool
    is_sum: bool
    zero: float = 0  # the outcome of a row whose own value is 0

    def figure(self, rows: Moments) -> Floats:
        return rows.total - self.zero * rows.rows if self.is_sum else rows.mean - self.zero

    @property
    def overall(self) -> Contrast:
        return self.contrast(self.whole)

    def contrast(self, rows: Moments) -> Contrast:
        before, after = rows[0], rows[1]
        if not self.is_sum:
            return gap_of_means(after, before, self.is_rate)
        # Rows arrive by chance too, so each one's whole value is uncertain.
        variance = rows.scatter(self.zero).sum(axis=0)
        return Contrast(self.figure(after) - self.figure(before), variance)

    def p_value(self, table: Table, counts: Counts | None) -> float:
        """Where rows come in groups, it takes a scan unless it is given `counts` by block."""
        corrections = []
        for k, blocks in enumerate(table.groupings):
            counts = counts or table.count_sides()
            rows = counts.blocks_of(k, np.ones(1, np.bool_))
            corrections.append(between_sides(rows, self.is_rate))
            if self.is_sum and not blocks.is_time:
                own = by_jackknife(self.contrast, rows.rows.sum(axis=0), rows)
                # Members that are numbered in order of time put whole blocks on one side.
                most = _UNEVEN_MEMBERS * rows.rows.sum() / blocks.values
                corrections.append(own._replace(factor=min(own.factor, most)))
        correction = strictest(filter(is_beyond_doubt, corrections))
        return math.exp(log_p(self.overall.z.item(), correction))

    def parts(self, inside: Moments, others: Moments) -> Parts:
        """Kitagawa's, from the midpoints of the two sides. What is new or gone is all mix.

        Of a mean, rows that gain in share count by how far they lie from the `others`.
        """
        before, after = self._weights(inside)
        base = self.zero if self.is_sum else sum(_means(others)) / 2
        first, second = _means(inside)
        return Parts(
            (after - before) * ((first + second) / 2 - base),
            (before + after) / 2 * (second - first),
        )

    def is_large(self, part: Floats) -> Flags:
        gap, variance = self.overall
        return np.asarray(np.abs(part) >= _LEAST_PART * np.maximum(np.abs(gap), np.sqrt(variance)))

    def _weights(self, rows: Moments) -> list[Floats]:
        return [rows.rows[k] / (1 if self.is_sum else self.whole.rows[k]) for k in (0, 1)]


def _means(rows: Moments) -> tuple[Floats, Floats]:
    """A side with no rows takes the other's."""
    mean, has_rows = rows.mean, rows.rows > 1e-9
    return np.where(has_rows[0], mean[0], mean[1]), np.where(has_rows[1], mean[1], mean[0])


def _gap_of_sides(inside: Moments, outside: Moments) -> Contrast:
    own, others = (each[1].as_share_beside(each[0]) for each in (inside, outside))
    return gap_of_means(own, others, is_rate=True)


@dataclass(frozen=True)
class _Moved(Goal):
    change: Change

    keeps_whole = False
    directions = 2

    def importance(self, inside: Moments, whole: Moments) -> Floats:
        """What it adds to the change, beyond what it would if it had moved like the others."""
        return np.abs(self._own_part(inside, whole - inside))

    def is_worth_telling(self, inside: Moments, whole: Moments) -> Flags:
        return self.change.is_large(self._own_part(inside, whole - inside))

    def _own_part(self, inside: Moments, outside: Moments) -> Floats:
        raise NotImplementedError


@dataclass(frozen=True)
class RateMoved(_Moved):
    """Its own rate or mean moved further than that of the other rows."""

    def contrast(self, inside: Moments, outside: Moments) -> Contrast:
        """Rows that moved by as many points as the others, or by as many percent, are like them."""
        own, others = (gap_of_means(each[1], each[0], self.is_rate) for each in (inside, outside))
        level, usual = (each[0].mean - self.change.zero for each in (inside, outside))
        is_scaled = (level * usual > 0) & (np.abs(others.gap) < 10 * np.abs(usual))
        scaled = others.gap * np.where(is_scaled, level / np.where(is_scaled, usual, 1), 1)
        like = own.gap.clip(np.minimum(others.gap, scaled), np.maximum(others.gap, scaled))
        is_known = np.minimum(inside.rows, outside.rows).min(axis=0) > 1e-9
        # A few other rows can all be alike by luck, so they get at least the spread of all rows.
        least = (Moments(inside.sums + outside.sums).variance * outside.uncertainty).sum(axis=0)
        variance = own.variance + np.maximum(others.variance, least)
        return Contrast((own.gap - like) * is_known, variance)

    def comparable(self, within: Moments) -> Moments:
        """A value that is new or gone has no rate that could move."""
        shares = within.rows.sum(axis=-1, keepdims=True)
        expected = within.rows.sum(axis=0) * shares / shares.sum(axis=0).clip(1e-9)
        is_absent = (within.rows < 1e-9) & (expected >= _FEWEST_ON_A_SIDE)
        return Moments(within.sums * ~is_absent.any(axis=0))

    def _can_be_chosen(self, inside: Moments, outside: Moments) -> Flags:
        own, others = (np.abs(each.mean[1] - each.mean[0]) for each in (inside, outside))
        has_rows = np.minimum(inside.rows, outside.rows).min(axis=0) >= _FEWEST_ON_A_SIDE
        return np.asarray(super()._can_be_chosen(inside, outside) & has_rows & (own > others))

    def _own_part(self, inside: Moments, outside: Moments) -> Floats:
        return self.change.parts(inside, outside).rate


@dataclass(frozen=True)
class ShareMoved(_Moved):
    """Its share of the rows moved."""

    def contrast(self, inside: Moments, outside: Moments) -> Contrast:
        shares = inside.as_share_beside(outside)
        return gap_of_means(shares[1], shares[0], is_rate=True)

    def contrast_for_blocks(
        self, inside: Moments, outside: Moments
    ) -> Callable[[Moments, Moments], Contrast]:
        """A share that grows alike in every block grows by more points where it is larger.

        That is no doubt about its growth, so the test is turned round: how many of its rows are
        after? But where blocks lean to a side, a few could all agree on that by luck.
        """
        on_both_sides = inside.rows[:, inside.rows.min(axis=0) > 1e-9].sum()
        is_mixed = on_both_sides >= _MOSTLY * inside.rows.sum()
        is_even = is_mixed and not blocks_differ(outside[1].as_share_beside(outside[0]))
        return _gap_of_sides if is_even else self.contrast

    def evidence(self, inside: Moments, whole: Moments) -> Floats:
        is_told = self._is_told_before(inside, whole - inside)
        return np.asarray(super().evidence(inside, whole) * (1 + _TIE * is_told))

    def is_worth_telling(self, inside: Moments, whole: Moments) -> Flags:
        outside = whole - inside
        is_worth = super().is_worth_telling(inside, whole) & self._is_told_before(inside, outside)
        if self.change.is_sum:
            return np.asarray(is_worth)
        z = gap_of_means(inside.on_both_sides(), outside.on_both_sides(), self.is_rate).z
        return np.asarray(is_worth & (np.abs(z) > _SURE_GAP))

    def _is_told_before(self, inside: Moments, outside: Moments) -> Flags:
        """Every share that moves has an opposite, which moves as surely. One of the two is told.

        Of a sum it is the one that changed by more percent. Else it is the smaller or, of two
        halves, the one that grew.
        """
        if self.change.is_sum:
            own, others = (
                np.abs(np.log((x.rows[1] + 1) / (x.rows[0] + 1))) for x in (inside, outside)
            )
            return np.asarray(own > others)
        before, after = inside.rows / (inside.rows + outside.rows).clip(1e-9)
        return np.asarray(before + after <= 1 + 0.1 * np.sign(after - before))

    def _own_part(self, inside: Moments, outside: Moments) -> Floats:
        return self.change.parts(inside, outside).mix
