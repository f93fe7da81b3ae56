import json
import math
import re
from datetime import date

import duckdb
import numpy as np
import pandas
import pyarrow as pa
import pytest
from support import FISH, reference, reference_set, refusal, run

import sqlimp


def rules(tree):
    return {line.partition("  (")[0] for line in tree.render("rules").splitlines()}


def weka(name):
    return json.loads(reference("expected/trees.json").read_bytes())[name]


def grown_on(name, **more):
    path, about, options = reference_set(name)
    return sqlimp.tree(path, about["target"], **options, **more)


def noisy(seed, rows=400):
    random = np.random.default_rng(seed)
    x, colour = random.normal(size=rows).round(1), random.choice([*"abcde"], rows)
    y = (x + (colour < "c") + random.normal(0, 0.5, rows)).round().clip(-1, 1).astype(int)
    x[random.random(rows) < 0.1] = math.nan
    return pandas.DataFrame({"x": x, "colour": colour, "k": random.integers(0, 6, rows), "y": y})


@pytest.mark.parametrize("method", ["id3", "cart"])
def test_fish_split_on_gills_then_fins(method):
    tree = sqlimp.tree(FISH, "is_fish", method=method, steps=True)
    assert rules(tree) == {
        "IF gills = no THEN is_fish = no",
        "IF gills = yes AND fins = no THEN is_fish = no",
        "IF gills = yes AND fins = yes THEN is_fish = yes",
    }
    gains = {each["name"]: round(each["gain"], 3) for each in tree.steps[0].candidates}
    assert gains == {"gills": 0.42, "fins": 0.171}
    assert tree.notes == ["Left out, as identifiers cannot generalise: name."]
    assert (tree.training.accuracy, tree.training.majority_accuracy) == (1, 0.6)


@pytest.mark.parametrize("name", ["weather.nominal", "weather.numeric", "contact-lenses", "iris"])
def test_small_trees_are_j48s(name):
    expected, path = set(), []
    for line in weka(name)["j48"]["text"].split("\n\n")[1].splitlines():
        test, _, outcome = line.replace("|   ", "").partition(": ")
        path[line.count("|") :] = [test]
        if outcome:
            narrowest = {tuple(each.split()[:2]): each for each in path}.values()
            then = f"{weka(name)['target']} = {outcome.partition(' (')[0]}"
            expected.add(f"IF {' AND '.join(narrowest)} THEN {then}")
    assert rules(grown_on(name)) == expected


@pytest.mark.parametrize("name", ["iris", "diabetes", "glass", "ionosphere", "segment", "letter"])
def test_cart_at_depth_4_is_as_accurate_as_scikit_learn(name):
    expected = weka(name)["sklearn_max_depth_4"]["gini"]
    tree = grown_on(name, method="cart", max_depth=4)
    assert tree.training.accuracy == pytest.approx(expected["training_accuracy"], abs=1e-12)
    assert tree.leaves == expected["leaves"]


@pytest.mark.parametrize("method", ["id3", "c4.5", "cart"])
@pytest.mark.parametrize("seed", range(2))
def test_row_order_and_weights_change_nothing(method, seed):
    rows = noisy(seed)
    tree = sqlimp.tree(rows, "y", method=method, max_depth=5)
    packed = rows.value_counts(dropna=False).rename("w").reset_index()
    again = sqlimp.tree(packed, "y", method=method, max_depth=5, weight="w")
    assert again.render("rules") == tree.render("rules")
    predicted = sqlimp.predict(tree, rows)
    assert (predicted["prediction"] == rows["y"]).mean() == pytest.approx(tree.training.accuracy)
    assert predicted["probability"].mean() == pytest.approx(tree.training.accuracy)
    assert sum(tree.importance.values()) == pytest.approx(1)


@pytest.mark.parametrize("method", ["id3", "c4.5", "cart"])
def test_depth_and_leaf_size_hold(method):
    tree = sqlimp.tree(noisy(5), "y", method=method, max_depth=3, min_leaf=30)
    assert 1 <= tree.depth <= 3
    assert tree.to_pandas()["row_count"].min() >= 30


def test_cart_parts_categories_into_sets_and_prunes_by_cost():
    rows = {"c": [*"abcd"] * 25, "y": [0, 1, 1, 0] * 25}
    tree = sqlimp.tree(pa.table(rows), "y", method="cart", ccp_alpha=0.49)
    assert rules(tree) == {"IF c in {a, d} THEN y = 0", "IF c in {b, c} THEN y = 1"}
    assert sqlimp.tree(pa.table(rows), "y", method="cart", ccp_alpha=0.51).leaves == 1


def test_the_same_rows_are_held_out_in_any_order():
    rows = noisy(1, 1000)
    options = {"method": "cart", "ccp_alpha": 0, "holdout": 0.2}
    first, second = (sqlimp.tree(r, "y", **options) for r in (rows, rows[::-1]))
    assert first.render("json") == second.render("json")
    assert first.holdout.row_count == pytest.approx(200, abs=2)
    assert first.holdout.row_count + first.training.row_count == 1000
    assert first.holdout.majority_accuracy < first.holdout.accuracy < first.training.accuracy


def test_a_large_table_has_a_limit_and_true_counts():
    random, rows = np.random.default_rng(2), 120_000
    frame = pandas.DataFrame(
        {"a": random.normal(size=rows), "b": np.exp(random.normal(0, 5, rows))}
    )
    frame["y"] = (frame["a"] + np.log(frame["b"]) / 5 + random.normal(size=rows) > 0).astype(int)
    frame.loc[::7, "a"] = math.nan
    tree = sqlimp.tree(frame, "y", method="cart", ccp_alpha=0)
    assert any("limit" in note for note in tree.notes)
    assert tree.scans <= tree.depth + 4
    predicted = sqlimp.predict(tree, frame)
    assert (predicted["prediction"] == frame["y"]).mean() == pytest.approx(tree.training.accuracy)


def test_missing_and_unseen_values_take_the_largest_branch():
    tree = sqlimp.tree(pa.table({"c": [*"aaabb"], "y": [*"pppqq"]}), "y")
    predicted = sqlimp.predict(tree, pa.table({"c": ["b", None, "new"]}))
    assert predicted["prediction"].tolist() == [*"qpp"]


def test_predict_writes_the_rows_in_order(tmp_path):
    (tmp_path / "in.csv").write_text("note,gills,fins\n=1+1,yes,yes\n007,no,\n")
    run("tree", FISH, "-t", "is_fish", "--method", "id3", "--save", tmp_path / "m.json")
    for name in ("out.csv", "out.parquet"):
        assert run("predict", "m.json", "in.csv", "-o", name, cwd=tmp_path).returncode == 0
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        "note,gills,fins,prediction,probability",
        "'=1+1,yes,yes,yes,1.0",
        "007,no,,no,1.0",
    ]
    assert pandas.read_parquet(tmp_path / "out.parquet")["note"].tolist() == ["=1+1", "007"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: text.replace('"version": 3', '"version": 4'), "newer sqlimp"),
        (lambda text: re.sub(r'("counts": \[\s+)3', r"\g<1>4", text), "damaged"),
        (lambda text: text.replace('"gills"', '"lungs"'), "lacks"),
        (lambda text: text.replace('"yes"', "1", 1), "damaged"),
        (lambda text: "[]", "not a sqlimp tree"),
    ],
)
def test_an_unfit_model_is_one_line(tmp_path, damage, cause):
    model = tmp_path / "model.json"
    sqlimp.tree(FISH, "is_fish", save=model)
    model.write_text(damage(model.read_text()))
    assert cause in refusal("predict", model, FISH)


def test_names_stay_text_in_diagrams():
    tree = sqlimp.tree(pa.table({'<b>"x"': ["a]-->", "a]-->", "z", "z"], "y": [0, 0, 1, 1]}), "y")
    assert '["#60;b#62;#34;x#34;<br/>4 rows"]' in tree.render("mermaid")
    assert "label=<&lt;b&gt;&quot;x&quot;<br/>4 rows>" in tree.render("dot")


def by_x(**more):
    return sqlimp.tree(pa.table({"x": [1, 2, 3, 7, 8, 9, 9], "y": [*"aaabbbb"]}), "y", **more)


def test_any_text_comes_through_from_a_database(databases):
    sqlite, texts = databases("sqlite"), ['a\n"b', 'say "hi"', "c\rd", "e,\r\nf", "", "\\", None]
    name = sqlite.load(pa.table({"x": range(len(texts)), "text": texts}))
    predicted = sqlimp.predict(by_x(), sqlite.source, table=name)
    assert pa.array(predicted["text"]).to_pylist() == texts


def test_a_servers_values_are_not_written_as_pythons(postgres, tmp_path):
    query = """SELECT 1 AS x, '{"a": null}'::jsonb AS j, '\\x00ff'::bytea AS b, true AS f,
        '1 mon'::interval AS i, 0.0000000001 AS n"""
    sqlimp.predict(by_x(), postgres.source, query=query, output=tmp_path / "out.csv")
    row = (tmp_path / "out.csv").read_text().splitlines()[1]
    assert row == '1,"{""a"": null}",\\x00ff,true,1 mon,0.0000000001,a,1.0'


def test_predict_does_not_guess_the_order_of_any_date(tmp_path):
    (tmp_path / "in.csv").write_text("x,day\n1,01/02/2020\n9,03/04/2020\n")
    assert [*sqlimp.predict(by_x(), tmp_path / "in.csv")["day"]] == ["01/02/2020", "03/04/2020"]


def test_dates_may_all_be_missing_but_not_text(tmp_path):
    days = [date(2020, 1, day) for day in (1, 2, 3, 7, 8, 9, 9)]
    tree = sqlimp.tree(pa.table({"x": days, "y": [*"aaabbbb"]}), "y")
    (tmp_path / "in.csv").write_text("x,z\n,1\n")
    assert sqlimp.predict(tree, tmp_path / "in.csv")["prediction"].tolist() == ["b"]
    with pytest.raises(sqlimp.SqlimpError, match="knew it as date"):
        sqlimp.predict(tree, pa.table({"x": ["20200101"]}))


@pytest.mark.parametrize(
    "values", [("a", "b", "unknown"), (1, 2, -999), ("2020-01-01", "2020-02-01", "1900-01-01")]
)
def test_what_null_named_in_training_stays_missing(tmp_path, values):
    path, model, expected = tmp_path / "in.csv", tmp_path / "m.json", [*"ppqqqqrr"]
    path.write_text("x,y\n" + "".join(f"{values['pqr'.index(y)]},{y}\n" for y in expected))
    tree = sqlimp.tree(path, "y", method="id3", null=str(values[2]), save=model)
    assert sqlimp.predict(model, path)["prediction"].tolist() == expected
    assert duckdb.sql(f"SELECT {tree.to_sql()} AS p FROM '{path}'").df()["p"].tolist() == expected


@pytest.mark.parametrize("engine", ["duckdb", "sqlite", "postgres"])
@pytest.mark.parametrize("fins", [["yes", "no"], [True, False]])
def test_the_case_reads_flags_as_text_or_booleans(databases, engine, fins):
    database, tree = databases(engine), sqlimp.tree(FISH, "is_fish", method="id3")
    name = database.load(pa.table({"gills": fins[:1] * 2, "fins": fins}))
    found = database.rows(f"SELECT {tree.to_sql(engine)} AS p FROM {name}")
    assert [row["p"] for row in found] == ["yes", "no"]


def test_a_bound_says_that_the_value_is_known():
    table = pa.table({"x": [1, 1, 2, 2, None, None, None], "y": [*"aabbccc"]})
    assert "IF x <= 1.5 THEN y = a" in rules(sqlimp.tree(table, "y", method="id3"))


def test_the_model_needs_a_file_of_its_own(tmp_path):
    for more in (["-"], [tmp_path / "m", "-o", tmp_path / "m"]):
        assert "of its own" in refusal("tree", FISH, "-t", "is_fish", "--save", *more)


def test_a_batch_does_not_change_how_a_category_is_read(tmp_path):
    table = pa.table({"c": ["NA"] * 3 + ["EU"] * 4, "b": ["true"] * 3 + ["false"] * 4})
    table = table.append_column("y", pa.array([*"pppqqqq"]))
    (tmp_path / "one.csv").write_text("c,other\nNA,1\n")
    by_region, by_flag = (sqlimp.tree(table, "y", columns=name) for name in "cb")
    assert sqlimp.predict(by_region, tmp_path / "one.csv")["prediction"].tolist() == ["p"]
    assert sqlimp.predict(by_flag, pa.table({"b": [1, 0]}))["prediction"].tolist() == [*"pq"]


@pytest.mark.parametrize(("engine", "method"), [("duckdb", "regression"), ("sqlite", "cart")])
def test_hundreds_of_copies_of_a_column_change_no_split(databases, engine, method):
    random, database = np.random.default_rng(0), databases(engine)
    frame = pandas.DataFrame(random.integers(0, 9, (100, 7)), columns=[*"abcdefg"], dtype=float)
    frame["y"] = (frame.a + frame.d + frame.g) // 5
    frame.loc[::7, "g"] = np.nan
    copies = pandas.DataFrame({f"copy{k}": frame.a for k in range(310)})
    wide = pa.Table.from_pandas(pandas.concat([frame[["a"]], copies, frame.iloc[:, 1:]], axis=1))
    options = {"method": method, "max_depth": 3}
    found = sqlimp.tree(database.source, "y", table=database.load(wide), **options)
    assert rules(found) == rules(sqlimp.tree(frame, "y", **options))


def test_thresholds_among_many_values_and_classes_are_scikit_learns():
    peer = pytest.importorskip("sklearn.tree").DecisionTreeClassifier(max_depth=2)
    random = np.random.default_rng(0)
    x = random.integers(0, 8000, 12_000) / 4
    y = (x / 25 + random.normal(0, 3, len(x))).clip(0, 79).astype(int).astype(str)
    tree = sqlimp.tree(pa.table({"x": x, "y": y}), "y", method="cart", max_depth=2)
    nodes = peer.fit(x[:, None], y).tree_
    expected = nodes.n_node_samples[nodes.children_left < 0]
    assert tree.to_pandas()["row_count"].tolist() == expected.tolist()


def test_a_page_explains_the_figures_that_it_shows():
    page = sqlimp.tree(FISH, "is_fish").render("html")
    assert "0.5 is guessing" in page
    assert "RMSE" not in page
