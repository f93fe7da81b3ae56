"""Counts a few small whole numbers as the digits of one key, and parts their cells afterwards.

A table of hundreds of flags or grades then needs half as many grouping sets, or fewer.
"""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sqlimp.dataset.feature import Feature, Key
from sqlimp.engines.base import Answer
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.text import Sql, compose, join
from sqlimp.sql.values import for_wire

# Each combination is a row of the answer, and a slot of a hash table that must stay in cache.
_MOST_COMBINATIONS = 512


class Digit(NamedTuple):
    """A key in a bundle. Its `least` value counts as 0, and a missing one as `base - 1`."""

    position: int  # of the key
    sql: Sql
    least: int
    base: int


Bundle = Sequence[Digit]


def digits_among(keys: Sequence[Key], features: Sequence[Feature]) -> Iterator[Digit]:
    """Only a key that is a column's plain value is sure to lie within that column's bounds."""
    known = {f.sql.value: f.bounds for f in features if f.bounds and f.sql.wire_type == "whole"}
    for position, key in enumerate(keys):
        if not key.extent and (bounds := known.get(key.sql)):
            base = int(bounds.high - bounds.low) + 2
            if 2 * base <= _MOST_COMBINATIONS:
                yield Digit(position, key.sql, int(bounds.low), base)


def bundles_of(digits: Sequence[Digit]) -> list[Bundle]:
    """The largest that is left starts a bundle, and the smallest ones fill it."""
    left, bundles = deque(sorted(digits, key=lambda digit: digit.base)), list[Bundle]()
    while left:
        bundle = [left.pop()]
        room = _MOST_COMBINATIONS // bundle[0].base
        while left and left[0].base <= room:
            room //= left[0].base
            bundle.append(left.popleft())
        bundles.append(bundle)
    return bundles


def as_one_key(bundle: Bundle, dialect: Dialect) -> Key:
    terms = []
    for digit, unit in zip(bundle, _units(bundle), strict=True):
        x = for_wire(digit.sql, "whole", dialect)
        x = compose("{x} - ({least})", x=x, least=digit.least) if digit.least else x
        x = compose("COALESCE({x}, {missing})", x=x, missing=digit.base - 1)
        terms.append(compose("{x} * {unit}", x=x, unit=unit) if unit > 1 else x)
    return Key("", join(terms, " + "), "whole")


def unbundled(answer: Answer, bundles: Sequence[Bundle]) -> Answer:
    """The answer as if each key had been counted alone, but with many rows for some cells."""
    feature, combined = (np.asarray(answer[name], np.int64) for name in ("feature", "whole_key"))
    rows, values, is_missing = [], [], []
    for number, bundle in enumerate(bundles):
        [own] = (feature == number).nonzero()
        for digit, unit in zip(bundle, _units(bundle), strict=True):
            counted = combined[own] // unit % digit.base
            rows.append(own)
            values.append(counted + digit.least)
            is_missing.append(counted == digit.base - 1)
    every = np.concatenate(rows)
    return {name: column[every] for name, column in answer.items()} | {
        "feature": np.arange(len(rows)).repeat([*map(len, rows)]),
        "whole_key": np.ma.masked_array(np.concatenate(values), np.concatenate(is_missing)),
    }


def _units(bundle: Bundle) -> list[int]:
    return [math.prod(digit.base for digit in bundle[:place]) for place in range(len(bundle))]
