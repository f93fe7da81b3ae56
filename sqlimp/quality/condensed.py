"""Cuts a column's tallies down to a summary."""

import sys
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from sqlimp.common.schema import CATEGORIES, value_name
from sqlimp.dataset.feature import Feature
from sqlimp.quality.placeholders import are_placeholders
from sqlimp.quality.references.pinned import pinned_bins
from sqlimp.quality.schema import ISO_DATE, KnownColumn, disguised
from sqlimp.quality.summary import MISSING, UNNAMED, Summary
from sqlimp.stats.arrays import Floats, Indices
from sqlimp.stats.cuts import quantile_cuts
from sqlimp.stats.drift import wide_gaps
from sqlimp.stats.tally import Tally

_BUCKETS = 50
_TAILS = np.array([0.003, 0.01, 0.99, 0.997])  # more cuts, where a bucket would be widest
_MOST_NAMED, _SMALLEST_NAMED = 100, 0.002
# A value that is rarer than this in a period is too likely to be an identifier to be stored.
_FEWEST_ROWS_TO_NAME = 2
_LARGEST = sys.float_info.max / 4


class Detail(Enum):
    """Which values and cuts a summary keeps."""

    BASELINE = auto()  # those of the baseline's bins
    AGAINST_BASELINE = auto()  # and the largest value that has no bin there
    PERIOD = auto()  # its own, since the bins that it will be compared in are not known yet


class Rows(NamedTuple):
    """The labelled or the unlabelled rows of a slice."""

    tally: Tally
    places: list[int]  # for each of its classes, the column in a summary's counts


def condensed(
    rows: Sequence[Rows],
    whole: Tally,
    feature: Feature,
    column: KnownColumn,
    detail: Detail,
    salt: str | None,
) -> Summary:
    """`whole` is the sum of the `rows`."""
    names: dict[int, str] = {}
    lows = highs = np.zeros(0)
    if feature.categorical:
        names = _names(whole, feature, column, detail, salt)
        row_of = np.full(len(whole.values), UNNAMED)
        row_of[[*names]] = range(len(names))
    else:
        starts = _bucket_starts(whole, column, detail)
        row_of = np.searchsorted(starts, np.arange(len(whole.values)), "right")
        if len(whole.values):
            lows = _finite(whole.values[[0, *starts]])
            highs = _finite(whole.highs[np.array([*starts, 0]) - 1])
    return Summary(
        _counts(rows, whole, row_of, len(names) + len(lows)),
        [*names.values()],
        lows,
        highs,
        varies=whole.value_count() > 1 or not whole.exact,
        typical=None if feature.categorical else _median(whole),
        placeholders=_placeholders(whole, feature, column),
    )


def filling_its_bins(summary: Summary, column: KnownColumn) -> Summary:
    """With the ends of the baseline's bins in place of the values that its buckets end at."""
    if not len(summary.lows):
        return summary
    lows, highs = _ends_of_bins(column)
    bins = highs.searchsorted(summary.lows / 2 + summary.highs / 2)
    return replace(summary, lows=lows[bins], highs=highs[bins])


def in_buckets(counts: Floats, column: KnownColumn) -> Summary:
    """From a row for each of a baseline's bins, and one for missing. A bucket fills its bin."""
    if pinned_bins(column).groups is not None:
        return Summary(counts, column.values)
    lows, highs = _ends_of_bins(column)
    numbers, words = counts[: len(lows)], counts[len(lows) : MISSING].sum(axis=0)
    has_rows = numbers.any(axis=1)
    kept = np.vstack([numbers[has_rows], words, counts[MISSING]])
    return Summary(kept, [], lows[has_rows], highs[has_rows])


def _ends_of_bins(column: KnownColumn) -> tuple[Floats, Floats]:
    cuts = np.array(pinned_bins(column).thresholds(), np.float64)
    return np.append(-_LARGEST, np.nextafter(cuts, np.inf)), np.append(cuts, _LARGEST)


def _counts(rows: Sequence[Rows], whole: Tally, row_of: Indices, kept: int) -> Floats:
    counts = np.zeros((kept + 2, max(max(each.places) for each in rows) + 1))
    for tally, places in rows:
        own_rows = row_of if tally is whole else row_of[whole.highs.searchsorted(tally.values)]
        cells = own_rows[tally.index] * counts.shape[1] + np.array(places)[tally.label]
        np.add.at(counts.ravel(), cells, tally.n)  # along one axis it is many times quicker
        if len(tally.folded.n):
            np.add.at(counts[UNNAMED], places, tally.folded.class_counts(len(places)))
        if tally.special:
            np.add.at(counts[UNNAMED], np.take(places, tally.special.label), tally.special.n)
        np.add.at(counts[MISSING], places, tally.missing)
    return counts


def _names(
    tally: Tally, feature: Feature, column: KnownColumn, detail: Detail, salt: str | None
) -> dict[int, str]:
    """By position in the tally. They are in order of name, so that hashes show no order."""
    sizes = tally.sizes
    largest_first = np.argsort(-sizes, kind="stable")
    if detail is Detail.PERIOD:
        least = max(_SMALLEST_NAMED * tally.total, _FEWEST_ROWS_TO_NAME)
        largest_first = largest_first[: min(_MOST_NAMED, np.count_nonzero(sizes >= least))]
    values = zip(largest_first.tolist(), tally.values[largest_first].tolist(), strict=True)
    spelled = {k: value_name(value, feature.sql.type) for k, value in values}
    if detail is Detail.PERIOD:  # text that is a date moves on, so it is not worth keeping
        kept = {k: disguised(n, salt) for k, n in spelled.items() if not ISO_DATE.fullmatch(n)}
    else:
        names, known = {k: disguised(n, salt) for k, n in spelled.items()}, set(column.values)
        kept = {k: name for k, name in names.items() if name in known}
        if detail is Detail.AGAINST_BASELINE:
            kept |= next(({k: name} for k, name in names.items() if name not in known), {})
    return dict(sorted(kept.items(), key=lambda item: item[1]))


def _bucket_starts(tally: Tally, column: KnownColumn, detail: Detail) -> list[int]:
    if detail is not Detail.PERIOD:
        bins = pinned_bins(column)
        if bins.groups is not None:  # it had no values, or is new
            return []
        return [*(np.flatnonzero(np.diff(bins.place(tally))) + 1).tolist()]
    if len(tally.values) <= _BUCKETS:
        return [*range(1, len(tally.values))]
    # A common value stands alone, and no bucket spans an empty range, so little is blurred.
    is_common = (tally.sizes >= tally.n.sum() / _BUCKETS / 2) & (tally.values == tally.highs)
    common = np.flatnonzero(is_common)
    gaps = wide_gaps(_finite(tally.values), _finite(tally.highs))
    tails = tally.sizes.cumsum().searchsorted(_TAILS * tally.sizes.sum()) + (_TAILS > 0.5)
    others = np.concatenate([common, common + 1, gaps, tails])
    starts = {*quantile_cuts([tally], _BUCKETS)[0], *others.tolist()}
    return sorted(starts - {0, len(tally.values)})


def _finite(values: np.ndarray) -> Floats:
    """As doubles that JSON can hold."""
    return values.astype(np.float64).clip(-_LARGEST, _LARGEST)


def _median(tally: Tally) -> float | None:
    if not len(up_to := tally.sizes.cumsum()):
        return None
    middle = int(np.searchsorted(up_to, up_to[-1] / 2))
    return float(_finite(tally.values[middle : middle + 1])[0])


def _placeholders(tally: Tally, feature: Feature, column: KnownColumn) -> float:
    # A column that was empty is read as it is today, whatever its type was.
    is_read_alike = (feature.sql.wire_type == "text") == (column.type in CATEGORIES)
    if not (column.is_date and is_read_alike and len(tally.values)):
        return 0.0
    rows = tally.sizes[are_placeholders(tally.values, tally.highs, column.type)].sum()
    return float(rows / (tally.total - tally.missing.sum()))
