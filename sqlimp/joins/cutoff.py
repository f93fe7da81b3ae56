"""Which of a related table's times counts, and whether its rows are cut off by `--as-of`."""

import re
from typing import NamedTuple

from sqlimp.common.errors import SqlimpError, some
from sqlimp.common.join_options import NONE
from sqlimp.common.schema import DATED, Column, T, kind_of
from sqlimp.common.special import NUMERAL
from sqlimp.engines.base import Engine
from sqlimp.joins.side import Side
from sqlimp.sql.text import limited
from sqlimp.sql.values import comparable, sql_for

_DATE = re.compile(r" *(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([ T].*)?")
_ROWS_LOOKED_AT = 1000


class Asked(NamedTuple):
    """What the options say. Either may be `NONE`."""

    as_of: str | None
    at: str | None


class Cutoff(NamedTuple):
    time: Column | None = None  # the related table's
    as_of: str | None = None  # the source's
    is_fixed: bool = False


def find_cutoff(
    asked: Asked, is_summarised: bool, own: Side, theirs: Side, columns: list[Column]
) -> Cutoff:
    """`columns` are the related table's, without its keys."""
    if asked.at == NONE or not (is_summarised or asked.at or asked.as_of not in (None, NONE)):
        return Cutoff()
    times = [theirs.column(asked.at)] if asked.at else _dated(columns)
    if asked.as_of == NONE:  # a time still says which value is the latest
        return Cutoff(times[0] if is_summarised and len(times) == 1 else None)
    times = times or _dates_in_text(theirs, columns)
    if asked.as_of is None:
        _require_no_times(times, theirs)
        return Cutoff()
    return _cutoff(asked.as_of, own, times, theirs) if times or is_summarised else Cutoff()


def _dated(columns: list[Column]) -> list[Column]:
    return [column for column in columns if column.type in DATED]


def _require_no_times(times: list[Column], theirs: Side) -> None:
    if times:
        raise SqlimpError(
            f"{theirs.title} has dates, in {some(each.name for each in times)}, so its later"
            " rows could give the target away. Name the source's time with --as-of COLUMN, or"
            " give --as-of none to count them all."
        )


def _cutoff(as_of: str, own: Side, times: list[Column], theirs: Side) -> Cutoff:
    """A number, such as 0, serves where the related times count from each row's own."""
    is_column = any(column.name == as_of for column in own.columns)
    if _DATE.fullmatch(as_of) and not is_column:
        raise SqlimpError(
            "--as-of takes a column. To give all rows one date, add it as a column with --query."
        )
    is_fixed = bool(NUMERAL.fullmatch(as_of)) and not is_column
    as_of = as_of if is_fixed else own.column(as_of).name
    is_number = is_fixed or kind_of(own.column(as_of).type) == "numeric"
    if is_number and all(each.type in DATED for each in times):
        raise SqlimpError(
            f"--as-of {as_of} is a number, so say which number of {theirs.title} it is compared"
            ' with. End its --join with "AT COLUMN", or with "AT none".'
        )
    if len(times) == 1:
        return Cutoff(times[0], as_of, is_fixed)
    if times:
        raise SqlimpError(
            f"{theirs.title} has several dates: {some(each.name for each in times)}. End its --join"
            f' with the one that counts, as in "AT {times[0].name}", or with "AT none".'
        )
    return Cutoff()


def _dates_in_text(theirs: Side, columns: list[Column]) -> list[Column]:
    """As a frame has them when nobody parsed them. They must not pass for categories."""
    texts = [column for column in columns if column.type is T.TEXT]
    engine: Engine | None = theirs.engine
    if not (texts and engine):
        return []
    values = (comparable(sql_for(column, theirs.dialect)).value for column in texts)
    select = theirs.rows.select({f"sqlimp_text{k}": x for k, x in enumerate(values)})
    first = limited(select, _ROWS_LOOKED_AT)
    answer = engine.answer(first, "Checking values").values()
    cells = ([cell for cell in each.tolist() if cell] for each in answer)
    return [
        column
        for column, known in zip(texts, cells, strict=True)
        if 2 * sum(bool(_DATE.fullmatch(cell)) for cell in known) > len(known)
    ]
