"""Notes on what could make the scores tell more."""

from sqlimp.common.errors import some
from sqlimp.common.settings import Scoring
from sqlimp.common.text import percent
from sqlimp.engines.duck import DuckDB
from sqlimp.scoring.columns import Scored
from sqlimp.scoring.evidence import left_uncut
from sqlimp.scoring.measures import measure
from sqlimp.stats.chance import shuffled_gains
from sqlimp.stats.purity import FEWEST_ROWS_TO_JUDGE
from sqlimp.stats.significance import gain_deviation


def advice(
    every: list[Scored], shown: set[str], rows: int, scoring: Scoring, local: DuckDB, on_bins: bool
) -> list[str]:
    """About the columns that are `shown`. Without `on_bins`, none is given on `--bins`."""
    scored = [each for each in every if each.score.name in shown]
    notes = []
    if rows < FEWEST_ROWS_TO_JUDGE:
        notes.append(
            f"Under {FEWEST_ROWS_TO_JUDGE} rows, the table is too small to judge leaks or noise."
        )
    if on_bins and (names := _uncut(scored, scoring)):
        notes.append(
            f"No cut was worth making in {some(names)}. Try --bins best-split to force one."
        )
    for each in scored:
        if each.is_real and each.counted.is_finely_cut_time:
            notes.append(_memorises(each, every))
    if scoring.drop_missing and (known := _known_shares(scored, rows)):
        notes.append(
            f"Scores cover the known rows only, and the order weighs them by share: {some(known)}."
        )
    if codes := _likely_codes(scored, local):
        notes.append(
            f"These numbers tell more as categories: {some(codes)}."
            " If they are codes, name them in --categorical."
        )
    return notes


def _uncut(scored: list[Scored], scoring: Scoring) -> list[str]:
    """The numbers in one bin that might tell something in more."""
    uncut = [s for s in scored if left_uncut(s.counted, scoring) and not s.counted.flags]
    if scoring.method == "auto":  # there a number that tells anything has bins
        uncut = [each for each in uncut if "noise" not in each.score.flags]
    return [each.score.name for each in uncut]


def _known_shares(scored: list[Scored], rows: int) -> list[str]:
    scores = (each.score for each in scored if each.score.missing)
    return [f"{score.name} {percent(1 - score.missing / rows)}" for score in scores]


def _likely_codes(scored: list[Scored], local: DuckDB) -> list[str]:
    """The whole-number columns that tell clearly more as categories than in bins."""
    whole = [(each.score, cells) for each in scored if (cells := each.counted.as_categories)]
    measured = measure(local, [cells for _, cells in whole]) if whole else []
    codes = []
    for (score, cells), unbinned in zip(whole, measured, strict=True):
        # Clearly: half as much again, 1% of the target's entropy, and well past chance.
        margins = score.adjusted_gain / 2, unbinned["target_entropy"] / 100
        chance = gain_deviation(*(unbinned[k] for k in ("distinct_values", "classes", "row_count")))
        spare = unbinned["gain"] - score.adjusted_gain - max(*margins, 6 * chance)
        if spare > 0 and spare > shuffled_gains([cells])[0]:
            codes.append(score.name)
    return codes


def _memorises(column: Scored, scored: list[Scored]) -> str:
    name = column.score.name
    has_parts = any(each.score.name == f"{name}.weekday" for each in scored)
    remedy = "Go by its parts." if has_parts else f"--date-parts adds {name}.weekday and the like."
    return (
        f"'{name}' is cut into {column.score.distinct_values:,} periods, which only memorise the"
        f" past and tell nothing of later rows. {remedy}"
    )
