"""Headings, names and legends that several results show."""

from collections.abc import Iterable

from sqlimp.common.text import amount, decimal, plural, rate, visible
from sqlimp.dataset.target import Target
from sqlimp.output.document import Definitions, Heading, Paragraph
from sqlimp.scoring.columns import TargetSummary

_MOST_LISTED = 5
FLAG_MEANINGS = {
    "leak": "It nearly gives the target away. Is it known before the outcome?",
    "suspect": "Some rows give one class away. Is it known before the outcome?",
    "reversed": "It points one way over all the rows, and the other way within the groups.",
    "repeat": "A better summary, or a column of the source, says nearly the same.",
    "noise": "Among this many columns, chance alone could tell as much.",
    "entity": "It groups the rows. It tells about the members seen here, and nothing of a new one.",
    "identifier": "Nearly every row has its own value, so it cannot generalise.",
    "constant": "Every row has the same value.",
}


def row_name(value: str | None, is_rest: bool) -> str:
    if value is None:
        return "(missing)"
    if value == "(missing)":
        return f'"{value}"'
    return f"({value})" if is_rest else visible(value)


def written(target: TargetSummary, value: float | None) -> str:
    """A mean or a spread of the target, with the digits that matter."""
    return amount(value, target.standard_deviation)


def target_heading(target: TargetSummary, before: str = "", grouping: str = "") -> Heading:
    start = f"{before}{visible(target.name)}: {plural(target.row_count, 'row')}{grouping},"
    if target.mean is not None:
        mean, spread = (written(target, each) for each in (target.mean, target.standard_deviation))
        return Heading(f"{start} mean\xa0{mean}, standard deviation\xa0{spread}")
    return Heading(
        f"{start} {target.classes:,} classes, entropy\xa0{decimal(target.entropy)}\xa0bits,"
        f" Gini\xa0{decimal(target.gini_impurity)}"
    )


def overview(target: Target, summary: TargetSummary) -> Paragraph:
    """The overall rate or mean, which a page's other figures are read against."""
    name, rows = visible(target.name), plural(summary.row_count, "row")
    if summary.mean is not None:
        mean, spread = (written(summary, x) for x in (summary.mean, summary.standard_deviation))
        return Paragraph(
            f"Over the {rows}, the mean {name} is {mean}, with a standard deviation of {spread}."
        )
    shares, names = target.class_counts / target.class_counts.sum(), target.class_names
    if (k := target.followed) is not None:
        return Paragraph(f"{name} is “{names[k]}” in {rate(shares[k])} of the {rows}.")
    parts = [f"{visible(names[k])} ({rate(shares[k])})" for k in (-shares).argsort(kind="stable")]
    listed = f"from {parts[0]} down to {parts[-1]}" if parts[_MOST_LISTED:] else ", ".join(parts)
    return Paragraph(f"Over the {rows}, {name} has {len(parts):,} classes: {listed}.")


def flag_legend(flags: Iterable[str], **other_meanings: str) -> Definitions:
    used, meanings = set(flags), FLAG_MEANINGS | other_meanings
    return Definitions([(flag, text) for flag, text in meanings.items() if flag in used])


def share_of(target: TargetSummary, bits: float) -> float:
    return max(bits, 0) / target.entropy
