import numpy as np
import polars as pl
import pytest
import shapely

from wakeline.geometry import sweep
from wakeline.kernel import view


def boxes(seed, count, height, groups):
    """At scales from a millionth to a million."""
    random = np.random.default_rng(seed)
    scale = 10.0 ** random.choice([-6, 0, 6], count)
    x, y, width, tall = random.random((4, count)) * scale
    edges = [view(pl.Series(edge)) for edge in (x, y, x + width / 20, y + tall * height)]
    home = view(pl.Series(np.full(count, sweep.HOME_X | sweep.HOME_Y, np.uint8)))
    return sweep.Boxes(*edges, home, random.choice(groups, count))


@pytest.mark.parametrize(("count", "height"), [(1, 1), (3000, 0.02), (3000, 1)])
def test_the_sweep_finds_what_a_tree_does_in_small_pieces(monkeypatch, count, height):
    monkeypatch.setattr(sweep, "_MOST_COPIES", 500)
    held, probe = boxes(1, count, 0.02, [-5, 9]), boxes(2, 1000, height, [-9, -5, 0, 9, 11])
    theirs, ours = shapely.STRtree(shapely.box(*held[:4])).query(shapely.box(*probe[:4]))
    alike = held.group[ours] == probe.group[theirs]
    pieces = list(sweep.Strips(held).meet(probe, False, 100))
    assert all(len(piece[0]) <= 100 for piece in pieces)
    found = [pair for piece in pieces for pair in zip(*piece, strict=True)]
    assert sorted(found) == sorted(zip(ours[alike], theirs[alike], strict=True))
