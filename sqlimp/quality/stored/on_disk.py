"""A history in a file, or a folder of them. Runs take turns by a lock."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlimp.common.errors import SqlimpError
from sqlimp.common.options import PathName
from sqlimp.output import files
from sqlimp.quality.stored.file_names import file_name, tables_among
from sqlimp.quality.stored.store import Saved, Store
from sqlimp.quality.stored.verdict_rows import VerdictRows


class OnDisk(Store):
    path: Path

    def __init__(self, shown: str, path: str) -> None:
        super().__init__(shown)
        self.path = Path(path).expanduser()
        self.holds_many = path.endswith(("/", os.sep)) or os.path.isdir(self.path)

    def place_of(self, name: str) -> str:
        return str(self._file(name)) if self.holds_many else self.shown

    def _file(self, name: str) -> Path:
        return self.path / file_name(name) if self.holds_many else self.path

    @contextmanager
    def _turn(self, name: str, seconds: float | None) -> Iterator[None]:
        if self.holds_many:
            with self._failing_to("make the folder"):
                self.path.mkdir(exist_ok=True)
        with self._failing_to("write to"):
            files.require_writable(self._file(name), [], "--history")
        with locked(self._file(name), seconds):
            yield

    def _names(self) -> list[str]:
        with self._failing_to("read"):
            return tables_among(os.listdir(self.path)) if self.path.exists() else []

    def _read(self, name: str) -> Saved | None:
        with self._failing_to("read"):
            return Saved(self._file(name).read_bytes()) if self._file(name).exists() else None

    def _write(self, name: str, text: str, over: Saved | None, verdicts: list[VerdictRows]) -> bool:
        files.write_text(self._file(name), text)
        return True

    @contextmanager
    def _failing_to(self, action: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise SqlimpError(f"Cannot {action} '{self.shown}': {error.strerror}.") from None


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
