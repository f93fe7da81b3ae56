"""A period has unusually many or few rows. A baseline may be of any size, so it sets no limit."""

import math
from collections.abc import Iterator

from sqlimp.common.text import plural
from sqlimp.quality.cases import Check, TableCase
from sqlimp.quality.finding import Finding
from sqlimp.quality.reading import Reading
from sqlimp.quality.references.past import Past
from sqlimp.quality.references.volume import usual_volume

_FEWEST_PERIODS, _FEWEST_ROWS, _SMALL_PART = 3, 100, 0.2


def judge(table: TableCase) -> Iterator[Finding]:
    if table.past is None or not (rows := table.row_count):  # `rows` judges an empty period
        return
    if (usual := usual_volume(table.past)) is None:
        yield _collapsed(table.past, rows) or table.past.too_short()
        return
    sound = usual.low <= rows <= usual.high
    is_one_lump = not sound and usual.low <= rows * (1 - table.lump) <= usual.high
    yield Finding(
        sound,
        f"{math.ceil(usual.low):,} to {plural(math.floor(usual.high), 'row')}",
        f"{rows:,}",
        rows,
        usual.low if rows < usual.rows else usual.high,
        f"has {plural(rows, 'row')}, where it usually has about {usual.rows:,.0f}",
        mild=is_one_lump or usual.tolerated[0] <= rows <= usual.tolerated[1],
        reading=Reading("rows", rows, usual.low, usual.high),
    )


def _collapsed(past: Past, rows: int) -> Finding | None:
    """Until there is a past, only a small part of the fewest rows so far is surely wrong."""
    sizes = [each.row_count for each in past.periods]
    if len(sizes) < _FEWEST_PERIODS or (fewest := min(sizes)) < _FEWEST_ROWS:
        return None
    if rows >= (limit := math.ceil(_SMALL_PART * fewest)):
        return None
    change = f"has {plural(rows, 'row')}, where it has had at least {fewest:,} so far"
    # Until its weekday has come once, a quiet period may be the rule.
    is_first = not (past.seasons(past.earlier) == 0).any()
    return Finding(
        False,
        f"at least {limit:,} rows",
        f"{rows:,}",
        rows,
        limit,
        change,
        mild=is_first,
        reading=Reading("rows", rows, limit),
    )


CHECK = Check("volume", "whether a load was cut short or ran twice", judge)
