"""The order in which columns are ranked."""

from sqlimp.scoring.catalogue import MEASURES, ColumnScore
from sqlimp.stats.significance import FALSE_DISCOVERY_RATE

DEFAULT_SORT = "adjusted_gain"
CHANCES = ("p_value", "q_value")

# Where rows are dropped, they count as if the column had told nothing about them.
ORDERED_LIKE = {"conditional_entropy": "gain", "gini_impurity": "gini_gain"}


def place(column: ColumnScore, sort: str, dropped_from: int | None) -> tuple[float, ...]:
    """A key to sort by. `dropped_from` is the table's rows, if the missing were dropped."""
    if sort in CHANCES:  # those of strong columns are all 0, or nearly
        return _digits(getattr(column, sort)), *place(column, DEFAULT_SORT, dropped_from)
    measure = ORDERED_LIKE.get(sort, sort)
    value = getattr(column, measure) or 0.0
    if not MEASURES[measure].lower_is_better:
        value *= column.missing / dropped_from - 1 if dropped_from else -1
    if sort != DEFAULT_SORT:
        return column.distinct_values < 2, round(value, 12)
    noise = "noise" in column.flags
    idle = column.distinct_values < 2 and not noise and column.q_value > FALSE_DISCOVERY_RATE
    identifier = "identifier" in column.flags
    figure = _digits(column.p_value) if noise else round(value, 12)
    return idle, identifier, noise, "repeat" in column.flags, figure


def _digits(chance: float) -> float:
    """Rounded, so that engines agree on ties."""
    return float(f"{chance:.8g}")
