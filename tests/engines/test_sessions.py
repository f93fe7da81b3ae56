"""What sqlimp does to a database session: read only, one snapshot, cancelled on request."""

import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest
from servers import PASSWORD, free_port
from support import FISH, ROOT, SQLIMP, assert_same_scores, refusal, run, scans_of

import sqlimp
from sqlimp.common import activity
from sqlimp.engines.urls import OLDEST_SAFE

FISH_TABLE = pyarrow.csv.read_csv(FISH)
GILLS_GAIN = pytest.approx(0.419973094)
SERVERS = ("postgres", "mariadb", "mysql")
SLEEP = {"postgres": "CAST(pg_sleep(100) AS TEXT) = ''", "mysql": "SLEEP(100) = 0"}
SLEEPERS = {
    "postgres": "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'",
    "mysql": "SELECT id AS pid FROM information_schema.processlist WHERE state = 'User sleep'",
}


def wait_until(ready):
    for _ in range(600):
        if found := ready():
            return found
        time.sleep(0.05)
    pytest.fail("It never happened.")


def start_slow_rank(database, *more):
    table = database.load(FISH_TABLE)
    rows = ["--table", table, "--where", SLEEP[database.dialect]]
    process = subprocess.Popen(
        [*SQLIMP, "rank", database.source, "-t", "is_fish", *rows, *more],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    return process, wait_until(lambda: database.rows(SLEEPERS[database.dialect]))[0]["pid"]


@pytest.mark.parametrize("engine", SERVERS)
@pytest.mark.parametrize("how", ["ctrl-c", "timeout", "dropped"])
def test_a_stopped_analysis_leaves_nothing_running(databases, engine, how):
    database = databases(engine)
    process, session = start_slow_rank(database, *["--timeout", "3"] * (how == "timeout"))
    if how == "ctrl-c":
        process.send_signal(signal.SIGINT)
    elif how == "dropped":
        end = "SELECT pg_terminate_backend({})" if engine == "postgres" else "KILL {}"
        database.rows(end.format(session))
    lines = process.communicate(timeout=60)[1].strip().splitlines()
    assert (process.returncode, len(lines)) == ((130, 0) if how == "ctrl-c" else (2, 1))
    assert how == "ctrl-c" or {"timeout": "--timeout", "dropped": "Lost the"}[how] in lines[0]
    assert database.rows(SLEEPERS[database.dialect]) == []


@pytest.mark.parametrize("engine", ["duckdb", "sqlite", "clickhouse", "spark"])
def test_timeout_stops_an_endless_query(databases, engine):
    endless = {
        "sqlite": "WITH RECURSIVE r(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM r) SELECT x FROM r",
        "clickhouse": "SELECT number % 7 AS x FROM system.numbers",
    }.get(engine, "SELECT id % 7 AS x FROM range(100000000000000) AS t(id) WHERE id % 3 = 1")
    database = databases(engine)
    database.load(FISH_TABLE)
    seconds = 0.5 if engine in ("duckdb", "sqlite") else 2  # the others are slow to start
    with pytest.raises(sqlimp.SqlimpError, match="--timeout"):
        sqlimp.profile(database.source, query=endless, timeout=seconds)
    if engine == "spark":
        wait_until(lambda: not database.source.sparkContext.statusTracker().getActiveJobsIds())
    assert sqlimp.profile(database.source, query="SELECT 1 AS x").row_count == 1


@pytest.mark.parametrize("engine", SERVERS)
def test_a_password_never_shows(databases, engine):
    database = databases(engine)
    arguments = ["-t", "is_fish", "--table", database.load(FISH_TABLE)]
    environment = os.environ | {"DB": database.source}
    done = run("rank", "env:DB", *arguments, "--show-sql", env=environment)
    assert "GROUP BY" in done.stderr
    assert "gills" in done.stdout
    url, port = database.source, database.source.rpartition(":")[2].partition("/")[0]
    shown = [
        done.stderr,
        run("sql", url, *arguments).stdout,
        refusal("rank", url.replace(PASSWORD, PASSWORD + "x"), *arguments),
        refusal("rank", url.replace(port, str(free_port())), *arguments),
        refusal("rank", url.replace(port, "port"), *arguments),
        refusal("rank", "x" + url, *arguments),
        refusal("rank", FISH, url, *arguments),
        refusal("rank", url.replace("://", ":/"), *arguments),
        refusal("rank", url.partition("://")[2], *arguments),
        refusal("rank", url + "?sslpassword=s3cr%et", *arguments),
    ]
    assert "Cannot connect" in shown[2]
    assert not [text for text in shown if "s3cr" in text or "#pw" in text]


@pytest.mark.parametrize("engine", [*SERVERS, "sqlite"])
def test_one_snapshot_while_others_write(databases, engine):
    database = databases(engine)
    name = database.load(FISH_TABLE)
    if engine == "sqlite":
        database.rows("PRAGMA journal_mode = WAL")

    def write(stage, _):
        if stage == "Counting":
            database.rows(f"INSERT INTO {name} VALUES ('eel', 'no', 'no', 'yes')")

    token = activity.listener.set(write)
    try:
        ranking = sqlimp.rank(database.source, "is_fish", table=name)
    finally:
        activity.listener.reset(token)
    assert (ranking.target.row_count, ranking["gills"].gain) == (5, GILLS_GAIN)
    assert len(database.rows(f"SELECT * FROM {name}")) > 5


def test_even_an_owner_cannot_write(postgres):
    postgres.rows("CREATE SEQUENCE tickets")
    with postgres.connect() as owner, pytest.raises(sqlimp.SqlimpError, match="read-only"):
        sqlimp.profile(owner, query="SELECT nextval('tickets') AS ticket")


@pytest.mark.parametrize("engine", [*SERVERS, "sqlite", "duckdb"])
def test_a_lent_connection_keeps_its_transaction(databases, engine):
    database = databases(engine)
    name = database.load(FISH_TABLE)
    with closing(database.connect()) as connection:
        execute = connection.execute if engine == "duckdb" else connection.cursor().execute
        assert sqlimp.rank(connection, "is_fish", table=name)["gills"].gain == GILLS_GAIN
        execute("BEGIN")
        execute(f"INSERT INTO {name} VALUES ('eel', 'no', 'no', 'yes')")
        with pytest.raises(sqlimp.SqlimpError):
            sqlimp.profile(connection, table="Not_There")
        assert sqlimp.profile(connection, table=name).row_count == 6
        execute(f"INSERT INTO {name} VALUES ('ray', 'yes', 'yes', 'yes')")
        connection.rollback()
        assert sqlimp.profile(connection, table=name).row_count == 5


def test_an_unknown_driver_needs_only_a_dialect(postgres):
    class Wrapped:
        def cursor(self):
            return connection.cursor()

    name = postgres.load(FISH_TABLE)
    with postgres.connect() as connection:
        with pytest.raises(sqlimp.SqlimpError, match="dialect="):
            sqlimp.rank(Wrapped(), "is_fish", table=name)
        ranking = sqlimp.rank(Wrapped(), "is_fish", table=f"public.{name}", dialect="postgres")
    assert ranking["gills"].gain == GILLS_GAIN


def test_postgres_types(postgres):
    postgres.rows("CREATE TYPE mood AS ENUM ('sad', 'glad')")
    columns = {
        "categorical": "(ARRAY['sad', 'glad']::mood[])[i % 2 + 1], md5((i % 2)::text)::uuid,"
        " (i % 2)::char(3), ('10.0.0.' || i % 2)::inet, (i % 2)::bit, (i % 2)::oid",
        "numeric": "(i % 2)::numeric, (i % 2)::numeric(30, 0), (i % 2 / 4.0)::numeric(5, 2),"
        " (i % 2)::real, (i % 2)::smallint, i % 2 * interval '1 day'",
        "temporal": "time '10:00' + i % 2 * interval '1 microsecond',"
        " timestamptz '2500-01-01' + i % 2 * interval '1 microsecond',"
        " CASE WHEN i % 2 = 0 THEN date 'infinity' ELSE date '2020-01-01' END",
    }
    for (kind, listed), count in zip(columns.items(), (6, 6, 3), strict=True):
        names = ", ".join(f"c{k}" for k in range(count))
        rows = f"SELECT i % 2, ARRAY[i], '{{}}'::jsonb, {listed} FROM generate_series(1, 40) i"
        query = f"SELECT * FROM ({rows}) AS t(y, list, document, {names})"
        ranking = sqlimp.rank(postgres.source, "y", query=query, flat=True)
        assert [(c.kind, round(c.gain, 9)) for c in ranking] == [(kind, 1)] * count
        assert "list, document" in ranking.notes[0]


def test_a_postgres_type_is_not_known_by_its_name(postgres):
    names = ("timeslot", "date", "string_pair", "decision", "float_pair")
    postgres.rows("CREATE SCHEMA own; CREATE DOMAIN own.timeout AS integer")
    for name in names:
        postgres.rows(f"CREATE TYPE own.{name} AS (low integer, high integer)")
    pairs = ", ".join(f"CAST((i, i) AS own.{name}) AS {name}" for name in names)
    query = f"SELECT i % 2 AS y, CAST(i AS own.timeout) AS x, {pairs} FROM generate_series(1, 9) i"
    url = postgres.source + "?options=-csearch_path%3Down"
    ranking = sqlimp.rank(url, "y", query=query)
    assert [(column.name, column.kind) for column in ranking] == [("x", "numeric")]
    for name in set(names) - {"date"}:
        with pytest.raises(sqlimp.SqlimpError, match=f"unknown type '{name}'"):
            sqlimp.to_sql(None, "y", table="t", schema=f"x {name}, y TEXT", dialect="postgres")


@pytest.mark.parametrize("engine", ["mariadb", "mysql"])
def test_mysql_types(databases, engine):
    database = databases(engine)
    database.rows(
        "CREATE TABLE kinds (y INT, big BIGINT UNSIGNED, mood ENUM('a', 'b'), price DECIMAL(5, 2),"
        " at TIME(6), old VARCHAR(5) CHARACTER SET latin1, bytes BLOB)"
    )
    rows = f"(0, {2**64 - 2}, 'a', 1.25, '1:00:00', 'é', 'x'),"
    rows += f" (1, {2**64 - 1}, 'b', 1.26, '1:00:00.000001', 'e', 'y')"
    database.rows(f"INSERT INTO kinds VALUES {', '.join([rows] * 20)}")
    ranking = sqlimp.rank(database.source, "y", table="shop.kinds")
    assert [round(column.gain, 9) for column in ranking] == [1] * 5
    assert ranking["big"].cuts == [2**64 - 2]
    assert "bytes" in ranking.notes[0]


def test_sqlite_columns_that_mix_numbers_and_text():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE t (age INTEGER, y TEXT)")
        connection.executemany("INSERT INTO t VALUES (?, ?)", [(1, "a"), (2, "b"), ("", "a")])
        assert "--numeric" in sqlimp.rank(connection, "y", table="t").notes[0]
        assert sqlimp.rank(connection, "y", table="t", numeric="age")["age"].missing == 1


def test_a_large_narrow_table_is_counted_a_column_at_a_time(postgres, capsys):
    rows, random = 260_000, np.random.default_rng(17)
    label = random.integers(0, 3, rows)
    columns = {
        "id": np.arange(rows),
        "code": random.integers(0, 20_000, rows).astype(str),
        "plan": (random.integers(0, 3, rows) + label).astype(str),
        "new": random.random(rows) < 0.3 + label / 10,
        "risk": np.where(random.random(rows) < 0.1, np.nan, random.normal(label)),
        "visits": random.integers(0, 4, rows),
        "y": label.astype(str),
    }
    name = postgres.load(table := pa.table(columns))
    postgres.rows(f"ANALYZE {name}")

    def statements(target="y", **options):
        found = sqlimp.rank(postgres.source, target, show_sql=True, **options)
        shared = {key: options[key] for key in options.keys() - {"table", "query"}}
        assert_same_scores(found, sqlimp.rank(table, target, **shared), 1e-9)
        return len(scans_of(name, capsys.readouterr().err))

    # A scan that leaves out most rows is too dear to repeat for each column.
    # With weights each id stands for several rows, and as an entity it would take one more.
    few = statements(table=name, where="id < 1000", weight="visits", entity="none")
    assert few <= 4
    assert statements(table=name) > few
    assert statements("risk", table=name, columns="plan,new,visits") > few


def test_50_columns_cost_at_most_3_scans(postgres):
    rows, random = 101_000, np.random.default_rng(50)
    label = random.integers(0, 2, rows)
    columns = {f"x{k}": np.exp(random.normal(label * k / 20, 1.5)) for k in range(20)}
    columns |= {f"c{k}": random.integers(0, 3 + 9 * k, rows).astype(str) for k in range(20)}
    columns |= {f"i{k}": random.integers(0, 4 ** (k + 1), rows) for k in range(9)}
    name = postgres.load(pa.table(columns | {"id": np.arange(rows), "y": label}))
    done = run("rank", postgres.source, "-t", "y", "--table", name, "--show-sql", "--format=json")
    scanning = scans_of(name, done.stderr)
    assert json.loads(done.stdout)["scans"] <= len(scanning) <= 3


def test_init_attaches_and_hides_its_secrets(tmp_path):
    with duckdb.connect(tmp_path / "sea.duckdb") as connection:
        connection.execute("CREATE TABLE fish AS FROM FISH_TABLE")
    script = tmp_path / "init.sql"
    script.write_text("ATTACH 'sea.duckdb' (READ_ONLY); CREATE TEMP VIEW v AS FROM sea.fish")
    for table in ("sea.fish", "v"):
        done = run("rank", "--init", script, "--table", table, "-t", "is_fish", cwd=tmp_path)
        assert "0.4200" in done.stdout
    assert "v, sea.fish" in refusal("profile", "--init", script, cwd=tmp_path)
    script.write_text("CREATE SECRET (TYPE http, BEARER_TOKEN 'one' 'hunter2')")
    assert "hunter2" not in refusal("profile", "--init", script, "--table", "v", "--show-sql")


def test_an_attached_mysql_is_refused(tmp_path):
    """DuckDB's extension cannot be installed offline, so a macro stands in for it."""
    listed = "SELECT 'shop' AS database_name, 'mysql' AS type"
    (script := tmp_path / "init.sql").write_text(
        f"CREATE MACRO duckdb_databases() AS TABLE {listed}"
    )
    with pytest.raises(sqlimp.SqlimpError, match=r"'shop' would count .* mysql:// URL"):
        sqlimp.profile(None, init=script, query="SELECT 1 AS x")


def test_a_missing_driver_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(sqlimp.SqlimpError, match=r'pip install "\.\[postgres\]"'):
        sqlimp.profile(f"postgresql://127.0.0.1:{free_port()}/shop", table="orders")


def test_a_driver_that_is_too_old_is_refused(monkeypatch):
    pytest.importorskip("pymysql")
    monkeypatch.setattr("importlib.metadata.version", lambda package: "1.1.10")
    with pytest.raises(sqlimp.SqlimpError, match=r"pymysql 1\.2 or later, not 1\.1\.10.*\[mysql\]"):
        sqlimp.profile(f"mysql://127.0.0.1:{free_port()}/shop", table="orders")


def test_the_extras_ask_for_the_oldest_safe_drivers():
    extras = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    for package, oldest in OLDEST_SAFE.values():
        assert re.search(rf'"{package}(\[\w+\])?>={oldest}[",]', extras)


def test_spark_frames_and_urls(databases):
    database = databases("spark")
    name = database.load(FISH_TABLE)
    views = database.source.catalog.listTables()
    assert sqlimp.rank(database.source.table(name), "is_fish")["gills"].gain == GILLS_GAIN
    assert database.source.catalog.listTables() == views
    table = f"parquet.`{database.folder / name}.parquet`"
    assert "0.4200" in run("rank", database.url, "--table", table, "-t", "is_fish").stdout
    assert "Cannot reach" in refusal("profile", f"sc://127.0.0.1:{free_port()}", "--table", "t")
    assert "absent" in refusal("rank", database.url, "--table", "absent", "-t", "is_fish")


def test_spark_with_separate_executors(databases, tmp_path):
    databases("spark")  # skips where there is none
    script = """
import pathlib, sys, servers, sqlimp
spark = servers.spark_session(pathlib.Path(sys.argv[1]), "local-cluster[2,1,1024]")
frame = spark.range(0, 4000, 1, 4).selectExpr("id % 4 AS x", "id % 2 = 0 AS y")
print(sqlimp.rank(frame, "y", categorical="x")["x"].gain_ratio)
"""
    paths = {"PYTHONPATH": str(ROOT / "tests"), "SPARK_WORKER_DIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", script, tmp_path],
        capture_output=True,
        text=True,
        cwd=tmp_path,
        env=os.environ | paths,
    )
    assert done.stdout.strip() == "0.5", done.stderr[-2000:]


def test_a_parameter_may_hold_an_at_sign(postgres):
    url = postgres.source + "?application_name=ann@127.0.0.1"
    query = "SELECT 1 AS x WHERE current_setting('application_name') = 'ann@127.0.0.1'"
    assert sqlimp.profile(url, query=query).row_count == 1


def test_a_limit_reads_the_same_rows_at_each_scan(postgres):
    # Scans of a table over a quarter of the shared buffers carry on from one another.
    postgres.rows(
        "CREATE TABLE long AS SELECT i AS x, i > 5000 AS y, repeat('.', 1000) AS padding"
        " FROM generate_series(1, 40000) i"
    )
    postgres.rows("CREATE VIEW limited AS SELECT x, y FROM long LIMIT 10000")
    ranking = sqlimp.rank(postgres.source, "y", table="limited")
    assert (ranking["x"].cuts, ranking["x"].gain) == ([5000.5], pytest.approx(1))


@pytest.mark.parametrize("engine", ["mariadb", "mysql"])
def test_a_mysql_bit_is_a_boolean(databases, engine):
    database = databases(engine)
    database.rows("CREATE TABLE flags (x BIT(1), y BIT(1))")
    database.rows(f"INSERT INTO flags VALUES {', '.join(['(0, 1), (1, 0)'] * 20)}")
    for options in ({}, {"numeric": "x"}):
        ranking = sqlimp.rank(database.source, "y", table="flags", **options)
        assert ranking["x"].gain == pytest.approx(1)
    assert ranking["x"].cuts == [0.5]


def test_clickhouse_rollups_and_missing_folders(databases):
    database = databases("clickhouse")
    total = "CAST(number % 2 AS SimpleAggregateFunction(sum, UInt64))"
    query = f"SELECT number % 2 AS y, {total} AS total FROM numbers(40)"
    assert sqlimp.rank(database.source, "y", query=query)["total"].gain == pytest.approx(1)
    assert "No such folder" in refusal("profile", database.source + "-typo", "--table", "t")


def test_clickhouse_text_that_is_not_utf_8_is_predicted_as_it_was_counted(databases):
    database = databases("clickhouse")
    # Two words in Latin-1, and texts that could pass for the first.
    words = r"['caf\xE9', 'caf\xE8', '636166e9', 'caf\xEF\xBF\xBDE9', 'caf\\xe9', 'café']"
    query = f"SELECT {words}[number % 6 + 1] AS x, [x] AS list, toString(number % 6) AS y"
    query += " FROM numbers(60)"
    tree = sqlimp.tree(database.source, "y", query=query, method="id3")
    predicted = sqlimp.predict(tree, database.source, query=query)
    assert predicted["prediction"].tolist() == predicted["y"].tolist() == [*"012345"] * 10
    assert [*predicted.loc[0, ["x", "list"]]] == ["caf\ufffdE9", '["caf\ufffdE9"]']
    exported = database.rows(f"SELECT {tree.to_sql('clickhouse')} AS p FROM ({query})")
    assert [row["p"] for row in exported] == [*"012345"] * 10


def test_spark_text_is_compared_without_its_collation(databases):
    frame = (
        databases("spark")
        .source.range(40)
        .selectExpr("id % 2 AS y", "collate(IF(id % 2 = 0, 'a', 'A'), 'UTF8_LCASE') AS x")
    )
    assert sqlimp.rank(frame, "y")["x"].gain == pytest.approx(1)
