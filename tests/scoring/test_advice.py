import numpy as np
import pandas
from toy_tables import named

import sqlimp


def test_a_time_that_memorises_the_past_gets_a_note():
    random = np.random.default_rng(0)
    day = random.integers(0, 100, 20_000)
    y = random.random(len(day)) < random.random(100)[day]
    table = pandas.DataFrame({"at": np.datetime64("2024-01-01") + day, "y": y})
    assert sqlimp.rank(table, "y")["at"].flags == ["noise"]
    [note] = sqlimp.rank(table, "y", time="none").notes
    assert "memorise" in note
    assert "--date-parts" in note
    tree = sqlimp.tree(table, "y", method="cart", max_depth=2, time="none")
    assert "--date-parts" in tree.notes[-1]


def test_advice_is_about_the_columns_that_are_shown():
    table = named("x").append_column("hidden", [[None, 1.0, 2.0, 3.0, 4.0] * 8])
    options = {"missing": "drop", "bins": "mdl"}
    assert sum("hidden" in note for note in sqlimp.rank(table, "y", **options).notes) == 2
    assert not any("hidden" in note for note in sqlimp.rank(table, "y", top=1, **options).notes)
