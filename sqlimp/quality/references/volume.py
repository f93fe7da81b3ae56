"""How many rows a period usually has, and whether it is due to have any."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import compress

import numpy as np

from sqlimp.quality.every import Every
from sqlimp.quality.period import THE_TABLE, Period
from sqlimp.quality.references.past import Past
from sqlimp.stats.arrays import Floats, Indices
from sqlimp.stats.usual import Seasons, Usual, median, spread_of

_SPREADS, _LEAST_SPREAD = 5.0, 0.06
_FEWEST_TO_MISS = 5
_ALIKE, _RECENT = 4, 56  # periods
_MOST_GAPS = 0.1  # the share of periods that may be empty out of turn
# A day of the month is a peak, or a dip, if it has so many times the usual rows.
_PEAK, _DIP = 1.5, 0.75


@dataclass(frozen=True)
class UsualVolume:
    rows: float
    low: float
    high: float
    tolerated: tuple[float, float] = (0, 0)  # if it may be a peak that was seen only once


def usual_volume(past: Past) -> UsualVolume | None:
    """From periods with rows. Each is first moved to the level of today, and of its weekday."""
    if not past.is_long_enough:
        return None
    periods = [*past.older, *past.periods]
    seasons, ago = past.seasons(periods), past.today.number - np.array([p.number for p in periods])
    logs = _at_new_level(np.log1p([each.row_count for each in periods]), seasons, len(past.older))
    logs = logs + _growth(logs, ago, past.every.season) * ago
    levels = {k: median(logs[seasons == k]) for k in set(seasons.tolist())}
    level = levels[0] if 0 in levels else median(logs)
    moved = (logs - [levels[k] for k in seasons.tolist()] + level).clip(0)
    least = max(_LEAST_SPREAD, math.exp(-level / 2) * 0.85)
    if np.count_nonzero(seasons == 0) < 2:  # little is known of this weekday
        least = max(least, float(spread_of(logs - level)))
    usual = Usual.of(moved, least, Seasons(seasons))
    low, high = (max(math.expm1(end), 0) for end in usual.band(_SPREADS))
    return _with_monthly_peak(UsualVolume(math.expm1(usual.centre), low, high), past)


def is_due(number: int, earlier: Sequence[Period], every: Every) -> bool:
    """Whether that period should have rows, as those of its weekday have had."""
    normal = [each for each in earlier[-_RECENT:] if each.is_normal(THE_TABLE)]
    alike = [each.row_count for each in normal if (number - each.number) % every.season == 0]
    if not alike or min(alike[-_ALIKE:]) == 0 or np.median(alike[-_ALIKE:]) < _FEWEST_TO_MISS:
        return False
    if len(alike) == 1 and not np.median([each.row_count for each in normal]):
        return False  # rare loads, whose rhythm need not be weekly
    active = {each.number % every.season for each in normal if each.row_count}
    gaps = [not each.row_count for each in normal if each.number % every.season in active]
    return bool(np.mean(gaps) <= _MOST_GAPS)


def _at_new_level(logs: Floats, seasons: Indices, older: int) -> Floats:
    """With the periods before an accepted change moved as far as that change went."""
    if not older:
        return logs
    old = {k: median(logs[:older][seasons[:older] == k]) for k in set(seasons[:older].tolist())}
    rises = [x - old[k] for x, k in zip(logs[older:], seasons[older:], strict=True) if k in old]
    rise = np.median(rises or logs[older] - median(logs[:older]))
    return np.concatenate([logs[:older] + rise, logs[older:]])


def _growth(logs: Floats, ago: Indices, season: int) -> float:
    """From one period to the next, if it is steady."""
    later, sooner = (ago[:, None] + season == ago).nonzero()
    if len(later) < _ALIKE:
        return 0.0
    steps = (logs[later] - logs[sooner]) / season
    step = float(median(steps))
    return step if abs(step) > 2 * spread_of(steps - step) / math.sqrt(len(steps)) else 0.0


def _with_monthly_peak(usual: UsualVolume, past: Past) -> UsualVolume:
    """Or dip. The earlier ones count even if they failed, since each did when it was the first."""
    if past.every.name != "day" or usual.low <= past.today.row_count <= usual.high:
        return usual
    days = [past.every.start(each.number).date() for each in (*past.earlier, past.today)]
    for place in _PLACES_IN_A_MONTH:
        alike = compress(past.earlier, (place(day) == place(days[-1]) for day in days))
        rows = [each.row_count for each in alike if each.row_count][-2:]
        if rows and (min(rows) > _PEAK * usual.rows or max(rows) < _DIP * usual.rows):
            low, high = min(usual.low, min(rows) / _PEAK), max(usual.high, _PEAK * max(rows))
            if len(rows) > 1:
                return replace(usual, low=low, high=high)
            usual = replace(usual, tolerated=(low, high))
    return usual


def _days_left(day: date) -> int:
    return ((day.replace(day=28) + timedelta(days=4)).replace(day=1) - day).days


def _working_days_since(day: date) -> int:
    return int(np.busday_count(day.replace(day=1), day)) if np.is_busday(day) else -day.toordinal()


def _working_days_left(day: date) -> int:
    end = day + timedelta(days=_days_left(day))
    return int(np.busday_count(day, end)) if np.is_busday(day) else -day.toordinal()


_PLACES_IN_A_MONTH: tuple[Callable[[date], int], ...] = (
    lambda day: day.day,
    _days_left,
    _working_days_since,
    _working_days_left,
)
