"""Seeded tables, and what plain Polars makes of their windows."""

import random
from datetime import timedelta

import polars as pl
from harness import EPOCH
from polars.testing import assert_frame_equal

x, k = pl.col("x"), pl.col("k")
COMBINABLE = {
    "n": pl.len(),
    "count": x.count(),
    "sum": x.sum(),
    "total": k.sum(),
    "spread": x.max() - x.min(),
    "mean": x.mean(),
    "var": x.var(),
    "std": x.std(ddof=0),
    "first": pl.col("word").first(),
    "last": x.last(),
    "known": x.drop_nulls().last(),
    "least": pl.col("word").min(),
    "high": k.filter(x > 0).max(),
    "any": (k > 7).any(),
}
FEW = {name: COMBINABLE[name] for name in ("n", "var", "first", "spread")}
FROM_ROWS = {"mean": x.mean(), "median": x.median(), "words": pl.col("word")}


def table(seed, rows=120, span=200):
    """Out of order, with ties in time, null keys and null values."""
    draw = random.Random(seed)
    columns = {
        "key": [draw.choice(["a", "a", "a", "b", "c", None]) for _ in range(rows)],
        "time": [EPOCH + timedelta(seconds=draw.randrange(span)) for _ in range(rows)],
        "x": [None if draw.random() < 0.2 else draw.uniform(-9, 9) for _ in range(rows)],
        "k": [draw.randrange(10) for _ in range(rows)],
        "word": [draw.choice(["fir", "oak", "yew", None]) for _ in range(rows)],
    }
    types = {"key": pl.String, "time": pl.Datetime("us", "UTC"), "x": pl.Float64, "k": pl.Int64, "word": pl.String}
    return pl.DataFrame(columns, types)


def at(*seconds, **columns):
    return pl.DataFrame({"time": [EPOCH + timedelta(seconds=each) for each in seconds], **columns})


def by_time(rows):
    return rows.sort("time", maintain_order=True)


def in_sliding_windows(rows, size, every):
    """Each row once for each window that holds it, found by trying them all. Lengths are seconds."""
    origin = int(EPOCH.timestamp()) // every * every - int(EPOCH.timestamp())
    starts = at(*range(origin - size * every, 400, every)).select(window_start="time")
    windows = starts.with_columns(window_end=pl.col("window_start") + timedelta(seconds=size))
    pairs = by_time(rows).join(windows, how="cross", maintain_order="left")
    return pairs.filter(pl.col("time").is_between("window_start", "window_end", closed="left"))


def aggregated(windowed, aggregates, keys=("key",)):
    return windowed.group_by(*keys, "window_start", "window_end").agg(**aggregates)


def assert_same(found, expected, by=("window_end", "window_start", "key")):
    by = [name for name in by if name in expected.columns]
    assert found.height > 0
    found, expected = (each.sort(by, maintain_order=True) for each in (found, expected))
    assert_frame_equal(found, expected, check_dtypes=False, rel_tol=1e-9, abs_tol=1e-9)
