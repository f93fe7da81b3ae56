"""More rows are copies of another, apart from any key."""

from collections.abc import Iterator

from sqlimp.common.text import percent
from sqlimp.quality.cases import Check, ColumnCase, TableCase
from sqlimp.quality.finding import Finding
from sqlimp.quality.reading import Reading
from sqlimp.quality.references.learned import LARGE_MOVE
from sqlimp.quality.references.shares import limits

_TIMES_USUAL, _LEAST_RISE = 1.5, 0.01
_SPREADS = 4.5
_FEWEST_ROWS = 10


def judge(table: TableCase) -> Iterator[Finding]:
    now = table.today.copies if table.today else None
    past = [each.copies for each in table.earlier if each.copies]
    if not (now and past) or now.rows < _FEWEST_ROWS or _has_lost_detail(table):
        return
    usual, _, high = limits(past, now.rows, _SPREADS)
    # The copies that chance makes grow in step with the rows.
    growth = (table.row_count or 0) / max(each.row_count for each in table.earlier)
    limit = max(high, _TIMES_USUAL * usual * max(growth, 1) + _LEAST_RISE)
    if limit >= 1:
        return
    when = "usually" if table.past else "in the baseline"
    yield Finding(
        now.value <= limit,
        f"at most {percent(limit)} of rows to repeat",
        percent(now.value),
        now.value,
        limit,
        f"has {percent(now.value)} of its rows more than once, against {percent(usual)} {when}",
        reading=Reading("copies", now.value, None, limit),
    )


def _has_lost_detail(table: TableCase) -> bool:
    """Rows are then more alike, and that fault has been said."""
    changes = table.changes
    return bool(changes.gone or changes.changed) or any(map(_has_lost_values, table.columns))


def _has_lost_values(case: ColumnCase) -> bool:
    failed = (found for name, found in case.findings.items() if case.has_failed(name))
    rises = (move.after - move.before for found in failed for move in found.moved)
    return case.has_failed("collapse") or any(rise > LARGE_MOVE for rise in rises)


CHECK = Check("repeats", "whether a load ran twice, or a join has multiplied rows", judge)
