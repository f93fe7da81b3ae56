import numpy as np
import pandas as pd
import pytest
from segment_tables import rows_where

import sqlimp


def sales(seed):
    random, rows = np.random.default_rng(seed), 9000
    shops = np.where(np.arange(rows) < 20, 999, random.integers(0, 200, rows))
    return pd.DataFrame(
        {
            "shop": [f"s{k}" for k in shops],
            "second": random.integers(0, 86_400, rows),
            "paid": random.normal(size=rows),
        }
    )


@pytest.mark.parametrize(
    "damaged", ["shop in ('s999', 's3', 's7')", "second BETWEEN 7013 AND 9871"]
)
def test_a_place_has_exactly_the_damaged_rows(damaged):
    """Even the smallest of many categories is named, and a range need not end at round numbers."""
    today = sales(1)
    rows = rows_where(today, damaged)
    checked = sqlimp.check(today.assign(paid=today.paid.mask(rows)), sqlimp.baseline(sales(0)))
    [verdict] = (each for each in checked.verdicts if each.where)
    assert (rows_where(today, verdict.where) == rows).all()
    assert "all of them" in verdict.summary
