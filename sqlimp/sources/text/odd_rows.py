"""Stored rows that may not be data: footnotes, totals, and the header over again."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from sqlimp.common.notes import Note, NoteKind
from sqlimp.common.text import plural
from sqlimp.sources.text.layout import RawTable
from sqlimp.sources.text.spellings import is_figure, without_marks
from sqlimp.sources.text.storage import Storage
from sqlimp.sources.text.table import LABEL_COLUMNS, TextTable
from sqlimp.sql.rows import select_from
from sqlimp.sql.text import Sql, compose, join

_CODE = re.compile(r"\s*\S*\d\S*\s*")  # such as 85+ or A21
_LAST_ROWS = "SELECT rowid AS row, {text} AS text FROM loaded WHERE rowid > {full} ORDER BY row"
_TOTAL = r"""coalesce(min({x}) FILTER (length({x}) < 40 AND regexp_full_match({x},
  '(?i) *((grand |sub-?)?totals?|sum|summe|(ins)?gesamt|totale|totaal|合计|总计|合計)( \(.*\))?:? *'
)), CASE WHEN min(rowid) FILTER ({x} = 'All') = max(rowid) THEN 'All' END)"""


def settle_last_rows(part: RawTable, table: TextTable) -> None:
    """For the file that was stored last. What is found goes to its notes."""
    _settle_footnotes(part, table)
    if part.short:
        text = (
            f"'{part.file_name}' has {plural(len(part.short), 'row')} with fewer than"
            f" {len(part.names)} cells, first at line {part.short[0]}. Absent cells are missing."
        )
        part.notes.append(Note(text))


def _settle_footnotes(part: RawTable, table: TextTable) -> None:
    """Last rows of one cell go if they are words below figures. Others may be data."""
    if part.strings or len(part.names) == 1:
        return
    first = table.by_name[part.names[0]]
    last = _last_lone_rows(first.cells(table.storage).text, table.storage)
    words = without_marks([*last.values()])
    like_data = [is_figure(word) or _CODE.fullmatch(word) for word in words]
    if all(like_data):
        return
    found = (
        f"'{part.file_name}' ends in {plural(len(last), 'row')} of one cell, from '{words[0]:.40}'."
    )
    are_footnotes = first.candidates and len(part.names) > 2 and not any(like_data)
    if are_footnotes and table.settings.skip_footer is None:
        table.storage.drop(Sql(f"rowid BETWEEN {min(last)} AND {max(last)}"))
        del part.short[-len(last) :]
        done = "They were left out as footnotes. --skip-footer 0 keeps them."
        part.notes.append(Note(f"{found} {done}", NoteKind.DROPPED_ROWS))
    else:
        advice = "If they are footnotes, count their lines in --skip-footer."
        part.notes.append(Note(f"{found} {advice}"))


def _last_lone_rows(first_cell: Sql, storage: Storage) -> dict[int, str]:
    """The one cell of each row below the last that has several, by its rowid."""
    if storage.last_full is None or storage.last_full + 1 >= storage.added:
        return {}
    statement = compose(_LAST_ROWS, text=first_cell, full=storage.last_full)
    found = storage.local.answer(statement, "Reading")
    texts = (text or "" for text in found["text"].tolist())
    return dict(zip(found["row"].tolist(), texts, strict=True))


class _Rule(NamedTuple):
    """One kind of odd row, anywhere in the table."""

    evidence: Callable[[TextTable], Sql]  # an aggregate over `loaded`, NULL where there is none
    settle: Callable[[Any, TextTable], Note]  # is given the evidence, and may drop rows


def _label_of_a_total(table: TextTable) -> Sql:
    cells = (column.cells(table.storage).odd for column in table.columns[:LABEL_COLUMNS])
    return compose(_TOTAL, x=compose("coalesce({cells})", cells=join(cells)))


def _note_total(label: str, _: TextTable) -> Note:
    advice = "If it sums others, leave it out with --skip-footer or --where."
    return Note(f"A row with '{label}' counts as data. {advice}")


def _note_swallowed(start: str, _: TextTable) -> Note:
    advice = "If its quotes are stray, add --quote none."
    return Note(f"The quoted cell from '{start:.40}' seems to hold whole rows. {advice}")


def _drop_headers(count: int, table: TextTable) -> Note:
    table.storage.drop(Sql("is_header"))
    return Note(f"Left out {plural(count, 'row')} repeating the header.", NoteKind.DROPPED_ROWS)


# `swallowed` and `is_header` are flags that `row_loader` stores with each row.
_RULES = (
    _Rule(_label_of_a_total, _note_total),
    _Rule(lambda _: Sql("substr(min(swallowed), 11)"), _note_swallowed),
    _Rule(lambda _: Sql("nullif(count_if(is_header), 0)"), _drop_headers),
)


def settle_odd_rows(table: TextTable) -> list[Note]:
    """One scan gathers the evidence for every rule."""
    asked = {f"rule_{number}": rule.evidence(table) for number, rule in enumerate(_RULES)}
    found = table.storage.local.row(select_from("loaded", asked), "Checking types")
    pairs = zip(_RULES, found.values(), strict=True)
    return [rule.settle(evidence, table) for rule, evidence in pairs if evidence is not None]
