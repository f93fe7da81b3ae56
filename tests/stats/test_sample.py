"""What rows are worth, against the textbook formulas on the rows themselves."""

from dataclasses import replace

import numpy as np
import pytest

from sqlimp.stats.cells import Folded
from sqlimp.stats.design import INDEPENDENT
from sqlimp.stats.sample import as_sample
from sqlimp.stats.significance import p_values
from sqlimp.stats.tally import Tally

TABLE = np.array([[400.0, 240], [320, 320], [80, 40]])


def weighted(seed):
    """A tally of 500 rows with sample weights, and those weights."""
    random = np.random.default_rng(seed)
    value, label = random.integers(4, size=500), random.integers(2, size=500)
    weights = random.gamma(2, size=500) * (1 + 3 * label)
    sums, squares = np.zeros((2, 4, 2))
    np.add.at(sums, (value, label), weights)
    np.add.at(squares, (value, label), weights**2)
    return replace(Tally.of_table(sums), squares=Tally.of_table(squares)), weights


def test_plain_rows_are_worth_themselves():
    sample = as_sample(Tally.of_table(TABLE))
    assert sample.counts.table().tolist() == sample.evened.table().tolist() == TABLE.tolist()
    assert sample.sure_rows().tolist() == [640, 640, 120]
    assert sample.sure_rows(with_missing=False).tolist() == [640, 640, 0]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("design_effect", [1, 4])
def test_sample_weights_keep_their_shares_and_are_worth_kishs_rows(seed, design_effect):
    tally, weights = weighted(seed)
    sample = as_sample(tally, design_effect)
    rows = weights.sum() ** 2 / (weights**2).sum() / design_effect
    assert sample.counts.table() == pytest.approx(tally.table() / weights.sum() * rows)
    assert sample.sure_rows() == pytest.approx(as_sample(tally).sure_rows() / design_effect)


def test_rows_that_were_each_repeated_are_no_surer_for_it():
    once = as_sample(Tally.of_table(TABLE / 8))
    repeated = as_sample(Tally.of_table(TABLE), design_effect=8)
    first, second = p_values([once, repeated], [False, False], True, [INDEPENDENT] * 2)
    assert first == pytest.approx(second)


def test_a_design_effect_reaches_the_folded_values():
    tally = replace(Tally.of_table(TABLE), folded=Folded.of_one_value(np.array([6.0, 2])))
    counts = as_sample(tally, design_effect=2).counts
    assert (counts.total, counts.value_count()) == (704, 3)
