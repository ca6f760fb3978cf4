"""Keyed windows beside Bytewax and Polars' batch `group_by_dynamic`, and how evenly skewed keys are shared.

Each tool counts a vessel's fixes in a window, and takes their mean longitude and highest latitude. The clock
runs from opening the Parquet file to holding the result, but Bytewax is spared the reading. Run by the peers'
interpreter, this file times it.
"""

import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

AGGREGATES = [pl.len(), pl.col("lon").mean(), pl.col("lat").max()]
SHAPES = {"tumbling 10 min": (600, 600), "sliding 1 h by 10 min": (3600, 600)}
BYTEWAX_VESSELS = 500


def main(bench):
    import wakeline as wl

    def keyed(shape, *aggregates):
        return wl.read(bench.positions).key_by("mmsi").window(shape).agg(*aggregates or AGGREGATES).collect

    for name, (size, every) in SHAPES.items():
        ours = bench.fixes / bench.seconds(keyed(wl.sliding(size, every)))
        polars = bench.seconds(lambda size=size, every=every: with_polars(bench.positions, size, every))
        bench.compare(f"keyed windows, {name}", ours, "Polars (batch)", bench.fixes / polars)
        command = [bench.peers_python, __file__, bench.positions, str(size), str(every)]
        bench.compare(f"keyed windows, {name}", ours, "Bytewax", float(subprocess.check_output(command)))

    steps = {
        every: bench.seconds(wl.read(bench.positions).window(wl.sliding("1h", every)).agg(*AGGREGATES).collect)
        for every in ("1h", "3.6s")
    }
    bench.report(
        "a window of 1,000 steps, against one of a single step", f"{steps['3.6s'] / steps['1h']:.2g}× the time"
    )
    bench.report("busiest of 8 tasks, Zipf keys (exponent 1.2; an even share is 12.5%)", busiest_shares(bench))


def with_polars(path, size, every):
    windows = {"every": f"{every}s", "period": f"{size}s", "offset": f"{every - size}s"}
    return pl.read_parquet(path).group_by_dynamic("time", group_by="mmsi", **windows).agg(AGGREGATES)


def busiest_shares(bench):
    """The share of rows that reach the busiest task of the first aggregating step, counted there in a real run."""
    import wakeline as wl
    from wakeline.connectors.memory import MemorySink
    from wakeline.engines.local.engine import LocalRun
    from wakeline.runtime.control import Control
    from wakeline.runtime.settings import Settings

    rows = pl.read_parquet(bench.positions).with_columns(key=np.random.default_rng(1).zipf(1.2, bench.fixes))
    shares = []
    for spread in (False, True):
        counts = wl.read(rows).key_by("key", spread=spread).window("10min").agg(pl.len())
        with LocalRun([(MemorySink(take=len), counts._node)], None, Settings(parallelism=8), Control()) as run:
            while not run.over:
                run.round()
            step = next(step.number for step in run.job.steps if step.name.startswith(("partial", "window")))
            loads = [task.rows_in[step] for task in run.rounds.tasks[step]]
            run.end()
        shares.append(max(loads) / sum(loads))
    return f"{shares[0]:.1%} by key; **{shares[1]:.1%}** with `spread`"


def bytewax_rate(path, size, every):
    """It would take minutes on all vessels, so it gets the first few."""
    import bytewax.operators as op
    from bytewax.dataflow import Dataflow
    from bytewax.operators.windowing import EventClock, SlidingWindower, fold_window
    from bytewax.testing import TestingSink, TestingSource, run_main

    def add(so_far, row):
        return so_far[0] + 1, so_far[1] + row[2], max(so_far[2], row[3])

    def merge(a, b):
        return a[0] + b[0], a[1] + b[1], max(a[2], b[2])

    everything = pl.read_parquet(path)
    fixes = everything.filter(pl.col("mmsi").is_in(everything["mmsi"].unique().sort()[:BYTEWAX_VESSELS].implode()))
    started, results, flow = time.perf_counter(), [], Dataflow("windows")
    rows = op.input("in", flow, TestingSource(fixes.iter_rows(), batch_size=10_000))
    clock = EventClock(lambda row: row[1].astimezone(UTC), wait_for_system_duration=timedelta(minutes=1))
    windower = SlidingWindower(timedelta(seconds=size), timedelta(seconds=every), datetime(2020, 1, 1, tzinfo=UTC))
    by_vessel = op.key_on("key", rows, lambda row: str(row[0]))
    windows = fold_window("fold", by_vessel, clock, windower, lambda: (0, 0.0, -90.0), add, merge, ordered=False)
    op.output("out", windows.down, TestingSink(results))
    run_main(flow)
    seconds = time.perf_counter() - started
    assert sum(value[0] for _, (_, value) in results) == fixes.height * size // every
    return fixes.height / seconds


if __name__ == "__main__":
    print(bytewax_rate(sys.argv[1], *map(int, sys.argv[2:])))
