"""Is today's data still sound?"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

from sqlimp.checks.advice import EMPTY_FILE
from sqlimp.checks.judging import Judge
from sqlimp.checks.matching import Match, match_columns, opened_as_before
from sqlimp.checks.means import summed_as_before
from sqlimp.checks.observing import Group, observe
from sqlimp.checks.record import BaselineRecord, FrozenGroup, disguised
from sqlimp.checks.reports import Tables
from sqlimp.checks.results import Baseline, Check, Verdict
from sqlimp.checks.rules import UNLABELLED_MEASURES, Rule, Rulebook
from sqlimp.checks.running import Job, run
from sqlimp.checks.tracing import Tracer
from sqlimp.common.errors import NoRows, SqlimpError
from sqlimp.common.options import PathName, PlainOptions, check_options
from sqlimp.common.schema import ColumnType, value_name
from sqlimp.common.settings import Scoring
from sqlimp.counting.classes import MOST_CLASSES, count_classes, quantile_note
from sqlimp.counting.groups import Groups, find_groups
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.dataset.target import Target
from sqlimp.session import Session
from sqlimp.sql.text import compose
from sqlimp.sql.values import ColumnSql
from sqlimp.stats.bins import Bins

_MISSING = "(missing)"


def check(
    source: object = None,
    baseline: Baseline | PathName | None = None,
    *,
    rules: PathName | None = None,
    target: str | None = None,
    group_by: str | None = None,
    fail_on: str | None = None,
    report: PathName | Sequence[PathName] | None = None,
    **options: Unpack[PlainOptions],
) -> Check | Tables:
    """Compare `source` with a baseline, and apply the rules of a TOML file.

    Arguments take the place of the file's settings. `report` names files to write, in the format
    of their suffix. Raises `SqlimpError` if it cannot run; a failed check is in the result.
    A file with `[[tables]]` gives a result whose `tables` has each one's check, by name.
    """
    check_options(options, PlainOptions)
    arguments = {"source": source, "baseline": baseline, "target": target, "group_by": group_by}
    return run(
        "check", rules, arguments | {"fail_on": fail_on, "report": report, **options}, _check
    )


def _check(job: Job) -> Check:
    settings = dict(job.settings)
    keys = ("source", "baseline", "target", "group_by")
    source, baseline, target, group_by = (settings.pop(key, None) for key in keys)
    record = _record(baseline, target, job.rules)
    stored = record.columns_and_target if record else []
    dataset, scans = None, 0
    try:
        with opened_as_before(source, settings, record) as (session, unmade):
            job.protect(session.source.files)
            session.add_target(None if record else target)
            match = match_columns(session.source, record, session.settings, target)
            match.unmade = unmade
            names = [column.name for column in (*stored, *match.frozen.values())]
            judge = Judge(Rulebook(job.rules, names), record, match, session.local)
            group_by = group_by or _stored_grouping(record, match)
            dataset, groups, verdicts = _verdicts(session, judge, group_by)
            verdicts += judge.unapplied(verdicts)
            if dataset:
                scans, salt = dataset.scans, record.salt if record else None
                verdicts = Tracer(session, dataset, groups, judge.compared, salt).traced(verdicts)
    except NoRows:
        verdicts = [EMPTY_FILE]
    return Check(
        verdicts,
        row_count=dataset.row_count if dataset else 0,
        group_by=group_by,
        fail_on=job.fail_on,
        scans=scans,
        notes=session.notes if dataset and not (record and record.salt) else [],
        _hides_values=bool(record and record.salt),
    )


def _record(baseline: Any, target: str | None, rules: list[Rule]) -> BaselineRecord | None:
    record = None
    if baseline is not None:
        record = (
            baseline._record if isinstance(baseline, Baseline) else BaselineRecord.load(baseline)
        )
        own = record.target.name if record.target else None
        if target is not None and str(target).casefold() != (own or "").casefold():
            raise SqlimpError(f"The baseline's target is not '{target}'. Make a new baseline.")
        target = own
    elif not any(rule.measure for rule in rules):
        raise SqlimpError("Give --baseline, or --rules with a rule on a measure.")
    for rule in (rule for rule in rules if not (rule.shared and rule.check)):
        if record is None and (
            rule.check not in (None, "rows", "volume", "age") or rule.measure == "psi"
        ):
            raise SqlimpError(f"The rule on {rule.check or rule.measure} needs a --baseline.")
        if target is None and rule.measure not in (None, *UNLABELLED_MEASURES):
            place = "Make the baseline with" if record else "Give"
            raise SqlimpError(f"The rule on {rule.measure} needs a target. {place} --target.")
    return record


def _stored_grouping(record: BaselineRecord | None, match: Match) -> str | None:
    """By today's name. If that column is gone or unfit, the table is checked as a whole."""
    stored = record.group_by if record else None
    return next((name for name, column in match.frozen.items() if column.name == stored), None)


def _verdicts(
    session: Session, judge: Judge, group_by: str | None
) -> tuple[Dataset | None, Groups | None, list[Verdict]]:
    record, match = judge.record, judge.match
    try:
        dataset, labels = session.survey(match.choice)
    except NoRows:
        return None, None, [*judge.table(0), *judge.size(0)]
    salt = record.salt if record else None
    own = _stored_grouping(record, match)
    by_itself = own is not None and own.casefold() == str(group_by).casefold()
    groups = None
    if by_itself:  # read as the baseline read it, so that the groups keep their names
        groups = find_groups(dataset, next(f for f in dataset.features if f.name == own))
        dataset = dataset.with_features(f for f in dataset.features if f.name != own)
    elif group_by:
        dataset, groups = session.grouped(dataset, group_by)
    target = _classes(dataset, labels, record, match) if labels else None
    session.note(*(quantile_note(target) if target else ()))
    match.new = [name for name in match.new if not (groups and name == groups.column.name)]
    verdicts = [*judge.table(dataset.row_count)]
    if not dataset.features:
        return dataset, groups, [*verdicts, *judge.size(dataset.row_count)]
    classes = [] if target is None else target.class_names
    if target and record and record.target:
        was = record.target
        classes = [
            was.values[int(value)] if was.edges else disguised(value_name(value, was.type), salt)
            for value in target.classes
        ]
    scoring = Scoring(record.bins if record else "auto")
    found = observe(dataset, target, groups, match.frozen, salt, scoring, session.local)
    stored = record.groups if record and by_itself else []
    pasts = {_MISSING if past.name is None else past.name: past for past in stored}
    if groups:
        verdicts += judge.grouping(groups.column.name, found)
        hidden = salt if _is_category(groups.column, record) else None
        for group in found:
            group.name = _MISSING if group.name is None else disguised(group.name, hidden)
        verdicts += _turnover(session, judge, groups.column, found, pasts)
    for group in found:
        past = pasts.get(str(group.name), FrozenGroup(group.name, 0, {})) if pasts else None
        verdicts += judge.group(group, classes, len(found), past)
    return dataset, groups, verdicts


def _turnover(
    session: Session,
    judge: Judge,
    column: Feature,
    found: list[Group],
    pasts: dict[str, FrozenGroup],
) -> list[Verdict]:
    """Groups that have vanished or are new. Dates move on, and --where may choose among groups."""
    was = judge.match.frozen.get(column.name)
    if was is None or not was.counts or was.is_date:
        return []
    if not pasts:
        session.note(
            "Each group was compared with the whole baseline. To compare it with itself, make the"
            f" baseline with --group-by {was.name}."
        )
    if column.name.casefold() in judge.match.choice.filtered_by:
        return []
    is_spelled_alike = column.sql in (each.sql for each in judge.match.choice.features)
    before: dict[str, float] = {name: past.row_count for name, past in pasts.items()}
    if not pasts and was.names_every_value and is_spelled_alike:
        before = dict(zip(was.values, was.counts, strict=False))
    before.pop(_MISSING, None)
    after: dict[str, float] = {str(g.name): g.weighted_rows for g in found if g.name != _MISSING}
    return [*judge.turnover(was.name, before, after, bool(pasts))] if before and after else []


def _is_category(column: Feature, record: BaselineRecord | None) -> bool:
    """Today or in the baseline, which may have taken numbers as codes."""
    stored = record.columns_and_target if record else []
    name = column.name.casefold()
    return column.categorical or any(c.categorical and c.name.casefold() == name for c in stored)


def _classes(
    dataset: Dataset, column: Feature, record: BaselineRecord | None, match: Match
) -> Target | None:
    was, counted = record.target if record else None, column
    if was and was.edges and not column.categorical:
        number = compose(dataset.dialect.whole, x=Bins(was.type, tuple(was.edges)).sql(column.sql))
        sql = ColumnSql(dataset.dialect, ColumnType.WHOLE, "whole", number)
        counted = Feature(column.column, sql, categorical=True)
    target = count_classes(dataset, counted)
    if len(target.class_names) <= MOST_CLASSES:
        return summed_as_before(target, column, was) if was else target
    if was is None:
        raise SqlimpError(f"The target has over {MOST_CLASSES:,} classes. Choose another.")
    match.changed[was.name] = f"{len(was.values):,} classes", f"over {MOST_CLASSES:,}"
    match.choice = replace(match.choice, target=None)
    return None
