"""`sqlimp sql`, and the ready snippets and dbt macros in queries/."""

import json
import os
import runpy
import shutil
import subprocess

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


@pytest.mark.parametrize("packaged", [True, False])
@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
def test_the_dbt_macro_and_test_in_a_real_project(databases, engine, packaged, tmp_path):
    dbt = shutil.which("dbt") or pytest.skip("dbt is not installed")
    database, table = databases(engine), traps()
    name = database.load(table)
    if engine == "duckdb":  # dbt may bring another DuckDB, whose files differ
        output = {"type": "duckdb", "path": str(tmp_path / "dbt.duckdb")}
        name = f"'{database.folder / name}.parquet'"
    else:
        with database.connect() as owner:
            output = {"type": "postgres", "host": owner.info.host, "port": owner.info.port}
        output |= {"user": "owner", "password": "", "dbname": "postgres", "schema": "public"}
    prefix = "sqlimp." * packaged  # tests only warn here, since a failed one stops the build
    checks = {
        "holds": ("gain", {"label": "select", "at_least": 0.1}),
        "breaks": ("gain", {"label": "select", "at_most": 0.1}),
        "steady": ("drift", {"to": "ref('twice')", "at_most": 1e-9}),
        "moved": ("drift", {"to": "ref('part')"}),
    }
    tests = [
        {f"{prefix}sqlimp_{kind}": {"name": title, "arguments": arguments}}
        for title, (kind, arguments) in checks.items()
    ]
    model = {"name": "rows", "columns": [{"name": "feature", "data_tests": tests}]}
    files = {
        "dbt_project.yml": json.dumps(
            {"name": "shop", "profile": "shop", "data_tests": {"+severity": "warn"}}
        ),
        "profiles.yml": json.dumps({"shop": {"target": "it", "outputs": {"it": output}}}),
        "models/schema.yml": json.dumps({"version": 2, "models": [model]}),
        "models/rows.sql": f"SELECT * FROM {name}",
        "models/twice.sql": " UNION ALL ".join(["SELECT * FROM {{ ref('rows') }}"] * 2),
        "models/part.sql": "SELECT * FROM {{ ref('rows') }} WHERE feature ="
        " (SELECT MIN(feature) FROM {{ ref('rows') }})",
        "models/scores.sql": "{{ " + prefix + "sqlimp_rank(ref('rows'), 'select', group_by='a\"b',"
        " categorical=['label']) }}",
    }
    if packaged:
        origin = tmp_path / "origin.git"
        shutil.copytree(QUERIES / "dbt", origin / "queries" / "dbt")
        author = "-c user.name=sqlimp -c user.email=tests@example.invalid"
        for command in ("init -b main", "add .", f"{author} commit -m package"):
            subprocess.run(["git", *command.split()], cwd=origin, check=True, capture_output=True)
        package = {"git": origin.as_uri(), "subdirectory": "queries/dbt", "revision": "main"}
        files["packages.yml"] = json.dumps({"packages": [package]})
    else:
        files["macros/sqlimp.sql"] = (QUERIES / "dbt" / "macros" / "sqlimp.sql").read_text()
    for relative, content in files.items():
        (tmp_path / relative).parent.mkdir(exist_ok=True)
        (tmp_path / relative).write_text(content)
    environment = os.environ | {"DO_NOT_TRACK": "1", "DBT_USE_COLORS": "false"}

    def call(*arguments):
        command = [dbt, "--no-send-anonymous-usage-stats", *arguments]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    if packaged:
        assert (done := call("deps")).returncode == 0, done.stdout
    done = call("build")
    results = json.loads((tmp_path / "target" / "run_results.json").read_text())["results"]
    verdicts = {each["unique_id"].split(".")[2]: each["status"] for each in results}
    built = dict.fromkeys(["rows", "twice", "part", "scores"], "success")
    tested = {"holds": "pass", "breaks": "warn", "steady": "pass", "moved": "warn"}
    assert verdicts == built | tested, done.stdout
    if engine == "duckdb":
        with duckdb.connect(output["path"]) as connection:
            rows = connection.sql("FROM scores").to_arrow_table().to_pylist()
    else:
        rows = database.rows("SELECT * FROM scores")
    options = {"bins": "quantile:10", "categorical": "label", "exclude": 'a"b'}
    expected = sqlimp.rank(table, "select", where='"a""b"', **options)
    assert_snippet_agrees([row for row in rows if row.pop('a"b')], expected)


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
