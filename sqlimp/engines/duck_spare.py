"""Keeps one DuckDB for the next call, since opening it takes longer than ranking a small frame.

Only one that is as good as new is kept: it has no table, secret, setting or file of the last call.
"""

import re
from collections import deque
from contextlib import suppress

import duckdb

_spare: deque[duckdb.DuckDBPyConnection] = deque(maxlen=1)
# At these values it has no thread of its own, so the program can still fork.
_ASLEEP = {"threads": 1, "async_threads": 0}


def leaves_no_trace(statement: str) -> bool:
    """Whether it only reads, and from no file, of which DuckDB would remember the footer."""
    is_query = re.match(r"\s*(WITH|SELECT|DESCRIBE)\b", statement)
    return bool(is_query) and "parquet" not in statement


def keep(connection: duckdb.DuckDBPyConnection) -> None:
    """Its cursors must be closed, since they hold the frames."""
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
