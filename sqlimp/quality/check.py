"""Is today's data still sound?"""

from collections.abc import Sequence
from typing import Unpack

from sqlimp.common.errors import NoRows, SqlimpError
from sqlimp.common.options import PathName, PlainOptions, as_list
from sqlimp.quality import bounds
from sqlimp.quality.cases import TableCase
from sqlimp.quality.checks import CHECKS
from sqlimp.quality.comparison import Comparison
from sqlimp.quality.jobs import Job, run
from sqlimp.quality.match import Match, match_columns, new_schema, notes_of, opened_as_before
from sqlimp.quality.reports.baseline import Baseline
from sqlimp.quality.reports.check import Check
from sqlimp.quality.reports.report import Tables
from sqlimp.quality.request import Request
from sqlimp.quality.rules import UNLABELLED_MEASURES, Rule
from sqlimp.quality.rulings import rulings
from sqlimp.quality.stored.baseline import BaselineRecord
from sqlimp.quality.stored.files import load_baseline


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
    request = Request(
        source=source,
        baseline=baseline,
        target=target,
        group_by=group_by,
        fail_on=fail_on,
        report=as_list(report) or None,
    )
    return run("check", rules, request, options, _check)


def _check(job: Job) -> Check:
    record = _record(job)
    hides_values = job.censor.hides_numbers = bool(record and record.schema.salt)
    try:
        return _compared(job, record, hides_values)
    except NoRows:  # the file has not even a header
        empty = TableCase(job.rulebook(None), row_count=0)
        verdicts = [each.verdict for each in (*rulings(empty), *bounds.on_size(empty))]
        group_by = job.request.group_by
        return Check(verdicts, 0, group_by, job.fail_on, 0, [], _hides_values=hides_values)


def _compared(job: Job, record: BaselineRecord | None, hides_values: bool) -> Check:
    request, schema = job.request, record.schema if record else None
    with opened_as_before(request.source, job.settings, schema) as (session, unmade):
        job.reads(session.source)
        if schema:
            match = match_columns(session, schema, unmade)
        else:
            session.add_words(request.target)
            match = Match.of_unknown(session.choose(request.target))
            schema = new_schema(session, match.choice, None)
        rules = job.rulebook(
            [c.name for c in (*schema.columns_and_target, *match.columns.values())]
        )
        found = Comparison(session, schema, record, rules).of(match, request.group_by)
        verdicts = [
            each.verdict for each in (*found.rulings, *bounds.unapplied(rules, found.rulings))
        ]
        return Check(
            verdicts,
            found.row_count,
            found.group_by,
            job.fail_on,
            found.scans,
            notes_of(session, schema),
            _hides_values=hides_values,
        )


def _record(job: Job) -> BaselineRecord | None:
    baseline, target = job.request.baseline, job.request.target
    rules = [*(rule for rule in job.shared_rules if rule.measure), *job.own_rules]
    if baseline is None:
        _require_no_baseline_is_needed(rules)
        _require_target(rules, target, "Give")
        return None
    record = baseline._record if isinstance(baseline, Baseline) else load_baseline(baseline)
    own = record.schema.target.name if record.schema.target else None
    if target is not None and str(target).casefold() != (own or "").casefold():
        raise SqlimpError(f"The baseline's target is not '{target}'. Make a new baseline.")
    _require_target(rules, own, "Make the baseline with")
    return record


def _require_no_baseline_is_needed(rules: list[Rule]) -> None:
    if not any(rule.measure for rule in rules):
        raise SqlimpError("Give --baseline, or --rules with a rule on a measure.")
    for rule in rules:
        # A rule on `volume` is for `monitor`, which may share the file.
        compares = rule.check not in (None, "volume") and CHECKS[str(rule.check)].needs_reference
        if compares or rule.measure == "psi":
            raise SqlimpError(f"The rule on {rule.check or rule.measure} needs a --baseline.")


def _require_target(rules: list[Rule], target: str | None, how: str) -> None:
    for rule in rules:
        if target is None and rule.measure not in (None, *UNLABELLED_MEASURES):
            raise SqlimpError(f"The rule on {rule.measure} needs a target. {how} --target.")
