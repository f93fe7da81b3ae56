"""The loads have stopped: the table is overdue by its own rhythm, or older than `--max-age`."""

from collections.abc import Iterator
from datetime import timedelta

from sqlimp.common.text import plural
from sqlimp.quality.cases import Age, Check, TableCase
from sqlimp.quality.finding import Finding

_HOUR = timedelta(hours=1)


def judge(table: TableCase) -> Iterator[Finding]:
    if age := table.age:
        yield _by_rhythm(age) if age.most is None else _by_max_age(age, age.most / _HOUR)


def _by_max_age(age: Age, limit: float) -> Finding:
    expected, allows = f"at most {limit:,g} hours", f"and --max-age allows {limit:,g} hours"
    if age.latest is None:
        return Finding(
            False, expected, "no recent row", None, limit, f"has no recent row, {allows}"
        )
    hours = max(age.latest / _HOUR, 0)
    change = f"has had no row for {hours:,.1f} hours, {allows}"
    return Finding(hours <= limit, expected, f"{hours:,.1f} hours", hours, limit, change)


def _by_rhythm(age: Age) -> Finding:
    silence = "has no recent row"
    if age.latest is not None:
        days, hours = age.latest.days, age.latest // _HOUR
        silence = f"has had no row for {plural(days, 'day') if days > 1 else plural(hours, 'hour')}"
    if age.usual_lag is None:  # it may be an old extract
        change = f"{silence}. Once it has been up to date at a run, that will fail"
        return Finding(False, "recent rows", "none", change=change, mild=True)
    expected, found = (f"{plural(n, age.unit)} behind" for n in (age.usual_lag, age.behind))
    change = f"{silence}, and is overdue by {plural(age.behind - age.usual_lag, age.unit)}"
    sound = age.behind <= age.usual_lag
    return Finding(sound, f"at most {expected}", found, age.behind, age.usual_lag, change)


CHECK = Check("age", "whether the loads still run", judge, needs_reference=False)
