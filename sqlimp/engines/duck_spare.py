"""Keeps one DuckDB for the next call, since opening it takes longer than ranking a small table.

Only one that is as good as new is kept: it has no table, secret, setting or file of the last call.
"""

import re
from collections import deque
from contextlib import suppress

import duckdb

_spare: deque[duckdb.DuckDBPyConnection] = deque(maxlen=1)
# At these values it has no thread of its own, so the program can still fork.
_ASLEEP = {"threads": 1, "async_threads": 0}
_CREATES = re.compile(r"\s*CREATE (?:OR REPLACE )?(TABLE|VIEW) (\w+) AS\b")
_CHANGES_ONLY_TABLES = re.compile(r"\s*(WITH|SELECT|FROM|DESCRIBE|INSERT|DELETE|DROP)\b")


class Traces:
    """What one call leaves in a DuckDB."""

    def __init__(self, are_lasting: bool) -> None:
        self.are_lasting = are_lasting  # so it cannot serve another call
        self.keeps_footers = True  # of the Parquet files that it reads
        self._kinds: dict[str, str] = {}  # of the tables and views that it made

    def see(self, statement: str) -> None:
        if created := _CREATES.match(statement):
            self._kinds[created[2]] = created[1]
        elif not _CHANGES_ONLY_TABLES.match(statement):
            self.are_lasting = True
        if self.keeps_footers and "parquet" in statement:
            self.are_lasting = True

    def remove_from(self, connection: duckdb.DuckDBPyConnection) -> None:
        for name, kind in self._kinds.items():
            connection.execute(f"DROP {kind} IF EXISTS {name}")
        if not self.keeps_footers:
            connection.execute("SET GLOBAL parquet_metadata_cache = true")


def keep(connection: duckdb.DuckDBPyConnection, traces: Traces) -> None:
    """Its cursors must be closed, since they hold the frames."""
    traces.remove_from(connection)
    for name, value in _ASLEEP.items():
        with suppress(duckdb.CatalogException):  # async_threads came with DuckDB 2
            connection.execute(f"SET GLOBAL {name} = {value}")
    _spare.append(connection)


def take() -> duckdb.DuckDBPyConnection | None:
    try:
        connection = _spare.pop()
    except IndexError:
        return None
    for name in _ASLEEP:
        with suppress(duckdb.CatalogException):
            connection.execute(f"RESET GLOBAL {name}")
    return connection
