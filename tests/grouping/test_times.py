import numpy as np
import pandas as pd
import pytest
from grouped_tables import LUCKY, deliveries, real

import sqlimp

DELIVERIES = deliveries()


@pytest.mark.parametrize("spelling", [None, "%Y-%m-%d"])
def test_the_time_is_found_and_walks_are_noise(spelling):
    table = DELIVERIES.assign(day=DELIVERIES.day.dt.strftime(spelling)) if spelling else DELIVERIES
    ranking = sqlimp.rank(table, "late")
    assert (ranking.time, ranking.entities) == ("day", [])
    assert "3,840 rows in order of day" in ranking.render()
    assert ranking[0].name == "distance"
    assert not real(ranking) & {*LUCKY}


def test_without_it_walks_pass():
    ranking = sqlimp.rank(DELIVERIES, "late", time="none", entity="none")
    assert ranking.time is None
    assert len(real(ranking) & {*LUCKY}) >= 5


def test_a_number_can_be_named_as_the_time():
    table = DELIVERIES.assign(day=DELIVERIES.day.dt.day_of_year)
    ranking = sqlimp.rank(table, "late", time="day", exclude="day")
    assert (ranking.time, ranking[0].name) == ("day", "distance")
    assert len(real(ranking) & {*LUCKY}) <= 1


@pytest.mark.parametrize(("years", "time"), [(3, "day"), (60, None)])
def test_dates_as_numbers_are_births_only_if_they_span_a_lifetime(years, time):
    random = np.random.default_rng(3)
    progress = random.random(4000)
    days = pd.Timestamp("1960-01-01") + pd.to_timedelta((progress * 365 * years).round(), "D")
    table = pd.DataFrame({"x": random.random(4000), "y": random.random(4000) < progress})
    assert sqlimp.rank(table.assign(day=days), "y").time == time
    assert sqlimp.rank(table.assign(day=days.strftime("%Y%m%d").astype(int)), "y").time == time
