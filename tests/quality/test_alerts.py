"""--notify, against a server of the test's own."""

import json
import logging
import shutil
import sqlite3
import threading
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas
import pytest
from made_up_days import blanked, label, orders

import sqlimp
from sqlimp.quality.alerts import outbox
from sqlimp.quality.alerts.destinations import Destination

pytest.importorskip("apprise")
TOKEN = "t0ken-of-ours"


class Inbox(ThreadingHTTPServer):
    """It takes what is posted, except on the paths that are `down`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Posting)
        self.posted, self.down, self.meanwhile = [], set(), []

    def url(self, path="a", scheme="json"):
        return f"{scheme}://127.0.0.1:{self.server_port}/{path}/{TOKEN}"

    def take(self):
        taken, self.posted = self.posted, []
        return taken


class Posting(BaseHTTPRequestHandler):
    def do_POST(self):
        body, path = self.rfile.read(int(self.headers["Content-Length"])), self.path.split("/")[1]
        while self.server.meanwhile:
            self.server.meanwhile.pop()()
        if path not in self.server.down:
            self.server.posted.append(json.loads(body) | {"to": path})
        self.send_response(503 if path in self.server.down else 200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def inbox():
    with Inbox() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def day(number, *faults):
    rows = orders(number, 90)[["at", "amount", "channel"]]
    for column in faults:
        rows = blanked(rows, column)
    return rows


@pytest.fixture(scope="module")
def past(tmp_path_factory):
    path = tmp_path_factory.mktemp("alerts") / "history.json"
    for number in (0, 1):
        sqlimp.monitor(day(number), period=label(number), history=path)
    return path


@pytest.fixture
def night(past, tmp_path, inbox):
    history = shutil.copy(past, tmp_path)

    def run(number, *faults, rows=None, **options):
        options = {"history": history, "name": "orders", "notify": inbox.url(), **options}
        rows = day(number, *faults) if rows is None else rows
        return sqlimp.monitor(rows, period=label(number), **options)

    return run


def test_a_fault_is_told_when_it_begins_and_when_it_ends(night, inbox):
    night(2, "amount")
    [opened] = inbox.take()
    assert (opened["title"], opened["type"]) == ("sqlimp: 1 new fault in orders", "failure")
    assert "FAIL orders: amount: nulls, failing since 2024-01-03." in opened["message"]
    assert "missing in 33.3% of rows" in opened["message"]
    assert "--accept 2024-01-03:amount" in opened["message"]
    assert not night(2, "amount").passed
    assert not night(3, "amount").passed
    assert inbox.take() == []
    night(4, "amount", "channel")
    [second] = inbox.take()
    assert "channel: nulls" in second["message"]
    assert "amount: nulls" not in second["message"]
    night(4, "amount", "channel", accept=f"{label(4)}:channel")
    night(5, "channel")
    accepted, ended = inbox.take()
    assert (accepted["type"], ended["type"]) == ("info", "success")
    assert "channel was accepted" in accepted["message"]
    assert "amount passes again in 2024-01-06, after failing since 2024-01-03" in ended["message"]


def test_the_accepted_loss_of_a_column_is_not_called_a_pass(night, inbox):
    rows = day(2).drop(columns="channel")
    night(2, rows=rows)
    night(2, rows=rows, accept=f"{label(2)}:channel")
    assert "channel was accepted" in inbox.take()[-1]["message"]


def test_a_fault_that_came_and_went_between_runs_is_told_once(past, inbox, tmp_path):
    table = pandas.concat([day(0), day(1), day(2, "amount"), day(3, "amount"), day(4)])
    shutil.copy(past, tmp_path)
    for _ in range(2):
        sqlimp.monitor(table, time="at", history=tmp_path / "history.json", notify=inbox.url())
    [told] = inbox.take()
    assert told["message"].count("FAIL") == 1
    assert "failed in 2024-01-03, but not in 2024-01-05" in told["message"]


def test_an_empty_day_does_not_end_a_fault(night, inbox):
    night(2, "amount")
    night(3, rows=day(3)[:0], fail_on="warn")  # so young a history only warns of it
    night(4, "amount")
    opened, empty, filled = (each["message"] for each in inbox.take())
    assert "amount" in opened
    assert empty.startswith("FAIL orders: the table: rows")
    assert filled.startswith("OK orders: the table passes again")
    assert "amount" not in empty + filled


def test_a_failed_delivery_is_made_at_the_next_run_and_hides_nothing(night, inbox, tmp_path):
    options = {"notify": [inbox.url("a"), inbox.url("b")], "report": tmp_path / "report.json"}
    inbox.down = {"b"}
    logging.disable()  # as the command does
    try:
        result = night(2, "amount", **options)
    finally:
        logging.disable(logging.NOTSET)
    assert not result.passed
    assert "HTTP status 503" in result.notes[-1]
    assert [each["to"] for each in inbox.take()] == ["a"]
    saved = "".join(path.read_text() for path in tmp_path.iterdir())
    assert TOKEN not in saved + result.render("json")
    inbox.down = set()
    night(3, **options)
    assert [(each["to"], "FAIL" in each["message"]) for each in inbox.take()] == [
        ("a", False),
        ("b", True),
    ]
    night(3, **options)
    assert inbox.take() == []


def test_two_runners_send_one_message(night, inbox):
    inbox.meanwhile.append(lambda: night(2, "amount"))
    night(2, "amount")
    assert len(inbox.take()) == 1


def test_news_outlives_a_run_that_died_while_sending(night, inbox, monkeypatch):
    with monkeypatch.context() as dead:
        dead.setattr(Destination, "send", lambda *_: None)
        dead.setattr(outbox.Outbox, "_settle", lambda *_: [])
        night(2, "amount")
    monkeypatch.setattr(outbox, "time", lambda: time.time() + 600)
    night(2, "amount")
    assert len(inbox.take()) == 1


def test_many_tables_make_one_message_and_an_error_is_told_once(past, inbox, tmp_path, monkeypatch):
    monkeypatch.setenv("CHAT", inbox.url())
    (tmp_path / "state").mkdir()
    shutil.copy(past, tmp_path / "state" / "a.history.json")
    day(2, "amount").to_parquet(tmp_path / "a.parquet")
    tables = "".join(f'[[tables]]\nname = "{n}"\nsource = "{n}.parquet"\n' for n in "ab")
    rules, top = tmp_path / "rules.toml", 'history = "state/"\nnotify = "env:CHAT"\n'
    rules.write_text(top + tables)
    for _ in range(2):
        sqlimp.monitor(rules=rules, period=label(2))
    [told] = inbox.take()
    assert told["title"] == "sqlimp: 2 new faults in 2 tables"
    assert "FAIL b: could not be checked" in told["message"]
    rules.write_text(f"{top}misspelt = 1\n{tables}")
    for _ in range(2):
        with pytest.raises(sqlimp.SqlimpError):
            sqlimp.monitor(rules=rules, period=label(2))
    [told] = inbox.take()
    assert "No key 'misspelt'" in told["message"]
    rules.write_text(top + tables)
    day(2).to_parquet(tmp_path / "b.parquet")
    sqlimp.monitor(rules=rules, period=label(2))
    [told] = inbox.take()
    assert "rules.toml, b: can be checked again" in told["message"]


def test_a_vanished_table_is_a_fault_and_one_acceptance_is_no_all_clear(inbox, tmp_path):
    def run(table, **options):
        options |= {"history": f"{tmp_path}/state/", "notify": inbox.url()}
        sqlimp.monitor(tmp_path / "shop.db", table=table, **options)
        return [(each["type"], each["message"]) for each in inbox.take()]

    with closing(sqlite3.connect(tmp_path / "shop.db")) as shop:
        shop.executescript("".join(f"CREATE TABLE {n} AS SELECT 1 AS x;" for n in "abc"))
        assert run("*") == []
        shop.executescript("DROP TABLE a; DROP TABLE b")
    [(kind, message)] = run("*")
    assert (kind, message.count("The table has gone.")) == ("failure", 2)
    [(kind, message)] = run("a", accept="today")
    assert (kind, "Still open: 1 fault." in message) == ("info", True)
    assert [kind for kind, _ in run("b", accept="today")] == ["success"]
    assert run("*") == []


def test_users_text_stays_text(night, inbox):
    urls = [f"{inbox.url()}?format={format}" for format in ("html", "markdown")]
    night(2, "amount", name="<b>[x](y) @everyone\x1b", notify=urls)
    html, markdown = inbox.take()
    assert html["title"] == "sqlimp: 1 new fault"
    assert "&lt;b&gt;" in html["message"]
    assert r"\[x\]\(y\)" in markdown["message"]
    assert not any(text in html["message"] for text in ("<b>", "@everyone", "\x1b"))


@pytest.mark.parametrize("url", [f"nothing://{TOKEN}", TOKEN, "env:SQLIMP_TEST_UNSET"])
def test_a_url_that_cannot_work_is_refused_unshown(night, url):
    with pytest.raises(sqlimp.SqlimpError, match=r"Apprise cannot|is not set") as refused:
        night(2, notify=url)
    assert TOKEN not in str(refused.value)
