"""A figure beside the limits that it was held to, as a history keeps it for plots."""

import math

import msgspec

from sqlimp.common.schema import ColumnType
from sqlimp.quality.summary import Summary
from sqlimp.stats.bins import Bins

_SHARE_DIGITS = 6


class Part(msgspec.Struct, frozen=True, omit_defaults=True):
    """One bin of a column: a category, or the numbers over `low` and up to `high`."""

    words: str  # they follow the column's name, as in "is over 800"
    category: str | None = None
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, bins: Bins, position: int, words: str) -> "Part":
        if bins.groups is not None:
            is_named = position < len(bins.groups)
            return cls(words, str(bins.groups[position][0]) if is_named else None)
        ends = [None, *map(float, bins.thresholds()), None]
        return (
            cls(words, None, *ends[position : position + 2]) if ends[position + 1 :] else cls(words)
        )

    def share_in(self, summary: Summary) -> float | None:
        """Of its values. The bin of all other values cannot be found again in another period."""
        cuts = tuple(cut for cut in (self.low, self.high) if cut is not None)
        if not summary.known or (self.category is None and not cuts):
            return None
        if self.category is not None:
            return summary.shares.get(self.category, 0.0)
        rows = summary.by_bin(Bins(ColumnType.REAL, cuts, special=("",)))
        return float(rows[int(self.low is not None)] / summary.known)


class Reading(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True):
    kind: str  # `reports/figures.py` says what each kind is
    value: float
    low: float | None = None  # None where there is no limit on that side
    high: float | None = None
    part: Part | None = None  # that it is the share of

    @property
    def is_finite(self) -> bool:
        return all(map(math.isfinite, (self.value, self.low or 0, self.high or 0)))

    def to_store(self) -> "Reading":
        low, high = (x if x is None else _short(x) for x in (self.low, self.high))
        return Reading(self.kind, _short(self.value) or 0.0, low, high, self.part)


def _short(number: float) -> float:
    """A large mean keeps its digits, since its limits may differ only in the last of them."""
    digits = _SHARE_DIGITS + max(int(math.log10(max(abs(number), 1))), 0)
    return float(f"{number:.{min(digits, 17)}g}")
