"""Small related tables with every awkward case, and their summaries in plain Python."""

import re
from datetime import datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from sqlimp.common.options import Options
from sqlimp.common.settings import Settings
from sqlimp.session import opened

START = datetime(2024, 1, 1)
# Many collations take the first four for one.
KEYS = ["a", "A", "á", "a ", "b", "c", "", "o'k"]


def shop(seed=0, orders=40, events=120):
    """Times fall on whole quarter days, so many tie with a row's time or with a window's edge."""
    random = np.random.default_rng(seed)

    def some(values, count, gaps=0.1):
        picks = random.integers(len(values), size=count)
        return [None if random.random() < gaps else values[k] for k in picks]

    times = [START + timedelta(hours=6 * k) for k in range(24)]
    own = {
        "id": range(orders),
        "who": some([*KEYS, "stranger"], orders),
        "placed": some(times, orders),
        "y": some(["no", "yes"], orders, 0),
    }
    related = {
        "who": some([*KEYS, "other"], events),
        "seen": some(times, events),
        "amount": some([0.1, 0.2, 0.3, -1.25, 19.99, 0.0, float("nan")], events, 0.2),
        "items": some(range(10, 26), events),
        "kind": some(["web", "WEB", "shop"], events),
    }
    people = {
        "name": [*KEYS[:-1], None, None],
        "age": [20, 30, None, 50, 60, 70, 80, 90, 99],
        "town": [*"xyzxy", None, *"zzz"],
    }
    return pa.table(own), pa.table(related), pa.table(people)


def joined(source, **options):
    """The added columns as sqlimp makes them, in the order of `id`."""
    with opened(source, Settings.parse(options, Options)) as session:
        found = session.source
        columns = [c for c in found.columns if c.made_from or c.name == "id"]
        names = (found.dialect.identifier(column.stored_name) for column in columns)
        outputs = ", ".join(f"{name} AS sqlimp_{k}" for k, name in enumerate(names))
        answer = found.engine.answer(f"SELECT {outputs} FROM {found.relation}", "Reading")
    values = {c.name: own.tolist() for c, own in zip(columns, answer.values(), strict=True)}
    return pd.DataFrame(values).sort_values("id").reset_index(drop=True)


def expected(own, related, name, key="who", as_of="placed", time="seen"):
    """A summary by its name, from each row's own related rows. Both are lists of dicts."""
    pattern = r"\w+\.(?:(\w+)=(.*?)\.)?(?:(\w+)\.)?([a-z_]+?)(?:_(\d+[dh]))?(?:_2)?"
    among, value, column, statistic, window = re.fullmatch(pattern, name).groups()

    reach = pd.Timedelta(window.replace("d", "D") if window else "9999D")

    def summary(row):
        rows = [each for each in related if each[key] is not None and each[key] == row[key]]
        if as_of:
            start = row[as_of] - reach
            rows = [each for each in rows if each[time] and start <= each[time] < row[as_of]]
        chosen = [each for each in rows if not among or str(each[among]) == value]
        if statistic == "share":
            return len(chosen) / len(rows) if rows else np.nan
        if statistic.startswith("days_since"):
            ages = [(row[as_of] - each[time]) / timedelta(days=1) for each in rows]
            return (max if statistic.endswith("first") else min)(ages, default=np.nan)
        return _of_numbers(chosen, column, statistic, time)

    return [np.nan if as_of and row[as_of] is None else summary(row) for row in own]


def _of_numbers(rows, column, statistic, time):
    if statistic == "count":
        return len(rows)
    rows = [each for each in rows if each[column] is not None]
    values = [each[column] for each in rows]
    total = sum(Decimal(str(each)) for each in values)
    if statistic == "sum":
        return float(total)
    if statistic == "latest":
        timed = [(each[time], each[column]) for each in rows if each[time]]
        return max(timed)[1] if timed else np.nan
    if statistic == "mean":
        return float(total / len(rows)) if rows else np.nan
    return (min if statistic == "least" else max)(values, default=np.nan)


def _records(table):
    frame = table.to_pandas() if isinstance(table, pa.Table) else table
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def assert_summaries(found, own, related, table="events", **how):
    """Exactly, since no order of rows may round a sum."""
    names = [name for name in found if name.startswith(f"{table}.")]
    assert names
    own, related = sorted(_records(own), key=lambda row: row["id"]), _records(related)
    assert found["id"].tolist() == [row["id"] for row in own]
    for name in names:
        wanted = expected(own, related, name, **how)
        values = found[name].astype(float).tolist()
        assert values == pytest.approx(wanted, rel=0, abs=0, nan_ok=True), name
