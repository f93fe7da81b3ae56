"""Parquet files and frames give what the same table gives as text."""

import math

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sqlimp
from sqlimp import SqlimpError

WITH_NAN = pa.table(
    {"f": [1.0, 2.0, -1.0, None, math.nan, math.nan], "y": [*"aabbbb"], "n": range(6)}
)


@pytest.fixture(params=["parquet", "float32", "arrow", "polars", "pandas", "csv"])
def with_nan(request, tmp_path):
    narrow = WITH_NAN.set_column(0, "f", WITH_NAN["f"].cast("float32"))
    pq.write_table(WITH_NAN, tmp_path / "parquet")
    pq.write_table(narrow, tmp_path / "float32")
    pl.DataFrame(WITH_NAN).write_csv(tmp_path / "csv")
    frames = {"arrow": WITH_NAN, "polars": pl.DataFrame(WITH_NAN), "pandas": WITH_NAN.to_pandas()}
    return frames.get(request.param, tmp_path / request.param)


def test_nan_is_missing_in_a_condition_and_a_query(with_nan):
    rows = {"f > 0": 2, 'abs("F") <> 1': 1, "f IS NULL": 3, "NOT f < 0 AND y <> 'f'": 2}
    for condition, count in rows.items():
        assert sqlimp.profile(with_nan, where=condition).row_count == count
        assert sqlimp.profile(with_nan, query=f"FROM source WHERE {condition}").row_count == count
    assert sqlimp.profile(with_nan, query="SELECT max(f) AS top FROM source")[0].most_common == 2


@pytest.mark.parametrize("options", [{"where": "f > -5"}, {"query": "FROM source WHERE f > -5"}])
def test_nan_is_missing_in_a_snippet_too(options, tmp_path):
    pq.write_table(WITH_NAN, tmp_path / "t.parquet")
    snippet = sqlimp.to_sql(tmp_path / "t.parquet", "y", measure="target_gini", **options)
    assert duckdb.sql(snippet).df()["target_gini"][0] == pytest.approx(4 / 9)  # a, a and b


def test_an_unnamed_index_of_pandas_is_not_a_column(tmp_path):
    frame = pd.DataFrame({"x": [*"pq"] * 50, "y": [*"ab"] * 50})
    shuffled = frame.sample(frac=1, random_state=0)
    frame.to_parquet(plain := tmp_path / "plain.parquet")
    shuffled.to_parquet(indexed := tmp_path / "indexed.parquet")
    for source in (indexed, pa.Table.from_pandas(shuffled), shuffled):
        assert [column.name for column in sqlimp.profile(source)] == ["x", "y"]
    for before, after in [(plain, indexed), (indexed, plain)]:
        checked = sqlimp.check(after, baseline=sqlimp.baseline(before), fail_on="warn")
        assert checked.passed
    assert len(sqlimp.profile(indexed, columns="__index_level_0__")) == 1
    assert "__index_level_0__" in sqlimp.predict(sqlimp.tree(indexed, "y"), indexed)


def test_a_limit_with_no_order_picks_its_rows_once_or_is_refused(capsys):
    query = "SELECT y, count(*) AS n FROM source GROUP BY y, n LIMIT 4"
    result = sqlimp.profile(WITH_NAN, query=query, show_sql=True)
    assert (result.row_count, [*result.notes]) == (4, [])
    assert capsys.readouterr().err.count("LIMIT 4") == 1
    with pytest.raises(SqlimpError, match="ORDER BY"):
        sqlimp.profile(duckdb.connect(), query="FROM range(9) LIMIT 4")
    assert sqlimp.profile(duckdb.connect(), query="FROM range(9) ORDER BY 1 LIMIT 4").row_count == 4
