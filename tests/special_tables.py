"""Tables whose numbers have words or codes among them, each with a risk of its own."""

import numpy as np
import pandas as pd

RISKS = {"unknown": 0.9, "refused": 0.1, -9: 0.85, -8: 0.05, 999: 0.1}


def loans(rows=3000, seed=0, span=100):
    """`used` has codes, `income` is text with words, and `shop` is a number that names a shop."""
    random = np.random.default_rng(seed)
    used, income = random.integers(0, span + 1, rows), random.lognormal(7, 0.6, rows).round(2)
    shop = random.integers(101, 141, rows)
    risk = 0.1 + 0.3 * used / span + 0.3 * (income < 900)
    risk += np.random.default_rng(40).uniform(-0.3, 0.3, 141)[shop]
    income = np.array([f"{each:.2f}" for each in income], object)
    kind = random.integers(0, 25, rows)
    for k, (value, own) in enumerate(RISKS.items()):
        (income if isinstance(value, str) else used)[kind == k] = value
        risk[kind == k] = own
    income[kind == 5], income[kind == 6] = None, "N/A"
    bad = (random.random(rows) < risk).astype(int)
    return pd.DataFrame({"used": used, "income": income, "shop": shop, "bad": bad})


def in_bins(column, cuts, special):
    """Each row's bin, worked out in pandas."""
    numbers = pd.to_numeric(column, errors="coerce")
    bins = pd.Series(np.searchsorted(cuts, numbers), column.index).astype(str)
    return bins.mask(numbers.isna(), "missing").mask(column.isin(special), "=" + column.astype(str))


def with_decimal_commas(table, path):
    def written(cell):
        if not cell[0].isdigit():
            return cell
        return f"{float(cell):,.2f}".translate(str.maketrans(",.", ".,"))

    income = table.income.map(written, na_action="ignore")
    table.assign(income=income).to_csv(path, sep=";", index=False)
    return path
