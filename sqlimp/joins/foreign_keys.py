"""The key that a database declares between two tables."""

import re
from itertools import groupby

from sqlimp.common.errors import SqlimpError
from sqlimp.common.join_options import KeyNames
from sqlimp.engines.base import Engine, rows_of
from sqlimp.joins.tables import Table


def declared_key(engine: Engine, own: str | None, table: Table) -> tuple[KeyNames, ...]:
    """`own` is the source's table. Either of the two may refer to the other."""
    found = [*dict.fromkeys(_between(engine, own, table.location))] if own else []
    if len(found) == 1:
        return found[0]
    written = [" AND ".join(f"{key.own} = {key.theirs}" for key in keys) for keys in found]
    cause = f"{len(found)} foreign keys lead" if found else "No known foreign key leads"
    example = f"{table.location or table.name} ON {written[0] if found else 'KEY'}"
    raise SqlimpError(f"{cause} to '{table.name}'. Name the key, as in --join \"{example}\".")


def _between(engine: Engine, own: str, theirs: str) -> list[tuple[KeyNames, ...]]:
    if not engine.foreign_keys:
        return []
    answer = engine.answer(engine.foreign_keys, "Opening")
    rows = [dict(zip(answer, row, strict=True)) for row in rows_of(answer)]
    found = []
    for (child, parent, home, _), key in groupby(
        rows, lambda row: (row["child"], row["parent"], row["home"], row["name"])
    ):
        pairs = [(row["child_column"], row["parent_column"]) for row in key]
        if _is_named(child, own, home) and _is_named(parent, theirs, home):
            found.append(tuple(KeyNames(mine, other) for mine, other in pairs))
        if _is_named(parent, own, home) and _is_named(child, theirs, home):
            found.append(tuple(KeyNames(mine, other) for other, mine in pairs))
    return found


def _is_named(table: str, given: str, home: str) -> bool:
    """`table` has its schema, and a name that is given without one is in the schema `home`."""
    name = re.sub('["`]', "", given.strip()).casefold()
    return table.casefold() in (name, f"{home}.{name}".casefold())
