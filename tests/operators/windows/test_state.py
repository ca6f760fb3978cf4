import numpy as np
import polars as pl
import pytest
from window_answers import FEW, aggregated, assert_same, at, by_time, in_sliding_windows, table

import wakeline as wl
from wakeline.columns import KEY, ORDER, TIME
from wakeline.operators.windows.spread import LANE, Spread
from wakeline.state.keys import hash_rows, rows_by_shard


def most_rows_held(stream, keys):
    """Drive the stream's last step by hand with 3,000 rows, a second apart, and count the rows of its snapshots."""
    operator, rows = stream._node.operator, at(*range(3000), key=keys)
    rows = rows.with_columns(pl.col("time").cast(pl.Int64).alias(TIME), pl.row_index(ORDER).cast(pl.Int64))
    rows = rows.with_columns(hash_rows(rows, ["key"]).alias(KEY))
    operator.bind([rows.schema])
    operator.open(wl.Task(0, 1, 2**30, None))
    held = []
    for batch in rows.iter_slices(300):
        list(operator.process(0, batch))
        list(operator.advance(batch[TIME].max()))
        held.append(sum(each.height for each in operator.snapshot().values()))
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
    assert most_rows_held(build(wl.read(at(0)).key_by("key")), keys=range(3000)) < 50


@pytest.mark.parametrize("shape", [wl.tumbling("1d"), wl.sliding("1d", "1h"), wl.session("1h"), None])
def test_aggregates_that_combine_hold_a_partial_for_each_key_not_its_rows(shape):
    keyed = wl.read(at(0)).key_by("key")
    stream = (keyed.window(shape) if shape else keyed).agg(pl.len(), pl.col("time").last(), n=wl.distinct("time"))
    assert most_rows_held(stream, keys=[n % 3 for n in range(3000)]) < 10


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
