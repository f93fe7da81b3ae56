import numpy as np
import pandas as pd
import pytest

import sqlimp
from sqlimp.counting import plans


@pytest.mark.parametrize("options", [{}, {"sample_weight": "w", "group_by": "flag"}])
@pytest.mark.parametrize("target", ["y", "amount"])
def test_lists_and_grouping_sets_count_alike(monkeypatch, capsys, target, options):
    random = np.random.default_rng(0)
    y = random.integers(0, 3, 300)
    x = random.choice([np.nan, np.inf, -0.0, 0.0, 1.5], 300) + y * (random.random(300) < 0.5)
    polars = pytest.importorskip("polars")  # it keeps NaN apart from NULL
    frame = polars.DataFrame(
        {
            "real": x,
            "single": x.astype(np.float32),
            "whole": random.integers(0, 5, 300) + y,
            "huge": random.integers(0, 3, 300).astype(np.uint64) + np.uint64(2**63),
            "text": random.choice(["a", "A", "", None], 300).tolist(),
            "flag": random.random(300) < 0.3 + y / 5,
            "day": np.datetime64("2024-01-01") + random.integers(0, 9, 300),
            "w": random.integers(1, 4, 300),
            "amount": random.integers(0, 99, 300) + y / 2,
            "y": y,
        }
    )
    found = []
    for most_rows, shape in ((300, "unnest("), (0, "GROUPING SETS")):
        monkeypatch.setattr(plans, "_SHORT_TABLE", most_rows)
        found.append(sqlimp.rank(frame, target, show_sql=True, **options))
        assert shape in capsys.readouterr().err
    pd.testing.assert_frame_equal(*(each.to_pandas() for each in found), rtol=1e-9)
    if not options:
        assert found[0]["real"].missing == found[0]["single"].missing == np.isnan(x).sum()
