"""One DuckDB may serve many calls, none of which can tell."""

import gc
import os
import weakref

import duckdb
import pandas as pd
import pytest

import sqlimp
from sqlimp.engines import duck_spare


def frame(cut=50):
    return pd.DataFrame({"x": [k // 2 for k in range(200)], "y": [k < 2 * cut for k in range(200)]})


@pytest.fixture
def opened(monkeypatch):
    """An item for each DuckDB that is opened."""
    duck_spare.take()
    calls, connect = [], duckdb.connect
    monkeypatch.setattr(duckdb, "connect", lambda **how: calls.append(how) or connect(**how))
    return calls


def test_calls_on_frames_share_one_and_each_sees_its_own_rows(opened):
    for cut in (20, 50, 70):
        assert sqlimp.rank(frame(cut), "y")["x"].cuts == [cut - 0.5]
    assert len(opened) == 1


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_small_file_that_is_replaced_is_read_anew(opened, tmp_path, suffix):
    file = tmp_path / f"rows.{suffix}"
    for cut in (20, 50, 70):
        rows = frame(cut)
        getattr(rows.assign(x=rows.x + cut), f"to_{suffix}")(file, index=False)
        os.utime(file, (0, 0))  # as a copy that keeps its time
        assert sqlimp.rank(file, "y")["x"].cuts == [2 * cut - 0.5]
    assert len(opened) == 1
    [spare] = duck_spare._spare
    assert spare.sql("SHOW ALL TABLES").fetchall() == []


def test_the_spare_holds_no_rows_and_no_threads(opened):
    rows = pytest.importorskip("pyarrow").table(frame())
    held = weakref.ref(rows)
    sqlimp.rank(rows, "y")
    del rows
    gc.collect()
    assert held() is None
    [spare] = duck_spare._spare
    assert spare.sql("SELECT current_setting('threads')").fetchall() == [(1,)]
    assert spare.sql("SHOW ALL TABLES").fetchall() == []


def test_one_that_a_call_has_changed_is_not_used_again(opened, tmp_path):
    (init := tmp_path / "init.sql").write_text("CREATE MACRO twice(x) AS 2 * x")
    frame().to_parquet(file := tmp_path / "rows.parquet", row_group_size=1)  # a long footer
    for source, options in (
        (frame(), {"init": init}),
        (frame(), {"threads": 1}),
        (frame(), {"memory_limit": "200MB"}),
        (frame(), {"where": "x > 3"}),
        (file, {}),
    ):
        sqlimp.rank(source, "y", **options)
        assert duck_spare.take() is None
