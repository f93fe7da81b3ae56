"""A sentence agrees with the bars under it. The oracle reads both off the page."""

import html
import re
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from support import reference_set

import sqlimp

FIGURE = r"(?:about )?[<>]?-?[\d,.]+(?:e[-+]\d+)?%?"
STOP = rf"({FIGURE}) where it is (.+?)"
WHOLE = "(?:overall|in all the rows where it is known)"
UP = ("more often", "higher")


class Bar(NamedTuple):
    name: str
    height: float
    rows: float


def number(text):
    return float(re.sub(r"about |[<>,%]", "", text))


def rounding(text):
    """Of a figure as it is written, and of a bar's own."""
    places = len(text.rstrip("%").partition(".")[2])
    return 10.0 ** -(min(places, 2) if "%" in text else places) * (1 + 1e-9)


def opened_columns(page):
    """Each column's name, its finding if it has one, and the markup of its bars."""
    for entry in page.replace("<wbr>", "").split('<span class="name"><span>')[1:]:
        finding = re.search(r'<div class="inside">\s*<p>([^<]+)</p>', entry)
        yield html.unescape(entry.partition("<")[0]), finding and html.unescape(finding[1]), entry


def bars_of(entry, label):
    """Heights are the printed figures, or with several classes the widths of one class's parts."""
    bars = []
    for row in re.findall(
        r"<tr>\s*<th>(.*?)</th>\s*(<td class=\"picture\">\s*<.*?)</tr>", entry, re.S
    )[1:]:
        *figure, rows = re.findall(r'<td class="number[^>]*>([^<]+)', row[1])
        parts = re.findall(r'width:([\d.]+)%" title="(.*?) \S+"', row[1])
        widths = {html.unescape(name): width for width, name in parts}
        height = html.unescape(figure[0]) if figure else widths.get(label, "0")
        bars.append(Bar(html.unescape(row[0]), number(height), number(rows)))
    return bars


def mean_height(bars):
    return np.average([bar.height for bar in bars], weights=[bar.rows for bar in bars])


def overall_of(entry, bars):
    """What the legend says, or else what the bars add up to."""
    legend = re.search(
        rf"(\S+) {WHOLE}</span>|the mean, (\S+) {WHOLE}\.</p>", entry.replace("</i>", " ")
    )
    return number(html.unescape(legend[1] or legend[2])) if legend else mean_height(bars)


def check_group(sentence, bars, ordered, entry):
    place, way, figure, rows, overall = re.fullmatch(
        rf"Where it is (.+), .+ (more often|less often|higher|lower): ({FIGURE}) (?:of|over)"
        rf" ([\d,]+) rows?, against ({FIGURE}) {WHOLE}.*",
        sentence,
    ).groups()
    named = [bar for bar in bars if bar.name == {"missing": "(missing)"}.get(place, place)]
    named = named or [bar for bar in bars if bar.name == place]
    if place in ("known", "an ordinary number"):
        named = named or ordered
    assert sum(bar.rows for bar in named) == pytest.approx(number(rows), abs=len(named) - 1)
    assert mean_height(named) == pytest.approx(number(figure), abs=rounding(figure))
    assert overall_of(entry, bars) == pytest.approx(number(overall), abs=rounding(overall))
    assert (number(figure) - number(overall)) * (1 if way in UP else -1) >= 0


def stretch(figure, name, bars, slack):
    """How many of the first `bars` are meant: one by its name, or several that are level."""
    if bars[0].name == name:
        assert bars[0].height == pytest.approx(number(figure), abs=rounding(figure))
        return 1
    heights = [bar.height for bar in bars]
    fitting = [
        count
        for count in range(2, len(bars))
        if name.replace(",", " ").split()[-1 if name.startswith(("up", "over")) else 0]
        in bars[count - 1].name.replace(",", " ").split()
    ]
    assert fitting, f"no bar ends {name}"
    count = fitting[0]
    assert mean_height(bars[:count]) == pytest.approx(number(figure), abs=rounding(figure))
    assert np.ptp(heights[:count]) <= (slack if "about" in figure else 0) + rounding(figure)
    return count


def check_trend(sentence, bars, ordered):
    sentence, _, beside = sentence.partition(". Where it is ")
    opening, stops = re.fullmatch(r"(.+?(?:often|higher|lower|unevenly)): (.+)", sentence).groups()
    ways = re.findall(r"more often|less often|higher|lower", opening)
    stops = [
        re.fullmatch(STOP, each).groups()
        for each in re.split(rf", (?:and )?(?={FIGURE} where)", stops.rstrip("."))
    ]
    heights = [bar.height for bar in ordered]
    span, blur = np.ptp(heights), 2 * max(rounding(figure) for figure, _ in stops)
    stretch(*stops[0], ordered, span / 5)
    stretch(*stops[-1], ordered[::-1], span / 5)
    turns = [[bar.name for bar in ordered].index(name) for _, name in stops[1:-1]]
    ends = [0, *turns, len(ordered) - 1]
    for way, first, last in zip(ways[-len(ends) + 1 :], ends[:-1], ends[1:], strict=True):
        leg = np.array(heights[first : last + 1]) * (1 if way in UP else -1)
        step_back = max(before - after for before, after in combinations(leg, 2))
        assert leg[-1] - leg[0] >= max(step_back - blur, 0)
        assert step_back <= span / (3 if "unevenly" in sentence else 10) + blur
        # A bar of very many rows that stands well beyond an end cannot be put down to chance.
        sizes = np.array([bar.rows for bar in ordered[first : last + 1]])
        for end, beyond in ((0, leg[0] - leg), (-1, leg - leg[-1])):
            errors = 50 * np.sqrt(1 / sizes + 1 / sizes[end]) if "%" in stops[0][0] else np.inf
            assert (beyond <= np.maximum(span / 20, 2.5 * errors) + blur).all()
    for turn in turns:
        figure, extreme = stops[1][0], max if ways[-2] in UP else min
        assert heights[turn] == extreme(heights)
        assert heights[turn] == pytest.approx(number(figure), abs=rounding(figure))
    if beside:
        place, figure = re.fullmatch(rf"(.+), the \w+ is ({FIGURE})\.", beside).groups()
        [bar] = [bar for bar in bars if bar.name == {"missing": "(missing)"}.get(place, place)]
        assert bar.height == pytest.approx(number(figure), abs=rounding(figure))


def check_page(ranking):
    """Returns the shapes that were checked."""
    directions = {each.name: each for each in ranking.directions}
    for name, sentence, entry in opened_columns(ranking.render("html")):
        if name not in directions or (direction := directions[name]).row_count is None:
            continue
        bars = bars_of(entry, direction.label)
        outside = len(ranking[name].special) + (bars[-1].name == "(missing)")
        ordered = bars[: len(bars) - outside]
        try:
            if sentence.startswith("Where"):
                check_group(sentence, bars, ordered, entry)
            else:
                check_trend(sentence, bars, ordered)
            # The terminal's sentence has the same figures, in the same order.
            figures = re.findall(rf"(?:: |, |and )({FIGURE}) (?:where|of|over) ", sentence)
            assert re.search(".*".join(map(re.escape, figures)), direction.text)
            assert ("unevenly" in sentence) == ("unevenly" in direction.text)
        except Exception as error:
            error.add_note(f"{name}: {sentence}\n{bars}")
            raise
        yield direction.shape


CURVES = {
    "slope": lambda u, at: u,
    "peak": lambda u, at: np.exp(-(((u - at) / 0.25) ** 2)),
    "late fall": lambda u, at: np.where(u < 0.85, u, 0.85 * at),
    "plateau": lambda u, at: np.minimum(u / at, 1),
    "step": lambda u, at: u > at,
    "waves": lambda u, at: np.sin(25 * at * u) / 2 + 0.5,
    "ragged slope": lambda u, at: u + np.sin(30 * u) * at / 3,
    "narrow band": lambda u, at: np.abs(u - at) < 0.01,
}


def made_up(random, kind):
    """A column for each curve, either way up. A row's target follows one of them."""
    rows = int(random.choice([600, 3000, 12_000]))
    leader, effect, columns = random.integers(0, 3, rows), np.zeros(rows), {}
    for number_, name in enumerate(random.choice([*CURVES], 3, replace=False)):
        values = int(random.choice([5, 12, 60, 5000]))
        x = np.floor(random.random(rows) ** random.choice([1, 3]) * values)
        own = CURVES[name](x / (values - 1), random.uniform(0.2, 0.8)).astype(float)
        own = own if random.random() < 0.5 else 1 - own
        x = x / 8 if values > 100 else x
        for odd in (-999, np.nan):
            is_odd = random.random(rows) < random.choice([0, 0, 0.005, 0.1, 0.6])
            x[is_odd], own[is_odd] = odd, random.choice([0, 0.5, 1.3])
        effect += own * (leader == number_) if random.random() < 0.3 else own / 3
        is_text = values <= 60 and random.random() < 0.25
        columns[name] = pd.Series(x).map("v{:.0f}".format, na_action="ignore") if is_text else x
    noisy = effect * random.choice([2, 6, 15]) + random.logistic(size=rows)
    cuts = {"two": [random.uniform(0.5, 0.97)], "several": [0.3, 0.7, 0.9], "amount": None}[kind]
    y = np.array([*"abcd"])[np.digitize(noisy, np.quantile(noisy, cuts))] if cuts else noisy
    return pd.DataFrame(columns | {"y": y})


@pytest.mark.parametrize("kind", ["two", "several", "amount"])
@pytest.mark.parametrize("missing", ["value", "drop"])
def test_every_sentence_agrees_with_its_bars(kind, missing):
    shapes = set()
    for seed in range(6):
        random = np.random.default_rng([seed, len(kind), len(missing)])
        bins = ["auto", "auto", "mdl", "quantile:10", "quantile:40", "none"][seed % 6]
        ranking = sqlimp.rank(made_up(random, kind), "y", bins=bins, missing=missing, entity="none")
        shapes |= {*check_page(ranking)}
    assert len(shapes) >= 3


@pytest.mark.parametrize(
    ("name", "missing"), [("adult", "value"), ("bank", "value"), ("titanic3", "drop")]
)
def test_so_do_those_on_real_tables(name, missing):
    path, expected, options = reference_set(name)
    ranking = sqlimp.rank(path, expected["target"], missing=missing, **options)
    assert len([*check_page(ranking)]) >= 5
    if name == "adult":
        assert {each.name: each.shape for each in ranking.directions}["age"] == "peaks"


def test_the_category_that_a_finding_names_has_a_bar():
    x = np.append(np.arange(4000) % 20, [99] * 50)
    table = pd.DataFrame({"x": [f"v{k}" for k in x], "y": (x == 99) | (np.arange(4050) % 7 == 0)})
    ranking = sqlimp.rank(table, "y")
    assert ranking.directions[0].group == "v99"
    assert [*check_page(ranking)] == ["group"]
