"""Puts a pattern into words: briefly for the terminal, and as a whole sentence for a page."""

from sqlimp.common.text import plural, visible
from sqlimp.findings.pattern import Pattern, Place, Subject

_VERBS = {
    "rises": ["rises"],
    "falls": ["falls"],
    "peaks": ["rises", "falls"],
    "dips": ["falls", "rises"],
}
_PARTICIPLES = {"rises": "rising", "falls": "falling"}
# For an amount, and for a class.
_COMPARATIVES = {"rises": ("higher", "more often"), "falls": ("lower", "less often")}


def line(pattern: Pattern) -> str:
    """It follows the column's name and a colon."""
    if not (pattern.places and (subject := pattern.subject)):
        return pattern.reason
    if pattern.shape == "group":
        [place] = pattern.places
        stands_out = subject.stated(_figure(subject, place), pattern.column, place)
        return f"{stands_out}, {_against(pattern, subject)}"
    text = _trend(pattern, subject)
    if beside := pattern.beside:
        verb = "is" if subject.noun else "in"
        text += f", and {verb} {_figure(subject, beside)} {beside.where(pattern.column)}"
    return text


def _trend(pattern: Pattern, subject: Subject) -> str:
    start, *stops = pattern.places
    verbs = [verb if subject.noun else _PARTICIPLES[verb] for verb in _VERBS[pattern.shape]]
    ends = [f"to {_figure(subject, stop)} ({_at(stop)})" for stop in stops]
    first, figure = verbs[0] + (" unevenly" if pattern.is_uneven else ""), _figure(subject, start)
    if subject.noun:
        text = f"{subject.noun} {first} from {figure} ({_at(start)}) {ends[0]}"
    else:
        text = f"{subject.clause} in {figure} of the rows ({_at(start)}), {first} {ends[0]}"
    return f"{text}, then {verbs[1]} {ends[1]}" if verbs[1:] else text


def finding(pattern: Pattern) -> str:
    """It stands under the column's name, so it calls the column "it"."""
    if not (pattern.places and (subject := pattern.subject)):
        return as_sentence(pattern.reason)
    name, is_class = visible(subject.target.name), subject.label is not None
    stated = f"{name} is “{subject.class_name}”" if is_class else f"the mean {name} is"
    if pattern.shape == "group":
        [place] = pattern.places
        way = "rises" if place.figure > (pattern.overall or 0) else "falls"
        return (
            f"Where it is {place.words}, {stated} {_COMPARATIVES[way][is_class]}:"
            f" {_figure(subject, place)} {'of' if is_class else 'over'}"
            f" {plural(place.rows, 'row')}, {_against(pattern, subject)}."
        )
    trend = " and then ".join(_COMPARATIVES[verb][is_class] for verb in _VERBS[pattern.shape])
    *firsts, last = (f"{_figure(subject, at)} where it is {at.words}" for at in pattern.places)
    text = f"{'Over time' if pattern.is_time else 'As it rises'}, {stated} {trend}"
    text += f"{', though unevenly' if pattern.is_uneven else ''}: {', '.join(firsts)}, and {last}."
    if beside := pattern.beside:
        figure = "rate" if is_class else "mean"
        text += f" Where it is {beside.words}, the {figure} is {_figure(subject, beside)}."
    return text


def as_sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def _at(place: Place) -> str:
    return str(place.name) if " " in str(place.name) else f"at {place.name}"


def _figure(subject: Subject, place: Place) -> str:
    return f"{'about ' if place.is_pooled else ''}{subject.written(place.figure)}"


def _against(pattern: Pattern, subject: Subject) -> str:
    return f"against {subject.written(pattern.overall or 0)} {pattern.whole}"
