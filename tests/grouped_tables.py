"""Tables whose rows come in groups or over time, and whose truth is known."""

import numpy as np
import pandas

LUCKY = [f"lucky{k}" for k in range(6)]


def orders(customers=120, each=12, seed=0):
    """`plan` and `basket` tell about `churned`. A customer's `lucky` columns tell nothing."""
    random = np.random.default_rng(seed)
    customer = random.permutation(np.repeat(np.arange(customers), each))
    plan, basket = np.arange(customers) % 2, random.normal(size=len(customer))
    habit = random.normal(2.5 * plan - 1.25, 1.5)
    columns = {"customer": np.char.add("c", customer.astype(str)), "plan": plan[customer]}
    for k, name in enumerate(LUCKY):
        own = random.normal(size=customers) if k % 2 else random.choice([*"abcde"], customers)
        columns[name] = own[customer]
    churned = habit[customer] + basket + random.normal(size=len(customer)) > 0
    return pandas.DataFrame(columns).assign(basket=basket, churned=churned.astype(int))


def deliveries(days=128, each=30, seed=0):
    """`distance` tells about `late`, which comes in spells. The `lucky` walks tell nothing."""
    random = np.random.default_rng(seed)
    day = random.permutation(np.repeat(np.arange(days), each))
    season = np.convolve(random.normal(size=days), np.ones(5) / 3, "same")
    distance = random.normal(size=len(day))
    late = season[day] + distance + random.normal(size=len(day)) > 0
    walks = {name: random.normal(size=days).cumsum()[day] for name in LUCKY}
    dates = (np.datetime64("2024-01-01") + day).astype("datetime64[us]")
    return pandas.DataFrame({"day": dates, **walks, "distance": distance, "late": late.astype(int)})


def real(ranking):
    return {each.name for each in ranking if not each.flags}
