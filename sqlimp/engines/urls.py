"""A database's URL, and the driver that it needs."""

import re
from dataclasses import dataclass, field
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, unquote_plus, urlsplit

from sqlimp.common.errors import SqlimpError, install_advice

CONNECT_SECONDS = 10
# Up to the last @ before the host, since people paste passwords without escaping them.
# One after /DATABASE?NAME= belongs to that parameter.
_URL = re.compile(
    r"(?P<scheme>[a-z][a-z0-9]+)(\+(?P<suffix>\w+))?://"
    r"((?P<user>[^:/?]*)(:(?!\d+/[^@]*\?)"
    r"(?P<password>.*?(?=@[^@/?]*/[^@?]*\?\w+=)|.*))?@)?(?P<rest>.*)",
    re.IGNORECASE | re.DOTALL,
)
_SECRET = (
    r"(?i)(?:password|pwd|passcode|passphrase|token|secret|_key|_base64|_headers|_credential)"
    r"=([^&;]*)"
)
# Any other suffix, as in mysql+pymysql://, names a driver for SQLAlchemy.
_TLS_SUFFIXES = ("https", "ssl", "tls", "secure")
# The drivers' switches for TLS. Given as text, "0" would turn one on, and "1" may turn one off.
_TLS_SWITCH = r"ssl|(ssl_)?insecure(_mode)?|_tls_(no_)?verify\w*|disable_ocsp_checks|ocsp_fail_open"
_YES, _NO = ("true", "1", "yes", "y", "on", "required"), ("false", "0", "no", "n", "off", "none")
# By module, the package and version before which it goes wrong without a word. The extras ask for
# these too, but an upgrade of sqlimp alone leaves the old one in place.
OLDEST_SAFE = {
    "clickhouse_connect": ("clickhouse-connect", "1.6"),  # took chdb:// for a host's name
    "deltalake": ("deltalake", "1.7"),  # read NULLs where columns are mapped by id
    "pyiceberg": ("pyiceberg", "0.12"),  # failed after a change of schema or partitions
    "pymysql": ("pymysql", "1.2"),  # fell back from TLS to plain text
    "snowflake.connector": ("snowflake-connector-python", "4"),  # probed metadata addresses
}


class Address(NamedTuple):
    host: str | None
    port: int | None
    database: str | None


@dataclass(frozen=True)
class Url:
    scheme: str
    user: str | None
    password: str | None = field(repr=False)
    rest: str = field(repr=False)  # host, port, path and parameters
    asks_for_tls: bool = False  # by its scheme, as clickhouse+https:// does

    @classmethod
    def parse(cls, text: str) -> "Url | None":
        if not (match := _URL.fullmatch(text.strip())):
            return None
        user, password = (match[part] and unquote(match[part]) for part in ("user", "password"))
        asks_for_tls = (match["suffix"] or "").lower() in _TLS_SUFFIXES
        return cls(match["scheme"].lower(), user, password, match["rest"], asks_for_tls)

    @property
    def parameters(self) -> dict[str, str]:
        # An empty variable in ssl_ca=$CA must not pass for a URL that asks for no TLS.
        return dict(parse_qsl(self.rest.partition("?")[2], keep_blank_values=True))

    @property
    def secrets(self) -> set[str]:
        written = re.findall(_SECRET, self.rest)
        # After a slash too many or a lost @, the driver takes it for a database or a port.
        written += re.findall(r"^/[^:?]*:(.*)@", self.rest)
        written += re.findall(r"^[^:/?\[]*:(?!\d*(?:[/?,]|$))([^/]*)", self.rest)
        return {self.password or "", *written, *map(unquote, written), *map(unquote_plus, written)}

    def keywords(self, **parts: object) -> dict[str, Any]:
        """For a driver's connect(): the `parts` that are given, then the parameters, typed."""
        keywords = {name: value for name, value in parts.items() if value}
        for name, text in self.parameters.items():
            if re.fullmatch(_TLS_SWITCH, name):
                keywords[name] = is_on(name, text)
            # By name, since an account or a passcode may be all digits too.
            elif text.isdecimal() and re.search(r"(port|timeout|seconds|count)$(?<!account)", name):
                keywords[name] = int(text)
            elif text:
                keywords[name] = {"true": True, "false": False}.get(text.lower(), text)
        return keywords

    def address(self) -> Address:
        try:
            parts = urlsplit(f"//{self.rest}")
            return Address(parts.hostname, parts.port, unquote(parts.path.lstrip("/")) or None)
        except ValueError:
            raise SqlimpError(
                f"Write the URL as {self.scheme}://USER@HOST:PORT/DATABASE."
            ) from None


def is_on(name: str, text: str) -> bool:
    """The value of a URL's switch. One that is neither yes nor no is refused."""
    if text.lower() not in _YES + _NO:
        raise SqlimpError(f"Write the URL parameter {name} as {name}=true or {name}=false.")
    return text.lower() in _YES


def switch_or_file(text: str) -> bool | str:
    """For a `verify` parameter, which may name the file of a certificate authority."""
    text = text.strip('"')  # Trino's own URLs hold it as JSON
    return is_on("verify", text) if text.lower() in ("", *_YES, *_NO) else text


def driver(module: str, extra: str, needed_by: str = "This source") -> ModuleType:
    try:
        found = import_module(module)
    except ImportError:
        raise SqlimpError(
            f"{needed_by} needs {module.partition('.')[0]}. {install_advice(extra)}"
        ) from None
    if module in OLDEST_SAFE:
        _require_version(*OLDEST_SAFE[module], extra)
    return found


def _require_version(package: str, oldest: str, extra: str) -> None:
    from importlib.metadata import version

    def numbers(text: str) -> list[int]:
        return [*map(int, re.findall(r"\d+", text))]

    if numbers(installed := version(package)) < numbers(oldest):
        raise SqlimpError(
            f"This source needs {package} {oldest} or later, not {installed}."
            f" {install_advice(extra)}"
        )
