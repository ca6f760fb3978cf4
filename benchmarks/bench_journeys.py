"""Stops beside fastmob; each per-object step beside MovingPandas; and stops on inputs of awkward shapes."""

import subprocess

import numpy as np
import polars as pl
from measure import HERE, rate

import wakeline as wl

STEPS = {
    "stops": lambda tracks: tracks.stops("100m", "10min"),
    "trips": lambda tracks: tracks.trips("100m", "10min"),
    "lines": lambda tracks: tracks.lines(),
    "gaps": lambda tracks: tracks.gaps(),
    "loitering": lambda tracks: tracks.loitering("2kn", "2h"),
    "resample": lambda tracks: tracks.resample("5min"),
    "simplify": lambda tracks: tracks.simplify("20m"),
    "smooth": lambda tracks: tracks.smooth(),
}
IN_MOVINGPANDAS = ("stops", "trips", "lines", "resample", "simplify", "smooth")


def main(bench):
    def speed(source, rows, step):
        return rows / bench.seconds(lambda: step(wl.read(source).tracks()).collect(), repeats=1)

    for name, step in STEPS.items():
        ours = speed(bench.positions, bench.fixes, step)
        if name in IN_MOVINGPANDAS:
            command = [bench.peers_python, HERE / "peers_movingpandas.py", name, bench.workload]
            bench.compare(name, ours, "MovingPandas", float(subprocess.check_output(command).splitlines()[-1]))
        else:
            bench.report(name, rate(ours))
    for name, rows, lasting in awkward():
        figure = speed(rows, rows.height, lambda tracks, lasting=lasting: tracks.stops("100m", lasting))
        bench.report(f"stops, {name}", rate(figure))


def awkward(count=4_000_000):
    """In the first three no stop ever starts, though nearly every fix looks as if one might."""
    random, n = np.random.default_rng(0), np.arange(count)

    def table(ids, seconds, east, north):
        times = pl.Series((1_700_000_000 + seconds) * 1_000_000).cast(pl.Datetime("us", "UTC"))
        return pl.DataFrame({"id": ids, "time": times, "lon": east / 111_319.49, "lat": north / 110_574.28})

    jitter = random.normal(0, 1, (2, count))
    yield "a fix a second, creeping, for 6 h", table(n * 0, n, n * 0.005, n * 0.0), "6h"
    yield (
        "a fix a second, swinging at anchor, for 6 h",
        table(n * 0, n, 51 * np.cos(n / 3e3), 51 * np.sin(n / 3e3)),
        "6h",
    )
    spikes = np.select([n % 20_000 == 0, n % 20_000 == 10_000], [101, -101], jitter[0])
    yield "a fix a second, with rare spikes, for 6 h", table(n * 0, n, spikes, jitter[1]), "6h"
    yield "a million objects", table(n % 1_000_000, n // 1_000_000 * 300, *(30 * jitter)), "10min"
