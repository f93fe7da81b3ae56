"""Counts every axis within many segments at once. A row's part has a bit for each that it is in."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sqlimp.common.errors import SqlimpError
from sqlimp.counting.answers import CHANGED
from sqlimp.counting.core import count_parted
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Key
from sqlimp.dataset.target import Target
from sqlimp.search.axes import Axis
from sqlimp.search.moments import Moments, moments_by_value
from sqlimp.search.segment import Segment
from sqlimp.sql.text import Sql, compose, join
from sqlimp.stats.arrays import Flags, Indices, Values, total_by

MOST_BITS = 50
_SIDE_BITS = 2
_PLANNED_BITS = 12


@dataclass(frozen=True)
class Table:
    """The rows to search, and their outcome: an amount, or else class 1 of two."""

    dataset: Dataset
    target: Target | None
    side: Sql | None = None  # 0 before and 1 after, or 2 for a row that is on both sides

    @property
    def sides(self) -> int:
        return 2 if self.side else 1

    def count(
        self, keys: Sequence[Key], watched: Sequence[Segment], parts: int
    ) -> Iterator[tuple[int, "Cells"]]:
        """Each key's position and cells, as they arrive."""
        bits = [
            compose("CASE WHEN {x} THEN {bit} ELSE 0 END", x=each.sql(), bit=1 << k)
            for k, each in enumerate(watched, _SIDE_BITS)
        ]
        # The cast comes first, or some engines would add up in 32 bits.
        side = compose(self.dataset.dialect.whole, x=self.side or Sql("0"))
        part = join([side, *bits], "\n      + ")
        for position, values, tally in count_parted(self.dataset, keys, self._plain, part, parts):
            masks = np.asarray(tally.part_values, np.int64)
            moments = moments_by_value(tally)[: len(tally.values)]
            yield position, Cells(values, masks, tally.part, tally.values, moments)

    def count_parts(self, key: Key, watched: Sequence[Segment]) -> tuple["Counts", Values]:
        """With no axis, and with the values that the key took."""
        [(_, cells)] = self.count([key], watched, 2 ** min(len(watched) + 1, _PLANNED_BITS))
        by_part = Moments(np.array([total_by(cells.part, each) for each in cells.moments.sums]))
        return Counts([], by_part, cells.sides, cells.members(watched)), cells.values

    def count_sides(self) -> "Counts":
        return self.count_parts(Key("", Sql("0"), "whole"), [])[0]

    @property
    def _plain(self) -> Target:
        """An amount's classes are of no use here."""
        if self.target and not self.target.amount:
            return self.target
        target = self.target or Target.meeting(Sql("1 = 0"), self.dataset.dialect)
        return replace(target, classes=(0,)).read_as(Sql("0"))


class Cells(NamedTuple):
    """One key's rows, by part and value."""

    values: Values  # of the key, ascending
    masks: Values  # of each part
    part: Indices
    value: Indices  # past the last for missing
    moments: Moments

    @property
    def sides(self) -> Indices:
        """Of each part."""
        return np.asarray(self.masks % (1 << _SIDE_BITS), np.intp)

    def members(self, watched: Sequence[Segment]) -> dict[Segment, Flags]:
        """The parts that each has."""
        return {each: self.masks >> k & 1 == 1 for k, each in enumerate(watched, _SIDE_BITS)}


class Stretches(NamedTuple):
    """An axis as it was counted: neighbouring ranges may have been taken together."""

    axis: Axis
    starts: Indices  # the first position of each
    moments: Moments  # by part and stretch

    @property
    def ranges(self) -> int:
        return int(self.starts.searchsorted(self.axis.ranges))


@dataclass(frozen=True)
class Counts:
    columns: list[Stretches]
    by_part: Moments
    side: Indices  # of each part
    members: Mapping[Segment, Flags]  # the parts that each watched segment has

    @classmethod
    def of_whole(cls, axes: Mapping[Axis, Moments]) -> "Counts":
        """Of one side, from counts that were made before."""
        columns = [Stretches(axis, np.arange(axis.size), own[None]) for axis, own in axes.items()]
        return cls(columns, columns[0].moments.summed()[:, 0], np.zeros(1, np.intp), {})

    def sum_over(self, members: Flags) -> Moments:
        """From the parts of several sets of rows: their moments by side and set."""
        return Moments(
            np.einsum("mp,snp->msn", self.by_part.sums, self.by_side(members), optimize=True)
        )

    def sum_by_side(self, by_part: Moments) -> Moments:
        """As one set of rows."""
        return by_part.map(self.by_side(np.ones(1, np.bool_))[:, 0].T)[:, None]

    def by_side(self, members: Flags) -> Flags:
        """From the parts of several sets of rows: their parts by side and set."""
        sides = np.arange(min(self.side.max(), 1) + 1)
        return np.asarray(members & (self.side == sides[:, None, None]))


def count_within(
    table: Table, starts: Mapping[Axis, Indices], watched: Sequence[Segment], parts: int
) -> Counts:
    """`starts` has the stretches to count each axis in, and `parts` is how many to plan for."""
    axes, columns = [*starts], {}
    for position, cells in table.count([axis.key(starts[axis]) for axis in axes], watched, parts):
        axis = axes[position]
        columns[position] = Stretches(axis, starts[axis], _dense(axis, starts[axis], cells))
    if len({each.moments.rows.shape[0] for each in columns.values()}) > 1:
        raise SqlimpError(CHANGED)
    ordered, by_part = [columns[k] for k in range(len(axes))], columns[0].moments.summed()[:, 0]
    return Counts(ordered, by_part, cells.sides, cells.members(watched))


def _dense(axis: Axis, starts: Indices, cells: Cells) -> Moments:
    stretch = axis.stretches_of(cells.values, starts)[cells.value]
    if (stretch < 0).any():
        raise SqlimpError(CHANGED)
    shape = len(cells.masks), len(starts)
    place = cells.part * shape[1] + stretch
    sums = [np.bincount(place, each, shape[0] * shape[1]) for each in cells.moments.sums]
    return Moments(np.reshape(sums, (-1, *shape)))
