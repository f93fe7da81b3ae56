"""What a history remembers of its runs, and how alarms are accepted."""

import json
import os
import re
import shlex
import shutil
import subprocess

import numpy as np
import pandas
import pytest
from made_up_days import blanked, failures, label, orders, span
from support import SQLIMP, refusal, run

import sqlimp
from sqlimp.quality.reports import files

DAYS = 16


@pytest.fixture(scope="module")
def past(tmp_path_factory):
    path = tmp_path_factory.mktemp("state") / "history.json"
    sqlimp.monitor(span(0, DAYS), time="at", history=path)
    return path


@pytest.fixture
def history(past, tmp_path):
    return shutil.copy(past, tmp_path / "history.json")


def with_faults(*columns, then=0):
    bad = orders(DAYS)
    for column in columns:
        bad = blanked(bad, column)
    return pandas.concat([span(0, DAYS), bad, *map(orders, range(DAYS + 1, DAYS + 1 + then))])


def test_a_retry_repeats_the_result_and_the_next_night_does_not(history):
    def passes(then):
        return sqlimp.monitor(with_faults("amount", then=then), time="at", history=history).passed

    assert [passes(1), passes(1), passes(2), passes(2)] == [False, False, True, True]


def test_an_alarm_that_could_not_be_reported_comes_again(history, tmp_path, monkeypatch):
    options = {"time": "at", "history": history, "report": tmp_path / "report.xml"}
    with monkeypatch.context() as patch:

        def no_room(*_):
            raise sqlimp.SqlimpError("No space left on device.")

        patch.setattr(files.ReportFiles, "write", no_room)
        with pytest.raises(sqlimp.SqlimpError):
            sqlimp.monitor(with_faults("amount"), **options)
    assert not sqlimp.monitor(with_faults("amount", then=1), **options).passed
    assert sqlimp.monitor(with_faults("amount", then=2), **options).passed


def advice_on(column, result):
    [advice] = (
        v.advice for v in result.periods[-1].verdicts if (v.column, v.status) == (column, "fail")
    )
    return advice


def test_the_printed_command_and_rule_each_accept_one_alarm(history, tmp_path):
    table, other = with_faults("amount", "channel"), {("channel", "nulls")}
    advice = advice_on("amount", sqlimp.monitor(table, time="at", history=history))
    command, rule = re.search(r"run again with (.*), or add a rule with (.*)\.", advice).groups()
    (rules := tmp_path / "rules.toml").write_text(f"rules = [{{{rule.replace(' and ', ', ')}}}]")
    copy = shutil.copy(history, tmp_path / "copy.json")
    assert failures(sqlimp.monitor(table, time="at", history=copy, rules=rules)) == other
    option, accepted = shlex.split(command)
    assert option == "--accept"
    assert failures(sqlimp.monitor(table, time="at", history=history, accept=accepted)) == other


@pytest.fixture
def two_tables(past, tmp_path):
    for name in "ab":
        with_faults("amount").to_parquet(tmp_path / f"{name}.parquet")
        shutil.copy(past, tmp_path / f"{name}.json")
    entries = (
        f'[[tables]]\nname = "{n}"\nsource = "{n}.parquet"\nhistory = "{n}.json"\n' for n in "ab"
    )
    (rules := tmp_path / "rules.toml").write_text('time = "at"\n' + "".join(entries))
    return rules


def test_an_acceptance_is_for_one_table(two_tables, tmp_path):
    def passed(*arguments):
        done = run("monitor", "--rules", two_tables, "--format", "json", *arguments)
        return {each["name"]: each["passed"] for each in json.loads(done.stdout)["tables"]}

    assert passed() == {"a": False, "b": False}
    assert "--table a" in refusal("monitor", "--rules", two_tables, "--accept", label(DAYS))
    untouched = (tmp_path / "b.json").read_bytes()
    assert passed("--table", "a", "--accept", label(DAYS)) == {"a": True}
    assert (tmp_path / "b.json").read_bytes() == untouched
    assert passed() == {"a": True, "b": False}


def test_a_history_refuses_other_rows(history, tmp_path):
    table = span(0, DAYS + 1).assign(sent=lambda rows: rows["at"])
    others = [
        (table, {"time": "sent"}, "--time at"),
        (table, {"time": "at", "where": "region = 'west'"}, "--where"),
        (table[["at"]].assign(x=1, y=2), {"time": "at"}, "other columns"),
    ]
    before = history.read_bytes()
    for source, options, words in others:
        with pytest.raises(sqlimp.SqlimpError, match=words):
            sqlimp.monitor(source, history=history, **options)
    assert history.read_bytes() == before


def places(data, path=()):
    own = (
        data.items()
        if isinstance(data, dict)
        else enumerate(data[:2])
        if isinstance(data, list)
        else ()
    )
    for key, inner in own:
        yield (*path, key)
        yield from places(inner, (*path, key))


def test_a_damaged_history_gets_one_line_or_does_no_harm(tmp_path):
    path, random = tmp_path / "history.json", np.random.default_rng(0)
    sqlimp.monitor(blanked(span(0, 3)), time="at", history=path)
    text, refused = path.read_text(), 0
    found = [*places(json.loads(text))]
    for position in random.choice(len(found), 60, replace=False):
        data = holder = json.loads(text)
        *parents, key = found[position]
        for parent in parents:
            holder = holder[parent]
        holder[key] = [None, "x", -1, [], {}, [[1]], 1e300][random.integers(7)]
        path.write_text(json.dumps(data))
        try:
            sqlimp.monitor(orders(3, 40), period=label(3), history=path)
        except sqlimp.SqlimpError as error:
            refused += "\n" not in str(error)
    assert refused > 30


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no device that is full")
def test_an_alarm_that_could_not_be_printed_is_raised_again(history, parquet):
    command = [*SQLIMP, "monitor", parquet(with_faults("amount")), "--history", history]
    with open("/dev/full", "w") as full:
        assert subprocess.run(command, stdout=full, stderr=subprocess.DEVNULL).returncode == 2
    assert not sqlimp.monitor(with_faults("amount", then=1), history=history).passed


def test_one_source_does_not_stand_for_every_table_of_the_rules(tmp_path, parquet):
    entries = (f'[[tables]]\nsource = "{n}.parquet"\nhistory = "{n}.json"\n' for n in "ab")
    (tmp_path / "rules.toml").write_text("".join(entries))
    source = parquet(orders(0), "a.parquet")
    assert "--table" in refusal("monitor", source, "--rules", tmp_path / "rules.toml")
    assert not (tmp_path / "b.json").exists()
