"""Which columns a tree may split on. The user is told of those that are left out."""

from dataclasses import replace

from sqlimp.common.errors import SqlimpError, some
from sqlimp.counting.folding import ALWAYS_NAMED
from sqlimp.models.choice import Named, without_leaks
from sqlimp.scoring.columns import Scored
from sqlimp.session import Session
from sqlimp.trees.axes import BINS, Axis, axes_of


def axes_among(session: Session, scored: list[Scored], named: Named, large: bool) -> list[Axis]:
    usable = _usable(session, scored)
    if not (general := _general(session, usable, named)):
        # The tree is one leaf, which still needs a column to count its rows by.
        return [replace(axes_of(usable[0].counted, large)[0], worth=0, is_grouped=True)]
    chosen = without_leaks(session, general, named)
    axes = [axis for each in chosen for axis in axes_of(each.counted, large)]
    if not all(axis.tally.exact for axis in axes):
        session.note(f"In a table this large, a number offers about {BINS} thresholds.")
    return axes


def _usable(session: Session, scored: list[Scored]) -> list[Scored]:
    usable, identifiers, crowded = [], [], []
    personal = session.personal_among([each.counted for each in scored])
    for each in (each for each in scored if each.score.name not in personal):
        column = each.counted
        feature, tally = column.feature, column.histogram or column.tally
        if column.identifier:
            identifiers.append(feature.name)
        elif feature.categorical and tally.value_count() > ALWAYS_NAMED:
            crowded.append(feature.name)
        elif not column.constant:
            usable.append(each)
    if identifiers:
        session.note(f"Left out, as identifiers cannot generalise: {some(identifiers)}.")
    if crowded:
        session.note(f"Left out, with over {ALWAYS_NAMED:,} categories: {some(crowded)}.")
    if not usable:
        raise SqlimpError(
            "No column is left to split on: all are identifiers, constant or personal data."
        )
    return usable


def _general(session: Session, scored: list[Scored], named: Named) -> list[Scored]:
    """Without the columns by which a tree would only recognise the entities and periods it saw."""
    entities = [s.score.name for s in scored if s.counted.is_entity and s.score.name not in named]
    lucky = [
        each.score.name
        for each in scored
        if "noise" in each.score.flags
        and each.counted.effect.at_worst > 1
        and each.score.name not in named.kept
    ]
    if entities:
        session.note(
            f"Left out, as entities tell nothing of a new member: {some(entities)}."
            " To predict for the members that were seen, name them in --keep."
        )
    if lucky:
        session.note(f"Left out, as they only tell entities or periods apart: {some(lucky)}.")
    left_out = {*entities, *lucky}
    return [each for each in scored if each.score.name not in left_out]
