"""A pattern in `--table`, for all the tables of a schema."""

import re
import shlex

import duckdb
import pyarrow as pa
import pytest
import servers
from made_up_days import date, failures, span
from support import refusal, run

import sqlimp
from sqlimp.common.settings import Settings
from sqlimp.quality.every import Every
from sqlimp.sources.open_source import tables_matching
from sqlimp.sources.table_patterns import TablePattern


def change(statements):
    with duckdb.connect("db.duckdb") as connection:
        connection.register("made", span(0, 3)[["at", "channel"]])
        connection.execute(statements)


@pytest.fixture(autouse=True)
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    change(
        """CREATE SCHEMA shop; CREATE TABLE shop.orders AS FROM made;
        CREATE TABLE shop."Sales channels" AS SELECT DISTINCT channel FROM made;
        CREATE TABLE other AS FROM made"""
    )


def night(table="shop.*", **options):
    return sqlimp.monitor("db.duckdb", table=table, history="state/", **options)


def test_each_table_is_watched_by_its_own_time():
    result = night()
    assert {name: each.time for name, each in result.tables.items()} == {
        "shop.orders": "at",
        'shop."Sales channels"': None,
    }
    assert result.passed
    assert [*night("*").tables] == [*night("OT?ER").tables] == ["other"]
    assert [*night("main.*").tables] == ["main.other"]


def test_time_is_for_the_tables_that_have_it():
    assert [each.time for each in night(time="at").tables.values()] == [None, "at"]


def test_a_new_table_is_reported_once_and_an_empty_one_is_no_fault():
    night()
    change("CREATE TABLE shop.returns AS FROM made; CREATE TABLE shop.later AS FROM made LIMIT 0")
    result = night()
    assert result.passed
    assert [name for name, each in result.tables.items() if each.is_new] == ["shop.returns"]
    assert "shop.later: it has no rows yet" in result.render()
    assert not any(each.is_new for each in night().tables.values())


def test_a_vanished_table_fails_until_the_printed_command_accepts_that():
    night()
    change("DROP TABLE shop.orders")
    for _ in range(2):
        [verdict] = night().tables["shop.orders"].verdicts
        assert (verdict.status, verdict.summary) == ("fail", "The table has gone.")
    accepting = shlex.split(re.search(r"--table .* --accept \w+", verdict.advice)[0])
    command = ["monitor", "db.duckdb", "--table", "shop.*", "--history", "state/"]
    said = run(*command, *accepting, cwd=".").stdout
    assert said.startswith("PASS: the table has gone, which was accepted")
    assert [*night().tables] == ['shop."Sales channels"']
    change("CREATE TABLE shop.orders AS FROM made")
    assert night().passed
    change("DROP TABLE shop.orders")
    assert not night().passed


@pytest.fixture
def on_day(monkeypatch):
    def run_on(number, table):
        monkeypatch.setattr(Every, "now", lambda *_: date(number).to_pydatetime())
        return night(table)

    return run_on


def test_a_snapshot_that_is_emptied_fails_until_it_has_rows_again(on_day):
    change("CREATE TABLE lands AS SELECT 'fr' AS land, DATE '2020-01-01' AS created_at")
    on_day(5, "lands")
    change("ALTER TABLE lands RENAME TO kept; CREATE TABLE lands AS FROM kept LIMIT 0")
    assert failures(on_day(6, "lands")) == {(None, "rows")}
    assert not on_day(7, "lands").passed
    change("INSERT INTO lands FROM kept")
    assert on_day(8, "lands").passed


def test_a_snapshot_that_gains_a_few_rows_a_day_may_gain_none(on_day):
    change("CREATE TABLE users AS SELECT 'a' AS plan FROM range(100)")
    passed = []
    for number, gain in enumerate([0, 3, 2, 0, 0]):
        change(f"INSERT INTO users SELECT 'a' FROM range({gain})")
        passed.append(on_day(number, "users").passed)
    assert passed == [True, True, True, True, False]


def test_a_renamed_time_column_can_be_followed():
    night()
    change('ALTER TABLE shop.orders RENAME "at" TO sold')
    said = night().tables["shop.orders"].error
    assert "'at' has gone" in said
    assert "--table shop.orders --time" in said
    night("shop.orders", time="sold")
    assert night().tables["shop.orders"].time == "sold"


def test_snapshots_and_days_are_never_mixed_in_one_history():
    night("other", time="none")
    result = night("other", time="at")
    assert [period.row_count for period in result.periods] == [300] * 3
    with pytest.raises(sqlimp.SqlimpError, match="cannot hold a snapshot"):
        night("other", time="none")


def test_an_unclear_table_is_settled_by_one_run_of_its_own():
    change('CREATE TABLE shop.stays AS SELECT *, "at" - INTERVAL 20 DAY AS booked FROM made')
    assert "--table shop.stays --time" in night().tables["shop.stays"].error
    night("shop.stays", time="none")
    assert night().passed


def test_rules_include_exclude_and_set_one_table_apart(tmp_path):
    (tmp_path / "rules.toml").write_text(
        """source = "db.duckdb"
        history = "state/"
        include_tables = ["shop.*", "*"]
        exclude_tables = ["shop.sales*"]
        [[tables]]
        table = "shop.orders"
        time = "none"
        """
    )
    tables = sqlimp.monitor(rules="rules.toml").to_dict()["tables"]
    assert {each["name"]: each["time"] for each in tables} == {"shop.orders": None, "other": "at"}
    assert [*sqlimp.monitor(rules="rules.toml", table="other").tables] == ["other"]
    assert [*sqlimp.monitor(rules="rules.toml", table="shop.*").tables] == ["shop.orders"]


@pytest.mark.parametrize(
    ("table", "history", "said"),
    [("shp.*", "state/", "No table matches 'shp.*'"), ("shop.*", "h.json", "a folder")],
)
def test_refusals(table, history, said):
    assert said in refusal("monitor", "db.duckdb", "--table", table, "--history", history, cwd=".")


@pytest.mark.parametrize("engine", servers.ENGINES)
def test_every_engine_lists_tables_that_it_can_then_read(databases, engine):
    database = databases(engine)
    database.load(pa.table({"x": [1, 2]}), "listed_a")
    [name] = tables_matching(database.source, Settings(), TablePattern("LISTED_?"))
    assert sqlimp.profile(database.source, table=name).row_count == 2


def test_postgres_lists_a_partitioned_table_once(postgres):
    postgres.rows(
        """CREATE SCHEMA parted; CREATE TABLE parted."Events" (n int) PARTITION BY RANGE (n);
        CREATE TABLE parted.events_1 PARTITION OF parted."Events" DEFAULT;
        CREATE MATERIALIZED VIEW parted.totals AS SELECT 1 AS n;
        GRANT SELECT ON ALL TABLES IN SCHEMA parted TO PUBLIC"""
    )
    found = tables_matching(postgres.source, Settings(), TablePattern("parted.*"))
    assert found == ['parted."Events"', "parted.totals"]
