"""The SQL that takes a row to its node: one CASE for growing, scoring, predicting and export."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlimp.sql.text import Sql, case, join
from sqlimp.sql.values import ColumnSql
from sqlimp.trees.nodes import Node, Test

# Nested CASEs test each row less often, but SQLite's parser takes only so many.
_NESTING = 8


class _Arm(NamedTuple):
    """One WHEN. A later test takes the place of an earlier one that has the same key."""

    tests: dict[Hashable, Sql]
    then: Sql


@dataclass(frozen=True)
class Router:
    root: Node
    columns: Mapping[str, ColumnSql]
    tests: Mapping[int, Test] | None = None  # in place of the nodes' own, by a node's id

    def position_among(self, nodes: Sequence[Node]) -> Sql:
        return self.case(nodes, [*map(Sql, range(len(nodes)))])

    def case(self, nodes: Sequence[Node], values: Sequence[Sql], nesting: int = _NESTING) -> Sql:
        """The value for whichever of these nodes a row reaches, or else NULL."""
        by_id = dict(zip(map(id, nodes), values, strict=True))
        return _closed(self._arms(self.root, by_id, nesting))

    def _arms(self, node: Node, values: Mapping[int, Sql], nesting: int) -> list[_Arm]:
        """The largest child comes last and needs no test, so it takes whatever passes no other."""
        if id(node) in values or not node.children:
            return [_Arm({}, values.get(id(node), Sql("NULL")))]
        arms, largest = [], node.largest
        for child in node.children:
            test = self.tests[id(child)] if self.tests else child.test
            if child is largest or test is None:
                continue
            below = self._arms(child, values, max(nesting - 1, 0))
            if nesting:
                below = [_Arm({}, _closed(below))]
            own = self._keyed(test)
            arms += [_Arm(own | arm.tests, arm.then) for arm in below]
        arms += self._arms(largest, values, nesting)
        while len(arms) > 1 and arms[-2].then == arms[-1].then:
            del arms[-2]
        return arms

    def _keyed(self, test: Test) -> dict[Hashable, Sql]:
        """A later bound on the same side makes an earlier one needless."""
        key = id(test) if test.missing or test.names_special else (test.column, test.operator)
        return {key: test.condition(self.columns[test.column].type).sql(self.columns)}


def _closed(arms: list[_Arm]) -> Sql:
    *tested, otherwise = arms
    whens = [(join(arm.tests.values(), " AND "), arm.then) for arm in tested]
    return case(whens, otherwise.then, margin=0)
