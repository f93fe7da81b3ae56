import numpy as np
import pytest
from grouped_tables import orders

import sqlimp

BEFORE, OTHERS = (orders(customers=60, each=20, seed=seed) for seed in (0, 1))


def failed(table, baseline):
    verdicts = sqlimp.check(table, baseline).verdicts
    return {(each.rule, each.column) for each in verdicts if each.status == "fail"}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    path = tmp_path_factory.mktemp("members") / "baseline.json"
    sqlimp.baseline(BEFORE, "churned", exclude="customer", output=path)
    return path


def test_other_customers_differ_by_chance_alone(stored):
    assert failed(OTHERS, sqlimp.baseline(BEFORE, "churned", exclude="customer", entity="none"))
    assert not failed(OTHERS, stored)


def test_a_fault_still_shows_among_other_customers(stored):
    table = OTHERS.assign(lucky1=OTHERS.lucky1 * 100, basket=OTHERS.basket + 0.7)
    assert failed(table, stored) >= {("drift", "lucky1"), ("drift", "basket")}


def test_the_same_customers_are_held_to_the_noise_of_rows():
    lost = np.random.default_rng(0).random(len(BEFORE)) < 0.12
    table = BEFORE.assign(lucky1=BEFORE.lucky1.mask(lost))
    assert ("nulls", "lucky1") in failed(table, sqlimp.baseline(BEFORE))


def test_the_entity_may_be_empty_or_gone(stored):
    for table in (BEFORE.assign(customer=None), BEFORE.drop(columns="customer")):
        assert not failed(table, stored)
