"""Lists the names that sqlimp offers. As a script, it records those that a release's manual shows.

`names.json` came from release 0.2.0, commit 8ea55f3. Never record from unreleased code. Check the
release out into another folder and run:

    PYTHONPATH=that/folder python tests/released/record.py
"""

import inspect
import json
import re
import tempfile
from pathlib import Path

import typer

import sqlimp
from sqlimp.cli.app import app_for

HERE = Path(__file__).resolve().parent
EXAMPLES, STORED = HERE.parents[1] / "examples", HERE.parent / "stored"
FISH, CHURN = EXAMPLES / "fish.csv", EXAMPLES / "churn.csv"
NOT_FOR_USERS = ("architecture.md", "benchmark.md")
PROTOCOLS = ("__iter__", "__len__", "__getitem__", "__contains__")
# Keys that are a table's own words, and stored forms, which may change with the version they carry.
NOT_PROMISED = r".*\.(yes|no)|Tree\.(importance|root|columns)\..*|Baseline\..*"


def monitor(**options):
    with tempfile.TemporaryDirectory() as folder:
        given = {"time": "day", "history": Path(folder) / "history.json"}
        return sqlimp.monitor(EXAMPLES / "deliveries.csv", **options | given)


def exclusive_or():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        path.write_text("a,b,y\n" + "p,p,p\np,q,q\nq,p,q\nq,q,p\n" * 25)
        return sqlimp.rank(path, "y", pairs=True)


# For each function, a call that succeeds.
CALLS = {
    "rank": lambda **options: sqlimp.rank(FISH, "is_fish", **options),
    "select": lambda **options: sqlimp.select(FISH, "is_fish", **options),
    "explain": lambda **options: sqlimp.explain(FISH, "is_fish", "gills", **options),
    "profile": lambda **options: sqlimp.profile(FISH, **options),
    "to_sql": lambda **options: sqlimp.to_sql(FISH, "is_fish", **options),
    "tree": lambda **options: sqlimp.tree(FISH, "is_fish", **options),
    "bins": lambda **options: sqlimp.bins(CHURN, "churned", **options),
    "predict": lambda **options: sqlimp.predict(STORED / "tree-1.json", FISH, **options),
    "baseline": lambda **options: sqlimp.baseline(FISH, "is_fish", **options),
    "check": lambda **options: sqlimp.check(FISH, STORED / "baseline-1.json", **options),
    "monitor": monitor,
}
# Results in which every list has something to look into.
RESULTS = {
    "Ranking": lambda: sqlimp.rank(CHURN, "churned", columns="plan", group_by="autopay"),
    "Ranking with pairs": exclusive_or,
    "Selection": lambda: sqlimp.select(CHURN, "churned", 2),
    "Explanation": lambda: sqlimp.explain(CHURN, "churned", "plan"),
    "Profile": CALLS["profile"],
    "Tree": lambda: sqlimp.tree(CHURN, "churned", max_depth=1, holdout=0.25, steps=True),
    "Binning": CALLS["bins"],
    "Baseline": CALLS["baseline"],
    "Check": lambda: sqlimp.check(
        EXAMPLES / "tuesday.csv", STORED / "monday-hidden-baseline-1.json"
    ),
    "Check of several tables": lambda: sqlimp.check(rules=STORED / "0.2.0" / "tables.toml"),
    "Monitor": monitor,
}


def flags():
    """By command. A flag that takes a value ends in `=`."""
    program = typer.main.get_command(app_for())
    return {
        name: [
            spelling if each.is_flag else f"{spelling}="
            for each in command.params
            if each.param_type_name == "option"
            for spelling in each.opts
        ]
        for name, command in ({"sqlimp": program} | program.commands).items()
    }


def parameters(function, kind):
    return [p.name for p in inspect.signature(function).parameters.values() if p.kind is kind]


def positional(function):
    return parameters(function, inspect.Parameter.POSITIONAL_OR_KEYWORD)


def keyword_only(function):
    return parameters(function, inspect.Parameter.KEYWORD_ONLY)


def json_keys(data):
    """Each key as its path, such as `columns.gain`."""
    if isinstance(data, list):
        return {path for item in data for path in json_keys(item)}
    if not isinstance(data, dict):
        return set()
    return {*data, *(f"{key}.{path}" for key, own in data.items() for path in json_keys(own))}


def has_attribute(value, path):
    """Whether the path leads anywhere. In a list, any item will do."""
    if isinstance(value, list | tuple):
        return any(has_attribute(item, path) for item in value)
    name, _, rest = path.partition(".")
    return hasattr(value, name) and (not rest or has_attribute(getattr(value, name), rest))


def _shared_options(function):
    """The keywords that it takes through `**options`, found by trying each."""
    commands = typer.main.get_command(app_for()).commands.values()
    candidates = {each.name for command in commands for each in command.params}
    accepted = []
    for keyword in sorted(
        candidates - inspect.signature(getattr(sqlimp, function)).parameters.keys()
    ):
        try:
            CALLS[function](**{keyword: None})
        except sqlimp.SqlimpError as error:
            if "No option" not in str(error):
                raise
        else:
            accepted.append(keyword)
    return accepted


def _words_of_the_manual():
    """Those that it sets as code."""
    root = Path(sqlimp.__file__).parents[1]
    pages = [root / "README.md", *root.glob("docs/*.md")]
    text = "\n".join(page.read_text("utf-8") for page in pages if page.name not in NOT_FOR_USERS)
    return set(re.findall(r"\w+", " ".join(re.findall(r"```.*?```|`[^`]+`", text, re.S))))


def _names():
    words = _words_of_the_manual()

    def shown(paths):
        return sorted(path for path in paths if words.issuperset(path.split(".")))

    names = {"public": {"sqlimp": sqlimp.__all__}, "flags": flags()}
    functions = {name: getattr(sqlimp, name) for name in CALLS}
    names["positional"] = {name: positional(each) for name, each in functions.items()}
    names["keywords"] = {name: keyword_only(each) for name, each in functions.items()}
    names["shared options"] = {name: _shared_options(name) for name in CALLS}
    for name, make in RESULTS.items():
        result = make()
        keys = shown(json_keys(result.to_dict()))
        keys = {key for key in keys if not re.fullmatch(NOT_PROMISED, f"{name}.{key}")}
        paths = {*shown(dir(result)), *keys, *PROTOCOLS}
        attributes = {path for path in paths if has_attribute(result, path)}
        for kind, own in {
            "JSON keys and attributes": keys & attributes,
            "only JSON keys": keys - attributes,
            "only attributes": attributes - keys,
        }.items():
            names.setdefault(kind, {})[name] = sorted(own)
    return names


if __name__ == "__main__":
    lines = {
        kind: {owner: " ".join(own) for owner, own in by_owner.items() if own}
        for kind, by_owner in _names().items()
    }
    (HERE / "names.json").write_text(json.dumps(lines, indent=1) + "\n", encoding="utf-8")
