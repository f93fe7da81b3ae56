"""Each place that can keep histories: a file, a folder, S3, SQLite and PostgreSQL."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime

import pyarrow as pa
import pytest
from made_up_days import blanked, failures, label, orders
from servers import PASSWORD, free_port
from support import ROOT

import sqlimp
from sqlimp.quality.period import Period
from sqlimp.quality.stored.history import History
from sqlimp.quality.stored.in_database import InSQLite
from sqlimp.quality.stored.locations import open_store

KINDS = ["file", "folder", "s3", "sqlite", "postgres"]


@pytest.fixture
def place(request, tmp_path):
    if request.param == "s3":
        return f"{request.getfixturevalue('bucket')[0]}/state"
    if request.param == "postgres":
        database, user = request.getfixturevalue("postgres"), f"u{uuid.uuid4().hex}"
        database.rows(f"CREATE USER {user} PASSWORD '{PASSWORD}'")
        database.rows(f"CREATE SCHEMA AUTHORIZATION {user}")
        return database.source.replace("reader", user)
    forms = {"file": "{}/state.json", "folder": "{}/state/", "sqlite": "sqlite:///{}/state.db"}
    return forms[request.param].format(tmp_path)


def selected(place, statement):
    if place.startswith("sqlite"):
        connection = sqlite3.connect(place.removeprefix("sqlite:///"))
    else:
        import psycopg

        connection = psycopg.connect(place.replace(f":{PASSWORD}", ""), password=PASSWORD)
    with closing(connection):
        return connection.execute(statement).fetchall()


def adding(number):
    def change(draft):
        draft.history = draft.history or History(period_length="day")
        draft.history.periods[number] = Period(0, number=number)

    return change


def day(number):
    return orders(number, 90)[["at", "amount"]]


@pytest.mark.parametrize("place", KINDS[1:], indirect=True)
def test_tables_are_kept_apart_whatever_their_names(place):
    store, names = open_store(place), ["shop.orders", "../up", "a/b", "a%2Fb", "it's ?", "订单"]
    assert store.names() == []
    for number, name in enumerate(names):
        store.update(name, adding(number))
    assert store.names() == sorted(names)
    assert [[*store.load(name).periods] for name in names] == [[k] for k in range(len(names))]
    assert store.load("other") is None


@pytest.mark.parametrize("place", KINDS, indirect=True)
def test_two_runners_at_once_lose_nothing(place):
    """The second starts while the first is at work: on a new history, then on one that is there."""
    first, second = open_store(place), open_store(place)
    for number in (0, 2):
        with ThreadPoolExecutor() as pool:
            other = []

            def slowly(draft, number=number, other=other, pool=pool):
                if not other:
                    done = threading.Event()
                    other.append(pool.submit(second.update, "t", adding(number + 1)))
                    other[0].add_done_callback(lambda _: done.set())
                    done.wait(60 if "://" in place else 0.1)  # on a disk, it waits for this one
                adding(number)(draft)

            first.update("t", slowly)
        other[0].result()
    assert sorted(first.load("t").periods) == [0, 1, 2, 3]


KILLED_WHILE_SAVING = """
import os, signal, sys
from sqlimp.quality.stored.locations import open_store
from sqlimp.quality.stored.verdict_rows import VerdictRows

def die(*_, **__):
    os.kill(os.getpid(), signal.SIGKILL)

def change(draft):
    draft.history.periods.clear()
    draft.verdicts.append(VerdictRows("2024-01-02 00:00:00", 0, []))

os.fsync = VerdictRows.rows = die  # after the history is written and the old verdicts are deleted
store = open_store(sys.argv[1])
if sys.argv[1].startswith("s3"):
    store._client.meta.events.register("before-send.s3.PutObject", die)
store.update("t", change)
"""


@pytest.mark.skipif(os.name != "posix", reason="it needs Unix's signals")
@pytest.mark.parametrize("place", KINDS, indirect=True)
def test_a_crash_loses_nothing_and_holds_up_no_later_run(place):
    def night(number, rows):
        return sqlimp.monitor(rows, period=label(number), history=place, name="t", timeout=60)

    night(0, day(0))
    night(1, day(1))
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_SAVING, place], cwd=ROOT)
    assert killed.returncode == -signal.SIGKILL
    assert ("amount", "nulls") in failures(night(2, blanked(day(2))))
    assert len(open_store(place).load("t").periods) == 3
    if place.startswith(("sqlite", "postgres")):
        assert selected(place, "SELECT count(DISTINCT period) FROM sqlimp_verdicts") == [(3,)]


@pytest.mark.parametrize("place", ["sqlite"], indirect=True)
def test_an_overtaken_run_counts_again_unless_its_source_is_spent(place, monkeypatch):
    write, rivals = InSQLite._write, []

    def after_a_rival(*arguments):
        if rivals:
            sqlimp.monitor(day(0), period=label(rivals.pop()), history=place, name="t")
        return write(*arguments)

    monkeypatch.setattr(InSQLite, "_write", after_a_rival)
    rivals.append(0)
    assert sqlimp.monitor(day(1), period=label(1), history=place, name="t").checked
    rivals.append(2)
    with pytest.raises(sqlimp.SqlimpError, match="Run this one again"):
        sqlimp.monitor(pa.table(day(3)).to_reader(), period=label(3), history=place, name="t")
    assert [each.row_count for each in open_store(place).load("t").periods.values()] == [90] * 3


@pytest.mark.parametrize("place", ["sqlite", "postgres"], indirect=True)
def test_a_file_moves_into_a_database_where_verdicts_are_rows(place, tmp_path, monkeypatch):
    file = tmp_path / "old.json"
    sqlimp.monitor(day(0), period=label(0), history=file)
    sqlimp.monitor(blanked(day(1)), period=label(1), history=file)
    before = file.read_bytes()
    monkeypatch.setenv("STATE", place)
    options = {"period": label(2), "history": "env:STATE", "history_from": file, "name": "shop"}
    nulls = (
        "SELECT table_name, period, row_count, status, figure FROM sqlimp_verdicts"
        " WHERE check_name = 'nulls' AND column_name = 'amount' ORDER BY period"
    )
    for rows, status, share in [(blanked(day(2)), "fail", 1 / 3), (day(2), "pass", 0)]:
        sqlimp.monitor(rows, **options)
        found = [(t, datetime.fromisoformat(str(p)), *r) for t, p, *r in selected(place, nulls)]
        assert found == [
            ("shop", datetime(2024, 1, 2), 90, "fail", pytest.approx(1 / 3)),
            ("shop", datetime(2024, 1, 3), 90, status, pytest.approx(share)),
        ]
    assert file.read_bytes() == before
    listing = "SELECT name FROM sqlite_master WHERE type = 'table'"
    if place.startswith("postgres"):
        listing = "SELECT tablename FROM pg_tables WHERE tableowner = current_user"
    assert sorted(selected(place, listing)) == [("sqlimp_histories",), ("sqlimp_verdicts",)]


@pytest.mark.parametrize("place", ["sqlite"], indirect=True)
def test_version_1_moves_in_and_a_later_version_is_refused(place, tmp_path):
    old = shutil.copy(ROOT / "tests" / "stored" / "history-1.json", tmp_path)
    store = open_store(place)
    store.update("t", lambda draft: setattr(draft, "history", open_store(old).load("")))
    with open(old, encoding="utf-8") as file:
        rows = [each["row_count"] for each in json.load(file)["periods"]]
    assert [each.row_count for each in store.load("t").periods.values()] == rows
    with closing(sqlite3.connect(store.path, isolation_level=None)) as connection:
        connection.execute("UPDATE sqlimp_histories SET version = 2")
    with pytest.raises(sqlimp.SqlimpError, match="newer sqlimp"):
        store.load("t")


def test_a_table_needs_a_name_that_lasts(tmp_path, parquet):
    folder = f"{tmp_path}/state/"
    for name in ("orders-2024-01-01.parquet", "orders.parquet"):
        parquet(day(0), name)
    options = {"period": label(0), "history": folder}
    with pytest.raises(sqlimp.SqlimpError, match="--name"):
        sqlimp.monitor(tmp_path / "orders-2024-01-01.parquet", **options)
    with pytest.raises(sqlimp.SqlimpError, match="--history-from"):
        sqlimp.monitor(tmp_path / "orders.parquet", history_from=tmp_path / "no.json", **options)
    sqlimp.monitor(tmp_path / "orders.parquet", **options)
    assert open_store(folder).names() == ["orders.parquet"]


@pytest.mark.parametrize(
    "place",
    [
        "postgresql://me:hunter2@127.0.0.1:{port}/state",
        "postgresql://127.0.0.1:{port}/state?password=hunter2",
        "postgresql:/me:hunter2@127.0.0.1/state",
        "mysql://me:hunter2@127.0.0.1/state",
        "s3://me:hunter2@bucket/state",
        "host=127.0.0.1 password=hunter2",
    ],
)
def test_no_password_is_shown_or_saved(place, tmp_path, monkeypatch, parquet):
    source = parquet(day(0))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STATE", place := place.format(port=free_port()))
    for given in (place, "env:STATE"):
        with pytest.raises(sqlimp.SqlimpError) as refused:
            sqlimp.monitor(source, time="at", history=given, report="r.json")
        assert (
            "hunter2" not in f"{refused.value} {(tmp_path / 'r.json').read_text()} {os.listdir()}"
        )
