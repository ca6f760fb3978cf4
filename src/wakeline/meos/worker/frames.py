"""The frame of a spatial value: its SRID, and whether it is on the globe or the plane."""

import numpy as np

from wakeline.meos.catalogue import Function
from wakeline.meos.protocol import EVERY_ROW
from wakeline.meos.worker.columns import Column
from wakeline.meos.worker.library import Pointer, ffi, lib
from wakeline.meos.worker.native import Array

GEODETIC_SHAPE = 0x08
_HAS_SPACE, _GEODETIC = 0x10, 0x80
_INTERPOLATION = 0x0C
_WGS_84 = 4326
_SRID_FUNCTIONS = {"Temporal": "tspatial_srid", "Set": "spatialset_srid"}


def is_geodetic(value: Pointer) -> bool:
    return bool(value.flags & _GEODETIC)


def has_space(box: Pointer) -> bool:
    return bool(box.flags & _HAS_SPACE)


def moves(value: Pointer) -> bool:
    """Whether a temporal value is interpolated between its instants."""
    return (value.flags & _INTERPOLATION) >> 2 == lib.LINEAR


def on_the_globe(column: Column, kind: str) -> Array:
    """`is_geodetic` for a column of temporal values, boxes or sets."""
    return column.peek(np.int16, ffi.offsetof(kind, "flags")) & _GEODETIC != 0


def geographies(shapes: Column) -> Array:
    return shapes.peek(np.uint8, ffi.offsetof("GSERIALIZED", "gflags")) & GEODETIC_SHAPE != 0


def share_frame(function: Function, columns: list[Column]) -> None:
    """Give each geometry the SRID and the geodetic flag that it lacks, from the call's other arguments."""
    inputs = function.inputs
    shapes = [place for place, v in enumerate(inputs) if v.kind == "GSERIALIZED" and not (v.many or v.folded)]
    others = [place for place, v in enumerate(inputs) if v.kind in ("Temporal", "Set", "STBox") and not v.optional]
    if not shapes or "_from_base_" in function.name:
        return
    if function.name.startswith("geog_"):
        frames = _constant(-_WGS_84)
    elif others:
        frames = _frames(columns[others[0]], inputs[others[0]].kind)
    else:
        return
    for place in shapes:
        columns[place] = _placed(columns[place], frames)


def _frames(column: Column, kind: str) -> Column:
    """Each value's SRID, negated if it is geodetic. If all agree it is a constant, so a constant shape stays one."""
    if kind == "STBox":
        srids = column.peek(np.int32, ffi.offsetof(kind, "srid"))
    else:
        srids = column.call(_SRID_FUNCTIONS[kind], column.values).astype(np.int32)
    frames = np.where(on_the_globe(column, kind), -srids, srids)
    distinct = np.unique(frames[column.live])
    return _constant(distinct[0]) if len(distinct) == 1 < len(frames) else Column(frames, column.valid, column.rows)


def _constant(frame: int) -> Column:
    return Column(np.array([frame]), np.ones(1, bool), np.array([EVERY_ROW]))


def _placed(shapes: Column, frames: Column) -> Column:
    rows = max(shapes.rows, frames.rows, key=len)
    shapes, frames = shapes.spread(rows), frames.spread(rows)
    unplaced = shapes.where((frames.values != 0) & (shapes.call("geo_srid", shapes.values).astype(np.int32) == 0))
    shapes = shapes.patched(unplaced.made("geo_set_srid", shapes.values, abs(frames.values)))
    planar = shapes.where((frames.values < 0) & ~geographies(shapes))
    return shapes.patched(planar.made("geom_to_geog", shapes.values))
