"""What sqlimp noticed along the way and wants the user to know."""

from collections.abc import Iterable
from enum import Enum, auto
from typing import Self


class NoteKind(Enum):
    """Only what code decides on has a kind of its own."""

    GENERAL = auto()
    LEAK = auto()  # columns were passed over as possible leaks
    DROPPED_ROWS = auto()  # a reader left rows out, which is said however many files there are
    READING = auto()  # how a column's cells were read; it may quote one of them
    PRIVATE = auto()  # it may quote an identifier, so a page leaves it out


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

    @property
    def text(self) -> str:
        """As a plain string, since some writers of JSON and YAML refuse a subclass."""
        return str(self)
