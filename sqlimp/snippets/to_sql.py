"""Give me SQL to paste into my warehouse."""

from collections.abc import Sequence
from typing import Unpack

from sqlimp.common import files_read
from sqlimp.common.errors import SqlimpError
from sqlimp.common.options import RankingOptions, as_list, one_of
from sqlimp.common.settings import Settings
from sqlimp.engines.duck import DUCKDB
from sqlimp.engines.registry import dialect_named
from sqlimp.output import files
from sqlimp.scoring.catalogue import SQL_MEASURES
from sqlimp.snippets.from_schema import from_schema
from sqlimp.snippets.from_source import from_source
from sqlimp.snippets.statement import Wanted


@files_read.recording()
def to_sql(
    source: object = None,
    target: str | None = None,
    *,
    schema: str | None = None,
    measure: str | Sequence[str] | None = None,
    **options: Unpack[RankingOptions],
) -> str:
    """One SELECT that ranks a table's columns against `target`, in `dialect`.

    With a `source`, cuts are found there and written in. Without one, give `table` and its
    `schema`, such as "age INT, plan TEXT". `measure` names the only measures to work out.
    Raises `SqlimpError` on bad input.
    """
    settings = Settings.parse(options, RankingOptions, "auto" if schema is None else "quantile:10")
    if target is None:
        raise SqlimpError("Name the target column.")
    files.choose_format(settings.format, settings.output, ["sql"])
    dialect = dialect_named(settings.dialect) if settings.dialect else None
    known = (*SQL_MEASURES, "target_entropy", "target_gini")
    asked = (
        name.strip().replace("-", "_") for each in as_list(measure) for name in each.split(",")
    )
    wanted = Wanted([*dict.fromkeys(one_of("measure for SQL", name, known) for name in asked)])
    if schema is None:
        if source is None and not settings.init:
            raise SqlimpError('Name a SOURCE, or give --table and --schema "age INT, plan TEXT".')
        text = from_source(source, target, dialect, settings, wanted)
    elif source is not None:
        raise SqlimpError("A SOURCE has its own schema. Leave out one of the two.")
    else:
        text = from_schema(
            str(schema), target, dialect or dialect_named(DUCKDB.name), settings, wanted
        )
    if output := settings.output:
        files.write_text(output, text + "\n")
    return text + "\n"
