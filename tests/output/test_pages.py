"""The HTML reports, in a real browser."""

import re
import sqlite3

import numpy as np
import pandas
import pytest
from support import EXAMPLES, run

import sqlimp
from sqlimp.sources.descriptions import short_name

SCRIPT = '<script>document.title="ran"</script>'
IMAGE = '"><img src=x onerror="document.title=`ran`">'
CHURN = EXAMPLES / "churn.csv"
PHONE = {"width": 360, "height": 700}
PAPER = {"width": 700, "height": 1000}
COMMANDS = ["rank", "explain", "profile", "select", "bins", "tree", "check", "monitor"]
LINES = """cell => {
    const text = new Range();
    text.selectNodeContents(cell);
    return text.getClientRects().length;
}"""
BROKEN_WORDS = """cells => cells.flatMap(cell => [...cell.childNodes]).flatMap(node =>
    [...(node.data ?? "").matchAll(/[A-Za-z]+/g)].filter(word => {
        const text = new Range();
        text.setStart(node, word.index);
        text.setEnd(node, word.index + word[0].length);
        return text.getClientRects().length > 1;
    }).map(word => word[0]))"""


@pytest.fixture
def opened(chromium, tmp_path):
    """Opens HTML offline, and fails if it throws or asks for any other file."""
    faults, path = [], tmp_path / "report.html"

    def show(html, **settings):
        page = chromium.new_page(offline=True, **settings)
        page.on("pageerror", faults.append)
        page.on("request", lambda r: r.url == path.as_uri() or faults.append(r.url))
        path.write_text(html, encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield show
    for context in chromium.contexts:
        context.close()
    assert faults == []


def hostile(kind):
    label = np.arange(200) % 2
    value = np.where(np.arange(200) % 7, label, 1 - label)
    columns = {SCRIPT: np.array([SCRIPT, IMAGE])[value], "long" * 30: np.arange(200) % 3}
    table = pandas.DataFrame(columns | {IMAGE: np.array([IMAGE, SCRIPT])[label]})
    if kind == "check":
        return sqlimp.check(table.assign(**{SCRIPT: SCRIPT}), sqlimp.baseline(table, IMAGE))
    return getattr(sqlimp, kind)(table, IMAGE, *[SCRIPT] * (kind == "explain"))


def names(page):
    return page.locator("details:visible .name > span").all_text_contents()


def words(locator):
    return [" ".join(text.split()) for text in locator.all_inner_texts()]


def page_of(command, folder, **options):
    if command == "monitor":
        source, history = EXAMPLES / "deliveries.csv", folder / "history.json"
        return sqlimp.monitor(source, time="day", history=history, **options).render("html")
    arguments = {
        "profile": [],
        "explain": ["churned", "plan"],
        "check": [sqlimp.baseline(CHURN, hide_values=options.pop("hide_values", False))],
    }
    result = getattr(sqlimp, command)(CHURN, *arguments.get(command, ["churned"]), **options)
    return result.render("html")


@pytest.fixture(scope="module")
def staff():
    """Of 1,200 people, 300 left. Half of those in sales did, and none in admin."""
    n = np.arange(1200)
    role, years = np.array(["admin", "lab", "sales"])[n % 3], n // 3 % 10
    left = n // 30 < np.array([0, 10, 20])[n % 3] * np.where(years < 5, 1.6, 0.4)
    noise = np.random.default_rng(0).integers(0, 2, 1200)
    columns = {"JobRole": role, "YearsAtCompany": years, "shift": noise}
    return pandas.DataFrame(columns | {"left": np.where(left, "Yes", "No")})


@pytest.fixture(scope="module")
def letters():
    n = np.arange(2600)
    label = np.array([*"ABCDEFGHIJKLMNOPQRSTUVWXYZ"])[n % 26]
    return pandas.DataFrame({"place": np.where(n % 26 < 24, "early", "late"), "letter": label})


@pytest.mark.parametrize("kind", ["rank", "explain", "tree", "select", "bins", "check"])
def test_markup_stays_text_and_fits_a_phone(opened, kind):
    page = opened(hostile(kind).render("html"), viewport=PHONE)
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.title() != "ran"
    assert page.locator("img").count() == 0
    assert SCRIPT in page.inner_text("body")
    assert IMAGE in page.inner_text("body")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_the_chart_sorts_and_opens_by_keyboard(opened, tmp_path):
    run("rank", CHURN, "-t", "churned", "-o", tmp_path / "out.html")
    page = opened((tmp_path / "out.html").read_text(encoding="utf-8"))
    assert (names(page)[0], names(page)[-1]) == ("plan", "customer")
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    assert page.input_value("select") == "gain"
    assert names(page) == [column.name for column in sqlimp.rank(CHURN, "churned", sort="gain")]
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert "cannot generalise" in page.inner_text("details[open]")

    page.fill("input", "PLAN")
    assert names(page) == ["plan"]
    page.click("summary:visible")
    basic = pandas.read_csv(CHURN).query("plan == 'basic'")
    share = (basic["churned"] == "yes").mean()
    assert f"yes {share:.1%}" in page.locator(".stack:visible").first.get_attribute("aria-label")


def test_a_page_holds_no_identifier_even_unbinned():
    table = pandas.DataFrame({"account": range(7654300, 7654400), "y": [0, 1] * 50})
    assert "76543" not in sqlimp.rank(table, "y", bins="none").render("html")


def test_a_wide_table_on_a_phone_keeps_words_whole(opened):
    table = pandas.DataFrame({"month": ["september", "may"] * 50, "y": np.arange(100) % 20})
    page = opened(sqlimp.explain(table, "y", "month").render("html"), viewport=PHONE)
    assert page.locator("th", has_text="september").nth(1).evaluate(LINES) == 1


def test_a_deep_tree_folds(opened):
    steps = pandas.DataFrame({"x": np.arange(800) // 100, "y": np.arange(800) // 100 % 2})
    page = opened(sqlimp.tree(steps, "y").render("html"))
    assert page.locator(".leaf:visible").count() == 8
    page.locator("summary").first.press("Enter")
    assert page.locator(".node:visible").count() == 1


def test_a_bushy_tree_opens_at_its_root_and_gives_each_whole_rule(opened):
    number = np.arange(6000)
    parts = {"a": number % 12, "b": number // 12 % 12}
    table = pandas.DataFrame(parts | {"y": (parts["a"] + 1 > parts["b"]) ^ (parts["a"] % 2 == 0)})
    page = opened(sqlimp.tree(table, "y", method="id3", categorical="*").render("html"))
    assert page.locator(".node").first.bounding_box()["y"] < 300
    assert page.locator(".node:visible").count() == 13
    page.click("text=Open all")
    page.emulate_media(media="print")
    assert page.locator(".node:visible").count() == page.locator(".node").count() > 100
    assert page.locator("button:visible").count() == 0

    table = pandas.DataFrame({"city": [f"c{k % 12:02}" for k in number], "y": number % 2})
    page = opened(sqlimp.tree(table, "y", method="cart").render("html"))
    page.locator(".rule summary").first.click()
    assert "{c00, c02, c04, c06, c08, c10}" in page.inner_text(".rule[open]")


def test_a_whole_rule_has_brackets_around_its_or():
    rows = [(a, b, a != 1 and b == 0) for a in (0, 1, None) for b in (0, 1)] * 50
    html = sqlimp.tree(pandas.DataFrame(rows, columns=[*"aby"]), "y").render("html")
    assert re.search(r"<div>(and )?\(a &lt;= 0(\.5)? or missing\)</div>", html)


def test_a_check_with_many_failures_opens_on_an_overview(opened):
    table = pandas.DataFrame(np.random.default_rng(1).normal(size=(500, 12))).add_prefix("x")
    page = opened(sqlimp.check(table + 3, sqlimp.baseline(table)).render("html"))
    overview = page.locator("table").first
    assert "drift failed 12 x0, x1, x2" in " ".join(overview.inner_text().split())
    assert overview.bounding_box()["y"] < page.locator(".alarm").first.bounding_box()["y"]


def test_dark_mode_turns_the_text_light(opened):
    html = sqlimp.rank(CHURN, "churned").render("html")
    colour = "getComputedStyle(document.querySelector('.name')).color"
    assert opened(html, color_scheme="dark").evaluate(colour) == "rgb(255, 255, 255)"
    assert opened(html, color_scheme="light").evaluate(colour) == "rgb(0, 0, 0)"


def test_1000_columns_sort_and_can_be_found(opened):
    table = pandas.DataFrame(np.random.default_rng(0).integers(0, 4, (100, 1001))).add_prefix("c")
    ranking = sqlimp.rank(table, "c1000", categorical="*")
    page = opened(ranking.render("html"), viewport=PHONE)
    page.select_option("select", "split info")
    assert ranking[names(page)[0]].split_info == pytest.approx(max(c.split_info for c in ranking))
    page.fill("input", "c999")
    assert names(page) == ["c999"]


def test_two_charts_in_a_notebook_keep_apart(opened):
    cell = sqlimp.rank(CHURN, "churned")._repr_html_()
    page = opened(f"<!doctype html><meta charset=utf-8><em id=host>text</em>{cell}{cell}")
    page.locator("select").last.select_option("gain")
    assert (names(page)[0], names(page)[7]) == ("plan", "customer")
    assert page.evaluate("getComputedStyle(host).backgroundColor") == "rgba(0, 0, 0, 0)"


def test_a_tree_has_a_box_for_each_leaf_and_a_check_both_bars(opened):
    tree = sqlimp.tree(CHURN, "churned")
    assert opened(tree.render("html")).locator(".leaf:visible").count() == tree.leaves
    check = sqlimp.check(EXAMPLES / "tuesday.csv", sqlimp.baseline(EXAMPLES / "monday.csv"))
    moved = opened(check.render("html")).locator(".move").nth(1).inner_text()
    assert moved.split() == ["shop", "before", "50.0%", "after", "0.0%"]


def test_a_ranking_opens_on_its_findings_and_folds_its_measures(opened, staff):
    page = opened(sqlimp.rank(staff, "left").render("html"))
    text = page.inner_text("body")
    in_order = [
        "left is “Yes” in 25.0% of the 1,200 rows.",
        "Where it is admin, left is “Yes” less often: 0.0% of 400 rows, against 25.0% overall.",
        "As it rises, left is “Yes” less often: 40.0% where it is up to 4,",
        "and 10.0% where it is 5 or more.",
        "explains",
    ]
    assert sorted(in_order, key=text.index) == in_order
    page.locator("summary").first.click()
    page.locator("select").evaluate("menu => menu.remove()")
    assert not re.search("entropy|bits", page.inner_text("body"))


def test_a_bar_lies_within_its_interval(opened, staff):
    ranking = sqlimp.rank(staff, "left")
    style = opened(ranking.render("html")).locator(".score").first.get_attribute("style")
    length, low, high = map(float, re.findall(r"([\d.]+)%", style))
    best = ranking[0]
    assert (low / high, length / high) == pytest.approx(
        (best.explained_low / best.explained_high, best.explained / best.explained_high), abs=1e-3
    )


def test_an_opened_column_is_labelled_and_ordered_by_rate_on_a_phone(opened, staff):
    page = opened(sqlimp.rank(staff, "left").render("html"), viewport=PHONE)
    page.click("summary:has-text('JobRole')")
    assert words(page.locator(".legend:visible")) == ["left is Yes left is No 25.0% overall"]
    assert words(page.locator("tr:visible")) == [
        "JobRole left is Yes rows",
        "sales 50.0% 400",
        "lab 25.0% 400",
        "admin 0.0% 400",
    ]
    assert page.locator(".name > span", has_text="YearsAtCompany").evaluate(LINES) == 1


def test_a_trees_legend_names_the_target(opened, staff):
    page = opened(sqlimp.tree(staff, "left").render("html"))
    assert words(page.locator(".legend")) == ["left is No left is Yes"]


@pytest.mark.parametrize("command", ["rank", "explain", "bins"])
@pytest.mark.parametrize("kind", [int, float])
def test_bins_of_whole_numbers_are_named_by_their_ends(command, kind):
    x = np.arange(1200, dtype=kind) % 12
    table = pandas.DataFrame({"x": x, "y": (x >= 3) & (x <= 8)})
    html = getattr(sqlimp, command)(table, "y", *["x"] * (command == "explain")).render("html")
    assert "<th>3 to 8</th>" in html
    assert "2.5," not in html


def test_bins_of_fractions_are_named_in_words(opened):
    x = np.arange(1200) % 12 / 2
    page = opened(sqlimp.bins(pandas.DataFrame({"x": x, "y": abs(x - 3) < 2}), "y").render("html"))
    names = words(page.locator("table").last.locator("tbody th"))
    assert names == ["up to 1.25", "over 1.25, up to 4.75", "over 4.75"]


@pytest.fixture(scope="module")
def applicants():
    """Four fifths are from Zambia. Only the months tell, and 20 rows lack them."""
    n = np.arange(4000)
    country = np.where(n % 5 == 0, np.char.add("Country", (n // 5 % 20).astype(str)), "Zambia")
    return pandas.DataFrame(
        {
            "country": country,
            "months_since_the_last_major_derogatory_report": np.where(n < 20, np.nan, n // 2000),
            "RelationshipSatisfaction": np.array(["Married_civilian_spouse", "no"])[n // 200 % 2],
            "coin": n % 2,
            "y": np.where(n < 2000, n // 100 % 2 == 0, n // 100 % 10 == 0),
        }
    )


def test_a_group_of_bins_names_its_largest_first_and_unfolds_the_rest(opened, applicants):
    result = sqlimp.bins(applicants, "y", columns="country")
    assert result["country"].bins[0].label.startswith("Zambia, Country0, ")
    page = opened(result.render("html"))
    assert "Country9" not in page.inner_text("table")
    page.click("text=and 15 more")
    assert all(name in page.inner_text("table") for name in applicants["country"].unique())


def test_all_bins_are_on_one_scale_with_their_marks_and_whole_names(opened, applicants):
    page = opened(sqlimp.bins(applicants, "y").render("html"))
    assert page.locator(".weights:visible").count() == 3
    page.click("text=Open all")
    rows = page.locator("tbody tr:not(.thin)")
    rates = [float(text[:-1]) for text in words(rows.locator(".picture + td"))]
    widths = rows.locator(".c0").evaluate_all("bars => bars.map(bar => bar.offsetWidth)")
    assert np.divide(widths, max(widths)) == pytest.approx(np.divide(rates, max(rates)), abs=0.01)
    assert words(page.locator(".thin th")) == ["(missing) thin"]
    assert page.locator(".legend", has_text="30.0% overall").count() == 4
    page.get_by_role("searchbox").fill("coin")
    assert words(page.locator(".name:visible")) == ["coin noise"]
    page.get_by_role("searchbox").fill("")
    page.set_viewport_size(PHONE)
    assert page.locator("tbody th, .name > span").evaluate_all(BROKEN_WORDS) == []
    lines = "row => new Set([...row.querySelectorAll('.number')].map(each => each.offsetTop)).size"
    assert {*rows.evaluate_all(f"rows => rows.map({lines})")} == {1}


def test_a_check_says_what_its_bars_and_its_fold_hold():
    baseline = sqlimp.baseline(EXAMPLES / "monday.csv")
    failed, passed = (sqlimp.check(EXAMPLES / n, baseline) for n in ("tuesday.csv", "monday.csv"))
    quiet = [verdict for verdict in failed.verdicts if verdict.status not in ("fail", "warn")]
    assert "Share of the rows" in failed.render("html")
    assert f"<summary>{len(quiet)} other checks<" in failed.render("html")
    assert f"<summary>{len(passed.verdicts)} checks<" in passed.render("html")


@pytest.mark.parametrize(
    ("rates", "said"),
    [
        ([10, 30], "Over time, y is “true” more often"),
        ([4, 36] * 15, "From period to period, y varies"),
    ],
)
def test_a_finding_on_a_date_speaks_of_time(rates, said):
    days = pandas.date_range("2024-01-01", periods=len(rates)).repeat(100)
    label = np.arange(len(days)) % 100 < np.repeat(rates, 100) * 2
    table = pandas.DataFrame({"day": days, "y": label})
    assert said in sqlimp.rank(table, "y", time="none", entity="none").render("html")


def test_a_profile_says_how_to_read_its_table():
    assert "“share” is the share of the rows" in sqlimp.profile(CHURN).render("html")


def test_an_identifiers_arithmetic_has_no_stray_minus():
    assert "-…" not in sqlimp.explain(CHURN, "churned", "customer").render("html")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"weight": "price"}, "Rows are weighted by price"),
        ({"sample_weight": "price"}, "Rows are weighted by price"),
        ({"missing": "drop"}, "only on the rows where it has a value"),
    ],
)
def test_a_page_says_when_its_rows_do_not_all_count_alike(options, said, tmp_path):
    assert said in page_of("rank", tmp_path, **options)
    assert said not in page_of("rank", tmp_path)


def test_an_unnamed_table_of_a_rules_file_has_no_folders_on_the_page(tmp_path):
    rules = tmp_path / "rules.toml"
    rules.write_text(f"[[tables]]\nsource = '{CHURN}'\n[[rules]]\nmeasure = 'row_count'\nmin = 1")
    html = sqlimp.check(rules=rules).render("html")
    assert ">churn.csv: PASS" in html
    assert str(EXAMPLES) not in html


def test_many_bins_are_joined_to_their_neighbours(opened):
    table = pandas.DataFrame({"x": np.arange(4000) // 2, "y": np.arange(4000) > 1500})
    page = opened(sqlimp.rank(table, "y", bins="quantile:40").render("html"))
    rows = page.locator(".breakdown tbody th").all_text_contents()
    inner = [f"{start} to {start + 149}" for start in range(150, 1950, 150)]
    assert rows == ["up to 149", *inner, "1950 or more"]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_page_names_its_source_and_rows_and_has_no_empty_header(opened, command, tmp_path):
    page = opened(page_of(command, tmp_path, where="'<b>' <> 'my_password=hunter2'"))
    source = "deliveries.csv" if command == "monitor" else "churn.csv"
    assert page.inner_text("h1 + p").startswith(
        f"Source: {source}. Only the rows where '<b>' <> 'my_password=***' are counted."
    )
    assert str(EXAMPLES) not in page.content()
    assert all(text.strip() for text in page.locator("th").all_text_contents())


@pytest.mark.parametrize("command", ["rank", "bins"])
def test_a_page_says_when_it_has_only_the_top_columns(command, tmp_path):
    assert "Only the top 2 of 7 columns are shown." in page_of(command, tmp_path, top=2)
    assert "Only the top" not in page_of(command, tmp_path, top=7)


@pytest.mark.parametrize("command", ["check", "monitor"])
def test_a_page_with_hidden_values_does_not_quote_its_condition(command, tmp_path):
    html = page_of(command, tmp_path, where="'Ada' <> ''", hide_values=True)
    assert "Only the rows where a condition holds" in html
    assert "Ada" not in html


def test_a_baseline_with_hidden_values_does_not_quote_its_condition():
    baseline = sqlimp.baseline(CHURN, where="plan <> 'Ada'", hide_values=True)
    assert "Ada" not in baseline._repr_html_()


def test_each_table_of_a_rules_file_names_its_own_source(opened, tmp_path):
    rules = tmp_path / "rules.toml"
    sqlimp.baseline(CHURN, output=tmp_path / "usual.json")
    rules.write_text(
        f"[[tables]]\nname = 'a'\nsource = '{CHURN}'\nbaseline = 'usual.json'\nwhere = 'true'\n"
        "[[tables]]\nname = 'b'\nsource = 'lost.csv'\nbaseline = 'usual.json'\n"
    )
    second, first = words(opened(sqlimp.check(rules=rules).render("html")).locator("h2 + p"))
    assert first.startswith("Source: churn.csv. Only the rows where true are counted. Baseline:")
    assert second.startswith("Source: lost.csv. Baseline: usual.json. Run at 2")


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("postgresql://ada:hunter2@db.example/shop?sslpassword=x", "postgresql://db.example/shop"),
        ("s3://bucket/folder/orders.parquet?signature=x", "orders.parquet"),
        ("exports/orders/*/*.csv", "orders/*/*.csv"),
        ("-", "standard input"),
        (pandas.DataFrame(), "a pandas table"),
    ],
)
def test_a_source_is_named_without_its_secrets_or_folders(source, name):
    assert short_name(source) == name


def test_a_page_names_a_databases_table(staff, tmp_path):
    connection = sqlite3.connect(tmp_path / "firm.sqlite")
    staff.to_sql("staff", connection, index=False)
    connection.close()
    html = sqlimp.profile(tmp_path / "firm.sqlite", table="staff").render("html")
    assert "Source: firm.sqlite, table staff." in html


@pytest.mark.parametrize("command", COMMANDS[:6])
@pytest.mark.parametrize("odd", ["7654300", "7654300-B"], ids=["numbers", "quoted in a note"])
def test_no_analysis_puts_an_identifiers_values_on_its_page(command, odd, tmp_path):
    accounts = [odd, *range(7654301, 7654500)]
    path = tmp_path / "accounts.csv"
    pandas.DataFrame({"account": accounts, "x": [0, 1] * 100, "y": np.arange(200) < 80}).to_csv(
        path, index=False
    )
    arguments = {"profile": [], "explain": ["y", "account"]}.get(command, ["y"])
    assert not re.search("7,?654,?[34]", getattr(sqlimp, command)(path, *arguments).render("html"))


def test_a_bar_names_its_largest_of_26_classes_and_none_is_called_rare(opened, letters):
    ranking = sqlimp.rank(letters, "letter")
    page = opened(ranking.render("html"))
    page.locator("summary").first.click()
    assert words(page.locator("tr", has_text="late").locator("small")) == ["Y 50.0% Z 50.0%"]
    assert ranking.notes == []


@pytest.mark.parametrize("measure", ["Gini impurity", "conditional entropy"])
def test_a_useless_column_has_no_bar_for_its_impurity(opened, staff, measure):
    page = opened(sqlimp.rank(staff, "left").render("html"))
    page.select_option("select", measure)
    styles = [bar.get_attribute("style") for bar in page.locator(".score").all()]
    lengths = [float(re.search(r"[\d.]+", style)[0]) for style in styles]
    assert names(page) == ["JobRole", "YearsAtCompany", "shift"]
    assert lengths[0] == 100 > lengths[1] > 2 > lengths[2]


def test_find_takes_words_ignores_flags_and_says_when_nothing_matches(opened, staff):
    page = opened(sqlimp.rank(staff, "left").render("html"))
    page.fill("input", "job role")
    assert names(page) == ["JobRole"]
    assert "noise" in page.locator(".name em").all_text_contents()
    page.fill("input", "no")
    assert (names(page), page.inner_text(".matches")) == ([], "No column's name matches “no”.")


def test_an_amounts_table_of_means_has_no_note_on_classes():
    explanation = sqlimp.explain(EXAMPLES / "deliveries.csv", "minutes", "depot")
    assert explanation.values[0].mean
    assert "quantile classes" not in repr(explanation) + explanation.render("html")


def test_a_table_fades_where_there_is_more_to_scroll_to(opened, staff):
    html = sqlimp.profile(staff).render("html")
    page = opened(html, viewport=PHONE)
    mask = "getComputedStyle(document.querySelector('.scrolls')).maskImage"
    page.wait_for_function(f"{mask} != 'none'")
    page.set_viewport_size({"width": 1200, "height": 700})
    page.wait_for_function(f"{mask} == 'none'")


@pytest.mark.parametrize("prefix", ["", "Representative"])
def test_paper_has_every_column_of_a_wide_table(opened, letters, prefix):
    table = letters.assign(letter=prefix + letters["letter"])
    page = opened(sqlimp.explain(table, "letter", "place").render("html"), viewport=PAPER)
    page.emulate_media(media="print")
    headers = page.locator(".scrolls thead th:visible")
    assert {*table["letter"]} < {*words(headers)}
    assert {*headers.evaluate_all(f"cells => cells.map({LINES})")} == {1}
    boxes = [each.bounding_box() for each in page.locator("table:visible").all()]
    assert max(box["x"] + box["width"] for box in boxes) <= PAPER["width"]


def test_paper_has_no_controls_and_keeps_cards_and_names_whole(opened, staff):
    page = opened(sqlimp.rank(staff, "left").render("html"), viewport=PAPER)
    page.click("summary:has-text('YearsAtCompany')")
    page.emulate_media(media="print")
    assert page.locator("select:visible, input:visible, .fold:visible").count() == 0
    assert page.locator("th", has_text="YearsAtCompany").evaluate(LINES) == 1
    card = page.locator("details[open]")
    assert card.evaluate("card => getComputedStyle(card).breakInside") == "avoid"


@pytest.mark.parametrize("command", ["rank", "explain"])
def test_dropped_rows_are_not_drawn_and_the_rate_says_which_rows_it_is_of(opened, staff, command):
    table = staff.assign(JobRole=staff["JobRole"].replace("admin", None))[["JobRole", "left"]]
    column = {"column": "JobRole"} if command == "explain" else {}
    result = getattr(sqlimp, command)(table, "left", missing="drop", **column)
    drawn = opened(result.render("html")).locator(".breakdown").text_content()
    assert "(missing)" not in drawn
    assert "37.5% in all the rows where it is known" in drawn
    assert "overall" not in drawn


@pytest.mark.parametrize("command", ["rank", "explain"])
def test_a_weak_number_is_drawn_in_a_few_flat_ranges(command):
    table = pandas.DataFrame({"x": np.arange(1000) // 2, "y": np.arange(1000) % 2})
    column = {"column": "x"} if command == "explain" else {}
    html = getattr(sqlimp, command)(table, "y", **column).render("html")
    assert "<th>100 to 199</th>" in html
    assert len(re.findall(r'>50.0%</td>\s*<td class="number faint">200<', html)) == 5


def test_a_profile_names_its_table_and_is_parted_only_on_paper(opened, tmp_path):
    names = ["YearsSinceLastPromotion", "months_since_the_last_major_derogatory_report"]
    pandas.DataFrame(dict.fromkeys(names, np.arange(20) % 3)).to_csv(tmp_path / "staff.csv")
    page = opened(sqlimp.profile(tmp_path / "staff.csv", columns=names).render("html"))
    assert page.title() == "Profile of staff.csv: 20 rows, 2 columns"
    assert page.locator("table:visible").count() == 1
    page.emulate_media(media="print")
    assert words(page.locator("thead:visible"))[1:] == ["column share most common"]
    page.emulate_media(media="screen")
    page.set_viewport_size(PHONE)
    assert page.locator("tbody th:visible").evaluate_all(BROKEN_WORDS) == []


def test_many_groups_are_each_drawn_under_their_name(opened):
    n = np.arange(1800)
    group, x = n // 200, n % 2
    table = pandas.DataFrame({"shop": [f"shop {'ABCDEFGHI'[k]}" for k in group], "x": x})
    table["y"] = np.where(group == 2, x, n // 2 % 2)
    ranking = sqlimp.rank(table, "y", group_by="shop")
    assert "shop A to shop I" in ranking.render()
    rows = opened(ranking.render("html")).locator("tr:has(.bar)")
    widths = rows.locator(".bar span").evaluate_all("bars => bars.map(bar => bar.offsetWidth)")
    assert words(rows.locator("th")) == [*table["shop"].unique()]
    assert np.flatnonzero(widths).tolist() == [2]


def test_a_legend_names_no_shade_that_dark_mode_would_turn(letters):
    html = sqlimp.explain(letters, "letter", "place").render("html")
    assert "The empty part at its end is all the others." in html


def test_open_all_opens_the_columns_that_were_found(opened, staff):
    page = opened(sqlimp.rank(staff, "left").render("html"))
    page.get_by_role("searchbox").fill("o")
    page.click("text=Open all")
    assert page.locator("details[open] .name > span").count() == len(names(page)) == 2
    page.click("text=Fold again")
    assert page.locator("details[open]").count() == 0
