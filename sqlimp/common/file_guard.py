"""Stops a run whose files change while they are read, since its parts would not agree."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from sqlimp.common.errors import SqlimpError


class _Version(NamedTuple):
    inode: int
    size: int
    written_at: int
    changed_at: int  # it counts too, since a copy can keep the time of the last write


def _version(path: Path) -> _Version | None:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return _Version(found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)


class FileGuard:
    """Remembers files as they are now. Around a block, it checks them when the block ends.

    With `may_grow`, a file may be added to, as a log is. That is safe where rows are read once.
    """

    def __init__(self, files: Iterable[Path] = (), may_grow: bool = False) -> None:
        self._before = {path: _version(path) for path in files}
        self._may_grow = may_grow

    def __enter__(self) -> None:
        pass

    def __exit__(self, *failure: object) -> None:
        """It checks after a failure too, since a change would be its true cause."""
        for path, before in self._before.items():
            now = _version(path)
            if now != before and not (self._may_grow and _has_grown(before, now)):
                raise SqlimpError(
                    f"'{path}' changed while it was being read. Run again once it is complete."
                )


def _has_grown(before: _Version | None, now: _Version | None) -> bool:
    return bool(before and now and now.inode == before.inode and now.size > before.size)
