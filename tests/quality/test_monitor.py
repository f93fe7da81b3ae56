"""`monitor`, on made-up days whose faults are known."""

import json
import re
import shutil
import subprocess
from datetime import date, datetime, timedelta

import numpy as np
import pandas
import pyarrow as pa
import pytest
import servers
from support import ROOT, SQLIMP, refusal, run

import sqlimp

START = date(2023, 11, 20)  # a Monday. The 43rd day is New Year's.
DAYS = 42


def day(number, rows=None):
    random, at = np.random.default_rng(number), START + timedelta(number)
    rows = rows or int((150 if at.weekday() > 4 else 500) * random.uniform(0.93, 1.07))
    amount = random.lognormal(3 + random.normal(0, 0.05), 0.6, rows).round(2)
    return pandas.DataFrame(
        {
            "at": pandas.Timestamp(at) + pandas.to_timedelta(random.integers(0, 86_400, rows), "s"),
            "id": np.arange(rows) + 1000 * number,
            "code": [f"secret{number}-{k}" for k in range(rows)],
            "year": at.year,
            "month": f"{at:%b}",
            "day": at.day,
            "shop": random.choice(
                ["north", "south", "west", "kiosk"], rows, p=[0.4, 0.3, 0.2, 0.1]
            ),
            "amount": amount,
            "luck": random.normal(size=rows),
            "paid": np.where(np.log(amount) + random.normal(0, 0.5, rows) > 3, "yes", "no"),
        }
    )


def days(first, stop, change=lambda table: table):
    return pandas.concat([change(day(number)) for number in range(first, stop)], ignore_index=True)


def label(number):
    return str(START + timedelta(number))


def alarms(period, status="fail"):
    return {(v.column, v.rule) for v in period.verdicts if v.status == status}


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    path = tmp_path_factory.mktemp("monitor") / "history.json"
    return sqlimp.monitor(days(0, DAYS), time="at", history=path, target="paid"), path


@pytest.fixture
def history(first_run, tmp_path):
    return shutil.copy(first_run[1], tmp_path / "history.json")


def test_a_first_run_fills_the_history_and_learns_before_it_judges(first_run):
    result, path = first_run
    data = result.to_dict()
    assert [(p["period"], p["row_count"], p["passed"]) for p in data["periods"]] == [
        (label(n), len(day(n)), True) for n in range(DAYS)
    ]
    learned = [{v.status for v in p.verdicts if v.rule == "volume"} for p in result.periods]
    assert learned == [{"skipped"}] * 14 + [{"pass"}] * (DAYS - 14)
    [fourth] = (v for v in result.periods[3].verdicts if v.rule == "volume")
    assert fourth.summary == "It needs 14 earlier periods to learn from, and has 3."
    assert (data["passed"], data["scans"], data["history"]) == (True, 2, str(path))
    assert "secret" not in path.read_text()


def test_the_calendar_and_identifiers_raise_no_alarm(history):
    result = sqlimp.monitor(days(0, DAYS + 3), time="at", history=history)
    assert [p.period for p in result.periods] == [
        "2023-12-31",
        "2024-01-01",
        "2024-01-02",
        "2024-01-03",
    ]
    assert {v.status for p in result.periods for v in p.verdicts} <= {"pass", "skipped"}


FAULTS = {
    "half": (lambda d: d[::2], None, "volume"),
    "doubled": (lambda d: pandas.concat([d, d]), "code", "unique"),
    "nulls": (lambda d: d.assign(shop=d["shop"].mask(d.index < 12)), "shop", "nulls"),
    "cents": (lambda d: d.assign(amount=d["amount"] * 100), "amount", "drift"),
    "vanished": (lambda d: d[d["shop"] != "kiosk"], "shop", "values"),
    "appeared": (lambda d: d.assign(shop=d["shop"].mask(d.index < 40, "?")), "shop", "values"),
    "filled": (lambda d: d.assign(luck=d["luck"].mask(d.index < 130, 0)), "luck", "values"),
    "key": (lambda d: d.assign(id=d["id"].mask(d.index < 5, 0)), "id", "unique"),
    "year": (lambda d: d.assign(year=1970), "year", "values"),
    "shuffled": (lambda d: d.assign(amount=d["amount"].to_numpy()[::-1]), "amount", "signal"),
    "inverted": (
        lambda d: d.assign(paid=np.where(d["paid"] == "no", "yes", "no")),
        "paid",
        "direction",
    ),
    "leak": (
        lambda d: d.assign(luck=np.where(d["paid"] == "no", 1, -1) * d["luck"].abs()),
        "luck",
        "leak",
    ),
    "gone": (lambda d: d.drop(columns="luck"), "luck", "gone"),
    "kind": (lambda d: d.assign(luck="x"), "luck", "kind"),
    "empty": (lambda d: d[:0], None, "rows"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_one_nights_file_is_named(history, fault):
    damage, column, rule = FAULTS[fault]
    results = [sqlimp.monitor(damage(day(DAYS)), period=label(DAYS), history=history) for _ in "12"]
    assert results[0].periods == results[1].periods
    [period] = results[0].periods
    assert (column, rule) in alarms(period)
    assert {name for name, _ in alarms(period)} <= {
        column,
        *([None, "id"] * (fault == "doubled")),
        *["amount"] * (fault == "inverted"),
    }
    assert not results[0].passed


def test_repeats_in_whole_numbers_of_no_order_fail_only_if_they_are_many(tmp_path):
    random, history = np.random.default_rng(0), tmp_path / "history.json"
    volumes = random.integers(100, 900, 30)  # so uneven that a doubled day has a usual volume
    table = pandas.DataFrame({"at": np.repeat(pandas.date_range(START, periods=30), volumes)})
    table["ticket"] = random.integers(0, 2**40, len(table))
    assert sqlimp.monitor(table, time="at", history=history).passed
    night = pandas.DataFrame({"at": pandas.Timestamp(label(30))}, range(400))
    night["ticket"] = random.integers(0, 2**40, 400)
    for twice, failed, warned in ((0, 0, 0), (1, 0, 0), (30, 0, 1), (400, 1, 0)):
        loaded = pandas.concat([night, night[:twice]])
        [period] = sqlimp.monitor(loaded, period=label(30), history=history).periods
        assert (("ticket", "unique") in alarms(period)) == failed
        assert (("ticket", "unique") in alarms(period, "warn")) == warned
    assert [v.figure for v in period.verdicts if v.rule == "unique"] == [0.5]


@pytest.mark.parametrize("spell", [int, "c{}".format])
def test_a_much_larger_day_may_have_more_repeats_by_chance(tmp_path, spell):
    volumes = [300] * 29 + [9000]
    table = pandas.DataFrame({"at": np.repeat(pandas.date_range(START, periods=30), volumes)})
    table["drawn"] = [*map(spell, np.random.default_rng(0).integers(0, 15_000, len(table)))]
    last = sqlimp.monitor(table, time="at", history=tmp_path / "history.json").periods[-1]
    [unique] = (v for v in last.verdicts if v.rule == "unique")
    assert (unique.status, unique.figure) == ("pass", pytest.approx(0.25, abs=0.01))


def test_fickle_columns_do_not_hide_an_inverted_target(tmp_path):
    random = np.random.default_rng(5)

    def night(number, strengths):
        table = day(number, 1000)[["at", "amount", "paid"]]
        paid = table["paid"] == "yes"
        return table.assign(**{f"w{k}": random.normal(paid * s) for k, s in enumerate(strengths)})

    past = [night(number, random.uniform(0, 1, 4)) for number in range(28)]
    today = night(28, [0.3] * 4)
    today["paid"] = today["paid"].map({"yes": "no", "no": "yes"})
    table = pandas.concat([*past, today])
    result = sqlimp.monitor(table, time="at", history=tmp_path / "history.json", target="paid")
    assert ("paid", "direction") in alarms(result.periods[-1])


def test_a_fault_is_traced_to_its_rows(history, parquet):
    today = day(DAYS)
    today["luck"] = today["luck"].mask(today["shop"] == "kiosk")
    today["amount"] = today["amount"].mask(today["shop"] == "west", today["amount"] * 1000)
    path = parquet(pandas.concat([day(DAYS - 1), today]))
    done = run("monitor", path, "--time", "at", "--history", history, "--format", "json")
    before, last = json.loads(done.stdout)["periods"]
    assert (done.returncode, before["passed"], last["passed"]) == (1, True, False)
    places = {v["column"]: v["where"] for v in last["verdicts"] if v["where"]}
    assert places == {"luck": "shop = 'kiosk'", "amount": "shop = 'west'"}
    [nulls] = (v for v in last["verdicts"] if (v["column"], v["rule"]) == ("luck", "nulls"))
    assert nulls["figure"] == pytest.approx(today["luck"].isna().mean())


def test_a_shift_in_every_row_is_blamed_on_no_place(tmp_path):
    def by_shop(table):
        return table.assign(amount=table["amount"] * np.where(table["shop"] == "west", 50, 1))

    sqlimp.monitor(days(0, 15, by_shop), time="at", history=tmp_path / "h.json")
    today = by_shop(day(15)).eval("amount = amount * 4")
    [period] = sqlimp.monitor(today, period=label(15), history=tmp_path / "h.json").periods
    assert ("amount", "values") in alarms(period)
    assert {verdict.where for verdict in period.verdicts} == {None}


def test_a_lasting_change_fails_until_it_is_accepted(history):
    def in_cents(table):
        return table.assign(amount=table["amount"] * 100)

    table = pandas.concat([day(DAYS - 1), days(DAYS, DAYS + 30, in_cents)])
    result = sqlimp.monitor(table, time="at", history=history)
    assert [p.passed for p in result.periods] == [True] + [False] * 30
    assert f"--accept {label(DAYS)}" in result.render("markdown")
    assert sqlimp.monitor(table, time="at", history=history, accept=label(DAYS)).passed
    assert sqlimp.monitor(in_cents(day(DAYS + 30)), period=label(DAYS + 30), history=history).passed
    assert not sqlimp.monitor(day(DAYS + 31), period=label(DAYS + 31), history=history).passed


def test_more_rows_and_a_lost_column_can_be_accepted(history):
    def grown(number):
        return day(number, 3 * len(day(number))).drop(columns=["luck", "id"])

    assert not sqlimp.monitor(grown(DAYS), period=label(DAYS), history=history).passed
    assert sqlimp.monitor(
        grown(DAYS), period=label(DAYS), history=history, accept=label(DAYS)
    ).passed
    later = pandas.concat(map(grown, range(DAYS, DAYS + 8)))
    assert sqlimp.monitor(later, time="at", history=history).passed


def test_a_day_with_no_rows_fails_until_it_is_repaired(history):
    whole = days(0, DAYS + 3)
    gapped = whole[whole["at"].dt.date != START + timedelta(DAYS + 1)]
    result = sqlimp.monitor(gapped, time="at", history=history)
    assert [*map(alarms, result.periods)] == [set(), set(), {(None, "rows")}, set()]
    assert not result.passed
    repaired = sqlimp.monitor(whole, time="at", history=history, since=label(DAYS + 1))
    assert [(p.row_count, p.passed) for p in repaired.periods] == [
        (len(day(DAYS + n)), True) for n in (1, 2)
    ]


def test_only_the_latest_period_decides_a_first_run(tmp_path):
    table = days(0, 25)
    table["shop"] = table["shop"].mask(table["at"].dt.date == START + timedelta(21))
    stray = day(0, 1).assign(at=pandas.Timestamp(1999, 1, 1))
    result = sqlimp.monitor(pandas.concat([stray, table]), time="at", history=tmp_path / "h.json")
    assert ([p.period for p in result.periods if not p.passed], result.passed) == (
        [label(21)],
        True,
    )
    assert (len(result.periods), result.notes) == (
        25,
        ["Left out 1 row, from long before the others."],
    )


def test_bins_keep_up_with_slow_growth_and_the_file_stays_small(tmp_path):
    path, random = tmp_path / "h.json", np.random.default_rng(0)
    number = np.repeat(np.arange(300), 1000)
    table = pandas.DataFrame(
        {"at": np.datetime64(START) + number, "x": random.normal(100 + number, 20)}
    )
    result = sqlimp.monitor(table, time="at", history=path)
    assert all(period.passed for period in result.periods)
    assert len(json.loads(path.read_text())["periods"]) == 120
    jumped = table[-1000:].assign(x=table["x"][-1000:] + 40)
    assert not sqlimp.monitor(jumped, period=label(300), history=path).passed


def test_a_period_in_progress_waits_and_a_stale_table_fails(tmp_path):
    now = datetime.now()
    table = pandas.DataFrame({"at": [now - timedelta(days=n) for n in range(5)], "x": 1})
    fresh = sqlimp.monitor(table, time="at", history=tmp_path / "a.json", max_age="36h")
    assert [p.period for p in fresh.periods] == [
        f"{now - timedelta(days=n):%Y-%m-%d}" for n in (4, 3, 2, 1)
    ]
    assert fresh.passed
    stale = sqlimp.monitor(table[3:], time="at", history=tmp_path / "b.json", max_age="36h")
    [age] = (v for v in stale.periods[-1].verdicts if v.rule == "age")
    assert (stale.passed, age.limit, age.figure) == (False, 36, pytest.approx(72, abs=0.1))


@pytest.mark.parametrize(
    ("every", "periods"),
    [("hour", ["2024-01-07T23:00", "2024-01-08T00:00"]), ("week", ["2024-01-01", "2024-01-08"])],
)
def test_hours_and_weeks_of_a_time_written_as_text(tmp_path, every, periods):
    table = pandas.DataFrame({"at": ["2024-01-07T23:59:59Z", "2024-01-08T01:00:00+01:00"], "x": 1})
    result = sqlimp.monitor(table, time="at", history=tmp_path / "h.json", every=every)
    assert [(p.period, p.row_count) for p in result.periods] == [(each, 1) for each in periods]


@pytest.mark.parametrize("engine", servers.ENGINES)
def test_a_database_continues_a_history_from_a_frame(databases, engine, history, capsys):
    table = days(DAYS - 3, DAYS + 1).astype({"at": "datetime64[us]"})
    table["luck"] = table["luck"].mask((table["shop"] == "kiosk") & (table["year"] == 2024))
    database = databases(engine)
    rows = pa.table({name: [None if x != x else x for x in own] for name, own in table.items()})
    name = database.load(rows.set_column(0, "at", rows["at"].cast(pa.timestamp("us"))))
    result = sqlimp.monitor(database.source, table=name, time="at", history=history, show_sql=True)
    assert [(p.row_count, alarms(p)) for p in result.periods] == [
        (len(day(DAYS - 1)), set()),
        (len(day(DAYS)), {("luck", "nulls")}),
    ]
    [where] = (v.where for v in result.periods[-1].verdicts if v.where)
    assert sqlimp.profile(database.source, table=name, where=where).row_count == sum(
        table["shop"] == "kiosk"
    )
    # An engine can skip partitions only by a plain comparison with the stored column.
    assert engine == "sqlite" or re.search(r"at. >= [^+]{0,30}'2023-", capsys.readouterr().err)


def test_hidden_values_stay_out_of_the_history_and_the_reports(tmp_path):
    path = tmp_path / "h.json"
    sqlimp.monitor(days(0, 21), time="at", history=path, target="paid", hide_values=True)
    today = day(21)
    today = today[today["shop"] != "west"].assign(luck=today["luck"].mask(today["shop"] == "kiosk"))
    result = sqlimp.monitor(today, period=label(21), history=path)
    assert {"shop", "luck"} <= {column for column, _ in alarms(result.periods[0])}
    shown = path.read_text() + result.render("json") + result.render("html")
    assert [word for word in ("west", "kiosk", '"yes"', "secret") if word in shown] == []


def test_rules_and_tables_apply_as_in_check(history, parquet, tmp_path):
    today = day(DAYS)
    parquet(today.assign(luck=today["luck"].mask(today.index < 50), more=1), "today.parquet")
    (rules := tmp_path / "rules.toml").write_text(f"""
        period = "{label(DAYS)}"
        [[tables]]
        source = "today.parquet"
        history = "history.json"
        rules = [
            {{check = "nulls", max = 0.2}},
            {{measure = "row_count", min = 10000}},
            {{measure = "explained", columns = "amount", min = 0.01}},
        ]
        [[tables]]
        source = "absent.parquet"
        history = "absent.json"
    """)
    done = run("monitor", "--rules", rules, "--format", "json")
    first, second = json.loads(done.stdout)["tables"]
    found = {(v["column"], v["rule"]): v for v in first["periods"][0]["verdicts"]}
    assert {key: v["status"] for key, v in found.items() if v["status"] in ("fail", "warn")} == {
        (None, "row_count"): "fail",
        ("more", "new"): "warn",
    }
    assert found["amount", "explained"]["figure"] == pytest.approx(
        sqlimp.rank(today, "paid")["amount"].explained
    )
    assert (done.returncode, "No such file" in second["error"]) == (1, True)


def test_runs_side_by_side_lose_no_period(history, parquet):
    numbers = range(DAYS, DAYS + 3)
    commands = (
        [
            *SQLIMP,
            "monitor",
            parquet(day(n), f"{n}.parquet"),
            "--period",
            label(n),
            "--history",
            history,
        ]
        for n in numbers
    )
    runs = [subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=ROOT) for command in commands]
    assert [each.wait() for each in runs] == [0, 0, 0]
    stored = json.loads(history.read_text())["periods"]
    assert [each["row_count"] for each in stored.values()][-3:] == [len(day(n)) for n in numbers]


def test_the_page_plots_columns_with_their_alarms(history):
    today = day(DAYS).rename(columns={"luck": "<b>"}).assign(amount=1e6)
    page = sqlimp.monitor(today, period=label(DAYS), history=history).render("html")
    assert f'in usual spreads. Failed: {label(DAYS)}."' in page
    assert 'aria-label="amount: typical value. Failed: never."' in page
    assert 'aria-label="Rows. Failed: never."' in page
    assert "&lt;b&gt;: typical" in page


def test_a_stored_history_opens(tmp_path):
    path = shutil.copy(ROOT / "tests" / "stored" / "history-1.json", tmp_path)
    rows = day(15)[["at", "shop", "paid"]]
    assert sqlimp.monitor(rows, period=label(15), history=path).passed
    assert not sqlimp.monitor(rows.assign(shop="north"), period=label(15), history=path).passed


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--time", "at", "--period", "today"], "but not both"),
        (["--time", "amount"], "--derive"),
        (["--period", "yesterday"], "such as 2024-01-29"),
        (["--time", "at", "--every", "week"], "counts by the day"),
        (["--time", "at", "-t", "shop"], "target is not"),
        (["--time", "at", "--accept", "2001-01-01"], "no period 2001-01-01"),
        (["--time", "at", "--max-age", "36"], "such as 90m"),
        (["--time", "at", "--hide-values"], "holds values already"),
    ],
)
def test_bad_input_leaves_the_history_as_it_was(history, parquet, arguments, words):
    before = history.read_bytes()
    assert words in refusal("monitor", parquet(day(DAYS)), "--history", history, *arguments)
    assert history.read_bytes() == before


def test_a_file_that_is_no_history_is_not_replaced(parquet):
    path = parquet(day(0))
    assert "no history" in refusal("monitor", path, "--time", "at", "--history", path)


def test_an_accepted_period_can_still_fail_on_another_column(history):
    cents = days(DAYS, DAYS + 1, lambda d: d.assign(amount=d["amount"] * 100))
    options = {"period": label(DAYS), "history": history}
    assert sqlimp.monitor(cents, accept=label(DAYS), **options).passed
    emptied = cents.assign(shop=cents["shop"].mask(cents.index > 9))
    assert alarms(sqlimp.monitor(emptied, **options).periods[0]) == {("shop", "nulls")}


def test_columns_that_roam_step_or_name_orders_are_normal_but_a_stuck_label_is_not(tmp_path):
    def varied(number):
        random, table = np.random.default_rng(number), day(number, 150)[["at"]]
        return table.assign(
            warmth=random.normal(number / 3 + random.normal(0, 5), 4, 150).round(1),
            week=number // 7,
            order=[f"{number}-{k}" for k in random.geometric(0.05, 150)],
            late=(random.random(150) < random.uniform(0.06, 0.6)) * (number < 50),
        )

    table = pandas.concat(map(varied, range(51)))
    result = sqlimp.monitor(table, time="at", history=tmp_path / "history.json")
    assert [*map(alarms, result.periods[7:])] == [set()] * 43 + [{("late", "collapse")}]


def test_a_stale_copy_fails_but_does_not_spoil_the_history(history):
    def counts():
        periods = json.loads(history.read_text())["periods"].values()
        return [(each["row_count"], each["columns"]) for each in periods]

    before = counts()
    assert not sqlimp.monitor(days(0, 5), time="at", history=history).passed
    assert counts() == before
    with pytest.raises(sqlimp.SqlimpError, match="no rows since 2025-01-01"):
        sqlimp.monitor(days(0, 5), time="at", history=history, since="2025-01-01")


def test_a_stray_date_is_reported_and_changes_nothing_else(history):
    sound = days(DAYS - 1, DAYS + 1)
    stray = pandas.concat([sound, day(DAYS + 20)[:1]])
    result = sqlimp.monitor(stray, time="at", history=history)
    assert (result.passed, result.periods[-1].period) == (True, label(DAYS))
    assert ("at", "undated") in alarms(result.periods[-1], "warn")
    assert sqlimp.monitor(days(DAYS, DAYS + 2), time="at", history=history).passed


def test_a_fault_that_has_passed_is_not_offered_for_accepting(history):
    table = pandas.concat([day(DAYS - 1), day(DAYS)[::2], day(DAYS + 1)])
    text = sqlimp.monitor(table, time="at", history=history).render("markdown")
    assert f"normal again in {label(DAYS + 1)}" in text
    assert "--accept" not in text
