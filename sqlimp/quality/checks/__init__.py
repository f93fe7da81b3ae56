"""The built-in checks. Each file has one, which serves both `check` and `monitor`."""

from importlib import import_module

from sqlimp.quality.cases import Check

# In the order in which they run. A check may stay silent on a fault that an earlier one reports.
_NAMES = (
    "rows",
    "volume",
    "lost",
    "undated",
    "frozen",
    "gone",
    "kind",
    "new",
    "nulls",
    "collapse",
    "drift",
    "values",
    "unique",
    "repeats",
    "dates",
    "shape",
    "hours",
    "ties",
    "mean",
    "direction",
    "signal",
    "leak",
    "suspect",
    "age",
)

CHECKS: dict[str, Check] = {name: import_module(f"{__name__}.{name}").CHECK for name in _NAMES}
