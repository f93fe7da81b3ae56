"""Rows that were counted at an earlier run have gone."""

from collections.abc import Iterator

from sqlimp.common.text import percent, plural
from sqlimp.quality.cases import Check, TableCase
from sqlimp.quality.finding import Finding
from sqlimp.quality.reading import Reading

# A few rows may be cancelled or merged in any table.
_MOST_LOST, _WORTH_A_WARNING, _FEWEST_ROWS = 0.1, 0.02, 3


def judge(table: TableCase) -> Iterator[Finding]:
    if periods := table.changes.shortened_by:
        gone = plural(periods, "period")
        change = f"has lost its {gone} before its oldest row, all at once"
        yield Finding(False, "its older rows", f"{gone} gone", change=change, mild=True)
    if not table.past or not (lost := table.past.today.lost):
        return
    share = 1 - lost.has / lost.had
    yield Finding(
        share < _WORTH_A_WARNING or (lost.has > 0 and lost.had - lost.has < _FEWEST_ROWS),
        f"its {plural(lost.had, 'row')}",
        f"{lost.has:,}",
        share,
        _MOST_LOST,
        f"had {plural(lost.had, 'row')} of this period, and has lost {percent(share)} of them",
        mild=share <= _MOST_LOST,
        reading=Reading(
            "lost", share, None, _WORTH_A_WARNING if share <= _MOST_LOST else _MOST_LOST
        ),
    )


CHECK = Check("lost", "what deletes or overwrites old rows", judge)
