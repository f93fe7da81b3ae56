"""The statistics' own types, against plain Python on the rows."""

import math
from collections import Counter
from dataclasses import replace

import duckdb
import numpy as np
import pytest

from sqlimp.common.schema import Column, ColumnType
from sqlimp.engines.duck import DUCKDB
from sqlimp.sql.values import sql_for
from sqlimp.stats import cuts
from sqlimp.stats.bins import Bins
from sqlimp.stats.tally import Tally


def tally_of(rows):
    """From (value, class, weight) rows, where None is missing."""
    values = sorted({value for value, _, _ in rows if value is not None})
    table = np.zeros((len(values) + 1, 3))
    for value, label, weight in rows:
        table[-1 if value is None else values.index(value), label] += weight
    return Tally.of_table(table, np.array(values, object))


def cells_of(tally):
    values, table = [*tally.values, None], tally.table()
    return {(values[v], k): table[v, k] for v, k in zip(*table.nonzero(), strict=True)}


def summed(rows):
    total = Counter()
    for value, label, weight in rows:
        total[value, label] += weight
    return pytest.approx(dict(total))


@pytest.mark.parametrize("seed", range(20))
def test_tallies_of_real_weights_add_subtract_and_are_stored(seed):
    random = np.random.default_rng(seed)
    names = [None, *("abcdefgh" if seed % 2 else [-math.pi, 0, 1.5, 2**60, 2**60 + 1])]
    first, second = (
        [
            (names[random.integers(len(names))], random.integers(3), random.random())
            for _ in range(n)
        ]
        for n in random.integers(0, 30, 2)
    )
    both = tally_of(first) + tally_of(second)
    assert cells_of(both) == summed(first + second)
    left = both - tally_of(second)
    assert cells_of(left) == summed(first)
    assert left.values.tolist() == tally_of(first).values.tolist()
    assert (left.missing > 0).tolist() == (tally_of(first).missing > 0).tolist()
    assert cells_of(both + tally_of(first)) == summed(first + second + first)


@pytest.mark.parametrize(
    ("bins", "values", "expected"),
    [
        (Bins(ColumnType.REAL, (1.5, 3)), [1.0, 1.5, 2.0, 3.0, 4.0], [0, 0, 1, 1, 2]),
        (Bins(ColumnType.REAL, (1, 2, 3), bounded=True), [0.9, 1.0, 3.0, 3.1], [0, 1, 2, 3]),
        (
            Bins(ColumnType.TEXT, groups=(("a", "it's"), ("b",))),
            ["a", "b", "c", "it's"],
            [0, 1, 2, 0],
        ),
    ],
)
def test_bins_place_values_as_their_sql_does(bins, values, expected):
    assert bins.place(tally_of([(value, 0, 1) for value in values])).tolist() == expected
    number = bins.sql(sql_for(Column("x", bins.type, "double"), DUCKDB))
    found = duckdb.execute(f"SELECT {number} FROM unnest(?) t(x)", [[*values, None]]).fetchall()
    assert [each for (each,) in found] == [*expected, None]
    assert len(bins.names()) == max(expected) + 1


def test_a_bucket_may_hold_as_many_values_as_rows():
    table = np.random.default_rng(0).integers(1, 60, (41, 2)) * 1.0
    table[:20, 0] *= 2
    lows = np.arange(40) / 100
    tally = replace(Tally.of_table(table, lows), highs=lows + 0.005)
    assert cuts.distinct_values(tally).tolist() == table[:-1].sum(axis=1).tolist()
    assert cuts.mdl_cuts([tally]) != [[]]
