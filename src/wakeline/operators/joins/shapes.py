"""Where a row's shape is, and the predicates that refine the pairs whose boxes meet."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from wakeline.columns import require
from wakeline.errors import WakelineError
from wakeline.kernel import Array

BOX = ("wl:x1", "wl:y1", "wl:x2", "wl:y2")
PREDICATES = ("intersects", "contains", "within")
_WORTH_PREPARING = 8  # vertices


@dataclass(frozen=True)
class Shape:
    """One column of WKB, two of a point's x and y, or four of a box's opposite corners."""

    columns: tuple[str, ...]
    margin: float = 0
    """How far from the shape its partners may be."""

    def __str__(self) -> str:
        return f"[{', '.join(self.columns)}]"

    @property
    def is_geometry(self) -> bool:
        return len(self.columns) == 1

    def check(self, schema: pl.Schema, step: str) -> None:
        require(schema, self.columns, step)
        for name in self.columns:
            dtype = schema[name]
            if not (dtype in (pl.Binary, pl.String) if self.is_geometry else dtype.is_numeric()) and dtype != pl.Null:
                wanted = "WKB, as bytes or hexadecimal text" if self.is_geometry else "numbers"
                raise WakelineError(f"{step}: '{name}' holds {dtype}. Name a column of {wanted}.")

    def bounds(self, rows: pl.DataFrame) -> Sequence[Array]:
        """x1, y1, x2 and y2, with the lower corner first. They are not finite where there is no usable shape."""
        if self.is_geometry:
            import shapely

            geometries = self.geometries(rows)
            bounds = shapely.bounds(geometries)
            vertices, owners = shapely.get_coordinates(geometries, return_index=True)
            bounds[owners[np.isnan(vertices).any(axis=1)]] = np.nan
            return list(bounds.T.copy())
        values = [rows.get_column(name).cast(pl.Float64).to_numpy() for name in self.columns]
        x1, y1, x2, y2 = values if len(values) == 4 else values * 2
        return np.minimum(x1, x2), np.minimum(y1, y2), np.maximum(x1, x2), np.maximum(y1, y2)

    def reach(self, rows: pl.DataFrame) -> list[pl.Series]:
        """The BOX columns: the bounds and their margin."""
        x1, y1, x2, y2 = self.bounds(rows)
        if margin := self.margin * (1 + 1e-9):
            x1, y1, x2, y2 = x1 - margin, y1 - margin, x2 + margin, y2 + margin
        return list(map(pl.Series, BOX, (x1, y1, x2, y2)))

    def geometries(self, rows: pl.DataFrame) -> Array:
        import shapely

        from wakeline.geometry.parsing import parse_wkb

        if self.is_geometry:
            return parse_wkb(rows.get_column(self.columns[0]).to_list())
        x1, y1, x2, y2 = bounds = np.array(self.bounds(rows))
        # A polygon with no area is not valid, so such a box becomes the point or line that it is.
        extents = (x1 < x2).astype(int) + (y1 < y2)
        shapes = np.empty(rows.height, object)
        shapes[extents == 0] = shapely.points(*bounds[:2, extents == 0])
        shapes[extents == 1] = shapely.linestrings(bounds[:, extents == 1].T.reshape(-1, 2, 2))
        shapes[extents == 2] = shapely.box(*bounds[:, extents == 2])
        return shapes


class Shapes:
    """The shapes of some rows. A geometry is made when a pair first needs it, and then kept."""

    def __init__(self, shape: Shape, rows: pl.DataFrame) -> None:
        self.shape, self._rows = shape, rows

    @cached_property
    def _bounds(self) -> Sequence[Array]:
        return self.shape.bounds(self._rows)

    @cached_property
    def _made(self) -> tuple[Array, Array]:
        return np.empty(self._rows.height, object), np.zeros(self._rows.height, bool)

    def bounds(self, numbers: Array) -> list[Array]:
        return [edge[numbers] for edge in self._bounds]

    def geometries(self, numbers: Array) -> Array:
        geometries, made = self._made
        if len(new := np.unique(numbers[~made[numbers]])):
            geometries[new], made[new] = self.shape.geometries(self._rows[new]), True
        return geometries[numbers]


@dataclass(frozen=True)
class Predicate:
    """`test` is one of PREDICATES or a function of two arrays of Shapely geometries."""

    test: str | Callable[[Array, Array], Array]
    strict: bool
    distance: float

    def __str__(self) -> str:
        name = getattr(self.test, "__name__", str(self.test))
        return "strictly " * self.strict + name + (f" at up to {self.distance:g}" if self.distance else "")

    def is_decided_by_boxes(self, shapes: Sequence[Shape]) -> bool:
        """Whether the sweep's own test is the whole predicate."""
        return self.test == "intersects" and not self.distance and not any(shape.is_geometry for shape in shapes)

    def holds(self, left: Shapes, left_rows: Array, right: Shapes, right_rows: Array) -> Array:
        if callable(self.test):
            answers = np.asarray(self.test(left.geometries(left_rows), right.geometries(right_rows)))
            if answers.dtype != bool or answers.shape != left_rows.shape:
                raise WakelineError("spatial_join: the predicate has to return an array with a Boolean for each pair.")
            return answers
        if self.test == "within":
            left, left_rows, right, right_rows = right, right_rows, left, left_rows
        if left.shape.is_geometry or right.shape.is_geometry:
            return self._of_geometries(left.geometries(left_rows), right.geometries(right_rows))
        return self._of_boxes(left.bounds(left_rows), right.bounds(right_rows))

    def _of_boxes(self, a: Sequence[Array], b: Sequence[Array]) -> Array:
        below = np.less if self.strict else np.less_equal
        if self.test != "intersects":
            return below(a[0], b[0]) & below(a[1], b[1]) & below(b[2], a[2]) & below(b[3], a[3])
        gaps = (np.maximum(0, np.maximum(a[axis] - b[axis + 2], b[axis] - a[axis + 2])) for axis in (0, 1))
        return below(np.hypot(*gaps), self.distance)

    def _of_geometries(self, a: Array, b: Array) -> Array:
        import shapely

        # GEOS can use an index of the first geometry's edges, so that should be the larger.
        if self.test == "intersects":
            swap = shapely.get_num_coordinates(a) < shapely.get_num_coordinates(b)
            a, b = np.where(swap, b, a), np.where(swap, a, b)
        shapely.prepare(a[shapely.get_num_coordinates(a) >= _WORTH_PREPARING])
        if self.test != "intersects":
            return shapely.contains_properly(a, b) if self.strict else shapely.covers(a, b)
        if self.distance:
            return shapely.dwithin(a, b, np.nextafter(self.distance, 0) if self.strict else self.distance)
        meet = shapely.intersects(a, b)
        if self.strict:
            meet[meet] = ~shapely.touches(a[meet], b[meet])
        return meet
