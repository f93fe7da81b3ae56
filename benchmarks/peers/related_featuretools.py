"""Writes the columns that Featuretools builds from related tables.

usage: related_featuretools.py FOLDER [--alike]

FOLDER has own.parquet, with `key` and `label`, and related-NAME.parquet files with `key`. A table
with `time` is cut off at each row's `as_of`, if there is one. `--alike` asks only for summaries
that sqlimp makes too, in place of the default ones.
"""

import sys
import warnings
from pathlib import Path

import featuretools as ft
import pandas as pd

ALIKE = ["count", "sum", "mean", "min", "max", "last", "time_since_first", "time_since_last"]

warnings.simplefilter("ignore")
folder, alike = Path(sys.argv[1]), "--alike" in sys.argv
own = pd.read_parquet(folder / "own.parquet").drop(columns="label")
cutoff = own.pop("as_of") if "as_of" in own else None
tables = ft.EntitySet().add_dataframe(own, "own", index="key")
for path in sorted(folder.glob("related-*.parquet")):
    rows, name = pd.read_parquet(path), path.stem.removeprefix("related-")
    texts = dict.fromkeys(rows.select_dtypes("object"), "Categorical")
    time = "time" if "time" in rows else None
    tables.add_dataframe(rows, name, "row", texts, make_index=True, time_index=time)
    tables.add_relationship("own", "key", name, "key")

if alike:
    options = {"agg_primitives": ALIKE, "trans_primitives": [], "max_depth": 1}
else:
    tables.add_interesting_values(max_values=10)
    options = {"where_primitives": ["count", "mean"]}
if cutoff is not None:
    options["cutoff_time"] = pd.DataFrame({"key": own["key"], "time": cutoff})
built, _ = ft.dfs(
    entityset=tables, target_dataframe_name="own", include_cutoff_time=False, **options
)
built.reset_index().to_parquet(folder / "featuretools.parquet")
