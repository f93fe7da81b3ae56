"""SQL text that cannot take in a user's string by accident.

Statements are fixed templates filled with `Sql` fragments. A name or value becomes a fragment only
through `Dialect.identifier` and `Dialect.literal`.
"""

import textwrap
from collections.abc import Iterable, Mapping, Sequence

from sqlimp.common.text import printable

_WIDTH = 92


class Sql(str):
    """A fragment that is safe to place in a statement."""

    __slots__ = ()


_FRAGMENTS = (Sql, int)


def compose(template: str, /, **parts: Sql | int) -> Sql:
    _require_fragments(parts.values())
    return Sql(template.format(**parts))


def join(parts: Iterable[Sql], separator: str = ", ") -> Sql:
    listed = list(parts)
    _require_fragments(listed)
    return Sql(separator.join(listed))


def window(*columns: str) -> Sql:
    """Over the rows that agree in these columns, or over all rows. The names are sqlimp's."""
    return Sql(f"OVER (PARTITION BY {', '.join(columns)})" if columns else "OVER ()")


def select_list(outputs: dict[str, Sql], indent: int = 2) -> Sql:
    """What follows SELECT. Bare names share a line, as does a short list. Aliases are sqlimp's."""
    lines: list[Sql] = [Sql("")]
    for alias, value in outputs.items():
        if value != alias:
            lines.append(compose("{value} AS {alias},", value=value, alias=Sql(alias)))
        elif " AS " in lines[-1] or len(lines[-1] + alias) > _WIDTH:
            lines.append(Sql(f"{alias},"))
        else:
            lines[-1] = Sql(f"{lines[-1]} {alias},")
    is_short = sum(map(len, lines)) <= _WIDTH and not any("\n" in line for line in lines)
    return Sql(join(lines, " " if is_short else "\n" + " " * indent)[:-1])


def case(arms: Sequence[tuple[Sql, Sql]], otherwise: Sql, margin: int = 4) -> Sql:
    """A flat CASE, with a line per arm, that ends at the margin."""
    lines = [compose("WHEN {test} THEN {then}", test=test, then=then) for test, then in arms]
    lines.append(compose("ELSE {x}", x=otherwise))
    gap = "\n" + " " * margin
    return (
        compose(f"CASE{gap}  {{lines}}{gap}END", lines=join(lines, gap + "  "))
        if arms
        else otherwise
    )


def with_steps(
    steps: dict[str, Sql],
    final: Sql,
    comments: Mapping[str, str] | None = None,
    hints: Mapping[str, str] | None = None,
) -> Sql:
    """Named steps and the SELECT that reads them, as one statement."""
    remarks = {name: f"  -- {comment}" for name, comment in (comments or {}).items()}
    named = (
        compose(
            "{name} AS {how}({remark}\n{step}\n)",
            name=Sql(name),
            how=Sql((hints or {}).get(name, "")),
            remark=Sql(remarks.get(name, "")),
            step=step,
        )
        for name, step in steps.items()
    )
    return compose("WITH {steps}\n{final}", steps=join(named), final=final)


def limited(statement: Sql, rows: int) -> Sql:
    return compose("{statement}\n  LIMIT {rows}", statement=statement, rows=rows)


def commented(paragraphs: Sequence[str]) -> Sql:
    """Comment lines that no name can break out of. In Spark a last backslash joins two lines."""
    lines = (line for text in paragraphs for line in textwrap.wrap(printable(text), 96))
    safe = (f"{line} " if line.endswith("\\") else line for line in lines)
    return Sql("".join(f"-- {line}\n" for line in safe))


def _require_fragments(parts: Iterable[object]) -> None:
    for part in parts:
        if not isinstance(part, _FRAGMENTS):
            raise TypeError(f"Not an SQL fragment: {part!r}")
