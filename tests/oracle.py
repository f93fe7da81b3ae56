"""The measures by their textbook definitions, sharing no code with sqlimp."""

import math
from collections import Counter, defaultdict

import numpy as np


def entropy(items):
    return -sum(n / len(items) * math.log2(n / len(items)) for n in Counter(items).values())


def gini(items):
    return 1 - sum((n / len(items)) ** 2 for n in Counter(items).values())


def within(impurity, groups, items):
    split = defaultdict(list)
    for group, item in zip(groups, items, strict=True):
        split[group].append(item)
    return sum(len(own) / len(items) * impurity(own) for own in split.values())


def gain(x, y):
    return entropy(y) - within(entropy, x, y)


def information_value(x, y):
    if len(set(y)) != 2:
        return None
    cells, classes = Counter(zip(x, y, strict=True)), Counter(y)
    shares = [[(cells[value, c] or 0.5) / classes[c] for c in classes] for value in set(x)]
    return sum((p - q) * math.log(p / q) for p, q in shares)


def measures(x, y):
    gini_gain = gini(y) - within(gini, x, y)
    return {
        "conditional_entropy": within(entropy, x, y),
        "gain": gain(x, y),
        "split_info": entropy(x),
        "gain_ratio": gain(x, y) / entropy(x) if entropy(x) else 0,
        "gini_impurity": within(gini, x, y),
        "gini_gain": gini_gain,
        "within_class_entropy": within(entropy, y, x),
        "within_class_gini": within(gini, y, x),
        "theils_u": gain(x, y) / entropy(y),
        "symmetric_uncertainty": 2 * gain(x, y) / (entropy(x) + entropy(y)),
        "information_value": information_value(x, y),
        "adjusted_gini_gain": gini_gain - gini(y) * (len(set(x)) - 1) / (len(x) - 1),
    }


def _bits(counts):
    """Of each column of counts, which has a row for each class."""
    rows = counts.sum(axis=0)
    return (counts * np.log2(rows / np.maximum(counts, 1))).sum(axis=0)


def mdl_gain(x, y):
    """The gain of Fayyad and Irani's cuts, searched over every value."""
    values, position = np.unique(x, return_inverse=True)
    table = np.array(
        [np.bincount(position[y == c], minlength=len(values)) for c in np.unique(y)], float
    )

    def remaining_bits(part):
        total, places = part.sum(axis=1), part.shape[1] - 1
        if not places:
            return _bits(total)
        left = part.cumsum(axis=1)[:, :-1]
        best = np.argmin(_bits(left) + _bits(total[:, None] - left))
        whole, *sides = total, left[:, best], total - left[:, best]
        weighed = [np.count_nonzero(c) * _bits(c) / c.sum() for c in (whole, *sides)]
        cost = math.log2(places) + math.log2(3 ** int(np.count_nonzero(whole)) - 2)
        saved = _bits(whole) - sum(map(_bits, sides))
        if saved <= max(cost - weighed[0] + weighed[1] + weighed[2], 0):
            return _bits(total)
        return remaining_bits(part[:, : best + 1]) + remaining_bits(part[:, best + 1 :])

    return (_bits(table.sum(axis=1)) - remaining_bits(table)) / len(x)
