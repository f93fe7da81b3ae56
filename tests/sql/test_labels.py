"""Durations and 32-bit floats are shown as people wrote them."""

import numpy as np
import pandas as pd
import pytest

import sqlimp
from sqlimp.common.schema import T
from sqlimp.sql.labels import value_label


@pytest.mark.parametrize(
    ("seconds", "label"),
    [(95_400.0, "26:30:00"), (0, "0:00:00"), (-61.25, "-0:01:01.25"), (np.inf, "inf")],
)
def test_a_duration_reads_as_on_a_clock(seconds, label):
    assert value_label(seconds, T.DURATION) == label


def test_cuts_of_a_duration_are_shown_and_given_on_a_clock():
    hours = np.tile([10, 30], 30)
    table = pd.DataFrame({"took": pd.to_timedelta(hours, "h"), "late": hours > 20})
    assert "took <= 20:00:00" in sqlimp.tree(table, "late", method="cart").render("rules")
    ranking = sqlimp.rank(table, "late")
    assert ("(at 30:00:00)" in ranking.render(), ranking["took"].cuts) == (True, [72_000])
    bins = sqlimp.bins(table, "late", cuts="took=26:30")["took"].bins
    assert (bins[0].label, bins[0].upper) == ("<= 26:30:00", 95_400)


def test_a_code_in_a_32_bit_column_keeps_its_digits():
    x = np.append(np.linspace(0, 9, 200), [-999.9] * 40).astype("float32")
    table = pd.DataFrame({"x": x, "y": (x > 7) | (x < 0)})
    results = [
        *(command(table, "y") for command in (sqlimp.rank, sqlimp.bins, sqlimp.tree)),
        sqlimp.explain(table, "y", "x"),
        sqlimp.profile(table),
    ]
    for result in results:
        text = result.render() + " ".join(result.notes)
        assert "-999.9" in text
        assert "-999.900" not in text
    assert results[0]["x"].special == [-999.9]
