"""Which rules decide the target?"""

import math
import shlex
from dataclasses import replace
from functools import partial
from typing import Unpack, get_args

from sqlimp.common.definitions import needed_for
from sqlimp.common.errors import SqlimpError, some
from sqlimp.common.options import (
    PathName,
    PlainOptions,
    one_of,
    whole_number,
)
from sqlimp.common.schema import TEMPORAL, ColumnType, Value
from sqlimp.common.settings import Scoring, Settings
from sqlimp.counting.statement import ALWAYS_NAMED
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.survey import EXACT_LIMIT
from sqlimp.dataset.target import Target
from sqlimp.engines.registry import dialect_named
from sqlimp.models.inputs import Input
from sqlimp.output import records
from sqlimp.session import Session, opened
from sqlimp.sources.arrays import with_target
from sqlimp.sources.base import Needs
from sqlimp.trees import exports, means
from sqlimp.trees import holdout as holding
from sqlimp.trees.axes import BINS, Axis, axis_of
from sqlimp.trees.fit import by_leaf, fit_of
from sqlimp.trees.growth import grow
from sqlimp.trees.levels import Levels
from sqlimp.trees.model import DEEPEST, Model, Node, class_position
from sqlimp.trees.pruning import join_alike_leaves, prune_by_cost, prune_pessimistically
from sqlimp.trees.result import FORMATS, Tree, steps_of
from sqlimp.trees.splits import Method, SplitRules

_MOST_CLASSES = 100
_MOST_CATEGORIES = ALWAYS_NAMED
_MOST_LEAVES = 10_000
_LARGE_TABLE_DEPTH, _LARGE_TABLE_LEAVES = 10, 1000


def tree(
    source: object,
    target: object,
    *,
    method: str = "c4.5",
    max_depth: int | None = None,
    min_leaf: int | None = None,
    ccp_alpha: float | None = None,
    holdout: float | None = None,
    score: object = None,
    steps: bool = False,
    save: PathName | None = None,
    **options: Unpack[PlainOptions],
) -> Tree:
    """Grow an `id3`, `c4.5`, `cart` or `regression` tree that predicts `target`.

    `holdout` keeps that share of the rows out, to score on. With `score`, leaves give that class's
    probability. `steps` keeps every candidate's score, and `save` stores the model for `predict`.
    Raises `SqlimpError` on bad input.
    """
    settings = Settings.parse(options, PlainOptions)
    rules = _rules(method, max_depth, min_leaf, ccp_alpha, holdout)
    asked_dialect = dialect_named(settings.dialect).name if settings.dialect else None
    source, target = with_target(source, target)
    with opened(source, settings, FORMATS, needs=Needs([target])) as session:
        session.require_room_for(save)
        dataset, classes = _labelled(session, target, rules, score)
        is_local, large = dataset.engine is session.local, dataset.stored_rows > EXACT_LIMIT
        held = None
        if holdout:
            dataset, held = holding.parted(dataset, classes, holdout, store=is_local)
        axes = _axes(session, dataset, classes, large)
        limited = large and max_depth is None
        depth = max_depth or (_LARGE_TABLE_DEPTH if limited else DEEPEST)
        leaves = _LARGE_TABLE_LEAVES if limited else _MOST_LEAVES
        levels = Levels(dataset, classes, axes, is_local, large)
        grown = grow(levels, axes, session.local, rules, depth, leaves, steps)
        if grown.stopped_by == "leaves" or (grown.stopped_by and not max_depth):
            limit = f"{leaves:,} leaves" if grown.stopped_by == "leaves" else f"depth {depth}"
            advice = "Set --max-depth to go further." if limited else "Try a larger --min-leaf."
            session.note(f"Growth stopped at the limit of {limit}. {advice}")
        if rules.method == "c4.5" and score is not None:
            # Errors do not tell a 1% risk from a 30% one, so a leaf pays for its shares in bits.
            prune_by_cost(grown.root, (len(classes.classes) - 1) * math.log2(grown.root.rows) / 2)
        elif rules.method == "c4.5":
            prune_pessimistically(grown.root)
            join_alike_leaves(grown.root)
        elif ccp_alpha:
            prune_by_cost(grown.root, ccp_alpha * grown.root.rows)
        if classes.amount:
            totals = partial(by_leaf, dataset, grown.root, classes)
            means.settle(grown.root.leaves(), totals, classes.amount.unit)
            means.tidy(grown.root)

        model = _model(grown.root, axes, classes, rules.method, [*settings.text.nulls])
        model = replace(model, derived=needed_for(model.types, session.source.definitions))
        if score is not None:
            model = replace(model, score=model.classes[class_position(score, classes.class_names)])
        elif model.classes and not classes.bins:
            session.note(*_majority_note(model.root, classes.class_names))
        if dated := [
            each.name for each in model.columns if each.type in TEMPORAL - {ColumnType.TIME}
        ]:
            session.note(
                f"Splits on {some(dated)} memorise the past, and later rows all go one way."
                " Try --date-parts, with --exclude for the column itself."
            )
        if asked_dialect or session.format == "sql":
            dialect = dialect_named(asked_dialect or dataset.dialect.name)
            session.note(*exports.size_notes(model, dialect))
        result = Tree(
            _model=model,
            _dialect=asked_dialect or dataset.dialect.name,
            training=fit_of(model.root, classes),
            holdout=fit_of(model.root, classes, held) if held else None,
            steps=steps_of(grown, model) if steps else None,
            scans=dataset.scans,
            notes=session.notes,
        )
        return session.deliver(result, {save: records.to_json(model.to_dict())} if save else None)


def _labelled(
    session: Session, name: str, rules: SplitRules, score: object
) -> tuple[Dataset, Target]:
    """The target is an amount only for a regression tree."""
    regression = rules.method == "regression"
    dataset, target = session.labelled(name, as_amount=regression, by_means=regression)
    if score is not None:
        class_position(score, [] if regression else target.class_names)
    if regression:
        return dataset, target
    if len(target.class_names) > _MOST_CLASSES:
        raise SqlimpError(f"A tree takes at most {_MOST_CLASSES} classes. Group them first.")
    if target.amount:
        session.note(f"To predict '{target.name}' as an amount, use --method regression.")
    return dataset, target.as_amount(None)


def _majority_note(root: Node, names: list[str]) -> list[str]:
    if any(leaf.majority != root.majority for leaf in root.leaves()):
        return []
    rarest = min((n, k) for k, n in enumerate(root.counts) if k != root.majority)[1]
    return [
        f"This tree predicts '{names[root.majority]}', the largest class, for every row. To get"
        f" the probability of a rarer one, add --score {shlex.quote(names[rarest])}."
    ]


def _rules(
    method: str,
    max_depth: int | None,
    min_leaf: int | None,
    ccp_alpha: float | None,
    holdout: float | None,
) -> SplitRules:
    chosen: Method = one_of("method", method, get_args(Method))
    if max_depth is not None and whole_number("--max-depth", max_depth, 1) > DEEPEST:
        raise SqlimpError(f"--max-depth takes at most {DEEPEST}, not {max_depth:,}.")
    if min_leaf is not None:
        whole_number("--min-leaf", min_leaf, 1)
    for option, share in (("--ccp-alpha", ccp_alpha), ("--holdout", holdout)):
        if share is not None and not (isinstance(share, int | float) and 0 <= share < 1):
            raise SqlimpError(f"{option} takes a number from 0 to under 1, not {share!r}.")
    rules = SplitRules(chosen, min_leaf)
    if ccp_alpha and not rules.is_cart:
        raise SqlimpError("--ccp-alpha prunes CART trees. Add --method cart or regression.")
    return rules


def _axes(session: Session, dataset: Dataset, target: Target, large: bool) -> list[Axis]:
    axes, identifiers, crowded = [], [], []
    columns = session.count(dataset, target, Scoring("quantile"), keep_histograms=True)
    for column in columns:
        feature, tally = column.feature, column.histogram or column.tally
        if column.identifier:
            identifiers.append(feature.name)
        elif feature.categorical and tally.value_count() > _MOST_CATEGORIES:
            crowded.append(feature.name)
        elif not column.constant:
            axes.append(axis_of(feature, tally, large))
    if identifiers:
        session.note(f"Left out, as identifiers cannot generalise: {some(identifiers)}.")
    if crowded:
        session.note(f"Left out, with over {_MOST_CATEGORIES:,} categories: {some(crowded)}.")
    if not all(axis.tally.exact for axis in axes):
        session.note(f"In a table this large, a number offers about {BINS} thresholds.")
    if not axes:
        raise SqlimpError("No column is left to split on: all are identifiers or constant.")
    return axes


def _model(root: Node, axes: list[Axis], target: Target, method: str, nulls: list[str]) -> Model:
    used = {path[-1].test.column for path in root.walk() if path[-1].test}
    features = [axis.feature for axis in axes if axis.feature.name in used]
    inputs = [Input(each.name, each.sql.type, each.categorical) for each in features]
    classes: list[Value] = [*target.class_names]
    plain = not target.bins and target.column.sql.type not in TEMPORAL
    if plain and all(not isinstance(v, str) and math.isfinite(v) for v in target.classes):
        classes = [*target.classes]
    return Model(method, target.name, [] if target.amount else classes, inputs, root, nulls)
