"""Whether the loads have stopped, by the table's own rhythm."""

import math
from collections.abc import Container
from itertools import pairwise

from sqlimp.quality.references.volume import is_due
from sqlimp.quality.stored.history import History

_RUNS_REMEMBERED = 14
_LOADS_LOOKED_AT = 28
_MOST_MISSED = 400
_SHORTEST_SILENCE = 3  # until the weekdays are known, a shorter one may be a weekend


def periods_behind(
    history: History, latest: int, first_to_wait: int, days_off: Container[int]
) -> int:
    """How many periods after the `latest` with rows should have had some by now."""
    every, periods = history.every, [history.periods[n] for n in sorted(history.periods)]
    ended = range(latest + 1, min(first_to_wait, latest + _MOST_MISSED))
    missed = [number for number in ended if number not in days_off]
    due = {}
    for season in {number % every.season for number in missed}:
        alike = [each for each in periods if not (season - each.number) % every.stride]
        due[season] = is_due(season, alike, every)
    loads = [each.number for each in periods if each.row_count][-_LOADS_LOOKED_AT * every.stride :]
    longest = max((after - before for before, after in pairwise(loads)), default=1)
    patience = max(
        math.ceil(1.1 * longest), _SHORTEST_SILENCE * every.stride if every.season > 1 else 1
    )
    return max(sum(due[number % every.season] for number in missed), len(missed) - patience + 1, 0)


def usual_lag(history: History, behind: int, is_live: bool) -> int | None:
    """How far behind it has been while it was up to date, if it ever was. This run is recorded.

    A table `is_live` if it has grown on several days, and may then be up to date though far behind.
    """
    lags, every = history.loads.lags, history.every
    if behind <= max(lags, default=every.kept // 2 if is_live else every.recounted // 3):
        history.loads.lags = lags = [*lags, behind][-_RUNS_REMEMBERED:]
    return max(lags, default=None)
