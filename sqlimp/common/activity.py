"""How running work is reported to whoever listens, without the library knowing of terminals."""

from collections.abc import Callable
from contextvars import ContextVar

Listener = Callable[[str, float | None], None]

listener: ContextVar[Listener | None] = ContextVar("listener", default=None)

# For a function whose result has no place for notes.
note_listener: ContextVar[Callable[[str], None] | None] = ContextVar("note_listener", default=None)


def tell(note: str) -> None:
    if listen := note_listener.get():
        listen(note)


def report(stage: str, share_done: float | None = None) -> None:
    if listen := listener.get():
        listen(stage, share_done)
