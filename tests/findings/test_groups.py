import math

import numpy as np
import oracle
import pandas as pd
import pytest

import sqlimp


@pytest.mark.parametrize("rows", [900, 120_000])
def test_a_group_scores_as_its_rows_do_alone(parquet, rows):
    random = np.random.default_rng(6)
    y, day = random.integers(0, 2, rows), random.integers(0, 3, rows)
    columns = {"x": np.exp(random.normal(y * day, 3)), "c": random.zipf(1.2 + y * day).astype(str)}
    path = parquet(columns | {"day": [[*"ab", None][k] for k in day], "y": y})
    groups = sqlimp.rank(path, "y", group_by="day").groups
    assert [group.name for group in groups] == ["a", "b", None]
    for group, where in zip(groups, ["day = 'a'", "day = 'b'", "day IS NULL"], strict=True):
        alone = sqlimp.rank(path, "y", where=where)
        assert group.target.row_count == alone.target.row_count
        for score in group.columns:
            tolerance = 1e-12 if score.exact else 0.01 * score.gain + 1e-4
            assert score.adjusted_gain == pytest.approx(
                alone[score.name].adjusted_gain, abs=tolerance
            )


def counts(rows):
    """From each group's and value's cases and rows."""
    cells = [(g, x, y, n) for g, x, ill, n in rows for y, n in (("ill", ill), ("well", n - ill))]
    return pd.DataFrame(cells, columns=["age", "care", "y", "n"])


# Those with more care do better at either age, but most of them are old.
SIMPSON = [
    ("old", "more", 400, 2000),
    ("old", "less", 120, 400),
    ("young", "more", 8, 400),
    ("young", "less", 60, 2000),
]


def test_a_reversal_is_flagged_and_told_as_it_holds_within_the_groups():
    ranking = sqlimp.rank(counts(SIMPSON), "y", weight="n", group_by="age")
    assert ranking["care"].flags == ["reversed"]
    assert (ranking.directions[0].group, ranking.directions[0].rate) == ("less", 0.075)
    said = (
        "within each age, the rate of ill is higher for less than for more:"
        " 30.0% against 20.0% in old, and 3.0% against 2.0% in young"
    )
    printed = " ".join(ranking.render().split())
    assert f"care: {said}" in printed
    assert "overall" not in printed
    page = ranking.render("html")
    assert f"<div>W{said[1:]}. It points one way" in page
    assert f"7.5% of 2,400 rows, against 12.2% overall. But {said}.</p>" in page

    data = ranking.to_dict()
    [within], old, young = data["within"], *(group["directions"][0] for group in data["groups"])
    assert (within["shape"], within["group"], within["text"]) == ("group", "less", said)
    assert (within["rate"], within["other_rate"]) == pytest.approx((0.165, 0.11))
    assert (old["group"], old["rate"], old["overall_rate"]) == ("less", 0.3, 520 / 2400)
    assert (young["group"], young["rate"]) == ("less", 0.03)
    assert young["text"].endswith("which could be chance")
    assert ranking.to_pandas()["reversed"].tolist() == [True, True]


def test_the_p_value_is_mantel_and_haenszels():
    # Each group's ill among those with less care, less their hypergeometric mean.
    excess = (120 - 400 * 520 / 2400) + (60 - 2000 * 68 / 2400)
    variance = sum(400 * 2000 * ill * (2400 - ill) / (2400**2 * 2399) for ill in (520, 68))
    expected = math.erfc(excess / math.sqrt(2 * variance))
    [within] = sqlimp.rank(counts(SIMPSON), "y", weight="n", group_by="age").within
    # It is never surer, and less so where the sides' own variances are the larger.
    assert expected * 0.999 <= within.p_value < 1e-4


def test_a_reversal_in_the_only_group_that_is_sure_counts():
    rows = [("a", "more", 520, 800), ("a", "less", 85, 100)]
    rows += [(age, care, n // 4, n) for age in "bcd" for care, n in (("more", 300), ("less", 600))]
    ranking = sqlimp.rank(counts(rows), "y", weight="n", group_by="age")
    assert ranking["care"].flags == ["reversed"]
    assert "in a (" in ranking.within[0].text
    assert ranking.within[0].text.endswith("no clear difference in the other groups")


def confounded(random, kind, slope, groups=4, rows=2000):
    """`x` and `y` both rise from group to group. Within a group, `y` has this `slope` on `x`."""
    group = random.integers(0, groups, rows)
    own, level = random.normal(size=rows), 4 * group / groups
    y = 1.5 * level + slope * own + random.logistic(size=rows)
    y = {"two": y > 4, "rare": y > 7, "several": np.digitize(y, [1, 3]).astype(str)}.get(kind, y)
    x = level + own
    return pd.DataFrame(
        {
            "g": group,
            "number": x,
            "flag": x > 2,
            "category": np.array([*"abcde"])[np.digitize(x, [0, 1, 2, 3])],
            "known": np.where(x > 2, 7.5 + random.random(rows), np.nan),
            "code": np.where(x > 2, -999, random.random(rows)),
            "y": np.exp(y / 2) if kind == "skewed" else y,
        }
    )


def reversed_in(table, **options):
    return [
        c.name for c in sqlimp.rank(table, "y", group_by="g", **options) if "reversed" in c.flags
    ]


@pytest.mark.parametrize(
    ("kind", "groups", "rows"), [("two", 4, 110_000), ("several", 4, 8000), ("amount", 60, 8000)]
)
def test_every_kind_of_column_can_be_reversed(kind, groups, rows):
    table = confounded(np.random.default_rng(1), kind, -0.4, groups, rows)
    assert sorted(reversed_in(table)) == ["category", "code", "flag", "known", "number"]


@pytest.mark.parametrize("kind", ["rare", "several", "skewed"])
def test_chance_and_agreement_are_not_reversals(kind):
    for seed, (slope, groups) in enumerate([(0, 12), (0.3, 3)]):
        table = confounded(np.random.default_rng(seed), kind, slope, groups)
        assert reversed_in(table) == []
    weights = np.random.default_rng(2).lognormal(5, 1, len(table))
    assert reversed_in(table.assign(w=weights), sample_weight="w") == []


def test_chance_between_people_is_no_finding_within_the_groups():
    random, person = np.random.default_rng(0), np.repeat(np.arange(120), 25)
    group = person % 3
    table = pd.DataFrame({f"x{k}": group + random.normal(size=120)[person] for k in range(8)})
    table["y"] = 2 * (group + random.normal(size=120)[person]) + random.logistic(size=3000) > 2
    table = table.assign(g=group, id=[f"p{k}" for k in person])
    allowed, plain = (
        sqlimp.rank(table, "y", group_by="g", exclude="id", entity=entity)
        for entity in ("id", "none")
    )
    assert not any(group.directions for group in allowed.groups)
    assert all(column.flags == [] for column in allowed)
    assert sum(within.shape != "unclear" for within in allowed.within) <= 1
    assert sum(within.shape != "unclear" for within in plain.within) >= 3


def test_people_who_are_the_groups_are_compared_with_themselves():
    table = confounded(np.random.default_rng(4), "amount", -0.3, groups=40)
    assert reversed_in(table, columns="number", entity="g") == ["number"]


def test_a_number_that_tells_only_in_its_tail_is_not_reversed_by_its_bulk():
    random = np.random.default_rng(0)
    x = random.random(40_000)
    y = random.random(len(x)) < np.where(x > 0.98, 0.9, 0.3 - 0.08 * x)
    assert reversed_in(pd.DataFrame({"x": x, "g": np.arange(len(x)) % 2, "y": y})) == []


def test_what_a_column_tells_within_the_groups_is_its_conditional_gain():
    table = confounded(np.random.default_rng(2), "two", 1, rows=20_000)
    [within] = sqlimp.rank(table, "y", columns="category", group_by="g").within
    y, both = table.y.tolist(), [*zip(table.g, table.category, strict=True)]
    left = oracle.within(oracle.entropy, table.g.tolist(), y)
    gain = left - oracle.within(oracle.entropy, both, y)
    assert gain - 0.001 < within.adjusted_gain < gain
    assert within.explained == pytest.approx(within.adjusted_gain / left)


def test_many_small_groups_together_show_what_none_can_alone():
    random = np.random.default_rng(3)
    x = random.normal(size=4000)
    table = pd.DataFrame(
        {"x": x, "g": np.arange(4000) % 100, "y": x + random.logistic(size=4000) > 0}
    )
    ranking = sqlimp.rank(table, "y", group_by="g")
    assert ranking.within[0].shape == "rises"
    assert ranking.within[0].explained == pytest.approx(ranking["x"].explained, rel=0.3)


def test_groups_that_cancel_each_other_are_named():
    rows = [("old", "more", 300, 1000), ("old", "less", 100, 1000)]
    rows += [("young", "more", 100, 1000), ("young", "less", 300, 1000)]
    ranking = sqlimp.rank(counts(rows), "y", weight="n", group_by="age")
    assert ranking["care"].flags == ["noise"]
    assert (
        "is higher for less than for more in young (30.0% against 10.0%),"
        " and lower in old (10.0% against 30.0%)"
    ) in " ".join(ranking.render().split())


def test_personal_data_stays_out_of_the_groups_sentences_on_a_page():
    table = counts(SIMPSON)
    table = table.assign(care=table.care + "@example.com", age=table.age + "@example.org")
    ranking = sqlimp.rank(table, "y", weight="n", group_by="age")
    explanation = sqlimp.explain(table, "y", "care", weight="n", group_by="age")
    assert "@example" not in ranking.render("html") + explanation.render("html")
    assert "@example.com" not in ranking.render("json")


@pytest.mark.parametrize(
    ("y", "missing"), [([*"aabb"] * 50, "drop"), (np.arange(200.0) ** 2, "value")]
)
def test_columns_with_nothing_to_compare(y, missing):
    g = np.arange(200) // 100
    columns = {
        "same as g": g * 1.5,
        "constant": 1,
        "empty": np.nan,
        "id": [f"k{k}" for k in range(200)],
        "number in one group": np.where(g, np.arange(200) % 7, np.nan),
        "text in one group": np.where(g, np.array([*"pq"] * 100), None),
        "day": pd.date_range("2024-01-01", periods=200),
    }
    table = pd.DataFrame(columns | {"g": g, "y": y})
    results = [sqlimp.rank(table, "y", group_by="g", missing=missing)]
    assert "does not vary enough" in {w.name: w.text for w in results[0].within}["same as g"]
    for name in ("id", "number in one group"):
        results.append(sqlimp.explain(table, "y", name, group_by="g", missing=missing))
    for result in results:
        assert all(result.render(form) for form in ("table", "json", "csv", "html", "markdown"))


def test_explain_counts_each_group():
    found = sqlimp.explain(
        counts(SIMPSON), "y", "care", weight="n", group_by="age", positive="well"
    )
    assert (found.group_by, found.column.flags) == ("age", ["reversed"])
    rates = {(group.name, row.value): row.rate for group in found.groups for row in group.values}
    assert rates == pytest.approx({(age, care): 1 - ill / n for age, care, ill, n in SIMPSON})
    assert (found.within.label, found.groups[0].direction.rate) == ("well", 0.7)
    assert found.to_pandas()["group"].tolist() == ["old", "old", "young", "young"]
    for form in ("table", "html"):
        assert "Within each age, the rate of well is lower for less" in found.render(form)
    with pytest.raises(sqlimp.SqlimpError, match="another column"):
        sqlimp.explain(counts(SIMPSON), "y", "care", group_by="care")
