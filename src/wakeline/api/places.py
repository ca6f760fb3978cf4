"""Polars expressions on the positions in a single row."""

from __future__ import annotations

from typing import TYPE_CHECKING

from wakeline.api.zone_options import ZoneSource
from wakeline.units import Distance, metres

if TYPE_CHECKING:
    import polars as pl


def distance(
    lon: str | float | pl.Expr,
    lat: str | float | pl.Expr,
    other_lon: str | float | pl.Expr,
    other_lat: str | float | pl.Expr,
) -> pl.Expr:
    """A Polars expression: the metres between two places on the WGS 84 ellipsoid. Null if either is not on Earth.

    Args:
        lon: The first place's longitude: a column, a number or an expression.
        lat: Its latitude.
        other_lon: The second place's longitude.
        other_lat: Its latitude.

    >>> harbour.select(wl.distance("lon", "lat", -74.0445, 40.6892)).collect().columns
    ['distance_m']
    """
    from wakeline.operators.places import distance_expression

    return distance_expression(lon, lat, other_lon, other_lat)


def inside(
    zones: ZoneSource, radius: Distance | None = None, *, lon: str | pl.Expr = "lon", lat: str | pl.Expr = "lat"
) -> pl.Expr:
    """A Polars expression: whether each row's position is in any of the zones, or on an outline.

    Args:
        zones: Any source of zones. It is read at once.
        radius: Also true within this distance of any shape. Points and lines need it.
        lon: The longitude's column, or an expression.
        lat: The latitude's column, or an expression.

    >>> harbour.filter(wl.inside(zones, radius="20m")).collect().columns
    ['mmsi', 'time', 'lon', 'lat']
    """
    from wakeline.connectors.zone_sources import read_zones
    from wakeline.geometry.zones import Reach
    from wakeline.operators.places import inside_expression

    reach = Reach(within=None if radius is None else metres(radius, "radius"))
    return inside_expression(read_zones(zones), reach, lon, lat)


def zones_at(
    zones: ZoneSource,
    radius: Distance | None = None,
    *,
    zone_name: str | None = None,
    lon: str | pl.Expr = "lon",
    lat: str | pl.Expr = "lat",
) -> pl.Expr:
    """A Polars expression: a list of the names of the zones that hold each row's position, in the zones' order.

    Args:
        zones: Any source of zones. It is read at once.
        radius: Also count the shapes within this distance. Points and lines need it.
        zone_name: The attribute that names each zone.
        lon: The longitude's column, or an expression.
        lat: The latitude's column, or an expression.

    >>> harbour.with_columns(zone=wl.zones_at(zones)).explode("zone").collect().columns
    ['mmsi', 'time', 'lon', 'lat', 'zone']
    """
    from wakeline.connectors.zone_sources import read_zones
    from wakeline.geometry.zones import Reach
    from wakeline.operators.places import zones_expression

    reach = Reach(within=None if radius is None else metres(radius, "radius"))
    return zones_expression(read_zones(zones, zone_name), reach, lon, lat)
