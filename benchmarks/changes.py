"""Runs `compare` beside wise-pizza, on changes in the rows that have two given values."""

import argparse
import json
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas
from planted import Random, compared, lift, matches, outcome, real_table
from subgroups import HERE, measured


def in_categories(name: str) -> pandas.DataFrame:
    """wise-pizza takes no numbers, so both tools get their quartiles."""
    table = real_table(name)
    numbers = table.select_dtypes("number")
    quartiles = numbers.apply(pandas.qcut, q=4, labels=False, duplicates="drop")
    return table.assign(**("q" + quartiles.astype(str))).astype(str)


def two_values(table: pandas.DataFrame, random: Random) -> np.ndarray:
    while True:
        columns = table[random.choice(table.columns, 2, replace=False)]
        tests = (columns == columns.iloc[random.integers(len(table))]).to_numpy()
        rows = tests.all(axis=1)
        if 0.02 <= rows.mean() <= 0.2 and tests.sum(axis=0).min() >= 1.3 * rows.sum():
            return rows


def report(interpreter: str, trials: int, folder: Path) -> None:
    table, planted, ours, seconds = in_categories("diamonds"), [], [], 0.0
    paths = [folder / f"{seed}.parquet" for seed in range(trials)]
    for seed, path in enumerate(paths):
        random = np.random.default_rng(seed)
        planted.append(two_values(table, random))
        later = random.random(len(table)) < 0.5
        y = outcome("mean", 2 * lift(planted[-1]) * later, random)
        table.assign(y=y, later=later).to_parquet(path)
        started = time.process_time()
        ours.append([each.where for each in compared(table, y, later)])
        seconds += time.process_time() - started
    printed, cost = measured(interpreter, HERE / "peers/compare_wise_pizza.py", *paths)
    print(f"Processor time: {seconds:.1f} s, against wise-pizza's whole process: {cost}")
    for name, found in (("sqlimp", ours), ("wise-pizza", json.loads(printed))):
        hits = [
            [matches(table, x, rows) for x in own] for own, rows in zip(found, planted, strict=True)
        ]
        first, among = sum(any(each[:1]) for each in hits), sum(map(any, hits))
        print(f"{name}: first in {first}, listed in {among}, {sum(map(len, hits)) - among} others")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", help="the Python that has wise-pizza")
    parser.add_argument("--trials", type=int, default=6)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        report(given.peer, given.trials, Path(scratch))
