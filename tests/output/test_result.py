import pytest
from support import FISH

import sqlimp


def test_results_are_indexed_by_position_and_name():
    for result in (sqlimp.rank(FISH, "is_fish"), sqlimp.select(FISH, "is_fish")):
        assert result[0] is result["gills"] is next(iter(result))
        assert ("fins" in result, result[0] in result, "scales" in result) == (True, True, False)
    with pytest.raises(sqlimp.SqlimpError, match=r"Choose from: table.*mermaid"):
        sqlimp.tree(FISH, "is_fish").render("yaml")
