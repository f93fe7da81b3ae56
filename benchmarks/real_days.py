"""How often `monitor` fails untouched days of real tables, and how often it names a fault."""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas
from daily_tables import TABLES, Table
from faults import ROWS

import sqlimp


def failed_columns(period: object) -> set[str]:
    return {v.column or ROWS for v in period.verdicts if v.status == "fail"}


def planted(table: Table, days: int, folder: Path) -> Iterator[list[bool]]:
    """Each fault is one night's file, after the untouched days before it."""
    rows, time, target, faults = table
    dates = rows[time].dt.normalize()
    history, trial = folder / "nightly.json", folder / "trial.json"
    sixth = (dates.max() - dates.min()).days // 6
    offsets = np.linspace(sixth, 6 * sixth, days, endpoint=False).astype(int)
    for offset in dates.min() + pandas.to_timedelta(offsets, "D"):
        date = dates[dates >= offset].min()
        sqlimp.monitor(rows[dates < date], time=time, history=history, target=target)
        day, found = rows[dates == date].reset_index(drop=True), []
        for damage, right in faults.values():
            shutil.copy(history, trial)
            [period] = sqlimp.monitor(damage(day), period=date, history=trial).periods
            found.append(bool(failed_columns(period) & right))
        yield found


def report(name: str, table: Table, days: int) -> None:
    """Prints a row of the table. Each failed day and each fault goes to standard error."""
    with tempfile.TemporaryDirectory() as folder:
        history = Path(folder) / "year.json"
        year = sqlimp.monitor(table.rows, time=table.time, history=history, target=table.target)
        megabytes = history.stat().st_size / 1e6
        caught = np.array([*planted(table, days, Path(folder))] if days else [])
    periods = [each for each in year.periods[14:] if each.row_count]
    failed = [each for each in periods if not each.passed]
    warned = sum(any(v.status == "warn" for v in each.verdicts) for each in periods)
    for each in failed:
        alarms = [f"{v.rule} {v.column or ROWS}" for v in each.verdicts if v.status == "fail"]
        print(f"{each.period}: {', '.join(alarms)}", file=sys.stderr)
    for fault, found in zip(table.faults, caught.T, strict=bool(days)):
        print(f"{fault}: {found.sum()} of {len(found)}", file=sys.stderr)
    named = f"{caught.mean():.1%} of {caught.size}" if days else "–"
    cells = [name, len(periods), len(failed), warned, named, f"{megabytes:.1f} MB"]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=TABLES)
    parser.add_argument("--days", type=int, default=30, help="on how many days to plant each fault")
    parser.add_argument("--data", type=Path, default=".", help="the folder with the tables' files")
    arguments = parser.parse_args()
    print("| Table | Untouched days | That fail | That warn | Faults named | History file |")
    print("|---|---:|---:|---:|---:|---:|")
    for each in arguments.tables:
        report(each, TABLES[each](arguments.data), arguments.days)
