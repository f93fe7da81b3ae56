from dataclasses import FrozenInstanceError

import pytest

from sqlimp.dataset.dataset import Dataset
from sqlimp.engines.duck import DUCKDB
from sqlimp.sql.rows import Rows


def test_narrowing_leaves_the_dataset_as_it_was():
    whole = Dataset(None, DUCKDB, Rows("t"), weighted_rows=5)
    assert whole.where("x > 1", 2).rows.conditions == ("x > 1",)
    assert (whole.rows.conditions, whole.weighted_rows) == ((), 5)
    with pytest.raises(FrozenInstanceError):
        whole.weighted_rows = 2
