"""Telling when a track stands still, so that its receiver's jitter is not counted as travel."""

from typing import Any

from wakeline.geometry.geodesy import distance, flat_offset
from wakeline.kernel import borrowing_inlined
from wakeline.units import END, SECOND

SETTLING = 180 * SECOND
"""A track is at rest once it has kept within `jitter` of one place for this long."""

REST_FIELDS = {
    "rest_due": "i8",
    "rest_lon": "f8",
    "rest_lat": "f8",
    "rest_east": "f4",
    "rest_north": "f4",
    "rest_fixes": "i4",
}
"""For a track's record. The place is the mean of the `rest_fixes` that have kept together, and lies `rest_east` and
`rest_north` metres from the fix at `rest_lon` and `rest_lat`. That fix is the first of them until `rest_due`. From
then on it is the one at which the rest was recognised, and `rest_due` is END."""


@borrowing_inlined
def travelled(track: Any, time: int, lon: float, lat: float, step: float, jitter: float) -> float:
    """The metres that count of a `step` to this fix. Call it for each of a track's fixes but the first, in order."""
    east, north = flat_offset(track.rest_lon, track.rest_lat, lon, lat)
    off_east, off_north = east - track.rest_east, north - track.rest_north
    resting = is_resting(track)
    if off_east * off_east + off_north * off_north >= jitter * jitter or not track.rest_fixes:
        # Measured from where the rest began, so that what was counted before it is not counted again.
        step = distance(track.rest_lon, track.rest_lat, lon, lat) if resting else step
        set_out(track, time, lon, lat)
        return step
    track.rest_fixes += 1
    track.rest_east += off_east / track.rest_fixes
    track.rest_north += off_north / track.rest_fixes
    if time >= track.rest_due:
        track.rest_due, track.rest_lon, track.rest_lat = END, lon, lat
        track.rest_east, track.rest_north = track.rest_east - east, track.rest_north - north
    return 0.0 if resting else step


@borrowing_inlined
def set_out(track: Any, time: int, lon: float, lat: float) -> None:
    """The track is not at rest at this fix, such as its first."""
    track.rest_due, track.rest_lon, track.rest_lat = time + SETTLING, lon, lat
    track.rest_east, track.rest_north, track.rest_fixes = 0.0, 0.0, 1


@borrowing_inlined
def is_resting(track: Any) -> bool:
    return track.rest_due == END
