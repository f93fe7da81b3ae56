"""The one error that users are meant to see, which never shows a password."""

import errno
import re
from collections.abc import Iterable

_PASSWORDS = r"""(?ix)
    (://[^:/\s]*:) (?!\d+/[^@]*\?) \S* (?=@)
  | (\b(?:\w*password|passwd|pwd|api_?key|(?:access_)?token|secret)\s*=\s*) (?:'[^']*'|[^\s&;'"]+)
  # A URL that lost a colon, a slash or its scheme, and so was taken for a name.
  | ((?<!\w)'(?:[\w+]+(?::/|/+))?[\w.-]*[a-z][\w.-]+:) (?![/ ]) [^']* (?=@)"""
_PASSWORDS_IN_A_NAME = r"""(?isx)
    ^((?:\W*[\w+]+:[/\\])?+ [^:]*:) .* (?=@)
  | (//[^:/@\[]*:) (?!\d*(?:[/?;,]|$)) [^/@]* (?=/|$)  # the @ was lost
  | ([?&;]\w*(?:password|token)=) [^&]*"""
# The reasons for which a disk takes no more.
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def without_passwords(text: str) -> str:
    return re.sub(_PASSWORDS, r"\1\2\3***", text)


def masked_name(name: str) -> str:
    """A source's name, without what would be the password if it is a mistyped URL."""
    return without_passwords(re.sub(_PASSWORDS_IN_A_NAME, r"\1\2\3***", name))


class SqlimpError(Exception):
    """Bad input or an unusable source. The message is one line that says what to do."""

    def __init__(self, message: str, reason: str | None = None) -> None:
        super().__init__(without_passwords(message))
        # DuckDB's own words, for a caller that can say better where the fault is.
        self.reason = reason and without_passwords(reason)


class NoRows(SqlimpError):
    """The table is empty, which for a check is a verdict."""


class CheckFailed(SqlimpError):
    """A check ran, and the data did not pass it."""


def no_temporary_room(reason: str | None) -> SqlimpError:
    return SqlimpError(
        f"Cannot write a temporary file: {reason}. Free some space, or set TMPDIR to another disk."
    )


def install_advice(extra: str) -> str:
    return f'In sqlimp\'s folder, run: pip install ".[{extra}]"'


def unknown(what: str, name: str, known: Iterable[str]) -> SqlimpError:
    """The error for a name that is not among `known`, with the nearest one suggested."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in known}
    longer = [choice for choice in by_folded if name and choice.startswith(name.casefold())]
    if nearest := longer or get_close_matches(name.casefold(), by_folded, n=1):
        return SqlimpError(f"No {what} '{name}'. Did you mean '{by_folded[nearest[0]]}'?")
    return SqlimpError(f"No {what} '{name}'. Choose from: {some(by_folded.values(), 14)}.")


def some(names: Iterable[str], most: int = 5) -> str:
    """A list of names short enough for one message."""
    listed = list(names)
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".! ") or type(error).__name__
