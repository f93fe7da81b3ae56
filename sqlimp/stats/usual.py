"""What is normal for a figure, from the values that it has had."""

from dataclasses import dataclass

import numpy as np

from sqlimp.stats.arrays import Floats, Indices

_RECENT, _SAME_SEASON = 3, 4
_MAINLY = 3
# Nine in ten values of a normal distribution lie within so many standard deviations.
_NINE_IN_TEN = 1.645


@dataclass(frozen=True)
class Usual:
    """Each array has an item per figure. A value from `low` to `high` is no surprise at all."""

    centre: Floats
    low: Floats
    high: Floats
    spread: Floats

    @classmethod
    def of(cls, past: Floats, least_spread: float, seasons: Indices | None = None) -> "Usual":
        """`past` has a row per period, oldest first. Recent ones count too.

        So do those of today's season, which is 0 among the `seasons` of the periods.
        """
        centre, recent = median(past), median(past[-_RECENT:])
        low, high = np.minimum(centre, recent), np.maximum(centre, recent)
        usual = cls(centre, low, high, np.maximum(spread_of(past - centre), least_spread))
        if seasons is None or len(alike := past[seasons == 0]) < 2:
            return usual
        seasonal = median(alike[-_SAME_SEASON:])
        usual = cls(centre, np.minimum(low, seasonal), np.maximum(high, seasonal), usual.spread)
        if usual.spread.max() <= _MAINLY * least_spread:
            return usual
        return usual._by_season(seasonal, np.maximum(_within(past, seasons), least_spread))

    def _by_season(self, seasonal: Floats, within: Floats) -> "Usual":
        """A figure that mainly follows the season is held to what is usual in today's."""
        follows = self.spread > _MAINLY * within
        centre, low, high = (
            np.where(follows, seasonal, x) for x in (self.centre, self.low, self.high)
        )
        return Usual(centre, low, high, np.where(follows, within, self.spread))

    def surprise(self, today: Floats) -> Floats:
        """In spreads, and negative for a fall."""
        return np.asarray((today - self.nearest(today)) / self.spread)

    def nearest(self, today: Floats) -> Floats:
        return np.minimum(np.maximum(today, self.low), self.high)

    def band(self, spreads: float) -> tuple[Floats, Floats]:
        return self.low - spreads * self.spread, self.high + spreads * self.spread


def _within(past: Floats, seasons: Indices) -> Floats:
    """The spread from one period to the next of its season, with a margin for there being few."""
    order = np.argsort(seasons, kind="stable")
    steps = np.diff(past[order], axis=0)[np.diff(seasons[order]) == 0]
    return spread_of(steps)


def median(past: Floats) -> Floats:
    """np.median is several times slower on so few rows."""
    ordered = np.sort(past, axis=0)
    middle, is_odd = divmod(len(past), 2)
    return np.asarray(ordered[middle] if is_odd else ordered[middle] / 2 + ordered[middle - 1] / 2)


def spread_of(residuals: Floats) -> Floats:
    """A standard deviation that a few wild periods widen a little, and not a lot."""
    ordered = np.sort(np.abs(residuals), axis=0)
    return np.asarray(ordered[int(0.9 * len(ordered))] / _NINE_IN_TEN)


def steady(shares: Floats) -> Floats:
    """Shares on the scale where sampling moves each by 0.5 / sqrt(rows), whatever its size."""
    return np.asarray(np.arcsin(np.sqrt(np.minimum(np.maximum(shares, 0), 1))))


def as_share(steadied: Floats) -> Floats:
    return np.asarray(np.sin(np.minimum(np.maximum(steadied, 0), np.pi / 2)) ** 2)
