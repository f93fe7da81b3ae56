"""Every column type, name and kind of source has a defined outcome."""

import datetime as dt
import json
import uuid
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import FISH, assert_same_scores

import sqlimp

Y = ["a"] * 20 + ["b"] * 20
NOON = dt.datetime(2024, 1, 1, 12)
LATER = dt.datetime(2024, 1, 1, 14)
CASES = {
    "decimal": (Decimal("1.10"), Decimal("1.20"), pa.decimal128(9, 2), "numeric", [1.15]),
    "long_decimal": (10**30, 10**30 + 1, pa.decimal128(38, 0), "numeric", [10**30]),
    "int8": (-128, 127, pa.int8(), "numeric", [-0.5]),
    "int64": (2**63 - 2, 2**63 - 1, pa.int64(), "numeric", [2**63 - 2]),
    "uint64": (2**64 - 2, 2**64 - 1, pa.uint64(), "numeric", [2**64 - 2]),
    "float32": (0.5, 1.5, pa.float32(), "numeric", [1.0]),
    "infinite": (float("-inf"), float("inf"), pa.float64(), "numeric", [0.0]),
    "boolean": (False, True, pa.bool_(), "categorical", None),
    "date": (dt.date(2024, 1, 1), dt.date(2024, 1, 4), pa.date32(), "temporal", ["2024-01-02"]),
    "time": (dt.time(1), dt.time(3), pa.time64("us"), "temporal", ["02:00:00"]),
    "timestamp": (NOON, LATER, pa.timestamp("ns"), "temporal", ["2024-01-01 13:00:00"]),
    "zoned": (
        NOON,
        LATER,
        pa.timestamp("ms", "Asia/Tokyo"),
        "temporal",
        ["2024-01-01 13:00:00+00:00"],
    ),
    "enum": ("x", "y", pa.dictionary(pa.int8(), pa.string()), "categorical", None),
    "uuid": (uuid.UUID(int=1).bytes, uuid.UUID(int=2).bytes, pa.uuid(), "categorical", None),
}


@pytest.mark.parametrize("is_long", [False, True])
def test_parquet_types(is_long, long_table, parquet):
    times = long_table // len(Y) if is_long else 1
    columns = {
        name: pa.array(([low] * 20 + [high] * 20) * times, arrow_type)
        for name, (low, high, arrow_type, *_) in CASES.items()
    }
    path = parquet(columns | {"y": Y * times})
    ranking = sqlimp.rank(path, "y")
    for name, (*_, kind, cuts) in CASES.items():
        assert (ranking[name].kind, ranking[name].gain) == (kind, 1), name
        assert ranking[name].cuts == (cuts and pytest.approx(cuts, abs=1e-15)), name
    assert ranking["int64"].cuts == [2**63 - 2]
    assert json.loads(ranking.render("json")) == ranking.to_dict()
    assert {column.entropy for column in sqlimp.profile(path)} == {1}
    for name in CASES:
        as_classes = [name] * (name == "infinite")  # an infinite amount is refused
        assert sqlimp.rank(path, name, columns="y", categorical=as_classes)[0].gain == 1, name


def test_flat_skips_nested_types_with_a_note(parquet):
    nested = {"list": [[1]] * 40, "struct": [{"a": 1}] * 40, "blob": [b"\xff"] * 40}
    ranking = sqlimp.rank(parquet(nested | {"empty": pa.nulls(40), "y": Y}), "y", flat=True)
    assert [(c.name, c.kind, c.flags) for c in ranking] == [("empty", "categorical", ["constant"])]
    assert "list, struct, blob" in ranking.notes[0]


def test_infinite_dates_are_the_extreme_values():
    relation = duckdb.sql(
        "SELECT i < 20 AS y, CASE WHEN i < 20 THEN 'infinity' ELSE '2024-01-01' END::TIMESTAMP AS x"
        " FROM range(40) t(i)"
    )
    [column] = sqlimp.rank(relation, "y")
    assert (column.missing, column.gain) == (0, 1)


def test_nan_is_missing_and_minus_zero_is_zero(parquet):
    path = parquet({"x": [float("nan"), None] * 10 + [0.0, -0.0] * 10, "y": Y})
    for bins in ("mdl", "none"):
        [column] = sqlimp.rank(path, "y", bins=bins)
        assert (column.distinct_values, column.missing, column.gain) == (2, 20, 1)


NAMES = [
    "order",
    "n",
    "label",
    'a"b',
    "a.b",
    "价格",
    "k0",
    "w",
    "feature",
    "{x}",
    "a,b",
    "it's",
    "*",
]


@pytest.mark.parametrize("target", NAMES)
def test_any_name_works(target, parquet):
    path = parquet({name: ["o'k"] * 20 + ['"; --\\'] * 20 for name in NAMES})
    ranking = sqlimp.rank(path, target)
    assert [(c.name, c.gain) for c in ranking] == [(name, 1) for name in NAMES if name != target]
    assert [c.name for c in sqlimp.profile(path, columns=target)] == [target]


def test_names_that_differ_only_by_case(parquet):
    columns = {"a": Y, "A": ["same"] * 40, "y": Y}
    for source in (parquet(columns), pa.table(columns), pd.DataFrame(columns)):
        assert [(c.name, c.gain) for c in sqlimp.rank(source, "y")] == [("a", 1), ("A", 0)]


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame,
        lambda frame: frame.astype("category"),
        lambda frame: frame.astype(object),
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).lazy(),
        pa.table,
        lambda frame: pa.table(frame).to_reader(),
        lambda frame: duckdb.connect().from_df(frame),
    ],
)
def test_frames_give_what_the_file_gives(convert):
    found = sqlimp.rank(convert(pd.read_csv(FISH)), "is_fish")
    assert_same_scores(found, sqlimp.rank(FISH, "is_fish"))


def test_globs_and_hive_folders(parquet, tmp_path):
    for part in range(10):
        parquet({"y": ["a" if part < 5 else "b"] * 4}, f"t [1]/day={part}/part-0.parquet")
    (tmp_path / "t [1]" / "_SUCCESS").touch()
    for source in (tmp_path / "t [1]", tmp_path / "t*" / "**" / "*.parquet"):
        ranking = sqlimp.rank(source, "y")
        assert (ranking.target.row_count, ranking["day"].cuts) == (40, [4.5])


def test_folders_above_the_source_are_not_partitions(parquet, tmp_path):
    file = parquet({"x": Y, "y": Y}, "x=9/table/day=1/part.parquet")
    (file.parent / "README").write_text("Not data")
    assert [(c.name, c.gain) for c in sqlimp.rank(file, "y")] == [("x", 1)]
    ranking = sqlimp.rank(tmp_path / "x=9" / "table", "y")
    assert [(c.name, c.gain) for c in ranking] == [("x", 1), ("day", 0)]


def test_unusual_frame_types():
    numbers = pd.Series([1] * 20 + [5] * 20)
    columns = {
        "cut": pd.cut(numbers, 2),
        "codes": numbers.astype("category"),
        "period": pd.PeriodIndex([f"2024-0{n}" for n in numbers], freq="M"),
        "sparse": numbers.astype("Sparse[int]"),
        "complex": numbers * 1j,
    }
    frames = [
        pd.DataFrame(columns | {"y": Y}),
        pl.DataFrame({"wide": pl.Series([*numbers], dtype=pl.Int128), "y": Y}),
        pa.table({"half": pa.array(numbers.astype("float16")), "y": Y}),
    ]
    assert [c.gain for frame in frames for c in sqlimp.rank(frame, "y")] == [1] * 7
    assert sqlimp.rank(frames[0], "y")["codes"].kind == "categorical"
    assert frames[0]["complex"].dtype.kind == "c"


@pytest.mark.parametrize(
    ("usual", "odd", "kind"),
    [
        (int, 1.5, "numeric"),
        (int, 2**40, "numeric"),
        (int, "x", "categorical"),
        (int, [1], "categorical"),
        (Decimal, Decimal("1.25"), "numeric"),
    ],
)
def test_one_odd_python_object_is_a_value_of_its_own(usual, odd, kind):
    values = [usual(row % 7) for row in range(50_000)]
    values[25_001:25_004] = odd, None, pd.NA
    [column] = sqlimp.profile(pd.DataFrame({"x": pd.Series(values, dtype=object)}))
    assert (column.kind, column.distinct_values, column.missing) == (kind, 7 + 1 + 1, 2)


def test_a_wide_frame_scores_as_a_narrow_one():
    wide = pd.DataFrame({f"x{k}": [row % (k + 2) for row in range(40)] for k in range(250)})
    narrow = wide[["x0", "x2"]]
    among_many, alone = (vars(sqlimp.rank(f, "x0", bins="none")["x2"]) for f in (wide, narrow))
    assert among_many | {"q_value": alone["p_value"]} == alone


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
def test_nanoseconds_are_read_as_microseconds_are(zone, parquet, tmp_path):
    hours = pa.array([3600 * 11 * k for k in range(40)], pa.timestamp("s", zone))

    def answers(unit):
        path = parquet({"at": hours.cast(pa.timestamp(unit, zone)), "y": Y}, f"{unit}.parquet")
        tree = sqlimp.tree(path, "y", save=tmp_path / "tree.json")
        periods = sqlimp.monitor(path, time="at", history=tmp_path / f"{unit}.json").periods
        return (
            sqlimp.rank(path, "y", date_parts=True).columns,
            sqlimp.check(path, sqlimp.baseline(path, "y")).verdicts,
            duckdb.sql(sqlimp.to_sql(path, "y")).fetchall(),
            duckdb.sql(f"SELECT {tree.to_sql()} FROM '{path}'").fetchall(),
            sqlimp.predict(tmp_path / "tree.json", path).to_dict("list"),
            [(each.period, each.row_count) for each in periods],
        )

    assert answers("ns") == answers("us")
