"""A SELECT that builds added columns from the tables themselves, for people to read and run."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from sqlimp.common.definitions import Definition, needed_for, source_inputs
from sqlimp.common.names import find_stored
from sqlimp.common.related import Join, Related
from sqlimp.common.schema import Column
from sqlimp.common.settings import Settings
from sqlimp.dataset.choice import filtered
from sqlimp.joins.attacher import Attacher
from sqlimp.joins.nested import with_stored_fields
from sqlimp.joins.places import Place
from sqlimp.joins.side import Side
from sqlimp.joins.statement import Statement
from sqlimp.joins.tables import Table, Tables
from sqlimp.sources.additions import LONGEST_ALIAS, Additions
from sqlimp.sources.base import Source
from sqlimp.sources.copies import columns_in, table_name
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.text import Sql, commented, compose, join, with_steps


@dataclass
class Writer:
    """The venue for joins that are written out. Without `steps`, each is a subquery."""

    dialect: Dialect
    places: Mapping[str, Place]  # by the joins' names
    steps: dict[str, Sql] | None = None
    remarks: dict[str, str] = field(default_factory=dict)  # on the steps
    comments: list[str] = field(default_factory=list)  # on the whole

    def own(self, relation: Sql, columns: list[Column]) -> Side:
        return Side("the source", relation, columns, self.dialect)

    def theirs(self, join: Join, wanted: Sequence[Related]) -> Side:
        return with_stored_fields(self.side_of(self.places[join.name]), wanted)

    def side_of(self, place: Place) -> Side:
        side, comment = place.side(self.dialect)
        self.comments += [comment] if comment and comment not in self.comments else []
        return side

    def relation(self, statement: Statement) -> Sql:
        joined = statement.written()
        if self.steps is None:
            return joined.relation
        name = statement.step("done")
        self.steps |= joined.steps | {name: joined.select}
        self.remarks |= joined.remarks
        return name


def related_places(tables: Tables, definitions: Sequence[Definition]) -> dict[str, Place]:
    read: dict[str, set[str]] = {}
    for related in filter(None, (each.related for each in definitions)):
        read.setdefault(related.join.name, set()).update(related.names_read)
    return {name: _place_of(tables.opened[name], names) for name, names in read.items()}


def _place_of(table: Table, names: set[str]) -> Place:
    source = table.source
    if table.in_database:
        relation = source.relation if table.location else None
        return Place(table.location or table.name, source.dialect, source.columns, relation)
    copy = table_name(table.location) if table.location else table.name
    return Place.of_files(copy, table.location, source, names, None)


@dataclass(frozen=True)
class Export:
    own: Place
    related: dict[str, Place]
    definitions: list[Definition]
    columns: list[Column]  # the source's, with those that the definitions add
    where: str | None

    @classmethod
    def of(
        cls, tables: Tables, source: Source, names: Collection[str], where: str | None
    ) -> "Export":
        """For SQL that reads the columns `names`, in the rows that meet a condition."""
        by = filtered(source.relation, source.columns, source.dialect, Settings(where=where)).by
        used = {*names, *(c.name for c in source.columns if c.stored_name.casefold() in by)}
        definitions = needed_for(used, source.definitions)
        used |= {*source_inputs(definitions), *(each.name for each in definitions)}
        found, settings = tables.source, tables.settings
        if tables.are_files:
            path = tables.origin if found.files else None
            own = Place.of_files(_copy_name(tables), path, found, used, settings.query)
        else:
            relation = found.relation if settings.table or settings.query else None
            name = settings.table or _copy_name(tables)
            own = Place(name, found.dialect, found.columns, relation, settings.query)
        kept = used | find_stored(used, [each.name for each in found.columns])
        columns = [each for each in source.columns if each.name in kept]
        return cls(own, related_places(tables, definitions), definitions, columns, where)

    @property
    def keys(self) -> list[str]:
        """The source's columns by which rows were joined, which also tell its rows apart."""
        joins = (each.related.join for each in self.definitions if each.related)
        return [*dict.fromkeys(name for each in joins for name in each.own_columns)]

    def select(
        self, dialect: Dialect, title: str, names: Sequence[str], more: Sequence[Sql] = ()
    ) -> Sql:
        """Of the keys, the columns `names`, and `more` that is computed from those it reads."""
        writer = Writer(dialect, self.related, steps={}, comments=[title])
        own = writer.side_of(self.own)
        additions = Additions(own.relation, own.columns, dialect)
        like = {each.name: each for each in columns_in(self.columns, dialect)}
        Attacher(additions, writer).add_stored(self.definitions, like)
        where = self.where and additions.translated(self.where, self.columns, self.own.dialect)
        rows, _ = filtered(additions.relation, additions.columns, dialect, Settings(where=where))
        listed = [
            _output(additions.input_column(n), dialect) for n in dict.fromkeys([*self.keys, *names])
        ]
        outputs = join([*listed, *more], ",\n  ")
        final = compose("SELECT\n  {outputs}\nFROM {rows}", outputs=outputs, rows=rows.relation)
        for condition in rows.conditions:
            final = compose("{select}\nWHERE {condition}", select=final, condition=condition)
        whole = with_steps(writer.steps, final, writer.remarks) if writer.steps else final
        return Sql(commented(writer.comments) + whole)


def _copy_name(tables: Tables) -> str:
    return table_name(str(tables.origin) if tables.source.files else None)


def _output(column: Column, dialect: Dialect) -> Sql:
    """Under its own name, as far as the engine allows."""
    x, name = dialect.identifier(column.stored_name), column.name
    if dialect.has_plain_outputs and not re.fullmatch(r"\w+", name):
        name = re.sub(r"\W+", "_", name)
    elif name.casefold() == column.stored_name.casefold() or len(name.encode()) > LONGEST_ALIAS:
        return x
    return compose("{x} AS {name}", x=x, name=dialect.identifier(name))
