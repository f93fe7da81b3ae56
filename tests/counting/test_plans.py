import numpy as np
import pandas as pd
import pytest

import sqlimp
from sqlimp.counting import plans
from sqlimp.dataset import survey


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


@pytest.mark.parametrize("options", [{}, {"weight": "w"}, {"sample_weight": "w"}])
def test_bundled_whole_numbers_have_the_counts_that_pandas_finds(monkeypatch, capsys, options):
    monkeypatch.setattr(plans, "_SHORT_TABLE", 0)
    monkeypatch.setattr(survey, "_ROWS_TO_BUNDLE", 0)
    random, rows = np.random.default_rng(1), 400
    y = random.integers(0, 3, rows)
    lowest = [(0, "UInt8"), (-128, "Int8"), (2**63 - 40, "Int64"), (-(2**63), "Int64")]
    frame = pd.DataFrame({"y": np.array([*"abc"])[y], "w": random.integers(1, 4, rows)})
    for k in range(60):
        low, dtype = lowest[k % 4]
        column = pd.array([low + int(v) for v in random.integers(0, 1 + k // 2, rows) + y], dtype)
        column[random.random(rows) < k % 3 / 10] = None
        frame[f"c{k}"] = column
    names = [f"c{k}" for k in range(60)]
    ranking = sqlimp.rank(frame, "y", columns=names, bins="none", show_sql=True, **options)
    assert "COALESCE(" in capsys.readouterr().err
    weights = frame.w if options else pd.Series(1, frame.index)

    def entropy(*columns):
        shares = weights.groupby([frame[c] for c in columns], dropna=False).sum() / weights.sum()
        return -(shares * np.log2(shares)).sum()

    for name in names:
        gain = entropy(name) + entropy("y") - entropy(name, "y")
        assert ranking[name].gain == pytest.approx(gain, abs=1e-12)
        assert ranking[name].distinct_values == frame[name].nunique(dropna=False)
