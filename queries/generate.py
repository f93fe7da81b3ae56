"""Writes every .sql file under this folder. A test checks that they are current."""

import json
import re
from pathlib import Path

from sqlimp.common.schema import ColumnType
from sqlimp.common.settings import Scoring, Settings
from sqlimp.engines.registry import DIALECTS
from sqlimp.engines.type_names import type_named
from sqlimp.scoring.catalogue import CLASS_MEASURES
from sqlimp.snippets.from_schema import from_schema
from sqlimp.snippets.statement import STEP_COMMENTS, Counts, Wanted
from sqlimp.sql.dialect import Dialect
from sqlimp.sql.rows import Rows
from sqlimp.sql.text import Sql, with_steps

HERE = Path(__file__).resolve().parent
ONE_COLUMN = "Put your own names in place of my_table, my_column and my_label."
SNIPPETS = {
    "entropy": (
        "Entropy, in bits: of the label, of the column (split_info), and of the label once the"
        " column is known. 0 means no mix at all.",
        ["target_entropy", "split_info", "conditional_entropy"],
    ),
    "gain": (
        "Information gain, as ID3 uses it: the bits of the label's entropy that the column removes."
        " Higher is better, but it favours columns with many values.",
        ["gain"],
    ),
    "gain_ratio": (
        "Gain ratio, as C4.5 uses it: the gain divided by the column's own entropy, from 0 to 1."
        " Higher is better.",
        ["gain", "split_info", "gain_ratio"],
    ),
    "gini": (
        "The Gini index, as CART uses it: the label's impurity within the column's values (lower is"
        " better), and how far that is below the label's own (higher is better).",
        ["target_gini", "gini_impurity", "gini_gain"],
    ),
}
RANKING = (
    "Every measure for each column, best first. Numbers get 10 quantile bins.",
    "Put your own names in place of my_table, my_column, my_number and my_label. For more columns,"
    ' run: sqlimp sql --table NAME --schema "age INT, plan TEXT, ..." -t LABEL --dialect {}',
)
DBT_ADAPTERS = "duckdb postgres redshift snowflake bigquery databricks spark trino"


def generated() -> dict[str, str]:
    files = {"dbt/macros/sqlimp.sql": dbt_macros()}
    for name, dialect in DIALECTS.items():
        schema = "my_column TEXT, my_label TEXT"
        for measure, (meaning, wanted) in SNIPPETS.items():
            files[f"{name}/{measure}.sql"] = snippet(schema, dialect, wanted, [meaning, ONE_COLUMN])
        comments = [line.format(name) for line in RANKING]
        schema += ", my_number FLOAT"
        files[f"{name}/ranking.sql"] = snippet(schema, dialect, [], comments)
    return files


def snippet(schema: str, dialect: Dialect, wanted: list[str], comments: list[str]) -> str:
    # As codes, columns of any type are cast to text.
    schema = schema.replace("TEXT", "ENUM")
    if not dialect.casts_booleans_to_text:
        caveat = "casts no BOOLEAN to text: for one, run sqlimp sql instead."
        comments = [*comments, f"{dialect.name.title()} {caveat}"]
    settings = Settings(table="my_table", scoring=Scoring("quantile", 10))
    text = from_schema(schema, "my_label", dialect, settings, Wanted(wanted, named=False), comments)
    return re.sub(r'(?i)["`](my_\w+)["`]', lambda name: name[1].lower(), text) + "\n"


def dbt_macros() -> str:
    """The hand-written head, and the steps that all snippets share."""
    shared = Dialect(
        "dbt", whole="CAST({x} AS INTEGER)", log2="LN({x}) / LN(2)", partition_real="REAL_PARTITION"
    )
    values = {"real_key": "real", "text_key": "text"}
    counts = Counts(shared, {}, Rows(Sql("counts")), ["GROUPS"], values)
    counts.cut(["real_key"], ["text_key"], None, Sql("BINS"))
    steps = counts.measured([*CLASS_MEASURES, "distinct_values"], bounded=True)
    text = with_steps(steps, Sql(""), STEP_COMMENTS).removeprefix("WITH").strip()
    for word, value in {
        "REAL_PARTITION": "{{ sql.partition.format(x='real_key') }}",
        "GROUPS": "{{ by }}",
        "BINS": "{{ bins }}",
    }.items():
        text = text.replace(word, value)
    dialects = {name: dbt_templates(DIALECTS[name]) for name in DBT_ADAPTERS.split()}
    return (
        (HERE / "dbt" / "sqlimp.sql.in")
        .read_text(encoding="utf-8")
        .replace("@STEPS@", text)
        .replace("@MEASURES@", ",\n  ".join(CLASS_MEASURES))
        .replace("@DIALECTS@", json.dumps(dialects, indent=2))
    )


def dbt_templates(dialect: Dialect) -> dict[str, str]:
    def as_double(template: str) -> str:
        """Empty where the dialect has no such type."""
        return template and dialect.double.format(x=template)

    zoned = type_named("timestamp", dialect) is ColumnType.INSTANT
    since = dialect.instant_microseconds if zoned else dialect.microseconds
    return {
        "text": dialect.category_text.format(x=dialect.code),
        "boolean": dialect.category_text.format(x=dialect.boolean),
        "double": dialect.double,
        "number": dialect.not_nan.format(x=dialect.double),
        "time": as_double(since.format(x="CAST({x} AS TIMESTAMP)")),
        "clock": as_double(dialect.time_microseconds),
        "duration": as_double(dialect.seconds),
        "partition": dialect.partition_real,
    }


if __name__ == "__main__":
    for relative, content in generated().items():
        (HERE / relative).parent.mkdir(exist_ok=True)
        (HERE / relative).write_text(content, encoding="utf-8")
