"""The SQL that gives each of the source's rows its columns from one related table.

The source is only ever LEFT JOINed to a step that has one row for each key, or for each key and
time. So its rows neither multiply nor vanish.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from sqlimp.common.related import Related
from sqlimp.joins.aggregates import AGE, Aggregates
from sqlimp.joins.link import TIME, Link, plain_name
from sqlimp.sql.rows import Rows, passed_on, select_from
from sqlimp.sql.text import Sql, compose, join, with_steps

_REMARKS = {
    "rows": "the related table's rows",
    "asked": "each of the source's keys and times, once",
    "pairs": "the related rows that count for each",
    "newest": "with the age of each latest value",
    "summary": "one row for each",
    "lookup": "it must have at most one row for each key",
    "own": "the source's rows",
}


class Joined(NamedTuple):
    steps: dict[str, Sql]
    remarks: dict[str, str]
    select: Sql

    @property
    def relation(self) -> Sql:
        return compose("(\n{rows}\n  ) AS source", rows=with_steps(self.steps, self.select))


@dataclass(frozen=True)
class Statement:
    link: Link
    wanted: Mapping[Sql, Related]  # by their aliases
    # Rows with the same keys and times as the source's. They may lack earlier joins, which an
    # engine would otherwise work out twice.
    asking: Rows
    number: int  # tells this join's names from those of others in the same statement

    def written(self) -> Joined:
        return self._written(self.link.own.rows, self.link.theirs.rows, self.asking)

    def sliced(self, condition: Sql) -> Joined:
        """For only the source's rows that meet a condition on their keys and time."""
        asking, theirs = self.asking.where(condition), self.link.theirs.rows
        for key in self.link.keys:  # or each slice would work on all the related rows
            own = asking.select({"sqlimp_key": key.own})
            theirs = theirs.where(compose("{x} IN (\n{own}\n  )", x=key.theirs, own=own))
        return self._written(self.link.own.rows.where(condition), theirs, asking)

    def over(self, relation: Sql) -> "Statement":
        """With these rows for the source's."""
        return replace(self, link=replace(self.link, own=replace(self.link.own, relation=relation)))

    @property
    def helpers(self) -> dict[str, Sql]:
        """The source's keys and time, which the result has beside its columns."""
        return {f"{name}_{self.number}": x for name, x in self.link.own_outputs.items()}

    def _written(self, own: Rows, theirs: Rows, asking: Rows) -> Joined:
        if self.link.join.is_summarised:
            steps = self._summary(theirs, asking if self.link.is_cut_off else None)
        else:
            steps = {"lookup": self._lookup()}
        relation = compose(
            "{own} AS sqlimp_own\n  LEFT JOIN {related} AS sqlimp_related\n    ON {same}",
            own=self.step("own"),
            related=self.step([*steps][-1]),
            same=join(self._conditions(), "\n    AND "),
        )
        steps["own"] = own.select({"*": Sql("*")} | self.helpers)
        added = {str(alias): self._added(alias, each) for alias, each in self.wanted.items()}
        return Joined(
            {self.step(part): select for part, select in steps.items()},
            {self.step(part): _REMARKS[part] for part in steps},
            Rows(relation).select(passed_on("sqlimp_own.*") | added),
        )

    def step(self, part: str) -> Sql:
        return Sql(f"join{self.number}_{plain_name(self.link.join.name)}_{part}")

    def _conditions(self) -> list[Sql]:
        conditions = []
        for name in self.link.own_outputs:
            sign = "<" if name == TIME and not self.link.join.is_summarised else "="
            conditions.append(Sql(f"sqlimp_related.{name} {sign} sqlimp_own.{name}_{self.number}"))
        return conditions

    def _added(self, alias: Sql, related: Related) -> Sql:
        """No related rows count 0 and sum to 0. Of a row with no time, even that is unknown."""
        x = compose("sqlimp_related.{alias}", alias=alias)
        if related.statistic not in ("count", "sum"):
            return x
        x = compose("COALESCE({x}, 0)", x=x)
        if not self.link.is_cut_off:
            return x
        time = Sql(f"sqlimp_own.{TIME}_{self.number}")
        return compose("CASE WHEN {time} IS NOT NULL THEN {x} END", time=time, x=x)

    def _lookup(self) -> Sql:
        theirs, dialect = self.link.theirs, self.link.theirs.dialect
        outputs = self.link.their_outputs
        for alias, related in self.wanted.items():
            x = dialect.identifier(theirs.column(str(related.column)).stored_name)
            outputs[alias] = compose(dialect.nullable, x=x)
        return self.link.indexed(theirs.rows.select(outputs))

    def _summary(self, theirs: Rows, asking: Rows | None) -> dict[str, Sql]:
        link = self.link
        aggregates, groups = Aggregates(link, [*self.wanted.values()]), [*link.own_outputs]
        outputs = passed_on(*groups)
        for alias, related in self.wanted.items():
            outputs[alias] = compose(link.own.dialect.nullable, x=aggregates.of(related))
        steps = {"rows": theirs.select(link.their_outputs | aggregates.values)}
        if asking:
            places = [Sql(place) for place in range(1, len(groups) + 1)]
            steps["asked"] = asking.select(link.own_outputs, places)
        if asking or link.times:
            steps["pairs"] = self._pairs([*aggregates.values], is_asked=bool(asking))
        if aggregates.newest:
            steps["newest"] = select_from(self.step("pairs"), passed_on("*") | aggregates.newest)
        return steps | {"summary": select_from(self.step([*steps][-1]), outputs, groups)}

    def _pairs(self, values: list[str], is_asked: bool) -> Sql:
        link = self.link
        rows = Rows(compose("{rows} AS related", rows=self.step("rows")))
        outputs = {str(name): Sql(f"related.{name}") for name in (*link.key_names, *values)}
        if is_asked:
            template = "{asked} AS asked\n  JOIN {rows} ON {same}"
            same = link.same_keys("related", "asked")
            rows = Rows(compose(template, asked=self.step("asked"), rows=rows.relation, same=same))
        if link.is_cut_off:
            rows = replace(rows, conditions=(Sql(f"related.{TIME} < asked.{TIME}"),))
            outputs |= {TIME: Sql(f"asked.{TIME}"), AGE: Sql(f"asked.{TIME} - related.{TIME}")}
        elif link.times:
            outputs[AGE] = Sql(f"-related.{TIME}")
        return rows.select(outputs)
