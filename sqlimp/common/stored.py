"""Files that users keep: JSON that names its format and version."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from sqlimp.common.errors import SqlimpError
from sqlimp.common.options import PathName

S = TypeVar("S")


def as_data(content: object, kind: str, version: int) -> dict[str, Any]:
    plain = msgspec.json.decode(msgspec.json.encode(content, enc_hook=_listed))
    return {"format": f"sqlimp-{kind}", "version": version, **plain}


def _listed(array: np.ndarray) -> Any:
    """Whole numbers lose their point, and a table goes column by column, in fewer brackets."""
    is_whole = not (array % 1).any() and abs(array).max(initial=0) < 2**53
    return (array.astype(np.int64) if is_whole else array).T.tolist()


def _array(_kind: type, listed: Any) -> np.ndarray:
    array = np.array(listed, np.float64).T
    if not np.isfinite(array).all():
        raise ValueError("a list of numbers holds something else")
    return array


def holds(path: PathName, kind: str) -> bool:
    """A file that cannot be read holds nothing, and `load` says why."""
    try:
        return bool(_decoded(Path(path).expanduser().read_bytes())["format"] == f"sqlimp-{kind}")
    except (OSError, ValueError, LookupError, TypeError, RecursionError, msgspec.MsgspecError):
        return False


def _decoded(content: bytes) -> Any:
    return msgspec.json.decode(content.decode("utf-8-sig"))


def load(
    path: PathName,
    kind: str,
    version: int,
    shape: type[S],
    remedy: str,
    migrate: Callable[[dict[str, Any]], dict[str, Any]] = dict,
) -> S:
    """`migrate` turns the data of any version up to this one into the fields of `shape`.

    `shape` may raise `ValueError` where its parts do not add up.
    """
    try:
        content = Path(path).expanduser().read_bytes()
    except OSError as error:
        raise SqlimpError(f"Cannot read '{path}': {error.strerror}. {remedy}") from None
    return parse(content, path, kind, version, shape, remedy, migrate)


def parse(
    content: bytes,
    path: PathName,
    kind: str,
    version: int,
    shape: type[S],
    remedy: str,
    migrate: Callable[[dict[str, Any]], dict[str, Any]] = dict,
) -> S:
    """As `load`, for content that was fetched from `path`."""
    noun = "file of bins" if kind == "bins" else kind
    try:
        data = _decoded(content)
        if not isinstance(data, dict) or data.get("format") != f"sqlimp-{kind}":
            raise SqlimpError(f"'{path}' is not a sqlimp {noun}. {remedy}")
        if msgspec.convert(data.get("version"), int) > version:
            raise SqlimpError(
                f"'{path}' has format version {data['version']}, from a newer sqlimp."
                " Upgrade sqlimp to read it."
            )
        return msgspec.convert(migrate(data), shape, dec_hook=_array, str_keys=True)
    except (ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise SqlimpError(f"'{path}' is damaged or is no {noun} ({error}). {remedy}") from None


def add_up(found: Sequence[float], expected: Sequence[float]) -> bool:
    """Whether sums are what they should be: exactly or, with sample weights, nearly."""
    slack = (
        0 if all(isinstance(each, int) for each in (*found, *expected)) else 1e-6 * sum(expected)
    )
    return len(found) == len(expected) and all(
        abs(a - b) <= slack for a, b in zip(found, expected, strict=True)
    )
