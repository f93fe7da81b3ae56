"""The checks that need whole rows: copies, the shape of text, hours and ties."""

import shutil

import numpy as np
import pandas
import pyarrow as pa
import pytest
import servers
from made_up_days import failures, label, orders, span

import sqlimp
from sqlimp.quality.traits import shape_of
from sqlimp.stats.ties import moving_together, settling

DAYS = 21


def reloaded(table):
    """A quarter of the rows come again, under new keys."""
    again = table[::4].assign(id=table["id"][::4] + "0000")
    return pandas.concat([table, again], ignore_index=True)


FAULTS = {
    "copies": (reloaded, (None, "repeats")),
    "format": (lambda d: d.assign(id=d["id"].str[4:] + ".0"), ("id", "shape")),
    "some": (
        lambda d: d.assign(id=d["id"].mask(d.index % 5 == 0, d["id"].str.lower())),
        ("id", "shape"),
    ),
    "join": (lambda d: d.assign(region=np.roll(d["region"], 1)), ("region", "ties")),
    "zone": (lambda d: d.assign(at=d["at"] - pandas.Timedelta(hours=5)), ("at", "hours")),
    "midnight": (lambda d: d.assign(at=d["at"].dt.normalize()), ("at", "hours")),
}


@pytest.fixture(scope="module")
def baseline():
    return sqlimp.baseline(span(0, 7))


@pytest.fixture(scope="module")
def past(tmp_path_factory):
    path = tmp_path_factory.mktemp("rows") / "history.json"
    assert not failures(sqlimp.monitor(span(0, DAYS), time="at", history=path))
    return path


@pytest.mark.parametrize("fault", [None, *FAULTS])
def test_check_and_monitor_name_the_same_fault(baseline, past, tmp_path, fault):
    damage, alarm = FAULTS.get(fault, (lambda table: table, None))
    today, history = damage(orders(DAYS)), shutil.copy(past, tmp_path)
    # With one tie, either of its columns may be the one that broke away.
    expected = {alarm, ("town", "ties")} if fault == "join" else {alarm} - {None}
    assert failures(sqlimp.check(today, baseline)) == expected
    assert failures(sqlimp.monitor(today, period=label(DAYS), history=history)) == expected


def test_the_column_that_broke_away_is_blamed_alone():
    def with_code(table):
        return table.assign(code=table["town"].str.upper())

    today = with_code(orders(9)).assign(code=lambda table: np.roll(table["code"], 1))
    assert failures(sqlimp.check(today, sqlimp.baseline(with_code(span(0, 7))))) == {
        ("code", "ties")
    }


def test_numbers_that_rise_together_are_tied():
    def with_tax(table):
        return table.assign(tax=table["amount"] * np.resize([0.19, 0.2, 0.21], len(table)))

    today = with_tax(orders(9)).assign(tax=lambda table: np.roll(table["tax"], 1))
    found = failures(sqlimp.check(today, sqlimp.baseline(with_tax(span(0, 7)))))
    assert found == {("tax", "ties"), ("amount", "ties")}


def test_a_change_of_the_clocks_only_warns(baseline):
    today = orders(30, 5000).assign(at=lambda table: table["at"] + pandas.Timedelta(hours=1))
    assert not failures(sqlimp.check(today, baseline))


def test_a_batch_of_one_hour_is_not_held_to_the_hours_of_a_day(baseline):
    today = orders(30, 3000)
    check = sqlimp.check(today[today["at"].dt.hour == 17], baseline)
    assert not failures(check) | failures(check, "warn")


def test_a_table_with_few_kinds_of_row_may_repeat_them():
    columns = ["id", "region", "channel"]
    baseline = sqlimp.baseline(orders(0, 20_000)[columns])
    today = orders(1, 60_000)[columns]
    assert not failures(sqlimp.check(today, baseline))
    assert failures(sqlimp.check(today.assign(id=today["id"].str[4:] + "x"), baseline)) == {
        ("id", "shape")
    }


@pytest.mark.parametrize("engine", servers.ENGINES)
def test_every_engine_samples_a_large_table_with_its_copies(databases, engine, baseline):
    database, today = databases(engine), reloaded(orders(8, 9000))
    table = pa.Table.from_pandas(today)
    table = table.cast(
        pa.schema(f.with_type(pa.string()) if "string" in str(f.type) else f for f in table.schema)
    )
    check = sqlimp.check(database.source, baseline, table=database.load(table))
    [repeats] = (each for each in check.verdicts if each.status == "fail")
    assert (repeats.rule, repeats.figure) == ("repeats", pytest.approx(0.25, abs=0.03))


@pytest.mark.parametrize(
    ("text", "shape"),
    [("ORD-123", "A-9"), ("123.0", "9.9"), ("Zoë Ng", "Aa Aa"), ("a b c d", "a a"), ("", " ")],
)
def test_a_shape_keeps_no_letter_or_digit(text, shape):
    assert shape_of(text) == shape


@pytest.mark.parametrize("seed", range(5))
def test_ties_are_the_textbook_measures(seed):
    random = np.random.default_rng(seed)
    part = random.permutation(np.repeat([0, 2, 3], [60, 40, 1]))  # one has no rows
    firsts = random.integers(0, 8, len(part))
    seconds = np.where(random.random(len(part)) < 0.7, firsts // 2, random.integers(0, 4, 101))
    (moving, sizes), (settled, _) = (
        f(firsts, seconds, part, 4) for f in (moving_together, settling)
    )
    assert sizes.tolist() == [60, 0, 40, 0]
    assert not moving[[1, 3]].any()
    assert not settled[[1, 3]].any()
    for k in (0, 2):
        first, second = firsts[part == k], seconds[part == k]
        spearman = pandas.DataFrame({"a": first, "b": second}).corr("spearman").loc["a", "b"]
        assert moving[k] == pytest.approx(abs(spearman))
        others = ~np.eye(len(first), dtype=bool)
        alike, agree = ((each[:, None] == each) & others for each in (first, second))
        shared = alike.any(axis=1)
        observed = np.mean((alike & agree).sum(axis=1)[shared] / alike.sum(axis=1)[shared])
        by_chance = np.mean(agree.sum(axis=1)[shared] / (len(first) - 1))
        assert settled[k] == pytest.approx((observed - by_chance) / (1 - by_chance))


def test_a_tie_between_days_is_not_asked_of_one_day():
    """Each number flies once a day, but for a few that two carriers share."""
    flights = [(f"no {n}", f"carrier {n % 7}") for n in range(300)]
    flights += [(f"no {n}", f"carrier {n % 7 + 1}") for n in range(30)]
    day = pandas.DataFrame(flights, columns=["flight", "carrier"])
    days = pandas.concat([day.assign(n=range(k, k + 330)) for k in range(14)])
    assert ("carrier", "ties") not in failures(sqlimp.check(day, sqlimp.baseline(days)))


def test_the_shape_of_a_key_that_several_rows_share_is_watched(tmp_path):
    def invoices(number):
        day = orders(number)[["at", "channel"]]
        return day.assign(invoice=[f"N{number * 100 + row // 20}" for row in range(len(day))])

    last = invoices(20)
    table = pandas.concat([span(0, 20, invoices), last.assign(invoice="X-" + last["invoice"])])
    periods = sqlimp.monitor(table, time="at", history=tmp_path / "h.json").periods
    assert [failures(each) for each in periods[-2:]] == [set(), {("invoice", "shape")}]


def test_rows_at_all_hours_show_no_shift_by_luck():
    def day(seed):
        seconds = np.random.default_rng(seed).integers(0, 86_400, 500)
        return pandas.DataFrame({"at": pandas.to_datetime(seconds + 1_704_067_200, unit="s")})

    for seed in range(4):
        baseline = sqlimp.baseline(day(seed))
        checks = (sqlimp.check(day([seed, k]), baseline) for k in range(1, 6))
        assert ("at", "hours") not in set().union(*map(failures, checks))
