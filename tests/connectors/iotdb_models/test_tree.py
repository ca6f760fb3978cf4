from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from connectors.iotdb_models.samples import ON_THE_SERVER, at, every_type, readings
from connectors.server_support import REFUSING, refused
from polars.testing import assert_frame_equal

import wakeline as wl

pytestmark = ON_THE_SERVER


@pytest.mark.parametrize("aligned", [False, True])
def test_every_type_comes_back_by_device(db, table, aligned):
    rows = every_type().rename({"any": "any `one`"})
    wl.read(rows).write(db.tree_url(table), aligned=aligned)
    stored = wl.read(db.tree_url(f"{table}.**"), by_device=True).collect()
    assert_frame_equal(stored.drop("device"), rows.sort("time").drop("id"), check_column_order=False)
    root = f"root.{db.name}_tree.{table}"
    assert {row[:2] for row in db.ask(f"SHOW DEVICES {root}.**", "tree")} == {
        (f"{root}.a", str(aligned).lower()),
        (f'{root}.`it\'s "b" ``c``.*`', str(aligned).lower()),
    }


def test_columns_are_paths_and_bounds_are_included(db, table, run):
    root = f"root.{db.name}_tree.{table}"
    rows = pl.DataFrame(
        {"time": at(0, 1, 2, 3), f"{root}.a.x": [1, None, 3, 4], f"{root}.`42`.y": [0.5, 1.5, None, 3.5]}
    )
    wl.read(rows).write(f"iotdb-tree://{db.node}")
    bounded = run(wl.read(db.tree_url(f"{table}.**"), since=at(1)[0], until=at(2)[0]))
    assert_frame_equal(bounded, rows[1:3], check_column_order=False)
    queried = wl.read(f"iotdb-tree://{db.node}", sql=f"SELECT x FROM {root}.a WHERE x > 1").collect()
    assert queried.rows() == [(*at(2), 3), (*at(3), 4)]


@REFUSING
def test_a_numeric_id_names_a_device_and_unusual_rows_are_reported(db, table, caplog):
    summary = wl.read(readings((219000001, 0, 1), (219000001, 0, 2), (None, 1, 3))).write(db.tree_url(table))
    assert wl.read(db.tree_url(f"{table}.219000001.value")).collect().rows() == [(*at(0), 2)]
    assert "1 rows overwrote another" in caplog.text
    assert summary.set_aside == {"refused: no device": 1}


@REFUSING
def test_the_rows_of_a_device_that_is_refused_are_set_aside(db, table, tmp_path, caplog):
    wl.read(readings(("a", 0, True))).write(db.tree_url(table))
    rows = readings(("a", 1, b"x"), ("b", 1, b"y"), ("line\nbreak", 2, b"z"))
    summary = wl.read(rows).write(db.tree_url(table), rejects=tmp_path / "bad.csv")
    assert refused(summary, tmp_path / "bad.csv", "id") == (1, ["a", "line\nbreak"])
    assert wl.read(db.tree_url(f"{table}.b.value")).collect().rows() == [(*at(1), b"y")]


@REFUSING
def test_only_the_device_that_has_a_ttl_loses_its_old_rows(db, table, tmp_path):
    db.do(f"SET TTL TO root.{db.name}_tree.{table}.a 9000000", model="tree")
    now = datetime.now(UTC)
    rows = pl.DataFrame({"id": [*"aaaaabbbbb"], "time": [now - timedelta(hours=n) for n in range(5)] * 2})
    summary = wl.read(rows.with_row_index("n")).write(db.tree_url(table), rejects=tmp_path / "bad.csv")
    assert refused(summary, tmp_path / "bad.csv") == (8, [3, 4])


def test_a_path_that_matches_nothing_is_refused(db, table):
    with pytest.raises(wl.WakelineError, match="no series matches"):
        wl.read(db.tree_url(f"{table}.**")).collect()
