"""Faults that `check` must find, where it says they are, and its reports on several tables."""

import csv
import io
import json
import sqlite3
from xml.etree import ElementTree

import numpy as np
import pandas
import pytest
from support import refusal, run

import sqlimp
from sqlimp.common import names


def trips(seed, rows=2000):
    random = np.random.default_rng(seed)
    line = random.choice(["AA", "B6", "O'K", "UA", "WN"], rows)
    late = random.random(rows) < 0.5
    return pandas.DataFrame(
        {
            "id": np.arange(rows) + seed * rows,
            "at": pandas.Timestamp(2025, 1, 1 + seed) + pandas.to_timedelta(np.arange(rows), "s"),
            "line": line,
            "order": random.choice(["p", "q", "r"], rows),
            "miles": random.normal(np.where(line == "UA", 2000, 500), 50).round(),
            "wait": random.normal(20 + 5 * late, 3),
            "late": late,
        }
    )


@pytest.fixture(scope="module")
def baseline():
    return sqlimp.baseline(trips(0), "late")


def alarms(check):
    return {(v.column, v.rule): v for v in check.verdicts if v.status in ("fail", "warn")}


def damaged(column, rows, value):
    table = trips(1)
    return table.assign(**{column: table[column].mask(rows(table), value)})


def test_inverted_labels_fail_on_the_target(baseline):
    check = sqlimp.check(trips(1).assign(late=lambda t: ~t["late"]), baseline)
    assert not check.passed
    assert [*alarms(check)] == [("late", "direction")]


@pytest.mark.parametrize(
    ("column", "value", "rule"),
    [
        ("id", 0, "unique"),
        ("at", pandas.Timestamp(0), "dates"),
        ("order", None, "nulls"),
        ("order", "unknown", "drift"),
        ("wait", lambda minutes: minutes * 60, "drift"),
    ],
)
def test_a_fault_fails_and_is_located(baseline, column, value, rule):
    table = damaged(column, lambda t: t["line"] == "O'K", value)
    verdict = alarms(sqlimp.check(table, baseline))[column, rule]
    assert (verdict.status, verdict.where) == ("fail", "line = 'O''K'")
    assert verdict.figure > verdict.limit
    assert " of them where line = 'O''K'." in verdict.summary


@pytest.mark.parametrize("engine", ["frame", "sqlite"])
@pytest.mark.parametrize(
    "rows", [lambda t: t["order"] == "p", lambda t: t["miles"] > 1000, lambda t: t["miles"] < 450]
)
def test_where_selects_the_affected_rows(tmp_path, engine, rows):
    table = damaged("wait", rows, None).drop(columns=["at", "late"])
    baseline, source, options = sqlimp.baseline(trips(0)[table.columns]), table, {}
    if engine == "sqlite":
        source, options = sqlite3.connect(tmp_path / "t.db"), {"table": "t"}
        table.to_sql("t", source, index=False)
    where = alarms(sqlimp.check(source, baseline, **options))["wait", "nulls"].where
    inside = sqlimp.check(source, baseline, where=where, **options)
    assert inside.row_count == rows(table).sum()
    assert alarms(inside)["wait", "nulls"].figure == 1


def test_a_cause_is_preferred_to_a_column_that_broke_too(baseline):
    table = trips(1)
    table.loc[(table["line"] == "AA") & (table["id"] % 2 == 0), ["order", "wait"]] = None
    assert alarms(sqlimp.check(table, baseline))["order", "nulls"].where == "line = 'AA'"


def test_a_fault_in_every_kind_of_row_has_no_place(baseline):
    scattered = damaged("order", lambda t: t["id"] % 5 == 0, None)
    assert alarms(sqlimp.check(scattered, baseline))["order", "nulls"].where is None
    shifted = trips(1).assign(miles=lambda t: t["miles"] * 1.2)
    verdict = alarms(sqlimp.check(shifted, baseline))["miles", "drift"]
    before, after = (t["miles"].quantile(0.5, "lower") for t in (trips(0), shifted))
    assert verdict.where is None
    assert f"from {before:.4g} to {after:.4g}" in verdict.summary


@pytest.mark.parametrize("group_by", [None, "line"])
def test_a_place_hides_its_values(group_by):
    baseline = sqlimp.baseline(trips(0), hide_values=True, group_by=group_by)
    check = sqlimp.check(damaged("order", lambda t: t["line"] == "WN", None), baseline)
    assert ("order", "nulls") in alarms(check)
    assert "WN" not in check.render("json") + baseline.render("json")


def test_the_first_missing_values_warn(baseline):
    check = sqlimp.check(damaged("order", lambda t: t["id"] % 33 == 0, None), baseline)
    assert check.passed
    assert [(key, v.status) for key, v in alarms(check).items()] == [(("order", "nulls"), "warn")]


def test_a_rule_that_repeats_the_default_limit_still_sets_it(baseline, tmp_path):
    (rules := tmp_path / "rules.toml").write_text('[[rules]]\ncheck = "nulls"\nmax = 0.05')
    table = damaged("order", lambda t: t["id"] % 33 == 0, None)
    assert not alarms(sqlimp.check(table, baseline, rules=rules))


def test_ten_rows_cannot_tell(baseline):
    verdicts = sqlimp.check(trips(1)[:10], baseline).verdicts
    assert {v.status for v in verdicts if v.rule in ("nulls", "drift")} == {"skipped"}


def test_each_group_is_compared_with_itself(tmp_path):
    stored, table = tmp_path / "b.json", trips(1)
    sqlimp.baseline(trips(0), "late", group_by="line", output=stored)
    assert not alarms(sqlimp.check(table, stored))
    moved = alarms(sqlimp.check(damaged("miles", lambda t: t["line"] == "AA", 2000), stored))
    assert {(v.column, v.group, v.where) for v in moved.values()} == {
        ("miles", "AA", "line = 'AA'")
    }
    without = table[table["line"] != "WN"]
    [lost] = alarms(sqlimp.check(without, stored)).values()
    assert (lost.status, lost.column, lost.group) == ("fail", "line", "WN")
    assert sqlimp.check(table, stored, where="line <> 'WN'").passed
    assert [*alarms(sqlimp.check(table.drop(columns="line"), stored))] == [("line", "gone")]


@pytest.mark.parametrize("spelling", [("1", "0"), ("1.0", "0.0"), ("TRUE", "FALSE")])
@pytest.mark.parametrize("group_by", [None, "flag"])
def test_booleans_match_however_they_are_spelled(tmp_path, spelling, group_by):
    for name, (yes, no) in {"then": ("True", "False"), "now": spelling}.items():
        (tmp_path / f"{name}.csv").write_text("flag,x\n" + f"{yes},a\n{yes},a\n{no},b\n" * 50)
    baseline = sqlimp.baseline(tmp_path / "then.csv", group_by=group_by)
    for source in (tmp_path / "now.csv", pandas.read_csv(tmp_path / "now.csv")):
        assert not alarms(sqlimp.check(source, baseline))


def test_a_baseline_at_the_column_limit_is_checked(monkeypatch):
    monkeypatch.setattr(names, "MOST_COLUMNS", 6)
    baseline = sqlimp.baseline(trips(0), "late")
    assert [*alarms(sqlimp.check(trips(1).assign(more=1), baseline))] == [("more", "new")]


def test_one_broken_column_is_one_entry(baseline):
    check = sqlimp.check(trips(1).assign(wait=0.0), baseline)
    assert len(alarms(check)) > 1
    assert check.render().count("\nfail ") == 1
    assert ElementTree.fromstring(check.render("junit")).find("testsuite").get("failures") == "1"


@pytest.fixture
def folder(tmp_path, baseline):
    baseline.save(tmp_path / "b.json")
    trips(1).to_parquet(tmp_path / "good.parquet")
    trips(1).drop(columns="order").to_parquet(tmp_path / "bad.parquet")
    return tmp_path


@pytest.mark.parametrize(
    ("sources", "code"), [(["good"], 0), (["lost", "good"], 2), (["lost", "bad", "good"], 1)]
)
def test_several_tables_have_one_report_and_exit_code(folder, sources, code):
    tables = "".join(f'[[tables]]\nsource = "{s}.parquet"\nbaseline = "b.json"\n' for s in sources)
    (folder / "r.toml").write_text(
        'report = ["r.json", "r.xml", "r.csv", "r.md", "r.html"]\n'
        'rules = [{check = "drift", columns = "in_another_table", max = 1}]\n'
        f'{tables}[[tables]]\nsource = "x.csv"\ntime = "at"\nhistory = "h"\nsince = 2025-01-01\n'
    )
    done = run("check", "--rules", "r.toml", cwd=folder)
    assert done.returncode == code, done.stderr
    report = json.loads((folder / "r.json").read_text())
    assert [t["passed"] for t in report["tables"]] == [s == "good" for s in sources]
    assert len(ElementTree.parse(folder / "r.xml").findall("testsuite")) == len(sources)
    rows = csv.DictReader(io.StringIO((folder / "r.csv").read_text()))
    assert {row["source"] for row in rows} == {f"{s}.parquet" for s in sources}
    for suffix in ("xml", "csv", "md", "html"):
        text = (folder / f"r.{suffix}").read_text()
        time = report["run_at"][:16].replace("T", " ") if suffix == "html" else report["run_at"]
        assert all(fact in text for fact in ("good.parquet", "b.json", time))


def test_a_report_has_no_password_and_replaces_no_input(folder):
    rules = folder / "r.toml"
    rules.write_text('baseline = "b.json"\n[[tables]]\nsource = "nosuch://me:hunter2@db/shop"')
    assert "hunter2" not in sqlimp.check(rules=rules).render("json")
    assert "an input" in refusal("check", "--rules", rules, "--report", folder / "b.json")


def test_a_default_in_a_key_fails_however_large_the_table_is():
    baseline = sqlimp.baseline(pandas.DataFrame({"k": [f"k{n}" for n in range(1000)]}))
    today = pandas.DataFrame({"k": [f"k{n}" if n % 3 else "UNKNOWN" for n in range(60_000)]})
    assert alarms(sqlimp.check(today, baseline))["k", "unique"].figure == pytest.approx(1 / 3, 1e-4)


def graded(seed, names="abcde"):
    random = np.random.default_rng(seed)
    grade = random.choice(5, 1500, p=[0.9, 0.025, 0.025, 0.025, 0.025])
    columns = {f"x{k}": random.normal(3.0 * (grade * k % 5)) for k in (1, 2, 3)}
    return pandas.DataFrame(columns).assign(y=np.array([*names])[grade])


def test_a_lost_link_to_rare_classes_fails():
    today = graded(1).assign(x1=graded(2)["x1"])
    assert [*alarms(sqlimp.check(today, sqlimp.baseline(graded(0), "y")))] == [("x1", "signal")]


@pytest.mark.parametrize(("names", "rule"), [("ABCDE", "drift"), ("edcba", "direction")])
def test_classes_that_are_renamed_are_blamed_on_the_target(names, rule):
    found = alarms(sqlimp.check(graded(1, names), sqlimp.baseline(graded(0), "y")))
    assert (("y", rule) in found, {column for column, _ in found}) == (True, {"y"})


def test_a_bad_setting_stops_only_its_own_table(folder):
    table = '[[tables]]\nsource = "good.parquet"\nbaseline = "b.json"\n'
    (folder / "r.toml").write_text(f"{table}timeout = -1\n{table}")
    first, second = sqlimp.check(rules=folder / "r.toml").to_dict()["tables"]
    assert ("--timeout" in first["error"], second["passed"]) == (True, True)
