"""A night need not read the table's past."""

import json

import duckdb
import pytest

import sqlimp
from sqlimp.counting import plans


def test_a_night_finds_its_rows_and_the_undated_by_the_index(postgres, tmp_path, capsys):
    postgres.rows(
        "CREATE TABLE indexed AS SELECT TIMESTAMP '2024-03-01' - n * INTERVAL '1 hour' AS at, n"
        " FROM generate_series(1, 30000) AS n; CREATE INDEX ON indexed (at); ANALYZE indexed"
    )
    options = {"table": "indexed", "time": "at", "history": tmp_path / "history.json"}
    sqlimp.monitor(postgres.source, since="2024-02-28", **options)
    undated = "(NULL), ('1970-01-31'), ('1900-01-01'), ('9999-12-31')"
    postgres.rows(f"INSERT INTO indexed VALUES {undated}")
    result = sqlimp.monitor(postgres.source, show_sql=True, **options)
    assert any("Left out 4 rows" in note for note in result.notes)
    statements = capsys.readouterr().err.split(";")
    filtered = [each for each in statements if "2024-" in each and "EXPLAIN" not in each]
    assert filtered
    for statement in filtered:
        plan = str(postgres.rows(f"EXPLAIN {statement}"))
        assert "Index Cond" in plan
        assert "Seq Scan" not in plan


def test_a_large_first_run_does_not_make_the_next_take_its_days_as_changed(tmp_path):
    """The first run counts numbers on a coarser grid than a night does, and rounds some ends."""

    def night(days, x="n % 1000"):
        rows = duckdb.sql(
            f"SELECT n, {x} AS x, TIMESTAMP '2024-01-01' + INTERVAL (n // 2000) DAY"
            " + INTERVAL (sqrt(n % 2000 / 2000) * 86399) SECOND AS at"
            ", CASE WHEN n % 2000 = 0 THEN 1234567 ELSE n % 1990 * 97 END AS cents"
            f" FROM range({days * 2000}) AS t(n)"
        )
        sqlimp.monitor(rows.df(), time="at", history=tmp_path / "history.json")
        return json.loads((tmp_path / "history.json").read_text())["loads"].get("lateness", 0)

    assert night(60) == night(61) == 0
    assert night(61, "CASE WHEN n // 2000 = 57 THEN n % 1000 + 50 ELSE n % 1000 END") == 3


def test_keys_that_are_counted_in_turns_give_the_same_history(tmp_path, monkeypatch, capsys):
    rows = duckdb.sql(
        "SELECT DATE '2024-01-01' + CAST(n // 400 AS INT) AS day,"
        " CASE WHEN n % 400 = 0 THEN NULL WHEN n % 400 < 6 THEN 'none' ELSE 'k' || n END AS key"
        " FROM range(32 * 400) AS t(n)"
    ).df()
    monkeypatch.setattr(plans, "_SMALL_TABLE", 0)
    periods = []
    for groups, turns in ((len(rows), 0), (len(rows) // 2, 2)):
        monkeypatch.setattr(plans, "_GROUPS_IN_A_TURN", groups)
        history = tmp_path / f"{turns}.json"
        result = sqlimp.monitor(rows, time="day", history=history, show_sql=True)
        assert capsys.readouterr().err.count(") % 2 = ") == turns
        periods.append(json.loads(history.read_text())["periods"])
    assert periods[0] == periods[1]
    [missing] = [v.figure for v in result.periods[-1].verdicts if v.rule == "nulls"]
    assert missing == 1 / 400


@pytest.mark.parametrize(
    ("key", "repeats", "commonest", "turns"),
    [
        ("n", 0, 1, 0),
        ("CASE WHEN n >= 20000 THEN 3 * n END", 0, 1, 0),
        ("n * 1000003", 0, 1, 2),  # too sparse for a set of bits
        ("CASE WHEN n = 7 THEN 100000 ELSE n END", 1, 2, 2),
        ("n // 2 * 2", 60_000, 2, 2),
        ("CASE WHEN n % 10 = 0 THEN -1 ELSE n END", 11_999, 12_000, 2),
    ],
)
def test_the_repeats_of_a_long_key_are_exact(
    key, repeats, commonest, turns, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(plans, "_SMALL_TABLE", 0)
    monkeypatch.setattr(plans, "_GROUPS_IN_A_TURN", 60_000)
    rows = duckdb.sql(f"SELECT {key} AS key FROM range(120000) AS t(n)").to_arrow_table()
    history = tmp_path / "history.json"
    sqlimp.monitor(rows, period="2024-01-01", history=history, show_sql=True)
    assert capsys.readouterr().err.count(") % 2 = ") == turns
    [period] = json.loads(history.read_text())["periods"].values()
    stored, known = period["columns"]["key"], len(rows) - rows["key"].null_count
    assert stored["repeats"] == pytest.approx(repeats / known)
    assert stored["commonest"] == pytest.approx(commonest / known, abs=1e-6)
