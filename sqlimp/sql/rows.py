"""A relation, and a SELECT from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlimp.sql.text import Sql, compose, join, select_list


@dataclass(frozen=True)
class Rows:
    relation: Sql
    conditions: tuple[Sql, ...] = ()
    weight: Sql | None = None
    # Columns that an alias of the same name would hide, as in ClickHouse.
    hidden_by_alias: frozenset[str] = frozenset()
    sampled: bool = False  # the weight is a sample weight, and not a count of rows

    def where(self, condition: Sql) -> "Rows":
        return replace(self, conditions=(*self.conditions, condition))

    def weighted(self, weight: Sql) -> "Rows":
        return replace(self.where(compose("{w} > 0", w=weight)), weight=weight)

    def select_all(self) -> Sql:
        where = " WHERE {conditions}" if self.conditions else ""
        conditions = join(self.conditions, " AND ")
        return compose(
            f"SELECT * FROM {{table}}{where}", table=self.relation, conditions=conditions
        )

    def select(self, outputs: dict[str, Sql], groups: Sequence[Sql] = ()) -> Sql:
        if clashes := self.hidden_by_alias.intersection(outputs):
            suffix = "_" * max(map(len, self.hidden_by_alias))
            safe = {name: name + suffix if name in clashes else name for name in outputs}
            inner = self.select({safe[name]: sql for name, sql in outputs.items()}, groups)
            renamed = {name: Sql(safe[name]) for name in outputs}
            return Rows(compose("(\n{inner}\n  )", inner=inner)).select(renamed)
        clauses = ["  SELECT{outputs}", "  FROM {relation}"]
        if self.conditions:
            clauses.append("  WHERE {conditions}")
        if groups:
            clauses.append("  GROUP BY {groups}")
        return compose(
            "\n".join(clauses),
            outputs=select_list(outputs, 4),
            relation=self.relation,
            conditions=join(self.conditions, " AND "),
            groups=join(groups),
        )


def passed_on(*names: str) -> dict[str, Sql]:
    """Outputs that pass sqlimp's own columns on unchanged."""
    return {name: Sql(name) for name in names}


def select_from(step: str, outputs: dict[str, Sql], groups: Sequence[str] = ()) -> Sql:
    """A SELECT from an earlier step of the same statement."""
    return Rows(Sql(step)).select(outputs, [*map(Sql, groups)])
