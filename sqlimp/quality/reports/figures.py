"""What each kind of `Reading` is, and how to find that figure in a period that has no such one."""

from collections.abc import Callable
from typing import NamedTuple

from sqlimp.common.text import percent, rounded
from sqlimp.quality.reading import Part
from sqlimp.quality.summary import Slice, Summary

# Of some rows, and the name of a column.
Finder = Callable[[Slice, str], float | None]


class Figure(NamedTuple):
    title: str
    written: Callable[[float], str] = percent
    find: Finder = lambda _rows, _name: None


def _of_column(figure: Callable[[Summary], float | None]) -> Finder:
    return lambda rows, name: figure(rows.columns[name]) if name in rows.columns else None


def _none(rows: Slice, _name: str) -> float | None:
    """For a figure that is read only when it is not zero."""
    return 0.0 if rows.row_count else None


def _mean(summary: Summary) -> float | None:
    return summary.amount.mean if summary.amount and not summary.amount.infinite else None


_FIGURES = {
    "rows": Figure("rows", rounded, lambda rows, _: rows.row_count),
    "missing": Figure("missing", percent, _of_column(lambda each: each.missing_share)),
    "typical": Figure("typical value", rounded, _of_column(lambda each: each.typical)),
    "mean": Figure("mean", rounded, _of_column(_mean)),
    "psi": Figure("change in its mix of values, as PSI", rounded),
    "spreads": Figure("change in its mix of values, in usual spreads", rounded),
    "commonest": Figure("share of its commonest value", percent, _of_column(lambda s: s.commonest)),
    "repeats": Figure("values that repeat", percent, _of_column(lambda each: each.repeats)),
    "copies": Figure("rows that occur more than once"),
    "placeholders": Figure(
        "dates such as 1970-01-01", percent, _of_column(lambda s: s.placeholders)
    ),
    "far older": Figure("dates over a year older than any before"),
    "shape": Figure("values that are written in another way"),
    "hours": Figure("rows at other hours than usual"),
    "shift": Figure("hours later in the day than usual", rounded, _none),
    "tie": Figure("its weakest tie to another column"),
    "link": Figure("share of its usual link to the target"),
    "lost": Figure("rows that have gone since", percent, _none),
    "undated": Figure("new rows with no sound time", percent, _none),
    "unchanged": Figure("periods with no change", rounded, _none),
}


def figure_of(kind: str, part: Part | None = None) -> Figure:
    """Any other kind is a measure that a rule bounds."""
    if part:
        return Figure(f"how often it {part.words}", percent, _of_column(part.share_in))
    return _FIGURES.get(kind, Figure(kind, rounded))
