"""The SQL type that holds Python's exact numbers without rounding them."""

from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

_MOST_DIGITS = 38


class Digits(NamedTuple):
    before: int = 0  # the point
    after: int = 0


def digits_of(numbers: Iterable[Decimal | int], least: Digits | None = None) -> Digits:
    """NaN and the infinities count as too long."""
    before, after = least or Digits()
    for number in map(Decimal, numbers):
        exponent = number.as_tuple().exponent
        before = max(before, number.adjusted() + 1)
        after = max(after, -exponent if isinstance(exponent, int) else _MOST_DIGITS + 1)
    return Digits(before, after)


def decimal_type(before: int, after: int) -> str | None:
    return f"DECIMAL({_MOST_DIGITS}, {after})" if before + after <= _MOST_DIGITS else None
