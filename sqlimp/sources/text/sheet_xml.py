"""What only a sheet's own XML says, since calamine leaves it out."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_FORMULA = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*"str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v>([^<]*)</v>)?</c>'
)


class Merged(NamedTuple):
    """A range of merged cells, from 0, with its last row and column included."""

    top: int
    left: int
    bottom: int
    right: int


def merged_in_ods(path: Path, number: int) -> Iterator[Merged]:
    """Of the sheet with this number, from 1."""
    with zipfile.ZipFile(path) as book:
        content = book.read("content.xml")
    if not re.search(rb'-spanned="(?!1")', content):
        return
    sheet, top = ElementTree.fromstring(content).findall(f"*/*/{_ODS}table")[number - 1], 0
    for row in sheet.iter(f"{_ODS}table-row"):
        left = 0
        for cell in row:
            down, across = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
            if down * across > 1:
                yield Merged(top, left, top + down - 1, left + across - 1)
            left += _count(cell, "columns-repeated")
        top += _count(row, "rows-repeated")


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_ODS}number-{what}", 1))


def unsaved_in_xlsx(path: Path, number: int, rows: range) -> set[int]:
    """The columns, from 0, with formulas in these rows that a program wrote and none worked out."""
    with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(path) as book:
        formulas = _FORMULA.findall(book.read(f"xl/worksheets/sheet{number}.xml"))
        # XlsxWriter stores 0 for a result that it is not given, and asks for all to be worked out.
        has_no_results = all(result in (b"", b"0") for _, _, result in formulas)
        are_zeros_idle = has_no_results and b"fullCalcOnLoad" in book.read("xl/workbook.xml")
        return {
            _column_position(letters)
            for letters, row, result in formulas
            if int(row) - 1 in rows and (are_zeros_idle or not result)
        }
    return set()


def _column_position(letters: bytes) -> int:
    """A is 0, and AA is 26."""
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0) - 1
