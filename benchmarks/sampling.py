"""How much time `--sample` saves, and whether its p-values and intervals hold on sorted tables."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import sqlimp

NOISE_COLUMNS = 20


def timed(path: Path, *options: str) -> tuple[float, dict]:
    command = [sys.executable, "-m", "sqlimp", "rank", path, "-t", "label", "--format=json"]
    started = time.perf_counter()
    done = subprocess.run([*command, *options], capture_output=True, check=True)
    return time.perf_counter() - started, json.loads(done.stdout)


def speed(path: Path, rows: int) -> None:
    (whole, full), (quick, sample) = timed(path), timed(path, f"--sample={rows}")
    tops = [[column["name"] for column in each["columns"][:5]] for each in (full, sample)]
    print(f"{path.name}: {whole:.1f} s in full, {quick:.1f} s by {sample['sample']['by']},")
    print(f"  which is {whole / quick:.1f} times as fast. The same top five: {tops[0] == tops[1]}.")


def sorted_table(random: np.random.Generator, rows: int, order: str) -> pa.Table:
    """The label's rate drifts from 10% to 30%, and one column goes with it."""
    day = np.sort(random.integers(0, 365, rows))
    label = random.random(rows) < 0.1 + 0.2 * day / 365
    columns = {f"noise{k}": random.integers(0, 5, rows) for k in range(NOISE_COLUMNS)}
    columns["real"] = random.random(rows) < np.where(label, 0.6, 0.4)
    table = pa.table({"time": np.datetime64("2024-01-01") + day, **columns, "label": label})
    return table.sort_by(order)


def honesty(order: str, trials: int, rows: int = 100_000) -> None:
    covered, small = [], []
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(trials):
            path = Path(folder, f"{seed}.parquet")
            pq.write_table(sorted_table(np.random.default_rng(seed), rows, order), path)
            truth = sqlimp.rank(path, "label", columns="real")["real"].explained
            sample = sqlimp.rank(path, "label", sample=rows // 20)
            covered.append(sample["real"].explained_low <= truth <= sample["real"].explained_high)
            small += [sample[f"noise{k}"].p_value < 0.05 for k in range(NOISE_COLUMNS)]
    print(f"Sorted by {order}: {np.mean(covered):.0%} of {trials} intervals hold the whole table's")
    print(f"  figure, and {np.mean(small):.1%} of the noise columns have p below 0.05.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", type=Path, help="made by generate.py, to be timed")
    parser.add_argument("--rows", type=int, default=1_000_000, help="of the timed sample")
    parser.add_argument("--trials", type=int, default=60, help="for each sorted table")
    given = parser.parse_args()
    for path in given.tables:
        speed(path, given.rows)
    for order in ("label", "time") if given.trials else ():
        honesty(order, given.trials)


if __name__ == "__main__":
    main()
