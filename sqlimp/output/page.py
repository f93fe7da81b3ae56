"""Documents as HTML that needs no other file. The templates escape all text."""

import re
from functools import cache
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from sqlimp.common.personal import without_addresses
from sqlimp.common.text import decimal, percent, plural, printable, rate
from sqlimp.output.document import Block

_COLOURS = 8
_LEADERS = 5
_TOO_LONG = re.compile(r"\S{25}")  # for a phone's line
_JOINT = re.compile(r"(?<=[_./])(?=[^\W\d_])|(?<=[a-z])(?=[A-Z])")


class Part(NamedTuple):
    """A class in a bar."""

    name: str
    share: float
    colour: str


def _parts(classes: list[str], counts: list[float]) -> list[Part]:
    """Where classes outnumber the colours, only this bar's largest, in order."""
    total = sum(counts) or 1
    parts = [Part(classes[k], round(n / total, 12), f"c{k}") for k, n in enumerate(counts) if n]
    if len(classes) <= _COLOURS:
        return parts
    leaders = sorted(parts, key=lambda part: -part.share)[:_LEADERS]
    return [part._replace(colour="leader") for part in leaders]


def _shown(value: object) -> str:
    """An address is hidden wherever it stands, as in the name of a class."""
    return printable(without_addresses(str(value)))


def _breakable(name: str) -> Markup:
    """A long name may break between its parts, as after an underscore, and so not within one."""
    shown = _shown(name)
    return Markup("<wbr>").join(_JOINT.split(shown) if _TOO_LONG.search(shown) else [shown])


def whole(blocks: list[Block]) -> str:
    return _templates().get_template("page.html").render(blocks=blocks)


def fragment(blocks: list[Block]) -> str:
    """For a notebook, whose colours and font it takes."""
    return _templates().get_template("report.html").render(blocks=blocks)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("sqlimp.output"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: value if isinstance(value, Markup) else _shown(value),
    )
    templates.globals.update(parts_of=_parts, COLOURS=_COLOURS)
    templates.filters.update(
        decimal=decimal, percent=percent, plural=plural, rate=rate, breakable=_breakable
    )
    templates.filters["kind"] = lambda block: type(block).__name__
    return templates
