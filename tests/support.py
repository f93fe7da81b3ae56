"""Paths, and ways to run the product, that many tests share."""

import hashlib
import json
import pickle
import re
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest
from forked import CAN_FORK, run_forked

import sqlimp

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples"
FISH = EXAMPLES / "fish.csv"
REFERENCE = ROOT.parent / "shared" / "reference"
REFERENCE_SETS = (  # noqa: SIM905
    "adult bank breast-cancer contact-lenses credit-g diabetes glass hypothyroid ionosphere iris"
    " labor letter mushroom segment soybean titanic3 vote watermelon3 weather.nominal"
    " weather.numeric"
).split()
SQLIMP = [sys.executable, "-m", "sqlimp"]
_RESULTS = {}


def reference(relative):
    if not REFERENCE.is_dir():
        pytest.skip("the reference data is not in ../shared/reference")
    return REFERENCE / relative


def reference_set(name):
    """The file, Weka's answers, and the options that read the file as Weka did."""
    expected = json.loads(reference(f"expected/{name}.json").read_text(encoding="utf-8"))
    options = {"exclude": expected["skipped"], "categorical": expected["looks_numeric_but_nominal"]}
    return reference(expected["file"]), expected, options


def run(*arguments, cwd=ROOT, **more):
    """A process is started afresh only where `more` gives it other surroundings."""
    if CAN_FORK and not more:
        return run_forked([*map(str, arguments)], cwd)
    command = [*SQLIMP, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", cwd=cwd, **more)


def refusal(*arguments, **more):
    """The one line with which the command turns bad input down."""
    done = run(*arguments, **more)
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    [line] = done.stderr.splitlines()
    assert "Unexpected" not in line
    return line


def once(function, *arguments, **options):
    """Equal calls share one result, as when each engine is compared with it. Do not change it."""
    key = hashlib.sha256(pickle.dumps((function, arguments, options))).digest()
    if key not in _RESULTS:
        _RESULTS[key] = function(*arguments, **options)
    return _RESULTS[key]


def ranked(data, **options):
    return sqlimp.rank(pa.table(data), "y", **options)


def names(ranking):
    return [column.name for column in ranking]


def assert_same_scores(found, expected, tolerance=1e-12):
    assert found.target.row_count == expected.target.row_count
    assert [column.name for column in found] == [column.name for column in expected]
    for own, other in zip(found, expected, strict=True):
        for field, value in vars(other).items():
            assert getattr(own, field) == pytest.approx(value, abs=tolerance), (own.name, field)


def assert_snippet_agrees(rows, ranking):
    """`rows` are a snippet's, as dicts."""
    assert sorted(row["feature"] for row in rows) == sorted(column.name for column in ranking)
    for row in rows:
        score = ranking[row["feature"]]
        assert len(row) >= 13  # an amount adds its variance
        for measure in row.keys() - {"feature"}:
            assert row[measure] == pytest.approx(getattr(score, measure), abs=1e-9), (
                score,
                measure,
            )
    if not any("known rows only" in note for note in ranking.notes):
        order = [ranking[row["feature"]] for row in rows]
        places = [(c.distinct_values < 2, -round(c.adjusted_gini_gain, 9)) for c in order]
        assert places == sorted(places)


def scans_of(table, shown):
    """The statements from --show-sql that read the table's rows."""
    naming = (each for each in shown.split(";\n") if f'"{table}"' in each)
    return [each for each in naming if not re.search("LIMIT 0|DESCRIBE|EXPLAIN", each)]
