"""Each track's recent fixes, side by side in memory, so that a kernel can work on a track as on an array."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from wakeline.columns import KEY, TIME, attach, only
from wakeline.kernel import Array, borrowing, borrowing_inlined, view
from wakeline.state.groups import Ranges
from wakeline.state.rows import RowStore
from wakeline.state.table import StateTable

FIX = np.dtype([("time", "i8"), ("lon", "f8"), ("lat", "f8"), ("row", "i8")], align=True)
_PLACE = ("first", "count", "limit", "coming")
_SMALLEST = 4096


class FixQueues:
    """Each of `tracks` has `count` of the `fixes`, from its `first`. It was last `seen` at the time of the newest.

    A fix's `row` is the number of its other columns in `rows`. A kernel `drop`s the fixes that it is through with,
    which stay where they are until the next `add`.
    """

    def __init__(self, schema: pl.Schema, fields: Mapping[str, Any], /, **initial: float) -> None:
        self.tracks = StateTable({**dict.fromkeys((*_PLACE, "seen"), "i8"), **fields}, **initial)
        self.fixes: Array = np.empty(0, FIX)
        self.rows, self._columns, self._used = RowStore(schema), schema.names(), 0

    def add(self, batch: pl.DataFrame) -> Array:
        """Put each fix at the end of its track's queue, and give the slots of those tracks."""
        slots = self.tracks.slots(batch[KEY], batch["track"])
        touched = np.empty(len(slots), np.int64)
        count, room = _announce(self.tracks.rows, slots, touched)
        if self._used + room > len(self.fixes):
            self._repack()
        columns = (view(batch[name]) for name in (TIME, "lon", "lat"))
        first_row, touched = self.rows.add(only(batch, self._columns)), touched[:count]
        self._used = _append(self.tracks.rows, self.fixes, self._used, touched, slots, first_row, *columns)
        return touched

    def snapshot(self) -> dict[str, pl.DataFrame]:
        self.tracks.keep(self.tracks.rows["count"] > 0)
        first, count = self.tracks.rows["first"], self.tracks.rows["count"]
        fixes = self.fixes.take(Ranges(first, first + count).members())
        own = {TIME: fixes["time"], "lon": fixes["lon"], "lat": fixes["lat"], KEY: self.tracks.keys.repeat(count)}
        columns = (pl.Series(name, values.copy()) for name, values in own.items())
        return {"tracks": self.tracks.snapshot(), "fixes": attach(self.rows.take(fixes["row"]), *columns)}

    def restore(self, tables: Mapping[str, pl.DataFrame]) -> None:
        self.tracks.restore(tables["tracks"])
        for name in _PLACE:
            self.tracks.rows[name] = 0
        if tables["fixes"].height:
            self.add(tables["fixes"])

    def _repack(self) -> None:
        """Free what has been dropped. As much again is left spare, so this costs a constant for each fix."""
        tracks = self.tracks.rows
        held, coming = int(tracks["count"].sum()), int(tracks["coming"].sum())
        fixes, numbers = np.empty(3 * held + 2 * coming + len(tracks) + _SMALLEST, FIX), np.empty(held, np.int64)
        self._used, self.fixes = _move_all(tracks, self.fixes, fixes, numbers), fixes
        self.rows.restore(self.rows.take(numbers))


@borrowing_inlined
def drop(track: Any, count: int) -> None:
    track.first += count
    track.count -= count


@borrowing_inlined
def _room(track: Any) -> int:
    return track.count + (track.count >> 1) + track.coming


@borrowing_inlined
def _is_full(track: Any) -> bool:
    return track.first + track.count + track.coming > track.limit


@borrowing_inlined
def _move(track: Any, source: Array, target: Array, to: int) -> int:
    for at in range(track.count):
        target[np.uint64(to + at)] = source[np.uint64(track.first + at)]
    track.first, track.limit = to, to + _room(track)
    return track.limit


@borrowing
def _announce(tracks: Array, slots: Array, touched: Array) -> tuple[int, int]:
    """Count what is `coming` to each track. Gives the number `touched`, and the room for those that have to move."""
    count = room = 0
    for slot in slots:
        touched[np.uint64(count)] = slot
        count += tracks[slot].coming == 0
        tracks[slot].coming += 1
    for slot in touched[:count]:
        room += _room(tracks[slot]) if _is_full(tracks[slot]) else 0
    return count, room


@borrowing
def _move_all(tracks: Array, source: Array, target: Array, numbers: Array) -> int:
    """Rows are numbered afresh, and `numbers` gets their old numbers."""
    used = count = 0
    for slot in range(len(tracks)):
        used = _move(tracks[slot], source, target, used)
        for at in range(tracks[slot].first, tracks[slot].first + tracks[slot].count):
            numbers[count], target[at].row = target[at].row, count
            count += 1
    return used


@borrowing
def _append(
    tracks: Array,
    fixes: Array,
    used: int,
    touched: Array,
    slots: Array,
    first_row: int,
    time: Array,
    lon: Array,
    lat: Array,
) -> int:
    for slot in touched:
        if _is_full(tracks[slot]):
            used = _move(tracks[slot], fixes, fixes, used)
        tracks[slot].coming = 0
    for row in range(len(slots)):
        track = tracks[slots[row]]
        fix = fixes[np.uint64(track.first + track.count)]
        fix.time, fix.lon, fix.lat, fix.row = time[row], lon[row], lat[row], first_row + row
        track.count, track.seen = track.count + 1, time[row]
    return used
