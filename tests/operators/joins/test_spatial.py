import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import shapely
from harness import EPOCH
from polars.testing import assert_frame_equal

import wakeline as wl

BOX = ("x1", "y1", "x2", "y2")
OVERLAP = "x1 <= x2_right AND x1_right <= x2 AND y1 <= y2_right AND y1_right <= y2"
GUIDE = Path(__file__).parents[3] / "docs" / "custom-operators.md"


def rectangles(seed, count=150, size=6):
    """On whole numbers, so that many touch or have no area. One in twenty is huge."""
    random = np.random.default_rng(seed)
    corners = random.integers(-25, 25, (2, count))
    sizes = random.integers(0, size, (2, count)) * np.where(random.random((2, count)) < 0.05, 20, 1)
    return pl.DataFrame({"id": np.arange(count), **dict(zip(BOX, [*corners, *(corners + sizes)], strict=True))})


def timed(rows, seed):
    seconds = pl.Series(np.random.default_rng(seed).integers(0, 60, rows.height))
    return rows.with_columns(time=pl.lit(EPOCH) + pl.duration(seconds=pl.lit(seconds)))


def brute_force(left, right, condition=OVERLAP):
    return left.join(right, how="cross").filter(pl.sql_expr(condition))


def ids(pairs):
    return sorted(pairs.select("id", "id_right").rows())


def ids_where(test, left, right):
    return sorted(zip(*np.nonzero(test(left[:, None], right[None, :])), strict=True))


@pytest.fixture(scope="module")
def nested_loop_join():
    names = {}
    exec(re.search(r"```python\n(.*?)```", GUIDE.read_text(encoding="utf-8"), re.DOTALL)[1], names)
    return names["NestedLoopJoin"]


def test_the_sweep_agrees_with_the_nested_loop_of_the_guide(run, nested_loop_join):
    left, right = wl.read(rectangles(1)), wl.read(rectangles(2))
    expected = run(left.apply(nested_loop_join("id", pl.sql_expr(OVERLAP)), right), any_order=True)
    assert expected.height > 100
    assert_frame_equal(run(left.spatial_join(right, BOX), any_order=True), expected, check_row_order=False)


@pytest.mark.parametrize("cell", [None, 1e-300, 0.3, 3, 1e9])
@pytest.mark.parametrize("strict", [False, True])
def test_each_pair_is_found_once_whatever_the_grid(cell, strict):
    left, right = rectangles(3, 700), rectangles(4, 500)
    found = wl.read(left).spatial_join(wl.read(right), BOX, strict=strict, cell=cell).collect()
    assert ids(found) == ids(brute_force(left, right, OVERLAP.replace("<=", "<") if strict else OVERLAP))


@pytest.mark.parametrize("sizes", [(0, 9), (9, 0), (0, 0)])
def test_an_empty_side_gives_no_pairs(run, sizes):
    left, right = (wl.read(rectangles(5, size)) for size in sizes)
    assert run(left.spatial_join(right, BOX)).shape == (0, 10)


def test_corners_come_in_any_order_and_rows_without_a_shape_are_set_aside(run):
    rows = [(0, 2.0, 2.0, 0.0, 0.0), (1, None, 0, 1, 1), (2, 0, np.nan, 1, 1), (3, -1e308, -1e308, 1e308, 1e308)]
    left, right = pl.DataFrame(rows, ["id", *BOX], orient="row"), pl.DataFrame({"id": [7, 8], "x": [1, 3], "y": [1, 3]})
    found = run(wl.read(left).spatial_join(wl.read(right), BOX, right_box=("x", "y")), any_order=True)
    assert ids(found) == [(0, 7), (3, 7), (3, 8)]
    assert run.summary.set_aside == {"no shape": 2}


@pytest.mark.parametrize(
    ("options", "test"),
    [
        ({}, shapely.intersects),
        ({"strict": True}, lambda a, b: shapely.area(shapely.intersection(a, b)) > 1e-9),
        ({"predicate": "contains"}, shapely.covers),
        ({"predicate": "within"}, shapely.covered_by),
        ({"predicate": "contains", "strict": True}, shapely.contains_properly),
        ({"distance": 2}, lambda a, b: shapely.distance(a, b) <= 2),
        ({"distance": 2, "strict": True}, lambda a, b: shapely.distance(a, b) < 2),
        ({"predicate": shapely.touches}, shapely.touches),
    ],
)
@pytest.mark.parametrize("kind", ["boxes", "triangles"])
def test_predicates_agree_with_shapely(kind, options, test):
    sides = [rectangles(seed, 120).with_columns(pl.col("x2", "y2") + 1) for seed in (6, 7)]
    shapes = [shapely.box(*side.select(BOX).to_numpy().T) for side in sides]
    where = {"box": BOX}
    if kind == "triangles":
        shapes = [shapely.polygons(shapely.get_coordinates(each).reshape(-1, 5, 2)[:, :3]) for each in shapes]
        sides = [side.with_columns(wkb=shapely.to_wkb(each)) for side, each in zip(sides, shapes, strict=True)]
        where = {"geometry": "wkb"}
    expected = ids_where(test, *shapes)
    assert expected
    assert ids(wl.read(sides[0]).spatial_join(wl.read(sides[1]), **where, **options).collect()) == expected


def test_points_and_flat_boxes_meet_geometries_and_bad_wkb_is_set_aside(run):
    disc, empty, torn = shapely.Point(0, 0).buffer(10), shapely.Polygon(), "0102"
    right = pl.DataFrame({"id": range(4), "wkb": [disc.wkb_hex, empty.wkb_hex, torn, None]})
    left = pl.DataFrame([(0, 1, 1, 1, 1), (1, 9, 9, 9, 9), (2, 9, -9, 9, 9)], ["id", *BOX], orient="row")
    found = run(wl.read(left).spatial_join(wl.read(right), BOX, right_geometry="wkb"), any_order=True)
    assert ids(found) == [(0, 0), (2, 0)]
    assert run.summary.set_aside == {"no shape": 3}


@pytest.mark.parametrize(("before", "after"), [(0, 0), (5, 0), (3, 11)])
def test_a_time_bound_limits_the_pairs(run, before, after):
    left, right = timed(rectangles(8, size=12), 1), timed(rectangles(9, size=12), 2)
    later = (pl.col("time_right") - pl.col("time")).dt.total_seconds()
    found = run(wl.read(left).spatial_join(wl.read(right), BOX, before=before, after=after))
    assert_frame_equal(found, brute_force(left, right).filter(later.is_between(-before, after)), check_row_order=False)
    assert found["time"].is_sorted()


def test_pairs_keep_an_event_time_without_a_bound(run):
    left, right = rectangles(10, 60), timed(rectangles(11, 60), 3)
    counts = run(wl.read(left).spatial_join(wl.read(right), BOX).window("10s").agg(pl.len()))
    expected = brute_force(left, right).group_by(pl.col("time").dt.truncate("10s")).len().sort("time")
    assert counts.select("window_start", "len").rows() == expected.rows()


def test_inputs_larger_than_memory_spill_and_give_the_same_pairs(run, monkeypatch):
    monkeypatch.setattr("wakeline.operators.joins.spatial._SMALLEST_BLOCK", 1)
    left, right = rectangles(12, 80), rectangles(13, 80)
    found = run(wl.read(left).spatial_join(wl.read(right), BOX, cell=40), memory=2000, any_order=True)
    assert ids(found) == ids(brute_force(left, right))


def test_many_tall_boxes_against_wide_ones():
    count, line = 600, np.arange(600)
    flat = pl.DataFrame({"id": line, "x1": 0, "y1": line, "x2": count, "y2": line})
    tall = pl.DataFrame({"id": line, "x1": line, "y1": 0, "x2": line, "y2": count})
    batches = list(wl.read(flat).spatial_join(wl.read(tall), BOX, cell=1e6).batches())
    assert pl.concat(batches).select("id", "id_right").n_unique() == sum(map(len, batches)) == count**2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give either `box`"),
        ({"box": BOX[:3]}, "give either `box`"),
        ({"box": BOX, "geometry": "id"}, "give either `box`"),
        ({"geometry": "id"}, "'id' holds Int64. Name a column of WKB"),
        ({"box": ("x1", "north")}, "no column 'north'"),
        ({"box": BOX, "predicate": "contain"}, "Did you mean 'contains'"),
        ({"box": BOX, "distance": "500m"}, "coordinates' own units"),
        ({"box": BOX, "before": "1min"}, "left side has no event time"),
        ({"box": BOX, "predicate": lambda a, b: True}, "a Boolean for each pair"),
    ],
)
def test_mistakes_are_named(options, message):
    boxes = wl.read(rectangles(0, 5))
    with pytest.raises(wl.WakelineError, match=message):
        boxes.spatial_join(boxes, **options).collect()
