"""Each command parses its flags, calls the library and prints."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

import sqlimp
from sqlimp.cli.flags import SourceArgument, with_flags
from sqlimp.cli.show import show, show_note
from sqlimp.common import activity
from sqlimp.common.errors import SqlimpError
from sqlimp.common.options import (
    BaselineOptions,
    Flag,
    ModelOptions,
    Names,
    Options,
    PlainOptions,
    PredictOptions,
    RankingOptions,
    SampledOptions,
)
from sqlimp.common.text import printable
from sqlimp.output.files import STANDARD_OUTPUT

if TYPE_CHECKING:
    from sqlimp.quality.reports.report import Report

_Target = Annotated[str, Flag("The column, or SQL expression, to tell about.", "COLUMN", "-t", ...)]
_OptionalTarget = Annotated[
    str, Flag("The label, if any: a column or SQL expression.", "COLUMN", "-t")
]
_HideValues = Annotated[bool, Flag("Store hashes in place of category values.")]
_NIGHTLY: dict[str, Any] = {
    "rules": Annotated[str, Flag("TOML with more rules, and any options.", "FILE")],
    "fail_on": Annotated[str, Flag("With warn, a warning fails too.", "fail|warn")],
    "report": Annotated[
        Names, Flag("Also write .xml (JUnit), .md, .json or .html. Repeats.", "FILE")
    ],
}
_Holdout = Annotated[float | None, Flag("Keep this share out, and score on it.", "SHARE")]
_Keep = Annotated[Names, Flag("Use these columns, even if they look like leaks.", "NAMES")]
_Score = Annotated[str, Flag("Give the probability of this class.", "CLASS")]
_Positive = Annotated[str, Flag("Of two classes, the one to rate. Default: the rarer.", "CLASS")]
_GroupBy = Annotated[str, Flag("Take each value of this column by itself.", "COLUMN")]
_Dialect = Annotated[
    str, Flag("Such as postgres, snowflake or bigquery. Default: the source's.", "NAME")
]


@with_flags(
    SampledOptions,
    target=_Target,
    sort=Annotated[
        str, Flag("Order by gain, gain_ratio, gini_gain...", "MEASURE", None, "adjusted_gain")
    ],
    top=Annotated[int | None, Flag("Show only the best N.", "N")],
    group_by=_GroupBy,
    positive=_Positive,
    pairs=Annotated[bool, Flag("List the pairs that tell more together than apart.")],
)
def rank(source: SourceArgument = None, **options: Any) -> None:
    """Rank columns by what they tell about the target.

    Example: sqlimp rank examples/fish.csv --target is_fish
    """
    show(sqlimp.rank(source, **options), options)


@with_flags(
    SampledOptions,
    without=["missing"],
    more_formats=["names", "sql"],
    target=_Target,
    k=Annotated[int, Flag("How many columns to pick.", "K", default=10)],
    method=Annotated[
        str | None,
        Flag(
            "How to weigh what a column adds. Default: cmim, or boost for summaries.",
            "cmim|jmi|mrmr|boost",
        ),
    ],
    keep=Annotated[Names, Flag("Pick these, whatever they score.", "NAMES")],
    no_adjust=Annotated[bool, Flag("Do not correct for chance or pass over leaks.")],
    dialect=_Dialect,
)
def select(source: SourceArgument = None, **options: Any) -> None:
    """Pick the columns that tell most together.

    Example: sqlimp select examples/churn.csv --target churned -k 3
    """
    show(sqlimp.select(source, adjust=not options.pop("no_adjust"), **options), options)


@with_flags(
    SampledOptions,
    without=["columns", "exclude"],
    target=_Target,
    column=Annotated[str, Flag("The column to explain.", "COLUMN", "-c", ...)],
    positive=_Positive,
    group_by=_GroupBy,
    top=Annotated[int, Flag("List the N largest values.", "N", default=20)],
)
def explain(source: SourceArgument = None, **options: Any) -> None:
    """Show the counts and the arithmetic behind a score.

    Example: sqlimp explain examples/fish.csv -t is_fish -c gills
    """
    show(sqlimp.explain(source, **options), options)


_SEARCH: dict[str, Any] = {
    "positive": Annotated[str, Flag("The class to rate. Default: of two, the rarer.", "CLASS")],
    "top": Annotated[int, Flag("Show at most N segments.", "N", default=5)],
    "max_conditions": Annotated[int, Flag("At most N conditions in a segment.", "N", default=3)],
    "min_share": Annotated[
        float, Flag("The least share of the rows in a segment.", "SHARE", default=0.01)
    ],
}


@with_flags(
    ModelOptions,
    target=_Target,
    lowest=Annotated[bool, Flag("Look for the lowest rate or mean.")],
    **_SEARCH,
)
def segments(source: SourceArgument = None, **options: Any) -> None:
    """Find the groups of rows where a rate or a mean is highest.

    Example: sqlimp segments examples/churn.csv --target churned
    """
    show(sqlimp.segments(source, **options), options)


@with_flags(
    ModelOptions,
    target=Annotated[str, Flag("A column or SQL expression. Default: count rows.", "COLUMN", "-t")],
    before=Annotated[str, Flag("The first side: a condition, or else a table or file.", "SQL")],
    after=Annotated[str, Flag("The second side, given in the same way.", "SQL")],
    total=Annotated[bool, Flag("Explain the target's sum, in place of its rate or mean.")],
    **_SEARCH,
)
def compare(
    source: SourceArgument = None,
    new: Annotated[
        str | None, typer.Argument(metavar="NEW", help="A second file, to compare with the first.")
    ] = None,
    **options: Any,
) -> None:
    """Explain why a rate, a mean or a total differs between two sets of rows.

    Give two conditions on one source, two tables of one database, or two files: compare OLD NEW.

    Example: sqlimp compare old.csv new.csv --target returned
    """
    if new is not None:
        if options["before"] or options["after"]:
            raise SqlimpError("Give two files, or --before and --after, but not both.")
        source, options["before"], options["after"] = None, source, new
    show(sqlimp.compare(source, **options), options)


@with_flags(Options)
def profile(source: SourceArgument = None, **options: Any) -> None:
    """Show how mixed each column is by itself.

    Numbers are counted value by value, unless --bins is quantile:N.

    Example: sqlimp profile examples/people.csv
    """
    show(sqlimp.profile(source, **options), options)


@with_flags(
    RankingOptions,
    without=["format"],
    target=_Target,
    dialect=_Dialect,
    schema=Annotated[str, Flag("With no SOURCE: the names and types in --table.", "COLUMNS")],
    measure=Annotated[Names, Flag("Only this measure, such as gain. Repeatable.", "NAME")],
)
def sql(source: SourceArgument = None, **options: Any) -> None:
    """Print a SELECT that ranks the columns, to paste elsewhere.

    With a file, --table names its copy in the warehouse. With --schema, --bins is quantile:10
    by default.

    Example: sqlimp sql --table orders --schema "age INT, churn BOOLEAN" -t churn --dialect trino
    """
    options["output"] = options["output"] or STANDARD_OUTPUT
    sqlimp.to_sql(source, **options)


@with_flags(
    ModelOptions,
    more_formats=["sql", "rules", "mermaid", "dot"],
    target=_Target,
    method=Annotated[
        str, Flag("Use regression for an amount.", "id3|c4.5|cart|regression", default="c4.5")
    ],
    max_depth=Annotated[int | None, Flag("At most N tests on the way to a leaf.", "N")],
    min_leaf=Annotated[int | None, Flag("At least N rows in every leaf.", "N")],
    ccp_alpha=Annotated[float | None, Flag("The Gini gain, or R², that a leaf must add.", "ALPHA")],
    keep=_Keep,
    holdout=_Holdout,
    score=_Score,
    steps=Annotated[bool, Flag("Show every candidate's score at every node.")],
    save=Annotated[str, Flag("Store the model for sqlimp predict.", "FILE")],
    dialect=_Dialect,
)
def tree(source: SourceArgument = None, **options: Any) -> None:
    """Grow a decision tree, as rules to read or SQL to deploy.

    Example: sqlimp tree examples/fish.csv -t is_fish --method id3
    """
    show(sqlimp.tree(source, **options), options)


@with_flags(
    ModelOptions,
    more_formats=["sql"],
    target=_Target,
    positive=_Positive,
    min_share=Annotated[
        float, Flag("The least share of the rows in a bin.", "SHARE", default=0.05)
    ],
    max_bins=Annotated[int, Flag("At most N bins, besides that for missing.", "N", default=10)],
    monotone=Annotated[bool, Flag("A number's rate only rises, or only falls.")],
    cuts=Annotated[Names, Flag("Set a column's cuts by hand. Repeats.", '"age=25,40,60"')],
    keep=_Keep,
    no_adjust=Annotated[
        bool, Flag("Do not shrink the weights, put noise last or leave out leaks.")
    ],
    top=Annotated[int | None, Flag("Keep only the best N columns.", "N")],
    holdout=_Holdout,
    save=Annotated[str, Flag("Store the bins for sqlimp predict.", "FILE")],
    dialect=_Dialect,
)
def bins(source: SourceArgument = None, **options: Any) -> None:
    """Find scorecard bins, with their weights of evidence as SQL.

    Example: sqlimp bins examples/churn.csv -t churned --top 3
    """
    show(sqlimp.bins(source, adjust=not options.pop("no_adjust"), **options), options)


@with_flags(PredictOptions, score=_Score)
def predict(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A file from tree --save or bins --save.")
    ],
    source: SourceArgument = None,
    **options: Any,
) -> None:
    """Apply a saved tree or saved bins to rows.

    Example: sqlimp predict model.json examples/fish.csv -o out.csv
    """
    options["output"] = options["output"] or STANDARD_OUTPUT
    activity.note_listener.set(show_note)
    sqlimp.predict(model, source, **options)


@with_flags(
    BaselineOptions,
    target=_OptionalTarget,
    group_by=Annotated[str, Flag("Have check compare each group with itself.", "COLUMN")],
    hide_values=_HideValues,
)
def baseline(source: SourceArgument = None, **options: Any) -> None:
    """Store what a sound table looks like, for check to compare with.

    It needs -o, the file to store it in.

    Example: sqlimp baseline examples/fish.csv -t is_fish -o baseline.json
    """
    if not options["output"]:
        raise SqlimpError("Name the file to store the baseline in, as in -o baseline.json.")
    stored = sqlimp.baseline(source, **options)
    show(stored, options if options["output"] == STANDARD_OUTPUT else {})


@with_flags(
    PlainOptions,
    more_formats=["junit"],
    baseline=Annotated[str, Flag("A file from sqlimp baseline.", "FILE")],
    target=_OptionalTarget,
    group_by=_GroupBy,
    **_NIGHTLY,
)
def check(source: SourceArgument = None, **options: Any) -> None:
    """Check that today's data is still sound.

    It needs --baseline or --rules. The exit code is 0 for a pass, 1 for a failure, and 2 if the
    check could not run.

    Example: sqlimp check examples/fish.csv --baseline baseline.json
    """
    _report(sqlimp.check(source, **options))


@with_flags(
    PlainOptions,
    more_formats=["junit"],
    time=Annotated[str, Flag("What dates a row, or none. Default: it is found.", "COLUMN")],
    history=Annotated[str, Flag("Keeps the counts: a file, folder/, s3:// or database.", "PLACE")],
    notify=Annotated[Names, Flag("Send alerts here, by Apprise. Repeats.", "URL|env:NAME")],
    history_from=Annotated[str, Flag("An older history to move into --history.", "PLACE")],
    name=Annotated[str, Flag("What the history calls this table. Default: its own name.", "NAME")],
    every=Annotated[str, Flag("How long a period is. Default: day.", "hour|day|week|month")],
    target=_OptionalTarget,
    period=Annotated[str, Flag("In place of --time: the period of all the rows.", "DATE|today")],
    since=Annotated[str, Flag("Count again from here, as after a repair.", "DATE")],
    accept=Annotated[Names, Flag("Take this as the new normal. Repeats.", "PERIOD[:COLUMN]")],
    max_age=Annotated[str, Flag("Fail if the latest row is older than this, such as 36h.", "TIME")],
    delay=Annotated[str, Flag("Judge a period only so long after its end, such as 2d.", "TIME")],
    timezone=Annotated[str, Flag("Whose days and hours to go by, such as Europe/Berlin.", "NAME")],
    days_off=Annotated[Names, Flag("No rows are due: 12-25, Sunday or a date. Repeats.", "DAY")],
    group_by=Annotated[str, Flag("Also compare each group with its own past.", "COLUMN")],
    hide_values=_HideValues,
    **_NIGHTLY,
)
def monitor(source: SourceArgument = None, **options: Any) -> None:
    """Check each new day against the table's own past.

    The exit code is 0 for a pass, 1 for a failure, and 2 if it could not run.

    Example: sqlimp monitor orders.parquet --time created_at --history orders.json
    """
    _report(sqlimp.monitor(source, **options))


def _report(result: "Report") -> None:
    try:
        show(result, {"format": result._format, "output": result._output})
    except BaseException:
        if result._mark:
            result._mark(False)  # so that the next run repeats its alarms
        raise
    for error in result._withheld():
        print(printable(f"Error: {error}"), file=sys.stderr)
    raise typer.Exit(result._exit_code)


BY_QUESTION = {
    "Which columns tell me about this label?": (rank, select, explain, profile, sql),
    "Which rows stand out, and why did a number move?": (segments, compare),
    "Can I have a model that people can read?": (tree, bins, predict),
    "Is today's data still sound?": (baseline, check, monitor),
}
