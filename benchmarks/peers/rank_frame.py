"""Ranks one frame again and again, as a grid search does: sqlimp|pandas FILE CALLS."""

import sys

import pandas
from rank_pandas import gains

tool, path, calls = sys.argv[1:]
frame = pandas.read_parquet(path)
binned = [*frame.select_dtypes(["float64", "datetime", "int64"])]
for _ in range(int(calls)):
    if tool == "pandas":
        gains(frame.copy(), binned)
    else:
        import sqlimp

        sqlimp.rank(frame, "label")
