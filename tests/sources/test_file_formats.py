"""Each format that the manual lists gives the same table."""

import datetime as dt
import gzip
import json
import warnings
from functools import partial

import openpyxl
import pandas as pd
import pytest

import sqlimp
from sqlimp import SqlimpError

FRAME = pd.DataFrame(
    {
        "town": ["Oslo", "Oslo", "Bern"],
        "visits": [3, 3, 40],
        "price": [2.5, 2.5, -1.25],
    }
)
ROWS = [[*FRAME], *FRAME.astype(object).to_numpy().tolist()]
RECORDS = FRAME.to_dict("records")
HOUR = 3600


def needing(module):
    return pytest.importorskip(module, reason=f"{module} is in the dev extra")


def xlsx(rows, path, merged=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    if merged:
        book.active.merge_cells(merged)
    book.save(path)


def xls(rows, path, merged=False):
    book = needing("xlwt").Workbook()
    sheet = book.add_sheet("Data")
    for number, row in enumerate(rows):
        for position, cell in enumerate(row):
            if cell is not None:
                sheet.write(number, position, cell)
    if merged:
        sheet.merge(1, 2, 0, 0)
    book.save(str(path))


def xlsb(rows, path):
    with needing("pyxlsbwriter").XlsbWriter(str(path)) as book:
        book.add_sheet("Data")
        book.write_sheet(rows)


def ods(rows, path, merged=False):
    book, tables = needing("odf.opendocument").OpenDocumentSpreadsheet(), needing("odf.table")

    def cell_of(value, **span):
        if value is None:
            return tables.CoveredTableCell()
        if isinstance(value, dt.timedelta):
            hours = value.total_seconds() // HOUR
            return tables.TableCell(valuetype="time", timevalue=f"PT{hours:02.0f}H00M00S")
        if isinstance(value, str):
            return tables.TableCell(valuetype="string", stringvalue=value, **span)
        return tables.TableCell(valuetype="float", value=value)

    sheet = tables.Table(name="Data")
    sheet.addElement(tables.TableRow(numberrowsrepeated=2))
    sheet.lastChild.addElement(tables.TableCell())
    for number, row in enumerate(rows):
        sheet.addElement(tables.TableRow())
        sheet.lastChild.addElement(tables.TableCell(numbercolumnsrepeated=2))
        for value in row:
            span = {"numberrowsspanned": 2} if merged and number == 1 else {}
            sheet.lastChild.addElement(cell_of(value, **span))
    book.spreadsheet.addElement(sheet)
    book.save(str(path))


def statistical(writer, path, frame=FRAME, **options):
    getattr(needing("pyreadstat"), writer)(frame, str(path), **options)


def arff(path):
    attributes = [("town", ["Oslo", "Bern"]), ("visits", "INTEGER"), ("price", "REAL")]
    table = {"relation": "r", "attributes": attributes, "data": ROWS[1:]}
    path.write_text(needing("arff").dumps(table))


WRITERS = {
    "parquet": FRAME.to_parquet,
    "csv": partial(FRAME.to_csv, index=False),
    "jsonl": partial(FRAME.to_json, orient="records", lines=True),
    "json": partial(FRAME.to_json, orient="records"),
    "wrapped json": partial(FRAME.to_json, orient="table", index=False),
    "xlsx": partial(xlsx, ROWS),
    "xlsb": partial(xlsb, ROWS),
    "xls": partial(xls, ROWS),
    "ods": partial(ods, ROWS),
    "sav": partial(statistical, "write_sav"),
    "zsav": partial(statistical, "write_sav", compress=True),
    "por": partial(statistical, "write_por"),
    "dta": partial(statistical, "write_dta"),
    "sas7bdat": partial(statistical, "write_sas7bdat"),
    "xpt": partial(statistical, "write_xport"),
    "arff": arff,
}
NEVER_PACKED = ("parquet", "xlsx", "xlsb", "xls", "ods")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"


def summary(path, **options):
    with warnings.catch_warnings(action="error", category=DeprecationWarning):
        result = sqlimp.profile(path, **options)
    return {c.name.lower(): (c.most_common, c.distinct_values) for c in result}


TABLE = {"town": ("Oslo", 2), "visits": (3, 2), "price": (2.5, 2)}


@pytest.mark.parametrize("format", WRITERS)
def test_a_format_is_known_by_its_content(format, path):
    WRITERS[format](path)
    assert summary(path) == TABLE
    if format not in NEVER_PACKED:
        path.write_bytes(gzip.compress(path.read_bytes()))
        assert summary(path) == TABLE


@pytest.mark.parametrize(("write", "merged"), [(xlsx, "A2:A3"), (xls, True), (ods, True)])
def test_merged_cells_share_their_value(write, merged, path):
    write([ROWS[0], ROWS[1], [None, *ROWS[2][1:]], ROWS[3]], path, merged)
    assert summary(path) == TABLE


def seconds_in(path):
    return [
        *pd.to_timedelta(sqlimp.predict(sqlimp.tree(path, "y"), path)["took"]).dt.total_seconds()
    ][:3]


@pytest.mark.parametrize("hours", [[2, 26, 24], [30, 26, 2400]])
@pytest.mark.parametrize("epoch", [dt.datetime(1899, 12, 30), dt.datetime(1904, 1, 1)])
def test_hours_past_24_in_cells_formatted_as_times(hours, epoch, path):
    hours = [1, *hours[1:]] if epoch.year == 1904 else hours
    book = openpyxl.Workbook()
    book.epoch = epoch
    book.active.append(["took", "y"])
    for each in hours * 20:
        book.active.append([each / 24, str(each == 26)])
        book.active.cell(book.active.max_row, 1).number_format = "h:mm"
    book.save(path)
    assert seconds_in(path) == [each * HOUR for each in hours]


def test_hours_past_24_in_ods(path):
    ods([["took", "y"], *([dt.timedelta(hours=h), str(h == 26)] for h in [2, 26, 24] * 20)], path)
    assert seconds_in(path) == [2 * HOUR, 26 * HOUR, 24 * HOUR]


@pytest.mark.parametrize(
    ("writer", "shown_as", "unit"),
    [
        ("write_sav", "DTIME11", HOUR),
        ("write_sav", "TIME8", HOUR),
        ("write_xport", "TIME", HOUR),
        ("write_dta", "%tcHH:MM:SS", 1000 * HOUR),
    ],
)
def test_hours_past_24_in_statistical_files(writer, shown_as, unit, path):
    frame = pd.DataFrame({"took": [2.0 * unit, 26.0 * unit, -1.0 * unit] * 20, "y": [*"aba"] * 20})
    statistical(writer, path, frame, variable_format={"took": shown_as})
    assert seconds_in(path) == [2 * HOUR, 26 * HOUR, -HOUR]
    statistical(writer, path, frame[:1], variable_format={"took": shown_as})
    assert summary(path)["took"] == ("02:00:00", 1)


def test_real_dates_of_1900_stay_dates(path):
    xlsx([["born", "y"], *[[dt.date(1900, 5, 1), "a"]] * 2, [dt.date(1900, 6, 1), "b"]], path)
    assert summary(path)["born"] == ("1900-05-01", 2)


def test_formulas_with_no_saved_results_are_not_read_as_missing_or_0(path):
    xlsx([["n", "twice"], [1, "=2*A2"], [2, "=2*A3"]], path)
    with pytest.raises(SqlimpError, match="formulas in 'twice' have no saved results"):
        summary(path)
    assert [*summary(path, exclude="twice")] == ["n"]

    def written(*results):
        with needing("xlsxwriter").Workbook(path) as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, ["n", "twice"])
            for row, result in enumerate(results, 1):
                sheet.write(row, 0, row - 1)
                sheet.write_formula(row, 1, f"=2*A{row + 1}", None, result)
        return path

    with pytest.raises(SqlimpError, match="no saved results"):
        summary(written(0, 0))
    assert summary(written(0, 2))["twice"][1] == 2


@pytest.mark.parametrize(
    "wrapper",
    [
        {"shops": RECORDS},
        {"count": 3, "next": None, "previous": None, "page": 1, "results": RECORDS},
        {"took": 1, "hits": {"total": 3, "hits": RECORDS}},
        {"data": RECORDS, "included": [{"id": 1}], "errors": []},
    ],
)
@pytest.mark.parametrize("indent", [None, 2])
def test_records_inside_a_wrapper(wrapper, indent, path):
    path.write_text(json.dumps(wrapper, indent=indent))
    assert summary(path) == TABLE


def test_the_fields_of_wrapped_records_are_opened_out_past_the_longest_line(path):
    shape = {"type": "Point", "coordinates": [0.123456789] * 9000}
    features = [{"properties": each, "geometry": shape} for each in RECORDS * 10]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    opened_out = {f"properties.{name}": column for name, column in TABLE.items()}
    geometry = {"geometry.type": ("Point", 1), "geometry.coordinates.length": (9000, 1)}
    assert summary(path) == opened_out | geometry


def test_one_record_with_a_list_needs_a_choice_which_a_baseline_keeps(path, tmp_path):
    order = json.dumps({"id": 1, "buyer": "x", "paid": 2, "items": RECORDS})
    path.write_text(order)
    with pytest.raises(SqlimpError, match=r"--sheet items, or add --sheet \."):
        summary(path)
    assert summary(path, sheet="items") == TABLE
    (tmp_path / "one.jsonl").write_text(order)
    names = ["id", "buyer", "paid", "items.length"]
    assert [*summary(path, sheet=".")] == [*summary(tmp_path / "one.jsonl")] == names

    (tmp_path / "before").write_text(json.dumps({"id": 1, "items": RECORDS}))
    assert sqlimp.check(path, baseline=sqlimp.baseline(tmp_path / "before")).passed


@pytest.mark.parametrize(
    ("wrapper", "words"),
    [({"count": 0, "results": []}, "no rows"), ({"n": 1, "data": [[1, 2]]}, "not a JSON object")],
)
def test_a_wrapper_with_no_records_is_not_one_row(wrapper, words, path):
    path.write_text(json.dumps(wrapper))
    with pytest.raises(SqlimpError, match=words):
        summary(path)
