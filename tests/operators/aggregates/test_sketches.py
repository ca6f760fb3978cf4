from collections import Counter

import numpy as np
import polars as pl
import pytest
from window_answers import aggregated, assert_same, at, in_sliding_windows, table

import wakeline as wl
from wakeline.operators.windows import panes


@pytest.mark.parametrize("precision", [8, 12])
def test_distinct_counts_are_unbiased_and_within_the_standard_error(precision):
    sizes = np.repeat([10, 300, 3000, 12_000], 25)
    rows = pl.DataFrame({"key": np.repeat(np.arange(len(sizes)), sizes), "value": np.arange(sizes.sum())})
    found = wl.read(rows).key_by("key").agg(wl.distinct("value", precision)).collect().sort("key")
    errors, standard = (found["value"].to_numpy() / sizes - 1).reshape(4, -1), 1.04 / 2 ** (precision / 2)
    assert (np.sqrt((errors**2).mean(axis=1)) < 1.35 * standard).all()
    assert (abs(errors.mean(axis=1)) < 0.6 * standard).all()


def test_few_distinct_values_are_counted_exactly_in_sliding_windows(run):
    rows, exact = table(1), {"a": pl.col("k").n_unique(), "b": pl.col("word").drop_nulls().n_unique()}
    sketches = {"a": pl.sql_expr("approx_count_distinct(k)"), "b": {"distinct": "word", "precision": 14}}
    found = run(wl.read(rows).key_by("key").window(wl.sliding(30, 10)).agg(**sketches))
    assert_same(found, aggregated(in_sliding_windows(rows, 30, 10), exact))


def test_a_running_distinct_count_ends_at_that_of_the_whole(run):
    rows = wl.read(at(*range(2000), value=[f"v{n % 1500}" for n in range(2000)])).key_by()
    running = run(rows.fold(n=wl.distinct("value")))["n"]
    assert running.is_sorted() and running[:3].to_list() == [1, 2, 3]
    assert running[-1] == run(rows.agg(wl.distinct("value"))).item() == pytest.approx(1500, rel=0.05)


def assert_within_bounds(reported, values, share, error):
    truth, reported = Counter(value for value in values if value is not None), {e["item"]: e["count"] for e in reported}
    total = truth.total()
    assert {item for item, count in truth.items() if count >= share * total} <= set(reported)
    for item, count in reported.items():
        assert truth[item] >= (share - error) * total and 0 <= truth[item] - count <= error * total
    assert list(reported.values()) == sorted(reported.values(), reverse=True)


@pytest.mark.parametrize("batch_rows", [37, 5000])
@pytest.mark.parametrize("clustered", [False, True])
def test_frequent_items_keep_their_bounds_however_they_are_merged(monkeypatch, batch_rows, clustered):
    monkeypatch.setattr(panes, "_FEW_ROWS", 0)
    values = np.random.default_rng(5).zipf(1.3, 1000) % 400
    values = [None if value == 7 else f"w{value}" for value in (np.sort(values)[::-1] if clustered else values)]
    keyed, top = wl.read(at(*range(1000), value=values)).key_by(), wl.frequent("value", share=0.03, error=0.02)
    for windows in (keyed, keyed.window(wl.sliding(400, 100))):
        for reported in (found := windows.agg(top=top).collect(batch_rows=batch_rows)).iter_rows(named=True):
            rows = at(*range(1000), value=values)
            if "window_start" in found:
                rows = rows.filter(pl.col("time").is_between(reported["window_start"], reported["window_end"], "left"))
            assert_within_bounds(reported["top"], rows["value"], 0.03, 0.02)
    for count, reported in enumerate(keyed.fold(top=top).collect(batch_rows=batch_rows)["top"].to_list(), 1):
        assert_within_bounds(reported, values[:count], 0.03, 0.02)


def test_a_frequent_items_sketch_survives_restarts(run):
    words = wl.read(pl.DataFrame({"word": list("abacabadab")})).key_by()
    found = run(words.agg(top={"frequent": "word", "share": 0.3}))
    assert found.item().to_list() == [{"item": "a", "count": 5}, {"item": "b", "count": 3}]


@pytest.mark.parametrize(("size", "every"), [(20, 20), (45, 4)])
def test_a_combining_function_works_in_windows(run, size, every):
    rows, word = table(size), pl.col("word")
    found = run(wl.read(rows).key_by("key").window(wl.sliding(size, every)).agg(wl.combine(word, lambda a, b: a + b)))
    joined = {"word": pl.when(word.count() > 0).then(word.str.join(""))}
    assert_same(found, aggregated(in_sliding_windows(rows, size, every), joined))


@pytest.mark.parametrize(
    ("sketch", "message"),
    [
        ({"distinct": "k", "precision": 20}, "from 4 to 16"),
        ({"distinct": "k", "precison": 9}, "Did you mean 'precision'"),
        ({"frequent": "k", "share": 0.1, "error": 0.2}, "below that"),
        ({"common": "k"}, "write a sketch as"),
    ],
)
def test_bad_sketches_are_refused_when_the_job_is_built(sketch, message):
    with pytest.raises(wl.WakelineError, match=message):
        wl.read(table(0)).key_by().agg(n=sketch)
