import numpy as np
import pandas as pd
import pytest
from toy_tables import sales

import sqlimp


@pytest.mark.parametrize(
    ("rates", "shape", "text"),
    [
        ([5, 5, 40, 40], "rises", "rises from 5.0% (up to 1) to 40.0% (2 or more)"),
        ([40, 5, 5, 5], "falls", "falls from 40.0% (at 0) to 5.0% (1 or more)"),
        (
            [5, 40, 40, 20],
            "peaks",
            "rises from 5.0% (at 0) to 40.0% (1 to 2), then falls to 20.0% (at 3)",
        ),
        (
            [40, 5, 40, 40],
            "dips",
            "falls from 40.0% (at 0) to 5.0% (at 1), then rises to 40.0% (2 or more)",
        ),
        ([2, 40, 20, 80], "rises", "rises unevenly from 2.0% (at 0) to 80.0% (at 3)"),
        ([5, 60, 5, 30], "group", "is 60.0% where x is 1, against 25.0% overall"),
    ],
)
def test_the_shape_of_a_number(rates, shape, text):
    rows = [
        (x, "yes" if k % 100 < rate else "no") for x, rate in enumerate(rates) for k in range(500)
    ]
    [found] = sqlimp.rank(pd.DataFrame(rows, columns=["x", "y"]), "y").directions
    assert (found.shape, found.text, found.label) == (shape, f"the rate of yes {text}", "yes")
    assert found.overall_rate == pytest.approx(np.mean(rates) / 100)


def test_a_small_turn_is_told_and_does_not_hide_the_trend_of_a_condition():
    rates = [(0, 60, 100), *((x, 10 * x, 2000) for x in range(1, 10))]
    rows = [(x, k % 100 < rate) for x, rate, n in rates for k in range(n)]
    table = pd.DataFrame(rows, columns=["x", "delay"]).astype(int)
    [found] = sqlimp.rank(table, "delay > 0").directions
    assert found.text == (
        "the rate of delay > 0 falls from 60.0% (at 0) to 10.0% (at 1), then rises to 90.0% (at 9)"
    )


def test_a_level_stretch_is_named_as_a_whole():
    rates = [5, 20, 41, 39, 40, 40]
    rows = [(x, int(k % 100 < rate)) for x, rate in enumerate(rates) for k in range(500)]
    [found] = sqlimp.rank(pd.DataFrame(rows, columns=["x", "y"]), "y", bins="none").directions
    assert found.text == "y is 1 in 5.0% of the rows (at 0), rising to about 40.0% (2 or more)"


def test_a_class_that_is_a_number_is_said_with_its_column():
    rows = [(x, int(k >= n), k % 2) for x, n in (("a", 40), ("b", 400)) for k in range(1000)]
    table = pd.DataFrame(rows, columns=["shop", "paid", "day"])
    ranking = sqlimp.rank(table, "paid", group_by="day")
    assert ranking.directions[0].text == (
        "paid is 0 in 4.0% of the rows where shop is a, against 22.0% overall"
    )
    assert ranking.within[0].text.startswith(
        "within each day, paid is 0 less often for a than for b"
    )


def test_a_trend_in_a_class_that_is_a_number():
    rows = [(x, int(k >= n)) for x, n in enumerate([50, 400, 200]) for k in range(1000)]
    [found] = sqlimp.rank(pd.DataFrame(rows, columns=["x", "paid"]), "paid").directions
    assert found.text == (
        "paid is 0 in 5.0% of the rows (at 0), rising to 40.0% (at 1), then falling to 20.0% (at 2)"
    )


def test_missing_rows_that_lie_beyond_a_rise_are_told_too():
    counts = [(0, 5, 3000), (1, 30, 3000), (None, 60, 100)]
    rows = [(x, k % 100 < rate) for x, rate, n in counts for k in range(n)]
    [found] = sqlimp.rank(pd.DataFrame(rows, columns=["x", "y"]), "y").directions
    assert found.text.endswith("to 30.0% (at 1), and is 60.0% where x is missing")


def test_positive_chooses_the_class_that_is_rated():
    rows = [(x, "yes" if k < n else "no") for x, n in enumerate([50, 200]) for k in range(500)]
    table = pd.DataFrame(rows, columns=["x", "y"])
    ranking = sqlimp.rank(table, "y", positive="no")
    assert ranking.directions[0].text == "the rate of no falls from 90.0% (at 0) to 60.0% (at 1)"
    page = ranking.render("html")
    assert "y is “no” in 75.0% of the 1,000 rows" in page
    assert '<td class="number">90.0%</td>' in page
    with pytest.raises(sqlimp.SqlimpError, match="maybe"):
        sqlimp.rank(table, "y", positive="maybe")
    with pytest.raises(sqlimp.SqlimpError, match="--positive needs two classes"):
        sqlimp.rank(table.assign(y=[*"abcd"] * 250), "y", positive="a")


def test_a_direction_names_a_group_to_trust_and_its_class():
    rows = [("tiny", "rare")] * 12 + [("big", "b")] * 60 + [("big", "a")] * 40
    rows += [("rest", label) for label in "aaac" * 200]
    [found] = sqlimp.rank(pd.DataFrame(rows, columns=["x", "y"]), "y").directions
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


def test_a_note_on_bits_is_given_only_where_bits_are_shown():
    table = pd.DataFrame({"x": np.arange(2000) % 7, "y": np.arange(2000) % 700 == 0})
    results = {
        name: getattr(sqlimp, name)(table, "y") for name in ("rank", "select", "tree", "bins")
    }
    assert [name for name in results if "in bits" in repr(results[name].notes)] == [
        "rank",
        "select",
    ]


def test_a_tree_of_classes_has_no_note_on_wild_amounts():
    frame = sales(600)
    frame.loc[5, "price"] = 1e9
    for method, is_noted in (("regression", True), ("c4.5", False)):
        notes = sqlimp.tree(frame, "price", method=method, max_depth=1).notes
        assert any("of the variance" in note for note in notes) == is_noted
