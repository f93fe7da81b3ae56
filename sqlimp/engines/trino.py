"""Trino, through its own driver."""

import getpass
import json
import re
from contextlib import suppress
from typing import Any

from sqlimp.common.errors import SqlimpError, first_line, unknown
from sqlimp.common.schema import T
from sqlimp.common.settings import Settings
from sqlimp.engines.dbapi import DbApi
from sqlimp.engines.units import amount
from sqlimp.engines.urls import Url, driver, switch_or_file
from sqlimp.sql.dialect import Dialect

# date_diff stops at milliseconds. A cast to six digits would round, maybe into the next second.
_SINCE = (
    "(date_diff('second', {start}, date_trunc('second', {{x}})) * 1000000"
    " + CAST(substr(CAST(CAST({{x}} AS {type}(12)) AS VARCHAR), -12, 6) AS BIGINT))"
)
# A time with a zone is read in UTC, which is also how Trino orders it. A plain one must not move.
_TIME = (
    "CASE WHEN typeof({x}) LIKE '%zone' THEN CAST({x} AT TIME ZONE 'UTC' AS TIME(12))"
    " ELSE CAST({x} AS TIME(12)) END"
)
# The parameters of the driver's own URLs, for SQLAlchemy.
_URL_JSON = ("session_properties", "client_tags", "roles", "http_headers", "extra_credential")
_URL_SIGN_IN = ("access_token", "cert", "key", "externalAuthentication")
_URL_PARAMETERS = (*_URL_JSON, *_URL_SIGN_IN, "http_scheme", "verify", "source")


class Trino(DbApi):
    title = "Trino"
    schemes = ("trino",)
    packages = ("trino",)
    takes_max_bytes = True
    tls_advice = "Check the host's name, or name its authority with verify=FILE"
    listing = (
        "SELECT table_schema AS place, table_name AS name, table_schema = current_schema AS own"
        " FROM information_schema.tables WHERE table_schema <> 'information_schema'"
    )
    dialect = Dialect(
        "trino",
        bit_or="bitwise_or({a}, {b})",
        not_nan="CASE WHEN NOT is_nan({x}) THEN {x} END",
        infinity="infinity()",
        exact_text="CAST({x} AS VARCHAR)",
        scatter="mod(crc32(to_utf8({text})), {limit})",
        days="date_diff('day', DATE '1970-01-01', {x})",
        microseconds=_SINCE.format(start="TIMESTAMP '1970-01-01 00:00:00'", type="TIMESTAMP"),
        instant_microseconds=_SINCE.format(
            start="TIMESTAMP '1970-01-01 00:00:00 UTC'", type="TIMESTAMP"
        ),
        time_microseconds=_SINCE.format(start="TIME '00:00:00'", type="TIME").format(x=_TIME),
        weekday="day_of_week({x})",
        numbers="CROSS JOIN UNNEST(sequence(0, {last})) AS features(feature)",
        compiled_apart="TRY({x})",  # it becomes a Java method, and each has room for 64 KB
        longest_statement=1_000_000,
        types={"ipaddress": T.CODE},
    )

    def open(self, settings: Settings) -> None:
        super().open(settings)
        if size := settings.max_bytes:
            self._set("query_max_scan_physical_bytes", f"{size}B")
        if seconds := self._supervision.server_seconds():
            with suppress(SqlimpError):  # a cluster may forbid it, and a cancel still works
                self._set("query_max_run_time", f"{seconds}s")

    def _set(self, name: str, value: str) -> None:
        """Lowers a limit of the session, until the connection is given back."""
        shown = self.row(f"SHOW SESSION LIKE '{name}'", "Connecting")
        if shown["value"] and amount(shown["value"]) <= amount(value):
            return
        setting = f"SET SESSION {name} = "
        self.answer(setting + self.dialect.literal(value), "Connecting")
        changed = shown["value"] != shown["default"]
        before = setting + self.dialect.literal(shown["value"])
        self._undo.append(before if changed else f"RESET SESSION {name}")

    def _connect(self, url: Url) -> Any:
        trino, given = driver("trino", "trino"), url.parameters
        host, port, path = url.address()
        if not host:
            raise SqlimpError("Write the URL as trino://USER@HOST:PORT/CATALOG/SCHEMA.")
        for name in given.keys() - _URL_PARAMETERS:
            raise unknown("URL parameter", name, _URL_PARAMETERS)
        catalog, _, schema = (path or "").partition("/")
        auth = _sign_in(trino.auth, url)
        verify = switch_or_file(given.get("verify", "true"))
        scheme = _http_scheme(url, signs_in=bool(auth), verifies=bool(verify))
        connection = trino.dbapi.connect(
            host=f"[{host}]" if ":" in host else host,
            port=port or (443 if scheme == "https" else 8080),
            user=url.user or (None if auth else getpass.getuser()),
            catalog=catalog or None,
            schema=schema or None,
            http_scheme=scheme,
            auth=auth,
            verify=verify,
            source=given.get("source", "sqlimp"),
            **{name: _json(name, given[name]) for name in _URL_JSON if name in given},
        )
        connection.cursor().execute("SELECT 1").fetchall()  # the driver connects at its first use
        return connection

    def _cause(self, error: Exception) -> str:
        # A place in the statement means nothing to one who did not write it.
        cause = re.sub(r"^line \d+:\d+: ", "", getattr(error, "message", None) or first_line(error))
        inner = re.search(
            r"\[(?:Errno -?\d+|SSL[^]]*)\] ([\w :-]+)|^error \d+: b.([\w :-]+)", cause
        )
        return (inner[1] or inner[2] if inner else cause).partition("\n")[0].rstrip(". ")


def _http_scheme(url: Url, signs_in: bool, verifies: bool) -> str:
    needs_tls = signs_in or url.asks_for_tls or (verifies and "verify" in url.parameters)
    if (asked := url.parameters.get("http_scheme")) is None:
        return "https" if needs_tls or url.address().port == 443 else "http"
    if needs_tls and asked.lower() != "https":
        raise SqlimpError("To sign in or to verify, Trino needs HTTPS. Leave out http_scheme.")
    return asked.lower()


def _sign_in(auth: Any, url: Url) -> Any:
    given = url.parameters
    if ("cert" in given) != ("key" in given):
        raise SqlimpError("Give the URL both cert and key, or neither.")
    if given.get("externalAuthentication", "false").lower() != "false":
        return auth.OAuth2Authentication()
    if "cert" in given:
        return auth.CertificateAuthentication(given["cert"], given["key"])
    if "access_token" in given:
        return auth.JWTAuthentication(given["access_token"])
    return auth.BasicAuthentication(url.user, url.password) if url.password else None


def _json(name: str, text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        raise SqlimpError(f"The URL parameter {name} takes JSON.") from None
