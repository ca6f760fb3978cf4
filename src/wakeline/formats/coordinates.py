"""Coordinates that are not yet longitude and latitude: projected, swapped, or inside a geometry."""

from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from wakeline.errors import WakelineError

_ENOUGH_TO_TELL = 10


@lru_cache(maxsize=16)
def transformer(crs: str) -> Any:
    import pyproj

    try:
        return pyproj.Transformer.from_crs(crs, "OGC:CRS84", always_xy=True)
    except pyproj.exceptions.ProjError as error:
        raise WakelineError(f"crs: {crs!r:.60} is not a known projection. Write it as in EPSG:25832.") from error


def in_degrees(x: pl.Series, y: pl.Series, crs: str) -> tuple[pl.Series, pl.Series]:
    """Longitude and latitude in WGS 84, under the same names. They are null where there is no such place."""
    # One more point, since pyproj takes an array of one for a scalar.
    lon, lat = transformer(crs).transform(*(np.append(axis.to_numpy(), 0.0) for axis in (x, y)))
    known = np.isfinite(lon) & np.isfinite(lat)
    return (
        pl.Series(x.name, np.where(known, lon, np.nan)[:-1], nan_to_null=True),
        pl.Series(y.name, np.where(known, lat, np.nan)[:-1], nan_to_null=True),
    )


def doubt(lon: pl.Series, lat: pl.Series, projected_from: float) -> str | None:
    """Why these cannot be longitudes and latitudes, and what to do, if more than stray values show it."""
    places = pl.DataFrame({"x": lon, "y": lat}).unique(maintain_order=True).to_numpy()
    places = places[np.isfinite(places).all(axis=1) & (places[:, 1] != 91)]  # 91 is AIS for "no position"
    x, y = np.abs(places.T)
    projected = np.maximum(x, y) > projected_from
    if projected.sum() > len(places) / 2:
        east, north = places[projected][0]
        return (
            f"{lon.name} {east:.10g} and {lat.name} {north:.10g} are not degrees."
            " Name their projection with --crs, such as --crs EPSG:25832."
        )
    swapped = (y > 90) & (y <= 180) & (x <= 90)
    # A fleet on both sides of the 90th meridian shows it in only some places.
    many = swapped.sum() >= _ENOUGH_TO_TELL and swapped.sum() > len(places) / 10
    most = swapped.sum() > len(places) / 2
    if (many or most) and not ((x > 90) & (y <= 90)).any():
        return (
            f"{lat.name} {places[swapped][0, 1]:.10g} is no latitude: the axes look swapped."
            f" If so, give --lon '{lat.name}' --lat '{lon.name}'."
        )
    return None


def of_points(geometry: pl.Series, crs: str | None = None) -> tuple[pl.Series, pl.Series]:
    """`lon` and `lat` of points, given as WKB or as a struct of x and y. Any other shape gives nulls."""
    point = pl.first()
    if geometry.dtype == pl.Struct:
        axes = [point.struct.field(axis) for axis in "xy"]
    else:
        axes = [pl.coalesce(_wkb_axis(point, axis, order) for order in ("little", "big")) for axis in (0, 1)]
    x, y = geometry.to_frame().select(lon=axes[0].fill_nan(None), lat=axes[1].fill_nan(None))
    return in_degrees(x, y, crs) if crs else (x, y)


def _wkb_axis(wkb: pl.Expr, axis: int, order: Any) -> pl.Expr:
    code = wkb.bin.slice(1, 4).bin.reinterpret(dtype=pl.UInt32, endianness=order)
    is_point = wkb.bin.starts_with(b"\x01" if order == "little" else b"\x00") & ((code & 0xFFFF) % 1000 == 1)
    start = pl.when(code & 0x2000_0000 > 0).then(9).otherwise(5) + 8 * axis  # an SRID may come first
    return pl.when(is_point).then(wkb.bin.slice(start, 8).bin.reinterpret(dtype=pl.Float64, endianness=order))
