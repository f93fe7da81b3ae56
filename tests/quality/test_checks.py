import json
import math
import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas
import pytest
from simulation import FAULTS, day, planted
from support import FISH, ROOT, reference_set, refusal, run

import sqlimp


@pytest.fixture(scope="module")
def baseline():
    return sqlimp.baseline(day(0, 5000, seed=9), "label")


@pytest.fixture
def folder(tmp_path, baseline):
    baseline.save(tmp_path / "baseline.json")
    day(1, 2000).to_parquet(tmp_path / "today.parquet")
    return tmp_path


def having(check, *statuses):
    return {(v.column, v.rule) for v in check.verdicts if v.status in statuses}


def alarms(check):
    return having(check, "fail", "warn")


@pytest.mark.parametrize("rows", [40, 500, 5000, 120_000])
def test_a_healthy_day_passes(baseline, rows):
    check = sqlimp.check(day(3, rows), baseline)
    assert check.passed
    assert not alarms(check)
    check.raise_for_failure()


@pytest.mark.parametrize("name", ["titanic3", "credit-g", "soybean", "hypothyroid", "segment"])
def test_halves_of_real_data_agree(name):
    path, about, options = reference_set(name)
    rows = pandas.read_csv(path).sample(frac=1, random_state=0)
    baseline = sqlimp.baseline(rows[::2], about["target"], **options)
    assert not alarms(sqlimp.check(rows[1::2], baseline))
    assert not alarms(sqlimp.check(rows[::2], baseline))


@pytest.mark.parametrize(
    ("fault", "rule"),
    [*zip(FAULTS, ["signal", "drift", "nulls", "drift", "drift", "suspect"], strict=True)],
)
def test_a_planted_fault_is_named(baseline, fault, rule):
    for number in (1, 2):
        table, column = planted(fault, number, 5000)
        check = sqlimp.check(table, baseline)
        assert (column, rule) in alarms(check)
        assert {name for name, _ in alarms(check)} == {column}
    with pytest.raises(sqlimp.CheckFailed, match=column):
        check.raise_for_failure()


def test_the_rule_that_an_alarm_advises_silences_it(tmp_path, baseline):
    table, _ = planted([*FAULTS][2], 1, 5000)
    [alarm] = (v for v in sqlimp.check(table, baseline).verdicts if v.status == "fail")
    settings = re.findall(r'\w+ = "\w+"', alarm.advice)
    (tmp_path / "rules.toml").write_text("\n".join(["[[rules]]", *settings]))
    assert not alarms(sqlimp.check(table, baseline, rules=tmp_path / "rules.toml"))


def test_psi_is_the_textbook_sum():
    before = pandas.DataFrame({"c": ["a"] * 500 + ["b"] * 300 + ["c"] * 200})
    after = pandas.DataFrame({"c": ["a"] * 200 + ["b"] * 300 + ["c"] * 500})
    [drift] = [
        v for v in sqlimp.check(after, sqlimp.baseline(before)).verdicts if v.rule == "drift"
    ]
    assert float(drift.found) == pytest.approx(2 * 0.3 * math.log(0.5 / 0.2), abs=5e-4)
    assert [(m.value, m.before, m.after) for m in drift.moved] == [("a", 0.5, 0.2), ("c", 0.2, 0.5)]


def test_changed_columns(baseline):
    table = day(1, 2000).drop(columns="risk").assign(extra=1, noise=0.5)
    table = table.assign(age=table["age"].astype(str), outcome=table["label"])
    assert alarms(sqlimp.check(table, baseline)) == {
        *[("risk", "gone"), ("age", "kind"), ("extra", "new"), ("outcome", "new")],
        *[("noise", "collapse"), ("noise", "drift"), ("outcome", "leak")],
    }
    only_new = day(1, 500).assign(extra=1)
    assert sqlimp.check(only_new, baseline).passed
    assert not sqlimp.check(only_new, baseline, fail_on="warn").passed


def test_the_target_drifts_too(baseline):
    table = day(1, 5000)
    check = sqlimp.check(pandas.concat([table, *[table[table["label"] == 1]] * 4]), baseline)
    assert ("label", "drift") in alarms(check)


@pytest.mark.parametrize("labelled", [0, 50])
def test_late_labels_skip_only_the_rules_that_need_them(baseline, labelled):
    table = day(1, 3000)
    table = table.assign(label=table["label"][:labelled], amount=table["amount"] * 100)
    check = sqlimp.check(table, baseline)
    assert alarms(check) == {("amount", "drift")}
    assert {("channel", "signal"), ("label", "drift")} <= having(check, "skipped")
    assert not {"signal", "leak", "suspect"} & {rule for _, rule in having(check, "pass")}


def test_an_empty_table_fails(folder):
    day(1, 100)[:0].to_parquet(folder / "empty.parquet")
    day(1, 100)[:0].to_csv(folder / "empty.csv", index=False)
    for name in ("empty.parquet", "empty.csv"):
        done = run("check", name, "--baseline", "baseline.json", cwd=folder)
        assert done.returncode == 1, done.stderr
        assert "the table: rows" in done.stdout


def test_each_group_is_checked_in_the_same_scans(baseline):
    days = [day(1, 3000), planted("unit change", 3, 3000)[0], day(4, 3000).assign(label=math.nan)]
    table = pandas.concat(each.assign(day=each["created_at"].dt.date) for each in days)
    check = sqlimp.check(table, baseline, group_by="day")
    found = {(v.group, v.column, v.rule) for v in check.verdicts if v.status in ("fail", "warn")}
    assert found == {("2025-01-04", "amount", "drift")}
    assert check.scans == sqlimp.check(table, baseline).scans == 2


def test_hidden_values_stay_hidden(tmp_path):
    def rows(number):
        table = day(number, 2000)
        return table.assign(label=np.where(table["label"], "class_yes", "class_no"))

    sqlimp.baseline(rows(0), "label", hide_values=True, output=tmp_path / "b.json")
    assert sqlimp.check(rows(1), tmp_path / "b.json").passed
    table = rows(1).assign(country=lambda t: "country_new", region="channel_0")
    reports = [tmp_path / f"report.{suffix}" for suffix in ("xml", "md", "json", "html")]
    check = sqlimp.check(table, tmp_path / "b.json", report=reports, group_by="region")
    assert ("country", "drift") in alarms(check)
    for path in tmp_path.iterdir():
        assert not re.search(r"(country|channel|class)\\?_(\d|new|yes|no)", path.read_text()), path


def test_a_csv_is_read_as_the_baseline_read_it(tmp_path):
    (tmp_path / "a.csv").write_bytes(("code;größe\n" + "A1;1,5\n12;x\n" * 50).encode("cp1252"))
    (tmp_path / "b.csv").write_bytes(("code;größe\n" + "12;1,5\n12;x\n").encode("cp1252"))
    baseline = sqlimp.baseline(tmp_path / "a.csv", encoding="cp1252", null="x")
    assert not alarms(sqlimp.check(tmp_path / "b.csv", baseline))


def test_rules_and_reports(folder):
    (folder / "sqlimp.toml").write_text(
        """
        source = "today.parquet"
        baseline = "baseline.json"
        report = ["out.xml", "out.json"]
        rules = [
          {measure = "gain", columns = "c*l", min = 0.5},
          {measure = "missing_share", max = 0.1, severity = "warn"},
          {measure = "row_count", min = 1000},
          {check = "nulls", columns = ["age"], severity = "off"},
        ]
        """
    )
    assert run("check", "--rules", folder / "sqlimp.toml").returncode == 1
    report = json.loads((folder / "out.json").read_text())
    verdicts = {(v["column"], v["rule"]): v for v in report["verdicts"]}
    assert {k: v["status"] for k, v in verdicts.items() if v["status"] in ("fail", "warn")} == {
        ("channel", "gain"): "fail",
        ("risk", "missing_share"): "warn",
    }
    assert ("age", "nulls") not in verdicts
    gain = sqlimp.rank(folder / "today.parquet", "label")["channel"].gain
    assert float(verdicts["channel", "gain"]["found"]) == pytest.approx(gain, rel=1e-3)
    suite = ElementTree.parse(folder / "out.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == (str(len(verdicts)), "1")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('basline = "x"', "'basline'. Did you mean 'baseline'"),
        ('[[rules]]\nmeasure = "gain"\nminn = 1', "'minn'. Did you mean 'min'"),
        ('[[rules]]\nmeasure = "gian"\nmin = 1', "Did you mean 'gain'"),
        ('[[rules]]\ncheck = "drift"\ncolumns = "amout"', "'amout'. Did you mean 'amount'"),
        ('[[rules]]\nmeasure = "gain"\nmin = "high"', "wrong type"),
        ('[[rules]]\nmeasure = "missing_share"\nmax = 5', "0.05 for 5%"),
        ('[[rules]]\ncheck = "signal"\nmax = 50', "from 0 to 1"),
        ('[[rules]]\nmeasure = "gain"\ncolumns = []\nmin = 1', "names none"),
        ('[[rules]]\ncheck = "drift"\nfail_on = "warn"', "above the first"),
        ('[[rules]]\ncheck = "missing_share"\nmax = 0.1', 'measure = "missing_share"'),
        ("version = 3", "newer sqlimp"),
        ("what", "not TOML"),
    ],
)
def test_unfit_rules_are_refused(folder, baseline, text, cause):
    (folder / "rules.toml").write_text(text)
    with pytest.raises(sqlimp.SqlimpError, match=cause):
        sqlimp.check(folder / "today.parquet", baseline, rules=folder / "rules.toml")


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[: len(text) // 2],
        lambda text: text.replace('"version": 2', '"version": 3'),
        lambda text: text.replace('"row_count": 5000', '"row_count": 5001'),
        lambda text: json.dumps(json.loads(text) | {"whole": {"row_count": 5000}}),
    ],
)
def test_an_unfit_baseline_never_passes(folder, damage):
    path = folder / "baseline.json"
    path.write_text(damage(path.read_text()))
    assert re.search(
        "damaged|newer", refusal("check", "today.parquet", "--baseline", path, cwd=folder)
    )


def test_a_baseline_killed_in_mid_write_leaves_the_old_one(folder):
    old = (folder / "baseline.json").read_bytes()
    # The kernel ends the process when a file of its passes this size.
    script = (
        "import resource, signal, sqlimp; new = sqlimp.baseline('today.parquet');"
        "signal.signal(signal.SIGXFSZ, signal.SIG_DFL);"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0));"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)); new.save('baseline.json')"
    )
    assert subprocess.run([sys.executable, "-B", "-c", script], cwd=folder).returncode < 0
    assert [path.stat().st_size for path in folder.glob(".sqlimp-*")] == [1000]
    assert (folder / "baseline.json").read_bytes() == old


def test_hidden_codes_stay_hidden_as_groups():
    table = pandas.DataFrame({"zip": [90210, 10001] * 50, "x": range(100)})
    baseline = sqlimp.baseline(table, hide_values=True, categorical="zip")
    check = sqlimp.check(table, baseline, group_by="zip")
    groups = {v.group for v in check.verdicts} - {None}
    assert len(groups) == 2
    assert not groups & {"90210", "10001"}


def test_the_grouping_column_is_checked_for_nulls(tmp_path):
    before = pandas.DataFrame({"region": ["n", "s"] * 200, "x": [1, 1, 2, 2] * 100})
    after = before.assign(region=before["region"][:300])
    (tmp_path / "r.toml").write_text('rules = [{measure = "missing_share", max = 0.1}]')
    baseline = sqlimp.baseline(before)
    assert not alarms(sqlimp.check(before, baseline, group_by="region"))
    check = sqlimp.check(after, baseline, group_by="region", rules=tmp_path / "r.toml")
    assert {(v.column, v.rule, v.found) for v in check.verdicts if v.status == "fail"} == {
        ("region", "nulls", "25.0%"),
        ("region", "missing_share", "0.25"),
    }


def test_one_row_is_no_collapse():
    baseline = sqlimp.baseline(pandas.DataFrame({"id": range(1000)}))
    check = sqlimp.check(pandas.DataFrame({"id": [1000]}), baseline)
    assert check.passed
    assert ("id", "collapse") in having(check, "skipped")


def test_a_sparse_column_that_empties_fails():
    before = pandas.DataFrame({"coupon": (["a", "b"] + [None] * 48) * 100, "x": 1})
    baseline, after = sqlimp.baseline(before), before.assign(coupon=None)
    assert alarms(sqlimp.check(after, baseline)) == {("coupon", "collapse")}
    # At 4%, 30 rows have no coupon on three days in ten.
    assert not alarms(sqlimp.check(after[:30], baseline))


def test_a_rare_class_that_vanishes_fails():
    before = pandas.DataFrame({"x": [0, 1, 2, 3] * 1250, "fraud": [1] * 100 + [0] * 4900})
    baseline, after = sqlimp.baseline(before, "fraud"), before.assign(fraud=0)
    assert alarms(sqlimp.check(after, baseline)) == {("fraud", "collapse")}
    # At 2%, 120 rows have no fraud on one day in eleven.
    assert not alarms(sqlimp.check(after[:120], baseline))


def test_a_default_among_many_categories_is_drift():
    def customers(first):
        return [f"c{first + n // 2}" for n in range(4000)]

    baseline = sqlimp.baseline(pandas.DataFrame({"c": customers(0)}))
    assert sqlimp.check(pandas.DataFrame({"c": customers(1000)}), baseline).passed
    filled = pandas.DataFrame({"c": customers(0)[:2000] + ["unknown"] * 2000})
    [drift] = [v for v in sqlimp.check(filled, baseline).verdicts if v.status == "fail"]
    # A value without a bin had at most 20 of the 4,000 rows.
    psi = sum((0.5 - p) * math.log(0.5 / p) for p in (0.005, 0.995))
    assert float(drift.found) == pytest.approx(psi, abs=5e-4)
    assert (drift.moved[0].value.split(",")[0], drift.moved[0].after) == ("unknown", 0.5)


def test_suspect_needs_two_classes_on_both_days():
    two = pandas.DataFrame({"y": ["a"] * 800 + ["b"] * 200, "x": ["p"] * 950 + ["q"] * 50})
    three = pandas.concat([two, pandas.DataFrame({"y": ["c"], "x": ["p"]})])
    assert not alarms(sqlimp.check(two, sqlimp.baseline(three, "y")))
    check = sqlimp.check(three, sqlimp.baseline(two.assign(x=["p", "q"] * 500), "y"))
    assert ("x", "suspect") in having(check, "skipped")


def test_no_rule_goes_without_a_verdict(tmp_path, baseline):
    rules = tmp_path / "r.toml"
    rules.write_text(
        """rules = [
          {measure = "gain", columns = "label", min = 5},
          {measure = "gain", columns = "age", min = 5},
          {measure = "gain", columns = "*", min = 0},
          {measure = "row_count", min = 10},
          {check = "rows", severity = "warn"},
        ]"""
    )
    check = sqlimp.check(day(1, 500), baseline, rules=rules, exclude="age")
    skipped = {column for column, rule in having(check, "skipped") if rule == "gain"}
    assert skipped == {"label", "age"}
    empty = sqlimp.check(day(1, 500)[:0], baseline, rules=rules)
    assert having(empty, "fail") == {(None, "row_count")}


def test_files_of_format_1_open():
    stored = ROOT / "tests" / "stored"
    check = sqlimp.check(FISH, stored / "baseline-1.json", rules=stored / "rules-1.toml")
    assert alarms(check) == {(None, "row_count")}


def test_keys_with_repeats_and_dates_as_text_move_on():
    def lines(day, unit=1):
        keys = pandas.Series(np.arange(3000) + 3000 * day) // 3
        gappy = pandas.Series(np.arange(3000) + 3000 * day).mask(keys.index == 7)
        return pandas.DataFrame({"order": keys * unit, "id": gappy, "on": f"2025-01-0{day}"})

    baseline = sqlimp.baseline(pandas.concat([lines(1), lines(2)]))
    assert not alarms(sqlimp.check(lines(3), baseline))
    assert alarms(sqlimp.check(lines(3, unit=100), baseline)) == {("order", "drift")}


def test_the_baseline_remembers_the_date_order_that_its_file_showed(tmp_path):
    for name, date in (("then", "25/01/2025"), ("now", "01/02/2025")):
        (tmp_path / f"{name}.csv").write_text("on,kind\n" + f"{date},a\n{date},b\n" * 20)
    assert sqlimp.check(tmp_path / "now.csv", sqlimp.baseline(tmp_path / "then.csv")).passed


def test_a_file_of_no_bytes_fails_with_a_report(folder):
    (folder / "today.csv").touch()
    check = ["check", "today.csv", "--baseline", "baseline.json", "--report", "r.json"]
    assert run(*check, cwd=folder).returncode == 1
    assert json.loads((folder / "r.json").read_text())["passed"] is False
    assert "a file of its own" in refusal(*check, "-o", "./r.json", cwd=folder)


@pytest.mark.parametrize("rule", ["", "what = 1"])
def test_a_run_that_cannot_finish_replaces_the_last_reports_with_its_error(folder, rule):
    rules, names = folder / "r.toml", ["r.xml", "r.json", "r.html", "r.csv"]
    rules.write_text(
        settings := f"source = 'today.parquet'\nbaseline = 'baseline.json'\nreport = {names}\n"
    )
    assert sqlimp.check(rules=rules).passed
    (folder / "today.parquet").unlink()
    rules.write_text(settings + rule)
    with pytest.raises(sqlimp.SqlimpError):
        sqlimp.check(rules=rules)
    assert ElementTree.parse(folder / "r.xml").find("testsuite").get("errors") == "1"
    assert json.loads((folder / "r.json").read_text())["passed"] is False
    assert all(("what" if rule else "No such file") in (folder / n).read_text() for n in names)


def test_the_report_of_an_error_replaces_no_data(folder):
    (data := folder / "part1.csv").write_text('a,b\n"1,2\n')
    with pytest.raises(sqlimp.SqlimpError):
        sqlimp.check(folder / "part*.csv", folder / "absent.json", report=data)
    assert data.read_text() == 'a,b\n"1,2\n'


@pytest.mark.parametrize(("rate", "passes"), [(0.10, False), (0.005, False), (0.03, True)])
def test_a_rare_class_may_not_double_or_halve(rate, passes):
    def labelled(share):
        random = np.random.default_rng(0)
        return pandas.DataFrame({"x": random.normal(size=8000), "y": random.random(8000) < share})

    check = sqlimp.check(labelled(rate), sqlimp.baseline(labelled(0.02), "y"))
    assert having(check, "fail") == (set() if passes else {("y", "values")})
