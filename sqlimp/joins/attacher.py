"""Adds definitions to a relation, whether they are expressions or come from related tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Protocol

from sqlimp.common.definitions import Definition
from sqlimp.common.related import Join, Related
from sqlimp.common.schema import Column, T
from sqlimp.joins.link import Link
from sqlimp.joins.side import Side
from sqlimp.joins.statement import Statement
from sqlimp.sources.added_inputs import Unmade
from sqlimp.sources.additions import Additions
from sqlimp.sql.text import Sql


class Venue(Protocol):
    """Where joins take place: on an engine now, or in SQL that is written out."""

    def own(self, relation: Sql, columns: list[Column]) -> Side: ...

    def theirs(self, join: Join, wanted: Sequence[Related]) -> Side: ...

    def relation(self, statement: Statement) -> Sql:
        """What to read the joined rows from."""


class Attacher:
    def __init__(self, additions: Additions, venue: Venue) -> None:
        self.additions, self._venue = additions, venue
        self._before: list[Side] = []  # the source, as it was before each join

    @property
    def own(self) -> Side:
        return self._venue.own(self.additions.relation, self.additions.columns)

    def narrowest(self, names: Sequence[str]) -> Side:
        """The source's rows, with no more joins than it takes to have these columns."""
        columns = [*map(self.additions.input_column, names)]
        sides = (side for side in self._before if all(each in side.columns for each in columns))
        return next(sides, self.own)

    def add_stored(
        self, definitions: Sequence[Definition], like: Mapping[str, Column] | None = None
    ) -> dict[str, str]:
        """Says why each one that lacks an input was not made."""
        unmade: dict[str, str] = {}
        for join, run in groupby(definitions, lambda each: each.related and each.related.join):
            for batch in [[*run]] if join else ([each] for each in run):
                try:
                    self._add_stored(join, batch, like or {})
                except Unmade as error:
                    causes = (unmade[name] for name in batch[0].inputs if name in unmade)
                    unmade |= dict.fromkeys((each.name for each in batch), next(causes, str(error)))
        return unmade

    def _add_stored(
        self, join: Join | None, batch: list[Definition], like: Mapping[str, Column]
    ) -> None:
        if join is None:
            self.additions.add_stored(batch[0], like.get(batch[0].name))
        elif batch := [each for each in batch if self.additions.free_name(each.name)]:
            own = self.narrowest([*batch[0].inputs])
            wanted = [each.related for each in batch if each.related]
            self.attach(Link.of(join, own, self._venue.theirs(join, wanted)), batch)

    def attach(self, link: Link, definitions: Sequence[Definition]) -> None:
        self._before.append(own := self.own)
        names = (name for each in link.theirs.columns for name in (each.name, *each.places))
        among = frozenset(f"{link.join.name}.{name}" for name in names)
        wanted = {}
        for each in definitions:
            if related := each.related:
                like = replace(_like(related, link.theirs), within=related.within, among=among)
                wanted[self.additions.declare(each, like, _origins(related))] = related
        statement = Statement(replace(link, own=own), wanted, link.own.rows, len(self._before))
        self.additions.start_from(self._venue.relation(statement))


def _like(related: Related, theirs: Side) -> Column:
    if related.statistic == "value":
        return theirs.column(str(related.column))
    is_count = related.result_type is T.WHOLE
    return Column("", related.result_type, "bigint" if is_count else "double")


def _origins(related: Related) -> frozenset[str]:
    """Any summary tells of the same rows as the others, so they share an origin."""
    join = related.join
    columns = [*related.columns, *(["*"] if join.is_summarised else [])]
    return frozenset(f"{join.name}.{column}" for column in columns)
