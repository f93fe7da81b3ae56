"""A long file's cells wait in Parquet as values. Whatever comes late must still be read right."""

import csv
import math
import random
from datetime import UTC, date, datetime, timedelta

import pytest

from sqlimp.common.settings import Settings
from sqlimp.session import opened
from sqlimp.sources.text import storage, typed_source
from sqlimp.sources.text.layout import HEAD_ROWS

ROWS = HEAD_ROWS + 50
TEXT = object()  # the whole column is text, just as it was written


def whole(chance):
    number = chance.randint(-999, 999)
    return str(number), number


def real(chance):
    number = chance.choice([0.0, chance.gauss(0, 1) * 10.0 ** chance.randint(-7, 18)])
    return repr(number), number


def dollars(chance):
    cents = chance.choice([0, chance.randrange(10**7)])
    return f"${cents / 100:,.2f}", cents / 100


def first_of_a_month(chance):
    """As 01/03/2024, which reads both ways."""
    month = chance.randint(1, 12)
    return f"01/{month:02}/2024", date(2024, 1, month)


def instant(chance):
    moment = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(seconds=chance.randrange(10**8))
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}", moment


def duration(chance):
    hours = chance.randint(24, 99)
    return f"{hours}:00:00", timedelta(hours=hours)


THREE = datetime(2024, 1, 2, 3, tzinfo=UTC)
PLANTED = {
    whole: {
        **dict.fromkeys(["007", "1_000", "0x1F", "2024-01-02"], TEXT),
        **{"1e5": 1e5, " 12": 12, "+3": 3, "1,5": 1.5, "1.5": 1.5, "9" * 25: 10**25 - 1},
        **{"NA": None, "1,000,000": 10**6},
    },
    real: {
        **dict.fromkeys(["01.5", "1_0.5", "0x1F", "1e999"], TEXT),
        **{"1e-7": 1e-7, "0.00001": 1e-5, " 1.5": 1.5, "1.50": 1.5, "-0.0": -0.0, "7": 7.0},
        **{"Infinity": math.inf, "NA": None},
    },
    dollars: {"($0.00)": -0.0, "-$5": -5.0, "$1,00": TEXT},
    first_of_a_month: {"12/31/2024": date(2024, 12, 31), "31/31/2024": TEXT},
    instant: {
        **dict.fromkeys(["2024-01-02T08:30:00+05:30", "2024-01-02 04:00 +01"], THREE),
        **{" 2024-01-02T03:00:00Z": THREE, "2024-02-30T03:00:00Z": TEXT},
    },
    duration: {
        "-1:00:00": timedelta(hours=-1),
        "0:00:00.000001": timedelta(microseconds=1),
        "2000:00:00": timedelta(hours=2000),
    },
}


@pytest.fixture
def as_long(monkeypatch):
    """Any file takes the path of one with millions of rows."""
    monkeypatch.setattr(storage, "LONG_COLUMN", 0)
    monkeypatch.setattr(storage, "VERY_LONG_COLUMN", 0)
    monkeypatch.setattr(storage, "_CELLS_IN_A_SLICE", 3000)
    monkeypatch.setattr(typed_source, "FEW_ROWS", 0)
    monkeypatch.setattr(typed_source, "_MOST_ROWS_COPIED", 0)


def saved(columns, path):
    with path.open("w", newline="") as file:
        header = [f"x{k}" for k in range(len(columns))]
        csv.writer(file).writerows([header, *zip(*columns, strict=True)])
    return path


def read_back(source):
    """The values that every command is given."""
    with opened(source, Settings()) as session:
        rows = session.source.engine._connection.sql("FROM source").fetchall()
    return [*zip(*rows, strict=True)]


def signed(values):
    """So that -0.0 differs from 0.0."""
    return [(value, value == 0 and math.copysign(1, value)) for value in values]


@pytest.mark.parametrize("usual", PLANTED)
def test_one_odd_cell_below_the_first_rows_is_read_for_what_it_is(usual, as_long, tmp_path):
    chance, written, expected = random.Random(1), [], []
    for cell, value in PLANTED[usual].items():
        cells = [usual(chance) for _ in range(ROWS)]
        cells[chance.randrange(HEAD_ROWS + 10, ROWS - 1)] = cell, value
        texts, values = zip(*cells, strict=True)
        written.append(texts)
        expected.append(texts if value is TEXT else values)
    found = read_back(saved([range(ROWS), *written], tmp_path / "long.csv"))[1:]
    for cell, values, right in zip(PLANTED[usual], found, expected, strict=True):
        assert signed(values) == signed(right), cell


def test_rows_that_were_left_out_stay_out_when_a_column_is_stored_again(as_long, tmp_path):
    amounts = [*range(ROWS), "x1", 0.5]
    names = [*(f"n{k}" for k in range(ROWS)), "x0", "last"]
    saved([names[:ROWS], amounts[:ROWS]], tmp_path / "a.csv")
    saved([[*names, "Total"], [*amounts, sum(range(ROWS)) + 0.5]], tmp_path / "b.csv")
    assert read_back(str(tmp_path / "*.csv")) == [
        (*names[:ROWS], *names[:ROWS], "last"),
        (*range(ROWS), *range(ROWS), 0.5),
    ]
