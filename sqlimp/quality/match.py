"""Finds a schema's columns in today's table, and reads them as it did."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

from sqlimp.common import names
from sqlimp.common.definitions import needed_for, text_inputs
from sqlimp.common.errors import SqlimpError, some
from sqlimp.common.names import find_columns, find_stored
from sqlimp.common.notes import Note
from sqlimp.common.personal import masked
from sqlimp.common.schema import CATEGORIES, Column, T, kind_of
from sqlimp.common.settings import Settings
from sqlimp.dataset.asked import asked_for
from sqlimp.dataset.choice import Choice, choose
from sqlimp.dataset.dataset import Dataset
from sqlimp.dataset.feature import Feature, Guesses
from sqlimp.dataset.type_changes import BOOLEAN_SPELLINGS, conformed
from sqlimp.dataset.words import stray_words, with_words
from sqlimp.quality.cases import Changes
from sqlimp.quality.schema import KnownColumn, Schema, disguised, suffix_of
from sqlimp.session import Session, opened
from sqlimp.sql.text import compose
from sqlimp.sql.values import ColumnSql
from sqlimp.words.adding import unwatched_words

# Text in quotes, or a number with more than two digits that are not 0.
_VALUE_IN_SQL = r"'|\$\$|(?<!\w)(?:[0.]*[1-9]){3}"


@dataclass(frozen=True)
class Match:
    choice: Choice
    columns: dict[str, KnownColumn]  # by today's names, with the target and those that are new
    changes: Changes

    @classmethod
    def of_unknown(cls, choice: Choice) -> "Match":
        features = [*choice.features, *filter(None, [choice.target])]
        return cls(choice, {each.name: KnownColumn.of(each) for each in features}, Changes())


@contextmanager
def opened_as_before(
    source: object, settings: Settings, schema: Schema | None
) -> Iterator[tuple[Session, dict[str, str]]]:
    """With the schema's text options and added columns, and why any of those could not be made."""
    if schema is None:
        with opened(source, settings) as session:
            yield session, {}
        return
    if schema.suffix == suffix_of(source):
        settings = replace(settings, text=settings.text.over(schema.text_options))
    texts = [
        c.name for c in schema.columns_and_target if c.type in CATEGORIES and c.distinct_values
    ]
    # The schema's added columns come first, since the options may repeat or use them.
    as_written = (*texts, *text_inputs(schema.derived))
    # Its fields, elements and words are the ones to watch, whatever today's rows have.
    opening = replace(settings, adds_later=True, words=(), as_written=as_written)
    opening = replace(opening, plain_categories=schema.plain_categories)
    timed = {c.name for c in schema.columns if c.is_temporal or c.type is T.DURATION}
    worded = {c.name: tuple(c.words) for c in schema.columns if c.has_words or c.name in timed}
    with opened(source, opening.expecting_words(worded)) as session:
        unmade = session.add_columns(replace(settings, flat=True), schema.derived)
        session.note(*unwatched_words(settings.words, schema.derived))
        if lacking := {*schema.withheld} - {each.name for each in session.source.definitions}:
            raise SqlimpError(
                f"Values are hidden, so the SQL that makes {some(sorted(lacking))} was not stored."
                " Give the same --derive again."
            )
        yield session, unmade


def notes_of(session: Session, schema: Schema | None, hides_values: bool = False) -> list[Note]:
    """A report has its notes too, so they must not quote what a stored file leaves out."""
    hides_values |= bool(schema and schema.salt)
    private = {column.name for column in schema.columns if column.is_private} if schema else set()
    return [n.without_cells() if hides_values or n.column in private else n for n in session.notes]


def new_schema(session: Session, choice: Choice, salt: str | None) -> Schema:
    """How the session reads its source. It has no columns yet."""
    source, weight = session.source, choice.weight.name if choice.weight else None
    used = {each.name for each in (*choice.features, choice.target) if each}
    if salt and any(each.related for each in source.definitions):
        raise SqlimpError(
            "--hide-values cannot go with --join, whose columns have values in their names."
            " Join the tables in --query."
        )
    withheld = _with_values(session) if salt else []
    unwanted = _unwanted_categories(session, {*used, *filter(None, [weight])})
    return Schema(
        columns=[],
        target=None,
        classes=[],
        ignored=[c.name for c in source.columns if c.name not in used and c.name not in unwanted],
        weight=None if choice.rows.sampled else weight,
        sample_weight=weight if choice.rows.sampled else None,
        derived=[each for each in source.definitions if each.name not in {*withheld, *unwanted}],
        withheld=withheld,
        suffix=suffix_of(session.origin),
        text_options={**source.settled, **session.settings.text.as_options()},
        plain_categories=session.settings.plain_categories,
        salt=salt,
    )


def _unwanted_categories(session: Session, used: set[str]) -> set[str]:
    """Summaries that name a value of a related column that was left out, such as a person's."""
    settings, made = session.settings, session.source.definitions
    origins = {
        each.name: f"{each.related.join.name}.{each.related.category.column}"
        for each in made
        if each.related and each.related.category and each.name not in (settings.where or "")
    }
    left_out = {*origins.values()}
    # Otherwise `--exclude` may name single summaries, which a later run must then know.
    if settings.exclude:
        left_out = find_columns(settings.exclude, [*left_out], strict=False)
    unwanted = {name for name, origin in origins.items() if origin in left_out} - used
    kept = (each.name for each in made if each.name not in unwanted)
    return unwanted - {each.name for each in needed_for(kept, made)}


def _with_values(session: Session) -> list[str]:
    """The added columns whose SQL holds text or a long number, and those that are made of them."""
    found: list[str] = []
    double_quotes_hold_text = session.source.dialect.name_quote != '"'
    for each in session.source.definitions:
        sql = each.sql.replace('"', "'") if double_quotes_hold_text else each.sql
        if each.inputs.keys() & found or re.search(_VALUE_IN_SQL, sql):
            found.append(each.name)
            if each.sql and each.name not in (derived.name for derived in session.settings.derive):
                raise SqlimpError(
                    "--hide-values would store the target's SQL as its name."
                    ' Name it with --derive "NAME = SQL", and give that name as the target.'
                )
    return found


def forced_columns(session: Session) -> set[str]:
    asked = [*session.settings.categorical, *session.settings.numeric]
    return find_columns(asked, [column.name for column in session.source.columns])


def match_columns(session: Session, schema: Schema, unmade: Mapping[str, str]) -> Match:
    """`unmade` says why an added column has gone."""
    today = {column.name: column for column in session.source.columns}
    called = {c.name: _called_today(c.name, today) for c in schema.columns_and_target}
    wanted = asked_for([*today.values(), *_as_gone(schema, today)], session.settings)
    expected = [column for column in schema.columns if column.name in wanted]
    if schema.target:
        expected.append(schema.target)
    present = {name: column for column in expected if (name := called[column.name])}
    new = _new(schema, today, wanted - {*called.values()})
    choice = _every_column(session, schema, new)
    features, changed = _read_as_before(session, schema, choice, present)
    changes = Changes(
        expected=[column.name for column in expected],
        gone={c.name: unmade.get(c.name) for c in expected if not called[c.name]},
        changed=changed,
        new=[name for name in new if not (choice.weight and name == choice.weight.name)],
    )
    return _with_features(choice, features, present, schema, changes)


def _with_features(
    choice: Choice,
    features: list[Feature],
    present: dict[str, KnownColumn],
    schema: Schema,
    changes: Changes,
) -> Match:
    new = [each for each in choice.features if each.name in changes.new]
    columns = {each.name: present[each.name] for each in features}
    columns |= {each.name: KnownColumn.of(each) for each in new}
    target = next((each for each in features if present[each.name] is schema.target), None)
    others = [each for each in features if each is not target]
    return Match(replace(choice, features=others + new, target=target, notes=[]), columns, changes)


def _called_today(name: str, today: Collection[str]) -> str | None:
    """Warehouses change the case of names."""
    if name in today:
        return name
    alike = [other for other in today if other.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else None


def _as_gone(schema: Schema, today: Collection[str]) -> list[Column]:
    """The columns that today's table lacks by those names, and that options may still name."""
    within = {
        each.name: frozenset(each.piece.places_in(*each.inputs))
        for each in schema.derived
        if each.piece and each.piece.take != "word"
    }
    gone = (each for each in schema.columns_and_target if each.name not in today)
    return [Column(c.name, c.type, "", within=within.get(c.name, frozenset())) for c in gone]


def _new(schema: Schema, today: Collection[str], unmatched: set[str]) -> list[str]:
    ignored = find_stored(schema.ignored, [*today])
    return [name for name in today if name in unmatched and name not in ignored]


def _every_column(session: Session, schema: Schema, new: list[str]) -> Choice:
    """With the schema's weights, unless others are given."""
    source, settings = session.source, replace(session.settings, columns=None, exclude=())
    if len(source.columns) > names.MOST_COLUMNS:  # the schema's own were within the limit
        listed = dict.fromkeys([*new, *(column.name for column in source.columns)])
        settings = replace(settings, columns=tuple(listed)[: names.MOST_COLUMNS])
    if not (settings.weight or settings.sample_weight):
        settings = replace(settings, weight=schema.weight, sample_weight=schema.sample_weight)
    return choose(source.relation, source.columns, source.dialect, settings)


def _read_as_before(
    session: Session, schema: Schema, choice: Choice, present: dict[str, KnownColumn]
) -> tuple[list[Feature], dict[str, tuple[str, str]]]:
    """The columns that can be, and the kind that each of the others had and has."""
    source = session.source
    today = {column.name: column for column in source.columns}
    dataset = Dataset(source.engine, source.dialect, choice.rows)
    features = {n: _conformed(today[n], was, dataset, schema.salt) for n, was in present.items()}
    for name in dataset.empty_among([today[name] for name in present if not features[name]]):
        nothing = compose("CASE WHEN 1 = 0 THEN {x} END", x=source.dialect.literal(""))
        features[name] = Feature(
            today[name], ColumnSql(source.dialect, T.TEXT, "text", nothing), True
        )
    kinds = {name: kind_of(today[name].type) for name in present if not features[name]}
    readable, strays = _with_known_words(dataset, [*filter(None, features.values())], present)
    for name, word in strays.items():
        kinds[name] = "text" if schema.salt else f"text such as '{masked(word)}'"
    changed = {present[n].name: (kind_of(present[n].type), now) for n, now in kinds.items()}
    return readable, changed


def _with_known_words(
    dataset: Dataset, features: list[Feature], present: dict[str, KnownColumn]
) -> tuple[list[Feature], dict[str, str]]:
    """A number that had words may have a few again. Also gives a word from each of the others."""
    strays, readable = stray_words(dataset, features), []
    for feature in features:
        if feature.name not in strays:
            readable.append(feature)
        elif present[feature.name].has_words and (worded := with_words(dataset, feature)):
            readable.append(worded)
            del strays[feature.name]
    return readable, strays


def _conformed(
    column: Column, was: KnownColumn, dataset: Dataset, salt: str | None
) -> Feature | None:
    if not was.distinct_values:  # it had no kind to speak of
        sql = conformed(column, column.type, dataset.dialect)
        return Feature(column, sql, sql.wire_type == "text") if sql else None
    words = (word for each in BOOLEAN_SPELLINGS.values() for word in each)
    known = [word for word in words if disguised(word, salt) in was.values]
    if not (was.forced or _is_same_kind(column, was, known)):
        return None
    if (sql := conformed(column, was.type, dataset.dialect, known)) is None:
        return None
    feature = Feature(column, sql, sql.wire_type == "text" or was.categorical)
    feature = replace(feature, codes=tuple(was.codes), guesses=Guesses(words=tuple(was.words)))
    return with_usual_values(feature, was)


def _is_same_kind(column: Column, was: KnownColumn, boolean_words: list[str]) -> bool:
    """Some engines have no booleans, and store them as numbers."""
    truths = [word for word in boolean_words if word.lower() in ("true", "false")]
    was_boolean = was.type is T.BOOLEAN or len(truths) == was.distinct_values
    is_number = column.type in (T.WHOLE, T.REAL, T.DECIMAL)
    return (was_boolean and is_number) or kind_of(was.type) == kind_of(column.type)


def with_usual_values(feature: Feature, column: KnownColumn) -> Feature:
    if not (column.categorical and column.names_every_value):
        return feature
    return replace(feature, usual_values=len(column.values) + 2)
