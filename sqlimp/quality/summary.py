"""What is kept of one column in some rows. It is small, however many rows there were."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain, repeat
from typing import NamedTuple

import msgspec
import numpy as np

from sqlimp.common.schema import Value
from sqlimp.quality.amounts import Moments
from sqlimp.quality.schema import Schema
from sqlimp.stats.arrays import Floats, Indices, total_by
from sqlimp.stats.bins import Bins
from sqlimp.stats.impurity import TINY
from sqlimp.stats.runs import Runs

# The last two rows of a table of counts. In bins, the values with no name are in the last bin.
# A number's words and codes count as values with no name.
UNNAMED, MISSING = -2, -1
# A column that gives away this share of the target is near to being a leak.
NEAR_LEAK = 0.7
_NEAR = 0.02  # standard deviations
_ROUNDING = 0.005  # of its range, by which the ends of a possible key are moved at most


def _nothing() -> Floats:
    return np.zeros(0)


class Share(NamedTuple):
    value: float
    rows: float  # that it is a share of


def summed(counts: Iterable[Mapping[str, int]]) -> dict[str, int]:
    totals: dict[str, int] = {}
    for each in counts:
        for name, count in each.items():
            totals[name] = totals.get(name, 0) + count
    return totals


class Summary(msgspec.Struct, frozen=True, eq=False, dict=True, omit_defaults=True):
    """`counts` has a row for each name or bucket, then the unnamed values, then the missing.

    Its first column has the unlabelled rows, and the schema's classes follow.
    """

    counts: np.ndarray
    names: list[str] = []  # of categories
    lows: np.ndarray = msgspec.field(default_factory=_nothing)  # of a number's buckets, in order
    highs: np.ndarray = msgspec.field(default_factory=_nothing)
    varies: bool = True  # it has more than one value
    typical: float | None = None  # the median of a number
    # Shares of the rows that have a value.
    repeats: float | None = None  # whose value came before, where that was counted
    commonest: float = 0  # with the commonest value
    placeholders: float = 0  # with a date such as 1970-01-01
    # From a sample of the rows.
    shapes: dict[str, int] = {}  # the rows of text such as `A-9`, and of all others as ""
    hours: list[int] = []  # of a timestamp
    ties: dict[str, Share] = {}  # how far each of some other columns settles this one
    # With a target.
    given_away: float = 0  # the share of its entropy that the column removes, if that is large
    purity: float = 0  # of the rows that come nearest to giving a class away
    scores: dict[str, float | None] = {}  # as `rank` has them, where they were asked for
    flags: list[str] = []
    amount: Moments | None = None  # of a target that is one

    def __post_init__(self) -> None:
        size = len(self.names) + len(self.lows) + 2
        fits = self.counts.ndim == 2 and len(self.counts) == size and self.counts.size
        if not fits or self.lows.shape != self.highs.shape or self.lows.ndim != 1:
            raise ValueError("a column's values do not fit its counts")
        if not self.counts.min() >= 0:
            raise ValueError("a count is below zero")

    @cached_property
    def sizes(self) -> Floats:
        """The rows of each name or bucket."""
        return np.asarray(self.counts[:UNNAMED].sum(axis=1))

    @cached_property
    def known(self) -> float:
        return float(self.counts[:MISSING].sum())

    @property
    def missing(self) -> float:
        return float(sum(self.counts[MISSING].tolist()))

    @cached_property
    def rows(self) -> float:
        return self.known + self.missing

    @cached_property
    def missing_share(self) -> float:
        return self.missing / max(self.rows, TINY)

    @cached_property
    def class_counts(self) -> Floats:
        return np.asarray(self.counts[:, 1:].sum(axis=0))

    @cached_property
    def labelled(self) -> float:
        return float(sum(self.class_counts.tolist()))

    @cached_property
    def shares(self) -> dict[Value, float]:
        """Of the rows that have a value, for the values that stand alone."""
        shares = self.sizes / max(self.known, TINY)
        if self.names:
            return dict(zip(self.names, shares.tolist(), strict=True))
        is_alone = self.lows == self.highs
        return dict(zip(self.lows[is_alone].tolist(), shares[is_alone].tolist(), strict=True))

    @cached_property
    def by_hour(self) -> Floats:
        return np.array(self.hours, np.float64)

    @cached_property
    def ends(self) -> tuple[float, float] | None:
        """The least and the greatest of a number."""
        return (self.lows.item(0), self.highs.item(-1)) if len(self.lows) else None

    @cached_property
    def mean_and_deviation(self) -> Floats:
        """Of a number, roughly."""
        middles = (self.lows / 2 + self.highs / 2).clip(-1e100, 1e100)
        mean = np.average(middles, weights=self.sizes)
        return np.array([mean, np.average((middles - mean) ** 2, weights=self.sizes) ** 0.5])

    def is_like(self, other: "Summary") -> bool:
        """A large table's buckets depend a little on which other rows were counted with it."""
        own, others = (np.append(s.class_counts, [s.known, s.missing]) for s in (self, other))
        size = min(len(own), len(others))
        if not np.allclose(own[-2:], others[-2:], atol=0.5) or self.names != other.names:
            return False
        if not np.allclose(own[: size - 2], others[: size - 2], atol=0.5):
            return False
        if not (len(self.lows) and len(other.lows)):
            return self.sizes.shape == other.sizes.shape and np.allclose(self.sizes, other.sizes)
        return self._is_near(other)

    def _is_near(self, other: "Summary") -> bool:
        """The ends may be rounded. The mean and the median are as sharp as the wider buckets."""
        (mean, deviation), (other_mean, _) = self.mean_and_deviation, other.mean_and_deviation
        near, both = _NEAR * deviation, (self, other)
        ends, other_ends = [(s.lows[0], s.highs[-1]) for s in both]
        reach, other_reach = (np.average(s.highs / 2 - s.lows / 2, weights=s.sizes) for s in both)
        return bool(
            np.allclose(ends, other_ends, rtol=0, atol=near + _ROUNDING * (ends[1] - ends[0]))
            and abs(mean - other_mean) <= near + abs(reach - other_reach)
            and max(s.typical or 0 for s in both) <= near + min(s._highest_median for s in both)
        )

    @property
    def _highest_median(self) -> float:
        """`typical` may be rounded, or only the start of a range. Its bucket ends after both."""
        return float(self.highs[self.highs[:-1].searchsorted(self.typical or 0, "right")])

    def by_bin(self, bins: Bins) -> Floats:
        """The rows of each bin, and last the missing ones."""
        return np.asarray(in_bins([self], bins, self.counts.shape[1] - 1)[0].sum(axis=1))


def in_bins(summaries: Sequence[Summary], bins: Bins, classes: int) -> Floats:
    """By summary, by bin and then missing, and by the unlabelled and so many classes."""
    width, height = classes + 1, bins.count + 1
    rows = Runs.of(each.counts for each in summaries)
    counts = np.concatenate([_widened(each.counts, width) for each in summaries])
    tables = np.zeros((len(summaries), height, width))
    tables[:, UNNAMED], tables[:, MISSING] = (
        counts[rows.ends + UNNAMED],
        counts[rows.ends + MISSING],
    )
    named = Runs(rows.lengths - 2)
    source, table = named.counting_from(rows.firsts), named.owner
    if bins.groups is None:
        bucket, place, shares = _shares_in(bins, summaries)
        table, counts = table[bucket], counts.take(source[bucket], axis=0) * shares[:, None]
    else:
        number: dict[Value | None, int] = {
            value: k for k, group in enumerate(bins.groups) for value in group
        }
        names = chain.from_iterable(
            each.names or repeat(None, len(each.lows)) for each in summaries
        )
        place = np.fromiter(map(number.get, names, repeat(height + UNNAMED)), np.intp)
        counts = counts.take(source, axis=0)
    cells = ((table * height + place) * width)[:, None] + np.arange(width)
    return tables + total_by(cells.ravel(), counts.ravel(), tables.size).reshape(tables.shape)


def _widened(counts: Floats, width: int) -> Floats:
    """With columns for the classes that came later."""
    lacking = width - counts.shape[1]
    return np.hstack([counts, np.zeros((len(counts), lacking))]) if lacking else counts


def _shares_in(bins: Bins, summaries: Sequence[Summary]) -> tuple[Indices, Indices, Floats]:
    """Each bucket with each bin that it reaches, and its share there if it is evenly filled."""
    lows = np.concatenate([each.lows for each in summaries])
    highs = np.concatenate([each.highs for each in summaries])
    cuts = np.array(bins.thresholds(), np.float64)
    first = cuts.searchsorted(lows)
    reached = Runs(np.maximum(cuts.searchsorted(highs) - first, 0) + 1)
    bucket, place = reached.owner, reached.counting_from(first)
    is_cut = np.ones(reached.items, np.bool_)
    is_cut[reached.ends - 1] = False
    [cut], shares = is_cut.nonzero(), np.ones(reached.items)
    shares[cut] = below = (cuts[place[cut]] - lows[bucket[cut]]) / (highs - lows)[bucket[cut]]
    shares[cut + 1] -= below
    return bucket, place, shares


class Slice(msgspec.Struct, eq=False):
    """Some rows of a table: all of them, a group or a period."""

    row_count: int
    columns: dict[str, Summary] = {}  # with the target
    copies: Share | None = None  # of its distinct rows, those that occur again

    def require_fit(self, schema: Schema) -> None:
        for name, summary in self.columns.items():
            if summary.counts.shape[1] > len(schema.classes) + 1:
                raise ValueError(f"the classes of '{name}' are not the target's")
