"""The jobs that are timed. Each suite is one table of docs/benchmark.md."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from bench import HERE, Bench, Job
from timing import Command, run_once

SQLIMP = Path(sys.executable).with_name("sqlimp")
MILLION = 1_000_000
ROWS = {"cat": 10 * MILLION, "num": 10 * MILLION, "mixed": 10 * MILLION, "wide": 100_000}
ENGINES = {
    "postgres": "PostgreSQL",
    "mysql": "MySQL",
    "sqlite": "SQLite",
    "clickhouse": "ClickHouse",
    "spark": "Spark",
}
RANKERS = ("duckdb", "polars", "pandas", "praznik")
GENE_RANKERS = ("f_classif", "praznik")
Jobs = Iterator[Job]


def sqlimp(command: str, source: Path | str, *options: str | Path) -> Command:
    return [SQLIMP, command, source, "--target=label", *options]


def sizes(
    bench: Bench, name: str, *millions: int, suffix: str = "parquet"
) -> Iterator[tuple[str, Path]]:
    for rows in (bench.scaled(each * MILLION) for each in millions):
        yield f"{rows:,} rows", bench.table(name, rows, suffix)


def four_tables(bench: Bench, times: int = 1) -> Iterator[tuple[str, Path]]:
    return ((name, bench.table(name, bench.scaled(rows * times))) for name, rows in ROWS.items())


def rank(bench: Bench) -> Jobs:
    for name, path in four_tables(bench):
        yield Job(name, sqlimp("rank", path), {peer: [path] for peer in RANKERS})


def huge(bench: Bench) -> Jobs:
    for (name, path), (_, tenth) in zip(four_tables(bench, 10), four_tables(bench), strict=True):
        yield Job(name, sqlimp("rank", path), yardstick=sqlimp("rank", tenth))


def strings(bench: Bench) -> Jobs:
    for rows, path in sizes(bench, "strings", 10):
        yield Job(f"{rows}, `--memory-limit 512MB`", sqlimp("rank", path, "--memory-limit=512MB"))


def in_both_formats(title: str, path: Path, peers: tuple[str, ...]) -> Jobs:
    """The peers print one figure a column, so they are the same beside both."""
    for words, options in (("", []), (", as JSON", ["--format=json"])):
        command = sqlimp("rank", path, *options)
        release: Command = ["-m", "sqlimp", *command[1:]]
        yield Job(title + words, command, {peer: [path] for peer in peers} | {"release": release})


def wide(bench: Bench) -> Jobs:
    return in_both_formats("wide", bench.table("wide", bench.scaled(ROWS["wide"])), RANKERS)


def genes(bench: Bench) -> Jobs:
    fewest: list[Command] = []
    for columns in map(bench.scaled, (5000, 20_000, 60_000)):
        path = bench.table("genes", 200, columns=columns)
        jobs = [*in_both_formats(f"{columns:,} columns", path, GENE_RANKERS)]
        yield from (job._replace(yardstick=first) for job, first in zip_longest(jobs, fewest))
        fewest = fewest or [job.command for job in jobs]


def frames(bench: Bench) -> Jobs:
    calls, script = str(bench.scaled(300)), HERE / "peers" / "rank_frame.py"
    for name in ("num", "mixed", "cat"):
        path = bench.table(name, 1000)
        ours: Command = [script, "sqlimp", path, calls]
        peers = {"frame": [path, calls], "release": ours}
        yield Job(f"{name}, {calls} calls", [sys.executable, *ours], peers)


def start_up(_: Bench) -> Jobs:
    fish = HERE.parent / "examples" / "fish.csv"
    yield Job("The fish table", [SQLIMP, "rank", fish, "--target=is_fish"])
    yield Job("`--help`", [SQLIMP, "--help"])


def csv(bench: Bench) -> Jobs:
    for rows, path in sizes(bench, "mixed", 1, 10, suffix="csv"):
        load: Command = [sys.executable, HERE / "peers" / "load_duckdb.py", path]
        yield Job(rows, sqlimp("rank", path), {"khiops": [path]}, load)


def huge_csv(bench: Bench) -> Jobs:
    (_, tenth), (rows, path) = sizes(bench, "mixed", 10, 100, suffix="csv")
    yield Job(rows, sqlimp("rank", path), yardstick=sqlimp("rank", tenth))


def wide_csv(bench: Bench) -> Jobs:
    for rows, columns in ((4, bench.scaled(15_000)), (2000, bench.scaled(5000))):
        text, parquet = (
            sqlimp("rank", bench.table("genes", rows, suffix, columns), "--columns=c0")
            for suffix in ("csv", "parquet")
        )
        yield Job(f"{rows:,} rows, {columns:,} columns", text, yardstick=parquet)


def databases(bench: Bench, millions: int = 1) -> Jobs:
    [(rows, path)] = sizes(bench, "mixed", millions)
    for engine in bench.engines:
        serve: Command = [sys.executable, HERE / "serve.py", engine, path]
        with subprocess.Popen(serve, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
            if not (address := server.stdout.readline()):
                print(f"{engine} is left out: it did not start.", file=sys.stderr)
                continue
            url, table = json.loads(address)
            peers = ["ntile", "pull", *["quantiles"] * (engine not in ("mysql", "sqlite"))]
            command = sqlimp("rank", url, "--table", table)
            yield Job(
                f"{ENGINES[engine]}, {rows}", command, {p: [engine, url, table] for p in peers}
            )


def trees(bench: Bench) -> Jobs:
    both = ["lightgbm", "sklearn"]  # scikit-learn takes minutes on the larger table
    for (rows, path), peers in zip(sizes(bench, "num", 1, 10), (both, both[:1]), strict=True):
        command = sqlimp("tree", path, "--method=cart", "--max-depth=5")
        yield Job(rows, command, {peer: [path] for peer in peers})


def select(bench: Bench) -> Jobs:
    for method, millions in (("jmi", 10), ("mrmr", 10), ("cmim", 10), ("cmim", 1)):
        [(rows, path)] = sizes(bench, "cat", millions)
        command = sqlimp("select", path, "--method", method)
        yield Job(f"`{method}`, {rows}", command, {"praznik": [path, method.upper()]})


def checks(bench: Bench) -> Jobs:
    for name, path in four_tables(bench):
        stored = path.with_suffix(".json")
        stored.unlink(missing_ok=True)
        run_once(sqlimp("baseline", path, "--output", stored))
        yield Job(name, [SQLIMP, "check", path, "--baseline", stored], None, sqlimp("rank", path))


def monitor(bench: Bench) -> Jobs:
    for rows, path in sizes(bench, "mixed", 1, 10):
        command = sqlimp("monitor", path, "--time=created_at", "--history=history.json")
        release: Command = ["-m", "sqlimp", *command[1:]]
        yield Job(rows, command, {"release": release}, sqlimp("rank", path))


def bins(bench: Bench) -> Jobs:
    unused = ["order_id", "created_at", "customer"]  # no scorecard has them
    for rows, path in sizes(bench, "mixed", 10):
        command = sqlimp("bins", path, "--exclude", ",".join(unused))
        yield Job(rows, command, {"optbinning": [path, *unused]})


class Suite(NamedTuple):
    jobs: Callable[[Bench], Jobs]
    peers: tuple[str, ...] = ()
    yardstick: str = ""


IN_DATABASES = ("ntile", "quantiles", "pull")
ORDINARY = {
    "rank": Suite(rank, RANKERS),
    "wide": Suite(wide, (*RANKERS, "release")),
    "genes": Suite(genes, (*GENE_RANKERS, "release"), "the fewest columns"),
    "frames": Suite(frames, ("frame", "release")),
    "strings": Suite(strings),
    "start-up": Suite(start_up),
    "csv": Suite(csv, ("khiops",), "DuckDB's load"),
    "wide-csv": Suite(wide_csv, yardstick="Parquet"),
    "databases": Suite(databases, IN_DATABASES),
    "trees": Suite(trees, ("lightgbm", "sklearn")),
    "select": Suite(select, ("praznik",)),
    "checks": Suite(checks, yardstick="`rank`"),
    "monitor": Suite(monitor, ("release",), "`rank`"),
    "bins": Suite(bins, ("optbinning",)),
}
SUITES = ORDINARY | {
    "huge": Suite(huge, yardstick="a tenth of the rows"),
    "huge-csv": Suite(huge_csv, yardstick="a tenth of the rows"),
    "huge-databases": Suite(partial(databases, millions=10), IN_DATABASES),
}
