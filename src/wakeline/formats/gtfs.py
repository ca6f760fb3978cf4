"""GTFS-realtime: a row for each vehicle position in a feed message."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from wakeline.columns import ORDER, TIMESTAMP
from wakeline.contracts.source import Chunk
from wakeline.errors import import_extra
from wakeline.formats.messages import Decoder, Frames, Positions, as_messages, unparsed

_COLUMNS: dict[str, Any] = {
    "vehicle_id": pl.String,
    "time": TIMESTAMP,
    **dict.fromkeys(["lon", "lat", "bearing", "speed"], pl.Float64),
    **dict.fromkeys(["label", "trip_id", "route_id"], pl.String),
    "direction_id": pl.Int64,
    **dict.fromkeys(["stop_id", "status", "occupancy"], pl.String),
}
_AS_READ = _COLUMNS | {"time": pl.Int64, ORDER: pl.Int64}
"""Some agencies send milliseconds, so the unit of times is left to be recognised."""


class GtfsDecoder(Decoder):
    """A field that is absent is null. Protobuf's default would put a vehicle with no position at 0, 0."""

    def schema(self) -> pl.Schema:
        declared = self.source.declared or pl.Schema()
        return pl.Schema({name: declared.get(name, kind) for name, kind in _COLUMNS.items()})

    def decode(self, frames: Frames, positions: Positions) -> Chunk:
        gtfs = import_extra("google.transit.gtfs_realtime_pb2", "gtfs")
        damaged = import_extra("google.protobuf.message", "gtfs").DecodeError
        rows, rejects = list[tuple[Any, ...]](), []
        for payload, position in zip(*as_messages(frames, positions), strict=True):
            try:
                feed = gtfs.FeedMessage.FromString(payload)
            except damaged:
                feed = None
            if feed is None or not feed.HasField("header"):
                rejects += unparsed("not GTFS-realtime", [payload], [position])
            else:
                rows += _vehicles(feed, int(position), gtfs.VehiclePosition)
        return Chunk(pl.DataFrame(rows, schema=_AS_READ, orient="row"), rejects)


def _vehicles(feed: Any, position: int, kind: Any) -> Iterator[tuple[Any, ...]]:
    """Trip updates and alerts are not positions, and give no row."""
    statuses, occupancies = (
        {number: name.lower() for name, number in names.items()}
        for names in (kind.VehicleStopStatus, kind.OccupancyStatus)
    )
    for entity in feed.entity:
        if entity.is_deleted or not entity.HasField("vehicle"):
            continue
        report = entity.vehicle
        vehicle, trip, place = report.vehicle, report.trip, report.position
        yield (
            _text(vehicle.id or vehicle.label or entity.id),
            min(report.timestamp or feed.header.timestamp, 2**63 - 1) or None,
            *(_given(place, name) for name in ("longitude", "latitude", "bearing", "speed")),
            *map(_text, (vehicle.label, trip.trip_id, trip.route_id)),
            _given(trip, "direction_id"),
            _text(report.stop_id),
            statuses.get(_given(report, "current_status")),
            occupancies.get(_given(report, "occupancy_status")),
            position,
        )


def _given(message: Any, field: str) -> Any:
    return getattr(message, field) if message.HasField(field) else None


def _text(value: str | bytes) -> str | None:
    """Protobuf gives bytes for a string that is not UTF-8."""
    return (value.decode(errors="replace") if isinstance(value, bytes) else value) or None
