"""What `segments` and `compare` share: their limits, their target and the columns to search."""

from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from sqlimp.common.errors import SqlimpError, some
from sqlimp.common.names import find_class, spelled_out
from sqlimp.common.notes import Note, NoteKind
from sqlimp.common.options import whole_number
from sqlimp.common.schema import truth_of
from sqlimp.common.settings import Scoring
from sqlimp.counting.classes import count_classes
from sqlimp.counting.columns import Counted
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.target import Target
from sqlimp.grouping.grouping import Grouping
from sqlimp.models.leaks import leaks_among
from sqlimp.scoring.catalogue import ColumnScore
from sqlimp.search.axes import MOST_NAMED
from sqlimp.search.judging import Find
from sqlimp.search.moments import Moments, moments_by_value
from sqlimp.segmentation.figures import Figure
from sqlimp.session import Session
from sqlimp.sql.values import comparable
from sqlimp.stats.tally import Tally

_MOST_SEGMENTS, _MOST_CONDITIONS = 15, 5


@dataclass(frozen=True)
class Limits:
    top: int
    max_conditions: int
    min_share: float

    def __post_init__(self) -> None:
        for option, value, most in (
            ("--top", self.top, _MOST_SEGMENTS),
            ("--max-conditions", self.max_conditions, _MOST_CONDITIONS),
        ):
            if whole_number(option, value, 1) > most:
                raise SqlimpError(f"{option} takes at most {most} here, not {value:,}.")
        if not (isinstance(self.min_share, Real) and 0 <= self.min_share < 1):
            raise SqlimpError(
                f"--min-share takes a share below 1, such as 0.01, not {self.min_share!r}."
            )


@dataclass(frozen=True)
class Question:
    dataset: Dataset
    labelled: Target | None  # as the user gave it
    outcome: Target | None  # an amount, or else two classes of which the second is rated
    figure: Figure


def asked(
    session: Session,
    name: str | None,
    positive: object,
    total: bool = False,
    prefers_yes: bool = False,
) -> Question:
    """A number has a mean unless it is a label, as 0 and 1 are, or `positive` picks a value."""
    if name is None:
        dataset = session.survey(session.with_unscored(session.choose())).dataset
        [dataset] = session.with_words(None, dataset)
        return Question(dataset, None, None, Figure("rows"))
    dataset, target = session.labelled(name, by_means=True)
    [dataset] = session.with_words(target, dataset)
    is_label = target.column.kind == "categorical" or target.classes == (0, 1)
    if positive is None and target.column.kind == "numeric" and not is_label:
        amount = target if target.amount else _as_amount(dataset, target)
        figure = Figure("total" if total else "mean", target.name, amount=amount.amount)
        return Question(dataset, target, amount, figure)
    k = _rated_class(target, positive, prefers_yes)
    is_in_class = comparable(target.column.sql).among([target.classes[k]])
    counts = target.class_counts
    outcome = Target.meeting(is_in_class, dataset.dialect, target.name)
    outcome = replace(outcome, class_counts=np.array([counts.sum() - counts[k], counts[k]]))
    figure = Figure("total" if total else "rate", target.name, target.class_names[k])
    return Question(dataset, target, outcome, figure)


def _as_amount(dataset: Dataset, target: Target) -> Target:
    """Of a number with a class for each value, which so needs no other scan."""
    table = np.append(target.class_counts, 0)[:, None]
    histogram = Tally.of_table(table, np.array(target.classes))
    return count_classes(dataset, target.column, True, histogram)


def _rated_class(target: Target, positive: object, prefers_yes: bool) -> int:
    names = target.class_names
    if target.bins:
        raise SqlimpError(
            f"'{target.name}' has too many values to be classes."
            f' For a rate, make the target a condition, such as "{target.name} > ...".'
        )
    if positive is not None:
        return find_class(positive, names)
    if (followed := target.followed) is None:
        raise SqlimpError(
            f"'{target.name}' has {len(names):,} classes. Name the one to rate in --positive:"
            f" {some(names, 8)}."
        )
    says_yes = (k for k, name in enumerate(names) if name == "1" or truth_of(name))
    return next(says_yes, followed) if prefers_yes else followed


@dataclass(frozen=True)
class Searchable:
    columns: list[Counted]
    leaks: list[str]  # among the columns, for the caller to leave out
    suspects: set[str]
    whole: Moments
    grouping: Grouping


def searchable(session: Session, question: Question) -> Searchable:
    """Counts every column as `rank` does. The user is told of those that are left out."""
    dataset, outcome, scores = question.dataset, question.outcome, list[ColumnScore]()
    if outcome is None:
        columns = session.count(dataset, None, Scoring("quantile"), keep_histograms=True)
        columns = [replace(each, bins=None) for each in columns]
    else:
        scored = session.scores(dataset, outcome, Scoring(), True, shown=lambda _: []).columns
        columns, scores = [each.counted for each in scored], [each.score for each in scored]
    grouping = session.grouping(dataset, outcome)
    asked = spelled_out(session.settings.columns or ())
    named = {each.name for each in scores if each.name.casefold() in asked}
    suspects = {each.name for each in scores if "suspect" in each.flags}
    suspects |= {each.name for each in scores if "leak" in each.flags} - named
    return Searchable(
        _without_identifiers(session, columns, grouping),
        leaks_among(scores, named),
        suspects,
        moments_by_value(columns[0].tally).summed(),
        grouping,
    )


def note_leaks(session: Session, leaks: list[str]) -> None:
    if leaks:
        text = f"Left out, as they nearly give the target away: {some(leaks)}."
        session.note(Note(f"{text} To use one, name it in --columns.", NoteKind.LEAK))


def _without_identifiers(
    session: Session, columns: list[Counted], grouping: Grouping
) -> list[Counted]:
    named = spelled_out(session.settings.columns or ())
    # Among very many customers, a few always stand out.
    entities = grouping.new_in_new_rows
    ids = {e.name for e in entities if e.feature.categorical and e.values > MOST_NAMED}
    ids = {name for name in ids if name.casefold() not in named}
    if private := [c.feature.name for c in columns if c.is_private or c.feature.name in ids]:
        text = f"Left out, as they look like identifiers or personal data: {some(private)}."
        session.note(Note(text, NoteKind.PERSONAL))
    return [each for each in columns if each.feature.name not in ids]


def suspect_notes(finds: list[Find], suspects: set[str]) -> list[str]:
    used = [test.axis.name for find in finds for test in find.segment.in_order]
    return [
        f"Some values of '{name}' give one class away. If it is not known before the outcome,"
        " leave it out with --exclude."
        for name in dict.fromkeys(used)
        if name in suspects
    ]
