"""SQLite, where a column's type is whatever its values are."""

import os
import re
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from sqlimp.common import files_read
from sqlimp.common.errors import SqlimpError
from sqlimp.common.settings import Settings
from sqlimp.engines.base import Answer, Filled, Types, rows_of
from sqlimp.engines.dbapi import DbApi
from sqlimp.engines.sqlite_arrays import taken, taking
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.rows import Rows
from sqlimp.sql.sampling import Sampling
from sqlimp.sql.text import Sql
from sqlimp.sql.values import WireType

_COLUMNS_AT_ONCE = 500  # an expression may be 1,000 deep
_FIRST_ROWS = 1000
_VERSION = "PRAGMA data_version"  # it changes when another connection commits
_STEPS_BETWEEN_CHECKS = 100_000
# Dates are stored as ISO text. date() returns a valid one unchanged.
_KIND = """group_concat(DISTINCT CASE
    WHEN typeof({x}) <> 'text' THEN typeof({x})
    WHEN {x} NOT GLOB '[0-9][0-9][0-9][0-9]-*' OR julianday({x}) IS NULL THEN 'text'
    WHEN date({x}) = {x} THEN 'date' ELSE 'timestamp' END)"""
# For each type, a quick test that a value leaves the column's type as it is. Numbers sort before
# text, and text before blobs. The plus keeps the column's affinity from converting either side.
_KEEPS_TYPE = {
    "text": "+{x} >= '' COLLATE BINARY AND +{x} < x''",
    "integer": "typeof({x}) = 'integer'",
    "real": "+{x} < '' COLLATE BINARY",
    "date": "+{x} >= '0' COLLATE BINARY AND date({x}) = +{x} COLLATE BINARY",
    "timestamp": "+{x} < x'' AND {x} GLOB '[0-9][0-9][0-9][0-9]-*' AND julianday({x}) IS NOT NULL",
    "mixed": "+{x} < x''",
    "blob": "1",
}
_CHANGES = "CASE WHEN {keeps} THEN 0 ELSE {x} IS NOT NULL END"
_TYPE_OF_KINDS = (
    ({"text"}, "text"),
    ({"integer"}, "integer"),
    ({"integer", "real"}, "real"),
    ({"date"}, "date"),
    ({"date", "timestamp"}, "timestamp"),
    ({"text", "date", "timestamp"}, "text"),
    ({"integer", "real", "text", "date", "timestamp"}, "mixed"),
)
_MICROSECONDS = "CAST(ROUND((julianday({x}) - 2440587.5) * 86400000) AS INTEGER) * 1000"


class SQLite(DbApi):
    title = "SQLite"
    packages = ("sqlite3",)
    any_driver = False
    # It has no hash. Steps of the golden ratio spread the rows evenly.
    sampling = Sampling(
        "SELECT * FROM {table}"
        " WHERE ABS(rowid % 2147483647) * 1327217885 % 2147483647 / 128 < {share}"
    )
    listing = (
        "SELECT 'main' AS place, name, 1 AS own FROM sqlite_master"
        " WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
    )
    foreign_keys = """SELECT k.id AS name, 'main' AS home,
    'main.' || t.name AS child, 'main.' || k.`table` AS parent, k.`from` AS child_column,
    coalesce(k.`to`, (SELECT name FROM pragma_table_info(k.`table`) WHERE pk = k.seq + 1))
      AS parent_column
  FROM sqlite_master AS t, pragma_foreign_key_list(t.name) AS k
  WHERE t.type = 'table' ORDER BY t.name, k.id, k.seq"""
    planning = "EXPLAIN QUERY PLAN"
    scans_to_describe = 1
    groups_slowly = True  # by sorting
    dialect = Dialect(
        "sqlite",
        name_quote="`",  # a misspelt name in double quotes would be read as a string
        double="CAST({x} AS REAL)",
        whole="CAST({x} AS INTEGER)",
        huge="{x}",
        text="CAST({x} AS TEXT)",
        # The comparison turns the text into a number only if all of it is one.
        parse_number="CASE WHEN CAST({x} AS REAL) = {x} THEN CAST({x} AS REAL) END",
        not_nan="{x}",
        infinity="9e999",
        exact_text="({x} COLLATE BINARY)",
        code="(CAST({x} AS TEXT) COLLATE BINARY)",
        boolean="CASE {x} WHEN 0 THEN 'false' WHEN 1 THEN 'true' ELSE CAST({x} AS TEXT) END",
        boolean_number="{x}",
        days="CAST(julianday({x}) - 2440587.5 AS INTEGER)",
        microseconds=_MICROSECONDS,
        instant_microseconds=_MICROSECONDS,
        time_microseconds="CAST(ROUND((julianday({x}) - 2451544.5) * 86400000) AS INTEGER) * 1000",
        hour="strftime('%H', {x})",
        weekday="(strftime('%w', {x}) + 6) % 7 + 1",
        month="strftime('%m', julianday({x}))",
        in_utc="{x}",
        date_literal=None,
        timestamp_literal=None,
        instant_literal=None,
        numbers="CROSS JOIN (SELECT column1 AS feature FROM (VALUES {values})) AS features",
        whole_sum="TOTAL({x})",  # its SUM would fail past 64 bits
        greatest="MAX",
        least="MIN",
        scatter="sqlimp_crc32(CAST({text} AS BLOB)) % {limit}",
        boolean_texts=("1", "0"),
        dates_can_be_invalid=True,
        joins_by_index=True,
        own_schema="main",
        fence="{x} LIMIT -1 OFFSET 0",
        has_steps_in_expressions=True,
    )
    _twin: "SQLite | None" = None  # a second connection to the same snapshot, for a second core

    def open(self, settings: Settings) -> None:
        has_two_cores = (settings.threads or os.cpu_count() or 1) > 1
        file = self._origin.stat() if self._owned and has_two_cores else None
        super().open(settings)
        if file:
            self.call(lambda: self._open_twin(file), "Connecting")
        attached = self.call(lambda: self._execute("PRAGMA database_list").rows, "Opening")
        files_read.add(Path(file) for _, _, file in attached if file)

    def _open_twin(self, file: os.stat_result) -> None:
        """The twin is kept only if nobody commits, or replaces the file, between the snapshots."""
        twin = SQLite(self._supervision, self._origin)
        with suppress(sqlite3.Error, OSError):
            twin._connection = twin._connect(self._origin)
            twin._execute("PRAGMA busy_timeout = 0")
            before = twin._execute(_VERSION).rows
            self._execute(_VERSION)  # the first read of its transaction
            twin._begin()
            is_unchanged = twin._execute(_VERSION).rows == before
            if is_unchanged and os.path.samestat(file, self._origin.stat()):
                self._twin = twin
                return
        twin.close()

    def scans_at_once(self, rows: Rows) -> int:
        return 2 if self._twin and self.scans_cheaply(rows) else 1

    def close(self) -> None:
        try:
            super().close()
        finally:
            if self._twin:
                self._twin.close()

    def stream_arrays(
        self, select: Sql, types: Mapping[str, WireType]
    ) -> Iterator[dict[str, Filled]]:
        statement = taking(select, types)
        return self._streamed(statement, taken(self._connection, statement, types))

    def _connect(self, path: Path) -> Any:
        uri = f"{path.absolute().as_uri()}?mode=ro"
        return sqlite3.connect(uri, uri=True, check_same_thread=False)

    def _is_cheap(self, plan: str) -> bool:
        return bool(re.fullmatch(r".* SCAN (?!.*VIRTUAL).*", plan))

    def _types(self, relation: str) -> Types:
        names = [name for name, _ in super()._types(relation)]
        columns = [*map(self.dialect.identifier, names)]
        groups = self.shared_out(columns, Rows(Sql(relation)), _COLUMNS_AT_ONCE)
        types = map(_type_of, self._kinds(groups, relation))
        booleans = self._declared_booleans(relation)
        for name, type_name in zip(names, types, strict=True):
            yield name, "boolean" if name in booleans and type_name == "integer" else type_name

    def _kinds(self, groups: list[Sequence[Sql]], relation: str) -> list[set[str]]:
        """Past the first rows, only those that may change a column's type get a close look."""

        def kinds_in(rows: list[str]) -> list[list[set[str]]]:
            statements = [*map(_kinds_statement, groups, rows)]
            return [*map(_kinds_found, self.run(statements, "Opening", side_by_side=True))]

        first = kinds_in([f"(SELECT * FROM {relation} LIMIT {_FIRST_ROWS})"] * len(groups))
        later = kinds_in([f"{relation} WHERE {test}" for test in map(_may_change, groups, first)])
        return [early | late for early, late in zip(chain(*first), chain(*later), strict=True)]

    def _declared_booleans(self, relation: str) -> set[str]:
        if not (table := re.fullmatch(r"(`(?:[^`]|``)*`\.)?(`(?:[^`]|``)*`)", relation)):
            return set()
        info = self.answer(f"PRAGMA {table[1] or ''}table_info({table[2]})", "Opening")
        declared = zip(info["name"], info["type"], strict=True)
        return {name for name, type_name in declared if type_name.lower().startswith("bool")}

    def _start(self, work: Callable[..., Any], *arguments: object) -> Future[Any]:
        """The twin takes a statement when this connection is busy.

        A lent connection works only on its own thread, where a handler watches the time.
        """
        if self._twin and work == self._fetch and self._unfinished:
            return self._twin._start(self._twin._fetch, *arguments)
        if self._owned:
            return super()._start(work, *arguments)
        job: Future[Any] = Future()
        try:
            self._connection.set_progress_handler(
                lambda: self._supervision.overdue, _STEPS_BETWEEN_CHECKS
            )
            job.set_result(work(*arguments))
        except sqlite3.Error as error:
            if str(error) == "interrupted" and not self._supervision.overdue:
                raise KeyboardInterrupt from None  # raised in the handler, and swallowed there
            job.set_exception(error)
        return job

    def _begin(self) -> None:
        self._connection.create_function("sqlimp_crc32", 1, zlib.crc32, deterministic=True)
        [[query_only]] = self._execute("PRAGMA query_only").rows
        self._undo.append(f"PRAGMA query_only = {query_only}")
        self._execute("PRAGMA query_only = 1")
        if not self._connection.in_transaction:
            self._execute("BEGIN")
            self._undo.append("ROLLBACK")

    def _explain(self, error: Exception) -> Exception:
        # SQLite's own words for this are "attempt to write a readonly database".
        if getattr(error, "sqlite_errorname", None) == "SQLITE_READONLY_DIRECTORY":
            return SqlimpError(
                "To read a database in WAL mode, SQLite must add two files beside it, but its"
                " folder is read-only. Copy the database to a folder that you can write to."
            )
        return super()._explain(error)

    def _cancel(self) -> None:
        self._connection.interrupt()

    def _release(self) -> None:
        if self._undo:
            self._connection.set_progress_handler(None, 0)
        super()._release()


def _kinds_statement(columns: Sequence[Sql], rows: str) -> str:
    outputs = ", ".join(_KIND.format(x=x) + f" AS c{k}" for k, x in enumerate(columns))
    return f"SELECT {outputs} FROM {rows}"


def _kinds_found(answer: Answer) -> list[set[str]]:
    return [set((each or "null").split(",")) - {"null"} for each in next(rows_of(answer))]


def _may_change(columns: Sequence[Sql], found: list[set[str]]) -> str:
    """Whether a row may change the type of any of these columns."""
    return " OR ".join(
        _CHANGES.format(x=x, keeps=_KEEPS_TYPE[_type_of(kinds)].format(x=x) if kinds else 0)
        for x, kinds in zip(columns, found, strict=True)
    )


def _type_of(kinds: set[str]) -> str:
    return next((each for fit, each in _TYPE_OF_KINDS if kinds <= fit), "blob")
