"""How much of a period may be one large invoice or group booking, whose rows are all alike.

Such a lump shows as a value that is suddenly common, in a column where that often happens.
"""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np

from sqlimp.common.schema import Value
from sqlimp.quality.period import Period
from sqlimp.stats.arrays import Floats

_COMPARED, _LEARNED_FROM, _FEWEST = 3, 56, 5  # periods
_SELDOM = 0.05  # of the rows
# A column in which most rows always have a new value is a date, or a part of one.
_ALWAYS_NEW = 0.5
_TIMES_A_LARGE_ONE = 2.5
_LARGEST = 0.9
_LUMPY, _WITNESSES = 0.25, 3


class Lumps:
    """Of one table or group. Its periods are in order."""

    def __init__(self, periods: Sequence[Period]) -> None:
        self._periods = [each for each in periods if each.row_count]
        self._place = {each.number: k for k, each in enumerate(self._periods)}
        self._arrivals, self._witnessed = cache(self._arrivals_in), cache(self._witnessed_in)
        self._common = lru_cache(_COMPARED + 1)(self._common_in)
        self._window = lru_cache(1)(self._window_before)

    def size(self, number: int, apart_from: str | None = None) -> float:
        """The share of its rows. A column cannot vouch for a change in itself."""
        sizes = self._witnessed(self._place[number]) if number in self._place else {}
        return max([size for name, size in sizes.items() if name != apart_from], default=0.0)

    def large_arrival(self, number: int, name: str) -> float:
        """The share that a new value of this column has in one period out of ten."""
        past = self._past_arrivals(self._place.get(number, 0), name)
        return past[int(0.9 * len(past))] if past else 0.0

    def _witnessed_in(self, place: int) -> dict[str, float]:
        """By column, how far today's largest new value exceeds the usual one."""
        sizes, surges = {}, {}
        for name, share in self._arrivals(place).items():
            past = self._past_arrivals(place, name) if share > _SELDOM else []
            if past and (usual := past[len(past) // 2]) < _ALWAYS_NEW:
                credible = _TIMES_A_LARGE_ONE * past[int(0.9 * len(past))]
                sizes[name] = max(min(share, credible, _LARGEST) - usual, 0)
                surges[name] = min(share, _LARGEST) if credible > _LUMPY else 0
        # One of any size is credible where several such columns show it.
        agreed = sorted(surges, key=surges.__getitem__)[-_WITNESSES:]
        if len(agreed) == _WITNESSES:
            sizes |= {name: max(sizes[name], surges[agreed[0]]) for name in agreed}
        return sizes

    def _past_arrivals(self, place: int, name: str) -> list[float]:
        past = sorted([each.get(name, 0) for each in self._window(place)])
        return past if len(past) >= _FEWEST else []

    def _window_before(self, place: int) -> list[dict[str, float]]:
        return [*map(self._arrivals, range(max(place - _LEARNED_FROM, 1), place))]

    def _arrivals_in(self, place: int) -> dict[str, float]:
        """By column, the share of the largest value that the periods before had seldom or never."""
        before = [*map(self._common, range(max(place - _COMPARED, 0), place))]
        found = {}
        for name, summary in self._periods[place].columns.items():
            common = {value for each in before for value in each.get(name, ())}
            new = [share for value, share in summary.shares.items() if value not in common]
            found[name] = max(new, default=0) * (1 - summary.missing_share)
        return found

    def _common_in(self, place: int) -> dict[str, list[Value]]:
        return {
            name: [value for value, share in summary.shares.items() if share >= _SELDOM]
            for name, summary in self._periods[place].columns.items()
        }


def without_lump(shares: Floats, usual: Floats, lump: float) -> Floats:
    """As near to the usual shares as taking out so many rows can bring them."""
    return np.asarray(np.clip(usual, (shares - lump) / (1 - lump), shares / (1 - lump)))
