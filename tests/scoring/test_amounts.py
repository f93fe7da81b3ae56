"""A numeric target: variance explained, means, and the classes that ties leave."""

import re
from fractions import Fraction
from itertools import permutations

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import servers
from support import FISH, refusal

import sqlimp


def sales(rows, offset=0.0, seed=0):
    random = np.random.default_rng(seed)
    shop, size = random.integers(0, 4, rows), random.normal(size=rows).round(3)
    frame = pd.DataFrame(
        {
            "shop": np.array(["a", "b", "c", "d"])[shop],
            "size": size,
            "buyer": [f"b{k}" for k in random.integers(0, rows // 3, rows)],
            "price": offset + (shop / 2 + size + random.normal(size=rows)).round(2),
        }
    )
    frame.loc[::17, "size"] = None
    return frame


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


def test_classes_have_no_variance_and_a_few_whole_numbers_are_classes_unless_asked():
    assert {score.variance_explained for score in sqlimp.rank(FISH, "is_fish")} == {None}
    frame = pd.DataFrame({"g": [*"aabb"], "stars": [1, 2, 4, 5]})
    assert sqlimp.rank(frame, "stars")[0].adjusted_variance_explained is None
    for options in ({"numeric": "stars"}, {"sort": "variance_explained"}):
        assert sqlimp.rank(frame, "stars", **options)[0].variance_explained == pytest.approx(0.9)


def claims(rows=20_000):
    random = np.random.default_rng(1)
    kind = random.choice(["home", "car", "boat"], rows)
    size = random.lognormal(np.where(kind == "boat", 8.6, 5.6), 0.5).round(2)
    return pd.DataFrame({"kind": kind, "claim": (random.random(rows) < 0.05) * size})


def test_ties_leave_their_classes_to_the_other_rows():
    frame = claims()
    ranking = sqlimp.rank(frame, "claim")
    assert (ranking.target.classes, ranking[0].flags) == (10, [])
    zeros, *others = [row.row_count for row in sqlimp.explain(frame, "claim", "kind").classes]
    assert zeros == (frame.claim == 0).sum()
    assert max(others) - min(others) <= 2
    [direction] = ranking.directions
    assert direction.group == "boat"
    assert direction.mean == pytest.approx(frame.claim[frame.kind == "boat"].mean())
    assert f"mean claim is {direction.mean:.0f} for boat" in ranking.render()


def test_explain_gives_each_values_mean_and_spread():
    frame = sales(600)
    explanation = sqlimp.explain(frame, "price", "shop", top=3)
    named = [row.value for row in explanation.values[:3]]
    for row in explanation.values:
        own = frame.price[~frame.shop.isin(named) if row.is_rest else frame.shop == row.value]
        assert (row.mean, row.standard_deviation) == pytest.approx((own.mean(), own.std(ddof=0)))
        assert re.search(rf"{len(own)} +{own.mean():.2f} ", explanation.render())
    assert f"overall mean, {frame.price.mean():.2f}" in explanation.render("html")


def test_explain_writes_no_stray_digits_or_signs():
    spread = np.tile([-1000.0, 1000.0], 50) + np.repeat(np.arange(50), 2)
    frame = pd.DataFrame({"g": np.repeat([*"ab"], 100), "y": [*spread + 500, *spread + 500.5]})
    text = sqlimp.explain(pd.concat([frame] * 20), "y", "g").render()
    assert re.findall(r"2,000 +52\d +(\S+)", text) == ["0", "0"]
    assert "-0.0%" not in text


def test_explain_writes_a_constant_in_full():
    frame = pd.DataFrame({"g": ["a", "a", None, None], "y": [1234.56, 1234.56, 1, 2]})
    assert "1,234.56" in sqlimp.explain(frame, "y", "g", missing="drop").render()


def test_a_column_that_moves_only_the_spread_says_so():
    noise = np.random.default_rng(2).normal(size=500)
    frame = pd.DataFrame({"g": ["calm"] * 500 + ["wild"] * 500, "y": [*noise, *noise * 5]})
    assert sqlimp.rank(frame, "y").directions[0].shape == "spread"


def test_a_wild_value_does_not_pass_for_a_steady_mean():
    frame = sales(3000)
    frame.loc[5, "price"] = 1e9
    [direction] = sqlimp.rank(frame, "price", columns="shop").directions
    assert direction.text == "a few wild values hide what it does to the mean price"


def test_an_infinite_target_is_refused_and_wild_values_get_a_note(parquet):
    frame = sales(600)
    assert not any("variance" in note for note in sqlimp.rank(frame, "price").notes)
    frame.loc[5, "price"] = 99_999
    assert any(
        "1 row, with values as far out as 99,999" in n for n in sqlimp.rank(frame, "price").notes
    )
    frame.loc[5, "price"] = np.inf
    assert "'price' is infinite in 1 row" in refusal("rank", parquet(frame), "-t", "price")
