import numpy as np
import pytest

from sqlimp.stats.codes import find_codes
from sqlimp.stats.tally import Tally

RANDOM = np.random.default_rng(0)
PERCENT = RANDOM.integers(0, 101, 2000)
SCALE = RANDOM.integers(1, 6, 500)


def codes_in(*parts):
    values, rows = np.unique(np.concatenate(parts), return_counts=True)
    return find_codes(Tally.of_table(np.append(rows, 0.0)[:, None], values))


@pytest.mark.parametrize(
    ("real", "codes", "rows"),
    [
        (PERCENT, [-9, -8, 999], 20),
        (PERCENT, [-1], 200),
        (PERCENT + 1, [-1], 5),
        (PERCENT, [-999], 1),
        (SCALE, [8, 9], 5),
        (SCALE, [-1], 5),
        (RANDOM.integers(18, 86, 900), [98, 99], 4),
        (RANDOM.normal(10, 8, 900), [-999.9], 2),
        (RANDOM.normal(10, 8, 900), [float(np.float32(-99.99))], 2),
        (-RANDOM.integers(0, 15_000, 900), [365_243], 100),
        (np.append(PERCENT, np.inf), [9999], 5),
    ],
)
def test_codes_are_found(real, codes, rows):
    assert codes_in(real) == []
    assert codes_in(real, np.repeat(codes, rows)) == codes


@pytest.mark.parametrize(
    "values",
    [
        np.append(RANDOM.integers(0, 100, 900), [99] * 300),
        np.append(RANDOM.integers(0, 60, 900), [100] * 300),
        np.append(RANDOM.integers(900, 1000, 900), [0] * 300),
        np.repeat([-1, 0, 1], [600, 200, 50]),
        np.repeat(range(-3, 30), 20),
        np.repeat([1, 3, 9], 50),
        np.repeat([0, 1, 2, 3, 4, 5, 8], 9),
        np.array([1, 2, 3, 7, 8, 9, 9]),
    ],
)
def test_the_end_of_a_scale_is_no_code(values):
    assert codes_in(values) == []


def test_heavy_tails_hardly_ever_give_a_code():
    random = np.random.default_rng(1)
    tails = [random.lognormal(k % 5, 1 + k % 2, 500).round() for k in range(500)]
    tails += [random.zipf(2 + k % 2, 500) for k in range(500)]
    assert sum(bool(codes_in(each)) for each in tails) <= 5
