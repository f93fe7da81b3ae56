import gc
import os
import shutil
import socket
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack
from functools import cache
from importlib import import_module

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import servers


def pytest_configure():
    gc.set_threshold(50_000)  # the default has it walk all that was imported, again and again


def pytest_collection_finish():
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"Nothing may skip in CI. {report.longrepr}"
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Where tests run side by side, only one worker starts each program that is slow to start."""
    if config.pluginmanager.hasplugin("xdist"):
        for item in items:
            for program in ("spark", "trino", "bigquery", "firefox", "notebook"):
                if program in item.name or program in item.fixturenames:
                    item.add_marker(pytest.mark.xdist_group(program))


@pytest.fixture
def parquet(tmp_path):
    """Writes a dict of columns as a Parquet file."""

    def write(columns, name="table.parquet"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), path)
        return path

    return write


@pytest.fixture
def long_table(monkeypatch):
    """A number of rows that now makes a table long, with grids, copies and pooled values."""
    for module in ("dataset.survey", "counting.histograms", "counting.pairs", "trees.tree"):
        monkeypatch.setattr(import_module(f"sqlimp.{module}"), "EXACT_LIMIT", 10_000)
    return 12_000


@pytest.fixture(scope="session")
def databases():
    """Starts an engine, by name, when it is first asked for."""
    with ExitStack() as cleanup:
        yield cache(lambda name: cleanup.enter_context(servers.started(name)))


@pytest.fixture
def postgres(databases):
    return databases("postgres")


@pytest.fixture(scope="module")
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture(scope="session")
def endpoint():
    for module in ("moto", "flask", "flask_cors"):
        pytest.importorskip(module)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # A process of its own, since a reader may hold the interpreter's lock while it waits.
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while True:
                assert server.poll() is None, "moto did not start"
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


@pytest.fixture
def bucket(endpoint, monkeypatch):
    """A new bucket's URL, and a function that stores a file in it."""
    import boto3

    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    variables = {
        "ENDPOINT_URL": endpoint,
        "ACCESS_KEY_ID": "made-up-id",
        "SECRET_ACCESS_KEY": "made-up-key",
        "EC2_METADATA_DISABLED": "true",
        "CONFIG_FILE": os.devnull,
        "SHARED_CREDENTIALS_FILE": os.devnull,
    }
    for name, value in variables.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    client, name = boto3.client("s3", "us-east-1", endpoint_url=endpoint), uuid.uuid4().hex
    client.create_bucket(Bucket=name)

    def put(key, content):
        if isinstance(content, pa.Table):
            pq.write_table(content, sink := pa.BufferOutputStream())
            content = sink.getvalue().to_pybytes()
        client.put_object(Bucket=name, Key=key, Body=content)

    return f"s3://{name}", put
