"""Above 100,000 rows, numbers are counted on a grid."""

import numpy as np
import oracle
import pytest
from support import assert_same_scores, once

import sqlimp

ROWS = 150_000


def awkward_columns(rng, z):
    """Each keeps the order of `z`, or most of it."""
    place = z.argsort().argsort()
    return {
        "plain": z,
        "skew": np.exp(6 * z),
        "negative_skew": -np.exp(-6 * z),
        "two_tails": np.sinh(40 * z),
        "all_magnitudes": np.sign(z) * 10.0 ** (np.abs(z) * 100 - 250),
        "offset": 1e12 + z,
        "wild": np.where(place == 7, 1e300, z),
        "widest": np.select([place == 7, place == 8], [1.7e308, -1.7e308], z),
        "zeros": np.where(rng.random(ROWS) < 0.9, 0, z),
        "zeros_then_skew": np.where(z < 1.3, 0, np.exp(5 * z)),
        "infinities": np.select([z > 2, z < -2.2], [np.inf, -np.inf], z),
        "uniform": (place + 1e-4) / ROWS,
        "past_2_53": 2**62 + place * 3,
        "whole_range": (z * 1e18).astype(np.int64),
    }


SIGNALS = {
    "smooth": lambda z: 1 / (1 + np.exp(-2 * z)),
    "step": lambda z: np.where(z > 1.5, 1, 0.01),
    "narrow_band": lambda z: np.where(np.abs(z - 1.4) < 0.002, 1, 0.0005),
    "narrow_band_in_noise": lambda z: np.where(np.abs(z - 1.4) < 0.004, 1, 0.5),
    "waves": lambda z: 0.5 + 0.4 * np.sin(30 * z),
}


@pytest.mark.parametrize("signal", SIGNALS)
def test_gain_is_near_the_per_value_answer(signal, parquet):
    rng = np.random.default_rng(len(signal))
    z = rng.normal(size=ROWS)
    y = (rng.random(ROWS) < SIGNALS[signal](z)).astype(int)
    columns = awkward_columns(rng, z)
    order, gain_of_z = z.argsort(), oracle.mdl_gain(z, y)
    for column in sqlimp.rank(parquet(columns | {"y": y}), "y"):
        x = columns[column.name]
        rises_with_z = (x[order][1:] > x[order][:-1]).all()
        exact = gain_of_z if rises_with_z else oracle.mdl_gain(x, y)
        assert column.gain == pytest.approx(exact, abs=5e-4, rel=0.01), column.name
        bins = np.searchsorted(column.cuts, x)
        assert column.gain == pytest.approx(once(oracle.gain, bins.tolist(), y.tolist()), abs=1e-10)


def test_row_order_and_threads_change_nothing_on_a_grid(parquet):
    rng = np.random.default_rng(1)
    z = rng.normal(size=2 * ROWS)
    columns = {
        "z": z,
        "skew": np.exp(4 * z),
        "code": (z * 3).astype(int),
        "y": z + rng.normal(size=len(z)) > 1,
    }
    expected = sqlimp.rank(parquet(columns), "y")
    order = z.argsort()
    ordered = parquet({name: values[order] for name, values in columns.items()}, "sorted.parquet")
    assert_same_scores(sqlimp.rank(ordered, "y", threads=1), expected)
    assert {c.name: c.exact for c in expected} == {"z": False, "skew": False, "code": True}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_nan_is_missing_although_parquet_footers_leave_it_out(dtype, parquet):
    rng = np.random.default_rng(2)
    y = rng.random(ROWS) < 0.3
    columns = {"x": np.where(y, np.nan, rng.random(ROWS) + 1), "one": np.where(y, np.nan, 1.0)}
    path = parquet({name: values.astype(dtype) for name, values in columns.items()} | {"y": y})
    for column in sqlimp.rank(path, "y"):
        assert (column.missing, column.theils_u) == (y.sum(), pytest.approx(1))
