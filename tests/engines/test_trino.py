"""What is particular to Trino, on a real server. The suite for every engine runs there too."""

from contextlib import closing

import pytest
from servers import PASSWORD, free_port
from support import refusal

import sqlimp
from sqlimp.common.settings import Settings
from sqlimp.engines.supervision import Supervision
from sqlimp.engines.trino import Trino

TWO_ROWS = "SELECT 1 AS x UNION ALL SELECT 2"


@pytest.fixture
def trino(databases):
    return databases("trino")


def session(connection):
    return connection.cursor().execute("SHOW SESSION LIKE 'query_max%'").fetchall()


def test_trino_types(trino):
    columns = {
        "categorical": "CAST(IF(y = 0, 'a', 'b') AS CHAR(3)), y = 0,"
        " CAST('10.0.0.' || CAST(y AS VARCHAR) AS IPADDRESS)",
        "numeric": "CAST(y AS TINYINT), CAST(y AS REAL), CAST(y AS DECIMAL(5, 2)),"
        " DECIMAL '1000000000000000000000000000000' + y",
        "temporal": "IF(y = 0, TIME '10:00:00.000001', TIME '10:00:00.000002'),"
        " IF(y = 0, TIME '10:00:00+09:00', TIME '10:00:00-01:00'),"
        " IF(y = 0, TIMESTAMP '2024-01-01 12:00 Asia/Tokyo', TIMESTAMP '2024-01-01 12:00 UTC')",
    }
    kinds = ["categorical"] * 3 + ["numeric"] * 4 + ["temporal"] * 3
    names = ", ".join(f"c{k}" for k in range(len(kinds)))
    rows = "(SELECT i % 2 AS y FROM UNNEST(sequence(1, 40)) AS t(i))"
    rows = f"SELECT y, ARRAY[y], INTERVAL '1' DAY, {', '.join(columns.values())} FROM {rows}"
    query = f"SELECT * FROM ({rows}) AS t(y, list, span, {names})"
    with closing(trino.connect(timezone="Asia/Kolkata")) as connection:
        ranking = sqlimp.rank(connection, "y", query=query)
    assert [(c.kind, round(c.gain, 9)) for c in ranking] == [(kind, 1) for kind in kinds]
    assert [ranking[name].cuts for name in ("c6", "c7", "c8", "c9")] == [
        [10**30],
        ["10:00:00.000001"],
        ["06:00:00"],
        ["2024-01-01 07:30:00+00:00"],
    ]
    assert "list, span" in ranking.notes[0]


def test_trino_knows_whose_queries_they_are(trino):
    url = trino.source.replace("reader", "ann") + '?client_tags=["nightly"]'
    assert sqlimp.profile(url, query=TWO_ROWS).row_count == 2
    history = "SELECT DISTINCT source FROM system.runtime.queries WHERE user = 'ann'"
    assert trino.rows(history) == [{"source": "sqlimp"}]


def test_trino_errors_are_plain_and_hide_secrets(trino):
    url, port = trino.source, trino.source.rpartition(":")[2].partition("/")[0]
    for source, cause in [
        (url, "Trino says: Table 'memory.default.absent' does not exist."),
        (url.replace(port, str(free_port())), "Cannot connect to Trino: Connection refused."),
        (url.replace("reader", f"reader:{PASSWORD}"), "Cannot connect to Trino: "),
        (url + "?access_token=s3cr&http_scheme=http", "needs HTTPS"),
        (url + "?acess_token=s3cr", "access_token"),
        (url + "?roles=s3cr", "takes JSON"),
        ("trino://", "USER@HOST"),
    ]:
        with pytest.raises(sqlimp.SqlimpError) as refused:
            sqlimp.profile(source, table="absent")
        assert cause in str(refused.value)
        assert "s3cr" not in str(refused.value)
    trino.rows("CREATE OR REPLACE VIEW a_view AS SELECT 1 AS x")
    assert "Tables: a_view" in refusal("profile", url)


def test_a_timeout_leaves_nothing_running_in_trino(trino):
    steps = ", ".join(f"UNNEST(sequence(1, 9999)) AS t{k}(x{k})" for k in range(3))
    with closing(trino.connect(source="endless")) as connection:
        before = session(connection)
        with pytest.raises(sqlimp.SqlimpError, match="Cancelled after"):
            sqlimp.profile(connection, query=f"SELECT x0 + x1 + x2 AS x FROM {steps}", timeout=5)
        assert session(connection) == before
    running = "SELECT query FROM system.runtime.queries WHERE state = 'RUNNING' AND source = "
    assert trino.rows(running + "'endless'") == []


@pytest.mark.parametrize(("time", "size", "kept"), [("1h", "1TB", False), ("50s", "900MB", True)])
def test_trino_is_given_the_limits(trino, time, size, kept):
    own = {"query_max_run_time": time, "query_max_scan_physical_bytes": size}
    with closing(trino.connect(session_properties=own)) as connection:
        before = session(connection)
        with closing(Trino(Supervision(print, 100), connection)) as engine:
            engine.open(Settings(max_bytes=10 * 2**30))
            during = {name: value for name, value, *_ in session(connection)}
        assert session(connection) == before
    assert during["query_max_scan_physical_bytes"] in ("900MB", "10GB", f"{10 * 2**30}B")
    assert [during[name] == value for name, value in own.items()] == [kept, kept]
    assert sqlimp.profile(trino.source, query=TWO_ROWS, max_bytes="1GB").row_count == 2
