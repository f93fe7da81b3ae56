import itertools
import math
import random
import statistics
from collections import Counter
from fractions import Fraction

import numpy as np
import oracle
import pyarrow as pa
import pytest
from support import assert_same_scores

import sqlimp

SEEDS = range(8)


def random_rows(seed):
    rng = random.Random(seed)
    classes = rng.choice([2, 2, 3, 7])
    rows = []
    for index in range(rng.randint(40, 400)):
        y = index % classes if index < classes else rng.randrange(classes)
        rows.append(
            {
                "word": rng.choice(["a", "b", "A", "", None, f"c{y}"]),
                "whole": rng.choice([None, rng.randrange(4), y * 3]),
                "real": round(rng.gauss(y, 1), 1),
                "same": "x",
                "y": f"class {y}",
            }
        )
    return rows


def ranked(rows, **options):
    return sqlimp.rank(pa.Table.from_pylist(rows), "y", **options)


@pytest.mark.parametrize("missing", ["value", "drop"])
@pytest.mark.parametrize("seed", SEEDS)
def test_every_measure_matches_its_definition(seed, missing):
    rows = random_rows(seed)
    for column in ranked(rows, bins="none", missing=missing):
        kept = [row for row in rows if missing == "value" or row[column.name] is not None]
        x, y = [row[column.name] for row in kept], [row["y"] for row in kept]
        assert (column.distinct_values, column.cuts) == (len(set(x)), None)
        assert column.missing == sum(row[column.name] is None for row in rows)
        for name, value in oracle.measures(x, y).items():
            assert getattr(column, name) == pytest.approx(value, abs=1e-12), name
        assert 0 <= column.gain <= min(column.split_info, oracle.entropy(y) + 1e-15)


@pytest.mark.parametrize("bins", ["mdl", "best-split", "quantile:4"])
@pytest.mark.parametrize("seed", SEEDS[:4])
def test_order_threads_class_names_and_weights_change_nothing(seed, bins):
    rows = random_rows(seed)
    expected = ranked(rows, bins=bins)
    shuffled = random.Random(seed).sample(rows, len(rows))
    assert_same_scores(ranked(shuffled, bins=bins, threads=1), expected)
    renamed = [row | {"y": 100 - int(row["y"][-1])} for row in rows]
    assert_same_scores(ranked(renamed, bins=bins, threads=5), expected)
    repeats = Counter(tuple(row.items()) for row in rows)
    weighted = [dict(row, n=n) for row, n in repeats.items()]
    weighted.append({"word": "unseen", "whole": 99, "real": 9.5, "same": "z", "y": "none", "n": 0})
    assert_same_scores(ranked(weighted, bins=bins, weight="n"), expected)


@pytest.mark.parametrize("seed", SEEDS)
def test_adjusted_gain_subtracts_the_mean_over_all_permutations(seed):
    rng = random.Random(seed)
    x, y = rng.choices("abcd", k=7), ["p", "q", *rng.choices("pqr", k=5)]
    mean = statistics.fmean(oracle.gain(x, each) for each in set(itertools.permutations(y)))
    [column] = sqlimp.rank(pa.table({"x": x, "y": y}), "y")
    assert column.adjusted_gain == pytest.approx(oracle.gain(x, y) - mean, abs=1e-12)
    assert column.explained == pytest.approx(max(column.adjusted_gain, 0) / oracle.entropy(y))


@pytest.mark.parametrize("counts", [(900, 1500, 1100, 700), (2100, 2050, 2000, 2200)])
def test_the_shuffled_mean_of_large_counts_matches_exact_fractions(counts):
    a, b, c, _ = counts
    rows, left, first = sum(counts), a + b, a + c
    mean, arrangements = 0, math.comb(rows, left)
    centre = left * first // rows
    for n in range(centre - 250, centre + 250):  # over 10 standard deviations each way
        chance = Fraction(math.comb(first, n) * math.comb(rows - first, left - n), arrangements)
        cells = [(n, left, first), (left - n, left, rows - first), (first - n, rows - left, first)]
        cells.append((rows - left - first + n, rows - left, rows - first))
        mean += chance * sum(k * math.log2(k * rows / (v * y)) for k, v, y in cells) / rows
    table = pa.table({"x": [*"aabb"], "y": [*"pqpq"], "n": counts})
    [column] = sqlimp.rank(table, "y", weight="n")
    assert column.gain - column.adjusted_gain == pytest.approx(mean, abs=1e-13)


def test_an_independent_column_scores_a_plain_zero():
    cells = [
        {"x": x, "y": y, "n": a * b}
        for x, a in (("a", 7), ("b", 11))
        for y, b in enumerate((3, 13, 17))
    ]
    [column] = ranked(cells, weight="n")
    assert {repr(v) for v in (column.gain, column.gini_gain, column.explained)} == {"0.0"}


def test_counts_past_two_to_the_32():
    weights = [3 * 2**40, 2**40, 2**40, 3 * 2**40]
    table = pa.table({"x": [1, 1, 2, 2], "y": [*"pqpq"], "n": weights})
    ranking = sqlimp.rank(table, "y", weight="n")
    assert ranking.target.row_count == 2**43
    assert ranking[0].gain == pytest.approx(1 - oracle.entropy("pppq"), abs=1e-12)
    assert ranking[0].adjusted_gain == pytest.approx(ranking[0].gain, abs=1e-12)


def test_mdl_copes_with_700_classes():
    y = np.repeat(np.arange(700), 8)
    [column] = sqlimp.rank(pa.table({"x": y * 0.5, "y": y.astype(str)}), "y")
    assert column.gain == pytest.approx(oracle.mdl_gain(y * 0.5, y), abs=1e-9)


@pytest.mark.parametrize("classes", [2, 6])
@pytest.mark.parametrize("rows", [60_000, 260_000])
def test_folding_many_values_changes_no_score(rows, classes):
    rng = np.random.default_rng(0)
    x = rng.integers(0, rows, rows) * (np.arange(rows) > 9000)  # few values early, many later
    y = np.where(rng.random(rows) < 0.5, x, rng.integers(0, classes, rows)) % classes
    words = [None if value % 50 == 1 else f"v{value}" for value in x]
    [column] = sqlimp.rank(pa.table({"x": words, "y": y}), "y")
    assert column.distinct_values == len(set(words))
    assert column.gain == pytest.approx(oracle.gain(words, y.tolist()), abs=1e-10)
