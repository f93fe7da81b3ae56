"""The latest row is older than `--max-age`."""

from collections.abc import Iterator
from datetime import timedelta

from sqlimp.quality.cases import Check, TableCase
from sqlimp.quality.finding import Finding

_HOUR = timedelta(hours=1)


def judge(table: TableCase) -> Iterator[Finding]:
    if table.age is None:
        return
    limit = table.age.most / _HOUR
    expected, allows = f"at most {limit:,g} hours", f"and --max-age allows {limit:,g} hours"
    if table.age.latest is None:
        yield Finding(False, expected, "no recent row", None, limit, f"has no recent row, {allows}")
        return
    hours = max(table.age.latest / _HOUR, 0)
    change = f"has had no row for {hours:,.1f} hours, {allows}"
    yield Finding(hours <= limit, expected, f"{hours:,.1f} hours", hours, limit, change)


CHECK = Check("age", "whether the loads still run", judge, needs_reference=False)
