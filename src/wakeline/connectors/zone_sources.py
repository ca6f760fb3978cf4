"""Zones from wherever users keep them: a PostGIS table, or anything that `formats.geo.zones` reads."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from wakeline.connectors import source_for
from wakeline.connectors.whole import read_whole
from wakeline.errors import WakelineError
from wakeline.formats.geo import zones
from wakeline.geometry.zones import Zones


def read_zones(source: Any, name: str | None = None, attributes: Sequence[str] = ()) -> Zones:
    if not (isinstance(source, str) and source.lower().startswith(("postgres://", "postgresql://"))):
        return zones.read_zones(source, name, attributes)
    table: Any = source_for(source)
    shapes, *others = table.shape_columns()
    rows = read_whole(table)
    rows = rows.drop(shapes, *others, "geometry", strict=False).insert_column(0, rows[shapes].alias("geometry"))
    rows = rows.sort("geometry")  # a table has no order of its own, and unnamed zones are known by their positions
    try:
        return replace(zones.read_zones(rows, name, attributes), origin=str(table))
    except WakelineError as error:
        raise WakelineError(f"{table}: {str(error).removeprefix('zones: ')}") from error
