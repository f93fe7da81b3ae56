import pytest
from support import EXAMPLES, REFERENCE_SETS, reference_set

import sqlimp


@pytest.mark.parametrize(
    ("file", "target", "gills"),
    [("fish.csv", "is_fish", "gills"), ("fish.zh.csv", "是否为鱼", "是否用鳃呼吸")],
)
def test_fish(file, target, gills):
    ranking = sqlimp.rank(EXAMPLES / file, target)
    assert (round(ranking.target.entropy, 3), round(ranking.target.gini_impurity, 2)) == (
        0.971,
        0.48,
    )
    first = ranking[0]
    assert first.name == gills
    figures = first.conditional_entropy, first.gain, first.split_info, first.gini_impurity
    assert [round(figure, 3) for figure in figures] == [0.551, 0.420, 0.971, 0.267]
    assert round(first.gain_ratio, 4) == 0.4325
    assert ranking[-1].flags == ["identifier"]
    assert ranking.scans == 1


@pytest.mark.parametrize(
    ("file", "target", "colour", "apple"),
    [
        ("people.csv", "sex", "colour", "adams_apple"),
        ("people.zh.csv", "性别", "喜欢颜色", "是否有喉结"),
    ],
)
def test_people(file, target, colour, apple):
    def impurities(c):
        return c.within_class_gini, c.within_class_entropy, c.gini_impurity, c.conditional_entropy

    ranking = sqlimp.rank(EXAMPLES / file, target)
    assert impurities(ranking[colour]) == (0.5, 1, 0.25, 0.5)
    assert impurities(ranking[apple]) == (0, 0, 0, 0)
    assert (ranking[0].name, ranking[-1].name) == (apple, "id")
    inside = sqlimp.explain(EXAMPLES / file, target, colour).classes
    assert [(row.gini_impurity, row.entropy) for row in inside] == [(0.5, 1), (0.5, 1)]


@pytest.mark.parametrize("name", REFERENCE_SETS)
def test_weka_gives_the_same_cuts_and_scores(name):
    path, weka, options = reference_set(name)
    ranking = sqlimp.rank(path, weka["target"], bins="mdl", **options)
    assert ranking.target.row_count == weka["rows"]
    assert ranking.target.entropy == pytest.approx(weka["target_entropy"], abs=1e-9)
    assert ranking.target.gini_impurity == pytest.approx(weka["target_gini"], abs=1e-9)
    assert {column.name for column in ranking} == set(weka["columns"])
    for column in ranking:
        expected = weka["columns"][column.name]
        assert (column.cuts or []) == pytest.approx(expected.get("cuts", []), abs=1e-9)
        assert column.gain == pytest.approx(expected["info_gain"], abs=1e-9)
        for measure in ("gain_ratio", "symmetric_uncertainty", "gini_gain"):
            assert getattr(column, measure) == pytest.approx(expected[measure], abs=1e-9)


def test_titanic_leaks_are_flagged():
    ranking = sqlimp.rank(reference_set("titanic3")[0], "survived")
    flagged = {column.name: column.flags for column in ranking if column.flags}
    assert flagged == {"boat": ["leak"], "body": ["suspect"], "name": ["identifier"]}
