"""Tells columns of personal data by the shape of their values."""

from statistics import mode

import numpy as np

from sqlimp.common.personal import FEWEST_DIGITS, is_personal
from sqlimp.common.schema import kind_of, value_name
from sqlimp.dataset.feature import Feature
from sqlimp.stats.tally import Tally

_NEARLY_ALL = 0.9
# A time in seconds, or in thousandths of them and so on, from 2001 to 2033.
_SINCE_1970 = [(10.0**digits, 2 * 10.0**digits) for digits in (9, 12, 15, 18)]
_LOOKED_AT = 50


def personal_share(feature: Feature, tally: Tally) -> float:
    """The share of its values that are shaped like personal data, from unbinned counts."""
    values = tally.values
    if not len(values):
        return float(is_personal(str(tally.folded.commonest)))
    if feature.sql.wire_type == "text":
        return sum(map(is_personal, values.tolist())) / len(values)
    return float(kind_of(feature.sql.type) == "numeric" and _are_account_numbers(feature, tally))


def _are_account_numbers(feature: Feature, tally: Tally) -> bool:
    """They are long, whole and of about one length. Amounts so large vary more, or are round."""
    if tally.highs[-1] < 10 ** (FEWEST_DIGITS - 1):
        return False
    # A few may be placeholders, such as 0. So the values are taken at even steps through the rows.
    steps = np.linspace(0, tally.sizes.sum(), _LOOKED_AT + 2)[1:-1]
    examples = tally.values[np.unique(tally.sizes.cumsum().searchsorted(steps))]
    numbers = examples.astype(np.float64)
    if not np.isfinite(numbers).all() or (numbers % 1).any():
        return False
    if any(low <= numbers[0] and numbers[-1] < high for low, high in _SINCE_1970):
        return False
    names = [value_name(int(each), feature.sql.type) for each in examples.tolist()]
    lengths = [len(name) for name in names if is_personal(name) and not name.endswith("000")]
    if len(lengths) < _NEARLY_ALL * len(names):
        return False
    if (usual := mode(lengths)) == FEWEST_DIGITS:  # many amounts are this long, so all must be
        return bool(10 ** (usual - 1) <= tally.values[0] and tally.highs[-1] < 10**usual)
    return lengths.count(usual) >= 0.75 * len(lengths)  # some may have lost a leading zero
