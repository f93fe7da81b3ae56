"""New rows have no time, or one that cannot be right, and so are in no period."""

from collections.abc import Iterator

from sqlimp.common.text import percent, plural
from sqlimp.quality.cases import Check, TableCase
from sqlimp.quality.finding import Finding
from sqlimp.quality.reading import Reading
from sqlimp.quality.references.learned import LEAST_RISE

_FEWEST_ROWS = 3


def judge(table: TableCase) -> Iterator[Finding]:
    if not table.past or not (undated := table.past.today.undated):
        return
    if undated.rows:
        share, usual = undated.rows / undated.among, undated.usual_share
        limit = 2 * usual + LEAST_RISE
        yield Finding(
            share <= limit,
            f"no time in at most {percent(min(limit, 1))} of new rows",
            percent(share),
            share,
            limit,
            "is missing, far in the future, or a date such as 1970-01-01,"
            f" in {percent(share)} of the new rows, against {percent(usual)} usually",
            mild=undated.rows < _FEWEST_ROWS,
            column=undated.column,
            reading=Reading("undated", share, None, limit),
        )
    if undated.strays:
        rows = plural(undated.strays, "row")
        change = f"lies long after all the others in {rows}, which sqlimp left out"
        yield Finding(False, "no stray date", rows, change=change, mild=True, column=undated.column)


CHECK = Check("undated", "the feed that fills it, and at its date format", judge)
