"""Special values: the few words or codes that stand among a column's numbers."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from sqlimp.common.errors import SqlimpError
from sqlimp.common.names import find_columns
from sqlimp.common.options import as_list
from sqlimp.common.personal import is_personal
from sqlimp.common.schema import Number

# Missing in a column of numbers or dates; in a column of text they are values.
MISSING_MARKS = (
    *("", "na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat", "null", "(null)", "none", "nil"),
    *("missing", "\\n", "?", ".", "..", "-", "--", "–", "—", "#n/a", "#div/0!", "#value!", "#num!"),
    *("#ref!", "#name?", "#null!", ":", "...", "…"),
    *("0000-00-00", "0000-00-00 00:00:00"),  # as MySQL writes no date
    *("*" * width for width in range(1, 13)),  # a number that did not fit its field
)
MOST_WORDS = 10
NUMERAL = re.compile(r" *[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)? *", re.ASCII)

# Fewer different numbers than this do well as categories, unless most of them occur only once.
_MANY_NUMBERS = 21
_NUMBERS_TO_A_WORD = 3
_LEADING_ZERO = re.compile(r" *0\d")
_LONG = re.compile(r" *\+?\d{9,} *")
_FOR_COLUMNS = re.compile(r"(?s)([^=<>]+)=(.*)")


class Named(NamedTuple):
    """One `--special`. With no values, it says that its columns have no codes."""

    columns: str | None  # None is every column
    values: tuple[str, ...]


class Special(NamedTuple):
    """What `--special` says about one column."""

    words: tuple[str, ...] = ()
    codes: tuple[Number, ...] = ()
    seeks_codes: bool = True

    def with_values(self, values: Sequence[str]) -> "Special":
        words = {*self.words, *(each for each in values if not NUMERAL.fullmatch(each))}
        codes = {*self.codes, *(_code(each) for each in values if NUMERAL.fullmatch(each))}
        return Special((*sorted(words),), (*sorted(codes),), self.seeks_codes and bool(values))


def parse_special(given: object) -> tuple[Named, ...]:
    if isinstance(given, Mapping):
        return tuple(Named(str(name), _values(as_list(own))) for name, own in given.items())
    found = []
    for item in as_list(given):
        if parts := _FOR_COLUMNS.fullmatch(item):
            found.append(Named(parts[1].strip(), _values([parts[2]])))
        elif values := _values([item]):
            found.append(Named(None, values))
    return tuple(found)


def _values(items: list[str]) -> tuple[str, ...]:
    return tuple(filter(None, (text.strip() for item in items for text in item.split(","))))


def _code(numeral: str) -> Number:
    if not math.isfinite(float(numeral)):
        raise SqlimpError(f"--special takes finite numbers, not {numeral:.40}.")
    return int(numeral) if numeral.lstrip("+-").isdecimal() else float(numeral)


def special_by_column(
    named: Iterable[Named], columns: Sequence[str], strict: bool = True
) -> dict[str, Special]:
    """Only for the columns that `--special` says something about."""
    found: dict[str, Special] = {}
    for pattern, values in named:
        for name in columns if pattern is None else find_columns(pattern, columns, strict):
            found[name] = found.get(name, Special()).with_values(values)
    return found


def is_missing_mark(text: str) -> bool:
    return text.strip().lower() in MISSING_MARKS


def are_labels(numerals: Collection[str]) -> bool:
    """A postal code keeps its leading zero, and an account's number is long."""
    return any(map(_LEADING_ZERO.match, numerals)) or all(map(_LONG.fullmatch, numerals))


def are_exceptions(
    words: Collection[str], named: Collection[str], numbers: float, rows: float
) -> bool:
    """Whether text with these words, and so many different numbers in so many rows, is a number."""
    unnamed = [word for word in words if word not in named]
    if len(unnamed) > MOST_WORDS or any(map(is_personal, unnamed)) or not numbers:
        return False
    if words and not unnamed:
        return True
    is_varied = numbers >= _MANY_NUMBERS or numbers > max(rows / 2, _NUMBERS_TO_A_WORD)
    return is_varied and numbers >= _NUMBERS_TO_A_WORD * len(unnamed)
