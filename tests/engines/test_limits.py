"""What a database charges for or refuses: scans, long statements, wide ones and slow ones."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from decimal import Decimal

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import assert_same_scores, scans_of

import sqlimp

ROWS = 100_500


def statements_on(name, capsys):
    return scans_of(name, capsys.readouterr().err)


def prices(columns):
    """Every other price has a near neighbour and another class, so its bucket must be divided."""
    random = np.random.default_rng(32)
    step = random.integers(1, 500, ROWS)
    label = step % 2 * random.integers(0, 2, ROWS)
    price = step * 7.0 - label * 0.01
    return pa.table({f"price_{k}": price + k for k in range(columns)} | {"y": label})


def read_only_client(database):
    client = database.connect()
    client.command("SET readonly = 1")
    # As the driver finds them for an account that is read-only from the start.
    known = client.server_settings
    client.server_settings = {name: each._replace(readonly=1) for name, each in known.items()}
    return closing(client)


def test_50_columns_cost_3_scans_in_trino(databases, capsys):
    database = databases("trino")
    half = "from_big_endian_64(xxhash64(to_utf8(format('%s %s', id, {})))) / 18446744073709551616e0"
    normal = f"inverse_normal_cdf(y * {{0}} / 20e0, 1.5, {half.format('{0}')} + 0.5)"
    columns = [f"exp({normal.format(k)}) AS x{k}" for k in range(10)]
    columns += [f"round({normal.format(k)}, 3) AS x{k}" for k in range(10, 19)]
    columns += [f"IF(id % 3 = 0, 0, round(exp({normal.format(19)}), 2)) AS spent"]
    columns += [f"CAST(id * 7919 % {3 + 9 * k} AS VARCHAR) AS c{k}" for k in range(20)]
    columns += [f"id * 104729 % {4 ** (k + 1) + 1} AS i{k}" for k in range(9)]
    database.rows(
        f"CREATE TABLE ordinary AS SELECT id, y, {', '.join(columns)} FROM"
        f" (SELECT id, IF({half.format(-1)} < 0, 1, 0) AS y FROM (SELECT a * 500 + b AS id"
        " FROM UNNEST(sequence(0, 200)) AS s(a), UNNEST(sequence(0, 499)) AS t(b)))"
    )
    found = sqlimp.rank(database.source, "y", table="ordinary", show_sql=True)
    assert len(statements_on("ordinary", capsys)) == found.scans == 3
    assert found["id"].flags[0] == "identifier"
    copy = pa.Table.from_pylist(database.rows("SELECT * FROM ordinary"))
    assert_same_scores(found, sqlimp.rank(copy, "y"), 1e-9)


@pytest.mark.parametrize(
    "values",
    [[0.0, -0.0, 1.0], [0.25, 0.5, 7.0], [1.0, 1e300, np.nan], [3, 2023, 2024], [*range(-9, 30)]],
    ids=str,
)
def test_postgres_finds_classes_with_the_ranges(postgres, values):
    table = pa.table({"y": [*values, None] * 20, "x": range(20 * len(values) + 20)})
    found = sqlimp.rank(postgres.source, "y", table=postgres.load(table))
    expected = sqlimp.rank(table, "y")
    assert_same_scores(found, expected, 1e-9)
    assert found.notes == expected.notes


def test_postgres_tells_an_identifier_from_a_near_one_in_the_second_pass(postgres, capsys):
    ids = np.arange(ROWS) * 3
    table = prices(1).append_column("id", [ids]).append_column("near", [np.maximum(ids, 3)])
    name = postgres.load(table)
    found = sqlimp.rank(postgres.source, "y", table=name, show_sql=True)
    assert len(statements_on(name, capsys)) == 3
    assert [column.name for column in found if "identifier" in column.flags] == ["id"]


def test_a_read_only_clickhouse_account_counts_many_prices(databases, capsys):
    database, table = databases("clickhouse"), prices(8)
    name = database.load(table)
    with read_only_client(database) as client:
        found = sqlimp.rank(client, "y", table=name, show_sql=True)
    sizes = [*map(len, statements_on(name, capsys))]
    assert max(sizes) < 262_144 < sum(sizes)
    assert_same_scores(found, sqlimp.rank(table, "y"), 1e-9)


def test_trino_compiles_a_grid_of_250_spans(databases):
    database, table = databases("trino"), prices(1)
    found = sqlimp.rank(database.source, "y", table=database.load(table))
    assert_same_scores(found, sqlimp.rank(table, "y"), 1e-9)


def test_a_holdout_of_900_columns_in_postgres(postgres):
    random = np.random.default_rng(9)
    label = random.integers(0, 2, 60)
    # Only the last columns tell the rows apart, so all of them must take part in the order.
    columns = {
        f"c{k}": random.integers(0, 3, 60) * (k > 890) + label * (k == 895) for k in range(900)
    }
    table = pa.table({name: pa.array(c, pa.int32()) for name, c in columns.items()} | {"y": label})
    options = {"holdout": 0.3, "max_depth": 1, "method": "cart"}
    found = sqlimp.tree(postgres.source, "y", table=postgres.load(table), **options)
    expected = sqlimp.tree(table, "y", **options)
    assert (found.render("rules"), found.holdout) == (expected.render("rules"), expected.holdout)


def test_a_tree_too_long_for_its_dialect_has_a_note():
    table = pa.table({"x": [f"v{k:03}" * 225 for k in range(900)] * 2, "y": [*"abc"] * 600})
    notes = {
        dialect: "".join(sqlimp.tree(table, "y", method="id3", dialect=dialect).notes)
        for dialect in ("clickhouse", "trino")
    }
    assert "over 150,000" in notes["clickhouse"]
    assert "bytes" not in notes["trino"]


@pytest.mark.parametrize("engine", ["mariadb", "mysql"])
def test_a_cancel_that_reaches_another_server_kills_nothing(databases, engine):
    """Behind a balancer, our session's number may there be someone else's."""
    database = databases(engine)
    with closing(database.connect()) as ours, closing(database.connect()) as other:
        ours.server_thread_id = other.server_thread_id
        cursor = other.cursor()
        with ThreadPoolExecutor() as pool:
            sleeping = pool.submit(cursor.execute, "SELECT SLEEP(4) AS killed")
            with pytest.raises(sqlimp.SqlimpError, match="Cancelled after"):
                sqlimp.profile(ours, query="SELECT SLEEP(100) AS x", timeout=2)
            sleeping.result()
        assert cursor.fetchall() == ((0,),)


@pytest.mark.parametrize("engine", ["mariadb", "mysql"])
def test_the_server_keeps_the_timeout_where_no_cancel_can_connect(databases, engine):
    database = databases(engine)
    limit = {"mysql": "max_execution_time", "mariadb": "max_statement_time"}[engine]
    with closing(database.connect()) as connection:
        connection.unix_socket = str(database.folder / "gone")
        with pytest.raises(sqlimp.SqlimpError, match="Cancelled after"):
            sqlimp.profile(connection, query="SELECT SLEEP(100) AS x", timeout=2)
        cursor = connection.cursor()
        cursor.execute(f"SELECT @@{limit}")
        assert cursor.fetchone() == (0,)


def test_a_cancel_that_fails_is_not_claimed_in_postgres(postgres):
    class Deaf:  # a driver whose cursors have no cancel()
        def cursor(self):
            return connection.cursor()

    query = "SELECT 1 AS x FROM pg_sleep(100)"
    with closing(postgres.connect()) as connection:
        with pytest.raises(sqlimp.SqlimpError, match="may still be running"):
            sqlimp.profile(Deaf(), query=query, dialect="postgres", timeout=1)
        connection.cancel_safe()


def test_a_table_of_genes_is_ranked_and_other_commands_name_their_limit(tmp_path):
    random = np.random.default_rng(60)
    label = np.arange(40) % 2
    columns = {f"g{k}": random.integers(0, 2, 40) for k in range(12_000)}
    table = pa.table(columns | {"price": pa.array(map(Decimal, map(int, label))), "y": label})
    pq.write_table(table, path := tmp_path / "genes.parquet")
    # So many columns are read from the footer, and counted in the portable shape.
    ranking = sqlimp.rank(path, "y", columns="g1*,price")
    assert len(ranking.columns) == 3112
    some = ["price", "g1", "g11999"]
    for expected in sqlimp.rank(table.select([*some, "y"]), "y"):
        assert ranking[expected.name].gain == pytest.approx(expected.gain, abs=1e-12)
    with pytest.raises(sqlimp.SqlimpError, match="12,001 columns is past the limit of 5,000"):
        sqlimp.tree(path, "y")


def test_a_wide_parquet_file_may_have_a_column_without_a_name(tmp_path, monkeypatch):
    monkeypatch.setattr("sqlimp.sources.parquet.WIDE_FOOTER", 0)
    pq.write_table(pa.table({"y": [0, 1], "": ["a", "b"]}), path := tmp_path / "genes.parquet")
    assert sqlimp.rank(path, "y")["C1"].gain == 1


@pytest.mark.parametrize("engine", ["sqlite", "mariadb", "mysql", "clickhouse"])
def test_a_long_table_gets_a_statement_a_column_but_a_join_does_not(
    databases, engine, capsys, monkeypatch
):
    monkeypatch.setattr("sqlimp.counting.plans._SMALL_TABLE", 100)
    database, numbers = databases(engine), np.arange(500)
    table = pa.table(
        {"a": (numbers % 7).astype(str), "b": (numbers % 4).astype(str), "y": numbers % 2}
    )
    name = database.load(table)
    joined = f"SELECT s.a AS a, t.b AS b, t.y AS y FROM {name} AS s JOIN {name} AS t ON s.a = t.a"

    def statements(**options):
        # The search for entities would count the columns that are left out too.
        found = sqlimp.rank(
            database.source, "y", show_sql=True, entity="none", time="none", **options
        )
        assert found["a"].distinct_values == 7
        # The name is short, so the path of a temporary file may hold it too.
        reads = re.compile(rf"FROM [\w.`\"]*\b{name}\b")
        return sum(bool(reads.search(each)) for each in capsys.readouterr().err.split(";\n"))

    assert sqlimp.rank(database.source, "y", table=name)["b"].gain == pytest.approx(1)
    assert statements(table=name) == statements(table=name, columns="a") + 1
    assert statements(query=joined) == statements(query=joined, columns="a")


@pytest.mark.parametrize("engine", ["mariadb", "mysql"])
def test_mysql_counts_a_long_tables_classes_side_by_side(databases, engine, capsys, monkeypatch):
    monkeypatch.setattr("sqlimp.counting.plans._SMALL_TABLE", 100)
    monkeypatch.setattr("sqlimp.dataset.survey.EXACT_LIMIT", 1000)
    monkeypatch.setattr("sqlimp.counting.columns.NAMED_VALUES", 300)
    database, random = databases(engine), np.random.default_rng(3)
    label = random.integers(0, 3, 3000)
    columns = {
        "code": [f"c{k}" for k in random.integers(0, 2000, 3000)],
        "risk": pa.array(random.normal(label), mask=random.random(3000) < 0.1),
        "share": np.array([0.1, 0.2, 1 / 3])[random.integers(0, 2, 3000) + (label > 1)],
        "y": np.array(["a", "A", "a "])[label],
    }
    name = database.load(table := pa.table(columns))
    for options in ({"target": "y"}, {"target": "share"}, {"target": "y", "weight": "w"}):
        options |= {"derive": "w = CASE WHEN share > 0.15 THEN 2 ELSE 1 END"}
        found = sqlimp.rank(database.source, table=name, show_sql=True, **options)
        assert_same_scores(found, sqlimp.rank(table, **options), 1e-9)
    assert "COUNT(CASE WHEN label = 'A' THEN 1 END)" in capsys.readouterr().err


@pytest.mark.parametrize("repeats", [False, True])
def test_spark_has_a_count_for_each_class_and_a_bit_for_each_identifier(
    databases, repeats, capsys, monkeypatch
):
    monkeypatch.setattr("sqlimp.counting.plans._SMALL_TABLE", 100)
    monkeypatch.setattr("sqlimp.dataset.survey.EXACT_LIMIT", 1000)
    monkeypatch.setattr("sqlimp.counting.histograms.EXACT_LIMIT", 1000)
    database, random = databases("spark"), np.random.default_rng(3)
    numbers = np.arange(-6000, 6000) * 5
    if repeats:  # in a bucket with a third number, so that its counts do not show the repeat
        numbers[4] = numbers[3]
    columns = {
        "id": numbers,
        "code": [f"c{k}" for k in random.integers(0, 9000, len(numbers))],
        "y": random.choice(["a", "A", "a "], len(numbers)),
    }
    name, options = database.load(table := pa.table(columns)), {"entity": "none", "time": "none"}
    found = sqlimp.rank(database.source, "y", table=name, show_sql=True, **options)
    assert ("identifier" in found["id"].flags) != repeats
    assert re.search("label = 'A'.*bit_or", capsys.readouterr().err, re.DOTALL)
    assert_same_scores(found, sqlimp.rank(table, "y", **options), 1e-9)


def test_postgres_says_why_it_refuses_a_condition(postgres):
    name = postgres.load(pa.table({"x": [1, 2], "y": ["a", "b"]}))
    with pytest.raises(sqlimp.SqlimpError, match="invalid input syntax for type bigint"):
        sqlimp.rank(postgres.source, "y", table=name, where="x = 'a'")


def test_duckdb_reads_a_file_once_for_each_statement(parquet, capsys):
    random = np.random.default_rng(4)
    codes = random.integers(0, 20_000, 260_000)
    path = parquet({"code": codes, "y": random.integers(0, 2, 260_000)})
    sqlimp.rank(path, "y", categorical="code", show_sql=True)
    statements = capsys.readouterr().err.split(";\n")
    scans = [each for each in statements if str(path) in each and not each.startswith("DESCRIBE")]
    assert len(scans) > 1
    for statement in scans:
        [(_, plan)] = duckdb.sql(f"EXPLAIN (FORMAT json) {statement}").fetchall()
        assert len(re.findall(r'"name": "(READ_PARQUET|PARQUET_SCAN)', plan)) <= 1
