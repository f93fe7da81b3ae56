"""The table, or a period that is due to have rows, is empty."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from sqlimp.common.text import plural
from sqlimp.quality.cases import Check, TableCase
from sqlimp.quality.finding import Finding
from sqlimp.quality.period import THE_TABLE
from sqlimp.quality.reading import Reading
from sqlimp.quality.references.past import Past
from sqlimp.quality.references.volume import is_due


def judge(table: TableCase) -> Iterator[Finding]:
    rows, past = table.row_count, table.past
    if rows is None or (table.group is not None and not past):
        return
    if not rows and past and table.group is not None and _has_closed(past):
        return
    found = Finding(rows > 0, "some rows", plural(rows, "row"), rows, 1, "has no rows")
    found = found if rows else replace(found, reading=Reading("rows", 0, 1))
    if rows or not past or _should_have_rows(table, past):
        yield found
    elif len(past.earlier) < past.every.season // past.every.stride and table.group is None:
        # Until its weekday has come once, an empty period may be the rule.
        yield replace(found, mild=True)


def _should_have_rows(table: TableCase, past: Past) -> bool:
    """A whole table that was never empty has its rows on every weekday, however few they are."""
    normal = (each for each in past.earlier if each.is_normal(THE_TABLE))
    if table.is_whole and table.group is None and all(each.row_count for each in normal):
        return True
    return is_due(past.today.number, past.earlier, past.every)


def _has_closed(past: Past) -> bool:
    """Whether it was accepted that a group has no rows, and none have come since."""
    empty = takewhile(lambda each: not each.row_count, reversed(past.earlier))
    return any(THE_TABLE in each.accepted for each in empty)


CHECK = Check("rows", "whether the load ran, and at any filter", judge, needs_reference=False)
