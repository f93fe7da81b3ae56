"""The table, or a period that usually has rows, is empty."""

from collections.abc import Iterator

from sqlimp.common.text import plural
from sqlimp.quality.cases import Check, TableCase
from sqlimp.quality.finding import Finding
from sqlimp.quality.references.volume import usual_volume


def judge(table: TableCase) -> Iterator[Finding]:
    rows, change = table.row_count, "is empty"
    if rows is None or table.group is not None:
        return
    if table.past and not rows:
        usual = usual_volume(table.past)
        if not usual or not usual.is_never_empty:
            return
        change = f"has no rows, where it usually has about {usual.rows:,.0f}"
    yield Finding(rows > 0, "some rows", plural(rows, "row"), rows, 1, change)


CHECK = Check("rows", "whether the load ran, and at any filter", judge, needs_reference=False)
