"""The files that a run reads, which none of its outputs may replace.

Readers say so here, and `output/files.py` asks before it replaces a file. Some readers learn of a
file only while they work, as DuckDB does behind a view, so they are asked at that moment.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

Reader = Callable[[], Iterable[Path]]  # gives the files that it has opened so far


@dataclass
class _Run:
    files: set[Path] = field(default_factory=set)
    readers: list[Reader] = field(default_factory=list)


_run: ContextVar[_Run] = ContextVar("run")


def _current() -> _Run:
    """Outside a run, nothing is remembered."""
    return _run.get(_Run())


@contextmanager
def recording() -> Iterator[None]:
    """Around a run, up to its last output. Inside another run, it is part of that one."""
    token = _run.set(_current())
    try:
        yield
    finally:
        _run.reset(token)


def add(files: Iterable[Path]) -> None:
    _current().files.update(files)


@contextmanager
def asking(reader: Reader) -> Iterator[None]:
    """While the reader is open. Its last answer is kept."""
    run = _current()
    run.readers.append(reader)
    try:
        yield
    finally:
        run.readers.remove(reader)
        run.files.update(reader())


def so_far() -> set[Path]:
    run = _current()
    return run.files.union(*(reader() for reader in run.readers))
