"""Servers on 127.0.0.1 that the warehouses' real drivers can talk to. None is the real service."""

import json
import os
import re
import signal
import socket
import socketserver
import struct
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch
from urllib.parse import urlsplit

import pyarrow as pa
import pytest
import servers

PORTS = set()  # the only ones that a test may connect to
_VERSION = rb"(server_version\0[\d.]+)[^\0]*"
ENDLESS = "never_ends"  # a statement with this word runs until it is cancelled


@contextmanager
def _running(server):
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    PORTS.add(port := server.server_address[1])
    with server:
        yield port
        server.shutdown()


def http(answer, tls=None):
    """`answer` takes a request's path, headers and body, and gives a status and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, body = answer(urlsplit(self.path).path, self.headers, sent)
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    return _running(server)


def clickhouse(client):
    """Answers ClickHouse's HTTP requests from an embedded one."""

    def answer(path, headers, body):
        statement, _, form = body.decode().partition("\n FORMAT ")
        return 200, client.raw_query(statement, fmt=form or "TabSeparated")

    return answer


@contextmanager
def listening():
    """A port that hangs up on its callers, and the first bytes that each of them sent."""
    heard = []

    class Listener(socketserver.BaseRequestHandler):
        def handle(self):
            heard.append(self.request.recv(1 << 16))

    with _running(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Listener)) as port:
        yield port, heard


class BigQuery:
    """The jobs API, with ZetaSQL to run the statements. Every scan is said to cost 1 MB."""

    def __init__(self):
        self.types = types = pytest.importorskip("zetasql.types")
        from zetasql.core import local_service, wasm_client

        # Compiling ZetaSQL takes longer than all the tests, so it is done plainly, and once.
        config = wasm_client.Config()
        config.cranelift_opt_level, config.cache = "none", True
        with patch.object(wasm_client, "Config", lambda: config):
            self.client = local_service.ZetaSqlLocalService.get_instance().wasm_client
        self.response = local_service.local_service_pb2.EvaluateQueryResponse
        language = types.LanguageOptions.maximum_features()
        language.product_mode = types.ProductMode.PRODUCT_EXTERNAL
        language.enabled_language_features += [
            each
            for each in types.LanguageFeature
            if "COLLATION" in each.name or "ANNOTATION_FRAME" in each.name
        ]
        # Not UTC, so that SQL which leans on the default zone gives itself away.
        options = types.AnalyzerOptions(
            language_options=language, default_timezone="America/Los_Angeles"
        )
        functions = types.ZetaSQLBuiltinFunctionOptions(language_options=language)
        catalog = types.SimpleCatalog(name="shop", builtin_function_options=functions)
        # As plain protocol buffers, since the package's own classes cannot carry a timestamp.
        self.request = types.EvaluateQueryRequest(
            simple_catalog=catalog, options=options
        ).to_proto()
        self.jobs, self.results = {}, {}
        self.cancelled = threading.Event()

    def evaluate(self, sql):
        self.request.sql = sql
        method = "ZetaSqlLocalService_EvaluateQuery"
        return self.client.call_grpc_func(method, self.request, self.response)

    def create(self, name, sql):
        made = self.evaluate(sql)
        self.request.simple_catalog.table.add(name=name, column=made.prepared.columns)
        self.request.table_content[name].CopyFrom(made.content)

    def __call__(self, path, headers, body):
        if path.endswith("/jobs"):
            return 200, self._insert(json.loads(body))
        name = path.removesuffix("/cancel").rpartition("/")[2]
        job = self.jobs[name]
        if path.endswith("/cancel"):
            job["status"] = _failed("stopped", "Job execution was cancelled")
            self.cancelled.set()
            return 200, {"job": job}
        if "/queries/" not in path:
            return 200, job
        if name not in self.results:
            self.cancelled.wait(0.1)
        done = {
            "jobReference": job["jobReference"],
            "jobComplete": job["status"]["state"] == "DONE",
        }
        return 200, done | self.results.get(name, {})

    def _insert(self, job):
        name, query = job["jobReference"]["jobId"], job["configuration"]["query"]
        self.jobs[name], job["status"] = job, {"state": "DONE"}
        scans = "LIMIT 0" not in query["query"]
        if scans and ENDLESS in query["query"]:
            job["status"] = {"state": "RUNNING"}
        elif scans and int(query.get("maximumBytesBilled", 10**6)) < 10**6:
            job["status"] = _failed("bytesBilledLimitExceeded", "Query exceeded limit for bytes.")
        else:
            try:
                self.results[name] = self._result(self.evaluate(query["query"]))
            except Exception as error:
                job["status"] = _failed("invalidQuery", str(error))
        return job

    def _result(self, found):
        fields = [self._field(each.name, each.type) for each in found.prepared.columns]
        rows = found.content.table_data.row
        rows = [{"f": [{"v": _cell(each)} for each in row.cell]} for row in rows]
        return {"schema": {"fields": fields}, "rows": rows, "totalRows": str(len(rows))}

    def _field(self, name, kind):
        if kind.HasField("array_type"):
            return self._field(name, kind.array_type.element_type) | {"mode": "REPEATED"}
        own = self.types.TypeKind(kind.type_kind).name.removeprefix("TYPE_")
        legacy = {"INT64": "INTEGER", "DOUBLE": "FLOAT", "BOOL": "BOOLEAN", "STRUCT": "RECORD"}
        return {"name": name, "type": legacy.get(own, own), "mode": "NULLABLE"}


def _failed(reason, message):
    error = {"reason": reason, "message": message}
    return {"state": "DONE", "errorResult": error, "errors": [error]}


def _cell(cell):
    """Enough for counts: dates and times do not come back as such."""
    return next((str(value) for _, value in cell.ListFields()), None)


@contextmanager
def fakesnow(folder):
    program = os.environ.get("SQLIMP_TEST_FAKESNOW")
    if not program:
        pytest.skip("SQLIMP_TEST_FAKESNOW does not name the fakesnow program")
    PORTS.add(port := servers.free_port())
    with servers._serving(
        [program, "--server", "--host", "127.0.0.1", "--port", str(port)],
        lambda: socket.create_connection(("127.0.0.1", port)),
        signal.SIGKILL,
        cwd=folder,
        stdin=subprocess.DEVNULL,
    ):
        yield port


def redshift(folder, tls=None):
    """A relay to PostgreSQL, which would refuse the driver's greeting and the function COLLATE."""
    path = next(folder.glob(".s.PGSQL.*[0-9]"))  # it asks for no SCRAM, which the driver fails at

    class Relay(socketserver.StreamRequestHandler):
        def setup(self):
            if tls:  # the client first asks for it, in eight bytes
                self.request.recv(8)
                self.request.sendall(b"S")
                self.request = tls.wrap_socket(self.request, server_side=True)
            super().setup()

        def handle(self):
            with socket.socket(socket.AF_UNIX) as server:
                server.connect(str(path))
                body = self._body()
                if body.startswith(b"\0\3"):  # a greeting, not a cancel
                    words = body[4:].split(b"\0")
                    kept = (b"user", b"database", b"application_name")
                    pairs = (each for each in zip(words[::2], words[1::2]) if each[0] in kept)  # noqa: B905
                    body = body[:4] + b"".join(b"%s\0%s\0" % each for each in pairs) + b"\0"
                server.sendall(struct.pack("!i", len(body) + 4) + body)
                threading.Thread(target=self._answers, args=[server], daemon=True).start()
                while kind := self.rfile.read(1):
                    body = self._body().replace(b"COLLATE(", b"collated(")
                    server.sendall(kind + struct.pack("!i", len(body) + 4) + body)

        def _body(self):
            return self.rfile.read(int.from_bytes(self.rfile.read(4)) - 4)

        def _answers(self, server):
            with suppress(OSError):
                while chunk := server.recv(1 << 16):
                    # The driver cannot read a version such as 15.1 (Debian).
                    plain = re.sub(_VERSION, lambda m: m[1].ljust(len(m[0])), chunk)
                    self.request.sendall(plain)
                self.request.shutdown(socket.SHUT_RDWR)

    return _running(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay))


class Databricks:
    """The Thrift service, with Spark to run the statements."""

    def __init__(self, spark):
        from databricks.sql.thrift_api.TCLIService import TCLIService, ttypes

        self.spark, self.t, self.processor = spark, ttypes, TCLIService.Processor(self)
        self.ok = ttypes.TStatus(ttypes.TStatusCode.SUCCESS_STATUS)
        self.handle = ttypes.THandleIdentifier(bytes(16), bytes(16))
        self.statements, self.cancelled = [], threading.Event()

    def __call__(self, path, headers, body):
        from thrift.protocol.TBinaryProtocol import TBinaryProtocol
        from thrift.transport.TTransport import TMemoryBuffer

        self.headers, answer = headers, TMemoryBuffer()
        self.processor.process(TBinaryProtocol(TMemoryBuffer(body)), TBinaryProtocol(answer))
        return 200, answer.getvalue()

    def OpenSession(self, request):
        self.session, t = request, self.t
        return t.TOpenSessionResp(
            status=self.ok,
            serverProtocolVersion=t.TProtocolVersion.SPARK_CLI_SERVICE_PROTOCOL_V7,
            sessionHandle=t.TSessionHandle(self.handle),
            canUseMultipleCatalogs=True,
        )

    def CloseSession(self, request):
        return self.t.TCloseSessionResp(self.ok)

    def CloseOperation(self, request):
        return self.t.TCloseOperationResp(self.ok)

    def CancelOperation(self, request):
        self.cancelled.set()
        return self.t.TCancelOperationResp(self.ok)

    def GetOperationStatus(self, request):
        states = self.t.TOperationState
        state = states.CANCELED_STATE if self.cancelled.wait(0.1) else states.RUNNING_STATE
        return self.t.TGetOperationStatusResp(status=self.ok, operationState=state)

    def GetResultSetMetadata(self, request):
        return self.t.TGetResultSetMetadataResp(status=self._error("Cancelled"))

    def _error(self, message):
        return self.t.TStatus(self.t.TStatusCode.ERROR_STATUS, errorMessage=message)

    def ExecuteStatement(self, request):
        t = self.t
        self.statements.append(request.statement)
        handle = t.TOperationHandle(self.handle, t.TOperationType.EXECUTE_STATEMENT, True)
        if ENDLESS in request.statement:
            return t.TExecuteStatementResp(status=self.ok, operationHandle=handle)
        try:
            table = self.spark.sql(request.statement).toArrow()
        except Exception as error:
            return t.TExecuteStatementResp(status=self._error(str(error)))
        # Rows take their types from Arrow, so Thrift's can all be text.
        text = t.TTypeDesc([t.TTypeEntry(t.TPrimitiveTypeEntry(t.TTypeId.STRING_TYPE))])
        columns = [t.TColumnDesc(name, text, k) for k, name in enumerate(table.column_names)]
        batches = table.to_batches() or [pa.RecordBatch.from_pylist([], table.schema)]
        batches = [t.TSparkArrowBatch(each.serialize().to_pybytes(), len(each)) for each in batches]
        results = t.TSparkDirectResults(
            t.TGetOperationStatusResp(self.ok, t.TOperationState.FINISHED_STATE),
            t.TGetResultSetMetadataResp(
                status=self.ok,
                schema=t.TTableSchema(columns),
                resultFormat=t.TSparkRowSetType.ARROW_BASED_SET,
                arrowSchema=table.schema.serialize().to_pybytes(),
            ),
            t.TFetchResultsResp(self.ok, False, t.TRowSet(0, [], arrowBatches=batches)),
            t.TCloseOperationResp(self.ok),
        )
        return t.TExecuteStatementResp(self.ok, handle, results)
