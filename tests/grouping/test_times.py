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
