"""Values that are computed from one another, in SQL that grows no faster than their number.

A value is written out inside those that use it, while that stays short. Past that it gets a step of
its own, and later ones use its name.
"""

from collections.abc import Iterable
from typing import NamedTuple

from sqlimp.common.errors import SqlimpError
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.rows import Rows
from sqlimp.sql.text import Sql, compose, select_list, with_steps

# A step costs little in a relation, but turns an exported CASE into a subquery.
_LONGEST_IN_RELATION, _LONGEST_IN_EXPORT = 250, 2000
_DEEPEST = 20
# An engine may copy an operand itself, as for NULLIF, so only plain arithmetic is nested deeply.
_DEPTH_OF_OTHER_SQL = 5
LONGEST_WITHOUT_STEPS = 50_000


class _Value(NamedTuple):
    sql: Sql
    depth: int


class Steps:
    def __init__(self, dialect: Dialect, relation: Sql | None, prefix: str) -> None:
        """Without a `relation`, the values are for an expression in someone else's SELECT."""
        self._dialect, self._relation, self._prefix = dialect, relation, prefix
        self._closed: list[dict[str, Sql]] = []
        self._open: dict[str, _Value] = {}

    def add(self, alias: Sql, sql: Sql, uses: Iterable[Sql], is_arithmetic: bool) -> None:
        below = max((self._open[each].depth for each in uses if each in self._open), default=0)
        self._open[alias] = _Value(sql, below + (1 if is_arithmetic else _DEPTH_OF_OTHER_SQL))

    def make_room_for(self, uses: Iterable[Sql]) -> None:
        """Before a value that uses these is written."""
        used = [self._open[each] for each in uses if each in self._open]
        longest = max((len(each.sql) for each in used), default=0)
        limit = _LONGEST_IN_EXPORT if self._relation is None else _LONGEST_IN_RELATION
        if self._relation is None and not self._dialect.has_steps_in_expressions:
            if longest > LONGEST_WITHOUT_STEPS:
                raise SqlimpError(
                    f"The added columns repeat each other too often for one {self._dialect.name}"
                    " expression. Use predict, or compute them in a view and train on that."
                )
        elif longest > limit or any(each.depth >= _DEEPEST for each in used):
            self._closed.append(self._outputs())
            self._open = {}

    def value_of(self, alias: Sql) -> Sql:
        return self._open[alias].sql if alias in self._open else alias

    def rows(self) -> Sql:
        """The relation with every value as a column."""
        return self._relation_of([*self._closed, self._outputs()] if self._open else self._closed)

    def rows_below(self) -> Sql:
        """The relation that `value_of` gives SQL for."""
        return self._relation_of(self._closed)

    def enclosed(self, x: Sql) -> Sql:
        """An expression that uses `value_of`, made to stand alone."""
        if not self._closed:
            return x
        return compose("({x})", x=self._select(self._closed, {"sqlimp_value": x}))

    def _outputs(self) -> dict[str, Sql]:
        return {alias: value.sql for alias, value in self._open.items()}

    def _relation_of(self, steps: list[dict[str, Sql]]) -> Sql:
        if not steps:
            return self._relation or Sql("")
        rows = self._select(steps[:-1], {"*": Sql("*")} | steps[-1])
        return compose("(\n{rows}\n  ) AS source", rows=rows)

    def _select(self, steps: list[dict[str, Sql]], final: dict[str, Sql]) -> Sql:
        named, below = dict[str, Sql](), self._relation
        for number, step in enumerate(steps, 1):
            if below is None:
                select = compose("  SELECT{outputs}", outputs=select_list(step, 4))
            else:
                select = Rows(below).select({"*": Sql("*")} | step)
            below = Sql(f"{self._prefix}_{number}")
            named[below] = compose(self._dialect.fence, x=select)
        last = Rows(below or Sql("")).select(final)
        return with_steps(named, last) if named else last
