"""Which files DuckDB opens for a user's SQL. Its own log says so, however the SQL names them."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import duckdb

from sqlimp.common import files_read

# The first of these starts the log, so it is set last.
_LOG_OF_FILES = {
    "enable_logging": True,
    "enabled_log_types": "FileSystem",
    "logging_mode": "ENABLE_SELECTED",
    "logging_level": "TRACE",
}
_OPENED = """SELECT DISTINCT json_extract_string(message, '$.path') FROM system.main.duckdb_logs
WHERE type = 'FileSystem' AND contains(message, '"OPEN"')"""
# Extensions read other kinds of database by themselves, and a lender's were opened before.
_ATTACHED = "SELECT path FROM duckdb_databases()"


@contextmanager
def noting_files(connection: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """Tells `files_read` of them. A lent connection gets its own settings back."""
    with connection.cursor() as cursor, ExitStack() as undo:
        with suppress(duckdb.Error):  # a lender may have locked the settings
            _start_log(cursor, undo)
        with files_read.asking(partial(_files, cursor)):
            yield


def _start_log(cursor: duckdb.DuckDBPyConnection, undo: ExitStack) -> None:
    """A log that the lender has started is left as it is."""
    # DuckDB imports pandas for a statement with parameters, so these have none.
    asked = ", ".join(f"current_setting('{name}')" for name in _LOG_OF_FILES)
    before = dict(zip(_LOG_OF_FILES, cursor.execute(f"SELECT {asked}").fetchall()[0], strict=True))
    if before["enable_logging"]:
        return
    if not cursor.execute("FROM system.main.duckdb_logs LIMIT 1").fetchall():
        undo.callback(_try, cursor, "CALL truncate_duckdb_logs()")
    for name, value in reversed(_LOG_OF_FILES.items()):
        cursor.execute(f"SET GLOBAL {name} = '{value}'")
        undo.callback(_try, cursor, f"SET GLOBAL {name} = '{before[name]}'")


def _files(cursor: duckdb.DuckDBPyConnection) -> list[Path]:
    found = (path for each in (_OPENED, _ATTACHED) for (path,) in _try(cursor, each) if path)
    return [Path(os.path.expanduser(path.removeprefix("file://"))) for path in found]


def _try(cursor: duckdb.DuckDBPyConnection, statement: str) -> list[tuple[str]]:
    """After a failure of the database, its own error is the one to show."""
    with suppress(duckdb.Error):
        return cursor.execute(statement).fetchall()
    return []
