import math

import pytest

from sqlimp.stats.tails import log_f_tail, log_tail


@pytest.mark.parametrize(
    ("statistic", "freedom", "p"),
    [
        # Printed tables of chi-squared, and scipy.stats.chi2.sf for the last two.
        (3.841459, 1, 0.05),
        (19.511421, 1, 1e-5),
        (2.558212, 10, 0.99),
        (135.806723, 100, 0.01),
        (400, 2, math.exp(-200)),
        (100_000, 100_000, 0.4994053),
    ],
)
def test_the_tail_of_chi_squared(statistic, freedom, p):
    assert math.exp(log_tail(statistic, freedom, 2 * freedom)) == pytest.approx(p, rel=1e-5)


@pytest.mark.parametrize(
    ("ratio", "above", "below", "p"),
    [(4.964603, 1, 10, 0.05), (4.102685, 5, 20, 0.01), (1, 7, 7, 0.5), (0.1, 2, 2, 1 / 1.1)],
)
def test_the_tail_of_f(ratio, above, below, p):
    """From printed tables, and from 1 / (1 + x) for two degrees on each side."""
    assert math.exp(log_f_tail(ratio, above, below)) == pytest.approx(p, rel=1e-5)
