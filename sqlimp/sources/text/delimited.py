"""CSV and its relatives.

Python's `csv` reads the first rows, to find the delimiter and the header. DuckDB then parses the
file in place, strictly and with every option set, since its guesses can lose rows. A file that it
cannot take (another encoding, short rows, mixed line ends) is first written again in regular form
by `csv`, which is several times slower and also finds the line of a fault.
"""

import csv
import os
import re
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, tee
from pathlib import Path
from typing import Any, NamedTuple

from sqlimp.common.errors import SqlimpError
from sqlimp.common.notes import Note, NoteKind
from sqlimp.common.settings import TextSettings
from sqlimp.common.text import plural
from sqlimp.engines.duck import DUCKDB
from sqlimp.sources import paths
from sqlimp.sources.text.files import LONGEST_LINE, TextFile
from sqlimp.sources.text.layout import HEAD_ROWS, RawTable, laid_out, unsure_of_footer
from sqlimp.sources.text.rows import Row, padded, width
from sqlimp.sources.text.spellings import without_marks
from sqlimp.sources.text.table_start import COMMENT, are_all_names, past_a_preamble, table_start
from sqlimp.sql.text import Sql, compose, join

# In order of preference: commas turn up by chance more often than the others.
_DELIMITERS = "\t;|,"
_QUOTED_NAMES = re.compile(r'"[^"]*"([ \t;|,])(?:"[^"]*"\1)*"[^"]*"\n')
_NAMED_DELIMITER = re.compile(r'(?i)"?sep=(.)"?[,;\t ]*\n')  # a first line that Excel obeys
_MOST_LAST_ROWS = 30
_BUFFER = 8_000_000  # bytes. The rows of a few buffers wait in memory for their turn to be written.
_UNLESS_QUOTED = (
    "(FROM {rows} WHERE if(contains(concat(*COLUMNS(*)), {mark}), error('quoted'), true))"
)
_IF_QUOTED = "If they enclose cells, add --quote '\"'."
_ADVICE = "Mend that line, or check --delimiter, --quote, --skip-rows and --skip-footer."


@dataclass(frozen=True)
class _Form:
    """How a file writes its cells."""

    delimiter: str
    quote: str  # empty where nothing encloses a cell
    escape: str | None
    is_spaced: bool = False  # a space follows each delimiter

    def reader(self, lines: Iterable[str], strict: bool = False) -> Any:
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.quote or None,
            escapechar=self.escape,
            skipinitialspace=self.is_spaced,
            strict=strict,
        )

    def rows(self, lines: list[str]) -> list[list[str]]:
        """As far as they can be read. Reading the whole file will say where a fault is."""
        rows: list[list[str]] = []
        with suppress(csv.Error, ValueError):
            rows.extend(self.reader(lines))
        return rows


class _Numbered(NamedTuple):
    line: int  # on which it starts
    row: list[str]


class _Start(NamedTuple):
    lines: list[str]
    is_whole_file: bool


@dataclass(frozen=True)
class _Comments:
    """Tells the comments among a file's rows from rows whose first cell starts with #."""

    columns: int
    are_above: bool  # the header has comments above it
    has_such_cells: bool

    @classmethod
    def of(cls, table: RawTable, rows: list[list[str]]) -> "_Comments":
        titles = rows[: max(table.above - 1, 0)]
        comments = cls(len(table.names), any(row and row[0][:1] == "#" for row in titles), False)
        marked = (row for row in table.head if row[0][:1] == "#" and without_marks([row[0]]))
        whole = (row for row in marked if len(row) >= comments.columns)
        return replace(comments, has_such_cells=not all(map(comments.include, whole)))

    def include(self, row: Row) -> bool:
        if not row or row[0][:1] != "#" or self.has_such_cells or self.columns == 1:
            return False
        if len(row) == 1:
            return bool(without_marks([row[0]]))
        is_shaped_as_data = self.columns in (len(row), width(row))
        return bool(COMMENT.match(row[0])) and (self.are_above or not is_shaped_as_data)


def read_delimited(file: TextFile, settings: TextSettings, scratch: Path) -> RawTable:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    start = _first_lines(file, settings)
    if named := _NAMED_DELIMITER.fullmatch("".join(start.lines[:1])):
        start.lines[0] = "\n"
        settings = replace(settings, delimiter=settings.delimiter or named[1])
    form = _form_of(start.lines[settings.skip_rows or 0 :], settings)
    rows = form.rows(start.lines)
    if not start.is_whole_file:  # the last row may be cut off
        rows = rows[:-1] or rows
    table = laid_out(file.name, rows, settings)
    comments = _Comments.of(table, rows)
    if any(map(comments.include, table.head)):
        rows[table.above :] = [[] if comments.include(row) else row for row in rows[table.above :]]
        table = laid_out(file.name, rows, settings)
    table.delimiter = form.delimiter
    # Many writers of TSV never quote, so a cell may well start with a quotation.
    is_quoted = settings.quote or '"' in "".join(start.lines[: table.above or 1])
    may_be_bare = form.delimiter in "\t|" and not is_quoted
    rewriter = _Rewriter(file, settings, table, form, comments, may_be_bare, scratch)
    table.lines_of_last = rewriter.lines_of_last
    table.reads_unquoted = rewriter.reads_unquoted if settings.quote is None else None
    if _suits_duckdb(file, settings, table, form):
        _read_in_place(file, table, form, may_be_bare)
        table.repaired = rewriter.relation
    else:
        table.relation = rewriter.relation()
    return table


def _suits_duckdb(file: TextFile, settings: TextSettings, table: RawTable, form: _Form) -> bool:
    """DuckDB has its own way to count rows to skip and to take escapes, and cannot stop early."""
    has_plain_top = table.above <= 1 and "\n" not in "".join(table.header)
    has_plain_cells = file.encoding == "utf-8" and not (form.is_spaced or form.escape)
    return has_plain_top and has_plain_cells and not settings.skip_footer


def _read_in_place(file: TextFile, table: RawTable, form: _Form, may_be_bare: bool) -> None:
    """Give the table its relation and, where no cell is quoted, that of its lines."""
    if file.compression != "none":  # DuckDB can read a cut-off archive without a word
        deque(file.chunks(), maxlen=0)
    read = partial(_read_csv, file.path, skip=table.above, packed=file.compression)
    table.relation = read(len(table.names), mark=form.delimiter, quote=form.quote)
    if form.quote == '"' and file.compression == "none" and not file.holds(b'"'):
        table.lines = read(1, mark='"', quote="")
    elif may_be_bare:  # a delimiter within quotes gets the closer look of `_Rewriter`
        mark = DUCKDB.literal(form.delimiter)
        table.relation = compose(_UNLESS_QUOTED, rows=table.relation, mark=mark)


def write_regular(rows: Iterable[Row], columns: int, scratch: Path) -> Sql:
    path = scratch / f"{os.urandom(6).hex()}.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(rows)
    return _read_csv(path, columns, ",", '"', 0, None)


def _read_csv(path: Path, count: int, mark: str, quote: str, skip: int, packed: str | None) -> Sql:
    longest = LONGEST_LINE * (1 if packed else 4)  # a copy's lines were measured before
    # null_padding stays off: with it, an unclosed quote swallows the rest of the file in silence.
    return compose(
        "read_csv({path}, auto_detect = false, header = false, skip = {skip},"
        " delim = {delimiter}, quote = {quote}, escape = {quote}, strict_mode = true,"
        " compression = {compression}, max_line_size = {longest}, buffer_size = {buffer},"
        " hive_partitioning = false, columns = {{{columns}}})",
        path=paths.literal(path),
        skip=skip,
        delimiter=DUCKDB.literal(mark),
        quote=DUCKDB.literal(quote),
        compression=DUCKDB.literal(packed or "none"),
        longest=longest,
        buffer=max(_BUFFER, 2 * longest),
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


def _first_lines(file: TextFile, settings: TextSettings) -> _Start:
    """Those to skip, and then enough to show the form and the types."""
    lines = _lines(file, settings)
    skipped = [*islice(lines, min(settings.skip_rows or 0, sys.maxsize))]
    head: list[str] = []
    characters = comments = 0
    for line in lines:
        if comments == len(head) and re.match(r"#(?!\w)", line):
            comments += 1
        head.append(line)
        characters += len(line)
        if len(head) - comments > HEAD_ROWS or characters > 2 * LONGEST_LINE:
            return _Start(skipped + head, is_whole_file=False)
    return _Start(skipped + head, is_whole_file=True)


def _form_of(lines: list[str], settings: TextSettings) -> _Form:
    quote = '"' if settings.quote is None else settings.quote
    escape = None if settings.escape == quote else settings.escape
    delimiter = settings.delimiter or _likeliest_delimiter(lines, quote, escape)
    if delimiter in (quote, escape):
        raise SqlimpError(f"'{delimiter}' is the delimiter. Give another --quote or --escape.")
    form = _Form(delimiter, quote, escape)
    return replace(form, is_spaced=delimiter == " " or _is_spaced(form.rows(lines)))


class _Fit(NamedTuple):
    """How well a delimiter parts a file. The greater is the better."""

    under_header: int  # the rows that are parted, and no wider than the header
    exact: int  # the rows with just as many cells


def _likeliest_delimiter(lines: list[str], quote: str, escape: str | None) -> str:
    if names := _QUOTED_NAMES.match(text := "".join(lines)):
        return names[1]
    fits = {
        delimiter: _fit(_Form(delimiter, quote, escape, is_spaced=True).rows(lines))
        for delimiter in _DELIMITERS
        if delimiter in text
    }
    return max((each for each in fits if any(fits[each])), key=fits.__getitem__, default=",")


def _fit(rows: list[list[str]]) -> _Fit:
    rows = [row for row in rows[past_a_preamble(rows, table_start(rows)) :] if row]
    parted = [row for row in rows if len(row) > 1]
    if 2 * len(parted) <= len(rows):
        return _Fit(0, 0)
    columns = len(rows[0])
    under_header = sum(width(row) <= columns for row in parted)
    return _Fit(under_header, exact=sum(len(row) == columns for row in rows))


def _is_spaced(rows: list[list[str]]) -> bool:
    """Whether the writer put a space after its delimiters."""
    cells = [cell for row in rows for cell in row[1:] if cell]
    return 2 * sum(cell[0] == " " for cell in cells) > len(cells)


@dataclass(frozen=True)
class _Rewriter:
    """Writes a file again in regular form, or says which line is broken."""

    file: TextFile
    settings: TextSettings
    table: RawTable
    form: _Form
    comments: _Comments
    may_be_bare: bool  # its quotes may be text, and enclose nothing
    scratch: Path

    def relation(self) -> Sql:
        if self.may_be_bare:
            with suppress(SqlimpError):
                return self._copy(self.form, wary=True)
            with suppress(SqlimpError):
                unquoted = self._copy(replace(self.form, quote=""))
                if not self.table.short:
                    text = f"Quotes in '{self.file.name}' count as text. {_IF_QUOTED}"
                    self.table.notes.append(Note(text))
                    return unquoted
        return self._copy(self.form)

    def reads_unquoted(self) -> bool:
        rows = self._numbered(replace(self.form, quote=""))
        with suppress(SqlimpError):
            columns = len(self.table.names)
            return all(width(row) <= columns <= len(row) for _, row in rows)
        return False

    def lines_of_last(self, count: int) -> int:
        """With any empty lines and comments among those rows or below them."""
        rows = (each for each in self._numbered(self.form) if not self.comments.include(each.row))
        return self._lines_from(deque(rows, maxlen=count)[0].line)

    def _lines_from(self, line: int) -> int:
        return sum(1 for _ in self.file.lines()) - line + 1

    def _copy(self, form: _Form, wary: bool = False) -> Sql:
        return write_regular(self._rows(form, wary), len(self.table.names), self.scratch)

    def _numbered(self, form: _Form) -> Iterator[_Numbered]:
        """The rows below the header that are not empty."""
        lines, line = _lines(self.file, self.settings), 1
        titles, reader = form.reader(lines), form.reader(lines, strict=True)
        try:
            for _ in islice(titles, self.table.above):
                line = titles.line_num + 1
            for row in reader:
                if width(row):
                    yield _Numbered(line, row)
                line = titles.line_num + reader.line_num + 1
        except csv.Error:
            problem = "has a quote that is not closed, or text after a closing quote"
            advice = "Mend that line, or try --escape '\\', --quote none or --skip-footer."
            raise self.file.broken(line, problem, advice) from None

    def _rows(self, form: _Form, wary: bool) -> Iterator[Row]:
        """Every row at the table's width. None is cut, and those that are filled out are listed."""
        table, columns = self.table, len(self.table.names)
        table.short, comments, last_whole = [], 0, 0
        for line, row in self._numbered(form):
            if self.comments.include(row):
                comments += 1
                continue
            if wary and _has_swallowed_rows(row, columns, form.delimiter):
                raise self.file.broken(line, "has stray quotes")
            if len(row) > columns and width(row) > columns:
                raise self._too_wide(line, row)
            if len(row) < columns:
                table.short.append(line)
            else:
                last_whole = line
            yield padded(row, columns)
        if table.short and 0 < last_whole < table.short[0] and self.settings.skip_footer is None:
            self._refuse_a_short_end(form)
        if comments:
            text = f"Left out {plural(comments, 'comment line')} of '{self.file.name}'."
            table.notes.append(Note(text, NoteKind.DROPPED_ROWS))

    def _too_wide(self, line: int, row: Row) -> SqlimpError:
        columns = plural(len(self.table.names), "column")
        problem, advice = f"has {width(row)} cells, but the table has {columns}", _ADVICE
        if are_all_names(row):
            before = islice(_lines(self.file, self.settings), line - 1)
            above = sum(1 for _ in self.form.reader(before))
            advice = f"If it is the header, add --skip-rows {above}. {advice}"
        return self.file.broken(line, problem, advice)

    def _refuse_a_short_end(self, form: _Form) -> None:
        """Only the last rows are short. They may be a footer below a gap, or be cut off."""
        first, count = self.table.short[0], len(self.table.short)
        last = deque(self._numbered(form), maxlen=count)
        if count > _MOST_LAST_ROWS or all(len(row) == 1 for _, row in last):
            return  # rows of one cell are judged as footnotes
        above, *lines = islice(self.file.lines(), first - 2, None)
        is_below_a_gap = not above.strip(form.delimiter + " \n")
        if is_below_a_gap or not lines[-1].endswith("\n"):
            found = f"From line {first}, '{self.file.name}' has too few cells."
            cause = "That may be a footer, or the file may be cut off."
            raise unsure_of_footer(f"{found} {cause}", len(lines))


def _has_swallowed_rows(row: Row, columns: int, delimiter: str) -> bool:
    """Two stray quotes make one cell of the lines between them, with all their delimiters."""
    return any(1 < cell.count("\n") * (columns - 1) == cell.count(delimiter) for cell in row)
