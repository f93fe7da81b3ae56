"""A stored expression means the same on another table, and in another engine, or is refused."""

import re
from datetime import date, timedelta

import pandas
import pyarrow as pa
import pytest
from servers import ENGINES
from support import assert_snippet_agrees, once

import sqlimp
from sqlimp import SqlimpError
from sqlimp.engines.registry import DIALECTS

WORDS = pa.table({"k": range(60), "s": ["abc", "Abc", "xyz"] * 20, "y": ["yes", "no", "no"] * 20})
NUMBERS = pa.table(
    {"k": range(40), "x0": [k // 2 + 0.5 for k in range(40)], "y": [*"a" * 24, *"b" * 16]}
)


def predictions(model, source, **options):
    return [*sqlimp.predict(model, source, **options).sort_values("k")["prediction"]]


def exported(model, database, name):
    rows = database.rows(f"SELECT {model.to_sql(database.dialect)} AS p FROM {name} ORDER BY k")
    return [row["p"] for row in rows]


@pytest.mark.parametrize("engine", ["sqlite", "mariadb"])
def test_like_minds_case_in_engines_where_it_would_not(engine, databases, tmp_path):
    database, options = databases(engine), {"derive": "w = s LIKE 'a%'", "columns": "w"}
    name, model = database.load(WORDS), sqlimp.tree(WORDS, "y", **options)
    assert predictions(model, database.source, table=name) == WORDS["y"].to_pylist()
    assert exported(model, database, name) == WORDS["y"].to_pylist()

    sqlimp.baseline(WORDS, **options, output=tmp_path / "baseline.json")
    assert sqlimp.check(database.source, tmp_path / "baseline.json", table=name).passed
    options |= {"where": "s NOT LIKE 'A%' OR k < 9"}
    text = sqlimp.to_sql(WORDS, "y", dialect=database.dialect, table=name, **options)
    assert_snippet_agrees(database.rows(text), sqlimp.rank(WORDS, "y", **options))


@pytest.mark.parametrize(
    ("sql", "named"),
    [
        ("upper(s) = s", "UPPER(s)"),
        ("substr(s, -1)", "SUBSTRING(s, -1)"),
        ("CAST(k / 2 AS INTEGER) + 1", "CAST(k / 2 AS INT)"),
        ("round(k / 8, 2)", "ROUND(k / 8, 2)"),
        ("date_diff('month', d, DATE '2025-01-01')", "DATE_DIFF('MONTH'"),
        ("s LIKE 'a\\%'", "s LIKE"),
        ("k * 0.1 > 0.3", "CAST its columns to DOUBLE"),
    ],
)
def test_the_rest_is_refused_by_name_wherever_it_would_be_carried(sql, named, databases, tmp_path):
    table = WORDS.append_column("d", [[date(2024, 1, 1) + timedelta(k) for k in range(60)]])
    options, sqlite = {"derive": f"w = {sql}", "columns": "w"}, databases("sqlite")
    binning, there = sqlimp.bins(table, "y", **options), {"table": sqlite.load(table)}
    sqlimp.baseline(table, **options, output=tmp_path / "baseline.json")
    assert len(binning.transform(table)) == 60
    for attempt in (
        lambda: binning.to_sql("postgres"),
        lambda: sqlimp.predict(binning, sqlite.source, **there),
        lambda: sqlimp.check(sqlite.source, tmp_path / "baseline.json", **there),
        lambda: sqlimp.to_sql(table, "y", dialect="sqlite", **options),
    ):
        with pytest.raises(SqlimpError, match=re.escape(named)):
            attempt()


def test_a_condition_and_a_query_are_held_to_the_same_rule():
    with pytest.raises(SqlimpError, match=r"--where is for duckdb, and LOWER\(s\)"):
        sqlimp.to_sql(WORDS, "y", dialect="sqlite", where="lower(s) = 'abc'")
    with pytest.raises(SqlimpError, match=r"--query is for duckdb, and LOWER\(s\)"):
        sqlimp.to_sql(WORDS, "y", dialect="sqlite", query="SELECT y, lower(s) AS t FROM source")
    assert sqlimp.to_sql(WORDS, "y", dialect="sqlite", query="SELECT y, s AS t FROM source")


def test_an_engine_that_cannot_be_tested_gets_only_what_all_others_share():
    def binned(sql):
        return sqlimp.bins(WORDS, "y", derive=f"w = {sql}", columns="w")

    assert '("K" * 2)' in binned("k * 2").to_sql("snowflake")
    with pytest.raises(SqlimpError, match="LIKE"):
        binned("s LIKE 'a%'").to_sql("snowflake")


@pytest.mark.parametrize("kind", ["NUMERIC", "REAL"])
def test_arithmetic_on_decimals_and_32_bit_floats_is_carried_but_not_compared(postgres, kind):
    query = f"SELECT k, CAST(x0 AS {kind}) AS x0, y FROM {postgres.load(NUMBERS)}"
    name = f"as_{kind.lower()}"
    postgres.rows(f"CREATE TABLE {name} AS {query}")
    derive = ["a = x0 * 3", "b = a > 36"]
    product, flag = (
        sqlimp.tree(postgres.source, "y", table=name, derive=derive, columns=each) for each in "ab"
    )
    assert (
        predictions(product, NUMBERS) == exported(flag, postgres, name) == NUMBERS["y"].to_pylist()
    )
    with pytest.raises(SqlimpError, match="CAST its columns to DOUBLE"):
        sqlimp.predict(flag, NUMBERS)


def test_inputs_are_read_in_the_types_that_they_had():
    start = date(2024, 1, 1)
    days = [start + timedelta(k // 2) for k in range(40)]
    table = NUMBERS.append_column("d", [days]).append_column("e", [[start] * 40])
    later = table.to_pandas(date_as_object=False).astype({"k": float})
    for sql in ("d - e", "length(CAST(k + 76 AS VARCHAR))"):
        model = sqlimp.tree(table, "y", derive=f"w = {sql}", columns="w")
        assert predictions(model, later) == table["y"].to_pylist()


def test_reals_that_are_whole_today_are_still_divided_as_reals(postgres):
    options = {"derive": "w = x0 / 100", "columns": "w"}
    model = sqlimp.tree(postgres.source, "y", table=postgres.load(NUMBERS), **options)
    name = postgres.load(pa.table({"k": [0, 1], "x0": [3, 19]}))
    assert predictions(model, postgres.source, table=name) == ["a", "b"]


def test_a_column_of_the_same_name_does_not_replace_the_expression(tmp_path):
    options = {"derive": ["w = x0 * 2", "v = w + 1"], "columns": "v,w"}
    frame = NUMBERS.to_pandas()
    later = frame.assign(W=-1.0, v="other")
    found = sqlimp.predict(sqlimp.tree(frame, "y", **options), later, where="W < 0")
    pandas.testing.assert_frame_equal(found[[*later]], later, check_dtype=False)
    assert [*found["prediction"]] == [*frame["y"]]
    binning = sqlimp.bins(frame, "y", **options)
    pandas.testing.assert_frame_equal(binning.transform(later), binning.transform(frame))
    with pytest.raises(SqlimpError, match="no column 'x0' to make it from"):
        binning.transform(later.drop(columns="x0"))

    sqlimp.baseline(frame, **options, output=(stored := tmp_path / "baseline.json"))
    assert sqlimp.check(later, stored).passed
    failed = sqlimp.check(later.drop(columns="x0"), stored).verdicts
    assert {(v.rule, v.column) for v in failed if v.status == "fail"} == {
        ("gone", "v"),
        ("gone", "w"),
    }


def chain(step, length):
    steps = [f"x{n + 1} = {step.format(x=f'x{n}')}" for n in range(length)]
    return {"derive": steps, "columns": f"x{length}"}


PLAIN, BRANCHING = "{x} + 1", "CASE WHEN {x} > 1 THEN {x} + 1 ELSE {x} - 1 END"


@pytest.mark.parametrize("engine", ENGINES)
def test_a_long_chain_runs_on_every_engine(engine, databases):
    """Written out in full, the last step would hold 3 ** 24 copies of the first."""
    database, expected = databases(engine), NUMBERS["y"].to_pylist()
    name = database.load(NUMBERS)
    plain = once(sqlimp.tree, NUMBERS, "y", **chain(PLAIN, 24))
    branching = once(sqlimp.tree, NUMBERS, "y", **chain(BRANCHING, 24))
    options = chain(BRANCHING, 24) | {"where": "x24 > 0"}
    text = sqlimp.to_sql(NUMBERS, "y", dialect=database.dialect, table=name, **options)
    assert_snippet_agrees(database.rows(text), once(sqlimp.rank, NUMBERS, "y", **options))
    assert exported(plain, database, name) == expected
    if engine in ("duckdb", "sqlite", "postgres"):
        assert predictions(branching, database.source, table=name) == expected
        assert exported(branching, database, name) == expected
    else:
        with pytest.raises(SqlimpError, match="repeat each other too often"):
            branching.to_sql(database.dialect)


def test_exported_sql_grows_in_step_with_the_chain():
    short, long = (sqlimp.bins(NUMBERS, "y", **chain(PLAIN, length)) for length in (45, 90))
    for dialect in DIALECTS:
        assert len(long.to_sql(dialect)) < 3 * len(short.to_sql(dialect))


def test_a_nan_from_an_earlier_step_is_missing_in_later_ones():
    table = pa.table({"x": [1.0, float("inf")] * 5})
    derive = ["a = x - x", "b = a + 1", "c = b > 0", "d = coalesce(b, 7)"]
    found = sqlimp.profile(table, derive=derive)
    assert [found[name].missing for name in "abcd"] == [5, 5, 5, 0]


def test_one_days_weekday_and_month_are_no_fault(tmp_path):
    days = [date(2024, 1, 1) + timedelta(k % 90) for k in range(9000)]
    table, stored = pa.table({"d": days, "s": [*"abcdefg" * 1300][:9000]}), tmp_path / "b.json"
    sqlimp.baseline(table, date_parts=True, output=stored)
    verdicts = sqlimp.check(table, stored, where="d = DATE '2024-03-30'").verdicts
    assert {v.status for v in verdicts if v.column in ("d.weekday", "d.month")} == {"pass"}
