"""`monitor` on the ways in which rows really come: late, undated, in lumps, or no longer."""

import shutil
from datetime import datetime

import numpy as np
import pandas
import pytest
from made_up_days import blanked, date, failures, label, orders, span

import sqlimp
from sqlimp.quality import every

DAYS = 28


@pytest.fixture(scope="module")
def past(tmp_path_factory):
    path = tmp_path_factory.mktemp("loads") / "history.json"
    sqlimp.monitor(span(0, DAYS), time="at", history=path)
    return path


@pytest.fixture
def continued(past, tmp_path):
    history = shutil.copy(past, tmp_path)
    return lambda *tables: sqlimp.monitor(pandas.concat(tables), time="at", history=history)


@pytest.fixture
def watch(tmp_path):
    def run(table, **options):
        options = options if "period" in options else {"time": "at", **options}
        return sqlimp.monitor(table, history=tmp_path / "own.json", **options)

    return run


@pytest.fixture
def set_clock(monkeypatch):
    def to_morning_of(number):
        class Clock(datetime):
            @classmethod
            def now(cls, tz=None):
                return date(number).to_pydatetime().replace(hour=3, tzinfo=tz)

        monkeypatch.setattr(every, "datetime", Clock)

    return to_morning_of


@pytest.mark.parametrize("time", [pandas.NaT, pandas.Timestamp(1970, 1, 1)])
def test_new_rows_with_no_time_fail(continued, time):
    today = orders(DAYS)
    today["at"] = today["at"].mask(today.index % 5 == 0, time)
    result = continued(span(0, DAYS), today)
    assert (result.passed, failures(result)) == (False, {("at", "undated")})


def test_bad_rows_that_arrive_days_late_fail(continued):
    late = orders(DAYS - 4, 500)[300:].assign(amount=np.nan)
    result = continued(span(0, DAYS + 1), late)
    [failed] = (each for each in result.periods if not each.passed)
    assert (result.passed, failed.period) == (False, label(DAYS - 4))
    assert ("amount", "nulls") in failures(failed)


def test_old_rows_that_are_rewritten_fail(continued):
    result = continued(span(0, DAYS - 5), blanked(orders(DAYS - 5)), span(DAYS - 4, DAYS + 1))
    assert (result.passed, failures(result)) == (False, {("amount", "nulls")})


def test_a_day_that_vanishes_weeks_later_fails_once(continued):
    table = span(0, DAYS - 20), span(DAYS - 19, DAYS + 1)
    result = continued(*table)
    assert (result.passed, failures(result)) == (False, {(None, "lost")})
    assert continued(*table, orders(DAYS + 1)).passed


def test_a_table_that_keeps_one_week_loses_nothing(watch):
    for last in range(7, 25):
        assert watch(span(last - 7, last)).passed
    recounted = watch(span(17, 24), since=label(0))
    assert recounted.passed
    assert [each.period for each in recounted.periods] == [*map(label, range(17, 24))]
    assert ("amount", "nulls") in failures(watch(blanked(span(24, 25))))
    assert "volume" not in {
        v.rule for v in watch(span(25, 26)).periods[-1].verdicts if v.status == "skipped"
    }


def test_one_far_date_leaves_the_other_rows_in(watch):
    result = watch(pandas.concat([span(0, 20), blanked(orders(20)), orders(300, 1)]))
    assert (result.periods[-1].period, result.passed) == (label(20), False)
    assert ("at", "undated") in failures(result, "warn")


@pytest.mark.parametrize("length", ["day", "month"])
def test_monthly_loads_are_all_kept(watch, length):
    firsts = (pandas.date_range(date(0), periods=10, freq="MS") - date(0)).days
    result = watch(
        pandas.concat([*map(orders, firsts[:-1]), blanked(orders(firsts[-1]))]), every=length
    )
    assert [each.passed for each in result.periods if each.row_count] == [True] * 9 + [False]
    assert failures(result) == {("amount", "nulls")}


def test_a_growing_table_may_not_collapse(watch):
    table = span(0, 50, lambda n: orders(n, int(150 * 1.03**n) // (20 if n == 49 else 1)))
    assert [each.passed for each in watch(table).periods] == [True] * 49 + [False]


def test_a_column_that_is_empty_at_weekends_may_not_be_on_a_wednesday(watch):
    def made(number):
        table = orders(number)
        return table.assign(amount=np.nan) if number % 7 > 4 or number == 44 else table

    failed = [each.period for each in watch(span(0, 45, made)).periods[7:] if not each.passed]
    assert failed == [label(44)]


def test_two_early_holidays_do_not_spoil_their_weekday(watch):
    result = watch(span(0, 50, lambda n: orders(n, 0 if n in (3, 10) else 300)))
    assert all(each.passed for each in result.periods[11:])


def test_a_peak_on_the_first_of_the_month_is_learned(watch):
    result = watch(span(0, 93, lambda n: orders(n, 600 if date(n).day == 1 else 100)))
    assert [each.period for each in result.periods[32:] if not each.passed] == []


def test_one_large_order_is_no_change_but_a_default_is(watch):
    def made(number, largest=None):
        random, table = np.random.default_rng(number), orders(number)
        size = largest or int(random.lognormal(3.3, 0.6))
        is_one = table.index < size
        invoice = np.where(is_one, 0, table.index // 5) + 1000 * number
        alike = {
            name: table[name].mask(is_one, table[name][0]) for name in ("town", "region", "channel")
        }
        return table.assign(invoice=[f"i{each}" for each in invoice], **alike)

    assert watch(pandas.concat([span(0, 40, made), made(40, largest=170)])).passed
    today = made(41, largest=100)
    result = watch(today.assign(town=today["town"].mask(today.index < 100, "unknown")))
    assert ("town", "values") in failures(result)


def test_a_unit_that_changes_in_a_small_segment_is_found_without_groups(continued):
    today = orders(DAYS)
    today["amount"] *= np.where(today["channel"] == "phone", 100, 1)
    [verdict] = (v for v in continued(today).periods[-1].verdicts if v.status == "fail")
    assert (verdict.column, verdict.where) == ("amount", "channel = 'phone'")


def test_each_group_has_a_past_of_its_own(watch):
    def made(number):
        table = orders(number, 600)
        table["amount"] *= np.where(table["region"] == "west", 3, 1)
        return table

    today = made(20)
    today["amount"] /= np.where(today["region"] == "west", 3, 1)
    result = watch(pandas.concat([span(0, 20, made), today]), group_by="region")
    failed = {(v.group, v.column) for p in result.periods for v in p.verdicts if v.status == "fail"}
    assert failed - {(None, "amount")} == {("west", "amount")}
    gone = watch(made(21).query("region != 'east'")).periods[-1]
    assert ("east", "rows") in {(v.group, v.rule) for v in gone.verdicts if v.status == "fail"}


def test_a_young_history_is_held_to_fixed_limits(watch):
    first = watch(orders(0))
    assert first.render("table").startswith("NOT CHECKED")
    assert watch(span(0, 3)).passed
    in_cents = orders(3).eval("amount = amount * 100")
    assert ("amount", "drift") in failures(watch(pandas.concat([span(0, 3), in_cents])))


def test_a_load_that_stops_fails_by_its_own_rhythm(watch, set_clock):
    weekdays = span(0, 26, lambda n: orders(n, 0 if n % 7 > 4 else 100))  # up to a Friday
    for number, passes in ((26, True), (27, True), (28, True), (29, False)):
        set_clock(number)
        result = watch(weekdays)
        assert result.passed == passes
    assert failures(result) == {(None, "age")}


def test_a_first_run_on_old_rows_only_warns(watch):
    result = watch(span(0, 3))
    assert (result.passed, failures(result, "warn")) == (True, {(None, "age")})


def test_listed_days_need_no_rows(watch, tmp_path):
    (rules := tmp_path / "rules.toml").write_text(f'days_off = ["{label(22)}", "01-24"]')
    table = span(0, 26, lambda n: orders(n, 0 if n in (22, 23, 24) else 100))
    assert [p.period for p in watch(table, rules=rules).periods if not p.passed] == [label(24)]


def test_a_late_feed_is_judged_once_it_is_complete(watch):
    def as_of(last):
        return span(0, last + 1, lambda n: orders(n)[: {0: 60, 1: 200}.get(last - n, 300)])

    for last in (20, 21):
        result = watch(as_of(last), delay="2d")
        assert (result.passed, result.periods[-1].period) == (True, label(last - 2))


def test_days_and_hours_follow_the_time_zone(watch, tmp_path):
    times = pandas.date_range("2024-03-29", "2024-04-02", freq="10min", tz="Europe/Berlin")[:-1]
    table = pandas.DataFrame({"at": times.tz_convert("UTC"), "x": np.arange(len(times)) % 7})
    result = watch(table, timezone="Europe/Berlin")
    assert [each.row_count for each in result.periods] == [144, 144, 138, 144]
    options = {"time": "at", "every": "hour", "timezone": "Europe/Berlin"}
    hours = sqlimp.monitor(table, history=tmp_path / "hours.json", **options).periods
    assert [(p.period, p.passed) for p in hours if not p.row_count] == [("2024-03-31T02:00", True)]


def test_a_snapshot_that_is_frozen_fails(watch, set_clock):
    def snapshot(number):
        return orders(number, 300 + number).drop(columns="at")

    for number in range(4):
        set_clock(number)
        assert watch(snapshot(number), period="today").passed
    assert watch(snapshot(3), period="today").passed  # the same day again
    set_clock(4)
    result = watch(snapshot(3), period="today")
    assert (result.periods[-1].period, failures(result)) == (label(4), {(None, "frozen")})


def test_a_reading_that_goes_up_and_down_may_not_change_its_unit(watch):
    def made(number):
        level = np.random.default_rng(number).normal(1015, 8)
        return orders(number, 80).assign(pressure=lambda day: level + day["amount"] / 20)

    today = made(30)
    today["pressure"] /= np.where(today["region"] == "west", 33.86, 1)
    result = watch(pandas.concat([span(0, 30, made), today]))
    assert failures(result.periods[-1]) == {("pressure", "values")}
    assert all(each.passed for each in result.periods[14:-1])


def test_new_rows_in_the_far_future_fail_but_bookings_do_not(continued, watch, set_clock):
    set_clock(DAYS + 1)
    today = orders(DAYS)
    today["at"] = today["at"].mask(today.index % 5 == 0, today["at"] + pandas.DateOffset(years=1))
    result = continued(span(0, DAYS), today)
    assert (result.passed, failures(result)) == (False, {("at", "undated")})
    for number in (3, 4):
        set_clock(number)
        assert watch(span(0, 20 * number, lambda n: orders(n, 50))).passed


def test_a_fault_in_every_row_does_not_become_normal(watch):
    watch(span(0, 6))
    result = watch(pandas.concat([span(0, 7), span(0, 7)]))
    assert (None, "repeats") in failures(result.periods[-1])
    assert watch(span(0, 7)).passed  # and the repair has lost no rows


def test_a_column_comes_or_goes_in_the_latest_period(continued):
    result = continued(span(0, DAYS), orders(DAYS).assign(x=np.arange(300) % 5))
    assert failures(result.periods[-1], "warn") >= {("x", "new")}
    result = continued(span(0, DAYS + 2).assign(x=1).drop(columns="channel"))
    assert min(each.period for each in result.periods if not each.passed) >= label(DAYS)


def test_a_feed_that_is_always_days_behind_fails_when_it_stops(watch, set_clock):
    for number, last in ((12, 8), (13, 9), (14, 10), (15, 10)):
        set_clock(number)
        result = watch(span(0, last, lambda n: orders(n, 50)))
        assert result.passed == (number < 15)
    assert failures(result) == {(None, "age")}


@pytest.mark.parametrize(("delay", "last"), [("2h", 4), ("2d", 2)])
def test_a_delay_is_counted_by_the_clock(watch, set_clock, delay, last):
    set_clock(5)
    assert watch(span(0, last + 1), delay=delay).periods[-1].period == label(last)


def test_a_group_that_has_closed_can_be_accepted(watch):
    def made(number):
        return orders(number, 100).query("region != 'east' or @number < 8")

    assert not watch(span(0, 9, made), group_by="region").passed
    assert watch(span(0, 9, made), accept=label(8)).passed
    assert watch(span(0, 10, made)).passed


def test_a_young_table_that_collapses_fails_on_its_volume_alone(watch):
    result = watch(pandas.concat([span(0, 10), orders(10, 15)]))
    assert failures(result) == {(None, "volume")}


def test_an_empty_yesterday_fails_though_rows_have_come_today(continued, set_clock):
    set_clock(DAYS + 1)
    result = continued(span(0, DAYS), orders(DAYS + 1, 50))
    assert (result.passed, failures(result)) == (False, {(None, "rows")})
