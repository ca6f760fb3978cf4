"""The rule that sorts an id's fixes into tracks, candidates and spikes.

Each id has a list of ends: the last fix of each of its tracks, and its candidates, oldest first. Nearly every id has
just one track, whose end is the id's own last fix. Such an id is `sole`, and its end is left stale until it is needed.
"""

import numpy as np

from wakeline.geometry.geodesy import MOST_METRES_PER_DEGREE, distance, lon_step
from wakeline.kernel import Array, inlined, kernel, prefetch
from wakeline.units import BEGINNING, SECOND

ID_FIELDS = {"time": "i8", "lon": "f8", "lat": "f8", "heard": "i8", "first": "i4", "tracks": "i4", "sole": "i4"}
"""An id's last fix, the latest time that has arrived for it, its first end, how many tracks it has had, and the
number of its sole track or -1."""
END_FIELDS = np.dtype(
    [("time", "i8"), ("lon", "f8"), ("lat", "f8"), ("track", "i4"), ("next", "i4"), ("owner", "i4"), ("row", "i4")]
)

# A fix's verdict, and an end's `track`, is a track number or one of these.
CANDIDATE, SPIKE, DUPLICATE, CONFLICT, TOO_LATE, FORGOTTEN = -1, -2, -3, -4, -5, -6
REASONS = {SPIKE: "spike", DUPLICATE: "duplicate", CONFLICT: "conflict", TOO_LATE: "late"}

ALWAYS_IN_REACH = 1000.0
_LEAST_METRES_PER_DEGREE = 110_574.0


@kernel
def clean(
    ids: Array,
    ends: Array,
    used: int,
    slots: Array,
    time: Array,
    lon: Array,
    lat: Array,
    vessel: Array,
    speeds: tuple[float, float],
    max_gap: int,
    forget_after: int,
) -> tuple[int, Array, Array, Array, Array]:
    """Judge fixes in time order. The waiting candidates come first, and only the others have `slots`.

    Gives the number of ends in use, and each fix's verdict and predecessor. `ends` has room for one more a fix.
    """
    rows, waiting = len(time), len(time) - len(slots)
    verdicts, time0, lon0, lat0 = np.empty(rows, np.int32), np.empty(rows, np.int64), np.empty(rows), np.empty(rows)
    for held in range(waiting):
        verdicts[held], time0[held], lon0[held], lat0[held] = CANDIDATE, BEGINNING, lon[held], lat[held]
    for new in range(len(slots)):
        prefetch(ids, slots[np.uint64(min(new + 12, len(slots) - 1))])
        row = np.uint64(waiting + new)
        owner, t, x, y = ids[slots[new]], time[row], lon[row], lat[row]
        speed = (speeds[0] if vessel[row] else speeds[1]) * (1 / SECOND)
        if owner.sole >= 0:
            silence = t - owner.time
            if 0 < silence <= forget_after and _in_reach(owner, x, y, max(ALWAYS_IN_REACH, speed * silence)):
                verdicts[row], time0[row], lon0[row], lat0[row] = owner.sole, owner.time, owner.lon, owner.lat
                owner.time, owner.lon, owner.lat = t, x, y
                continue
            _refresh(owner, ends[owner.first])
        time0[row], lon0[row], lat0[row] = BEGINNING, x, y
        if t <= owner.time:
            repeat = DUPLICATE if x == owner.lon and y == owner.lat else CONFLICT
            verdicts[row] = TOO_LATE if t < owner.time else repeat
            continue

        best, best_rank, last, at = -1, 3, -1, owner.first
        while at >= 0:
            end = ends[np.uint64(at)]
            silence = t - end.time
            if end.track == CANDIDATE and silence > max_gap:
                verdicts[end.row] = _expire(owner, end)
            if end.track < CANDIDATE or silence > forget_after:
                end.track = FORGOTTEN
                if last < 0:
                    owner.first = end.next
                else:
                    ends[last].next = end.next
            else:
                rank = 2 if end.track == CANDIDATE else 1 if silence > max_gap else 0
                reached = rank <= best_rank and _in_reach(end, x, y, max(ALWAYS_IN_REACH, speed * silence))
                if reached and (rank < best_rank or _nearer(end, ends[best], x, y)):
                    best, best_rank = at, rank
                last = at
            at = end.next

        if t - owner.time > forget_after:
            owner.tracks = 0
        owner.time, owner.lon, owner.lat = t, x, y
        if best < 0:
            end = ends[used]
            end.track, end.next, end.owner, end.row = CANDIDATE, -1, slots[new], row
            if last < 0:
                owner.first = used
            else:
                ends[last].next = used
            used += 1
        else:
            end = ends[np.uint64(best)]
            if end.track == CANDIDATE:
                verdicts[end.row] = end.track = owner.tracks
                owner.tracks += 1
            time0[row], lon0[row], lat0[row] = end.time, end.lon, end.lat
        verdicts[row] = end.track
        owner.sole = end.track if best == owner.first and end.next < 0 else -1
        end.time, end.lon, end.lat = t, x, y
    return used, verdicts, time0, lon0, lat0


@kernel
def expire(ids: Array, ends: Array, candidates: Array, verdicts: Array, before: int) -> None:
    """Judge the waiting candidates that are too old to be continued."""
    for at in candidates:
        end = ends[at]
        if end.track == CANDIDATE and end.time < before:
            verdicts[end.row] = _expire(ids[end.owner], end)


@kernel
def steps_and_gaps(time: Array, time0: Array, max_gap: int) -> tuple[int, Array]:
    """How many fixes have a predecessor, and the lengths of the gaps before them."""
    gaps, count, steps = np.empty(len(time), np.int64), 0, len(time)
    for row in range(len(time)):
        if time[row] - time0[row] > max_gap:
            gaps[count] = time[row] - time0[row]
            count += time0[row] > BEGINNING
            steps -= time0[row] == BEGINNING
    return steps, gaps[:count]


@kernel
def refresh(ids: Array, ends: Array) -> None:
    """Bring every end up to date, before they are read from outside."""
    for slot in range(len(ids)):
        if ids[slot].sole >= 0:
            _refresh(ids[slot], ends[ids[slot].first])


@kernel
def link(ids: Array, ends: Array) -> None:
    """Make each id's list anew, from the ends' owners."""
    for slot in range(len(ids)):
        ids[slot].first = ids[slot].sole = -1
    for at in range(len(ends) - 1, -1, -1):
        owner = ids[ends[at].owner]
        ends[at].next, owner.first = owner.first, at


@kernel
def superseded(ids: Array, slots: Array, time: Array, late: Array) -> Array:
    """For fixes in their order of arrival: which are late, and no newer than one that came before."""
    behind = np.empty(len(time), np.bool_)
    for row in range(len(time)):
        owner = ids[slots[row]]
        behind[row] = late[row] and time[row] <= owner.heard
        owner.heard = max(owner.heard, time[row])
    return behind


@inlined
def _refresh(owner: np.record, end: np.record) -> None:
    end.time, end.lon, end.lat = owner.time, owner.lon, owner.lat


@inlined
def _expire(owner: np.record, end: np.record) -> int:
    end.track = SPIKE if owner.tracks else 0
    owner.tracks = max(owner.tracks, 1)
    return end.track


@inlined
def _in_reach(end: np.record, lon: float, lat: float, metres: float) -> bool:
    """Two bounds settle nearly every case without a geodesic."""
    north = abs(lat - end.lat)
    if (north + abs(lon_step(end.lon, lon))) * MOST_METRES_PER_DEGREE <= metres:
        return True
    return north * _LEAST_METRES_PER_DEGREE <= metres and distance(end.lon, end.lat, lon, lat) <= metres


@inlined
def _nearer(end: np.record, rival: np.record, lon: float, lat: float) -> bool:
    to_rival = distance(rival.lon, rival.lat, lon, lat)
    return _in_reach(end, lon, lat, to_rival) and distance(end.lon, end.lat, lon, lat) < to_rival
