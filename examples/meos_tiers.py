"""One small job for each of MEOS's tiers. Run it on a file of positions: python meos_tiers.py harbour.parquet"""

import sys

import polars as pl

import wakeline as wl

meos = wl.meos


def stateless(texts, query):
    """Parse TBox text, keep the boxes that overlap a query box, and write them as hex WKB."""
    return (
        texts.with_columns(box=meos.tbox_in(pl.col("text")))
        .filter(meos.overlaps_tbox_tbox(pl.col("box"), query))
        .select(hex=meos.tbox_as_hexwkb(pl.col("box"), 0))
    )


def bounded_state(tracks):
    """Each vehicle's box so far. At its first fix there is no earlier box, and it is that of the fix."""
    boxes = meos.tspatial_to_stbox(meos.instant(geodetic=False))
    extent = wl.combine(boxes, lambda earlier, later: meos.union_stbox_stbox(earlier, later, False))
    return tracks.select("id", "time", "lon", "lat").key_by("id").fold(extent=extent)


def windowed(tracks):
    """The length of each vehicle's fixes in each window, and its time-weighted mean latitude."""
    return (
        tracks.key_by("id", "track")
        .window(wl.tumbling("10min"))
        .agg(trip=meos.sequence())
        .with_columns(
            length_m=meos.tpoint_length(pl.col("trip")),
            mean_lat=meos.tnumber_twavg(meos.tpoint_get_y(pl.col("trip"))),
        )
    )


def cross_stream(tracks, within_m=100):
    """The pairs that came close in a window, and how close."""
    trips = tracks.trajectories("10min")
    a, b = pl.col("trajectory"), pl.col("trajectory_right")
    return (
        trips.interval_join(trips)
        .filter(pl.col("id") < pl.col("id_right"))
        .filter(meos.edwithin_tgeo_tgeo(a, b, within_m))
        .select("id", "id_right", "window_start", closest_m=meos.nad_tgeo_tgeo(a, b))
    )


def sequence_only(tracks):
    """A sequence from a finished window's instants, here with steps in place of straight lines."""
    steps = meos.tsequence_make(meos.instant().implode(), True, True, "step", False)
    return tracks.key_by("id", "track").window(wl.tumbling("10min")).agg(steps=meos.tspatial_as_text(steps, 5))


if __name__ == "__main__":
    texts = wl.read(pl.DataFrame({"text": ["TBOXFLOAT X([1, 2])", "TBOXFLOAT X([5, 6])"]}))
    print(stateless(texts, "TBOXFLOAT X([0, 3])").collect())
    for job in (bounded_state, windowed, cross_stream, sequence_only):
        print(job(wl.read(sys.argv[1]).tracks()).collect())
