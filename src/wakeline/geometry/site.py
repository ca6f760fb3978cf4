"""A flat site, laid on the ellipsoid so that the same kernels serve it.

Its middle goes where the equator meets the prime meridian. There a degree has a constant length each way, but for one
part in 10^7 at 3 km north or south. The mapping is linear, so straight lines and constant speeds stay so.
"""

from typing import Any, NamedTuple

import numpy as np

from wakeline.geometry.geodesy import EQUATOR_RADIUS, POLE_RADIUS, RADIAN
from wakeline.kernel import Array

FURTHEST = 200_000.0
"""Metres from the middle. At this distance north or south, lengths are a part in 2,000 short."""

_HAIR = 1e-30
"""Keeps the middle off exactly 0, 0, which on the Earth means that a receiver has no position."""


class Site(NamedTuple):
    middle: tuple[float, float]
    scales: tuple[float, float] = (EQUATOR_RADIUS * RADIAN, POLE_RADIUS**2 / EQUATOR_RADIUS * RADIAN)
    """Metres to a degree, along x and along y."""

    def degrees(self, metres: Any, axis: int) -> Any:
        """Of an array or an expression."""
        return (metres - self.middle[axis]) / self.scales[axis] + _HAIR

    def metres(self, degrees: Array, axis: int) -> Array:
        """To the nanometre, so that a coordinate comes back as it was written."""
        return np.round(degrees * self.scales[axis] + self.middle[axis], 9) + 0.0

    def shapes_in_degrees(self, shapes: Array) -> Array:
        return _transformed(shapes, self.degrees)

    def shapes_in_metres(self, shapes: Array) -> Array:
        return _transformed(shapes, self.metres)

    def cells_round_the_globe(self, side: float) -> tuple[int, int]:
        """The columns and bands of a grid whose cells have nearly this side here, and a corner at the middle."""
        return 2 * max(round(180 * self.scales[0] / side), 1), 2 * max(round(90 * self.scales[1] / side), 1)

    def fitted_to_cells(self, side: float) -> "Site":
        """Stretched by a hair, so that those cells have exactly this side, and a corner at 0, 0."""
        (columns, bands), (x, y) = self.cells_round_the_globe(side), self.middle
        return Site((side * round(x / side), side * round(y / side)), (side * columns / 360, side * bands / 180))


def _transformed(shapes: Array, convert: Any) -> Array:
    import shapely

    return shapely.transform(shapes, lambda xy: np.column_stack([convert(xy[:, 0], 0), convert(xy[:, 1], 1)]))
