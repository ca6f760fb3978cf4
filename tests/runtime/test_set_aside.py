"""Rows read are rows used plus rows set aside, also where a job branches."""

import polars as pl
from window_answers import at

import wakeline as wl
from wakeline.columns import ORDER
from wakeline.connectors.memory import MemorySink
from wakeline.contracts.operator import Rejects
from wakeline.runtime.job import Job
from wakeline.runtime.set_aside import RecentRejects

ROWS = at(*range(60), a=["1", "x", "x"] * 20, b=["1", "1", "x"] * 20)


def test_a_row_that_two_branches_set_aside_counts_once(run):
    rows = wl.read(ROWS)
    # A session judges its rows only when the watermark passes them, so after a restart or in a later round.
    first = rows.window(wl.session("1h")).agg(n=pl.col("b").cast(int).sum()).select("n")
    second = rows.select(n=pl.col("a").cast(int))
    assert run(first.union(second), any_order=True).height == 21
    assert run.summary.set_aside == {"session_window failed on b": 20, "select failed on a": 20}
    assert run.summary.used == 20


def test_so_does_one_whose_copies_fail_after_a_union(run):
    rows = wl.read(ROWS)
    run(rows.union(rows.filter(pl.col("b").cast(int) > 0)).select(pl.col("a").cast(int)))
    assert run.summary.set_aside == {"filter failed on b": 20, "select failed on a": 20}


def branches():
    rows = wl.read(ROWS)
    steps = Job([(MemorySink(take=print), rows.select("a").select("a").union(rows.select("a"))._node)]).steps
    return RecentRejects(steps, None), *steps[1:4]


def test_rows_of_one_message_share_an_origin_and_are_still_told_apart():
    recent, first, after_it, beside = branches()
    counts = [
        recent.count(step, Rejects("bad", pl.DataFrame({ORDER: [7] * rows})))["bad"]
        for step, rows in [(first, 2), (after_it, 1), (beside, 4)]
    ]
    assert counts == [2, 1, 1]


def test_only_so_many_are_remembered():
    recent, step, *_ = branches()
    sizes = []
    for start in range(0, 400_000, 50_000):
        recent.count(step, Rejects("bad", pl.DataFrame({ORDER: pl.arange(start, start + 50_000, eager=True)})))
        recent.end_round()
        sizes.append(len(recent.snapshot()))
    assert sizes[-1] < 1.2 * sizes[2]
