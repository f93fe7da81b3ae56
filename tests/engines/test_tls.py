"""TLS that a URL asks for is on and verified, or the run stops. Every server is on 127.0.0.1."""

from contextlib import closing

import pytest
import servers
import stand_ins

import sqlimp
from sqlimp import SqlimpError

ONE_ROW = "SELECT 1 AS x"
HANDSHAKE = b"\x16\x03"  # how a client's first TLS record starts
UNTRUSTED = "certificate verify failed: (unable to get local issuer|self.signed certificate)"
MISNAMED = "certificate verify failed: Hostname mismatch"  # it is for 127.0.0.1, not localhost


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
    monkeypatch.delenv("PGSSLMODE", raising=False)


@pytest.fixture
def certificates(tmp_path):
    return servers.Certificates(tmp_path)


def assert_connects(url):
    assert sqlimp.profile(url, query=ONE_ROW).row_count == 1


def assert_stops(url, cause):
    with pytest.raises(SqlimpError, match=cause):
        sqlimp.profile(url, query=ONE_ROW)


def by_name(url):
    return url.replace("127.0.0.1", "localhost")


def is_encrypted(mysql_url):
    status = "SELECT variable_value AS x FROM performance_schema.session_status"
    cipher = sqlimp.profile(mysql_url, query=f"{status} WHERE variable_name = 'Ssl_cipher'")["x"]
    return bool(cipher.most_common)


def test_mysql_verifies_the_authority_and_the_name(databases):
    database = databases("mysql")
    url, ca = database.source, f"ssl_ca={database.folder}/authority.pem"
    for asked in (ca, f"{ca}&ssl_verify_identity=yes", "ssl_verify_cert=false"):
        assert is_encrypted(f"{url}?{asked}")
    assert not is_encrypted(f"{url}?ssl_disabled=yes")
    for asked in [
        f"ssl_ca={database.folder}/stranger.pem",
        *("ssl_verify_cert=yes", "ssl_verify_cert=required", "ssl_verify_identity=1", "ssl_ca="),
        "ssl_verify_cert=false&ssl_verify_identity=true",
        f"ssl_cert={database.folder}/own.pem",
    ]:
        assert_stops(f"{url}?{asked}", f"{UNTRUSTED}.* ssl_ca=FILE")
    assert_stops(url.replace("mysql:", "mysql+ssl:"), UNTRUSTED)
    assert_stops(f"{by_name(url)}?{ca}", MISNAMED)
    assert is_encrypted(f"{by_name(url)}?{ca}&ssl_verify_identity=false")


def test_mysql_checks_the_name_under_the_systems_authorities(databases, monkeypatch):
    database = databases("mysql")
    monkeypatch.setenv("SSL_CERT_FILE", str(database.folder / "authority.pem"))
    assert is_encrypted(f"{database.source}?ssl_verify_identity=true")
    assert_stops(f"{by_name(database.source)}?ssl_verify_identity=true", MISNAMED)


def test_mysql_takes_tls_from_an_option_file(databases, tmp_path):
    database, file = databases("mysql"), tmp_path / "my.cnf"
    url = f"{by_name(database.source)}?read_default_file={file}"
    assert_stops(url, "Cannot read the option file")
    ca = f'ssl-ca = "{database.folder}/authority.pem"'
    for lines, cause in [
        ("ssl-mode = VERIFY_IDENTITY", UNTRUSTED),
        ("ssl-verify-server-cert", UNTRUSTED),
        (ca, MISNAMED),
        ("ssl-mode = VERIFY", "No ssl-mode"),
    ]:
        file.write_text(f"[client]\n{lines}\n")
        assert_stops(url, cause)
    for lines, encrypted in [(f"{ca}\nssl_mode = VERIFY_CA", True), ("ssl-mode = DISABLED", False)]:
        file.write_text(f"[client]\n{lines}\n")
        assert is_encrypted(url) == encrypted


def test_mariadb_without_tls_is_refused_when_tls_is_asked(databases, certificates):
    url = databases("mariadb").source
    assert_connects(url)
    for asked in (f"ssl_ca={certificates.authority}", "ssl_verify_cert=yes", "ssl_verify_cert=no"):
        assert_stops(f"{url}?{asked}", "SSL is required")
    assert_stops(f"{url}?ssl_verify_cert=ture", "ssl_verify_cert=true or")
    assert_stops(f"{url}?ssl_ca=absent.pem", "No such file: 'absent.pem'")
    assert_stops(f"{url}?ssl_disabled=true&ssl_ca={certificates.authority}", "also disabled")


CLICKHOUSE_ASKS = [
    *("clickhouses://{}?", "clickhouse+https://{}?", "clickhouse://{}?secure=true&"),
    *("clickhouse://{}?secure=Yes&", "clickhouse+http://{}?protocol=https&"),
]


def test_clickhouse_verifies_the_authority_and_the_name(databases, certificates):
    ca = certificates.authority
    with (
        closing(databases("clickhouse").connect()) as client,
        stand_ins.http(stand_ins.clickhouse(client), certificates.for_server()) as port,
    ):
        place = f"ann:pw@127.0.0.1:{port}/default"
        for url in (each.format(place) for each in CLICKHOUSE_ASKS):
            assert_connects(f"{url}ca_cert={ca}")
            assert_stops(url, f"{UNTRUSTED}.* ca_cert=FILE")
        url = f"clickhouse://{place}?"
        assert_connects(f"{url}verify={ca}")
        assert_connects(f"{url}secure=1&verify=false")
        assert_stops(f"{url}verify=on", UNTRUSTED)
        assert_stops(f"{url}verify={certificates.stranger}", UNTRUSTED)
        assert_stops(f"{by_name(url)}ca_cert={ca}", MISNAMED)


def test_clickhouse_without_tls_works_unless_tls_is_asked(databases):
    with (
        closing(databases("clickhouse").connect()) as client,
        stand_ins.http(stand_ins.clickhouse(client)) as port,
    ):
        url = f"clickhouse://ann:pw@127.0.0.1:{port}/default?connect_timeout=5"
        assert_connects(f"{url}&secure=false")
        assert_stops(f"{url}&secure=true", "Cannot connect")
        assert_stops(f"{url}&secure=ture", "secure=true or")


@pytest.mark.parametrize(
    ("module", "url"),
    [
        *(("clickhouse_connect", each) for each in CLICKHOUSE_ASKS),
        ("clickhouse_connect", "clickhouse://{}?ca_cert=certifi"),
        ("trino", "trino+https://{}"),
        ("trino", "trino://{}?verify=true"),
        ("pyspark.sql.connect.session", "sc://{}/;use_ssl=1;user_id=ann"),
        ("pyspark.sql.connect.session", "sc://{}/;useSSL=true"),
    ],
)
def test_nothing_is_sent_before_the_handshake(module, url):
    pytest.importorskip(module)
    with stand_ins.listening() as (port, heard):
        assert_stops(url.format(f"127.0.0.1:{port}"), "Cannot (connect|reach)")
    assert {each[:2] for each in heard} == {HANDSHAKE}


@pytest.mark.parametrize(
    ("module", "url", "cause"),
    [
        ("pyspark.sql.connect.session", "sc://{}/?use_ssl=true", ";use_ssl=true"),
        ("trino", "trino://{}?verify=ca.pem&http_scheme=http", "needs HTTPS"),
        ("redshift_connector", "redshift://{}/db?ssl=false&sslmode=require", "has ssl=false"),
        ("redshift_connector", "redshift://{}/db?ssl=require", "ssl=true or"),
    ],
)
def test_an_unclear_wish_is_refused_before_connecting(module, url, cause):
    pytest.importorskip(module)
    with stand_ins.listening() as (port, heard):
        assert_stops(url.format(f"127.0.0.1:{port}"), cause)
    assert not heard


def test_postgres_does_not_fall_back_from_a_named_authority(postgres, certificates):
    ca = f"sslrootcert={certificates.authority}"
    assert_stops(f"{postgres.source}?{ca}", "does not support SSL")
    assert_connects(f"{postgres.source}?{ca}&sslmode=prefer")
    with stand_ins.redshift(postgres.folder, certificates.for_server()) as port:
        url = f"postgresql://reader@127.0.0.1:{port}/postgres?gssencmode=disable"
        assert_connects(f"{url}&{ca}")
        assert_stops(f"{url}&sslrootcert={certificates.stranger}", "certificate verify failed")


def test_redshift_verifies_the_authority_and_the_name(postgres, certificates, monkeypatch):
    pytest.importorskip("redshift_connector")
    with stand_ins.redshift(postgres.folder, certificates.for_server()) as port:
        url = f"redshift://reader:pw@127.0.0.1:{port}/postgres?"
        assert_stops(f"{url}ssl=1", UNTRUSTED)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificates.authority))
        for asked in ("", "ssl=yes", "sslmode=require"):
            assert_connects(url + asked)
            assert_stops(by_name(url) + asked, f"{MISNAMED}.* sslmode=verify-ca")
        assert_connects(f"{by_name(url)}sslmode=verify-ca")
