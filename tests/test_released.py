"""What the release offered and answered still holds. Additions pass; losses and changes fail."""

import json
import math
from collections import Counter
from copy import deepcopy
from fnmatch import fnmatchcase

import pytest
from released import record

# Where the release was wrong: (case, path, the reason in a sentence). Both patterns are globs, and
# a failure prints the case and the path to name. An entry that excuses nothing fails too.
# For example: ("rank-*", "columns/*/flags", "...") or ("select-jmi", "columns/(order)", "...").
_NOISE = "Noise now means a q-value over 0.05, which also judges a number that MDL left uncut."
_FEW_ROWS = "A check on too few rows to tell is skipped, and no longer passes."
EXCEPTIONS: list[tuple[str, str, str]] = [
    ("rank-churn", "columns/autopay/flags", _NOISE),
    ("rank-classes", "columns/months/flags", _NOISE),
    ("rank-pairs", "notes", "Advice no longer names the columns that --top hides."),
    ("select-cmim", "columns/autopay/flags", _NOISE),
    ("select-cmim", "notes", _NOISE),
    ("select-mrmr", "columns/autopay/flags", _NOISE),
    ("select-mrmr", "notes", _NOISE),
    ("tree-*", "version", "Every tree is written in the current version of its format."),
    ("check-fish", "counts/[ps]*", _FEW_ROWS),
    ("check-fish", "verdicts/[nd][ur]*/status", _FEW_ROWS),
    ("check-groups", "counts/[ps]*", _FEW_ROWS),
    ("check-groups", "verdicts/*:euros:*/status", _FEW_ROWS),
]

TOLERANCE = 1e-12
# The items of these lists are matched by these keys, and their order is compared apart.
NAMED_BY = {
    "candidates": ["name"],
    "classes": ["name"],
    "columns": ["name"],
    "groups": ["name"],
    "moved": ["value"],
    "pairs": ["names"],
    "passed_over": ["name"],
    "rows": ["feature"],
    "values": ["value"],
    "verdicts": ["rule", "column", "group"],
}


def recorded(name):
    return json.loads((record.HERE / f"{name}.json").read_text(encoding="utf-8"))


RELEASED = recorded("surface") | recorded("answers")
OBSERVE = record.CASES["surface"] | record.CASES["answers"]


def by_name(items, keys):
    named = {}
    for item in items:
        parts = [item.get(key) for key in keys]
        name = ":".join("+".join(p) if isinstance(p, list) else str(p) for p in parts if p) or "-"
        while name in named:
            name += "'"
        named[name] = item
    return named


def differences(old, new, path=""):
    """Yields the path of each loss or change, and what happened there."""
    key, inside = path.rpartition("/")[2], f"{path}/" if path else ""
    if type(old) is not type(new):  # a count that turns from 4 into 4.0 has changed too
        same = False
    elif isinstance(old, dict):
        for name, value in old.items():
            if name in new:
                yield from differences(value, new[name], inside + name)
            else:
                yield inside + name, "is gone"
        return
    elif isinstance(old, float):
        same = math.isclose(old, new, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    elif not isinstance(old, list):
        same = old == new
    elif key in ("notes", "spellings"):
        same = set(old) <= set(new)
    elif key == "required":
        same = set(new) <= set(old)
    elif key in NAMED_BY and all(isinstance(item, dict) for item in old + new):
        old, new = by_name(old, NAMED_BY[key]), by_name(new, NAMED_BY[key])
        yield from differences(old, new, path)
        if key != "verdicts":  # one more pick or group is another answer
            yield from ((inside + name, "is new") for name in new if name not in old)
        order = [name for name in old if name in new], [name for name in new if name in old]
        yield from differences(*order, inside + "(order)")
        return
    elif len(old) == len(new) and not all(isinstance(item, str) for item in old):
        for position, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{inside}{position}")
        return
    else:
        same = old == new
    if not same:
        yield path, f"was {old!r}, is {new!r}"


def without_added_verdicts(old, new):
    """A check's `counts` may grow by the verdicts that were added, and by no more."""
    if "verdicts" not in old or not {"verdicts", "counts"} <= new.keys():
        return new
    before, now = (by_name(each["verdicts"], NAMED_BY["verdicts"]) for each in (old, new))
    added = Counter(verdict["status"] for name, verdict in now.items() if name not in before)
    return new | {"counts": {status: n - added[status] for status, n in new["counts"].items()}}


def changes(case, new):
    old = RELEASED[case]
    return dict(differences(old, without_added_verdicts(old, new)))


def unexcused(case, found, exceptions):
    patterns = [path for cases, path, _ in exceptions if fnmatchcase(case, cases)]
    return [path for path in found if not any(fnmatchcase(path, each) for each in patterns)]


@pytest.fixture(scope="module")
def changes_in():
    seen = {}

    def find(case):
        if case not in seen:
            seen[case] = changes(case, OBSERVE[case]())
        return seen[case]

    return find


@pytest.mark.parametrize("case", RELEASED | OBSERVE)
def test_the_release_still_holds(changes_in, case):
    found = changes_in(case)
    lines = [f"{case}: {path} {found[path]}" for path in unexcused(case, found, EXCEPTIONS)]
    assert not lines, "\n".join(lines)


@pytest.mark.parametrize(("function", "keywords"), recorded("keywords").items())
def test_each_function_still_takes_its_keywords(function, keywords):
    record.call_with(function, keywords)


def test_each_exception_is_needed(changes_in):
    for cases, pattern, reason in EXCEPTIONS:
        paths = (path for case in RELEASED if fnmatchcase(case, cases) for path in changes_in(case))
        assert any(fnmatchcase(path, pattern) for path in paths), (cases, pattern)
        assert reason.endswith("."), reason


def add_a_verdict(check):
    check["verdicts"].insert(1, check["verdicts"][0] | {"rule": "fresh"})
    check["counts"]["pass"] += 1


@pytest.mark.parametrize(
    ("case", "edit", "paths"),
    [
        ("rank-churn", lambda new: new["columns"][0].update(fresh=1), []),
        ("rank-churn", lambda new: new["notes"].append("More."), []),
        ("check-same", add_a_verdict, []),
        ("flags-rank", lambda new: new.update({"--fresh": {}, "required": []}), []),
        ("rank-churn", lambda new: new["columns"][0].pop("gain"), ["columns/plan/gain"]),
        ("rank-churn", lambda new: new["columns"].pop(0), ["columns/plan"]),
        ("rank-churn", lambda new: new["columns"].reverse(), ["columns/(order)"]),
        ("rank-churn", lambda new: new["columns"][0]["flags"].append("x"), ["columns/plan/flags"]),
        ("rank-churn", lambda new: new["target"].update(row_count=400.0), ["target/row_count"]),
        (
            "rank-churn",
            lambda new: new["target"].update(gini_impurity=0.4278 + 1e-11),
            ["target/gini_impurity"],
        ),
        ("select-cmim", lambda new: new["columns"].append({"name": "x"}), ["columns/x"]),
        ("select-cmim", lambda new: new["notes"].clear(), ["notes"]),
        ("check-same", lambda new: new["verdicts"].pop(0), ["verdicts/rows"]),
        ("flags-rank", lambda new: new.pop("-t"), ["-t"]),
        ("signature-rank", lambda new: new["required"].append("fresh"), ["required"]),
    ],
)
def test_additions_pass_and_losses_and_changes_do_not(case, edit, paths):
    new = deepcopy(RELEASED[case])
    edit(new)
    assert [*changes(case, new)] == paths


def test_an_exception_excuses_only_what_it_names():
    found = ["columns/(order)", "columns/plan/flags", "columns/plan/gain"]
    exceptions = [("rank-*", "columns/(order)", ""), ("rank-*", "columns/*/flags", "")]
    assert unexcused("rank-churn", found, exceptions) == ["columns/plan/gain"]
    assert unexcused("select-jmi", found, exceptions) == found
