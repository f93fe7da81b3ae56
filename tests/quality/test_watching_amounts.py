"""`check` and `monitor` on a target that is an amount."""

import json
import sqlite3

import numpy as np
import pandas
import pytest

import sqlimp

START = pandas.Timestamp("2024-01-01")


def orders(seed, rows=1000):
    random = np.random.default_rng(seed)
    shop = random.choice(["north", "south"], rows)
    price = random.lognormal(3 + (shop == "north") / 2, 0.6).round(2)
    price[:20] = np.nan
    return pandas.DataFrame({"shop": shop, "luck": random.normal(size=rows), "price": price})


def claims(seed, rows):
    random = np.random.default_rng(seed)
    paid = random.lognormal(5, 1.5, rows) * (random.random(rows) < 0.05)
    return pandas.DataFrame({"kind": random.choice(["a", "b"], rows), "price": paid})


def top_inflated(table):
    price = table.price
    return table.assign(price=price.where(price <= price.quantile(0.92), price * 100))


def with_values(table, values):
    return table.assign(price=[*table.price[: -len(values)], *values])


def days(first, stop, change=lambda table: table):
    return pandas.concat(
        change(orders(k, 400)).assign(at=START + pandas.Timedelta(days=k))
        for k in range(first, stop)
    )


def on(result, rule="mean", column="price"):
    [verdict] = (v for v in result.verdicts if (v.rule, v.column) == (rule, column))
    return verdict


def rules(folder, text):
    (folder / "rules.toml").write_text(f"[[rules]]\n{text}\n")
    return folder / "rules.toml"


def between_shops(table):
    known = table.dropna()
    return known.groupby("shop").price.transform("mean").var() / known.price.var()


@pytest.fixture(scope="module")
def baseline():
    return sqlimp.baseline(orders(0), "price")


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    path = tmp_path_factory.mktemp("amounts") / "history.json"
    result = sqlimp.monitor(days(0, 20), time="at", history=path, target="price")
    assert all(period.passed for period in result.periods)
    return path.read_text()


@pytest.fixture
def history(learned, tmp_path):
    (tmp_path / "history.json").write_text(learned)
    return tmp_path / "history.json"


def test_a_baseline_has_the_mean_and_spread_of_the_table_and_of_each_group(baseline):
    table = orders(0)
    stored = sqlimp.baseline(table, "price", group_by="shop").to_dict()
    found = [rows["columns"]["price"] for rows in (stored["whole"], *stored["groups"])]
    parts = [table, *(table[table.shop == group["name"]] for group in stored["groups"])]
    for column, part in zip(found, parts, strict=True):
        assert column["amount"]["mean"] == pytest.approx(part.price.mean())
        assert column["amount"]["deviation"] == pytest.approx(part.price.std(ddof=0))
    scores = baseline.to_dict()["whole"]["columns"]["shop"]["scores"]
    assert scores["variance_explained"] == pytest.approx(between_shops(table))


def test_the_mean_shows_what_quantile_classes_hide(baseline):
    assert on(sqlimp.check(orders(1), baseline)).status == "pass"
    today = top_inflated(orders(1))
    result = sqlimp.check(today, baseline)
    assert (on(result).status, on(result, "drift").status) == ("fail", "pass")
    now, then = today.price.mean(), orders(0).price.mean()
    assert f"Its mean is {now:.0f}, against {then:.1f} in the baseline." in on(result).summary


def test_only_the_group_that_moved_fails():
    grouped, today = sqlimp.baseline(orders(0), "price", group_by="shop"), orders(1)
    today.loc[today.shop == "south", "price"] *= 2
    found = {v.group: v.status for v in sqlimp.check(today, grouped).verdicts if v.rule == "mean"}
    assert found == {"north": "pass", "south": "fail"}


def test_a_long_tail_with_many_zeros_raises_no_alarm_until_it_moves():
    large, small = (sqlimp.baseline(claims(0, rows), "price") for rows in (50_000, 500))
    for seed in range(1, 7):
        assert on(sqlimp.check(claims(seed, 300), large)).status != "fail"
        assert on(sqlimp.check(claims(seed, 5000), small)).status != "fail"
    today = claims(1, 50_000)
    assert on(sqlimp.check(today.assign(price=today.price * 3), large)).status == "fail"


@pytest.mark.parametrize(
    ("values", "status"), [([3e4], "skipped"), ([1e9], "warn"), ([1e9] * 4, "warn")]
)
def test_wild_values_are_no_move_of_the_mean_but_warn(baseline, history, values, status):
    table = pandas.concat([days(19, 20), days(20, 21, lambda day: with_values(day, values))])
    watched = sqlimp.monitor(table, time="at", history=history).periods[-1]
    for result in (sqlimp.check(with_values(orders(1), values), baseline), watched):
        assert on(result).status == status
        assert ("wild values" in (on(result).summary or "")) == (status == "warn")


def test_a_large_amount_that_varies_little_keeps_its_digits():
    table = orders(0).assign(price=4e9 + np.random.default_rng(0).normal(size=1000))
    result = sqlimp.check(table.assign(price=table.price + 2), sqlimp.baseline(table, "price"))
    assert "4,000,000,002, against 4,000,000,000" in on(result).summary


@pytest.mark.parametrize(
    ("rule", "statuses"),
    [("", ["pass"]), ("max = 0.05", ["fail"]), ('severity = "off"', []), ("max = inf", ["pass"])],
)
def test_a_rule_sets_the_move_that_matters(baseline, tmp_path, rule, statuses):
    today = orders(0).assign(price=orders(0).price * 1.25)
    result = sqlimp.check(today, baseline, rules=rules(tmp_path, f'check = "mean"\n{rule}'))
    assert [v.status for v in result.verdicts if v.rule == "mean"] == statuses


def test_an_older_baseline_has_no_mean_but_takes_rules_on_variance(baseline, tmp_path):
    stored = baseline.to_dict()
    del stored["whole"]["columns"]["price"]["amount"]
    stored["schema"]["target"]["flags"] = []
    (tmp_path / "old.json").write_text(json.dumps(stored))
    file = rules(tmp_path, 'measure = "variance_explained"\ncolumns = "shop"\nmin = 0.5')
    with sqlite3.connect(":memory:") as connection:
        orders(1).to_sql("orders", connection, index=False)
        result = sqlimp.check(connection, tmp_path / "old.json", rules=file, table="orders")
    connection.close()
    verdict = on(result, "variance_explained", "shop")
    assert (verdict.status, verdict.figure) == ("fail", pytest.approx(between_shops(orders(1))))
    assert "mean" not in {v.rule for v in result.verdicts}


@pytest.mark.parametrize("values", [[np.inf], [np.inf, -np.inf], [-1.7e308]])
def test_infinite_values_fail(baseline, history, tmp_path, values):
    file = rules(tmp_path, 'measure = "variance_explained"\ncolumns = "shop"\nmin = 0')
    checked = sqlimp.check(with_values(orders(1), values), baseline, rules=file)
    table = pandas.concat([days(19, 20), days(20, 21, lambda day: with_values(day, values))])
    page = tmp_path / "page.html"
    watched = sqlimp.monitor(table, time="at", history=history, rules=file, report=page)
    for result in (checked, watched.periods[-1]):
        assert on(result).status == "fail"
        assert "infinite" in on(result).summary
        assert on(result, "variance_explained", "shop").status == "skipped"
    assert sqlimp.monitor(days(21, 22), period="2024-01-22", history=history, exclude="at").passed


def test_monitor_fails_a_new_mean_until_it_is_accepted(history, tmp_path):
    table, page = pandas.concat([days(19, 20), days(20, 23, top_inflated)]), tmp_path / "page.html"
    file = rules(tmp_path, 'measure = "variance_explained"\ncolumns = "shop"\nmin = 0')
    result = sqlimp.monitor(table, time="at", history=history, report=page, rules=file)
    assert [on(period).status for period in result.periods] == ["pass", "fail", "fail", "fail"]
    means = table.groupby("at").price.mean().tolist()
    assert [on(period).figure for period in result.periods] == pytest.approx(means)
    share = on(result.periods[0], "variance_explained", "shop").figure
    assert share == pytest.approx(between_shops(days(19, 20)))
    assert "price: mean" in page.read_text()
    result = sqlimp.monitor(table, time="at", history=history, accept="2024-01-21")
    assert on(result.periods[-1]).status == "pass"


def test_an_older_history_learns_the_mean_from_now_on(history):
    stored = json.loads(history.read_text())
    for period in stored["periods"].values():
        del period["columns"]["price"]["amount"]
    stored["schema"]["target"]["flags"] = []
    history.write_text(json.dumps(stored))
    result = sqlimp.monitor(days(19, 34), time="at", history=history)
    assert [on(period).status for period in result.periods] == ["skipped"] * 14 + ["pass"]
    history.write_text(json.dumps(stored))
    result = sqlimp.monitor(days(0, 20), time="at", history=history, since="2024-01-01")
    assert on(result.periods[-1]).status == "pass"


def test_a_few_fractions_stay_an_amount_when_they_turn_whole(tmp_path):
    table = days(0, 16).assign(price=np.resize([0.25, 0.5, 0.75], 6400))
    sqlimp.monitor(table, time="at", history=tmp_path / "history.json", target="price")
    today = table[-400:].assign(price=table.price[-400:] * 100)
    watched = sqlimp.monitor(today, time="at", history=tmp_path / "history.json")
    checked = sqlimp.check(today, sqlimp.baseline(table, "price"))
    assert on(watched.periods[-1]).status == on(checked).status == "fail"
    checked = sqlimp.check(with_values(today, [np.inf]), sqlimp.baseline(table, "price"))
    assert "infinite" in on(checked).summary
