"""Runs the command in a fork of a warm process, which saves most of its start."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from unittest.mock import patch

from sqlimp.cli import main

CAN_FORK = "forkserver" in multiprocessing.get_all_start_methods()


@cache
def _context():
    from multiprocessing import forkserver

    forkserver.set_forkserver_preload(["warm", __name__])
    # The server does not take over sys.path, and it imports NumPy before `main` can limit it.
    with patch.dict(os.environ, PYTHONPATH=os.pathsep.join(sys.path), OPENBLAS_NUM_THREADS="1"):
        forkserver.ensure_running()
    return multiprocessing.get_context("forkserver")


def run_forked(arguments, cwd, stdin=os.devnull, most_bytes=None):
    """As `subprocess.run` gives it. `stdin` is a path, and no file may grow past `most_bytes`."""
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        surroundings = Path(cwd).absolute(), dict(os.environ), stdin, outputs, most_bytes
        process = _context().Process(target=_command, args=(arguments, *surroundings))
        process.start()
        process.join()
        printed = (path.read_text(encoding="utf-8") for path in outputs)
        return subprocess.CompletedProcess(arguments, process.exitcode, *printed)


def _command(arguments, cwd, environment, stdin, outputs, most_bytes):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    tempfile.tempdir = None
    os.dup2(os.open(stdin, os.O_RDONLY), 0)
    for number, path in enumerate(outputs, start=1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), number)
    if most_bytes:
        import resource

        sys.dont_write_bytecode = True  # or Python would leave a cut-off .pyc behind
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    sys.stdin = sys.__stdin__ = open(0, closefd=False)  # noqa: SIM115
    sys.argv = ["sqlimp", *arguments]
    main()
