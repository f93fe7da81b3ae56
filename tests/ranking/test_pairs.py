import pytest
from toy_tables import xor_table

import sqlimp


@pytest.mark.parametrize("numeric", [True, False])
def test_pairs_find_an_xor_among_50_noise_columns(numeric):
    ranking = sqlimp.rank(xor_table(2000, numeric), "y", pairs=True)
    [pair] = ranking.pairs
    assert pair.names == ["x3", "x7"]
    # 15% of the labels are flipped, which leaves 1 - H(0.15) bits.
    assert pair.synergy == pytest.approx(0.39, abs=0.1)
    assert "x3 + x7" in ranking.render()


def test_too_many_pairs_are_refused():
    with pytest.raises(sqlimp.SqlimpError, match="at most 100 columns"):
        sqlimp.rank(xor_table(50, True, noise=99), "y", pairs=True)
