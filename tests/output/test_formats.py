import csv
import io
import re
import unicodedata
from xml.etree import ElementTree

import pytest
from support import EXAMPLES
from toy_tables import HOSTILE, named

import sqlimp


def test_names_spell_out_control_codes():
    assert sqlimp.select(named("\x1b[31mx"), "y", 1, adjust=False).render("names") == "\\x1b[31mx\n"


def test_dot_labels_are_well_formed():
    dot = sqlimp.tree(named("a\ufffe\uffff"), "y").render("dot")
    label = dot.partition("label=<")[2].partition(">]")[0]
    assert ElementTree.fromstring(f"<p>{label}</p>").text.startswith("a")


@pytest.mark.parametrize(
    ("name", "escaped"),
    [("1. one", r"1\. one"), ("2) two", r"2\) two"), ("- a", r"\- a"), ("+ a", r"\+ a")],
)
def test_a_name_starts_no_markdown_list(name, escaped):
    assert f"- {escaped} = a" in sqlimp.tree(named(name), "y").render("markdown")


def cells(text):
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def test_tables_fit_80_columns_and_align_chinese(parquet):
    long = "非常长的列名" * 12
    path = parquet({long: [long, "b"] * 20, "id": range(40), "y": [long, "x" * 90] * 20})
    for result in (sqlimp.rank(path, "y"), sqlimp.explain(path, "y", long), sqlimp.profile(path)):
        assert max(map(cells, result.render().splitlines())) <= 80
    lines = sqlimp.rank(EXAMPLES / "fish.zh.csv", "是否为鱼").render().splitlines()[3:6]
    assert len({cells(line.partition("%")[0]) for line in lines}) == 1


@pytest.mark.parametrize("format", ["table", "json", "csv", "markdown", "html"])
def test_users_text_stays_text(format, parquet):
    path = parquet(dict.fromkeys([*HOSTILE, "y"], HOSTILE * 6))
    results = sqlimp.rank(path, "y"), sqlimp.explain(path, "y", HOSTILE[0]), sqlimp.profile(path)
    for text in (result.render(format) for result in results):
        assert not {"\x1b", "\x9b"} & set(text)
        if format == "csv":
            found = [cell for row in csv.reader(io.StringIO(text)) for cell in row]
            assert "'=1+1" in found
            assert "=1+1" not in found
        if format in ("markdown", "html"):
            assert "&lt;script&gt;" in text
            assert not re.search("<script>(?!\n)", text)
        assert format != "markdown" or r"a\|b" in text
    assert "&lt;script&gt;" in results[0]._repr_html_()
