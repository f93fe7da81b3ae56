"""Closed streams, full disks, hang-ups and mistyped URLs."""

import os
import shutil
import signal
import subprocess
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from forked import run_forked
from support import FISH, SQLIMP, refusal, run

import sqlimp


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Holds a table, its model and baseline, and a table that fails the check."""
    folder, x = tmp_path_factory.mktemp("original"), np.random.default_rng(0).random(30_000)
    pq.write_table(pa.table({"x": x, "y": x > 0.5}), path := folder / "t.parquet")
    pq.write_table(pa.table({"other": x}), folder / "bad.parquet")
    sqlimp.tree(path, "y", save=folder / "m.json")
    sqlimp.baseline(path, output=folder / "b.json")
    (folder / "tmp").mkdir()
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy")


def started(folder, command, prepare=None, **streams):
    return subprocess.Popen(
        [*SQLIMP, *command.split()],
        cwd=folder,
        env=os.environ | {"TMPDIR": str(folder / "tmp")},
        preexec_fn=prepare,
        text=True,
        **{"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE} | streams,
    )


def ended(*arguments, **streams):
    with started(*arguments, **streams) as process:
        errors = process.communicate()[1]
    return process.returncode, errors


def spoil(stream, how):
    if how == "closed":
        os.close(stream)
    elif how == "full":
        os.dup2(os.open("/dev/full", os.O_WRONLY), stream)
    else:
        reader, writer = os.pipe()
        os.close(reader)
        os.dup2(writer, stream)


PASSES, FAILS = (f"check {name}.parquet --baseline b.json" for name in ("t", "bad"))


@pytest.mark.parametrize(
    ("command", "stream", "how", "code"),
    [
        ("predict m.json t.parquet", 1, "unread", 0),
        (f"{FAILS} -o -", 1, "unread", 1),
        ("--help", 1, "unread", 0),
        (PASSES, 1, "closed", 2),
        (f"{PASSES} -o out.json", 1, "closed", 0),
        (PASSES, 1, "full", 2),
        ("--version", 1, "full", 2),
        (PASSES, 2, "closed", 0),
        (f"{PASSES} --show-sql", 2, "unread", 0),
        (f"{FAILS} --show-sql", 2, "full", 1),
        ("rank nowhere -t y", 2, "full", 2),
    ],
)
def test_only_a_failed_check_exits_with_1(folder, command, stream, how, code):
    found, errors = ended(folder, command, lambda: spoil(stream, how))
    assert found == code, errors
    if (stream, code) == (1, 2):
        [line] = errors.splitlines()
        assert line.startswith("Error: Cannot write to standard output")
    else:
        assert "Error" not in errors


def test_a_traceback_exits_with_2(folder):
    (folder / "typer.py").write_text("raise RuntimeError('broken')")
    for debug in ("", "1"):
        done = run("--version", cwd=folder, env=os.environ | {"SQLIMP_DEBUG": debug})
        assert (done.returncode, "Traceback" in done.stderr) == (2, bool(debug))


@pytest.mark.parametrize(
    ("command", "most", "words"),
    [
        ("predict m.json t.parquet -o out.csv", 4000, "Cannot write 'out.csv': File too large."),
        ("predict m.json t.parquet -o out.parquet", 4000, "Cannot write 'out.parquet': File too"),
        ("predict m.json t.parquet", 4000, "TMPDIR"),
        ("rank - -t y", 4000, "TMPDIR"),
        (f"{PASSES} --report out.md --report out.html", 4000, "Cannot write 'out.html'"),
        ("tree t.parquet -t y --save out.json -o out.html", 4000, "Cannot write 'out.html'"),
    ],
)
def test_a_full_disk_is_named_and_changes_no_file(folder, monkeypatch, command, most, words):
    outputs = [folder / f"out.{suffix}" for suffix in ("csv", "parquet", "md", "html", "json")]
    for path in outputs:
        path.write_text("old")
    before = sorted(folder.rglob("*"))
    monkeypatch.setenv("TMPDIR", str(folder / "tmp"))
    done = run_forked(command.split(), folder, folder / "t.parquet", most_bytes=most)
    [line] = done.stderr.splitlines()
    assert (done.returncode, words in line) == (2, True), line
    assert {path.read_text() for path in outputs} == {"old"}
    assert sorted(folder.rglob("*")) == before


def test_a_hang_up_cleans_up(folder):
    (folder / "endless.sql").write_text(
        "CREATE VIEW t AS SELECT range / 7 AS x FROM range(1000000000000) WHERE hash(range) < 1e14"
    )
    before = sorted(folder.rglob("*"))
    command = "predict m.json --init endless.sql --table t -o out.csv"
    with started(folder, command, lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)) as process:
        try:
            while not any(folder.glob(".*.part")):
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.02)
            for _ in ("the terminal's", "the shell's"):
                process.send_signal(signal.SIGHUP)
                time.sleep(0.01)
            assert process.wait(60) == 130
        finally:
            process.kill()
    assert sorted(folder.rglob("*")) == before


MISTYPED = [
    "postgresql//ann:S3cr3t@127.0.0.1/shop",
    "postgresql:/ann:S3cr3t@127.0.0.1/shop",
    "postgresql:ann:S3cr3t@127.0.0.1/shop",
    "postgresql/ann:/S3cr3t*@127.0.0.1/shop",
    "postgresql: //a:S3cr3t@127.0.0.1/shop",
    "jdbc:postgresql://ann:S3cr3t@127.0.0.1/shop",
    "'postgresql://ann:my S3cr3t@127.0.0.1/shop'",
    '"postgresql://ann:it\'s @ S3cr3t@127.0.0.1/shop"',
    "postgresql//127.0.0.1/shop?password=my S3cr3t",
    "ann:my S3cr3t@127.0.0.1/shop",
    "nosuch://ann:S3cr3t127.0.0.1/shop",
    "nosuch:///ann:S3cr3t@127.0.0.1/shop",
]


@pytest.mark.parametrize("url", MISTYPED)
def test_a_mistyped_url_shows_no_password(url, tmp_path):
    with pytest.raises(sqlimp.SqlimpError) as raised:
        sqlimp.rank(url, "y", table="t")
    assert "S3cr3t" not in str(raised.value)
    (tmp_path / "rules.toml").write_text(f"[[tables]]\nsource = '''{url}'''\nbaseline = 'b.json'")
    sqlimp.baseline(FISH, output=tmp_path / "b.json")
    assert "S3cr3t" not in sqlimp.check(rules=tmp_path / "rules.toml").render("json")


def test_a_misplaced_url_shows_no_password():
    for arguments in (
        ("rank", "postgresql://ann:my", "S3cr3t@127.0.0.1/shop", "-t", "y"),
        ("predict", MISTYPED[0], FISH),
        (MISTYPED[0],),
    ):
        assert "S3cr3t" not in refusal(*arguments)


def test_postgres_does_not_echo_a_password_that_it_took_for_something_else(postgres):
    address = postgres.source.rpartition("@")[2]
    port = address.partition(":")[2].partition("/")[0]
    for url in (
        "postgresql://127.0.0.1:S3cr3t/shop",
        f"postgresql:///ann:S3cr3t@db/shop?host={postgres.folder}&port={port}&user=owner",
    ):
        assert "S3cr3t" not in refusal("rank", url, "--table", "t", "-t", "y")
