"""Counts every column in each group or period, in the scans of one ranking."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import product
from typing import NamedTuple

from msgspec.structs import replace

from sqlimp.common.schema import WHOLE_NUMBERS
from sqlimp.common.settings import Scoring
from sqlimp.counting.columns import Counted, Unbinned, binned_columns, folding_limit
from sqlimp.counting.core import count_parts
from sqlimp.counting.histograms import distributions
from sqlimp.counting.identifiers import is_identifier, shown_unique
from sqlimp.counting.numerals import with_text_as_numbers
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.engines.duck import DuckDB
from sqlimp.quality import leakage, privacy
from sqlimp.quality.amounts import moments_of
from sqlimp.quality.condensed import Detail, Rows, Sliced, condensed, filling_its_bins
from sqlimp.quality.labels import Labels
from sqlimp.quality.schema import KnownColumn
from sqlimp.quality.summary import Slice, Summary
from sqlimp.scoring.columns import score_columns
from sqlimp.sql.text import Sql, compose
from sqlimp.stats.sample import as_sample
from sqlimp.stats.tally import Tally


@dataclass
class _Sides:
    """The tallies of one column in one slice."""

    labelled: Tally | None = None
    unlabelled: Tally | None = None

    @property
    def tallies(self) -> list[Tally]:
        return [each for each in (self.labelled, self.unlabelled) if each]

    @cached_property
    def whole(self) -> Tally:
        return Tally.sum(self.tallies)


class _Unscored(NamedTuple):
    number: int  # of the slice
    name: str
    counted: Counted


@dataclass(frozen=True)
class SliceCounter:
    columns: Mapping[str, KnownColumn]  # by today's name, with the target
    detail: Detail
    salt: str | None
    local: DuckDB
    labels: Labels | None = None
    scoring: Scoring | None = None  # with it, columns are also scored as `rank` scores them
    has_many_parts: bool = False
    # As they were last counted, since new text may turn out to hold numbers.
    features: dict[str, Feature] = field(default_factory=dict)

    def count(self, dataset: Dataset, part: Sql | None = None) -> dict[int, Slice]:
        """By the whole number `part`, or as 0. The dataset's features include the target."""
        slices: dict[int, Slice] = {}
        unscored: list[_Unscored] = []
        on_a_grid = []
        for feature, by_slice in self._tallies(dataset, part):
            column = self._with_privacy(feature, by_slice)
            name = column.name
            to_score = self._to_score(feature, column, by_slice)
            for number, summary in self._summaries(feature, column, by_slice, to_score).items():
                if number not in slices:
                    slices[number] = Slice(round(sum(t.total for t in by_slice[number].tallies)))
                slices[number].columns[name] = summary
            unscored += [_Unscored(number, name, each) for number, each in to_score.items()]
            if self._hides_repeats(feature, by_slice):
                on_a_grid.append(feature)
        self._add_repeats(slices, dataset, on_a_grid, part)
        self._add_scores(slices, unscored)
        return slices

    def count_by(self, dataset: Dataset, condition: Sql) -> dict[int, Slice]:
        """The rows that meet a condition as 1, and the others as 0."""
        return self.count(dataset, compose("CASE WHEN {x} THEN 1 ELSE 0 END", x=condition))

    def _tallies(
        self, dataset: Dataset, part: Sql | None
    ) -> Iterator[tuple[Feature, dict[int, _Sides]]]:
        """Where some rows lack a label, each slice has two parts, the labelled one first."""
        target = self.labels.target if self.labels and self.labels.target.classes else None
        parts_in_a_slice = 1
        if target and target.unlabelled:
            template = "2 * ({slice}) + CASE WHEN {missing} THEN 1 ELSE 0 END"
            part = compose(template, slice=part or 0, missing=target.column.sql.missing)
            target = target.read_as(target.class_number(unlabelled=0))
            parts_in_a_slice = 2
        count = partial(
            distributions,
            dataset,
            target=target,
            part=part,
            fold_below=folding_limit(dataset),
            has_many_parts=self.has_many_parts,
        )
        for feature, parts in with_text_as_numbers(dataset, count):
            self.features[feature.name] = feature
            by_slice: dict[int, _Sides] = defaultdict(_Sides)
            for key, tally in parts.items():
                number, lacks_label = divmod(key, parts_in_a_slice)
                if target and not lacks_label:
                    by_slice[number].labelled = tally
                else:
                    by_slice[number].unlabelled = tally
            yield feature, by_slice

    def _with_privacy(self, feature: Feature, by_slice: dict[int, _Sides]) -> KnownColumn:
        """A history learns whether a column is private from the first values that it sees."""
        column = self.columns[feature.name]
        is_target = self.labels and feature.name == self.labels.target.name
        if self.detail is not Detail.PERIOD or column.distinct_values or is_target:
            return column
        periods = [sides.whole for sides in by_slice.values()]
        return replace(column, flags=privacy.private_flags(feature, periods))

    def _concealed(self, summary: Summary, column: KnownColumn) -> Summary:
        summary = privacy.without_private_values(summary, column, self.salt)
        rounded = privacy.with_rounded_ends(summary, column, self.salt)
        if self.detail is Detail.PERIOD:
            return replace(rounded, flags=column.flags) if column.is_private else rounded
        # These must stay within the baseline's bins. Of their ends, only the median is ever shown.
        summary = replace(summary, typical=rounded.typical)
        return filling_its_bins(summary, column) if self.detail is Detail.BASELINE else summary

    def _to_score(
        self, feature: Feature, column: KnownColumn, by_slice: dict[int, _Sides]
    ) -> dict[int, Counted]:
        """The column in its bins, for each slice in which it is scored."""
        if not (self.labels and self.scoring) or feature.name == self.labels.target.name:
            return {}
        unbinned = {}
        for number, sides in by_slice.items():
            if tally := sides.labelled:
                identifier = is_identifier(feature, tally, round(tally.total)) is True
                identifier |= "identifier" in column.flags
                unbinned[number] = Unbinned(feature, tally, identifier)
        return dict(zip(unbinned, binned_columns([*unbinned.values()], self.scoring), strict=True))

    def _summaries(
        self,
        feature: Feature,
        column: KnownColumn,
        by_slice: dict[int, _Sides],
        to_score: dict[int, Counted],
    ) -> dict[int, Summary]:
        sliced = {number: self._sliced(sides) for number, sides in by_slice.items()}
        plain = condensed([*sliced.values()], feature, column, self.detail, self.salt)
        found = {
            number: self._concealed(_with_repeats(summary, sides.whole), column)
            for (number, sides), summary in zip(by_slice.items(), plain, strict=True)
        }
        if not self.labels:
            return found
        labelled = {number: sides.labelled for number, sides in by_slice.items() if sides.labelled}
        if feature.name == self.labels.target.name:
            for number in labelled:
                amount = moments_of(self.labels.target, sliced[number].rows[0].tally)
                found[number] = replace(found[number], amount=amount)
        elif to_score:
            for number, tally in labelled.items():
                purity = leakage.purity_of(tally, to_score[number])
                found[number] = replace(found[number], purity=purity)
        else:
            rough = leakage.by_their_buckets([found[number] for number in labelled])
            found.update(zip(labelled, rough, strict=True))
        return found

    def _sliced(self, sides: _Sides) -> Sliced:
        labels, labelled = self.labels, sides.labelled
        rows = [Rows(labelled, labels.places)] if labels and labelled else []
        if sides.unlabelled:
            rows.append(Rows(sides.unlabelled, [0] * sides.unlabelled.classes))
        if not sides.whole.squares:
            return Sliced(rows, sides.whole)
        # With sample weights, each side is first scaled to the rows that it is worth.
        rows = [Rows(as_sample(tally).counts, places) for tally, places in rows]
        return Sliced(rows, Tally.sum([each.tally for each in rows]))

    def _hides_repeats(self, feature: Feature, by_slice: dict[int, _Sides]) -> bool:
        """A grid does. A baseline knows its keys, but in a history any whole number may be one."""
        may_be_key = "identifier" in self.columns[feature.name].flags
        if self.detail is Detail.PERIOD:
            may_be_key = feature.sql.type in WHOLE_NUMBERS
        return may_be_key and not all(t.exact for each in by_slice.values() for t in each.tallies)

    def _add_repeats(
        self, slices: dict[int, Slice], dataset: Dataset, features: list[Feature], part: Sql | None
    ) -> None:
        def known(feature: Feature) -> int:
            name = self.columns[feature.name].name
            return round(sum(each.columns[name].known for each in slices.values()))

        unique = shown_unique(dataset, [(feature, known(feature)) for feature in features])
        for name, each in product([self.columns[name].name for name in unique], slices.values()):
            if rows := (summary := each.columns[name]).known:
                each.columns[name] = replace(summary, repeats=0.0, commonest=round(1 / rows, 6))
        features = [feature for feature in features if feature.name not in unique]
        keys = [
            dataclasses.replace(feature.by_value(folding_limit(dataset)), is_for_repeats=True)
            for feature in features
        ]
        for position, parts in count_parts(dataset, keys, None, part, None, self.has_many_parts):
            name = self.columns[features[position].name].name
            for number, tally in parts.items():
                columns = slices[number].columns
                columns[name] = _with_repeats(columns[name], tally)

    def _add_scores(self, slices: dict[int, Slice], unscored: list[_Unscored]) -> None:
        counted, numbers = [each.counted for each in unscored], [each.number for each in unscored]
        scored = score_columns(counted, self.scoring or Scoring(), self.local, numbers)
        for each, score in zip(unscored, scored, strict=True):
            columns = slices[each.number].columns
            columns[each.name] = leakage.with_scores(columns[each.name], score)


def _with_repeats(summary: Summary, tally: Tally) -> Summary:
    """With sample weights, a value that has one row is worth one."""
    if not tally.exact:
        return summary
    worth = as_sample(tally).evened if tally.squares else tally
    if not (known := worth.total - float(worth.missing.sum())):
        return summary
    largest = max(worth.sizes.max(initial=0), worth.folded.value_n.max(initial=0))
    repeats = max(round(1 - tally.value_count() / known, 12), 0)
    return replace(summary, repeats=repeats, commonest=round(float(largest / known), 6))
