"""`--method boost` judges each column beside one score of all the earlier picks."""

import itertools

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import sqlimp
from sqlimp.stats.parted import PartedTally
from sqlimp.stats.residuals import Residuals


def parts_and_their_sum(rows=4000):
    """`both` says nothing new once `a` and `b` are known, though it does beside either alone."""
    random = np.random.default_rng(0)
    a, b, weak = random.integers(2, size=(3, rows))
    y = random.random(rows) < 1 / (1 + np.exp(2 - 2 * a - 2 * b - 0.6 * weak))
    both = np.where(random.random(rows) < 0.5, a, b)
    kinds = np.where(weak, "o'k", None)
    return pd.DataFrame({"a": a, "b": b == 1, "both": both, "weak": kinds, "y": y})


def test_what_two_picks_say_together_is_not_picked_again():
    picks = sqlimp.select(parts_and_their_sum(), "y", 4, method="boost")
    assert {*picks.names[:2]} == {"a", "b"}
    assert [(each.name, each.flags) for each in picks][2:] == [("weak", []), ("both", ["noise"])]


def test_chance_is_the_mean_over_every_shuffle_within_the_parts():
    part, value = np.array([0, 0, 0, 0, 1, 1, 1]), np.array([0, 0, 1, 2, 0, 1, 1])
    shuffles = itertools.product(
        {*itertools.permutations([0, 0, 1, 1])}, {*itertools.permutations([0, 0, 1])}
    )
    found = [
        Residuals.of(PartedTally.of_cells(part, value, np.array(a + b), np.ones(7), 2), 3)
        for a, b in shuffles
    ]
    assert np.mean([each.statistic for each in found]) == pytest.approx(found[0].freedom)


@pytest.mark.parametrize("engine", ["sqlite", "postgres", "mysql", "clickhouse"])
def test_engines_pick_alike(databases, engine):
    frame, database = parts_and_their_sum(400), databases(engine)
    options = {"k": 4, "method": "boost", "keep": "weak"}
    table = database.load(pa.Table.from_pandas(frame).replace_schema_metadata())
    found = sqlimp.select(database.source, "y", table=table, **options)
    expected = sqlimp.select(frame, "y", **options)
    assert [(p.name, pytest.approx(p.adds)) for p in found] == [(p.name, p.adds) for p in expected]


def test_it_is_the_default_only_for_summaries_and_two_classes():
    own = parts_and_their_sum(60).assign(id=range(60), three=[*"xyz"] * 20)
    join = {"visits ON id": pd.DataFrame({"id": [*range(60), *range(30)]})}
    assert sqlimp.select(own, "y", 1).method == "cmim"
    assert sqlimp.select(own, "y", 1, join=join).method == "boost"
    assert sqlimp.select(own, "three", 1, join=join).method == "cmim"
    with pytest.raises(sqlimp.SqlimpError, match="needs two classes, but 'three' has 3"):
        sqlimp.select(own, "three", method="boost")
