"""One gap makes pandas hold the categories 1 and 2 as 1.0 and 2.0."""

import json
import re

import pandas
import pytest

import sqlimp


def zones(gap):
    zone = pandas.Series([1, 2, 3] * 200 + [None if gap else 1]).astype("category")
    return pandas.DataFrame({"zone": zone, "y": zone == 2})


def failed(verdicts):
    return [(each.column, each.rule) for each in verdicts if each.status == "fail"]


@pytest.mark.parametrize("hide_values", [False, True])
@pytest.mark.parametrize("gap", [False, True])
def test_a_gap_is_no_drift(gap, hide_values, tmp_path):
    baseline = sqlimp.baseline(zones(gap), hide_values=hide_values)
    assert not failed(sqlimp.check(zones(not gap), baseline).verdicts)
    options = {"history": tmp_path / "h.json", "hide_values": hide_values}
    sqlimp.monitor(zones(gap), period="2024-03-01", **options)
    [period] = sqlimp.monitor(zones(not gap), period="2024-03-02", **options).periods
    assert not failed(period.verdicts)


def test_a_gap_changes_no_derived_column():
    tree = sqlimp.tree(zones(False), "y", derive="two = zone = '2'", columns="two")
    assert [*sqlimp.predict(tree, zones(True)).prediction.astype(str)[:3].str.lower()] == [
        *("false", "true", "false")
    ]


def test_a_baseline_from_before_still_knows_its_own_names(tmp_path):
    sqlimp.baseline(zones(True), output=(path := tmp_path / "b.json"))
    stored = json.loads(re.sub(r'"([123])"', r'"\1.0"', path.read_text()))
    del stored["schema"]["plain_categories"]
    path.write_text(json.dumps(stored))
    assert not failed(sqlimp.check(zones(True), path).verdicts)
