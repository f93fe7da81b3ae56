"""Time zones, as offsets that any engine can add."""

from bisect import bisect_left
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import pairwise
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

import numpy as np

from sqlimp.common.errors import SqlimpError, unknown
from sqlimp.sql.text import Sql, case, compose
from sqlimp.stats.arrays import Floats

_SECOND = 1_000_000
_WEEK = 7 * 86_400
_YEARS_BACK = 40


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        if not (known := available_timezones()):
            raise SqlimpError("This machine has no time zones. Run: pip install tzdata") from None
        raise unknown("time zone", name, ["Europe/Berlin", *sorted(known)]) from None


def local_time_sql(microseconds: Sql, zone: ZoneInfo) -> Sql:
    """From microseconds in UTC. The latest change of the clocks is tested first."""
    starts, offsets = _changes(zone)
    arms = [
        (compose("{x} >= {start}", x=microseconds, start=start), Sql(offset))
        for start, offset in zip(starts, offsets[1:], strict=True)
    ]
    return compose("{x} + ({offset})", x=microseconds, offset=case(arms[::-1], Sql(offsets[0])))


def local_times(microseconds: Floats, zone: ZoneInfo) -> Floats:
    starts, offsets = _changes(zone)
    return np.asarray(
        microseconds + np.take(offsets, np.searchsorted(starts, microseconds, "right"))
    )


@cache
def _changes(zone: ZoneInfo) -> tuple[list[int], list[int]]:
    """When the clocks changed, and the offset before the first change and after each one."""

    def offset(second: int) -> int:
        ahead = datetime.fromtimestamp(second, zone).utcoffset() or timedelta()
        return ahead // timedelta(microseconds=1)

    now = int(datetime.now(UTC).timestamp())
    weeks = range(now - _YEARS_BACK * 52 * _WEEK, now + 52 * _WEEK, _WEEK)
    starts, offsets = [], [offset(weeks[0])]
    for before, after in pairwise(weeks):
        if offset(after) != offsets[-1]:
            week = range(before, after + 1)
            change = week[bisect_left(week, True, key=lambda second: offset(second) != offsets[-1])]
            starts.append(change * _SECOND)
            offsets.append(offset(after))
    return starts, offsets
