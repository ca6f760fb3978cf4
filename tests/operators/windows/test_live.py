import random
from itertools import islice

import polars as pl
import pytest
from feeds import Posing
from harness import seconds
from window_answers import COMBINABLE, FEW, FROM_ROWS, aggregated, assert_same, at, by_time, in_sliding_windows, table

import wakeline as wl
from wakeline.connectors.memory import MemorySink
from wakeline.engines.local.engine import LocalRun
from wakeline.runtime.control import Control
from wakeline.runtime.settings import Settings

COMMUTING = {name: COMBINABLE[name] for name in ("n", "spread")}


def feed(rows, **options):
    return wl.read(Posing(rows=rows, **{"lateness": 0, **options}))


@pytest.mark.parametrize("each", [120, 7, 1])
def test_the_answer_does_not_depend_on_replay_speed(run, each):
    assert run(feed(at(*range(0, 120, 4)), each=each).window("60s").agg(pl.len()))["len"].to_list() == [15, 15]
    assert run.summary.set_aside == {}


def test_a_quiet_key_and_an_empty_split_do_not_hold_a_window_back():
    rows = at(10, 20, 130, id=["A", "A", "B"])
    splits = [Posing(rows=each, ends=False, lateness=0, idle="50ms") for each in (rows, rows.clear())]
    (first,) = islice(wl.read(splits).key_by("id").window("60s").agg(pl.len()), 1)
    assert first.select("id", "len").rows() == [("A", 2)]


def test_a_split_with_unread_rows_is_waited_for(run):
    busy, slow = at(10, 20, 130, id=["A", "A", "B"]), at(*[1] * 40, 30, id=["D"] * 40 + ["C"])
    splits = [
        Posing(rows=busy, each=3, lateness=0, idle="1us"),
        Posing(rows=slow, lateness=0, idle="1us", backlog=True),
    ]
    assert run(wl.read(splits).window("60s").agg(pl.len()))["len"].to_list() == [43, 1]


@pytest.mark.parametrize("shape", [wl.tumbling(10), wl.session(5), wl.by_count(3)])
def test_late_rows_are_set_aside(run, shape):
    found = run(feed(at(0, 1, 20, 2, 21, id=["a"] * 5)).key_by("id").window(shape).agg(pl.len()))
    assert (found["len"].sum(), run.summary.set_aside) == (4, {"late": 1})


def rounds(stream, checkpoints=None, parallelism=1):
    batches = []
    settings = Settings(parallelism=parallelism, checkpoints=checkpoints, batch_rows=1)
    return batches, LocalRun([(MemorySink(take=batches.append), stream._node)], None, settings, Control())


def test_a_late_row_revises_its_window_until_the_time_is_up(monkeypatch):
    # Rows that share a round share a revision, so give each its own.
    monkeypatch.setattr("wakeline.engines.local.intake._portion", lambda feed: 1)
    rows = at(1, 12, 2, 13, 3, 45, 4, 46, id=["a"] * 8)
    batches, job = rounds(feed(rows).key_by("id").window("10s", revise_for="30s").agg(pl.len()))
    with job:
        while not job.over:
            job.round()
        summary = job.end()
    found = pl.concat(batches)
    assert list(zip(seconds(found["window_start"]), found["revision"], found["len"], strict=True)) == [
        (0, 0, 1),
        (0, 1, 2),
        (0, 2, 3),
        (10, 0, 2),
        (40, 0, 2),
    ]
    assert summary.set_aside == {"late": 1}


@pytest.mark.parametrize(
    ("size", "every", "aggregates"), [(20, 20, FEW), (25, 7, FROM_ROWS), (25, 7, FEW), (60, 1, COMMUTING)]
)
def test_final_revisions_are_the_answer_for_all_rows_across_restarts(tmp_path, size, every, aggregates):
    draw, found = random.Random(size), []
    rows = by_time(table(size, rows=60)).with_row_index()
    rows = rows[sorted(range(60), key=lambda place: place + draw.choice([0, 0, 0, 20]))].drop("index")
    revised = (
        feed(rows, each=4, id="k").key_by("key").window(wl.sliding(size, every), revise_for="1h").agg(**aggregates)
    )
    for parallelism, until in [(2, 35), (3, 99)]:
        batches, job = rounds(revised, tmp_path, parallelism)
        with job:
            while not job.over and job.summary.read < until:
                job.round()
            job.end() if job.over else job.checkpoint()
        found += batches
    found = pl.concat(found)
    assert found["revision"].max() > 0
    assert found.select((pl.col("revision").diff().over("key", "window_start") == 1).all()).item()
    assert_same(wl.final_revisions(found), aggregated(in_sliding_windows(rows, size, every), aggregates))


def test_running_state_uses_a_late_row_and_needs_no_event_time(run):
    assert run(feed(at(0, 20, 2, 21, id=["a"] * 4)).key_by().agg(pl.len())).item() == 4
    words = feed(pl.DataFrame({"word": ["a", "a"]}), each=2, ends=False).key_by("word").fold(pl.len())
    assert next(iter(words))["len"].to_list() == [1, 2]


def test_a_late_row_does_not_make_a_key_look_silent():
    counts = feed(at(0, 5, 10, 15, 20, 1, 25, 30, id=["a"] * 8), each=5).key_by("id").fold(pl.len(), forget_after=6)
    batches, job = rounds(counts)
    with job:
        while not job.over:
            job.round()
        job.end()
    assert pl.concat(batches)["len"].to_list() == list(range(1, 9))


def test_without_late_rows_each_window_has_just_its_first_revision(run):
    rows = by_time(table(3, rows=40))
    found = run(
        feed(rows, each=5).key_by("key").window(wl.sliding(20, 10), revise_for="1min").agg(**FEW),
        close=True,
        any_order=True,
    )
    assert (found["revision"] == 0).all()
    assert_same(found.drop("revision"), aggregated(in_sliding_windows(rows, 20, 10), FEW))
