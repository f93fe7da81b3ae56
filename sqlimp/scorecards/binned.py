"""A column's bins, as the result lists them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from sqlimp.common.schema import ColumnType, Value, spell
from sqlimp.scorecards.model import ClassRows, Weighted
from sqlimp.sql.conditions import ORDINARY_VALUES, Categories, Range
from sqlimp.sql.labels import shown_value
from sqlimp.sql.singles import as_shown

VALUES_SHOWN = 6
# The usual bound of a strong column, so that the best of weak ones gets no full bar.
STRONG = 0.3
_FEWEST_ROWS, _FEWEST_OF_CLASS = 30, 5


@dataclass(frozen=True)
class Bin:
    """Numbers above `lower` and up to `upper`, or the categories or special value in `values`."""

    label: str
    lower: Value | None
    upper: Value | None
    values: list[Value] | None
    is_missing: bool
    is_rest: bool
    is_special: bool
    row_count: int
    rate: float | None
    weight_of_evidence: float
    weight: float  # the one that is applied


@dataclass(frozen=True)
class BinnedColumn:
    name: str
    information_value: float
    adjusted_information_value: float
    flags: list[str]
    bins: list[Bin]


def binned(column: Weighted, name_range: Callable[[Range], str] = Range.symbols) -> BinnedColumn:
    """The bins for rare, special and missing values are listed only if they have rows."""
    textbook = column.weights_of_evidence.tolist()
    *known, missing = map(_unnamed_bin, column.counts, textbook, column.weights)
    if column.categorical:
        *grouped, rare = known
        bins = [_of_group(*each, column.type) for each in zip(grouped, column.groups, strict=True)]
        if any(column.counts[-2]):
            bins.append(replace(rare, label="(rare values)", is_rest=True))
    else:
        ranges = column.bins.ranges()
        special = [
            replace(_of_group(own, (value,), column.type), is_special=True)
            for own, value in zip(known[len(ranges) :], column.special, strict=True)
            if own.rate is not None
        ]
        bins = [_of_range(*each, name_range) for each in zip(known, ranges, strict=False)]
        if special and len(bins) == 1:
            bins = [replace(bins[0], label=ORDINARY_VALUES)]
        bins += special
    if any(column.counts[-1]):
        bins.append(replace(missing, label="(missing)", is_missing=True))
    values = column.information_value, column.adjusted_information_value
    return BinnedColumn(column.name, *values, column.flags, bins)


def _unnamed_bin(counts: ClassRows, textbook: float, weight: float) -> Bin:
    rows = sum(counts)
    return Bin(
        label="",
        lower=None,
        upper=None,
        values=None,
        is_missing=False,
        is_rest=False,
        is_special=False,
        row_count=round(rows),
        rate=counts.positives / rows if rows else None,
        weight_of_evidence=textbook,
        weight=weight,
    )


def _of_group(unnamed: Bin, group: tuple[Value, ...], column_type: ColumnType) -> Bin:
    label = Categories(column_type, group).words(VALUES_SHOWN)
    values = [spell(shown_value(value, column_type), column_type) for value in group]
    return replace(unnamed, label=label, values=values)


def _of_range(unnamed: Bin, own: Range, name_range: Callable[[Range], str]) -> Bin:
    if own.type is ColumnType.REAL:  # a cut given for 32-bit floats is stored as one
        own = replace(own, low=own.low and as_shown(own.low), high=own.high and as_shown(own.high))
    lower, upper = (None if end is None else spell(end, own.type) for end in (own.low, own.high))
    return replace(unnamed, label=name_range(own), lower=lower, upper=upper)


def is_thin(own: Bin, overall: float) -> bool:
    """Whether it has too few rows, or too few of the rarer class, for its rate to be trusted."""
    rates = overall, own.rate or 0
    rarer = max(rates) if overall < 0.5 else 1 - min(rates)
    return own.row_count < _FEWEST_ROWS or round(own.row_count * rarer) < _FEWEST_OF_CLASS


def full_rate(columns: list[BinnedColumn], overall: float) -> float:
    """The rate that fills a bar, in every column alike. No thin bin may dwarf the others."""
    bins = [each for column in columns for each in column.bins]
    sure = max([overall, *(each.rate or 0 for each in bins if not is_thin(each, overall))])
    highest = max([2 * overall, *(each.rate or 0 for each in bins)])
    return min(highest, 2 * sure, 1)
