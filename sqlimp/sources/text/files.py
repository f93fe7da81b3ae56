"""A file's bytes and lines, through any compression."""

import gzip
import io
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from sqlimp.common import activity
from sqlimp.common.errors import SqlimpError, first_line

LONGEST_LINE = 2_000_000
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}


@dataclass(frozen=True)
class TextFile:
    name: str  # as messages call it
    path: Path
    encoding: str

    def starts_with(self, *signatures: bytes) -> bool:
        with self.path.open("rb") as file:
            return file.read(16).startswith(signatures)

    def holds(self, byte: bytes) -> bool:
        with self.path.open("rb") as file:
            for piece in iter(lambda: file.read(1 << 18), b""):
                activity.report("Reading")
                if byte in piece:
                    return True
        return False

    @cached_property
    def compression(self) -> str:
        found = (name for signature, name in _COMPRESSIONS.items() if self.starts_with(signature))
        return next(found, "none")

    def lines(self) -> Iterator[str]:
        """With every line ending as `\\n`."""
        pieces = self._pieces(lambda text: text.readline(LONGEST_LINE + 1))
        for number, line in enumerate(pieces, 1):
            if len(line) > LONGEST_LINE:
                raise self.broken(number, f"is past the limit of {LONGEST_LINE:,} characters")
            yield line

    def chunks(self) -> Iterator[str]:
        return self._pieces(lambda text: text.read(1 << 16))

    def _pieces(self, read: Callable[[IO[str]], str]) -> Iterator[str]:
        with self.unpacked() as stream, io.TextIOWrapper(stream, self.encoding) as text:
            try:
                for number, piece in enumerate(iter(lambda: read(text), "")):
                    if not number % 5000:
                        activity.report("Reading")
                    yield piece if number else piece.removeprefix("\ufeff")
            except UnicodeError:
                raise self.not_text() from None

    def not_text(self, problem: str = "is not") -> SqlimpError:
        advice = "Name its encoding with --encoding, such as cp1252, gbk or utf-16."
        return SqlimpError(f"'{self.name}' {problem} {self.encoding.upper()} text. {advice}")

    def broken(self, line: int, problem: str, advice: str = "Mend that line.") -> SqlimpError:
        return SqlimpError(f"Line {line} of '{self.name}' {problem}. {advice}")

    @contextmanager
    def unpacked(self) -> Iterator[IO[bytes]]:
        opener: Any = gzip.open if self.compression == "gzip" else open
        damage: tuple[type[Exception], ...] = (EOFError, zlib.error, gzip.BadGzipFile)
        if self.compression == "zstd":
            if sys.version_info >= (3, 14):
                from compression import zstd
            else:
                from backports import zstd
            opener, damage = zstd.open, (EOFError, zstd.ZstdError)
        try:
            with opener(self.path, "rb") as stream:
                yield stream
        except damage as error:
            raise SqlimpError(
                f"'{self.name}' is cut off or damaged: {first_line(error)}. Copy it again."
            ) from None
