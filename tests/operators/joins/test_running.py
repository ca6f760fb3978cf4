"""Joins while they run: on live input, and what they hold and hand on meanwhile."""

import polars as pl
import pytest
from feeds import Posing
from harness import EPOCH

import wakeline as wl
from wakeline.connectors.memory import MemorySink
from wakeline.engines.local.engine import LocalRun
from wakeline.runtime.control import Control
from wakeline.runtime.settings import Settings

POINT = ("x", "y")


def reports(seconds, keys=5):
    """Each key stays at a place of its own."""
    frame = pl.DataFrame({"second": seconds}).with_row_index("n")
    key = pl.col("second") % keys
    return frame.with_columns(key=key, x=key * 10, y=0, time=pl.lit(EPOCH) + pl.duration(seconds="second"))


def live(rows):
    return wl.read(Posing(rows=rows, each=50, lateness="5s"))


def rounds(stream, take=lambda batch: None, **options):
    """Run a job, and yield it after each round."""
    with LocalRun([(MemorySink(take=take), stream._node)], None, Settings(**options), Control()) as job:
        while not job.over:
            job.round()
            yield job
        job.end()


def rows_in_state(job):
    return sum(table.height for tables in job.rounds.snapshot().values() for table in tables.values())


CROWD = reports([0] * 500)
JOINS = {
    "interval": lambda left, right: left.interval_join(right, "key", 2, 2),
    "window": lambda left, right: left.window_join(right, "5s", "key"),
    "as-of": lambda left, right: left.asof_join(right, "key"),
    "spatial": lambda left, right: left.spatial_join(right, POINT, before=2, after=2),
}
each_join = pytest.mark.parametrize("join", JOINS.values(), ids=JOINS)


@each_join
def test_late_rows_are_set_aside_and_the_others_join(run, join):
    left, right = reports([*range(200), 3, *range(200, 220)]), reports(range(220))
    found = run(join(live(left), wl.read(right)), any_order=True)
    assert sorted(found.select("second", "second_right").rows()) == [(second, second) for second in range(220)]
    assert run.summary.set_aside == {"late": 1}


@each_join
def test_state_is_released_as_the_watermark_passes(join):
    left, right = (wl.read(reports(range(2400))) for _ in range(2))
    held = [rows_in_state(job) for job in rounds(join(left, right), batch_rows=200)]
    assert len(held) > 10
    assert max(held) < 500
    assert held[-1] < 10


@pytest.mark.parametrize("join", [JOINS[name] for name in ("interval", "window", "as-of")])
def test_released_rows_leave_memory_too(join):
    stream = wl.read(reports(range(4000)))
    for job in rounds(join(stream, stream), batch_rows=200, parallelism=1):
        declared = job.rounds.tasks[1][0].opened[1].declared.values()
        assert max(len(state.stores["row"]) for state, _ in declared if hasattr(state, "stores")) < 1500


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("table_first", [True, False])
def test_a_live_input_meets_a_finite_one_as_it_comes(run, timed, table_first):
    feed = reports(range(400)) if timed else reports(range(400)).drop("time")
    sides = [live(feed), wl.read(pl.DataFrame({"place": ["dock"], "x": 20, "y": 0, "time": EPOCH}))]
    left, right = sides[::-1] if table_first else sides
    joined = left.spatial_join(right, POINT)
    assert sorted(run(joined, any_order=True)["second"]) == list(range(2, 400, 5))
    batches = []
    progress = [(len(batches), rows_in_state(job)) for job in rounds(joined, batches.append)]
    assert any(written and held < 10 for written, held in progress[:-1])


def test_two_live_inputs_need_a_time_bound():
    with pytest.raises(wl.WakelineError, match="need a time bound"):
        live(reports([0])).spatial_join(live(reports([0])), POINT)


def test_a_lookup_keeps_late_rows_and_their_mark(run):
    named = live(reports([*range(200), 3])).lookup(pl.DataFrame({"key": [3], "name": ["three"]}), "key", how="inner")
    assert run(named, any_order=True).height == 41
    assert run(named.window("1h").agg(pl.len()))["len"].to_list() == [40]


@pytest.mark.parametrize(
    "join", [JOINS["interval"], JOINS["window"], JOINS["spatial"], lambda left, _: left.lookup(CROWD, "key")]
)
def test_a_hot_key_is_handed_on_in_pieces(join):
    sizes = []

    class Measure(wl.Operator):
        def bind(self, schemas):
            return schemas[0]

        def process(self, port, batch):
            sizes.append(batch.height)
            return ()

    join(wl.read(CROWD), wl.read(CROWD)).apply(Measure()).collect()
    assert sum(sizes) == CROWD.height**2
    assert max(sizes) < 70_000


class BuildAndProbe(wl.Operator):
    """Notes what it is told, in order."""

    def __init__(self, told):
        self.told = told

    def routing(self):
        return wl.ByKey(), wl.ByKey()

    def bind(self, schemas):
        return pl.Schema({"port": pl.Int64})

    def process(self, port, batch):
        self.told.append(("rows", port))

    def input_ended(self, port):
        self.told.append(("ended", port))
        yield pl.DataFrame({"port": [port]})


def test_an_operator_is_told_once_when_each_input_has_ended():
    told = []
    stream = wl.read(reports(range(400))).apply(BuildAndProbe(told), wl.read(reports(range(20))))
    assert stream.collect(batch_rows=20)["port"].to_list() == [1, 0]
    after = told[told.index(("ended", 1)) + 1 :]
    assert set(after[:-1]) == {("rows", 0)} and after[-1] == ("ended", 0)


@pytest.mark.parametrize(
    "join",
    [
        lambda left, right: left.interval_join(right, "key", "1d", "1d"),
        lambda left, right: left.spatial_join(right, POINT, before="1d", after="1d"),
        lambda left, right: left.spatial_join(right, POINT),
    ],
    ids=["interval", "spatial in time", "spatial"],
)
def test_a_join_holds_no_rows_for_a_side_that_has_ended(join):
    batches, stream = [], join(wl.read(reports(range(2000))), wl.read(reports(range(5))))
    for job in rounds(stream, batches.append, batch_rows=100):
        (step,) = (step for step in job.job.steps if step.operator and step.operator.kind.endswith("join"))
        assert sum(table.height for table in job.rounds.snapshot()[step.number].values()) < 400
    assert sorted(pl.concat(batches).select("second", "second_right").rows()) == [(n, n % 5) for n in range(2000)]
