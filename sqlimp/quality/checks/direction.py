"""A column points the opposite way to usual. Where most do, it is the target that has turned."""

from collections.abc import Iterator

from sqlimp.common.errors import some
from sqlimp.common.text import visible
from sqlimp.quality.cases import Check, TableCase
from sqlimp.quality.checks.signal import link_of
from sqlimp.quality.finding import Finding
from sqlimp.quality.references.mix import Link

_SAME, _OPPOSITE = "the same direction", "the opposite"


def judge(table: TableCase) -> Iterator[Finding]:
    target = next((case.column.name for case in table.columns if case.is_target), None)
    watched = {case.column.name: link for case in table.columns if (link := link_of(case))}
    if target is not None and watched:
        links = {name: link for name, link in watched.items() if isinstance(link, Link)}
        # One sound table cannot show how steady a direction is, so there a column only warns.
        yield from _on_links(links, target, mild=not table.past)


def _on_links(links: dict[str, Link], target: str, mild: bool) -> Iterator[Finding]:
    turned = [name for name, link in links.items() if link.has_turned]
    # A weak column that leans the other way, but not surely, is no witness for the target.
    kept = [name for name, link in links.items() if link.now > 0]
    if len(turned) > len(kept):
        share = len(turned) / (len(turned) + len(kept))
        change = f"looks inverted: it goes the other way with {some(map(visible, turned), 3)}"
        yield Finding(False, _SAME, _OPPOSITE, share, 0.5, change, involves=turned, column=target)
        return
    yield Finding(True if kept else None, _SAME, _SAME if kept else "no clear one", column=target)
    change = f"goes the other way with {visible(target)}"
    for name in turned:
        yield Finding(False, _SAME, _OPPOSITE, change=change, mild=mild, column=name)


CHECK = Check("direction", "how the labels and these columns are coded", judge)
