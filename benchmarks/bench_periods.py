"""Users' own events: `periods` beside motion, what `agg=` adds to a step, and `sequence` beside `process`."""

import polars as pl
from measure import rate

import wakeline as wl

AGG = {"east": pl.sum("lon"), "north": pl.max("lat"), "middle": pl.mean("lat")}
"""They read no column that the step does not, so that decoding more of the file is not counted."""
WITHIN = 3600


def main(bench):
    # Values change slowly along a track, as a sensor's do.
    table = (
        pl.read_parquet(bench.positions)
        .rename({"mmsi": "id"})
        .sort("time")
        .with_columns(heat=pl.col("lat") % 1, engine_on=pl.col("lat") % 0.1 < 0.05)
    )
    table.write_parquet(source := bench.scratch / "sensors.parquet")

    def speed(step):
        return table.height / bench.seconds(lambda: step(wl.read(source).tracks()).collect())

    motion = speed(lambda tracks: tracks.motion())
    bench.compare("periods", speed(lambda tracks: tracks.periods("engine_on", "10min")), "motion", motion)
    steps = {
        "stops": lambda tracks, agg: tracks.stops("100m", "10min", agg=agg),
        "trips": lambda tracks, agg: tracks.trips("100m", "10min", agg=agg),
        "visits": lambda tracks, agg: tracks.visits(bench.zones, agg=agg),
        "voyages": lambda tracks, agg: tracks.voyages(bench.zones, agg=agg),
        "periods": lambda tracks, agg: tracks.periods("engine_on", "10min", agg=agg),
    }
    for name, step in steps.items():
        plain, with_three = (speed(lambda tracks, step=step, agg=agg: step(tracks, agg)) for agg in (None, AGG))
        bench.report(f"{name} with three aggregates", f"{rate(with_three)}; **{plain / with_three - 1:+.0%}** time")

    rows = wl.read(table.select("id", "time", "engine_on", "heat").head(1_000_000)).key_by("id")
    ours = rows.sequence(off=~pl.col("engine_on"), on=pl.col("engine_on"), within=f"{WITHIN}s")
    theirs = rows.process(off_then_on, schema={"id": table["id"].dtype, "duration_s": pl.Float64})
    assert ours.collect()["duration_s"].sort().equals(theirs.collect()["duration_s"].sort())
    count = min(table.height, 1_000_000)
    bench.compare("sequence", count / bench.seconds(ours.collect), "process", count / bench.once(theirs.collect))

    def smoothed(state, heat):
        return 0.9 * state + 0.1 * heat

    ours = rows.fold(smooth=wl.accumulate("heat", smoothed, initial=0.0))
    theirs = rows.fold(lambda state, row: smoothed(state, row["heat"]), initial=0.0)
    bench.compare(
        "accumulate", count / bench.seconds(ours.collect), "a Python fold", count / bench.once(theirs.collect)
    )


def off_then_on(row, context):
    starts = context.state.setdefault("starts", [])
    if not row["engine_on"]:
        starts.append(row["time"])
    elif starts:
        waits = [(row["time"] - start).total_seconds() for start in starts]
        starts.clear()
        yield from [{"id": row["id"], "duration_s": wait} for wait in waits if wait <= WITHIN][:1]
