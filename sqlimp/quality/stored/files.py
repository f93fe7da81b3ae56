"""Baselines and histories in files, of this release or an earlier one."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from sqlimp.common import stored
from sqlimp.common.errors import SqlimpError, first_line
from sqlimp.common.options import PathName
from sqlimp.output import files
from sqlimp.quality.stored import version_1
from sqlimp.quality.stored.baseline import BaselineRecord
from sqlimp.quality.stored.history import History

VERSION = 2  # of both


def baseline_data(record: BaselineRecord) -> dict[str, Any]:
    return stored.as_data(record, "baseline", VERSION)


def load_baseline(path: PathName) -> BaselineRecord:
    remedy, migrate = "Make one with sqlimp baseline.", partial(_migrated, version_1.baseline)
    return stored.load(path, "baseline", VERSION, BaselineRecord, remedy, migrate)


def save_history(history: History, path: PathName) -> None:
    data = stored.as_data(history.trimmed(), "history", VERSION)
    files.write_text(path, msgspec.json.encode(data).decode() + "\n")


def load_history(path: PathName) -> History:
    remedy = "Restore it, or name a new file for --history."
    migrate = partial(_migrated, version_1.history)
    return stored.load(path, "history", VERSION, History, remedy, migrate)


def _migrated(from_version_1: Callable[[Any], object], data: dict[str, Any]) -> dict[str, Any]:
    if data["version"] > 1:
        return data
    try:
        return stored.as_data(from_version_1(data), "", VERSION)
    except (LookupError, TypeError, SqlimpError) as error:
        raise ValueError(first_line(error)) from None


@contextmanager
def locked(path: PathName, seconds: float | None) -> Iterator[None]:
    """A second run waits here, and then builds on what the first one stored."""
    from filelock import FileLock, Timeout

    file = Path(path).expanduser().resolve()
    lock_file = file.with_name(f".{file.name}.lock")
    # The file is empty, and it stays behind. Whoever runs next must be able to open it for writing.
    lock = FileLock(lock_file, timeout=seconds or -1, mode=0o666)
    try:
        lock.acquire()
    except Timeout:
        raise SqlimpError(f"Another run is still using '{path}'. Try again later.") from None
    except OSError as error:
        if isinstance(error, PermissionError) and os.path.exists(lock_file):
            raise SqlimpError(
                f"Cannot open the lock '{lock_file}'. Delete it while no run is using '{path}'."
            ) from None
        raise SqlimpError(f"Cannot write beside '{path}': {error.strerror}.") from None
    try:
        yield
    finally:
        lock.release()
