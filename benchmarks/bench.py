"""What a suite works with: the tables, the peers that are installed, and the Markdown."""

import math
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from timing import Command, Timing, race

HERE = Path(__file__).resolve().parent


class Peer(NamedTuple):
    heading: str
    script: str  # in peers/, with its first arguments; none for another version of sqlimp
    packages: str


PEERS = {
    "duckdb": Peer("DuckDB SQL by hand", "rank_duckdb.py", "duckdb"),
    "polars": Peer("Polars", "rank_polars.py", "polars"),
    "pandas": Peer("pandas + scikit-learn", "rank_pandas.py", "pandas sklearn"),
    "f_classif": Peer("pandas + `f_classif`", "rank_f_classif.py", "pandas sklearn"),
    "frame": Peer("pandas + scikit-learn", "rank_frame.py pandas", "pandas sklearn"),
    "release": Peer("An earlier release", "", "sqlimp"),
    "praznik": Peer("praznik", "praznik.R", "praznik nanoparquet"),
    "khiops": Peer("Khiops", "rank_khiops.py", "khiops"),
    "ntile": Peer("By hand, `ntile`", "rank_database.py ntile", "sqlite3"),
    "quantiles": Peer("By hand, quantiles", "rank_database.py quantiles", "sqlite3"),
    "pull": Peer("Pulled into pandas", "rank_database.py pull", "pandas sklearn"),
    "lightgbm": Peer("LightGBM", "tree_lightgbm.py", "pandas lightgbm"),
    "sklearn": Peer("scikit-learn", "tree_sklearn.py", "pandas sklearn"),
    "optbinning": Peer("optbinning", "bins_optbinning.py", "optbinning pyarrow"),
}


@cache
def launcher(name: str, interpreter: str | None) -> Command | None:
    """The start of a peer's command, or None, with a line on standard error, if it is missing."""
    if not PEERS[name].script:
        if not interpreter:
            print(f"{name} is left out: it needs --using {name}=INTERPRETER.", file=sys.stderr)
        return [interpreter] if interpreter else None
    script, *arguments = PEERS[name].script.split()
    program, flag, load = ("Rscript", "-e", "library({})")
    if script.endswith(".py"):
        program, flag, load = (sys.executable, "-c", "import {}")
    program, packages = interpreter or program, PEERS[name].packages.split()
    try:
        probe = [program, flag, ";".join(map(load.format, packages))]
        subprocess.run(probe, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        needs = f"{program} with {' and '.join(packages)}, or --using {name}=INTERPRETER"
        print(f"{name} is left out: it needs {needs}.", file=sys.stderr)
        return None
    return [program, HERE / "peers" / script, *arguments]


class Job(NamedTuple):
    """A row of a table."""

    title: str
    command: Command
    peers: dict[str, Command] | None = None  # the arguments of each
    yardstick: Command | None = None  # a lesser job, of whose time sqlimp's is a multiple


@dataclass(frozen=True)
class Bench:
    folder: Path
    scale: float
    runs: int
    without: list[str]
    using: dict[str, str]
    engines: list[str]

    def scaled(self, size: int) -> int:
        return max(round(size * self.scale), 10)

    def table(self, name: str, rows: int, suffix: str = "parquet", columns: int = 0) -> Path:
        path = self.folder / f"{name}-{rows}{f'x{columns}' * bool(columns)}.{suffix}"
        if not path.exists():
            generate: Command = [sys.executable, HERE / "generate.py", path, name, str(rows)]
            subprocess.run([*generate, f"--columns={columns}"], check=True, stdout=sys.stderr)
        return path

    def row(self, job: Job, peers: tuple[str, ...], yardstick: str) -> list[str]:
        commands = {"sqlimp": job.command} | ({yardstick: job.yardstick} if job.yardstick else {})
        for name, arguments in (job.peers or {}).items():
            if name not in self.without and (start := launcher(name, self.using.get(name))):
                commands[name] = [*start, *arguments]
        timings = race(commands, self.runs)
        ours = timings["sqlimp"]

        def cell(name: str) -> str:
            if name not in timings:
                return "–"
            if math.isnan(timings[name].seconds):
                return "fails"
            ratio = (timings[name].seconds / ours.seconds) ** (-1 if name == yardstick else 1)
            return "–" if math.isnan(ratio) else f"{ratio:.2f} ({memory(timings[name])})"

        seconds = "fails" if math.isnan(ours.seconds) else f"{ours.seconds:.2f} s"
        return [job.title, seconds, memory(ours), *map(cell, filter(None, [yardstick, *peers]))]


def memory(timing: Timing) -> str:
    return f"{timing.megabytes:,.0f} MB"
