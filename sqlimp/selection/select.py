"""Which columns tell me most together?"""

from typing import NamedTuple, Unpack, get_args

from sqlimp.common.errors import SqlimpError, some
from sqlimp.common.names import find_columns
from sqlimp.common.options import Names, SampledOptions, as_list, one_of, whole_number
from sqlimp.common.settings import Settings
from sqlimp.common.text import plural
from sqlimp.counting.pairs import PairCounter
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.target import Target
from sqlimp.engines.registry import dialect_named
from sqlimp.models.choice import without_leaks
from sqlimp.models.leaks import used_notes
from sqlimp.scoring.breakdowns import breakdowns
from sqlimp.scoring.columns import Scored
from sqlimp.scoring.conditional import with_bins_for_pairs
from sqlimp.scoring.layout import overview
from sqlimp.selection.boosting import Booster, with_bins_for_boosting
from sqlimp.selection.picker import Method, Picker
from sqlimp.selection.result import FORMATS, PassedOver, Pick, Selection
from sqlimp.session import Session, opened
from sqlimp.sources.arrays import labels_of, with_target
from sqlimp.sources.base import Needs
from sqlimp.stats.sample import as_sample

_MOST_PICKS = 200
_MOST_PASSED_OVER = 50
_FEW_VALUES = 20
_FEW_ROWS_PER_VALUE = 10
_ROWS_OF_A_RARE_VALUE = 5
_WHY_PASSED_OVER = {
    "identifier": "Passed over, as identifiers cannot generalise: {}.",
    "entity": "Passed over, as entities tell nothing of a new member: {}. See --keep.",
    "sparse": "Passed over, as nearly identifiers, with many rare values: {}. See --keep.",
    "constant": "Passed over, as constant: {}.",
}


class NothingToPick(SqlimpError):
    """Every column was passed over."""


def select(
    source: object,
    target: object,
    k: int = 10,
    *,
    method: str | None = None,
    keep: Names = None,
    adjust: bool = True,
    **options: Unpack[SampledOptions],
) -> Selection:
    """Pick `k` columns, each for what it adds to those before, by a `method`.

    That is `cmim`, `jmi`, `mrmr` or `boost`. By default it is `cmim`, or `boost` for two classes
    where a related table is summarised. The columns in `keep` come first. `adjust=False` gives the
    textbook method, which neither corrects for chance nor passes over leaks. Raises
    `SqlimpError` on bad input.
    """
    settings = Settings.parse(options, SampledOptions)
    scoring = settings.scoring
    scoring.require_all_rows("select")
    asked: Method | None = None if method is None else one_of("method", method, get_args(Method))
    if whole_number("-k", k, 1) > _MOST_PICKS:
        raise SqlimpError(f"-k takes at most {_MOST_PICKS}, not {k:,}. For more, use rank --top.")
    dialect = settings.dialect and dialect_named(settings.dialect).name
    labels = labels_of(source)
    source, target = with_target(source, target)
    needs = Needs([target], wide=True, grouping=True)
    with opened(source, settings, FORMATS, needs=needs) as session:
        dataset, classes = session.labelled(target, with_scores=True)
        chosen = _method(asked, session, classes)
        [dataset] = session.with_words(classes, dataset)
        kept, local = _kept(session, dataset, keep, k), session.local
        summary, scored = session.scores(
            dataset, classes, scoring, keep_histograms=True, advise_on_bins=False
        )
        scored = _binned_for(chosen, scored, session)
        columns, idle = _eligible(session, scored, kept, adjust)
        counter = PairCounter(
            dataset, classes, [c.counted for c in columns], dataset.engine is local
        )
        session.note(*counter.notes)
        picker = (
            Booster(columns, counter, local, adjust)
            if chosen == "boost"
            else Picker(columns, counter, local, chosen, adjust)
        )
        picks = _picks(picker, columns, kept, k - len(idle))
        passed_over = _passed_over(picker, columns)
        session.note(*_doubts(picks, columns, summary.row_count))
        session.note(*used_notes((columns[pick].score for pick in picker.picks), kept))
        if chosen in ("cmim", "mrmr"):
            session.note(*_partners(picker, columns))
        picks += [Pick(each.score.name, 0.0, 0.0, True, None, each.score.flags) for each in idle]
        if len(picks) < k:
            session.note(f"Only {plural(len(picks), 'column')} could be picked.")
        details = breakdowns([*(columns[pick] for pick in picker.picks), *idle], classes)
        return session.deliver(
            Selection(
                target=summary,
                method=chosen,
                adjusted=adjust,
                columns=picks,
                passed_over=passed_over,
                scans=dataset.scans,
                notes=session.notes,
                _overview=overview(classes, summary),
                _shares=details,
                _labels=labels,
                _export=session.export([*(p.name for p in picks), classes.name], settings.where),
                _dialect=dialect or session.source.dialect.name,
            )
        )


def _method(asked: Method | None, session: Session, target: Target) -> Method:
    classes = len(target.classes)
    if asked == "boost" and classes != 2:
        raise SqlimpError(
            f"--method boost needs two classes, but '{target.name}' has {classes:,}. Use cmim."
        )
    has_summaries = any(each.is_summary for each in session.source.definitions)
    return asked or ("boost" if has_summaries and classes == 2 else "cmim")


def _binned_for(method: Method, scored: list[Scored], session: Session) -> list[Scored]:
    scoring = session.settings.scoring
    if method == "boost" and scoring.method == "auto":
        return with_bins_for_boosting(scored, session.local)
    return with_bins_for_pairs(scored, scoring, session.local)


def _kept(session: Session, dataset: Dataset, keep: Names, k: int) -> set[str]:
    known = [column.name for column in session.source.columns]
    offered, kept = {feature.name for feature in dataset.features}, set[str]()
    for item in as_list(keep):
        for pattern in [item] if item in known else item.split(","):
            named = find_columns(pattern, known)
            # A glob may also match the target, or an excluded column.
            if named and not named & offered:
                raise SqlimpError(
                    f"--keep names {some(sorted(named))}, which is not among the columns to score."
                    " Check --target, --weight, --columns and --exclude."
                )
            kept |= named & offered
    if len(kept) > k:
        raise SqlimpError(f"--keep names {len(kept):,} columns, so -k must be at least that.")
    return kept


class _Eligible(NamedTuple):
    candidates: list[Scored]
    idle: list[Scored]  # the kept identifiers and constants, which no score should depend on


def _eligible(session: Session, scored: list[Scored], kept: set[str], adjust: bool) -> _Eligible:
    unfit = _unfit([each for each in scored if each.score.name not in kept], adjust)
    for fault, names in unfit.items():
        session.note(_WHY_PASSED_OVER[fault].format(some(names)))
    passed = set().union(*unfit.values())
    left = [each for each in scored if each.score.name not in passed]
    if not left:
        raise NothingToPick(
            "No column is left to pick: all are identifiers or constants. Name some in --keep."
        )
    if adjust:
        left = without_leaks(session, left, kept)
    return _Eligible(
        candidates=[each for each in left if each.counted.can_tell],
        idle=[each for each in left if not each.counted.can_tell],
    )


def _unfit(scored: list[Scored], adjust: bool) -> dict[str, list[str]]:
    """The columns to pass over, by their fault. The textbook method knows fewer faults."""
    faults = {each.score.name: _faults(each) for each in scored}
    unfit = {}
    for fault in _WHY_PASSED_OVER if adjust else ("identifier", "entity", "constant"):
        if names := [name for name, own in faults.items() if fault in own]:
            unfit[fault] = names
    return unfit


def _faults(column: Scored) -> list[str]:
    """Its flags, or that it is nearly an identifier, as a ticket that a family shares is."""
    cells = as_sample(column.counted.tally).evened.cells()
    rows = cells.n * cells.repeats
    rare = rows[cells.value_n <= _ROWS_OF_A_RARE_VALUE].sum()
    sparse = column.score.distinct_values > _FEW_VALUES and 3 * rare > rows.sum()
    return ["sparse"] if sparse and not {*column.score.flags} - {"suspect"} else column.score.flags


def _picks(picker: Picker, columns: list[Scored], kept: set[str], k: int) -> list[Pick]:
    picks = []
    for _ in range(min(k, len(columns))):
        left = [c for c in range(len(columns)) if c not in picker.picks]
        pick = picker.pick([c for c in left if columns[c].score.name in kept] or left)
        score, repeats = columns[pick].score, picker.repeats(pick)
        flags = [flag for flag in score.flags if flag != "noise"]
        picks.append(
            Pick(
                name=score.name,
                adds=picker.adds(pick),
                alone=picker.alone(pick),
                kept=score.name in kept,
                repeats=None if repeats is None else columns[repeats].score.name,
                flags=[*flags, "noise"] if picker.adds_noise(pick) else flags,
            )
        )
    return picks


def _passed_over(picker: Picker, columns: list[Scored]) -> list[PassedOver]:
    """The strong columns that a pick repeats: by half, or at all if they outrank a pick."""
    weakest = min(map(picker.alone, picker.picks), default=0)
    left = (c for c in range(len(columns)) if c not in picker.picks and picker.tells_alone(c))
    strong = [c for c in left if picker.alone(c) >= weakest / 2]
    strong = sorted(strong, key=lambda c: -round(picker.alone(c), 12))[:_MOST_PASSED_OVER]
    picker.count(strong)
    return [
        PassedOver(
            columns[c].score.name, picker.alone(c), columns[pick].score.name, picker.given(c)[pick]
        )
        for c in strong
        if (pick := picker.repeats(c, 1 if picker.alone(c) > weakest else 0.5)) is not None
    ]


def _doubts(picks: list[Pick], columns: list[Scored], rows: int) -> list[str]:
    """As notes, since a list of names shows no flags."""
    most = max(_FEW_VALUES, rows / _FEW_ROWS_PER_VALUE)
    sparse = {each.score.name for each in columns if each.score.distinct_values > most}
    notes = []
    if names := [p.name for p in picks if p.name in sparse and "noise" not in p.flags]:
        notes.append(
            f"These picks have under {_FEW_ROWS_PER_VALUE} rows a value, so others can seem to"
            f" repeat them: {some(names)}. Try naming them in --exclude."
        )
    if names := [p.name for p in picks if "noise" in p.flags and not p.kept]:
        notes.append(f"These picks add no more than chance could: {some(names)}.")
    return notes


def _partners(picker: Picker, columns: list[Scored]) -> list[str]:
    """A note on the underrated column that a pick helps most, if that outweighs some pick."""
    if not picker.picks:
        return []
    left = [c for c in range(len(columns)) if c not in picker.picks or picker.adds_noise(c)]
    helped = [found for c in left if picker.repeats(c) is None and (found := picker.partner(c))]
    best = max(helped, default=None)
    if best is None or best.extra <= min(map(picker.adds, picker.picks)):
        return []
    name, pick = columns[best.column].score.name, columns[best.pick].score.name
    return [f"'{name}' tells more beside '{pick}' than alone, which --method jmi counts."]
