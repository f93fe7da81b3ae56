"""Runs the command in a fork of a process that has imported it, which saves most of its start."""

import multiprocessing
import os
import pkgutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import sqlimp
from sqlimp.cli import main

CAN_FORK = "forkserver" in multiprocessing.get_all_start_methods()


def _modules():
    """Those that need no extra."""
    folder = Path(sqlimp.__file__).parent
    for package in (each.name for each in pkgutil.iter_modules([folder]) if each.ispkg):
        if package != "engines":
            inside = pkgutil.iter_modules([folder / package], f"sqlimp.{package}.")
            yield from (each.name for each in inside)


def run_forked(arguments, cwd):
    """As `subprocess.run` gives it, with nothing on standard input."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([*_modules(), "jinja2"])
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        surroundings = Path(cwd).absolute(), dict(os.environ), outputs
        process = context.Process(target=_command, args=(arguments, *surroundings))
        process.start()
        process.join()
        printed = (path.read_text(encoding="utf-8") for path in outputs)
        return subprocess.CompletedProcess(arguments, process.exitcode, *printed)


def _command(arguments, cwd, environment, outputs):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    tempfile.tempdir = None
    for number, path in enumerate(outputs, start=1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), number)
    sys.argv = ["sqlimp", *arguments]
    main()
