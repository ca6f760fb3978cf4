"""Answers on the globe, derived from the functions that MEOS gets right there."""

import math
import struct
from collections.abc import Iterator
from itertools import pairwise

from wakeline.meos.worker.frames import moves
from wakeline.meos.worker.library import EXTENDED_WKB, NULL, Pointer, Refusal, ffi, lib, needed, own, owned, temporal

_HAS_Z = 0x20
_SEQUENCE_HEADER = 13
_count, _size, _place = ffi.new("int *"), ffi.new("size_t *"), ffi.new("GSERIALIZED **")


def ever_within(a: Pointer, b: Pointer, metres: float) -> int:
    distance = own(lib.tdistance_tgeo_tgeo(a, b))
    return lib.tfloat_min_value(distance) <= metres if distance else -1


def always_within(a: Pointer, b: Pointer, metres: float) -> int:
    distance = own(lib.tdistance_tgeo_tgeo(a, b))
    return lib.tfloat_max_value(distance) <= metres if distance else -1


def when_within(a: Pointer, b: Pointer, metres: float, restrict: bool, to_value: bool) -> Pointer:
    if not (distance := own(lib.tdistance_tgeo_tgeo(a, b))):
        return NULL
    if moves(distance):
        sequences = [_with_crossings(sequence, a, b, metres) for sequence in _sequences(distance)]
        distance = temporal(needed(lib.tsequenceset_make(sequences, len(sequences), False)))
    within = needed(lib.tle_tfloat_float(distance, metres))
    return lib.tbool_at_value(within, to_value) if restrict else within


def with_true_box(track: Pointer) -> Pointer:
    """A copy whose stored box holds its great circles. A box cannot wrap, so one across ±180 spans all longitudes."""
    if track.temptype != lib.T_TGEOGPOINT:
        raise Refusal("MEOS's boxes miss the arcs between places on the globe. Use tgeography_to_tgeometry first")
    if not moves(track):
        return track
    track = needed(lib.temporal_copy(track))
    box = ffi.cast("STBox *", ffi.addressof(ffi.cast("TSequence *", track), "period"))
    for sequence in _sequences(track):
        for (lon0, lat0), (lon1, lat1) in pairwise(_vertices(sequence)):
            if abs(lon1 - lon0) >= 180:
                box.xmin, box.xmax = -180, 180
            if (crest := _crest(lat0, lat1, lon1 - lon0)) is not None:
                box.ymin, box.ymax = min(box.ymin, crest), max(box.ymax, crest)
    return track


def _sequences(value: Pointer) -> list[Pointer]:
    sequences = list(needed(lib.temporal_sequences(value, _count))[0 : _count[0]])
    owned.extend(sequences)
    return sequences


def _with_crossings(distance: Pointer, a: Pointer, b: Pointer, metres: float) -> Pointer:
    """MEOS joins the turning points of a distance by straight lines. This adds when it truly equals `metres`."""
    turns = needed(lib.temporal_instants(temporal(distance), _count))[0 : _count[0]]
    owned.extend(turns)
    instants = [turns[0]]
    for before, after in pairwise(turns):
        first, last = (lib.tfloat_start_value(temporal(turn)) - metres for turn in (before, after))
        if first * last < 0 and after.t - before.t > 1:
            instants.append(needed(lib.tfloatinst_make(metres, _crossing(a, b, metres, before.t, after.t, first < 0))))
        instants.append(after)
    bounds = distance.period
    return needed(lib.tsequence_make(instants, len(instants), bounds.lower_inc, bounds.upper_inc, lib.LINEAR, False))


def _crossing(a: Pointer, b: Pointer, metres: float, start: int, end: int, starts_within: bool) -> int:
    """By bisection, to the microsecond, and strictly between the two times."""
    low, high = start, end
    while high - low > 1:
        middle = (low + high) // 2
        if (lib.geog_distance(_at(a, middle), _at(b, middle)) <= metres) == starts_within:
            low = middle
        else:
            high = middle
    return min(max(low if starts_within else high, start + 1), end - 1)


def _at(track: Pointer, time: int) -> Pointer:
    return needed(_place[0] if lib.tgeo_value_at_timestamptz(track, time, False, _place) else NULL)


def _vertices(sequence: Pointer) -> Iterator[tuple[float, ...]]:
    wkb = ffi.buffer(needed(lib.temporal_as_wkb(temporal(sequence), EXTENDED_WKB, _size)), _size[0])
    return struct.iter_unpack("<9xdd16x" if sequence.flags & _HAS_Z else "<9xdd8x", wkb[_SEQUENCE_HEADER:])


def _crest(lat0: float, lat1: float, east: float) -> float | None:
    """The latitude at which an arc turns from north to south or back, if it does so between its ends."""
    start, end, gain = math.radians(lat0), math.radians(lat1), math.radians(east)
    leaving = math.cos(start) * math.sin(end) - math.sin(start) * math.cos(end) * math.cos(gain)
    arriving = math.cos(start) * math.sin(end) * math.cos(gain) - math.sin(start) * math.cos(end)
    if leaving * arriving >= 0:
        return None
    # Clairaut: the cosine of the latitude times the sine of the bearing is the same all along.
    bearing = math.atan2(math.cos(end) * math.sin(gain), leaving)
    across = math.cos(start) * abs(math.sin(bearing))
    return math.copysign(math.degrees(math.acos(across)), leaving)
