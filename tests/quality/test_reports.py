"""What someone on call reads: the headline, the list of tables, the alarms and the plots."""

import re
import shutil
from html import unescape

import numpy as np
import pandas
import pytest
from made_up_days import blanked, label, orders, span

import sqlimp
from sqlimp.output.document import Alarms, Plots
from sqlimp.quality.reports import plots

DAYS = 16


@pytest.fixture(scope="module")
def past(tmp_path_factory):
    path = tmp_path_factory.mktemp("reports") / "history.json"
    sqlimp.monitor(span(0, DAYS), time="at", history=path)
    return path


@pytest.fixture
def continued(past, tmp_path):
    history = shutil.copy(past, tmp_path)

    def run(*days, **options):
        table = pandas.concat([span(0, DAYS), *days])
        return sqlimp.monitor(table, time="at", history=history, **options)

    return run


def said(result):
    return " ".join(result.render().split())


def blocks(result, kind):
    return [block for block in result._page() if isinstance(block, kind)]


def with_a_wrong_unit(day):
    return day.assign(amount=day["amount"] * np.where(day["region"] == "west", 60, 1))


def typical_in_the_west(day):
    return pytest.approx(day.query("region == 'west'")["amount"].median(), rel=0.04)


def test_the_headline_says_what_fails_and_since_when_and_the_newest_comes_first(continued):
    days = [
        blanked(orders(16), "town"),
        orders(17),
        *(blanked(orders(n), "town") for n in (18, 19)),
    ]
    continued(*days)
    text = said(continued(*days, blanked(blanked(orders(20), "town"), "amount")))
    assert text.startswith(f"FAIL: amount on {label(20)}; town since {label(18)} ")
    assert text.index("fail amount") < text.index("fail town")
    assert f"New on {label(20)}. It had not failed in the 20 days before." in text
    assert f"since {label(18)}, for 3 days. Before that, it last failed on {label(16)}." in text


def test_the_headline_never_names_a_day_that_passed(continued):
    text = said(continued(blanked(orders(16)), orders(17)))
    assert text.startswith(f"FAIL: amount on {label(16)} Source")
    assert text.index(f"{label(16)}: FAIL") < text.index(f"{label(17)}: PASS")
    overdue = said(continued(orders(16), orders(17), max_age="1d"))
    assert overdue.startswith("FAIL: the loads are overdue Source")
    assert f"{label(17)}: PASS" in overdue


@pytest.fixture(scope="module")
def several(past, tmp_path_factory):
    folder, entries = tmp_path_factory.mktemp("several"), ""
    for name, today in (("sound", orders(DAYS)), ("<b>", blanked(orders(DAYS)))):
        pandas.concat([span(0, DAYS), today]).to_parquet(folder / f"{len(name)}.parquet")
        shutil.copy(past, folder / f"{len(name)}.json")
    orders(0).to_parquet(folder / "4.parquet")
    for name in ("sound", "new!", "<b>"):
        size = len(name)
        entries += f'[[tables]]\nname="{name}"\nsource="{size}.parquet"\nhistory="{size}.json"\n'
    (folder / "rules.toml").write_text('time = "at"\n' + entries)
    return sqlimp.monitor(rules=folder / "rules.toml")


def test_in_the_terminal_a_passing_table_takes_one_line(several):
    lines = several.render().splitlines()
    [line] = (each for each in lines if "sound" in each)
    assert " ".join(line.split()) == f"PASS sound: {label(DAYS)}, 300 rows (by at)"
    outcome = "FAIL on <b>. Of 3 tables, 1 failed, 1 had nothing to compare with, 1 passed"
    assert lines[0] == outcome
    assert lines[lines.index(line) - 2].split()[:5] == ["FAIL", "<b>:", "amount", "on", label(DAYS)]


def test_a_page_opens_with_its_tables_and_links_to_each(several, chromium):
    page = chromium.new_page(viewport={"width": 360, "height": 700})
    page.set_content(several.render("html"))
    assert page.locator(".roster a").all_inner_texts() == ["<b>", "new!", "sound"]
    marks = page.locator(".roster li").first.locator("i")
    titles = [each.get_attribute("title") for each in marks.all()]
    assert titles[1:] == [*(f"{label(n)}: pass" for n in range(1, DAYS)), f"{label(DAYS)}: fail"]
    assert page.locator(".roster").bounding_box()["y"] < 200
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    link = page.locator(".roster a").last.get_attribute("href")
    assert page.inner_text(link) == f"sound: PASS on {label(DAYS)}"
    page.context.close()


def test_a_fault_in_some_rows_shows_their_own_before_and_after(continued):
    today = with_a_wrong_unit(orders(DAYS))
    watched, checked = continued(today), sqlimp.check(today, sqlimp.baseline(span(0, 3)))
    [own] = (v.close_up for v in watched.periods[-1].verdicts if v.close_up)
    assert (own.rows, own.period) == ((today["region"] == "west").sum(), label(DAYS - 1))
    assert own.before == typical_in_the_west(orders(DAYS - 1))
    assert own.after == typical_in_the_west(today)
    [own] = (v.close_up for v in checked.verdicts if v.close_up)
    assert (own.after, own.period) == (typical_in_the_west(today), None)
    for result in (watched, checked):
        assert "Only the rows where region = 'west'" in unescape(result.render("html"))
        assert "typical value went" not in said(result)


def test_only_the_figure_that_failed_is_marked_and_it_lies_past_its_limit(continued):
    faults = [with_a_wrong_unit(orders(16)), orders(17, 100), blanked(orders(18), "channel")]
    result = continued(*faults)
    [drawn] = (block.drawn() for block in blocks(result, Plots))
    marked = {}
    for plot in drawn.shown + drawn.folded:
        for point in (each for each in plot.points if each.status == "fail"):
            low, high = point.limits
            assert (low is not None and point.value < low) or point.value > high
            marked[re.sub(r" [\d.]+$", "", plot.title)] = (
                point.label,
                point.value,
                plot.limit.height,
            )
    limits = {v.rule: v.limit for p in result.periods for v in p.verdicts if v.status == "fail"}
    west = (faults[0]["region"] == "west").mean()
    marked.pop("amount: change in its mix of values, in usual spreads", None)
    expected = {
        "amount: how often it is over": (16, west, limits["values"]),
        "Rows": (17, 100, limits["volume"]),
        "channel: missing": (18, 1 / 3, limits["nulls"]),
    }
    assert marked.keys() == expected.keys()
    for title, (day, value, limit) in expected.items():  # a stored bucket may span a cut
        assert marked[title] == (
            label(day),
            pytest.approx(value, abs=0.01),
            pytest.approx(limit, 1e-4),
        )
    assert drawn.shown[0].title == "channel: missing"


def test_shares_are_of_all_rows_so_that_a_fall_is_no_rise(continued):
    today = orders(DAYS)
    is_lost = (today["channel"] != "web") | (today.index % 4 == 0)
    today["channel"] = today["channel"].mask(is_lost & (today.index > 5))
    checked = sqlimp.check(today, sqlimp.baseline(span(0, 3)))
    for verdicts in (continued(today).periods[-1].verdicts, checked.verdicts):
        [drift] = (v for v in verdicts if (v.column, v.rule) == ("channel", "drift"))
        [web] = (move for move in drift.moved if move.value == "web")
        assert web.after == pytest.approx((today["channel"] == "web").mean())
        assert web.after < web.before == pytest.approx(0.6, abs=0.03)


def test_each_group_of_an_alarm_has_its_own_title_and_bar():
    today = orders(3, 600)
    for region, every in (("east", 2), ("west", 4)):
        today.loc[today.index[today["region"] == region][::every], "amount"] = np.nan
    result = sqlimp.check(today, sqlimp.baseline(span(0, 3), group_by="region"))
    [alarm] = (a for block in blocks(result, Alarms) for a in block.alarms if a.status == "fail")
    assert [each.title for each in alarm.passages] == ["At region = east", "At region = west"]
    bars = [each.changes[0].rows for each in alarm.passages]
    assert bars == [[("(missing)", 0, pytest.approx(share, abs=0.01))] for share in (0.5, 0.25)]
    assert "<b>At region = west</b>" in result.render("html")


def test_a_page_says_where_its_plots_stop(continued, tmp_path, monkeypatch):
    assert " only " not in blocks(continued(), Plots)[0].drawn().scope
    monkeypatch.setattr(plots, "_MOST_COLUMNS", 2)
    table = pandas.concat([orders(n, 2) for n in range(0, 126, 25)])[["at", "channel", "amount"]]
    page = sqlimp.monitor(table, time="at", history=tmp_path / "long.json").render("html")
    assert "Plots go back only 120 days." in page
    assert "only the first 2 of the 3 columns are plotted" in page


def test_a_column_that_fails_two_checks_is_told_that_it_takes_two_rules(continued):
    text = said(continued(orders(DAYS).eval("amount = amount * 100")))
    assert 'check = "drift"' in text
    assert 'It takes such a rule for "values" too.' in text
