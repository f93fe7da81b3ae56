"""Tells whether a column is the time that orders the rows, and parts it into periods."""

import re
from typing import Any

import numpy as np

from sqlimp.common.errors import SqlimpError
from sqlimp.common.schema import MICROSECONDS_A_DAY, TEMPORAL, ColumnType
from sqlimp.dataset.feature import Feature
from sqlimp.grouping.entities import Lead
from sqlimp.grouping.ranges import Ranges
from sqlimp.stats.arrays import Floats
from sqlimp.stats.cuts import quantile_cuts
from sqlimp.stats.sample import as_sample
from sqlimp.stats.significance import excess_of
from sqlimp.stats.tally import Tally
from sqlimp.stats.wandering import RUNS, smooth_share

PERIODS = 64
RISK = 5e-3  # for each of two tests. A time that is adopted in error changes few verdicts.
_LEAST_KNOWN = 0.9
_FEWEST_ROWS = 60
_FEWEST_DAYS = 16
_LEAST_WITH_A_DAY = 10**7  # it parts 20240131 from 202401
_ISO_DATE = re.compile(r"\d{4}-(0[1-9]|1[0-2])(-[0-3]\d([T ].*)?)?")
# Dates of birth span a lifetime, and what they tell changes smoothly, as an age does.
_LIFETIME_DAYS, _SMOOTH_SHARE = 20 * 365, 0.8


def time_lead(feature: Feature, tally: Tally) -> Lead | None:
    """From a tally that has not been binned, if the target may differ over it."""
    if not holds_dates(feature, tally) or tally.classes == 1:
        return None
    if tally.value_count() < RUNS or tally.total < _FEWEST_ROWS:
        return None
    if tally.missing.sum() > (1 - _LEAST_KNOWN) * tally.total:
        return None
    if feature.categorical and tally.value_count() > 1000:  # whether it has an order varies
        return Lead(feature, tally)
    plain = as_sample(tally).evened
    periods, runs = (plain.merged(quantile_cuts([plain], most)[0]) for most in (PERIODS, RUNS))
    excesses = [excess_of(each.cells(with_missing=False)) for each in (periods, runs)]
    if min(each.p_value for each in excesses) >= RISK:
        return None
    if _is_birth(feature, tally, periods.table()[:-1]):
        return None
    return Lead(feature, tally, excesses[0].ratio)


def require_order(feature: Feature, tally: Tally) -> None:
    if feature.sql.wire_type == "text" and not holds_dates(feature, tally):
        raise SqlimpError(
            f"--time needs dates or numbers, but '{feature.name}' is text. Make a date of it with"
            " --derive, or name it in --entity."
        )


def holds_dates(feature: Feature, tally: Tally) -> bool:
    """Frames and databases often keep dates as ISO text, or as numbers such as 20240131."""
    if feature.sql.type in TEMPORAL:
        return feature.sql.type is not ColumnType.TIME
    if feature.sql.wire_type == "text":
        texts = (text for part in (tally.values, tally.folded.examples) for text in part)
        return all(map(_ISO_DATE.fullmatch, texts))
    if feature.sql.wire_type != "whole" or not len(tally.values) or tally.values[0] < 190_001:
        return False
    numbers = tally.values
    months, days = np.divmod(numbers, 100) if numbers[0] > _LEAST_WITH_A_DAY else (numbers, 1)
    years, months = np.divmod(months, 100)
    is_day = (months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)
    return bool(is_day.all() and years[0] >= 1900 and years[-1] <= 2100)


def _is_birth(feature: Feature, tally: Tally, periods: Floats) -> bool:
    if feature.sql.wire_type == "text":
        days = 365 * (int(tally.highs[-1][:4]) - int(tally.values[0][:4]))
    elif feature.sql.type not in TEMPORAL and tally.values[0] > _LEAST_WITH_A_DAY:
        days = 365 * (int(tally.highs[-1]) // 10_000 - int(tally.values[0]) // 10_000)
    else:
        unit = MICROSECONDS_A_DAY if feature.sql.type in TEMPORAL - {ColumnType.DATE} else 1
        days = (int(tally.highs[-1]) - int(tally.values[0])) // unit
    is_regular = tally.exact and np.ptp(tally.sizes) == 0 and _is_evenly_spaced(tally)
    return days > _LIFETIME_DAYS and not is_regular and smooth_share(periods) > _SMOOTH_SHARE


def _is_evenly_spaced(tally: Tally) -> bool:
    if tally.values.dtype == object:
        return len({text[8:] for text in tally.values}) <= 4  # the first or the last of each month
    gaps = np.diff(tally.values.astype(np.float64))
    return bool(gaps.max() <= 5 * np.median(gaps))


def period_cuts(ranges: Ranges) -> list[Any]:
    """At the ends of days where there are enough, since one day's rows share its luck."""
    cuts, sql = ranges.cuts(PERIODS), ranges.feature.sql
    if sql.type in (ColumnType.TIMESTAMP, ColumnType.INSTANT):
        by_day: set[Any] = {cut - cut % MICROSECONDS_A_DAY + MICROSECONDS_A_DAY - 1 for cut in cuts}
    elif sql.wire_type == "text" and all(map(_ISO_DATE.fullmatch, cuts)):
        by_day = {f"{cut[:10]}~" for cut in cuts}
    else:
        return cuts
    return (
        [cut for cut in by_day if cut < ranges.highs[-1]] if len(by_day) >= _FEWEST_DAYS else cuts
    )
