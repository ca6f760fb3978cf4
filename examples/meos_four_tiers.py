"""All four tiers in one job: which vehicles overlapped each query's box?

Run it on a file of positions in New York harbour: python meos_four_tiers.py harbour.parquet
"""

import sys

import polars as pl

import wakeline as wl

meos = wl.meos

REGIONS = {
    "upper bay": "SRID=4326;STBOX X((-74.08, 40.64), (-74.00, 40.70))",
    "east river": "SRID=4326;STBOX X((-74.00, 40.70), (-73.93, 40.78))",
}


def union(column):
    return wl.combine(column, lambda earlier, later: meos.union_stbox_stbox(earlier, later, False))


def overlapping(tracks, queries, regions=REGIONS):
    """`queries` has `query`, `region`, `time` and `area`, the text of an STBox."""
    # Stateless: each fix as a box, in the first region that holds it.
    inside = [
        pl.when(meos.overlaps_stbox_stbox(pl.col("box"), box)).then(pl.lit(name)) for name, box in regions.items()
    ]
    events = (
        tracks.select("id", "time", box=meos.tspatial_to_stbox(meos.instant(geodetic=False)))
        .with_columns(region=pl.coalesce(inside))
        .filter(pl.col("region").is_not_null())
    )
    # Bounded state: each vehicle's box so far.
    running = events.key_by("region", "id").fold(so_far=union("box"))
    # Windowed: that box, summed up every 30 seconds.
    summaries = running.key_by("region", "id").window(wl.tumbling("30s")).agg(extent=union("so_far"))
    # Cross-stream: each query beside its region's summaries from a minute either side.
    return (
        queries.with_columns(area=meos.stbox_in(pl.col("area")))
        .interval_join(summaries, on="region", before="1min", after="1min")
        .filter(meos.overlaps_stbox_stbox(pl.col("area"), pl.col("extent")))
        .select("query", "id", "time", "window_end")
    )


if __name__ == "__main__":
    tracks = wl.read(sys.argv[1]).tracks()
    midway = tracks.collect()["time"].median()
    ferry_lane = "SRID=4326;STBOX X((-74.05, 40.66), (-74.02, 40.68))"
    queries = pl.DataFrame({"query": ["ferry lane"], "region": ["upper bay"], "time": [midway], "area": [ferry_lane]})
    print(overlapping(tracks, wl.read(queries)).collect())
