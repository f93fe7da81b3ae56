"""PostgreSQL, through psycopg."""

import os
import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from sqlimp.common.errors import SqlimpError, first_line
from sqlimp.common.schema import TEMPORAL, T
from sqlimp.engines.base import BATCH_ROWS, Batch, Types
from sqlimp.engines.dbapi import DbApi, Reply
from sqlimp.engines.type_names import DECIMAL
from sqlimp.engines.urls import CONNECT_SECONDS, Url, driver
from sqlimp.sql.dialect import DAYS, NUMERAL, Dialect, or_infinite
from sqlimp.sql.insides import JsonSql, WordSql
from sqlimp.sql.rows import Rows
from sqlimp.sql.sampling import Sampling

_SNAPSHOT = "ISOLATION LEVEL REPEATABLE READ READ ONLY"
_SETTINGS = (
    "standard_conforming_strings = on",  # or a backslash would escape a quote
    "extra_float_digits = 3",  # or doubles would arrive rounded
    "DateStyle = ISO",  # dates are fetched as text, since Python has no infinite ones
    "synchronize_seqscans = off",  # or a LIMIT would start where the last scan stopped
    "work_mem = '64MB'",  # counts stay in one hash table
    "enable_sort = off",  # the planner expects a group for every row, and would sort them
    "jit = off",  # compiling takes longer than it saves
)
# A double holds microseconds exactly in these years, and is several times faster than a numeric.
_MICROSECONDS = or_infinite(
    "CASE WHEN {x} BETWEEN '1900-01-01' AND '2100-01-01'"
    " THEN CAST(date_part('epoch', {x}) * 1000000 AS BIGINT)"
    " ELSE CAST(EXTRACT(EPOCH FROM {x}) * 1000000 AS BIGINT) END",
    2**63 - 1,
)
# The name of a user's own type says nothing of its values. A domain arrives as its base type.
_TYPE_NAMES = """SELECT 'type ' || oid AS code, CASE
    WHEN typtype = 'e' THEN 'enum'
    WHEN typname = 'citext' THEN 'citext'
    WHEN typnamespace = CAST('pg_catalog' AS regnamespace) THEN format_type(oid, NULL)
    ELSE 'type ' || format_type(oid, NULL) END AS name
  FROM pg_type WHERE oid IN ({codes})"""
_FOREIGN_KEYS = """SELECT conname AS name, current_schema() AS home,
    (pg_identify_object(c.tableoid, conrelid, 0)).schema || '.' || c.relname AS child,
    (pg_identify_object(p.tableoid, confrelid, 0)).schema || '.' || p.relname AS parent,
    mine.attname AS child_column, theirs.attname AS parent_column
  FROM pg_constraint AS k
  JOIN pg_class AS c ON c.oid = conrelid JOIN pg_class AS p ON p.oid = confrelid
  CROSS JOIN unnest(conkey, confkey) WITH ORDINALITY AS pairs(own, other, place)
  JOIN pg_attribute AS mine ON mine.attrelid = conrelid AND mine.attnum = own
  JOIN pg_attribute AS theirs ON theirs.attrelid = confrelid AND theirs.attnum = other
  WHERE contype = 'f' ORDER BY k.oid, place"""
_LARGE_TABLE = 250_000
_CHEAP_ROW = 0.06  # at default costs, a stored row of about 400 bytes
_TYPE_CODES = {
    **{16: "boolean", 20: "bigint", 21: "smallint", 23: "integer", 1700: "numeric", 2950: "uuid"},
    **{700: "real", 701: "double", 19: "text", 25: "text", 1042: "text", 1043: "text"},
    **{1082: "date", 1083: "time", 1114: "timestamp", 1184: "timestamptz", 1186: "interval"},
}


def _text_array(keys: Sequence[str]) -> str:
    return "{" + ",".join('"' + re.sub(r'(["\\])', r"\\\1", key) + '"' for key in keys) + "}"


_JSON = JsonSql(
    path=_text_array,
    of_object="CAST({x} AS JSONB)",
    of_list="to_jsonb({x})",
    of_text=None,
    value="({x} #> {path})",
    text="({x} #>> {path})",
    type="UPPER(jsonb_typeof({x} #> {path}))",
    length="jsonb_array_length({x} #> {path})",
    texts="ARRAY(SELECT jsonb_array_elements_text({x} #> {path}))",
    has="""CASE WHEN {type} <> 'OBJECT' AND ({x} #> {path}) NOT IN ('null', '""')"""
    " THEN ({x} #> {path}) @> ANY(CAST(ARRAY[{spellings}] AS JSONB[])) END",
    keys="(jsonb_each({x})).key",
    values="(jsonb_each({x})).value",
    cast="CASE WHEN {x} ~ {pattern} THEN CAST({x} AS {type}) END",
)
_WORDS = WordSql(
    # The database's own locale may know no letters outside ASCII.
    lower="""(LOWER(REPLACE(CAST({x} AS TEXT) COLLATE "und-x-icu", 'İ', 'I')) COLLATE "C")""",
    code_point=r"\x{:x}",
    replaced="regexp_replace({x}, {pattern}, ' ', 'g')",
    split="string_to_array({x}, ' ')",
    # All words share one pattern, since only 32 are kept compiled.
    has="(strpos({x}, {start}) > 0"
    " AND regexp_split_to_array({x}, {separator}) && ARRAY[{spellings}])",
)


class Postgres(DbApi):
    title = "PostgreSQL"
    aliases = schemes = ("postgresql",)
    unlisted_schemes = ("postgres",)
    packages = ("psycopg", "psycopg2")
    any_driver = False
    planning = "EXPLAIN"
    sampling = Sampling(
        "SELECT * FROM {table} TABLESAMPLE BERNOULLI ({percent}) REPEATABLE (1)",
        "SELECT *, (CAST(CAST(ctid AS TEXT) AS POINT))[0] AS sqlimp_block"
        " FROM {table} TABLESAMPLE SYSTEM ({percent}) REPEATABLE (1)"
        " WHERE (hashtext(CAST(ctid AS TEXT)) & 16777215) < {kept}",
        block_rows=100,
    )
    # The information schema would list each partition, and no materialized view.
    listing = (
        "SELECT nspname AS place, relname AS name, pg_table_is_visible(pg_class.oid) AS own"
        " FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace"
        " WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition"
        " AND has_any_column_privilege(pg_class.oid, 'SELECT')"
        " AND nspname <> 'information_schema' AND nspname !~ '^pg_'"
    )
    foreign_keys = _FOREIGN_KEYS
    dialect = Dialect(
        "postgres",
        double="CAST({x} AS DOUBLE PRECISION)",
        huge="CAST({x} AS NUMERIC)",
        text="CAST({x} AS TEXT)",
        parse_number=f"CASE WHEN {{x}} ~ {NUMERAL} THEN CAST({{x}} AS DOUBLE PRECISION) END",
        not_nan="NULLIF({x}, 'NaN')",
        infinity="CAST('Infinity' AS DOUBLE PRECISION)",
        exact_text='(CAST({x} AS TEXT) COLLATE "C")',
        code='(CAST({x} AS TEXT) COLLATE "C")',
        scatter="(hashtext({text}) & ({limit} - 1))",
        boolean="CAST({x} AS TEXT)",
        days=DAYS,
        microseconds=_MICROSECONDS,
        instant_microseconds=_MICROSECONDS,
        time_microseconds="CAST(date_part('epoch', {x}) * 1000000 AS BIGINT)",
        seconds="date_part('epoch', {x})",
        instant_literal="TIMESTAMPTZ {x}",
        json=_JSON,
        words=_WORDS,
        each_once="unnest(ARRAY(SELECT DISTINCT unnest({x})))",
        matches="{x} ~ {pattern}",
        # Unlike a function, a list of values lets the scan run in parallel.
        numbers="CROSS JOIN (VALUES {values}) AS features(feature)",
        whole_sum="SUM({x})",
        log2="LN({x}) / LN(2)",
        # Or it would sort all the rows, for the sake of a window over their counts.
        materialized="MATERIALIZED ",
        # A UNION hides a column's statistics. With them, buckets would not be counted in parallel.
        unestimated="{x}\n  UNION ALL SELECT * FROM (\n{x}\n  ) AS nothing WHERE FALSE",
        fetched_as_text=frozenset({T.UNSUPPORTED, T.DURATION, *TEMPORAL}),
        fence="{x} OFFSET 0",
        has_steps_in_expressions=True,
        has_tuned_shape=True,
        fold=str.lower,
        types={
            rf"{DECIMAL}(\(\d+, ?[1-9]\d*\))?": T.REAL,  # it can be NaN
            r'bpchar.*|"char"|macaddr8?|oid|bit(\(1\))?': T.CODE,
        },
        type_codes=_TYPE_CODES,
    )

    def _is_cheap(self, plan: str) -> bool:
        """By the planner's costs, which rise with wide rows, joins and narrow conditions."""
        found = re.search(r"\.\.([\d.]+) rows=(\d+)", plan)
        if not found or "Seq Scan" not in plan or "Foreign" in plan:
            return False
        return int(found[2]) > _LARGE_TABLE and float(found[1]) <= _CHEAP_ROW * int(found[2])

    def _connect(self, url: Url) -> Any:
        return connect(url)

    @contextmanager
    def _surviving_failure(self) -> Iterator[None]:
        """A failed statement would end the transaction."""
        self.call(lambda: self._execute("SAVEPOINT trying"), "Opening")
        try:
            yield
        except SqlimpError:
            with suppress(SqlimpError):
                self.call(lambda: self._execute("ROLLBACK TO trying"), "Opening")
            raise

    def _plan(self, rows: Rows) -> str:
        with self._surviving_failure():
            return super()._plan(rows)

    def _types(self, relation: str) -> Types:
        with self._surviving_failure():  # another spelling may be tried next
            columns = [*super()._types(relation)]
        codes = {kind.removeprefix("type ") for _, kind in columns if " " in kind}
        if not codes:
            return columns
        found = self.answer(_TYPE_NAMES.format(codes=", ".join(sorted(codes))), "Opening")
        names = dict(zip(found["code"], found["name"], strict=True))
        return [(name, names.get(kind, kind)) for name, kind in columns]

    def _begin(self) -> None:
        if self._connection.info.transaction_status:  # the lender's own transaction is open
            self._execute("SAVEPOINT sqlimp")
            self._undo += ["RELEASE sqlimp", "ROLLBACK TO sqlimp"]
            self._execute("SET TRANSACTION READ ONLY")
        else:
            self._execute(
                f"{'BEGIN' if self._connection.autocommit else 'SET TRANSACTION'} {_SNAPSHOT}"
            )
            self._undo.append("ROLLBACK")
        self._execute("; ".join(f"SET LOCAL {setting}" for setting in _SETTINGS))

    def _execute(self, statement: str) -> Reply:
        if statement == "ROLLBACK" and not self._connection.autocommit:
            self._connection.rollback()  # psycopg2 keeps its own account of transactions
            return Reply((), [])
        return super()._execute(statement)

    def _batches(self, statement: str) -> Generator[Batch, None, None]:
        self._execute(f"DECLARE sqlimp NO SCROLL CURSOR FOR {statement}")
        while rows := self._execute(f"FETCH {BATCH_ROWS} FROM sqlimp").rows:
            yield rows

    def _cause(self, error: Exception) -> str:
        return cause_of(error)

    def _is_lost(self) -> bool:
        return bool(self._connection.closed)

    def _cancel(self) -> None:
        cancel(self._connection)


def connect(url: Url, needed_by: str = "This source") -> Any:
    settings = {"connect_timeout": CONNECT_SECONDS, "application_name": "sqlimp"}
    settings = {name: value for name, value in settings.items() if name not in url.parameters}
    # By default libpq would fall back to plain text, even where a certificate is refused.
    hints_at_tls = url.asks_for_tls or url.parameters.keys() & {"sslrootcert", "sslcert"}
    if hints_at_tls and "sslmode" not in url.parameters and not os.environ.get("PGSSLMODE"):
        settings["sslmode"] = "verify-full"
    return driver("psycopg", "postgres", needed_by).connect(
        f"postgresql://{url.rest}",
        user=url.user or None,
        password=url.password,
        client_encoding="utf8",
        autocommit=True,
        **settings,
    )


def cause_of(error: Exception) -> str:
    return re.sub(r"^connection \w+: |(?<=failed: )FATAL: +", "", first_line(error))


def cancel(connection: Any) -> None:
    getattr(connection, "cancel_safe", connection.cancel)()
