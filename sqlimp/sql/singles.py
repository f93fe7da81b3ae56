"""32-bit floats. Such a column's 0.6 is 0.60000002 as a double, and must still count as 0.6."""

import re
from dataclasses import dataclass

import numpy as np

from sqlimp.common.schema import Column, Number, T
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.text import Sql
from sqlimp.sql.values import ColumnSql

_LARGEST = float(np.finfo(np.float32).max)


def is_single(column: Column, dialect: Dialect) -> bool:
    name = re.search(r"\b(real|float(4|16|32)?)\b", column.type_name.lower())
    # Some engines call their doubles REAL or FLOAT.
    return column.type is T.REAL and bool(name and name[0] not in dialect.double.lower())


def as_stored(number: Number) -> Number:
    """What a 32-bit column holds where it shows this number. Any other is left as it is."""
    if abs(number) > _LARGEST or float(str(single := np.float32(number))) != number:
        return number
    return number if float(single) == number else float(single)


def as_shown(number: Number) -> Number:
    """The reverse of `as_stored`. A number of few digits is left as it is."""
    if abs(number) > _LARGEST or float(f"{number:.12g}") == number:
        return number
    return float(str(single)) if float(single := np.float32(number)) == number else number


@dataclass(frozen=True)
class SingleSql(ColumnSql):
    """A 32-bit column, for a model whose cuts are for doubles."""

    def compared(self, operator: str, cut: Number) -> Sql:
        return super().compared(operator, as_stored(cut))
