"""Counts a few small whole numbers as the digits of one key, and parts their cells afterwards.

A table of hundreds of flags or grades then needs half as many grouping sets, or fewer.
"""

import math
from collections.abc import Sequence

import numpy as np

from sqlimp.dataset.feature import Key
from sqlimp.engines.base import Answer
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.text import compose, join
from sqlimp.sql.values import for_wire

# Each combination is a row of the answer, and a slot of a hash table that must stay in cache.
_MOST_COMBINATIONS = 512


def can_be_bundled(key: Key) -> bool:
    return key.least is not None and 2 * _digits(key) <= _MOST_COMBINATIONS


def bundles_of(keys: Sequence[Key], positions: Sequence[int]) -> list[list[int]]:
    """The largest key that is left starts a bundle, and the smallest ones fill it."""
    left, bundles = sorted(positions, key=lambda position: _digits(keys[position])), []
    first = 0
    while first < len(left):
        bundle = [left.pop()]
        room = _MOST_COMBINATIONS // _digits(keys[bundle[0]])
        while first < len(left) and (digits := _digits(keys[left[first]])) <= room:
            bundle.append(left[first])
            room, first = room // digits, first + 1
        bundles.append(bundle)
    return bundles


def as_one_key(bundle: Sequence[Key], dialect: Dialect) -> Key:
    """A key's digit counts from its least value, and its highest digit stands for missing."""
    terms = []
    for key, unit in zip(bundle, _units(bundle), strict=True):
        x = for_wire(key.sql, "whole", dialect)
        x = compose("{x} - ({least})", x=x, least=key.least) if key.least else x
        digit = compose("COALESCE({x}, {missing})", x=x, missing=_digits(key) - 1)
        terms.append(compose("{digit} * {unit}", digit=digit, unit=unit) if unit > 1 else digit)
    return Key(bundle[0].column, join(terms, " + "), "whole")


def unbundled(answer: Answer, bundles: Sequence[Sequence[Key]]) -> Answer:
    """As if the bundles' keys had been counted in turn. A cell may be spread over many rows."""
    feature, combined = (np.asarray(answer[name], np.int64) for name in ("feature", "whole_key"))
    rows, values, is_missing = [], [], []
    for number, bundle in enumerate(bundles):
        [own] = (feature == number).nonzero()
        for key, unit in zip(bundle, _units(bundle), strict=True):
            digit = combined[own] // unit % _digits(key)
            rows.append(own)
            values.append(digit + key.least)
            is_missing.append(digit == _digits(key) - 1)
    every = np.concatenate(rows)
    return {name: column[every] for name, column in answer.items()} | {
        "feature": np.arange(len(rows)).repeat([*map(len, rows)]),
        "whole_key": np.ma.masked_array(np.concatenate(values), np.concatenate(is_missing)),
    }


def _digits(key: Key) -> int:
    return (key.most_values or 0) + 1


def _units(bundle: Sequence[Key]) -> list[int]:
    return [math.prod(map(_digits, bundle[:place])) for place in range(len(bundle))]
