import numpy as np
import pandas
import pytest
from support import refusal

import sqlimp


def survey(seed=0, rows=1500):
    random = np.random.default_rng(seed)
    y = random.random(rows) < 0.3
    return pandas.DataFrame(
        {
            "id": np.arange(rows),
            "code": [f"c{k}" for k in range(rows)],
            "region": np.where(
                random.random(rows) < 0.3 * y, "north", random.choice([*"abc"], rows)
            ),
            "income": np.where(random.random(rows) < 0.1, np.nan, random.normal(y).round(2)),
            "luck": random.random(rows),
            "y": np.where(y, "yes", "no"),
            "w": random.lognormal(size=rows),
        }
    )


@pytest.mark.parametrize(
    ("weight", "option", "words"),
    [
        (-0.5, "--sample-weight", "holds -0.5"),
        (np.inf, "--sample-weight", "holds inf"),
        (np.nan, "--sample-weight", "has missing values"),
        (0.5, "--weight", "use --sample-weight"),
    ],
)
def test_bad_weights_are_refused(parquet, weight, option, words):
    path = parquet({"x": [1, 2, 3], "y": [*"aab"], "w": [1.0, 2.0, weight]})
    assert words in refusal("rank", path, "-t", "y", option, "w")


def test_inflated_rows_get_a_note_and_true_counts_do_not():
    table = survey()
    inflated = sqlimp.rank(table.assign(w=(table["w"] * 1000).round()), "y", weight="w")
    assert any("--sample-weight" in note for note in inflated.notes)
    counted = table.assign(w=np.random.default_rng(0).zipf(1.5, len(table)))
    assert not any(
        "--sample-weight" in note for note in sqlimp.rank(counted, "y", weight="w").notes
    )
