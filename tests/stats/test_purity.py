"""Columns that give a class away in some rows, and honest ones that must not pass for that."""

import numpy as np
import pyarrow as pa
import pytest
from support import ranked, reference_set

import sqlimp
from sqlimp.stats import purity
from sqlimp.stats.tally import Tally


def leaks(y, random):
    """Each gives away class 1 in half of its rows."""
    rows = len(y)
    given = (y == 1) & (random.random(rows) < 0.5)
    spent = random.lognormal(3, 1, rows)
    return {
        "amount": np.where(given, spent, 0),
        "refund or charge": np.where(given, random.normal(size=rows), 0),
        "count": np.where(given, random.integers(1, 9, rows), 0),
        "flag": given,
        "filled in": pa.array(spent, mask=~given),
        "emptied": pa.array(spent, mask=given),
        "many small values": np.where(given, random.integers(0, 200, rows).astype(str), "open"),
        "one of several": np.where(given, "closed", random.choice([*"abc"], rows)),
        "code": np.where(given, -999, spent),
    }


@pytest.mark.parametrize("rows", [6000, 120_000])
@pytest.mark.parametrize(
    "shares", [(0.9, 0.1), (0.5, 0.5), (0.22, 0.78), (0.05, 0.95), (0.2, 0.7, 0.1)]
)
def test_a_leak_is_found_however_common_its_class(shares, rows):
    random = np.random.default_rng(1)
    y = random.choice(len(shares), rows, p=shares)
    columns = leaks(y, random)
    flags = {column.name: column.flags for column in ranked(columns | {"y": y})}
    assert flags == {name: ["suspect"] for name in columns}


@pytest.mark.parametrize("seed", range(6))
def test_a_strong_honest_column_gives_no_common_class_away(seed):
    random = np.random.default_rng(seed)
    risk = random.normal(size=30_000)
    y = random.random(len(risk)) < 0.6 / (1 + np.exp(3 + seed / 2 - 3 * risk))
    columns = {
        "score": risk,
        "grade": np.digitize(risk, [-1, -0.5, 0, 0.5, 1, 2]).astype(str),
        "excess": np.maximum(risk + 1, 0),
        "is_high": risk > 0.5,
    }
    assert y[risk < -1].mean() < 0.001
    assert [column.name for column in ranked(columns | {"y": y}) if column.flags] == []


def test_heavy_sample_weights_do_not_make_a_few_rows_a_leak():
    columns = {"x": [1.5] * 12 + [0] * 48, "y": [1] * 36 + [0] * 24, "w": [1000.5] * 60}
    assert "suspect" not in ranked(columns, sample_weight="w")["x"].flags


@pytest.mark.parametrize("name", ["adult", "bank", "credit-g", "diabetes", "mushroom", "vote"])
def test_well_known_tables_have_no_leak_of_the_common_class(name):
    path, expected, options = reference_set(name)
    ranking = sqlimp.rank(path, expected["target"], **options)
    suspects = {column.name for column in ranking if "suspect" in column.flags}
    assert suspects <= {"capital-gain"}  # its highest values give the rarer class away


def test_the_quick_way_out_passes_no_column_that_decides_a_class():
    random, tallies = np.random.default_rng(0), []
    for _ in range(1500):
        table = random.integers(0, 400, (random.integers(2, 5), 3)) * 1.0
        table[random.random(table.shape) < 0.4] = random.integers(0, 3)
        tallies.append(Tally.of_table(table + np.eye(*table.shape)))
    decide = np.array([purity.decides_class(tally) for tally in tallies])
    may_decide = np.array(purity.may_decide_class(tallies))
    assert decide.sum() > 50
    assert may_decide[decide].all()
    assert not may_decide.all()
