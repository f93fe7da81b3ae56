"""Real engines, each in a temporary folder, and one way to put a table into any of them."""

import glob
import itertools
import json
import math
import os
import shutil
import signal
import socket
import sqlite3
import ssl
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest

ENGINES = ("duckdb", "sqlite", "postgres", "mariadb", "mysql", "clickhouse", "spark", "trino")
PASSWORD = "s3cr@t/#pw"
AS_NOBODY = {"user": "nobody"} if hasattr(os, "geteuid") and os.geteuid() == 0 else {}
_numbers = itertools.count()
_TYPES = {
    "string": "TEXT",
    "large_string": "TEXT",
    "int64": "BIGINT",
    "int32": "INTEGER",
    "double": "DOUBLE PRECISION",
    "bool": "BOOLEAN",
    "date32[day]": "DATE",
    "timestamp[us]": "TIMESTAMP",
}


_idle_duckdb = cache(duckdb.connect)


@dataclass
class Database:
    dialect: str
    source: object  # as sqlimp is given it: where there are accounts, one that may only SELECT
    folder: Path
    connect: object = None  # opens the owner's connection

    def rows(self, statement):
        """Runs a statement as the owner, and gives its rows as dicts."""
        if self.dialect == "spark":
            return [row.asDict() for row in self.source.sql(statement).collect()]
        with self._owner() as connection:
            if self.dialect == "clickhouse":
                return [*connection.query(statement).named_results()]
            cursor = connection if self.dialect == "duckdb" else connection.cursor()
            cursor.execute(statement)
            names = [field[0] for field in cursor.description or ()]
            return [dict(zip(names, row, strict=True)) for row in names and cursor.fetchall()]

    @contextmanager
    def _owner(self):
        if self.dialect != "duckdb":
            with closing(self.connect()) as connection:
                yield connection
            return
        with _idle_duckdb().cursor() as cursor:  # attaching is far quicker than connecting
            cursor.execute(f"ATTACH '{self.source}' AS shop; USE shop")
            try:
                yield cursor
            finally:
                cursor.execute("USE memory; DETACH shop")

    def quoted(self, name):
        mark = "`" if self.dialect in ("mysql", "spark") else '"'
        return mark + name.replace(mark, mark * 2) + mark

    def load(self, table, name=None):
        """Stores an Arrow table, and gives its name."""
        name = name or f"t{next(_numbers)}"
        path = self.folder / f"{name}.parquet"
        pq.write_table(table, path)
        if self.dialect == "spark":
            self.source.read.parquet(str(path)).createOrReplaceTempView(name)
        elif self.dialect == "duckdb":
            self.rows(f"CREATE TABLE \"{name}\" AS FROM '{path}'")
        elif self.dialect == "clickhouse":
            with closing(self.connect()) as client:
                client.command(
                    f'CREATE TABLE "{name}" ENGINE = MergeTree ORDER BY tuple()'
                    f" AS SELECT * FROM file('{path}')"
                )
        elif self.dialect == "trino":
            self._unnest(table, self.quoted(name))
        else:
            self._insert(table, self.quoted(name))
        return name

    def _unnest(self, table, name):
        """From JSON literals, since Trino takes minutes to plan a long VALUES."""
        types = _TYPES | {
            "string": "VARCHAR",
            "large_string": "VARCHAR",
            "timestamp[us]": "TIMESTAMP(6)",
        }
        kinds = [types[str(kind)] for kind in table.schema.types]
        declared = map("{} {}".format, map(self.quoted, table.column_names), kinds)
        self.rows(f"CREATE TABLE {name} ({', '.join(declared)})")
        casts = ", ".join(f"CAST(cells[{k}] AS {kind})" for k, kind in enumerate(kinds, 1))
        spelled = {math.inf: "Infinity", -math.inf: "-Infinity"}
        rows = [
            [v if v is None else "NaN" if v != v else spelled.get(v, str(v)) for v in row]
            for row in zip(*(each.to_pylist() for each in table.columns), strict=True)
        ]
        step = len(rows) // (len(json.dumps(rows)) // 700_000 + 1) + 1
        for start in range(0, len(rows), step):
            text = json.dumps(rows[start : start + step]).replace("'", "''")
            cells = f"CAST(json_parse('{text}') AS ARRAY(ARRAY(VARCHAR)))"
            self.rows(f"INSERT INTO {name} SELECT {casts} FROM UNNEST({cells}) AS t(cells)")

    def _insert(self, table, name):
        types = _TYPES | ({"timestamp[us]": "DATETIME(6)"} if self.dialect == "mysql" else {})
        declared = (f"{self.quoted(each.name)} {types[str(each.type)]}" for each in table.schema)
        self.rows(f"CREATE TABLE {name} ({', '.join(declared)})")
        rows = zip(*(map(self._storable, each.to_pylist()) for each in table.columns), strict=True)
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            if self.dialect == "postgres":
                with cursor.copy(f"COPY {name} FROM STDIN") as copy:
                    for row in rows:
                        copy.write_row(row)
                return
            marks = ", ".join(["?" if self.dialect == "sqlite" else "%s"] * table.num_columns)
            cursor.execute("BEGIN")
            cursor.executemany(f"INSERT INTO {name} VALUES ({marks})", [*rows])
            connection.commit()

    def _storable(self, value):
        if self.dialect == "mysql" and isinstance(value, float) and not math.isfinite(value):
            return None if math.isnan(value) else math.copysign(1e300, value)
        return str(value) if isinstance(value, date | datetime) else value


class Certificates:
    """Made-up files: an authority, its certificate and key for 127.0.0.1, and a stranger."""

    def __init__(self, folder):
        trustme = pytest.importorskip("trustme")
        self.authority, self.own = folder / "authority.pem", folder / "own.pem"
        self.stranger = folder / "stranger.pem"
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.authority)
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(self.own)
        trustme.CA().cert_pem.write_to_path(self.stranger)

    def for_server(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.own)
        return context


@contextmanager
def started(name):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        folder.chmod(0o777)
        yield from globals()[f"_{name}"](folder)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _program(name, *folders):
    found = shutil.which(name, path=os.pathsep.join([*folders, os.environ["PATH"], "/usr/sbin"]))
    return found or pytest.skip(f"{name} is not installed")


@contextmanager
def _serving(command, connect, stop=signal.SIGTERM, **how):
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **how)
    try:
        for attempts_left in range(2400, -1, -1):
            try:
                connect().close()
                break
            except Exception:
                if not attempts_left or server.poll() is not None:
                    raise
                time.sleep(0.1)
        yield
    finally:
        server.send_signal(stop)
        server.wait()


def _duckdb(folder):
    path = folder / "shop.duckdb"
    yield Database("duckdb", str(path), folder, lambda: duckdb.connect(path))


def _sqlite(folder):
    path = folder / "shop.sqlite"
    yield Database("sqlite", str(path), folder, lambda: sqlite3.connect(path, isolation_level=None))


def _postgres(folder):
    psycopg = pytest.importorskip("psycopg")
    initdb = _program("initdb", *glob.glob("/usr/lib/postgresql/*/bin"))
    port, data = free_port(), folder / "data"
    setup = [initdb, data, "-U", "owner", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync"]
    setup += ["--auth-host=scram-sha-256", "--auth-local=trust"]
    subprocess.run(setup, check=True, capture_output=True, cwd=folder, **AS_NOBODY)

    def connect(autocommit=True):
        return psycopg.connect(
            host=str(folder), port=port, user="owner", dbname="postgres", autocommit=autocommit
        )

    server = [Path(initdb).with_name("postgres"), "-D", data, "-F", "-k", folder, "-p", str(port)]
    with _serving([*server, "-h", "127.0.0.1"], connect, signal.SIGINT, cwd=folder, **AS_NOBODY):
        url = f"postgresql://reader:{PASSWORD}@127.0.0.1:{port}/postgres"
        database = Database("postgres", url, folder, connect)
        database.rows(f"CREATE USER reader PASSWORD '{PASSWORD}' IN ROLE pg_read_all_data")
        yield database


def _mariadb(folder):
    server, install = _program("mariadbd"), _program("mariadb-install-db")
    yield from _mysql_like(folder, server, [install, "--auth-root-authentication-method=normal"])


def _mysql(folder):
    server = os.environ.get("SQLIMP_TEST_MYSQLD") or pytest.skip("SQLIMP_TEST_MYSQLD is not set")
    certificates = Certificates(folder)  # MariaDB has none, and so offers no TLS
    tls = [f"--ssl-{part}={certificates.own}" for part in ("cert", "key")]
    tls += [f"--ssl-ca={certificates.authority}", "--mysqlx=OFF"]
    yield from _mysql_like(folder, server, [server, "--initialize-insecure"], *tls)


def _mysql_like(folder, server, setup, *more):
    pymysql = pytest.importorskip("pymysql")
    port, path = free_port(), str(folder / "socket")
    common = ["--no-defaults", f"--datadir={folder / 'data'}", *["--user=root"] * bool(AS_NOBODY)]
    common.append(f"--tmpdir={folder}")  # a starting server deletes the temporary tables there
    subprocess.run([setup[0], *common, *setup[1:]], check=True, capture_output=True)

    def connect(database="shop", autocommit=True):
        return pymysql.connect(
            unix_socket=path, user="root", database=database, autocommit=autocommit
        )

    command = [server, *common, f"--socket={path}", f"--port={port}", "--bind-address=127.0.0.1"]
    command += ["--skip-log-bin", "--innodb-flush-log-at-trx-commit=0", "--skip-name-resolve"]
    with _serving([*command, "--innodb-strict-mode=0", *more], lambda: connect(None)):
        with connect(None) as owner:
            owner.query("CREATE DATABASE shop CHARACTER SET utf8mb4")
            owner.query(f"CREATE USER reader IDENTIFIED BY '{PASSWORD}'")
            owner.query("GRANT SELECT ON shop.* TO reader")
        yield Database("mysql", f"mysql://reader:{PASSWORD}@127.0.0.1:{port}/shop", folder, connect)


def _clickhouse(folder):
    pytest.importorskip("chdb")
    client = pytest.importorskip("clickhouse_connect")
    url = f"chdb://{folder / 'data'}"
    with closing(client.get_client(dsn=url)):  # keeps the embedded server up
        yield Database("clickhouse", url, folder, lambda: client.get_client(dsn=url))


def _trino(folder):
    dbapi = pytest.importorskip("trino.dbapi")
    prefix = os.environ.get("SQLIMP_TEST_TRINO") or pytest.skip("SQLIMP_TEST_TRINO is not set")
    home, port = Path(prefix, "opt", "trino-server"), free_port()
    for part in ("plugin", "catalog"):
        (folder / part).mkdir()
    (folder / "plugin" / "memory").symlink_to(home / "plugin" / "memory")
    memory = "connector.name=memory\nmemory.max-data-per-node=512MB"
    (folder / "catalog" / "memory.properties").write_text(memory)
    settings = {
        "node.environment": "test",
        "node.bind-ip": "127.0.0.1",
        "node.internal-address": "127.0.0.1",
        "http-server.http.port": port,
        "discovery.uri": f"http://127.0.0.1:{port}",
        "plugin.dir": folder / "plugin",
        "catalog.config-dir": folder / "catalog",
    }
    (folder / "config").write_text("\n".join(f"{k}={v}" for k, v in settings.items()))

    def connect(**more):
        return dbapi.connect("127.0.0.1", port, "owner", catalog="memory", schema="default", **more)

    def ready():  # Trino stores a table some seconds before it has a node that can scan one.
        name = f"t{next(_numbers)}"
        database.rows(f"CREATE TABLE {name} AS SELECT 1 AS x")
        database.rows(f"SELECT count(x) FROM {name}")
        return connect()

    database = Database("trino", f"trino://reader@127.0.0.1:{port}/memory/default", folder, connect)
    # The optimising compiler costs more than it saves in so short a life.
    java = [Path(prefix, "bin", "java"), "-Xmx2g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    java += ["-XX:ReservedCodeCacheSize=256m", "-Dconfig=config", "-cp", home / "lib" / "*"]
    with _serving([*java, "io.trino.server.TrinoServer"], ready, signal.SIGKILL, cwd=folder):
        yield database


def spark_session(folder, master="local[2]", **more):
    sql = pytest.importorskip("pyspark.sql")
    _program("java")
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
    }
    return sql.SparkSession.builder.master(master).config(map=settings | more).getOrCreate()


def _spark(folder):
    port = free_port()
    connect_server = {
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": str(port),
    }
    session = spark_session(folder, **connect_server, **{"spark.driver.memory": "2g"})
    database = Database("spark", session, folder)
    database.url = f"sc://127.0.0.1:{port}"
    yield database
    session.stop()
