"""When a score should not be taken at face value."""

import numpy as np

from sqlimp.stats.cells import Cells
from sqlimp.stats.tally import Tally

FEWEST_ROWS_TO_JUDGE = 30
LEAK_SHARE = 0.8
PURE_SHARE = 0.99
_SHARE_OF_CLASS = 0.05


def is_suspect(tally: Tally) -> bool:
    """Whether one group of rows is nearly all one of two classes, and holds a good part of it."""
    cells = tally.cells()
    has_pure_cell = (cells.n / cells.value_n >= PURE_SHARE).any()  # a quick way out
    return bool(has_pure_cell) and highest_purity(tally) >= PURE_SHARE


def highest_purity(tally: Tally) -> float:
    """Among the groups of rows that could give a class away, the highest share of that class."""
    if tally.classes != 2:
        return 0.0
    known = tally.cells(with_missing=False).class_counts(2)
    class_n = known + tally.missing

    def among(cells: Cells, class_share_under: float) -> float:
        own = class_n[cells.label]
        telling = (cells.value_n >= FEWEST_ROWS_TO_JUDGE) & (cells.n / own >= _SHARE_OF_CLASS)
        telling &= own / class_n.sum() < class_share_under
        return float(np.max(cells.n / cells.value_n, where=telling, initial=0))

    by_presence = Cells.joined([Cells.of_one_value(known), Cells.of_one_value(tally.missing)])
    return max(among(tally.cells(), 0.25), among(by_presence, 0.75))
