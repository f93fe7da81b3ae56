"""Snowflake."""

import math
import re
from collections.abc import Sequence
from typing import Any

from sqlimp.common.errors import SqlimpError, first_line
from sqlimp.common.schema import T
from sqlimp.engines.dbapi import TAG, DbApi
from sqlimp.engines.type_names import DECIMAL
from sqlimp.engines.urls import Url, driver
from sqlimp.sql.dialect import Dialect, backslashed
from sqlimp.sql.sampling import Sampling

_TIME_LIMIT = "STATEMENT_TIMEOUT_IN_SECONDS"


class Snowflake(DbApi):
    title = "Snowflake"
    schemes = packages = ("snowflake",)
    any_driver = False
    sampling = Sampling("SELECT * FROM {table} SAMPLE BERNOULLI ({percent}) SEED (1)")
    listing = (
        "SELECT table_schema AS place, table_name AS name, table_schema = CURRENT_SCHEMA() AS own"
        " FROM information_schema.tables WHERE table_schema <> 'INFORMATION_SCHEMA'"
    )
    dialect = Dialect(
        "snowflake",
        bit_or="BITOR({a}, {b})",
        string_escapes=backslashed("'", r"\x{:02x}"),
        parse_number="TRY_TO_DOUBLE({x})",
        not_nan="NULLIF({x}, CAST('NaN' AS DOUBLE))",
        infinity="CAST('inf' AS DOUBLE)",
        exact_text="COLLATE({x}, '')",
        code="COLLATE(CAST({x} AS VARCHAR), '')",
        days="DATEDIFF(day, DATE '1970-01-01', {x})",
        microseconds="DATE_PART(epoch_microsecond, {x})",
        instant_microseconds="DATE_PART(epoch_microsecond, {x})",
        time_microseconds="DATEDIFF(microsecond, TIME '00:00:00', {x})",
        timestamp_literal="CAST({x} AS TIMESTAMP_NTZ)",
        instant_literal="CAST({x} AS TIMESTAMP_TZ)",
        weekday="DAYOFWEEKISO({x})",
        in_utc="CONVERT_TIMEZONE('UTC', {x})",
        longest_statement=1_000_000,
        log2="LOG(2, {x})",
        fold=str.upper,
        loaders_fold_names=True,
        types={DECIMAL: T.HUGE},  # with no precision, it is NUMBER(38, 0)
        type_codes={
            **{0: "number", 1: "double", 2: "text", 3: "date", 4: "timestamp", 6: "timestamptz"},
            **{7: "timestamptz", 8: "timestamp", 12: "time", 13: "boolean"},
        },
    )
    _own_seconds = 0.0  # the session's time limit. Until it is known, none is sent.

    def _connect(self, url: Url) -> Any:
        connector = driver("snowflake.connector", "snowflake")
        host, port, path = url.address()
        database, _, schema = (path or "").partition("/")
        keywords: dict[str, Any] = {
            "application": TAG,
            # Or the driver would ask each cloud's metadata address where it is running.
            "platform_detection_timeout_seconds": 0.0,
        }
        if host and (port or ".snowflakecomputing." in host):
            keywords |= {"host": host, "port": port or 443, "account": host.partition(".")[0]}
        elif host:
            keywords["account"] = host
        elif "account" not in url.parameters:
            settings = driver("snowflake.connector.config_manager", "snowflake").CONFIG_MANAGER
            keywords["connection_name"] = settings["default_connection_name"]
        given = url.keywords(user=url.user, password=url.password, database=database, schema=schema)
        if "connection_name" not in keywords | given and not given.keys() & {
            "user",
            "authenticator",
        }:
            raise SqlimpError("Write the URL as snowflake://USER@ACCOUNT/DATABASE/SCHEMA.")
        return connector.connect(**keywords | given)

    def _begin(self) -> None:
        if self._supervision.timeout:
            shown = self._execute(f"SHOW PARAMETERS LIKE '{_TIME_LIMIT}' IN SESSION").rows
            self._own_seconds = next((int(value) for _, value, *_ in shown), 0) or math.inf

    def _send(self, cursor: Any, statement: str) -> None:
        # For this statement only, so a lent session keeps its own settings.
        settings = {"QUERY_TAG": TAG}
        if (seconds := self._supervision.server_seconds()) and seconds < self._own_seconds:
            settings[_TIME_LIMIT] = str(seconds)
        self._statement = statement
        cursor.execute(statement, _statement_params=settings)

    def _type_name(self, field: Sequence[Any]) -> str:
        name = self.dialect.type_codes.get(field[1], f"type {field[1]}")
        return f"{name}({field[4]},{field[5]})" if name == "number" else name

    def _cause(self, error: Exception) -> str:
        # The first line is often just "SQL compilation error:", after codes and the query's id.
        text = " ".join(str(error).split())
        return first_line(Exception(re.sub(r"^(\d+( \(\w+\))?: )+([\da-f-]{36}: )?", "", text)))

    def _cancel(self) -> None:
        # As the driver does on Ctrl-C. abort_query needs an id that comes only with the answer.
        self._connection._cancel_query(self._statement.strip(), self._cursor._request_id)
