"""MySQL and MariaDB, through PyMySQL."""

from collections.abc import Generator, Sequence
from copy import copy
from functools import partial
from importlib import import_module
from typing import Any

from sqlimp.common.errors import unknown
from sqlimp.common.schema import T
from sqlimp.engines.base import Batch, Types, comes_from
from sqlimp.engines.dbapi import DbApi, Reply
from sqlimp.engines.mysql_tls import TLS_PARAMETERS, tls_keywords
from sqlimp.engines.urls import CONNECT_SECONDS, Url, driver
from sqlimp.sql.dialect import NUMERAL, Dialect, backslashed

_TINYINT, _BIT, _DECIMAL = 1, 16, 246
# A description does not tell text from bytes, nor signed from unsigned. These do, with no scan.
_PROBES = {"text": "CHARSET(MAX({}))", "bigint": "COALESCE(MAX({}), -1)"}
_IN_TRANSACTION = 1
_PROBED_AT_ONCE = 1000
_GROUPS_IN_MEMORY = 2**27  # bytes. On disk, a column of many values takes over twice as long.
# Under these a statement would be read otherwise than it was written.
_UNFIT_MODES = ("NO_BACKSLASH_ESCAPES", "ORACLE", "EMPTY_STRING_IS_NULL", "HIGH_NOT_PRECEDENCE")
_TIME_LIMITS = {"max_execution_time": 1000, "max_statement_time": 1}  # their units in a second
_URL_TEXT = ("unix_socket", "read_default_file", "password")
_TYPE_CODES = {
    **dict.fromkeys((1, 2, 3, 9, 13), "integer"),
    **dict.fromkeys((6, 15, 247, 248, 249, 250, 251, 252, 253, 254), "text"),
    **{0: "numeric", 246: "numeric", 4: "float", 5: "double", 8: "bigint"},
    **{7: "datetime", 12: "datetime", 10: "date", 14: "date", 11: "time"},
}


class MySQL(DbApi):
    title = "MySQL"
    schemes = ("mysql",)
    aliases = unlisted_schemes = ("mariadb",)
    packages = ("pymysql",)
    tls_advice = (
        "Name its authority with ssl_ca=FILE. If it has no host name, add ssl_verify_identity=false"
    )
    planning = "EXPLAIN FORMAT=TRADITIONAL"
    listing = (
        "SELECT table_schema AS place, table_name AS name, table_schema <=> DATABASE() AS own"
        " FROM information_schema.tables"
        " WHERE table_schema NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')"
    )
    foreign_keys = """SELECT constraint_name AS name, DATABASE() AS home,
    CONCAT(table_schema, '.', table_name) AS child,
    CONCAT(referenced_table_schema, '.', referenced_table_name) AS parent,
    column_name AS child_column, referenced_column_name AS parent_column
  FROM information_schema.key_column_usage WHERE referenced_table_name IS NOT NULL
  ORDER BY child, name, ordinal_position"""
    dialect = Dialect(
        "mysql",
        name_quote="`",
        string_escapes=backslashed() | {"\0": r"\0", "\x1a": r"\Z"},
        whole="CAST({x} AS SIGNED)",
        huge="CAST({x} AS DECIMAL(65, 0))",
        text="CAST({x} AS CHAR)",
        parse_number=f"CASE WHEN {{x}} REGEXP {NUMERAL} THEN CAST({{x}} AS DOUBLE) END",
        not_nan="({x} + 0e0)",  # it has no NaN, but a window tells -0.0 from 0.0
        infinity=None,
        exact_text="CAST(CONVERT({x} USING utf8mb4) AS BINARY)",
        code="CAST(CONVERT({x} USING utf8mb4) AS BINARY)",
        # Its BOOLEAN is a small number.
        boolean="CAST(CASE {x} WHEN 0 THEN 'false' WHEN 1 THEN 'true' ELSE {x} END AS BINARY)",
        boolean_number="({x} + 0)",
        days="DATEDIFF({x}, '1970-01-01')",
        microseconds="TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {x})",
        instant_microseconds="TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {x})",
        time_microseconds="(((HOUR({x}) * 60 + MINUTE({x})) * 60 + SECOND({x})) * 1000000"
        " + MICROSECOND({x})) * CASE WHEN {x} < TIME '00:00:00' THEN -1 ELSE 1 END",
        hour="HOUR({x})",
        scatter="MOD(CRC32(CONCAT_WS('|', {values})), {limit})",
        weekday="WEEKDAY({x}) + 1",
        in_utc="{x}",
        instant_literal=None,
        # The table stays on the outside of the join, so it is read once.
        numbers="STRAIGHT_JOIN ({union}) AS features",
        partition_text="SHA2({x}, 256)",  # MariaDB compares only the start of a long value
        bucket="CAST(CEIL({x}) AS SIGNED)",
        count_if="COUNT(CASE WHEN {x} THEN 1 END)",
        fence=f"{{x}} LIMIT {2**63 - 1}",
        boolean_texts=("1", "0"),
        dates_can_be_invalid=True,
        groups_text_slowly=True,
        joins_by_index=True,
        types={r"(bit|tinyint)\(1\)|bit": T.BOOLEAN, r"set ?\(.*": T.CODE},
        type_codes=_TYPE_CODES,
    )

    def _connect(self, url: Url) -> Any:
        pymysql, given = driver("pymysql", "mysql"), url.parameters
        host, port, database = url.address()
        for name in given.keys() - {*_URL_TEXT, *TLS_PARAMETERS, "charset"}:
            raise unknown("URL parameter", name, (*_URL_TEXT, *TLS_PARAMETERS))
        return pymysql.connect(
            user=url.user,
            # The driver would encode it as Latin-1.
            password=(given.get("password") or url.password or "").encode(),
            host=host,
            port=port or 0,
            database=database,
            connect_timeout=CONNECT_SECONDS,
            unix_socket=given.get("unix_socket"),
            read_default_file=given.get("read_default_file"),
            charset="utf8mb4",
            **tls_keywords(url),
        )

    def _is_cheap(self, plan: str) -> bool:
        """One table, with no condition that may leave out most of its rows."""
        return plan.startswith("1 SIMPLE") and "\n" not in plan and "Using where" not in plan

    def _types(self, relation: str) -> Types:
        columns = [*super()._types(relation)]
        names = dict(columns)
        unclear = [name for name, type_name in names.items() if type_name in _PROBES]
        for start in range(0, len(unclear), _PROBED_AT_ONCE):
            own = unclear[start : start + _PROBED_AT_ONCE]
            probes = ", ".join(
                _PROBES[names[name]].format(self.dialect.identifier(name)) for name in own
            )
            probe = partial(self._execute, f"SELECT {probes} FROM {relation} WHERE FALSE")
            fields, [row] = self.call(probe, "Opening")
            for name, field, found in zip(own, fields, row, strict=True):
                if found == "binary" or field[1] == _DECIMAL:
                    names[name] = "blob" if found == "binary" else "bigint unsigned"
        return [(name, names[name]) for name, _ in columns]

    def _type_name(self, field: Sequence[Any]) -> str:
        is_flag = field[1] in (_TINYINT, _BIT) and field[3] == 1
        return "boolean" if is_flag else super()._type_name(field)

    def _begin(self) -> None:
        names = (
            "sql_mode",
            "max_sort_length",
            "sort_buffer_size",
            "tmp_table_size",
            "sql_select_limit",
        )
        # A LIMIT of its own overrides sql_select_limit.
        [[modes, length, buffer, table, cap]] = self._execute(
            f"SELECT @@{', @@'.join(names)} LIMIT 1"
        ).rows
        setting = "SET " + ", ".join(f"{name} = {{!r}}" for name in names)
        self._undo.append(setting.format(modes, length, buffer, table, cap))
        fit = ",".join(mode for mode in modes.split(",") if mode not in _UNFIT_MODES)
        # Values that agree up to the sort length would be one group. A sort holds 15 rows or more.
        sizes = 2**16, max(buffer, 2**22), max(table, _GROUPS_IN_MEMORY)
        self._execute(setting.format(fit, *sizes, 2**64 - 1))
        if not getattr(self._connection, "server_status", _IN_TRANSACTION) & _IN_TRANSACTION:
            self._execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            self._execute("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
            self._undo.append("ROLLBACK")

    def _execute(self, statement: str) -> Reply:
        reads = statement.lstrip().startswith(("SELECT", "WITH"))
        return super()._execute(self._stoppable(statement) if reads else statement)

    def _batches(self, statement: str) -> Generator[Batch, None, None]:
        yield from super()._batches(self._stoppable(statement))

    def _stoppable(self, statement: str) -> str:
        """Gives the server the time that is left, and the statement a tag for `_cancel` to find."""
        if seconds := self._supervision.server_seconds():
            shown = f"SHOW VARIABLES WHERE Variable_name IN {(*_TIME_LIMITS,)}"
            for name, value in self._execute(shown).rows:
                limit = seconds * _TIME_LIMITS[name]
                if not 0 < float(value) <= limit:
                    self._undo.append(f"SET {name} = {float(value):.15g}")
                    self._execute(f"SET {name} = {limit}")
        return f"/* {self._tag} */ {statement}"

    def _streaming_cursor(self) -> Any:
        if not comes_from(self._connection, *self.packages):
            return super()._streaming_cursor()
        return self._connection.cursor(import_module("pymysql.cursors").SSCursor)

    def _cause(self, error: Exception) -> str:
        return str(error.args[-1] if error.args else error).partition("\n")[0].rstrip(".")

    def _is_lost(self) -> bool:
        return not getattr(self._connection, "open", True)

    def _cancel(self) -> None:
        """A running query can be stopped only from a second session."""
        second = copy(self._connection)
        second._sock = second._rfile = second._result = None
        second.connect()
        # Behind a balancer this may be another server, where our number is someone else's.
        with second, second.cursor(import_module("pymysql.cursors").Cursor) as cursor:
            cursor.execute(
                "SELECT id FROM information_schema.processlist"
                f" WHERE LOCATE('/* {self._tag} */', info) = 1"
            )
            for (session,) in cursor.fetchall():
                cursor.execute(f"KILL QUERY {session:d}")
