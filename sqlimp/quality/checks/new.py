"""A column is new."""

from collections.abc import Iterator

from sqlimp.quality.cases import Check, TableCase
from sqlimp.quality.finding import Finding


def judge(table: TableCase) -> Iterator[Finding]:
    for name in table.changes.new:
        yield Finding(False, "no such column", "a new one", change="is new", column=name)


CHECK = Check("new", "the schema and the query that fills the table", judge, severity="warn")
