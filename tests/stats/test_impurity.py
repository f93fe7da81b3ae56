import numpy as np
import pytest

from sqlimp.stats import impurity


def test_impurity_takes_fractions_of_a_row():
    assert impurity.entropy(np.array([0.3, 0.3])) == pytest.approx(0.6)  # one bit a row
    assert impurity.gini(np.array([0.3, 0.3])) == pytest.approx(0.3)
