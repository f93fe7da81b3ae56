"""Sound days of a shop's orders, for tests to damage."""

import numpy as np
import pandas

START = pandas.Timestamp("2024-01-01")  # a Monday
TOWNS = {f"town {k}": ["north", "south", "east", "west"][k % 4] for k in range(24)}


def date(number):
    return START + pandas.Timedelta(days=number)


def label(number):
    return str(date(number).date())


def orders(number, rows=300):
    random = np.random.default_rng([1, number])
    town = random.choice([*TOWNS], rows)
    seconds = random.normal(13 * 3600, 2.5 * 3600, rows).clip(1, 86_000).astype(int)
    return pandas.DataFrame(
        {
            "at": (date(number) + pandas.to_timedelta(seconds, "s")).astype("datetime64[us]"),
            "id": [f"ORD-{number * 10_000 + k}" for k in range(rows)],
            "town": town,
            "region": [TOWNS[each] for each in town],
            "channel": random.choice(["web", "shop", "phone"], rows, p=[0.6, 0.35, 0.05]),
            "amount": random.lognormal(3, 0.6, rows).round(2),
        }
    )


def span(first, stop, make=orders):
    return pandas.concat([make(number) for number in range(first, stop)], ignore_index=True)


def blanked(table, column="amount"):
    return table.assign(**{column: table[column].mask(np.arange(len(table)) % 3 == 0)})


def failures(judged, status="fail"):
    """Of a check or a period, or of every period of a run."""
    verdicts = [v for each in getattr(judged, "periods", [judged]) for v in each.verdicts]
    return {(v.column, v.rule) for v in verdicts if v.status == status}
