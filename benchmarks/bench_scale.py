"""How the main jobs start, and how they grow: ten days, shuffled input, and checkpoints of many objects."""

import os
import sys
import time

import numpy as np
import polars as pl

import wakeline as wl
from wakeline.demo import HARBOUR, ZONES


def main(bench):
    start_up(bench)
    ten_days(bench)
    checkpoints(bench)


def start_up(bench):
    def best(*arguments):
        return min(bench.command(*arguments)[0] for _ in range(bench.repeats + 1))

    small = ["geofence", HARBOUR, "--zones", ZONES, "-o", bench.scratch / "small.csv"]
    bench.report("`wakeline --help`", f"{best('--help'):.2f} s")
    bench.report("geofence of the demo's 32,073 fixes, the whole command", f"{best(*small):.2f} s")
    for name, arguments in {"that command": small, "`wakeline demo`": ["demo"]}.items():
        cold = os.environ | {"NUMBA_CACHE_DIR": str(bench.scratch / arguments[0])}
        bench.report(f"{name}, the first time, compiling", f"{bench.command(*arguments, env=cold)[0]:.0f} s")


def ten_days(bench):
    day = pl.read_parquet(bench.positions)
    for order in ("in order", "shuffled"):
        figures = []
        for days in (1, 10):
            rows = pl.concat(day.with_columns(pl.col("time") + pl.duration(days=n)) for n in range(days))
            rows = rows.sample(fraction=1, shuffle=True, seed=1) if order == "shuffled" else rows
            rows.write_parquet(file := bench.scratch / "days.parquet")
            del rows
            figures.append(whole_job(bench, file))
        (one, _), (ten, peak) = figures
        figure = f"{ten:.1f} s, {ten / one:.1f}× one day's; {peak / 1e9:.2f} GB at most"
        bench.report(f"geofence of ten days in one file, {order}", figure)


def whole_job(bench, file):
    """The job's own seconds, without imports, and the peak memory of the process that ran it."""
    program = (
        "import sys, wakeline as wl; from wakeline.demo import HARBOUR\n"
        "file, zones, out, log = sys.argv[1:]\n"
        "wl.read(HARBOUR).tracks().geofence(zones).write(out)\n"
        "open(log, 'w').write(str(wl.read(file).tracks().geofence(zones).write(out).seconds))"
    )
    log = bench.scratch / "seconds"
    _, peak = bench.process(sys.executable, "-c", program, file, bench.zones, bench.scratch / "out.parquet", log)
    return float(log.read_text()), peak


def checkpoints(bench, objects=100_000, reports=500):
    random = np.random.default_rng(1)
    places = pl.read_parquet(bench.positions).sample(objects, seed=1)
    lon, lat = (
        places[axis].to_numpy() + random.normal(0, 2e-4, (reports, objects)).cumsum(0) for axis in ("lon", "lat")
    )
    times = 1_600_000_000_000_000 + np.arange(objects * reports) * 100
    table = pl.DataFrame(
        {"id": np.tile(np.arange(objects), reports), "time": times, "lon": lon.ravel(), "lat": lat.ravel()}
    )
    table.cast({"time": pl.Datetime("us", "UTC")}).write_parquet(file := bench.scratch / "objects.parquet")
    del table, lon, lat, times
    job = wl.read(file).tracks().geofence(bench.zones)

    def run(checkpointed):
        folder = bench.scratch / str(time.monotonic_ns())
        job.write(f"{folder}/out/", checkpoints=folder / "state" if checkpointed else None, checkpoint_every="1s")

    plain, saving = (bench.seconds(lambda each=each: run(each)) for each in (False, True))
    bench.report("a checkpoint each second, geofence of 100,000 objects", f"{saving / plain - 1:+.1%} on {plain:.1f} s")
