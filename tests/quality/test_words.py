"""A number with a few words among its values is watched as a number."""

import numpy as np
import pandas as pd
import pytest
from special_tables import loans, with_decimal_commas

import sqlimp


def alarms(result):
    return {(v.column, v.rule): v for v in result.verdicts if v.status in ("fail", "warn")}


def scaled(table, factor):
    numbers = pd.to_numeric(table.income, errors="coerce")
    return table.assign(income=table.income.mask(numbers.notna(), (numbers * factor).astype(str)))


@pytest.mark.parametrize("hide_values", [False, True])
def test_a_baseline_counts_the_words(hide_values, tmp_path):
    path, today = tmp_path / "baseline.json", loans(seed=1)
    sqlimp.baseline(loans(), "bad", output=path, hide_values=hide_values)
    assert not alarms(sqlimp.check(today, path))
    assert not alarms(sqlimp.check(with_decimal_commas(today, tmp_path / "t.csv"), path))
    assert ("income", "drift") in alarms(sqlimp.check(scaled(today, 100), path))

    lost = today.assign(income=today.income.mask(today.shop < 120, "unknown"))
    found = alarms(sqlimp.check(lost, path))
    assert ("income", "nulls") not in found
    drift = found["income", "drift"]
    assert drift.moved[0].value == "(special values)"
    assert drift.moved[0].after == pytest.approx(
        lost.income.isin(["unknown", "refused"]).mean(), 0.1
    )
    assert not sqlimp.check(today.assign(income="unknown"), path).passed
    assert ("income", "kind") in alarms(
        sqlimp.check(today.assign(income=today.shop.map(hex)), path)
    )


def test_a_first_word_is_still_an_alarm(tmp_path):
    table = loans()
    clean = table[pd.to_numeric(table.income, errors="coerce").notna()]
    table.to_csv(tmp_path / "today.csv", index=False)
    for before in (clean, clean.astype({"income": float})):
        for today in (table, tmp_path / "today.csv"):
            assert ("income", "kind") in alarms(sqlimp.check(today, sqlimp.baseline(before)))


def test_named_codes_are_stored():
    baseline, today = sqlimp.baseline(loans(), special="used=-9,999"), loans(seed=1)
    assert not alarms(sqlimp.check(today, baseline))
    more = today.assign(used=today.used.mask(today.index % 3 == 0, -9))
    assert (
        alarms(sqlimp.check(more, baseline))["used", "drift"].moved[0].value == "(special values)"
    )


@pytest.mark.parametrize("fault", [None, "unit", "words"])
def test_a_history_counts_the_words(fault, tmp_path):
    table = loans(12_000)
    table["day"] = np.datetime64("2024-01-01") + np.arange(len(table)) // 400
    table.loc[table.day == "2024-01-03", "income"] = "unknown"
    options = {"time": "day", "history": tmp_path / "history.json", "target": "bad"}
    last = table.day == table.day.max()
    sqlimp.monitor(table[~last], **options)
    today = {None: table, "unit": scaled(table, 100), "words": table.assign(income="unknown")}[
        fault
    ]
    result = sqlimp.monitor(pd.concat([table[~last], today[last]]), **options)
    assert {column for column, _ in alarms(result.periods[-1])} == ({"income"} if fault else set())
    assert "income" in result.render("html")
