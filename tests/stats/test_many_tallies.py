"""A tally's result must not depend on those that it is given with."""

import numpy as np
import pytest

from sqlimp.stats import cuts
from sqlimp.stats.chance import shuffled_gains
from sqlimp.stats.stack import Stack
from sqlimp.stats.tally import Chain, Tally


def unlike_tallies(seed):
    """Some are empty or have empty values, and their counts differ by up to 15 places."""
    random = np.random.default_rng(seed)
    tables = []
    for values in random.choice([0, 1, 2, 7, 60], 30):
        table = random.poisson(0.7, (values + 1, 3)).astype(float)
        table[: values // 3, 0] += random.integers(0, 9)
        table[values // 2 :, 2] += random.integers(0, 9)
        tables.append(table * random.choice([1, 1, 0.37, 1e15]))
    return [*map(Tally.of_table, tables)]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "search", [cuts.mdl_cuts, cuts.best_cut, lambda tallies: cuts.quantile_cuts(tallies, 4)]
)
def test_cuts_are_the_same_together_as_alone(search, seed):
    tallies = unlike_tallies(seed)
    together = search(tallies)
    assert any(together)
    assert together == [search([tally])[0] for tally in tallies]


@pytest.mark.parametrize("seed", range(3))
def test_merged_bins_hold_the_sums_of_their_values(seed):
    tallies = unlike_tallies(seed)
    starts = [[*range(2, len(tally.values), 3)] for tally in tallies]
    for tally, own, merged in zip(tallies, starts, Chain.of(tallies).merged(starts), strict=True):
        bins = np.split(tally.values, own) if len(tally.values) else []
        assert merged.values.tolist() == [each[0] for each in bins]
        assert merged.highs.tolist() == [each[-1] for each in bins]
        sums = [*(tally.table()[each].sum(axis=0) for each in bins), tally.missing]
        np.testing.assert_allclose(merged.table(), sums)


def test_the_gain_by_chance_is_the_same_together_as_alone():
    tables = [tally for tally in unlike_tallies(0) if tally.total < 1e6]
    alone = [shuffled_gains(Stack.of([tally.cells()])).item() for tally in tables]
    assert max(alone) > 0
    np.testing.assert_allclose(shuffled_gains(Stack.of_tallies(tables)), alone, atol=1e-13)
