"""Counts every column at every open node of a level, in the same scans."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sqlimp.common.errors import SqlimpError
from sqlimp.common.schema import ColumnType
from sqlimp.counting.answers import CHANGED
from sqlimp.counting.core import count_parted
from sqlimp.dataset.copies import copied, narrowed
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.target import Target
from sqlimp.sql.rows import passed_on
from sqlimp.sql.text import Sql
from sqlimp.sql.values import ColumnSql
from sqlimp.stats.arrays import Floats, Values, plain_counts
from sqlimp.stats.parted import PartedTally
from sqlimp.stats.tally import Tally
from sqlimp.trees import means
from sqlimp.trees.axes import Axis
from sqlimp.trees.nodes import Node, Test
from sqlimp.trees.routes import Router

# A statement is planned over all the columns below it, so a wide table is counted in slices.
_AXES_AT_ONCE = 300
_FEW_AXES = 64
_KEEP_ORDER = "SET GLOBAL preserve_insertion_order = {}"


class Level(NamedTuple):
    """A column's tally has a part for each node, and positions on its axis for values.

    An amount has one class, and its sums are standardised in each node.
    """

    nodes: list[Node]
    tallies: list[PartedTally]  # by column


class _Counted(NamedTuple):
    """A child to count. Places are among the next level's nodes, with -1 for one that is closed."""

    node: Node
    place: int
    largest_siblings_place: int


class Levels:
    """A CASE gives each row its open node, which is the part for the counting core."""

    def __init__(
        self, dataset: Dataset, target: Target, axes: list[Axis], is_local: bool, large: bool
    ) -> None:
        """A large table in sqlimp's own DuckDB has its keys computed once, into a copy."""
        target = replace(target, classes=(0,)) if target.amount else target
        copy = is_local and large
        self._axes, self._target = axes, target.read_as(Sql("class"), stored=copy)
        self._names = {axis.name: Sql(f"axis{index}") for index, axis in enumerate(axes)}
        number = Sql("0") if target.amount else target.class_number()
        outputs = {str(self._names[axis.name]): axis.key.sql for axis in axes}
        outputs["class"] = narrowed(number, len(target.classes)) if is_local else number
        outputs |= {"amount": target.column.sql.value} if target.amount else {}
        if copy:
            dataset, outputs = copied(dataset, outputs, "keys"), passed_on(*outputs)
        self._dataset, self._outputs = dataset, outputs
        # Where each statement counts a few keys, it should read a narrow table of only its rows.
        self._store_levels = is_local and (large or len(axes) > _FEW_AXES)
        self._column_sql = {
            a.name: ColumnSql(dataset.dialect, ColumnType.WHOLE, a.key.wire_type, name)
            for name, a in zip(self._names.values(), axes, strict=True)
        }

    def top(self) -> Level:
        """The root."""
        counts = self._axes[0].tally.cells().class_counts(self._axes[0].tally.classes)
        if amount := self._target.amount:
            root = Node(plain_counts(counts.sum(keepdims=True)), mean=float(amount.centre))
            return self._around_means([root], Router(root, self._column_sql, {}))
        return Level([Node(plain_counts(counts))], [_as_one_part(a.tally) for a in self._axes])

    def below(self, above: Level, opened: list[Node], root: Node, tests: dict[int, Test]) -> Level:
        """`opened` are children of the nodes `above`. `tests` are on the axes' keys.

        A parent's largest child is not counted: it has what the others leave.
        """
        router = Router(root, self._column_sql, tests)
        if self._target.amount:  # what a wild value left of a sum would be rounding
            return self._around_means(opened, router)
        places = {id(node): index for index, node in enumerate(opened)}
        heirs = [places.get(id(node.largest), -1) if node.children else -1 for node in above.nodes]
        counted = [each for parent in above.nodes for each in _to_count(parent, places)]
        nodes, own_places, taken_from = zip(*counted, strict=True)
        tallies = [*above.tallies]
        for k, tally in self._count(nodes, router):
            inherited = _moved(above.tallies[k], heirs)
            tallies[k] = inherited + _moved(tally, own_places) - _moved(tally, taken_from)
            if tallies[k].n.min(initial=0) < 0:
                raise SqlimpError(CHANGED)
        return Level(opened, tallies)

    def _around_means(self, nodes: list[Node], router: Router) -> Level:
        found: dict[int, PartedTally] = {}

        def totals() -> Floats:
            found.update(self._count(nodes, router))
            return means.totals_of(found[0], found[0].part, len(nodes))

        means.settle(nodes, totals, means.unit_of(self._target))
        return Level(nodes, [means.standardised(found.pop(k)) for k in range(len(self._axes))])

    def _count(self, nodes: Sequence[Node], router: Router) -> Iterator[tuple[int, PartedTally]]:
        """Each axis's position and tally, in any order."""
        target = self._target
        added = {"node": router.position_among(nodes)}
        needed = [*(self._names[test.column] for test in (router.tests or {}).values()), "class"]
        if target.amount:
            added["centred"] = means.centred(Sql("amount"), router, nodes, target)
            needed.append("amount")
            target = replace(target, amount_sql=Sql("centred"))
        rows = sum(node.rows for node in nodes)
        for first in range(0, len(self._axes), _AXES_AT_ONCE):
            axes = self._axes[first : first + _AXES_AT_ONCE]
            names = [self._names[axis.name] for axis in axes]
            dataset = self._open_rows(names, needed, added, rows)
            keys = [
                replace(axis.key, sql=name, most_values=len(axis.keys) + 1)
                for name, axis in zip(names, axes, strict=True)
            ]
            for k, values, tally in count_parted(dataset, keys, target, Sql("node"), len(nodes)):
                yield first + k, _on_axis(axes[k], values, tally)

    def _open_rows(
        self, names: list[Sql], needed: list[str], added: dict[str, Sql], rows: float
    ) -> Dataset:
        """The rows that reach a node: these axes, and what is `added` from the `needed` columns."""
        read = {name: self._outputs[name] for name in (*names, *needed)}
        outputs = passed_on(*names, "class")
        dataset = copied(copied(self._dataset, read, None), outputs | added, None)
        dataset = dataset.where(Sql("node IS NOT NULL"), rows)
        if not self._store_levels:
            return dataset
        outputs |= passed_on(*added) | {"node": Sql("CAST(node AS SMALLINT)")}
        # Keeping the order of filtered rows makes the copy a third slower.
        dataset.engine.answer(_KEEP_ORDER.format("false"), "Preparing")
        dataset = copied(dataset, outputs, "level")
        dataset.engine.answer(_KEEP_ORDER.format("true"), "Preparing")
        return dataset


def _to_count(parent: Node, places: dict[int, int]) -> list[_Counted]:
    """Its smaller children that are open, or all of them if the largest is."""
    if not parent.children:
        return []
    largest = parent.largest
    return [
        _Counted(child, places.get(id(child), -1), places.get(id(largest), -1))
        for child in parent.children
        if child is not largest and (id(largest) in places or id(child) in places)
    ]


def _on_axis(axis: Axis, values: Values, tally: PartedTally) -> PartedTally:
    found = np.searchsorted(axis.keys, values).clip(max=len(axis.keys) - 1)
    if (axis.keys[found] != values).any():
        raise SqlimpError(CHANGED)
    positions = np.append(found, len(axis.keys))[tally.values]
    return replace(tally, values=positions, highs=positions)


def _as_one_part(tally: Tally) -> PartedTally:
    [absent] = tally.missing.nonzero()
    position = np.append(tally.index, np.full(len(absent), len(tally.values)))
    label, n = np.append(tally.label, absent), np.append(tally.n, tally.missing[absent])
    return PartedTally.of_cells(0 * position, position, label, n, tally.classes)


def _moved(tally: PartedTally, nodes: Sequence[int]) -> PartedTally:
    """With each part at another node, or left out for -1."""
    part = np.take(nodes, tally.part)
    return replace(tally, part=part).where(part[tally.index] >= 0)
