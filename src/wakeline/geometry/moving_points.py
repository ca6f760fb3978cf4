"""The WKB of MEOS's moving points, written from arrays. It is byte for byte what MEOS writes, with SRID 4326."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wakeline.kernel import Array
from wakeline.units import DAY

_YEAR_2000 = 10_957 * DAY
_SRID = 4326
_POINT_WITH_SRID = 0x20000001
_TGEOMPOINT, _TGEOGPOINT = 46, 47
_INSTANT, _SEQUENCE, _SEQUENCE_SET, _LINEAR, _GEODETIC, _HAS_SRID = 0x01, 0x02, 0x03, 0x0C, 0x20, 0x40
_FROM_START, _TO_END = 1, 2

_VALUE = np.dtype([("order", "u1"), ("type", "<u2"), ("flags", "u1"), ("srid", "<i4")])
_SET = np.dtype([*_VALUE.descr, ("count", "<i4")])
_RUN = np.dtype([("count", "<i4"), ("bounds", "u1")])
_FIX = np.dtype([("order", "u1"), ("type", "<u4"), ("srid", "<i4"), ("lon", "<f8"), ("lat", "<f8"), ("time", "<i8")])


def instants(time: Array, lon: Array, lat: Array, geodetic: bool) -> pa.Array:
    """An instant for each fix. Times are microseconds since 1970."""
    records = np.empty(len(time), [("head", _VALUE), ("fix", _FIX)])
    _fill_head(records["head"], _INSTANT, geodetic)
    _fill_fixes(records["fix"], time, lon, lat)
    return _cut(records, np.arange(len(time) + 1) * records.itemsize)


def sequences(
    time: Array,
    lon: Array,
    lat: Array,
    runs: Array,
    values: Array,
    open_ended: Array,
    geodetic: bool,
    flat: bool = False,
) -> Any:
    """A sequence for each value, or a sequence set if it has several runs.

    Run `r` has the fixes from `runs[r]` to `runs[r + 1]`, and excludes its last moment if `open_ended[r]`.
    Value `v` has the runs from `values[v]` to `values[v + 1]`. If `flat`, places are metres with no SRID.
    """
    fixes = np.empty(len(time), _FIX)
    _fill_fixes(fixes, time, lon if geodetic or flat else _unwrapped(lon, runs[values]), lat)
    run_heads = np.empty(len(runs) - 1, _RUN)
    run_heads["count"], run_heads["bounds"] = np.diff(runs), np.where(open_ended, _FROM_START, _FROM_START | _TO_END)

    heads: Array = np.empty(len(values) - 1, _SET)
    heads["count"] = np.diff(values)
    _fill_head(heads, np.where(heads["count"] > 1, _SEQUENCE_SET, _SEQUENCE) | _LINEAR, geodetic)
    if flat:
        heads["srid"] = fixes["srid"] = 0
    # Only a value's first run has a head before it, and only a set's head has a count.
    sizes = np.where(heads["count"] > 1, _SET.itemsize, _VALUE.itemsize)
    head_bytes = heads.view(np.uint8).reshape(-1, _SET.itemsize)[np.arange(_SET.itemsize) < sizes[:, None]]
    head_ends = np.zeros(len(runs), np.int64)
    head_ends[values[:-1] + 1] = sizes

    parts = (
        _cut(head_bytes, head_ends.cumsum()),
        _cut(run_heads, np.arange(len(runs)) * _RUN.itemsize),
        _cut(fixes, runs * _FIX.itemsize),
    )
    _, offsets, joined = pc.binary_join_element_wise(*parts, pa.scalar(b"", pa.large_binary())).buffers()
    return _cut(joined, np.frombuffer(offsets, np.int64)[values])


def _fill_head(heads: Array, flags: Any, geodetic: bool) -> None:
    heads["order"], heads["srid"] = 1, _SRID
    heads["type"] = _TGEOGPOINT if geodetic else _TGEOMPOINT
    heads["flags"] = flags | _HAS_SRID | (_GEODETIC if geodetic else 0)


def _fill_fixes(fixes: Array, time: Array, lon: Array, lat: Array) -> None:
    fixes["order"], fixes["type"], fixes["srid"] = 1, _POINT_WITH_SRID, _SRID
    fixes["lon"], fixes["lat"], fixes["time"] = lon, lat, time - _YEAR_2000


def _unwrapped(lon: Array, starts: Array) -> Array:
    """On the plane, the short way across the antimeridian is to go on past ±180."""
    turns = np.rint(np.diff(lon, prepend=lon[:1]) / 360).cumsum()
    return lon - 360 * (turns - np.repeat(turns[starts[:-1]], np.diff(starts)))


def _cut(content: Any, offsets: Array) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets.astype(np.int64)), pa.py_buffer(np.frombuffer(content, np.uint8))]
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)
