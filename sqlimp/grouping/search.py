"""Follows the leads: counts every column by their blocks, and keeps those that matter."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace

from sqlimp.counting.columns import Counted
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.dataset.target import Target
from sqlimp.grouping.by_block import Coarse, Measured, measure_by_block
from sqlimp.grouping.categories import is_category
from sqlimp.grouping.entities import (
    FEWEST_ROWS_A_MEMBER,
    LEAST_EFFECT,
    MEMBERS_BEYOND_DOUBT,
    Lead,
)
from sqlimp.grouping.grouping import Blocks, Grouping
from sqlimp.grouping.lookout import Leads, Lookout
from sqlimp.grouping.ranges import MOST_RANGES, Ranges, counted_ranges
from sqlimp.grouping.times import RISK, period_cuts
from sqlimp.stats.cuts import quantile_cuts
from sqlimp.stats.design import INDEPENDENT, DesignEffect
from sqlimp.stats.sample import as_sample
from sqlimp.stats.significance import Excess, excess_of
from sqlimp.stats.tally import Tally
from sqlimp.stats.wandering import RUNS

_MOST_ENTITIES, _MOST_TIMES = 3, 2
_MOST_BINS, _FEWEST_BINS, _BLOCKS_TO_A_BIN = 10, 3, 4
# How alike another column's values must be within a member, where 1 is that they never differ.
_ALIKE_IN_A_LABEL, _ALIKE_IN_A_NUMBER = 0.25, 0.5
_BEYOND_EARLIER = 1.5
_RISK_IN_A_TABLE, _RISK_BEYOND_EARLIER, _RISK_BEYOND_DOUBT = 0.01, 1e-3, 1e-8


@dataclass(frozen=True)
class _Candidate:
    lead: Lead
    ranges: Ranges
    blocks: Blocks
    measured: Measured


def find_grouping(
    dataset: Dataset,
    target: Target | None,
    columns: Sequence[Counted],
    lookout: Lookout,
    is_own: bool,
) -> Grouping:
    """It takes no scan where there is no lead, and otherwise one or two."""
    by_name = {column.feature.name: column for column in columns}
    entities = _followed(lookout.entities, lookout.order, by_name, _MOST_ENTITIES)
    times = _followed(lookout.times, lookout.order, {}, _MOST_TIMES)
    if not (leads := [*entities, *times]):
        return Grouping()
    tallies = _with_values(columns, lookout)
    if len(tallies) == 1 and not (times or lookout.entities.named):
        return Grouping()  # the lead has no other column to group
    of_leads, of_columns = _all_ranges(dataset, leads, tallies)
    groupings = [_blocks(each, k >= len(entities)) for k, each in enumerate(of_leads)]
    coarse = _coarse(of_columns or of_leads, groupings)
    measured = measure_by_block(dataset, target, coarse, groupings, is_own)
    found = [*map(_Candidate, leads, of_leads, groupings, measured)]

    kept, timed = found[: len(entities)], found[len(entities) :]
    if lookout.entities.named is None:
        kept = _entities_among(kept, has_target=target is not None)
    if lookout.times.named is None:
        timed = [each for each in timed if _orders_rows(each, kept)][:1]
    return _grouping(kept, timed, [column.feature.name for column in coarse], by_name)


def _with_values(columns: Sequence[Counted], lookout: Lookout) -> list[tuple[Feature, Tally]]:
    tallies = [(each.feature, each.quantiles or each.tally) for each in columns if each.can_tell]
    tallies += [(each, lookout.unscored_tallies[each.name]) for each in lookout.unscored]
    return [(each, tally) for each, tally in tallies if len(tally.values) or len(tally.folded.n)]


def _followed(
    leads: Leads, order: Sequence[str], columns: Mapping[str, Counted], most: int
) -> list[Lead]:
    best = leads.best(order)
    if leads.named is not None:
        return best
    identifiers = {name for name, column in columns.items() if column.identifier}
    sure = (lead for lead in best if _stands_out(lead, _RISK_IN_A_TABLE / len(order)))
    return [lead for lead in sure if lead.feature.name not in identifiers][:most]


def _stands_out(lead: Lead, risk: float) -> bool:
    return lead.is_key or lead.is_panel or lead.excess is None or lead.excess.p_value < risk


def _all_ranges(
    dataset: Dataset, leads: Sequence[Lead], tallies: Sequence[tuple[Feature, Tally]]
) -> tuple[list[Ranges], list[Ranges]]:
    """Of the leads, and of the columns. An entity on a grid has yet to have its members counted."""
    unnamed = {feature.name: feature for feature, tally in tallies if len(tally.folded.n)}
    for lead in leads:
        if len(lead.tally.folded.n) or not (lead.tally.exact or lead.feature.kind == "temporal"):
            unnamed[lead.feature.name] = lead.feature
    counted = counted_ranges(dataset, [*unnamed.values()])

    def ranges(feature: Feature, tally: Tally) -> Ranges:
        return counted.get(feature.name) or Ranges.of(feature, tally)

    return [ranges(each.feature, each.tally) for each in leads], [ranges(*t) for t in tallies]


def _blocks(ranges: Ranges, is_time: bool) -> Blocks:
    bins = ranges.bins(period_cuts(ranges) if is_time else ranges.cuts(MOST_RANGES))
    has_each_range = not is_time and len(bins.cuts) + 1 == len(ranges.rows)
    loose = ranges.loose if has_each_range else None
    return Blocks(ranges.feature, bins, ranges.values, ranges.rows_per_member, is_time, loose)


def _coarse(columns: Sequence[Ranges], groupings: Sequence[Blocks]) -> list[Coarse]:
    """With few blocks a number gets few bins, so that each bin lies in several of them."""
    fewest_blocks = min(blocks.count for blocks in groupings)
    bins = min(max(fewest_blocks // _BLOCKS_TO_A_BIN, _FEWEST_BINS), _MOST_BINS)
    times = {blocks.name for blocks in groupings if blocks.is_time}
    found = []
    for ranges in columns:
        is_ordered = ranges.feature.name in times or not ranges.feature.categorical
        cuts = ranges.cuts(bins if is_ordered else _MOST_BINS)
        found.append(Coarse(ranges.feature, ranges.bins(cuts), is_ordered))
    return found


def _entities_among(candidates: Sequence[_Candidate], has_target: bool) -> list[_Candidate]:
    kept: list[_Candidate] = []
    for each in candidates:
        ranges, excess = each.ranges, each.lead.excess
        if ranges.rows.sum() < FEWEST_ROWS_A_MEMBER * ranges.values:
            continue
        if each.lead.is_key:
            kept.append(each)
            continue
        if not (_groups_another(each, has_target) or (not kept and _is_beyond_doubt(each))):
            continue
        if not kept or (excess and _is_beyond(excess, each, kept)):
            kept.append(each)
    return kept


def _is_beyond_doubt(candidate: _Candidate) -> bool:
    """Whether it is an entity even if no other column follows it."""
    lead = candidate.lead
    is_many = lead.is_label and candidate.ranges.values >= MEMBERS_BEYOND_DOUBT
    return is_many and lead.excess is not None and lead.excess.p_value < _RISK_BEYOND_DOUBT


def _groups_another(candidate: _Candidate, has_target: bool) -> bool:
    """Whether some other column is much alike within a member, and would be misjudged for that."""
    least = _ALIKE_IN_A_LABEL if candidate.lead.is_label else _ALIKE_IN_A_NUMBER
    return any(
        _is_alike(effect, candidate, least) and (effect.at_worst >= LEAST_EFFECT or not has_target)
        for name, effect in candidate.measured.effects.items()
        if name != candidate.blocks.name
    )


def _is_alike(effect: DesignEffect, candidate: _Candidate, least: float) -> bool:
    return effect.of_shares - 1 >= least * (candidate.ranges.rows_per_member - 1)


def _as_category(candidate: _Candidate) -> _Candidate:
    """Its rows were drawn one by one, so it corrects only the columns that stand in for it."""
    effects = {
        name: effect if _is_alike(effect, candidate, _ALIKE_IN_A_LABEL) else INDEPENDENT
        for name, effect in candidate.measured.effects.items()
    }
    return replace(candidate, measured=replace(candidate.measured, effects=effects))


def _orders_rows(candidate: _Candidate, entities: Sequence[_Candidate]) -> bool:
    """Whether the target differs between periods, and not only by the members that fall in them."""
    if not candidate.measured.classes:
        return False
    periods = as_sample(candidate.measured.classes).evened
    runs = periods.merged(quantile_cuts([periods], RUNS)[0])
    excesses = (excess_of(each.cells(with_missing=False)) for each in (periods, runs))
    return any(_is_beyond(excess, candidate, entities) for excess in excesses)


def _is_beyond(excess: Excess, candidate: _Candidate, earlier: Sequence[_Candidate]) -> bool:
    """Whether the `earlier` entities fail to account for how its values differ."""
    factor = 1.0
    for each in earlier:
        effect = each.measured.effects.get(candidate.blocks.name, INDEPENDENT).factor
        # Members that are numbered in order of time make their blocks periods too.
        own = each.lead.excess.usual_effect if each.lead.excess else effect
        factor = max(factor, min(effect, own))
    risk = RISK if candidate.blocks.is_time else _RISK_BEYOND_EARLIER
    if factor == 1:
        return excess.ratio >= LEAST_EFFECT and excess.p_value < risk
    return excess.ratio >= _BEYOND_EARLIER * factor and excess.p_value_beyond(factor) < risk


def _grouping(
    entities: Sequence[_Candidate],
    times: Sequence[_Candidate],
    columns: Sequence[str],
    scored: Container[str],
) -> Grouping:
    """An entity's own column keeps its score."""
    own = {each.blocks.name for each in entities}
    categories = [each.blocks.name for each in entities if is_category(each.lead)]
    entities = [_as_category(e) if e.blocks.name in categories else e for e in entities]
    effects = {
        name: DesignEffect.largest([each.measured.effects[name] for each in [*entities, *times]])
        for name in columns
        if name not in own
    }
    # A holdout still takes whole values of a category that was left out, as people exclude ids.
    used = tuple(name for name in categories if name in scored)
    time = times[0].blocks if times else None
    return Grouping(tuple(each.blocks for each in entities), time, effects, used)
