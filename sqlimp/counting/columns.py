"""Counts every column of a table, and keeps of each only what scoring needs."""

from dataclasses import dataclass, replace

from sqlimp.common.schema import TEMPORAL, WHOLE_NUMBERS, ColumnType
from sqlimp.common.settings import Scoring
from sqlimp.counting.histograms import distributions
from sqlimp.counting.identifiers import PossibleIdentifier, is_identifier, repeats_follow_up, settle
from sqlimp.counting.personal import personal_share
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.dataset.target import Target
from sqlimp.stats.bins import Bins, find_bins
from sqlimp.stats.cells import Cells
from sqlimp.stats.cuts import distinct_values, quantile_cuts
from sqlimp.stats.sample import Sample, as_sample
from sqlimp.stats.tally import Tally

# At most this many of a column's values come back by name; smaller ones may be folded.
NAMED_VALUES = 10_000
_MOST_CODES = 1000
_TESTED_BINS = 20
_MOSTLY = 0.5


@dataclass(frozen=True)
class Counted:
    feature: Feature
    tally: Tally  # by category or bin
    exact: bool
    identifier: bool
    constant: bool
    bins: Bins | None = None
    thresholds: float = 0  # how many cuts there were to choose from
    as_categories: Cells | None = None  # for whole numbers that could be codes
    quantiles: Tally | None = None  # of a number: bins that the target did not choose
    histogram: Tally | None = None  # before binning, where it was asked for
    personal: float = 0  # the share of its values that are shaped like personal data

    @property
    def sample(self) -> Sample[Tally]:
        return as_sample(self.tally)

    @property
    def quantile_sample(self) -> Sample[Tally]:
        """In bins that the target did not choose, or else by category."""
        return as_sample(self.quantiles or self.tally)

    @property
    def kind(self) -> str:
        return self.feature.kind if self.tally.value_count() else "categorical"

    @property
    def is_finely_cut_time(self) -> bool:
        dated = self.feature.sql.type in TEMPORAL - {ColumnType.TIME}
        return dated and self.tally.value_count() > _TESTED_BINS

    @property
    def is_private(self) -> bool:
        """Whether none of its values may be shown."""
        return self.identifier or self.personal > _MOSTLY

    @property
    def flags(self) -> list[str]:
        return ["constant"] if self.constant else ["identifier"] if self.identifier else []

    def without_histogram(self) -> "Counted":
        return replace(self, histogram=None) if self.histogram else self


def count_columns(
    dataset: Dataset, target: Target | None, scoring: Scoring, keep_histograms: bool = False
) -> list[Counted]:
    """In the table's order. Each histogram is binned as it arrives, so few are held at once."""
    per_value, by_name, doubtful = scoring.method == "none", {}, []
    fold_below = folding_limit(dataset)
    repeats = repeats_follow_up(dataset, fold_below)
    for feature, parts in distributions(
        dataset, dataset.features, target, None, fold_below, per_value, repeats
    ):
        tally = parts[0]
        identifier = is_identifier(feature, tally, dataset.row_count)
        if isinstance(identifier, PossibleIdentifier):
            doubtful.append(identifier)
        column = binned_column(feature, tally, identifier is True, scoring)
        histogram, personal = tally if keep_histograms else None, personal_share(feature, tally)
        if histogram or personal:
            column = replace(column, histogram=histogram, personal=personal)
        by_name[feature.name] = column
    for name in settle(dataset, doubtful, repeats):
        by_name[name] = replace(by_name[name], identifier=True)
    return [by_name[feature.name] for feature in dataset.features]


def folding_limit(dataset: Dataset) -> int:
    """Cells of sample weights are never equal, so they cannot be folded."""
    worthwhile = dataset.stored_rows > NAMED_VALUES and not dataset.rows.sampled
    return dataset.row_count // NAMED_VALUES + 1 if worthwhile else 0


def binned_column(feature: Feature, tally: Tally, identifier: bool, scoring: Scoring) -> Counted:
    values, exact = tally.value_count(), tally.exact
    constant = exact and values + bool(tally.missing.any()) == 1
    if not values or feature.categorical or scoring.method == "none":
        return Counted(feature, tally, exact, identifier, constant)
    bins, binned = find_bins(tally, feature.sql.type, scoring)
    thresholds = float(distinct_values(tally).sum()) - 1
    whole = exact and not identifier and feature.sql.type in WHOLE_NUMBERS
    merged = bins.count < values <= _MOST_CODES
    codes = as_sample(tally).evened.cells(not scoring.drop_missing) if whole and merged else None
    quantiles = binned if scoring.method == "quantile" and bins.count > _TESTED_BINS else tally
    if quantiles is tally and values > _TESTED_BINS:
        quantiles = tally.merged(quantile_cuts(tally, _TESTED_BINS))
    return Counted(feature, binned, exact, identifier, constant, bins, thresholds, codes, quantiles)
