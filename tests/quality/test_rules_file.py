"""A check's name means one thing in `check` and `monitor`, and older rules keep their effect."""

import json

import numpy as np
import pandas
import pytest
from support import ROOT

import sqlimp
from sqlimp.quality.checks import CHECKS

LAST = "2024-01-16"


def days(fault=lambda today: today):
    random = np.random.default_rng(0)
    day = pandas.Series(np.repeat(pandas.date_range("2024-01-01", LAST), 1000))
    table = pandas.DataFrame({"day": day, "shipped": day, "id": "k" + day.index.astype(str)})
    table["shop"] = random.choice(["a", "b", "c"], len(day), p=[0.6, 0.365, 0.035])
    return table[day < LAST], fault(table[day == LAST])


FAULTS = {
    "dates": (
        "shipped",
        lambda t: t.assign(shipped=t.shipped.mask(t.index % 5 == 0, "1970-01-01")),
    ),
    "values": ("shop", lambda t: t.assign(shop=t.shop.replace("c", "a"))),
    "collapse": ("shop", lambda t: t.assign(shop="a")),
    "unique": ("id", lambda t: pandas.concat([t, t[::4]])),
    "nulls": ("shop", lambda t: t.assign(shop=t.shop.mask(t.index % 5 == 0))),
}


def alarms(tmp_path, check, rules=""):
    """Of `check` and of `monitor`, on one fault."""
    column, fault = FAULTS[check]
    past, today = days(fault)
    (file := tmp_path / "rules.toml").write_text(rules)
    (history := tmp_path / "history.json").unlink(missing_ok=True)
    checked = sqlimp.check(today, sqlimp.baseline(past), rules=file)
    watched = sqlimp.monitor(pandas.concat([past, today]), time="day", history=history, rules=file)
    return [
        {v.rule for v in result.verdicts if v.status in ("fail", "warn") and v.column == column}
        for result in (checked, watched.periods[-1])
    ]


@pytest.mark.parametrize("check", FAULTS)
def test_a_fault_has_the_same_name_in_both_commands(tmp_path, check):
    assert all(check in found for found in alarms(tmp_path, check))


def test_a_rule_on_values_still_reaches_what_it_did_in_version_1(tmp_path):
    rule = '[[rules]]\ncheck = "values"\nseverity = "off"'
    assert alarms(tmp_path, "dates", rule) == [set(), set()]
    checked, watched = alarms(tmp_path, "collapse", rule)
    assert ("collapse" in checked, "collapse" in watched) == (True, False)
    assert alarms(tmp_path, "dates", f"version = 2\n{rule}") == [{"dates"}, {"dates"}]


def test_the_manual_lists_every_check():
    manual = (ROOT / "docs" / "checks.md").read_text(encoding="utf-8")
    first_cells = " ".join(row.split("|")[1] for row in manual.splitlines() if row.startswith("|"))
    assert [name for name in CHECKS if f"`{name}`" not in first_cells] == []


@pytest.mark.parametrize(
    ("rule", "fault", "target"),
    [
        ('severity = "off"', "values", None),
        ("max = inf", "values", None),
        ('severity = "off"', "collapse", "shop"),
    ],
)
def test_a_rule_on_drift_is_not_undone_by_another_check(tmp_path, rule, fault, target):
    past, today = days(FAULTS[fault][1])
    (file := tmp_path / "rules.toml").write_text(f'[[rules]]\ncheck = "drift"\n{rule}')
    check = sqlimp.check(today, sqlimp.baseline(past, target), rules=file, fail_on="warn")
    assert json.loads(check.render("json"))["passed"]
