import numpy as np
import pytest
from support import refusal
from toy_tables import survey

import sqlimp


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
