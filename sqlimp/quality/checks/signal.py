"""A column has lost most of its usual link to the target."""

from sqlimp.common.text import percent, visible
from sqlimp.quality.cases import Check, ColumnCase
from sqlimp.quality.finding import Finding
from sqlimp.quality.links import link_of
from sqlimp.quality.reading import Reading
from sqlimp.quality.references.mix import Link
from sqlimp.quality.references.pinned import Pinned

# The share of its power that a column may lose. The link of a period varies more than a table's.
_MOST_LOST, _MOST_LOST_IN_A_PERIOD = 0.5, 0.75


def judge(case: ColumnCase) -> Finding | None:
    link, is_pinned = link_of(case), isinstance(case.reference, Pinned) and not case.is_early
    if not isinstance(link, Link):
        return link
    if "direction" in case.findings or not case.target:  # that check has explained the loss
        return None
    allowed = case.allowed("signal")
    most = _MOST_LOST if allowed is None else allowed
    least = 1 - (most if is_pinned else max(most, _MOST_LOST_IN_A_PERIOD))
    sound: bool | None = link.kept >= least
    if not sound and link.now >= link.lowest:
        sound = None if is_pinned else True
    kept, target = percent(link.kept), visible(case.target.name)
    expected = f"at least {percent(least)} of its usual link to the target"
    change = f"has kept only {kept} of its link to {target}"
    reading = Reading("link", link.kept, least)
    return Finding(
        sound, expected, kept, link.kept, least, change, mild=case.is_early, reading=reading
    )


CHECK = Check.on_each_column(
    "signal", "whether it is still joined to the right rows", judge, takes_max=True
)
