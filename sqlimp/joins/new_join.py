"""From a `--join` and its table to the `Join` that can be stored."""

from sqlimp.common.errors import SqlimpError
from sqlimp.common.join_options import NONE, JoinRequest, KeyNames
from sqlimp.common.names import is_row_index
from sqlimp.common.related import Join, KeyPair
from sqlimp.common.schema import DATED, Column, ColumnType, T
from sqlimp.common.settings import Settings
from sqlimp.joins.cutoff import Asked, find_cutoff
from sqlimp.joins.foreign_keys import declared_key
from sqlimp.joins.keys import matched_keys
from sqlimp.joins.matches import has_only_midnights, has_repeated_key
from sqlimp.joins.side import Side
from sqlimp.joins.tables import Table

USUAL_WINDOWS = ("30d", "365d")


def new_join(
    request: JoinRequest, table: Table, own: Side, settings: Settings
) -> tuple[Join, list[Column]]:
    """Also gives the table's columns that are left to add or to summarise."""
    theirs, engine = table.side, table.source.engine
    names = request.keys or declared_key(engine, settings.table, table)
    keys = tuple(_key(each, own, theirs, table.name) for each in names)
    used = {key.theirs for key in keys}
    columns = [c for c in theirs.columns if c.name not in used and not is_row_index(c.name)]
    table.require_no_doubts(used)
    is_summarised = has_repeated_key(matched_keys(keys, own, theirs), theirs, engine)

    asked = _asked(request, settings, None if is_summarised else table.name)
    time, as_of, is_fixed = find_cutoff(asked, is_summarised, own, theirs, columns)
    if is_summarised:
        columns = _to_summarise(columns, time, table)
    time_type = _type_of(time, table) if time else None
    join = Join(
        name=table.name,
        table=table.location,
        keys=keys,
        is_summarised=is_summarised,
        time=time.name if time else None,
        time_type=time_type,
        as_of=as_of,
        is_fixed=is_fixed,
        windows=_windows(settings, time_type) if as_of and is_summarised else (),
        in_database=table.in_database,
        beside=table.beside,
        nulls=settings.text.nulls,
        writing=table.source.writing,
    )
    return join, columns


def _asked(request: JoinRequest, settings: Settings, looked_up: str | None) -> Asked:
    """A table that is `looked_up` is not cut off by a time that comes from itself."""
    if looked_up and (settings.as_of or "").casefold().startswith(f"{looked_up.casefold()}."):
        return Asked(NONE, NONE)
    return Asked(settings.as_of, request.time)


def _to_summarise(columns: list[Column], time: Column | None, table: Table) -> list[Column]:
    others = [column for column in columns if column is not time]
    table.require_no_doubts(each.name for each in others if each.type not in DATED)
    return others


def _type_of(time: Column, table: Table) -> ColumnType:
    table.require_no_doubts([time.name])
    return T.DATE if has_only_midnights(time, table.side, table.source.engine) else time.type


def _windows(settings: Settings, time_type: ColumnType | None) -> tuple[str, ...]:
    if settings.windows is not None:
        return settings.windows
    return USUAL_WINDOWS if time_type in DATED else ()


def _key(names: KeyNames, own: Side, theirs: Side, table: str) -> KeyPair:
    """As in SQL, a name may start with its table's, and then the two may come in either order."""
    mine, other = names
    if mine.casefold().startswith(f"{table.casefold()}.") and mine != other:
        mine, other = other, mine
    column = _column(other, theirs)
    return KeyPair(_column(mine, own).name, column.name, column.type)


def _column(name: str, side: Side) -> Column:
    known = {column.name.casefold() for column in side.columns}
    bare = name.partition(".")[2]
    return side.column(bare if name.casefold() not in known and bare.casefold() in known else name)


def require_same(stored: Join, request: JoinRequest, settings: Settings) -> None:
    """Options may repeat a stored join, but not change it."""
    given = [name for key in request.keys for name in key]
    keys = [name for key in stored.keys for name in (key.own, key.theirs)]
    changes = {
        "key": given and _bare(given) != _bare(keys),
        "time": request.time and _bare([request.time]) != _bare([stored.time or NONE]),
        "--as-of": stored.as_of
        and _bare([settings.as_of or stored.as_of]) != _bare([stored.as_of]),
        "--windows": stored.as_of
        and stored.is_summarised
        and settings.windows not in (None, stored.windows),
    }
    for what in filter(changes.__getitem__, changes):
        raise SqlimpError(
            f"'{stored.name}' was joined with another {what} when it was stored. Leave that out,"
            " or make the model, baseline or history again."
        )


def _bare(names: list[str]) -> list[str]:
    return sorted(name.rpartition(".")[2].casefold() for name in names)
