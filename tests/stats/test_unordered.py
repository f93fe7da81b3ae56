import numpy as np
import pytest

from sqlimp.stats.tally import Tally
from sqlimp.stats.unordered import tell_more_as_categories


def is_categories(rates, rows_a_value, seed):
    positives = np.random.default_rng(seed).binomial(rows_a_value, rates)
    table = np.column_stack([rows_a_value - positives, positives])
    return tell_more_as_categories([Tally.of_table(np.vstack([table, [0.0, 0.0]]))])[0]


@pytest.mark.parametrize("rows_a_value", [30, 300, 30_000])
def test_only_values_that_are_unlike_their_neighbours_are_categories(rows_a_value):
    x = np.linspace(0, 1, 60)
    measurements = [0 * x + 0.3, 0.1 + 0.8 * x, 0.1 + 0.7 * (x > 0.4), 0.5 + 0.4 * np.sin(12 * x)]
    for seed in range(10):
        assert is_categories(np.random.default_rng(seed).beta(1, 2, 60), rows_a_value, seed)
        assert not any(is_categories(rates, rows_a_value, seed) for rates in measurements)
