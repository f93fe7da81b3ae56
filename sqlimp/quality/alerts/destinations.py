"""The URLs of --notify, to which Apprise sends. They hold tokens, so none is ever shown."""

import hashlib
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from sqlimp.common.errors import SqlimpError
from sqlimp.common.options import from_environment
from sqlimp.engines.urls import driver
from sqlimp.quality.alerts.message import Message

SECONDS = 60  # that one may take


@dataclass(frozen=True)
class Destination:
    shown: str
    key: str  # a history knows it by this, which is too short to tell anything of a token
    _sender: Any = field(repr=False)

    def send(self, message: Message) -> str | None:
        """Gives the cause, if it fails. Apprise escapes the text as each service needs."""
        with _warnings_logged():
            result = self._sender.notify(
                message.body, message.title, message.kind, body_format="text", timeout=SECONDS
            )
        if result:
            return None
        # The rest of its log may quote the URL.
        status = re.search(r"\berror=(\d{3})\b", " ".join(log.message for log in result.logs()))
        return f"it answered with HTTP status {status[1]}" if status else "it did not take it"


@contextmanager
def _warnings_logged() -> Iterator[None]:
    """The command turns logging off, and only Apprise's log says why a delivery failed."""
    disabled = logging.root.manager.disable
    logging.disable(min(disabled, logging.INFO))
    try:
        yield
    finally:
        logging.disable(disabled)


def destinations_of(given: Sequence[str]) -> list[Destination]:
    """A variable may hold several URLs, with spaces between them."""
    found: dict[str, Destination] = {}
    for position, text in enumerate(given, 1):
        shown, urls = f"--notify number {position}" if given[1:] else "--notify", [text.strip()]
        if variable := re.fullmatch(r"env:(\w+)", text):
            shown, urls = text, re.split(r"\s+(?=\w+://)", from_environment(variable[1]))
        found |= {url: _destination(url, shown) for url in urls}
    return [*found.values()]


def _destination(url: str, shown: str) -> Destination:
    apprise = driver("apprise", "notify", "--notify")
    sender = apprise.Apprise()
    if not sender.add(apprise.Apprise.instantiate(url) or []) or not len(sender):
        raise SqlimpError(
            f"Apprise cannot use the URL of {shown}. Write it as Apprise's manual shows, such as"
            " slack://TOKEN_A/TOKEN_B/TOKEN_C."
        )
    service = sender[0]
    if service.overflow_mode == apprise.OverflowMode.UPSTREAM:  # which refuses a long message
        service.overflow_mode = apprise.OverflowMode.TRUNCATE
    key = hashlib.sha256(url.encode()).hexdigest()[:6]
    return Destination(f"{service.service_name} ({shown})", key, sender)
