"""Which rules decide the target?"""

import math
from dataclasses import replace
from functools import partial
from typing import Unpack, get_args

from sqlimp.common.errors import SqlimpError
from sqlimp.common.options import ModelOptions, Names, PathName, one_of, whole_number
from sqlimp.common.schema import TEMPORAL, Value
from sqlimp.common.settings import Scoring, Settings
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.survey import EXACT_LIMIT
from sqlimp.dataset.target import Target
from sqlimp.models.choice import Named
from sqlimp.models.holdout import check_share, hold_out
from sqlimp.models.inputs import Input
from sqlimp.models.leaks import used_notes
from sqlimp.models.reading import Reading
from sqlimp.models.training import training
from sqlimp.scoring.columns import score_columns
from sqlimp.session import Session
from sqlimp.stats.purity import FEWEST_ROWS_TO_JUDGE
from sqlimp.trees import means
from sqlimp.trees.axes import Axis
from sqlimp.trees.columns import axes_among
from sqlimp.trees.fit import Accuracy, Errors, by_leaf, fit_of
from sqlimp.trees.growth import Grown, Limits, grow
from sqlimp.trees.levels import Levels
from sqlimp.trees.model import TreeModel, class_position
from sqlimp.trees.nodes import DEEPEST, Node
from sqlimp.trees.notes import date_notes, majority_notes, size_notes
from sqlimp.trees.pruning import prune, prune_luck
from sqlimp.trees.result import FORMATS, Tree
from sqlimp.trees.special import drop_needless
from sqlimp.trees.splits import Method, SplitRules
from sqlimp.trees.steps import steps_of

_MOST_CLASSES = 100
_MOST_LEAVES = 10_000
_LEAST_LEAF = 5  # in a tree that sizes itself
_LARGE_TABLE_LIMITS = Limits(depth=10, leaves=1000)


def tree(
    source: object,
    target: object,
    *,
    method: str = "c4.5",
    max_depth: int | None = None,
    min_leaf: int | None = None,
    ccp_alpha: float | None = None,
    keep: Names = None,
    holdout: float | None = None,
    score: object = None,
    steps: bool = False,
    save: PathName | None = None,
    **options: Unpack[ModelOptions],
) -> Tree:
    """Grow an `id3`, `c4.5`, `cart` or `regression` tree that predicts `target`.

    A `cart` or `regression` tree sizes itself, unless `max_depth`, `min_leaf` or `ccp_alpha` does.
    `holdout` keeps that share of the rows out, to score on. With `score`, leaves give that class's
    probability. `steps` keeps every candidate's score, and `save` stores the model for `predict`.
    Possible leaks are left out, unless `keep` names them. Raises `SqlimpError` on bad input.
    """
    settings = Settings.parse(options, ModelOptions)
    rules = _rules(method, max_depth, min_leaf, ccp_alpha)
    check_share("--holdout", holdout)
    with training(source, target, settings, FORMATS, save) as run:
        session = run.session
        labelled, labels = _labelled(session, run.target, rules, score)
        named = Named.of(session, keep)
        dataset, held, later, held_out = hold_out(session, labelled, labels, holdout)
        columns = session.count(dataset, labels, Scoring(), keep_histograms=True)
        dataset = dataset.with_features(each.feature for each in columns)
        scored = score_columns(columns, Scoring(), session.local)
        scores = [each.score for each in scored]
        axes = axes_among(session, scored, named, large=dataset.stored_rows > EXACT_LIMIT)
        del columns, scored  # the axes keep less of each histogram
        if (max_depth, min_leaf, ccp_alpha) == (None, None, None):
            rules = _self_sizing(rules, dataset)
        grown = _grown(session, dataset, labels, axes, rules, max_depth, keep_trials=steps)
        prune(grown.root, rules.method, ccp_alpha, gives_scores=score is not None)
        if labels.amount:
            _settle_means(grown.root, dataset, labels)
        model = _model(session, grown.root, dataset, labels, rules.method, score)

        if model.classes and score is None and not labels.bins:
            session.note(*majority_notes(model.root, labels.class_names))
        session.note(*used_notes((s for s in scores if s.name in model.types), named.kept))
        session.note(*date_notes(model))
        if settings.dialect or session.format == "sql":
            session.note(*size_notes(model, run.dialect))
        result = Tree(
            _model=model,
            _dialect=run.dialect.name,
            training=fit_of(model.root, labels),
            holdout=_fit_on(held, dataset, model.root, labels),
            later=_fit_on(later, dataset, model.root, labels),
            held_out=held_out,
            steps=steps_of(grown) if steps else None,
            scans=dataset.scans,
            notes=session.notes,
        )
        return run.deliver(result)


def _rules(
    method: str, max_depth: int | None, min_leaf: int | None, ccp_alpha: float | None
) -> SplitRules:
    chosen: Method = one_of("method", method, get_args(Method))
    if max_depth is not None and whole_number("--max-depth", max_depth, 1) > DEEPEST:
        raise SqlimpError(f"--max-depth takes at most {DEEPEST}, not {max_depth:,}.")
    if min_leaf is not None:
        whole_number("--min-leaf", min_leaf, 1)
    check_share("--ccp-alpha", ccp_alpha)
    rules = SplitRules(chosen, min_leaf)
    if ccp_alpha and not rules.is_cart:
        raise SqlimpError("--ccp-alpha prunes CART trees. Add --method cart or regression.")
    return rules


def _self_sizing(rules: SplitRules, dataset: Dataset) -> SplitRules:
    """For a tree whose size no option sets. Left alone, CART would memorise every row."""
    if not rules.is_cart or dataset.row_count < FEWEST_ROWS_TO_JUDGE:
        return rules
    return replace(rules, min_leaf=_LEAST_LEAF, allows_for_luck=True)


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


def _grown(
    session: Session,
    dataset: Dataset,
    target: Target,
    axes: list[Axis],
    rules: SplitRules,
    max_depth: int | None,
    keep_trials: bool,
) -> Grown:
    large = dataset.stored_rows > EXACT_LIMIT
    if large and max_depth is None:
        limits, advice = _LARGE_TABLE_LIMITS, "Set --max-depth to go further."
    else:
        limits, advice = Limits(max_depth or DEEPEST, _MOST_LEAVES), "Try a larger --min-leaf."
    levels = Levels(dataset, target, axes, dataset.engine is session.local, large)
    grown = grow(levels, axes, session.local, rules, limits, keep_trials)
    if rules.allows_for_luck:
        prune_luck(grown.root, grown.surplus)
    drop_needless(grown.root, {axis.feature.name: {*axis.special} for axis in axes if axis.special})
    if grown.stopped_by == "leaves":
        session.note(f"Growth stopped at the limit of {limits.leaves:,} leaves. {advice}")
    elif grown.stopped_by == "depth" and max_depth is None and grown.root.depth == limits.depth:
        session.note(f"Growth stopped at the limit of depth {limits.depth}. {advice}")
    return grown


def _fit_on(
    held: Dataset | None, kept: Dataset, root: Node, target: Target
) -> Accuracy | Errors | None:
    """Held rows are read as training found that their columns should be."""
    return fit_of(root, target, held.with_features(kept.features)) if held else None


def _settle_means(root: Node, dataset: Dataset, target: Target) -> None:
    """Growth counts only the nodes that it may split, so the leaves are counted once more."""
    means.settle(root.leaves(), partial(by_leaf, dataset, root, target), means.unit_of(target))
    means.tidy(root)


def _model(
    session: Session, root: Node, dataset: Dataset, target: Target, method: str, score: object
) -> TreeModel:
    used = {node.test.column for node in root.nodes() if node.test}
    columns = [Input.of(feature) for feature in dataset.features if feature.name in used]
    classes = _classes(target)
    scored = None if score is None else classes[class_position(score, target.class_names)]
    return TreeModel(method, target.name, classes, columns, root, scored, Reading.of(session, used))


def _classes(target: Target) -> list[Value]:
    """Numbers stay numbers, so that predictions do. Other classes go by their names."""
    if target.amount:
        return []
    are_values = not target.bins and target.column.sql.type not in TEMPORAL
    if are_values and all(not isinstance(v, str) and math.isfinite(v) for v in target.classes):
        return [*target.classes]
    return [*target.class_names]
