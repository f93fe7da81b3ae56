"""A baseline as the reference: limits are fixed, and a change must also be beyond chance."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sqlimp.common.schema import ColumnType
from sqlimp.common.text import visible
from sqlimp.quality.references.mix import Link, Mix
from sqlimp.quality.schema import KnownColumn
from sqlimp.quality.summary import MISSING, UNNAMED, Summary, in_bins
from sqlimp.stats import drift
from sqlimp.stats.arrays import Floats, total_by
from sqlimp.stats.bins import Bins
from sqlimp.stats.significance import differ, largest_gap_by_chance

# The chance, per kind of check, that sampling alone raises an alarm in any column or group.
RISK = 0.001
# Of more categories than this, only the large ones have a bin.
MOST_NAMED, FEWEST_ROWS_TO_NAME = 1000, 20
# With fewer rows, only a gross fault could show, so finding none is no pass.
_FEWEST_ROWS = 30
_FEWEST_KEYS = 100


def pinned_bins(column: KnownColumn) -> Bins:
    if column.class_cuts:
        return Bins(column.type, tuple(column.class_cuts))
    if column.edges:
        return Bins(column.type, tuple(column.edges), bounded=True, special=column.special)
    return Bins(column.type, groups=tuple((value,) for value in column.values))


@dataclass(frozen=True)
class Pinned:
    column: KnownColumn
    was: Summary  # with no rows for a column that is new
    now: Summary
    classes: list[str]
    risk: float  # of a false alarm, per check
    is_own_group: bool = False  # a group, compared with itself
    has_mix: bool = True  # an added weekday, which one day's rows all share, has none
    design_effect: float = 1  # how many rows are worth one, where they come in groups
    # Until a history has periods enough to learn from, they are pooled to stand for a baseline.
    is_pooled: bool = False
    when: str = "in the baseline"

    @property
    def summaries(self) -> list[Summary]:
        return [self.was] if self.was.rows else []

    def beside(self, other: Summary) -> "Pinned":
        return replace(self, now=other)

    def differ(self, before: Floats, after: Floats, tests: int = 1) -> bool:
        return differ(before / self.design_effect, after / self.design_effect, self.risk / tests)

    def holds(self, past_limit: bool, before: Floats, after: Floats) -> bool | None:
        """None if it is past its limit but within sampling noise, or if the rows are too few."""
        if past_limit:
            return False if self.differ(before, after) else None
        return True if min(before.sum(), after.sum()) >= _FEWEST_ROWS else None

    def share_holds(self, past_limit: bool, then: float, now: float) -> bool | None:
        """For shares of the rows that have a value."""
        before, after = np.array([then, 1 - then]), np.array([now, 1 - now])
        return self.holds(past_limit, before * self.was.known, after * self.now.known)

    @property
    def has_usual_mix(self) -> bool:
        """It has none if new values are the rule."""
        return self.has_mix and not (self.column.is_temporal or self.column.is_private)

    @property
    def carries_on(self) -> bool:
        """A key with repeats or gaps: whole numbers that start past the old ones, as closely."""
        column, now = self.column, self.now
        if not column.edges or not len(now.lows) or column.distinct_values < _FEWEST_KEYS:
            return False
        room, rows = column.edges[-1] - column.edges[0] + 1, self.was.rows
        is_number = column.type in (ColumnType.WHOLE, ColumnType.REAL)
        is_key = is_number and room >= column.distinct_values >= max(room / 2, rows / 20)
        is_as_close = (now.highs[-1] - now.lows[0]) / now.rows <= 2 * room / rows
        return bool(is_key and is_as_close and now.lows[0] >= column.edges[-1])

    @cached_property
    def tables(self) -> tuple[Floats, Floats]:
        """Then and now, by the baseline's bin and by class, without the unlabelled rows."""
        bins = pinned_bins(self.column)
        before, after = in_bins([self.was, self.now], bins, len(self.classes))[:, :, 1:]
        return before, after

    @cached_property
    def mix(self) -> Mix:
        bins = pinned_bins(self.column)
        before, after = in_bins([self.was, self.now], bins, len(self.classes)).sum(axis=2)
        if bins.groups is None:
            return Mix(bins, before, after)
        rest = "unseen values" if self.column.names_every_value else "other values"
        mix = Mix(bins, _with_singles_as_unseen(before, after), after, f"({rest})")
        named = set(self.column.values)
        sizes = zip(self.now.sizes.tolist(), self.now.names, strict=False)
        newcomers = [(rows, name) for rows, name in sizes if name not in named]
        if not newcomers:
            return mix
        rows, name = max(newcomers)
        return self._with_bin_for(name, rows, replace(mix, rest=f"({rest}, such as {name:.40})"))

    def _with_bin_for(self, name: str, rows: float, mix: Mix) -> Mix:
        """If it was too rare for a bin and now is not. The limit stands in for its old rows."""
        most = max(self.was.rows / MOST_NAMED, FEWEST_ROWS_TO_NAME)
        if self.column.names_every_value:
            most = 1
        has_grown = rows >= FEWEST_ROWS_TO_NAME and rows * self.was.known > most * self.now.known
        if not has_grown or most >= mix.before[UNNAMED]:
            return mix
        place = mix.bins.count - 1
        before, after = np.insert(mix.before, place, most), np.insert(mix.after, place, rows)
        before[UNNAMED] -= most
        after[UNNAMED] -= rows
        bins = replace(mix.bins, groups=(*(mix.bins.groups or ()), (name,)))
        called = f"{visible(name):.40}, rare or unseen before"
        return Mix(bins, before, after, newcomers={place: called})

    @cached_property
    def link(self) -> Link:
        before, after = self.tables
        rows = Mix(pinned_bins(self.column), before.sum(axis=1), after.sum(axis=1))
        pools = rows.pools(len(self.classes))
        before, after = (np.array([total_by(pools, n) for n in side.T]).T for side in self.tables)
        usual, now, deviation = drift.agreement_with(before, after)
        # As with any count, the noise shrinks on the way down, to 1 where the link is gone.
        deviation = min(deviation, (deviation + 1) / 2) * math.sqrt(self.design_effect)
        by_chance = largest_gap_by_chance(deviation, before.sum(), after.sum(), 2 * self.risk)
        return Link(usual, now, math.sqrt(self.design_effect / after.sum()), usual - by_chance)


def _with_singles_as_unseen(before: Floats, after: Floats) -> Floats:
    """The baseline's values with one row stand for those that it had yet to meet."""
    singles = np.flatnonzero(before[:UNNAMED] == 1)
    if not len(singles) or not after[:MISSING].any():
        return before
    moved = min(after[UNNAMED] / after.sum() * before.sum(), len(singles))
    before = before.copy()
    before[singles] -= moved / len(singles)
    before[UNNAMED] += moved
    return before
