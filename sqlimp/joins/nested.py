"""The nested values of a related table, which are opened before it is joined."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from sqlimp.common.definitions import Definition
from sqlimp.common.errors import SqlimpError
from sqlimp.common.related import Field, Related
from sqlimp.common.schema import T
from sqlimp.common.settings import Settings
from sqlimp.joins.side import Side
from sqlimp.joins.tables import Table, blamed_on, own_names
from sqlimp.sources.added_inputs import Unmade
from sqlimp.sources.additions import Additions
from sqlimp.sources.nested.interest import Interest
from sqlimp.sources.nested.opening import open_nested
from sqlimp.sources.nested.reader import typed_as


def with_all_fields(table: Table, settings: Settings) -> tuple[Table, list[str]]:
    """For a new join. It also gives notes."""
    additions = Additions.to(table.source)
    interest = Interest(None, own_names(settings.exclude, table.name), mentions="", items=())
    with blamed_on(table.name):
        notes = open_nested(additions, table.source.columns, replace(settings, derive=()), interest)
    opened = replace(table, source=additions.applied(table.source))
    return opened, [f"In the related table '{table.name}': {note}" for note in notes]


def knowing_its_fields(related: Related, table: Table) -> Related:
    """`table` has all its fields."""
    fields = (
        Field(each.name, next(iter(each.inputs)), each.piece)
        for each in table.source.definitions
        if each.piece and each.name in related.names_read
    )
    return replace(related, fields=tuple(fields))


def with_stored_fields(theirs: Side, wanted: Sequence[Related]) -> Side:
    """With those that the `wanted` columns read."""
    additions = Additions(theirs.relation, theirs.columns, theirs.dialect, theirs.engine)
    additions.expected = definitions = _definitions(f for each in wanted for f in each.fields)
    for each in definitions:
        assert each.piece
        try:
            additions.add_stored(each, None if theirs.engine else typed_as(each.piece.type))
        except Unmade as error:
            raise SqlimpError(f"The related table {theirs.title} has {error}.") from None
    return replace(theirs, relation=additions.relation, columns=additions.columns)


def _definitions(fields: Iterable[Field]) -> list[Definition]:
    return [
        Definition(each.name, {each.column: T.UNSUPPORTED}, piece=each.piece)
        for each in dict.fromkeys(fields)
    ]
