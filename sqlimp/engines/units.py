"""Limits as servers show them, such as 90s, 5min or 10GB."""

import string

_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}
_BYTES = {name: 1024**power for power, name in enumerate(("B", "kB", "MB", "GB", "TB", "PB"))}


def amount(shown: str, unit: str = "s") -> float:
    """In seconds or bytes. A bare number is in `unit`."""
    number = shown.rstrip(string.ascii_letters)
    return float(number) * (_SECONDS | _BYTES)[shown[len(number) :] or unit]
