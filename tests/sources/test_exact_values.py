"""Values that a footer, a conversion or a row cap could change or lose without a word."""

import json
import math
import os
from contextlib import closing
from datetime import date, timedelta
from decimal import Decimal

import duckdb
import numpy as np
import pandas
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import assert_same_scores, assert_snippet_agrees, once

import sqlimp
from sqlimp.common import activity

BIG = 2**53


def write(path, columns, writer="pyarrow"):
    table = pa.table(columns)
    if writer == "polars":
        polars.from_arrow(table).write_parquet(path, row_group_size=len(table) // 10)
    else:
        pq.write_table(table, path, row_group_size=len(table) // 10)
    return path


def by_x():
    return sqlimp.tree(pa.table({"x": [1, 2] * 10, "y": [*"ab"] * 10}), "y")


@pytest.fixture(params=["pyarrow-float64", "pyarrow-float32", "polars-float64", "polars-float32"])
def written(request, tmp_path):
    """Writes columns with their NaN as it is, or as NULL."""
    writer, kind = request.param.split("-")

    def as_file(columns, name="nan", nulls=False):
        arrays = {
            key: pa.array(x.astype(kind), from_pandas=nulls) if x.dtype.kind == "f" else x
            for key, x in columns.items()
        }
        return write(tmp_path / f"{name}.parquet", arrays, writer)

    return as_file


def holes(rows):
    """A tenth of each number is NaN: all over, in one whole row group, or beside one value."""
    row = np.arange(rows)
    gap, x = row % 10 == 3, (row * 7919 % 1000) / 8
    return {
        "spread": np.where(gap, math.nan, x),
        "block": np.where(row < rows // 10, math.nan, x),
        "flat": np.where(gap, math.nan, 1.0),
        "y": np.where(gap | (x > 100), "a", "b"),
    }


@pytest.mark.parametrize("rows", [1000, "long"])
def test_nan_in_parquet_is_missing(written, rows, long_table):
    rows = long_table if rows == "long" else rows
    nan, null = written(holes(rows)), written(holes(rows), "null", nulls=True)
    for missing in ({"missing": "drop"}, {}):
        ranking = sqlimp.rank(nan, "y", **missing)
        assert [column.missing for column in ranking] == [rows // 10] * 3
        assert_same_scores(ranking, sqlimp.rank(null, "y", **missing))
    profiles = [json.loads(sqlimp.profile(path).render("json")) for path in (nan, null)]
    assert profiles[0]["columns"] == profiles[1]["columns"]
    snippet = duckdb.sql(sqlimp.to_sql(nan, "y")).to_arrow_table().to_pylist()
    assert_snippet_agrees(snippet, ranking)
    tree = sqlimp.tree(nan, "y", columns=["spread"], holdout=0.2)
    assert (tree.training.accuracy, tree.holdout.accuracy) == pytest.approx((1, 1), abs=0.005)


@pytest.mark.parametrize("known", [1.0, 9.0])
@pytest.mark.parametrize("gaps", ["low", "high"])
def test_nan_takes_the_missing_branch_where_all_else_is_on_one_side(written, known, gaps):
    for sizes in ((30, 60), (60, 30)):
        x = [1.0] * sizes[0] + [9.0] * sizes[1] + [None] * 10
        y = ["low"] * sizes[0] + ["high"] * sizes[1] + [gaps] * 10
        tree = once(sqlimp.tree, pa.table({"x": x, "y": y}), "y")
        path = written({"x": np.array([known, math.nan] * 50)})
        expected = ["low" if known == 1 else "high", gaps] * 50
        assert sqlimp.predict(tree, path)["prediction"].tolist() == expected
        exported = duckdb.sql(f"SELECT {tree.render('sql')} FROM '{path}'").fetchall()
        assert [each for (each,) in exported] == expected


def test_an_expression_sees_nan_as_in_memory(written):
    columns = holes(1000)
    options = {"derive": ["big = spread > 500", "one = flat = 1"], "columns": ["big", "one"]}
    found = sqlimp.rank(written(columns), "y", **options)
    assert_same_scores(found, sqlimp.rank(pa.table(columns), "y", **options))


def test_check_and_monitor_fail_a_day_with_nan(written, tmp_path):
    x = np.random.default_rng(0).normal(size=30_000)
    days = np.repeat([date(2024, 1, 1) + timedelta(k) for k in range(30)], 1000)
    stored = sqlimp.baseline(written({"x": x}, "sound"))
    x[-1000::10] = math.nan
    checked = sqlimp.check(written({"x": x[-1000:]}), baseline=stored)
    assert [v.rule for v in checked.verdicts if v.status == "fail"] == ["nulls"]
    path = written({"x": x, "day": days}, "days")
    watched = sqlimp.monitor(path, time="day", history=tmp_path / "history.json")
    assert [v.rule for v in watched.periods[-1].verdicts if v.status == "fail"] == ["nulls"]


@pytest.mark.parametrize("how", ["replaced", "rewritten", "cut", "removed"])
@pytest.mark.parametrize("source", ["b.parquet", ".", "*.parquet"])
def test_a_file_that_changes_during_a_run_stops_it(tmp_path, how, source):
    old, new = ({"x": [k, k + 1] * 50, "y": [*"ab"] * 50} for k in (1, 2))
    write(tmp_path / "a.parquet", old)
    path, other = write(tmp_path / "b.parquet", old), write(tmp_path / "next.tmp", new)
    before = path.stat()
    changes = {
        "replaced": lambda: other.replace(path),
        "rewritten": lambda: path.write_bytes(other.read_bytes()),
        "cut": lambda: path.write_bytes(b"PAR1"),
        "removed": path.unlink,
    }

    def change(stage, _):
        if stage.startswith("Counting") and how in changes:
            changes.pop(how)()
            if path.exists():
                os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    token = activity.listener.set(change)
    try:
        with pytest.raises(sqlimp.SqlimpError, match=r"b\.parquet' changed while"):
            sqlimp.rank(tmp_path / source, "y", output=tmp_path / "ranks.json")
    finally:
        activity.listener.reset(token)
    assert not (tmp_path / "ranks.json").exists()


@pytest.mark.parametrize("gap", [None, math.nan, pandas.NA, 7, -7, 7.0, Decimal("NaN")], ids=repr)
@pytest.mark.parametrize("kind", [int, Decimal])
@pytest.mark.parametrize("big", [BIG, 2**63, 10**30, 2**127])
def test_neighbouring_whole_objects_stay_apart(big, kind, gap):
    x = pandas.Series([kind(big), kind(big + 1), gap] * 20, dtype=object)
    frame = pandas.DataFrame({"x": x, "y": [*"abc"] * 20})
    [score] = sqlimp.rank(frame, "y", bins="none")
    assert score.gain == pytest.approx(math.log2(3))
    assert score.kind == ("numeric" if big < 10**38 else "categorical")


@pytest.mark.parametrize("low", [2.0**24 + 2, 2.0**20 + 0.125, 1000.5, 0.1, 2.45])
def test_the_exported_case_parts_neighbouring_float32_values(low):
    pair = np.float32(low), np.nextafter(np.float32(low), np.float32("inf"))
    table = pa.table({"x": np.array(pair * 10), "y": [*"ab"] * 10})
    tree = sqlimp.tree(table, "y")
    assert sqlimp.predict(tree, table)["prediction"].tolist() == [*"ab"] * 10
    exported = duckdb.from_arrow(table).select(tree.render("sql")).fetchall()
    assert [each for (each,) in exported] == [*"ab"] * 10


def capped(database, cap):
    connection = database.connect()
    if cap == "query_limit":
        connection.query_limit = 10
    elif cap == "sql_select_limit":
        connection.query("SET sql_select_limit = 10")
    else:
        for name, value in cap.items():
            connection.set_client_setting(name, value)
    return closing(connection)


@pytest.mark.parametrize(
    ("engine", "cap"),
    [
        ("clickhouse", "query_limit"),
        ("clickhouse", {"limit": 10}),
        ("mysql", "sql_select_limit"),
        ("mariadb", "sql_select_limit"),
    ],
)
def test_a_row_cap_loses_no_row(databases, engine, cap):
    table = pa.table({"x": range(600), "y": [*"ab"] * 300})
    name = databases(engine).load(table)
    with capped(databases(engine), cap) as lent:
        assert sorted(sqlimp.predict(by_x(), lent, table=name)["x"]) == [*range(600)]
        assert_same_scores(sqlimp.rank(lent, "y", table=name), sqlimp.rank(table, "y"))
        if engine == "clickhouse":
            assert len(lent.query(f"SELECT x FROM {name}").result_rows) == 10
        else:
            assert lent.query(f"SELECT x FROM {name}") == 10


def test_predict_stops_at_a_cap_that_it_cannot_lift():
    class Capped:
        def __init__(self):
            self.inner = duckdb.connect()
            self.inner.execute("CREATE TABLE t AS SELECT range AS x FROM range(600)")

        description = property(lambda self: self.inner.description)

        def cursor(self):
            return self

        def close(self):
            pass

        def execute(self, statement):
            self.inner.execute(f"FROM ({statement}) LIMIT 10")

        def __getattr__(self, name):
            return getattr(self.inner, name)

    with pytest.raises(sqlimp.SqlimpError, match="10 of 600 rows"):
        sqlimp.predict(by_x(), Capped(), table="t", dialect="trino")


AMOUNT, WHOLE = Decimal("12345678901234567.891"), Decimal(10**25 + 1)


@pytest.mark.parametrize("engine", ["frame", "duckdb", "postgres", "mariadb", "clickhouse"])
def test_predict_keeps_the_digits_of_decimals(databases, engine, tmp_path):
    source, options = pandas.DataFrame({"x": [1], "amount": [AMOUNT], "whole": [WHOLE]}), {}
    if engine != "frame":
        name = databases(engine).load(pa.table({"x": [1]}))
        whole = "HUGEINT" if engine == "duckdb" else "DECIMAL(30, 0)"
        options["query"] = (
            f"SELECT x, CAST('{AMOUNT}' AS DECIMAL(20, 3)) AS amount,"
            f" CAST('{WHOLE}' AS {whole}) AS whole FROM {name}"
        )
        source = databases(engine).source
    sqlimp.predict(by_x(), source, output=tmp_path / "out.parquet", **options)
    [stored] = pq.read_table(tmp_path / "out.parquet").to_pylist()
    [returned] = sqlimp.predict(by_x(), source, **options).to_dict("records")
    for row in (stored, returned):
        assert (row["amount"], row["whole"]) == (AMOUNT, WHOLE)


def test_predict_keeps_what_only_postgres_can_hold(postgres, tmp_path):
    postgres.rows(
        "CREATE TABLE ends AS SELECT 1 AS x, v::date AS d, v::timestamp AS t,"
        " (v || z)::timestamptz AS i, n::numeric FROM (VALUES ('infinity', '', 'NaN'),"
        " ('-infinity', '', '1.50'), ('0044-03-15 BC', ' UTC', NULL),"
        " ('2024-02-29', ' UTC', '2')) AS given(v, z, n)"
    )
    for name in ("out.csv", "out.parquet"):
        sqlimp.predict(by_x(), postgres.source, table="ends", output=tmp_path / name)
    assert "1,infinity,infinity,infinity,NaN," in (tmp_path / "out.csv").read_text()
    read = "SELECT d::TEXT, t::DATE::TEXT, timezone('UTC', i)::DATE::TEXT, n"
    days = "infinity", "-infinity", "0044-03-15 (BC)", "2024-02-29"
    assert duckdb.sql(f"{read} FROM '{tmp_path}/out.parquet'").fetchall() == [
        (day, day, day, n) for day, n in zip(days, ("NaN", "1.50", None, "2"), strict=True)
    ]
    frame = sqlimp.predict(by_x(), postgres.source, table="ends")
    assert frame["i"][3].isoformat() == "2024-02-29T00:00:00+00:00"
    assert frame["d"].rank().tolist() == [4, 1, 2, 3]
