import ast
import shutil
import subprocess
import sys
import zipfile
from graphlib import CycleError, TopologicalSorter

import pytest
from support import FISH, ROOT, run

import sqlimp

# A module may import from its own part of the package, and from those on later lines.
LAYERS = [
    {"__init__", "__main__"},
    {"cli"},
    {"prediction", "sklearn"},
    {
        "ranking",
        "selection",
        "explanation",
        "segmentation",
        "profiles",
        "snippets",
        "trees",
        "scorecards",
        "quality",
    },
    {"models", "findings"},
    {"session"},
    {"search", "joins"},
    {"scoring", "grouping", "words"},
    {"counting"},
    {"dataset"},
    {"sources"},
    {"engines", "stats"},
    {"sql", "output"},
    {"common"},
]


@pytest.fixture(scope="module")
def imports():
    """For each module, those that it imports: also inside functions, and for types alone."""
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in (ROOT / "sqlimp").rglob("*.py")
    }
    return {module: {*imported_by(path, paths)} & paths.keys() for module, path in paths.items()}


def imported_by(path, modules):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            for each in node.names:
                inner = f"{node.module}.{each.name}"
                yield inner if inner in modules else node.module


def part_of(module):
    return module.split(".")[1] if "." in module else "__init__"


def test_imports_point_one_way(imports):
    depth = {part: level for level, parts in enumerate(LAYERS) for part in parts}
    for module, imported in imports.items():
        own = part_of(module)
        # The package itself only lists the public names, and loads each when it is used.
        for part in {*map(part_of, imported)} - {own, "__init__"}:
            assert depth[part] > depth[own], f"{module} imports {part}"


def test_no_files_import_each_other(imports):
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        pytest.fail(" is imported by ".join(error.args[1]))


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
