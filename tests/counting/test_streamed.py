"""A SQLite file is grouped by DuckDB. A lent connection to it, which SQLite groups, must agree."""

import json
import os
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

import sqlimp
from sqlimp.common.settings import Settings
from sqlimp.counting import plans, streamed
from sqlimp.dataset import survey
from sqlimp.engines.sqlite import SQLite
from sqlimp.engines.supervision import Supervision
from sqlimp.sql.rows import Rows
from sqlimp.sql.text import Sql

ROWS = 1500
MOMENTS = ["before the first snapshot", "between the snapshots"]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    random = np.random.default_rng(5)
    y = random.integers(0, 2, ROWS)

    def among(*values):
        return [values[k] for k in (random.integers(0, len(values) - 1, ROWS) + y)]

    columns = {
        "plan TEXT COLLATE NOCASE": among("web", "WEB", "", None, "a\0b", "a", "é"),
        "big INTEGER": among(2**62, 2**62 + 1, None, -(2**62)),
        "risk REAL": [None, np.inf, -0.0, *random.normal(y)[3:].tolist()],
        "age": among(1, 2.5, 3, "unknown", 40),
        "is_new BOOLEAN": among(0, 1, 2, None),
        "day": among("2024-01-31", "2024-02-01 10:00", None, "2025-01-01"),
        "late TEXT": [None] * (ROWS - 2) + ["x", "y"],
        "w INTEGER": random.integers(0, 4, ROWS).tolist(),
        "spend REAL": random.normal(y).tolist(),
        "y TEXT": [("no", "yes")[k] for k in y],
    }
    path = tmp_path_factory.mktemp("streamed") / "shop.db"
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("PRAGMA encoding = 'UTF-16be'")
        connection.execute(f"CREATE TABLE t ({', '.join(columns)})")
        marks = ", ".join("?" * len(columns))
        rows = zip(*columns.values(), strict=True)
        connection.executemany(f"INSERT INTO t VALUES ({marks})", rows)
    return path


def figures(result):
    shown = json.loads(result.render("json"), parse_float=lambda text: f"{float(text):.7f}")
    return shown | {"scans": None}


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("rank", {"target": "y", "weight": "w"}),
        ("rank", {"target": "spend", "sample_weight": "w"}),
        ("rank", {"target": "y", "where": "(SELECT plan LIKE 'W%')", "derive": "half = w / 2"}),
        ("select", {"target": "y", "columns": "plan,day,big"}),
        ("tree", {"target": "y", "max_depth": 2}),
    ],
)
def test_a_file_gives_what_sqlite_itself_counts(shop, command, options, monkeypatch, capsys):
    monkeypatch.setattr(plans, "_FEWEST_STREAMED_ROWS", 1)
    monkeypatch.setattr(plans, "_MOST_KEYS_APART", 5)
    monkeypatch.setattr(streamed, "_CELLS_IN_A_FILE", 1000)
    monkeypatch.setattr("sqlimp.engines.sqlite_arrays._CELLS_AT_ONCE", 4000)
    monkeypatch.setattr(survey, "EXACT_LIMIT", 1000)  # so that numbers go on a grid
    run, before = getattr(sqlimp, command), shop.read_bytes()
    with closing(sqlite3.connect(shop)) as connection:
        expected = run(connection, table="t", show_sql=True, **options)
    assert "read_parquet" not in capsys.readouterr().err
    assert figures(run(shop, table="t", show_sql=True, **options)) == figures(expected)
    shown = capsys.readouterr().err
    assert "read_parquet" in shown
    assert "column1 AS feature" not in shown  # no count fell back on SQLite's own
    assert shop.read_bytes() == before


def test_a_rare_value_that_is_not_utf8_stops_nothing(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "names.db")) as connection, connection:
        connection.execute("CREATE TABLE t (name TEXT, x INTEGER, y TEXT)")
        rows = [(f"n{k}".encode(), k % 2, "ab"[k % 2]) for k in range(12_000)]
        rows.append((b"z\xe9", 0, "a"))
        connection.executemany("INSERT INTO t VALUES (CAST(? AS TEXT), ?, ?)", rows)
    ranking = sqlimp.rank(path, "y", table="t")
    assert ranking["name"].distinct_values == 12_001
    assert ranking["x"].gain == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("moment", [None, *MOMENTS])
def test_two_connections_read_one_snapshot(tmp_path, monkeypatch, moment):
    writer = sqlite3.connect(path := tmp_path / "live.db", check_same_thread=False)
    writer.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t AS SELECT 1 AS x")
    execute, moments = SQLite._execute, iter([*MOMENTS, "after both"])

    def write():
        writer.executescript("INSERT INTO t VALUES (2)")

    def with_a_commit(engine, statement):
        reply = execute(engine, statement)
        if "data_version" in statement and next(moments) == moment:
            write()
        return reply

    monkeypatch.setattr(SQLite, "_execute", with_a_commit)
    slow = """WITH RECURSIVE r(k) AS (SELECT 1 UNION ALL SELECT k + 1 FROM r LIMIT 100000)
        SELECT (SELECT COUNT(*) FROM t) AS n, COUNT(*) FROM r"""
    with closing(writer), closing(SQLite(Supervision(lambda _: None), path)) as engine:
        engine.open(Settings(threads=2))
        write()
        assert engine.scans_at_once(Rows(Sql("t"))) == (1 if moment else 2)
        counts = [each["n"][0] for each in engine.run([slow, slow], "Counting", side_by_side=True)]
    assert counts == ([2, 2] if moment == MOMENTS[0] else [1, 1])


def test_a_timeout_stops_both_connections_and_frees_the_file(tmp_path):
    writer = sqlite3.connect(path := tmp_path / "slow.db", timeout=0)
    writer.executescript("""CREATE TABLE t AS
        WITH RECURSIVE r(k) AS (SELECT 1 UNION ALL SELECT k + 1 FROM r LIMIT 50000)
        SELECT k AS a, k AS b FROM r""")
    slow = "SELECT * FROM t WHERE length(hex(zeroblob(5000000 + a))) > 0"
    with closing(writer):
        with pytest.raises(sqlimp.SqlimpError, match="Cancelled after the --timeout"):
            sqlimp.profile(path, query=slow, threads=2, timeout=0.5)
        writer.executescript("DELETE FROM t")  # a reader that was left would lock it out
        assert writer.execute("SELECT COUNT(*) FROM t").fetchall() == [(0,)]


@contextmanager
def read_only(folder):
    """Root may write anywhere, so it takes another user's rights meanwhile."""
    user = os.geteuid()
    folder.chmod(0o555)
    os.seteuid(user or 65534)
    try:
        yield
    finally:
        os.seteuid(user)
        folder.chmod(0o700)


def test_a_wal_file_in_a_read_only_folder_is_refused_with_the_cause():
    with TemporaryDirectory() as folder:  # other users cannot reach pytest's own folders
        with closing(sqlite3.connect(path := Path(folder, "wal.db"))) as writer:
            writer.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t AS SELECT 1 AS x")
        engine = SQLite(Supervision(lambda _: None), path)
        refusal = pytest.raises(sqlimp.SqlimpError, match="its folder is read-only")
        with read_only(path.parent), closing(engine), refusal:
            engine.open(Settings(threads=2))
            engine.describe("t")


def test_a_value_far_down_still_decides_a_columns_type():
    columns = {
        "a INTEGER": (1, 1.5, "real"),
        "b": (1.5, "", "mixed"),
        "c COLLATE RTRIM": ("x", 7, "mixed"),
        "d TEXT": ("x", b"x", "blob"),
        "e DATE": ("2024-01-31", "2024-01-31 10:00", "timestamp"),
        "f DATE": ("2024-01-31", "2024-13-01", "text"),
        "g TIMESTAMP": ("2024-01-31 10:00", 2460000.5, "mixed"),
        "h": ("2024-01-31 10:00", "10:00", "text"),
        "i": (None, 3, "integer"),
        "j": (3, None, "integer"),
    }
    usual, late, types = zip(*columns.values(), strict=True)
    # Each has a row to itself, where no other column's value calls for a closer look.
    rows = [usual] * ROWS + [(*usual[:k], x, *usual[k + 1 :]) for k, x in enumerate(late)]
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE TABLE t ({', '.join(columns)})")
        connection.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(columns))})", rows)
        described = SQLite(Supervision(lambda _: None), connection).describe("t")
    assert tuple(column.type_name for column in described) == types
