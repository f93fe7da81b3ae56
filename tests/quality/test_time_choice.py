"""Which column `monitor` goes by, when `--time` does not say."""

import numpy as np
import pandas
import pytest
from made_up_days import span

import sqlimp
from sqlimp import SqlimpError

ORDERS = span(0, 3)[["at", "channel"]]
TODAY = pandas.Timestamp.now().normalize()


def days(low, high):
    return pandas.to_timedelta(np.random.default_rng(5).integers(low, high, len(ORDERS)), "D")


@pytest.fixture
def watch(tmp_path):
    return lambda table, **options: sqlimp.monitor(table, history=tmp_path / "h.json", **options)


@pytest.mark.parametrize(
    "other",
    [
        {"shipped": ORDERS["at"] + days(1, 4)},
        {"refunded": (ORDERS["at"] - days(0, 2)).where(ORDERS["channel"] == "phone")},
        {"expires": TODAY + days(5, 8)},
        {"updated_at": ORDERS["at"] - days(1, 2)},
        {"signed_up": ORDERS["at"] - days(0, 900)},
    ],
    ids=lambda other: next(iter(other)),
)
def test_other_dates_are_passed_over(watch, other):
    result = watch(pandas.DataFrame({**other, **ORDERS}))
    assert result.to_dict()["time"] == "at"
    assert [period.row_count for period in result.periods] == [300] * 3


@pytest.mark.parametrize(
    "dates",
    [{}, {"loaded": TODAY}, {"updated_at": ORDERS["at"]}, {"since": TODAY - days(1, 2000)}],
    ids=["none", "one day", "changing", "sparse"],
)
def test_a_table_with_no_time_is_a_snapshot(watch, dates):
    result = watch(ORDERS[["channel"]].assign(**dates))
    assert result.time is None
    assert [(p.period, p.row_count) for p in result.periods] == [(str(TODAY.date()), 900)]


@pytest.mark.parametrize("name", ["credited_at", "exchangeDate"])
def test_a_name_is_passed_over_only_for_a_word_of_its_own(watch, name):
    assert watch(ORDERS.rename(columns={"at": name})).time == name


def test_a_time_may_be_text(watch):
    table = ORDERS.assign(at=ORDERS["at"].astype(str), time_of_day="noon")
    assert watch(table).time == "at"


def test_an_unclear_choice_is_asked_for_once(watch):
    table = ORDERS.assign(booked=ORDERS["at"] - days(20, 21))
    with pytest.raises(SqlimpError, match=r"unclear which of at, booked.* --time"):
        watch(table)
    assert watch(table, time="booked").time == watch(table).time == "booked"


def test_none_asks_for_a_snapshot(watch):
    assert [period.row_count for period in watch(ORDERS, time="none").periods] == [900]


def test_a_young_table_goes_by_its_time_once_it_has_two_days(watch):
    assert watch(ORDERS[:300]).time is None
    assert [(p.period, p.row_count) for p in watch(ORDERS[:600]).periods] == [
        ("2024-01-01", 300),
        ("2024-01-02", 300),
    ]


def test_nightly_files_still_need_their_date(watch):
    watch(ORDERS, period="2024-01-05")
    with pytest.raises(SqlimpError, match="--period DATE"):
        watch(ORDERS)


@pytest.mark.parametrize(
    ("written", "day"), [("2024-01-02", "2024-01-02"), ("2024-01-02T01:00:00Z", "2024-01-01")]
)
def test_text_is_moved_to_a_time_zone_only_if_it_has_one(watch, written, day):
    table = pandas.DataFrame({"at": [written] * 8 + ["", "oops"], "x": 1})
    result = watch(table, time="at", timezone="America/New_York")
    assert [(period.period, period.row_count) for period in result.periods] == [(day, 8)]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"time": "channel"}, "needs a date"),
        ({"time": "day", "every": "hour"}, "needs a timestamp"),
        ({"time": "at", "delay": "999999w"}, "takes a time"),
    ],
)
def test_what_cannot_give_periods_is_refused(watch, options, said):
    with pytest.raises(SqlimpError, match=said):
        watch(ORDERS.assign(day=ORDERS["at"].dt.date), **options)
