"""Had release 0.2.0 (commit 8ea55f3) write the files beside this one, and its answers for them.

Never run it with later code. To add a file, check the release out into another folder and run:

    PYTHONPATH=that/folder python tests/stored/0.2.0/write.py
"""

import json
import os
import shutil
import tempfile
from pathlib import Path

import sqlimp

HERE = Path(__file__).resolve().parent
CHURN, ORDERS, DELIVERIES = (f"examples/{name}.csv" for name in ("churn", "orders", "deliveries"))
WATCHED = ["day", "price", "payment", "delivery_days", "region"]
SPEND = "spend = price * months"

# For each stored file, a later table and the options with which the release judged it.
CHECKS = {
    "baseline-grouped": (DELIVERIES, {"where": "day = '2024-03-25'"}),
    "baseline-hidden": (ORDERS, {"where": "day >= '2025-03-30'"}),
    "baseline-amount": (CHURN, {"where": "plan = 'basic'"}),
}
MONITORS = {"history-target": ORDERS, "history-hidden": ORDERS, "history-accepted": DELIVERIES}
MODELS = ["tree-derived", "tree-regression", "bins-derived"]


def write_models():
    sqlimp.tree(CHURN, "churned", derive=SPEND, exclude="months", save=HERE / "tree-derived.json")
    sqlimp.tree(
        CHURN, "months", method="regression", max_depth=3, save=HERE / "tree-regression.json"
    )
    sqlimp.bins(CHURN, "churned", derive=SPEND, null="west", save=HERE / "bins-derived.json")


def write_baselines():
    sound = {"where": "day < '2024-03-25'", "group_by": "depot"}
    sqlimp.baseline(DELIVERIES, **sound, output=HERE / "baseline-grouped.json")
    sound = {"where": "day < '2025-03-30'", "columns": WATCHED, "hide_values": True}
    sqlimp.baseline(ORDERS, "returned", **sound, output=HERE / "baseline-hidden.json")
    sqlimp.baseline(CHURN, "months", output=HERE / "baseline-amount.json")


def write_histories():
    for name in MONITORS:
        (HERE / f"{name}.json").unlink(missing_ok=True)
    sound = {"time": "day", "where": "day < '2025-03-30'", "columns": WATCHED}
    sqlimp.monitor(ORDERS, **sound, target="returned", history=HERE / "history-target.json")
    sqlimp.monitor(ORDERS, **sound, hide_values=True, history=HERE / "history-hidden.json")
    accepted = {"time": "day", "history": HERE / "history-accepted.json"}
    sqlimp.monitor(DELIVERIES, **accepted)
    sqlimp.monitor(DELIVERIES, **accepted, accept="2024-03-25")


def alarms(verdicts):
    found = (v for v in verdicts if v.status in ("fail", "warn"))
    return [[v.status, v.rule, v.column, v.group, v.where] for v in found]


def answers():
    found = {}
    for name, (source, options) in CHECKS.items():
        found[name] = alarms(sqlimp.check(source, HERE / f"{name}.json", **options).verdicts)
    with tempfile.TemporaryDirectory() as folder:
        for name, source in MONITORS.items():
            copy = shutil.copy(HERE / f"{name}.json", folder)
            periods = sqlimp.monitor(source, time="day", history=copy).periods
            found[name] = {each.period: alarms(each.verdicts) for each in periods}
    tables = sqlimp.check(rules=HERE / "tables.toml").tables
    found["tables"] = {name: alarms(table.verdicts) for name, table in tables.items()}
    for name in MODELS:
        predicted = sqlimp.predict(HERE / f"{name}.json", CHURN).head(40)
        found[name] = predicted.iloc[:, 8:].to_dict("list")
    return found


if __name__ == "__main__":
    assert sqlimp.__version__ == "0.2.0"
    os.chdir(HERE.parents[2])
    write_models()
    write_baselines()
    write_histories()
    lines = (f"{json.dumps(name)}: {json.dumps(found)}" for name, found in answers().items())
    (HERE / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    for lock in HERE.glob(".*.lock"):
        lock.unlink()
