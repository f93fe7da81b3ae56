"""Related files, and the models, baselines and SQL that remember them."""

import json
import pickle
import sqlite3
from contextlib import closing
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from made_up_shop import START, assert_summaries, joined
from support import assert_snippet_agrees, run

import sqlimp
from sqlimp import SqlimpError
from sqlimp.common.join_options import parse_joins

OPTIONS = {"join": "calls.csv ON who", "as_of": "placed", "windows": "none"}


def tables(seed, rows=200):
    """The outcome is whether there were over two earlier calls."""
    random = np.random.default_rng(seed)

    def days(count):
        return pd.Timestamp(START) + pd.to_timedelta(random.integers(0, 60, count), "D")

    own = pd.DataFrame({"id": range(rows), "who": random.permutation(rows), "placed": days(rows)})
    calls = pd.DataFrame({"who": random.integers(rows, size=5 * rows), "seen": days(5 * rows)})
    calls["minutes"] = random.integers(100, 900, len(calls)) / 10
    calls["topic"] = random.choice(["1.10", "1.1", "bill"], len(calls))
    earlier = own.merge(calls).query("seen < placed").groupby("id").size()
    own["y"] = np.where(own["id"].map(earlier) > 2, "yes", "no")
    return own, calls


def written(folder, seed, values=()):
    """The calls have only these `values`, since each brings summaries that take time."""
    folder.mkdir(exist_ok=True)
    own, calls = tables(seed)
    calls = calls[["who", "seen", *values]]
    own.to_csv(folder / "orders.csv", index=False)
    calls.to_csv(folder / "calls.csv", index=False)
    return own, calls


def trained(source, **options):
    return sqlimp.tree(source, "y", columns="calls.count", **OPTIONS | options)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A tree from files, and its own file."""
    folder = tmp_path_factory.mktemp("then")
    written(folder, 0, ["minutes", "topic"])
    return trained(folder / "orders.csv", save=folder / "model.json"), folder / "model.json"


@pytest.mark.parametrize(
    ("text", "name", "keys", "time"),
    [
        ("data/labs.2024.csv.gz on id", "labs", [("id", "id")], None),
        (
            "sold on credit.csv ON a = b, c AT due on",
            "sold on credit",
            [("a", "b"), ("c", "c")],
            "due on",
        ),
        ('logs/*.csv AS x ON ("a, b" = c and d) at NONE', "x", [("a, b", "c"), ("d", "d")], "none"),
        ("logs/*.parquet", "logs", [], None),
    ],
)
def test_a_join_is_read_as_people_type_it(text, name, keys, time):
    [request] = parse_joins(text)
    assert (request.name(is_file=True), [*request.keys], request.time) == (name, keys, time)


@pytest.mark.parametrize("join", ["calls ON who", "calls.parquet ON orders.who = calls.who"])
def test_a_file_is_found_beside_the_source(tmp_path, join):
    own, calls = written(tmp_path, 0, ["minutes"])
    calls.to_parquet(tmp_path / "calls.parquet")
    found = joined(tmp_path / "orders.csv", **OPTIONS | {"join": join}).head(30)
    assert_summaries(found, own.head(30), calls, "calls")


@pytest.mark.parametrize("suffix", ["parquet", "csv.gz"])
def test_a_file_beside_a_duckdb_database_is_named_by_its_stem(tmp_path, monkeypatch, suffix):
    monkeypatch.chdir(tmp_path)
    with duckdb.connect("shop.duckdb") as connection:
        connection.sql("CREATE TABLE orders AS SELECT 1 AS id, 7 AS cust")
        connection.sql(f"COPY (SELECT 7 AS cust, 'a' AS seg) TO 'cust.{suffix}'")
    found = joined("shop.duckdb", table="orders", join=f"cust.{suffix} ON cust")
    assert found.to_dict("records") == [{"id": 1, "cust.seg": "a"}]


def test_a_related_file_is_read_with_the_same_care(tmp_path):
    pd.DataFrame({"id": [1, 2], "day": pd.to_datetime(["2024-01-15"] * 2)}).to_parquet(
        source := tmp_path / "own.parquet"
    )
    (tmp_path / "r.csv").write_text(
        "id;day;x\n1;02/01/2024;1,5\n1;01/02/2024;2,25\n2;03/01/2024;?\n"
    )
    options = {"join": "r.csv ON id", "as_of": "day", "null": "?"}
    with pytest.raises(SqlimpError, match=r"In the related table 'r': .*--date-order"):
        joined(source, **options)
    assert joined(source, date_order="dmy", **options)["r.x.sum"].tolist() == [1.5, 0]


def test_no_output_replaces_a_related_file(tmp_path, saved):
    written(tmp_path, 0)
    source, calls = tmp_path / "orders.csv", tmp_path / "calls.csv"
    before, tree = calls.read_bytes(), saved[0]
    for work in (
        lambda: sqlimp.rank(source, "y", output=calls, **OPTIONS),
        lambda: trained(source, save=calls),
        lambda: sqlimp.predict(tree, source, output=calls),
        lambda: sqlimp.to_sql(source, "y", output=calls, format="sql", **OPTIONS),
    ):
        with pytest.raises(SqlimpError, match=r"calls.csv.* another name"):
            work()
    assert calls.read_bytes() == before


def test_a_saved_tree_joins_the_file_beside_todays_source(tmp_path, saved):
    (own, _), (_, model) = written(tmp_path / "now", 1), saved
    found = sqlimp.predict(model, tmp_path / "now" / "orders.csv")
    assert [*found] == [*own, "prediction", "probability"]
    assert found["id"].tolist() == own["id"].tolist()
    assert found["prediction"].tolist() == own["y"].tolist()
    said = run("predict", model, tmp_path / "now" / "orders.csv").stderr
    assert "found no match. For" in said
    assert f"It was read from {tmp_path / 'now' / 'calls.csv'}." in said


def test_a_model_from_frames_is_given_its_tables_again(tmp_path):
    (own, calls), (later, new_calls) = tables(0), tables(1)
    model = tmp_path / "model.json"
    sqlimp.bins(
        own,
        "y",
        save=model,
        columns="calls.count,calls.minutes.sum",
        keep="calls.minutes.sum",
        **OPTIONS | {"join": {"calls ON who": calls}},
    )
    weights = sqlimp.predict(model, later, join={"calls": new_calls})["calls.count_woe"]
    assert pd.crosstab(weights > 0, later["y"]).to_numpy().min(axis=0).tolist() == [0, 0]
    for join, message in [
        (None, "'calls' is needed again"),
        ({"new_calls": new_calls}, "joins no 'new_calls'"),
        ({"calls ON id = who": new_calls}, "joined with another key"),
        ({"calls": new_calls.assign(minutes="long")}, "holds 'long', where numbers"),
    ]:
        with pytest.raises(SqlimpError, match=message):
            sqlimp.predict(model, later, join=join)


def test_a_model_reads_a_small_or_empty_related_file_as_it_read_the_first(tmp_path):
    own = pa.table({"id": ["a", "7", "8", "9"] * 10, "y": ["p", "p", "q", "q"] * 10})
    related = pa.table({"id": ["a", "a", "7", "8", "9"], "v": ["1.10", "1.10", "1.10", "1.1", "x"]})
    tree = sqlimp.tree(own, "y", join={"r ON id": related}, columns="r.v=1.10.share")
    (source := tmp_path / "today.csv").write_text("id,z\n7,1\n8,1\n")
    (tmp_path / "r.csv").write_text("id,v\n7,1.1\n8,1.10\n")
    assert sqlimp.predict(tree, source)["prediction"].tolist() == ["q", "p"]
    (tmp_path / "r.csv").write_text("id,v\n")
    assert len(sqlimp.predict(tree, source)) == 2


def test_a_key_that_was_unique_must_stay_so():
    own = pa.table({"id": [1, 2] * 10, "y": ["p", "q"] * 10})
    related = pa.table({"id": [1, 2], "v": ["a", "b"]})
    tree = sqlimp.tree(own, "y", join={"r ON id": related}, exclude="id")
    assert sqlimp.predict(tree, own, join={"r": related})["prediction"].tolist() == ["p", "q"] * 10
    with pytest.raises(SqlimpError, match="had one row for each key, but now it has up to 2"):
        sqlimp.predict(tree, own, join={"r": pa.concat_tables([related, related])})


def test_predict_keeps_the_types_of_the_sources_columns(saved):
    own, calls = tables(0)
    tree, _ = saved
    wide = duckdb.sql("SELECT *, 2::HUGEINT ** 3 AS a, -INTERVAL 1 HOUR AS b FROM own").df()
    wide["a"] = [Decimal(10**30 + k) for k in range(len(wide))]
    plain = sqlimp.predict(sqlimp.tree(own, "y", columns="z", derive="z = id % 2"), wide)
    found = sqlimp.predict(tree, wide, join={"calls": calls})
    pd.testing.assert_frame_equal(found[[*wide]], plain[[*wide]])


def test_a_model_from_files_runs_in_a_database(tmp_path, saved):
    (tree, _), (own, calls) = saved, tables(1)
    with closing(sqlite3.connect(path := tmp_path / "shop.db")) as connection:
        own.to_sql("orders", connection, index=False)
        calls.to_sql("calls", connection, index=False)
        exported = pd.read_sql(tree.to_sql("sqlite"), connection)
    assert sqlimp.predict(tree, path, table="orders")["prediction"].tolist() == own["y"].tolist()
    assert exported["prediction"].tolist() == own["y"].tolist()


def test_a_damaged_join_in_a_saved_model_is_refused(tmp_path, saved):
    written(tmp_path, 0)
    data, model = json.loads(saved[1].read_text()), tmp_path / "model.json"
    data["derived"][0]["related"]["join"]["time"] = None
    model.write_text(json.dumps(data))
    with pytest.raises(SqlimpError, match="is damaged"):
        sqlimp.predict(model, tmp_path / "orders.csv")


def test_select_writes_sql_that_builds_just_its_picks(tmp_path):
    own, calls = written(tmp_path, 0, ["minutes", "topic"])
    keep = ["calls.count", "calls.minutes.latest"]
    picks = sqlimp.select(tmp_path / "orders.csv", "y", 2, keep=keep, where="id < 50", **OPTIONS)
    text = pickle.loads(pickle.dumps(picks)).render("sql")
    assert not any(word in text for word in ("topic", "SUM", "It expects"))
    rows = duckdb.sql(text).df()
    assert [*rows] == ["who", "placed", *picks.names, "y"]
    assert_summaries(rows.merge(own[["who", "id"]]).sort_values("id"), own.head(50), calls, "calls")


def test_sql_reads_a_file_only_as_sqlimp_did(tmp_path):
    rows = "".join(f"{k % 2},0{k % 9 + 1}/02/2024,{'NA' if k == 5 else k / 2}\n" for k in range(40))
    (path := tmp_path / "t.csv").write_text("y,day,x\n" + rows)
    text = sqlimp.select(path, "y", columns="x").to_sql()
    assert duckdb.sql(text).df()["x"].sum() == sum(range(40)) / 2 - 2.5
    text = sqlimp.select(path, "y", columns="day", date_order="mdy").to_sql()
    assert "It expects a table called t." in text


def test_a_snippet_joins_too(tmp_path):
    written(tmp_path, 0, ["minutes"])
    options = OPTIONS | {"columns": "calls.count,calls.minutes.*"}
    rows = duckdb.sql(sqlimp.to_sql(tmp_path / "orders.csv", "y", **options)).df()
    assert_snippet_agrees(
        rows.to_dict("records"), sqlimp.rank(tmp_path / "orders.csv", "y", time="none", **options)
    )
    with pytest.raises(SqlimpError, match="needs a SOURCE"):
        sqlimp.to_sql(None, "y", table="t", schema="y INT, who INT", join="calls ON who")


def test_a_baseline_remembers_its_join(tmp_path):
    _, calls = written(tmp_path, 0, ["minutes"])
    source, stored = tmp_path / "orders.csv", tmp_path / "baseline.json"
    options = OPTIONS | {"columns": "calls.count,calls.minutes.mean"}
    sqlimp.baseline(source, output=stored, **options)
    assert sqlimp.check(source, baseline=stored).passed
    assert sqlimp.check(source, baseline=stored, **options).passed
    with pytest.raises(SqlimpError, match="joined with another --windows"):
        sqlimp.check(source, baseline=stored, **options | {"windows": "7d"})
    calls.assign(minutes=calls["minutes"] * 60).to_csv(tmp_path / "calls.csv", index=False)
    verdicts = sqlimp.check(source, baseline=stored).verdicts
    assert {each.column for each in verdicts if each.status == "fail"} == {"calls.minutes.mean"}
    with pytest.raises(SqlimpError, match="--hide-values cannot go with --join"):
        sqlimp.baseline(source, hide_values=True, **options)


@pytest.mark.parametrize("choice", [{"exclude": "calls.topic"}, {"columns": "calls.count"}])
def test_a_baseline_has_no_value_of_a_related_column_that_is_left_out(tmp_path, choice):
    (own, calls), stored = tables(0), tmp_path / "baseline.json"
    options = OPTIONS | choice | {"join": {"calls ON who": calls.drop(columns="minutes")}}
    sqlimp.baseline(own, output=stored, **options)
    assert "bill" not in stored.read_text()
    assert sqlimp.check(own, baseline=stored, **options).passed


def test_a_history_remembers_its_join(tmp_path):
    written(tmp_path, 0)
    source, history = tmp_path / "orders.csv", tmp_path / "history.json"
    options = {"time": "placed", "history": history, "every": "week", "columns": "calls.count"}
    sqlimp.monitor(source, **options, **OPTIONS)
    for more in (OPTIONS, {}):
        report = sqlimp.monitor(source, since="2024-02-01", **options, **more)
        assert any("'calls' gives" in note for note in report.notes)


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_a_related_tables_nested_fields_are_summarised_too(tmp_path, suffix):
    own, calls = written(tmp_path, 0, ["minutes", "topic"])
    nested = """SELECT {'id': who} AS caller, CAST(seen AS DATE) AS seen,
      {'minutes': minutes, 'tags': [topic]} AS call FROM calls"""
    duckdb.sql(f"COPY ({nested}) TO '{tmp_path}/log.{suffix}'")
    options = OPTIONS | {"join": f"log.{suffix} ON who = caller.id"}
    name, source = "log.call.minutes.sum", tmp_path / "orders.csv"
    earlier = own.merge(calls).query("seen < placed")
    expected = earlier.groupby("who")["minutes"].sum().reindex(own["who"], fill_value=0)
    picks = sqlimp.select(source, "y", 1, keep=name, **options)
    built = duckdb.sql(picks.to_sql()).df().set_index("who")[name]
    assert [*built[own["who"]]] == pytest.approx([*expected])
    sqlimp.tree(source, "y", columns=name, save=(model := tmp_path / "model.json"), **options)
    assert (sqlimp.predict(model, source)["prediction"].to_numpy() == own["y"]).mean() > 0.8
