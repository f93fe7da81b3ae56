"""Two tables' times, as doubles on one scale, so that they can be compared and subtracted."""

from typing import NamedTuple

from sqlimp.common.errors import SqlimpError
from sqlimp.common.join_options import SECONDS_IN
from sqlimp.common.related import Join
from sqlimp.common.schema import DATED, MICROSECONDS_A_DAY, Column, ColumnType, Number, T, kind_of
from sqlimp.joins.side import Side
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.text import Sql, compose
from sqlimp.sql.values import sql_for


class Times(NamedTuple):
    own: Sql | None  # None without --as-of
    theirs: Sql
    a_day: int | None  # on their scale, unless they are plain numbers

    def length(self, window: str) -> Number:
        if self.a_day is None:
            if not window.isdecimal():
                raise SqlimpError(
                    "The times are plain numbers, so give --windows in the same unit, as in 30,365."
                )
            return int(window)
        if window.isdecimal():
            raise SqlimpError(f"Give each of --windows a unit, as in {window}d or {window}h.")
        length = int(window[:-1]) * SECONDS_IN[window[-1]] * self.a_day
        whole, rest = divmod(length, SECONDS_IN["d"])
        return length / SECONDS_IN["d"] if rest or whole >= 2**63 else whole


def can_compare(one: ColumnType, other: ColumnType) -> bool:
    """A time without a zone could be any instant within a day."""
    return {one, other} <= DATED and {one, other} != {T.TIMESTAMP, T.INSTANT}


def microseconds(column: Column, dialect: Dialect) -> Sql:
    x = dialect.as_double(sql_for(column, dialect).value)
    return compose("{x} * {day}", x=x, day=MICROSECONDS_A_DAY) if column.type is T.DATE else x


def matched_times(join: Join, own: Side, theirs: Side) -> Times | None:
    """A related row that has only a date may be from any hour, so then days are compared."""
    if join.time is None:
        return None
    other, is_dated = theirs.column(join.time), join.time_type in DATED
    a_day = None
    if is_dated:
        a_day = 1 if T.DATE in (join.time_type, other.type) else MICROSECONDS_A_DAY
    their_time = _on_scale(other, a_day, theirs)
    if join.as_of is None:
        return Times(None, their_time, a_day)
    if join.is_fixed:
        return Times(
            own.dialect.as_double(own.dialect.literal(float(join.as_of))), their_time, None
        )
    mine = own.column(join.as_of)
    in_doubt = a_day != 1 or join.time_type is not T.DATE
    if in_doubt and {mine.type, other.type} == {T.TIMESTAMP, T.INSTANT}:
        zoned, plain = (mine, other) if mine.type is T.INSTANT else (other, mine)
        raise SqlimpError(
            f"'{zoned.name}' has a time zone and '{plain.name}' has none, so it is not known which"
            f" comes first. Convert '{mine.name}' with --derive, and give that to --as-of."
        )
    return Times(_on_scale(mine, a_day, own), their_time, a_day)


def _on_scale(column: Column, a_day: int | None, side: Side) -> Sql:
    dialect = side.dialect
    if not (kind_of(column.type) == "numeric" if a_day is None else column.type in DATED):
        if side.is_empty(column):
            return side.null(T.REAL)
        wanted = "date or timestamp" if a_day or column.type is T.TEXT else "number"
        raise SqlimpError(
            f"{side.described(column)}, but the join needs a {wanted} there. Convert it first."
        )
    if a_day is None or (a_day == 1 and column.type is T.DATE):
        sql = sql_for(column, dialect)
        return sql.value if sql.wire_type == "real" else dialect.as_double(sql.value)
    x = microseconds(column, dialect)
    if a_day == 1:
        return dialect.as_double(compose("FLOOR({x} / {day})", x=x, day=MICROSECONDS_A_DAY))
    return x
