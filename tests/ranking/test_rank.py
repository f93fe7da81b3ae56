"""The order, the notes and bad input."""

import math

import numpy as np
import oracle
import pytest
from support import names, ranked

from sqlimp import SqlimpError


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
    for words in ("Left out 3 rows", "'rare' is only 0.2%", "more that way: region"):
        assert any(words in note for note in ranking.notes), words
    assert ranking[0].gain == pytest.approx(oracle.gain(code[3:].tolist(), y[3:]))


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
