"""Whether a position is in any zone, as a Polars expression."""

from collections.abc import Sequence
from functools import partial

import polars as pl

from wakeline.geometry.zones import IndexedZones, Reach, Zones


def inside_expression(zones: Zones, reach: Reach, lon: str | pl.Expr, lat: str | pl.Expr) -> pl.Expr:
    """It is null where the position is."""
    # The digest shows in the expression's text, by which a checkpoint knows its job.
    digest = pl.lit(f"{zones.digest().split()[-1]}+{reach.within or 0:g}m")
    test = partial(_inside, IndexedZones.of(zones, reach))
    return pl.map_batches([lon, lat, digest], test, return_dtype=pl.Boolean, is_elementwise=True).alias("inside")


def _inside(zones: IndexedZones, columns: Sequence[pl.Series]) -> pl.Series:
    lon, lat, _ = columns
    if len(lon) != len(lat):
        lon, lat = (each.new_from_index(0, len(lon) * len(lat)) if len(each) == 1 else each for each in (lon, lat))
    inside = pl.Series(zones.hold(lon, lat))
    return (
        inside.scatter((lon.is_null() | lat.is_null()).arg_true(), None)
        if lon.has_nulls() or lat.has_nulls()
        else inside
    )
