import numpy as np
import oracle
import pyarrow as pa
import pytest

import sqlimp


@pytest.mark.parametrize("rows", [500, 260_000])
def test_profile(rows):
    rng = np.random.default_rng(1)
    real = rng.normal(size=rows).tolist()
    real[:3] = [0.25] * 3
    columns = {"real": real, "word": rng.choice(["a", "a", "b", None], rows).tolist()}
    result = sqlimp.profile(pa.table(columns))
    for name, values in columns.items():
        column = result[name]
        assert column.distinct_values == len(set(values))
        assert column.missing_share == values.count(None) / rows
        assert column.entropy == pytest.approx(oracle.entropy(values))
        assert column.gini_impurity == pytest.approx(oracle.gini(values))
        assert column.most_common_count == values.count(column.most_common)
    assert [column.most_common for column in result] == [0.25, "a"]


@pytest.mark.parametrize("rows", [50, 20_000])
def test_profile_flags_identifiers(rows):
    serial = np.arange(rows)
    result = sqlimp.profile(pa.table({"id": serial, "double": serial * 1.0, "half": serial / 2}))
    assert [column.flags for column in result] == [["identifier"], ["identifier"], []]
