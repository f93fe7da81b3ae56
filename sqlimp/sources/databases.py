"""Which of a database's rows are meant."""

from collections import Counter
from dataclasses import replace
from difflib import get_close_matches

from sqlimp.common.errors import SqlimpError, some
from sqlimp.common.notes import Note, NoteKind
from sqlimp.common.settings import Settings
from sqlimp.engines.base import Engine
from sqlimp.engines.supervision import Supervision
from sqlimp.sources.base import Source
from sqlimp.sql import user
from sqlimp.sql.text import Sql


def rows_in(engine: Engine, settings: Settings, supervision: Supervision) -> Source:
    if settings.init and not engine.dialect.reads_files:
        raise SqlimpError("--init is only for DuckDB. Leave it out.")
    _require_named_rows(engine, is_named=bool(settings.table or settings.query))
    if settings.query and user.limits_without_order(settings.query, engine.dialect):
        raise SqlimpError(
            "In --query, a LIMIT may pick other rows at each scan."
            " Put an ORDER BY on a unique column before it."
        )
    given = [engine.relation] if engine.relation else None
    given = given or user.relations(settings.table, settings.query, engine.dialect)
    found = _checked(_first_readable(engine, given, settings.table, supervision))
    return replace(found, sampling=engine.sampling if settings.table else None)


def table_in(engine: Engine, table: str, supervision: Supervision) -> Source:
    """Another table of the source's database."""
    relations = user.relations(table, None, engine.dialect)
    return _checked(_first_readable(engine, relations, table, supervision))


def _checked(found: Source) -> Source:
    if repeated := [n for n, uses in Counter(c.name for c in found.columns).items() if uses > 1]:
        raise SqlimpError(f"Two columns are called '{repeated[0]}'. Rename one in --query.")
    advice = "holds both numbers and text, so it counts as categories. Try --numeric."
    mixed = (column.name for column in found.columns if column.type_name == "mixed")
    notes = [Note(f"'{name}' {advice}", NoteKind.READING, name) for name in mixed]
    return replace(found, notes=notes)


def _require_named_rows(engine: Engine, is_named: bool) -> None:
    """Either the source is a table, or an option names the rows."""
    if engine.relation and is_named:
        raise SqlimpError("The source is a table already. Leave out --table and --query.")
    if not (engine.relation or is_named):
        names = _tables(engine)
        choices = f" Tables: {some(names, 12)}." if names else ""
        raise SqlimpError(f"Name the rows with --table or --query.{choices}")


def _first_readable(
    engine: Engine, relations: list[Sql], table: str | None, supervision: Supervision
) -> Source:
    failures = []
    for relation in relations:
        try:
            return Source(engine, relation, engine.describe(relation))
        except SqlimpError as error:
            supervision.require_time()
            failures.append(error)
    names = _tables(engine)
    if table and names and table.casefold() not in map(str.casefold, names):
        nearest_first = dict.fromkeys([*get_close_matches(table, names), *names])
        raise SqlimpError(f"{failures[0]} Tables: {some(nearest_first, 8)}.")
    raise failures[0]


def _tables(engine: Engine) -> list[str]:
    """For a message: those of the session's own schema come first."""
    try:
        tables = engine.tables() if engine.listing else []
    except SqlimpError:
        return []
    own = sorted(each.name for each in tables if each.is_own)
    return own + sorted(f"{each.place}.{each.name}" for each in tables if not each.is_own)
