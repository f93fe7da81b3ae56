"""What is kept of one column in one period: a small tally, however many rows it had."""

import sys
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sqlimp.checks.means import Moments
from sqlimp.checks.record import ISO_DATE, disguised
from sqlimp.common.schema import Value, value_name
from sqlimp.dataset.feature import Feature
from sqlimp.stats.arrays import Floats, Indices
from sqlimp.stats.bins import Bins
from sqlimp.stats.cells import Folded
from sqlimp.stats.cuts import quantile_cuts
from sqlimp.stats.impurity import TINY
from sqlimp.stats.sample import as_sample
from sqlimp.stats.tally import Tally

_BUCKETS = 50
_MOST_NAMED, _SMALLEST_NAMED = 100, 0.002
# A value that is rarer than this in a period is too likely to be an identifier to be stored.
_FEWEST_ROWS_TO_NAME = 2
_WIDE_GAP = 0.05  # of the range
_LARGEST = sys.float_info.max / 4


@dataclass(frozen=True, eq=False)
class Sketch:
    """Class 0 of the tally has the unlabelled rows, and the history's classes follow.

    Numbers are in buckets of about equal rows. Small categories are folded into one.
    """

    tally: Tally
    repeats: float | None  # the share of known rows whose value came before, where it was counted
    amount: Moments | None = None  # exact, and only of a target that is an amount

    @cached_property
    def known(self) -> float:
        return self.tally.total - self.missing

    @cached_property
    def missing(self) -> float:
        return float(self.tally.missing.sum())

    @cached_property
    def rows(self) -> float:
        return self.known + self.missing

    @cached_property
    def missing_share(self) -> float:
        return self.missing / self.rows

    @cached_property
    def ends(self) -> tuple[float, float]:
        """A number's least and greatest value."""
        return self.tally.values.item(0), self.tally.highs.item(-1)

    @cached_property
    def counts(self) -> Floats:
        """By value and class, with a last row for missing."""
        return self.tally.table()

    @cached_property
    def shares(self) -> dict[Value, float]:
        """Of the known rows, for the values that stand alone."""
        tally = self.tally
        found = zip(tally.values.tolist(), tally.highs.tolist(), tally.sizes.tolist(), strict=True)
        return {low: rows / self.known for low, high, rows in found if low == high}

    @cached_property
    def typical(self) -> float:
        """The median of a number."""
        tally = self.tally
        up_to = (sizes := tally.sizes).cumsum()
        k = int(np.searchsorted(up_to, self.known / 2))
        past_middle = (up_to[k] - self.known / 2) / sizes[k]
        return float(tally.highs[k] - past_middle * (tally.highs[k] - tally.values[k]))

    @cached_property
    def moments(self) -> Floats:
        """A number's mean and standard deviation, roughly."""
        tally = self.tally
        middles = (tally.values / 2 + tally.highs / 2).clip(-1e100, 1e100)
        mean = np.average(middles, weights=tally.sizes)
        return np.array([mean, np.average((middles - mean) ** 2, weights=tally.sizes) ** 0.5])

    def table(self, bins: Bins, classes: int) -> Floats:
        """Known rows by bin and class. A bucket that spans a cut is taken to be evenly filled."""
        tally, table = self.tally, np.zeros((bins.count, classes))
        counts, own = self.counts[:-1], table[:, : tally.classes]
        if bins.groups is not None:
            np.add.at(own, bins.place(tally), counts)
            own[-1] += tally.folded.class_counts(tally.classes)
        elif len(counts):
            above, width = (
                np.array(bins.thresholds())[:, None] - tally.values,
                tally.highs - tally.values,
            )
            below = np.zeros((bins.count + 1, len(counts)))  # each bucket's share under each edge
            below[1:-1] = np.where(
                above >= width,
                1,
                np.maximum(above, 0) / np.maximum(np.where(above < width, width, 1), TINY),
            )
            below[-1] = 1
            own += (below[1:] - below[:-1]) @ counts
        return table


def repeated_share(tally: Tally) -> float | None:
    known = tally.total - float(tally.missing.sum())
    return 1 - tally.value_count() / known if tally.exact and known and not tally.squares else None


def sketched(tally: Tally, feature: Feature, salt: str | None) -> Sketch:
    repeats = repeated_share(tally)
    tally = as_sample(tally).counts
    return Sketch(
        _named(tally, feature, salt) if feature.categorical else _bucketed(tally), repeats
    )


def _bucketed(tally: Tally) -> Tally:
    if len(tally.values) > _BUCKETS:
        # A common value stands alone, and no bucket spans an empty range, so little is blurred.
        [common] = np.nonzero(
            (tally.sizes >= tally.n.sum() / _BUCKETS / 2) & (tally.values == tally.highs)
        )
        starts = {*quantile_cuts(tally, _BUCKETS), *common.tolist(), *(common + 1).tolist()}
        starts |= {*wide_gaps(*_ends(tally)).tolist()}
        tally = tally.merged(sorted(starts - {0, len(tally.values)}))
    lows, highs = _ends(tally)
    return replace(tally, values=lows, highs=highs, buckets=None)


def _ends(tally: Tally) -> list[Floats]:
    """As finite doubles, which JSON can hold."""
    return [x.astype(np.float64).clip(-_LARGEST, _LARGEST) for x in (tally.values, tally.highs)]


def wide_gaps(lows: Floats, highs: Floats) -> Indices:
    """Of ranges in order of their low ends, those that follow a wide stretch with no values."""
    reach = np.maximum.accumulate(highs)
    return np.flatnonzero(lows[1:] - reach[:-1] > _WIDE_GAP * (reach[-1] - lows[0])) + 1


def _named(tally: Tally, feature: Feature, salt: str | None) -> Tally:
    sizes = tally.sizes
    least = max(_SMALLEST_NAMED * tally.total, _FEWEST_ROWS_TO_NAME)
    large = np.argsort(-sizes, kind="stable")[: min(_MOST_NAMED, np.count_nonzero(sizes >= least))]
    names = [value_name(value, feature.sql.type) for value in tally.values[large].tolist()]
    # Text that is a date moves on with every period, so its values are not worth keeping.
    kept = sorted(
        (disguised(name, salt), k)
        for name, k in zip(names, large.tolist(), strict=True)
        if not ISO_DATE.fullmatch(name)
    )
    table = tally.table()[[*(k for _, k in kept), -1]]
    rest = tally.cells(with_missing=False).class_counts(tally.classes) - table[:-1].sum(axis=0)
    named = Tally.of_table(table, np.array([name for name, _ in kept], object))
    return replace(named, folded=Folded.of_one_value(rest.round(6).clip(0)))
