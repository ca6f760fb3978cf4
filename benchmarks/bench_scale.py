"""How the main jobs start, and how they grow: ten days, shuffled input, and checkpoints of many objects."""

import os
import sys
import time

import numpy as np
import polars as pl
from measure import best_and_median

import wakeline as wl
from wakeline.demo import HARBOUR, ZONES


def main(bench):
    start_up(bench)
    first_run(bench)
    ten_days(bench)
    checkpoints(bench)


def start_up(bench):
    pl.read_parquet(HARBOUR, n_rows=1000).write_csv(few := bench.scratch / "few.csv")
    commands = {
        "`wakeline --help`": ["--help"],
        "motion of 1,000 fixes, the whole command": ["motion", few, "-o", bench.scratch / "out.csv"],
        "geofence of 1,000 fixes, the whole command": _geofence(bench, few),
        "geofence of the demo's 32,073 fixes, the whole command": _geofence(bench, HARBOUR),
    }
    imports, *series = bench.in_turns(
        lambda: bench.process(sys.executable, "-c", "import polars, numba")[0],
        *(lambda arguments=arguments: bench.command(*arguments)[0] for arguments in commands.values()),
    )
    for name, seconds in zip(commands, series, strict=True):
        bench.report_times(name, seconds, "importing Polars and Numba", imports)


def first_run(bench):
    """Each starts with no compiled kernel."""
    for name, arguments in {
        "geofence of the demo's fixes": _geofence(bench, HARBOUR),
        "`wakeline demo`": ["demo"],
    }.items():
        folders = (bench.scratch / f"{arguments[0]}-{number}" for number in range(bench.repeats))
        seconds = [bench.command(*arguments, env=os.environ | {"NUMBA_CACHE_DIR": str(each)})[0] for each in folders]
        bench.report(f"{name}, the first time, compiling", best_and_median(seconds))


def _geofence(bench, file):
    return ["geofence", file, "--zones", ZONES, "-o", bench.scratch / "out.csv"]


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
