"""The errors of the libraries that read lakehouses and object stores, as one line."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from sqlimp.common.errors import SqlimpError


@contextmanager
def reading(what: str) -> Iterator[None]:
    """These libraries raise errors of many kinds for a damaged or unreachable table."""
    try:
        yield
    except SqlimpError:
        raise
    except Exception as error:
        raise SqlimpError(f"Cannot read {what}: {cause_of(error)}.") from None


def cause_of(error: Exception) -> str:
    """After its message, a store's reply may repeat the request and its session token."""
    text = re.sub(r"\x1b\[[\d;]*m|↳", "", str(error).partition("</Message>")[0])
    return " ".join(text.split())[:400].rstrip(".") or type(error).__name__
