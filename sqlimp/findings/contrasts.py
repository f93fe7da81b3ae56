"""Tests within each group what a column says over all the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sqlimp.counting.columns import Counted
from sqlimp.findings.pattern import Subject
from sqlimp.findings.portrait import Portrait
from sqlimp.stats.design import DesignEffect
from sqlimp.stats.sample import as_sample
from sqlimp.stats.sides import FIRST, NEITHER, SECOND, Gap, Sides, two_sides
from sqlimp.stats.tally import Tally

# To find again within groups what was found overall takes less than to find something new.
_RISK_IF_EXPECTED = 0.05
# Bars that are no steady rise or fall still lean one way, if they follow their order so closely.
_LEANING = 0.7


@dataclass(frozen=True)
class Contrast:
    """Some bars against a column's other rows or, with no `bars`, high values against low."""

    subject: Subject
    bars: range | None
    sides: Sides
    overall: int  # 1 or -1 if the first side is surely higher or lower over all rows, or else 0
    risk: float  # of finding by chance what was not expected

    @cached_property
    def together(self) -> Gap:
        return self.sides.gap(self.sides.comparable)

    @cached_property
    def by_group(self) -> dict[int, Gap]:
        return {group: self.sides.gap([group]) for group in self.sides.comparable}

    @property
    def sign(self) -> int:
        """In the groups taken together, or 0 if it could be chance."""
        is_expected = self.together.sign == self.overall
        return self.together.sure_sign(_RISK_IF_EXPECTED if is_expected else self.risk)

    def groups_with(self, sign: int) -> list[int]:
        """Those that have this sign beyond chance, each by itself."""
        risk = self.risk / max(len(self.by_group), 1)
        return [group for group, gap in self.by_group.items() if gap.sure_sign(risk) == sign]

    @property
    def holds_anywhere(self) -> bool:
        return bool(self.sign or self.groups_with(1) or self.groups_with(-1))

    @cached_property
    def is_reversed(self) -> bool:
        """The groups go against the whole: surely together, or else all that are sure alone."""
        if not self.overall or self.together.sign != -self.overall:
            return False
        only_against = self.groups_with(-self.overall) and not self.groups_with(self.overall)
        return bool(self.sign or only_against)


def contrast(
    whole: Portrait, is_real: bool, parts: Sequence[Tally], effect: DesignEffect, risk: float
) -> Contrast:
    """`parts` has each group's tally before binning, and `effect` holds within them.

    A contrast that is reversed comes first.
    """
    column, pointer = whole.column, whole.pointer
    subject = whole.subject(pointer.label if pointer else whole.target.followed or 0)

    def of_bars(bars: range) -> Contrast:
        tallies = [_bars_against_rest(whole, bars, part, subject.label) for part in parts]
        overall = _sure_sign(column, Tally.sum(tallies)) if is_real else 0
        return Contrast(subject, bars, _sides(tallies, effect), overall, risk)

    def of_halves() -> Contrast:
        tallies = [_halves(part, subject.label) for part in parts]
        overall = _sure_sign(column, _halves(column.quantiles or column.tally, subject.label))
        is_claimed = is_real and overall == _leaning(whole, subject)
        return Contrast(subject, None, _sides(tallies, effect), overall if is_claimed else 0, risk)

    if whole.ordered < 2:
        largest = int(np.append(whole.bars.sizes, 0).argmax())
        return of_bars(pointer.main_place if pointer else range(largest, largest + 1))
    halves = of_halves()
    if not (is_real and pointer) or halves.is_reversed:
        return halves
    if pointer.shape not in ("rises", "falls"):
        return of_bars(pointer.main_place)
    # The halves of a number that tells only in its tail may not differ at all.
    return halves if halves.overall else of_bars(min(pointer.places, key=whole.rows_in))


def _leaning(whole: Portrait, subject: Subject) -> int:
    """1 or -1 if a reader would take the bars to go up or down, or else 0."""
    if whole.pointer and whole.pointer.shape in ("rises", "falls"):
        return 1 if whole.pointer.shape == "rises" else -1
    sizes = whole.bars.sizes
    heights = [whole.figure(range(k, k + 1), subject) for k in range(whole.ordered)]
    moments = np.cov(sizes.cumsum() - sizes / 2, heights, aweights=sizes, ddof=0)
    is_close = moments[0, 1] ** 2 > _LEANING**2 * moments[0, 0] * moments[1, 1]
    return int(np.sign(moments[0, 1])) if is_close else 0


def _sides(tallies: list[Tally], effect: DesignEffect) -> Sides:
    """The sides were chosen from the counts, so they may lie just where chance has most room."""
    return Sides.of(tallies, [as_sample(each, effect.at_worst) for each in tallies])


def _sure_sign(column: Counted, sides: Tally) -> int:
    return _sides([sides], column.effect).gap([0]).sure_sign(_RISK_IF_EXPECTED)


def _halves(tally: Tally, label: int | None) -> Tally:
    """A number's high values against its low ones, parted as evenly as ties allow."""
    sizes, outside = tally.sizes, 1 + (len(tally.special.values) if tally.special else 0)
    is_high = sizes.cumsum() - sizes / 2 > sizes.sum() / 2
    side = np.append(np.where(is_high, FIRST, SECOND), np.full(outside, NEITHER))
    return two_sides(tally, side, NEITHER, label)


def _bars_against_rest(whole: Portrait, rows: range, tally: Tally, label: int | None) -> Tally:
    bars, values = whole.bars, len(whole.bars.values)
    codes = bars.special.values if bars.special else np.zeros(0)
    own_codes = tally.special.values if tally.special else np.zeros(0)
    is_named = np.zeros(len(tally.values), np.bool_)
    if rows.start < values and len(tally.values):
        low, high = bars.values[rows.start], bars.highs[rows.stop - 1]
        is_named = (tally.highs >= low) & (tally.values <= high)
    named_codes = [code for k, code in enumerate(codes.tolist(), values) if k in rows]
    is_missing = rows.start >= values + len(codes)
    is_first = np.concatenate([is_named, np.isin(own_codes, named_codes), [is_missing]])
    side = np.where(is_first, FIRST, SECOND)
    if not whole.with_missing:
        side[-1] = NEITHER
    return two_sides(tally, side, SECOND, label)
