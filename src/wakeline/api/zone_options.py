"""The options that all methods with zones share."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from wakeline.api.base import Names, StreamBase, TracksBase, as_names
from wakeline.errors import WakelineError
from wakeline.units import Distance, Duration, microseconds, positive_metres

if TYPE_CHECKING:
    from wakeline.api.stream import Stream
    from wakeline.geometry.zones import Reach
    from wakeline.operators.zones.step import ZoneStep

ZoneSource: TypeAlias = Any
"""A path, a GeoDataFrame, a table with WKT or WKB, GeoJSON, or Shapely shapes: one, a list, or a dict by name."""

Shared: TypeAlias = tuple[Names | None, str | None, Names | None, str | None, str | None, str | None, Any]
"""The options from `keep` to `changes`."""
Method = TypeVar("Method", bound=Callable[..., Any])

_ZONES = "zones: GeoJSON, a Shapefile, a GeoPackage, GeoParquet or a postgres:// table, in any projection; or WKT."
_RADIUS = "radius: Makes zones of points and lines. If there are only polygons, it widens those."
_SHARED = """keep: Input columns to carry, each with its latest value that is not null.
            zone_name: The attribute that names each zone, if it is not `name`.
            zone_keep: Attributes of the zones to carry.
            valid_from: The attribute with the time from which each zone holds.
            valid_until: The attribute with the time at which each zone stops holding.
            valid_for: The attribute with the ids for which each zone holds. Where it is empty, it holds for all.
            changes: A stream with `zone`, `geometry` and a time. Each row adds or redraws a zone, or removes it."""


def with_zone_options(method: Method) -> Method:
    """Fill in the docstring's lines that these methods share, however this Python indents docstrings."""
    lines = []
    for line in (method.__doc__ or "").splitlines():
        shared = {"{zones}": _ZONES, "{radius}": _RADIUS, "{shared}": _SHARED}.get(line.strip())
        indent = line.removesuffix(line.lstrip())
        lines += [indent + each.strip() for each in shared.splitlines()] if shared else [line]
    method.__doc__ = "\n".join(lines)
    return method


class WithZones(TracksBase):
    def _in_zones(
        self, step: Callable[..., ZoneStep], zones: Any, reach: Reach, shared: Shared, **rules: Any
    ) -> Stream:
        from wakeline.api.stream import read
        from wakeline.connectors.zone_sources import read_zones
        from wakeline.operators.zones.layer import ZoneOptions

        keep, zone_name, zone_keep, valid_from, valid_until, valid_for, changes = shared
        if isinstance(zones, StreamBase) and changes is not None:
            raise WakelineError(
                "The zones are a stream already, so there can be no `changes`. Make one of the two streams."
            )
        load, changes = (None, zones) if isinstance(zones, StreamBase) else (partial(read_zones, zones), changes)
        streams = [] if changes is None else [changes if isinstance(changes, StreamBase) else read(changes)]
        options = ZoneOptions(
            load, reach, zone_name, as_names(zone_keep), valid_from, valid_until, valid_for, bool(streams)
        )
        operator = step(options, as_names(keep), self._max_gap, self._forget_after, self._jitter, **rules)
        return self._carrying(keep)._then(operator, *streams)


def reach_of(radius: Distance | None) -> Reach:
    from wakeline.geometry.zones import Reach

    return Reach(radius=None if radius is None else positive_metres(radius, "radius"))


def stay_rules(lasting: Duration, min_absence: Duration, option: str = "lasting") -> dict[str, Any]:
    return {"lasting": microseconds(lasting, option), "min_absence": microseconds(min_absence, "min_absence")}
