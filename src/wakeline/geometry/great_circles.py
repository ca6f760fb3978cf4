"""Shapes whose edges are arcs of great circles, redrawn with edges that are straight in longitude and latitude."""

import numpy as np
import shapely

from wakeline.kernel import Array

_TOLERANCE = 0.1 / 6_371_000
"""How far a straight edge may stray from its arc: 10 cm, in radians."""
_MOST_HALVINGS = 20


def along_great_circles(shapes: Array) -> Array:
    """The same shapes, with vertices added where their edges curve."""
    return np.array([_redrawn(shape) for shape in shapes], object)


def _redrawn(shape: shapely.Geometry | None) -> shapely.Geometry | None:
    if shape is None or shape.is_empty or isinstance(shape, shapely.Point):
        return shape
    if isinstance(shape, shapely.Polygon):
        shell, *holes = map(_path, shapely.get_rings(shape))
        return shapely.Polygon(shell, holes)
    if isinstance(shape, shapely.LineString):
        return shapely.LineString(_path(shape))
    return type(shape)([_redrawn(part) for part in shape.geoms])


def _path(line: shapely.Geometry) -> Array:
    """Each edge is halved until its straight middle is close enough to the middle of its arc."""
    path = shapely.get_coordinates(line)
    for _ in range(_MOST_HALVINGS):
        steps = np.diff(path, axis=0)
        steps[:, 0] -= 360 * np.round(steps[:, 0] / 360)
        ends = _on_sphere(path)
        middles = ends[:-1] + ends[1:]
        middles /= np.maximum(np.linalg.norm(middles, axis=1, keepdims=True), 1e-300)
        # An edge that crosses the equator strays to both sides, and not at all in its middle.
        crosses = (path[:-1, 1] * path[1:, 1] < 0) & (np.abs(steps).min(axis=1) > 0.1)
        strays = np.linalg.norm(middles - _on_sphere(path[:-1] + steps / 2), axis=1) > _TOLERANCE
        if not len(curved := np.flatnonzero(strays | crosses)):
            break
        x, y, z = middles[curved].T
        added = np.degrees(np.column_stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]))
        path = np.insert(path, curved + 1, added, axis=0)
    return path


def _on_sphere(places: Array) -> Array:
    lon, lat = np.radians(places).T
    return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
