"""What a related table gives, and which of its rows count."""

from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from made_up_shop import START, assert_summaries, joined, shop

import sqlimp
from sqlimp import SqlimpError
from sqlimp.joins import matches, scratch, summaries

ORDERS, EVENTS, PEOPLE = shop()


def with_events(own=ORDERS, events=EVENTS, on="who", **options):
    return joined(own, join={f"events ON {on}": events}, **{"as_of": "placed"} | options)


def one_row(placed, seen, **options):
    own = pa.table({"id": [1], "who": [7], "placed": [placed]})
    related = pa.table({"who": [7] * len(seen), "seen": seen})
    return with_events(own, related, **options).iloc[0]


@pytest.mark.parametrize("seed", [1])
def test_random_tables_agree_with_plain_python(seed):
    orders, events, _ = shop(seed, orders=14)
    found = with_events(orders.to_pandas(), events.to_pandas(), windows="12h")
    assert_summaries(found, orders, events)


def test_names_say_what_they_are():
    events = EVENTS.select(["who", "seen", "amount"])
    figures = ["count", *(f"amount.{each}" for each in ("sum", "mean", "least", "greatest"))]
    once = ["days_since_first", "days_since_last", "amount.latest"]
    recent = [f"{name}_{window}" for window in ("30d", "365d") for name in figures]
    assert [*with_events(events=events)][1:] == [f"events.{n}" for n in figures + once + recent]


def test_slices_of_a_large_source_give_the_same(monkeypatch):
    whole = with_events(windows="none")
    monkeypatch.setattr(scratch, "_SUMMARIES_AT_ONCE", 300)
    pd.testing.assert_frame_equal(with_events(windows="none"), whole)
    assert_summaries(with_events(as_of="none"), ORDERS, EVENTS, as_of=None)


def test_a_row_at_the_very_time_is_not_before_it():
    noon, tick = START + timedelta(hours=12), timedelta(microseconds=1)
    day = timedelta(days=1)
    row = one_row(
        noon, [noon + tick, noon, noon - tick, noon - day, noon - day - tick], windows="1d"
    )
    assert (row["events.count"], row["events.count_1d"]) == (3, 2)


def test_timestamps_are_before_a_date_only_until_its_midnight():
    seen = [datetime(2024, 1, 1, 18), datetime(2024, 1, 2), datetime(2024, 1, 2, 9)]
    row = one_row(date(2024, 1, 2), seen)
    assert (row["events.count"], row["events.days_since_last"]) == (1, 0.25)


def test_midnights_are_dates_as_pandas_stores_them():
    row = one_row(datetime(2024, 1, 2, 9), [datetime(2024, 1, 1), datetime(2024, 1, 2)])
    assert (row["events.count"], row["events.days_since_last"]) == (1, 1)


def test_times_in_different_zones_are_compared_as_instants():
    tokyo = timezone(timedelta(hours=9))
    seen = [datetime(2024, 1, 1, hour, 30, tzinfo=tokyo) for hour in (20, 21)]
    assert one_row(datetime(2024, 1, 1, 12, tzinfo=UTC), seen)["events.count"] == 1
    with pytest.raises(SqlimpError, match="'seen' has a time zone and 'placed' has none"):
        one_row(datetime(2024, 1, 1, 12), seen)


def test_times_may_be_numbers_that_count_from_each_row():
    own = pa.table({"id": [1, 2], "start": [5, 0]})
    labs = {"labs ON id AT day": pa.table({"id": [1, 1, 1, 2], "day": [-40, -3, 0, 4]})}
    found = joined(own, join=labs, as_of="0", windows="30")
    assert found[["labs.count", "labs.count_30"]].to_numpy().tolist() == [[2, 1], [0, 0]]
    assert joined(own, join=labs, as_of="start")["labs.time_since_last"][0] == 5
    with pytest.raises(SqlimpError, match="give --windows in the same unit"):
        joined(own, join=labs, as_of="0", windows="30d")


def test_several_keys_and_a_chain_of_tables():
    own = pa.table({"id": [1, 2, 3], "a": [1, 1, None], "b": ["x", "y", "x"]})
    shops = pa.table({"p": [1, 1, None], "b": ["x", "z", "x"], "town": [10, 20, 30]})
    rain = pa.table({"place": [10, 10, 30], "mm": [1.5, 2.0, 9.0]})
    join = {"shops ON a = p AND b": shops, "rain ON shops.town = place": rain}
    found = joined(own, join=join, derive='wet = "rain.mm.sum" > 3')
    assert found["rain.count"].tolist() == [2, 0, 0]
    assert found["wet"].tolist() == [True, False, False]


def test_a_key_and_a_time_may_be_derived():
    own = ORDERS.rename_columns(["id", "name", "later", "y"])
    found = with_events(own, derive=["who = name || ''", "placed = later"], windows="none")
    assert_summaries(found[["id", "events.count"]], ORDERS, EVENTS)


def test_a_unique_table_is_cut_off_too_unless_told_otherwise():
    own = pa.table({"id": [1, 2], "day": [date(2024, 2, 1)] * 2})
    exits = pa.table({"id": [1, 2], "left": [date(2024, 1, 1), date(2024, 2, 1)], "why": [5, 6]})
    assert joined(own, join={"e ON id": exits}, as_of="day")["e.why"].notna().tolist() == [1, 0]
    assert joined(own, join={"e ON id AT none": exits}, as_of="day")["e.why"].tolist() == [5, 6]
    assert joined(own, join={"e ON id": exits})["e.why"].tolist() == [5, 6]


def test_identifiers_codes_and_personal_data_are_not_summarised():
    random, count = np.random.default_rng(0), 300
    related = {
        "id": np.arange(count) % 3,
        "row": np.arange(count),
        "mail": random.choice(["ann@example.org", "bob@example.org"], count),
        "score": np.where(np.arange(count) % 7, random.integers(20, 60, count), -999),
        "status": random.choice([200, 404, 500], count),
    }
    found = joined(pa.table({"id": [0, 1, 2]}), join={"r ON id": pa.table(related)})
    assert not [name for name in found if name.startswith(("r.row", "r.mail"))]
    frame = pd.DataFrame(related)
    assert found["r.score.sum"].tolist() == [*frame.query("score > 0").groupby("id")["score"].sum()]
    assert found["r.status=404.share"].tolist() == [*frame.status.eq(404).groupby(frame.id).mean()]


def planted(rows=1500):
    """Each later row gives the outcome away. Of the earlier ones, only the amount tells of it."""
    random = np.random.default_rng(0)
    y = random.random(rows) < 0.4
    placed = pd.Timestamp(START) + pd.to_timedelta(random.integers(0, 9000, rows), "h")
    who = random.integers(rows, size=6 * rows)
    earlier = {
        "who": who,
        "seen": placed[who] - pd.to_timedelta(random.integers(1, 9000, len(who)), "h"),
        "amount": np.round(random.normal(50 + 5 * y[who], 10), 2),
        "luck": random.random(len(who)),
        "kind": random.choice(["call", "visit"], len(who)),
    }
    [who] = np.nonzero(y)
    later = {"who": who, "seen": placed[who] + pd.to_timedelta(who % 2, "h"), "kind": "cancel"}
    own = pd.DataFrame({"who": range(rows), "placed": placed, "y": y})
    return own, pd.DataFrame(earlier), pd.DataFrame(later).assign(amount=1000.0, luck=5.0)


def test_a_fact_after_the_cut_off_is_never_found():
    own, earlier, later = planted()
    options = {"exclude": "who,placed", "join": {"events ON who": pd.concat([earlier, later])}}
    found = sqlimp.rank(own, "y", as_of="placed", **options)
    honest = sqlimp.rank(own, "y", as_of="placed", **options | {"join": {"events ON who": earlier}})
    assert {c.name: pytest.approx(c.gain) for c in found} == {c.name: c.gain for c in honest}
    assert all("amount" in each.name for each in found if "noise" not in each.flags)
    assert "leak" in sqlimp.rank(own, "y", as_of="none", **options)[0].flags


def test_near_copies_do_not_fill_the_top():
    own, earlier, _ = planted()
    own["weak"] = np.random.default_rng(1).random(len(own)) < 0.4 + 0.15 * own["y"]
    options = {"exclude": "who,placed", "as_of": "placed", "join": {"events ON who": earlier}}
    ranking = sqlimp.rank(own, "y", **options)
    names = [each.name for each in ranking]
    assert names[0] in ("events.amount.mean", "events.amount.mean_365d")
    twin = ranking[({"events.amount.mean", "events.amount.mean_365d"} - {names[0]}).pop()]
    assert twin.flags == ["repeat"]
    assert twin.gain > ranking["weak"].gain
    assert names.index("weak") < min(names.index(twin.name), 5)


def test_a_looked_up_copy_of_the_sources_column_is_a_repeat():
    random = np.random.default_rng(0)
    own = pd.DataFrame(random.integers(3, size=(600, 4)), columns=["hour", "gate", "wind", "year"])
    own = own.assign(y=own.sum(axis=1) + random.integers(2, size=600) > 4, id=range(600))
    some = own[["id", "hour"]].assign(year=own["wind"])[10:]
    join = {"some ON id": some, "every ON id": own[["id"]].assign(door=own["gate"])}
    ranking = sqlimp.rank(own.drop(columns="wind"), "y", join=join)
    assert {each.name for each in ranking if "repeat" in each.flags} == {"some.hour", "every.door"}


def test_a_related_columns_name_stands_for_all_that_is_made_of_it():
    own = pa.table({"id": [1, 2] * 5, "home": [5, 6] * 5})
    calls = pa.table({"id": [1, 1, 2], "name": ["Ann", "Bo", "Bo"], "cost": [1.5, 2.5, 4.0]})
    people = pa.table({"id": [1, 2], "home": [{"town": "a", "rooms": 1}] * 2, "age": [30, 40]})
    join = {"calls ON id": calls, "people ON id": people}

    def scored(**options):
        return {each.name for each in sqlimp.profile(own, join=join, **options)}

    costs = {f"calls.cost.{each}" for each in ("sum", "mean", "least", "greatest")}
    kept = scored(exclude="calls.name,people.home")
    assert kept == {"id", "home", "calls.count", "people.age", *costs}
    assert scored(exclude="calls.name,people.home.town") == {*kept, "people.home.rooms"}
    with pytest.raises(SqlimpError, match=r"No column 'calls\.nam'"):
        scored(exclude="calls.nam")
    by_name = {"calls.name=Ann.cost.mean", "calls.name=Bo.cost.mean"}
    assert scored(columns="calls.cost,home") == {"home", *costs, *by_name}


def test_the_note_counts_the_rows_without_a_match():
    own, events = ORDERS.to_pandas(), EVENTS.to_pandas().dropna(subset="who")
    unmatched = (~own["who"].isin(events["who"])).sum()
    early = (own["who"].map(events.groupby("who")["seen"].min()) >= own["placed"]).sum()
    [note] = sqlimp.profile(ORDERS, join={"events ON who": EVENTS}, as_of="placed").notes
    assert f" {unmatched} of 40 rows ({unmatched / 40:.1%}) found no match." in note
    assert f"For {early} rows, no match is early enough." in note
    assert f"missing for {own['placed'].isna().sum()} rows with no placed." in note
    assert "Its rows with no seen are left out." in note


TEXT_DATES = EVENTS.set_column(1, "seen", EVENTS["seen"].cast(pa.string()))
TWO_DATES = EVENTS.append_column("paid", EVENTS["seen"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"as_of": None}, "'events' has dates, in seen, .* --as-of COLUMN, .* --as-of none"),
        ({"as_of": None, "events": TEXT_DATES}, "'events' has dates, in seen"),
        ({"events": TEXT_DATES}, "'seen' is varchar in 'events', but the join needs a date"),
        ({"events": TWO_DATES}, 'several dates: seen, paid.*"AT seen"'),
        ({"events": EVENTS.drop_columns("seen")}, "--as-of would cut nothing off"),
        ({"as_of": "id"}, 'is a number.*"AT COLUMN"'),
        ({"as_of": "y"}, "'y' is varchar in the source, but the join needs a date"),
        ({"as_of": "place"}, "In the source: .*placed"),
        ({"on": "id = who"}, "cannot match: 'id' is bigint in the source, but 'who' is varchar"),
        ({"on": "id = who"}, "CAST the source's to text with --derive.* 007 is not 7"),
        ({"on": "who = items"}, "CAST the source's to a whole number .* 007 is 7"),
        ({"as_of": "2024-01-03"}, "--as-of takes a column. .* one date, .* --query"),
        ({"on": "y = who"}, "No row has a match in 'events' where y = who"),
        ({"on": "who = whom"}, "In 'events': .*who"),
        ({"on": "who = a = b"}, '--join takes "TABLE ON KEY"'),
        ({"windows": "30"}, "Give each of --windows a unit"),
        ({"windows": "a month"}, "--windows takes times such as"),
        ({"as_of": "none", "windows": "7d"}, "--windows needs --as-of"),
        ({"own": ORDERS.append_column("events.count", ORDERS["id"])}, "'events.count' already"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(SqlimpError, match=message):
        with_events(**options)


def test_the_date_that_counts_can_be_named():
    events = TWO_DATES.set_column(5, "paid", pa.array([START] * len(EVENTS)))
    found = with_events(events=events, on="who AT seen", windows="none")
    assert_summaries(found[["id", "events.count"]], ORDERS, EVENTS)


def test_limits_are_stated(monkeypatch):
    monkeypatch.setattr(summaries, "MOST_SUMMARIES", 40)
    assert [name for name in with_events() if name.endswith("_30d")] == ["events.count_30d"]
    monkeypatch.setattr(summaries, "MOST_SUMMARIES", 10)
    with pytest.raises(SqlimpError, match="past the limit of 10"):
        with_events()
    monkeypatch.setattr(matches, "MOST_PAIRS", 10)
    monkeypatch.setattr(matches, "_USUAL_REUSE", 1)
    with pytest.raises(SqlimpError, match="pairs to compare"):
        with_events()


def test_a_joined_key_is_an_entity():
    """Each customer has their own rate, of which their random traits tell nothing."""
    random = np.random.default_rng(0)
    traits = pd.DataFrame(random.integers(4, size=(60, 10))).add_prefix("t").assign(who=range(60))
    who = random.integers(60, size=3000)
    own = pd.DataFrame({"who": who, "y": random.random(3000) < random.random(60)[who]})
    options = {"join": {"traits ON who": traits}, "exclude": "who"}
    ranking = sqlimp.rank(own, "y", **options)
    assert ranking.entities == ["who"]
    assert all("noise" in each.flags for each in ranking)
    assert sum("noise" in c.flags for c in sqlimp.rank(own, "y", entity="none", **options)) < 5
    shuffled = own.assign(y=random.permutation(own["y"]))
    assert sqlimp.rank(shuffled, "y", **options).entities == ["who"]


def test_segments_and_comparisons_use_joined_columns():
    own, earlier, _ = planted(600)
    options = {"join": {"events ON who": earlier}, "as_of": "placed", "windows": "none"}
    options |= {"columns": "events.amount.mean"}
    [first] = sqlimp.segments(own, "y", top=1, **options).segments
    inside = sqlimp.profile(own, where=first.where, **options)
    assert inside.row_count == first.row_count < 600
    change = sqlimp.compare(before=own[~own.y], after=own[own.y], **options)
    assert [each.name for each in change.columns] == ["events.amount.mean"]


def test_a_terminal_shows_no_two_summaries_under_one_name():
    own, earlier, _ = planted(200)
    options = {"join": {"customer_contacts ON who": earlier}, "as_of": "placed", "windows": "none"}
    ranking = sqlimp.rank(own, "y", columns="*kind=*.amount.mean", **options)
    lines = [line for line in str(ranking).splitlines() if line.startswith("customer_")]
    assert len({line.split()[0] for line in lines if "%" in line and ":" not in line}) == 2
