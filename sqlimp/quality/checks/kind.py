"""A column has changed between text, numbers and dates."""

from collections.abc import Iterator

from sqlimp.quality.cases import Check, TableCase
from sqlimp.quality.finding import Finding


def judge(table: TableCase) -> Iterator[Finding]:
    for name, (was, now) in table.changes.changed.items():
        yield Finding(False, was, now, change=f"has changed from {was} to {now}", column=name)


CHECK = Check("kind", "the column's type, and at stray text in it", judge)
