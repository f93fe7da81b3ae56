"""An error as a report may hold it. Its own message may quote a cell, and is for the terminal."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from sqlimp.common.errors import SqlimpError, first_line, without_passwords
from sqlimp.common.personal import HIDDEN, masked

# A cell may hold quotes itself, so this runs to the last one before the next opening quote.
_QUOTED = re.compile(r"""(?sx) (?<![\w'"]) (['"]) (?:
    ((?:(?!\s\1).)*) \1 (?!\w) | (?:(?!\s\1).)* )""")
_OWN_NUMBER = r"(?:--[\w-]+|line|row|port) [\d.,:-]+|[\d,]+ (?:row|cell|column|line|group)s?\b"
_NUMBER = re.compile(rf"""('[^']*'|"[^"]*"|{_OWN_NUMBER})|(?<![\w-])-?\d(?:[\w.,:+-]*\w)?""")


def in_words(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "The run was stopped."
    unexpected = f"Unexpected {type(error).__name__}: {first_line(error)}."
    return masked(str(error) if isinstance(error, SqlimpError) else without_passwords(unexpected))


@dataclass
class Censor:
    """Whatever is in quotes is taken for a cell, unless it is known to be a name."""

    hides_numbers: bool = False
    _names: set[str] = field(default_factory=set)

    def allow(self, names: Iterable[object]) -> None:
        """Options as they were given will do, with their lists and commas."""
        for name in names:
            if isinstance(name, list | tuple):
                self.allow(name)
            elif isinstance(name, str | os.PathLike):
                self._names.update([str(name), *re.split(r"\s*[,.=:]\s*", str(name))])

    def without_cells(self, message: str) -> str:
        message = _QUOTED.sub(self._shown, message)
        if self.hides_numbers:
            return _NUMBER.sub(lambda found: found[1] or HIDDEN, message)
        return message

    def _shown(self, quoted: re.Match[str]) -> str:
        mark, text = quoted[1], quoted[2]
        is_name = text is not None and (
            text in self._names or not re.search(r"\w", text) or os.path.isfile(text)
        )
        return quoted[0] if is_name else f"{mark}{HIDDEN}{mark}"
