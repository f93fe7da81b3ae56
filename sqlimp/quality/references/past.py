"""The normal periods that one is compared with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from sqlimp.quality.every import Every
from sqlimp.quality.finding import Finding, needs
from sqlimp.quality.period import Period
from sqlimp.stats.arrays import Floats, Indices
from sqlimp.stats.usual import Figure, Seasons, Usual, median, spread_of

# How many usual spreads a figure may stray.
SPREADS = 6.0
_MOST_PERIODS = 56
# Soon after an accepted change, periods are taken to differ a little more than they did before it.
_CAUTION = 1.5


@dataclass(frozen=True)
class Past:
    """Of one column, or of the table's rows. Periods are in order, oldest first."""

    today: Period
    every: Every
    periods: list[Period]  # since the last change that was accepted
    older: list[Period]  # they still show how much periods differ
    earlier: Sequence[Period]  # all before today, normal or not

    @classmethod
    def of(
        cls,
        name: str,
        today: Period,
        earlier: Sequence[Period],
        every: Every,
        usable: Sequence[Period],
    ) -> "Past":
        """From the `usable` ones among the earlier periods."""
        latest = (each for each in reversed(usable) if not each.failed or each.is_normal(name))
        normal = [*islice(latest, _MOST_PERIODS)][::-1]
        changes = [each for each in normal if each.accepted and each.starts_anew(name)]
        start = normal.index(changes[-1]) if changes else 0
        return cls(today, every, normal[start:], normal[:start], earlier)

    @property
    def is_long_enough(self) -> bool:
        return bool(self.periods) and len(self.older) + len(self.periods) >= self.every.fewest

    def too_short(self) -> Finding:
        has = len(self.older) + len(self.periods)
        return needs(f"{self.every.fewest} earlier periods to learn from", str(has))

    def where(self, is_usable: Callable[[Period], bool]) -> "Past":
        periods, older = [*filter(is_usable, self.periods)], [*filter(is_usable, self.older)]
        if periods == self.periods and older == self.older:
            return self
        return replace(self, periods=periods, older=older)

    @cached_property
    def _own_seasons(self) -> Seasons:
        return Seasons(self.seasons(self.periods))

    def seasons(self, periods: Sequence[Period]) -> Indices:
        """The weekday, or the hour of the week, of each. Today's is 0."""
        numbers = np.array([each.number for each in periods], np.intp)
        return (numbers - self.today.number) % self.every.season

    def usual(
        self, figures: Callable[[list[Period]], Floats], least_spread: float
    ) -> tuple[Usual, Figure]:
        """What is normal for one figure or several, and today's. `figures` gives each period's."""
        if len(self.periods) < self.every.fewest and len(self.older) > 1:
            old = figures(self.older)
            least_spread = max(least_spread, _CAUTION * spread_of(old - median(old)).max())
        found = figures([*self.periods, self.today])
        return Usual.of(found[:-1], least_spread, self._own_seasons), found[-1]
