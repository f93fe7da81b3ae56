"""pandas columns of dicts and lists, as JSON. DuckDB has no type for most of them."""

from datetime import date, time
from decimal import Decimal
from typing import Any

import msgspec
import numpy as np

from sqlimp.common.errors import SqlimpError

_CONTAINERS = (dict, list, tuple, np.ndarray)


def json_copies(frame: Any) -> dict[int, Any]:
    """By the position of each such column."""
    import pandas

    copies, encoder = {}, msgspec.json.Encoder(enc_hook=_plain, decimal_format="number")
    for position, dtype in enumerate(frame.dtypes):
        if str(dtype) != "object":
            continue
        column = frame.iloc[:, position]
        is_known = column.notna().to_numpy()
        if not (is_known.any() and isinstance(column.iloc[is_known.argmax()], _CONTAINERS)):
            continue
        texts = np.full(len(column), None, object)
        try:
            texts[is_known] = [encoder.encode(each).decode() for each in column[is_known]]
        except (TypeError, ValueError, RecursionError) as error:
            raise SqlimpError(f"Cannot read '{column.name}': {error}. Drop that column.") from None
        copies[position] = pandas.Series(texts, frame.index, object)
    return copies


def _plain(value: Any) -> Any:
    import pandas

    if isinstance(value, np.ndarray):
        return [*value] if value.dtype.kind == "M" else value.tolist()
    if pandas.isna(value) is True:
        return None
    if isinstance(value, np.datetime64):
        value = pandas.Timestamp(value)
    if isinstance(value, date | time):
        return value.isoformat()
    plain = value.item() if isinstance(value, np.generic) else value
    return plain if type(plain) in (bool, int, float, Decimal) else str(plain)
