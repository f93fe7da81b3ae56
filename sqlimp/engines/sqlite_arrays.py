"""Takes many rows out of SQLite as arrays.

They pass through a function of ours, which takes half the time that a cursor's rows do.
"""

import sqlite3
from collections.abc import Generator, Mapping
from contextlib import closing, suppress
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sqlimp.engines.base import Filled
from sqlimp.sql.text import Sql, compose, join
from sqlimp.sql.values import WireType

_CELLS_AT_ONCE = 30_000  # so few stay in the processor's cache
# Without the OFFSET, the function could be called ahead of the rows' own conditions.
_TAKING = "SELECT 1 FROM (\n{select}\n  LIMIT -1 OFFSET 0\n) WHERE sqlimp_take({values})"


def taking(select: Sql, types: Mapping[str, WireType]) -> Sql:
    """Text goes as bytes, since Python would end a function's text at its first NUL."""
    values = (f"CAST({x} AS BLOB)" if kind == "text" else x for x, kind in types.items())
    return compose(_TAKING, select=select, values=join(map(Sql, values)))


def taken(
    connection: sqlite3.Connection, statement: Sql, types: Mapping[str, WireType]
) -> Generator[dict[str, Filled], None, None]:
    """The rows of a statement that `taking` wrote, in one batch or more."""
    [[encoding]] = connection.execute("PRAGMA encoding")
    cells: list[Any] = []

    def take(*row: object) -> bool:
        cells.extend(row)
        return len(cells) >= _CELLS_AT_ONCE  # which pauses the statement

    def batch() -> dict[str, Filled]:
        columns = {
            name: _filled(cells[k :: len(types)], wire_type, encoding)
            for k, (name, wire_type) in enumerate(types.items())
        }
        cells.clear()
        return columns

    connection.create_function("sqlimp_take", -1, take)
    with closing(connection.execute(statement)) as pauses:
        for _ in pauses:
            yield batch()
    yield batch()


def _filled(values: list[Any], wire_type: WireType, encoding: str) -> Filled:
    if wire_type == "real":  # None becomes NaN, which SQLite never holds
        reals = np.array(values, np.float64)
        return Filled(reals, np.isnan(reals))
    with suppress(TypeError):  # at the first None
        return Filled(_array(values, wire_type, encoding), np.zeros(len(values), np.bool_))
    blank = b"" if wire_type == "text" else 0
    filled = _array([blank if each is None else each for each in values], wire_type, encoding)
    return Filled(filled, np.array([each is None for each in values]))


def _array(values: list[Any], wire_type: WireType, encoding: str) -> NDArray[Any]:
    if wire_type == "text":
        named = () if encoding == "UTF-8" else (repeat(encoding),)  # unnamed, it is quicker
        return np.fromiter(map(bytes.decode, values, *named), object, len(values))
    return np.fromiter(values, np.int64, len(values))
