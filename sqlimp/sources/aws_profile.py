"""Where AWS's own tools would look for S3. The libraries that read it know only some of this."""

import configparser
import os
import re
from typing import NamedTuple

from sqlimp.common.errors import SqlimpError


class Service(NamedTuple):
    endpoint: str | None  # None is Amazon's own
    region: str


def s3_service() -> Service:
    """Variables come before the profile, and a setting for S3 before one for every service."""
    variable, config = os.environ.get, _config()

    def section(*names: str) -> dict[str, str]:
        return next((dict(config[name]) for name in names if config.has_section(name)), {})

    name = variable("AWS_PROFILE") or variable("AWS_DEFAULT_PROFILE") or "default"
    profile = section(f"profile {name}", name)
    for_s3 = section(f"services {profile.get('services')}").get("s3") or ""
    nested = re.search(r"(?m)^endpoint_url\s*=\s*(\S+)", for_s3)
    endpoint = variable("AWS_ENDPOINT_URL_S3") or variable("AWS_ENDPOINT_URL")
    endpoint = endpoint or (nested[1] if nested else profile.get("endpoint_url"))
    ignored = "ignore_configured_endpoint_urls"
    if (variable(f"AWS_{ignored.upper()}") or profile.get(ignored) or "").lower() == "true":
        endpoint = None
    region = variable("AWS_REGION") or variable("AWS_DEFAULT_REGION") or profile.get("region")
    return Service(endpoint or None, region or "us-east-1")


def _config() -> configparser.RawConfigParser:
    path = os.path.expanduser(os.environ.get("AWS_CONFIG_FILE") or "~/.aws/config")
    config = configparser.RawConfigParser(strict=False, allow_no_value=True)
    try:
        config.read(path, "utf-8-sig")
    except (configparser.Error, UnicodeError):  # which would quote a line that may hold a key
        raise SqlimpError(f"'{path}' is not a valid AWS config file. Mend it.") from None
    return config
