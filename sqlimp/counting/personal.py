"""Tells columns of personal data by the shape of their values."""

import math
import re

import numpy as np

from sqlimp.common.personal import FEWEST_DIGITS, is_personal
from sqlimp.common.schema import kind_of, value_name
from sqlimp.dataset.feature import Feature
from sqlimp.stats.tally import Tally

_NEARLY_ALL = 0.9
# A time in seconds, or in thousandths of them and so on, from 2001 to 2033.
_SINCE_1970 = [(10.0**digits, 2 * 10.0**digits) for digits in (9, 12, 15, 18)]
_LOOKED_AT, _FEWEST = 50, 10  # values
_MOST_DIGITS = 18
_NARROW = 100_000  # in a range like this, any number could be guessed
# By their digits, 9-digit populations and national numbers are alike. Only a name tells them apart.
_MEASURE = re.compile(
    r"\b(amount|amt|area|assets|balance|budget|bytes|cap|cents|cost|count|debt|duration|epoch|gdp"
    r"|gross|income|latency|length|memory|millis|[mnu]s|pop|population|position|price|profit"
    r"|revenue|salary|sales|seconds|shares|size|spend|time|timestamp|total|ts|views|volume)s?\b"
)
_ACCOUNT = re.compile(r"\b(acc|acct|account|card|iban|mobile|msisdn|pan|passport|phone|ssn|tel)\b")
_ENDS_AS_A_KEY = re.compile(r"\b(id|no|nr|num|number)$")


def personal_share(feature: Feature, tally: Tally) -> float:
    """The share of its values that are shaped like personal data, from unbinned counts."""
    values = tally.values
    if not len(values):
        return float(is_personal(str(tally.folded.commonest)))
    if feature.sql.wire_type == "text":
        return sum(map(is_personal, values.tolist())) / len(values)
    return float(kind_of(feature.sql.type) == "numeric" and _are_account_numbers(feature, tally))


def _are_account_numbers(feature: Feature, tally: Tally) -> bool:
    """They are many, scattered, long and of one length. Amounts vary in length, or are round."""
    most = float(tally.highs[-1])
    if not 10 ** (FEWEST_DIGITS - 1) <= most < math.inf:
        return False
    words = " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", feature.name)).lower()
    if _MEASURE.search(words) and not _ENDS_AS_A_KEY.search(words):
        return False
    is_usual = most < 10**_MOST_DIGITS and len(tally.values) >= _FEWEST
    return bool(is_usual or _ACCOUNT.search(words)) and _are_shaped_so(feature, tally)


def _are_shaped_so(feature: Feature, tally: Tally) -> bool:
    # A few may be placeholders, such as 0. So the values are taken at even steps through the rows.
    steps = np.linspace(0, tally.sizes.sum(), _LOOKED_AT + 2)[1:-1]
    examples = tally.values[np.unique(tally.sizes.cumsum().searchsorted(steps))]
    numbers = examples.astype(np.float64)
    if not np.isfinite(numbers).all() or (numbers % 1).any() or np.ptp(numbers) < _NARROW:
        return False
    if _are_times(numbers[0], numbers[-1]):
        return False
    names = [value_name(int(each), feature.sql.type) for each in examples.tolist()]
    lengths = [len(name) for name in names if is_personal(name) and not name.endswith("000")]
    longest = len(str(int(tally.highs[-1])))
    if longest == FEWEST_DIGITS and tally.values[0] < 10 ** (longest - 1):
        return False  # many amounts are this long, so all must be
    # Some may have lost a leading zero.
    return len(lengths) >= _NEARLY_ALL * len(names) and lengths.count(longest) >= 0.75 * len(names)


def _are_times(least: float, most: float) -> bool:
    return any(low <= least and most < high for low, high in _SINCE_1970)
