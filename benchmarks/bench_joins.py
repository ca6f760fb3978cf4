"""The spatial join beside Shapely's STRtree and DuckDB, and the keyed joins beside Polars.

Run as a script, this file times one peer's rectangle join, so that it can be given the peers' interpreter.
"""

import subprocess
import sys
import time

import numpy as np
import polars as pl

BOX = ("x1", "y1", "x2", "y2")
RECTANGLES = 1_000_000


def rectangles(seed, crowded):
    """Even, or in 50 crowds of very different sizes. Either way a rectangle meets a few others."""
    random, places = np.random.default_rng(seed), np.random.default_rng(0)
    corners, scale = random.uniform(0, 1000, (2, RECTANGLES)), 2
    if crowded:
        crowd = random.integers(50, size=RECTANGLES)
        spread = np.geomspace(0.01, 30, 50)[crowd]
        corners = places.uniform(0, 1000, (2, 50))[:, crowd] + random.normal(0, spread, (2, RECTANGLES))
        scale = spread / 30
    sizes = random.uniform(0, scale, (2, RECTANGLES))
    return pl.DataFrame({"id": np.arange(RECTANGLES), **dict(zip(BOX, [*corners, *(corners + sizes)], strict=True))})


def with_shapely(left, right):
    import shapely

    shapes = [shapely.box(*side.select(BOX).to_numpy().T) for side in (left, right)]

    def join():
        # Making the geometries is not timed, and for rectangles the tree's own test needs no predicate.
        ours, theirs = shapely.STRtree(shapes[1]).query(shapes[0])
        return left[ours].hstack(right[theirs].select(pl.all().name.suffix("_right")))

    return join


def with_duckdb(left, right):
    import duckdb
    from duckdb_extensions import import_extension

    import_extension("spatial")
    duckdb.sql("load spatial")
    for name, side in {"a": left, "b": right}.items():
        duckdb.register("side", side)
        duckdb.sql(f"create table {name} as select *, st_makeenvelope(x1, y1, x2, y2) as shape from side")
    query = "select a.* exclude shape, b.* exclude shape from a join b on st_intersects_extent(a.shape, b.shape)"
    return lambda: duckdb.sql(query).pl()


PEERS = {"Shapely": with_shapely, "DuckDB": with_duckdb}


def time_peer(name, crowded, repeats):
    join, times = PEERS[name](rectangles(1, crowded), rectangles(2, crowded)), []
    for _ in range(repeats):
        started = time.perf_counter()
        pairs = join().height
        times.append(time.perf_counter() - started)
    print(min(times), pairs)


def spatial(bench, crowded):
    import wakeline as wl

    left, right = rectangles(1, crowded), rectangles(2, crowded)
    join = wl.read(left).spatial_join(wl.read(right), box=BOX)
    pairs, seconds = join.collect().height, bench.seconds(join.collect)
    what = f"1 M × 1 M rectangles, {'crowded' if crowded else 'even'}"
    for name in PEERS:
        command = [bench.peers_python, __file__, name, str(int(crowded)), str(bench.repeats)]
        theirs, their_pairs = map(float, subprocess.check_output(command, text=True).split()[-2:])
        if their_pairs != pairs:
            raise RuntimeError(f"{what}: {pairs:,} pairs, but {name} found {their_pairs:,.0f}")
        bench.compare(f"{what} ({pairs / 1e6:.1f} M pairs)", 2 * RECTANGLES / seconds, name, 2 * RECTANGLES / theirs)
    quarter = (left.estimated_size() + right.estimated_size()) // 4
    spilling = bench.seconds(lambda: join.collect(memory=quarter))
    bench.report(
        f"{what}, `memory` a quarter of the input", f"{spilling:.2f} s; {spilling / seconds:.2f}× its own time"
    )


def keyed(bench):
    import wakeline as wl

    fixes = pl.read_parquet(bench.positions, columns=["mmsi", "time", "lon", "lat"]).sort("time")
    left, right = fixes[::2], fixes[1::2]
    ours, theirs = wl.read(left), wl.read(right)
    window = pl.col("time").dt.truncate("5m").alias("window")
    names = fixes.select(pl.col("mmsi").unique()).with_columns(name=pl.format("vessel {}", "mmsi"))
    jobs = {
        "as-of join": (
            ours.asof_join(theirs, "mmsi"),
            lambda: left.join_asof(right, on="time", by="mmsi", check_sortedness=False),
        ),
        "window join": (
            ours.window_join(theirs, "5min", "mmsi"),
            lambda: left.with_columns(window).join(right.with_columns(window), on=["mmsi", "window"]),
        ),
        "lookup": (wl.read(fixes).lookup(names, "mmsi"), lambda: fixes.join(names, on="mmsi", how="left")),
    }
    for what, (stream, batch) in jobs.items():
        bench.compare(
            what, len(fixes) / bench.seconds(stream.collect), "Polars in batch", len(fixes) / bench.seconds(batch)
        )
    seconds = bench.seconds(ours.interval_join(theirs, "mmsi", "2min", "2min").collect)
    bench.report("interval join", f"{len(fixes) / seconds / 1e6:.3g} M/s")


def main(bench):
    spatial(bench, crowded=False)
    spatial(bench, crowded=True)
    keyed(bench)


if __name__ == "__main__":
    time_peer(sys.argv[1], *map(int, sys.argv[2:]))
