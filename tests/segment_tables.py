"""A table with a column of every kind, in which tests plant segments."""

import duckdb
import numpy as np
import pandas as pd


def customers(rows=6000, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "plan": random.choice(["basic", "plus", "pro", "it's free"], rows),
            "region": random.choice(["north", "south", "east", "west", "North", None], rows),
            "age": random.integers(18, 80, rows),
            "spend": np.where(random.random(rows) < 0.2, np.nan, random.lognormal(4, 1, rows)),
            "is_new": random.random(rows) < 0.3,
            "joined": np.datetime64("2024-01-01", "us")
            + random.integers(0, 366 * 86_400, rows) * 10**6,
            "month": random.integers(1, 3, rows),
        }
    )


def with_rate(table, rate, seed=1):
    return table.assign(y=(np.random.default_rng(seed).random(len(table)) < rate).astype(int))


def rows_where(table, where):
    """By DuckDB alone."""
    found = duckdb.from_df(table).select(f"coalesce({where}, false) AS x").fetchnumpy()
    return np.asarray(found["x"])


def jaccard(table, where, rows):
    found = rows_where(table, where)
    return (found & rows).sum() / (found | rows).sum()
