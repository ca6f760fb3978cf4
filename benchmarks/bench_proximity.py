"""Encounters beside a k-d tree that samples once a minute, in crowds, and the other operators on pairs."""

import numpy as np
import polars as pl
from measure import rate

import wakeline as wl


def crowd(objects, width_m, step_m, reports, interval_s):
    """Objects that walk at random in a square, and report at times of their own."""
    random = np.random.default_rng(1)
    metres = random.uniform(0, width_m, (2, 1, objects)) + random.normal(0, step_m, (2, reports, objects)).cumsum(
        axis=1
    )
    seconds = (np.arange(reports)[:, None] + random.random(objects)) * interval_s
    columns = {
        "id": np.tile(np.arange(objects), reports),
        "time": (1.7e15 + seconds.ravel() * 1e6).astype("datetime64[us]"),
        "lon": 4 + metres[0].ravel() / 68_700,
        "lat": 52 + metres[1].ravel() / 111_300,
    }
    return pl.DataFrame(columns).sort("time")


def main(bench):
    tracks = wl.read(bench.positions).tracks()
    others = {
        "encounters within 500 m, slower than 2 kn, outside the zones": tracks.encounters(
            "500m", slower_than="2kn", outside=bench.zones
        ),
        "snapshot every 10 min": tracks.snapshot("10min"),
        "each vessel's 3 nearest, per 10 min": tracks.nearest(3, window="10min"),
        "the 10 closest pairs, per 10 s": tracks.nearest(10, window="10s", pairs=True),
        "approaches within 100 m, every minute": tracks.approaches("100m"),
    }
    for what, stream in others.items():
        bench.report(what, rate(bench.fixes / bench.seconds(stream.collect, repeats=1)))

    crowds = {
        "5,000 vessels in a harbour 5 km wide for an hour, within 500 m": (crowd(5000, 5000, 10, 60, 60), "500m"),
        "50,000 people in 1 km² for a minute, within 2 m": (crowd(50_000, 1000, 1, 60, 1), "2m"),
        "10,000 aircraft over 2,000 km for an hour, within 5 nmi": (crowd(10_000, 2e6, 1000, 360, 10), "5nmi"),
    }
    for what, (rows, within) in crowds.items():
        source, result = bench.scratch / "crowd.parquet", bench.scratch / "met.parquet"
        rows.write_parquet(source)
        seconds, memory = bench.command("encounters", source, "--within", within, "-o", result)
        found = pl.scan_parquet(result).select(pl.len()).collect().item()
        bench.report(what, f"{rows.height:,} fixes, {found:,} encounters: {seconds:.1f} s, {memory / 1e9:.2f} GB")
