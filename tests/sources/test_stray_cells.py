"""A few cells that are unlike the rest of their column, and rows that only look like others."""

import pandas as pd
import pyarrow as pa
import pytest
from servers import ENGINES

import sqlimp


@pytest.fixture
def saved(tmp_path):
    def save(header, rows, name="table.csv"):
        lines = [header, *(";".join(map(str, row)) for row in rows)]
        (tmp_path / name).write_text("\n".join(lines) + "\n")
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("12,-", 12),
        ("12.-", 12),
        ("1.200,--", 1200),
        ("12,– €", 12),
        ("-12,-", -12),
        ("12,0-", -12),
    ],
)
def test_a_dash_in_place_of_the_cents_is_no_minus(cell, value, saved):
    assert sqlimp.profile(saved("x;y", [(cell, "a")] * 2))["x"].most_common == value


def bookings():
    """Money goes out in the rows with a minus."""
    rows = [(f"{k},50-", "out") for k in range(1, 31)] + [(f"{k},25", "in") for k in range(1, 21)]
    return rows + [(f"{k},-", "in") for k in range(21, 31)] + [("offen", "out")] * 5


def test_a_word_among_numbers_whose_minus_stands_last(saved):
    column = sqlimp.rank(saved("amount;way", bookings()), "way")["amount"]
    assert (column.kind, column.special, column.cuts) == ("numeric", ["offen"], [-0.125])


@pytest.mark.parametrize("engine", ENGINES)
def test_exported_sql_reads_a_minus_that_stands_last(engine, databases, saved):
    tree = sqlimp.tree(saved("amount;way", bookings()), "way")
    amounts, ways = zip(*bookings(), strict=True)
    database = databases(engine)
    name = database.load(pa.table({"amount": amounts, "way": ways}))
    rows = database.rows(f"SELECT way, {tree.to_sql(database.dialect)} AS guess FROM {name}")
    assert [row["guess"] for row in rows] == [row["way"] for row in rows]


def shipments():
    rows = [(f"{day}.01.2024", "late" if day > 14 else "ok") for day in range(1, 29)] * 2
    return [*rows, ("pending", "late"), ("pending", "late")]


def test_a_word_among_dates_is_missing(saved):
    ranking = sqlimp.rank(saved("shipped;y", shipments()), "y")
    column = ranking["shipped"]
    assert (column.kind, column.missing, column.cuts) == ("temporal", 2, ["2024-01-14"])
    assert "'pending'" in ranking.notes[0]


@pytest.mark.parametrize(
    ("stray", "options"),
    [
        ("pending", {"categorical": "shipped"}),
        ("pending", {"where": "shipped <> 'pending' OR y = 'late'"}),
        ("30 Febr.", {}),
    ],
)
def test_dates_stay_text_where_the_word_may_matter(stray, options, saved):
    path = saved("shipped;y", [*shipments(), (stray, "late")])
    column = sqlimp.profile(path, **options)["shipped"]
    assert (column.kind, column.missing) == ("categorical", 0)


def test_a_later_file_may_have_more_words_than_dates(saved):
    first = saved("shipped;y", shipments())
    later = saved("shipped;y", [("02.01.2024", "ok"), ("pending", "late")], "later.csv")
    assert [*sqlimp.predict(sqlimp.tree(first, "y"), later).prediction] == ["ok", "late"]
    verdicts = sqlimp.check(later, sqlimp.baseline(first)).verdicts
    assert not [each for each in verdicts if each.rule == "kind" and each.status == "fail"]


def test_predict_copies_the_columns_that_it_could_misread(saved):
    tree = sqlimp.tree(pd.DataFrame({"x": [1, 2] * 20, "y": ["a", "b"] * 20}), "y")
    rows = [(1, ("5%", "0.05")[k % 2], "01/02/2024", day) for k, (day, _) in enumerate(shipments())]
    found = sqlimp.predict(tree, saved("x;rate;due;shipped", rows))
    assert [*found.iloc[:, :4].itertuples(index=False, name=None)] == rows
    with pytest.raises(sqlimp.SqlimpError, match="--date-order"):
        sqlimp.predict(tree, saved("x;rate;due;shipped", rows), where="due > '2024-01-15'")


@pytest.mark.parametrize("words", [("unknown", "refused"), ("<0.5", "ND")])
@pytest.mark.parametrize("at", [0, 5])
def test_a_row_of_no_answers_is_not_taken_for_names(words, at, saved):
    rows = [(f"u{k}", 3 * k, k + 0.5) for k in range(40)]
    rows.insert(at, ("u99", *words))
    result = sqlimp.profile(saved("id;a;b", rows))
    assert (result.row_count, result["a"].special) == (41, [words[0]])


def test_a_name_that_starts_with_a_hash_is_no_comment_above_text(saved):
    result = sqlimp.profile(saved("# of rooms;kind", [("one", "flat"), ("two", "house")] * 10))
    assert (result.row_count, [each.name for each in result]) == (20, ["# of rooms", "kind"])


def test_a_last_row_for_all_is_a_total_if_it_sums(saved):
    rows = [(f"shop {k}", 10 + k) for k in range(5)]
    assert sqlimp.profile(saved("shop;sales", [*rows, ("All shops", 60)])).row_count == 5
    assert sqlimp.profile(saved("shop;sales", [*rows, ("All Saints", 17)])).row_count == 6
