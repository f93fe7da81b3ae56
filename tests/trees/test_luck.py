import numpy as np
import pandas
import pytest

import sqlimp


def two_rules(seed, rows=900):
    """The rate is 15%, or 85% where both `x` is high and `colour` is a or b."""
    random = np.random.default_rng(seed)
    frame = pandas.DataFrame({f"noise{k}": random.normal(size=rows).round(2) for k in range(3)})
    frame["job"] = random.choice([f"job {k}" for k in range(25)], rows)
    frame["x"], frame["colour"] = random.integers(0, 10, rows), random.choice([*"abcd"], rows)
    rate = np.where((frame["x"] > 4) & (frame["colour"] < "c"), 0.85, 0.15)
    return frame.assign(y=(random.random(rows) < rate).astype(int))


@pytest.mark.parametrize("method", ["cart", "regression"])
def test_a_tree_with_no_size_given_keeps_little_but_the_true_rules(method):
    tree = sqlimp.tree(two_rules(0), "y", method=method)
    assert 3 <= tree.leaves <= 6
    assert tree.importance["x"] + tree.importance["colour"] > 0.9


def test_an_alpha_of_0_grows_the_whole_tree():
    tree = sqlimp.tree(two_rules(0, 100), "y", method="cart", ccp_alpha=0)
    assert tree.training.accuracy == 1


def test_a_split_that_only_opens_the_way_is_kept():
    rows = pandas.DataFrame({"a": [0, 0, 1, 1] * 20, "b": [0, 1] * 40, "y": [0, 1, 1, 0] * 20})
    assert sqlimp.tree(rows, "y", method="cart").training.accuracy == 1
