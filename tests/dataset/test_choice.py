from support import FISH, names, ranked

import sqlimp


def test_choosing_rows_and_columns():
    def chosen(**options):
        return names(sqlimp.rank(FISH, "is_fish", **options))

    assert chosen(columns="fins, gills") == chosen(columns=["*s"]) == ["gills", "fins"]
    assert chosen(exclude=["name", "f*"]) == chosen(top=1) == ["gills"]
    filtered = sqlimp.rank(FISH, "IS_FISH", where="name <> 'mussel' -- a comment")
    assert (filtered.target.row_count, filtered["gills"].gain) == (4, 1)


def test_text_can_be_read_as_numbers():
    [column] = ranked({"x": ["1", "02", "10", "11"] * 10, "y": [*"aabb"] * 10}, numeric="x")
    assert (column.kind, column.cuts) == ("numeric", [6])
