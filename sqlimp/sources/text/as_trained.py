"""Notes how a file is written, and reads a later one as a model's training file was read."""

from sqlimp.common.writing import Writing
from sqlimp.engines.duck import DUCKDB
from sqlimp.sources.text.column_types import TextColumn
from sqlimp.sources.text.table import TextTable
from sqlimp.sql.text import Sql, compose, join


def writing_of(table: TextTable, last_years: dict[str, int]) -> Writing:
    """Once each column's spelling is settled."""
    ways = {c.name.casefold(): way for c in table.columns if (way := _convention(c))}
    years = {name.casefold(): year for name, year in last_years.items()}
    return Writing(table.first.delimiter, tuple(sorted(table.settings.conventions)), ways, years)


def keep_month_first(table: TextTable) -> None:
    """01.05.2024 has the day first by default, but not in a column that had the month first."""
    if "dmy" in table.settings.conventions:
        return
    for column in table.columns:
        if _is_dotted(column) and table.settings.trained.convention(column.name, "mdy") == "mdy":
            column.candidates.sort(key=lambda spelling: spelling.convention != "mdy")


def without_trained_nulls(cell: Sql, position: Sql | int, table: TextTable) -> Sql:
    """`position` is that of the cell among the stored columns, from 1."""
    names, texts = table.settings.with_trained_nulls, table.settings.trained_nulls
    if not (names and texts):
        return cell
    listed = [Sql(each.index + 1) for each in table.columns if each.name.casefold() in names]
    return compose(
        "CASE WHEN {k} NOT IN ({listed}) OR trim({x}) NOT IN ({nulls}) THEN {x} END",
        k=position,
        listed=join(listed or [Sql(0)]),
        x=cell,
        nulls=join(map(DUCKDB.literal, texts)),
    )


def _convention(column: TextColumn) -> str | None:
    return "dmy" if _is_dotted(column) else column.convention


def _is_dotted(column: TextColumn) -> bool:
    """Whether it is read by the one spelling that takes the day first without being told."""
    if column.convention or not column.candidates:
        return False
    return bool(column.candidates[0].fits("31.12.2024"))
