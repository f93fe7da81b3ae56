"""Writes the columns that Khiops builds from related tables, and its own model's scores.

usage: related_khiops.py FOLDER

FOLDER is as for related_featuretools.py, with no `as_of`. Its held.parquet has the `key` of the
rows that are not learned from. Khiops has its default settings.
"""

import os
import sys
from pathlib import Path

import pandas as pd
from khiops.sklearn import KhiopsClassifier, KhiopsEncoder

# Khiops looks for its programs on PATH, as if its environment were activated.
os.environ["PATH"] = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
folder = Path(sys.argv[1])
own = pd.read_parquet(folder / "own.parquet").sort_values("key")
related = {
    path.stem.removeprefix("related-"): pd.read_parquet(path).sort_values("key", kind="stable")
    for path in folder.glob("related-*.parquet")
}


def tables(rows: pd.DataFrame) -> dict:
    others = {name: (each[each.key.isin(rows.key)], ["key"]) for name, each in related.items()}
    return {"main_table": (rows.drop(columns="label"), ["key"]), "additional_data_tables": others}


known = own[~own.key.isin(pd.read_parquet(folder / "held.parquet").key)]
model = KhiopsClassifier().fit(tables(known), known.label)
encoder = KhiopsEncoder().fit(tables(known), known.label)
built = pd.DataFrame(encoder.transform(tables(own))).add_prefix("built ")
scores = model.predict_proba(tables(own))[:, 1]
built.assign(key=own.key.to_numpy(), score=scores).to_parquet(folder / "khiops.parquet")
