import numpy as np
import polars as pl
import pytest
from harness import fixes
from polars.testing import assert_frame_equal

import wakeline as wl
from wakeline.connectors.files import packing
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


@pytest.fixture
def in_small_blocks(day, monkeypatch):
    """The day in time order, to be read as text in dozens of chunks."""
    for size in ("BLOCK", "HEAD"):
        monkeypatch.setattr(packing, size, 40_000)
    return day.sort("time", maintain_order=True)


def test_csv_in_time_order_streams_without_being_held(in_small_blocks, tmp_path, monkeypatch):
    held, add = [], Waiting.add
    monkeypatch.setattr(Waiting, "add", lambda self, rows: (add(self, rows), held.append(len(self))))
    in_small_blocks.write_csv(tmp_path / "day.csv")
    assert wl.read(tmp_path / "day.csv").collect(batch_rows=1000)["lon"].equals(in_small_blocks["lon"])
    assert max(held) < in_small_blocks.height / 5


@pytest.mark.parametrize("output", [None, "out.parquet", "out/"])
def test_an_early_row_at_the_end_of_a_csv_is_put_in_its_place(in_small_blocks, tmp_path, output):
    rows = pl.concat([in_small_blocks[1:], in_small_blocks[:1]])
    (tmp_path / "day.csv").write_text(rows.write_csv().replace("\n", "\nbroken\n", 1))
    stream, options = wl.read(tmp_path / "day.csv").tracks().motion(), {"batch_rows": 1000, "checkpoint_every": "1ms"}
    if output:
        summary = stream.write(f"{tmp_path}/{output}", rejects=tmp_path / "bad.csv", **options)
        assert summary.read == rows.height + 1
        assert pl.read_csv(tmp_path / "bad.csv")["row"].to_list().count("broken") == 1
    given = pl.read_parquet(tmp_path / output) if output else stream.collect(**options)
    expected = wl.read(rows).tracks().motion().collect()
    assert_frame_equal(*(each.cast({"id": int}).sort("id", "time") for each in (given, expected)), check_exact=True)
    assert not list(tmp_path.rglob("*.wakeline-*"))


def test_a_users_function_sees_each_row_once_whatever_the_order(in_small_blocks, tmp_path):
    pl.concat([in_small_blocks[1:], in_small_blocks[:1]]).write_csv(tmp_path / "day.csv")
    seen = []
    stream = wl.read(tmp_path / "day.csv").map_batches(lambda rows: seen.append(rows.height) or rows)
    assert stream.collect(batch_rows=1000).height == sum(seen) == in_small_blocks.height
