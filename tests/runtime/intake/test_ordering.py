import numpy as np
import polars as pl
import pytest
from harness import fixes
from polars.testing import assert_frame_equal

import wakeline as wl
from wakeline.demo import HARBOUR
from wakeline.state.waiting import Waiting


@pytest.fixture(scope="module")
def day():
    return pl.read_parquet(HARBOUR)


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_shuffled_files_that_spill_give_the_rows_of_one_ordered_file(day, tmp_path, suffix, monkeypatch):
    spills, spill = [], Waiting.spill
    monkeypatch.setattr(Waiting, "spill", lambda *arguments: spills.append(spill(*arguments)))
    for number, part in enumerate(day.sample(fraction=1, shuffle=True, seed=1).iter_slices(3000)):
        getattr(part, f"write_{suffix}")(tmp_path / f"{number:02}.{suffix}")
    rows = wl.read(tmp_path).tracks().motion().collect(memory="200kB", batch_rows=1000)
    expected = wl.read(day).tracks().motion().collect()
    assert len(spills) > 2
    assert rows["time"].is_sorted()
    assert_frame_equal(*(each.cast({"id": int}).sort("id", "time") for each in (rows, expected)), check_exact=True)


def test_input_spills_whichever_columns_the_job_uses(day, tmp_path):
    for number, part in enumerate(day.rename({"time": "stamp"}, strict=True).reverse().iter_slices(3000)):
        part.write_csv(tmp_path / f"{number:02}.csv")
    rows = wl.read(tmp_path, time="stamp").select("lat").collect(memory="100kB", batch_rows=1000)
    assert rows["lat"].sort().equals(day["lat"].sort())


def test_ties_in_time_break_by_file_and_then_by_row(run, tmp_path):
    fixes((5, 0.003, 0), (0, 0.001, 0), (0, 0.002, 0)).write_parquet(tmp_path / "a.parquet")
    fixes((0, 0.004, 0), (5, 0.005, 0)).write_parquet(tmp_path / "b.parquet")
    assert run(wl.read(tmp_path))["lon"].to_list() == [0.001, 0.002, 0.004, 0.003, 0.005]
    assert run(wl.read(tmp_path).tracks())["lon"].to_list() == [0.001, 0.003]


def test_input_with_no_time_keeps_its_order(run):
    table = pl.DataFrame({"n": np.random.default_rng(1).permutation(500)})
    assert_frame_equal(
        run(wl.read(table).with_columns(twice=pl.col("n") * 2)), table.with_columns(twice=pl.col("n") * 2)
    )


def test_bad_rows_are_counted_once_across_restarts(run, tmp_path):
    lines = [f"a,{1717200000 + n},0,0" if n % 7 else "a,never,0,0" for n in range(1, 71)]
    (tmp_path / "in.csv").write_text("\n".join(["id,time,lon,lat", *lines]))
    assert run(wl.read(tmp_path / "in.csv")).height == 60
    assert run.summary.set_aside == {"unreadable time": 10}


def test_ordered_parquet_streams_without_being_read_to_its_end(day, tmp_path):
    for number, part in enumerate(day.iter_slices(1000)):
        part.write_parquet(tmp_path / f"{number:02}.parquet")
    batches = wl.read(tmp_path).batches(batch_rows=1000)
    first = next(batches)
    (tmp_path / "32.parquet").unlink()
    assert first["time"][0] == day["time"][0]
    with pytest.raises(wl.WakelineError, match=r"32\.parquet"):
        list(batches)
