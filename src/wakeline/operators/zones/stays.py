"""Visits, followed fix by fix: how long, how far and how fast each track is in each zone."""

from typing import Any, NamedTuple

import numpy as np

from wakeline.geometry.geodesy import distance
from wakeline.geometry.screening import Segments
from wakeline.kernel import ZERO, Array, borrowing, borrowing_inlined
from wakeline.operators.periods import LEFT, OPEN, SILENT
from wakeline.operators.rest import REST_FIELDS, travelled
from wakeline.operators.zones.presence import DOUBTFUL_EXIT, ENTRY, RETURN, Passages
from wakeline.state.chains import link, unlink
from wakeline.units import BEGINNING, END, SECOND

FIXES = ("before_start", "after_start", "before_end", "after_end")
VISIT = {
    **dict.fromkeys(("inside", "doubtful", "announced", "alerted", "slow", "arrival_seen", "departure_seen"), "?"),
    "ended": "u1",
    "confidence": "u1",
    **dict.fromkeys(("zone", "who", "start", "end"), "i8"),
    "distance": "f8",
    **{f"{fix}_{name}": kind for fix in FIXES[::-1] for name, kind in (("time", "i8"), ("lon", "f8"), ("lat", "f8"))},
    **dict.fromkeys(("label", "unseen", "stopped", "silence", "alert_time", "run_start", "run_evidence"), "i8"),
    **dict.fromkeys(("heard", "known"), "i8"),
    **dict.fromkeys(("run_distance", "speed", "outside_distance", "step"), "f8"),
    **REST_FIELDS,
}
"""`end` is the last moment known to be inside. A visit that is not `inside` waits to see if the absence is short.
`who` and `label` number the rows that name its object and its zone. `silence` is the longest between two fixes.
The `run` is the stretch over which speed is being averaged. While its exit is `doubtful`, the object was last `heard`
of at that time, and has gone `outside_distance`. What is reported became `known` at that moment."""

# What `Rules.report` can be.
VISITS = 0
OVERSTAYS = 1
SPEEDING = 2

_KNOT = 1852 / 3600
_STOP_BELOW, _STOP_UNTIL = 0.2 * _KNOT, 0.5 * _KNOT
_PORT_GAP = 4 * 3600 * SECOND


class Rules(NamedTuple):
    report: int
    max_gap: int
    forget_after: int
    jitter: float
    min_absence: int
    lasting: int
    """The shortest visit, the longest allowed stay, or the time over which speed is averaged."""
    speed_limit: float
    early: bool
    confidence: int = 1
    """The lowest that is reported."""


class Move(NamedTuple):
    time0: int
    lon0: float
    lat0: float
    time: int
    lon: float
    lat: float
    metres: float
    known: bool


@borrowing
def follow_visits(
    state: tuple[Array, Array],
    cursors: Array,
    segments: Segments,
    slots: Array,
    passages: Passages,
    first_numbers: tuple[int, int],
    rules: Rules,
    found: Array,
) -> int:
    """Copy to `found` what there is to report, and give its length. Stops early if it could fill up.

    `cursors` are the next row, the next passage and the records used. Rows and passages are numbered, for `who` and
    `label`, from `first_numbers`.
    """
    (tracks, visits), count = state, ZERO
    row, passage, used = cursors[0], cursors[1], cursors[2]
    while row < len(slots):
        slot, last_passage, at = slots[np.uint64(row)], passage, np.uint64(row)
        track = tracks[np.uint64(slot)]
        while last_passage < len(passages.row) and passages.row[np.uint64(last_passage)] == row:
            last_passage += 1
        if track.head < 0 and last_passage == passage:
            row += 1
            continue
        number, concerned = track.head, last_passage - passage
        while number >= 0:
            number, concerned = visits[np.uint64(number)].next, concerned + 1
        if count + 4 * concerned > len(found):
            break
        time0, lon0, lat0 = segments.time0[at], segments.lon0[at], segments.lat0[at]
        time, lon, lat, who = segments.time[at], segments.lon[at], segments.lat[at], first_numbers[0] + row
        move = Move(time0, lon0, lat0, time, lon, lat, distance(lon0, lat0, lon, lat), time - time0 <= rules.max_gap)
        number = track.head
        while number >= 0:
            if not move.known:
                count = _wait(visits, number, END if time0 == BEGINNING else time, rules, False, found, count)
            _measure(visits[np.uint64(number)], move, rules)
            number = visits[number].next

        for each in range(passage, last_passage):
            number, moment = track.head, passages.time[each]
            while number >= 0 and (visits[number].zone != passages.zone[each] or visits[number].owner < 0):
                number = visits[number].next
            if passages.kind[each] != ENTRY:
                if number >= 0 and passages.kind[each] == RETURN:
                    count = _return(visits, number, move, moment, rules, found, count)
                elif number >= 0 and (visits[number].inside or visits[number].doubtful):
                    if visits[number].inside:
                        count = _leave(visits, number, move, moment, passages.crossed[each], who, rules, found, count)
                    visits[number].doubtful, visits[number].known = passages.kind[each] == DOUBTFUL_EXIT, time
                continue
            if number >= 0 and not visits[number].inside and moment - visits[number].end >= rules.min_absence:
                count, number = _close_absent(visits, number, time, rules, found, count), -1
            if number < 0:
                number, used = used, used + 1
                link(tracks, slot, visits, number)
                _begin(visits[number], move, moment, passages.zone[each], passages.crossed[each])
                _measure(visits[number], move, rules)
                visits[number].label = first_numbers[1] + each
            if not visits[number].inside:
                _resume(visits[number], moment)

        number, dropped = track.head, False
        while number >= 0:
            visit = visits[np.uint64(number)]
            if visit.owner >= 0 and visit.inside:
                visit.who = who
                count = _travel(visits, number, move, time, rules, found, count)
                visit.before_end_time, visit.before_end_lon, visit.before_end_lat = time, lon, lat
                count = _announce(visits, number, rules, found, count)
            elif visit.owner >= 0 and visit.doubtful:
                visit.heard, visit.outside_distance = time, visit.outside_distance + visit.step
            elif visit.owner >= 0 and time - visit.end >= rules.min_absence:
                count = _close_absent(visits, number, time, rules, found, count)
            number, dropped = visit.next, dropped | (visit.owner < 0)
        if dropped:
            unlink(track, visits)
        row, passage = row + 1, last_passage
    cursors[0], cursors[1], cursors[2] = row, passage, used
    return count


@borrowing
def wait_for_visits(state: tuple[Array, Array], used: int, time: int, rules: Rules, last: bool, found: Array) -> int:
    """Report what follows from there being no fix before `time`, or none ever again if it is the `last`."""
    (tracks, visits), count = state, ZERO
    for number in range(used):
        slot = visits[number].owner
        if slot >= 0:
            count = _wait(visits, number, time, rules, last, found, count)
            if visits[number].owner < 0:
                unlink(tracks[slot], visits)
    return count


@borrowing
def announce_overstays(visits: Array, used: int, time: int, rules: Rules, found: Array) -> int:
    """Report the overstays of objects that seem to be silent until `time`. No visit ends, since fixes may yet come."""
    count = ZERO
    for number in range(used):
        visit = visits[number]
        if visit.owner >= 0 and visit.inside:
            count = _overstay_in_silence(visits, number, time, rules, found, count)
    return count


@borrowing_inlined
def _overstay_in_silence(visits: Array, number: int, time: int, rules: Rules, found: Array, count: int) -> int:
    visit = visits[number]
    if time - visit.end <= rules.max_gap:
        return count
    visit.known = visit.end + rules.max_gap
    return _overstay(visits, number, min(time, visit.end + rules.forget_after + 1), rules, found, count)


@borrowing_inlined
def _wait(visits: Array, number: int, time: int, rules: Rules, last: bool, found: Array, count: int) -> int:
    visit = visits[number]
    silence = min(time - visit.end, rules.forget_after + 1)
    if visit.doubtful and (last or time - visit.heard > rules.max_gap):
        visit.doubtful, visit.known = False, min(time, visit.heard + rules.max_gap)
    if not visit.inside:
        over = not visit.doubtful and (last or time - visit.end - rules.max_gap >= rules.min_absence)
        return _close_absent(visits, number, time, rules, found, count) if over else count
    count = _overstay_in_silence(visits, number, time, rules, found, count)
    if last or silence > rules.forget_after:
        visit.ended, visit.silence = OPEN if silence <= rules.max_gap else SILENT, max(visit.silence, silence)
        visit.known = min(time, visit.end + rules.forget_after)
        count = _close(visits, number, rules, found, count)
    return count


@borrowing_inlined
def _begin(visit: Any, move: Move, moment: int, zone: int, crossed: bool) -> None:
    """Records that are new are zero."""
    visit.zone, visit.start, visit.arrival_seen = zone, moment, crossed
    visit.before_start_time, visit.before_start_lon, visit.before_start_lat = move.time0, move.lon0, move.lat0
    visit.after_start_time, visit.after_start_lon, visit.after_start_lat = move.time, move.lon, move.lat


@borrowing_inlined
def _resume(visit: Any, moment: int) -> None:
    visit.inside, visit.end, visit.departure_seen, visit.after_end_time = True, moment, False, BEGINNING
    visit.run_start, visit.run_evidence, visit.run_distance = moment, 0, 0.0


@borrowing_inlined
def _leave(
    visits: Array, number: int, move: Move, moment: int, crossed: bool, who: int, rules: Rules, found: Array, count: int
) -> int:
    """Across a gap, the visit ends where it was last seen."""
    visit = visits[number]
    visit.known, visit.outside_distance = move.time, -_metres_until(visit, move, moment) if move.known else 0.0
    if move.known:
        visit.who = who
        count = _travel(visits, number, move, moment, rules, found, count)
    visit.before_end_time, visit.before_end_lon, visit.before_end_lat = move.time0, move.lon0, move.lat0
    count = _announce(visits, number, rules, found, count)
    visit.after_end_time, visit.after_end_lon, visit.after_end_lat = move.time, move.lon, move.lat
    visit.inside, visit.departure_seen, visit.ended = False, crossed, LEFT if move.known else SILENT
    visit.silence = max(visit.silence, move.time - move.time0)
    return count


@borrowing_inlined
def _return(visits: Array, number: int, move: Move, moment: int, rules: Rules, found: Array, count: int) -> int:
    """The exit was only jitter, so what has happened since belongs to the visit."""
    visit = visits[number]
    metres, visit.known = visit.outside_distance + _metres_until(visit, move, moment), move.time
    count = _overstay(visits, number, moment, rules, found, count)
    run = visit.run_start, visit.run_evidence + move.time0 - visit.after_end_time, visit.run_distance + metres
    visit.doubtful, visit.distance = False, visit.distance + metres
    visit.unseen += visit.after_end_time - visit.end if visit.ended == SILENT else 0
    _resume(visit, moment)
    if visit.ended != SILENT:
        visit.run_start, visit.run_evidence, visit.run_distance = run
    return count


@borrowing_inlined
def _measure(visit: Any, move: Move, rules: Rules) -> None:
    """Set the `step`: the metres that count of this segment. Speeds are judged on all of them."""
    jitter = rules.jitter if rules.report == VISITS else 0.0
    visit.step = travelled(visit, move.time, move.lon, move.lat, move.metres, jitter)


@borrowing_inlined
def _metres_until(visit: Any, move: Move, moment: int) -> float:
    return visit.step * ((moment - move.time0) / (move.time - move.time0))


@borrowing_inlined
def _travel(visits: Array, number: int, move: Move, until: int, rules: Rules, found: Array, count: int) -> int:
    """Carry a visit along a segment, from its `end` to `until`."""
    visit = visits[np.uint64(number)]
    length, spent, visit.known = move.time - move.time0, until - visit.end, move.time
    if rules.report == OVERSTAYS:
        seen = (move.time, move.lon, move.lat) if visit.end == move.time else (move.time0, move.lon0, move.lat0)
        visit.before_end_time, visit.before_end_lon, visit.before_end_lat = seen
        count = _overstay(visits, number, until, rules, found, count)
    if not spent:
        return count
    metres = visit.step * (spent / length)
    visit.end, visit.distance, visit.silence = until, visit.distance + metres, max(visit.silence, length)
    if not move.known:
        visit.unseen += spent
        _resume(visit, until)
    elif rules.report == VISITS:
        visit.slow = min(move.metres, visit.step) * SECOND < (_STOP_UNTIL if visit.slow else _STOP_BELOW) * length
        visit.stopped += spent * visit.slow
    elif rules.report == SPEEDING:
        visit.run_distance, visit.run_evidence = visit.run_distance + metres, visit.run_evidence + length
        if visit.run_evidence >= rules.lasting:
            visit.speed, visit.alert_time = visit.run_distance * SECOND / (until - visit.run_start), visit.run_start
            visit.before_end_time, visit.before_end_lon, visit.before_end_lat = move.time, move.lon, move.lat
            if visit.speed > rules.speed_limit and not visit.alerted:
                found[count], count = visit, count + 1
            visit.alerted = visit.speed > rules.speed_limit
            _resume(visit, until)
    return count


@borrowing_inlined
def _overstay(visits: Array, number: int, time: int, rules: Rules, found: Array, count: int) -> int:
    visit = visits[np.uint64(number)]
    if rules.report != OVERSTAYS or visit.alerted or time - visit.start <= rules.lasting:
        return count
    visit.alerted, visit.alert_time = True, max(visit.start + rules.lasting, visit.end)
    found[count] = visit
    return count + 1


@borrowing_inlined
def _qualifies(visit: Any, rules: Rules) -> bool:
    """Confidence is Global Fishing Watch's: a stop or a long silence, and then an entry and an exit."""
    ends = int(visit.before_start_time != BEGINNING) + int(visit.after_end_time != BEGINNING)
    visit.confidence = 2 + ends if visit.stopped > 0 or visit.silence > _PORT_GAP else 1
    return visit.end - visit.start >= rules.lasting and visit.confidence >= rules.confidence


@borrowing_inlined
def _announce(visits: Array, number: int, rules: Rules, found: Array, count: int) -> int:
    visit = visits[np.uint64(number)]
    if not rules.early or visit.announced or not _qualifies(visit, rules):
        return count
    visit.announced, visit.ended = True, OPEN
    found[count] = visit
    return count + 1


@borrowing_inlined
def _close_absent(visits: Array, number: int, time: int, rules: Rules, found: Array, count: int) -> int:
    """Without a fix, the absence is known to be long enough once no segment can lead back in time."""
    visit = visits[number]
    visit.known = max(visit.known, min(time, visit.end + rules.max_gap + rules.min_absence))
    return _close(visits, number, rules, found, count)


@borrowing_inlined
def _close(visits: Array, number: int, rules: Rules, found: Array, count: int) -> int:
    visit = visits[number]
    visit.owner = -1
    if rules.report != VISITS or not _qualifies(visit, rules):
        return count
    found[count] = visit
    return count + 1
