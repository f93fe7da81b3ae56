"""What is normal for a figure, from the values that it has had."""

from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from sqlimp.stats.arrays import Floats, Indices

# One number, or an array with an item for each of several figures. Most pasts are of one figure,
# and NumPy is many times quicker on a number than on an array of one.
Figure: TypeAlias = Any

_RECENT, _SAME_SEASON = 3, 4
_MAINLY = 3
# Nine in ten values of a normal distribution lie within so many standard deviations.
_NINE_IN_TEN = 1.645


class Seasons:
    """The weekday, or the hour of the week, of some periods. Today's is 0."""

    def __init__(self, numbers: Indices) -> None:
        self._numbers = numbers
        [self.like_today] = (numbers == 0).nonzero()

    @cached_property
    def _pairs(self) -> tuple[Indices, Indices]:
        order = self._numbers.argsort(stable=True)
        are_alike = np.diff(self._numbers[order]) == 0
        return order[:-1][are_alike], order[1:][are_alike]

    def spread_within(self, past: Floats) -> Figure:
        """From one period to the next of its season, with a margin for there being few."""
        before, after = self._pairs
        return spread_of(past.take(after, axis=0) - past.take(before, axis=0))


class Usual(NamedTuple):
    """A value from `low` to `high` is no surprise at all."""

    centre: Figure
    low: Figure
    high: Figure
    spread: Figure

    @classmethod
    def of(cls, past: Floats, least_spread: float, seasons: Seasons | None = None) -> "Usual":
        """`past` has an item or a row per period, oldest first.

        Recent ones count too, and so do those of today's season.
        """
        centre, recent = median(past), median(past[-_RECENT:])
        low, high = _lower(centre, recent), _higher(centre, recent)
        spread = _higher(spread_of(past - centre), least_spread)
        if seasons is None or len(seasons.like_today) < 2:
            return cls(centre, low, high, spread)
        seasonal = median(past.take(seasons.like_today[-_SAME_SEASON:], axis=0))
        usual = cls(centre, _lower(low, seasonal), _higher(high, seasonal), spread)
        if not np.count_nonzero(spread > _MAINLY * least_spread):
            return usual
        return usual._by_season(seasonal, _higher(seasons.spread_within(past), least_spread))

    def _by_season(self, seasonal: Figure, within: Figure) -> "Usual":
        """A figure that mainly follows the season is held to what is usual in today's."""
        if not np.count_nonzero(follows := self.spread > _MAINLY * within):
            return self
        return Usual(*np.where(follows, [seasonal, seasonal, seasonal, within], self))

    def surprise(self, today: Figure) -> Figure:
        """In spreads, and negative for a fall."""
        return (today - self.nearest(today)) / self.spread

    def nearest(self, today: Figure) -> Figure:
        return _lower(_higher(today, self.low), self.high)

    def band(self, spreads: float) -> tuple[Figure, Figure]:
        return self.low - spreads * self.spread, self.high + spreads * self.spread


def _lower(figure: Figure, other: Figure) -> Figure:
    return np.minimum(figure, other) if isinstance(figure, np.ndarray) else min(figure, other)


def _higher(figure: Figure, other: Figure) -> Figure:
    return np.maximum(figure, other) if isinstance(figure, np.ndarray) else max(figure, other)


def median(past: Floats) -> Figure:
    """np.median is several times slower on so few rows."""
    ordered = past.copy()
    ordered.sort(axis=0)
    middle, is_odd = divmod(len(past), 2)
    return ordered[middle] if is_odd else ordered[middle] / 2 + ordered[middle - 1] / 2


def spread_of(residuals: Floats) -> Figure:
    """A standard deviation that a few wild periods widen a little, and not a lot."""
    ordered = np.abs(residuals)
    ordered.sort(axis=0)
    return ordered[int(0.9 * len(ordered))] / _NINE_IN_TEN


def steady(shares: Figure) -> Figure:
    """Shares on the scale where sampling moves each by 0.5 / sqrt(rows), whatever its size."""
    return np.arcsin(np.sqrt(_lower(_higher(shares, 0.0), 1.0)))


def as_share(steadied: Figure) -> Figure:
    return np.sin(_lower(_higher(steadied, 0.0), np.pi / 2)) ** 2
