"""Stored rows that are not what they seem: the header over again, and rows inside a cell."""

from sqlimp.common.errors import SqlimpError
from sqlimp.common.notes import Note, NoteKind
from sqlimp.common.text import plural
from sqlimp.sources.text.layout import RawTable
from sqlimp.sources.text.table import TextTable
from sqlimp.sql.text import Sql

# `swallowed` and `is_header` are flags that `row_loader` stores with each row.
_EVIDENCE = """SELECT substr(min(swallowed), 11) AS swallowed, count_if(is_header) AS headers
FROM loaded"""


def notes_on_short_rows(part: RawTable) -> list[Note]:
    if not part.short:
        return []
    text = (
        f"'{part.file_name}' has {plural(len(part.short), 'row')} with fewer than"
        f" {len(part.names)} cells, first at line {part.short[0]}. Absent cells are missing."
    )
    return [Note(text)]


def settle_odd_rows(table: TextTable) -> list[Note]:
    found = table.storage.local.row(_EVIDENCE, "Checking types")
    if found["swallowed"] is not None:
        _refuse_stray_quotes(found["swallowed"], table)
    if not found["headers"]:
        return []
    table.storage.drop(Sql("is_header"))
    text = f"Left out {plural(int(found['headers']), 'row')} repeating the header."
    return [Note(text, NoteKind.DROPPED_ROWS)]


def _refuse_stray_quotes(start: str, table: TextTable) -> None:
    """Where the files are no table without their quotes, the cell only happens to look so."""
    if all(part.reads_unquoted and part.reads_unquoted() for part in table.parts):
        raise SqlimpError(
            f"The quoted cell from '{start:.40}' seems to hold whole rows. Add --quote none if its"
            " quotes are text, or --quote '\"' if they enclose it."
        )
