"""For each Parquet file, prints the five segments by which wise-pizza explains a change, as SQL."""

import contextlib
import json
import sys

import pandas
import wise_pizza


def segments(path: str) -> list[str]:
    table = pandas.read_parquet(path)
    columns = [name for name in table if name not in ("y", "later")]
    sides = (
        side.groupby(columns)["y"].agg(total="sum", rows="size").reset_index()
        for _, side in table.groupby("later")
    )
    with contextlib.redirect_stdout(sys.stderr):
        found = wise_pizza.explain_changes_in_average(
            *sides, columns, "total", "rows", max_segments=5
        )
    tests = (each["segment"].items() for each in found.segments)
    return [" AND ".join(f"\"{name}\" = '{value}'" for name, value in own) for own in tests]


if __name__ == "__main__":
    print(json.dumps([*map(segments, sys.argv[1:])]))
