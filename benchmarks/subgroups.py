"""Times `segments` beside pysubgroup on `mixed`, and scores what each finds on new rows."""

import argparse
import json
import math
import os
import subprocess
import sys
from pathlib import Path

import duckdb

HERE = Path(__file__).parent
UNUSED = ["order_id", "created_at", "customer"]
MILLION = 1_000_000


def table(folder: Path, rows: int, seed: int = 0) -> Path:
    """Made in a process of its own, since a child's peak memory starts from its parent's."""
    path = folder / f"mixed-{rows}-seed{seed}.parquet"
    if not path.exists():
        arguments = [path, "mixed", str(rows), f"--seed={seed}"]
        subprocess.run([sys.executable, HERE / "generate.py", *arguments], check=True)
    return path


def measured(*command: str | Path) -> tuple[str, str]:
    """What it prints, and its processor time and peak memory as two cells."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed.")
    return printed, f"{usage.ru_utime + usage.ru_stime:.1f} s | {usage.ru_maxrss / 1000:,.0f} MB"


def sqlimp(command: str, path: Path, *options: str) -> tuple[dict, str]:
    arguments = [command, path, "--target=label", "--format=json", *options]
    printed, cost = measured(sys.executable, "-m", "sqlimp", *arguments)
    return json.loads(printed), cost


def quality(path: Path, wheres: list[str]) -> float:
    """What pysubgroup maximises: the root of the rows, times how far their rate is above all."""
    rows, rate = duckdb.read_parquet(str(path)), "avg((label = 'class_1')::INT)"
    inside = rows.filter(" OR ".join(f"({each})" for each in wheres))
    count, own = inside.aggregate(f"count(*), {rate}").fetchall()[0]
    return math.sqrt(count) * (own - rows.aggregate(rate).fetchall()[0][0])


def race(folder: Path, interpreter: str) -> None:
    path, held_out = table(folder, MILLION), table(folder, MILLION, seed=1)
    found, ours = sqlimp("segments", path, "--exclude", ",".join(UNUSED))
    printed, theirs = measured(interpreter, HERE / "peers/segments_pysubgroup.py", path, *UNUSED)
    print("| | Processor time | Memory | Best segment | All five |\n|---|---:|---:|---:|---:|")
    for name, cost, wheres in (
        ("sqlimp", ours, [each["where"] for each in found["segments"]]),
        ("pysubgroup", theirs, printed.splitlines()),
    ):
        best, every = quality(held_out, wheres[:1]), quality(held_out, wheres)
        print(f"| {name} | {cost} | {best:.1f} | {every:.1f} |")


def at_scale(folder: Path) -> None:
    path = table(folder, 10 * MILLION)
    print("| | Processor time | Memory | Scans |\n|---|---:|---:|---:|")
    halves = "--before=month(created_at) <= 6", "--after=month(created_at) > 6"
    for command, *options in (["rank"], ["segments"], ["compare", *halves]):
        found, cost = sqlimp(command, path, *options)
        print(f"| `{command}` | {cost} | {found['scans']} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="it keeps the tables")
    parser.add_argument("--peer", help="the Python that has pysubgroup; else ten million rows")
    given = parser.parse_args()
    if given.peer:
        race(given.folder, given.peer)
    else:
        at_scale(given.folder)
