"""With no option given, no stored file, page or report holds an identifier or personal data."""

import re

import numpy as np
import pandas
import pytest

import sqlimp

LAST = "2024-03-20"


def patients():
    random, rows = np.random.default_rng(0), 2000
    person = random.integers(0, 40, rows)
    table = pandas.DataFrame(
        {
            "day": np.repeat(pandas.date_range(end=LAST, periods=20), 100),
            "visit": 7_654_321 + np.arange(rows),
            "code": [f"V-{k:05}x" for k in range(rows)],
            "email": [f"person{k}@clinic.example" for k in person],
            "phone": [f"(202) 555-01{k:02}" for k in person],
            "ssn": random.integers(10**8, 10**9, 40)[person],
            "card": random.integers(4 * 10**15, 5 * 10**15, rows),
            "airport": random.choice(
                ["JFK", "LGA", "stray@clinic.example"], rows, p=[0.5, 0.4, 0.1]
            ),
            "salary": random.integers(100_001, 999_999, rows) * 10 + 7,
        }
    )
    return table.assign(sick=np.where(random.random(rows) < 0.1 + 0.8 * (person < 15), "yes", "no"))


PATIENTS = patients()


def leaked(text, columns=("visit", "code", "email", "phone", "ssn", "card")):
    text = re.sub(r"(?<=\d),(?=\d{3}\b(?!\d))", "", text) + text
    words = {*re.findall(r"\d+", text)}

    def shows(column):
        values = [*map(str, PATIENTS[column].unique())]
        if column in ("visit", "ssn", "card", "salary"):
            return not words.isdisjoint(values)
        return re.search("|".join(map(re.escape, values)), text)

    return [*filter(shows, columns), *re.findall(r"\w+@\w+\.example", text)[:1]]


def broken():
    today = PATIENTS[PATIENTS.day == LAST]
    today = today.assign(salary=today.salary.mask(today.email < "person2"), airport=today.email)
    return pandas.concat([today, today])


@pytest.mark.parametrize("hide_values", [False, True])
def test_baselines_histories_and_their_reports(tmp_path, hide_values):
    past, reports = PATIENTS[PATIENTS.day < LAST], [tmp_path / f"r.{s}" for s in ("json", "html")]
    options = {"target": "sick", "hide_values": hide_values}
    sqlimp.baseline(past, output=tmp_path / "b.json", **options)
    checked = sqlimp.check(broken(), tmp_path / "b.json")
    sqlimp.monitor(past, time="day", history=tmp_path / "h.json", **options)
    watched = sqlimp.monitor(broken(), period=LAST, history=tmp_path / "h.json", report=reports)
    for verdicts in (checked.verdicts, watched.periods[-1].verdicts):
        failed = {v.column for v in verdicts if v.status == "fail"}
        assert {"visit", "code", "salary", "airport"} <= failed
    text = checked.render("json") + "".join(path.read_text() for path in tmp_path.glob("[bhr].*"))
    assert leaked(text) == []
    assert ("JFK" in text) is not hide_values
    assert not hide_values or leaked(text, ["salary"]) == []


def test_groups_of_personal_data_are_told_apart_by_hashes():
    baseline = sqlimp.baseline(PATIENTS, group_by="email")
    check = sqlimp.check(PATIENTS[PATIENTS.email != "person7@clinic.example"], baseline)
    assert [(v.column, v.rule) for v in check.verdicts if v.status == "fail"] == [
        ("email", "values")
    ]
    assert leaked(baseline.render("json") + check.render("json")) == []


def test_pages_and_scores():
    where = "email <> 'person1@clinic.example' AND phone <> '(202) 555-0102'"
    ranking = sqlimp.rank(PATIENTS, "sick", where=where)
    assert ranking["email"].gain > 0.4
    texts = [
        *map(ranking.render, ("html", "json", "markdown")),
        *map(sqlimp.profile(PATIENTS).render, ("html", "json")),
        sqlimp.rank(PATIENTS, "sick", group_by="phone", columns="airport").render("html"),
        *(sqlimp.explain(PATIENTS, "sick", c).render("html") for c in ("email", "ssn", "airport")),
        sqlimp.to_sql(PATIENTS, "sick"),
    ]
    assert [*map(leaked, texts)] == [[]] * len(texts)
    assert "JFK" in texts[0]


@pytest.mark.parametrize("train", [sqlimp.tree, sqlimp.bins])
def test_a_model_leaves_personal_data_out_unless_it_is_named(train):
    model = train(PATIENTS, "sick")
    assert leaked(model.render("json")) == []
    assert any("email, phone, ssn, card, airport" in note for note in model.notes)
    named = train(PATIENTS, "sick", columns="email,salary", entity="none")
    assert "email" in leaked(named.render("json"))


def test_large_amounts_and_times_are_no_account_numbers():
    random = np.random.default_rng(0)
    table = pandas.DataFrame(
        {
            "revenue": random.lognormal(19, 2, 500).astype(int),
            "price": random.integers(100, 999, 500) * 10**6,
            "seconds": random.integers(1_600_000_000, 1_700_000_000, 500),
            "date": random.integers(20240101, 20240129, 500),
            "y": random.integers(0, 2, 500),
        }
    )
    assert len(sqlimp.bins(table, "y")) == 4


def test_hidden_values_leave_out_the_literals_of_added_columns(tmp_path):
    derive, path = (
        ["vip = airport = 'JFK'", "loud = NOT vip", "k = salary / 1000"],
        tmp_path / "b.json",
    )
    sqlimp.baseline(PATIENTS, derive=derive, hide_values=True, output=path)
    assert ("JFK" in path.read_text(), "salary / 1000" in path.read_text()) == (False, True)
    assert sqlimp.check(PATIENTS, path, derive=derive).passed
    with pytest.raises(sqlimp.SqlimpError, match="loud, vip was not stored"):
        sqlimp.check(PATIENTS, path)
    with pytest.raises(sqlimp.SqlimpError, match="Name it with --derive"):
        sqlimp.baseline(PATIENTS, "airport = 'JFK'", hide_values=True)


def test_hidden_values_keep_their_notes(tmp_path):
    table = PATIENTS.assign(day=PATIENTS.day.mask(PATIENTS.index < 3))
    result = sqlimp.monitor(table, time="day", history=tmp_path / "h.json", hide_values=True)
    assert (
        result.notes == sqlimp.monitor(table, time="day", history=tmp_path / "i.json").notes != []
    )


@pytest.mark.parametrize(
    ("name", "digits", "values", "is_hidden"),
    [
        *((name, 9, 200, False) for name in ("bytes_sent", "USPopulation", "account balance")),
        *((name, 9, 200, True) for name in ("v1", "cost_centre_number", "discount")),
        ("card_no", 19, 200, True),
        ("Phone", 10, 6, True),
    ],
)
def test_a_name_settles_what_long_numbers_are(name, digits, values, is_hidden):
    numbers = np.random.default_rng(0).integers(
        2 * 10 ** (digits - 1), 9 * 10 ** (digits - 1), values
    )
    table = pandas.DataFrame({name: np.tile(numbers, 5)})
    assert (sqlimp.profile(table)[name].most_common == "(hidden)") is is_hidden
