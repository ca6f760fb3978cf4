import numpy as np
import polars as pl
import pytest
from window_answers import FEW, aggregated, assert_same, at, by_time, in_sliding_windows, table

import wakeline as wl
from wakeline.columns import KEY, ORDER, TIME
from wakeline.operators.windows.spread import LANE, Spread
from wakeline.state import declared
from wakeline.state.disk import Disk
from wakeline.state.keys import hash_rows, rows_by_shard
from wakeline.units import END


def stamped(rows):
    rows = rows.with_columns(pl.col("time").cast(pl.Int64).alias(TIME), pl.row_index(ORDER).cast(pl.Int64))
    return rows.with_columns(hash_rows(rows, ["key"]).alias(KEY))


def opened(stream, rows):
    """The stream's last step, to drive by hand."""
    operator = stream._node.operator
    operator.bind([rows.schema])
    operator.open(task := wl.Task(0, 1, 2**30, None))
    return operator, task


def most_rows_held(stream, keys):
    """The most rows in a snapshot, over 3,000 rows that are a second apart."""
    rows = stamped(at(*range(3000), key=keys))
    (operator, task), held = opened(stream, rows), []
    for batch in rows.iter_slices(300):
        list(operator.process(0, batch))
        list(operator.advance(batch[TIME].max()))
        declared.expire(task, batch[TIME].max())
        held.append(sum(each.height for each in declared.snapshot(operator, task).values()))
    return max(held)


def remember(row, context):
    context.state["seen"] = True


@pytest.mark.parametrize(
    "build",
    [
        lambda keyed: keyed.window(wl.sliding(20, 5)).agg(pl.len()),
        lambda keyed: keyed.window(wl.tumbling(20)).agg(pl.col("time").median()),
        lambda keyed: keyed.window(wl.tumbling(10), revise_for=10).agg(pl.len()),
        lambda keyed: keyed.window(wl.session(20)).agg(pl.len()),
        lambda keyed: keyed.window(wl.by_count(5, 2, forget_after=20)).agg(pl.len()),
        lambda keyed: keyed.fold(pl.len(), forget_after=20),
        lambda keyed: keyed.process(remember, forget_after=20),
    ],
)
def test_state_is_released_as_the_watermark_passes(build):
    assert most_rows_held(build(wl.read(at(0)).key_by("key")), keys=range(3000)) < 70


@pytest.mark.parametrize("shape", [wl.tumbling("1d"), wl.sliding("1d", "1h"), wl.session("1h"), None])
def test_aggregates_that_combine_hold_a_partial_for_each_key_not_its_rows(shape):
    keyed = wl.read(at(0)).key_by("key")
    stream = (keyed.window(shape) if shape else keyed).agg(pl.len(), pl.col("time").last(), n=wl.distinct("time"))
    assert most_rows_held(stream, keys=[n % 3 for n in range(3000)]) < 10


@pytest.mark.parametrize("shape", [wl.session(40), wl.by_count(99, forget_after=39.5)], ids=["session", "count"])
def test_each_of_many_keys_is_reported_as_soon_as_it_has_been_silent(shape):
    draw = np.random.default_rng(2)
    rows = stamped(at(*range(3000), key=draw.integers(0, 60, 3000)))
    (operator, task), found = opened(wl.read(at(0)).key_by("key").window(shape).agg(pl.len()), rows), []
    for number, batch in enumerate(rows.iter_slices(11)):
        list(operator.process(0, batch))
        for windows in operator.advance(batch[TIME].max()):
            assert windows[TIME].min() >= batch[TIME].min() - 1_000_000
            found += windows.select("key", "window_start", "len").rows()
        if number % 50 == 0:
            declared.snapshot(operator, task)
    burst = (pl.col(TIME).diff() >= 40_000_000).fill_null(False).cum_sum().over("key").alias("burst")
    bursts = rows.group_by("key", burst).agg(pl.col("time").min(), pl.len(), last=pl.col(TIME).max())
    ended = bursts.filter(pl.col("last") <= rows[TIME].max() - 40_000_000)
    assert sorted(found) == sorted(ended.select("key", "time", "len").rows())


def test_spreading_keys_changes_no_answer(run):
    rows = table(1)
    keyed = wl.read(rows).key_by("key", spread=True)
    found = run(keyed.window(wl.sliding(25, 10)).agg(**FEW), close=True)
    assert_same(found, aggregated(in_sliding_windows(rows, 25, 10), FEW))
    assert_same(run(keyed.agg(**FEW), close=True), by_time(rows).group_by("key").agg(**FEW))


def test_spreading_gives_each_key_two_tasks_and_evens_their_load():
    rows = pl.DataFrame({"key": np.random.default_rng(1).zipf(1.2, 20_000), ORDER: np.arange(20_000)})
    spread = Spread(("key",))
    spread.open(wl.Task(0, 8, 0, None))
    (sent,) = spread.process(0, rows)
    plain, even = (max(map(len, rows_by_shard(hash_rows(sent, [name]), 8))) / rows.height for name in ("key", LANE))
    assert plain > 0.3 and even < 0.15
    assert sent.group_by("key").agg(pl.col(LANE).n_unique())[LANE].max() == 2


def test_spreading_refuses_an_aggregate_that_needs_all_rows():
    with pytest.raises(wl.WakelineError, match="merged in any order"):
        wl.read(table(0)).key_by("key", spread=True).agg(pl.col("x").median()).collect()


def test_tasks_that_were_at_different_watermarks_resume_with_each_window_once():
    rows = stamped(at(*range(0, 100, 5), key=["a", "b"] * 10))
    stream, found, snapshots = wl.read(at(0)).key_by("key").window(wl.sliding(20, 10)).agg(pl.len()), [], []
    for key, watermark in [("a", rows[TIME][16]), ("b", rows[TIME][6])]:
        operator, task = opened(stream, rows)
        list(operator.process(0, rows.filter(key=key)))
        found += operator.advance(watermark)
        snapshots.append(declared.snapshot(operator, task))
    operator, task = opened(stream, rows)
    declared.restore(operator, task, {name: pl.concat(each[name] for each in snapshots) for name in snapshots[0]})
    found += [*operator.advance(rows[TIME][10]), *operator.advance(END)]
    found = pl.concat(each for each in found if isinstance(each, pl.DataFrame)).drop(TIME)
    assert_same(found, aggregated(in_sliding_windows(rows, 20, 10), {"len": pl.len()}))


def add_up(row, context):
    context.state["total"] = context.state.get("total", 0) + row["x"]
    yield context.state["total"]


@pytest.mark.parametrize(
    "build",
    [
        lambda rows: rows.key_by("key").agg(pl.median("x")),
        lambda rows: rows.key_by().agg(pl.median("x")),
        lambda rows: rows.key_by("x", spread=True).agg(pl.len()),
        lambda rows: rows.key_by("key").window(wl.sliding(2000, 1000)).agg(pl.median("x"), pl.first("time")),
        lambda rows: rows.key_by("x").window(wl.sliding(2000, 100)).agg(pl.len()),
        lambda rows: rows.key_by("key").window(wl.tumbling(2000), revise_for=1000).agg(pl.median("x")),
        lambda rows: rows.key_by("key").window(wl.session(1000)).agg(pl.median("x")),
        lambda rows: rows.key_by("key").window(wl.by_count(100, 50)).agg(pl.median("x")),
        lambda rows: rows.key_by("x").fold(pl.len()),
        lambda rows: rows.key_by("key").process(add_up, schema={"total": int}),
        lambda rows: rows.difference(rows.filter(pl.col("x") > 500), "1h", on="x"),
    ],
)
def test_spilling_changes_no_answer(build, monkeypatch):
    draw, spills, spill = np.random.default_rng(5), [], Disk.rows
    stream = build(wl.read(at(*range(5000), key=draw.integers(0, 7, 5000), x=draw.integers(0, 1000, 5000))))
    expected = stream.collect()
    monkeypatch.setattr(Disk, "rows", lambda disk, rows: spills.append(rows.height) or spill(disk, rows))
    assert stream.collect(memory=4000, batch_rows=700, parallelism=2).equals(expected)
    assert spills
