"""Redshift, which PostgreSQL's drivers can reach too."""

import socket
import struct
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from sqlimp.common.errors import SqlimpError, first_line
from sqlimp.engines.base import comes_from
from sqlimp.engines.dbapi import TAG, DbApi
from sqlimp.engines.postgres import Postgres, cancel
from sqlimp.engines.units import amount
from sqlimp.engines.urls import CONNECT_SECONDS, Url, driver
from sqlimp.sql.dialect import Dialect, backslashed

_DRIVER = "redshift_connector"
_CODE = "COLLATE(CAST({x} AS VARCHAR(65535)), 'case_sensitive')"
_CANCEL_REQUEST = struct.pack("!ii", 16, 80877102)  # its length and code in PostgreSQL's protocol
# psycopg gets a double as text, which by default has 15 digits. Redshift allows two more.
_ALL_DIGITS = "SET LOCAL extra_float_digits TO 2"


class Redshift(DbApi):
    title = "Redshift"
    schemes = ("redshift",)
    packages = (_DRIVER, *Postgres.packages)
    any_driver = False
    tls_advice = "Check the host's name. Through a tunnel, add sslmode=verify-ca"
    listing = (
        "SELECT table_schema AS place, table_name AS name, table_schema = current_schema() AS own"
        " FROM information_schema.tables"
        " WHERE table_schema NOT IN ('pg_catalog', 'information_schema')"
    )
    dialect = Dialect(
        "redshift",
        string_escapes=backslashed("'", r"\{:03o}"),
        double=Postgres.dialect.double,
        text="CAST({x} AS VARCHAR(65535))",
        parse_number=Postgres.dialect.parse_number,
        not_nan="NULLIF({x}, CAST('NaN' AS DOUBLE PRECISION))",
        infinity=Postgres.dialect.infinity,
        # Trailing blanks do not count in its comparisons.
        exact_text="COLLATE({x}, 'case_sensitive')",
        code=_CODE,
        scatter="MOD(STRTOL(LEFT(MD5({text}), 8), 16), {limit})",
        # It shares a CASE with text, and the branches must have one collation.
        boolean=_CODE.format(x=Dialect.boolean),
        days="DATEDIFF(day, DATE '1970-01-01', {x})",
        microseconds="DATEDIFF(microsecond, TIMESTAMP '1970-01-01 00:00:00', {x})",
        instant_microseconds=(
            "DATEDIFF(microsecond, TIMESTAMP '1970-01-01 00:00:00', TIMEZONE('UTC', {x}))"
        ),
        time_microseconds="DATEDIFF(microsecond, TIME '00:00:00', {x})",
        instant_literal="TIMESTAMPTZ {x}",
        weekday="MOD(CAST(EXTRACT(DOW FROM {x}) AS INTEGER) + 6, 7) + 1",
        in_utc="TIMEZONE('UTC', {x})",
        log2=Postgres.dialect.log2,
        casts_booleans_to_text=False,
        fold=str.lower,
        type_codes=Postgres.dialect.type_codes,
    )
    _lenders_transaction = False
    _lenders_autocommit: bool | None = None
    _own_limit = 0  # the session's statement_timeout, in milliseconds
    _spoilt: SqlimpError | None = None

    def _connect(self, url: Url) -> Any:
        host, port, database = url.address()
        given = url.keywords(
            host=host, port=port, database=database, user=url.user, password=url.password
        )
        if "database" not in given:
            raise SqlimpError("Write the URL as redshift://USER@HOST:5439/DATABASE.")
        # Told no mode, or one that it does not know, the driver takes a certificate for any host.
        mode = given.pop("sslmode", None)
        if not given.get("ssl", True) and (url.asks_for_tls or mode not in (None, "disable")):
            raise SqlimpError("The URL asks for TLS, but has ssl=false. Leave out one.")
        given["sslmode"] = mode if mode == "verify-ca" else "verify-full"
        return driver(_DRIVER, "redshift").connect(**{"application_name": TAG} | given)

    @property
    def _is_native(self) -> bool:
        return comes_from(self._connection, _DRIVER)

    def _begin(self) -> None:
        connection = self._connection
        self._lenders_transaction = bool(
            connection.in_transaction if self._is_native else connection.info.transaction_status
        )
        if not self._lenders_transaction:
            self._lenders_autocommit, connection.autocommit = connection.autocommit, True
            self._control("BEGIN READ ONLY")
            self._undo.append("ROLLBACK")
        [[limit]] = self._control("SHOW statement_timeout")
        self._own_limit = round(1000 * amount(limit, unit="ms"))
        if self._lenders_transaction:
            [[digits]] = self._control("SHOW extra_float_digits")
            self._undo.append(f"SET LOCAL statement_timeout TO {self._own_limit}")
            self._undo.append(f"SET LOCAL extra_float_digits TO {int(digits)}")
        self._control(_ALL_DIGITS)

    def _control(self, statement: str) -> Any:
        with self._connection.cursor() as cursor:
            cursor.execute(statement)
            return cursor.description and cursor.fetchall()

    def _send(self, cursor: Any, statement: str) -> None:
        if self._spoilt:
            raise self._spoilt
        try:
            if seconds := self._supervision.server_seconds():
                limit = min(1000 * seconds, self._own_limit or 2**31 - 1)
                self._control(f"SET LOCAL statement_timeout TO {limit}")
            # Not query_group, which also picks the queue.
            cursor.execute(f"/* {TAG} */ {statement}")
        except Exception as error:
            # A failure aborts the transaction, and there are no savepoints to go back to.
            if not self._lenders_transaction:
                with suppress(Exception):
                    self._control("ROLLBACK")
                    self._control("BEGIN READ ONLY")
                    self._control(_ALL_DIGITS)
                raise
            self._undo.clear()
            with suppress(Exception):
                if self._connection.autocommit:
                    self._control("ROLLBACK")
                else:
                    self._connection.rollback()  # psycopg2 keeps its own account of transactions
            # No more statements, or the lender might never learn of it.
            self._spoilt = SqlimpError(
                f"Redshift says: {self._cause(error)}. That ended the connection's open"
                " transaction, which was rolled back."
            )
            raise self._spoilt from None

    def _fields(self, cursor: Any) -> Sequence[Any]:
        fields = super()._fields(cursor)
        if not (fields and self._is_native):
            return fields
        # The driver leaves out a numeric's precision and scale, which arrive packed together.
        packed = (max(each["type_modifier"] - 4, 0) for each in cursor.ps["row_desc"])
        return [(*field[:4], *divmod(n, 1 << 16)) for field, n in zip(fields, packed, strict=True)]

    def _cause(self, error: Exception) -> str:
        # The driver's errors hold the server's fields, or a phrase and the socket's error.
        parts = (each.get("M", each) if isinstance(each, dict) else each for each in error.args)
        return first_line(Exception(": ".join(map(str, parts)) or error))

    def _cancel(self) -> None:
        if not self._is_native:
            return cancel(self._connection)
        # The driver has no cancel, but keeps the key that stops this session's statement alone.
        address = self._connection._usock.getpeername()[:2]
        with socket.create_connection(address, CONNECT_SECONDS) as line:
            line.sendall(_CANCEL_REQUEST + self._connection._backend_key_data)
            line.recv(1)  # the server hangs up once it has acted

    def _release(self) -> None:
        if self._owned:
            return super()._release()
        for statement in self._undo:
            self._control(statement)
        if self._lenders_autocommit is not None:
            self._connection.autocommit = self._lenders_autocommit
