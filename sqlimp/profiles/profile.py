"""How mixed is each column by itself?"""

import math
from typing import Unpack

from sqlimp.common.errors import SqlimpError
from sqlimp.common.options import Options
from sqlimp.common.personal import HIDDEN, masked
from sqlimp.common.schema import spell
from sqlimp.common.settings import Settings
from sqlimp.counting.columns import Counted
from sqlimp.profiles.result import ColumnProfile, Profile
from sqlimp.scoring.measures import Measures, measure
from sqlimp.session import opened
from sqlimp.sources.base import Needs
from sqlimp.sources.descriptions import table_name
from sqlimp.sql.labels import shown_value


def profile(source: object, **options: Unpack[Options]) -> Profile:
    """Each column's values, missing share, entropy, Gini and most common value.

    Numbers are counted value by value, unless `bins` asks for quantiles. Raises `SqlimpError` on
    bad input.
    """
    settings = Settings.parse(options, Options, default_bins="none")
    scoring = settings.scoring
    if scoring.needs_target:
        raise SqlimpError(f"--bins {scoring.method} needs a target. Use quantile:N or none here.")
    with opened(source, settings, needs=Needs([])) as session:
        [dataset] = session.with_words(None, session.survey(session.choose()).dataset)
        counted = session.count(dataset, None, scoring)
        cells = [column.tally.cells(not scoring.drop_missing) for column in counted]
        pairs = zip(counted, measure(session.local, cells), strict=True)
        columns = [_column(column, measures, dataset.row_count) for column, measures in pairs]
        name = table_name(source, settings)
        return session.deliver(
            Profile(dataset.row_count, columns, dataset.scans, session.notes, name)
        )


def _column(column: Counted, measures: Measures, rows: int) -> ColumnProfile:
    tally, missing = column.tally, round(column.tally.missing.sum())
    commonest, size = tally.folded.commonest, tally.folded.value_n.max(initial=0)
    if len(tally.values):  # a named value is larger than any folded one
        position = int(tally.sizes.argmax())
        commonest, size = tally.values.item(position), tally.sizes[position]
        commonest = column.bins.names()[position] if column.bins else commonest
    if tally.special and tally.special.sizes.max() > size:
        commonest, size = column.special[tally.special.sizes.argmax()], tally.special.sizes.max()
    if isinstance(commonest, float) and math.isinf(commonest):
        commonest = str(commonest)
    if commonest is not None and (column.is_private or column.personal):
        commonest = HIDDEN if column.is_private else masked(str(commonest))
    kind = column.feature.sql.type
    return ColumnProfile(
        name=column.feature.name,
        kind=column.kind,
        distinct_values=int(measures["distinct_values"]),
        missing=missing,
        missing_share=missing / rows,
        # With no target there is one class, so its inside is the whole column.
        entropy=measures["within_class_entropy"],
        gini_impurity=measures["within_class_gini"],
        most_common=None if commonest is None else spell(shown_value(commonest, kind), kind),
        most_common_count=round(size),
        flags=column.flags,
        special=[] if column.personal else column.shown_special,
    )
