"""Prints a result and its notes."""

import os
import shutil
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from sqlimp.common import activity
from sqlimp.output.files import emit

if TYPE_CHECKING:
    from sqlimp.output.result import Result


def show_note(note: str) -> None:
    from sqlimp.common.text import printable

    activity.report("")
    print(printable(f"Note: {note}"), file=sys.stderr)


def show(result: "Result", options: Mapping[str, Any]) -> None:
    """The result to standard output, unless it went to a file, and its notes to standard error."""
    from sqlimp.common.text import printable
    from sqlimp.output import terminal

    activity.report("")
    width = max(shutil.get_terminal_size().columns, 40)
    chosen = options.get("format") or "table"
    if options.get("output"):
        pass
    elif chosen == "table" and sys.stdout.isatty():
        styled = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        sys.stdout.write(terminal.render(result._blocks(), width, styled))
    else:
        emit(result.render(chosen))
    sys.stdout.flush()
    # A cycle keeps the result alive, since freeing thousands of columns would only delay the exit.
    kept: list[object] = [result]
    kept.append(kept)
    notes = [f"Note: {note}" for note in result.notes]
    if notes and sys.stderr.isatty():
        notes = ["", *(line for note in notes for line in terminal.wrap(note, width))]
    for note in notes:
        print(printable(note), file=sys.stderr)
