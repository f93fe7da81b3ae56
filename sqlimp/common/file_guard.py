"""Stops a run whose files change while they are read, since its parts would not agree."""

import os
import zlib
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
        growing = {path: each.size for path, each in self._before.items() if each and may_grow}
        self._ends = {path: _ends(path, size) for path, size in growing.items()}

    def include(self, other: "FileGuard") -> None:
        self._before = other._before | self._before

    def __enter__(self) -> None:
        pass

    def __exit__(self, *failure: object) -> None:
        """It checks after a failure too, since a change would be its true cause."""
        for path, before in self._before.items():
            now = _version(path)
            if now != before and not self._has_grown(path, before, now):
                raise SqlimpError(
                    f"'{path}' changed while it was being read. Run again once it is complete."
                )

    def _has_grown(self, path: Path, before: _Version | None, now: _Version | None) -> bool:
        if not (path in self._ends and before and now):
            return False
        is_longer = now.inode == before.inode and now.size > before.size
        return is_longer and _ends(path, before.size) == self._ends[path]


def _ends(path: Path, size: int) -> int:
    """A checksum of both ends of the first `size` bytes, which a longer file would write over."""
    with path.open("rb") as file:
        start = file.read(length := min(size, 1 << 16))
        file.seek(size - length)
        return zlib.crc32(start + file.read(length))
