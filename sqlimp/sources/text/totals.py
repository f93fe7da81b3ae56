"""Rows that sum the others. A label makes a row a suspect, and only its numbers prove it."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from sqlimp.common.errors import SqlimpError
from sqlimp.common.notes import Note, NoteKind
from sqlimp.common.text import plural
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
_SUMMARY = r"(?i)(?:all|overall|average|mean):?"
_CREDIT = r"(?i)(?:sources?|notes?):.*"

_MOST_SUSPECTS = 10_000
_COLUMNS_SUMMED = 20
_ROUNDING = 0.002  # how far a printed total may be from the sum of printed parts
_MOST_LEVELS = 3  # of subtotals and totals, each of which counts every row once
_SUSPECTS = """SELECT row, trim(label) AS label, list_position(cells, label) - 1 AS place FROM (
  SELECT rowid AS row, [{texts}] AS cells, coalesce({texts}) AS label, {first} AS first FROM loaded
) WHERE CASE WHEN label IS NULL THEN first IS NULL AND list_contains([{ends}]::BIGINT[], row)
  WHEN strlen(label) < 60 THEN regexp_full_match(label, {pattern}) END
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
        ends=join(map(Sql, ends)),
        pattern=DUCKDB.literal(f" *({TOTAL}|{_PART_OF_A_LABEL}|{_SUMMARY}|{_CREDIT}) *"),
        most=_MOST_SUSPECTS,
    )
    found = table.storage.local.answer(statement, "Checking types")
    rows = zip(*(column.tolist() for column in found.values()), strict=True)
    return sorted(Suspect(row, label or "", place or 0) for row, label, place in rows)


def worth_summing(suspects: list[Suspect], table: TextTable) -> bool:
    ends = {row for part in table.parts for row in (*part.rows[:1], *part.rows[-1:])}
    return any(each.row in ends or _names_a_total(each) for each in suspects)


def _names_a_total(suspect: Suspect) -> bool:
    return suspect.is_total or bool(re.fullmatch(_PART_OF_A_LABEL, suspect.label))


def settle_totals(suspects: list[Suspect], table: TextTable, is_filtered: bool) -> list[Note]:
    """Every column is stored. With `is_filtered`, the user chooses the rows."""
    notes = []
    for part, numbers in zip(table.parts, _numbers(suspects, table), strict=True):
        if part.lines_of_last and (own := [each for each in suspects if each.row in part.rows]):
            notes += _settle(own, numbers, part, table, is_filtered)
    return [*dict.fromkeys(notes)]


def _settle(
    suspects: list[Suspect], numbers: _Numbers, part: RawTable, table: TextTable, is_filtered: bool
) -> list[Note]:
    uses = Counter(each.label for each in suspects)
    once = [each for each in suspects if uses[each.label] == 1]
    named = [*filter(_names_a_total, suspects)]
    alone = ([each] for each in reversed(once) if each.row in (part.rows[0], part.rows[-1]))
    sums = next(filter(numbers.are_sums, filter(None, [*alone, named])), None)
    if sums and not _are_a_category(sums, table):
        table.drop(part, [each.row for each in sums])
        label = sums[-1].label
        marked = f", marked '{label}'" if label else ""
        text = (
            f"Left out {plural(len(sums), 'row')} of totals in '{part.file_name}'{marked}."
            " --skip-footer 0 keeps such rows."
        )
        return [Note(text, NoteKind.DROPPED_ROWS, quotes=[label] if label else [])]
    if sums and not is_filtered:
        raise _counted_twice(sums[0], part, table)
    if table.settings.skip_footer is None:
        _refuse_last_rows(suspects, once, part)
    label = next((each.label for each in suspects if each.is_total and not is_filtered), "")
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


def _refuse_last_rows(suspects: list[Suspect], once: list[Suspect], part: RawTable) -> None:
    """A last total that is no sum may be of means or rates, or the name of a company."""
    rows, count = {each.row for each in suspects}, 0
    while part.rows[-1] - count in rows:
        count += 1
    for each in once:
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
    local = table.storage.local
    rows = compose(_VALUES, values=join(Sql(f"{x} AS v{k}") for k, x in values.items()))
    listed = join(Sql(each.row) for each in suspects)
    own = local.answer(Sql(f"FROM ({rows}) WHERE row IN ({listed})"), "Checking types")
    by_row = zip(*(column.tolist() for column in own.values()), strict=True)
    cells = {row: dict(zip(values, numbers, strict=True)) for row, *numbers in by_row}
    statement = compose(
        _SUMS,
        starts=join(Sql(part.stored.start) for part in table.parts),
        sums=join(Sql(f"sum(v{k}) AS s{k}, count(nullif(v{k}, 0)) AS n{k}") for k in values),
        values=rows,
    )
    answer = {name: x.tolist() for name, x in local.answer(statement, "Checking types").items()}
    for at, part in enumerate(answer["part"]):
        sums = {k: _Sum(answer[f"s{k}"][at] or 0, answer[f"n{k}"][at]) for k in values}
        found[part] = _Numbers(sums, cells)
    return found


def _value(column: TextColumn, table: TextTable) -> Sql:
    """A total may be the only cell of its column to have a thousands mark."""
    ways = (column.value(each, column.cells(table.storage)) for each in column.candidates)
    return compose("coalesce({ways})", ways=join(map(DUCKDB.as_double, ways)))
