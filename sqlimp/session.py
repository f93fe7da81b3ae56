"""The steps that the analyses share, from opening the source to delivering the result."""

import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from sqlimp.common import activity, files_read
from sqlimp.common.definitions import Definition
from sqlimp.common.errors import (
    NO_ROOM,
    SqlimpError,
    masked_name,
    no_temporary_room,
    some,
    without_passwords,
)
from sqlimp.common.names import find_columns, spelled_out
from sqlimp.common.notes import Note, NoteKind
from sqlimp.common.options import COMMON_FORMATS, PathName
from sqlimp.common.schema import TEMPORAL
from sqlimp.common.settings import Scoring, Settings
from sqlimp.common.special import Special, special_by_column
from sqlimp.common.text import printable
from sqlimp.counting.classes import (
    class_notes,
    count_classes,
    histogram_of,
    require_amount,
    require_classes,
)
from sqlimp.counting.columns import Counted, count_columns
from sqlimp.counting.false_classes import false_classes
from sqlimp.counting.groups import Groups, find_groups
from sqlimp.dataset.choice import Choice, choose, narrowed
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature
from sqlimp.dataset.sample import depends_on_added, sampled
from sqlimp.dataset.survey import survey
from sqlimp.dataset.target import Target
from sqlimp.dataset.unscored import despite_unreadable, named_columns, with_unscored
from sqlimp.dataset.weights import weight_notes
from sqlimp.engines.duck import DuckDB
from sqlimp.engines.supervision import Supervision
from sqlimp.grouping.grouping import Grouping
from sqlimp.grouping.lookout import Lookout
from sqlimp.grouping.search import find_grouping
from sqlimp.joins.export import Export
from sqlimp.joins.joiner import Joiner
from sqlimp.joins.tables import Tables
from sqlimp.output import files
from sqlimp.output.result import Drawn, Judged, Result
from sqlimp.scoring.advice import advice, prose_notes, reading_notes
from sqlimp.scoring.columns import Scored, TargetSummary, score_columns, target_summaries
from sqlimp.sources.additions import Additions
from sqlimp.sources.base import ANY_COLUMN, Needs, Source
from sqlimp.sources.descriptions import statement_of
from sqlimp.sources.nested.interest import Interest, names_given
from sqlimp.sources.nested.opening import open_nested
from sqlimp.sources.open_source import is_database, open_source
from sqlimp.words import adding as words

R = TypeVar("R", bound=Result)
_AS_STORED = Settings(categorical=("*",))


class Surveyed(NamedTuple):
    dataset: Dataset
    target_column: Feature | None


class Labelled(NamedTuple):
    dataset: Dataset
    target: Target


class Grouped(NamedTuple):
    dataset: Dataset
    groups: Groups


class Scores(NamedTuple):
    summary: TargetSummary
    columns: list[Scored]


class Top(NamedTuple):
    """How many columns `--top` kept, and of how many."""

    kept: int
    among: int


@dataclass
class Session:
    source: Source  # with the columns that have been added so far
    local: DuckDB
    settings: Settings
    format: str
    origin: object  # the source as it was given
    wide: bool  # whether it takes as many columns as `rank` does
    supervision: Supervision
    related: Tables
    sample: Drawn | None = None
    notes: list[Note] = field(default_factory=list)
    _grouping: Grouping | None = None  # once it has been looked for

    def note(self, *notes: str) -> None:
        """A plain string becomes a general note."""
        for each in notes:
            self.notes.append(
                each.without_personal_data() if isinstance(each, Note) else Note(each)
            )

    def add_columns(
        self, settings: Settings, stored: Sequence[Definition] = (), needs: Needs = ANY_COLUMN
    ) -> dict[str, str]:
        """Those that were `stored`, then those asked for. Says why a stored one is not made."""
        additions = Additions.to(self.source)
        additions.narrowed = partial(narrowed, self.source, settings)
        additions.expected = stored
        joiner = Joiner(self.related, additions)
        unmade = joiner.add_stored(stored, settings)
        interest, own = Interest.of(settings, needs), additions.columns
        self.note(*open_nested(additions, own, settings, interest))
        additions.add_asked(joiner.add_requested(settings), stored)
        derived = (each for each in additions.columns[len(own) :] if not each.within)
        self.note(*joiner.notes, *open_nested(additions, derived, settings, interest))
        words.add_named_words(additions, names_given(settings, needs) if needs.named else [])
        self.source = joiner.applied(self.source)
        if settings.date_parts and not any(c.type in TEMPORAL for c in self.source.columns):
            self.note("No column is a date or time, so --date-parts adds nothing.")
        return unmade

    def sample_and_add_columns(self, needs: Needs) -> None:
        """Columns are added to the sample alone, unless it depends on them."""
        settings, stored, whole = self.settings, self.source, self.source
        is_own, target = stored.engine is self.local, needs.named[0] if needs.named else None
        if depends_on_added(stored, settings):
            trial = replace(self, notes=[])
            trial.add_columns(settings, needs=needs)
            whole = trial.source
            if settings.entity:  # they can be drawn from any rows, and not only from stored ones
                self.note(*trial.notes)
                self.source, self.sample = sampled(whole, whole, settings, target, is_own)
                return
        self.source, self.sample = sampled(stored, whole, settings, target, is_own)
        self.add_columns(settings, needs=needs)

    def add_target(self, target: str | None) -> None:
        """Where it is an expression."""
        if target is not None:
            additions = Additions.to(self.source)
            additions.add_target(str(target))
            self.source = additions.applied(self.source)

    def choose(self, target: str | None = None, only: str | None = None) -> Choice:
        self.add_target(target)
        source = self.source
        return choose(
            source.relation, source.columns, source.dialect, self.settings, target, only, self.wide
        )

    def with_unscored(self, choice: Choice) -> Choice:
        """With the other columns that `grouping` must see."""
        return with_unscored(choice, self.source, self.settings)

    def survey(self, choice: Choice) -> Surveyed:
        used = {None, *(each.name for each in filter(None, [*choice.features, choice.target]))}
        used.update(*(column.made_from for column in self.source.columns if column.name in used))
        self.note(*choice.notes, *(note for note in self.source.notes if note.column in used))
        work = partial(survey, self.source)
        (dataset, column), notes = despite_unreadable(work, choice, self.source, self.settings)
        self.note(*notes, *weight_notes(dataset))
        return Surveyed(dataset, column)

    def labelled(
        self,
        name: str,
        only: str | None = None,
        as_amount: bool = False,
        by_means: bool = False,
        with_scores: bool = False,
    ) -> Labelled:
        """The rows that have a class, and the target with its classes counted. See `with_words`.

        `by_means` says that the result shows an amount's means, and so needs no notes on classes.
        `with_scores` says that it shows measures, such as gains in bits.
        """
        dataset, column = self.survey(self.with_unscored(self.choose(name, only)))
        if column is None:
            raise SqlimpError("Name the target column.")
        if as_amount:
            require_amount(column)
        target = self._classes(dataset, column, as_amount)
        require_classes(target)
        self.note(*class_notes(target, by_means and bool(target.amount), with_scores))
        if target.unlabelled:
            dataset = dataset.where(target.column.sql.known, target.class_counts.sum())
        return Labelled(dataset, target)

    def _classes(self, dataset: Dataset, column: Feature, as_amount: bool) -> Target:
        """`--categorical` keeps them exactly as they are written."""
        settings, names = self.settings, [each.name for each in self.source.columns]
        as_amount = as_amount or column.name in find_columns(settings.numeric, names)
        histogram = histogram_of(dataset, column)
        if column.name not in find_columns(settings.categorical, names):
            # A code for every column, such as 0, may well be a true amount of the target.
            named = [each for each in settings.special if each.columns is not None]
            special = special_by_column(named, names).get(column.name, Special())
            renamed, notes = false_classes(column, histogram, special)
            if renamed:
                self.note(*notes)
                target = count_classes(dataset, column.renamed(renamed), as_amount)
                return replace(target, renamed=renamed)
        return count_classes(dataset, column, as_amount, histogram)

    def with_words(
        self, target: Target | None, *sides: Dataset, weak_too: bool = False
    ) -> list[Dataset]:
        """Adds the words that tell most in the first of these datasets, to each and to the source.

        Only a ranking can flag a word as noise, so the others get none that chance explains.
        """
        if not (self.settings.words and words.are_to_be_chosen(self.settings)):
            return [*sides]
        source = self.source
        chosen, tried = words.chosen_words(source, self.settings, sides[0], target)
        if target and chosen and not weak_too:
            alone = words.scoring_words(sides[0].with_features([]), source, chosen)
            scored = score_columns(count_columns(alone, target, Scoring()), Scoring(), self.local)
            chosen = [*compress(chosen, ("noise" not in each.score.flags for each in scored))]
        self.note(words.note_on(self.settings, len(chosen), tried, has_target=bool(target)))
        if not (chosen or sides[0].features):
            raise SqlimpError(f"{self.notes[-1]} No column is left to score.")
        self.source = words.with_words(source, chosen)
        return [words.scoring_words(side, source, chosen) for side in sides]

    def add_words(self, target: str | None) -> None:
        """For a command that has yet to choose its columns."""
        if self.settings.words:
            ahead = replace(self, notes=[])  # its notes would come again
            if target is None:
                dataset, classes = ahead.survey(ahead.choose()).dataset, None
            else:
                dataset, classes = ahead.labelled(target)
            self.source = ahead.source
            self.with_words(classes, dataset)

    def grouped(self, dataset: Dataset, name: str) -> Grouped:
        """The dataset without that column, and the groups that the column parts it into."""
        source = self.source
        [column] = choose(
            source.relation, source.columns, source.dialect, _AS_STORED, only=name
        ).features
        if doubt := source.doubts.get(column.name):
            raise SqlimpError(doubt)
        others = (feature for feature in dataset.features if feature.name != column.name)
        own = (feature for feature in dataset.features if feature.name == column.name)
        rest = replace(dataset, features=tuple(others), unscored=(*dataset.unscored, *own))
        return Grouped(rest, find_groups(dataset, column))

    def grouping(self, dataset: Dataset, target: Target | None) -> Grouping:
        """What groups and orders the rows. It is found once, and then holds for any of them.

        The first `count` with a target finds it on the way. Asking before that costs a count.
        """
        if self._grouping is None and self.settings.entity == self.settings.time == ():
            self._grouping = Grouping()
        if self._grouping is None:
            self._count_and_look(dataset, target, Scoring("quantile"), keep_histograms=False)
        return self._grouping or Grouping()

    def _count_and_look(
        self, dataset: Dataset, target: Target | None, scoring: Scoring, keep_histograms: bool
    ) -> list[Counted]:
        source, settings = self.source, self.settings
        entities, time = (named_columns(each, source) for each in (settings.entity, settings.time))
        order = [column.name for column in source.columns]

        def count(rows: Dataset) -> tuple[list[Counted], Lookout]:
            lookout = Lookout(rows.unscored, order, entities, time, source.join_keys)
            return count_columns(rows, target, scoring, keep_histograms, lookout), lookout

        (columns, lookout), notes = despite_unreadable(count, dataset, source, settings)
        is_own = dataset.engine is self.local
        self._grouping = find_grouping(dataset, target, columns, lookout, is_own)
        self.note(*notes, *self._grouping.notes)
        return columns

    def count(
        self,
        dataset: Dataset,
        target: Target | None,
        scoring: Scoring,
        keep_histograms: bool = False,
        finds_entities: bool = False,
    ) -> list[Counted]:
        """With a target, each column has its design effect.

        Without one, `finds_entities` looks for them on the way, so that `grouping` has them.
        """
        looks = (target or finds_entities) and self._grouping is None
        counter = self._count_and_look if looks else count_columns
        columns = counter(dataset, target, scoring, keep_histograms)
        if target and (grouping := self.grouping(dataset, target)) != Grouping():
            columns = [grouping.applied_to(column, scoring) for column in columns]
        self._note_readings(columns, has_target=target is not None)
        return columns

    def _note_readings(self, columns: list[Counted], has_target: bool) -> None:
        # What a reader said of a column as text no longer holds once it is counted as a number.
        numbers = {each.feature.name for each in columns if each.feature.sql.text}
        self.notes[:] = [note for note in self.notes if note.column not in numbers]
        self.note(*reading_notes(columns))
        if has_target and not self.settings.words:
            self.note(*prose_notes(columns))
        private = {column.feature.name for column in columns if column.is_private}
        for position, note in enumerate(self.notes):
            if note.kind is NoteKind.READING and note.column in private:
                self.notes[position] = Note(note, NoteKind.PRIVATE, note.column, note.quotes)

    def personal_among(self, columns: Sequence[Counted]) -> set[str]:
        """Those that a model leaves out, since it would store their values. The user is told."""
        settings = self.settings
        asked = [*(settings.columns or ()), *settings.categorical, *settings.numeric]
        named = spelled_out(asked)
        names = [each.feature.name for each in columns if each.personal and not each.identifier]
        if names := [name for name in names if name.casefold() not in named]:
            text = f"Left out, as they hold what looks like personal data: {some(names)}."
            self.note(Note(f"{text} To use one, name it in --columns.", NoteKind.PERSONAL))
        return set(names)

    def scores(
        self,
        dataset: Dataset,
        target: Target,
        scoring: Scoring,
        keep_histograms: bool = False,
        advise_on_bins: bool = True,
        shown: Callable[[list[Scored]], list[Scored]] = list,
    ) -> Scores:
        """Count and score every column, in the table's order.

        Advice is given on the columns that will be `shown`.
        """
        columns = self.count(dataset, target, scoring, keep_histograms)
        scored = score_columns(columns, scoring, self.local)
        names = {each.score.name for each in shown(scored)}
        self.note(*advice(scored, names, dataset.row_count, scoring, advise_on_bins))
        [summary] = target_summaries(target, scored[:1], scoring, self.local)
        return Scores(summary, scored)

    def export(self, names: Collection[str], where: str | None = None) -> Export:
        """What it takes to write a SELECT of these columns, once the source is closed."""
        return Export.of(self.related, self.source, names, where)

    def require_room_for(self, save: PathName | None) -> None:
        """Refuse a bad `--save` before the work is done."""
        if not save:
            return
        files.require_writable(save, self.source.files, "--save")
        others = [Path(name).expanduser().resolve() for name in [self.settings.output] if name]
        if save == files.STANDARD_OUTPUT or Path(save).expanduser().resolve() in others:
            raise SqlimpError("Give --save a file of its own. To print, use --format json.")

    def deliver(
        self,
        result: R,
        beside: Mapping[PathName, str] | None = None,
        shown: Top | None = None,
        hide_values: bool = False,
    ) -> R:
        """Write it to `--output`, together with the files that go `beside` it."""
        about = statement_of(self.origin, self.settings, hide_values)
        if weight := self.settings.weight or self.settings.sample_weight:
            about += f" Rows are weighted by {weight}, in every count, rate and mean."
        if self.settings.scoring.drop_missing:
            about += " Each column is scored only on the rows where it has a value."
        if shown and shown.kept < shown.among:
            about += f" Only the top {shown.kept:,} of {shown.among:,} columns are shown."
        if self.sample:
            about += f" The rows are a sample of {self.sample.of_rows:,}."
        fields: dict[str, Any] = {"_about": about}
        if isinstance(result, Judged) and (grouping := self._grouping):
            time = grouping.time.name if grouping.time else None
            fields |= {"entities": grouping.entity_names, "time": time, "_grouping": grouping.words}
        if isinstance(result, Judged) and self.sample:
            words = f"{fields.get('_grouping', '')} (a sample of {self.sample.of_rows:,})"
            fields |= {"sample": self.sample, "_grouping": words}
        result = replace(result, **fields)
        output = self.settings.output
        files.write_all(
            {**(beside or {}), **({output: result.render(self.format)} if output else {})}
        )
        return result


@contextmanager
def opened(
    source: object,
    settings: Settings,
    formats: Sequence[str] = COMMON_FORMATS,
    table_may_name_copy: bool = False,
    needs: Needs = ANY_COLUMN,
) -> Iterator[Session]:
    output = settings.output
    chosen = files.choose_format(settings.format, output, formats)

    def on_statement(statement: str) -> None:
        if settings.show_sql:
            activity.report("")
            lines = without_passwords(f"{statement.strip()};\n").split("\n")
            print(*map(printable, lines), sep="\n", file=sys.stderr)

    supervision = Supervision(on_statement, settings.timeout)
    with files_read.recording(), ExitStack() as cleanup:
        local = DuckDB(supervision, settings.threads, settings.memory_limit)
        cleanup.callback(local.close)
        try:
            names_copy = table_may_name_copy and not is_database(source)
            opening = replace(settings, table=None) if names_copy else settings
            found = open_source(source, opening, local, supervision, cleanup, needs)
        except OSError as error:
            if error.errno in NO_ROOM:
                raise no_temporary_room(error.strerror) from None
            name = f" '{masked_name(str(error.filename))}'" if error.filename else ""
            raise SqlimpError(f"Cannot read{name}: {error.strerror or error}.") from None
        if settings.where or settings.query:  # a subquery may read other files
            local.expect_nan()
        related = Tables(source, found, settings, local, supervision, cleanup)
        session = Session(found, local, settings, chosen, source, needs.wide, supervision, related)
        if settings.sample:
            session.sample_and_add_columns(needs)
        elif not settings.adds_later:
            session.add_columns(settings, needs=needs)
        if output:
            files.require_writable(output, session.source.files)
        yield session
