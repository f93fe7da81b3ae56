"""Small seeded tables that the tests of several packages share."""

import numpy as np
import pandas
import pyarrow as pa

HOSTILE = ["\x1b[31mred", "line\nbreak", "\x9b0m", "=1+1", "a|b", "<script>"]


def named(name):
    return pa.table({name: [*"ab"] * 20, "y": [*"pq"] * 20})


def blurred(random, values, share, kinds=2):
    return np.where(
        random.random(len(values)) < share, random.integers(0, kinds, len(values)), values
    )


def xor_table(rows, numeric, seed=0, noise=50):
    random = np.random.default_rng(seed)
    table = pandas.DataFrame(random.normal(size=(rows, noise + 2))).add_prefix("x")
    label = blurred(random, (table["x3"] > 0) ^ (table["x7"] > 0), 0.3)
    return (table if numeric else (table > 0).astype(str)).assign(y=label)


def sales(rows, offset=0.0, seed=0):
    random = np.random.default_rng(seed)
    shop, size = random.integers(0, 4, rows), random.normal(size=rows).round(3)
    frame = pandas.DataFrame(
        {
            "shop": np.array(["a", "b", "c", "d"])[shop],
            "size": size,
            "buyer": [f"b{k}" for k in random.integers(0, rows // 3, rows)],
            "price": offset + (shop / 2 + size + random.normal(size=rows)).round(2),
        }
    )
    frame.loc[::17, "size"] = None
    return frame


def survey(seed=0, rows=1500):
    random = np.random.default_rng(seed)
    y = random.random(rows) < 0.3
    return pandas.DataFrame(
        {
            "id": np.arange(rows),
            "code": [f"c{k}" for k in range(rows)],
            "region": np.where(
                random.random(rows) < 0.3 * y, "north", random.choice([*"abc"], rows)
            ),
            "income": np.where(random.random(rows) < 0.1, np.nan, random.normal(y).round(2)),
            "luck": random.random(rows),
            "y": np.where(y, "yes", "no"),
            "w": random.lognormal(size=rows),
        }
    )
