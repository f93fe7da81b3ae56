"""Files as people really save them give what their clean twin gives, or say why not."""

import csv
import datetime as dt
import gzip
import io
import json
import os
import random
import time

import openpyxl
import pyarrow as pa
import pytest
from support import assert_same_scores, once, reference, refusal, run

import sqlimp
from sqlimp import SqlimpError
from sqlimp.common import activity
from sqlimp.common.schema import ColumnType
from sqlimp.common.settings import Settings
from sqlimp.session import opened
from sqlimp.sources.base import Needs
from sqlimp.sources.text import open_text, row_loader, storage


def make_rows():
    rng = random.Random(0)
    rows = []
    for _ in range(120):
        y = rng.random() < 0.4
        rows.append(
            {
                "town": rng.choice(["Zürich", "Oslo, east", 'the "old" one', "two\nlines", "NA"]),
                "zip": rng.choice(["007", "07", "7", "120"]),
                "price": round(rng.uniform(-500, 2000) + 1500 * y, 2),
                "day": dt.date(2024, 1, 1) + dt.timedelta(rng.randrange(60) + 40 * y),
                "y": "t" if y else "f",
                "visits": rng.choice([None, 1000 + 3000 * y + rng.randrange(3000)]),
            }
        )
    return rows


ROWS = make_rows()
NAMES = [*ROWS[0]]


@pytest.fixture(scope="module")
def clean():
    return sqlimp.rank(pa.Table.from_pylist(ROWS), "y")


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def as_text(rows=ROWS, names=NAMES, spell=None, **dialect):
    text = io.StringIO()
    writer = csv.writer(text, **{"lineterminator": "\n"} | dialect)
    writer.writerow(names)
    for row in rows:
        cells = row | {k: f(row[k]) for k, f in (spell or {}).items() if row[k] is not None}
        writer.writerow(cells[name] for name in names)
    return text.getvalue()


def german(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


def days(layout):
    return as_text(spell={"day": lambda day: day.strftime(layout)})


def zstd(content):
    sink = pa.BufferOutputStream()
    with pa.CompressedOutputStream(sink, "zstd") as stream:
        stream.write(content)
    return sink.getvalue().to_pybytes()


TEXT = as_text()
LINES = "".join(json.dumps(row, default=str) + "\n" for row in ROWS)
TWINS = {
    "plain": TEXT,
    "semicolons": as_text(delimiter=";"),
    "tabs": as_text(delimiter="\t"),
    "pipes": as_text(delimiter="|"),
    "all quoted": as_text(quoting=csv.QUOTE_ALL),
    "BOM": "\ufeff" + TEXT,
    "CRLF": as_text(lineterminator="\r\n"),
    "bare CR": as_text(lineterminator="\r", quoting=csv.QUOTE_NONNUMERIC),
    "mixed line ends": TEXT.replace(",\n", ",\r\n"),
    "no last line end": TEXT.rstrip("\n"),
    "spaces": as_text(delimiter="\1", quoting=csv.QUOTE_NONNUMERIC).replace("\1", ", "),
    "titles": "Sales, by town\n\nExported 2024\n" + TEXT,
    "CRLF titles": "Sales\r\n\r\n\r\n" + as_text(lineterminator="\r\n"),
    "quoted titles": '"Sales\nby town",,,,,\n,,,,,\n' + TEXT,
    "sep line": "sep=;\n" + as_text(delimiter=";"),
    "empty rows": "\n" + TEXT.replace(",\n", ",\n\n,,,,,\n \n") + "\n\n",
    "trailing cells left out": TEXT.replace(",\n", "\n"),
    "trailing delimiters": as_text(lineterminator=",,\n"),
    "header repeated": as_text(ROWS[:50]) + as_text(ROWS[50:]),
    "decimal commas": as_text(spell={"price": german, "visits": german}, delimiter=";"),
    "thousands": as_text(spell={"price": "{:,}".format, "visits": "{:,}".format}),
    "spaced thousands": as_text(spell={"price": lambda n: f"{n:_}".replace("_", "\u202f")}),
    "money": as_text(spell={"price": lambda n: f"${n:,}" if n >= 0 else f"(${-n:,})"}),
    "missing marks": TEXT.replace(",\n", ",N/A\n", 9)
    .replace(",\n", ",?\n", 9)
    .replace(",\n", ",NULL\n"),
    **{f"dates {f}": days(f) for f in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d")},
    **{f"dates {f}": days(f) for f in ("%d-%b-%y", "%B %d, %Y", "%Y年%m月%d日")},
    "gzip": gzip.compress(TEXT.encode()),
    "zstd": zstd(TEXT.encode()),
    "JSON Lines": LINES,
    "JSON Lines, gzip and BOM": gzip.compress(LINES.encode("utf-8-sig")),
    "JSON Lines, absent keys": LINES.replace(', "visits": null', ""),
    "JSON array": json.dumps(ROWS, default=str, indent=1),
}


@pytest.mark.parametrize("twin", TWINS)
def test_a_messy_file_equals_its_clean_twin(twin, saved, clean):
    assert_same_scores(sqlimp.rank(saved(TWINS[twin], "价格 [1].dat"), "Y"), clean)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252", "gb18030"])
@pytest.mark.parametrize("text", [TEXT, LINES.replace("\\u00fc", "ü")], ids=["csv", "json"])
def test_other_encodings_need_naming(text, encoding, saved, clean):
    path = saved(text.encode(encoding), "table")
    assert_same_scores(sqlimp.rank(path, "y", encoding=encoding), clean)
    with pytest.raises(SqlimpError, match="--encoding"):
        sqlimp.rank(path, "y")


def test_a_glob_matches_columns_by_name(saved, tmp_path, clean):
    saved(as_text(ROWS[:70]), "a.csv")
    saved(as_text(ROWS[70:], NAMES[::-1], delimiter=";"), "b.csv")
    assert_same_scores(sqlimp.rank(tmp_path / "*.csv", "y"), clean)


def test_standard_input(clean):
    done = run("rank", "-", "-t", "y", "--format", "json", input=TEXT)
    gains = [c["gain"] for c in json.loads(done.stdout)["columns"]]
    assert gains == pytest.approx([c.gain for c in clean], abs=1e-12)
    assert "no rows" in refusal("profile", "-", input="")


def test_workbooks(tmp_path, clean):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Data")
    for row in [["Sales"], [], NAMES, *(row.values() for row in ROWS)]:
        sheet.append([None, *row])
    book.save(tmp_path / "book.xlsx")
    for name in ("data", 2):
        assert_same_scores(sqlimp.rank(tmp_path / "book.xlsx", "y", sheet=name), clean)
    with pytest.raises(SqlimpError, match="Did you mean 'Data'"):
        sqlimp.rank(tmp_path / "book.xlsx", "y", sheet="Dat")
    past_the_cover = sqlimp.rank(tmp_path / "book.xlsx", "y")
    assert_same_scores(past_the_cover, clean)
    assert any("Read the sheet 'Data'" in note for note in past_the_cover.notes)


def test_types_come_from_the_whole_file(saved):
    rows = "1,7,2024-01-01,,3\n2,7,2024-01-02,,4\n" * 25_000 + "1.5,007,2024-01-02 10:00,2.5,oops\n"
    result = sqlimp.profile(saved("real,code,when,late,stray\n" + rows))
    assert [(column.kind, column.distinct_values) for column in result] == [
        ("numeric", 3),
        ("categorical", 2),
        ("temporal", 3),
        ("numeric", 2),
        ("categorical", 3),
    ]
    assert any("'stray'" in note and "'oops'" in note for note in result.notes)


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("1/31/2024 1:05 PM", "2024-01-31 13:05:00"),
        ("31.01.2024 13:05:09", "2024-01-31 13:05:09"),
        ("2024-01-31T13:05+02:00", "2024-01-31 11:05:00+00:00"),
        ("2024-01-31 13:05:00 -0100", "2024-01-31 14:05:00+00:00"),
        ("2024-01-31T13:05:00.25Z", "2024-01-31 13:05:00.250000+00:00"),
        ("1st September 2024", "2024-09-01"),
        ("9:30 pm", "21:30:00"),
        ("2024-02-30", "2024-02-30"),
        ("12345678901234567890123", 12345678901234567890123),
        ("12,5 %", 12.5),
        ("−1'234.5", -1234.5),
        ("12,34,567", 1234567),
        *((cell, -12.5) for cell in ("12,50-", "12,50 €-", "12.50- €", "- $12.50", "$ -12.50")),
        *((cell, -12.5) for cell in ("'-12.5", "–12.5", "(12,50) €", "125e-1-")),
        ("12,50+", 12.5),
        ("－１２．５", -12.5),
        *((cell, cell) for cell in ("-5-", "85+", "'007")),
        ("0x10", "0x10"),
        ("1_000", "1_000"),
    ],
)
def test_spellings(cell, value, saved):
    assert sqlimp.profile(saved(f"x;y\n{cell};a\n"))["x"].most_common == value


def test_a_network_address_is_text(saved):
    result = sqlimp.profile(saved("x;y\n192.168.100.200;a\n"), where="x = '192.168.100.200'")
    assert (result.row_count, result["x"].kind) == (1, "categorical")


def test_null_makes_text_missing(saved):
    path = saved("region,n\nNA,NA\nEU,1\nNA,-999\n")
    assert [column.missing for column in sqlimp.profile(path)] == [0, 1]
    assert [column.missing for column in sqlimp.profile(path, null="NA,-999")] == [2, 2]


def test_categories_keep_their_spelling(saved):
    path = saved("version,y\n1.1,a\n1.10,b\nNA,b\n")
    assert sqlimp.profile(path, categorical="version")[0].distinct_values == 3


@pytest.mark.parametrize(
    ("text", "option", "readings"),
    [
        ("x,y\n01/02/2024,a\n", "date_order", {"dmy": "2024-02-01", "mdy": "2024-01-02"}),
        ("x;y\n1,234;a\n", "decimal", {",": 1.234, ".": 1234}),
        ("x;y\n1.234;a\n", "decimal", {",": 1234, ".": 1.234}),
    ],
)
def test_an_ambiguous_column_names_the_option_that_settles_it(text, option, readings, saved):
    with pytest.raises(SqlimpError, match=f"In 'x'.*--{option.replace('_', '-')}"):
        sqlimp.profile(saved(text))
    assert len(sqlimp.profile(saved(text), exclude="x")) == 1
    for choice, value in readings.items():
        assert sqlimp.profile(saved(text), **{option: choice})["x"].most_common == value


@pytest.mark.parametrize("other", ["1.987", "1.980"])
@pytest.mark.parametrize(("sure", "read"), [("1,5", 1234), ("1.5", 1.234)])
def test_another_column_settles_the_decimal_mark(sure, read, other, saved):
    path = saved(f"a;b\n{sure};1.234\n{sure};1.234\n{sure};{other}\n")
    assert [c.most_common for c in sqlimp.profile(path)] == [1.5, read]


def test_an_option_settles_only_what_is_in_doubt(saved):
    path = saved("a;b;c;d\n1,234;0.5;01.02.2024;31/01/2024\n")
    result = sqlimp.profile(path, decimal=",", date_order="mdy")
    assert [c.most_common for c in result] == [1.234, 0.5, "2024-01-02", "2024-01-31"]


def test_headers(saved):
    result = sqlimp.profile(saved(",a,a,A, b \n1,2,3,4,5\n"))
    assert {c.name: c.most_common for c in result} == {
        "column1": 1,
        "a": 2,
        "a_2": 3,
        "A": 4,
        "b": 5,
    }
    headless = saved("1.5,yes\n2.5,no\n3.5,yes\n")
    with pytest.raises(SqlimpError, match="--no-header"):
        sqlimp.profile(headless)
    assert sqlimp.rank(headless, "column2", no_header=True).target.row_count == 3
    assert sqlimp.profile(saved("a,b\nx,y\n1,2\n"), skip_rows=1)[0].name == "x"


def test_classes_that_differ_by_case_or_spaces_are_one(saved):
    ranking = sqlimp.rank(saved("x,y\na,yes\nb,Yes \nc,no\n"), "y")
    assert ranking.target.classes == 2
    assert any("'yes' as 'Yes '" in note for note in ranking.notes)


GOOD = "a,b\n" + '1,"x\ny"\n' + "1,z\n" * 5000


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (GOOD + "1,2,3\n4,5\n", "Line 5004 .* 3 cells"),
        (GOOD + '1,"open\n4,5\n', "Line 5004 .* quote"),
        (GOOD + '1,"open', "Line 5004 .* quote"),
        (GOOD + "1," + "x" * 2_100_000, "Line 5004 .* limit of 2,000,000"),
        ((GOOD * 9).encode() + b"1,\xff\n", "--encoding"),
        (gzip.compress((GOOD * 50).encode())[:-30], "cut off"),
        ('{"a": 1}\n\n{"a": 2\n{"a": 3}\n', "Line 3 .* not valid JSON"),
        ('{"a": 1}\n[1]\n', "Record 2"),
        ('{"a": {"0": 1}}', "no flat records"),
        (b"PK\x03\x04 no workbook", "workbook"),
        ("a,b\n", "no rows"),
    ],
    ids=range(11),
)
def test_a_broken_file_is_refused_with_its_place(content, words, saved):
    with pytest.raises(SqlimpError, match=words):
        sqlimp.profile(saved(content))


def test_short_rows_are_noted_with_their_line(saved):
    result = sqlimp.profile(saved(GOOD + "2\n"))
    assert (result.row_count, result["b"].missing) == (5002, 1)
    assert "line 5004" in result.notes[0]


def test_a_file_is_parsed_once_and_leaves_nothing_behind(saved, tmp_path, monkeypatch):
    rows = [[f"c{n}" for n in range(60)], *([row] * 60 for row in [*"12" * 400, "1.5"])]
    path = saved("\n".join(map(",".join, rows)))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    done = run("rank", path, "-t", "c0", "--show-sql")
    assert (done.returncode, done.stderr.count(str(path))) == (0, 1)
    assert os.listdir(tmp_path) == [path.name]


def test_a_title_with_another_line_end_costs_no_rows(saved):
    assert sqlimp.profile(saved("Sales\na,b\r\n1,x\r\n2,y\n3,z\n")).row_count == 3


@pytest.mark.parametrize("end", ["", ",", ",\n"])
def test_a_json_array_that_stops_early_is_refused(end, saved):
    with pytest.raises(SqlimpError, match="not valid JSON"):
        sqlimp.profile(saved('[{"a": 1},\n{"a": 2}' + end))


def workbook(rows):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(content)
    return content.getvalue()


@pytest.mark.parametrize("options", [{}, {"decimal": ","}])
def test_stored_numbers_keep_their_point_beside_decimal_commas(options, saved):
    for content in ('{"a": 1.234, "b": "1,5"}', workbook([["a", "b"], [1.234, "1,5"]])):
        assert [c.most_common for c in sqlimp.profile(saved(content), **options)] == [1.234, 1.5]


def test_workbook_numbers_keep_their_digits(saved):
    path = saved(workbook([["id", "part"], [1234567890123456, 1.234], [1234567890123457, "x"]]))
    assert sqlimp.profile(path)["id"].distinct_values == 2
    assert sqlimp.profile(path, where="part = '1.234'").row_count == 1


def test_the_first_rows_do_not_hide_what_a_column_holds(saved):
    rows = "unknown,\n" * 400 + "".join(f"{n % 90},${n}.50\n" for n in range(3000))
    result = sqlimp.profile(saved("age,fee\n" + rows))
    assert result["fee"].kind == "numeric"
    assert (result["age"].kind, result["age"].special) == ("numeric", ["unknown"])


@pytest.mark.parametrize("stray", ["2024-02-30", "2023-02-29"])
def test_a_day_that_no_calendar_has_gets_a_note(saved, stray):
    result = sqlimp.profile(saved("day,n\n" + "2024-02-03,1\n" * 400 + f"{stray},2\n"))
    assert f"'day' is mostly dates, but '{stray}' makes it text" in " ".join(result.notes)


def test_the_zero_date_of_mysql_is_missing(saved):
    day = sqlimp.profile(saved("day,n\n" + "2024-02-03,1\n" * 9 + "0000-00-00,2\n"))["day"]
    assert (day.kind, day.missing) == ("temporal", 1)


def years_in(path, **options):
    days = "SELECT string_agg(year(day)::TEXT, ' and ') AS years FROM source"
    return [*map(int, sqlimp.profile(path, query=days, **options)[0].most_common.split(" and "))]


def dated(*years):
    return "day,y\n" + "".join(f"25/03/{year % 100:02},{'ab'[year > 1960]}\n" for year in years)


@pytest.mark.parametrize(
    "years",
    [
        [1955, 1962, 1985, 1999],
        [1922, 1930, 1937, 1944, 1951, 1958, 1965, 1972, 1996, 2003],
        [1995, 2005, 2020, 2035, 2050],
        [1970, 2024, 2031],
    ],
)
def test_the_other_years_settle_the_century(years, saved):
    assert years_in(saved(dated(*years))) == years


def test_a_century_in_doubt_is_refused(saved):
    path = saved(dated(1962, 1967))
    with pytest.raises(SqlimpError, match=r"67 could be 1967 or 2067.*--last-year"):
        years_in(path)
    assert years_in(path, last_year=2025) == years_in(path, last_year="DAY=2000") == [1962, 1967]
    assert years_in(path, last_year=2068) == [2062, 2067]


def test_baselines_and_models_keep_the_century(saved):
    before, after = saved(dated(*(1955, 1962, 1985, 1999) * 20)), saved(dated(1955), "b.csv")
    assert sqlimp.check(after, baseline=sqlimp.baseline(before)).row_count == 1
    sqlimp.tree(before, "y", save=(model := before.with_name("m.json")))
    [row] = sqlimp.predict(model, after).itertuples()
    assert (row.day.year, row.prediction) == (1955, "a")


@pytest.mark.parametrize("before", [1, 1000])
def test_percentages_beside_fractions_are_refused(before, saved):
    path = saved("rate,y\n" + "0.05,a\n" * before + "5%,a\n")
    with pytest.raises(SqlimpError, match=r"percent sign, such as '5%' and '0\.05'"):
        sqlimp.profile(path)
    assert sqlimp.profile(saved("rate,y\n" + "0,a\n" * before + "5%,a\n"))["rate"].kind == "numeric"


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["02:00:00", "26:30:00", "-100:00:01.5"], [7200, 95_400, -360_001.5]),
        (["2:00", "26:30"], [7200, 95_400]),
        (["0 days 02:00:00", "1 day, 2:30:00", "-1 days +23:00:00"], [7200, 95_400, -3600]),
        (["PT2H", "P1DT2H30M", "-PT1.5S"], [7200, 95_400, -1.5]),
    ],
)
def test_durations(cells, seconds, saved):
    path = saved("took;y\n" + "".join(f"{cell};a\n" for cell in cells))
    for each in seconds:
        assert sqlimp.profile(path, where=f"epoch(took) = {each}").row_count == 1


def test_a_model_of_durations_takes_a_file_with_none_past_24_hours(saved):
    tree = sqlimp.tree(saved("took,y\n" + "02:00:00,a\n20:00:00,b\n26:00:00,b\n" * 20), "y")
    predicted = sqlimp.predict(tree, saved("took,n\n01:00:00,1\n19:00:00,1\n"))
    assert [*predicted["prediction"]] == ["a", "b"]


@pytest.mark.parametrize("cell", ['"Hi" she said', '"Open'])
def test_tabs_need_no_quoting(cell, saved):
    result = sqlimp.profile(saved(f"n\ttitle\n1\t{cell}\n2\t{cell}\n3\tx\n"))
    assert (result.row_count, result["title"].most_common) == (3, cell)
    assert "count as text" in result.notes[0]


def test_a_glob_may_hold_an_empty_file(saved, tmp_path):
    saved("", "a.csv")
    saved("x,y\n1,2\n", "b.csv")
    result = sqlimp.profile(tmp_path / "*.csv")
    assert (result.row_count, "empty files" in result.notes[0]) == (1, True)


RAW_FILES = {
    "bank.csv": {},
    "adult.data": {"no_header": True, "null": "?"},
    "Heart.csv": {"null": "NA"},
    "penguins_raw.csv": {"null": "NA"},
    "watermelon3_gbk.csv": {"encoding": "gbk"},
    "hr_attrition_bom.csv": {},
    "titanic3_cr.csv": {},
    "titanic3_cr_ragged.csv": {},
    "sales_data_sample.csv": {},
}


@pytest.mark.parametrize("name", RAW_FILES)
def test_real_awkward_files(name):
    expected = json.loads(reference("raw/expected.json").read_text(encoding="utf-8"))[name]
    path, options = reference(f"raw/{name}"), RAW_FILES[name]
    if not expected["encoding"].startswith("utf-8"):
        options = options | {"encoding": expected["encoding"]}
    result = sqlimp.profile(path, **options)
    assert (result.row_count, len(result)) == (expected["rows"], expected["column_count"])
    written = expected["column_names"] or expected["conventional_names"]
    assert not expected["header"] or [c.name for c in result] == [n or "column1" for n in written]
    missing = {name: c.missing for name, c in zip(written, result, strict=True) if c.missing}
    assert missing == expected["missing_per_column"]
    target = result[expected["target_index"]].name
    other = next(column.name for column in result if column.name != target)
    classes = sqlimp.explain(path, target, other, **options).classes
    assert {row.name: row.row_count for row in classes} == expected["target_counts"]


AWKWARD = {
    "id": ["1", "2", "3", "4", "5", "6th"],
    "zero": ["0.0", "-0.0", "0.0", "-0.0", "nan", "1.5"],
    "version": ["1.1", "1.10", "NaN", "12E5", "", "NA"],
    "thousands": ["1.234", "2.345", "3.456", "1.234", "2.345", "3.456"],
    "day": ["01/02/2024", "02/03/2024"] * 3,
    "proof": ["31/01/2024", "01/02/24"] * 3,
    "point": ["1.5", "2.5"] * 3,
    "late": ["1", "2", "3", "4", "5", "oops"],
    "Y": ["1", "1", "2", "2", "3", "3"],
    "y": ["a", "b"] * 3,
}


@pytest.fixture(params=["short", "long", "split", "long and split"])
def stored(request, monkeypatch):
    """Each way to load a table, whatever its size."""

    def switch():
        if "long" in request.param:
            monkeypatch.setattr(storage, "LONG_COLUMN", 0)
        if "split" in request.param:
            monkeypatch.setattr(row_loader, "MANY_COLUMNS", 0)

    return switch


def shown(result):
    return result.render("table"), result.notes


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    header, *rows = map(";".join, [AWKWARD, *zip(*AWKWARD.values(), strict=True)])
    lines = [header, *rows[:3], "", ";" * 9, header, *rows[3:], "See the notes" + ";" * 9]
    (folder / "a.csv").write_bytes("\n".join(lines).encode())
    (folder / "b.csv").write_bytes("\n".join([header, *rows[:5] * 40]).encode())
    return str(folder / "*.csv")


@pytest.mark.parametrize(
    "options",
    [{}, {"categorical": "zero,version", "null": "NA"}, {"where": "zero > 1", "columns": "late"}],
)
def test_every_way_to_load_gives_one_answer(awkward, stored, options):
    expected = shown(once(sqlimp.profile, awkward, **options))
    stored()
    assert shown(sqlimp.profile(awkward, **options)) == expected


@pytest.mark.parametrize(
    ("command", "target", "options"),
    [
        ("rank", "y", {"columns": "day,thousands"}),  # which other columns settle
        ("rank", "y", {"columns": "late", "where": "\"POINT\" > 1 AND y_2 <> 'c'"}),
        ("rank", "y", {"columns": "late", "where": "COLUMNS('^poi') > 1"}),
        ("rank", "y", {"columns": "twice", "derive": "twice = 2 * point", "weight": "Y"}),
        ("rank", "point > 2", {"exclude": "day,thousands,point"}),
        ("tree", "y", {"columns": "late,point", "holdout": 0.3}),
        ("bins", "point > 2", {"columns": "late,zero"}),
        ("to_sql", "y", {"columns": "twice", "derive": "twice = 2 * point"}),
        ("baseline", "y", {"columns": "late"}),  # which keeps the order of the other dates
        ("explain", "y", {"column": "LATE"}),
    ],
)
def test_skipped_columns_change_nothing(awkward, stored, command, target, options):
    expected = once(outcome_with_every_column, command, awkward, target, **options)
    stored()
    assert outcome(command, awkward, target, **options) == expected


def outcome(command, *arguments, **options):
    try:
        result = getattr(sqlimp, command)(*arguments, **options)
        return result if command == "to_sql" else result.to_dict()
    except SqlimpError as error:
        return str(error)


def outcome_with_every_column(*arguments, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(open_text, "needed_columns", lambda names, *_: set(names))
        return outcome(*arguments, **options)


def test_skipped_columns_are_not_typed_but_their_faults_show(saved, stored):
    stored()
    start = "a,b,c,d,e,y\n1,1,1,2024-01-01,1,a\n2,2,2,2024-01-02,2,b\n"
    with opened(saved(start), Settings(columns=("a",)), needs=Needs(["y"])) as session:
        types = {column.name: column.type for column in session.source.columns}
    assert (types["a"], types["d"]) == (ColumnType.WHOLE, ColumnType.UNSUPPORTED)
    with pytest.raises(SqlimpError, match=r"Line 4 .* has 7 cells"):
        sqlimp.rank(saved(start + "1,1,1,1,1,a,b\n"), "y", columns="a")
    strays = saved(start + '1,1,1,2024-01-03,"1,a\n2,2,2,2024-01-04,2",b\n')
    with pytest.raises(SqlimpError, match="seems to hold whole rows"):
        sqlimp.rank(strays, "y", columns="a")


def test_too_many_columns_are_refused_from_the_header(saved):
    names = [f"c{k}" for k in range(60_010)]
    path = saved("\n".join(map(",".join, [names, "1" * len(names), "2" * len(names)])))
    with pytest.raises(SqlimpError, match="60,008 columns is past the limit"):
        sqlimp.rank(path, "c0", exclude="c1")
    with pytest.raises(SqlimpError, match="60,010 columns is past the limit of 5,000"):
        sqlimp.profile(path)
    with pytest.raises(SqlimpError, match="60,009 columns is past the limit of 5,000"):
        sqlimp.tree(path, "c0")
    assert len(sqlimp.rank(path, "c0", columns="c60009").columns) == 1


@pytest.mark.parametrize("command", ["tree", "bins", "baseline", "to_sql"])
def test_a_narrower_limit_is_also_met_before_any_row_is_loaded(saved, command, capsys):
    names = [f"c{k}" for k in range(5002)]
    path = saved("\n".join(map(",".join, [names, "1" * len(names), "2" * len(names)])))
    with pytest.raises(SqlimpError, match="5,001 columns is past the limit of 5,000"):
        getattr(sqlimp, command)(path, "c0", show_sql=True)
    assert not capsys.readouterr().err  # no statement ran


def test_the_header_counts_only_the_columns_that_would_be_scored(saved, monkeypatch):
    monkeypatch.setattr("sqlimp.common.names.MOST_COLUMNS", 2)
    path = saved("a,b,c,d,e\n" + "0,0,0,0,0\n1,1,1,1,1\n" * 5)
    assert [column.name for column in sqlimp.bins(path, "a + b + C > 1")] == ["d", "e"]
    with pytest.raises(SqlimpError, match=r"^3 columns is past"):
        sqlimp.bins(path, "a", exclude="a,b")
    with pytest.raises(SqlimpError, match=r"^No column 'bb\*'"):
        sqlimp.bins(path, "a", exclude="bb*")


def test_an_ambiguous_column_that_is_not_used_needs_no_second_reading(saved, capsys):
    path = saved("month,b,c,d,y\n01/02/2024,1,1,1,a\n01/03/2024,2,2,2,b\n")
    sqlimp.explain(path, "y", "c", show_sql=True)
    assert capsys.readouterr().err.count(str(path)) == 1


@pytest.mark.parametrize(
    "how", ["renamed over", "written over", "made longer", "copied over", "removed", "added to"]
)
def test_a_file_may_grow_while_it_is_read_but_not_be_replaced(saved, how):
    path = saved("a,b,y\n" + "p,k,no\nq,k,yes\n" * 5)
    swapped = "b,a,y\n" + "k,p,no\nk,q,yes\n" * 5
    os.utime(path, (0, 0))  # a clock that ticks coarsely could give both writes one time

    def copy_with_its_time():
        time.sleep(0.02)  # past that clock's tick
        path.write_text(swapped)
        os.utime(path, (0, 0))

    changes = {
        "renamed over": lambda: saved(swapped + "k,p,no\n", "next.csv").replace(path),
        "written over": lambda: path.write_text(swapped),
        "made longer": lambda: path.write_text(swapped + "k,p,no\n"),
        "copied over": copy_with_its_time,
        "removed": path.unlink,
        "added to": lambda: path.write_text(path.read_text() + "p,k,no\n"),
    }

    def change(stage, _):
        if stage == "Reading" and how in changes:
            changes.pop(how)()

    token = activity.listener.set(change)
    try:
        if how == "added to":
            assert sqlimp.rank(path, "y").target.row_count == 11
        else:
            with pytest.raises(SqlimpError, match="changed while it was being read"):
                sqlimp.rank(path, "y")
    finally:
        activity.listener.reset(token)


def test_a_query_may_take_a_few_columns_of_too_wide_a_file(saved, monkeypatch):
    monkeypatch.setattr("sqlimp.common.names.MOST_RANKED_COLUMNS", 3)
    path = saved("a,b,c,d,e,f,y\n" + "p,1,1,1,1,1,no\nq,1,1,1,1,1,yes\n" * 5)
    assert sqlimp.rank(path, "y", query="SELECT a, y FROM source")["a"].gain == 1
