import math
import re

import numpy as np
import oracle
import pandas as pd
import pyarrow as pa
import pytest
from support import FISH
from toy_tables import sales

import sqlimp


def test_rate_lift_and_weight_of_evidence():
    yes, no = sqlimp.explain(FISH, "is_fish", "gills").values
    assert (yes.value, yes.counts) == ("yes", {"no": 1, "yes": 2})
    assert (yes.rate, yes.lift) == pytest.approx((2 / 3, (2 / 3) / (2 / 5)))
    assert (yes.entropy, yes.gini_impurity) == pytest.approx((oracle.entropy("yyn"), 4 / 9))
    assert no.weight_of_evidence == pytest.approx(math.log((0.5 / 2) / (2 / 3)))
    flipped = sqlimp.explain(FISH, "is_fish", "gills", positive="no").values[0]
    assert (flipped.rate, flipped.weight_of_evidence) == pytest.approx((1 / 3, -math.log(3)))


def test_bins_are_listed_in_order_with_missing_last():
    table = pa.table({"x": [1, 2, 3, None] * 20, "y": [*"abca"] * 20})
    explanation = sqlimp.explain(table, "y", "x")
    assert [row.value for row in explanation.values] == ["<= 1.5", "(1.5, 2.5]", "> 2.5", None]
    assert explanation.positive is None
    assert explanation.to_pandas()["count_a"].tolist() == [20, 0, 0, 20]


@pytest.mark.parametrize("rows", [3000, 300_000])
def test_long_tables_show_the_largest_values_and_sum_the_rest(rows):
    rng = np.random.default_rng(0)
    x = rng.integers(0, rows // 3, rows)
    table = pa.table({"x": x.astype(str), "y": rng.integers(0, 2, rows)})
    explanation = sqlimp.explain(table, "y", "x", top=5)
    *listed, rest = explanation.values
    sizes = np.bincount(x)
    assert [row.row_count for row in listed] == sorted(sizes, reverse=True)[:5]
    assert all(sizes[int(row.value)] == row.row_count for row in listed)
    assert (rest.is_rest, rest.distinct_values) == (True, np.count_nonzero(sizes) - 5)
    mean = sum(row.row_count * row.entropy for row in explanation.values) / rows
    assert mean == pytest.approx(explanation.column.conditional_entropy)


def test_printed_cuts_part_the_same_rows_and_are_not_shortened():
    table = pa.table({"x": [1700000054.25, 1700000054.5] * 20, "y": [*"ab"] * 20})
    assert sqlimp.explain(table, "y", "x").values[0].value == "<= 1700000054.4"
    moments = pa.array([0, 10**9, 2 * 10**9] * 20, pa.timestamp("s", "UTC"))
    printed = sqlimp.explain(pa.table({"x": moments, "y": [*"aba"] * 20}), "y", "x").render()
    assert "(1985-11-05 00:53:00+00:00, 2017-07-14 02:40:00+00:00]" in printed


def test_explain_gives_each_values_mean_and_spread():
    frame = sales(600)
    explanation = sqlimp.explain(frame, "price", "shop", top=3)
    named = [row.value for row in explanation.values[:3]]
    for row in explanation.values:
        own = frame.price[~frame.shop.isin(named) if row.is_rest else frame.shop == row.value]
        assert (row.mean, row.standard_deviation) == pytest.approx((own.mean(), own.std(ddof=0)))
        assert re.search(rf"{len(own)} +{own.mean():.2f} ", explanation.render())
    assert f"the mean, {frame.price.mean():.2f} overall" in explanation.render("html")


def test_explain_writes_no_stray_digits_or_signs():
    spread = np.tile([-1000.0, 1000.0], 50) + np.repeat(np.arange(50), 2)
    frame = pd.DataFrame({"g": np.repeat([*"ab"], 100), "y": [*spread + 500, *spread + 500.5]})
    text = sqlimp.explain(pd.concat([frame] * 20), "y", "g").render()
    assert re.findall(r"2,000 +52\d +(\S+)", text) == ["0", "0"]
    assert "-0.0%" not in text


def test_explain_writes_a_constant_in_full():
    frame = pd.DataFrame({"g": ["a", "a", None, None], "y": [1234.56, 1234.56, 1, 2]})
    assert "1,234.56" in sqlimp.explain(frame, "y", "g", missing="drop").render()
