"""Cuts a column's tallies down to a summary."""

import sys
from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import cache, partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from sqlimp.common.schema import CATEGORIES, Value, value_name
from sqlimp.dataset.feature import Feature
from sqlimp.quality.placeholders import are_placeholders
from sqlimp.quality.references.pinned import pinned_bins
from sqlimp.quality.schema import ISO_DATE, KnownColumn, disguised
from sqlimp.quality.summary import MISSING, UNNAMED, Summary
from sqlimp.stats.arrays import Flags, Floats, Indices
from sqlimp.stats.cuts import quantile_starts
from sqlimp.stats.drift import are_wide_gaps
from sqlimp.stats.runs import Runs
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


class Sliced(NamedTuple):
    """One column in one slice."""

    rows: Sequence[Rows]
    whole: Tally  # their sum


class _Kept(NamedTuple):
    """The names or buckets that stand for a tally's values."""

    row_of: Indices  # in a summary's counts, for each value
    names: list[str]
    lows: Floats = np.zeros(0)
    highs: Floats = np.zeros(0)
    median: float | None = None


def condensed(
    slices: Sequence[Sliced],
    feature: Feature,
    column: KnownColumn,
    detail: Detail,
    salt: str | None,
) -> list[Summary]:
    """A summary for each."""
    wholes = [each.whole for each in slices]
    if feature.categorical:
        spell = cache(partial(value_name, column_type=feature.sql.type))
        found = [_named(whole, _names(whole, spell, column, detail, salt)) for whole in wholes]
    else:
        buckets = iter(_buckets([whole for whole in wholes if len(whole.values)], column, detail))
        found = [next(buckets) if len(whole.values) else _named(whole, {}) for whole in wholes]
    return [
        Summary(
            _counts(rows, whole, kept),
            kept.names,
            kept.lows,
            kept.highs,
            varies=len(whole.values) > 1 or whole.value_count() > 1 or not whole.exact,
            typical=kept.median,
            placeholders=_placeholders(whole, feature, column),
        )
        for (rows, whole), kept in zip(slices, found, strict=True)
    ]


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


def _counts(rows: Sequence[Rows], whole: Tally, kept: _Kept) -> Floats:
    width, row_of = max(max(each.places) for each in rows) + 1, kept.row_of
    counts = np.zeros((len(kept.names) + len(kept.lows) + 2, width))
    for tally, places in rows:
        own_rows = row_of if tally is whole else row_of[whole.highs.searchsorted(tally.values)]
        columns = np.array(places)
        cells = (own_rows * width)[tally.index] + columns[tally.label]
        np.add.at(counts.ravel(), cells, tally.n)  # along one axis it is many times quicker
        if len(tally.folded.n):
            np.add.at(counts[UNNAMED], columns, tally.folded.class_counts(len(places)))
        if tally.special:
            np.add.at(counts[UNNAMED], columns[tally.special.label], tally.special.n)
        np.add.at(counts[MISSING], columns, tally.missing)
    return counts


def _named(tally: Tally, names: dict[int, str]) -> _Kept:
    row_of = np.full(len(tally.values), UNNAMED)
    row_of[[*names]] = np.arange(len(names))
    return _Kept(row_of, [*names.values()])


def _names(
    tally: Tally,
    spell: Callable[[Value], str],
    column: KnownColumn,
    detail: Detail,
    salt: str | None,
) -> dict[int, str]:
    """By position in the tally. They are in order of name, so that hashes show no order."""
    sizes = tally.sizes
    largest_first = (-sizes).argsort(stable=True)
    if detail is Detail.PERIOD:
        least = max(_SMALLEST_NAMED * tally.total, _FEWEST_ROWS_TO_NAME)
        largest_first = largest_first[: min(_MOST_NAMED, np.count_nonzero(sizes >= least))]
    values = map(spell, tally.values[largest_first].tolist())
    spelled = dict(zip(largest_first.tolist(), values, strict=True))
    if detail is Detail.PERIOD:  # text that is a date moves on, so it is not worth keeping
        kept = {k: disguised(n, salt) for k, n in spelled.items() if not ISO_DATE.fullmatch(n)}
    else:
        names, known = {k: disguised(n, salt) for k, n in spelled.items()}, set(column.values)
        kept = {k: name for k, name in names.items() if name in known}
        if detail is Detail.AGAINST_BASELINE:
            kept |= next(({k: name} for k, name in names.items() if name not in known), {})
    return dict(sorted(kept.items(), key=itemgetter(1)))


def _buckets(tallies: list[Tally], column: KnownColumn, detail: Detail) -> list[_Kept]:
    """Of numbers that have values."""
    if not tallies:
        return []
    numbers = _Numbers(tallies)
    values = numbers.runs
    if detail is Detail.PERIOD:
        is_start = numbers.own_starts()
    elif (bins := pinned_bins(column)).groups is None:
        is_start = np.concatenate([np.diff(bins.place(each), prepend=0) != 0 for each in tallies])
    else:  # it had no values, or is new
        is_start = np.zeros(values.items, np.bool_)
    is_start[values.firsts] = True
    [firsts], bucket_of = is_start.nonzero(), is_start.cumsum()
    buckets = values.among(firsts)
    row_of = bucket_of - values.spread(bucket_of[values.firsts])
    lows, highs = numbers.lows[firsts], numbers.highs[np.append(firsts[1:], values.items) - 1]
    medians = numbers.lows[numbers.reaching(np.array([0.5]))].ravel().tolist()
    own = zip(values.slices, buckets.split(lows), buckets.split(highs), medians, strict=True)
    return [_Kept(row_of[place], [], low, high, median) for place, low, high, median in own]


class _Numbers:
    """The values of many tallies, end to end."""

    def __init__(self, tallies: list[Tally]) -> None:
        self._histograms = [each.sizes for each in tallies]
        self.runs, self._sizes = Runs.of(self._histograms), np.concatenate(self._histograms)
        self._up_to = [each.cumsum() for each in self._histograms]
        self._rows = np.array([each[-1] for each in self._up_to])
        lows = np.concatenate([each.values for each in tallies])
        highs = np.concatenate([each.highs for each in tallies])
        self.lows, self.highs, self._is_one_value = _finite(lows), _finite(highs), lows == highs

    def reaching(self, shares: Floats) -> Indices:
        """By tally and share, the value at which that share of its rows is reached."""
        wanted = zip(self._up_to, self._rows[:, None] * shares, strict=True)
        places: Indices = np.array([up_to.searchsorted(rows) for up_to, rows in wanted])
        return places + self.runs.firsts[:, None]

    def own_starts(self) -> Flags:
        """A common value stands alone, and no bucket spans an empty range, so little is blurred."""
        runs, lows, highs = self.runs, self.lows, self.highs
        is_start = runs.flags(quantile_starts(self._histograms, _BUCKETS))
        is_common = (self._sizes >= runs.spread(self._rows / _BUCKETS / 2)) & self._is_one_value
        is_start |= is_common | runs.spread(runs.lengths <= _BUCKETS)
        ranges = runs.spread(highs[runs.ends - 1] - lows[runs.firsts])
        is_start[1:] |= is_common[:-1] | are_wide_gaps(lows[1:] - highs[:-1], ranges[1:])
        tails = self.reaching(_TAILS) + (_TAILS > 0.5)
        is_start[tails[tails < runs.items]] = True
        return is_start


def _finite(values: np.ndarray) -> Floats:
    """As doubles that JSON can hold."""
    return values.astype(np.float64).clip(-_LARGEST, _LARGEST)


def _placeholders(tally: Tally, feature: Feature, column: KnownColumn) -> float:
    # A column that was empty is read as it is today, whatever its type was.
    is_read_alike = (feature.sql.wire_type == "text") == (column.type in CATEGORIES)
    if not (column.is_date and is_read_alike and len(tally.values)):
        return 0.0
    rows = tally.sizes[are_placeholders(tally.values, tally.highs, column.type)].sum()
    return float(rows / (tally.total - tally.missing.sum()))
