"""Tracing when two legs are in range, and joining such stretches end to end.

Joining gives the same bits in whatever groups it is done. So a region can join what it has before handing it on.
"""

import numpy as np

from wakeline.geometry.approach import Places, offset, passage, squared, straight_steps
from wakeline.geometry.geodesy import place_along
from wakeline.kernel import Array, borrowing, borrowing_inlined, prefetch
from wakeline.operators.proximity.records import CEASES, INSTANT, SECOND_FLEET, STRETCH
from wakeline.state.keys import mix


class OpenStretches:
    """Stretches in an array, where those that may go on are found by their pair and their end."""

    def __init__(self) -> None:
        self.room: Array = np.empty(0, STRETCH)
        self.count = 0
        self.tidy(0)

    @property
    def rows(self) -> Array:
        return self.room[: self.count]

    def tidy(self, spare: int) -> None:
        """Move the rows that are not done to a new array, with room for at least `spare` more."""
        kept = np.flatnonzero(~self.rows["done"])
        room = np.empty(2 * len(kept) + spare + 64, STRETCH)
        self.room.take(kept, out=room[: len(kept)], mode="clip")  # In its default mode, NumPy would copy twice.
        self.room, self.count = room, len(kept)
        self.heads = np.full(1 << len(room).bit_length(), -1, np.int32)
        _link_all(room, self.count, self.heads)

    def reserve(self, spare: int) -> None:
        if self.count + spare > len(self.room):
            self.tidy(spare)

    def join(self, stretches: Array) -> None:
        """Add each to the one that it carries on from, if that is here, or else as a row of its own."""
        self.reserve(len(stretches))
        self.count = _join(stretches, self.room, self.count, self.heads)


@borrowing_inlined
def places_at(a: Array, b: Array, time: int) -> Places:
    """Where two legs' objects are. At the moment where one leg follows another, both give the same bits."""
    lon_a, lat_a = _place(a, time)
    lon_b, lat_b = _place(b, time)
    return lon_a, lat_a, lon_b, lat_b


@borrowing_inlined
def _place(leg: Array, time: int) -> tuple[float, float]:
    share = (time - leg["after"]) / (leg["until"] - leg["after"])
    return place_along(leg["lon0"], leg["lat0"], leg["lon1"], leg["lat1"], share)  # type: ignore[arg-type]


@borrowing_inlined
def _store(field: Array, places: Places) -> None:
    field[0], field[1], field[2], field[3] = places


@borrowing_inlined
def load(field: Array) -> Places:
    return field[0], field[1], field[2], field[3]


@borrowing
def trace(legs: Array, rows: Array, pairs: Array, first: int, within: float, stretches: Array) -> tuple[int, int]:
    """Write the stretches of pairs of legs until there is no room. Gives the pairs done and the stretches written."""
    count = 0
    for position in range(first, len(pairs)):
        row_a, row_b = pairs[position, 0], pairs[position, 1]
        a, b = legs[row_a], legs[row_b]
        if (a["flags"] & SECOND_FLEET, a["key"]) > (b["flags"] & SECOND_FLEET, b["key"]):
            row_a, row_b, a, b = row_b, row_a, b, a
        begin, end = max(a["after"], b["after"]), min(a["until"], b["until"])
        instant, ceases = (a["flags"] | b["flags"]) & INSTANT != 0, (a["flags"] | b["flags"]) & CEASES != 0
        if instant and ceases:
            continue
        begin, end = (end, end) if instant else (begin, begin) if ceases else (begin, end)
        here, last = places_at(a, b, begin), places_at(a, b, end)
        steps = max(1, min(straight_steps(here, last), end - begin))
        if count + steps > len(stretches):
            return position, count
        time, apart = begin, offset(here)
        for step in range(1, steps + 1):
            time0, there, apart0 = time, here, apart
            time = end if step == steps else begin + int((end - begin) * (step / steps))
            here = last if step == steps else places_at(a, b, time)
            apart = offset(here)
            was_in, is_in = squared(apart0) <= within * within, squared(apart) <= within * within
            least, share, half = passage(apart0, apart, within)
            if not (was_in or is_in or (least <= within and 0.0 < share < 1.0)):
                continue
            start = time0 if was_in else _moment(time0, time, share - half)
            finish = time if is_in else _moment(time0, time, share + half)
            closest = min(max(_moment(time0, time, share), start), finish)
            stretch = stretches[np.uint64(count)]
            count += 1
            stretch["pair"] = mix(mix(a["key"] + a["track"]) + b["key"]) + b["track"]
            stretch["row_a"], stretch["row_b"] = rows[row_a], rows[row_b]
            stretch["start"], stretch["end"], stretch["closest_time"] = start, finish, closest
            # Rounded, so that the earliest moment wins when the distance holds steady.
            stretch["closest"] = np.rint(least * 1e6)
            stretch["opens"], stretch["closes"] = instant or not was_in, ceases or not is_in
            stretch["announced"] = stretch["done"] = False
            _store(stretch["at_start"], there if was_in else places_at(a, b, start))
            _store(stretch["at_end"], here if is_in else places_at(a, b, finish))
            _store(stretch["at_closest"], places_at(a, b, closest))
    return len(pairs), count


@borrowing_inlined
def _moment(start: int, end: int, share: float) -> int:
    return min(start + int((end - start) * min(max(share, 0.0), 1.0) + 0.5), end)


@borrowing_inlined
def _bucket(heads: Array, pair: int, time: int) -> int:
    return np.uint64(mix(pair + time) & (len(heads) - 1))  # type: ignore[return-value]


@borrowing_inlined
def link(rows: Array, heads: Array, at: int) -> None:
    """Make a row findable by its pair and end."""
    row = rows[np.uint64(at)]
    bucket = _bucket(heads, row["pair"], row["end"])
    row["next"], heads[bucket] = heads[bucket], at


@borrowing_inlined
def carry_on(rows: Array, heads: Array, stretch: Array) -> int:
    """Add a stretch to the row that it follows. Gives that row, which is then not linked, or -1."""
    if stretch["opens"]:
        return -1
    bucket = _bucket(heads, stretch["pair"], stretch["start"])  # type: ignore[arg-type]
    before, at = -1, heads[bucket]
    while at >= 0:
        row = rows[np.uint64(at)]
        if row["pair"] == stretch["pair"] and row["end"] == stretch["start"] and not row["done"]:
            if before < 0:
                heads[bucket] = row["next"]
            else:
                rows[before]["next"] = row["next"]
            row["end"], row["closes"] = stretch["end"], stretch["closes"]
            row["row_a"], row["row_b"] = stretch["row_a"], stretch["row_b"]
            _store(row["at_end"], load(stretch["at_end"]))
            if stretch["closest"] < row["closest"]:
                row["closest"], row["closest_time"] = stretch["closest"], stretch["closest_time"]
                _store(row["at_closest"], load(stretch["at_closest"]))
            break
        before, at = at, row["next"]
    return at


@borrowing
def _join(stretches: Array, rows: Array, count: int, heads: Array) -> int:
    last = len(stretches) - 1
    for index in range(len(stretches)):
        # In a crowd the table is far larger than the processor's cache, so it is read ahead.
        stretch, soon, later = stretches[index], stretches[min(index + 6, last)], stretches[min(index + 12, last)]
        prefetch(heads, _bucket(heads, later["pair"], later["start"]))
        prefetch(heads, _bucket(heads, later["pair"], later["end"]))
        prefetch(rows, max(0, heads[_bucket(heads, soon["pair"], soon["start"])]))
        at = carry_on(rows, heads, stretch)
        if at < 0:
            at, rows[count] = count, stretch
            count += 1
        if not stretch["closes"]:
            link(rows, heads, at)
    return count


@borrowing
def _link_all(rows: Array, count: int, heads: Array) -> None:
    for at in range(count):
        if not rows[at]["closes"]:
            link(rows, heads, at)
