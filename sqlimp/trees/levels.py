"""Counts every column at every open node of a level, in the same scans."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from sqlimp.common.errors import SqlimpError
from sqlimp.common.schema import ColumnType
from sqlimp.counting.core import count_parted
from sqlimp.counting.decoding import CHANGED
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
from sqlimp.trees.model import Node, Test
from sqlimp.trees.routing import picker

# A statement is planned over all the columns below it, so a wide table is counted in slices.
_AXES_AT_ONCE = 300
_FEW_AXES = 64
_KEEP_ORDER = "SET GLOBAL preserve_insertion_order = {}"


class Levels:
    """A column's tally has a part for each node, and positions on its axis for values.

    An amount has one class, and its sums are standardised in each node.
    """

    def __init__(
        self, dataset: Dataset, target: Target, axes: list[Axis], is_local: bool, large: bool
    ) -> None:
        """A large table in sqlimp's own DuckDB has its keys computed once, into a copy."""
        target = replace(target, classes=(0,)) if target.amount else target
        copy = is_local and large
        self._axes, self._target = axes, target.read_as(Sql("class"), stored=copy)
        self._names = {axis.feature.name: Sql(f"axis{index}") for index, axis in enumerate(axes)}
        number = Sql("0") if target.amount else target.class_number()
        outputs = {str(self._names[axis.feature.name]): axis.key.sql for axis in axes}
        outputs["class"] = narrowed(number, len(target.classes)) if is_local else number
        outputs |= {"amount": target.column.sql.value} if target.amount else {}
        if copy:
            dataset, outputs = copied(dataset, outputs, "keys"), passed_on(*outputs)
        self._dataset, self._outputs = dataset, outputs
        # Where each statement counts a few keys, it should read a narrow table of only its rows.
        self._store_levels = is_local and (large or len(axes) > _FEW_AXES)
        self._column_sql = {
            a.feature.name: ColumnSql(dataset.dialect, ColumnType.WHOLE, a.key.wire_type, name)
            for name, a in zip(self._names.values(), axes, strict=True)
        }

    def root(self) -> tuple[Node, list[PartedTally]]:
        counts = self._axes[0].tally.cells().class_counts(self._axes[0].tally.classes)
        if amount := self._target.amount:
            root = Node(plain_counts(counts.sum(keepdims=True)), mean=float(amount.centre))
            return root, self._around_means(root, {}, [root])
        return Node(plain_counts(counts)), [_as_one_part(axis.tally) for axis in self._axes]

    def below(
        self,
        root: Node,
        tests: dict[int, Test],
        parents: list[Node],
        above: list[PartedTally],
        opened: list[Node],
    ) -> list[PartedTally]:
        """A parent's largest child is not counted: it has what the others leave."""
        if self._target.amount:  # what a wild value left of a sum would be rounding
            return self._around_means(root, tests, opened)
        place = {id(node): index for index, node in enumerate(opened)}
        heirs = [place.get(id(node.largest), -1) if node.children else -1 for node in parents]
        counted = [
            (child, place.get(id(child), -1), heir)
            for node, heir in zip(parents, heirs, strict=True)
            for largest in node.children and [node.largest]
            for child in node.children
            if child is not largest and (heir >= 0 or id(child) in place)
        ]
        nodes, places, their_heirs = zip(*counted, strict=True)
        found = [*above]
        for k, tally in self._count(root, tests, nodes):
            found[k] = _moved(above[k], heirs) + _moved(tally, places) - _moved(tally, their_heirs)
            if found[k].n.min(initial=0) < 0:
                raise SqlimpError(CHANGED)
        return found

    def _around_means(
        self, root: Node, tests: dict[int, Test], nodes: list[Node]
    ) -> list[PartedTally]:
        found: dict[int, PartedTally] = {}

        def totals() -> Floats:
            found.update(self._count(root, tests, nodes))
            return means.totals_of(found[0], found[0].part, len(nodes))

        means.settle(nodes, totals, means.unit_of(self._target))
        return [means.standardised(found.pop(k)) for k in range(len(self._axes))]

    def _count(
        self, root: Node, tests: dict[int, Test], nodes: Sequence[Node]
    ) -> Iterator[tuple[int, PartedTally]]:
        routed, target = picker(root, self._column_sql, tests), self._target
        added = {"node": routed({id(node): Sql(index) for index, node in enumerate(nodes)})}
        common = ["class"]
        if target.amount:
            added["centred"] = means.centred(Sql("amount"), routed, nodes, target)
            common.append("amount")
            target = replace(target, amount_sql=Sql("centred"))
        tested = [self._names[test.column] for test in tests.values()]
        for first in range(0, len(self._axes), _AXES_AT_ONCE):
            axes = self._axes[first : first + _AXES_AT_ONCE]
            names = [self._names[axis.feature.name] for axis in axes]
            read = {name: self._outputs[name] for name in (*names, *tested, *common)}
            outputs = passed_on(*names, "class")
            dataset = copied(copied(self._dataset, read, None), outputs | added, None)
            dataset = dataset.where(Sql("node IS NOT NULL"), sum(node.rows for node in nodes))
            if self._store_levels:
                outputs |= passed_on(*added) | {"node": Sql("CAST(node AS SMALLINT)")}
                # Keeping the order of filtered rows makes the copy a third slower.
                dataset.engine.answer(_KEEP_ORDER.format("false"), "Preparing")
                dataset = copied(dataset, outputs, "level")
                dataset.engine.answer(_KEEP_ORDER.format("true"), "Preparing")
            keys = [
                replace(axis.key, sql=name, most_values=len(axis.keys) + 1)
                for name, axis in zip(names, axes, strict=True)
            ]
            for k, values, tally in count_parted(dataset, keys, target, Sql("node"), len(nodes)):
                yield first + k, _on_axis(axes[k], values, tally)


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
