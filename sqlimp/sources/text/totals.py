"""Rows that sum the others. A label makes a row a suspect, and only its numbers prove it."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from sqlimp.common.errors import SqlimpError
from sqlimp.common.notes import Note, NoteKind
from sqlimp.common.text import plural
from sqlimp.engines.base import rows_of
from sqlimp.engines.duck import DUCKDB
from sqlimp.sources.text.column_types import TextColumn
from sqlimp.sources.text.layout import RawTable
from sqlimp.sources.text.table import LABEL_COLUMNS, TextTable
from sqlimp.sql.text import Sql, compose, join

_WORDS = (
    "(?:grand |sub-?)?totals?|sum|summe|zwischensumme|(?:ins)?gesamt|gesamtergebnis|totale|totaal"
    "|totalt|summa|razem|итого|всего|合计|总计|小计|合計"
)
TOTAL = rf"(?i)(?:{_WORDS})(?: \(.*\))?:?"
# These may well be the names of ordinary rows, such as Total Recall.
_PART_OF_A_LABEL = rf"(?i)(?:{_WORDS})[ :].*|.* (?:{_WORDS}):?"
_SUMMARY = r"(?i)(?:all(?: .*)?|overall|average|mean):?"
_CREDIT = r"(?i)(?:sources?|notes?):.*"

_MOST_SUSPECTS = 10_000
_COLUMNS_SUMMED = 20
_ROUNDING = 0.002  # how far a printed total may be from the sum of printed parts
_MOST_LEVELS = 3  # of subtotals and totals, each of which counts every row once
_SUSPECTS = """SELECT row, trim(label) AS label, list_position([{texts}], label) - 1 AS place
FROM (SELECT *, rowid AS row, coalesce({texts}) AS label FROM loaded)
WHERE CASE WHEN strlen(label) < 60 THEN regexp_full_match(label, {pattern}) END
UNION ALL SELECT rowid, NULL, NULL FROM loaded
WHERE rowid IN ({ends}) AND coalesce({first}, {texts}) IS NULL
ORDER BY row DESC LIMIT {most}"""
_VALUES = "SELECT rowid AS row, {values} FROM loaded"
_SUMS = """SELECT len(list_filter([{starts}], lambda s: s <= row)) - 1 AS part, {sums}
FROM ({values}) GROUP BY part"""


class Suspect(NamedTuple):
    row: int
    label: str  # empty for a last row whose first cell is
    place: int  # of the column that has the label

    @property
    def is_total(self) -> bool:
        return bool(re.fullmatch(TOTAL, self.label))


class _Sum(NamedTuple):
    total: float
    addends: int  # the cells that are not 0


@dataclass(frozen=True)
class _Numbers:
    """Of one file, by the position of their column."""

    sums: dict[int, _Sum]
    cells: dict[int, dict[int, float | None]]  # of each suspect, by its row

    def are_sums(self, suspects: list[Suspect]) -> bool:
        """Whether, in most columns to the right of the label, they add up to the other rows."""
        proofs = []
        for position, whole in self.sums.items():
            own = [value for each in suspects if (value := self.cells[each.row][position])]
            if own and position > suspects[0].place:
                rest = _Sum(whole.total - sum(own), whole.addends - len(own))
                proofs.append(_is_sum(own, rest))
        return 2 * sum(proofs) > len(proofs)


def _is_sum(own: list[float], rest: _Sum) -> bool:
    if rest.addends <= len(own) or not rest.total:
        return False
    levels = range(1, min(len(own), _MOST_LEVELS) + 1)
    return any(math.isclose(sum(own), n * rest.total, rel_tol=_ROUNDING) for n in levels)


def find_suspects(table: TextTable) -> list[Suspect]:
    """A label is the first text among a row's first cells."""
    parts = [part for part in table.parts if part.lines_of_last and part.rows]
    if not parts or table.settings.skip_footer == 0:
        return []
    cells = [column.cells(table.storage) for column in table.columns[:LABEL_COLUMNS]]
    texts = join(each.odd for each in cells)
    # Where first cells are often empty, an empty one says nothing.
    ends = [p.rows[-1] for p in parts if sum(not row[0].strip() for row in p.head) <= 1]
    statement = compose(
        _SUSPECTS,
        texts=texts,
        first=cells[0].text,
        ends=join(map(Sql, [-1, *ends])),  # a list in SQL cannot be empty
        pattern=DUCKDB.literal(f" *({TOTAL}|{_PART_OF_A_LABEL}|{_SUMMARY}|{_CREDIT}) *"),
        most=_MOST_SUSPECTS,
    )
    rows = _fetched(statement, table)
    suspects = sorted(Suspect(row, label or "", place or 0) for row, label, place in rows)
    return suspects if _are_worth_summing(suspects, table) else []


def _are_worth_summing(suspects: list[Suspect], table: TextTable) -> bool:
    ends = {row for part in table.parts for row in (*part.rows[:1], *part.rows[-1:])}
    return any(each.row in ends or _names_a_total(each) for each in suspects)


def _names_a_total(suspect: Suspect) -> bool:
    return suspect.is_total or bool(re.fullmatch(_PART_OF_A_LABEL, suspect.label))


def settle_totals(suspects: list[Suspect], table: TextTable, sql: list[str | None]) -> list[Note]:
    """Every column is stored. A user whose `sql` names the labels' column chooses the rows."""
    notes, written = [], " ".join(filter(None, sql)).casefold()
    for part, numbers in zip(table.parts, _numbers(suspects, table), strict=True):
        own = [each for each in suspects if each.row in part.rows]
        if not (own and part.lines_of_last):
            continue
        sums = _sums_among(own, numbers, part)
        if sums and not _are_a_category(sums, table):
            notes.append(_drop(sums, part, table))
        elif not any(table.names[each.place].casefold() in written for each in own):
            notes += _keep(own, sums, part, table)
    return [*dict.fromkeys(notes)]


def _unique(suspects: list[Suspect]) -> list[Suspect]:
    uses = Counter(each.label for each in suspects)
    return [each for each in suspects if uses[each.label] == 1]


def _sums_among(suspects: list[Suspect], numbers: _Numbers, part: RawTable) -> list[Suspect]:
    """The last row, the first, or all the totals and subtotals together."""
    ends = [[each] for each in _unique(suspects) if each.row in (part.rows[0], part.rows[-1])]
    trials = [*reversed(ends), [*filter(_names_a_total, suspects)]]
    return next(filter(numbers.are_sums, trials), [])


def _drop(sums: list[Suspect], part: RawTable, table: TextTable) -> Note:
    table.drop(part, [each.row for each in sums])
    label = sums[-1].label
    marked = f", marked '{label}'" if label else ""
    text = (
        f"Left out {plural(len(sums), 'row')} of totals in '{part.file_name}'{marked}."
        " --skip-footer 0 keeps such rows."
    )
    return Note(text, NoteKind.DROPPED_ROWS, quotes=[label] if label else [])


def _keep(
    suspects: list[Suspect], sums: list[Suspect], part: RawTable, table: TextTable
) -> list[Note]:
    """Unless they would count other rows twice, or may be a footer."""
    if sums:
        raise _counted_twice(sums[0], part, table)
    if table.settings.skip_footer is None:
        _refuse_last_rows(suspects, part)
    label = next((each.label for each in suspects if each.is_total), "")
    text = f"A row with '{label}' counts as data. If it sums others, leave it out with --where."
    return [Note(text, quotes=[label])] if label else []


def _are_a_category(sums: list[Suspect], table: TextTable) -> bool:
    """As in a table of statistics, whose rows for men, women and Total differ in nothing else."""
    if len(sums) == 1 or len({each.label for each in sums}) > 1 or "sub" in sums[0].label.lower():
        return False
    texts = [c.cells(table.storage).text for c in table.columns[:_COLUMNS_SUMMED]]
    statement = compose(
        "SELECT {counts} FROM loaded GROUP BY rowid IN ({rows}) ORDER BY rowid IN ({rows})",
        counts=join(compose("count({x}) > 0 AS c{k}", x=x, k=k) for k, x in enumerate(texts)),
        rows=join(Sql(each.row) for each in sums),
    )
    filled = table.storage.local.answer(statement, "Checking types").values()
    return all(in_totals or not in_others for in_others, in_totals in filled)


def _counted_twice(total: Suspect, part: RawTable, table: TextTable) -> SqlimpError:
    name = table.columns[total.place].name
    condition = f"{name if name.isidentifier() else DUCKDB.identifier(name)} <> '{total.label}'"
    typed = condition.replace('"', '\\"')
    return SqlimpError(
        f"The rows with '{total.label}' in '{part.file_name}' sum the others. Leave them out with"
        f' --where "{typed}", or keep them with --skip-footer 0.'
    )


def _refuse_last_rows(suspects: list[Suspect], part: RawTable) -> None:
    """A last total that is no sum may be of means or rates, or the name of a company."""
    rows, count = {each.row for each in suspects}, 0
    while part.rows[-1] - count in rows:
        count += 1
    for each in _unique(suspects):
        is_odd = each.is_total or re.fullmatch(_CREDIT, each.label)
        if is_odd and each.row > part.rows[-1] - count:
            found = f"The row with '{each.label}' at the end of '{part.file_name}' may not be data."
            raise part.unsure_of_last(part.stored.stop - each.row, found)


def _numbers(suspects: list[Suspect], table: TextTable) -> list[_Numbers]:
    """For each file."""
    numeric = (c for c in table.columns if c.candidates and c.candidates[0].noun == "numbers")
    values = {c.index: _value(c, table) for c in islice(numeric, _COLUMNS_SUMMED)}
    found = [_Numbers({}, {}) for _ in table.parts]
    if not values:
        return found
    rows = compose(_VALUES, values=join(Sql(f"{x} AS v{k}") for k, x in values.items()))
    listed = join(Sql(each.row) for each in suspects)
    own = _fetched(Sql(f"FROM ({rows}) WHERE row IN ({listed})"), table)
    cells = {row: dict(zip(values, numbers, strict=True)) for row, *numbers in own}
    statement = compose(
        _SUMS,
        starts=join(Sql(part.stored.start) for part in table.parts),
        sums=join(Sql(f"coalesce(sum(v{k}), 0), count(nullif(v{k}, 0))") for k in values),
        values=rows,
    )
    for part, *figures in _fetched(statement, table):
        sums = map(_Sum, figures[::2], figures[1::2])
        found[part] = _Numbers(dict(zip(values, sums, strict=True)), cells)
    return found


def _fetched(statement: Sql, table: TextTable) -> Iterator[tuple[Any, ...]]:
    return rows_of(table.storage.local.answer(statement, "Checking types"))


def _value(column: TextColumn, table: TextTable) -> Sql:
    """A total may be the only cell of its column to have a thousands mark."""
    ways = (column.value(each, column.cells(table.storage)) for each in column.candidates)
    return compose("coalesce({ways})", ways=join(map(DUCKDB.as_double, ways)))
