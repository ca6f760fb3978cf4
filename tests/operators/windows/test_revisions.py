"""What becomes of revisions further on, and which late rows make them."""

import polars as pl
import pytest
from feeds import Posing
from window_answers import at

import wakeline as wl

# Ten-second windows end up with 4, 3, 1 and 2 rows. The first is revised twice and the second once.
ROWS = at(1, 2, 11, 3, 12, 21, 4, 13, 95, 96, id=["a"] * 10)


def counts(each):
    return wl.read(Posing(rows=ROWS, each=each, lateness=0)).window("10s", revise_for="1min").agg(n=pl.len())


@pytest.mark.parametrize("each", [1, 3])
@pytest.mark.parametrize(
    ("between", "expected"),
    [
        (lambda rows: rows, [4, 3, 1, 2]),
        (lambda rows: rows.filter(pl.col("n") < 4), [3, 1, 2]),
        (lambda rows: rows.map(lambda row: row["n"] * 2, schema={"n": int}), [8, 6, 2, 4]),
        (lambda rows: rows.map_batches(lambda batch: batch.filter(pl.col("n") != 3)), [4, 1, 2]),
        (lambda rows: rows.select(n=pl.concat_list("n", 0)).explode("n"), [4, 0, 3, 0, 1, 0, 2, 0]),
        (lambda rows: rows.union(rows), [4, 4, 3, 3, 1, 1, 2, 2]),
    ],
)
def test_a_revision_replaces_its_row_in_an_aggregate_of_everything(run, each, between, expected):
    rows, n = between(counts(each)), pl.col("n")
    assert run(rows.key_by().agg(n)).item().to_list() == expected
    assert run(rows.key_by(spread=True).agg(n.sum(), low=n.min())).row(0) == (sum(expected), min(expected))


def test_a_revision_that_has_another_key_leaves_its_old_one(run):
    assert run(counts(1).key_by("n").agg(pl.len()), any_order=True).sort("n").rows() == [(1, 1), (2, 1), (3, 1), (4, 1)]


@pytest.mark.parametrize("parallelism", [1, 3])
def test_a_revision_replaces_its_row_in_a_running_aggregate(parallelism):
    found = counts(1).key_by().fold(total=pl.sum("n"), windows=pl.len()).collect(parallelism=parallelism)
    assert found.select("total", "windows").row(-1) == (10, 4)
    assert found["total"].is_sorted()


@pytest.mark.parametrize("each", [1, 3])
def test_a_revision_revises_a_later_window(each):
    longer = counts(each).window("20s", revise_for="1min").agg(total=pl.sum("n"), windows=pl.len())
    found = longer.collect()
    assert wl.final_revisions(found).select("total", "windows").rows() == [(7, 2), (1, 1), (2, 1)]
    assert not found.select("window_start", "revision").is_duplicated().any()
    assert longer.key_by().agg(pl.sum("total")).collect().item() == 10


def test_a_later_window_that_loses_all_its_rows_is_withdrawn():
    # The first window has 2 rows when it ends, and 4 in the end. Only the last one has 2 in the end.
    pairs = counts(1).filter(pl.col("n") == 2).window("10s", revise_for="1min").agg(windows=pl.len())
    found = pairs.collect()
    assert found.sort("window_start", "revision")["windows"].to_list() == [1, None, 1, None, 1]
    assert wl.final_revisions(found)["window_start"].to_list() == at(90)["time"].to_list()
    assert pairs.key_by().agg(pl.len()).collect().item() == 1


@pytest.mark.parametrize("each", [1, 4, 100])
@pytest.mark.parametrize("before", [lambda rows: rows, lambda rows: rows.map(dict)])
def test_whether_a_late_row_revises_does_not_depend_on_the_batches(each, before):
    # At 32 s, the row of 15 s can still join the window from 10 s, but not that from 0. At 45 s, it is too late.
    rows = at(5, 15, *[32] * 3, 15, *[45] * 3, 15, 50, id=["a"] * 11)
    feed = before(wl.read(Posing(rows=rows, each=each, lateness=0)))
    found = wl.final_revisions(feed.window(wl.sliding(20, 10), revise_for=10).agg(pl.len()).collect())
    assert found["len"].to_list() == [1, 2, 2, 3, 6, 4, 1]


def test_another_output_of_the_windows_sees_no_retractions(tmp_path):
    rows = counts(1)
    wl.run({str(tmp_path / "all.parquet"): rows, str(tmp_path / "sum.parquet"): rows.key_by().agg(pl.sum("n"))})
    assert not pl.read_parquet(tmp_path / "all.parquet").select("window_start", "revision").is_duplicated().any()
    assert pl.read_parquet(tmp_path / "sum.parquet").item() == 10
