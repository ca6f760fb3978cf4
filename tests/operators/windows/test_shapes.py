from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from harness import seconds
from window_answers import COMBINABLE, FEW, FROM_ROWS, aggregated, assert_same, at, by_time, in_sliding_windows, table

import wakeline as wl
from wakeline.operators.windows import timed


@pytest.mark.parametrize(
    ("aggregates", "size", "every"), [(FEW, 20, 20), (FROM_ROWS, 30, 10), (FEW, 25, 7), (FROM_ROWS, 5, 13)]
)
def test_windows_of_time_agree_with_polars(run, aggregates, size, every):
    rows = table(size)
    found = run(wl.read(rows).key_by("key").window(wl.sliding(size, every)).agg(**aggregates), close=True)
    assert_same(found, aggregated(in_sliding_windows(rows, size, every), aggregates))


def test_long_windows_that_come_a_few_at_a_time_agree_with_polars(run):
    rows, aggregates = table(1, rows=200, span=100), {name: COMBINABLE[name] for name in ("n", "first", "spread")}
    found = run(wl.read(by_time(rows)).key_by("key").window(wl.sliding(90, 1)).agg(**aggregates))
    assert_same(found, aggregated(in_sliding_windows(rows, 90, 1), aggregates))


def test_windows_need_no_key(run):
    rows = table(2)
    found = run(wl.read(rows).window(wl.tumbling("30s")).agg(**COMBINABLE), close=True)
    assert_same(found, aggregated(in_sliding_windows(rows, 30, 30), COMBINABLE, keys=()))


@pytest.mark.parametrize(("aggregates", "gap", "count"), [(FEW, 4, 120), (FROM_ROWS, 4, 120), (FEW, 9, 600)])
def test_sessions_agree_with_polars(run, aggregates, gap, count):
    rows, time, length = table(gap, count), pl.col("time"), timedelta(seconds=gap)
    session = (time.diff() >= length).fill_null(True).cum_sum().over("key")
    windowed = by_time(rows).with_columns(session=session)
    windowed = windowed.with_columns(
        window_start=time.min().over("key", "session"), window_end=time.max().over("key", "session") + length
    )
    found = run(wl.read(rows).key_by("key").window(wl.session(gap)).agg(**aggregates), close=True)
    assert_same(found, aggregated(windowed, aggregates))


@pytest.mark.parametrize(
    ("aggregates", "size", "every", "forget_after"), [(FEW, 7, 7, 999), (FROM_ROWS, 6, 2, 12), (FEW, 4, 3, 6)]
)
def test_windows_by_count_agree_with_slicing(run, aggregates, size, every, forget_after):
    rows, tick, wait, expected = table(size), timedelta(microseconds=1), timedelta(seconds=forget_after), []
    silences = (pl.col("time").diff() > wait).fill_null(False).cum_sum().over("key")
    for _, own in by_time(rows).group_by("key", silences):
        for start in range(0, own.height, every):
            window = own.slice(start, size)
            last = min(window["time"][-1] + wait * (window.height < size), rows["time"].max())
            expected.append(window.with_columns(window_start=window["time"][0], window_end=last + tick, start=start))
            if start + size >= own.height:
                break
    groups = pl.concat(expected).group_by("key", "window_start", "window_end", "start", maintain_order=True)
    found = run(
        wl.read(rows).key_by("key").window(wl.by_count(size, every, forget_after)).agg(**aggregates), close=True
    )
    assert_same(found, groups.agg(**aggregates).drop("start"))


def test_a_key_that_is_silent_for_a_week_gets_its_shorter_window(run):
    found = run(wl.read(at(0, 1, 700_000, 700_001)).window(wl.by_count(3)).agg(pl.len()))
    assert list(zip(seconds(found["window_end"]), found["len"], strict=True)) == [(604_801, 2), (700_001, 2)]


def test_rows_without_time_are_counted_off_in_their_order(run):
    rows = wl.read(pl.DataFrame({"n": range(8)}))
    assert run(rows.window(wl.by_count(3)).agg("n"))["n"].to_list() == [[0, 1, 2], [3, 4, 5], [6, 7]]


@pytest.mark.parametrize(
    ("aggregates", "columns"), [(FEW, pl.all()), (FEW, pl.exclude("time")), (FROM_ROWS, pl.exclude("time"))]
)
def test_the_whole_input_agrees_with_polars(run, aggregates, columns):
    rows = table(3).select(columns)
    ordered = by_time(rows) if "time" in rows else rows
    found = run(wl.read(rows).key_by("key").agg(**aggregates), close=True)
    assert_same(found, ordered.group_by("key").agg(**aggregates))


@pytest.mark.parametrize("shape", [wl.tumbling(5), wl.session(5), wl.by_count(5)])
def test_no_rows_make_no_windows(run, shape):
    found = run(
        wl.read(table(0)).filter(pl.col("k") < 0).key_by("key").window(shape).agg(pl.len(), pl.col("x").median())
    )
    assert (found.height, found.columns) == (0, ["key", "window_start", "window_end", "len", "x"])


def test_a_local_day_has_25_hours_when_summer_time_ends(run):
    times = pl.datetime_range(datetime(2024, 10, 25, 22), datetime(2024, 10, 28, 22), "1h", time_zone="UTC", eager=True)
    days = run(wl.read(times.to_frame("time")).window(wl.tumbling("1d", "Europe/Copenhagen")).agg(pl.len()))
    assert days["len"].to_list() == [24, 25, 24]
    assert days.row(1)[:2] == (datetime(2024, 10, 26, 22, tzinfo=UTC), datetime(2024, 10, 27, 23, tzinfo=UTC))


@pytest.mark.parametrize("zone", ["America/Sao_Paulo", "Pacific/Apia", "Asia/Kathmandu"])
def test_local_days_hold_the_rows_of_one_local_date(zone):
    times = pl.datetime_range(datetime(2011, 10, 1), datetime(2012, 3, 1), "50m", time_zone="UTC", eager=True)
    days = wl.read(times.to_frame("time")).window(wl.tumbling("1d", zone)).agg(pl.len()).collect()
    assert days["len"].to_list() == times.dt.convert_time_zone(zone).dt.date().unique_counts().to_list()


def test_ten_seconds_sliding_by_ten_milliseconds(run):
    found = run(wl.read(at(0, 4, x=[1.0, 3.0])).window(wl.sliding("10s", "10ms")).agg(pl.col("x").var(ddof=0)))
    assert found["x"].to_list() == [0.0] * 400 + [1.0] * 600 + [0.0] * 400
    assert seconds(found["window_start"][[0, -1]]) == [-9.99, 4]


def test_windows_feed_further_windows(run):
    rows = table(4)
    counts = wl.read(rows).key_by("key").window("10s").agg(pl.len(), pl.col("time").first())
    found = run(counts.window("60s").agg(pl.col("len").sum()))
    assert_same(found, aggregated(in_sliding_windows(rows, 60, 60), {"len": pl.len()}, keys=()))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda rows: rows.window(wl.tumbling(0)), "above zero"),
        (lambda rows: rows.window(wl.tumbling("1h", "Europe/Oslo")), "whole days"),
        (lambda rows: rows.window(wl.tumbling("1d", "Europe/Bergen")), "no zone 'Europe/Bergen'"),
        (lambda rows: rows.window(wl.sliding("1d", "1us")), "over 10,000,000 windows"),
        (lambda rows: rows.window(5).agg(wl.combine("k", max)), "make an expression of two"),
        (lambda rows: rows.window(5).agg(wl.combine("k", lambda a, b: a.sum() + b)).collect(), "row by row"),
        (lambda rows: rows.window(5).agg(wl.distinct(["k", "word"])), "takes one column"),
        (lambda rows: rows.window(sliding="1h"), "needs `every`"),
        (lambda rows: rows.window(sliding="1h", evry="1s"), "Did you mean 'every'"),
        (lambda rows: rows.window(wl.by_count(2, every=3)), "no more than the size"),
        (lambda rows: rows.window(wl.session(5), revise_for=5), "tumbling and sliding"),
        (lambda rows: rows.key_by("kye").agg(pl.len()).collect(), "no column 'kye'"),
        (lambda rows: rows.key_by(pl.col("k") % 2), "names of columns"),
        (lambda rows: rows.window(5).agg(pl.col("z").sum()).collect(), "no column 'z'"),
        (lambda rows: rows.window(5).agg(pl.col("x").min(), pl.col("x").max()).collect(), "two columns .* 'x'"),
        (lambda rows: rows.window(5).agg(window_end=pl.len()).collect(), "its own 'window_end'"),
        (lambda rows: rows.key_by("k").agg(pl.len()).window(5).agg(pl.len()).collect(), "needs event time"),
    ],
)
def test_mistakes_are_explained(build, message):
    with pytest.raises(wl.WakelineError, match=message):
        build(wl.read(table(0)))


def test_very_many_windows_are_settled_in_stretches(run, monkeypatch):
    monkeypatch.setattr(timed, "_MANY_WINDOWS", 40)
    rows = table(5, rows=30)
    counts = wl.read(rows).key_by("key").window(wl.sliding(20, 1)).agg(pl.len())
    expected = aggregated(in_sliding_windows(rows, 20, 1), {"len": pl.len()})
    assert_same(
        run(counts.window(1).agg(pl.col("len").sum())).drop("window_start"),
        expected.group_by("window_end").agg(pl.col("len").sum()),
    )
