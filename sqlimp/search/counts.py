"""Counts every axis within many segments at once. A row's part has a bit for each it is outside."""

from collections import defaultdict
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
from sqlimp.grouping.grouping import Blocks
from sqlimp.search.axes import Axis
from sqlimp.search.moments import Moments, moments_by_value
from sqlimp.search.segment import Segment
from sqlimp.sql.text import Sql, compose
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
    groupings: Sequence[Blocks] = ()  # by which chance is judged between the sides

    @property
    def sides(self) -> int:
        return 2 if self.side else 1

    def count(
        self, keys: Sequence[Key], watched: Sequence[Segment], parts: int
    ) -> Iterator[tuple[int, "Cells"]]:
        """Each key's position and cells, as they arrive."""
        part, is_slow = self._part(watched), bool(watched)
        counted = count_parted(self.dataset, keys, self._plain, part, parts, is_slow)
        for position, values, tally in counted:
            masks = np.asarray(tally.part_values, np.int64)
            moments = moments_by_value(tally)[: len(tally.values)]
            yield position, Cells(values, masks, tally.part, tally.values, moments)

    def count_parts(self, key: Key, watched: Sequence[Segment]) -> tuple["Counts", Values]:
        """With no axis but by block, and with the values that the key took."""
        keys = [key, *map(_key_of, self.groupings)]
        found = dict(self.count(keys, watched, 2 ** min(len(watched) + 1, _PLANNED_BITS)))
        cells = found[0]
        if any(len(each.masks) != len(cells.masks) for each in found.values()):
            raise SqlimpError(CHANGED)
        by_part = Moments(np.array([total_by(cells.part, each) for each in cells.moments.sums]))
        by_block = [
            found[k].dense(found[k].values[found[k].value], blocks.count + 1)
            for k, blocks in enumerate(self.groupings, 1)
        ]
        return Counts([], by_part, cells.sides, cells.members(watched), by_block), cells.values

    def count_sides(self) -> "Counts":
        return self.count_parts(Key("", Sql("0"), "whole"), [])[0]

    def _part(self, watched: Sequence[Segment]) -> Sql:
        """Segments share most of their tests, and each test is made once."""
        bits: dict[Sql, int] = defaultdict(int)
        for k, segment in enumerate(watched, _SIDE_BITS):
            for test in segment.in_order:
                bits[test.sql] |= 1 << k
        dialect = self.dataset.dialect
        # The cast comes first, or some engines would work in 32 bits.
        terms = [compose(dialect.whole, x=self.side or Sql("0"))]
        terms += [compose("CASE WHEN {x} THEN 0 ELSE {bits} END", x=x, bits=bits[x]) for x in bits]
        while len(terms) > 1:  # in pairs, since parsers limit how deep brackets go
            terms = [*terms[2:], compose(dialect.bit_or, a=terms[0], b=terms[1])]
        return terms[0]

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
        return {each: self.masks >> k & 1 == 0 for k, each in enumerate(watched, _SIDE_BITS)}

    def dense(self, places: Indices, width: int) -> Moments:
        """By part and place, from the place of each cell."""
        shape, flat = (len(self.masks), width), self.part * width + places.astype(np.intp)
        sums = [np.bincount(flat, each, shape[0] * width) for each in self.moments.sums]
        return Moments(np.reshape(sums, (-1, *shape)))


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
    by_block: Sequence[Moments] = ()  # for each of the table's groupings: by part and block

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

    def blocks_of(self, grouping: int, parts: Flags) -> Moments:
        """By side and block."""
        return Moments(self.by_side(parts)[:, 0] @ self.by_block[grouping].sums)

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
    return cells.dense(stretch, len(starts))


def _key_of(blocks: Blocks) -> Key:
    return Key(blocks.name, blocks.position, "whole", most_values=blocks.count + 1)
