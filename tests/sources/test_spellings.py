"""A spelling reads its usual texts in a quicker way, which must change no value."""

import random
from dataclasses import replace

import duckdb
import pyarrow as pa
import pytest

from sqlimp.sources.text.spellings import spellings_for
from sqlimp.sql.text import Sql

NUMBER = [
    ["", "", "", "-", "+"],
    ["", "", "$"],
    ["0", "00", "7", "12", "999", "1234", "9" * 18],
    ["", "", ",000", ".000", ",345,678", ".345.678"],
    ["", "", ".5", ",5", ".00", ",00", ","],
    ["", "", "", "$", "-"],
]
DAY, GAP = ["1", "02", "12", "13", "29", "31"], [*"//-."]
CLOCK = ["", "", " 0:00", " 9:05", " 23:59:59", " 24:00", " 12:60", " 12:00:60", " 1:00 PM"]
DATE = [DAY, GAP, DAY, GAP, ["24", "1900", "2000", "2023", "2024"], CLOCK]
INSTANT = [
    ["2024-02-29", "2023-02-29", "0001-1-1"],
    ["T", " "],
    ["00:00:00", "23:59:59.9999999", "24:00:00", "25:00:00", "10:30"],
    ["Z", "+05", "-0330", "+14:00", "+99", " +01"],
]


@pytest.mark.parametrize(
    ("example", "parts"),
    [("1", NUMBER), ("$1", NUMBER), ("1/2/2024", DATE), ("2024-01-02", INSTANT)],
)
def test_the_quicker_way_gives_the_same_values(example, parts):
    chance = random.Random(1)
    texts = pa.table({"x": ["".join(map(chance.choice, parts)) for _ in range(2000)]})
    cells, read_quickly = duckdb.connect().from_arrow(texts), 0
    for spelling in spellings_for([example]):
        if not spelling.usual:
            continue
        quick, full = (each.value(Sql("x")) for each in (spelling, replace(spelling, usual=None)))
        unlike = cells.filter(f"({quick})::VARCHAR IS DISTINCT FROM ({full})::VARCHAR")
        assert unlike.fetchall() == [], spelling.pattern
        read_quickly += len(cells.filter(f"regexp_full_match(x, '{spelling.usual.pattern}')"))
    assert read_quickly > 200
