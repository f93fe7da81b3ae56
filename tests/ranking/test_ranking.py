"""Binning, flags, notes, order and options."""

import math

import numpy as np
import oracle
import pyarrow as pa
import pytest
from support import FISH

import sqlimp
from sqlimp import SqlimpError


def ranked(data, **options):
    return sqlimp.rank(pa.table(data), "y", **options)


def names(ranking):
    return [column.name for column in ranking]


def test_best_split_is_charged_for_its_thresholds():
    columns = {"x": [1.5, 2.5, 3.5, 4.5, 5.5], "y": [*"aabbb"]}
    [split] = ranked(columns, bins="best-split")
    [category] = ranked(columns | {"x": [*"llrrr"]})
    assert split.cuts == [3]
    assert split.adjusted_gain == pytest.approx(category.adjusted_gain - math.log2(4) / 5)


def test_quantiles_keep_equal_values_together():
    y = ["a", "b"] * 50
    assert ranked({"x": range(100), "y": y}, bins="quantile:4")[0].cuts == [24.5, 49.5, 74.5]
    assert ranked({"x": [0] * 5 + [1] * 95, "y": y}, bins="quantile:4")[0].cuts == [0.5]


def test_flags():
    rng = np.random.default_rng(0)
    y = np.arange(2000) % 10 == 0
    columns = {
        "serial": np.arange(2000),
        "token": [f"t{i}" for i in range(2000)],
        "measured": rng.normal(size=2000),
        "same": ["x"] * 2000,
        "copy": np.where(y, "yes", "no"),
        "refund": np.where(y & (np.arange(2000) < 400), "refunded", "none"),
        "known_later": pa.array(rng.random(2000), mask=y | (np.arange(2000) > 200)),
        "coin": rng.choice(["heads", "tails"], 2000),
    }
    ranking = ranked(columns | {"y": y})
    assert {column.name: column.flags for column in ranking} == {
        "serial": ["identifier"],
        "token": ["identifier"],
        "measured": ["noise"],
        "same": ["constant"],
        "copy": ["leak"],
        "refund": ["suspect"],
        "known_later": [],  # its rows are all of the class that has 90% of the table
        "coin": ["noise"],
    }
    assert names(ranking)[-3:] == ["token", "same", "serial"]
    notes = ranked(columns | {"y": y}, bins="mdl").notes
    assert any("No cut" in note and "measured" in note for note in notes)
    by_gain = names(ranked(columns | {"y": y}, sort="gain"))
    assert by_gain[:2] == ["token", "copy"]
    assert names(ranked(columns | {"y": y}, sort="within_class_gini"))[-3:] == [
        "serial",
        "measured",
        "same",
    ]


def test_small_tables_are_not_judged():
    ranking = ranked({"copy": [*"ab"] * 14, "y": [*"ab"] * 14})
    assert ranking[0].flags == []
    assert "too small" in ranking.notes[0]


def test_dropping_missing_rows_discounts_the_order():
    y = [*"ab"] * 50
    columns = {"rarely": y[:10] + [None] * 90, "mostly": ["b"] * 10 + y[10:], "y": y}
    for sort in ("adjusted_gain", "gain", "conditional_entropy", "gini_impurity"):
        ranking = ranked(columns, missing="drop", sort=sort)
        assert names(ranking) == ["mostly", "rarely"]
    assert (ranking["rarely"].gain, ranking["rarely"].missing) == (1, 90)


def test_notes_on_unlabelled_rows_rare_classes_and_codes():
    code = np.arange(3000) % 100
    y = [
        None if i < 3 else "rare" if i < 9 else "ab"[c % 2 if i % 7 > 1 else i % 3 % 2]
        for i, c in enumerate(code)
    ]
    ranking = ranked({"region": code, "y": y})
    assert ranking.target.row_count == 2997
    for words in ("Left out 3 rows", "'rare' is only 0.2%", "as categories: region"):
        assert any(words in note for note in ranking.notes), words
    as_codes = ranked({"region": code, "y": y}, categorical="region")[0]
    assert as_codes.gain == pytest.approx(oracle.gain(code[3:].tolist(), y[3:]))


def test_choosing_rows_and_columns():
    def chosen(**options):
        return names(sqlimp.rank(FISH, "is_fish", **options))

    assert chosen(columns="fins, gills") == chosen(columns=["*s"]) == ["gills", "fins"]
    assert chosen(exclude=["name", "f*"]) == chosen(top=1) == ["gills"]
    filtered = sqlimp.rank(FISH, "IS_FISH", where="name <> 'mussel' -- a comment")
    assert (filtered.target.row_count, filtered["gills"].gain) == (4, 1)


def test_text_can_be_read_as_numbers():
    [column] = ranked({"x": ["1", "02", "10", "11"] * 10, "y": [*"aabb"] * 10}, numeric="x")
    assert (column.kind, column.cuts) == ("numeric", [6])


@pytest.mark.parametrize(
    ("columns", "options", "words"),
    [
        ({"w": [1, -1]}, {"weight": "w"}, "holds -1"),
        ({"w": [1, 0.5]}, {"weight": "w"}, "holds 0.5"),
        ({"w": [1, None]}, {"weight": "w"}, "missing"),
        ({"w": [1, math.inf]}, {"weight": "w"}, "2\\^53"),
        ({"w": [0, 0]}, {"weight": "w"}, "nothing to count"),
        ({"w": ["1", "2"]}, {"weight": "w"}, "not a column of numbers"),
        ({}, {"numeric": "x"}, "holds 'p'"),
        ({}, {"where": "x = 'none'"}, "No row meets"),
        ({}, {"where": "xx = 1"}, "--where: No column 'xx'. Did you mean 'x'"),
        ({}, {"where": "random() < 0.5"}, "other rows at each scan"),
        ({}, {"where": [True, False]}, "takes a string"),
        ({}, {"columns": []}, "No column is left"),
        ({}, {"where": "true; DROP TABLE source"}, "only reads"),
        ({}, {"where": "true) OR (true"}, "not valid SQL"),
        ({}, {"exclude": "*"}, "No column is left"),
        ({}, {"colums": "x"}, "Did you mean 'columns'"),
        ({}, {"sort": "gini_gian"}, "Did you mean 'gini_gain'"),
        ({}, {"bins": "quantile:1"}, "--bins"),
        ({}, {"memory_limit": "lots"}, "512MB"),
        ({}, {"threads": 0}, "--threads"),
        ({"y": ["a", None]}, {}, "only one class"),
        ({"y": [[1], [2]]}, {}, "cannot be the target"),
        ({"x": range(1001), "y": [*map(str, range(1001))]}, {}, "over 1,000 classes"),
    ],
)
def test_bad_input_is_refused_with_its_cause(columns, options, words):
    with pytest.raises(SqlimpError, match=words):
        ranked({"x": ["p", "q"], "y": ["a", "b"]} | columns, **options)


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
