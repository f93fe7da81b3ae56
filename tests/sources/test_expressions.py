"""Added columns give what a table prepared in plain Python gives."""

import json
import math
from collections import Counter
from datetime import UTC, date, datetime, time, timedelta

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sqlglot
from servers import ENGINES
from support import EXAMPLES, assert_same_scores, assert_snippet_agrees, once, refusal, run

import sqlimp

CHURN = EXAMPLES / "churn.csv"
LATE = "delay > 15"
ASKED = {
    "derive": ["Rate = miles * 1e0 / stops", "far = Rate > 300", "half = delay / 2"],
    "date_parts": True,
}
DIALECTS = (  # noqa: SIM905
    "duckdb postgres mysql sqlite clickhouse spark databricks trino bigquery snowflake redshift"
).split()


@pytest.fixture(params=ENGINES)
def database(request, databases):
    return databases(request.param)


def flights(rows=600):
    random = np.random.default_rng(1)
    hours = random.integers(0, 9000, rows).tolist()
    left = [datetime(1969, 9, 1, 0, 59, 59) + timedelta(hours=each) for each in hours]
    miles, stops = random.integers(50, 900, rows), random.integers(0, 4, rows)
    delay = (
        random.normal(0, 4, rows) + [2 * each.hour for each in left] - 20 * (miles > 300 * stops)
    )
    delay[::25] = math.nan
    return pa.table(
        {
            "delay": delay,
            "miles": miles,
            "stops": stops,
            "departed": [each if k % 30 else None for k, each in enumerate(left)],
            "booked": [(each - timedelta(40)).date() for each in left],
        }
    )


def prepared(table):
    rows = []
    for row in table.to_pylist():
        delay, left, booked = row.pop("delay"), row["departed"], row["booked"]
        rate = row["miles"] / row["stops"] if row["stops"] else None
        row |= {
            "departed.hour": left and left.hour,
            "departed.weekday": left and left.isoweekday(),
            "departed.month": left and left.month,
            "booked.weekday": booked.isoweekday(),
            "booked.month": booked.month,
            "Rate": rate,
            "far": rate and rate > 300,
            LATE: None if math.isnan(delay) else delay > 15,
        }
        rows.append(row)
    return pa.Table.from_pylist(rows)


def rounded(data):
    return json.loads(json.dumps(data), parse_float=lambda text: round(float(text), 9))


def in_duckdb(statement, **tables):
    with duckdb.connect() as connection:
        for name, table in tables.items():
            connection.register(name, table)
        return connection.sql(statement).df().to_dict("records")


@pytest.mark.parametrize("kind", ["parquet", "csv", "arrow", "pandas"])
def test_files_and_frames(kind, parquet, tmp_path):
    table = flights()
    table.to_pandas().to_csv(tmp_path / "t.csv", index=False)
    sources = {"parquet": parquet(table), "csv": tmp_path / "t.csv", "pandas": table.to_pandas()}
    source = sources.get(kind, table)
    more = {"where": 'far OR "departed.hour" < 20', "categorical": "*.weekday,booked.month"}
    found = sqlimp.rank(source, LATE, **ASKED, **more)
    expected = sqlimp.rank(prepared(table), LATE, **more)
    assert_same_scores(found, expected)
    assert "Left out, as they could give the target away: delay, half." in found.notes
    text = sqlimp.to_sql(source, LATE, **ASKED, **more)
    assert_snippet_agrees(in_duckdb(text, my_table=table, t=table), expected)


def test_nan_is_missing_although_the_footer_has_bounds_without_it(parquet):
    table = flights()
    path, gaps = parquet(table), int(np.isnan(table["delay"].to_numpy()).sum())
    assert sqlimp.rank(path, "stops")["delay"].missing == gaps
    assert sqlimp.rank(path, LATE).target.row_count == len(table) - gaps


def test_every_engine(database, parquet):
    table = flights()
    name = database.load(table)
    plain = {"exclude": "departed,booked", "bins": "quantile:10"}
    expected = sqlimp.rank(prepared(table), LATE, **plain)
    options = {"table": name, **ASKED, **plain}
    assert_same_scores(sqlimp.rank(database.source, LATE, **options), expected, 1e-9)
    schema = "delay DOUBLE, miles BIGINT, stops BIGINT, departed DATETIME, booked DATE"
    for text in (
        sqlimp.to_sql(database.source, LATE, **options),
        sqlimp.to_sql(parquet(table), LATE, dialect=database.dialect, **options),
        sqlimp.to_sql(None, LATE, schema=schema, dialect=database.dialect, **options),
    ):
        assert_snippet_agrees(database.rows(text), expected)

    for part in ("departed.hour", "departed.weekday", "departed.month", "booked.weekday"):
        found = sqlimp.explain(
            database.source, LATE, part, table=name, date_parts=True, categorical=part, top=30
        ).to_dict()
        rows = [row for row in prepared(table).to_pylist() if row[LATE] is not None]
        counts = Counter(None if row[part] is None else str(row[part]) for row in rows)
        lines = {line["value"]: line["row_count"] for line in found["values"]}
        assert {k if k is None else str(k): n for k, n in lines.items()} == counts
        assert {each["name"] for each in found["classes"]} == {"true", "false"}


def test_a_model_runs_on_the_raw_table_of_every_engine(database):
    table = flights().append_column("k", pa.array(range(600)))
    options = {"columns": "far,Rate,*.hour", "method": "cart", "max_depth": 4}
    expected = sqlimp.predict(sqlimp.tree(prepared(table), LATE, **options), prepared(table))
    model, name = sqlimp.tree(table, LATE, **ASKED, **options), database.load(table.drop(["delay"]))
    assert {"Rate", "departed.hour"} <= model.importance.keys()
    found = sqlimp.predict(model, database.source, table=name).sort_values("k")
    assert [*found] == [*table.column_names[1:], "prediction", "probability"]
    assert [*found.prediction] == [*expected.prediction]
    rows = database.rows(f"SELECT {model.to_sql(database.dialect)} AS p FROM {name} ORDER BY k")
    assert [row["p"] for row in rows] == [*expected.prediction]


@pytest.mark.parametrize("engine", ["duckdb", "postgres", "clickhouse", "spark"])
def test_an_instant_is_taken_in_utc_whatever_the_session(engine, databases):
    database, source = databases(engine), databases(engine).source
    moment = "TIMESTAMPTZ '2023-12-31 23:30:00+00'"
    if engine == "duckdb":
        source = duckdb.connect()
        source.execute("SET TimeZone = 'Asia/Tokyo'")
    elif engine == "postgres":
        source = database.connect()
        source.execute("SET TimeZone = 'Asia/Tokyo'")
    elif engine == "clickhouse":
        moment = "toDateTime('2024-01-01 08:30:00', 'Asia/Tokyo')"
    else:
        moment, zone = moment.replace("TZ", ""), source.conf.get("spark.sql.session.timeZone")
        source.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    try:
        found = sqlimp.profile(source, query=f"SELECT {moment} AS t", date_parts=True)
    finally:
        if engine == "spark":
            source.conf.set("spark.sql.session.timeZone", zone)
        elif not isinstance(source, str):
            source.close()
    assert [column.most_common for column in found][1:] == [23, 7, 12]


@pytest.mark.parametrize("engine", ["duckdb", "postgres", "mariadb"])
def test_infinite_and_invalid_dates_have_no_parts(engine, databases):
    odd = ("0000-00-00", "2024-00-10") if engine == "mariadb" else ("infinity", "-infinity")
    kind = "DATETIME" if engine == "mariadb" else "TIMESTAMPTZ"
    rows = (
        f"SELECT CAST('{day}' AS DATE) AS d, CAST('{day}' AS {kind}) AS t,"
        " CAST('13:59:59' AS TIME) AS c"
        for day in (*odd, "2024-03-03")
    )
    databases(engine).rows(f"CREATE TABLE odd_dates AS {' UNION ALL '.join(rows)}")
    found = sqlimp.profile(databases(engine).source, table="odd_dates", date_parts=True)
    missing = {column.name: column.missing for column in found if "." in column.name}
    parts = ("d.weekday", "d.month", "t.hour", "t.weekday", "t.month")
    assert missing == dict.fromkeys(parts, 2) | {"c.hour": 0}


def test_each_type_has_its_own_parts():
    moments = {"d": [date(2024, 2, 29)], "c": [time(7)], "z": [datetime(2024, 3, 3, 5, tzinfo=UTC)]}
    found = sqlimp.profile(pa.table(moments), date_parts=True, exclude="d,c,z")
    assert {column.name: column.most_common for column in found} == {
        **{"d.weekday": 4, "d.month": 2, "c.hour": 7},
        **{"z.hour": 5, "z.weekday": 7, "z.month": 3},
    }
    assert "adds nothing" in sqlimp.profile(CHURN, date_parts=True).notes[0]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_gets_sql_that_parses(dialect):
    table = flights().append_column("zoned", flights()["departed"].cast(pa.timestamp("us", "UTC")))
    sqlglot.parse_one(sqlimp.to_sql(table, LATE, dialect=dialect, **ASKED), dialect)
    sqlglot.parse_one(once(sqlimp.tree, table, LATE, **ASKED).to_sql(dialect), dialect)


def test_a_column_wins_over_an_expression_and_a_typo_is_still_a_typo():
    frame = pd.DataFrame({"a": [1, 2, 3, 4], "a > 2": [*"xyzz"], "Price (USD)": 1, "my label": 2})
    assert sqlimp.rank(frame, "a > 2").target.classes == 3
    for typo, meant in (("Prise (USD)", "Price (USD)"), ("my labl", "my label")):
        with pytest.raises(sqlimp.SqlimpError) as caught:
            sqlimp.rank(frame, typo)
        assert str(caught.value) == f"No column '{typo}'. Did you mean '{meant}'?"


def test_what_is_made_from_the_target_is_left_out():
    derive = ["new = months < 12", "years = months / 12", "cost = price * 2"]
    for target in ("new", "months", "years < 1"):
        names = {column.name for column in sqlimp.rank(CHURN, target, derive=derive)}
        assert "cost" in names
        assert not names & {"new", "months", "years"}


def test_other_options_see_added_columns():
    frame = pd.read_csv(CHURN)
    ready = frame.assign(n=frame.tickets + 1, old=frame.months > 20)
    derive = ["n = tickets + 1", "old = months > 20"]
    for function, options in (
        (sqlimp.rank, {"weight": "n", "group_by": "old"}),
        (sqlimp.select, {"keep": "old", "k": 3}),
        (sqlimp.tree, {"holdout": 0.3, "exclude": "tickets"}),
    ):
        found = function(frame, "churned", derive=derive, **options).to_dict()
        expected = function(ready, "churned", **options).to_dict()
        assert rounded(found | {"derived": []}) == rounded(expected | {"derived": []})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-t", "churnd"], "Error: No column 'churnd'. Did you mean 'churned'?"),
        (["-t", "months >"], "--target is not valid SQL"),
        (["-t", "months > avg(months)"], "from each row alone"),
        (["-t", "months > (SELECT 1)"], "from each row alone"),
        (["-t", "months > random()"], "random --target"),
        (["-t", "months > 1; DROP TABLE source"], "only reads"),
        (["-t", "nosuch(months)"], "In --target: "),
        (["--derive", "price * 2"], "NAME = SQL"),
        (["--derive", "price >= 2"], "NAME = SQL"),
        (["--derive", "Price = price * 2"], "a column 'Price' already"),
        (["--derive", "x = prise * 2"], "In --derive x: No column 'prise'. Did you mean 'price'?"),
        (["--derive", "x = price AS y"], "one SQL expression"),
        (["--derive", "x = fsum(price)"], "--derive x"),
        (["--derive", "x = price", "--categorical", "y"], "No column 'y'"),
        (["--query", "SELECT * FROM t"], "call the rows source or churn, not t."),
        (["--query", "SELECT nosuch FROM source"], "In --query: "),
        (["--query", "DELETE FROM source"], "only reads"),
    ],
)
def test_bad_sql_gets_one_line(arguments, message):
    assert message in refusal("rank", CHURN, "-t", "churned", *arguments)


def test_a_doubtful_reading_is_refused(tmp_path):
    (path := tmp_path / "t.csv").write_text("d,x,y\n01/02/2024,1,a\n03/04/2024,2,b\n")
    for target, options in (
        ("month(d) = 2", {}),
        ("y", {"derive": "m = month(d)", "exclude": "d"}),
        ("y", {"date_parts": True, "exclude": "d"}),
        ("y", {"query": "SELECT month(d) AS m, y FROM t"}),
        ("y", {"query": "SELECT * FROM t"}),
    ):
        with pytest.raises(sqlimp.SqlimpError, match="--date-order"):
            sqlimp.rank(path, target, **options)
    assert sqlimp.rank(path, "y", query="SELECT x, y FROM t")[0].name == "x"


@pytest.mark.parametrize(
    "query",
    [
        "SELECT churned, price * months AS paid FROM source WHERE tickets < 3",
        "WITH source AS (FROM churn WHERE churn.tickets < 3)"
        " SELECT churned, s.price * months AS paid FROM source s; -- done",
    ],
)
def test_a_query_on_a_file(query, parquet):
    frame = pd.read_csv(CHURN)
    kept = frame[frame.tickets < 3]
    expected = sqlimp.rank(kept[["churned"]].assign(paid=kept.price * kept.months), "churned")
    for source in (CHURN, parquet(frame, "churn.parquet"), *[frame] * ("FROM churn" not in query)):
        assert_same_scores(sqlimp.rank(source, "churned", query=query), expected)
        for more in ({}, {"table": "copied"}):
            text = sqlimp.to_sql(source, "churned", query=query, **more)
            assert_snippet_agrees(in_duckdb(text, copied=frame, my_table=frame), expected)


def test_a_stored_model_reads_its_inputs_as_in_training(tmp_path):
    rows = [f"{n},{code},{n % 2 == 0},{n > 5}" for n in range(12) for code in ("1.10", "x")]
    (path := tmp_path / "t.csv").write_text("\n".join(["n,code,even,y", *rows, "99,x,True,False"]))
    derive = "big = CASE WHEN length(code) > 0 AND even <> 'no' THEN n * 2 END"
    model = tmp_path / "model.json"
    options = {"columns": "big", "null": "99", "method": "cart", "min_leaf": 1}
    sqlimp.tree(path, "y", derive=derive, save=model, **options)
    path.write_text("n,code,even\n1,1.10,True\n9,1.10,False\n99,1.10,True\n")
    assert [*sqlimp.predict(model, path).prediction] == ["False", "True", "False"]
    path.write_text("n,code,even\n,x,True\n")
    assert [*sqlimp.predict(model, path).prediction] == ["False"]
    path.write_text("m,code,even\n1,x,True\n")
    assert "no column 'n' to make it from" in refusal("predict", model, path)

    stored = json.loads(model.read_text())
    stored["derived"][0]["sql"] = "n; DROP TABLE source"
    model.write_text(json.dumps(stored))
    assert "only reads" in refusal("predict", model, path)


def test_a_boolean_input_may_come_as_text(tmp_path):
    frame = pd.DataFrame({"on": [True, False] * 10, "y": [*"ab"] * 10})
    model = sqlimp.tree(frame, "y", derive='n = "on"::INT + 1', columns="n")
    frame.to_csv(tmp_path / "t.csv", index=False)
    assert [*sqlimp.predict(model, tmp_path / "t.csv").prediction] == [*frame.y]


def test_check_takes_added_columns_from_the_baseline(tmp_path, parquet):
    table, stored = flights(), tmp_path / "baseline.json"
    sqlimp.baseline(table, LATE, output=stored, **ASKED)
    for repeated in ({}, ASKED):
        result = sqlimp.check(table, stored, **repeated)
        assert {verdict.status for verdict in result.verdicts} == {"pass"}
        assert {"far", "departed.hour", LATE} <= {verdict.column for verdict in result.verdicts}
        result = sqlimp.check(table.drop(["delay", "stops"]), stored, **repeated)
        failed = {v.column: v.found for v in result.verdicts if v.status == "fail"}
        assert failed.keys() == {"stops", "Rate", "far", LATE}
        assert failed["far"] == "no column 'stops' to make it from"
    as_text = table.set_column(0, "delay", pa.array(["soon"] * len(table)))
    done = run("check", parquet(as_text), "--baseline", stored)
    assert done.returncode == 1
    assert "'delay' as text" in " ".join(done.stdout.split())
    with pytest.raises(sqlimp.SqlimpError, match="derives 'far' otherwise"):
        sqlimp.check(table, stored, derive="far = miles > 1")


def test_a_rules_file_takes_them(tmp_path, parquet):
    (rules := tmp_path / "rules.toml").write_text(
        f'target = "{LATE}"\nderive = ["rate = miles / stops"]\ndate-parts = true\n'
        '[[rules]]\nmeasure = "missing_share"\ncolumns = "rate,departed.hour"\nmax = 0.1\n'
    )
    result = sqlimp.check(parquet(flights()), rules=rules)
    statuses = {v.column: v.status for v in result.verdicts if v.column}
    assert statuses == {"rate": "fail", "departed.hour": "pass"}


def test_whole_numbers_divide_as_where_the_model_was_grown(postgres):
    table = pa.table({"a": range(40), "y": [a % 4 == 3 for a in range(40)]})
    options = {"derive": "rest = a + 1 - (a + 1) / (2 + 2) * 4", "columns": "rest"}
    model = sqlimp.tree(postgres.source, "y", table=postgres.load(table), **options)
    assert list(sqlimp.predict(model, table).prediction == "true") == table["y"].to_pylist()


def test_a_field_of_a_struct_can_be_the_target():
    table = pa.table({"s": [{"n": n % 3} for n in range(30)], "x": [*"abc"] * 10})
    assert sqlimp.rank(table, "s.n > 1")["x"].conditional_entropy == 0


def test_a_division_keeps_its_meaning_in_another_dialect(databases):
    table = pa.table({"a": range(40), "b": [4] * 40, "y": [a % 4 == 3 for a in range(40)]})
    options = {"derive": "rest = a / b - floor(a / b)", "columns": "rest", "method": "cart"}
    text = sqlimp.tree(table, "y", **options).to_sql("postgres")
    postgres = databases("postgres")
    rows = postgres.rows(f"SELECT {text} AS p FROM {postgres.load(table)} ORDER BY a")
    assert [row["p"] == "true" for row in rows] == table["y"].to_pylist()
