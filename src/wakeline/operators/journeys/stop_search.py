"""Where a stop starts, and how far it goes. Stops and trips are both made from this.

While a track has no `members` it is searching, and its cursor is the earliest fix that may yet start a stop. In a
stop, the cursor is the last fix that has joined.
"""

from typing import Any, NamedTuple

import numpy as np

from wakeline.geometry.geodesy import MOST_METRES_PER_DEGREE, distance, lon_step, wrap_lon
from wakeline.kernel import Array, borrowing, borrowing_inlined
from wakeline.operators.journeys.step import Clock, is_over
from wakeline.state.queues import drop

_WITNESSES = 8
_STRIDE = 32  # A witness further on holds good for more starts.
_LEAST_METRES_PER_DEGREE = 110_574.0

SEARCH_FIELDS = {
    **dict.fromkeys(("reach", "members", "start", "unseen"), "i8"),
    **dict.fromkeys(("lon", "lat", "east", "north"), "f8"),
    **dict.fromkeys(("dropped", "turn"), "i8"),
    "witnesses": ("u4", _WITNESSES),
}
"""`reach` is the first fix `lasting` after the cursor, or the newest. `east` and `north` total the members' degrees
from `lon` and `lat`. The `witnesses` are fixes that ruled out recent starts, by their number in the track."""


class StopRule(NamedTuple):
    radius: float
    lasting: int


@borrowing
def find_start(track: Any, fixes: Array, rule: StopRule, clock: Clock) -> bool:
    """Move the cursor on to a fix that starts a stop, or that may still do so. Gives whether it does."""
    at, reach, count, starts = track.cursor, track.reach, len(fixes), False
    while at < count:
        anchor, reach = fixes[np.uint64(at)], max(reach, at)
        while reach + 1 < count and fixes[np.uint64(reach)].time - anchor.time < rule.lasting:
            if fixes[np.uint64(reach + 1)].time - fixes[np.uint64(reach)].time > clock.forget_after:
                break
            reach += 1
        # Whatever moves on steadily is furthest away at the end, so one test settles it.
        if _is_near(anchor.lon, anchor.lat, fixes[np.uint64(reach)], rule.radius):
            if fixes[np.uint64(reach)].time - anchor.time >= rule.lasting:
                starts = _all_near(track, fixes, at, reach, rule.radius)
                if starts:
                    break
            elif reach + 1 == count and not is_over(track, clock):
                break
        at += 1
    track.cursor, track.reach = at, reach
    return starts


@borrowing_inlined
def begin_stop(track: Any, fixes: Array, clock: Clock) -> None:
    anchor = fixes[track.cursor]
    track.start, track.lon, track.lat = anchor.time, anchor.lon, anchor.lat
    track.members, track.unseen, track.east, track.north = 1, 0, 0.0, 0.0
    while track.cursor < track.reach:
        _join(track, fixes, clock)


@borrowing
def extend_stop(track: Any, fixes: Array, rule: StopRule, clock: Clock) -> bool:
    """Let fixes join. Gives whether the one after the cursor does not, as opposed to there being none."""
    while track.cursor + 1 < len(fixes):
        fix, (lon, lat) = fixes[np.uint64(track.cursor + 1)], place_of_stop(track)
        forgotten = fix.time - fixes[np.uint64(track.cursor)].time > clock.forget_after
        if forgotten or not _is_near(lon, lat, fix, rule.radius):
            return True
        _join(track, fixes, clock)
    return False


@borrowing_inlined
def end_stop(track: Any) -> None:
    track.members, track.cursor = 0, track.cursor + 1


@borrowing_inlined
def place_of_stop(track: Any) -> tuple[float, float]:
    return wrap_lon(track.lon + track.east / track.members), track.lat + track.north / track.members


@borrowing_inlined
def drop_searched(track: Any, count: int) -> None:
    drop(track, count)
    track.cursor, track.reach, track.dropped = track.cursor - count, track.reach - count, track.dropped + count


@borrowing_inlined
def _join(track: Any, fixes: Array, clock: Clock) -> None:
    fix = fixes[np.uint64(track.cursor + 1)]
    silence = fix.time - fixes[np.uint64(track.cursor)].time
    track.cursor, track.members = track.cursor + 1, track.members + 1
    track.unseen += silence if silence > clock.max_gap else 0
    track.east += lon_step(track.lon, fix.lon)
    track.north += fix.lat - track.lat


@borrowing
def _all_near(track: Any, fixes: Array, first: int, last: int, radius: float) -> bool:
    """Whether the fixes between these two are near the first.

    A fix that ruled out one start nearly always rules out the next, or lies just before one that does. So those are
    tried first, and the search goes round from the latest. That keeps it linear for a ship that swings at anchor.
    """
    anchor, at = fixes[first], first + 1
    for age in range(1, _WITNESSES + 1):
        witness = (track.witnesses[(track.turn - age) % _WITNESSES] - track.dropped) & 0xFFFFFFFF
        if first < witness < last:
            if not _is_near(anchor.lon, anchor.lat, fixes[witness], radius):
                return False
            at = witness if age == 1 else at
    for _ in range(last - first - 1):
        if not _is_near(anchor.lon, anchor.lat, fixes[np.uint64(at)], radius):
            ahead = min(at + _STRIDE, last - 1)
            witness = at if _is_near(anchor.lon, anchor.lat, fixes[ahead], radius) else ahead
            track.witnesses[track.turn % _WITNESSES] = witness + track.dropped
            track.turn += 1
            return False
        at = at + 1 if at + 1 < last else first + 1
    return True


@borrowing_inlined
def _is_near(lon: float, lat: float, fix: Any, radius: float) -> bool:
    north = abs(fix.lat - lat)
    if (north + abs(lon_step(lon, fix.lon))) * MOST_METRES_PER_DEGREE <= radius:
        return True
    return north * _LEAST_METRES_PER_DEGREE <= radius and distance(lon, lat, fix.lon, fix.lat) <= radius
