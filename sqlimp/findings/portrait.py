"""A column's bars, and what they show. Both come from one tally, so they cannot disagree."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sqlimp.common.personal import masked
from sqlimp.counting.columns import Counted
from sqlimp.dataset.target import Target
from sqlimp.findings.pattern import Pattern, Place, Subject, is_item, short
from sqlimp.findings.sentences import line
from sqlimp.output.document import Means, Shares
from sqlimp.scoring.breakdowns import breakdown, has_order, in_bars
from sqlimp.scoring.runs import run_name
from sqlimp.sql.labels import value_label
from sqlimp.stats.arrays import Floats
from sqlimp.stats.direction import Pointer, fewest_rows, point
from sqlimp.stats.impurity import TINY
from sqlimp.stats.sample import as_sample
from sqlimp.stats.significance import means_differ
from sqlimp.stats.tally import Tally


@dataclass(frozen=True)
class Direction:
    """The `rate` of the class `label` in one `group` of rows, beside its rate in all of them.

    For a rise or a fall, `group` is where it starts and `end_group` where it ends. For a peak or a
    dip, it is where the rate turns. The shape is "scattered", with no group, if there is nothing
    simple to say, and "spread" if an amount's mean changes no more than by chance.
    """

    name: str
    shape: str
    text: str
    label: str | None = None
    overall_rate: float | None = None
    group: str | None = None  # None for the missing rows
    row_count: int | None = None
    rate: float | None = None
    end_group: str | None = None
    end_row_count: int | None = None
    end_rate: float | None = None
    # For an amount, these take the place of the rates.
    overall_mean: float | None = None
    mean: float | None = None
    end_mean: float | None = None


class _Table(NamedTuple):
    """A row for each named value or bin, then each special value, then the missing one."""

    sizes: Floats
    sure_rows: Floats
    sums: Floats  # the rows of each class or, for an amount, its sum and its sum of squares


@dataclass(frozen=True)
class Portrait:
    """Nothing is worked out until it is shown, since a wide table has thousands of columns."""

    column: Counted
    target: Target
    with_missing: bool
    whole: str = "overall"  # the rows that it was counted in, in words
    preferred: str | None = None  # of two values, the one to name

    @cached_property
    def bars(self) -> Tally:
        return in_bars(self.column)

    @property
    def ordered(self) -> int:
        """How many of its bars are a number's ranges."""
        return len(self.bars.values) if has_order(self.column) else 0

    @property
    def rows_counted(self) -> str:
        """In words that follow their rate or mean. With --missing drop, it is not the table's."""
        if self.with_missing or not (self.column.tally.missing.any() and self.bars.value_count()):
            return self.whole
        return f"{self.whole.replace('overall', 'in all the rows')} where it is known"

    @cached_property
    def pointer(self) -> Pointer | None:
        found = self._point() if self._rows else None
        if not (found and found.shape == "group" and self.preferred):
            return found
        other, sure_rows = self.only_other(found.main_place), self._table.sure_rows
        is_large = other and sure_rows[other].sum() >= fewest_rows(sure_rows.sum())
        if other and is_large and self._name(other) == self.preferred:
            return replace(found, places=[other])
        return found

    @cached_property
    def pattern(self) -> Pattern:
        column, found = self.column, self.pointer
        nothing = Pattern(column.feature.name, "scattered")
        if column.is_private:
            return replace(nothing, reason="its values look like personal data, and are not shown")
        if self.target.amount and not self._means_differ():
            overall = self._moments[0]
            return replace(nothing, shape="spread", overall=overall, reason=self._on_spread())
        if found is None and not self.ordered:
            reason = "it has many rare values, and none has enough rows to stand out"
            return replace(nothing, reason=reason)
        if found is None or (column.is_finely_cut_time and self._is_one_range(found)):
            step = (
                "period to period" if column.kind == "temporal" else "one small range to the next"
            )
            reason = f"from {step}, {short(self.target.name)} varies in no simple way"
            return replace(nothing, reason=reason)
        subject, overall = self.subject(found.label), self._moments[0]
        return Pattern(
            column.feature.name,
            found.shape,
            subject,
            float(self._totals[found.label] / self._rows) if overall is None else overall,
            tuple(self.place(rows, subject, found.shape != "group") for rows in found.places),
            found.is_uneven,
            self.place(found.beside, subject) if found.beside else None,
            is_time=column.kind == "temporal",
            whole=self.rows_counted,
        )

    def direction(self) -> Direction:
        pattern = self.pattern
        figure = "mean" if self.target.amount else "rate"
        facts: dict[str, Any] = {f"overall_{figure}": pattern.overall}
        places = pattern.places[1:2] if pattern.shape in ("peaks", "dips") else pattern.places
        for prefix, place in zip(("", "end_"), places, strict=False):
            facts |= {f"{prefix}group": place.name, f"{prefix}row_count": place.rows}
            facts[prefix + figure] = place.figure
        label = pattern.subject.class_name if pattern.subject else None
        return Direction(pattern.column, pattern.shape, line(pattern), label, **facts)

    def drawing(self, with_finding: bool) -> Shares | Means:
        """A category that the finding names has a bar, even if it is not among the largest."""
        also = self.pointer.main_place.start if with_finding and self.pointer else None
        drawn = breakdown(self.column, self.bars, self.target, not self.with_missing, also)
        return replace(drawn, whole=self.rows_counted)

    def mean_range(self) -> tuple[float, float] | None:
        """The lowest and the highest mean among the values or bins that have rows enough."""
        sizes, sure_rows, sums = self._table
        [sure] = np.nonzero(sure_rows >= max(fewest_rows(sure_rows.sum()), 1))
        if not (amount := self.target.amount) or len(sure) < 2:
            return None
        low, *_, high = sure[np.argsort(sums[sure, 0] / sizes[sure])]
        return amount.mean(sizes[low], sums[low]), amount.mean(sizes[high], sums[high])

    def subject(self, label: int) -> Subject:
        return Subject(self.target, None if self.target.amount else label, self._moments[1])

    def place(self, rows: range, subject: Subject, may_be_pooled: bool = False) -> Place:
        figure = self.figure(rows, subject)
        each = (self.figure(range(k, k + 1), subject) for k in rows)
        is_pooled = may_be_pooled and len(rows) > 1 and len({*map(subject.written, each)}) > 1
        size = round(self.rows_in(rows))
        return Place(self._name(rows), size, figure, rows.start < self.ordered, is_pooled)

    def rows_in(self, rows: range) -> float:
        return float(self._table.sizes[rows.start : rows.stop].sum())

    def only_other(self, rows: range) -> range | None:
        """The one bar that there is besides these, if there is just one."""
        others = [k for k in self._table.sizes.nonzero()[0].tolist() if k not in rows]
        is_alone = len(others) == 1 and not len(self.bars.folded.n)
        return range(others[0], others[0] + 1) if is_alone else None

    def figure(self, rows: range, subject: Subject) -> float:
        size, sums = self.rows_in(rows), self._table.sums[rows.start : rows.stop].sum(axis=0)
        if self.target.amount:
            return self.target.amount.mean(size, sums)
        return float(sums[subject.label] / size)

    @cached_property
    def _table(self) -> _Table:
        tally = self.bars.flattened()
        counts = tally.table()
        sums = tally.amounts.table() if tally.amounts else counts
        if not self.with_missing:
            counts[-1], sums[-1] = 0, 0
        return _Table(counts.sum(axis=1), as_sample(tally).sure_rows(self.with_missing), sums)

    @cached_property
    def _rows(self) -> float:
        return float(self._class_counts.sum())

    @cached_property
    def _class_counts(self) -> Floats:
        return self.bars.cells(self.with_missing).class_counts(self.bars.classes)

    @cached_property
    def _totals(self) -> Floats:
        """As a row of the table's `sums`, over every value, whether it is named or not."""
        totals = self.bars.amount_totals(self.with_missing) if self.target.amount else None
        return self._class_counts if totals is None else totals

    @cached_property
    def _moments(self) -> tuple[float | None, float | None]:
        return self.target.moments(self._rows, self._totals)

    def _point(self) -> Pointer | None:
        (sizes, sure_rows, sums), usual = self._table, self._totals / self._rows
        if is_item(self.column.feature.name) and "true" in (values := self.bars.values):
            # The rows without a word or an item say little.
            sure_rows = np.where(np.append(values == "true", False), sure_rows, 0)
        if not (amount := self.target.amount):
            return point(sums, sizes, sure_rows, usual, self.ordered, self.target.followed)
        unit = (self._moments[1] or 1) / amount.unit
        means, squares = sums.T / np.maximum(sizes, TINY)
        variances = np.maximum(squares - means**2, 0) / unit**2
        return point(
            sums[:, :1] / unit, sizes, sure_rows, usual[:1] / unit, self.ordered, 0, variances
        )

    def _means_differ(self) -> bool:
        total, squares, fitted = self._totals / self._rows
        share = (fitted - total**2) / (squares - total**2) if self._moments[1] else 0
        values = self.bars.value_count() + bool(self._table.sizes[-1])
        return means_differ(share, values, self._table.sure_rows.sum() / self.column.effect.factor)

    def _on_spread(self) -> str:
        what = short(self.target.name)
        if self.target.wild:
            return f"a few wild values hide what it does to the mean {what}"
        return f"it changes how {what} is spread, but the means differ no more than by chance"

    def _is_one_range(self, found: Pointer) -> bool:
        place = found.main_place
        return found.shape == "group" and len(place) == 1 and place.start < self.ordered

    def _name(self, rows: range) -> str | None:
        column, past = self.column, rows.start - len(self.bars.values)
        if past >= len(column.special):
            return None
        if past >= 0:
            name = value_label(column.special[past], column.feature.sql.type)
        else:
            name = run_name(self.bars, rows, column.feature.sql.type)
        return masked(name) if column.personal else name
