"""`sqlimp sql`, and the ready snippets in queries/."""

import runpy

import duckdb
import pyarrow as pa
import pyarrow.csv
import pytest
import sqlglot
from awkward import traps
from servers import ENGINES
from sqlglot import exp
from support import EXAMPLES, FISH, ROOT, assert_snippet_agrees, refusal, run

import sqlimp

QUERIES = ROOT / "queries"
DIALECTS = (
    "duckdb postgres mysql sqlite clickhouse spark databricks trino bigquery snowflake redshift"
)


def in_duckdb(statement):
    return duckdb.connect().sql(statement).to_arrow_table().to_pylist()


def test_the_ready_snippets_are_current():
    generated = runpy.run_path(str(QUERIES / "generate.py"))["generated"]()
    stored = {
        path.relative_to(QUERIES).as_posix(): path.read_text(encoding="utf-8")
        for path in QUERIES.rglob("*.sql")
    }
    assert stored == generated, "Run: python queries/generate.py"


@pytest.mark.parametrize("engine", ENGINES)
def test_the_ready_snippets_give_the_textbook_figures(databases, engine):
    database = databases(engine)
    fish = pyarrow.csv.read_csv(FISH)
    columns = {"my_column": fish["gills"], "my_label": fish["is_fish"], "my_number": [1.5] * 5}
    database.load(pa.table(columns), "my_table")
    textbook = {"target_entropy": 0.971, "split_info": 0.971, "conditional_entropy": 0.551}
    textbook |= {"gain": 0.420, "gain_ratio": 0.4325, "target_gini": 0.48, "gini_impurity": 0.267}
    for name in ("entropy", "gain", "gain_ratio", "gini", "ranking"):
        best = database.rows((QUERIES / database.dialect / f"{name}.sql").read_text())[0]
        shown = {measure: best[measure] for measure in textbook if measure in best}
        assert shown
        assert shown == pytest.approx({measure: textbook[measure] for measure in shown}, abs=5e-4)


@pytest.mark.parametrize("dialect", DIALECTS.split())
def test_a_snippet_for_one_measure_is_short_enough_to_review(dialect):
    for name in ("entropy", "gain", "gain_ratio", "gini"):
        lines = (QUERIES / dialect / f"{name}.sql").read_text().splitlines()
        code = [line for line in lines if not line.startswith("--")]
        assert len(code) <= 25
        assert [" ".join(code).count(f"my_{x}") for x in ("table", "column", "label")] == [1] * 3
    schema = ["--table", "t", "--schema", "age INT, y TEXT", "--dialect", dialect]
    assert len(run("sql", "-t", "y", *schema, "--measure", "gain").stdout.splitlines()) <= 40


@pytest.mark.parametrize("engine", ENGINES)
def test_only_the_measures_asked_for_are_worked_out(databases, engine):
    database = databases(engine)
    table = pa.table(
        {
            "label": [1, 2, 3, 4, None, 9],
            "n": ["a", "a", "a", "b", "a", "c"],
            "y": ["p", "p", "q", "q", "p", None],
        }
    )
    options = {"table": database.load(table), "dialect": database.dialect, "bins": "quantile:2"}
    options |= {"schema": "n TEXT, label INT, y TEXT", "measure": ["gini_impurity", "gain"]}
    # The classes are 3 to 2. Each half of `label` is pure, and the value "a" is 3 to 1.
    expected = {
        "label": {"feature": "label", "gini_impurity": 0, "gain": 0.970951},
        "n": {"feature": "n", "gini_impurity": 0.3, "gain": 0.970951 - 0.8 * 0.811278},
    }
    for columns in (["label"], ["n"], ["label", "n"]):
        rows = database.rows(sqlimp.to_sql(None, "y", columns=columns, **options))
        assert rows == [pytest.approx(expected[name], abs=1e-6) for name in columns]


@pytest.mark.parametrize("dialect", DIALECTS.split())
def test_one_select_that_names_the_table_once(dialect):
    schema = 'age INT, "it\'s\\" TEXT, price DECIMAL(8, 2), day DATE, at TIMESTAMP, churn BOOLEAN'
    text = sqlimp.to_sql(None, "churn", table="Shop.orders", schema=schema, dialect=dialect)
    [statement] = sqlglot.parse(text, dialect)
    [table] = [each for each in statement.find_all(exp.Table) if each.db]
    folded = {"snowflake": "SHOP.ORDERS", "postgres": "shop.orders", "redshift": "shop.orders"}
    assert f"{table.db}.{table.name}" == folded.get(dialect, "Shop.orders")
    assert "it's\\" in [literal.this for literal in statement.selects[0].find_all(exp.Literal)]


@pytest.mark.parametrize("type_name", ["TEXT", "ENUM"])
@pytest.mark.parametrize(
    ("dialect", "remedy"),
    [("databricks", "AS BINARY"), ("snowflake", "COLLATE("), ("redshift", "'case_sensitive'")],
)
def test_warehouses_compare_categories_without_their_collation(dialect, remedy, type_name):
    schema = f"x {type_name}, y BOOLEAN"
    assert remedy in sqlimp.to_sql(None, "y", table="t", schema=schema, dialect=dialect)


def test_a_snippet_reads_the_file_itself(parquet):
    for path, target in (
        (parquet(traps().to_pydict()), "select"),
        (EXAMPLES / "people.csv", "sex"),
    ):
        printed = run("sql", path, "-t", target, "--bins", "best-split").stdout
        assert_snippet_agrees(in_duckdb(printed), sqlimp.rank(path, target, bins="best-split"))


def test_a_snippet_reads_a_json_key_that_has_outer_spaces(tmp_path):
    path = tmp_path / "people.jsonl"
    path.write_text('{"age ": 1, "y": "a"}\n{"age ": 2, "y": "b"}\n')
    [row] = in_duckdb(sqlimp.to_sql(path, "y", bins="best-split"))
    assert (row["feature"], row["gain"]) == ("age", pytest.approx(1))


def test_a_file_that_duckdb_reads_otherwise_is_not_named(tmp_path):
    path = tmp_path / "prices.csv"
    path.write_text("price;sold\n1,5;no\nNA;no\n2,5;yes\n")
    assert 'FROM "prices"' in sqlimp.to_sql(path, "sold", bins="best-split")


def test_cuts_found_in_a_file_work_in_a_database(postgres):
    table = traps()
    options = {"where": "w // 2 > 1000", "bins": "quantile:4"}
    text = sqlimp.to_sql(table, "select", dialect="postgres", table=postgres.load(table), **options)
    assert_snippet_agrees(postgres.rows(text), sqlimp.rank(table, "select", **options))


def test_a_name_cannot_end_a_comment():
    text = sqlimp.to_sql(None, "y\nDROP", table="t", schema='x INT, "y\nDROP" TEXT')
    assert len(sqlglot.parse(text, "duckdb")) == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Name a SOURCE"),
        (["--schema", "x INT, y TEXT"], "--table"),
        (["--table", "t", "--schema", "x INT, y TEXT", "--measure", "p_value"], "gain"),
        (["--table", "t", "--schema", "x, y"], "needs a name and a type"),
        (["--table", "t", "--schema", "x WHATEVER, y TEXT"], "unknown type"),
        (["--table", "t", "--schema", "x INT, y DOUBLE"], "--categorical"),
        (["--table", "t", "--schema", "x INT, y TEXT", "--bins", "mdl"], "needs a SOURCE"),
        (["--table", "t", "--schema", "x INT, y TEXT", "--dialect", "snowflak"], "snowflake"),
    ],
)
def test_bad_input(arguments, cause):
    assert cause in refusal("sql", "-t", "y", *arguments)


def test_a_check_constraint_hides_no_column():
    schema = (
        "y TEXT, a INT, b INT CHECK (b < 5), s STRUCT<p INT, q DECIMAL(5, 2)>, c TEXT,"
        " CHECK (a > 0)"
    )
    text = sqlimp.to_sql(None, "y", query="SELECT 'u' y, 1 a, 2 b, 'v' c", schema=schema)
    assert [row["feature"] for row in in_duckdb(text)] == ["a", "b", "c"]
    with pytest.raises(sqlimp.SqlimpError, match="brackets"):
        sqlimp.to_sql(None, "y", table="t", schema="y TEXT, a INT, b CHAR(5, c TEXT")


def test_a_translated_condition_spells_columns_as_the_copy_does(postgres):
    table = pa.table({"Age": [1, 2, 3] * 20, "y": ["a", "b", "b"] * 20})
    options = {"where": "age > 0 AND Age < 3", "bins": "best-split"}
    text = sqlimp.to_sql(table, "y", dialect="postgres", table=postgres.load(table), **options)
    assert_snippet_agrees(postgres.rows(text), sqlimp.rank(table, "y", **options))
    assert '("AGE" > 0)' in sqlimp.to_sql(table, "y", dialect="snowflake", where='"Age" > 0')
