"""A column points another way than usual. Where most do, it is the target that has turned."""

from collections.abc import Iterator

from sqlimp.common.errors import some
from sqlimp.common.text import visible
from sqlimp.quality.cases import Check, ColumnCase, TableCase
from sqlimp.quality.finding import Finding
from sqlimp.quality.links import link_of, tells_as_much
from sqlimp.quality.references.mix import Link

_SAME, _OPPOSITE = "the same direction", "the opposite"


def judge(table: TableCase) -> Iterator[Finding]:
    target = next((case.column.name for case in table.columns if case.is_target), None)
    links = [link_of(case) for case in table.columns]
    if target is not None and any(links):
        linked = [c for c, link in zip(table.columns, links, strict=True) if isinstance(link, Link)]
        # One sound table cannot show how steady a direction is, so there a column only warns.
        yield from _on_links(linked, target, mild=not table.past)


def _on_links(linked: list[ColumnCase], target: str, mild: bool) -> Iterator[Finding]:
    turned = [case for case in linked if _has_turned(case)]
    names = [case.column.name for case in turned]
    # A weak column that leans the other way, but not surely, is no witness for the target.
    kept = [c for c in linked if c.reference.link.now > 0 and c.column.name not in names]
    if len(turned) > len(kept):
        share = len(turned) / (len(turned) + len(kept))
        change = f"looks inverted: it goes the other way with {some(map(visible, names), 3)}"
        found = Finding(False, _SAME, _OPPOSITE, share, 0.5, change, involves=names, column=target)
        for case in linked:
            case.findings["direction"] = found
        yield found
        return
    yield Finding(True if kept else None, _SAME, _SAME if kept else "no clear one", column=target)
    for case in turned:
        change, name = f"goes the other way with {visible(target)}", case.column.name
        found = Finding(False, _SAME, _OPPOSITE, change=change, mild=mild, column=name)
        case.findings["direction"] = found
        yield found


def _has_turned(case: ColumnCase) -> bool:
    """Among several classes that have traded places, it may point neither as it did nor against."""
    link = case.reference.link
    return link.has_turned or (link.now < min(link.lowest, link.usual / 2) and tells_as_much(case))


CHECK = Check("direction", "how the labels and these columns are coded", judge)
