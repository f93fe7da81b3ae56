"""Trees whose leaves give a number: the mean of an amount, or the probability of a class."""

import json
import math
from itertools import combinations

import duckdb
import numpy as np
import pandas
import pyarrow as pa
import pytest
from servers import ENGINES
from support import FISH, ROOT, once, refusal, run

import sqlimp


def grown(rows, **options):
    return sqlimp.tree(rows, "y", method="regression", **options)


def amounts(seed=0, rows=400):
    random = np.random.default_rng(seed)
    x, colour = random.normal(size=rows).round(1), random.choice([*"abcde"], rows)
    y = (3 * x + 4 * np.isin(colour, ["a", "d"]) + random.normal(size=rows)).round(2)
    x[random.random(rows) < 0.1] = math.nan
    return pandas.DataFrame({"x": x, "colour": colour, "k": random.integers(0, 6, rows), "y": y})


def predicted(tree, rows):
    return sqlimp.predict(tree, rows)["prediction"].to_numpy()


def by_brute_force(rows, depth, least):
    """Each row's prediction, from trying every division."""
    y, sides = rows["y"], []
    for name in ("x", "k"):
        for cut in rows[name].dropna().unique():
            sides += [rows[name] <= cut, ~(rows[name] > cut)]
    sides += [rows["colour"].isin(some) for n in (1, 2) for some in combinations("abcde", n)]
    sides = [side for side in sides if least <= side.sum() <= len(rows) - least]
    if not depth or not sides:
        return pandas.Series(y.mean(), rows.index)
    best = min(sides, key=lambda side: sum(y[s].var(ddof=0) * s.sum() for s in (side, ~side)))
    halves = (by_brute_force(rows[side], depth - 1, least) for side in (best, ~best))
    return pandas.concat(halves).sort_index()


@pytest.mark.parametrize("least", [1, 40])
def test_each_split_is_the_best_of_all(least):
    rows = amounts()
    tree, expected = grown(rows, max_depth=3, min_leaf=least), by_brute_force(rows, 3, least)
    assert predicted(tree, rows) == pytest.approx(expected, abs=1e-8)
    squared = ((rows["y"] - expected) ** 2).mean()
    assert tree.training.rmse == pytest.approx(math.sqrt(squared))
    assert tree.training.mean_rmse == pytest.approx(rows["y"].std(ddof=0))
    assert tree.training.r_squared == pytest.approx(1 - squared / rows["y"].var(ddof=0))
    assert tree.notes == []


def test_weights_stand_for_rows():
    rows = amounts(1).assign(w=np.arange(400) % 3 + 1)
    repeated = rows.loc[rows.index.repeat(rows["w"])].drop(columns="w").reset_index(drop=True)
    expected = predicted(grown(repeated, max_depth=3), rows)
    for option in ("weight", "sample_weight"):
        tree = grown(rows, max_depth=3, **{option: "w"})
        assert predicted(tree, rows) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(("start", "step"), [(4e9, 1), (0, 1e-120), (0, 1e200), (-7, 0.1)])
def test_any_scale_gives_the_same_tree(start, step):
    x = np.arange(600) % 6
    rows = pandas.DataFrame({"x": x, "noise": np.arange(600) % 7, "y": start + step * (x // 2)})
    tree = grown(rows, keep="x")
    assert (tree.leaves, tree.training.rmse, tree.training.r_squared) == (3, 0, 1)
    assert predicted(tree, rows).tolist() == rows["y"].tolist()


@pytest.mark.parametrize("start", [0, 4e9])
@pytest.mark.parametrize("wild", [1e12, -1e18, 1e37])
def test_a_wild_value_spoils_only_its_own_leaf(start, wild):
    rows = amounts(2)
    rows["y"] += start
    expected = predicted(once(grown, rows, max_depth=3), rows)
    both = pandas.concat([rows, rows[:1].assign(k=99, y=wild)], ignore_index=True)
    found = predicted(grown(both, max_depth=4), both)
    assert found[:-1] == pytest.approx(expected, abs=2e-6, rel=0)
    assert found[-1] == wild


@pytest.mark.parametrize("depth", [1, 5])
def test_zeros_stay_zero_and_whole(depth):
    random = np.random.default_rng(3)
    x = random.random(3000).round(2)
    rows = pandas.DataFrame({"x": x, "y": (x > 0.9) * (500 + random.gamma(2, 10.1, 3000))})
    first = grown(rows, max_depth=depth).to_pandas().iloc[0]
    assert first.tolist() == ["x <= 0.905", 0, (x <= 0.9).sum()]


def test_the_holdout_is_scored_on_its_own_rows():
    rows = amounts(4)
    rows["y"] += np.arange(400) * 1e-6
    tree = grown(rows, max_depth=3, holdout=0.25)
    place = rows["y"].rank() * (math.sqrt(5) - 1) / 2
    held = rows[place % 1 >= 0.75]
    squared = ((held["y"] - predicted(tree, held)) ** 2).mean()
    assert tree.holdout.row_count == len(held)
    assert tree.holdout.rmse == pytest.approx(math.sqrt(squared))
    assert tree.holdout.r_squared == pytest.approx(1 - squared / held["y"].var(ddof=0))


def steps_table():
    return pa.table({"x": [1, 2, 3, 4] * 2, "y": [0, 2, 10, 10] * 2})


def test_a_leaf_must_add_its_share_of_the_variance():
    # The squares sum to 166, and the second split takes off 4 of them.
    assert [grown(steps_table(), ccp_alpha=n / 166).leaves for n in (3.9, 4.1, 163)] == [3, 2, 1]
    first, second = (step.candidates[0] for step in grown(steps_table(), steps=True).steps)
    assert first["variance_explained"] == pytest.approx(162 / 166)
    assert second["variance_explained"] == pytest.approx(1)


def test_every_format_gives_the_means():
    tree = grown(steps_table(), max_depth=1, steps=True)
    assert tree.render("rules").splitlines() == [
        "IF x <= 2.5 THEN y = 1.00  (4 rows, sd 1.00)",
        "IF x > 2.5 THEN y = 10  (4 rows, sd 0)",
    ]
    assert tree.render("csv").splitlines()[:2] == ["rule,prediction,row_count", "x <= 2.5,1.0,4"]
    for format in ("table", "markdown", "html", "mermaid", "dot"):
        assert "sd 1.00" in tree.render(format)
    assert json.loads(tree.render("json"))["training"]["r_squared"] == pytest.approx(162 / 166)


def test_a_large_table_has_true_means():
    random, size = np.random.default_rng(5), 110_000
    rows = pandas.DataFrame({"a": random.normal(size=size), "b": random.integers(0, 9, size)})
    rows["y"] = 4e9 + rows["a"] + rows["b"] % 2 + random.normal(size=size)
    tree = grown(rows, max_depth=3)
    found = predicted(tree, rows)
    assert (rows["y"] - found).groupby(found).mean().abs().max() < 1e-6
    assert tree.scans <= tree.depth + 6


def test_a_large_table_has_thresholds_in_a_thin_tail():
    x = np.random.default_rng(6).pareto(2.2, 110_000)
    tree = grown(pandas.DataFrame({"x": x, "y": x}), max_depth=5)
    # One leaf for the last 1/512 of the rows would leave this much.
    tail = np.sort(x)[-len(x) // 512 :]
    assert tree.training.rmse**2 < tail.var() / 512 / 10


def test_a_derived_column_is_made_again(tmp_path):
    rows, model = amounts(), tmp_path / "m.json"
    tree = grown(rows, derive="z = x * 2", exclude="x", max_depth=2, save=model)
    exported = duckdb.from_df(rows).project(f"CAST({tree.to_sql()} AS DOUBLE) AS p").df()["p"]
    assert "z" in tree.importance
    assert predicted(model, rows) == pytest.approx(exported)


def test_a_stored_regression_model_opens():
    model = ROOT / "tests" / "stored" / "regression-tree-2.json"
    assert predicted(model, pa.table({"x": [1, 2, 9, None]})).tolist() == [0, 2, 10, 0]
    assert "no classes" in refusal("predict", model, FISH, "--score", "yes")


@pytest.mark.parametrize("engine", ENGINES)
def test_every_engine_grows_the_same_tree(databases, engine):
    rows = amounts(6).rename(columns={"k": "amount"}).assign(id=range(400))
    rows["y"] = (rows["y"] + 4e9) * (rows["colour"] != "e")
    database, options = databases(engine), {"max_depth": 3, "holdout": 0.25, "exclude": "id"}
    name = database.load(pa.Table.from_pandas(rows))
    tree, found = grown(rows, **options), grown(database.source, table=name, **options)
    assert found.render("rules") == tree.render("rules")
    assert vars(found.holdout) == pytest.approx(vars(tree.holdout))
    expected = pytest.approx(predicted(tree, rows), abs=1e-6, rel=0)
    there = sqlimp.predict(found, database.source, table=name).sort_values("id")
    assert there["prediction"].to_numpy() == expected
    exported = database.rows(f"SELECT {found.to_sql()} AS p FROM {name} ORDER BY id")
    assert np.array([float(row["p"]) for row in exported]) == expected


def test_a_target_suits_its_method():
    assert "no mean" in refusal("tree", FISH, "-t", "is_fish", "--method", "regression")
    assert any("--method regression" in note for note in sqlimp.tree(amounts(), "y").notes)


def loans():
    """Of 400 in each grade, 4, 40 and 140 go bad."""
    y = ["bad" if row < bad else "good" for bad in (4, 40, 140) for row in range(400)]
    return pandas.DataFrame({"grade": np.repeat([*"abc"], 400), "k": np.arange(1200) % 4, "y": y})


@pytest.mark.parametrize("method", ["id3", "c4.5", "cart"])
def test_a_score_keeps_leaves_that_predict_the_same_class(method, tmp_path):
    rows, model = loans(), tmp_path / "m.json"
    assert "--score bad." in sqlimp.tree(rows, "y", method=method).notes[-1]
    tree = sqlimp.tree(rows, "y", method=method, score="bad", save=model)
    expected = pytest.approx(np.repeat([0.01, 0.1, 0.35], 400))
    assert sqlimp.predict(model, rows)["score"].to_numpy() == expected
    exported = duckdb.from_df(rows).project(f"CAST({tree.to_sql()} AS DOUBLE) AS p")
    assert exported.df()["p"].to_numpy() == expected
    assert "THEN P(y = bad) = 0.35  (" in tree.render("rules")
    assert tree.notes == []


def test_a_score_is_not_split_on_noise():
    rows = loans().assign(k=np.random.default_rng(7).integers(0, 4, 1200).astype(str))
    assert sqlimp.tree(rows, "y", score="bad").leaves == 3


def test_any_model_of_classes_gives_a_score():
    model = ROOT / "tests" / "stored" / "tree-1.json"
    header, *lines = run("predict", model, FISH, "--score", "no").stdout.splitlines()
    assert header.endswith(",prediction,probability,score")
    assert {tuple(line.split(",")[-3::2]) for line in lines} == {("yes", "0.0"), ("no", "1.0")}
    assert "No class 'maybe'" in refusal("predict", model, FISH, "--score", "maybe")
    assert "No class 'maybe'" in refusal("tree", FISH, "-t", "is_fish", "--score", "maybe")
    zero = sqlimp.tree(pa.table({"c": [*"aabb"], "y": [0, 0, 1, 1]}), "y", score=0)
    assert sqlimp.predict(zero, pa.table({"c": [*"ab"]}))["score"].tolist() == [1, 0]


def test_auc_is_the_share_of_pairs_in_the_right_order():
    rows = amounts(8)
    rows["y"] = (rows["y"] > 3).astype(int)
    tree = sqlimp.tree(rows, "y", method="cart", max_depth=3)
    score = sqlimp.predict(tree, rows, score=1)["score"].to_numpy()
    ahead = np.sign(score[rows["y"] == 1, None] - score[rows["y"] == 0])
    assert tree.training.auc == pytest.approx((ahead.mean() + 1) / 2)
    held = sqlimp.tree(loans(), "y", score="bad", holdout=0.5)
    assert held.holdout.auc == pytest.approx(held.training.auc, abs=0.03)
    assert sqlimp.tree(rows, "k").training.auc is None
