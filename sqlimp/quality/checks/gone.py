"""A column is no longer there, or the whole table."""

from collections.abc import Iterator

from sqlimp.quality.cases import Check, TableCase
from sqlimp.quality.finding import Finding


def judge(table: TableCase) -> Iterator[Finding]:
    if table.changes.is_table_gone:
        yield Finding(False, "the table", "no such table", change="has gone")
    for name in table.changes.expected:
        if name not in table.changes.gone:
            yield Finding(True, "the column", "the column", column=name)
        elif cause := table.changes.gone[name]:
            yield Finding(False, "the column", cause, change=f"has gone: {cause}", column=name)
        else:
            yield Finding(False, "the column", "no such column", change="has gone", column=name)


CHECK = Check("gone", "the schema and the query that fills the table", judge)
