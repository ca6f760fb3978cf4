"""Which zones each track is in, and the moments at which that changes.

Geometry says where a segment is. Events come only from comparing that with what is remembered here, so a track's
entries and exits of a zone alternate whatever the rounding.
"""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from wakeline.columns import KEY, LATE, attach, only
from wakeline.contracts.operator import Tables
from wakeline.geometry.crossings import sort_rows
from wakeline.geometry.geodesy import place_along
from wakeline.geometry.screening import Segments
from wakeline.kernel import ZERO, Array, borrowing, borrowing_inlined, view
from wakeline.operators.zones.layer import Layer
from wakeline.state.chains import Chains, link, unlink
from wakeline.state.keys import hash_rows
from wakeline.state.rows import RowStore
from wakeline.units import BEGINNING

_LASTING = {"since": "i8", "arrived": "?", "turn": "i4"}
_PASSING = {"zone": "i8", "label": "i8", "who": "i8", "reach": "i8", "crosses": "?"}
_HINTS = 1 << 14
_TIME, _ENTERING, _ZONE, _ROW, _LABEL, _CROSSED, _SINCE, _TURN = range(8)


class Passages(NamedTuple):
    """Entries and exits, by row and then by time, exits first."""

    time: Array
    entering: Array
    zone: Array
    """The hash of its name."""
    row: Array
    label: Array
    """For `Presence.labels`, until its next batch."""
    crossed: Array
    since: Array
    """When the stay began."""
    turn: Array
    """At an exit from a line: the sum of its spans' turns, if both the way on and the way off were seen."""


class Presence:
    def __init__(self, layer: Layer, ids: pl.DataType, max_gap: int, forget_after: int) -> None:
        self._max_gap, self._forget_after = max_gap, forget_after
        # To spare most rows a look at their track, its time is noted only once in each stretch of this length.
        self._stretch = 1 << max(forget_after // 4, 1).bit_length() - 1
        self._stays = Chains(_LASTING | _PASSING, {"time": "i8"})
        self._hints = np.zeros(_HINTS, np.int32)
        self._ids, self._labels = RowStore(pl.Schema({"id": ids})), RowStore(layer.table.schema)
        self._layer, self._first_label, self._changing = layer, self._labels.add(layer.table), False
        self._label_columns = layer.table.columns

    def use(self, layer: Layer) -> None:
        """From now on, these are the zones."""
        self._stays.compact(self._labels, "label")
        self._layer, self._first_label, self._changing = layer, self._labels.add(layer.table), True

    def labels(self, numbers: Array) -> pl.DataFrame:
        """Each zone's name and attributes, as they were when the stay began."""
        return self._labels.take(numbers)

    def follow(self, batch: pl.DataFrame, segments: Segments) -> Passages:
        stays, wanted = self._stays, np.empty(batch.height, np.bool_)
        _mark_wanted(segments, self._max_gap, self._stretch, wanted)
        if self._changing and LATE in batch.columns:
            wanted |= view(batch[LATE])
        rows, spans = self._layer.spans(batch, self._max_gap, wanted, segments)
        slots = stays.tracks.slots(*(pl.Series(view(batch[name])[rows]) for name in (KEY, "track")))
        stays.reserve(len(spans))
        events, first_new = np.empty((2 * len(spans) + stays.used, len(Passages._fields)), np.int64), stays.used
        state = stays.tracks.rows, stays.records, self._hints
        count, stays.used = _compare(
            state, stays.used, segments, self._max_gap, rows, slots, spans, self._layer.terms, self._first_label, events
        )
        new = stays.records[first_new : stays.used]
        if (lasting := np.flatnonzero(new["owner"] >= 0)).size:
            new["who"][lasting] = self._ids.add(only(batch, ["id"])[new["who"][lasting]]) + np.arange(len(lasting))
            stays.compact(self._ids, "who")
        return Passages(*events[:count].T.copy())

    def forget(self, watermark: int) -> None:
        tracks = self._stays.tracks
        if tracks.sweep_due(watermark, self._forget_after):
            self._stays.keep(tracks.rows["time"] >= watermark - self._forget_after - self._stretch)

    def snapshot(self) -> Tables:
        """`inside` has a row for each track in each zone, with its `id`, `track` and `zone`."""
        stays = self._stays.snapshot()
        names = self._ids.take(view(stays["who"])), self.labels(view(stays["label"]))
        inside = attach(stays.drop(*_PASSING), *names[0], *names[1])
        return {"inside": inside, "tracks": self._stays.tracks.snapshot().drop("head")}

    def restore(self, tables: Tables) -> None:
        inside = tables["inside"]
        self._stays.tracks.restore(tables["tracks"].with_columns(head=-1))
        numbers = {
            "zone": view(hash_rows(inside, ["zone"])),
            "who": self._ids.restore(inside.select("id")),
            "label": self._labels.add(inside.select(self._label_columns)) + np.arange(inside.height),
        }
        self._stays.restore(attach(inside, *pl.DataFrame(numbers)))


def places(segments: Segments, rows: Array, times: Array) -> list[pl.Series]:
    """`lon` and `lat` of the rows' objects, at times within their segments."""
    lon, lat = np.empty((2, len(rows)))
    _interpolate(segments, rows, times, lon, lat)
    return [pl.Series("lon", lon), pl.Series("lat", lat)]


@borrowing
def _interpolate(segments: Segments, rows: Array, times: Array, lon: Array, lat: Array) -> None:
    for at, row in enumerate(rows):
        share = (times[at] - segments.time0[row]) / (segments.time[row] - segments.time0[row])
        ends = segments.lon0[row], segments.lat0[row], segments.lon[row], segments.lat[row]
        lon[at], lat[at] = place_along(ends[0], ends[1], ends[2], ends[3], share)


@borrowing
def _mark_wanted(segments: Segments, max_gap: int, stretch: int, wanted: Array) -> None:
    for row in range(np.uint64(len(wanted))):
        before, time = segments.time0[row], segments.time[row]
        wanted[row] = (time - before > max_gap) | ((time ^ before) & -stretch != 0)


@borrowing
def _compare(
    state: tuple[Array, Array, Array],
    used: int,
    segments: Segments,
    max_gap: int,
    rows: Array,
    slots: Array,
    spans: Array,
    terms: Array,
    first_label: int,
    events: Array,
) -> tuple[int, int]:
    """Gives the events written and the records used.

    Within a row, a stay's `reach` is the time to which it is known to go on. No stay is shorter than a microsecond,
    so its exit never sorts before its entry.
    """
    (tracks, stays, hints), count, next_span = state, ZERO, ZERO
    for at in range(len(rows)):
        row, slot, first_event = rows[at], slots[at], count
        track, time0, time = tracks[slot], segments.time0[row], segments.time[row]
        known = time - time0 <= max_gap
        begin, track.time, number = time0 if known else time, time, track.head
        while number >= 0:
            stay = stays[number]
            stay.reach, stay.crosses, hints[stay.zone & (_HINTS - 1)] = max(begin, stay.since + 1), known, number
            stay.arrived &= known
            stay.owner, number = -1 if time0 == BEGINNING else slot, stay.next
        track.head = -1 if time0 == BEGINNING else track.head

        while next_span < len(spans) and spans[next_span].row == row:
            span, next_span = spans[next_span], next_span + 1
            shape = terms[span.shape]
            start = begin + round(span.first * (time - begin))
            end = time + 1 if span.last == 1.0 else begin + round(span.last * (time - begin))
            if shape.since > min(end, time) or shape.until <= max(start, shape.since):
                continue
            arrives, leaves = known and start >= shape.since, end <= shape.until
            start, end = max(start, shape.since), min(end, shape.until)
            start = start if end > time else min(start, time - 1)
            number = _stay_in(shape.zone, slot, track, stays, hints, used)
            if number >= 0 and stays[number].reach < start:
                count, number = _leave(stays[number], row, events, count), -1
            if number < 0:
                number, used, stay = used, used + 1, stays[used]
                link(tracks, slot, stays, number)
                stay.zone, stay.label, stay.who, stay.turn = shape.zone, first_label + span.shape, row, 0
                stay.since, stay.reach, stay.arrived, stay.crosses = start, start + 1, arrives, leaves
                hints[stay.zone & (_HINTS - 1)] = number
                count = _note(stay, row, start, True, arrives, events, count)
            stay = stays[number]
            stay.turn += span.turn
            if end >= stay.reach:
                stay.reach, stay.crosses = end, leaves

        number = track.head
        while number >= 0:
            if stays[number].owner >= 0 and stays[number].reach <= time:
                count = _leave(stays[number], row, events, count)
            number = stays[number].next
        unlink(track, stays)
        sort_rows(events, first_event, count)
    return count, used


@borrowing_inlined
def _stay_in(zone: int, slot: int, track: Any, stays: Array, hints: Array, used: int) -> int:
    """Each of the track's stays has left its number among the hints, unless another took its place."""
    hinted = hints[zone & (_HINTS - 1)]
    if hinted < used and stays[hinted].owner == slot and stays[hinted].zone == zone:
        return hinted
    number = track.head
    while number >= 0 and (stays[number].zone != zone or stays[number].owner < 0):
        number = stays[number].next
    return number


@borrowing_inlined
def _leave(stay: Any, row: int, events: Array, count: int) -> int:
    stay.owner = -1
    return _note(stay, row, stay.reach, False, stay.crosses, events, count)


@borrowing_inlined
def _note(stay: Any, row: int, time: int, entering: bool, crossed: bool, events: Array, count: int) -> int:
    at = np.uint64(count)
    events[at, _TIME], events[at, _ENTERING], events[at, _ZONE], events[at, _ROW] = time, entering, stay.zone, row
    events[at, _LABEL], events[at, _CROSSED], events[at, _SINCE] = stay.label, crossed, stay.since
    events[at, _TURN] = stay.turn * (stay.arrived & crossed)
    return count + 1
