"""A numeric target: variance explained, means, and the classes that ties leave."""

from fractions import Fraction
from itertools import permutations

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import servers
from toy_tables import sales

import sqlimp


def between_share(frame, score, offset=0.0, weights=None, drop=False):
    frame = frame.assign(y=frame.price - offset, w=1.0 if weights is None else frame[weights])
    frame = frame.dropna(subset=score.name) if drop else frame
    values = frame[score.name]
    if score.cuts is not None:
        values = np.where(values.isna(), -1, np.searchsorted(score.cuts, values))
    groups = frame.assign(wy=frame.w * frame.y).groupby(values)
    fitted = groups.wy.transform("sum") / groups.w.transform("sum")
    mean = np.average(frame.y, weights=frame.w)
    return (frame.w * (fitted - mean) ** 2).sum() / (frame.w * (frame.y - mean) ** 2).sum()


@pytest.mark.parametrize("rows", [600, 120_000])
@pytest.mark.parametrize("offset", [0, 4e9])
def test_variance_explained_is_the_sum_of_squares_between_over_the_total(rows, offset):
    frame = sales(rows, offset)
    ranking = sqlimp.rank(frame, "price")
    for score in ranking:
        share = between_share(frame, score, offset)
        assert score.variance_explained == pytest.approx(share, abs=1e-10)
        chance = (score.distinct_values - 1) / (rows - 1)
        assert score.adjusted_variance_explained == pytest.approx(share - chance, abs=1e-10)
    assert ranking.target.mean - offset == pytest.approx((frame.price - offset).mean(), abs=1e-6)
    assert ranking.target.standard_deviation == pytest.approx((frame.price - offset).std(ddof=0))


def test_the_adjustment_is_the_mean_over_all_shuffles():
    values, group = [Fraction(x, 2) for x in (1, 2, 5, 9, 14)], "aabbc"

    def share(order):
        mean = sum(order) / 5
        parts = [[y for y, g in zip(order, group, strict=True) if g == k] for k in "abc"]
        between = sum(len(p) * (sum(p) / len(p) - mean) ** 2 for p in parts)
        return between / sum((y - mean) ** 2 for y in order)

    [score] = sqlimp.rank(pd.DataFrame({"g": [*group], "y": [*map(float, values)]}), "y")
    expected = share(values) - sum(map(share, permutations(values))) / 120
    assert score.adjusted_variance_explained == pytest.approx(float(expected), abs=1e-12)


@pytest.mark.parametrize("option", ["weight", "sample_weight", "missing"])
def test_weights_and_dropped_rows(option):
    frame = sales(900).assign(w=np.arange(900) % 4 + 1)
    options = {"missing": "drop"} if option == "missing" else {option: "w"}
    weights = None if option == "missing" else "w"
    for score in sqlimp.rank(frame, "price", columns="shop,size", **options):
        share = between_share(frame, score, 0, weights, drop=option == "missing")
        assert score.variance_explained == pytest.approx(share, abs=1e-9)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_scale_of_the_target_changes_nothing(scale):
    frame = sales(600)
    ranking = sqlimp.rank(frame.assign(price=frame.price * scale), "price", columns="shop")
    assert ranking[0].variance_explained == pytest.approx(between_share(frame, ranking[0]))
    assert ranking.target.mean / scale == pytest.approx(frame.price.mean())
    assert "mean" in ranking.render()


@pytest.mark.parametrize("engine", servers.ENGINES)
def test_every_engine_and_its_snippet_agree(databases, engine):
    frame, database = sales(12_000, 4e9), databases(engine)
    options = {"source": database.source, "table": database.load(pa.Table.from_pandas(frame))}
    ranking = sqlimp.rank(target="price", **options)
    pasted = {
        row["feature"]: row for row in database.rows(sqlimp.to_sql(target="price", **options))
    }
    for score in ranking:
        share = between_share(frame, score, 4e9)
        assert score.variance_explained == pytest.approx(share, abs=1e-9)
        assert pasted[score.name]["variance_explained"] == pytest.approx(share, abs=1e-9)


@pytest.mark.parametrize("schema", ["shop TEXT", "shop TEXT, buyer TEXT"])
def test_a_snippet_from_a_schema_finds_the_centre_itself(schema):
    frame = sales(600, 4e9)
    text = sqlimp.to_sql(
        table="frame",
        schema=f"{schema}, price DOUBLE",
        target="price",
        measure="variance_explained",
    )
    expected = between_share(frame, sqlimp.rank(frame, "price")["shop"], 4e9)
    assert dict(duckdb.sql(text).fetchall())["shop"] == pytest.approx(expected, abs=1e-9)
