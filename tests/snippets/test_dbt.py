"""The dbt package, in real projects: installed on DuckDB, and as one copied file on PostgreSQL."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from awkward import traps
from support import ROOT, assert_snippet_agrees

import sqlimp

PACKAGE = ROOT / "queries" / "dbt"
LEAK = {"label": "y", "measure": "theils_u", "at_most": 0.9}
MODELS = {
    "rows": "SELECT * FROM TRAPS",
    "twice": "SELECT * FROM {{ ref('rows') }} UNION ALL SELECT * FROM {{ ref('rows') }}",
    "scores": "{{ OWNsqlimp_rank(ref('rows'), 'select', group_by='a\"b', categorical=['label']) }}",
    "shop": "SELECT *, TIME '08:00' + id * INTERVAL '1 second' AS clock,"
    " id * INTERVAL '1 second' AS span FROM SHOP",
    "few": "SELECT * FROM {{ ref('shop') }} WHERE id % 40 = 7",
    "shifted": "SELECT x + 1.5 AS x FROM {{ ref('few') }}",
    "inner": "{{ config(materialized='ephemeral') }} SELECT * FROM {{ ref('shop') }} -- all",
    "outer": "{{ config(materialized='ephemeral') }}"
    " WITH own AS (SELECT * FROM {{ ref('inner') }}) SELECT y, x, clock, span FROM own",
    "stored": "{{ config(materialized='table' if target.type == 'duckdb'"
    " else 'materialized_view') }} SELECT y, x, clock, span FROM {{ ref('shop') }}",
    "outer_scores": "{{ OWNsqlimp_rank(ref('outer'), 'y') }}",
    "stored_scores": "{{ OWNsqlimp_rank(ref('stored'), 'y') }}",
}
# By name: the model, the column, the test, its arguments, and whether the data passes.
TESTS = {
    "holds": ("rows", "feature", "gain", {"label": "select", "at_least": 0.1}, True),
    "breaks": ("rows", "feature", "gain", {"label": "select", "at_most": 0.1}, False),
    "steady": ("rows", "feature", "drift", {"to": "ref('twice')", "at_most": 1e-9}, True),
    "random_id": ("shop", "token", "gain", LEAK, True),
    "near_id": ("shop", "nearly", "gain", LEAK | {"group_by": "half"}, True),
    "id_tells_nothing": ("shop", "token", "gain", {"label": "y", "at_least": 0.01}, False),
    "id_is_impure": (
        *("shop", "token", "gain"),
        {"label": "y", "measure": "gini_impurity", "at_least": 0.1},
        True,
    ),
    "leak": ("shop", "copy", "gain", LEAK, False),
    "leak_in_few_rows": ("few", "copy", "gain", LEAK, False),
    "leak_of_many_values": ("shop", "household", "gain", LEAK | {"group_by": "half"}, False),
    "few_sound_rows": ("few", "x", "drift", {"to": "ref('shop')"}, True),
    "few_moved_rows": ("shifted", "x", "drift", {"to": "ref('outer')"}, False),
    "ephemeral": ("outer", "x", "gain", {"label": "y", "at_least": 0.01}, True),
}


def shop(rows=2000):
    random = np.random.default_rng(22)
    y = random.integers(0, 2, rows)
    tokens = [f"t{k}" for k in random.permutation(rows)]
    first, second = np.flatnonzero(y[::2])[:2] * 2
    columns = {"id": range(rows), "y": y, "x": random.normal(y / 2), "token": tokens}
    columns["nearly"] = [tokens[first] if k == second else each for k, each in enumerate(tokens)]
    columns["half"] = [None if k % 2 else "even" for k in range(rows)]
    columns["copy"] = [f"class {each}" for each in y]
    columns["household"] = [f"{k // 16} {each}" for k, each in enumerate(y)]
    columns["zip"] = [f"z{each}" for each in random.zipf(1.3, rows) % 300 + y]
    return pa.table(columns)


@dataclass
class Project:
    folder: Path
    database: object

    def write(self, relative, content):
        (self.folder / relative).parent.mkdir(exist_ok=True)
        text = content if isinstance(content, str) else json.dumps(content)
        (self.folder / relative).write_text(text)

    def run(self, *arguments):
        """The status of each node, by its name."""
        command = ["dbt", "--no-send-anonymous-usage-stats", *arguments]
        environment = os.environ | {"DO_NOT_TRACK": "1", "DBT_USE_COLORS": "false"}
        done = subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout
        path = self.folder / "target" / "run_results.json"
        results = json.loads(path.read_text())["results"] if path.exists() else []
        return {each["unique_id"].split(".")[2]: each["status"] for each in results}

    def rows(self, model):
        if self.database.dialect == "postgres":
            return self.database.rows(f"SELECT * FROM dbt.{model}")
        with duckdb.connect(self.folder / "shop.duckdb") as connection:
            return connection.sql(f"FROM dbt.{model}").to_arrow_table().to_pylist()

    def install(self):
        origin = self.folder / "origin.git"
        shutil.copytree(PACKAGE, origin / "queries" / "dbt")
        author = "-c user.name=sqlimp -c user.email=tests@example.invalid"
        for command in ("init -b main", "add .", f"{author} commit -m package"):
            subprocess.run(["git", *command.split()], cwd=origin, check=True, capture_output=True)
        package = {"git": origin.as_uri(), "subdirectory": "queries/dbt", "revision": "main"}
        self.write("packages.yml", {"packages": [package]})
        self.run("deps")


def schema(prefix):
    models = {}
    for name, (model, column, kind, arguments, _) in TESTS.items():
        test = {"name": name, "arguments": arguments | {"column_name": column}}
        models.setdefault(model, []).append({f"{prefix}sqlimp_{kind}": test})
    return {"version": 2, "models": [{"name": n, "data_tests": own} for n, own in models.items()]}


@pytest.fixture(params=["duckdb", "postgres"])
def project(request, databases, tmp_path):
    shutil.which("dbt") or pytest.skip("dbt is not installed")
    database = databases(request.param)
    project, is_installed = Project(tmp_path, database), request.param == "duckdb"
    names = [database.load(each) for each in (traps(), shop())]
    if request.param == "duckdb":  # dbt may bring another DuckDB, whose files differ
        output = {"type": "duckdb", "path": str(tmp_path / "shop.duckdb")}
        names = [f"'{database.folder / name}.parquet'" for name in names]
    else:
        with database.connect() as owner:
            output = {"type": "postgres", "host": owner.info.host, "port": owner.info.port}
        output |= {"user": "owner", "password": "", "dbname": "postgres"}
    outputs = {"it": output | {"schema": "dbt"}}
    project.write("profiles.yml", {"shop": {"target": "it", "outputs": outputs}})
    # Tests only warn here, since a failed one stops the build.
    about = {"name": "shop", "profile": "shop", "data_tests": {"+severity": "warn"}}
    project.write("dbt_project.yml", about)
    if is_installed:
        project.install()
    else:
        project.write("macros/sqlimp.sql", (PACKAGE / "macros" / "sqlimp.sql").read_text())
    prefix = "sqlimp." if is_installed else ""
    project.write("models/schema.yml", schema(prefix))
    column = "sqlimp_rank(ref('shop'), 'y', 'half', ['zip'], with_chance=true)"
    for name, text in (MODELS | {"chance": f"{{{{ OWN{column} }}}}"}).items():
        text = text.replace("TRAPS", names[0]).replace("SHOP", names[1]).replace("OWN", prefix)
        project.write(f"models/{name}.sql", text)
    yield project
    database.rows("DROP SCHEMA IF EXISTS dbt CASCADE")


def test_dbt_compiles_builds_and_tests_a_new_project(project):
    if project.database.dialect == "postgres":  # where a subquery has an alias of dbt's own
        assert set(project.run("compile").values()) == {"success"}
        assert set(project.run("build", "--empty").values()) == {"success", "pass"}
    verdicts = project.run("build", "--full-refresh")
    assert {name: verdicts[name] == "pass" for name in TESTS} == {
        name: passes for name, (*_, passes) in TESTS.items()
    }

    options = {"bins": "quantile:10", "categorical": "label", "exclude": 'a"b'}
    expected = sqlimp.rank(traps(), "select", where='"a""b"', **options)
    assert_snippet_agrees([row for row in project.rows("scores") if row.pop('a"b')], expected)

    # A time of day and a duration are binned as the number that they are made from.
    table = shop()
    numbers = table.select(["y", "x"]).append_column("clock", table["id"])
    expected = sqlimp.rank(numbers.append_column("span", table["id"]), "y", bins="quantile:10")
    for model in ("outer_scores", "stored_scores"):
        assert_snippet_agrees(project.rows(model), expected)

    [even] = (row for row in project.rows("chance") if row["g0"])
    adjusted = sqlimp.rank(table, "y", columns="zip", where="half = 'even'")["zip"].adjusted_gain
    assert even["gain"] * even["floor_share"] == pytest.approx(adjusted, abs=1e-3)
    assert even["gain"] > adjusted + 0.1
