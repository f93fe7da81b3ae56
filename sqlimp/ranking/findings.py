"""A column's direction as a whole sentence, for a page."""

from sqlimp.common.text import plural, rate, visible
from sqlimp.ranking.directions import Direction
from sqlimp.scoring.columns import TargetSummary
from sqlimp.scoring.layout import written
from sqlimp.sql.conditions import KNOWN_VALUES, ORDINARY_VALUES

# For an amount, and for a class.
_HIGHER, _LOWER = ("higher", "more often"), ("lower", "less often")
_PLACES = {None: "missing", KNOWN_VALUES: "known", ORDINARY_VALUES: "an ordinary number"}
_TRENDS = {
    "rises": _HIGHER,
    "falls": _LOWER,
    "peaks": ("highest", "most often"),
    "dips": ("lowest", "least often"),
}


def finding(way: Direction, target: TargetSummary, is_time: bool) -> str:
    """It follows the column's name, so it calls the column "it"."""
    if is_time and way.shape == "scattered":
        return f"{visible(target.name)} varies from period to period, in no simple way."
    if way.row_count is None:
        return f"{way.text[0].upper()}{way.text[1:]}."
    if is_class := way.label is not None:
        subject = f"{visible(target.name)} is “{way.label}”"
        figures = [each or 0 for each in (way.rate, way.end_rate, way.overall_rate)]
        first, last, overall = map(rate, figures)
    else:
        subject = f"the mean {visible(target.name)} is"
        figures = [each or 0 for each in (way.mean, way.end_mean, way.overall_mean)]
        first, last, overall = (written(target, each) for each in figures)
    trend = _TRENDS.get(way.shape, _HIGHER if figures[0] > figures[2] else _LOWER)[is_class]
    if way.end_group is not None:
        return (
            f"{'Over time' if is_time else 'As it rises'}, {subject} {trend}:"
            f" {first} where it is {way.group}, and {last} where it is {way.end_group}."
        )
    place = _PLACES.get(way.group) or visible(str(way.group))
    return (
        f"Where it is {place}, {subject} {trend}:"
        f" {first} {'of' if is_class else 'over'} {plural(way.row_count, 'row')},"
        f" against {overall} overall."
    )
