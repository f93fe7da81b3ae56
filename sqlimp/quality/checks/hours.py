"""A timestamp's rows come at other hours of the day, as after a change of time zone."""

import numpy as np

from sqlimp.common.text import percent, plural
from sqlimp.quality.cases import Check, ColumnCase
from sqlimp.quality.finding import Finding
from sqlimp.quality.reading import Reading
from sqlimp.quality.references.learned import FEWEST_ROWS, LARGE_MOVE, Learned
from sqlimp.quality.references.shares import limits_of, moved_by_chance
from sqlimp.stats.arrays import Floats

_FAR = 0.5  # of the rows, where no shift explains it
_SPREADS = 4.5
_SHIFTS = range(-11, 13)
_HOURS_BEFORE = np.array([np.roll(range(24), shift) for shift in _SHIFTS])
# How much likelier a shift must make the rows, in nats: each of them, and all together.
_LEAST_GAIN, _SURE = 0.03, 15
_EMPTY_HOUR = 0.002


def judge(case: ColumnCase) -> Finding | None:
    if (rows := sum(case.now.hours)) < FEWEST_ROWS or case.has_failed("dates"):
        return None
    past = np.array([each.by_hour for each in case.reference.summaries if each.hours])
    if not len(past):
        return None
    mixes, now = past / past.sum(axis=1)[:, None], case.now.by_hour / rows
    usual, when = mixes.mean(axis=0), case.reference.when
    fewest = min(rows, past.sum())
    if now[0] < 1 and (shift := _shift(mixes, now, fewest)):
        found = f"{plural(abs(shift), 'hour')} {'later' if shift > 0 else 'earlier'}"
        change = f"is about {found} in the day than {when}"
        # One hour is what a change of the clocks gives.
        return Finding(
            False,
            "its usual hours",
            found,
            shift,
            0,
            change,
            mild=abs(shift) == 1,
            reading=Reading("shift", shift, 0, 0),
        )
    gaps = abs(mixes - usual).sum(axis=1) / 2
    least = LARGE_MOVE + moved_by_chance(usual, fewest)
    moved, limit = _moved(usual, now), max(limits_of(gaps, past.sum(), rows, _SPREADS).high, least)
    change = f"has {percent(moved)} of its rows at other hours than {when}"
    is_grave = isinstance(case.reference, Learned) and moved - case.lump > _FAR
    if now[0] == 1:
        change, is_grave = "has lost its time of day, and is at midnight in every row", True
    expected = f"at most {percent(limit)} of rows at other hours"
    return Finding(
        moved <= limit,
        expected,
        percent(moved),
        moved,
        limit,
        change,
        mild=not is_grave,
        reading=Reading("hours", moved, None, limit),
    )


def _shift(past: Floats, now: Floats, rows: float) -> int:
    """The hours by which the whole mix has plainly moved, if it has."""
    usual = past.mean(axis=0)
    logs = np.log(usual + _EMPTY_HOUR)
    gains = logs[_HOURS_BEFORE] - logs
    best = int((gains @ now).argmax())
    gain = gains[best] @ now
    if gain <= max(2 * (gains @ past.T).max(), _LEAST_GAIN, _SURE / rows):
        return 0
    # One earlier mix cannot show what luck does, and among 23 shifts some fit by it.
    if len(past) == 1 and gain <= _SPREADS * np.sqrt(now @ (gains[best] - gain) ** 2 / rows):
        return 0
    noise = moved_by_chance(usual, rows) / 2
    left = _moved(np.roll(usual, _SHIFTS[best]), now)
    return _SHIFTS[best] if left - noise < (_moved(usual, now) - noise) / 2 else 0


def _moved(usual: Floats, now: Floats) -> float:
    return float(abs(now - usual).sum() / 2)


CHECK = Check.on_each_column(
    "hours", "its time zone, and whether some hours were not loaded", judge
)
