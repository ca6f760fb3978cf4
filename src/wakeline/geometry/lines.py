"""The WKB of lines, written from arrays."""

import numpy as np
import pyarrow as pa

from wakeline.kernel import Array, borrowing

_HEAD = np.dtype([("order", "u1"), ("type", "<u4"), ("count", "<u4")])
_VERTEX = np.dtype([("lon", "<f8"), ("lat", "<f8")])
_VERTEX_BYTES = _VERTEX.itemsize
_LINESTRING = 2


def linestrings(places: Array, starts: Array, ends: Array, unwrap: bool) -> pa.Array:
    """A line through each range of `places`, which have `lon` and `lat`.

    With `unwrap`, one that crosses the antimeridian goes on past ±180, which on the plane is the short way.
    """
    heads = np.empty(len(starts), _HEAD)
    heads["order"], heads["type"], heads["count"] = 1, _LINESTRING, ends - starts
    offsets = np.zeros(len(starts) + 1, np.int64)
    np.cumsum(_HEAD.itemsize + _VERTEX_BYTES * (ends - starts), out=offsets[1:])
    content = np.empty(offsets[-1], np.uint8)
    if len(starts):
        # A record of each kind at every byte, since the heads leave nothing aligned.
        views: list[Array] = [np.ndarray(len(content) - k.itemsize + 1, k, content, 0, (1,)) for k in (_HEAD, _VERTEX)]
        head_at, vertex_at = views
        head_at[offsets[:-1]] = heads
        _write_vertices(places, starts.copy(), ends.copy(), offsets + _HEAD.itemsize, unwrap, vertex_at)
    return pa.Array.from_buffers(pa.large_binary(), len(starts), [None, pa.py_buffer(offsets), pa.py_buffer(content)])


@borrowing
def _write_vertices(places: Array, starts: Array, ends: Array, offsets: Array, unwrap: bool, vertex_at: Array) -> None:
    for line in range(len(starts)):
        to, shift, before = offsets[line], 0.0, places[starts[line]].lon
        for at in range(starts[line], ends[line]):
            place, vertex = places[np.uint64(at)], vertex_at[np.uint64(to)]
            if unwrap and abs(place.lon - before) > 180.0:
                shift += 360.0 if place.lon < before else -360.0
            vertex.lon, vertex.lat = place.lon + shift, place.lat
            to, before = to + _VERTEX_BYTES, place.lon
