import numpy as np
import pytest
from support import ranked

from sqlimp.stats import cuts
from sqlimp.stats.tally import Tally


@pytest.mark.parametrize("values", [12, 300])
def test_the_best_cut_does_not_depend_on_the_scale_of_the_counts(values):
    table = np.random.default_rng(values).random((values + 1, 2))
    table[: values // 3, 0] += 3
    for scale in (1e-6, 1e-3, 1, 1e6):
        assert cuts.best_cut([Tally.of_table(table * scale)]) == [[values // 3]]


def test_quantiles_keep_equal_values_together():
    y = ["a", "b"] * 50
    assert ranked({"x": range(100), "y": y}, bins="quantile:4")[0].cuts == [24.5, 49.5, 74.5]
    assert ranked({"x": [0] * 5 + [1] * 95, "y": y}, bins="quantile:4")[0].cuts == [0.5]
