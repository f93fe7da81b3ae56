"""Importing this does the work that each command would otherwise do at its start.

That includes opening DuckDB, which is left as the spare.
"""

import gc
import pkgutil
from importlib import import_module
from pathlib import Path

import typer

import sqlimp
from sqlimp.cli.app import app_for

FISH = Path(__file__).parent.parent / "examples" / "fish.csv"
# Some of their modules import large libraries, which would make every fork slower.
LEFT_OUT = {"sqlimp.__main__", "sqlimp.engines", "sqlimp.sources", "sqlimp.sklearn"}


def import_all(package):
    for each in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        if each.name not in LEFT_OUT:
            module = import_module(each.name)
            if each.ispkg:
                import_all(module)


import_all(sqlimp)
typer.main.get_command(app_for("rank"))
sqlimp.rank(FISH, "is_fish", where="true").render("html")
sqlimp.tree(FISH, "is_fish").render()
gc.freeze()
