import numpy as np

import sqlimp

ROWS = 150_000


def test_identifiers_among_whole_numbers(parquet):
    rng = np.random.default_rng(3)
    once_repeated = np.arange(ROWS) * 2
    once_repeated[5] = 8
    columns = {
        "serial": rng.permutation(ROWS),
        "with_gaps": rng.choice(20 * ROWS, ROWS, replace=False),
        "as_doubles": np.arange(ROWS) * 1.0,
        "once_repeated": once_repeated,
        "sparse": rng.choice(10**15, ROWS, replace=False),
        "measured": rng.random(ROWS) * ROWS,
    }
    ranking = sqlimp.rank(parquet(columns | {"y": rng.random(ROWS) < 0.5}), "y")
    assert [c.name for c in ranking if "identifier" in c.flags] == [*columns][:3]
    assert [c.name for c in ranking[-3:]] == [*columns][:3]
