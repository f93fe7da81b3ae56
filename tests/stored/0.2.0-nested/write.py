"""Release 0.2.0 ran this to write the files beside it, from tables with nested columns."""

import json
import shutil
import tempfile
from pathlib import Path

import pyarrow.json

import sqlimp

FOLDER = Path(__file__).parent
TICKETS = FOLDER.parents[2] / "examples" / "tickets.jsonl"
DERIVE = ["os = device.os", "tagged = len(tags)"]


def write():
    table = pyarrow.json.read_json(TICKETS)
    options = {"derive": DERIVE, "exclude": "note"}
    sqlimp.tree(table, "escalated", method="cart", save=FOLDER / "tree.json", **options)
    sqlimp.baseline(table, "escalated", output=FOLDER / "baseline.json", **options)
    sqlimp.monitor(TICKETS, history=FOLDER / "history.json", period="2024-01-01")


def answers():
    table = pyarrow.json.read_json(TICKETS)
    found = {}
    for name, source in {"arrow": table, "pandas": table.to_pandas()}.items():
        rows = sqlimp.predict(FOLDER / "tree.json", source)
        check = sqlimp.check(source, FOLDER / "baseline.json")
        found[name] = [[*rows], "".join(each[0] for each in rows.prediction), *judged(check)]
    with tempfile.TemporaryDirectory() as folder:
        history = shutil.copy(FOLDER / "history.json", folder)
        night = sqlimp.monitor(TICKETS, history=history, period="2024-01-02")
    return found | {"history": judged(night.periods[-1])}


def judged(result):
    return [result.passed, sorted({each.column for each in result.verdicts if each.column})]


if __name__ == "__main__":
    write()
    (FOLDER / "answers.json").write_text(json.dumps(answers()) + "\n")
