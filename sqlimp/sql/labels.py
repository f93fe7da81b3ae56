"""Values as people read them. Stored files know a value by `value_name`, which never changes."""

from sqlimp.common.schema import ColumnType, Value, value_name
from sqlimp.sql.singles import as_shown


def shown_value(value: Value, column_type: ColumnType) -> Value:
    """A 32-bit float without the digits that it gains as a double."""
    is_real = isinstance(value, float) and column_type is ColumnType.REAL
    return as_shown(float(value)) if is_real else value


def value_label(value: Value, column_type: ColumnType) -> str:
    if column_type is ColumnType.DURATION and not isinstance(value, str) and abs(value) < 1e12:
        return _on_a_clock(value)
    return value_name(shown_value(value, column_type), column_type)


def _on_a_clock(seconds: float) -> str:
    whole, microseconds = divmod(round(abs(seconds) * 1_000_000), 1_000_000)
    fraction = f".{microseconds:06}".rstrip("0") if microseconds else ""
    sign = "-" if seconds < 0 else ""
    return f"{sign}{whole // 3600}:{whole // 60 % 60:02}:{whole % 60:02}{fraction}"
