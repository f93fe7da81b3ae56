"""Histories and their verdicts, in two tables of PostgreSQL or SQLite.

A history is saved with its verdicts in one short transaction, and only if its revision is still the
one that was read. Each step has a connection of its own, so none lies idle while rows are counted.
"""

import sqlite3
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sqlimp.common.errors import SqlimpError, first_line
from sqlimp.engines import postgres
from sqlimp.engines.supervision import Supervision
from sqlimp.engines.urls import Url
from sqlimp.quality.stored.store import Saved, Store
from sqlimp.quality.stored.verdict_rows import COLUMNS, VerdictRows

VERSION = 1  # of the two tables. A history has its own, in its text.
_BUSY_SECONDS = 60
_MAKING_TABLES = 0x73716C696D70  # the number of an advisory lock
_TABLES = (
    "CREATE TABLE IF NOT EXISTS sqlimp_histories (table_name TEXT PRIMARY KEY,"
    " version INTEGER NOT NULL, revision BIGINT NOT NULL, history TEXT NOT NULL)",
    "CREATE TABLE IF NOT EXISTS sqlimp_verdicts"
    f" ({', '.join(f'{name} {kind}' for name, kind in COLUMNS.items())})",
    "CREATE INDEX IF NOT EXISTS sqlimp_verdicts_by_period ON sqlimp_verdicts (table_name, period)",
)
_READ = "SELECT version, revision, history FROM sqlimp_histories WHERE table_name = ?"
_ADD = "INSERT INTO sqlimp_histories VALUES (?, ?, 1, ?) ON CONFLICT DO NOTHING"
_REPLACE = (
    "UPDATE sqlimp_histories SET history = ?, revision = revision + 1"
    " WHERE table_name = ? AND revision = ?"
)
_DROP_VERDICTS = (
    "DELETE FROM sqlimp_verdicts WHERE table_name = ? AND period = ? AND (row_count IS NULL) = ?"
)
_ADD_VERDICT = (
    f"INSERT INTO sqlimp_verdicts ({', '.join(COLUMNS)}) VALUES ({', '.join('?' for _ in COLUMNS)})"
)


class _InDatabase(Store):
    _mark: str  # stands for a parameter
    _begin: str
    _has_tables: str
    _before_making: tuple[str, ...] = ()

    @abstractmethod
    def _connect(self) -> Any:
        """With no transaction but those that are begun by a statement."""

    @abstractmethod
    def _cause(self, error: Exception) -> str: ...

    def _names(self) -> list[str]:
        with self._cursor() as cursor:
            return [name for (name,) in cursor.execute("SELECT table_name FROM sqlimp_histories")]

    def _read(self, name: str) -> Saved | None:
        with self._cursor() as cursor:
            for version, revision, text in cursor.execute(self._sql(_READ), [name]).fetchall():
                if version > VERSION:
                    raise SqlimpError(
                        f"The tables in '{self.shown}' are from a newer sqlimp. Upgrade sqlimp."
                    )
                return Saved(text.encode(), str(revision))
        return None

    def _write(self, name: str, text: str, over: Saved | None, verdicts: list[VerdictRows]) -> bool:
        run_at = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}"
        with self._cursor() as cursor:
            cursor.execute(self._begin)
            if over:
                cursor.execute(self._sql(_REPLACE), [text, name, int(over.revision)])
            else:
                cursor.execute(self._sql(_ADD), [name, VERSION, text])
            if not cursor.rowcount:
                return False
            latest = {(name, each.period, each.row_count is None): each for each in verdicts}
            cursor.executemany(self._sql(_DROP_VERDICTS), [*latest])
            rows = (row for each in latest.values() for row in each.rows(name, run_at))
            cursor.executemany(self._sql(_ADD_VERDICT), rows)
            cursor.execute("COMMIT")
        return True

    def _sql(self, statement: str) -> str:
        return statement.replace("?", self._mark)

    @contextmanager
    def _cursor(self) -> Iterator[Any]:
        """What was not committed is undone at its end."""
        try:
            with closing(self._connect()) as connection, closing(connection.cursor()) as cursor:
                # It asks first, since even IF NOT EXISTS needs the right to make tables.
                if not cursor.execute(self._has_tables).fetchall():
                    for statement in (self._begin, *self._before_making, *_TABLES, "COMMIT"):
                        cursor.execute(statement)
                yield cursor
        except SqlimpError:
            raise
        except Exception as error:
            raise SqlimpError(
                f"Cannot keep the history in '{self.shown}': {self._cause(error)}."
            ) from None


class InPostgres(_InDatabase):
    _mark = "%s"
    # At a stricter level, a write that comes second would be an error.
    _begin = "BEGIN ISOLATION LEVEL READ COMMITTED"
    _has_tables = (
        "SELECT 1 FROM pg_tables WHERE schemaname = current_schema()"
        " AND tablename IN ('sqlimp_histories', 'sqlimp_verdicts') HAVING count(*) = 2"
    )
    _before_making = (f"SELECT pg_advisory_xact_lock({_MAKING_TABLES})",)

    def __init__(self, shown: str, url: Url) -> None:
        super().__init__(shown)
        self._url = url

    def _connect(self) -> Any:
        connection = postgres.connect(self._url, needed_by="--history")
        connection.prepare_threshold = None  # a pooler may not keep prepared statements
        return connection

    def _cause(self, error: Exception) -> str:
        return Supervision(print, secrets=self._url.secrets).masked(postgres.cause_of(error))


class InSQLite(_InDatabase):
    path: Path
    _mark = "?"
    _begin = "BEGIN IMMEDIATE"
    _has_tables = (
        "SELECT 1 FROM sqlite_master WHERE name IN ('sqlimp_histories', 'sqlimp_verdicts')"
        " GROUP BY type HAVING count(*) = 2"
    )

    def __init__(self, shown: str, path: str) -> None:
        super().__init__(shown)
        self.path = Path(path).expanduser().absolute()

    def _connect(self) -> Any:
        return sqlite3.connect(self.path, timeout=_BUSY_SECONDS, isolation_level=None)

    def _cause(self, error: Exception) -> str:
        return first_line(error)
