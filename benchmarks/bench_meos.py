"""Each of MEOS's tiers beside the same work with PyMEOS objects, and memory over ten million calls."""

import os
import time
from pathlib import Path

import polars as pl
import pymeos

import wakeline as wl

meos = wl.meos
ROWS = 1_000_000
PEER_ROWS = 20_000
BAY = "SRID=4326;STBOX X((-74.08, 40.64), (-74.0, 40.7))"
QUERY = "TBOXFLOAT XT([40.5, 40.7], [2000-01-01, 2100-01-01])"


def main(bench):
    pymeos.pymeos_initialize("UTC")
    fixes = wl.read(pl.read_parquet(bench.positions, n_rows=ROWS)).tracks().select("id", "time", "lon", "lat").collect()
    for tier in (stateless, stateless_on_text, bounded_state, windowed, cross_stream, trajectories):
        rows, ours, theirs = tier(fixes)
        sample = rows.head(PEER_ROWS)
        rate = rows.height / bench.seconds(lambda ours=ours, rows=rows: ours(wl.read(rows)).collect())
        peer_rate = sample.height / bench.seconds(lambda theirs=theirs, sample=sample: theirs(sample))
        bench.compare(f"MEOS, {tier.__doc__}", rate, "PyMEOS", peer_rate)
    memory(bench, fixes)


def stateless(fixes):
    """stateless: the fixes in a box"""

    def ours(stream):
        return stream.filter(meos.overlaps_tspatial_stbox(meos.instant(geodetic=False), BAY))

    def theirs(rows):
        bay, instant = pymeos.STBox(BAY), pymeos.TGeomPointInst
        return [
            id
            for id, at, *place in rows.iter_rows()
            if instant(point=tuple(place), timestamp=at, srid=4326).overlaps(bay)
        ]

    return fixes, ours, theirs


def stateless_on_text(fixes):
    """stateless: parse a box, test it, write hex WKB"""
    moment = pl.col("time").dt.to_string("%F %T")
    text = pl.format("TBOXFLOAT XT([{}, {}], [{}, {}])", "lat", pl.col("lat") + 0.5, moment, moment)

    def ours(stream):
        boxes = stream.select(box=meos.tbox_in(pl.col("text")))
        return boxes.filter(meos.overlaps_tbox_tbox(pl.col("box"), QUERY)).select(meos.tbox_as_hexwkb(pl.col("box"), 4))

    def theirs(rows):
        query = pymeos.TBox(QUERY)
        return [box.as_hexwkb() for box in map(pymeos.TBox, rows["text"]) if box.overlaps(query)]

    return fixes.select(text=text), ours, theirs


def bounded_state(fixes):
    """bounded state: each vessel's running box"""

    def ours(stream):
        box = meos.tspatial_to_stbox(meos.instant(geodetic=False))
        return stream.key_by("id").fold(box=wl.combine(box, lambda a, b: meos.union_stbox_stbox(a, b, False)))

    def theirs(rows):
        boxes, written = {}, []
        for id, moment, lon, lat in rows.iter_rows():
            box = pymeos.TGeomPointInst(point=(lon, lat), timestamp=moment, srid=4326).bounding_box()
            boxes[id] = boxes[id].union(box, strict=False) if id in boxes else box
            written.append(boxes[id].as_wkb())
        return written

    return fixes, ours, theirs


def _sequences(rows):
    for _, group in rows.group_by("id", pl.col("time").dt.truncate("1h")):
        instants = [
            pymeos.TGeogPointInst(point=(lon, lat), timestamp=moment) for _, moment, lon, lat in group.iter_rows()
        ]
        yield pymeos.TGeogPointSeq(instant_list=instants, upper_inc=True)


def windowed(fixes):
    """windowed: the length of each vessel's hour"""

    def ours(stream):
        return stream.key_by("id").window(wl.tumbling("1h")).agg(length=meos.tpoint_length(meos.sequence()))

    return fixes, ours, lambda rows: [sequence.length() for sequence in _sequences(rows)]


def cross_stream(fixes):
    """cross-stream: the distance between joined fixes"""
    pairs = fixes.select(
        "time", pair=pl.int_range(pl.len()), a=meos.instant(), b=meos.instant(lat=pl.col("lat") * 0.999)
    )

    def ours(stream):
        joined = stream.select("time", "pair", "a").interval_join(stream.select("time", "pair", "b"), on="pair")
        return joined.select(meos.nad_tgeo_tgeo(pl.col("a"), pl.col("b")))

    def theirs(rows):
        read = pymeos.Temporal.from_wkb
        return [read(a).nearest_approach_distance(read(b)) for a, b in rows.select("a", "b").iter_rows()]

    return pairs, ours, theirs


def trajectories(fixes):
    """trajectories of an hour, as WKB"""
    return fixes, lambda stream: stream.tracks().trajectories("1h"), lambda rows: [s.as_wkb() for s in _sequences(rows)]


def memory(bench, fixes):
    if not Path("/proc/self/task").exists():
        return
    instants, sizes, calls = fixes.select(meos.instant()), [], 0
    while calls < 10_000_000:
        instants.select(meos.tspatial_to_stbox(pl.col("instant")))
        calls += instants.height
        time.sleep(0.1)
        sizes.append(_resident_below(os.getpid()) / 1e6)
    bench.report(
        f"MEOS workers' memory after {instants.height:,} and {calls:,} calls", f"{sizes[0]:.0f} and {sizes[-1]:.0f} MB"
    )


def _resident_below(process):
    children = [
        child for path in Path(f"/proc/{process}/task").glob("*/children") for child in path.read_text().split()
    ]
    pages = (int(Path(f"/proc/{child}/statm").read_text().split()[1]) for child in children)
    return sum(pages) * os.sysconf("SC_PAGE_SIZE") + sum(map(_resident_below, children))
