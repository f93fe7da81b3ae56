"""Where SQL that is written out finds a table: in its database, in its file, or in a copy."""

import os
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from sqlimp.common.errors import SqlimpError
from sqlimp.common.schema import Column, T
from sqlimp.engines.duck import DUCKDB, DuckDB
from sqlimp.engines.supervision import Supervision
from sqlimp.joins.side import Side
from sqlimp.sources.base import Source
from sqlimp.sources.copies import columns_in, own_reader
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.text import Sql, compose, join

_USUAL_NULLS = "nullstr = ['', 'NA', 'N/A', 'NULL']"


@dataclass(frozen=True)
class Place:
    """It holds no engine, so that a result can keep it after the run."""

    table: str  # its name, or the one that a copy of it is expected to have
    dialect: Dialect
    columns: list[Column]
    relation: Sql | None = None  # in its own database, where it is known by a name or a query
    query: str | None = None
    path: str = ""
    files: tuple[Path, ...] = ()
    # Of a text file, the columns that are used and their sum of hashes, as sqlimp read them.
    used: tuple[Column, ...] = ()
    checksum: str | None = None

    @classmethod
    def of_files(
        cls, table: str, path: object, source: Source, names: Collection[str], query: str | None
    ) -> "Place":
        """Or of a frame. `names` are the columns that the SQL will read."""
        place = cls(table, source.dialect, source.columns, query=query)
        if not (isinstance(path, str | os.PathLike) and (reader := own_reader(path, source.files))):
            return place
        place = replace(place, path=os.fspath(path), files=tuple(source.files))
        if reader.startswith("read_parquet"):
            return place
        used = tuple(column for column in source.columns if column.name in names)
        checksum = source.engine.row(_checksum(source.relation, used), "Reading")["checksum"]
        return replace(place, used=used, checksum=checksum)

    def side(self, dialect: Dialect) -> tuple[Side, str | None]:
        """With a remark, if it is a copy."""
        from sqlimp.sql import user  # sqlglot is slow to import

        title = f"'{self.table}'"
        if self.relation and dialect.name == self.dialect.name:
            return Side(title, self.relation, self.columns, dialect), None
        if dialect.reads_files and (reader := self._agreeing_reader()):
            return Side(title, reader, self.columns, dialect), None
        columns = columns_in(self.columns, dialect)
        if self.relation and self.query:
            query = user.translated(self.query, self.dialect, dialect)
            return Side(title, user.relations(None, query, dialect)[0], columns, dialect), None
        relation = self._queried(user.relations(self.table, None, dialect)[0], dialect)
        remark = f"It expects a table called {self.table}."
        return Side(title, relation, columns, dialect), None if self.relation else remark

    def _agreeing_reader(self) -> Sql | None:
        """One with which plain DuckDB reads the same values as sqlimp did."""
        readers = (self._queried(each, DUCKDB) for each in self._readers())
        if self.checksum is None:
            return next(readers, None)
        with closing(DuckDB(Supervision(lambda _: None, None))) as trial:
            for reader in readers:
                with suppress(SqlimpError):
                    found = trial.row(_checksum(reader, self.used), "Trying the statement")
                    if found["checksum"] == self.checksum:
                        return reader
        return None

    def _readers(self) -> Iterator[Sql]:
        """The plainest first."""
        types = join(
            compose("{name}: {type}", name=DUCKDB.literal(c.name), type=DUCKDB.literal(c.type_name))
            for c in self.used
        )
        typed = compose("types = {{{types}}}", types=types)
        for options in ([], [typed], [Sql(_USUAL_NULLS)], [typed, Sql(_USUAL_NULLS)]):
            if self.path and (reader := own_reader(self.path, [*self.files], options)):
                yield reader

    def _queried(self, rows: Sql, dialect: Dialect) -> Sql:
        if not self.query:
            return rows
        from sqlimp.sources.queries import query_over, row_names  # sqlglot is slow to import
        from sqlimp.sql import user

        query = user.translated(self.query, self.dialect, dialect)
        return query_over(rows, [], query, dialect, row_names(self.path))


def _checksum(relation: Sql, columns: Collection[Column]) -> Sql:
    names = [DUCKDB.identifier(c.stored_name) for c in columns if c.type is not T.UNSUPPORTED]
    values = join([Sql(1), *names, *(compose("typeof({x})", x=name) for name in names)])
    template = "SELECT CAST(COALESCE(SUM(hash({values})), 0) AS VARCHAR) AS checksum FROM {rows}"
    return compose(template, values=values, rows=relation)
