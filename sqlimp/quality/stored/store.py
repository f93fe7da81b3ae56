"""What every place that keeps histories can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeVar

from sqlimp.common.errors import SqlimpError
from sqlimp.quality.stored.files import history_text, parse_history
from sqlimp.quality.stored.history import History
from sqlimp.quality.stored.verdict_rows import VerdictRows

T = TypeVar("T")

# Under this name are kept the errors of runs that belong to no table.
THE_RUN = "(run)"
_MOST_ATTEMPTS = 10


class Saved(NamedTuple):
    content: bytes
    revision: str = ""  # it differs after every write


@dataclass
class Draft:
    """One table's history while it is changed. Nothing is saved if it is left as None."""

    history: History | None
    is_repeat: bool = False  # another run saved first, so the change is being made again
    verdicts: list[VerdictRows] = field(default_factory=list)  # for a database to keep with it


class Store(ABC):
    """Histories, by the name of their table. Each is saved whole or not at all."""

    holds_many = True  # if not, it has one history, whatever the name
    path: Path | None = None  # where it is on a disk

    def __init__(self, shown: str) -> None:
        self.shown = shown  # for messages, with no password

    def names(self) -> list[str]:
        """Of the tables that it has a history of. A store of one history lists none."""
        return sorted({*self._names()} - {THE_RUN}) if self.holds_many else []

    def load(self, name: str) -> History | None:
        return self._parsed(name, self._read(name))

    def update(self, name: str, change: Callable[[Draft], T], seconds: float | None = None) -> T:
        """Make a change, and save it. It builds on what any other run has saved meanwhile.

        For that it may be made several times, or wait for so many `seconds`.
        """
        with self._turn(name, seconds):
            for attempt in range(_MOST_ATTEMPTS):
                saved = self._read(name)
                draft = Draft(self._parsed(name, saved), is_repeat=attempt > 0)
                outcome = change(draft)
                if draft.history is None:
                    return outcome
                if self._write(name, history_text(draft.history), saved, draft.verdicts):
                    return outcome
        raise SqlimpError(f"Other runs keep changing '{self.place_of(name)}'. Try again later.")

    def place_of(self, name: str) -> str:
        return f"{self.shown}, {name}" if self.holds_many else self.shown

    def _parsed(self, name: str, saved: Saved | None) -> History | None:
        return parse_history(saved.content, self.place_of(name)) if saved else None

    def _turn(self, name: str, seconds: float | None) -> AbstractContextManager[None]:
        """A store that cannot refuse a late write keeps other runs out instead."""
        return nullcontext()

    @abstractmethod
    def _names(self) -> list[str]: ...

    @abstractmethod
    def _read(self, name: str) -> Saved | None: ...

    @abstractmethod
    def _write(self, name: str, text: str, over: Saved | None, verdicts: list[VerdictRows]) -> bool:
        """False, with nothing written, if `over` is no longer what it holds."""
