"""How many rows a period usually has."""

import math
from dataclasses import dataclass
from itertools import compress

import numpy as np

from sqlimp.quality.references.past import SPREADS, Past
from sqlimp.stats.arrays import Floats, Indices
from sqlimp.stats.usual import Usual, median

_LEAST_SPREAD = 0.05
_FEWEST_TO_MISS = 5


@dataclass(frozen=True)
class UsualVolume:
    rows: float
    low: float
    high: float
    is_never_empty: bool


def usual_volume(past: Past) -> UsualVolume | None:
    """Each period is first moved to the level of today's weekday."""
    periods = [*past.older, *past.periods]
    in_season = past.in_season(periods)
    if not past.is_long_enough or not in_season.any():
        return None
    season = np.array([each.number % past.every.season for each in periods])
    logs = _at_new_level(np.log1p([each.row_count for each in periods]), season, len(past.older))
    levels = {k: median(logs[season == k]) for k in set(season.tolist())}
    level = levels[past.today.number % past.every.season]
    moved = (logs - [levels[k] for k in season.tolist()] + level).clip(0)
    usual = Usual.of(moved[:, None], in_season, max(_LEAST_SPREAD, math.exp(-level / 2) * 0.7))
    rows = math.expm1(usual.centre.item())
    low, high = (max(math.expm1(end.item()), 0) for end in usual.band(SPREADS))
    always_had_rows = all(each.row_count for each in compress(periods, in_season))
    return UsualVolume(rows, low, high, rows >= _FEWEST_TO_MISS and always_had_rows)


def _at_new_level(logs: Floats, season: Indices, older: int) -> Floats:
    """With the periods before an accepted change moved as far as that change went."""
    if not older:
        return logs
    old = {k: median(logs[:older][season[:older] == k]) for k in set(season[:older].tolist())}
    rises = [x - old[k] for x, k in zip(logs[older:], season[older:], strict=True) if k in old]
    rise = np.median(rises or logs[older] - median(logs[:older]))
    return np.concatenate([logs[:older] + rise, logs[older:]])
