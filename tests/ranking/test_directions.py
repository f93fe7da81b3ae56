import numpy as np
import pandas
import pandas as pd
import pytest
from toy_tables import sales

import sqlimp


@pytest.mark.parametrize(
    ("rates", "shape", "text"),
    [
        ([5, 5, 40, 40], "rises", "yes rises from 5.0% (up to 1) to 40.0% (2 or more)"),
        ([40, 5, 5, 5], "falls", "yes falls from 40.0% (at 0) to 5.0% (1 or more)"),
        ([5, 40, 40, 5], "peaks", "yes peaks at 40.0% (1 to 2), against 22.5% overall"),
        ([40, 5, 40, 40], "dips", "yes dips at 5.0% (at 1), against 31.2% overall"),
    ],
)
def test_the_shape_of_a_number(rates, shape, text):
    rows = [
        (x, "yes" if k % 100 < rate else "no") for x, rate in enumerate(rates) for k in range(500)
    ]
    [found] = sqlimp.rank(pandas.DataFrame(rows, columns=["x", "y"]), "y").directions
    assert (found.shape, found.text, found.label) == (shape, text, "yes")
    assert found.overall_rate == pytest.approx(np.mean(rates) / 100)


def test_a_small_turn_does_not_hide_the_trend_of_a_condition():
    rates = [(0, 60, 100), *((x, 10 * x, 2000) for x in range(1, 10))]
    rows = [(x, k % 100 < rate) for x, rate, n in rates for k in range(n)]
    table = pandas.DataFrame(rows, columns=["x", "delay"]).astype(int)
    [found] = sqlimp.rank(table, "delay > 0").directions
    assert found.text == "delay > 0 rises from 12.4% (up to 1) to 90.0% (at 9)"  # 260 of 2,100


def test_a_direction_names_a_group_to_trust_and_its_class():
    rows = [("tiny", "rare")] * 12 + [("big", "b")] * 60 + [("big", "a")] * 40
    rows += [("rest", label) for label in "aaac" * 200]
    [found] = sqlimp.rank(pandas.DataFrame(rows, columns=["x", "y"]), "y").directions
    assert (found.group, found.label, found.rate, found.row_count) == ("big", "b", 0.6, 100)


def test_a_column_that_moves_only_the_spread_says_so():
    noise = np.random.default_rng(2).normal(size=500)
    frame = pd.DataFrame({"g": ["calm"] * 500 + ["wild"] * 500, "y": [*noise, *noise * 5]})
    assert sqlimp.rank(frame, "y").directions[0].shape == "spread"


def test_a_wild_value_does_not_pass_for_a_steady_mean():
    frame = sales(3000)
    frame.loc[5, "price"] = 1e9
    [direction] = sqlimp.rank(frame, "price", columns="shop").directions
    assert direction.text == "a few wild values hide what it does to the mean price"
