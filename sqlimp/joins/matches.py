"""What counting says about a join before it is made: how its rows match, and at what cost."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlimp.common.schema import MICROSECONDS_A_DAY, Column, T
from sqlimp.engines.base import Engine
from sqlimp.joins.keys import Key
from sqlimp.joins.link import TIME, Link
from sqlimp.joins.side import Side
from sqlimp.joins.times import microseconds
from sqlimp.sql.rows import Rows, passed_on, select_from
from sqlimp.sql.text import Sql, compose, with_steps

MOST_PAIRS = 1_000_000_000
_USUAL_REUSE = 100  # of one related row, by different times of its key
_STAGE = "Matching keys"


class Matches(NamedTuple):
    rows: int  # the source's
    moments: int  # its different keys and times
    unmatched: int  # its rows whose key no related row has
    untimed: int  # its rows with no time
    too_early: int  # its other rows, which no related row comes before
    pairs: int  # of a moment and a related row with its key
    their_rows: int
    most_per_key: int  # related rows, for any of the source's keys
    their_untimed: int  # the most related rows with no time, for any of the source's keys

    @property
    def is_costly(self) -> bool:
        """Whether the pairs are very many, and are so because both tables repeat their keys."""
        return self.pairs > MOST_PAIRS and self.pairs > _USUAL_REUSE * self.their_rows


def has_repeated_key(keys: Sequence[Key], theirs: Side, engine: Engine) -> bool:
    """Among all the related rows that have a key."""
    rows = theirs.rows
    for key in keys:
        rows = rows.where(compose("{x} IS NOT NULL", x=key.theirs))
    counts = _counted(rows, {f"sqlimp_key{k}": key.theirs for k, key in enumerate(keys)}, {})
    most = select_from("sqlimp_keys", {"most": Sql("MAX(sqlimp_n)")})
    return (engine.row(with_steps({"sqlimp_keys": counts}, most), _STAGE)["most"] or 0) > 1


def has_only_midnights(time: Column, theirs: Side, engine: Engine) -> bool:
    """As pandas and some databases store dates."""
    if time.type not in (T.TIMESTAMP, T.INSTANT):
        return False
    days = compose("{x} / {day}", x=microseconds(time, theirs.dialect), day=MICROSECONDS_A_DAY)
    count = compose("COUNT(CASE WHEN {x} <> FLOOR({x}) THEN 1 END)", x=days)
    return not engine.row(theirs.rows.select({"sqlimp_n": count}), _STAGE)["sqlimp_n"]


def count_matches(link: Link, engine: Engine) -> Matches:
    outputs, times = link.their_outputs, {"sqlimp_all": Sql("SUM(COUNT(*)) OVER ()")}
    time = outputs.pop(TIME, None)
    sums = {
        "n_rows": "SUM(own.sqlimp_n)",
        "moments": "COUNT(*)",
        "unmatched": "SUM(CASE WHEN related.sqlimp_n IS NULL THEN own.sqlimp_n END)",
        "untimed": "0",
        "too_early": "0",
        "pairs": "SUM(related.sqlimp_n)",
        "their_rows": "MAX(related.sqlimp_all)",
        "most_per_key": "MAX(related.sqlimp_n)",
        "their_untimed": "0",
    }
    if time and link.is_cut_off:
        times["sqlimp_first"] = compose("MIN({x})", x=time)
        times["sqlimp_untimed"] = compose("COUNT(*) - COUNT({x})", x=time)
        sums["untimed"] = f"SUM(CASE WHEN own.{TIME} IS NULL THEN own.sqlimp_n END)"
        sums["too_early"] = (
            f"SUM(CASE WHEN related.sqlimp_first >= own.{TIME} AND related.sqlimp_n > 0"
            " THEN own.sqlimp_n END)"
        )
        sums["their_untimed"] = "MAX(related.sqlimp_untimed)"
    nullable = link.own.dialect.nullable
    steps = {
        "sqlimp_own": _counted(link.own.rows, link.own_outputs, {}),
        "sqlimp_related": _counted(link.theirs.rows, outputs, times, nullable),
    }
    relation = compose(
        "sqlimp_own AS own LEFT JOIN sqlimp_related AS related ON {same}",
        same=link.same_keys("own", "related"),
    )
    final = Rows(relation).select({name: Sql(sql) for name, sql in sums.items()})
    found: dict[str, Any] = engine.row(with_steps(steps, final), _STAGE)
    return Matches(*(int(value or 0) for value in found.values()))


def rows_that_count(link: Link, columns: Sequence[Column]) -> Sql:
    """These columns of the related rows that lie before the time of some row of the source."""
    if not link.is_cut_off:
        return link.theirs.relation
    names = passed_on(*(link.theirs.dialect.identifier(each.stored_name) for each in columns))
    keys = link.own_outputs
    last = {"sqlimp_last": compose("MAX({x})", x=keys.pop(TIME))}
    relation = compose(
        "(\n{theirs}\n  ) AS related JOIN (\n{own}\n  ) AS own ON {same}",
        theirs=link.theirs.rows.select(names | link.their_outputs),
        own=_counted(link.own.rows, keys, last),
        same=link.same_keys("own", "related"),
    )
    earlier = Rows(relation, (Sql(f"related.{TIME} < own.sqlimp_last"),))
    return compose("(\n{rows}\n  ) AS source", rows=earlier.select(names))


def _counted(
    rows: Rows, groups: dict[str, Sql], aggregates: dict[str, Sql], count: str = "{x}"
) -> Sql:
    outputs = groups | {"sqlimp_n": compose(count, x=Sql("COUNT(*)"))} | aggregates
    return rows.select(outputs, [Sql(place) for place in range(1, len(groups) + 1)])
