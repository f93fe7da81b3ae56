"""The SQL that takes a row to its node: one CASE for growing, scoring, predicting and export."""

from collections.abc import Callable, Mapping

from sqlimp.common.schema import Value
from sqlimp.sql.text import Sql, case, join
from sqlimp.sql.values import ColumnSql
from sqlimp.trees.model import Model, Node, Test

# Nested CASEs test each row less often, but SQLite's parser takes only so many.
NESTING = 8

_Arms = list[tuple[dict[object, Sql], Sql]]


def route(
    root: Node,
    column_sql: Mapping[str, ColumnSql],
    outcome: Callable[[Node], Sql | None],
    nesting: int = NESTING,
    tests: Mapping[int, Test] | None = None,
) -> Sql:
    """The outcome of the first node on a row's way that has one, else NULL.

    The largest child comes last and needs no test, so it takes whatever passes no other.
    `tests` replaces the nodes' own, by their id.
    """

    def arms(node: Node, nesting: int) -> _Arms:
        if (own := outcome(node)) or not node.children:
            return [({}, own or Sql("NULL"))]
        found: _Arms = []
        largest = node.largest
        for child in node.children:
            test = tests[id(child)] if tests else child.test
            if child is largest or test is None:
                continue
            below = arms(child, max(nesting - 1, 0))
            below = [({}, closed(below))] if nesting else below
            # A later bound on the same side makes an earlier one needless.
            side = id(test) if test.missing else (test.column, test.operator)
            passes = {side: test.condition(column_sql[test.column].type).sql(column_sql)}
            found += [(passes | more, then) for more, then in below]
        found += arms(largest, nesting)
        while len(found) > 1 and found[-2][1] == found[-1][1]:
            del found[-2]
        return found

    def closed(found: _Arms) -> Sql:
        whens = [(join(tests.values(), " AND "), then) for tests, then in found[:-1]]
        return case(whens, found[-1][1], margin=0)

    return closed(arms(root, nesting))


def picker(
    root: Node, column_sql: Mapping[str, ColumnSql], tests: Mapping[int, Test] | None = None
) -> Callable[[Mapping[int, Sql]], Sql]:
    """Writes the route to outcomes that are given by their nodes' ids."""
    return lambda by_id: route(root, column_sql, lambda node: by_id.get(id(node)), tests=tests)


def lookups(
    model: Model, column_sql: Mapping[str, ColumnSql]
) -> dict[str, tuple[Sql, list[Value]]]:
    """For each column that `predict` adds: the SQL for a row's leaf, and each leaf's value."""
    leaves = model.root.leaves()
    number = picker(model.root, column_sql)({id(leaf): Sql(k) for k, leaf in enumerate(leaves)})
    outcomes = [*map(model.outcomes, leaves)]
    return {name: (number, [each[name] for each in outcomes]) for name in outcomes[0]}
