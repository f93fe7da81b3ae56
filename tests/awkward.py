"""A table whose names and values are traps for an engine."""

import math
from datetime import date, datetime, timedelta

import numpy as np
import pyarrow as pa


def traps(rows=600):
    random = np.random.default_rng(4)
    label = random.integers(0, 2, rows)

    def telling(*values):
        picks = (random.integers(0, len(values) // 2 + 1, rows) + label * 2) % len(values)
        return [values[pick] for pick in picks]

    noon = datetime(2024, 3, 31, 12)
    return pa.table(
        {
            "order": telling("a", "A", "a ", "á", "", None, "it's", "back\\slash", "价格", "😀"),
            "n": telling(-0.0, 0.0, 1.5, math.nan, None, 0.1 + 0.2, 0.3),
            "label": telling(2**53, 2**53 + 1, -(2**62), None, 7),
            'a"b': telling(True, False, None),
            "a.b": telling(date(1969, 12, 31), date(1970, 1, 1), date(2024, 2, 29), None),
            "价格": telling(noon, noon + timedelta(milliseconds=1), datetime(1960, 1, 1), None),
            "k0": telling("x" * 3000 + "a", "x" * 3000 + "b", "x" * 3000 + "c"),
            "feature": random.normal(label, 1),
            "50% `of` {it}": pa.array([None] * rows, pa.string()),
            "w": random.integers(0, 2**40, rows),
            "select": [[*"yY", None][k if row % 50 else 2] for row, k in enumerate(label)],
        }
    )
