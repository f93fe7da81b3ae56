"""--help: commands by the question that they answer, and options with the most needed first."""

from typing import Any

from typer.core import TyperCommand, TyperGroup

from sqlimp.common import options

_MAIN = "Main options"
_GROUPS = {
    "Related tables": options.JoinOptions,
    "Choosing rows and columns": options.RowOptions,
    "Scoring": options.ScoringOptions,
    "Rows that come in groups or over time": options.GroupingOptions,
    "Databases": options.DatabaseOptions,
    "Text files and workbooks": options.TextOptions,
    "Limits": options.ResourceOptions,
}


def group_of(option: str) -> str | None:
    return next((title for title, kind in _GROUPS.items() if option in kind.__annotations__), None)


class CommandsByQuestion(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        questions: dict[str, list[tuple[str, str]]] = {}
        for name, command in self.commands.items():
            record = name, command.get_short_help_str(limit=100)
            questions.setdefault(getattr(command, "rich_help_panel", ""), []).append(record)
        for question, records in questions.items():
            formatter.write(f"\n{question}\n")
            with formatter.indentation():
                formatter.write_dl([(name.ljust(8), text) for name, text in records])


class GroupedHelp(TyperCommand):
    """Typer groups options only through rich, which would double the time of --help."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups: dict[str, list[Any]] = {title: [] for title in ("Arguments", _MAIN, *_GROUPS)}
        for parameter in self.get_params(ctx):
            title = getattr(parameter, "rich_help_panel", None) or _MAIN
            is_argument = parameter.param_type_name == "argument"
            groups["Arguments" if is_argument else title].append(parameter.get_help_record(ctx))
        for title, records in groups.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records, col_max=24)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        formatter.write(f"\nExample:\n  {self.epilog}\n")  # on one line, to be copied
