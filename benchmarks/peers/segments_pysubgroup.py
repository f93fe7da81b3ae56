"""Prints the five best subgroups of pysubgroup's beam search as SQL, one on each line."""

import math
import sys

import pandas
import pysubgroup


def sql(selector) -> str:
    name = selector.attribute_name
    if isinstance(selector, pysubgroup.IntervalSelector):
        ends = ((">=", selector.lower_bound), ("<", selector.upper_bound))
        return " AND ".join(f"{name} {sign} {end}" for sign, end in ends if math.isfinite(end))
    value = selector.attribute_value
    return f"{name} IS NULL" if pandas.isna(value) else f"{name} = '{value}'"


if __name__ == "__main__":
    path, *unused = sys.argv[1:]
    table = pandas.read_parquet(path).drop(columns=unused)
    table["label"] = table["label"] == "class_1"
    selectors = pysubgroup.create_selectors(table, 10, intervals_only=False, ignore=["label"])
    target, quality = pysubgroup.BinaryTarget("label", True), pysubgroup.StandardQF(0.5)
    task = pysubgroup.SubgroupDiscoveryTask(
        table, target, selectors, quality, result_set_size=5, depth=3
    )
    for _, subgroup in pysubgroup.BeamSearch().execute(task).to_descriptions():
        print(" AND ".join(map(sql, subgroup.selectors)))
