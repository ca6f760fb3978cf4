"""Which zones each track is in, and the moments at which that changes.

Geometry says where a segment is. Events come only from comparing that with what is remembered here, so a track's
entries and exits of a zone alternate whatever the rounding.

An exit is in doubt while the object is within `jitter` of the zone. It counts once the object is further out, has
been outside for `max_gap`, or is not heard of for that long. If the object comes back first, the stay goes on.
"""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from wakeline.columns import KEY, LATE, attach, conformed, only, stack
from wakeline.contracts.operator import Tables
from wakeline.geometry.crossings import sort_rows
from wakeline.geometry.screening import Segments
from wakeline.kernel import ZERO, Array, borrowing, borrowing_inlined, view
from wakeline.operators.zones.excursions import Borders, Way, first_beyond
from wakeline.operators.zones.layer import Layer
from wakeline.state.chains import Chains, link, unlink
from wakeline.state.keys import hash_rows
from wakeline.state.rows import RowStore
from wakeline.units import BEGINNING, END

# The kinds of passage, in the order that they take at one moment.
EXIT = 0
ENTRY = 1
DOUBTFUL_EXIT = 2
"""An EXIT or a RETURN follows, in a later row or when the track falls silent."""
RETURN = 3

_LASTING = {"since": "i8", "entered": "i8", "reach": "i8", "turn": "i4"} | dict.fromkeys(
    ("arrived", "crosses", "outside", "doubtful"), "?"
)
"""A stay began at `since`, and last came in over the outline at `entered`. It is known to go on until `reach`, and
`crosses` says whether it would end there with a crossing that was seen. It lasts while the object is `outside`, if
that is within the margin or the exit is `doubtful`."""
_PASSING = {"zone": "i8", "label": "i8", "who": "i8"}
_HINTS = 1 << 14
_TIME, _KIND, _ZONE, _ROW, _LABEL, _CROSSED, _ENTERED, _TURN, _WHO, _KNOWN, _STAY = range(11)


class ExitRule(NamedTuple):
    max_gap: int
    jitter: float
    margin: float
    """A stay ends only this far outside the zone, and is dated there."""


class Passages(NamedTuple):
    """Entries and exits, by row, then by time, then by kind."""

    time: Array
    kind: Array
    zone: Array
    """The hash of its name."""
    row: Array
    """The row that made it known."""
    label: Array
    """For `Presence.labels`, until its next batch."""
    crossed: Array
    entered: Array
    """When the object last came in."""
    turn: Array
    """At an exit from a line: the sum of its spans' turns, if both the way on and the way off were seen."""
    who: Array
    """For `Presence.segments`, until its next batch."""
    known: Array
    """The moment at which it became known."""
    stay: Array

    def where(self, wanted: Array) -> "Passages":
        return self if wanted.all() else Passages(*(values[wanted] for values in self))


class Presence:
    def __init__(self, layer: Layer, kept: pl.Schema, rule: ExitRule, forget_after: int) -> None:
        """`kept` are the columns that `segments` gives. `id` is one."""
        self._rule, self._forget_after, self._kept = rule, forget_after, kept
        # To spare most rows a look at their track, its time is noted only once in each stretch of this length.
        self._stretch = 1 << max(forget_after // 4, 1).bit_length() - 1
        self._stays = Chains(_LASTING | _PASSING, {"time": "i8", "outside": "?", "next_outside": "i4"})
        self._hints = np.zeros(_HINTS, np.int32)
        self._rows, self._labels = RowStore(kept), RowStore(layer.table.schema)
        self._label_columns = layer.table.columns
        self.use(layer)
        self._changing, self._first_row, self._batch = False, END, pl.DataFrame(schema=kept)

    def use(self, layer: Layer) -> None:
        """From now on, these are the zones."""
        self._stays.compact(self._labels, "label")
        self._layer, self._first_label, self._changing = layer, self._labels.add(layer.table), True
        self._borders = layer.borders()

    def labels(self, numbers: Array) -> pl.DataFrame:
        """Each zone's name and attributes, as they were when the stay began."""
        return self._labels.take(numbers)

    def segments(self, who: Array) -> pl.DataFrame:
        """The rows on whose segments passages lie. That of an exit that was in doubt may be from an earlier batch."""
        earlier = who < self._first_row
        rows = self._batch[who[~earlier] - self._first_row]
        if not earlier.any():
            return rows
        return stack([rows, self._rows.take(who[earlier])])[np.argsort(np.argsort(earlier, kind="stable"))].rechunk()

    def follow(self, batch: pl.DataFrame, segments: Segments) -> Passages:
        stays, max_gap, wanted = self._stays, self._rule.max_gap, np.empty(batch.height, np.bool_)
        _mark_wanted(segments, max_gap, self._stretch, wanted)
        if self._changing and LATE in batch.columns:
            wanted |= view(batch[LATE])
        rows, spans = self._layer.spans(batch, max_gap, wanted, segments)
        names = view(batch[KEY]), view(batch["track"])
        slots = stays.tracks.slots(*(pl.Series(values[rows]) for values in names))
        stays.reserve(len(spans))
        stays.compact(self._rows, "who")
        self._batch, self._first_row = only(batch, self._kept.names()), len(self._rows)
        events = np.empty((3 * len(spans) + 2 * stays.used, len(Passages._fields)), np.int64)
        buckets = np.full(4096 << (len(stays.tracks) >> 13).bit_length(), -1, np.int32)
        watch = _Watch(buckets, stays.tracks.keys, stays.tracks.parts, *names)
        state, firsts = (stays.tracks.rows, stays.records, self._hints), (self._first_row, self._first_label)
        count, stays.used = _compare(
            state, stays.used, watch, segments, self._rule, rows, slots, spans, self._borders, firsts, events
        )
        passages = Passages(*events[:count].T.copy())
        changed = np.unique(passages.stay[stays.records["owner"][passages.stay] >= 0])
        who = stays.records["who"]
        if (new := changed[who[changed] >= self._first_row]).size:
            who[new] = self._rows.add(self._batch[who[new] - self._first_row]) + np.arange(len(new))
        return passages

    def wait(self, time: int, last: bool) -> Passages:
        """The exits that count because there is no fix before `time`, or none ever again if it is the `last`."""
        stays, self._first_row = self._stays, END
        events = np.empty((stays.used, len(Passages._fields)), np.int64)
        count = _wait(stays.tracks.rows, stays.records, stays.used, self._rule.max_gap, time, last, events)
        if stays.tracks.sweep_due(time, self._forget_after):
            stays.keep(stays.tracks.rows["time"] >= time - self._forget_after - self._stretch)
        return Passages(*events[:count].T.copy())

    def __len__(self) -> int:
        return self._stays.used

    def snapshot(self) -> Tables:
        """`inside` has a row for each track in each zone, with its `id`, `track` and `zone`."""
        stays = self._stays.snapshot()
        rows, labels = self._rows.take(view(stays["who"])), self.labels(view(stays["label"]))
        inside = attach(stays.drop(*_PASSING), rows["id"], rows.to_struct("segment"), *labels)
        return {"inside": inside, "tracks": self._stays.tracks.snapshot().drop("head", "outside", "next_outside")}

    def restore(self, tables: Tables) -> None:
        inside, stays = tables["inside"], self._stays
        stays.tracks.restore(tables["tracks"].with_columns(head=-1, outside=False, next_outside=-1))
        numbers = {
            "zone": view(hash_rows(inside, ["zone"])),
            "who": self._rows.restore(conformed(inside["segment"].struct.unnest(), self._kept)),
            "label": self._labels.add(inside.select(self._label_columns)) + np.arange(inside.height),
        }
        stays.restore(attach(inside, *pl.DataFrame(numbers)))
        stays.tracks.rows["outside"][stays.records["owner"][stays.records["outside"]]] = True


class _Watch(NamedTuple):
    """Finds the rows of the tracks that are just outside a zone. The screen passes over most of those.

    It is a small hash table of such tracks alone, so any other row costs one look at `buckets`.
    """

    buckets: Array
    track_keys: Array
    track_numbers: Array
    row_keys: Array
    row_numbers: Array


@borrowing
def _mark_wanted(segments: Segments, max_gap: int, stretch: int, wanted: Array) -> None:
    for row in range(np.uint64(len(wanted))):
        before, time = segments.time0[row], segments.time[row]
        wanted[row] = (time - before > max_gap) | ((time ^ before) & -stretch != 0)


@borrowing
def _compare(
    state: tuple[Array, Array, Array],
    used: int,
    watch: _Watch,
    segments: Segments,
    rule: ExitRule,
    rows: Array,
    slots: Array,
    spans: Array,
    borders: Borders,
    firsts: tuple[int, int],
    events: Array,
) -> tuple[int, int]:
    """Gives the events written and the records used. `firsts` are the numbers of the first row and the first shape.

    No stay is shorter than a microsecond, so its exit never sorts before its entry.
    """
    (tracks, stays, hints), count, next_span, at, row = state, ZERO, ZERO, ZERO, ZERO - 1
    for slot in range(len(tracks)):
        if tracks[slot].outside:
            _set_outside(watch, tracks, slot, True)
    while True:
        traced_row = rows[at] if at < len(rows) else len(watch.row_keys)
        row, slot = _next_outside(watch, tracks, row + 1, traced_row)
        if row == len(watch.row_keys):
            return count, used
        traced = row == traced_row
        if traced:
            slot, at = np.int64(slots[at]), at + 1  # type: ignore[assignment]
        track, time0, time, first_event = tracks[slot], segments.time0[row], segments.time[row], count
        known, lon, lat = time - time0 <= rule.max_gap, segments.lon[row], segments.lat[row]
        begin = time0 if known else time
        lon0, lat0 = (segments.lon0[row], segments.lat0[row]) if known else (lon, lat)
        way, who, number = Way(watch.row_keys[row], begin, lon0, lat0, time, lon, lat), firsts[0] + row, track.head
        while number >= 0:
            stay = stays[number]
            if stay.doubtful and not known:
                count = _leave(stay, number, row, stay.who, track.time + rule.max_gap, events, count)
            elif not stay.doubtful:
                # A row that was not traced is in the same zones from end to end.
                stay.reach = max(begin, stay.entered + 1) if traced or stay.outside else time + 1
                stay.crosses, stay.arrived = known, stay.arrived & known
            hints[stay.zone & (_HINTS - 1)] = number
            stay.owner, number = -1 if time0 == BEGINNING else stay.owner, stay.next
        track.time = time

        while next_span < len(spans) and spans[next_span].row == row:
            span, next_span = spans[next_span], next_span + 1
            shape = borders.terms[span.shape]
            start = begin + round(span.first * (time - begin))
            end = time + 1 if span.last == 1.0 else begin + round(span.last * (time - begin))
            if shape.since > min(end, time) or shape.until <= max(start, shape.since):
                continue
            arrives, leaves = known and start >= shape.since, end <= shape.until
            start, end = max(start, shape.since), min(end, shape.until)
            start = start if end > time else min(start, time - 1)
            number = _stay_in(shape.zone, slot, track, stays, hints, used)
            if number >= 0 and (stays[number].reach < start or stays[number].doubtful):
                stay = stays[number]
                if _is_over(stay, borders, rule, way, start - 1):
                    count = _leave(stay, number, row, stay.who if stay.doubtful else who, time, events, count)
                    number = -1
                else:
                    if stay.doubtful:
                        count = _note(stay, number, row, who, start, RETURN, arrives, time, events, count)
                    stay.entered, stay.reach, stay.crosses, stay.doubtful = start, start + 1, leaves, False
            if number < 0:
                number, used, stay = used, used + 1, stays[used]
                link(tracks, slot, stays, number)
                stay.zone, stay.label, stay.who, stay.turn = shape.zone, firsts[1] + span.shape, who, 0
                stay.since, stay.entered, stay.reach, stay.arrived = start, start, start + 1, arrives
                stay.crosses, hints[stay.zone & (_HINTS - 1)] = leaves, number
                count = _note(stay, number, row, who, start, ENTRY, arrives, time, events, count)
            stay = stays[number]
            stay.turn += span.turn
            if end >= stay.reach:
                stay.reach, stay.crosses = end, leaves

        number, outside = track.head, False
        while number >= 0:
            stay = stays[number]
            stay.outside = stay.owner >= 0 and stay.reach <= time
            if stay.outside and _is_over(stay, borders, rule, way, time):
                count = _leave(stay, number, row, stay.who if stay.doubtful else who, time, events, count)
            elif stay.outside and stay.reach <= time and not stay.doubtful:
                stay.doubtful, stay.who = True, who
                count = _note(stay, number, row, who, stay.reach, DOUBTFUL_EXIT, stay.crosses, time, events, count)
            number, outside = stay.next, outside | (stay.outside and stay.owner >= 0)
        unlink(track, stays)
        if outside != track.outside:
            _set_outside(watch, tracks, slot, outside)
        sort_rows(events, first_event, count)


@borrowing
def _is_over(stay: Any, borders: Borders, rule: ExitRule, way: Way, until: int) -> bool:
    """Whether a stay has ended, given that the object is outside its zone from the stay's `reach` to `until`."""
    start = max(stay.reach, way.time0)
    if rule.margin and not stay.doubtful:
        beyond, moved = first_beyond(borders, stay.zone, rule.margin, way, start, until)
        if beyond > start:
            stay.reach, stay.crosses, start = min(beyond, until + 1), moved and way.time0 < way.time, beyond
        if beyond == END:
            return False
    if rule.jitter <= rule.margin or until - stay.reach >= rule.max_gap:
        return True
    # Most objects are well clear by the end, and then there is no need to walk there.
    return start <= until and (
        first_beyond(borders, stay.zone, rule.jitter, way, until, until)[0] < END
        or first_beyond(borders, stay.zone, rule.jitter, way, start, until)[0] < END
    )


@borrowing
def _wait(tracks: Array, stays: Array, used: int, max_gap: int, time: int, last: bool, events: Array) -> int:
    count = ZERO
    for number in range(used):
        stay = stays[number]
        if stay.doubtful and stay.owner >= 0:
            track = tracks[stay.owner]
            if last or time - track.time > max_gap:
                count = _leave(stay, number, ZERO, stay.who, min(time, track.time + max_gap), events, count)
                unlink(track, stays)
    return count


@borrowing_inlined
def _next_outside(watch: _Watch, tracks: Array, first: int, end: int) -> tuple[int, int]:
    """The first of these rows whose track is just outside a zone, and its slot. Gives `end` if there is none."""
    for row in range(np.uint64(first), np.uint64(end)):
        key = watch.row_keys[row]
        slot = watch.buckets[np.uint64(key & (len(watch.buckets) - 1))]
        while slot >= 0:
            if watch.track_keys[slot] == key and watch.track_numbers[slot] == watch.row_numbers[row]:
                return np.int64(row), np.int64(slot)  # type: ignore[return-value]
            slot = tracks[slot].next_outside
    return end, -1


@borrowing_inlined
def _set_outside(watch: _Watch, tracks: Array, slot: int, outside: bool) -> None:
    """Put a track at the front of its bucket's list, or take it out."""
    bucket, track = watch.track_keys[slot] & (len(watch.buckets) - 1), tracks[slot]
    track.outside, before = outside, watch.buckets[bucket]
    if outside:
        track.next_outside, watch.buckets[bucket] = before, slot
    elif before == slot:
        watch.buckets[bucket] = track.next_outside
    else:
        while tracks[before].next_outside != slot:
            before = tracks[before].next_outside
        tracks[before].next_outside = track.next_outside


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
def _leave(stay: Any, number: int, row: int, who: int, known: int, events: Array, count: int) -> int:
    stay.owner = -1
    return _note(stay, number, row, who, stay.reach, EXIT, stay.crosses, known, events, count)


@borrowing_inlined
def _note(
    stay: Any,
    number: int,
    row: int,
    who: int,
    time: int,
    kind: int,
    crossed: bool,
    known: int,
    events: Array,
    count: int,
) -> int:
    at = np.uint64(count)
    events[at, _TIME], events[at, _KIND], events[at, _ZONE], events[at, _ROW] = time, kind, stay.zone, row
    events[at, _LABEL], events[at, _CROSSED], events[at, _ENTERED] = stay.label, crossed, stay.entered
    events[at, _TURN] = stay.turn * (stay.arrived & crossed)
    events[at, _WHO], events[at, _KNOWN], events[at, _STAY] = who, known, number
    return count + 1
