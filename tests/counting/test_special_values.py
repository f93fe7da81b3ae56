"""A number's words and codes have bins of their own, in every command and from every source."""

import json

import duckdb
import numpy as np
import oracle
import pandas as pd
import pyarrow as pa
import pytest
from servers import ENGINES
from special_tables import in_bins, loans, with_decimal_commas
from support import assert_same_scores, assert_snippet_agrees, run

import sqlimp
from sqlimp import SqlimpError

SPECIAL = {"used": [-9, -8, 999], "income": ["refused", "unknown"]}


def assert_counted_apart(ranking, table, special=SPECIAL):
    for name, values in special.items():
        score = ranking[name]
        assert (score.kind, score.special) == ("numeric", values)
        bins = in_bins(table[name], score.cuts, values)
        assert score.missing == (bins == "missing").sum()
        assert score.gain == pytest.approx(oracle.gain(bins.tolist(), table.bad.tolist()))


def test_every_source_gives_the_same_ranking(tmp_path, parquet):
    table = loans()
    ranking = sqlimp.rank(table, "bad")
    assert_counted_apart(ranking, table)
    assert ranking["shop"].kind == "categorical"
    assert ranking["shop"].gain == pytest.approx(oracle.gain([*table.shop], [*table.bad]))
    table.to_csv(tmp_path / "plain.csv", index=False)
    commas = with_decimal_commas(table, tmp_path / "commas.csv")
    words_first = table.sort_values("income", key=lambda cells: cells != "unknown")
    assert words_first.income.iloc[100] == "unknown"
    ordered = with_decimal_commas(pd.concat([words_first[:100]] * 9 + [table]), tmp_path / "s.csv")
    assert sqlimp.rank(ordered, "bad")["income"].special == SPECIAL["income"]
    mixed = table.assign(income=[float(x) if str(x)[0].isdigit() else x for x in table.income])
    for source in (tmp_path / "plain.csv", commas, parquet(table), mixed):
        found = sqlimp.rank(source, "bad")
        assert_same_scores(found, ranking)
        assert found.notes == ranking.notes
    assert "-9, -8, 999 in used; 'refused', 'unknown' in income" in ranking.notes[0]
    assert {"999", "unknown"} <= {*ranking.notes[0].quotes}


@pytest.mark.parametrize("engine", ENGINES)
def test_every_engine_ranks_and_predicts_alike(engine, databases, tmp_path):
    database, table = databases(engine), loans(1500)
    name = database.load(pa.table(table.assign(k=range(len(table)))))
    there = {"table": name, "exclude": "k"}
    ranking = sqlimp.rank(table, "bad")
    assert_same_scores(sqlimp.rank(database.source, "bad", **there), ranking, 1e-9)
    assert_snippet_agrees(database.rows(sqlimp.to_sql(database.source, "bad", **there)), ranking)

    tree = sqlimp.tree(database.source, "bad", method="cart", max_depth=4, score=1, **there)
    assert tree.render("rules") == (
        sqlimp.tree(table, "bad", method="cart", max_depth=4, score=1).render("rules")
    )
    binning = sqlimp.bins(table, "bad")
    added = f"{tree.to_sql(database.dialect)} AS score, {binning.to_sql(database.dialect)}"
    found = pd.DataFrame(database.rows(f"SELECT k, {added} FROM {name} ORDER BY k")).astype(float)
    assert [*found.score] == pytest.approx([*sqlimp.predict(tree, table).score])
    assert [*found.income_woe] == pytest.approx([*binning.transform(table).income_woe])


@pytest.mark.parametrize("engine", ENGINES)
def test_one_word_is_found_among_folded_values(engine, databases):
    random = np.random.default_rng(1)
    x = random.permutation(np.arange(10**6, 10**8, 9000))
    table = pd.DataFrame({"x": x.astype(str), "bad": (x > 4e7).astype(int)})
    table["key"] = [f"{each:x}e999" for each in x]
    table.loc[7, "x"] = "99+"
    database = databases(engine)
    ranking = sqlimp.rank(database.source, "bad", table=database.load(pa.table(table)))
    assert_counted_apart(ranking, table, {"x": ["99+"]})
    assert ranking["key"].flags == ["identifier"]


@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
def test_past_100000_rows(engine, databases):
    table = loans(110_000)
    rare = np.arange(len(table)) % 3000
    wide = np.random.default_rng(2).uniform(0, 9e6, len(table)).round()
    table["wide"] = np.select([rare == 0, rare == 1, rare == 2], [-9, -8, 99_999_999], wide)
    table["shop"] = table.shop * 1000 + table.shop % 2 * 10**7
    database = databases(engine)
    there = {"table": database.load(pa.table(table))}
    ranking = sqlimp.rank(database.source, "bad", **there)
    assert_counted_apart(ranking, table, SPECIAL | {"wide": [-9, -8, 99_999_999]})
    assert not ranking["income"].exact
    assert (ranking["shop"].kind, ranking["shop"].distinct_values) == ("categorical", 40)
    named = {"special": f"wide={wide[5]:.0f}", "columns": "wide,income"}
    tree = sqlimp.tree(database.source, "bad", method="cart", max_depth=3, **named, **there)
    assert_leaves_hold_their_rows(tree, table)
    assert wide[5] in sqlimp.rank(database.source, "bad", **named, **there)["wide"].special


def assert_leaves_hold_their_rows(tree, table):
    """The rows that `predict` and the exported SQL take to a leaf are those it was grown on."""
    predicted = sqlimp.predict(tree, table)
    for (guess, share), rows in predicted.groupby(["prediction", "probability"]):
        assert (rows.bad == guess).mean() == pytest.approx(share)
    exported = duckdb.from_df(table).select(tree.to_sql()).fetchall()
    assert [guess for (guess,) in exported] == [*predicted.prediction]


@pytest.mark.parametrize("method", ["id3", "c4.5", "cart"])
@pytest.mark.parametrize("seed", range(2))
def test_a_tree_never_compares_a_special_value_with_a_threshold(method, seed, tmp_path):
    table = loans(1200, seed)
    options = {"method": method, "max_depth": 7, "exclude": "shop", "steps": True}
    tree = sqlimp.tree(table, "bad", save=tmp_path / "tree.json", **options)
    assert_leaves_hold_their_rows(tree, table)
    predicted = sqlimp.predict(tmp_path / "tree.json", table)
    assert predicted.equals(sqlimp.predict(tree, table))
    # As numbers, -9 and -8 would be neighbours, and 999 the riskiest.
    guesses = predicted.groupby("used").prediction.mean()
    assert guesses[-9] > 0.7 > 0.3 > max(guesses[-8], guesses[999])


def test_a_rule_says_where_the_codes_go():
    x = np.tile([*range(1, 51), *[999] * 10], 4)
    table = {"x": x, "y": np.where((x > 25) & (x < 999), "high", "low")}
    assert sqlimp.tree(pa.table(table), "y", method="cart").render("rules").splitlines() == [
        "IF x <= 25.5 or = 999 THEN y = low  (140 rows, 100.0%)",
        "IF x > 25.5 (but not 999) THEN y = high  (100 rows, 100.0%)",
    ]


def test_amounts_weights_and_a_holdout():
    table = loans().assign(w=np.random.default_rng(3).lognormal(size=3000))
    table["loss"] = table.bad * 50 + np.random.default_rng(4).normal(size=3000)
    lines = sqlimp.explain(table, "loss", "income", sample_weight="w").values
    own = table[table.income == "unknown"]
    [line] = [each for each in lines if each.value == "unknown"]
    assert line.mean == pytest.approx(np.average(own.loss, weights=own.w))
    score = sqlimp.rank(table, "loss", columns="used")[0]
    means = table.groupby(in_bins(table.used, score.cuts, SPECIAL["used"])).loss.transform("mean")
    assert score.variance_explained == pytest.approx(means.var() / table.loss.var())
    options = {"columns": "used,income", "max_depth": 4, "holdout": 0.3, "sample_weight": "w"}
    assert sqlimp.tree(table, "loss", method="regression", **options).holdout.r_squared > 0.1


def test_bins_give_each_its_own_weight_in_any_later_table(tmp_path):
    table = loans()
    commas, saved = with_decimal_commas(table, tmp_path / "t.csv"), tmp_path / "bins.json"
    binning = sqlimp.bins(commas, "bad", save=saved, cuts={"used": [50]}, adjust=False)
    assert [each.label for each in binning["used"].bins] == ["<= 50", "> 50", "-9", "-8", "999"]
    weights = sqlimp.predict(saved, table)
    for name, values in SPECIAL.items():
        for value in values:
            own = table[name] == value
            shares = [(own & (table.bad == k)).sum() / (table.bad == k).sum() for k in (1, 0)]
            assert weights[f"{name}_woe"][own].mean() == pytest.approx(
                np.log(shares[0] / shares[1])
            )
    as_text = f"read_csv('{commas}', types = {{'income': 'VARCHAR'}})"
    exported = duckdb.sql(f"SELECT {binning.to_sql()} FROM {as_text}").df()
    assert [*exported.income_woe.astype(float)] == pytest.approx([*weights.income_woe])

    (tmp_path / "few.csv").write_text("used;income;shop\n1;unknown;101\n1;7.200;101\n")
    numbers = pd.DataFrame({"used": [1], "income": [7200], "shop": [101]})
    assert [*sqlimp.predict(saved, tmp_path / "few.csv").income_woe] == [
        weights.income_woe[table.income == "unknown"].iloc[0],
        sqlimp.predict(saved, numbers).income_woe[0],
    ]
    with pytest.raises(SqlimpError, match="holds 'other'"):
        sqlimp.predict(saved, numbers.assign(income="other"))


def test_groups_pairs_picks_and_profiles():
    table = loans().assign(half=np.arange(3000) % 2)
    ranking = sqlimp.rank(table, "bad", group_by="half", pairs=True)
    for group in ranking.groups:
        scores = {each.name: each for each in group.columns}
        assert_counted_apart(scores, table[table.half == int(group.name)])
    for pick in sqlimp.select(table, "bad", k=3):
        assert pick.alone == pytest.approx(ranking[pick.name].adjusted_gain)
    for options in ({}, {"bins": "quantile:4"}):
        profile = sqlimp.profile(table, **options)
        assert {name: profile[name].special for name in SPECIAL} == SPECIAL
    assert sqlimp.profile(table)["income"].most_common in SPECIAL["income"]
    assert "unknown" in ranking.render("html")


def test_a_direction_names_the_code_that_stands_out():
    x = np.tile([*range(100), *[-999] * 25], 8)
    [direction] = sqlimp.rank(pa.table({"x": x, "y": x < 0}), "y").directions
    assert (direction.group, direction.rate, direction.row_count) == ("-999", 1, 200)


def test_special_names_more(tmp_path):
    table = loans()
    table.to_csv(tmp_path / "t.csv", index=False)
    named = {"used": [0, -9, -8, 999], "income": ["N/A", "refused", "unknown"]}
    flags = ["--special", "used=0", "--special", "N/A,-77", "--format", "json"]
    printed = json.loads(run("rank", tmp_path / "t.csv", "-t", "bad", *flags).stdout)
    assert {c["name"]: c["special"] for c in printed["columns"] if c["special"]} == named
    assert_counted_apart(sqlimp.rank(table, "bad", special=[0, "N/A"]), table, named)
    assert sqlimp.rank(table, "bad", special={"used": []})["used"].special == []
    # A code that training never saw is no evidence either way.
    binning = sqlimp.bins(table, "bad", special=-77)
    assert binning.transform(table.assign(used=-77)).used_woe[0] == 0
    with pytest.raises(SqlimpError, match="Did you mean 'used'"):
        sqlimp.rank(table, "bad", special="usd=1")


@pytest.mark.parametrize("columns", ["used", "used,income,shop"])
def test_a_snippet_from_a_schema_keeps_named_values_apart(columns):
    table = loans()
    options = {"special": "-9,-8,999,unknown,refused", "numeric": "income", "columns": columns}
    schema = "used INT, income TEXT, shop INT, bad INT"
    text = sqlimp.to_sql(None, "bad", table="t", schema=schema, **options)
    rows = duckdb.from_df(table).query("t", text).to_arrow_table().to_pylist()
    assert_snippet_agrees(rows, sqlimp.rank(table, "bad", bins="quantile:10", **options))


def test_options_keep_a_number_as_it_is():
    table = loans()
    for options in ({"numeric": "shop"}, {"bins": "mdl"}, {"bins": "quantile:5"}):
        assert sqlimp.rank(table, "bad", **options)["shop"].kind == "numeric"
    textbook = sqlimp.rank(table, "bad", bins="mdl")["used"]
    assert textbook.gain == pytest.approx(oracle.mdl_gain(table.used.values, table.bad.values))
    assert sqlimp.rank(table, "bad", categorical="income")["income"].kind == "categorical"
    assert sqlimp.bins(table, "bad")["shop"].bins[0].values
    assert "shop in {" in sqlimp.tree(table, "bad", method="cart", max_depth=3).render()


@pytest.mark.parametrize(
    "cells",
    [
        [f"{k:05}" for k in range(50)] + ["unknown"],
        [str(k) for k in range(10_000, 10_050)],
        [str(4 * 10**11 + 7919 * k) for k in range(50)] + ["unknown"],
        [f"1.{k}" for k in range(50)],
        [*map(str, range(50)), *"abcdefghijk"],
        ["0", "1", "2", "3+"],
    ],
    ids=["postal codes", "no word", "accounts", "versions", "many words", "few numbers"],
)
def test_other_text_stays_categories_and_costs_no_scan(cells):
    ranking = sqlimp.rank(pa.table({"x": cells * 4, "y": [0, 1] * 2 * len(cells)}), "y")
    assert (ranking[0].kind, ranking.scans) == ("categorical", 1)


def test_row_numbers_with_a_word_are_still_an_identifier():
    table = pa.table({"x": [*map(str, range(1, 199)), "guest", "guest"], "y": [0, 1] * 100})
    assert sqlimp.rank(table, "y")[0].flags == ["identifier"]


def test_a_field_that_overflowed_is_missing_and_a_word_in_a_target_is_refused(tmp_path):
    rows = [f"{k / 10},{k % 2}" for k in range(40)]
    (path := tmp_path / "t.csv").write_text("\n".join(["x,y", *rows, "*******,1"]))
    score = sqlimp.rank(path, "y")[0]
    assert (score.kind, score.missing, score.special) == ("numeric", 1, [])
    path.write_text("\n".join(["x,y", *rows, "over 4,1"]))
    assert sqlimp.rank(path, "y", where="x <> 'over 4'")[0].kind == "numeric"
    with pytest.raises(SqlimpError, match="'x' is a number, but holds 'over 4'"):
        sqlimp.rank(path, "x")
