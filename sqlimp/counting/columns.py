"""Counts every column of a table, and keeps of each only what scoring needs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

from sqlimp.common.schema import DATED, Value
from sqlimp.common.settings import Scoring
from sqlimp.counting.answers import special_apart
from sqlimp.counting.histograms import Distribution, FollowUp, Onlooker, distributions
from sqlimp.counting.identifiers import PossibleIdentifier, is_identifier, repeats_follow_up, settle
from sqlimp.counting.numerals import with_text_as_numbers
from sqlimp.counting.personal import personal_share
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.dataset.target import Target
from sqlimp.sql.labels import shown_value
from sqlimp.stats.bins import Bins, find_cuts
from sqlimp.stats.codes import find_codes
from sqlimp.stats.cuts import distinct_values, mdl_cuts, quantile_cuts
from sqlimp.stats.design import INDEPENDENT, DesignEffect
from sqlimp.stats.sample import Sample, as_sample
from sqlimp.stats.tally import Chain, Tally
from sqlimp.stats.unordered import tell_more_as_categories

# At most this many of a column's values come back by name; smaller ones may be folded.
NAMED_VALUES = 10_000
_TESTED_BINS = 20
_MOSTLY = 0.5
_CELLS_AT_ONCE = 30_000  # they stay in cache
_COLUMNS_AT_ONCE = 200  # the engine counts the next ones meanwhile


class Unbinned(NamedTuple):
    feature: Feature
    tally: Tally
    identifier: bool


@dataclass(frozen=True)
class Counted:
    feature: Feature
    tally: Tally  # by category or bin
    exact: bool
    identifier: bool
    constant: bool
    bins: Bins | None = None
    thresholds: float = 0  # how many cuts there were to choose from
    quantiles: Tally | None = None  # of a number: bins that the target did not choose
    histogram: Tally | None = None  # before binning, where it was asked for
    personal: float = 0  # the share of its values that are shaped like personal data
    as_number: Feature | None = None  # what it was, if its counts made whole numbers categories
    effect: DesignEffect = INDEPENDENT
    is_entity: bool = False

    @property
    def sample(self) -> Sample[Tally]:
        return as_sample(self.tally, self.effect.factor)

    @property
    def kind(self) -> str:
        return self.feature.kind if self.tally.value_count() else "categorical"

    @property
    def is_finely_cut_time(self) -> bool:
        return self.feature.sql.type in DATED and self.tally.value_count() > _TESTED_BINS

    @property
    def special(self) -> list[Value]:
        """The words and codes that have rows, in the order of the tally."""
        found = self.tally.special
        return [self.feature.special[k] for k in found.values] if found else []

    @property
    def shown_special(self) -> list[Value]:
        return [shown_value(each, self.feature.sql.type) for each in self.special]

    @property
    def is_private(self) -> bool:
        """Whether none of its values may be shown."""
        return self.identifier or self.personal > _MOSTLY

    @property
    def flags(self) -> list[str]:
        if self.can_tell:
            return ["entity"] if self.is_entity else []
        return ["constant"] if self.constant else ["identifier"]

    @property
    def can_tell(self) -> bool:
        return not (self.constant or self.identifier)

    def in_groups(self, effect: DesignEffect, is_entity: bool, scoring: Scoring) -> "Counted":
        """Without what only seemed worth telling apart while the rows were taken as independent."""
        column, worst = self, effect.at_worst
        if self.as_number and worst > 1 and not tell_more_as_categories([self.tally], worst)[0]:
            unbinned = Unbinned(self.as_number, self.tally, self.identifier)
            [column] = binned_columns([unbinned], scoring)
            column = replace(column, histogram=self.histogram, personal=self.personal)
        if scoring.method == "auto" and worst > 1 and column.bins and column.bins.cuts:
            # Fewer rows move no cut, so the search need only go through those that were made.
            tally, feature = column.tally, column.feature
            [starts] = mdl_cuts([as_sample(tally, worst).counts])
            bins = Bins.before(tally, starts, feature.sql.type, feature.special)
            column = replace(column, bins=bins, tally=tally.merged(starts))
        return replace(column, effect=effect, is_entity=is_entity)

    def without_histogram(self) -> "Counted":
        return replace(self, histogram=None) if self.histogram else self


def count_columns(
    dataset: Dataset,
    target: Target | None,
    scoring: Scoring,
    keep_histograms: bool = False,
    onlooker: Onlooker | None = None,
) -> list[Counted]:
    """In the table's order. Histograms are binned as they arrive, so few are held at once."""
    by_name, doubtful = {}, []
    fold_below = folding_limit(dataset)
    repeats = replace(repeats_follow_up(dataset, fold_below), onlooker=onlooker)
    given = {feature.name: feature for feature in dataset.features}
    for batch in _as_they_turn_out(dataset, target, scoring, repeats):
        unbinned = []
        for feature, tally in batch:
            identifier = is_identifier(feature, tally, dataset.row_count)
            if isinstance(identifier, PossibleIdentifier):
                doubtful.append(identifier)
            unbinned.append(Unbinned(feature, tally, identifier is True))
        for (feature, tally), column in zip(batch, binned_columns(unbinned, scoring), strict=True):
            by_name[feature.name] = _with_details(
                column, tally, given[feature.name], keep_histograms
            )
    for name in settle(dataset, doubtful, repeats):
        by_name[name] = replace(by_name[name], identifier=True)
    # The words among an identifier's numbers are identifiers too, so it goes back to being text.
    identifiers = (each.feature for each in by_name.values() if each.identifier)
    if worded := [each.as_categories() for each in identifiers if each.sql.words]:
        for feature, parts in distributions(dataset, worded, target, None, fold_below):
            [by_name[feature.name]] = binned_columns([Unbinned(feature, parts[0], True)], scoring)
    return [by_name[feature.name] for feature in dataset.features]


def _in_batches(found: Iterator[Distribution]) -> Iterator[list[tuple[Feature, Tally]]]:
    batch, cells = [], 0
    for feature, parts in found:
        batch.append((feature, tally := parts[0]))
        cells += len(tally.n) + tally.classes
        if cells >= _CELLS_AT_ONCE or len(batch) == _COLUMNS_AT_ONCE:
            yield batch
            batch, cells = [], 0
    yield batch


def _with_details(column: Counted, tally: Tally, given: Feature, keep_histogram: bool) -> Counted:
    """With what only its unbinned `tally` shows, and what it was `given` as."""
    feature = column.feature
    histogram, personal = tally if keep_histogram else None, personal_share(feature, tally)
    if histogram or personal:
        column = replace(column, histogram=histogram, personal=personal)
    if feature.is_found_categorical and feature.sql == given.sql:
        column = replace(column, as_number=given)
    return column


def _as_they_turn_out(
    dataset: Dataset, target: Target | None, scoring: Scoring, repeats: FollowUp
) -> Iterator[list[tuple[Feature, Tally]]]:
    """Batches of columns, once their counts have settled their kinds and their special values."""
    fold_below, per_value = folding_limit(dataset), scoring.method == "none"

    def count(features: Sequence[Feature]) -> Iterator[Distribution]:
        follow_up = repeats if features is dataset.features else None
        return distributions(dataset, features, target, None, fold_below, per_value, follow_up)

    again = []
    for batch in _in_batches(with_text_as_numbers(dataset, count)):
        coded = {feature.name: _with_codes_apart(feature, tally) for feature, tally in batch}
        unordered, settled = _unordered([*coded.values()]), []
        for first, tally in batch:
            if first.name not in unordered:
                settled.append(coded[first.name])
                continue
            feature = replace(first.as_categories(), is_found_categorical=True)
            if tally.exact and not (first.sql.text or tally.special):
                settled.append((feature, replace(tally, buckets=None)))
            else:
                again.append(feature)
        yield settled
    if again:
        yield from _in_batches(count(again))


def _unordered(columns: list[tuple[Feature, Tally]]) -> set[str]:
    """The names of the whole numbers that turn out to be categories."""
    tallies = {f.name: tally for f, tally in columns if f.guesses.categories and not f.categorical}
    return {*compress(tallies, tell_more_as_categories([*tallies.values()]))}


def _with_codes_apart(feature: Feature, tally: Tally) -> tuple[Feature, Tally]:
    """Folded values have no names, so the ends of such a tally are unknown."""
    may_have_codes = feature.guesses.codes and not feature.categorical and not len(tally.folded.n)
    if not (may_have_codes and (codes := find_codes(tally))):
        return feature, tally
    feature = feature.with_codes(codes)
    return feature, special_apart(tally, feature.special_by_key)


def folding_limit(dataset: Dataset) -> int:
    """Cells of sample weights are never equal, so they cannot be folded."""
    worthwhile = dataset.stored_rows > NAMED_VALUES and not dataset.rows.sampled
    return dataset.row_count // NAMED_VALUES + 1 if worthwhile else 0


def binned_columns(columns: Sequence[Unbinned], scoring: Scoring) -> list[Counted]:
    """Their tallies must have the same classes."""
    has_bins = [
        len(tally.values) > 0 and not feature.categorical and scoring.method != "none"
        for feature, tally, _ in columns
    ]
    found = _cut([column.tally for column in compress(columns, has_bins)], scoring)
    counted = []
    for (feature, tally, identifier), is_binned in zip(columns, has_bins, strict=True):
        exact = tally.exact
        constant = exact and tally.value_count() + tally.has_missing == 1
        if not is_binned:
            counted.append(Counted(feature, tally, exact, identifier, constant))
            continue
        starts, binned, quantiles = next(found)
        bins = Bins.before(tally, starts, feature.sql.type, feature.special)
        thresholds = float(len(tally.values) if exact else distinct_values(tally).sum()) - 1
        counted.append(
            Counted(feature, binned, exact, identifier, constant, bins, thresholds, quantiles)
        )
    return counted


def _cut(tallies: list[Tally], scoring: Scoring) -> Iterator[tuple[list[int], Tally, Tally]]:
    """For each number: where its bins start, and its tally in them and in quantiles."""
    if tallies:
        numbers = Chain.of(tallies)
        cuts = find_cuts(numbers, scoring)
        in_bins = numbers.merged(cuts)
        yield from zip(cuts, in_bins, _in_quantiles(numbers, in_bins, scoring), strict=True)


def _in_quantiles(tallies: Chain, in_bins: Chain, scoring: Scoring) -> list[Tally]:
    """Each number in bins that the target did not choose."""
    found, many = [*tallies], []
    for k, binned in enumerate(in_bins):
        if scoring.method == "quantile" and len(binned.values) > _TESTED_BINS:
            found[k] = binned
        elif len(found[k].values) > _TESTED_BINS:
            many.append(k)
    if not many:
        return found
    fine = tallies.unless_changed([found[k] for k in many])
    # Weights that follow the class would let the target move these cuts.
    evened = fine.unless_changed([as_sample(tally).evened for tally in fine])
    for k, quantiles in zip(many, fine.merged(quantile_cuts(evened, _TESTED_BINS)), strict=True):
        found[k] = quantiles
    return found
