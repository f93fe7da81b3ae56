"""Last rows of one cell, which may be footnotes, or rows whose other values are missing."""

import re
from enum import Enum, auto

from sqlimp.common.notes import Note, NoteKind
from sqlimp.common.text import plural
from sqlimp.sources.text.layout import RawTable
from sqlimp.sources.text.rows import width
from sqlimp.sources.text.spellings import is_figure, without_marks
from sqlimp.sources.text.storage import Storage
from sqlimp.sources.text.table import TextTable
from sqlimp.sources.text.totals import TOTAL
from sqlimp.sql.text import Sql, compose

_MOST_BELOW_TEXT = 30
_CODE = re.compile(r"\s*\S*\d\S*\s*")  # such as 85+ or A21
_REMARK = re.compile(r"(?i)\s*(#+\s|©|\*+\s|(sources?|notes?|quelle)\s*:|\(\d+ rows?\b)")
_LAST_ROWS = "SELECT rowid AS row, {text} AS text FROM loaded WHERE rowid > {full} ORDER BY row"


class _Is(Enum):
    DATA = auto()
    UNSURE = auto()
    FOOTNOTE = auto()


def settle_footnotes(part: RawTable, table: TextTable) -> None:
    """For the file that was stored last."""
    if not part.lines_of_last or len(part.names) == 1 or table.settings.skip_footer is not None:
        return
    first = table.by_name[part.names[0]]
    last = _last_lone_rows(first.cells(table.storage).text, table.storage)
    if not last or (not first.candidates and len(last) > _MOST_BELOW_TEXT):
        return
    kinds = {
        row: _kind(text, part, bool(first.candidates), len(last)) for row, text in last.items()
    }
    if not (odd := [row for row, kind in kinds.items() if kind is not _Is.DATA]):
        return
    rows = range(odd[0], max(last) + 1)
    start = f"{last[odd[0]].strip():.40}"
    found = f"'{part.file_name}' ends in {plural(len(rows), 'row')} of one cell, from '{start}'."
    has_figures = any(_is_like_a_figure(last[row]) for row in rows)
    if has_figures or kinds[odd[0]] is _Is.UNSURE:
        raise part.unsure_of_last(len(rows), found)
    table.drop(part, rows)
    part.rows = range(part.rows.start, rows.start)
    del part.short[-len(rows) :]
    done = "They were left out as footnotes. --skip-footer 0 keeps them."
    part.notes.append(Note(f"{found} {done}", NoteKind.DROPPED_ROWS, quotes=[start]))


def _kind(text: str, part: RawTable, is_below_figures: bool, lone_rows: int) -> _Is:
    """By how it differs from the first cells of the full rows."""
    others = [row[0].strip() for row in part.head if width(row) > 1]
    if not without_marks([text]) or _is_like_a_figure(text) or text.strip() in others:
        return _Is.DATA
    if _REMARK.match(text):
        return _Is.UNSURE if any(map(_REMARK.match, others)) else _Is.FOOTNOTE
    if is_below_figures and len(part.names) > 2:
        return _Is.FOOTNOTE
    is_long = len(text.split()) > 1 + 2 * max((len(cell.split()) for cell in others), default=1)
    alone_lacks_delimiters = 0 < len(part.short) <= lone_rows
    if is_long or alone_lacks_delimiters or re.fullmatch(TOTAL, text.strip()):
        return _Is.UNSURE
    return _Is.DATA


def _is_like_a_figure(text: str) -> bool:
    return is_figure(text) or bool(_CODE.fullmatch(text))


def _last_lone_rows(first_cell: Sql, storage: Storage) -> dict[int, str]:
    """The one cell of each row below the last that has several, by its rowid."""
    if storage.last_full is None or storage.last_full + 1 >= storage.added:
        return {}
    statement = compose(_LAST_ROWS, text=first_cell, full=storage.last_full)
    found = storage.local.answer(statement, "Reading")
    texts = (text or "" for text in found["text"].tolist())
    return dict(zip(found["row"].tolist(), texts, strict=True))
