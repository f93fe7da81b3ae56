"""Tells a category that groups the rows, such as a district, from an entity, such as a customer.

New rows will have a category's values again, so a model may use it.
"""

import re

import numpy as np

from sqlimp.counting.folding import ALWAYS_NAMED
from sqlimp.grouping.entities import MEMBERS_BEYOND_DOUBT, Lead
from sqlimp.stats.sample import as_sample

_MOST_UNSEEN = 0.02
_LEAST_UNEVEN = 0.6  # the standard deviation of the values' rows, over their mean
_MOST_ALIKE = 0.25  # the correlation of two rows' classes within a value
_LONGEST_SERIAL = 15
_DIGITS = re.compile(r"\d+")


def is_category(lead: Lead) -> bool:
    """Members are drawn and then observed, while rows fall into categories by their popularity."""
    excess = lead.excess  # a column that was named has none
    if lead.is_key or excess is None or not lead.tally.exact or len(lead.tally.folded.n):
        return False
    tally = as_sample(lead.tally).evened
    sizes = tally.sizes
    # Good and Turing: a new row has a new value about as often as a row is alone with its value.
    is_closed = (sizes < 1.5).sum() <= _MOST_UNSEEN * sizes.sum()
    others = np.sort(sizes)[:-1]  # the largest may be a placeholder, such as a guest's id
    is_uneven = others.std() >= _LEAST_UNEVEN * others.mean()
    is_loose = excess.usual_effect - 1 <= _MOST_ALIKE * (excess.rows_per_value - 1)
    return bool(is_closed and is_uneven and is_loose) and not _look_like_ids([*tally.values])


def _look_like_ids(values: list[object]) -> bool:
    """Whether they are numbered in turn, as c1 to c60 are, or else are many codes."""
    if len(values) > ALWAYS_NAMED:
        return True
    texts = (str(int(each) if isinstance(each, float) else each) for each in values)
    digits = ("".join(_DIGITS.findall(text)) for text in texts)
    numbers = {int(each[-_LONGEST_SERIAL:]) for each in digits if each}
    if len(numbers) < len(values) / 2:
        return False
    return len(values) >= MEMBERS_BEYOND_DOUBT or max(numbers) - min(numbers) < 2 * len(numbers)
