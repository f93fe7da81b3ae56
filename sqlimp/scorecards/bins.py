"""Which bins make each column tell most, for a scorecard?"""

from dataclasses import replace
from numbers import Real
from typing import Unpack

from sqlimp.common.definitions import needed_for
from sqlimp.common.errors import SqlimpError, some
from sqlimp.common.options import PathName, PlainOptions, whole_number
from sqlimp.common.schema import ColumnType
from sqlimp.common.settings import Scoring, Settings
from sqlimp.counting.columns import folding_limit
from sqlimp.counting.core import count
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.target import Target
from sqlimp.engines.registry import dialect_named
from sqlimp.output import records
from sqlimp.scorecards.finding import Binner
from sqlimp.scorecards.given_cuts import MOST_BINS, Cuts, given_bins, parsed
from sqlimp.scorecards.model import Scorecard, Weighted
from sqlimp.scorecards.result import FORMATS, Binning, information_value
from sqlimp.scoring.runs import has_fractions
from sqlimp.session import Session, Top, opened
from sqlimp.sources.arrays import with_target
from sqlimp.sources.base import Needs
from sqlimp.stats.bins import Bins
from sqlimp.stats.optimal_bins import MONOTONE, ONE_TURN


def bins(
    source: object,
    target: object,
    *,
    positive: object = None,
    min_share: float = 0.05,
    max_bins: int = 10,
    monotone: bool = False,
    cuts: Cuts = None,
    top: int | None = None,
    save: PathName | None = None,
    **options: Unpack[PlainOptions],
) -> Binning:
    """Each column's bins of highest information value, for a target of two classes.

    A bin has at least `min_share` of the rows, and a column at most `max_bins`. A number's rate
    turns at most once or, with `monotone`, never. `cuts` sets a column's cuts by hand, as in
    `{"age": [25, 40, 60]}`. `top` keeps the best columns. Raises `SqlimpError` on bad input.
    """
    settings = Settings.parse(options, PlainOptions)
    if not (isinstance(min_share, Real) and 0 <= float(min_share) <= 0.5):
        raise SqlimpError(f"--min-share takes a share from 0 to 0.5, not {min_share!r}.")
    if whole_number("--max-bins", max_bins, 2) > MOST_BINS:
        raise SqlimpError(f"--max-bins takes at most {MOST_BINS}, not {max_bins:,}.")
    if top is not None:
        whole_number("--top", top, 1)
    asked_cuts = parsed(cuts)
    asked_dialect = dialect_named(settings.dialect).name if settings.dialect else None
    source, name = with_target(source, target)
    with opened(source, settings, FORMATS, needs=Needs([name])) as session:
        session.require_room_for(save)
        dataset, classes = session.labelled(name)
        if len(classes.classes) != 2:
            raise _not_two_classes(classes)
        chosen = classes.positive(positive) or 0
        order = [1 - chosen, chosen]
        binner = Binner(
            order,
            classes.class_counts[order],
            min_share * classes.class_counts.sum(),
            max_bins,
            MONOTONE if monotone else ONE_TURN,
            folding_limit(dataset),
        )
        given = given_bins(asked_cuts, dataset.features)
        columns, whole = _columns(session, dataset, classes.as_amount(None), binner, given)
        columns = sorted(columns, key=lambda column: -round(information_value(column), 12))[:top]
        session.note(*_notes(columns, given))
        model = Scorecard(classes.name, classes.class_names[chosen], columns)
        derived = needed_for((column.name for column in columns), session.source.definitions)
        model = replace(model, nulls=[*settings.text.nulls], derived=derived)
        dialect = asked_dialect or dataset.dialect.name
        result = Binning(model, dialect, dataset.scans, session.notes, whole)
        stored = {save: records.to_json(model.to_dict())} if save else None
        return session.deliver(result, stored, Top(len(columns), len(dataset.features)))


def _not_two_classes(target: Target) -> SqlimpError:
    held = "is an amount" if target.bins else f"has {len(target.classes):,} classes"
    name = target.column.sql.dialect.identifier(target.name)
    test = "> 100" if target.bins else f"= {target.column.sql.dialect.literal(target.classes[0])}"
    return SqlimpError(
        f"Bins need a target of two classes, but '{target.name}' {held}."
        f" Give a condition as the target, such as {name} {test}."
    )


def _columns(
    session: Session, dataset: Dataset, target: Target, binner: Binner, given: dict[str, Bins]
) -> tuple[list[Weighted], frozenset[str]]:
    """In the table's order, and the reals among them that were seen to be whole.

    Given cuts may lie inside a grid's buckets, so they count apart.
    """
    found: dict[str, Weighted] = {}
    whole = frozenset[str]()
    if free := [feature for feature in dataset.features if feature.name not in given]:
        _, scored = session.scores(
            dataset.with_features(free), target, Scoring(), keep_histograms=True, shown=lambda _: []
        )
        found = {s.score.name: binner.optimal(s.counted, s.score.flags) for s in scored}
        reals = (s.counted for s in scored if s.counted.feature.sql.type is ColumnType.REAL)
        whole = frozenset(
            c.feature.name for c in reals if not has_fractions(c.histogram or c.tally)
        )
    if by_hand := [feature for feature in dataset.features if feature.name in given]:
        for position, tally in count(dataset, [f.by_bin(given[f.name]) for f in by_hand], target):
            feature = by_hand[position]
            found[feature.name] = binner.by_hand(feature, given[feature.name], tally)
    return [found[feature.name] for feature in dataset.features], whole


def _notes(columns: list[Weighted], given: dict[str, Bins]) -> list[str]:
    notes = []
    judged = [c for c in columns if not {"identifier", "constant"} & {*c.flags}]
    if rare := [c.name for c in judged if c.categorical and any(c.counts[-2])]:
        notes.append(
            f"Some values have too few rows to judge, and get the weight 0, in {some(rare)}."
        )
    telling = (c for c in judged if "noise" not in c.flags and c.name not in given)
    if whole := [c.name for c in telling if sum(map(any, c.counts)) == 1 and c.name not in rare]:
        notes.append(f"No second bin had rows enough in {some(whole)}. Try a lower --min-share.")
    return notes
