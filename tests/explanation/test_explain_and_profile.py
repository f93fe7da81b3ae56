import math

import numpy as np
import oracle
import pyarrow as pa
import pytest
from support import FISH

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


@pytest.mark.parametrize("rows", [500, 260_000])
def test_profile(rows):
    rng = np.random.default_rng(1)
    real = rng.normal(size=rows).tolist()
    real[:3] = [0.25] * 3
    columns = {"real": real, "word": rng.choice(["a", "a", "b", None], rows).tolist()}
    result = sqlimp.profile(pa.table(columns))
    for name, values in columns.items():
        column = result[name]
        assert column.distinct_values == len(set(values))
        assert column.missing_share == values.count(None) / rows
        assert column.entropy == pytest.approx(oracle.entropy(values))
        assert column.gini_impurity == pytest.approx(oracle.gini(values))
        assert column.most_common_count == values.count(column.most_common)
    assert [column.most_common for column in result] == [0.25, "a"]


@pytest.mark.parametrize("rows", [50, 20_000])
def test_profile_flags_identifiers(rows):
    serial = np.arange(rows)
    result = sqlimp.profile(pa.table({"id": serial, "double": serial * 1.0, "half": serial / 2}))
    assert [column.flags for column in result] == [["identifier"], ["identifier"], []]


def test_printed_cuts_part_the_same_rows_and_are_not_shortened():
    table = pa.table({"x": [1700000054.25, 1700000054.5] * 20, "y": [*"ab"] * 20})
    assert sqlimp.explain(table, "y", "x").values[0].value == "<= 1700000054.4"
    moments = pa.array([0, 10**9, 2 * 10**9] * 20, pa.timestamp("s", "UTC"))
    printed = sqlimp.explain(pa.table({"x": moments, "y": [*"aba"] * 20}), "y", "x").render()
    assert "(1985-11-05 00:53:00+00:00, 2017-07-14 02:40:00+00:00]" in printed
