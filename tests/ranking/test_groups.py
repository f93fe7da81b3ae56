import numpy as np
import pytest

import sqlimp


@pytest.mark.parametrize("rows", [900, 120_000])
def test_a_group_scores_as_its_rows_do_alone(parquet, rows):
    random = np.random.default_rng(6)
    y, day = random.integers(0, 2, rows), random.integers(0, 3, rows)
    columns = {"x": np.exp(random.normal(y * day, 3)), "c": random.zipf(1.2 + y * day).astype(str)}
    path = parquet(columns | {"day": [[*"ab", None][k] for k in day], "y": y})
    groups = sqlimp.rank(path, "y", group_by="day").groups
    assert [group.name for group in groups] == ["a", "b", None]
    for group, where in zip(groups, ["day = 'a'", "day = 'b'", "day IS NULL"], strict=True):
        alone = sqlimp.rank(path, "y", where=where)
        assert group.target.row_count == alone.target.row_count
        for score in group.columns:
            tolerance = 1e-12 if score.exact else 0.01 * score.gain + 1e-4
            assert score.adjusted_gain == pytest.approx(
                alone[score.name].adjusted_gain, abs=tolerance
            )
