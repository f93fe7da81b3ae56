"""The warehouses' real drivers against stand-ins. Answers must equal those from a file."""

import gzip
import json
import socket
import sys
import threading
import time
from contextlib import closing
from datetime import UTC, date, datetime, timedelta

import pyarrow as pa
import pytest
import servers
import stand_ins
from stand_ins import ENDLESS
from support import FISH, assert_same_scores, refusal

import sqlimp
from sqlimp import SqlimpError
from sqlimp.common.options import Options
from sqlimp.common.schema import T
from sqlimp.common.settings import Settings
from sqlimp.engines.registry import DIALECTS
from sqlimp.engines.urls import Url
from sqlimp.sources.declared_columns import declared_columns

SECRET = "made-up-secret"
ROWS = range(60)
# The hours cross a change of the clocks in Los Angeles.
MOMENTS = [datetime(2024, 3, 9, 20) + timedelta(minutes=25 * k) for k in ROWS]
PLAIN = {
    "y": ["yes" if k > 24 and k % 9 else "no" for k in ROWS],
    "plan": [["a", "A", "5%%", "5%", None][k % 5] for k in ROWS],
    "seats": [k // 4 if k % 11 else None for k in ROWS],
    "price": [k / 8 for k in ROWS],
    "paid": [k > 30 if k % 7 else None for k in ROWS],
}
TIMES = {
    "day": [date(2024, 1, 1) + timedelta(k // 2) for k in ROWS],
    "local": MOMENTS,
    "zoned": [each.replace(tzinfo=UTC) for each in MOMENTS],
}
SHOP = pa.table(PLAIN | TIMES)


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    """Switches off the drivers' look-ups, and fails a test that tries to leave its stand-ins."""
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("DATABRICKS_TOKEN", raising=False)
    strays, resolve = [], socket.getaddrinfo

    def only_stand_ins(host, port, *rest, **more):
        # A stand-in's own thread gets Spark's answers at a new port each time.
        serving = "process_request" in threading.current_thread().name
        if host != "127.0.0.1" or not (serving or int(port) in stand_ins.PORTS):
            strays.append((host, port))
            raise OSError("not a stand-in")
        return resolve(host, port, *rest, **more)

    monkeypatch.setattr(socket, "getaddrinfo", only_stand_ins)
    yield
    assert not strays


def select_of(table, types):
    """The rows as one SELECT. `types` has the dialect's names for Arrow's."""

    def cell(value, field):
        text = "NULL" if value is None else f"'{value}'"
        return f"CAST({text} AS {types[str(field.type)]}) AS {field.name}"

    rows = (map(cell, row.values(), table.schema) for row in table.to_pylist())
    return " UNION ALL ".join(f"SELECT {', '.join(row)}" for row in rows)


def assert_ranks_as_a_file(source, table=SHOP, **options):
    expected = sqlimp.rank(table, table.column_names[0], **options)
    assert_same_scores(
        sqlimp.rank(source, table.column_names[0], table="shop", **options), expected
    )


def connect_keywords(monkeypatch, module, url):
    """What the driver's connect() is given. It is not run."""
    given = {}

    def record(**keywords):
        given.update(keywords)
        raise OSError(f"refused {SECRET}")

    monkeypatch.setattr(pytest.importorskip(module), "connect", record)
    with pytest.raises(SqlimpError, match=r"Cannot connect to \w+: refused \*\*\*"):
        sqlimp.profile(url, table="shop")
    return given


@pytest.mark.parametrize(
    ("size", "count"), [("10GB", 10**10), ("1.5 kib", 1536), ("2T", 2 * 10**12), (500, 500)]
)
def test_a_size_is_read(size, count):
    assert Settings.parse({"max_bytes": size}, Options).max_bytes == count


@pytest.mark.parametrize("size", ["lots", "", "0GB", 0, -1, True, "0.1", "99999PB"])
def test_a_size_that_would_cap_nothing_is_refused(size):
    with pytest.raises(SqlimpError, match="such as 500MB"):
        Settings.parse({"max_bytes": size}, Options)


def test_max_bytes_is_refused_before_connecting_where_there_is_no_cap():
    assert "only for warehouses" in refusal("profile", FISH, "--max-bytes", "1GB")
    for scheme in ("snowflake", "redshift", "databricks"):
        with pytest.raises(SqlimpError, match=f"is for .*bigquery.*, not {scheme}"):
            sqlimp.profile(f"{scheme}://ann:pw@127.0.0.1/shop", table="t", max_bytes="1GB")


@pytest.mark.parametrize(
    ("extra", "module"),
    [
        ("bigquery", "google.cloud.bigquery"),
        ("snowflake", "snowflake.connector"),
        ("redshift", "redshift_connector"),
        ("databricks", "databricks.sql"),
    ],
)
def test_an_absent_driver_is_named_by_its_extra(monkeypatch, extra, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(SqlimpError, match=rf"\[{extra}\]"):
        sqlimp.profile(f"{extra}://ann:pw@127.0.0.1/shop", table="t")


@pytest.mark.parametrize(
    "name", ["private_key_file_pwd", "secret_access_key", "oauth_client_secret", "passcode"]
)
def test_a_secret_parameter_is_known_as_one(name):
    assert "a/b" in Url.parse(f"redshift://host/db?{name}=a%2Fb&x=1").secrets


@pytest.fixture(scope="module")
def zetasql():
    pytest.importorskip("google.cloud.bigquery")
    server = stand_ins.BigQuery()
    types = {"string": "STRING", "int64": "INT64", "double": "FLOAT64", "bool": "BOOL"}
    types |= {"date32[day]": "DATE", "timestamp[us]": "DATETIME"}
    server.create("shop", select_of(SHOP, types | {"timestamp[us, tz=UTC]": "TIMESTAMP"}))
    with stand_ins.http(server) as server.port:
        yield server


@pytest.fixture
def bigquery(zetasql, tmp_path, monkeypatch):
    # A token that has not expired, so that the driver asks nobody for another.
    user = dict.fromkeys(("token", "refresh_token", "client_id", "client_secret"), SECRET)
    zetasql.key = tmp_path / "key.json"
    user |= {"type": "authorized_user", "expiry": "2999-01-01T00:00:00Z"}
    zetasql.key.write_text(json.dumps(user))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(zetasql.key))
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "home")
    monkeypatch.setenv("BIGQUERY_EMULATOR_HOST", f"http://127.0.0.1:{zetasql.port}")
    zetasql.jobs.clear()
    zetasql.cancelled.clear()
    return zetasql


def test_bigquery_ranks_as_a_file_with_tagged_and_capped_jobs(bigquery):
    url = f"bigquery://acme/sales?location=EU&billing_project_id=payer&credentials_path={bigquery.key}"
    found = sqlimp.rank(url, "y", table="shop", date_parts=True, max_bytes="1GB", timeout=600)
    assert_same_scores(found, sqlimp.rank(SHOP, "y", date_parts=True))
    for job in bigquery.jobs.values():
        reference, settings = job["jobReference"], job["configuration"]
        assert (reference["projectId"], reference["location"]) == ("payer", "EU")
        assert settings["labels"] == {"application": "sqlimp"}
        assert 0 < int(settings["jobTimeoutMs"]) <= 601_000
        assert settings["query"]["maximumBytesBilled"] == "1000000000"
        assert settings["query"]["defaultDataset"] == {"projectId": "acme", "datasetId": "sales"}


@pytest.mark.parametrize("rows", [{"table": "sales.shop"}, {"query": "SELECT y FROM sales.shop"}])
def test_bigquery_looks_for_a_dataset_in_the_urls_project_not_the_payers(bigquery, rows):
    with pytest.raises(SqlimpError, match="Table not found"):  # the stand-in has no datasets
        sqlimp.profile("bigquery://prod?billing_project_id=dev", **rows)
    sent = {
        (job["jobReference"]["projectId"], *each.values())
        for job in bigquery.jobs.values()
        for each in job["configuration"]["query"]["connectionProperties"]
    }
    assert sent == {("dev", "dataset_project_id", "prod")}


def test_bigquery_grows_and_applies_a_tree(bigquery, tmp_path):
    rows = {"query": "SELECT y, plan, price FROM shop"}
    tree = sqlimp.tree("bigquery://", "y", **rows, output=tmp_path / "tree.json")
    assert "<= 3.0 THEN 'no'" in tree.to_sql()
    sqlimp.predict(tmp_path / "tree.json", "bigquery://", **rows, output=tmp_path / "out.csv")
    assert len((tmp_path / "out.csv").read_text().splitlines()) == len(ROWS) + 1


@pytest.mark.parametrize("wrapped", [False, True])
def test_bigquery_lends_a_client_or_a_connection(bigquery, wrapped):
    from google.cloud.bigquery import Client, QueryJobConfig, dbapi

    client = Client(default_query_job_config=QueryJobConfig(labels={"team": "growth"}))
    source = dbapi.Connection(client, prefer_bqstorage_client=False) if wrapped else client
    query = "SELECT y, price, [plan] AS tags FROM shop WHERE plan IN ('5%%', 'a') AND plan != '5%'"
    found = sqlimp.rank(source, "y", query=query)
    assert (found.target.row_count, [each.name for each in found]) == (24, ["price"])
    assert any("tags" in note for note in found.notes)
    assert all(len(job["configuration"]["labels"]) == 2 for job in bigquery.jobs.values())


def test_bigquery_cancels_the_running_job(bigquery):
    with pytest.raises(SqlimpError, match="--timeout"):
        sqlimp.profile("bigquery://", query=f"SELECT 1 AS {ENDLESS}", timeout=3)
    assert bigquery.cancelled.is_set()


@pytest.mark.parametrize(
    ("url", "options", "message"),
    [
        ("acme", {"max_bytes": "1KB"}, r"^BigQuery says: Query exceeded limit for bytes\. Raise"),
        ("acme", {"table": "absent"}, "^BigQuery says: .*Table not found"),
        ("acme?locaton=EU", {}, "Did you mean 'location'"),
        ("acme/sales/shop", {}, "Write the URL"),
        ("acme?credentials_path=absent.json", {}, "Cannot sign in.*absent.json"),
    ],
)
def test_bigquery_refuses_in_one_line(bigquery, url, options, message):
    with pytest.raises(SqlimpError, match=message) as raised:
        sqlimp.profile(f"bigquery://{url}", **{"table": "shop"} | options)
    assert "\n" not in str(raised.value)


@pytest.fixture(scope="module")
def snowflake(tmp_path_factory):
    pytest.importorskip("snowflake.connector")
    with stand_ins.fakesnow(tmp_path_factory.mktemp("fakesnow")) as port:
        yield port


def snowflake_url(port):
    return f"snowflake://ann:{SECRET}@127.0.0.1:{port}/db/sales?protocol=http"


def test_snowflake_ranks_as_a_file(snowflake):
    from snowflake.connector import connect

    table = SHOP.rename_columns([name.upper() for name in SHOP.column_names])
    types = {"string": "TEXT", "int64": "NUMBER", "double": "FLOAT", "bool": "BOOLEAN"}
    types |= {"date32[day]": "DATE", "timestamp[us]": "TIMESTAMP_NTZ"}
    types |= {"timestamp[us, tz=UTC]": "TIMESTAMP_TZ"}
    where = {"host": "127.0.0.1", "port": snowflake, "protocol": "http", "account": "a"}
    where["platform_detection_timeout_seconds"] = 0.0  # version 4.0 does not know the variable
    with connect(user="ann", password=SECRET, database="db", schema="sales", **where) as lent:
        lent.cursor().execute(f"CREATE TABLE shop AS {select_of(table, types)}")
        assert_ranks_as_a_file(snowflake_url(snowflake), table)
        assert_ranks_as_a_file(lent, table, columns="PRICE", timeout=600)
        assert not lent.is_closed()
    with pytest.raises(SqlimpError, match=r"^Snowflake says: \D.* Tables: SHOP"):
        sqlimp.profile(snowflake_url(snowflake), table="shops")


@pytest.mark.parametrize(
    ("own", "sent"), [("172800", {1, 2, 3, 4}), ("0", {1, 2, 3, 4}), ("1", {0})]
)
def test_snowflake_tags_limits_and_cancels_a_statement(own, sent):
    """A session's own limit stays if it is the shorter."""
    pytest.importorskip("snowflake.connector")
    requests, aborted = {}, threading.Event()

    def answer(path, headers, body):
        body = gzip.decompress(body) if headers["Content-Encoding"] == "gzip" else body
        kind = path.rpartition("/")[2]
        requests[kind] = json.loads(body or "{}")
        if b"SHOW PARAMETERS" in body:
            text = dict.fromkeys(("length", "precision", "scale", "nullable")) | {"type": "text"}
            data = {"rowtype": [text | {"name": name} for name in ("key", "value")], "total": 1}
            data |= {"rowset": [["STATEMENT_TIMEOUT_IN_SECONDS", own]], "queryId": "1"}
            return 200, {"success": True, "data": data}
        if kind == "abort-request":
            aborted.set()
        if kind == "query-request":
            aborted.wait(10)
            return 200, {"success": False, "message": "canceled", "code": "604", "data": {}}
        return 200, {"success": True, "data": {"token": "t", "masterToken": "m"}}

    with stand_ins.http(answer) as port, pytest.raises(SqlimpError, match="--timeout"):
        sqlimp.profile(snowflake_url(port), table="shop", timeout=3)
    query = requests["query-request"]
    assert query["parameters"]["QUERY_TAG"] == "sqlimp"
    assert int(query["parameters"].get("STATEMENT_TIMEOUT_IN_SECONDS", 0)) in sent
    assert requests["abort-request"]["sqlText"] == query["sqlText"]


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        (
            f"ann@corp.com:{SECRET}@org-acct/db/s?warehouse=W&login_timeout=5",
            {"user": "ann@corp.com", "account": "org-acct", "schema": "s", "login_timeout": 5},
        ),
        (
            f"ann@xy1.eu-west-1.snowflakecomputing.com?passcode=012&token={SECRET}",
            {"account": "xy1", "host": "xy1.eu-west-1.snowflakecomputing.com", "passcode": "012"},
        ),
        (f"?connection_name=prod&password={SECRET}", {"connection_name": "prod"}),
    ],
)
def test_snowflake_urls(monkeypatch, rest, expected):
    given = connect_keywords(monkeypatch, "snowflake.connector", f"snowflake://{rest}")
    assert given.items() >= expected.items()


@pytest.mark.parametrize(
    ("module", "url", "switch"),
    [
        ("snowflake.connector", "snowflake://ann:{}@account/db?", "disable_ocsp_checks"),
        ("databricks.sql", "databricks://token:{}@host?http_path=/sql/1&", "_tls_no_verify"),
        ("redshift_connector", "redshift://ann:{}@host/db?", "ssl_insecure"),
    ],
)
def test_a_switch_of_0_leaves_the_checks_on(monkeypatch, module, url, switch):
    assert connect_keywords(monkeypatch, module, f"{url.format(SECRET)}{switch}=0")[switch] is False


def test_snowflakes_plain_number_is_whole():
    columns = declared_columns("id NUMBER, x NUMBER(8, 2), n NUMBER(9)", DIALECTS["snowflake"])
    assert [each.type for each in columns] == [T.HUGE, T.DECIMAL, T.WHOLE]


@pytest.fixture(scope="module")
def redshift():
    pytest.importorskip("redshift_connector")
    with servers.started("postgres") as database:
        database.load(pa.table(PLAIN), "shop")
        database.rows("CREATE FUNCTION collated(text, text) RETURNS text RETURN $1")
        database.rows("CREATE USER ann IN ROLE pg_read_all_data")
        with stand_ins.redshift(database.folder) as port:
            database.port = port
            database.url = f"redshift://ann:{SECRET}@127.0.0.1:{port}/postgres?ssl=false"
            yield database


@pytest.fixture(params=["redshift_connector", "psycopg"])
def lent(redshift, request):
    own = {"dbname": "postgres", "sslmode": "disable", "gssencmode": "disable"}
    own = own if request.param == "psycopg" else {"database": "postgres", "ssl": False}
    connect = pytest.importorskip(request.param).connect
    where = {"host": "127.0.0.1", "port": redshift.port}
    with closing(connect(user="ann", password=SECRET, **where, **own)) as connection:
        yield connection


def value_of(connection, statement):
    return connection.cursor().execute(statement).fetchone()[0]


def test_redshift_ranks_as_a_file(redshift):
    assert_ranks_as_a_file(redshift.url, pa.table(PLAIN))
    with pytest.raises(SqlimpError, match=r'^Redshift says: relation "shops" does not.*: shop\.'):
        sqlimp.profile(redshift.url, table="shops")
    with pytest.raises(SqlimpError, match=r"^Cannot connect to Redshift: database .absent. does"):
        sqlimp.profile(redshift.url.replace("/postgres", "/absent"), table="shop")


def test_redshift_keeps_38_digits_apart(redshift):
    query = "SELECT y, CAST(1e30 + CAST(y = 'no' AS INT) AS NUMERIC(38, 0)) AS id FROM shop"
    assert sqlimp.rank(redshift.url, "y", query=query)["id"].distinct_values == 2


def test_redshift_keeps_every_digit_of_a_double(lent):
    lent.cursor().execute("SET extra_float_digits TO 0")  # as Redshift has it
    lent.commit()
    query = "SELECT CAST(0.1 AS FLOAT8) + CAST(0.2 AS FLOAT8) AS x"
    for in_transaction in (False, True):
        if in_transaction:
            value_of(lent, "SELECT 1")
        found = sqlimp.profile(lent, query=query, dialect="redshift")
        assert found["x"].most_common == 0.1 + 0.2 != 0.3
    assert value_of(lent, "SHOW extra_float_digits") == "0"


@pytest.mark.parametrize(("own", "timeout"), [("2min", 600), ("1h", 100)])
def test_redshift_keeps_the_shorter_time_limit(lent, own, timeout):
    lent.cursor().execute(f"SET statement_timeout TO '{own}'")
    query = "SELECT EXTRACT(EPOCH FROM CAST(current_setting('statement_timeout') AS INTERVAL)) AS x"
    found = sqlimp.profile(lent, query=query, dialect="redshift", timeout=timeout)
    assert 60 < found["x"].most_common <= 120
    assert value_of(lent, "SHOW statement_timeout") == own


def test_redshift_gives_a_lent_connection_back_usable(lent):
    with pytest.raises(SqlimpError, match="division by zero"):
        sqlimp.profile(lent, query="SELECT 1 / (price - price) AS x FROM shop", dialect="redshift")
    assert not lent.autocommit
    # This opens the lender's own transaction, which a run leaves as it was.
    began = value_of(lent, "SELECT now()")
    sqlimp.profile(lent, table="shop", dialect="redshift", timeout=60)
    assert value_of(lent, "SELECT now()") == began
    assert value_of(lent, "SHOW statement_timeout") == "0"
    with pytest.raises(SqlimpError, match="rolled back"):
        sqlimp.profile(lent, table="Shops", dialect="redshift")
    assert value_of(lent, "SELECT now()") != began


@pytest.mark.parametrize("means", ["cancel", "the server's timeout"])
def test_redshift_stops_a_statement_by_either_means(redshift, lent, monkeypatch, means):
    def lose(*_):
        raise OSError("the cancel is lost")

    if means == "cancel":
        monkeypatch.setattr("sqlimp.engines.supervision.Supervision.server_seconds", lambda _: None)
    else:
        monkeypatch.setattr(socket, "create_connection", lose)
        monkeypatch.setattr(lent, "cancel_safe", lose, raising=False)
    slow = "SELECT 1 AS x FROM pg_sleep(30)"
    started = time.monotonic()
    with pytest.raises(SqlimpError, match="--timeout"):
        sqlimp.profile(lent, query=slow, dialect="redshift", timeout=1)
    assert not redshift.rows("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
    assert value_of(lent, "SELECT 1") == 1
    assert time.monotonic() - started < 10


def test_redshifts_booleans_have_the_collation_of_its_text():
    assert DIALECTS["redshift"].boolean.endswith("'case_sensitive')")


def test_redshift_urls(monkeypatch):
    url = f"redshift+redshift_connector:///dev?iam=true&region=r&secret_access_key={SECRET}"
    given = connect_keywords(monkeypatch, "redshift_connector", url)
    assert given.items() >= {"database": "dev", "iam": True, "application_name": "sqlimp"}.items()


@pytest.fixture(scope="module")
def databricks(databases):
    pytest.importorskip("databricks.sql")
    spark = databases("spark")
    spark.load(SHOP, "shop")
    stand_ins.PORTS.add(spark.source.sparkContext._gateway.gateway_parameters.port)
    server = stand_ins.Databricks(spark.source)
    with stand_ins.http(server) as port:
        server.url = (
            f"databricks://token:{SECRET}@127.0.0.1:{port}?http_path=/sql/1&catalog=main"
            f"&_connection_uri=http://127.0.0.1:{port}/sql/1&_retry_stop_after_attempts_count=1"
        )
        yield server
    spark.source.catalog.dropTempView("shop")


def test_databricks_on_spark_ranks_as_a_file(databricks):
    assert_ranks_as_a_file(databricks.url, timeout=600)
    assert all(each.startswith("/* sqlimp */") for each in databricks.statements)
    assert "sqlimp" in databricks.headers["User-Agent"]
    assert databricks.headers["Authorization"] == f"Bearer {SECRET}"
    assert databricks.session.initialNamespace.catalogName == "main"
    assert 0 < int(databricks.spark.conf.get("STATEMENT_TIMEOUT")) <= 601  # just after ours
    with pytest.raises(SqlimpError, match=r"^Databricks says: The table .* Tables: .*shop"):
        sqlimp.profile(databricks.url, table="shops")


def test_databricks_on_spark_keeps_a_shorter_time_limit(databricks):
    databricks.spark.conf.set("STATEMENT_TIMEOUT", "60")
    sqlimp.profile(databricks.url, query="SELECT 1 AS x", timeout=600)
    assert databricks.spark.conf.get("STATEMENT_TIMEOUT") == "60"
    databricks.spark.conf.unset("STATEMENT_TIMEOUT")


def test_databricks_on_spark_cancels(databricks):
    with pytest.raises(SqlimpError, match="--timeout"):
        sqlimp.profile(databricks.url, table=ENDLESS, timeout=2)
    assert databricks.cancelled.is_set()


def test_databricks_takes_the_usual_variable_and_sends_no_telemetry(monkeypatch):
    monkeypatch.setenv("DATABRICKS_TOKEN", SECRET)
    given = connect_keywords(monkeypatch, "databricks.sql", "databricks://host?http_path=/sql/1")
    assert (given["access_token"], given["enable_telemetry"]) == (SECRET, False)
    with pytest.raises(SqlimpError, match="Write the URL"):
        sqlimp.profile("databricks://host", table="shop")
