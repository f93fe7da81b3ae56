import csv
import io
import json

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from segment_tables import customers, jaccard, rows_where, with_rate
from special_tables import loans
from support import EXAMPLES, refusal, run

import sqlimp
from sqlimp import SqlimpError

TABLE = customers()


def planted(where, inside=0.6, outside=0.1):
    rows = rows_where(TABLE, where)
    table = TABLE if "joined" in where else TABLE.drop(columns="joined")  # the slowest to search
    return with_rate(table, np.where(rows, inside, outside)), rows


def assert_exact(table, found, y=None):
    y = table.y if y is None else y
    assert len(found)
    for each in found:
        rows = rows_where(table, each.where)
        assert rows.sum() == each.row_count
        assert y[rows].mean() == pytest.approx(each.mean if each.rate is None else each.rate)


@pytest.mark.parametrize(
    ("where", "text"),
    [
        ("plan = 'it''s free'", "plan = it's free"),
        ("spend IS NULL", "spend is missing"),
        ("age >= 70", "age >= 70"),
        ("age BETWEEN 30 AND 39", "age is 30 to 39"),
        ("spend > 100 AND is_new", "spend > 100 AND is_new = true"),
        ("plan <> 'pro' AND age < 30", "plan != pro AND age < 30"),
        ("region = 'north' OR region IS NULL", "region = north or missing"),
        ("(spend <= 20 OR spend IS NULL) AND month = 2", "(spend <= 20 or missing) AND month = 2"),
        ("joined >= '2024-11-01'", "joined >= 2024-11-01 00:00:00"),
        (
            "plan IN ('plus', 'pro') AND age < 50 AND is_new",
            "plan in {plus, pro} AND age < 50 AND is_new = true",
        ),
    ],
)
def test_a_planted_segment_is_found_alone_and_with_no_needless_condition(where, text):
    table, _ = planted(where)
    found = sqlimp.segments(table, "y")
    assert [each.text for each in found] == [text]
    assert_exact(table, found)


def test_the_lowest_rate_is_the_highest_of_the_other_class():
    table, rows = planted("plan = 'pro' AND age >= 50", inside=0.02, outside=0.3)
    [low], [high] = (sqlimp.segments(table, "y", **x) for x in ({"lowest": True}, {"positive": 0}))
    assert low.where == high.where
    assert low.rate == pytest.approx(1 - high.rate)
    assert jaccard(table, low.where, rows) > 0.9


def test_a_models_error_as_the_target_shows_where_it_is_worst():
    rows = rows_where(TABLE, "region = 'west' AND age >= 50")
    truth = np.random.default_rng(2).normal(1e9, np.where(rows, 3, 1))
    table = TABLE.assign(truth=truth, guess=1e9)
    found = sqlimp.segments(table, "abs(truth - guess)")
    assert jaccard(table, found[0].where, rows) > 0.9
    assert_exact(table, found, (table.truth - table.guess).abs())
    assert "rate" not in found.to_dict()["segments"][0]


def test_later_segments_have_rows_of_their_own():
    both = [rows_where(TABLE, each) for each in ("plan = 'pro' AND is_new", "age >= 72")]
    table = with_rate(TABLE.assign(copy=TABLE.plan + "!"), np.where(both[0] | both[1], 0.6, 0.1))
    found = sqlimp.segments(table, "y")
    first, second = (rows_where(table, each.where) for each in found)
    assert {first.tobytes(), second.tobytes()} == {each.tobytes() for each in both}
    assert found[1].new_rows == (second & ~first).sum() < found[1].row_count
    rate = table.y[second & ~first].mean()
    assert found[1].new_rate == pytest.approx(rate)
    assert f"{rate:.1%} in the {found[1].new_rows}" in " ".join(found.render().split())
    assert len(sqlimp.segments(table, "y", top=1)) == 1


def test_the_limits_hold():
    table, rows = planted("plan = 'pro' AND is_new AND month = 1")
    table = table[["plan", "is_new", "month", "y"]]
    assert rows.mean() < 0.05
    assert all(each.share >= 0.1 for each in sqlimp.segments(table, "y", min_share=0.1))
    for most in (1, 2):
        found = sqlimp.segments(table, "y", max_conditions=most)
        assert max(each.text.count(" AND ") for each in found) == most - 1


@pytest.mark.parametrize(
    "target",
    [
        lambda random, rows: random.random(rows) < 0.3,
        lambda random, rows: random.random(rows) < 0.01,
        lambda random, rows: random.lognormal(0, 2.5, rows),
    ],
)
def test_noise_has_no_segment(target):
    table = customers(1500)[["plan", "age", "spend"]]
    tables = (table.assign(y=target(np.random.default_rng(k), len(table))) for k in range(3))
    found = [sqlimp.segments(each, "y") for each in tables]
    assert not any(map(len, found))
    assert "No group of rows stands out" in found[0].render()
    assert found[0].render("csv").startswith("where,text,")


def test_leaks_identifiers_and_personal_values_stay_out():
    table, rows = planted("age >= 70")
    people = [f"{k % 4 + 4 * row}@example.com" for k, row in enumerate(rows)]
    table = table.assign(refund=table.y * 9.5, email=people).sort_values("y")
    table["id"] = range(len(table))
    found = sqlimp.segments(table, "y")
    assert [each.text for each in found] == ["age >= 70"]
    assert "example.com" not in found.render("json")
    assert all(name in " ".join(found.notes) for name in ("refund", "email", "id"))
    assert "refund" in sqlimp.segments(table, "y", columns="age,refund")[0].text


def test_the_best_of_several_strong_columns_is_no_leak():
    random = np.random.default_rng(0)
    y = random.random(2000) < 0.3
    table = pd.DataFrame({"petal": random.normal(4 * y), "sepal": random.normal(2.5 * y), "y": y})
    assert sqlimp.rank(table, "y")["petal"].flags == ["leak"]
    found = sqlimp.segments(table, "y")
    assert "petal" in found[0].text
    assert any("'petal' give one class away" in note for note in found.notes)


def test_words_and_codes_come_out_right():
    table = loans(6000)
    found = sqlimp.segments(table, "bad", positive=1, exclude="shop", top=8)
    assert_exact(table, found, table.bad)
    assert all(each in " ".join(s.text for s in found) for each in ("unknown", "-9"))
    low = sqlimp.segments(table, "bad", positive=1, columns="used", lowest=True)
    assert_exact(table, low, table.bad)
    assert {*table.used[rows_where(table, low[0].where)]} & {-9, -8, 999} == {-8, 999}


def test_where_needs_nothing_but_the_source():
    table, _ = planted("isodow(joined) >= 6 AND 2 * age < 80")
    table["y"] = table.y.mask(table.index % 9 == 0)
    options = {"derive": "twice = 2 * age", "exclude": "age", "date_parts": True}
    found = sqlimp.segments(table, "y", where="month = 1 OR is_new -- some", **options)
    assert found[0].text == "joined.weekday >= 6 AND twice < 80"
    assert_exact(table, found)


def test_nan_is_missing_in_where_too(parquet):
    table, _ = planted("spend > 100")
    columns = {"spend": pa.array(table.spend.to_numpy(), from_pandas=False), "y": table.y}
    [found] = sqlimp.segments(path := parquet(columns), "y")
    counted = duckdb.read_parquet(str(path)).filter(found.where).count("*").fetchall()
    assert counted == [(found.row_count,)] == [((table.spend > 100).sum(),)]


def test_counts_of_rows_give_what_the_rows_do():
    table = planted("plan = 'pro' AND is_new")[0][["plan", "is_new", "month", "y"]]
    counted = table.value_counts().reset_index()
    assert (
        sqlimp.segments(counted, "y", weight="count").segments
        == sqlimp.segments(table, "y").segments
    )


def test_sample_weights_undo_a_sampled_down_class():
    table, rows = planted("plan = 'pro' AND is_new", inside=0.2, outside=0.04)
    kept = table[(table.y == 1) | (table.index % 10 == 0)]
    kept = kept.assign(w=np.where(kept.y, 1, 10))
    [found] = sqlimp.segments(kept, "y", sample_weight="w")
    own = kept[rows[kept.index]]
    assert found.rate == pytest.approx(np.average(own.y, weights=own.w))


def test_a_score_has_a_mean_and_one_of_many_classes_has_a_rate():
    table = planted("age >= 70")[0][["plan", "age", "y"]].copy()
    table["y"] = 1 + 3 * table.y + table.index % 2
    assert_exact(table, sqlimp.segments(table, "y"))
    assert_exact(table, sqlimp.segments(table, "y", positive=5), table.y == 5)
    with pytest.raises(SqlimpError, match="--positive: basic, it's free"):
        sqlimp.segments(table, "plan")


def test_a_table_on_a_grid_takes_at_most_four_more_scans(parquet):
    table = customers(120_000)[["age", "spend", "plan"]]
    table = table.assign(shop="s" + (table.index * 7919 % 30_011).astype(str))
    table.loc[::10, "shop"] = "online"
    rows = rows_where(table, "spend > 50 AND shop = 'online' AND age < 50")
    table = with_rate(table, np.where(rows, 0.3, 0.1))
    found = sqlimp.segments(path := parquet(table), "y")
    assert jaccard(table, found[0].where, rows) > 0.95
    assert_exact(table, found)
    assert found.scans <= sqlimp.rank(path, "y").scans + 4


@pytest.mark.parametrize(
    "columns",
    [
        {"x": [1] * 40},
        {"x": [None] * 40},
        {"x": [np.inf, -np.inf, 0.5, 1e300] * 10},
        {"x": range(40)},
    ],
)
def test_a_table_with_nothing_to_search(columns):
    assert not sqlimp.segments(pd.DataFrame(columns).assign(y=[0] * 20 + [1] * 20), "y").segments


def test_the_command_prints_json_and_csv():
    command = "segments", EXAMPLES / "churn.csv", "-t", "churned", "--top", 2, "--format"
    listed = json.loads(run(*command, "json").stdout)["segments"]
    assert {"where", "text", "row_count", "rate", "p_value"} <= listed[0].keys()
    found = sqlimp.segments(EXAMPLES / "churn.csv", "churned", top=2)
    rows = [*csv.DictReader(io.StringIO(found.render("csv")))]
    assert [row["where"] for row in rows] == [each["where"] for each in listed]
    assert "below 1" in refusal(*command, "json", "--min-share", "5")


@pytest.mark.parametrize(
    "options", [{"top": 0}, {"top": 99}, {"max_conditions": 9}, {"min_share": "a"}]
)
def test_a_bad_limit_is_refused(options):
    with pytest.raises(SqlimpError, match="--" + next(iter(options)).replace("_", "-")):
        sqlimp.segments(TABLE, "is_new", **options)
