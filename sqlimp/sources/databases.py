"""Which of a database's rows are meant."""

from collections import Counter
from difflib import get_close_matches

from sqlimp.common.errors import SqlimpError, some
from sqlimp.common.notes import Note, NoteKind
from sqlimp.common.schema import Column
from sqlimp.common.settings import Settings
from sqlimp.engines.base import Engine
from sqlimp.engines.supervision import Supervision
from sqlimp.sources.base import Source
from sqlimp.sql import user
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.text import Sql


def rows_in(engine: Engine, settings: Settings, supervision: Supervision) -> Source:
    table, query = settings.table, settings.query
    if settings.init and not engine.dialect.reads_files:
        raise SqlimpError("--init is only for DuckDB. Leave it out.")
    if engine.relation and (table or query):
        raise SqlimpError("The source is a table already. Leave out --table and --query.")
    if not (engine.relation or table or query):
        names = _tables(engine)
        choices = f" Tables: {some(names, 12)}." if names else ""
        raise SqlimpError(f"Name the rows with --table or --query.{choices}")
    relation, columns = _first_readable(engine, table, query, supervision)
    if repeated := [n for n, uses in Counter(c.name for c in columns).items() if uses > 1]:
        raise SqlimpError(f"Two columns are called '{repeated[0]}'. Rename one in --query.")
    advice = "holds both numbers and text, so it counts as categories. Try --numeric."
    mixed = (column.name for column in columns if column.type_name == "mixed")
    notes = [Note(f"'{name}' {advice}", NoteKind.READING, name) for name in mixed]
    return Source(engine, relation, columns, notes=notes + query_notes(query, engine.dialect))


def query_notes(query: str | None, dialect: Dialect) -> list[Note]:
    if query and user.limits_without_order(query, dialect):
        return [Note("A LIMIT may pick other rows at each scan. Add an ORDER BY.")]
    return []


def _first_readable(
    engine: Engine, table: str | None, query: str | None, supervision: Supervision
) -> tuple[Sql, list[Column]]:
    failures = []
    given = engine.relation
    for relation in [given] if given else user.relations(table, query, engine.dialect):
        try:
            return relation, engine.describe(relation)
        except SqlimpError as error:
            supervision.require_time()
            failures.append(error)
    names = _tables(engine)
    if table and names and table.casefold() not in map(str.casefold, names):
        nearest_first = dict.fromkeys([*get_close_matches(table, names), *names])
        raise SqlimpError(f"{failures[0]} Tables: {some(nearest_first, 8)}.")
    raise failures[0]


def _tables(engine: Engine) -> list[str]:
    try:
        return sorted(engine.answer(engine.listing, "Opening")["name"]) if engine.listing else []
    except SqlimpError:
        return []
