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
    r"(?P<scheme>[a-z][a-z0-9]+)(\+\w+)?://"
    r"((?P<user>[^:/?]*)(:(?!\d+/[^@]*\?)"
    r"(?P<password>.*?(?=@[^@/?]*/[^@?]*\?\w+=)|.*))?@)?(?P<rest>.*)",
    re.IGNORECASE | re.DOTALL,
)
_SECRET = (
    r"(?i)(?:password|pwd|passcode|passphrase|token|secret|_key|_base64|_headers|_credential)"
    r"=([^&;]*)"
)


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

    @classmethod
    def parse(cls, text: str) -> "Url | None":
        if not (match := _URL.fullmatch(text.strip())):
            return None
        user, password = (match[part] and unquote(match[part]) for part in ("user", "password"))
        return cls(match["scheme"].lower(), user, password, match["rest"])

    @property
    def parameters(self) -> dict[str, str]:
        return dict(parse_qsl(self.rest.partition("?")[2]))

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
            # By name, since an account or a passcode may be all digits too.
            if text.isdecimal() and re.search(r"(port|timeout|seconds|count)$(?<!account)", name):
                keywords[name] = int(text)
            else:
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


def driver(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise SqlimpError(
            f"This source needs {module.partition('.')[0]}. {install_advice(extra)}"
        ) from None
