"""Tells from a column's own counts whether it could be an entity, such as a customer."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sqlimp.common.schema import TEMPORAL, ColumnType
from sqlimp.counting.numerals import holds_numbers
from sqlimp.dataset.feature import Feature
from sqlimp.stats.arrays import Floats, total_by
from sqlimp.stats.cells import Cells
from sqlimp.stats.sample import as_sample
from sqlimp.stats.significance import Excess, excess_in_order, excess_of, p_value_of_neighbours
from sqlimp.stats.tally import Tally

FEWEST_MEMBERS, MEMBERS_BEYOND_DOUBT = 30, 100
FEWEST_ROWS_A_MEMBER = 1.5
LARGEST_SHARE = 0.07
LEAST_EFFECT = 1.2
_LEAST_IN_GROUPS = 2 / 3
_RISK, _RISK_AMONG_NEIGHBOURS, _RISK_IN_A_PANEL = 1e-3, 0.05, 0.05
# The target must also differ without the largest values, or a few categories would be enough.
_LARGEST_LEFT_OUT = 5
_LEAST_ROUGHNESS, _LEAST_ROUGHNESS_OF_IDS = 0.4, 0.2  # relatives may have neighbouring ids
_MOST_UNEVEN_FIFTHS = 3
_LEAST_OF_USUAL_SIZE = 0.6
_MOST_IN_A_PANEL = 100  # rows a member; with more, any difference that matters is plain to see
_LEAST_IN_THE_MIDDLE = 0.35  # of the range, that the middle half of the values spans
_NO_ENTITIES = TEMPORAL | {ColumnType.BOOLEAN, ColumnType.DURATION}


@dataclass(frozen=True)
class Lead:
    """A column that may group the rows. Their counts by its blocks will settle it."""

    feature: Feature
    tally: Tally
    strength: float = 0  # the strongest leads are followed
    excess: Excess | None = None  # of the target's differences between its values
    is_label: bool = False  # it is text or a serial number, and so surely measures nothing
    is_key: bool = False  # another table is joined on it, so it is an entity if its values repeat
    is_panel: bool = False  # its values have equally many rows, which chance does not deal them


def entity_lead(feature: Feature, tally: Tally) -> Lead | None:
    """From a tally that has not been binned. With one class, only its shape counts."""
    if not _could_name_members(feature, tally):
        return None
    plain = as_sample(replace(tally, amounts=None)).evened
    cells = plain.cells(with_missing=False)
    if not _holds_most_rows(cells, plain.total, tally.exact):
        return None
    is_ordered = feature.sql.wire_type != "text" and not len(tally.folded.n)
    is_label = feature.sql.wire_type == "text" or (is_ordered and _is_serial(plain))
    if tally.classes == 1:
        fits = not is_ordered or _may_number_members(plain)
        return Lead(feature, tally, tally.value_count(), None, is_label) if fits else None
    is_panel = _is_balanced(plain) and plain.total <= _MOST_IN_A_PANEL * len(plain.values)
    if not (_differs_in_a_panel(plain, tally) if is_panel else _differs_by_member(cells, _RISK)):
        return None
    excess = excess_of(cells)
    if _may_be_a_scale(feature, plain) and (_is_heaped(plain) or not _is_rough(plain, excess)):
        return None
    strength = excess.likeness * _odds(plain, is_label)
    return Lead(feature, tally, strength, excess, is_label, is_panel=is_panel)


def _may_number_members(tally: Tally) -> bool:
    return _is_balanced(tally) or _is_shaped_like_ids(tally)


def _odds(tally: Tally, is_label: bool) -> float:
    """Of two columns that part the rows nearly alike, a label or an id is the likelier entity."""
    if is_label:
        return 1.1
    return 1 if len(tally.folded.n) or _is_shaped_like_ids(tally) else 0.5


def key_lead(feature: Feature, tally: Tally) -> Lead | None:
    """For a join's key. One with few values is a category, like any other."""
    if feature.sql.type in _NO_ENTITIES or tally.value_count() < FEWEST_MEMBERS:
        return None
    if tally.exact and tally.total < FEWEST_ROWS_A_MEMBER * tally.value_count():
        return None
    lead = entity_lead(feature, tally) or Lead(feature, tally)
    return replace(lead, strength=math.inf, is_label=True, is_key=True)


def _could_name_members(feature: Feature, tally: Tally) -> bool:
    if feature.sql.type in _NO_ENTITIES or feature.sql.text:
        return False
    if len(tally.values) < FEWEST_MEMBERS and not len(tally.folded.n):
        return False
    if feature.sql.wire_type == "text":
        return feature.categorical and not holds_numbers([tally], ())
    return tally.is_whole and not (feature.sql.wire_type == "real" and len(tally.folded.n))


def _holds_most_rows(cells: Cells, total: float, exact: bool) -> bool:
    """Whether most rows share their value with a few others, and not with much of the table."""
    rows = cells.n * cells.repeats
    if rows[cells.value_n <= LARGEST_SHARE * total].sum() < _LEAST_IN_GROUPS * total:
        return False
    return not exact or rows.sum() >= FEWEST_ROWS_A_MEMBER * (rows / cells.value_n).sum()


def _differs_by_member(cells: Cells, risk: float) -> bool:
    sizes, place = np.unique(cells.value_n, return_inverse=True)
    members = total_by(place, cells.n * cells.repeats) / sizes
    is_usual = members[::-1].cumsum()[::-1] > _LARGEST_LEFT_OUT + 0.5
    if not is_usual.any():
        return False
    excess = excess_of(cells.where(is_usual[place]))
    return excess.at_most >= LEAST_EFFECT and excess.p_value < risk


def _differs_in_a_panel(plain: Tally, tally: Tally) -> bool:
    """Its shape already marks it out, so less evidence will do."""
    if _differs_by_member(plain.cells(with_missing=False), _RISK_IN_A_PANEL):
        return True
    if not tally.amounts:
        return False
    excess = excess_in_order(plain)
    return excess.at_most >= LEAST_EFFECT and excess.p_value < _RISK_IN_A_PANEL


def _may_be_a_scale(feature: Feature, tally: Tally) -> bool:
    """A number may be a measurement, and text of few values a grade, such as A1 to G5."""
    if len(tally.folded.n) or _is_balanced(tally):
        return False
    return feature.sql.wire_type != "text" or len(tally.values) < MEMBERS_BEYOND_DOUBT


def _is_rough(tally: Tally, whole: Excess) -> bool:
    """Whether neighbouring values differ as any two do, which those of a measurement do not."""
    pairs = excess_of(tally.merged([*range(2, len(tally.values), 2)]).cells(with_missing=False))
    within = whole.beyond(pairs)
    # Where a rare class is common in one stretch, only each pair's own rate shows its luck.
    if within.p_value >= _RISK or p_value_of_neighbours(tally) >= _RISK_AMONG_NEIGHBOURS:
        return False
    # A bucket of a grid holds many members, and a trend along their numbers grows with each.
    members = 1.0 if tally.exact else float(np.median(_widths(tally)))
    rough, smooth = within.ratio - 1, (whole.ratio - within.ratio) / members
    least = _LEAST_ROUGHNESS_OF_IDS if _is_shaped_like_ids(tally) else _LEAST_ROUGHNESS
    return within.ratio >= LEAST_EFFECT and rough >= least * (rough + smooth)


def _widths(tally: Tally) -> Floats:
    """How many whole numbers each bucket may hold."""
    room = tally.highs.astype(np.float64) - tally.values.astype(np.float64) + 1
    return np.asarray(np.minimum(room, np.maximum(tally.sizes, 1)))


def _is_heaped(tally: Tally) -> bool:
    """Whether most rows have round numbers, as sums of money do and ids do not."""
    if not tally.exact or tally.values.dtype == object or abs(tally.values).max() > 2**53:
        return False
    numbers = tally.values.astype(np.int64)
    is_round = numbers // np.gcd.reduce(numbers) % 5 == 0
    return bool(tally.sizes[is_round].sum() > tally.sizes.sum() / 2)


def _is_balanced(tally: Tally) -> bool:
    """Whether most values have as many rows, as in a panel, from which some members drop out."""
    if not tally.exact or len(tally.folded.n):
        return False
    sizes = tally.sizes
    usual = np.median(sizes)
    # Far closer than chance would bring them, however many rows there are.
    is_usual = np.abs(sizes - usual) <= np.sqrt(usual) / 4
    return bool(usual >= FEWEST_ROWS_A_MEMBER and is_usual.mean() > _LEAST_OF_USUAL_SIZE)


def _is_serial(tally: Tally) -> bool:
    """Whether whole numbers were handed out in turn, and not drawn as a measurement's are.

    Measurements that spread as evenly have as many rows each as chance deals them.
    """
    if not (tally.exact and _is_flat(tally)):
        return False
    sizes = tally.sizes
    is_dense = float(tally.highs[-1]) - float(tally.values[0]) < 2 * len(sizes)
    scatter = np.mean(np.diff(sizes) ** 2) / 2 / sizes.mean()
    return _is_balanced(tally) or bool(is_dense and not 0.3 < scatter < 2)


def _is_shaped_like_ids(tally: Tally) -> bool:
    """Whether whole numbers spread evenly, and further than ages do."""
    if tally.values.dtype == object and isinstance(tally.values[0], str):
        return False
    low, first, third, high = np.quantile(tally.values.astype(np.float64), [0, 0.25, 0.75, 1])
    is_even = third - first >= _LEAST_IN_THE_MIDDLE * (high - low)
    is_wide = high - low >= MEMBERS_BEYOND_DOUBT - 1
    return bool(is_wide and is_even) and _is_flat(tally) and not _is_heaped(tally)


def _is_flat(tally: Tally) -> bool:
    fifths: Floats = np.array([each.mean() for each in np.array_split(tally.sizes, 5)])
    return bool(fifths.max() <= _MOST_UNEVEN_FIFTHS * fifths.min())
