"""Chance is judged between entities and periods."""

import math

import numpy as np
import pandas as pd
import pytest

import sqlimp

INDEPENDENT = {"entity": "none", "time": "none"}
ARMS = {"before": "arm = 'a'", "after": "arm = 'b'"}


def visits(seed=0, users=300, each=20):
    """Only `device` varies within a user, and each user has a level of their own."""
    random = np.random.default_rng(seed)
    people = pd.DataFrame(
        {
            "user": [f"u{k}" for k in random.permutation(users)],
            "arm": random.choice(["a", "b"], users),
            "country": random.choice([*"pqrstu"], users),
            "age": random.normal(40, 10, users),
            "y": random.normal(0, 1, users),
        }
    )
    rows = people.loc[people.index.repeat(each)].reset_index(drop=True)
    noise = random.normal(0, 1, len(rows))
    return rows.assign(y=rows.y + noise, device=random.choice(["app", "web", "tv"], len(rows)))


def test_what_a_few_users_share_by_luck_is_no_segment():
    table = visits()
    table["y"] += 0.5 * (table.device == "tv")
    found = sqlimp.segments(table, "y")
    assert (found.entities, [each.text for each in found]) == (["user"], ["device = tv"])
    assert len(sqlimp.segments(table, "y", exclude="user", top=2, **INDEPENDENT)) > 1


def test_arms_are_compared_by_their_users():
    table = visits()
    found = sqlimp.compare(table, "y", **ARMS)
    assert (found.entities, found.segments) == (["user"], [])
    a, b = (table[table.arm == arm].groupby("user").y.mean() for arm in "ab")
    z = (b.mean() - a.mean()) / math.sqrt(a.var() / len(a) + b.var() / len(b))  # Welch's, on users
    assert found.p_value == pytest.approx(math.erfc(abs(z) / math.sqrt(2)), rel=0.35)
    assert sqlimp.compare(table, "y", top=1, **ARMS, **INDEPENDENT).segments
    table["y"] += 3 * ((table.arm == "b") & (table.country == "p"))
    assert [each.text for each in sqlimp.compare(table, "y", **ARMS)] == ["country = p"]


def test_days_that_differ_hide_no_change_of_mix():
    random = np.random.default_rng(1)
    day = np.arange(60).repeat(150)
    is_trial = random.random(len(day)) < np.where(day < 30, 0.1, 0.3)
    table = pd.DataFrame(
        {
            "day": np.datetime64("2024-04-01", "us") + day * np.timedelta64(1, "D"),
            "date": day % 30 + 0.5,
            "plan": np.where(is_trial, "trial", "paid"),
            "y": random.normal(0, 1, 60)[day] + random.normal(3 * is_trial, 1),
        }
    )
    months = {"before": "day < '2024-05-01'", "after": "day >= '2024-05-01'"}
    found = sqlimp.compare(table, "y", **months)
    assert (found.time, [each.text for each in found]) == ("day", ["plan = trial"])
    assert len(sqlimp.compare(table, "y", top=2, **months, **INDEPENDENT)) > 1


def test_a_share_that_grows_in_every_shop_is_sure_however_the_shops_differ():
    random = np.random.default_rng(0)
    shop = np.arange(40).repeat(200)
    is_trial = random.random(len(shop)) < np.where(shop % 4, 0.01, 0.7)
    is_second = random.random(len(shop)) < np.where(is_trial, 0.7, 0.45)
    table = pd.DataFrame({"shop": shop, "trial": is_trial, "arm": np.where(is_second, "b", "a")})
    found = sqlimp.compare(table, columns="trial", entity="shop", **ARMS)
    assert [each.text for each in found] == ["trial = true"]
    assert found[0].p_value < 1e-6


def test_users_who_each_lean_to_a_side_move_no_share():
    found, user = 0, np.arange(40).repeat(75)
    for seed in range(8):
        random = np.random.default_rng(seed)
        is_second = random.random(len(user)) < random.random(40)[user]
        table = pd.DataFrame({"user": user, "arm": np.where(is_second, "b", "a")})
        table["country"] = random.choice([*"pqrstuvw"], 40)[user]
        found += len(sqlimp.compare(table, columns="country", entity="user", top=1, **ARMS))
    assert found <= 1


@pytest.mark.parametrize(("step", "segments"), [(0, []), (30, ["region = west"])])
def test_a_side_of_one_day_is_judged_by_how_the_other_days_differ(step, segments):
    random, day = np.random.default_rng(1), np.arange(30).repeat(100)
    region = random.choice(["west", "east", "north"], len(day))
    levels = np.append(random.normal(0, 1, 29), 1)  # the last is no more unusual than others
    y = random.normal(levels[day] + step * ((day == 29) & (region == "west")))
    dates = np.datetime64("2024-04-01", "us") + day * np.timedelta64(1, "D")
    sides = {"before": "day < '2024-04-30'", "after": "day = '2024-04-30'"}
    table = pd.DataFrame({"day": dates, "region": region, "y": y})
    found = sqlimp.compare(table, "y", time="day", **sides)
    assert [each.text for each in found] == segments
    assert (found.p_value < 0.05) == bool(step)
