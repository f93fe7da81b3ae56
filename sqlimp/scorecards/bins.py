"""Which bins make each column tell most, for a scorecard?"""

from bisect import bisect_left
from collections.abc import Container
from numbers import Real
from typing import Unpack

import numpy as np

from sqlimp.common.errors import SqlimpError, some
from sqlimp.common.options import ModelOptions, Names, PathName, whole_number
from sqlimp.common.schema import ColumnType
from sqlimp.common.settings import Scoring, Settings
from sqlimp.counting.columns import folding_limit
from sqlimp.counting.core import count
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.target import Target
from sqlimp.models.choice import Named, without_leaks
from sqlimp.models.holdout import check_share, hold_out
from sqlimp.models.leaks import used_notes
from sqlimp.models.reading import Reading
from sqlimp.models.training import training
from sqlimp.scorecards.binner import Binner
from sqlimp.scorecards.fit import fit_on
from sqlimp.scorecards.given_cuts import MOST_BINS, Cuts, cut_columns, given_bins, parse_cuts
from sqlimp.scorecards.model import Scorecard, Weighted
from sqlimp.scorecards.result import FORMATS, Binning
from sqlimp.scoring.columns import Scored
from sqlimp.session import Session, Top
from sqlimp.stats.arrays import Floats
from sqlimp.stats.bins import Bins
from sqlimp.stats.optimal_bins import MONOTONE, ONE_TURN

_UNTELLING = frozenset({"noise", "identifier", "constant", "entity"})


def bins(
    source: object,
    target: object,
    *,
    positive: object = None,
    min_share: float = 0.05,
    max_bins: int = 10,
    monotone: bool = False,
    cuts: Cuts = None,
    keep: Names = None,
    adjust: bool = True,
    top: int | None = None,
    holdout: float | None = None,
    save: PathName | None = None,
    **options: Unpack[ModelOptions],
) -> Binning:
    """Each column's bins of highest information value, for a target of two classes.

    A bin has at least `min_share` of the rows, and a column at most `max_bins`. A number's rate
    turns at most once or, with `monotone`, never. `cuts` sets a column's cuts by hand, as in
    `{"age": [25, 40, 60]}`. `top` keeps the best columns. Possible leaks are left out, unless
    `keep` names them. `adjust=False` gives the textbook's weights and order, which do not allow for
    chance, and leaves no leak out. `holdout` keeps that share of the rows out, to score each
    column on. Raises `SqlimpError` on bad input.
    """
    settings = Settings.parse(options, ModelOptions)
    _check_limits(min_share, max_bins, top)
    check_share("--holdout", holdout)
    asked_cuts = parse_cuts(cuts)
    with training(source, target, settings, FORMATS, save) as run:
        session = run.session
        dataset, labels = session.labelled(run.target)
        if len(labels.classes) != 2:
            raise _not_two_classes(labels)
        labels, chosen = labels.as_amount(None), labels.positive(positive) or 0
        order = [1 - chosen, chosen]
        dataset, held, later, held_out = hold_out(session, dataset, labels, holdout)
        by_hand = cut_columns(asked_cuts, dataset.features)
        named = Named.of(session, keep).adding(by_hand)
        scored = _scored(session, dataset, labels, by_hand)
        if adjust:
            scored = without_leaks(session, scored, named)
        totals = _class_rows(scored, labels)[order]
        binner = Binner(
            classes=order,
            totals=totals,
            least_rows=min_share * totals.sum(),
            most_bins=max_bins,
            shapes=MONOTONE if monotone else ONE_TURN,
            fold_below=folding_limit(dataset),
            adjust=adjust,
        )
        given = given_bins(by_hand, [each.counted.feature for each in scored])
        free = (each for each in scored if each.score.name not in given)
        found = [binner.optimal(each.counted, each.score.flags) for each in free]
        found += _cut_by_hand(dataset, labels, binner, given, scored)
        columns = _best_first(found, dataset, adjust)[:top]
        session.note(*_notes(columns, given))
        used = {column.name for column in columns}
        session.note(*used_notes((s.score for s in scored if s.score.name in used), named.kept))

        reading = Reading.of(session, used)
        model = Scorecard(labels.name, labels.class_names[chosen], columns, reading)
        features = [each.counted.feature for each in scored]
        held_fit, later_fit = (
            fit_on(side.with_features(features), model, labels, order) if side else None
            for side in (held, later)
        )
        result = Binning(
            _model=model,
            _dialect=run.dialect.name,
            holdout=held_fit,
            later=later_fit,
            held_out=held_out,
            scans=dataset.scans,
            notes=session.notes,
            _whole=_whole_reals(scored),
        )
        return run.deliver(result, Top(len(columns), len(found)))


def _check_limits(min_share: float, max_bins: int, top: int | None) -> None:
    if not (isinstance(min_share, Real) and 0 <= float(min_share) <= 0.5):
        raise SqlimpError(f"--min-share takes a share from 0 to 0.5, not {min_share!r}.")
    if whole_number("--max-bins", max_bins, 2) > MOST_BINS:
        raise SqlimpError(f"--max-bins takes at most {MOST_BINS}, not {max_bins:,}.")
    if top is not None:
        whole_number("--top", top, 1)


def _not_two_classes(target: Target) -> SqlimpError:
    held = "is an amount" if target.bins else f"has {len(target.classes):,} classes"
    name = target.column.sql.dialect.identifier(target.name)
    test = "> 100" if target.bins else f"= {target.column.sql.dialect.literal(target.classes[0])}"
    return SqlimpError(
        f"Bins need a target of two classes, but '{target.name}' {held}."
        f" Give a condition as the target, such as {name} {test}."
    )


def _scored(
    session: Session, dataset: Dataset, target: Target, by_hand: Container[str]
) -> list[Scored]:
    """As `rank` scores them. The search for bins reads the same tallies, and needs no scan."""
    features = [
        each.guessing(categories=False) if each.name in by_hand else each
        for each in dataset.features
    ]
    _, scored = session.scores(
        dataset.with_features(features), target, Scoring(), keep_histograms=True, shown=lambda _: []
    )
    personal = session.personal_among([s.counted for s in scored if s.score.name not in by_hand])
    if len(personal) == len(scored):
        raise SqlimpError("Every column looks like personal data. Name some in --columns.")
    return [each for each in scored if each.score.name not in personal]


def _class_rows(scored: list[Scored], target: Target) -> Floats:
    """In training, which a holdout leaves fewer than the target has."""
    rows = scored[0].counted.tally.cells().class_counts(2)
    if not rows.all():
        raise SqlimpError(
            f"--holdout leaves no row of '{target.class_names[rows.argmin()]}' to learn from."
            " Use a smaller share."
        )
    return rows


def _cut_by_hand(
    dataset: Dataset, target: Target, binner: Binner, given: dict[str, Bins], scored: list[Scored]
) -> list[Weighted]:
    """Given cuts may lie inside a grid's buckets, and then take a scan of their own."""
    found, on_a_grid = [], []
    for column in scored:
        if not (bins := given.get(column.score.name)):
            continue
        if column.counted.exact and (tally := column.counted.histogram):
            places = np.array([bisect_left(bins.cuts, v) for v in tally.values.tolist()], np.intp)
            found.append(binner.by_hand(column, bins, tally, places))
        else:
            on_a_grid.append(column)
    keys = [each.counted.feature.by_bin(given[each.score.name]) for each in on_a_grid]
    for k, tally in count(dataset, keys, target) if keys else ():
        column, places = on_a_grid[k], tally.values.astype(np.intp)
        found.append(binner.by_hand(column, given[column.score.name], tally, places))
    return found


def _best_first(columns: list[Weighted], dataset: Dataset, adjust: bool) -> list[Weighted]:
    """Ties go in the table's order."""
    in_table = {feature.name: k for k, feature in enumerate(dataset.features)}

    def place(column: Weighted) -> tuple[bool, bool, float, int]:
        goes_last = adjust and not _UNTELLING.isdisjoint(column.flags)
        # An entity's value is high, but holds for no new member.
        is_entity = adjust and "entity" in column.flags
        value = round(column.adjusted_information_value, 12)
        return goes_last, is_entity, -value, in_table[column.name]

    return sorted(columns, key=place)


def _whole_reals(scored: list[Scored]) -> frozenset[str]:
    reals = (each.counted for each in scored if each.counted.feature.sql.type is ColumnType.REAL)
    return frozenset(c.feature.name for c in reals if (c.histogram or c.tally).is_whole)


def _notes(columns: list[Weighted], given: Container[str]) -> list[str]:
    rare, unparted = [], []
    for column in columns:
        if "identifier" in column.flags or "constant" in column.flags:
            continue
        filled_bins = sum(map(any, column.counts))
        if column.categorical and any(column.counts[-2]):
            rare.append(column.name)
        elif filled_bins == 1 and "noise" not in column.flags and column.name not in given:
            unparted.append(column.name)
    notes = []
    if rare:
        notes.append(
            f"Some values have too few rows to judge, and get the weight 0, in {some(rare)}."
        )
    if unparted:
        notes.append(f"No second bin had rows enough in {some(unparted)}. Try a lower --min-share.")
    return notes
