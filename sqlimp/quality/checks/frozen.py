"""A period has the very counts of the one before, as a snapshot that is no longer refreshed has."""

from collections.abc import Iterator
from itertools import groupby, pairwise

import numpy as np

from sqlimp.quality.cases import Check, TableCase
from sqlimp.quality.finding import Finding
from sqlimp.quality.period import THE_TABLE, Period
from sqlimp.quality.reading import Reading

_LOOKED_AT = 56
_FEWEST_ROWS = 20  # fewer may have the same counts by chance
_ALWAYS = 0.9
_A_TRICKLE = 10  # rows


def judge(table: TableCase) -> Iterator[Finding]:
    past = table.past
    if not past or not _is_snapshot(table):
        return
    # A column that is one date throughout tells when the copy was made, and not what is in it.
    stamps = {c.column.name for c in table.columns if c.column.is_date and not c.now.varies}
    earlier = [each for each in past.earlier[-_LOOKED_AT:] if each.row_count]
    if earlier and _same(earlier[-1], past.today, stamps):
        unchanged = [_same(a, b, stamps) for a, b in pairwise([*earlier, past.today])]
        yield _by_its_pace(unchanged, earlier[-1].is_normal(THE_TABLE), _trickles(earlier))


def _is_snapshot(table: TableCase) -> bool:
    has_rows = (table.row_count or 0) >= _FEWEST_ROWS
    return has_rows and not table.group and not any(case.is_time for case in table.columns)


def _trickles(earlier: list[Period]) -> bool:
    """A table that gains a few rows, now more and now fewer, will sometimes gain none."""
    gains = np.diff([each.row_count for each in earlier])
    return bool(len(gains) and 0 <= gains.min() < gains.max() and gains.mean() < _A_TRICKLE)


def _by_its_pace(unchanged: list[bool], was_normal: bool, trickles: bool) -> Finding:
    """A table that has stood still before may do so again, for twice as long."""
    runs = [(is_same, len([*run])) for is_same, run in groupby(unchanged)]
    found = runs[-1][1]
    change = f"has had the very same counts for {found + 1:,} periods in a row"
    if not (before := unchanged[:-found]):
        # One that was never seen to change may be meant not to, so that warns, and only at first.
        return Finding(
            found > 1 and was_normal, "new counts", "the same", found, 0, change, mild=True
        )
    longest = max((length for is_same, length in runs[:-1] if is_same), default=0)
    limit = 0 if 1 - np.mean(before) >= _ALWAYS and not trickles else 2 * longest + 1
    reading = Reading("unchanged", found, None, limit)
    return Finding(found <= limit, "new counts", "the same", found, limit, change, reading=reading)


def _same(first: Period, second: Period, stamps: set[str]) -> bool:
    if first.row_count != second.row_count or first.columns.keys() != second.columns.keys():
        return False
    pairs = ((first.columns[n], second.columns[n]) for n in first.columns.keys() - stamps)
    return all(
        a.names == b.names
        and np.array_equal(a.counts, b.counts)
        and np.array_equal((a.lows, a.highs), (b.lows, b.highs))
        for a, b in pairs
    )


CHECK = Check("frozen", "whether the table is still refreshed", judge)
