"""A timestamp's rows come at other hours of the day, as after a change of time zone."""

import numpy as np

from sqlimp.common.text import percent, plural
from sqlimp.quality.cases import Check, ColumnCase
from sqlimp.quality.finding import Finding
from sqlimp.quality.references.learned import FEWEST_ROWS, LARGE_MOVE, Learned
from sqlimp.quality.references.shares import limits, moved_by_chance
from sqlimp.quality.summary import Share
from sqlimp.stats.arrays import Floats

_FAR = 0.5  # of the rows, where no shift explains it
_SPREADS = 4.5


def judge(case: ColumnCase) -> Finding | None:
    past = np.array([each.hours for each in case.reference.summaries if each.hours], np.float64)
    if not len(past) or (rows := sum(case.now.hours)) < FEWEST_ROWS or case.has_failed("dates"):
        return None
    mixes, now = past / past.sum(axis=1)[:, None], np.array(case.now.hours) / rows
    usual = mixes.mean(axis=0)
    distances = [
        Share(_moved(usual, mix), n) for mix, n in zip(mixes, past.sum(axis=1), strict=True)
    ]
    least = LARGE_MOVE + moved_by_chance(usual, min(rows, past.sum()))
    moved, limit = _moved(usual, now), max(limits(distances, rows, _SPREADS).high, least)
    change, is_grave = _told(case, usual, now)
    return Finding(
        moved <= limit,
        f"at most {percent(limit)} of rows at other hours",
        percent(moved),
        moved,
        limit,
        change,
        mild=not is_grave,
    )


def _told(case: ColumnCase, usual: Floats, now: Floats) -> tuple[str, bool]:
    """What happened, and whether it fails. One hour is what a change of the clocks gives."""
    when, moved = case.reference.when, _moved(usual, now)
    if now[0] == 1:
        return "has lost its time of day, and is at midnight in every row", True
    shift = min(range(-11, 13), key=lambda hours: _moved(np.roll(usual, hours), now))
    if _moved(np.roll(usual, shift), now) < moved / 2:
        way = "later" if shift > 0 else "earlier"
        return f"is about {plural(abs(shift), 'hour')} {way} in the day than {when}", abs(shift) > 1
    is_grave = isinstance(case.reference, Learned) and moved - case.lump > _FAR
    return f"has {percent(moved)} of its rows at other hours than {when}", is_grave


def _moved(usual: Floats, now: Floats) -> float:
    return float(abs(now - usual).sum() / 2)


CHECK = Check.on_each_column(
    "hours", "its time zone, and whether some hours were not loaded", judge
)
