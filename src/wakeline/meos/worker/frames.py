"""The frame of a spatial value: its SRID, and whether it is on the globe or the plane."""

from collections.abc import Callable
from functools import cache
from typing import TypeAlias

from wakeline.meos import catalogue
from wakeline.meos.worker.codecs import GEODETIC_SHAPE
from wakeline.meos.worker.library import Pointer, lib, needed

Frame: TypeAlias = tuple[int, bool]

GEOGRAPHY = (4326, True)
_HAS_SPACE, _GEODETIC = 0x10, 0x80
_INTERPOLATION = 0x0C


def is_geodetic(value: Pointer) -> bool:
    """Of a temporal value, a box or a set."""
    return bool(value.flags & _GEODETIC)


def has_space(box: Pointer) -> bool:
    return bool(box.flags & _HAS_SPACE)


def moves(value: Pointer) -> bool:
    """Whether a temporal value is interpolated between its instants."""
    return (value.flags & _INTERPOLATION) >> 2 == lib.LINEAR


@cache
def plan(name: str) -> tuple[list[int], int, Callable[[Pointer], Frame] | None]:
    """The places of a function's geometries, that of the argument whose frame they share, and how to read it."""
    inputs = catalogue.function(name).inputs
    shapes = [place for place, v in enumerate(inputs) if v.kind == "GSERIALIZED" and not (v.many or v.folded)]
    if name.startswith("geog_"):
        return shapes, 0, None
    for place, value in enumerate(inputs):
        if value.kind in _FRAMES and "_from_base_" not in name and not value.optional:
            return shapes, place, _FRAMES[value.kind]
    return [], 0, None


def placed(shape: Pointer, frame: Frame) -> Pointer:
    srid, geodetic = frame
    if srid and not lib.geo_srid(shape):
        shape = needed(lib.geo_set_srid(shape, srid))
    return needed(lib.geom_to_geog(shape)) if geodetic and not shape.gflags & GEODETIC_SHAPE else shape


_FRAMES: dict[str, Callable[[Pointer], Frame]] = {
    "Temporal": lambda value: (lib.tspatial_srid(value), is_geodetic(value)),
    "Set": lambda value: (lib.spatialset_srid(value), value.settype == lib.T_GEOGSET),
    "STBox": lambda box: (box.srid, is_geodetic(box)),
}
