"""The 27 BerlinMOD cases, each run alone from the Parquet file, beside the rates that MobilityFlink publishes."""

import time
from dataclasses import replace
from runpy import run_path

import polars as pl
import shapely
from measure import HERE

import wakeline as wl

berlinmod = run_path(str(HERE.parent / "examples" / "berlinmod.py"))

# Thousands of events a second: continuous, windowed and snapshot.
PUBLISHED = {
    "q1": (86, 167, 205),
    "q2": (201, 210, 219),
    "q3": (74, 86, 233),
    "q4": (66, 67, 67),
    "q5": (24, 226, 236),
    "q6": (91, 82, 98),
    "q7": (54, 43, 55),
    "q8": (75, 75, 233),
    "q9": (116, 234, 218),
}


def parameters_for(fixes):
    """The mean place of ships is on land, where most queries would find nothing. So centre on the nearest fix."""
    from_mean = wl.distance("lon", "lat", fixes["lon"].mean(), fixes["lat"].mean())
    lon, lat = fixes.select(pl.col("lon", "lat").get(from_mean.arg_min())).row(0)
    parameters = berlinmod["Parameters"].of(fixes.rename({"mmsi": "id"}), (lon, lat))
    west, _, east, _ = parameters.box.bounds
    return replace(parameters, road=shapely.LineString([(west, lat), (east, lat)]))


def timed(stream):
    started = time.perf_counter()
    rows = sum(batch.height for batch in stream)
    return time.perf_counter() - started, rows


def main(bench):
    fixes = pl.read_parquet(bench.positions)
    parameters = parameters_for(fixes)
    sample = fixes.filter(pl.col("mmsi").is_in([parameters.x, parameters.y]))
    for stream in berlinmod["cases"](wl.read(sample).tracks(), parameters_for(sample)).values():
        stream.collect()  # to compile and load the kernels

    bench.report(
        "BerlinMOD",
        f"Millions of fixes a second, for {fixes['mmsi'].n_unique():,} vessels, and the rows that result. In brackets, "
        "MobilityFlink's published rate, which is for five vehicles on other hardware, with its start-up",
    )
    tracks = wl.read(bench.positions).tracks()
    for query in berlinmod["QUERIES"]:
        cells = []
        forms = query(tracks, parameters)._asdict()
        for (form, stream), theirs in zip(forms.items(), PUBLISHED[query.__name__], strict=True):
            seconds, rows = timed(stream)
            cells.append(f"{form} **{fixes.height / seconds / 1e6:.3g}** ({theirs / 1000}), {rows:,} rows")
        bench.report(f"{query.__name__.upper()}. {query.__doc__.partition('?')[0]}?", "; ".join(cells))
