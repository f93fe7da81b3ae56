"""The commands together."""

import re
from typing import Annotated, Any

import typer

import sqlimp
from sqlimp.cli import commands
from sqlimp.cli.help import CommandsByQuestion
from sqlimp.cli.progress import progress_shown
from sqlimp.common.errors import SqlimpError


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"sqlimp {sqlimp.__version__}")
        raise typer.Exit


def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Answers questions about a table by counting in SQL, where the data lives."""


def app_for(name: str | None = None) -> typer.Typer:
    """With only the command of that name, if there is one: building all would slow each run."""
    app = typer.Typer(
        cls=CommandsByQuestion,
        rich_markup_mode=None,  # rich would double the time of --help
        context_settings={"help_option_names": ["-h", "--help"]},
        epilog="Start with: sqlimp rank data.parquet --target label",
    )
    app.callback()(_about)
    every = [(each, question) for question, own in commands.BY_QUESTION.items() for each in own]
    named = [(each, question) for each, question in every if each.function.__name__ == name]
    for command, question in named or every:
        command.add_to(app, question)
    return app


def run(arguments: list[str]) -> int:
    arguments = arguments or ["--help"]
    try:
        with progress_shown():
            return int(
                app_for(arguments[0])(arguments, prog_name="sqlimp", standalone_mode=False) or 0
            )
    except (typer.Abort, SystemExit) as error:  # what Typer makes of an EOFError or a broken pipe
        if isinstance(error, SystemExit) and not error.__context__:  # after shell completion
            return 2 if error.code else 0
        raise error.__context__ or error from None
    except typer.TyperException as error:
        # The shell parts a URL at a space in its password.
        message = re.sub(r"(?s)(extra argument\S* \().*(?=@)", r"\1***", error.format_message())
        refusal = SqlimpError(f"{message.rstrip('.')}. See --help.".replace("?.", "?"))
        _replace_reports(arguments, refusal)
        raise refusal from None


def _replace_reports(arguments: list[str], refusal: SqlimpError) -> None:
    """Or the last run's would still say that all is well."""
    name, *rest = arguments
    if name not in ("check", "monitor"):
        return
    from sqlimp.quality.jobs import report_refusal

    group: Any = typer.main.get_command(app_for(name))
    lenient = {"resilient_parsing": True, "ignore_unknown_options": True}
    given = group.commands[name].make_context(name, rest, **lenient)
    # After an unknown option, any of the loose arguments may be the source.
    report_refusal(name, given.params, given.args, refusal)  # type: ignore[arg-type]
