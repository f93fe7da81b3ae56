"""What statistics offices, survey tools and R write gives the right table, or names its option."""

import datetime as dt
import gzip
import json
import sys

import openpyxl
import pytest
from support import run

import sqlimp
from sqlimp import SqlimpError


@pytest.fixture
def read(tmp_path):
    def profile(text, **options):
        (tmp_path / "table").write_bytes(text.encode())
        return sqlimp.profile(tmp_path / "table", **options)

    return profile


def kinds(result):
    return {column.name: column.kind for column in result}


def refused(read, text, *words, **options):
    with pytest.raises(SqlimpError) as error:
        read(text, **options)
    return all(word in str(error.value) for word in words)


def noted(result, *words):
    return any(all(word in note for word in words) for note in result.notes)


@pytest.mark.parametrize("before", [0, 5000])
@pytest.mark.parametrize("mark", "\t|")
def test_two_stray_quotes_swallow_no_rows(before, mark, read):
    text = "item,size,y\n" + "bolt,S,a\n" * before + '"nut,M,b\nrivet,M,b\npipe 12",L,a\n'
    result = read(text.replace(",", mark))
    assert (result.row_count, noted(result, "count as text")) == (before + 3, True)


def test_a_quoted_tab_or_line_end_is_still_one_cell(read):
    result = read('a\tb\n"x\ty"\t1\n"x\ty"\t2\n"two\nlines"\t3\n')
    assert (result.row_count, result["a"].most_common, [*result.notes]) == (3, "x\ty", [])


@pytest.mark.parametrize(
    ("cell", "options", "value"),
    [
        (r'"a \"big\", C:\temp\\"', {"escape": "\\"}, 'a "big", C:\\temp\\'),
        ("'it''s, big'", {"quote": "'"}, "it's, big"),
        ('"big" box', {"quote": "none"}, '"big" box'),
    ],
)
def test_quotes_and_escapes(cell, options, value, read):
    text = f"item,y\n{cell},a\n{cell},b\nplain,a\n"
    with pytest.raises(SqlimpError, match=f"Line 2 .*--{next(iter(options))}"):
        read(text)
    assert read(text, **options)["item"].most_common == value


@pytest.mark.parametrize(
    "options",
    [
        {"quote": "ab"},
        {"quote": ","},
        {"escape": ""},
        {"header_rows": 0},
        {"header_rows": 2, "no_header": True},
        {"skip_footer": -1},
        {"skip_footer": 9},
    ],
)
def test_bad_options_are_named(options, read):
    with pytest.raises(SqlimpError, match="--" + next(iter(options)).replace("_", "-")):
        read("a,b\n1,2\n", **options)


@pytest.mark.parametrize(("mark", "point"), [(" ", "."), ("\t", "."), (";", ","), (",", ".")])
def test_the_row_names_of_r(mark, point, read):
    text = '"len"_"kind"\n"1"_5.1_"a b"\n"2"_5.1_"a b"\n"3"_NA_"c"\n'
    second = "column1 = 2 AND len = 5.1 AND kind = 'a b'"
    result = read(text.replace("_", mark).replace(".", point), where=second)
    assert (result.row_count, [*kinds(result)]) == (1, ["column1", "len", "kind"])


def test_spaces_without_quotes_name_the_option(read):
    text = "len kind\n1 5.1 a\n2 4.9 b\n"
    assert noted(read(text), "--delimiter space")
    assert [*kinds(read(text, delimiter="space"))] == ["column1", "len", "kind"]


DAYS = "day;n;y\n" + "".join(f"2024-01-{day:02};{day};a\n" for day in range(1, 21))


@pytest.mark.parametrize("padding", ["", ";;"])
def test_footnotes_below_figures_are_left_out(padding, read):
    result = read(DAYS + "".join(f"{x}{padding}\n" for x in ("____", "", "1) Estimate", "May")))
    assert (result.row_count, result["day"].kind) == (20, "temporal")
    assert (len(result.notes), noted(result, "3 rows", "left out")) == (1, True)


REGIONS = "region,n,m\nnorth,1,2\nsouth,2,2\n"


@pytest.mark.parametrize(
    "footer",
    [
        *("Source: our count", "* provisional,,", "(2 rows)", "# end,,"),
        *("Total,3,4", "Insgesamt,3,4", "Total (all regions),,4", "All,3,4", ",3,4"),
        *("Total 2024,3,4", "Total,3,4\n\nSource: our count"),
    ],
)
def test_a_sure_footer_is_left_out_and_can_be_kept(footer, read):
    result = read(text := f"{REGIONS}{footer}\n")
    assert (result.row_count, noted(result, "--skip-footer 0")) == (2, True)
    assert read(text, skip_footer=0).row_count > 2


@pytest.mark.parametrize(
    "footer",
    [
        *("Total,1.5,2\n", "Total,3,4\nAverage,1.5,2\n\n", "Total,,\n", "Source:,our count,\n"),
        *("Counted by hand in the spring,,\n", "Provisional\n", "\nClosing,900\n", "west,3"),
    ],
)
def test_a_footer_that_may_be_data_is_refused_with_its_lines(footer, read):
    lines = len(footer.lstrip("\n").splitlines())
    assert refused(read, REGIONS + footer, f"--skip-footer {lines} ", "--skip-footer 0")
    result = read(REGIONS + footer, skip_footer=lines)
    assert (result.row_count, [*result.notes]) == (2, [])
    assert read(REGIONS + footer, skip_footer=0).row_count > 2


@pytest.mark.parametrize(
    "rows",
    [
        *("west,,\n", "Total Recall,9,1\n", "All,9,1\n", ",9,1\n", "Average,9,1\n", "west,3,4\n"),
        *("Total,3,4\nwest,5,5\n", "Total,1,1\nTotal,7,2\n", "#5,1,1\n", "#N/A,,\n"),
    ],
)
def test_last_rows_that_are_data_stay(rows, read):
    assert read(REGIONS + rows).row_count == 2 + rows.count("\n")


def test_a_row_number_proves_no_total(read):
    assert refused(read, "id,brand,y\n1,Shell,a\n2,BP,b\n3,Total,a\n", "--skip-footer 0")


@pytest.mark.parametrize("rows", [2, 40_000])
def test_a_total_hides_no_type_and_needs_no_chosen_column(rows, read):
    text = "year,kind,y,fee\n" + "".join(f"{2000 + n % 2},k,a,600.25\n" for n in range(rows))
    result = read(f'{text}Total,,,"{600.25 * rows:,}"\n', columns="year")
    assert (result.row_count, result["year"].kind) == (rows, "numeric")


def test_totals_at_the_top_in_each_file_and_of_groups(read, tmp_path):
    assert read("shop,n\nTotal,6\na,1\nb,2\nc,3\n").row_count == 3
    groups = "n,a,1\nn,b,2\nn Total,,3\ns,a,3\ns,b,4\ns Total,,7\nGrand Total,,10\n"
    assert read("region,shop,n\n" + groups).row_count == 4
    for n in (1, 2):
        (tmp_path / f"{n}.csv").write_text(f"shop,n\na,{n}\nb,5\nTotal,{n + 5}\n")
    assert sqlimp.profile(tmp_path / "*.csv").row_count == 4


def test_a_category_that_sums_the_others_is_the_users_choice(read):
    text = "year,sex,n\n" + "".join(f"{y},m,{y}\n{y},f,5\n{y},Total,{y + 5}\n" for y in (1, 2, 3))
    assert refused(read, text, "--where \"sex <> 'Total'\"", "--skip-footer 0")
    assert refused(read, text, "sum the others", where="year > 1")
    assert read(text, where="sex = 'Total'").row_count == 3
    assert read(text, skip_footer=0).row_count == 9


GAUGE = "year,level,y\n2018,22.6,hi\n2019,23.3,lo\n"


@pytest.mark.parametrize(
    "top",
    [
        "# One\n#\n# Two, with a comma\n" * 200,
        "# Levels are in metres, above the sill, at noon\n",
        "#Gauge\n##version=2\n",
        'Holder:,Club\nOpening,"1,000.00"\n\nMovements\n',
    ],
    ids=range(4),
)
def test_comments_and_preambles_are_skipped(top, read):
    result = read(top + GAUGE + ",more\n" * 2 + "2020,1,hi\n,more\n")
    assert (result.row_count, [*kinds(result)]) == (6, ["year", "level", "y"])
    [quote] = result.notes[0].quotes
    assert f"'{quote}'" in result.notes[0]


@pytest.mark.parametrize("mark", "~;^")
def test_a_sep_line_names_the_delimiter(mark, read):
    result = read(f"sep={mark}\n" + GAUGE.replace(",", mark))
    assert (result.row_count, len(result), [*result.notes]) == (2, 3, [])


@pytest.mark.parametrize(
    ("top", "count"), [("A remark\n" * 40, 40), ("Account,123,EUR\nBalance,5,EUR\n\n", 3)]
)
def test_a_doubtful_preamble_is_refused_with_its_rows(top, count, read):
    assert refused(read, top + GAUGE, f"--skip-rows {count}")
    assert read(top + GAUGE, skip_rows=count).row_count == 2


def test_a_preamble_above_words_alone_is_refused_with_its_rows(read):
    assert refused(read, '"Two\nlines",x,y\na,b,c,d,e\np,q,r,s,t\n', "--skip-rows 1")


@pytest.mark.parametrize("comment", ["# paused", "#paused", "# paused, at 3, for 2, days"])
def test_comments_among_the_rows_are_left_out(comment, read):
    result = read(f"{GAUGE}{comment}\n2020,1,hi\n")
    assert (result.row_count, result["year"].kind) == (3, "numeric")
    assert noted(result, "1 comment line")


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("#,name\n#1,a\n#2,b\n#3\n#4,a\n", "#"),
        ("colour,n\n#ff0000,1\n#00ff00,2\n#0000ff\nred,3\n", "colour"),
        ("# A comment\n# x,y\n1,2\n3,4\n5,6\n7,8\n", "# x"),
        ("# of cars,y\n1,a\n2,b\n3,a\n4,b\n", "# of cars"),
        ("tag,y\n# one,a\n#two,b\nthree,a\n# four,b\n", "tag"),
    ],
)
def test_a_first_cell_may_start_with_a_hash(text, first, read):
    assert (read(text).row_count, read(text)[0].name) == (4, first)


@pytest.mark.parametrize("text", ["5.1,3.5\n4.9,3.0\n", "ann,30\nbob,41\n", "a,p\na,p2\nb,p\n"])
def test_a_first_row_like_data_is_refused(text, read):
    assert refused(read, text, "--no-header", "--header-rows 1")
    assert read(text, header_rows=1).row_count == read(text, no_header=True).row_count - 1


@pytest.mark.parametrize("header", ["land,2019,2020,2022", "0,1,2,3", "id,900,902,904"])
def test_years_and_positions_may_be_names(header, read):
    assert read(f"{header}\n7,5,6,1\n8,3,2,1\n").row_count == 2


def test_a_word_in_the_first_row_of_data_is_no_name(read):
    assert read("age,y\nunknown,a\n20,b\n30,a\n").row_count == 3


def test_a_footer_may_have_broken_quotes(read):
    text = 'item,n\ntea,1\njam,2\n\nFootnotes:\n1,"The group "jam" has honey."\n'
    with pytest.raises(SqlimpError, match=r"Line 6 .*--skip-footer"):
        read(text)
    assert read(text, skip_footer=3).row_count == 2


def test_a_surveys_further_header_rows(read):
    text = (
        'id,age,buys\nID,"Your age,\nin years",Do you buy?\n{id},{QID1},{QID2}\n1,20,no\n2,31,yes\n'
    )
    assert refused(read, text, "--header-rows 3")
    assert refused(read, text.removesuffix("2,31,yes\n"), "--header-rows 3")
    result = read(text, header_rows=3)
    assert (result.row_count, [*kinds(result)], result["age"].kind) == (
        2,
        ["id", "age", "buys"],
        "numeric",
    )


def test_names_that_span_columns(read):
    text = "Residents\n\n;2023;;2024;\nland;men;women;men;women\nA;1;2;3;4\nB;5;:;7;8\nC;5;6;7;8\n"
    assert refused(read, text, "--header-rows 2")
    names = ["land", "2023 men", "2023 women", "2024 men", "2024 women"]
    assert [*kinds(read(text, header_rows=2))] == names


def test_a_wide_title_names_the_option(read):
    assert refused(read, "Report,,Monday\nsize,price,y\nS,1,a\nM,2,b\n", "--skip-rows 1")


@pytest.mark.parametrize(
    "cell",
    ["Sep 2024", "September-2024", "Sept. 2024", "09/2024", "2024M09", "2024 SEP", "2024-09"],
)
def test_months(cell, read):
    assert read(f"x,y\n{cell},a\n")["x"].most_common == "2024-09-01"


@pytest.mark.parametrize("cell", ["12E500", "Marathon 2024"])
def test_codes_stay_text(cell, read):
    assert read(f"x,y\n{cell},a\n")["x"].most_common == cell


@pytest.mark.parametrize("cells", [("12E5", "13", "14"), ("1.5", "1.50"), ("1.2.10", "3.4.12")])
def test_what_may_be_codes_names_the_option(cells, read):
    text = "x,y\n" + "".join(f"{cell},a\n" for cell in cells)
    assert noted(read(text), "'x'", "--categorical")
    assert not read(text, categorical="x").notes


@pytest.mark.parametrize("cells", [("12E5", "120E4"), ("1.1", "1.9", "1.10", "2.0")])
def test_versions_and_codes_stay_apart(cells, read):
    text = "x,y\n" + "".join(f"{cell},a\n" for cell in cells)
    assert read(text)["x"].distinct_values == len(cells)
    assert read(text, numeric="x")["x"].distinct_values == len(cells) - 1


def test_a_dash_after_a_whole_number_is_a_minus_only_among_many(read):
    def kind(cells):
        return read("x,y\n" + "".join(f"{cell},a\n" for cell in cells))["x"].kind

    assert kind(f"{age}-" for age in range(20, 90, 5)) == kind(["1", "2-", "2"]) == "categorical"
    assert kind([*range(20), "7-"]) == "numeric"


def test_json_strings_are_not_merged(read):
    rows = [{"ver": "1.1", "price": "1.50"}, {"ver": "1.10", "price": "2.25"}]
    result = read(json.dumps(rows))
    assert (result["ver"].distinct_values, result["price"].kind) == (2, "numeric")


@pytest.mark.parametrize("before", [3, 5000])
def test_iso_dates_may_stand_among_others(before, read):
    result = read("d,y\n" + "2024-03-21,a\n" * before + "03/21/2024,b\n")
    assert (result["d"].kind, result["d"].distinct_values) == ("temporal", 1)


def test_stars_are_missing_among_numbers(read):
    assert read("t,y\n***,a\n2.5,b\n")["t"].missing == 1


def test_a_nul_byte_is_named(read):
    with pytest.raises(SqlimpError, match="NUL byte"):
        read("x,y\np\0,a\n")


def test_na_is_no_class(tmp_path):
    (tmp_path / "t.csv").write_text("x,y\np,yes\nq,no\np,NA\n")
    assert noted(sqlimp.rank(tmp_path / "t.csv", "y"), "Left out 1 row")


def test_workbooks_with_merged_cells_formulas_and_a_footer(tmp_path):
    book = openpyxl.Workbook()
    sheet, day = book.active, dt.date(2024, 1, 1)
    rows = [["Sales"], ["region", "day", "double"], *([r, day, "=1+1"] for r in "nnss")]
    rows.append(["Source: us"])
    for row in rows:
        sheet.append([None, *row])
    for cells in ("B1:D1", "B3:B4", "B5:B6", "B7:D7"):
        sheet.merge_cells(cells)
    book.save(tmp_path / "book.xlsx")
    result = sqlimp.profile(tmp_path / "book.xlsx", exclude="double")
    assert (result.row_count, result["region"].missing) == (4, 0)


def test_a_baseline_remembers_the_layout(tmp_path):
    (tmp_path / "t.csv").write_text("n,y\nkg,kind\n" + "1,'a,b'\n2,c\n" * 50 + "Total,1,2\n")
    flags = "--header-rows", 2, "--skip-footer", 1, "--quote", "'", "--escape", "\\"
    assert run("baseline", "t.csv", "-o", "b.json", *flags, cwd=tmp_path).returncode == 0
    assert run("check", "t.csv", "--baseline", "b.json", cwd=tmp_path).returncode == 0


def test_a_baseline_remembers_that_no_row_is_skipped(tmp_path):
    (path := tmp_path / "t.csv").write_text("n,,\n" + "1,2,a\n" * 50 + "Total,1,a\n")
    baseline = sqlimp.baseline(path, skip_rows=0, skip_footer=0)
    checked = sqlimp.check(path, baseline=baseline, fail_on="warn")
    assert (checked.row_count, checked.passed) == (51, True)


@pytest.mark.parametrize(
    ("start", "name"),
    [("$FL2@(#) SPSS", "SPSS"), ("<stata_dta>", "Stata"), ("% c\n@RELATION r\n", "ARFF")],
)
def test_a_statistical_format_names_its_extra(start, name, read, monkeypatch):
    for module in ("pyreadstat", "arff"):
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(SqlimpError, match=rf"{name} format.*pip install .*\[stats\]"):
        read(start)


AGES = "age,x,y\n1,1,a\n2,2,b\n3,3,a\n4,4,b\n"


@pytest.mark.parametrize("last", ["85+", "A21", "<5", "10199-1234", "21 Jan 2024"])
def test_a_last_row_like_a_figure_is_kept(last, read):
    assert read(f"{AGES}{last},,\n").row_count == 5


@pytest.mark.parametrize("last", ["1) provisional", "Unknown"])
def test_a_row_that_is_left_out_is_noted_and_can_be_kept(last, read):
    result = read(text := f"{AGES}{last},,\n")
    assert (result.row_count, noted(result, last, "--skip-footer 0")) == (4, True)
    assert read(text, skip_footer=0).row_count == 5


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ('y\ttext\na\t"{}"\nb\t"{}"\n', "one\ntwo\nand\tthree\tfour"),
        ('text\ty\n"{}"\ta\n"{}"\tb\n', "line 1\n\tindented"),
        ('text\tx\ty\n"{}"\t1\ta\n"{}"\t2\tb\n', "line 1\n\t\tindented"),
    ],
)
def test_a_tsv_cell_may_have_lines_and_tabs(text, cell, read):
    result = read(text.format(cell, cell))
    assert (result.row_count, result["text"].most_common) == (2, cell)


@pytest.mark.parametrize(("header", "mark"), [("id,text,y", ","), ('"id","text","y"', "\t")])
def test_stray_quotes_that_may_enclose_a_cell_name_the_option(header, mark, read):
    text = f'{header}\n1,"Hello,a\n2,foo,b\n3,5 inch",a\n4,x,b\n'.replace(",", mark)
    assert refused(read, text, "Hello", "--quote none")
    assert read(text, quote="none").row_count == 4
    assert not read(text, quote='"').notes


@pytest.mark.parametrize("rows", ["1,5,a,\n2,6,b,late\n3,7,a,\n", "101,5,a,ok\n102,6,b,ok\n"])
def test_an_extra_cell_is_not_a_row_name(rows, read):
    with pytest.raises(SqlimpError, match="has 4 cells"):
        read("id,x,y\n" + rows)


def test_a_merged_footnote_is_not_spread(tmp_path):
    book = openpyxl.Workbook()
    for row in [["year", "x", "z", "y"], *([2000 + n, n, n, "a"] for n in range(9)), ["Source"]]:
        book.active.append(row)
    book.active.merge_cells("A11:C11")
    book.save(tmp_path / "book.xlsx")
    result = sqlimp.profile(tmp_path / "book.xlsx")
    assert (result.row_count, result["x"].kind, result["z"].kind) == (9, "numeric", "numeric")


@pytest.mark.parametrize("cells", ["Under_18 18-24 25-34 65+", "placebo 10mg 20mg", ".5 1.5 2.5"])
def test_a_clean_first_row_gets_no_note(cells, read):
    assert not read("x,y\n" + "".join(f"{x},y{x}\n" for x in cells.split())).notes


def test_surveymonkeys_second_row(read):
    text = "Respondent ID,Colour?,Buy?\n,Response,Response\n1000,r,a\n1001,g,b\n"
    assert refused(read, text, "--header-rows 2")
    assert read(text, header_rows=2)["Buy?"].distinct_values == 2


def test_json_prices_stay_numbers(read):
    prices = ["1.5", "1.50", "2.25", "3.10", "4.75", "5.00", "19.75"]
    price = read(json.dumps([{"price": price} for price in prices]))["price"]
    assert (price.kind, price.distinct_values) == ("numeric", 6)


@pytest.mark.parametrize("pair", [("250.0", "250.00"), ("2.1", "2.100"), ("1E2", "1E02")])
def test_two_spellings_of_a_number_do_not_merge_in_silence(pair, read):
    assert read(json.dumps([{"x": code} for code in pair]))["x"].distinct_values == 2
    text = "x,y\n{},a\n{},b\n".format(*pair)
    assert noted(read(text), *pair, "--categorical")
    assert read(text, categorical="x")["x"].distinct_values == 2


def test_all_as_a_category_is_no_total(read):
    assert not read("group,n\nAll,1\nSome,2\nAll,3\n").notes


def test_compressed_statistical_files(tmp_path):
    pytest.importorskip("arff")
    pytest.importorskip("pyreadstat")
    pytest.importorskip("pandas").DataFrame({"x": [1, 2]}).to_stata(tmp_path / "t.dta")
    (tmp_path / "t.arff").write_text("@relation r\n@attribute x numeric\n@data\n1\n2\n")
    for name in ("t.dta", "t.arff"):
        (packed := tmp_path / f"{name}.gz").write_bytes(
            gzip.compress((tmp_path / name).read_bytes())
        )
        assert sqlimp.profile(packed)["x"].distinct_values == 2
