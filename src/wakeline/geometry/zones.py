"""Named shapes, and the same made ready for kernels."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

import numpy as np
import polars as pl
import shapely

from wakeline.errors import WakelineError
from wakeline.geometry.geodesy import MOST_METRES_PER_DEGREE
from wakeline.geometry.outlines import Paths, ShapeError, check_polygons, outlines_of, paths_of
from wakeline.geometry.zone_index import ZoneIndex, index_outlines
from wakeline.kernel import Array

LONGEST_RADIUS = 5_000_000.0


@dataclass(frozen=True)
class Zones:
    """Shapely shapes in longitude and latitude. `table` has a row for each: `zone`, then the attributes asked for."""

    origin: str
    shapes: Array
    table: pl.DataFrame
    checked: bool = False
    """The polygons are known to be valid."""

    @cached_property
    def paths(self) -> Paths:
        with self.naming():
            return paths_of(self.shapes)

    def check(self) -> None:
        """Refuse an invalid polygon."""
        if not self.checked:
            with self.naming():
                check_polygons(self.paths.polygons(), self.paths.shapes)

    @contextmanager
    def naming(self) -> Iterator[None]:
        """Turn a fault in a shape into a message that names its zone."""
        try:
            yield
        except ShapeError as error:
            raise self.refusal(error) from None

    def refusal(self, error: ShapeError) -> WakelineError:
        return WakelineError(f"{self.origin}: zone {self.table['zone'][error.shape]!r:.80} {error}")

    def digest(self) -> str:
        """A few characters that change when a shape, a name or an attribute does."""
        digest = blake2b(digest_size=6)
        for values in (self.paths.vertices, self.paths.starts, self.paths.shapes[self.paths.pieces]):
            digest.update(np.ascontiguousarray(values, np.float64).data)
        digest.update(repr(self.table.rows()).encode())
        return f"{self.table.height} zones, {digest.hexdigest()}"

    def outlines(self, reach: "Reach") -> pl.DataFrame:
        """`zone` and `geometry`, to be drawn. Margins are approximate here."""
        shapes, radii = self.shapes.copy(), np.zeros(len(self.shapes))
        radii[self.paths.shapes] = reach.radii(self)
        areas = self.paths.polygons()
        # Unrolled, a polygon over the antimeridian is not drawn the long way round.
        for shape in np.unique(self.paths.shape_at(np.flatnonzero(self.paths.turns))):
            if len(own := areas[self.paths.shapes[: len(areas)] == shape]):
                shapes[shape] = shapely.multipolygons(own)
        for shape in np.flatnonzero(radii):
            shapes[shape] = _roughly_widened(shapes[shape], radii[shape])
        return pl.DataFrame([self.table["zone"], pl.Series("geometry", shapely.to_wkb(shapes).tolist(), pl.Binary)])


def _roughly_widened(shape: shapely.Geometry, radius: float) -> shapely.Geometry:
    scale = MOST_METRES_PER_DEGREE * np.array([max(np.cos(np.radians(shape.centroid.y)), 0.01), 1.0])
    return shapely.transform(shapely.transform(shape, lambda xy: xy * scale).buffer(radius), lambda xy: xy / scale)


@dataclass(frozen=True)
class Reach:
    """How far past its shape a zone goes, in metres."""

    radius: float | None = None
    """Round points and lines; round polygons too, if there is nothing else."""
    within: float | None = None
    """Round every shape."""
    filled: bool = True
    """If not, shapes are lines to be crossed."""

    def __post_init__(self) -> None:
        if (self.radius or 0.0) + (self.within or 0.0) > LONGEST_RADIUS:
            raise WakelineError(f"A distance round a zone can be at most {LONGEST_RADIUS / 1000:,.0f} km.")

    def radii(self, zones: Zones) -> Array:
        """For each piece of the zones' shapes."""
        paths = zones.paths
        bare = ~paths.areas
        if self.filled and self.radius is None and self.within is None and bare.any():
            advice = "is a point or a line, which has no inside. Give it a radius, such as radius='500m' (--radius)."
            raise zones.refusal(ShapeError(paths.shapes[bare][0], advice))
        if not self.filled and (points := shapely.length(zones.shapes[paths.shapes]) == 0).any():
            raise zones.refusal(
                ShapeError(paths.shapes[points][0], "is a point, which cannot be crossed. Draw a line.")
            )
        return (self.radius or 0.0) * (bare if bare.any() else paths.areas) + (self.within or 0.0)


@dataclass(frozen=True)
class IndexedZones:
    index: ZoneIndex
    screen: Array
    margins: Array | None

    @classmethod
    def of(cls, zones: Zones, reach: Reach) -> "IndexedZones":
        radii = reach.radii(zones)
        # The job waits for both, and the check takes nearly as long as the index.
        with ThreadPoolExecutor(1) as beside:
            checking = beside.submit(zones.check)
            outlines = outlines_of(zones.paths, radii, reach.filled)
            index, screen = index_outlines(outlines)
            checking.result()
        return cls(index, screen, outlines.margins)

    @cached_property
    def boxes(self) -> Array:
        """West, south, east and north of each shape with its margin, up to the last shape that has an outline."""
        edges, shapes = self.index.edges, self.index.shapes[self.index.parts]
        boxes = np.tile([np.inf, np.inf, -np.inf, -np.inf], (shapes.max() + 1, 1))
        for axis, scale in enumerate(("east", "north")):
            ends, reach = (edges[:, axis], edges[:, axis + 2]), np.zeros(len(edges))
            if self.margins is not None:
                np.divide(1.0, self.margins[scale], out=reach, where=self.margins["radius"] > 0)
            np.minimum.at(boxes[:, axis], shapes, np.minimum(*ends) - reach)
            np.maximum.at(boxes[:, axis + 2], shapes, np.maximum(*ends) + reach)
        return boxes
