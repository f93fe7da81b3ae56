"""Gives each command a flag for each of its library function's options."""

import inspect
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, get_args

import typer

from sqlimp.cli.help import GroupedHelp, group_of
from sqlimp.common.options import COMMON_FORMATS, Names

_PARSED = (bool, int, int | None, float, float | None)  # all else is passed on as text

SourceArgument = Annotated[
    str | None,
    typer.Argument(
        metavar="SOURCE",
        help="A file, a glob, a folder of Parquet, - for standard input, or a database:"
        " a file, a URL, or env:NAME for the URL in that variable.",
    ),
]


def _measures() -> list[str]:
    from sqlimp.scoring.catalogue import MEASURES

    return [*MEASURES]


_COMPLETIONS = {"sort": _measures}


@dataclass(frozen=True)
class Command:
    """A function that takes `**options`, and the flags that stand for them."""

    function: Callable[..., None]
    flags: dict[str, Any]
    own: Collection[str]
    formats: Sequence[str]

    def add_to(self, app: typer.Typer, question: str) -> None:
        signature = inspect.signature(self.function)
        listed = signature.parameters.values()
        parameters = [each for each in listed if each.kind is each.POSITIONAL_OR_KEYWORD]
        parameters += (self._parameter(name) for name in self.flags)
        self.function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        self.function.__annotations__ = {each.name: each.annotation for each in parameters}
        about, _, example = (inspect.getdoc(self.function) or "").partition("Example: ")
        add = app.command(cls=GroupedHelp, help=about, epilog=example, rich_help_panel=question)
        add(self.function)

    def _parameter(self, name: str) -> inspect.Parameter:
        kind, flag = get_args(self.flags[name])
        spelling = f"--{name.replace('_', '-')}" if name[1:] else f"-{name}"
        choices = flag.metavar.split("|") if "|" in (flag.metavar or "") else []
        if name == "format":
            choices = self.formats
        option = typer.Option(
            *filter(None, [spelling, flag.short]),
            metavar=flag.metavar,
            help=flag.help.replace("{formats}", ", ".join(self.formats)),
            rich_help_panel=None if name in self.own else group_of(name),
            autocompletion=(lambda: [*choices]) if choices else _COMPLETIONS.get(name),
        )
        kind = {Names: list[str] | None}.get(kind, kind if kind in _PARSED else str | None)
        default = False if kind is bool else flag.default
        keyword = inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
        return keyword.replace(annotation=Annotated[kind, option])


def with_flags(
    declared: type, without: Sequence[str] = (), more_formats: Sequence[str] = (), **own: object
) -> Callable[[Callable[..., None]], Command]:
    """In place of `**options`, give a command its `own` flags and one for each declared option."""

    def decorate(function: Callable[..., None]) -> Command:
        every = (own | declared.__annotations__ | own).items()
        flags = {name: kind for name, kind in every if get_args(kind)[1] and name not in without}
        return Command(function, flags, own, [*COMMON_FORMATS, *more_formats])

    return decorate
