"""`--words`. scikit-learn splits the texts and scores the words."""

import json
import math
import random
import unicodedata

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from support import names

import sqlimp
from sqlimp import SqlimpError

metrics = pytest.importorskip("sklearn.metrics")
extraction = pytest.importorskip("sklearn.feature_extraction.text")

ENGINES = ["duckdb", "postgres"]
FILLERS = [f"w{k}" for k in range(80)] + ["refunds", "prefund", "refund_id"]


def tickets(rows=400, seed=0):
    rng, records = random.Random(seed), []
    for k in range(rows):
        words = rng.choices(FILLERS, k=6)
        for word in ("refund", "late"):
            if rng.random() < 0.25:
                words += [rng.choice([word, word.upper(), word.title()])] * rng.randint(1, 2)
        rng.shuffle(words)
        note = "".join(word + rng.choice([" ", ", ", "|", "!\n", "-", "’", "😀"]) for word in words)
        is_angry = "refund" in map(str.lower, words)
        y = "yes" if rng.random() < (0.9 if is_angry else 0.1) else "no"
        records.append({"id": k, "note": note if k % 20 else None, "n": k % 3, "y": y})
    return pd.DataFrame(records)


def presence(texts):
    vectorizer = extraction.CountVectorizer(binary=True, token_pattern=r"\w+", min_df=5)
    table = vectorizer.fit_transform(texts.fillna("")).toarray()
    return pd.DataFrame(
        table, columns=[f"note has '{w}'" for w in vectorizer.get_feature_names_out()]
    )


def gains(frame):
    table, classes = presence(frame.note), pd.get_dummies(frame.y).to_numpy(int)
    return {
        name: bits(np.array([has, classes.sum(axis=0) - has]))
        for name, has in zip(table, table.to_numpy().T @ classes, strict=True)
    }


def bits(counts):
    """Given labels, scikit-learn takes far longer to check them than to score them."""
    return metrics.mutual_info_score(None, None, contingency=counts) / math.log(2)


def words_in(result):
    return [name for name in names(result) if " has " in name]


def loaded(database, frame):
    return database.load(pa.Table.from_pandas(frame, preserve_index=False))


@pytest.mark.parametrize("engine", ENGINES)
def test_the_best_words_and_their_gains_are_scikit_learns(databases, engine):
    frame, database = tickets(), databases(engine)
    ranking = sqlimp.rank(database.source, "y", table=loaded(database, frame), words="note")
    expected, found = gains(frame), {name: ranking[name].gain for name in words_in(ranking)}
    assert found == pytest.approx({name: expected[name] for name in found}, abs=1e-12)
    assert sorted(found.values()) == pytest.approx(sorted(expected.values())[-30:], abs=1e-12)
    assert ranking[0].name == "note has 'refund'"
    rate = (frame.y == "yes")[presence(frame.note)["note has 'refund'"] == 1].mean()
    assert (ranking.directions[0].group, ranking.directions[0].label) == ("true", "yes")
    assert ranking.directions[0].rate == pytest.approx(rate)
    assert f"Added 30 of {len(expected)} words in note" in " ".join(ranking.notes)


# Each row's spellings are one word, which the first one names.
SPELLINGS = [
    ["café", "CAFÉ", unicodedata.normalize("NFD", "Café")],
    ["cafe", "«Cafe»", "cafe…"],
    ["größe", "GRÖẞE", "„Größe“"],
    ["λόγος", "ΛΌΓΟΣ", "λόγοσ", "ΛΌΓΟΣ.ΚΑΙ"],
    ["istanbul", "İstanbul", "İSTANBUL"],
    ["возврат", "ВОЗВРАТ", "Возврат!"],
    ["किताब", "किताब।"],
    ["\u091c\u093cरा", "\u095bरा"],
    ["مرحبا", "مرحبا،", "مرحبا؟"],
    ["환불", unicodedata.normalize("NFD", "환불")],
    ["việt", "VIỆT", unicodedata.normalize("NFD", "Việt")],
    ["love", "❤️love❤️", "\u00a0love\u3000"],
    ["𐐨𐐩", "𐐀𐐁"],
]


@pytest.mark.parametrize("engine", [*ENGINES, "spark"])
def test_case_and_marks_mean_the_same_on_every_engine(databases, engine):
    rows = [{"note": f"x {text} x", "y": own[0]} for own in SPELLINGS for text in own] * 5
    frame, database = pd.DataFrame(rows), databases(engine)
    ranking = sqlimp.rank(database.source, "y", table=loaded(database, frame), words="note")
    expected = {
        f"note has '{word}'": metrics.mutual_info_score(frame.y == word, frame.y) / math.log(2)
        for word, *_ in SPELLINGS
    }
    assert {*words_in(ranking)} == {*expected, "note has 'x'", "note has 'και'"}
    assert {name: ranking[name].gain for name in expected} == pytest.approx(expected)


def test_postgres_folds_case_whatever_the_columns_collation(postgres):
    query = """SELECT i % 2 AS y, (ARRAY['ÉTÉ', 'x'])[i % 2 + 1] COLLATE "C" AS note
        FROM generate_series(1, 40) AS i"""
    assert sqlimp.rank(postgres.source, "y", query=query, words="note")["note has 'été'"].gain == 1


@pytest.mark.parametrize("shares", [[0.97, 0.03]])
def test_the_best_of_thousands_of_words_is_still_noise(shares):
    rng, rows, runs = np.random.default_rng(1), 2500, 5
    texts = [" ".join(f"w{k}" for k in rng.integers(0, 3000, 8)) for _ in range(rows)]
    passed = 0
    for _ in range(runs):
        table = pa.table({"note": texts, "y": rng.choice(len(shares), rows, p=shares)})
        ranking = sqlimp.rank(table, "y", words="note", exclude="note")
        assert min(each.p_value for each in ranking) < 0.01
        passed += any("noise" not in each.flags for each in ranking)
    assert passed <= 1


def test_words_leave_the_other_verdicts_alone():
    frame = tickets()
    plain, worded = (sqlimp.rank(frame, "y", words=words) for words in (None, "note"))
    assert [worded[name].q_value for name in names(plain)] == [each.q_value for each in plain]


def test_a_model_gets_no_word_that_chance_explains():
    frame = tickets()
    assert words_in(sqlimp.select(frame, "y", 5, words="note")) == ["note has 'refund'"]
    frame["y"] = frame.y.sample(frac=1, random_state=0).to_numpy()
    bins = sqlimp.bins(frame, "y", words="note")
    assert not words_in(bins)
    assert "none tells more than chance" in " ".join(bins.notes)


def test_held_out_rows_have_no_say_in_the_choice():
    """With all the rows, each of these words would be in enough of them."""
    frame = pd.DataFrame({"note": [f"w{k // 5}" for k in range(200)], "y": [0] * 100 + [1] * 100})
    frame["n"] = frame.index % 2
    tree = sqlimp.tree(frame, "y", words="note", exclude="note", holdout=0.5)
    assert "No word of note is in 5 rows" in " ".join(tree.notes)
    tree = sqlimp.tree(tickets(), "y", words="note", exclude="note,id", holdout=0.3)
    assert "note has 'refund'" in tree.render("table")
    assert tree.holdout.accuracy > 0.8


def test_weights_count_as_rows():
    frame = tickets(150).assign(w=lambda own: own.id % 4)
    repeated = frame.loc[frame.index.repeat(frame.w)].reset_index(drop=True)
    ranking, expected = sqlimp.rank(frame, "y", words="note", weight="w"), gains(repeated)
    found = [ranking[name].gain for name in words_in(ranking)]
    assert sorted(found) == pytest.approx(sorted(expected.values())[-30:])
    assert sqlimp.rank(frame, "y", words="note", sample_weight="w")[0].name == "note has 'refund'"


@pytest.mark.parametrize("engine", ENGINES)
def test_personal_data_names_no_column(databases, engine):
    private = "Jane.Doe@example.com, (555) 010-4477, 4111111111111111 AB123456C "
    private += "3f2b8c1e-aaaa-4bbb-8ccc-abcdefabcdef josé.garcía@example.com d'arcy@bücher.example"
    private += " иван@почта.example kim.park%40example.com, 0207–946–0958, 555 - 010 - 4477"
    notes = [f"error 404 {private}" if k % 2 else f"thanks order{k}" for k in range(100)]
    database = databases(engine)
    table = database.load(pa.table({"note": notes, "y": [0, 1] * 50}))
    ranking = sqlimp.rank(database.source, "y", table=table, words="note")
    assert {*words_in(ranking)} == {"note has 'error'", "note has '404'", "note has 'thanks'"}


def test_a_word_can_be_named_like_any_column(tmp_path):
    frame, path, late = tickets(), tmp_path / "tickets.csv", "note has 'late'"
    frame.to_csv(path, index=False)
    expected = gains(frame)
    for words in (None, "note"):
        ranking = sqlimp.rank(path, "y", words=words, columns=f"n,{late}")
        assert (len(ranking), ranking[late].gain) == (2, pytest.approx(expected[late]))
    assert len(sqlimp.rank(frame, "y", words="note", columns="n")) == 31
    assert names(sqlimp.rank(frame, "y", words="note", columns="note has 'refund*"))[:1] == [
        "note has 'refund'"
    ]
    without = sqlimp.rank(frame, "y", words="note", exclude="note,note has 'refund'")
    assert not {"note", "note has 'refund'"} & {*names(without)}
    assert "note has 'refund'" in sqlimp.explain(frame, "y", "note has 'refund'").render("table")
    assert sqlimp.rank(frame, late)["y"].gain == pytest.approx(expected[late])
    assert len(sqlimp.rank(frame, "y", columns="n", group_by=late).groups) == 2


def test_tags_and_a_nested_text():
    genres = ["Drama|Comedy", "Comedy", "Sci-Fi|Drama", "Horror"] * 10
    table = pa.table({"film": [{"genres": each} for each in genres], "y": [1, 0] * 20})
    ranking = sqlimp.rank(table, "y", words="film.genres", exclude="film")
    assert (ranking[0].name, ranking[0].gain) == ("film.genres has 'drama'", 1)
    assert len(sqlimp.profile(table, words="film.genres", columns="y")) == 6


@pytest.mark.parametrize("engine", ENGINES)
def test_a_saved_model_and_its_sql_find_the_words_again(databases, engine, tmp_path):
    def ruled(seed):
        frame = tickets(300, seed)
        table = presence(frame.note)
        both = table["note has 'refund'"] | table["note has 'late'"]
        return frame.assign(y=np.where(both, "yes", "no"))

    path, new, database = tmp_path / "tree.json", ruled(2), databases(engine)
    tree, table = sqlimp.tree(ruled(1), "y", words="note", save=path), loaded(database, new)
    predicted = sqlimp.predict(path, database.source, table=table).sort_values("id")
    assert [*predicted.prediction] == [*new.y]
    rows = database.rows(f"SELECT {tree.to_sql(engine)} AS p FROM {table} ORDER BY id")
    assert [row["p"] for row in rows] == [*new.y]
    snippet = sqlimp.to_sql(new, "y", words="note", columns="n", dialect=engine, table=table)
    found = {row["feature"]: row["gain"] for row in database.rows(snippet)}
    assert found["note has 'late'"] == pytest.approx(gains(new)["note has 'late'"])


def test_bins_export_a_word():
    frame = tickets()
    bins = sqlimp.bins(frame, "y", words="note", adjust=False)
    has = presence(frame.note)["note has 'refund'"]
    shares = pd.crosstab(has, frame.y, normalize="columns")
    weights = sqlimp.predict(bins, frame)["note has 'refund'_woe"]
    assert [*abs(weights)] == pytest.approx([*abs(np.log(shares.yes / shares.no))[has]], abs=0.05)
    text = bins.to_sql("duckdb")
    exported = duckdb.sql(f"SELECT {text} FROM frame").df()["note has 'refund'_woe"]
    assert [*exported] == pytest.approx([*weights])


def test_a_baseline_and_a_history_keep_their_words(tmp_path):
    def reworded(frame):
        return frame.assign(note=frame.note.str.replace("(?i)refund", "zebra", regex=True))

    options = {"words": "note", "exclude": "id"}
    baseline = sqlimp.baseline(tickets(1000), "y", **options)
    assert sqlimp.check(tickets(1000, 1), baseline).passed
    broken = sqlimp.check(reworded(tickets(1000, 1)), baseline, **options)
    assert "note has 'refund'" in {each.column for each in broken.verdicts if each.status == "fail"}

    path = tmp_path / "history.json"
    options |= {"history": path, "target": "y"}
    for day in range(1, 4):
        assert sqlimp.monitor(tickets(500, day), period=f"2024-01-0{day}", **options).passed
    assert not sqlimp.monitor(reworded(tickets(500, 4)), period="2024-01-04", **options).passed
    derived = json.loads(path.read_text())["schema"]["derived"]
    assert [each["name"] for each in derived] == ["note has 'refund'"]


def test_prose_gets_a_suggestion_and_names_do_not():
    frame = tickets().assign(name=[f"Ann Lee {k}" for k in range(400)])
    frame["note"] = frame.note.str.replace(r"\W+", " ", regex=True)
    assert "To score the words in note, add --words note." in sqlimp.rank(frame, "y").notes
    assert "add --words" not in " ".join(sqlimp.rank(frame, "y", words="note").notes)


def test_refusals(databases):
    frame, sqlite = tickets(40), databases("sqlite")
    with pytest.raises(SqlimpError, match="--words is not supported on sqlite"):
        sqlimp.rank(sqlite.source, "y", table=loaded(sqlite, frame), words="note")
    with pytest.raises(SqlimpError, match="--words is not supported on mysql"):
        sqlimp.tree(tickets(), "y", words="note").to_sql("mysql")
    for words, message in [("n", "column of text"), ("nota", "Did you mean"), ("y", "target away")]:
        with pytest.raises(SqlimpError, match=message):
            sqlimp.rank(frame, "y", words=words)
    with pytest.raises(SqlimpError, match="--hide-values"):
        sqlimp.baseline(frame, words="note", hide_values=True)


def test_segments_and_comparisons_use_words_and_fields():
    frame = tickets()[["note", "y"]]
    frame["device"] = [{"os": "web" if k % 3 else "ios"} for k in range(len(frame))]
    [first] = sqlimp.segments(frame, "y", words="note", top=1).segments
    assert "note has 'refund'" in first.text
    assert len(duckdb.from_df(frame).filter(first.where)) == first.row_count
    for kind in (pd.DataFrame, pa.Table.from_pandas):
        after = kind(frame[::3].reset_index(drop=True))
        [step] = sqlimp.compare(before=frame, after=after, exclude="note", top=1).segments
        assert "device.os" in step.text
