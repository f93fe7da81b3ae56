import json
import math
import tempfile

import numpy as np
import pandas as pd
import pytest
from segment_tables import customers, rows_where, with_rate
from support import refusal, run

import sqlimp
from sqlimp import SqlimpError

TABLE = customers(8000).drop(columns="joined")
MONTHS = {"before": "month = 1", "after": "month = 2"}


def from_counts(*rows):
    """Each has a month, a plan, its rows, and how many of them have a `y` of 1."""
    listed = [(m, plan, int(k < ones)) for m, plan, n, ones in rows for k in range(n)]
    return pd.DataFrame(listed, columns=["month", "plan", "y"])


def risen(*wheres):
    rows = np.any([rows_where(TABLE, each) for each in wheres], axis=0)
    return with_rate(TABLE, np.where(rows & (TABLE.month == 2), 0.6, 0.1))


def assert_adds_up(table, found, figure=pd.Series.mean):
    sides = [table.month == 1, table.month == 2]
    assert [found.before, found.after] == pytest.approx([figure(table.y[each]) for each in sides])
    assert found.change == pytest.approx(found.after - found.before)
    assert sum(each.contribution for each in [*found, found.rest]) == pytest.approx(found.change)
    assert [c.mix + c.rate for c in found.columns] == pytest.approx(
        [found.change] * len(found.columns)
    )
    for each in found:
        own = [table.y[side & rows_where(table, each.where)] for side in sides]
        assert [each.rows_before, each.rows_after] == [*map(len, own)]
        for value, rows in zip([each.before, each.after], own, strict=True):
            assert not len(rows) or value == pytest.approx(figure(rows))


def test_a_change_through_mix_alone():
    table = from_counts(
        (1, "old", 9000, 900),
        (1, "trial", 1000, 300),
        (2, "old", 8000, 800),
        (2, "trial", 2000, 600),
    )
    found = sqlimp.compare(table, "y", **MONTHS)
    [step], [column] = found, found.columns
    assert (step.text, step.moved, step.before, step.after) == ("plan = trial", "share", 0.3, 0.3)
    assert [found.change, step.contribution, column.mix] == pytest.approx([0.02] * 3)
    assert [found.rest.contribution, column.rate] == pytest.approx([0, 0])
    assert "Its share of the rows rose from 10.0% to 20.0%" in found.render()
    z = 0.02 / math.sqrt(0.13 * 0.87 * 2 / 10_000)  # the textbook test of two proportions
    assert found.p_value == pytest.approx(math.erfc(z / math.sqrt(2)), rel=0.05)


def test_a_segment_whose_own_rate_moved():
    table = risen("plan = 'pro' AND age >= 50")
    found = sqlimp.compare(table, "y", **MONTHS)
    assert [(each.text, each.moved) for each in found] == [("plan = pro AND age >= 50", "rate")]
    assert "Its own rate rose" in found.render()
    assert "month" not in [each.name for each in found.columns]
    assert_adds_up(table, found)


def test_a_row_counts_only_in_its_first_segment():
    table = risen("region = 'west'", "is_new AND plan = 'pro'")
    found = sqlimp.compare(table, "y", **MONTHS)
    assert found[1].text == "plan = pro AND is_new = true, outside segment 1"
    assert_adds_up(table, found)


def test_changes_that_cancel_are_still_told():
    table = from_counts(
        *[(1, plan, 1000, 300) for plan in "abcde"],
        *[
            (2, plan, 1000, ones)
            for plan, ones in zip("abcde", (450, 150, 300, 300, 300), strict=True)
        ],
    )
    found = sqlimp.compare(table, "y", **MONTHS)
    assert found.p_value == 1
    assert {s.text: round(s.contribution, 9) for s in found} == {
        "plan = a": 0.03,
        "plan = b": -0.03,
    }


def test_new_and_vanished_values():
    table = from_counts(
        (1, "a", 1800, 180), (1, "gone", 200, 2), (2, "a", 1800, 180), (2, "new", 200, 100)
    )
    found = sqlimp.compare(table, "y", **MONTHS)
    steps = {each.text: (each.before, each.after, round(each.contribution, 9)) for each in found}
    assert steps == {"plan = new": (None, 0.5, 0.04), "plan = gone": (0.01, None, 0.009)}
    assert all(words in found.render() for words in ("It is new", "It is gone"))
    assert_adds_up(table, found)


@pytest.mark.parametrize("usual", [0, 4])
def test_a_broken_release_is_told_and_a_leak_is_not(usual):
    table = from_counts((1, "v1", 2000, usual), (2, "v1", 1700, usual), (2, "v2", 300, 297))
    found = sqlimp.compare(table.assign(refund=9.5 * table.y) if usual else table, "y", **MONTHS)
    assert [each.text for each in found] == ["plan = v2"]
    assert ("give the target away: refund." in " ".join(found.notes)) == bool(usual)


def test_a_total_and_a_number_of_rows():
    rows = rows_where(TABLE, "plan = 'pro' AND is_new")
    table = TABLE.assign(y=np.random.default_rng(0).gamma(3, 10, len(TABLE)))
    table = table[~(rows & (table.month == 2) & (table.index % 5 > 0))]
    total = sqlimp.compare(table, "y", total=True, **MONTHS)
    assert_adds_up(table, total, pd.Series.sum)
    counted = sqlimp.compare(table, **MONTHS)
    assert_adds_up(table, counted, len)
    for step in (total[0], *counted):
        assert (step.text, step.moved) == ("plan = pro AND is_new = true", "share")
        assert step.contribution == pytest.approx(step.after - step.before)


def test_of_zeros_and_ones_the_ones_are_rated_or_counted():
    table = from_counts((1, "a", 500, 480), (2, "a", 500, 450))
    assert_adds_up(table, sqlimp.compare(table, "y", total=True, **MONTHS), pd.Series.sum)
    assert "y = 1 fell from 96.0% to 90.0% (-6.0" in sqlimp.compare(table, "y", **MONTHS).render()


def test_a_few_rows_that_stayed_at_zero_by_luck_make_no_segment_of_the_rest():
    table = from_counts((1, "a", 600, 0), (1, "b", 8, 0), (2, "a", 600, 92), (2, "b", 8, 0))
    found = sqlimp.compare(table, "y", **MONTHS)
    assert not found.segments
    assert "from 0.0% to 15.1% (+15.1 points)" in found.render()


def test_a_date_in_a_small_table_is_not_taken_for_what_parts_the_sides():
    table = customers(200)[["joined", "month"]]
    table["y"] = (table.joined < "2024-04-01") & (table.month == 2)
    [step] = sqlimp.compare(table, "y", time="none", **MONTHS)
    assert (step.before, step.after, step.rows_after) == (0, 1, table.y.sum())


def test_groups_that_moved_both_ways_are_not_said_to_account_for_a_share():
    sizes = {"a": (500, 900), "b": (500, 250), "c": (1000, 1000), "d": (1000, 1000)}
    table = from_counts(*[(k + 1, p, n[k], 0) for p, n in sizes.items() for k in (0, 1)])
    table = pd.concat([table, table])
    assert "pushed it up" in " ".join(sqlimp.compare(table, **MONTHS).render().split())


@pytest.mark.parametrize("change", [lambda y: y, lambda y: y + 9, lambda y: y * 1.3])
def test_a_change_that_is_everywhere_has_no_segment(change):
    y = np.random.default_rng(3).normal(np.where(TABLE.plan == "pro", 100, 20), 5)
    found = sqlimp.compare(TABLE.assign(y=np.where(TABLE.month == 2, change(y), y)), "y", **MONTHS)
    assert not found.segments
    assert "No group of rows stands out" in found.render().replace("\n", " ")


def test_columns_that_only_tell_the_sides_apart_are_left_out():
    table = customers(3000).assign(half=lambda t: t.joined.dt.month > 6)
    table["shipped"] = table.joined + pd.Timedelta(days=20)
    found = sqlimp.compare(table, before="joined < '2024-07-01'", after="joined >= '2024-07-01'")
    assert not found.segments
    assert not {"joined", "half", "shipped"} & {each.name for each in found.columns}
    assert "two sides apart: half, shipped" in found.notes[-1]


def test_two_files_or_frames_stand_for_the_sides(tmp_path):
    table = risen("plan = 'pro' AND spend > 50")[["plan", "spend", "month", "y"]]
    expected = sqlimp.compare(table, "y", **MONTHS).segments
    old, new = (table[table.month == k].drop(columns="month") for k in (1, 2))
    assert sqlimp.compare(target="y", before=old, after=new).segments == expected
    old.to_csv(tmp_path / "old.csv", index=False, sep=";", decimal=",")
    new[new.columns[::-1]].rename(columns=str.upper).assign(extra=1).to_parquet(
        tmp_path / "new.parquet"
    )
    done = run("compare", "old.csv", "new.parquet", "-t", "y", "--format", "json", cwd=tmp_path)
    [step] = json.loads(done.stdout)["segments"]
    assert (step["text"], step["contribution"]) == (expected[0].text, expected[0].contribution)
    assert "only one side has them: extra" in done.stderr
    with pytest.raises(SqlimpError, match=r"new\.parquet"):
        sqlimp.compare(
            None,
            "y",
            before=tmp_path / "old.csv",
            after=tmp_path / "new.parquet",
            output=tmp_path / "new.parquet",
            format="json",
        )


def test_a_column_is_read_alike_in_both_files(tmp_path):
    """Alone, the first file's versions would be numbers, its answers truths, and its notes text."""
    old = "version,paid,note,y\n" + "1.10,yes,,0\n1.2,no,,1\n" * 100
    new = "version,paid,note,y\n" + "1.10,yes,1,0\n1.2,no,2,1\n" * 100 + "beta,maybe,1,1\n"
    for name, text in (("old.csv", old), ("new.csv", new)):
        (tmp_path / name).write_text(text)
    found = sqlimp.compare(before=tmp_path / "old.csv", after=tmp_path / "new.csv", exclude="note")
    assert {each.name for each in found.columns if each.shifted < 0.01} == {"version", "paid", "y"}


def test_a_column_of_two_kinds_is_refused_until_it_is_left_out():
    old, new = TABLE[["plan", "age"]], TABLE[["plan"]].assign(age=pd.Timestamp("2024-01-01"))
    with pytest.raises(SqlimpError, match=r"'age' is a .* on one side"):
        sqlimp.compare(before=old, after=new)
    assert sqlimp.compare(before=old, after=new, exclude="age").change == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"before": "month = 1", "after": "month = 3"}, "--after side has no row"),
        ({"before": "month = 4", "after": "month = 3"}, "Neither side has a row"),
        (
            {"before": "month = 1", "after": "month >= 1"},
            f"share {(TABLE.month == 1).sum():,} rows",
        ),
        ({"before": "month = 1"}, "Name both sides"),
        ({"before": "mnth = 1", "after": "month = 2"}, "In --before: No column 'mnth'"),
        ({"before": "month = 1", "after": "month = "}, "--after is not valid SQL"),
        ({**MONTHS, "sample_weight": "age", "total": True}, "no scale"),
    ],
)
def test_bad_sides_get_one_clear_line(options, message):
    with pytest.raises(SqlimpError, match=message):
        sqlimp.compare(TABLE, "is_new", **options)


def test_two_files_take_no_conditions():
    assert "not both" in refusal("compare", "a.csv", "b.csv", "--before", "x = 1")


def test_the_temporary_folder_may_look_like_a_glob(tmp_path, monkeypatch):
    (folder := tmp_path / "run[1]").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    old, new = from_counts((1, "pro", 100, 10)), from_counts((1, "pro", 100, 30))
    assert sqlimp.compare(target="y", before=old, after=new).change == pytest.approx(0.2)


def test_whole_numbers_too_long_for_a_double_stay_apart_on_both_sides(tmp_path):
    for name, ones in (("before", (20, 20, 20)), ("after", (20, 60, 20))):
        lines = (f"{2**70 + k},{int(n % 100 < ones[k])}\n" for k in range(3) for n in range(1000))
        (tmp_path / f"{name}.csv").write_text("code,y\n" + "".join(lines))
    found = sqlimp.compare(before=tmp_path / "before.csv", after=tmp_path / "after.csv", target="y")
    assert f"1. code = {2**70 + 1}\n" in found.render()
