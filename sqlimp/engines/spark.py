"""Spark, through a classic session or Spark Connect."""

import re
from collections.abc import Generator
from datetime import UTC
from itertools import islice
from typing import Any

from sqlimp.common.errors import SqlimpError, first_line
from sqlimp.common.schema import T
from sqlimp.engines.base import BATCH_ROWS, Answer, Batch, Engine, Listed, Types, answer_from
from sqlimp.engines.urls import Url, driver, is_on
from sqlimp.sql.dialect import Dialect, backslashed
from sqlimp.sql.insides import StructSql, WordSql
from sqlimp.sql.sampling import Sampling
from sqlimp.sql.text import Sql

_STRUCTS = StructSql(
    field="({x}).{name}",
    fields="{x}.*",
    length="array_size({x})",
    texts="CAST({x} AS ARRAY<STRING>)",
    has="array_contains(array_compact({texts}), {item})",
)
_WORDS = WordSql(
    lower="lower(replace(CAST({x} AS STRING), 'İ', 'I'))",
    code_point=r"\x{{{:x}}}",
    replaced="regexp_replace({x}, {pattern}, ' ')",
    split="split({x}, ' ')",
    has="(contains({x}, {start}) AND arrays_overlap(split({x}, {separator}), array({spellings})))",
)
# With a bit for each value, 64 neighbours share a group.
_COUNT_BY_BITS = """SELECT SUM(bit_count(bits)) AS n FROM (
  SELECT bit_or(shiftleft(1L, CAST(x & 63 AS INT))) AS bits
  FROM (SELECT CAST(x AS BIGINT) AS x FROM keyed)
  GROUP BY shiftright(x, 6)
)"""


def shown_tables(engine: Engine, place: str | None) -> list[Listed]:
    """Spark lists one schema at a time."""
    path = ".".join(map(engine.dialect.identifier, place.split("."))) if place else None
    answer = engine.answer(f"SHOW TABLES IN {path}" if path else "SHOW TABLES", "Opening")
    [names] = (values for key, values in answer.items() if key.lower() == "tablename")
    return [Listed(place or "", name, not place) for name in names.tolist()]


def cause_of(error: Exception) -> str:
    return re.sub(r"^\[[\w.]+\] | SQLSTATE: .*", "", first_line(error)).rstrip(".")[:400]


class Spark(Engine):
    schemes = ("sc",)
    packages = ("pyspark",)
    cursorless = True
    listing = "SHOW TABLES"
    sampling = Sampling("SELECT * FROM {table} TABLESAMPLE ({percent} PERCENT) REPEATABLE (1)")
    dialect = Dialect(
        "spark",
        name_quote="`",
        # It puts settings in place of ${name}, even inside a string.
        string_escapes=backslashed("'", r"\{:03o}") | {"${": r"\u0024{"},
        text="CAST({x} AS STRING)",
        exact_text="CAST({x} AS STRING)",  # which drops a collation
        code="CAST({x} AS STRING)",
        scatter="pmod(xxhash64({values}), {limit})",
        days="unix_date({x})",
        # timestampdiff would pass through the session's time zone.
        microseconds="(({x} - TIMESTAMP_NTZ '1970-01-01 00:00:00') div INTERVAL '0.000001' SECOND)",
        instant_microseconds="unix_micros({x})",
        timestamp_literal="TIMESTAMP_NTZ {x}",
        weekday="weekday({x}) + 1",
        in_utc="(TIMESTAMP_NTZ '1970-01-01 00:00:00'"
        " + unix_micros({x}) * INTERVAL '0.000001' SECOND)",
        structs=_STRUCTS,
        words=_WORDS,
        each_once="explode(array_distinct({x}))",
        numbers="LATERAL VIEW explode(sequence(0, {last})) features AS feature",
        fence="  SELECT * FROM (\n{x}\n  ) TABLESAMPLE (100 PERCENT)",  # its LIMIT stops at 2^31
        types={"timestamp": T.INSTANT},
        count_dense_apart=_COUNT_BY_BITS,
        groups_text_slowly=True,
    )
    _views: tuple[str, ...] = ()  # of frames

    def _connect(self, url: Url) -> Any:
        sessions = driver("pyspark.sql.connect.session", "spark")
        retries = driver("pyspark.sql.connect.client.retries", "spark")
        session = sessions.SparkSession(_remote(url))
        # By default it would try an absent server for ten minutes.
        session.client.set_retry_policies([retries.DefaultPolicy(max_retries=3)])
        session.conf.get("spark.sql.ansi.enabled")  # the first request that needs the server
        return session

    def _begin(self) -> None:
        if hasattr(frame := self._origin, "createTempView"):
            self._connection = frame.sparkSession
            self.relation = Sql(self.view_of(frame))

    def view_of(self, frame: Any) -> str:
        if not hasattr(frame, "createTempView"):
            raise SqlimpError("Beside a table in Spark, it must be a table or a frame of Spark's.")
        frame.createTempView(name := f"{self._tag}_{len(self._views)}")
        self._views = (*self._views, name)
        return name

    @property
    def _is_classic(self) -> bool:
        return ".connect." not in type(self._connection).__module__

    def _types(self, relation: str) -> Types:
        query = f"SELECT * FROM {relation}"
        schema = self.call(lambda: self._frame(query).schema, "Opening")
        return [(each.name, each.dataType.simpleString()) for each in schema]

    def _frame(self, statement: str) -> Any:
        """Over Spark Connect, `sql` would have the server analyse the statement once more."""
        if self._is_classic:
            return self._connection.sql(statement)
        plan = driver("pyspark.sql.connect.plan", "spark").SQL(statement)
        return driver("pyspark.sql.connect.dataframe", "spark").DataFrame(plan, self._connection)

    def _tagged(self, statement: str) -> Any:
        # Tags hold for this thread only. A classic session's own do not reach an Arrow job.
        if self._is_classic:
            self._connection.sparkContext.addJobTag(self._tag)
        else:
            self._connection.addTag(self._tag)
        return self._frame(statement)

    def _batches(self, statement: str) -> Generator[Batch, None, None]:
        # Rows would bring instants in the client's time zone, without naming it.
        frame = self._tagged(statement)
        instants = [each.dataType.simpleString() == "timestamp" for each in frame.schema]
        rows = frame.toLocalIterator()
        while batch := [*islice(rows, BATCH_ROWS)]:
            pairs = (zip(row, instants, strict=True) for row in batch)
            yield [[x.astimezone(UTC) if x and zoned else x for x, zoned in row] for row in pairs]

    def _fetch(self, statement: str) -> Answer:
        frame = self._tagged(statement)
        # Over Spark Connect, `toArrow` would first ask for the schema, which is another analysis.
        # No public call avoids that. The private one is not in a classic session, and may go.
        table = frame._to_table()[0] if hasattr(type(frame), "_to_table") else frame.toArrow()
        return answer_from(table.column_names, (column.to_pylist() for column in table.columns))

    def tables(self, place: str | None = None) -> list[Listed]:
        return shown_tables(self, place)

    def _explain(self, error: Exception) -> Exception:
        if self._connection is None or re.search("RETRIES_EXCEEDED|UNAVAILABLE", str(error)):
            return SqlimpError("Cannot reach Spark. Check the URL and that the server is running.")
        return SqlimpError(f"Spark says: {cause_of(error)}.")

    def _cancel(self) -> None:
        if self._is_classic:
            self._connection.sparkContext.cancelJobsWithTag(self._tag)
        else:
            self._connection.interruptTag(self._tag)

    def _release(self) -> None:
        for name in self._views:
            self._connection.catalog.dropTempView(name)
        if self._owned:
            self._connection.stop()


def _remote(url: Url) -> str:
    """Spark turns TLS on only for use_ssl=true, and passes over any other way to ask."""
    if url.parameters:
        raise SqlimpError("Write Spark's parameters as in sc://HOST:PORT/;use_ssl=true;token=T.")
    address, *parameters = url.rest.split(";")
    secure, others = url.asks_for_tls, []
    for parameter in parameters:
        name, _, text = parameter.partition("=")
        if re.fullmatch(r"(?i)(use_?)?(ssl|tls)|secure", name):
            secure = is_on(name, text) or secure
        else:
            others.append(parameter)
    return ";".join([f"sc://{address.rstrip('/')}/", f"use_ssl={str(secure).lower()}", *others])
