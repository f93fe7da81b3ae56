"""The HTML reports as others read them: in Firefox, in a notebook, and by axe-core's rules."""

import re
import shutil
from contextlib import chdir
from functools import cache

import pandas
import pytest
from support import EXAMPLES

import sqlimp

CHURN = EXAMPLES / "churn.csv"
DESK, PHONE = 1100, 360
OPEN_ALL = "document.querySelectorAll('details').forEach(each => each.open = true)"

# The cells of a notebook that runs beside the examples. The browsers open the same results.
SETUP = """
import numpy as np, pandas, sqlimp
step, day = np.arange(800) // 100, np.arange(2800) // 100
orders = pandas.DataFrame({"at": pandas.Timestamp("2024-01-01") + pandas.to_timedelta(day, "D")})
orders["amount"] = np.random.default_rng(0).normal(50, 5, len(day)).round(2) + 40 * (day == 27)
"""
PAGES = {
    "rank": "sqlimp.rank('churn.csv', 'churned')",
    "rank an amount": "sqlimp.rank('churn.csv', 'price')",
    "explain": "sqlimp.explain('churn.csv', 'churned', 'plan')",
    "explain four classes": "sqlimp.explain('churn.csv', 'region', 'plan')",
    "profile": "sqlimp.profile('churn.csv')",
    "select": "sqlimp.select('churn.csv', 'churned')",
    "bins": "sqlimp.bins('churn.csv', 'churned', top=3)",
    "tree": "sqlimp.tree('churn.csv', 'churned')",
    "deep tree": "sqlimp.tree(pandas.DataFrame({'x': step, 'y': step % 2}), 'y')",
    "baseline": "sqlimp.baseline('monday.csv')",
    "check": "sqlimp.check('tuesday.csv', sqlimp.baseline('monday.csv'))",
    "monitor": "sqlimp.monitor(orders, time='at', history='history.json')",
}


def copy_of_examples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    for path in EXAMPLES.glob("*.csv"):
        shutil.copy(path, folder)
    return folder


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Writes a page, by name, when it is first asked for, and gives its address."""
    folder, names = copy_of_examples(tmp_path_factory), {}
    exec(SETUP, names)

    @cache
    def write(name):
        path = folder / f"{name}.html"
        with chdir(folder):
            path.write_text(eval(PAGES[name], names).render("html"), encoding="utf-8")
        return path.as_uri()

    return write


def ranked(**options):
    return [column.name for column in sqlimp.rank(CHURN, "churned", **options)]


def columns_in(summaries):
    """The columns that these texts start with. Other texts are left out."""
    columns = pandas.read_csv(CHURN, nrows=0).columns
    return [word for text in summaries for word in text.split()[:1] if word in columns]


# Firefox. Playwright drives only its own build, so Mozilla's client drives the installed one.

# The client turns off updates and telemetry. Anything else finds no host by name, and no proxy.
OFFLINE = {"network.dns.disabled": True, "network.trr.mode": 5, "network.proxy.type": 0}


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    marionette = pytest.importorskip("marionette_driver.marionette")
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("firefox is not installed")
    folder = str(tmp_path_factory.mktemp("firefox"))
    browser = marionette.Marionette(
        app="fxdesktop",
        bin=program,
        port=0,  # any free one
        headless=True,
        workspace=folder,
        gecko_log=folder,
        prefs=OFFLINE,
    )
    try:
        browser.start_session()
        browser.set_window_rect(width=DESK + 100, height=900)
        yield browser
    finally:
        browser.cleanup()


@pytest.fixture
def in_firefox(firefox, report, tmp_path):
    """Opens a page in a frame, because Firefox's window cannot be as narrow as a phone."""

    def show(name, width=DESK):
        path = tmp_path / f"{width}.html"
        frame = f'<iframe src="{report(name)}" width={width} height=700></iframe>'
        path.write_text(f"<!doctype html>{frame}", encoding="utf-8")
        firefox.navigate(path.as_uri())
        firefox.switch_to_frame(0)
        assert firefox.execute_script("return window.innerWidth") == width
        return firefox

    return show


def shown(page, selector):
    script = "return [...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility())"
    return page.execute_script(script, [selector])


def text_of(element):
    """What Firefox draws. WebDriver's own `text` is a guess that knows little of `details`."""
    return element.get_property("innerText")


def listed(page):
    return columns_in(map(text_of, shown(page, "summary")))


@pytest.mark.parametrize("name", PAGES)
def test_firefox_fits_a_page_on_a_phone(in_firefox, name):
    page = in_firefox(name, PHONE)
    page.execute_script(OPEN_ALL)
    root = page.find_element("tag name", "html")
    assert len(shown(page, "h1")) == 1
    assert root.get_property("scrollWidth") <= root.get_property("clientWidth")


@pytest.mark.parametrize(("name", "classes"), [("explain", 2), ("explain four classes", 4)])
def test_firefox_draws_each_share_to_scale(in_firefox, name, classes):
    page = in_firefox(name)
    bars = shown(page, "[role=img]")
    assert bars
    for bar in bars:
        said = [float(share) for share in re.findall(r"([\d.]+)%", bar.computed_label)]
        parts = bar.find_elements("xpath", "*")
        drawn = [100 * part.rect["width"] / bar.rect["width"] for part in parts]
        assert drawn == pytest.approx(said, abs=0.5)
        assert len({part.value_of_css_property("background-color") for part in parts}) == classes


def test_firefox_sorts_a_ranking(in_firefox):
    page = in_firefox("rank")
    assert listed(page) == ranked()
    page.find_element("xpath", "//option[normalize-space() = 'gain']").click()
    assert listed(page) == ranked(sort="gain") != ranked()


def test_firefox_finds_a_column_and_opens_it_by_keyboard(in_firefox):
    page = in_firefox("rank")
    page.find_element("css selector", "[type=search]").send_keys("PLAN")
    assert listed(page) == ["plan"]
    [summary] = (each for each in shown(page, "summary") if columns_in([text_of(each)]))
    assert shown(page, "details[open] [role=img]") == []
    summary.send_keys(" ")
    basic = pandas.read_csv(CHURN).query("plan == 'basic'")
    share = f"{(basic['churned'] == 'yes').mean():.1%}"
    assert any(share in bar.computed_label for bar in shown(page, "details[open] [role=img]"))


def test_firefox_folds_a_tree(in_firefox):
    page = in_firefox("deep tree")
    root = page.find_element("tag name", "summary")
    assert len(shown(page, ".leaf")) == 8
    root.click()
    assert shown(page, ".leaf") == []
    root.click()
    assert len(shown(page, ".leaf")) == 8


# A notebook


@pytest.fixture
def tab(chromium):
    """An offline tab, which fails the test if a script throws."""
    faults = []
    with chromium.new_page(offline=True, viewport={"width": DESK, "height": 900}) as page:
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: faults.append(error))
        yield page
    assert faults == []


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    """Has run every page's cell, and then the ranking's again."""
    pytest.importorskip("ipykernel")
    nbclient, v4 = pytest.importorskip("nbclient"), pytest.importorskip("nbformat.v4")
    cells = [v4.new_code_cell(code) for code in (SETUP, *PAGES.values(), PAGES["rank"])]
    client = nbclient.NotebookClient(v4.new_notebook(cells=cells), timeout=300, startup_timeout=300)
    with pytest.MonkeyPatch.context() as patch:
        # The developer's own kernels and start-up files stay out.
        for variable in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):
            patch.setenv(variable, str(tmp_path_factory.mktemp("jupyter")))
        return client.execute(cwd=copy_of_examples(tmp_path_factory))


@pytest.mark.parametrize("name", PAGES)
def test_a_cell_shows_what_its_page_does(notebook, tab, report, name):
    cell = next(cell for cell in notebook.cells if cell.source == PAGES[name])
    # A warning, a progress bar or a page that fails to render would each add an output.
    assert [output.output_type for output in cell.outputs] == ["execute_result"]
    [output] = cell.outputs
    assert "<html" not in output.data["text/html"]

    def words():
        return re.sub(r"\d{4}-\d\d-\d\d[T ]\d\d:\S+", "<time>", tab.inner_text("body")).split()

    tab.set_content(output.data["text/html"])
    in_the_cell = words()
    tab.goto(report(name))
    assert in_the_cell == words() != []


def test_two_charts_in_an_exported_notebook_keep_apart(notebook, tab):
    exporter = pytest.importorskip("nbconvert").HTMLExporter(require_js_url="", mathjax_url="")
    tab.set_content(exporter.from_notebook_node(notebook)[0])
    outputs = tab.locator(".sqlimp")
    assert outputs.count() == len(PAGES) + 1
    first, last = outputs.first, outputs.last

    def orders():
        return [columns_in(c.locator("summary:visible").all_inner_texts()) for c in (first, last)]

    usual, by_gain = ranked(), ranked(sort="gain")
    assert orders() == [usual, usual]
    last.get_by_role("combobox").select_option("gain")
    assert orders() == [usual, by_gain]
    first.get_by_role("searchbox").fill("plan")
    assert orders() == [["plan"], by_gain]


# Accessibility

# Only this much is brought back, because Playwright takes seconds to copy axe's whole answer.
AUDIT = """async () => {
    const { violations, passes } = await axe.run({ resultTypes: ["violations"] });
    const describe = rule => rule.nodes.map(n => `${rule.id} at ${n.target}: ${n.failureSummary}`);
    return [violations.flatMap(describe), passes.map(rule => rule.id)];
}"""


@pytest.mark.parametrize("name", PAGES)
def test_axe_finds_no_violation_in_light_or_dark(tab, report, name):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    tab.goto(report(name))
    # axe takes a page without a background to be white. This is the colour that the browser draws.
    tab.add_style_tag(content=":where(html) { background: Canvas }")
    tab.evaluate(OPEN_ALL)
    tab.evaluate(axe.axe_script)
    faults = []
    for scheme, text in (("light", "rgb(0, 0, 0)"), ("dark", "rgb(255, 255, 255)")):
        tab.emulate_media(color_scheme=scheme)
        assert tab.evaluate("getComputedStyle(document.body).color") == text
        violations, passed = tab.evaluate(AUDIT)
        assert "color-contrast" in passed
        faults += [f"In {scheme}, {violation}" for violation in violations]
    assert not faults, "\n".join(faults)
