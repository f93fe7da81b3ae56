"""A period has unusually many or few rows. A baseline may be of any size, so it sets no limit."""

import math
from collections.abc import Iterator

from sqlimp.common.text import plural
from sqlimp.quality.cases import Check, TableCase
from sqlimp.quality.finding import Finding
from sqlimp.quality.references.volume import usual_volume


def judge(table: TableCase) -> Iterator[Finding]:
    if table.past is None or not (rows := table.row_count):  # `rows` judges an empty period
        return
    if (usual := usual_volume(table.past)) is None:
        yield table.past.too_short()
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
    )


CHECK = Check("volume", "whether a load was cut short or ran twice", judge)
