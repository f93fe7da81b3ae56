"""Databricks, which speaks Spark's SQL through a DB-API driver."""

import os
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sqlimp.common.errors import SqlimpError
from sqlimp.engines.base import Listed, Types
from sqlimp.engines.dbapi import TAG, DbApi
from sqlimp.engines.spark import Spark, cause_of, shown_tables
from sqlimp.engines.urls import Url, driver

_TIME_LIMIT = "STATEMENT_TIMEOUT"
_MOST_SECONDS = 172_800  # that it takes


class Databricks(DbApi):
    title = "Databricks"
    schemes = packages = ("databricks",)
    listing = Spark.listing
    sampling = Spark.sampling
    # A cast from one string to another keeps the collation, and older runtimes have no COLLATE.
    dialect = replace(
        Spark.dialect,
        name="databricks",
        exact_text="CAST(CAST({x} AS BINARY) AS STRING)",
        code="CAST(CAST(CAST({x} AS STRING) AS BINARY) AS STRING)",
    )

    def _connect(self, url: Url) -> Any:
        sql = driver("databricks.sql", "databricks")
        host, port, catalog = url.address()
        # With no token, the driver signs in through a browser.
        token = url.password or os.environ.get("DATABRICKS_TOKEN", "")
        self._supervision.secrets.add(token)
        given = url.keywords(server_hostname=host, _port=port, access_token=token, catalog=catalog)
        if not (host and given.get("http_path")) or (
            url.user not in (None, "token") and not url.password
        ):
            raise SqlimpError(
                "Write the URL as databricks://token:TOKEN@HOST?http_path=/sql/1.0/warehouses/ID."
            )
        return sql.connect(**{"user_agent_entry": TAG, "enable_telemetry": False} | given)

    def _begin(self) -> None:
        if seconds := self._supervision.server_seconds():
            with suppress(Exception):  # a cluster may forbid it, and a cancel still works
                self._lower_time_limit(seconds)

    def _lower_time_limit(self, seconds: int) -> None:
        [[_, own]] = self._execute(f"SET {_TIME_LIMIT}").rows
        is_set = own.isdecimal()  # on a cluster it may be <undefined>
        if seconds < ((is_set and int(own)) or _MOST_SECONDS):
            self._execute(f"SET {_TIME_LIMIT} = {seconds}")
            self._undo.append(f"SET {_TIME_LIMIT} = {own}" if is_set else f"RESET {_TIME_LIMIT}")

    def _send(self, cursor: Any, statement: str) -> None:
        cursor.execute(f"/* {TAG} */ {statement}")

    def _types(self, relation: str) -> Types:
        # The driver's description calls a TIMESTAMP_NTZ a timestamp, and an interval a string.
        found = self.answer(f"DESCRIBE QUERY SELECT * FROM {relation}", "Opening")
        return [*zip(found["col_name"], found["data_type"], strict=True)]

    def tables(self, place: str | None = None) -> list[Listed]:
        return shown_tables(self, place)

    def _cause(self, error: Exception) -> str:
        return cause_of(error)
