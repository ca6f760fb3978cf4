"""The main jobs on inputs that nobody tuned them to, and through each interface."""

import json

import numpy as np
import polars as pl
import shapely
from measure import rate

import wakeline as wl

ROWS = 2_000_000
START = pl.datetime(2024, 6, 1, time_zone="UTC")


def wandering(objects, seconds, spread, lon=-74.0, lat=40.6):
    """Objects that report every so many seconds, at a few knots, scattered over so many degrees."""
    random, reports = np.random.default_rng(1), ROWS // objects
    steps = random.normal(0, 1e-5 * seconds**0.5 * 5, (2, reports, objects)).cumsum(1)
    places = steps + random.uniform(-spread / 2, spread / 2, (2, 1, objects))
    table = {
        "mmsi": np.tile(np.arange(objects), reports),
        "lon": lon + places[0].ravel(),
        "lat": lat + places[1].ravel(),
    }
    return pl.DataFrame(table).with_columns(
        time=START + pl.duration(microseconds=pl.int_range(pl.len()) * seconds * 10**6 // objects)
    )


def inputs(bench):
    day = pl.read_parquet(bench.positions).head(ROWS)
    extra = {f"extra_{n}": pl.col("lat") + n if n % 2 else (pl.col("mmsi") % 97).cast(pl.String) for n in range(20)}
    yield "the workload", day
    yield "text ids", day.with_columns(pl.format("vessel-{}", "mmsi").alias("mmsi"))
    yield "twenty extra columns", day.with_columns(**extra)
    yield "CSV", day
    yield "shuffled", day.sample(fraction=1, shuffle=True, seed=1)
    yield "one object", wandering(1, 1, 0)
    yield "a million objects", wandering(1_000_000, 60, 90, lat=0)
    yield (
        "one id shared by a thousand",
        day.with_columns(mmsi=pl.when(pl.col("mmsi") < 10**9).then(0).otherwise("mmsi")),
    )
    yield "one-second reports", wandering(2000, 1, 2)
    yield "a crowded harbour", wandering(2000, 60, 0.2)


def main(bench):
    jobs = {
        "motion": lambda tracks: tracks.motion(),
        "geofence": lambda tracks: tracks.geofence(bench.zones),
        "visits": lambda tracks: tracks.visits(bench.zones),
        "stops": lambda tracks: tracks.stops("100m", "10min"),
        "encounters": lambda tracks: tracks.encounters("500m"),
        "windows": lambda tracks: tracks.key_by("id").window(wl.tumbling("10min")).agg(pl.mean("lat")),
    }
    for job in jobs.values():
        job(wl.read(pl.read_parquet(bench.positions, n_rows=50_000)).tracks()).collect()
    bench.report("millions of fixes a second, 2 M fixes", " · ".join(jobs))
    for name, table in inputs(bench):
        file = bench.scratch / ("input.csv" if name == "CSV" else "input.parquet")
        getattr(table, f"write_{file.suffix[1:]}")(file)
        rates = (table.height / bench.once(job(wl.read(file).tracks()).collect) / 1e6 for job in jobs.values())
        bench.report(name, " · ".join(f"{each:.1f}" for each in rates))
    huge = shapely.segmentize(shapely.Point(-80, 35).buffer(12), 0.0025)
    seconds = bench.once(wl.read(bench.positions).tracks().geofence(huge).collect)
    bench.report("geofence, one zone 2,600 km across, of 30,000 vertices", rate(bench.fixes / seconds))
    interfaces(bench)


def interfaces(bench):
    pl.read_parquet(bench.positions, n_rows=1000).write_parquet(small := bench.scratch / "small.parquet")
    out, job = bench.scratch / "out.parquet", bench.scratch / "job.yaml"
    for name, file in {"1,000 fixes": small, "the workload": bench.positions}.items():
        stream = {"from": "ais", "steps": ["tracks", {"geofence": str(bench.zones)}], "to": str(out)}
        job.write_text(json.dumps({"sources": {"ais": str(file)}, "streams": {"crossings": stream}}))
        seconds = {
            "Python, once imported": bench.seconds(
                lambda file=file: wl.read(file).tracks().geofence(bench.zones).write(out)
            ),
            "command": bench.command("geofence", file, "--zones", bench.zones, "-o", out)[0],
            "job file": bench.command("run", job)[0],
        }
        bench.report(f"geofence of {name} to a file", "; ".join(f"{way} {each:.2f} s" for way, each in seconds.items()))
