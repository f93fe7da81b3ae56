"""Watches the first count of a table for columns that may group or order its rows."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from sqlimp.dataset.feature import Feature
from sqlimp.grouping.entities import Lead, entity_lead, key_lead
from sqlimp.grouping.times import holds_dates, require_order, time_lead
from sqlimp.stats.tally import Tally

_MOST_KEPT = 10


@dataclass
class Leads:
    named: Sequence[str] | None  # None where they are to be found
    find: Callable[[Feature, Tally], Lead | None]
    found: list[Lead] = field(default_factory=list)

    def consider(self, feature: Feature, tally: Tally) -> bool:
        if self.named is None:
            lead = self.find(feature, tally)
        else:
            lead = Lead(feature, tally) if feature.name in self.named else None
        if lead:
            self.found.append(lead)
        return lead is not None

    def best(self, order: Sequence[str]) -> list[Lead]:
        """Ties go in the `order` of their names, since tallies arrive in any order."""
        if self.named is not None:
            return sorted(self.found, key=lambda lead: order.index(lead.feature.name))
        self.found.sort(key=lambda lead: (-round(lead.strength, 9), order.index(lead.feature.name)))
        del self.found[_MOST_KEPT:]
        return self.found


class Lookout:
    """It costs no scan, since the `unscored` columns are counted beside the others."""

    def __init__(
        self,
        unscored: Sequence[Feature],
        order: Sequence[str],
        entities: Sequence[str] | None,
        time: Sequence[str] | None,
        keys: Collection[str] = (),
    ) -> None:
        """`order` has the names of all the table's columns, and `keys` those of its joins."""

        def lead(feature: Feature, tally: Tally) -> Lead | None:
            return (key_lead if feature.name in keys else entity_lead)(feature, tally)

        self.unscored, self.order = unscored, order
        self.entities, self.times = Leads(entities, lead), Leads(time, time_lead)
        self.unscored_tallies: dict[str, Tally] = {}

    def see(self, feature: Feature, tally: Tally) -> None:
        if any(feature is each for each in self.unscored):
            self.unscored_tallies[feature.name] = tally
        if not (len(tally.values) or len(tally.folded.n)):
            return
        if feature.name in (self.times.named or ()):
            require_order(feature, tally)
        is_named = feature.name in (self.entities.named or ())
        may_be_time = not is_named or self.times.named is not None
        is_time = may_be_time and self.times.consider(feature, tally)
        if is_named or not (is_time or holds_dates(feature, tally)):
            self.entities.consider(feature, tally)
        if len(self.entities.found) > 2 * _MOST_KEPT:
            self.entities.best(self.order)
