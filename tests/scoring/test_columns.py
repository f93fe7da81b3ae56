import math

import numpy as np
import pyarrow as pa
import pytest
from support import names, ranked


def test_best_split_is_charged_for_its_thresholds():
    columns = {"x": [1.5, 2.5, 3.5, 4.5, 5.5], "y": [*"aabbb"]}
    [split] = ranked(columns, bins="best-split")
    [category] = ranked(columns | {"x": [*"llrrr"]})
    assert split.cuts == [3]
    assert split.adjusted_gain == pytest.approx(category.adjusted_gain - math.log2(4) / 5)


def test_flags():
    rng = np.random.default_rng(0)
    y = np.arange(2000) % 10 == 0
    columns = {
        "serial": np.arange(2000),
        "token": [f"t{i}" for i in range(2000)],
        "measured": rng.normal(size=2000),
        "same": ["x"] * 2000,
        "copy": np.where(y, "yes", "no"),
        "refund": np.where(y & (np.arange(2000) < 400), "refunded", "none"),
        "known_later": pa.array(rng.random(2000), mask=y | (np.arange(2000) > 200)),
        "coin": rng.choice(["heads", "tails"], 2000),
    }
    ranking = ranked(columns | {"y": y})
    assert {column.name: column.flags for column in ranking} == {
        "serial": ["identifier"],
        "token": ["identifier"],
        "measured": ["noise"],
        "same": ["constant"],
        "copy": ["leak"],
        "refund": ["suspect"],
        "known_later": [],  # its rows are all of the class that has 90% of the table
        "coin": ["noise"],
    }
    assert names(ranking)[-3:] == ["token", "same", "serial"]
    notes = ranked(columns | {"y": y}, bins="mdl").notes
    assert any("No cut" in note and "measured" in note for note in notes)
    by_gain = names(ranked(columns | {"y": y}, sort="gain"))
    assert by_gain[:2] == ["token", "copy"]
    assert names(ranked(columns | {"y": y}, sort="within_class_gini"))[-3:] == [
        "serial",
        "measured",
        "same",
    ]


def test_small_tables_are_not_judged():
    ranking = ranked({"copy": [*"ab"] * 14, "y": [*"ab"] * 14})
    assert ranking[0].flags == []
    assert "too small" in ranking.notes[0]
