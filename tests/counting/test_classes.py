import duckdb
import numpy as np
import pandas as pd
import pytest
from support import FISH, refusal
from toy_tables import sales

import sqlimp

ROWS = 150_000


def test_a_continuous_target_is_cut_into_deciles(parquet):
    z = np.random.default_rng(4).normal(size=ROWS)
    explanation = sqlimp.explain(parquet({"x": z > 0, "y": z}), "y", "x")
    assert [row.row_count for row in explanation.classes] == pytest.approx(
        [ROWS / 10] * 10, rel=0.02
    )
    assert "over the target's 10 classes" in explanation.render()


def test_classes_have_no_variance_and_a_few_whole_numbers_are_classes_unless_asked():
    assert {score.variance_explained for score in sqlimp.rank(FISH, "is_fish")} == {None}
    frame = pd.DataFrame({"g": [*"aabb"], "stars": [1, 2, 4, 5]})
    assert sqlimp.rank(frame, "stars")[0].adjusted_variance_explained is None
    for options in ({"numeric": "stars"}, {"sort": "variance_explained"}):
        assert sqlimp.rank(frame, "stars", **options)[0].variance_explained == pytest.approx(0.9)


def claims(rows=20_000):
    random = np.random.default_rng(1)
    kind = random.choice(["home", "car", "boat"], rows)
    size = random.lognormal(np.where(kind == "boat", 8.6, 5.6), 0.5).round(2)
    return pd.DataFrame({"kind": kind, "claim": (random.random(rows) < 0.05) * size})


def test_ties_leave_their_classes_to_the_other_rows():
    frame = claims()
    ranking = sqlimp.rank(frame, "claim")
    assert (ranking.target.classes, ranking[0].flags) == (10, [])
    zeros, *others = [row.row_count for row in sqlimp.explain(frame, "claim", "kind").classes]
    assert zeros == (frame.claim == 0).sum()
    assert max(others) - min(others) <= 2
    [direction] = ranking.directions
    assert direction.group == "boat"
    assert direction.mean == pytest.approx(frame.claim[frame.kind == "boat"].mean())
    assert f"mean claim is {direction.mean:.0f} for boat" in ranking.render()


def test_an_infinite_target_is_refused_and_wild_values_get_a_note(parquet):
    frame = sales(600)
    assert not any("variance" in note for note in sqlimp.rank(frame, "price").notes)
    frame.loc[5, "price"] = 99_999
    assert any(
        "1 row, with values as far out as 99,999" in n for n in sqlimp.rank(frame, "price").notes
    )
    frame.loc[5, "price"] = np.inf
    assert "'price' is infinite in 1 row" in refusal("rank", parquet(frame), "-t", "price")


def test_a_session_that_ignores_case_does_not_merge_the_values_of_an_enum():
    with duckdb.connect() as connection:
        connection.execute("""
            CREATE TYPE grade AS ENUM ('a', 'A', 'b', 'B');
            CREATE TABLE marks AS SELECT x, x AS y, k % 4 AS number
              FROM (SELECT k, enum_range(NULL::grade)[k % 4 + 1]::grade AS x FROM range(40) t(k));
            SET default_collation = 'nocase'""")
        ranking = sqlimp.rank(connection, "y", table="marks", categorical="x,y,number")
    assert [score.gain for score in ranking] == pytest.approx([2, 2])
