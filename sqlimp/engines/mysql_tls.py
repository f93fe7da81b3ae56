"""The TLS that a MySQL URL asks for. Left to itself, PyMySQL verifies only some of it."""

import os
import ssl
from importlib import import_module

from sqlimp.common.errors import SqlimpError, unknown
from sqlimp.engines.urls import Url, is_on

TLS_PARAMETERS = (
    *("ssl_ca", "ssl_cert", "ssl_key"),
    *("ssl_disabled", "ssl_verify_cert", "ssl_verify_identity"),
)
# What the ssl-mode of an option file comes to.
_MODES = {
    "disabled": {"ssl_disabled": "true"},
    "preferred": {},
    "required": {"ssl_verify_cert": "false"},
    "verify_ca": {"ssl_verify_identity": "false"},
    "verify_identity": {"ssl_verify_identity": "true"},
}


def tls_keywords(url: Url) -> dict[str, object]:
    """For connect(). Where nothing is asked, it uses TLS if the server offers it, unverified."""
    given = {name: text for name, text in url.parameters.items() if name in TLS_PARAMETERS}
    is_asked = url.asks_for_tls or bool(given.keys() - {"ssl_disabled"})
    asked = _in_option_file(url.parameters.get("read_default_file")) | given
    if is_on("ssl_disabled", asked.pop("ssl_disabled", "false")):
        if is_asked:
            raise SqlimpError("The URL asks for TLS, but it is also disabled. Leave out one.")
        return {"ssl_disabled": True}
    return {"ssl": _context(asked)} if asked or is_asked else {}


def _in_option_file(path: str | None) -> dict[str, str]:
    """Its settings for TLS, by their names in a URL. PyMySQL passes over the modes."""
    if not path:
        return {}
    parser = import_module("pymysql.optionfile").Parser()
    if not parser.read(os.path.expanduser(path)):
        raise SqlimpError(f"Cannot read the option file '{path}'. Check the URL.")
    options = parser.items("client") if parser.has_section("client") else []
    asked = {
        name.replace("-", "_"): "true" if text is None else parser.get("client", name)
        for name, text in options
        if name.startswith("ssl")
    }
    if not is_on("ssl", asked.get("ssl", "true")):
        return {"ssl_disabled": "true"}
    if "ssl_verify_server_cert" in asked:  # MariaDB's name
        asked["ssl_verify_cert"] = asked["ssl_verify_server_cert"]
    if (mode := asked.pop("ssl_mode", "preferred").lower()) not in _MODES:
        raise unknown("ssl-mode", mode, _MODES)
    return _MODES[mode] | asked


def _context(asked: dict[str, str]) -> ssl.SSLContext:
    checks_name = is_on("ssl_verify_identity", asked.get("ssl_verify_identity", "true"))
    checks_chain = is_on("ssl_verify_cert", asked.get("ssl_verify_cert", "true"))
    if checks_name and "ssl_verify_identity" in asked:
        checks_chain = True  # a name means nothing on a certificate that anyone could have made
    ca, folder, cert, key = (
        os.path.expanduser(asked.get(f"ssl_{name}", "")) or None
        for name in ("ca", "capath", "cert", "key")
    )
    for path in filter(None, (ca, cert, key)):
        if not os.path.isfile(path):
            raise SqlimpError(f"No such file: '{path}'. Check the URL.")
    context = ssl.create_default_context(cafile=ca, capath=folder)
    # The certificates that MySQL makes for itself would fail Python 3.13's strict check.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.check_hostname = checks_name and checks_chain
    context.verify_mode = ssl.CERT_REQUIRED if checks_chain else ssl.CERT_NONE
    if cert:
        context.load_cert_chain(cert, key, asked.get("ssl_password"))
    if "ssl_cipher" in asked:
        context.set_ciphers(asked["ssl_cipher"])
    return context
