"""ClickHouse, through its official client, which also runs it embedded."""

import os
import re
from collections.abc import Generator
from typing import Any
from urllib.parse import unquote

from sqlimp.common.errors import SqlimpError, first_line, unknown
from sqlimp.common.schema import T
from sqlimp.engines.base import Answer, Batch, Engine, Types, answer_from, comes_from
from sqlimp.engines.urls import Url, driver, is_on, switch_or_file
from sqlimp.sql.dialect import Dialect, backslashed

_MICROSECONDS = "toUnixTimestamp64Micro(toDateTime64({x}, 6))"
# Otherwise a profile or a lent client may have an answer cut short without an error.
_WHOLE_ANSWERS = {"limit": 0, "offset": 0} | {
    f"{step}_overflow_mode": "throw"
    for step in ("result", "read", "group_by", "sort", "distinct", "set", "join", "timeout")
}
_A_DAY = 24 * 3600  # --timeout is the limit
# The driver passes over these unless TLS is on.
_NEED_TLS = {"ca_cert", "client_cert", "client_cert_key", "server_host_name", "tls_mode"}
# A String holds any bytes. One that is not UTF-8 is spelled as U+FFFD and two hex digits, which a
# literal turns back into the byte. The driver would spell the whole value in hex.
_AS_BYTES = {"String": "bytes"}
_STRAY_BYTES = {f"\ufffd{byte:X}": rf"\x{byte:X}" for byte in range(128, 256)}
_TO_SPELL = re.compile("[\udc80-\udcff]|\ufffd(?=[89A-F][0-9A-F])")

_COSTLY_STEPS = "Join|Aggregating|Sorting|Window|Distinct|CreatingSet|Remote"


class ClickHouse(Engine):
    title = "ClickHouse"
    schemes = ("clickhouse", "chdb")
    unlisted_schemes = ("clickhouses", "clickhousedb")
    packages = ("clickhouse_connect", "chdb")
    cursorless = True
    tls_advice = "Check the host's name, or name its authority with ca_cert=FILE"
    listing = (
        "SELECT database AS place, name, database = currentDatabase() AS own FROM system.tables"
        " WHERE lower(database) NOT IN ('system', 'information_schema')"
    )
    planning = "EXPLAIN"
    dialect = Dialect(
        "clickhouse",
        bit_or="bitOr({a}, {b})",
        name_escapes={"\\": "\\\\"},
        string_escapes=backslashed(numbered=r"\x{:02x}") | _STRAY_BYTES,
        double="toFloat64({x})",
        whole="toInt64({x})",
        huge="toInt256({x})",
        text="toString({x})",
        parse_number="toFloat64OrNull(trimBoth({x}))",
        not_nan="CASE WHEN NOT isNaN({x}) THEN {x} + 0 END",  # or -0.0 is a group of its own
        infinity="inf",
        code="toString({x})",
        scatter="modulo(cityHash64({text}), {limit})",
        days="toInt64(toDate32({x}))",
        microseconds=_MICROSECONDS,
        instant_microseconds=_MICROSECONDS,
        date_literal="toDate32({x})",
        timestamp_literal="toDateTime64({x}, 6, 'UTC')",
        instant_literal="parseDateTime64BestEffort({x}, 6)",
        weekday="toDayOfWeek({x})",
        in_utc="toTimeZone({x}, 'UTC')",
        numbers="ARRAY JOIN range({last} + 1) AS feature",
        # Every branch of a CASE may be computed, and a cast of NaN would fail.
        bucket="accurateCastOrNull(ceil({x}), 'Int32')",
        # A read-only account cannot raise max_query_size (256 KB) or max_ast_elements (50,000).
        # A grid's SQL has up to three elements in ten bytes.
        longest_statement=150_000,
        fence=f"{{x}} ORDER BY tuple() LIMIT {2**63 - 1}",
        nullable="toNullable({x})",  # or it would be 0 or empty
        aliases_hide_columns=True,
        types={r"datetime.*": T.INSTANT, r"time(64.*)?": T.UNSUPPORTED},
    )

    @classmethod
    def runs_on(cls, lent: object) -> bool:
        return comes_from(lent, "clickhouse_connect") and not hasattr(lent, "cursor")

    def _connect(self, url: Url) -> Any:
        embedded = url.scheme == "chdb"
        client = driver("clickhouse_connect", "chdb" if embedded else "clickhouse")
        if embedded:
            driver("chdb", "chdb")
            folder = unquote(url.rest.partition("?")[0])
            if folder.startswith("/") and not os.path.isdir(folder):  # or it would be made
                raise SqlimpError(f"No such folder: '{folder}'. Check the URL.")
            return client.get_client(dsn=f"chdb://{url.rest}")
        host, port, database = url.address()
        own = {"host": host, "port": port, "database": database, "username": url.user}
        own |= {"password": url.password or "", "send_receive_timeout": _A_DAY}
        return client.get_client(**own | _parameters(url))

    def _is_cheap(self, plan: str) -> bool:
        return "ReadFromMergeTree" in plan and not re.search(_COSTLY_STEPS, plan)

    def _types(self, relation: str) -> Types:
        answer = self.answer(f"DESCRIBE (SELECT * FROM {relation})", "Opening")
        return zip(answer["name"], answer["type"], strict=True)

    def _begin(self) -> None:
        # The client would add this LIMIT to every statement.
        self._query_limit, self._connection.query_limit = self._connection.query_limit, 0

    def _release(self) -> None:
        self._connection.query_limit = self._query_limit
        super()._release()

    def _settings(self) -> dict[str, object]:
        wanted: dict[str, object] = {"readonly": 2, "max_query_size": 1 << 24, **_WHOLE_ANSWERS}
        known = self._connection.server_settings
        if seconds := self._supervision.server_seconds():  # an embedded query takes no KILL
            own = float(getattr(known.get("max_execution_time"), "value", 0))
            wanted["max_execution_time"] = min(seconds, own or seconds)
        # A read-only account may change only the settings that its profile opens to it.
        return {k: v for k, v in wanted.items() if k in known and not known[k].readonly}

    def _batches(self, statement: str) -> Generator[Batch, None, None]:
        tagged, settings = f"/* {self._tag} */ {statement}", self._settings()
        stream = self._connection.query_row_block_stream
        with stream(tagged, settings=settings, query_formats=_AS_BYTES) as blocks:
            yield from map(_decoded, blocks)

    def _fetch(self, statement: str) -> Answer:
        tagged, settings = f"/* {self._tag} */ {statement}", self._settings()
        result = self._connection.query(tagged, settings=settings, query_formats=_AS_BYTES)
        columns = result.result_columns
        if not columns:  # an empty result does not name its columns
            described = self._connection.query(f"DESCRIBE ({statement})", settings=settings)
            return answer_from(names := described.result_columns[0], [[]] * len(names))
        return answer_from(result.column_names, map(_decoded, columns))

    def _cause(self, error: Exception) -> str:
        cause = first_line(error).rpartition("DB::Exception: ")[2]
        cause = re.split(r" [Ii]n scope | \((version|for url) ", cause)[0].rstrip(".")
        unreachable = re.search(r"\[Errno -?\d+\] ([\w ]+)", cause)
        return unreachable[1] if unreachable else cause

    def _cancel(self) -> None:
        # Outside the client's session, which is locked while its query runs.
        self._connection.command(
            f"KILL QUERY WHERE startsWith(query, '/* {self._tag}') ASYNC",
            settings={"session_id": f"{self._tag}-cancel"},
        )


def _parameters(url: Url) -> dict[str, Any]:
    """The URL's, for the driver. Whatever hints at TLS turns it on."""
    given: dict[str, Any] = url.parameters
    verify = switch_or_file(given.pop("verify")) if "verify" in given else None
    if verify == "proxy":  # the driver's word for a server behind one
        given["tls_mode"] = verify
    elif isinstance(verify, str):
        given["ca_cert"] = verify
    protocols = {given.pop(name).lower() for name in ("protocol", "interface") if name in given}
    for protocol in protocols - {"http", "https"}:
        raise unknown("protocol", protocol, ("http", "https"))
    secure = is_on("secure", given.pop("secure", "false")) or "https" in protocols
    secure = secure or url.asks_for_tls or url.scheme == "clickhouses"
    secure = secure or bool(verify or given.keys() & _NEED_TLS)
    filled = {name: text for name, text in given.items() if text}
    return filled | {"secure": secure, "verify": verify is not False}


def _decoded(value: Any) -> Any:
    """With text in place of bytes, at any depth."""
    if isinstance(value, bytes):
        return _TO_SPELL.sub(_spelled, value.decode(errors="surrogateescape"))
    if isinstance(value, dict):
        return {_decoded(key): _decoded(each) for key, each in value.items()}
    if isinstance(value, list):
        return [*map(_decoded, value)]
    return tuple(map(_decoded, value)) if isinstance(value, tuple) else value


def _spelled(found: re.Match[str]) -> str:
    return "".join(f"\ufffd{byte:X}" for byte in found[0].encode(errors="surrogateescape"))
