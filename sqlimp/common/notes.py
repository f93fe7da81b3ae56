"""What sqlimp noticed along the way and wants the user to know."""

import re
from collections.abc import Callable, Iterable
from enum import Enum, auto
from typing import Self

from sqlimp.common.personal import HIDDEN, masked


class NoteKind(Enum):
    """Only what code decides on has a kind of its own."""

    GENERAL = auto()
    LEAK = auto()  # columns were passed over as possible leaks
    DROPPED_ROWS = auto()  # a reader left rows out, which is said however many files there are
    READING = auto()  # how a column's cells were read; it may quote one of them
    PRIVATE = auto()  # it may quote an identifier or personal data, so a page leaves it out
    JOIN = auto()  # how the rows of a related table matched
    PERSONAL = auto()  # columns were left out of a model as personal data


class Note(str):
    """It is its own text, since users' programs read a result's notes as strings."""

    kind: NoteKind
    column: str | None  # where it is about one column
    quotes: tuple[str, ...]  # the text from cells that is in it, exactly as it stands there

    def __new__(
        cls,
        text: str,
        kind: NoteKind = NoteKind.GENERAL,
        column: str | None = None,
        quotes: Iterable[str] = (),
    ) -> Self:
        note = super().__new__(cls, text)
        note.kind, note.column, note.quotes = kind, column, tuple(quotes)
        return note

    def without_cells(self) -> "Note":
        return self._quoting(lambda _: HIDDEN)

    def without_personal_data(self) -> "Note":
        return self._quoting(masked)

    def _quoting(self, shown: Callable[[str], str]) -> "Note":
        text = self.text
        for cell in filter(None, self.quotes):
            # A short cell may also be a part of one of the note's own words.
            whole = rf"(?<!\w){re.escape(cell)}(?!\w)"
            text = shown(cell).join(re.split(whole, text))
        return Note(text, self.kind, self.column, map(shown, self.quotes))

    @property
    def text(self) -> str:
        """As a plain string, since some writers of JSON and YAML refuse a subclass."""
        return str(self)
