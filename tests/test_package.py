import ast
import shutil
import subprocess
import sys
import zipfile

import pytest
from support import FISH, ROOT, run

import sqlimp

# A module may import from its own part of the package, and from those on later lines.
LAYERS = [
    {"__init__", "__main__"},
    {"cli"},
    {"monitoring", "prediction", "sklearn"},
    {
        "ranking",
        "selection",
        "explanation",
        "profiles",
        "snippets",
        "trees",
        "scorecards",
        "checks",
    },
    {"models"},
    {"session"},
    {"scoring"},
    {"counting"},
    {"dataset"},
    {"sources"},
    {"engines", "stats"},
    {"sql", "output"},
    {"common"},
]


def test_imports_point_one_way():
    depth = {part: level for level, parts in enumerate(LAYERS) for part in parts}
    for path in (ROOT / "sqlimp").rglob("*.py"):
        own = path.relative_to(ROOT / "sqlimp").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("sqlimp"):
                for part in node.module.split(".")[1:2] or [each.name for each in node.names]:
                    assert part == own or depth[part] > depth[own], f"{path} imports {part}"


def test_the_public_names_load():
    assert [getattr(sqlimp, name).__name__ for name in sqlimp.__all__] == sqlimp.__all__
    assert run("--version").stdout == f"sqlimp {sqlimp.__version__}\n"


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"duckdb", "sqlglot", "numpy"}),
        (["rank", FISH, "-t", "is_fish"], {"pandas", "polars", "pyarrow", "sqlglot"}),
    ],
)
def test_only_what_is_needed_is_imported(arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "sqlimp", *arguments]
    log = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stderr
    assert not unwanted & {line.rpartition("|")[2].strip() for line in log.splitlines()}


def test_a_wheel_runs_outside_the_checkout(tmp_path):
    from hatchling.builders.wheel import WheelBuilder

    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
    shutil.copy(FISH, tmp_path)
    assert (tmp_path / "sqlimp" / "py.typed").exists()
    script = "import sqlimp; print(sqlimp.__file__, sqlimp.rank('fish.csv', 'is_fish')[0].name)"
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.split() == [str(tmp_path / "sqlimp" / "__init__.py"), "gills"]


def test_results_are_indexed_by_position_and_name():
    for result in (sqlimp.rank(FISH, "is_fish"), sqlimp.select(FISH, "is_fish")):
        assert result[0] is result["gills"] is next(iter(result))
        assert ("fins" in result, result[0] in result, "scales" in result) == (True, True, False)
    with pytest.raises(sqlimp.SqlimpError, match=r"Choose from: table.*mermaid"):
        sqlimp.tree(FISH, "is_fish").render("yaml")
