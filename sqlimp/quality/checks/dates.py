"""Dates that cannot be right, such as 1970-01-01, have become more common."""

from dataclasses import replace

from sqlimp.common.schema import value_name
from sqlimp.common.text import percent
from sqlimp.quality.cases import Check, ColumnCase
from sqlimp.quality.finding import Affected, Finding
from sqlimp.quality.placeholders import UNITS_IN_A_DAY, is_placeholder
from sqlimp.quality.reading import Reading
from sqlimp.quality.references.learned import LEAST_RISE, Learned
from sqlimp.quality.references.pinned import Pinned

_EARLIEST = -(2**62)


def judge(case: ColumnCase) -> Finding | None:
    if not case.column.is_date or case.is_time or case.lacks_values():
        return None
    found = _placeholders(case)
    if found.sound and isinstance(case.reference, Learned):
        return _far_older(case.reference) or found
    return found


def _placeholders(case: ColumnCase) -> Finding:
    reference, column_type, now = case.reference, case.column.type, case.now.placeholders
    then = max(each.placeholders for each in reference.summaries)
    limit = max(2 * then + LEAST_RISE, 2 / max(case.now.known, 2))
    sound: bool | None = now <= limit
    if isinstance(reference, Pinned):
        sound = reference.share_holds(now > limit, then, now)
    return replace(
        _within(sound, "placeholders", "a date such as 1970-01-01", now, limit),
        affected=Affected(lambda _, feature: is_placeholder(feature.sql, column_type)),
    )


def _far_older(learned: Learned) -> Finding | None:
    """Dates move on from period to period. A baseline may be newer than the table."""
    now, column_type = learned.now, learned.column.type
    earliest = [each.lows[0] for each in learned.summaries if len(each.lows)]
    if not earliest or not len(now.lows):
        return None
    cut = int(max(min(earliest) - 366 * UNITS_IN_A_DAY[column_type], _EARLIEST))
    share = float(now.sizes[now.highs <= cut].sum() / now.known)
    if share < LEAST_RISE:
        return None
    first = value_name(int(max(now.lows[0], _EARLIEST)), column_type)
    what = f"a date over a year older than any before, such as {first},"
    affected = Affected(lambda _, feature: feature.sql.at_most(cut))
    return replace(_within(False, "far older", what, share, LEAST_RISE), affected=affected)


def _within(sound: bool | None, kind: str, what: str, share: float, limit: float) -> Finding:
    expected = f"{what} in at most {percent(min(limit, 1))} of rows"
    change = f"has {what} in {percent(share)} of rows"
    reading = Reading(kind, share, None, limit)
    return Finding(sound, expected, percent(share), share, limit, change, reading=reading)


CHECK = Check.on_each_column("dates", "the feed behind those rows, and at its date format", judge)
