"""CSV and its relatives.

DuckDB reads a regular file in place, with every option set, since its guesses can lose rows. A file
that it cannot take is written again, in regular form, by Python's `csv`.
"""

import csv
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, tee
from pathlib import Path
from typing import Any

from sqlimp.common.errors import SqlimpError
from sqlimp.common.notes import Note
from sqlimp.common.settings import TextSettings
from sqlimp.common.text import plural
from sqlimp.engines.duck import DUCKDB
from sqlimp.sources import paths
from sqlimp.sources.text.files import LONGEST_LINE, TextFile
from sqlimp.sources.text.layout import HEAD_ROWS, RawTable, Row, laid_out, table_start, width
from sqlimp.sql.text import Sql, compose, join

# In order of preference: commas turn up by chance more often than the others.
_DELIMITERS = "\t;|,"
_QUOTED_NAMES = re.compile(r'"[^"]*"([ \t;|,])(?:"[^"]*"\1)*"[^"]*"\n')
_IF_QUOTED = "If they enclose cells, add --quote '\"'."
_ADVICE = "Mend that line, or check --delimiter, --quote, --skip-rows and --skip-footer."


def read_delimited(file: TextFile, settings: TextSettings, scratch: Path) -> RawTable:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    lines, whole_file = _first_lines(_lines(file, settings), settings.skip_rows or 0)
    table_lines = lines[settings.skip_rows or 0 :]
    quote = '"' if settings.quote is None else settings.quote
    escape = None if settings.escape == quote else settings.escape
    form: dict[str, Any] = {"quotechar": quote or None, "escapechar": escape}
    form["delimiter"] = delimiter = settings.delimiter or _likeliest_delimiter(table_lines, form)
    if delimiter in (quote, escape):
        raise SqlimpError(f"'{delimiter}' is the delimiter. Give another --quote or --escape.")
    form["skipinitialspace"] = spaced = delimiter == " " or _is_spaced(_rows(table_lines, form))
    rows = _rows(lines, form)
    cells = laid_out(file.name, rows if whole_file else rows[:-1] or rows, settings)
    cells.delimiter, columns = delimiter, len(cells.names)
    # Many writers of TSV never quote, so a cell may well start with a quotation.
    quoted = settings.quote or '"' in "".join(lines[: cells.above or 1])
    bare, cells.may_stray = delimiter in "\t|" and not quoted, settings.quote is None

    def copy(quotechar: str | None, wary: bool = False) -> Sql:
        checked = _checked_rows(file, settings, cells, form | {"quotechar": quotechar}, wary)
        return write_regular(checked, columns, scratch)

    def rewritten() -> Sql:
        if bare:
            with suppress(SqlimpError):
                return copy(quote or None, wary=True)
            with suppress(SqlimpError):
                if (unquoted := copy(None)) and not cells.short:
                    cells.notes.append(Note(f"Quotes in '{file.name}' count as text. {_IF_QUOTED}"))
                    return unquoted
        return copy(quote or None)

    # DuckDB has its own way to count rows to skip and to take escapes, and cannot stop early.
    odd = cells.above > 1 or escape or settings.skip_footer or "\n" in "".join(cells.header)
    if spaced or odd or file.encoding != "utf-8":
        cells.relation = rewritten()
        return cells
    if file.compression != "none":  # DuckDB can read a cut-off archive without a word
        deque(file.chunks(), maxlen=0)
    cells.relation = _read_csv(file.path, columns, delimiter, quote, cells.above, file.compression)
    cells.repaired = rewritten
    if quote == '"' and file.compression == "none" and not file.holds(b'"'):
        cells.lines = _read_csv(file.path, 1, quote, "", cells.above, file.compression)
    elif bare:  # a delimiter within quotes gets the closer look of `_checked_rows`
        guard = "(FROM {0} WHERE if(contains(concat(*COLUMNS(*)), {1}), error('quoted'), true))"
        cells.relation = Sql(guard.format(cells.relation, DUCKDB.literal(delimiter)))
    return cells


def write_regular(rows: Iterable[Row], columns: int, scratch: Path) -> Sql:
    path = scratch / f"{os.urandom(6).hex()}.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(rows)
    return _read_csv(path, columns, ",", '"', 0, None)


def _read_csv(path: Path, count: int, mark: str, quote: str, skip: int, packed: str | None) -> Sql:
    # null_padding stays off: with it, an unclosed quote swallows the rest of the file in silence.
    return compose(
        "read_csv({path}, auto_detect = false, header = false, skip = {skip},"
        " delim = {delimiter}, quote = {quote}, escape = {quote}, strict_mode = true,"
        " compression = {compression}, max_line_size = {longest}, buffer_size = 16000000,"
        " hive_partitioning = false, columns = {{{columns}}})",
        path=paths.literal(path),
        skip=skip,
        delimiter=DUCKDB.literal(mark),
        quote=DUCKDB.literal(quote),
        compression=DUCKDB.literal(packed or "none"),
        longest=LONGEST_LINE * (1 if packed else 4),  # a copy's lines were measured before
        columns=join(Sql(f"c{index}: 'VARCHAR'") for index in range(count)),
    )


def _lines(file: TextFile, settings: TextSettings) -> Iterator[str]:
    lines, ahead = tee(file.lines())
    kept = (
        line for line, _ in zip(lines, islice(ahead, settings.skip_footer or 0, None), strict=False)
    )
    if not (mark := settings.escape) or mark == (quote := settings.quote or '"'):
        return kept
    # `csv` would drop an escape before any character, as in C:\temp, so the idle ones are doubled.
    escapes = re.compile("({0}[{0}{1},;|\t\n])|{0}".format(re.escape(mark), re.escape(quote)))
    return (escapes.sub(lambda found: found[1] or 2 * found[0], line) for line in kept)


def _first_lines(all_lines: Iterator[str], skipped: int) -> tuple[list[str], bool]:
    lines, characters = [], 0
    for line in all_lines:
        lines.append(line)
        characters += len(line) * (len(lines) > skipped)
        if len(lines) > skipped + HEAD_ROWS or characters > 2 * LONGEST_LINE:
            return lines, False
    return lines, True


def _rows(lines: list[str], form: dict[str, Any]) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error, ValueError):  # reading the whole file will say where
        rows.extend(csv.reader(lines, **form))
    return rows


def _likeliest_delimiter(lines: list[str], form: dict[str, Any]) -> str:
    def fit(delimiter: str) -> tuple[int, int]:
        """How many rows fit under the header, and how many match it exactly."""
        rows = _rows(lines, form | {"delimiter": delimiter, "skipinitialspace": True})
        rows = [row for row in rows[table_start(rows) :] if row]
        if 2 * sum(len(row) > 1 for row in rows) <= len(rows):
            return 0, 0
        under = sum(len(row) > 1 and width(row) <= len(rows[0]) for row in rows)
        return under, sum(len(row) == len(rows[0]) for row in rows)

    if names := _QUOTED_NAMES.match(text := "".join(lines)):
        return names[1]
    fits = {delimiter: fit(delimiter) for delimiter in _DELIMITERS if delimiter in text}
    return max((each for each in fits if any(fits[each])), key=fits.__getitem__, default=",")


def _is_spaced(rows: list[list[str]]) -> bool:
    """Whether the writer put a space after its delimiters."""
    cells = [cell for row in rows for cell in row[1:] if cell]
    return 2 * sum(cell[0] == " " for cell in cells) > len(cells)


def _checked_rows(
    file: TextFile, settings: TextSettings, cells: RawTable, form: dict[str, Any], wary: bool
) -> Iterator[Row]:
    """Every row at the table's width. None is cut, and those that are filled out are listed."""
    columns, lines, line, cells.short = len(cells.names), _lines(file, settings), 1, []
    titles, reader = csv.reader(lines, **form), csv.reader(lines, strict=True, **form)
    try:
        for _ in islice(titles, cells.above):
            line = titles.line_num + 1
        for row in reader:
            # Two stray quotes make one cell of the lines between them, with all their delimiters.
            for cell in row if wary else ():
                if 1 < cell.count("\n") * (columns - 1) == cell.count(cells.delimiter):
                    raise csv.Error
            if (filled := width(row)) > columns:
                problem = f"has {filled} cells, but the table has {plural(columns, 'column')}"
                raise file.broken(line, problem, _ADVICE)
            if filled:
                cells.short += [line] * (len(row) < columns)
                yield (row + [""] * (columns - len(row)))[:columns]
            line = titles.line_num + reader.line_num + 1
    except csv.Error:
        problem = "has a quote that is not closed, or text after a closing quote"
        advice = "Mend that line, or try --escape '\\', --quote none or --skip-footer."
        raise file.broken(line, problem, advice) from None
