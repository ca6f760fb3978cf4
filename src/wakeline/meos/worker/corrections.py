"""Where MEOS 1.3 gives a wrong answer or harms its arguments, and what is done instead."""

import re
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

from wakeline.meos.catalogue import Function
from wakeline.meos.value_types import is_wkb_of
from wakeline.meos.worker import aggregates, globe
from wakeline.meos.worker.frames import GEODETIC_SHAPE, has_space, is_geodetic, moves
from wakeline.meos.worker.library import NULL, Pointer, Refusal, ffi, lib, needed, own, owned, temporal

Native: TypeAlias = Callable[..., Any]

_PLANAR = "Make the track planar, with geodetic=False or as a tgeompoint"
_RELATIONS = "t(contains|covers|disjoint|intersects|touches)"
_POSITIONS = "(over)?(left|right|above|below)|overlaps|contains|contained|same|adjacent"


def corrected(function: Function, call: Native) -> Native:
    for correct in _corrections(function):
        call = correct(function, call)
    return call


def wrong_for(function: Function) -> Literal["no rows", "the globe", "all rows"]:
    """Which rows need the corrected function. The others can go straight to MEOS."""
    on_the_globe = {_within_on_the_globe, _planar_only, _with_true_boxes}
    corrections = set(_corrections(function))
    return "no rows" if not corrections else "the globe" if corrections <= on_the_globe else "all rows"


def _corrections(function: Function) -> list[Callable[[Function, Native], Native]]:
    return [correct for names, correct in _CORRECTIONS if names.fullmatch(function.name)]


def _places(function: Function, kind: str) -> list[int]:
    return [place for place, value in enumerate(function.inputs) if value.kind == kind]


def _on_a_copy(function: Function, call: Native) -> Native:
    """It overwrites its first argument, which may be a constant that the next row needs."""
    return lambda first, *rest: call(own(aggregates.copy(function.inputs[0].kind, first)), *rest)


def _never_in_place(function: Function, call: Native) -> Native:
    """`expand` lets it reuse or free its argument, and does not change the answer."""
    return lambda *arguments: call(*arguments[:-1], False)


def _points_only(function: Function, call: Native) -> Native:
    """It reads any shape as a point."""

    def of_points(*shapes: Pointer) -> Any:
        if not all(map(_is_point, shapes)):
            raise Refusal("both geometries must be points")
        return call(*shapes)

    return of_points


def _minus_a_span(function: Function, call: Native) -> Native:
    """Taking away the last of two instants reads memory that was never written."""
    return lambda value, time: lib.temporal_minus_tstzspan(value, needed(lib.timestamptz_to_span(time)))


def _checking_wkb(function: Function, call: Native) -> Native:
    is_hex = "hex" in function.name

    def checked(given: Any, *rest: Any) -> Any:
        try:
            wkb = bytes.fromhex(ffi.string(given).decode()) if is_hex else given
        except ValueError:
            wkb = b""
        if not is_wkb_of(function.returned.kind, (), wkb, len(wkb)):
            raise Refusal(f"this is not the {'hex ' * is_hex}WKB of a {function.returned.description}")
        return call(given, *rest)

    return checked


def _segment_by_segment(function: Function, call: Native) -> Native:
    """MEOS finds when a track is at a place by its first visit there, so it loses others. A segment has only one."""
    (place,) = _places(function, "Temporal")
    count = ffi.new("int *")

    def piecewise(*arguments: Any) -> Pointer:
        track = arguments[place]
        if not moves(track) or lib.temporal_num_instants(track) <= 2:
            return call(*arguments)
        segments = needed(lib.temporal_segments(track, count))[0 : count[0]]
        owned.extend(segments)
        before, after = arguments[:place], arguments[place + 1 :]
        parts = [part for segment in segments if (part := own(call(*before, temporal(segment), *after)))]
        if not parts:
            return NULL
        return temporal(
            lib.temporal_to_tsequenceset(needed(lib.temporal_merge_array(parts, len(parts))), _how(parts[0]))
        )

    return piecewise


def _how(value: Pointer) -> int:
    return lib.LINEAR if moves(value) else lib.STEP


def _by_its_points(function: Function, call: Native) -> Native:
    """A network point's restriction is that of the point it traces, which is corrected."""
    restrict = _segment_by_segment(function, getattr(lib, function.name.replace("tnpoint", "tgeo")))

    def restricted(track: Pointer, shape: Pointer) -> Pointer:
        part = own(restrict(needed(lib.tnpoint_to_tgeompoint(track)), shape))
        return part and lib.temporal_at_tstzspanset(track, needed(lib.temporal_time(part)))

    return restricted


def _with_closest_approach(function: Function, call: Native) -> Native:
    """The distance to a point that stays put has the turning points that the distance to a geometry lacks."""

    def distance(track: Pointer, shape: Pointer) -> Pointer:
        if not moves(track) or not _is_point(shape):
            return call(track, shape)
        if track.temptype == lib.T_TNPOINT:
            track = needed(lib.tnpoint_to_tgeompoint(track))
        return lib.tdistance_tgeo_tgeo(track, _staying(shape, track))

    return distance


def _is_point(shape: Pointer) -> bool:
    return lib.geo_is_unitary(shape) and lib.geo_num_points(shape) == 1


def _staying(point: Pointer, during: Pointer) -> Pointer:
    return needed(lib.tpoint_from_base_temp(point, during))


def _within_on_the_globe(function: Function, call: Native) -> Native:
    """MEOS compares degrees with metres."""
    ways: dict[str, Native] = {"e": globe.ever_within, "a": globe.always_within, "t": globe.when_within}
    within = ways[function.name[0]]
    tracks = _places(function, "Temporal")

    def dwithin(*arguments: Any) -> Any:
        track, other = arguments[tracks[0]], arguments[1 - tracks[0]]
        if not is_geodetic(track):
            return call(*arguments)
        if arguments[2] < 0:
            raise Refusal("the distance cannot be negative")
        if len(tracks) == 1 and not (track.temptype == lib.T_TGEOGPOINT and _is_point(other)):
            raise Refusal(f"on the globe, MEOS can follow the distance to a point only. {_PLANAR}, or use edwithin")
        return within(track, other if len(tracks) == 2 else _staying(other, track), *arguments[2:])

    return dwithin


def _planar_only(function: Function, call: Native) -> Native:
    track, boxes = _places(function, "Temporal")[0], _places(function, "STBox")

    def planar(*arguments: Any) -> Any:
        interpolates = moves(arguments[track]) or "value" not in function.name
        if is_geodetic(arguments[track]) and interpolates and all(has_space(arguments[place]) for place in boxes):
            raise Refusal(f"MEOS gets this wrong on the globe. {_PLANAR}, or use geofence")
        return call(*arguments)

    return planar


def _with_true_boxes(function: Function, call: Native) -> Native:
    """A geodetic value's box is that of its vertices, and misses the way between them."""
    tracks = _places(function, "Temporal")

    def boxed(*given: Any) -> Any:
        arguments = list(given)
        for place in tracks:
            if arguments[place] is not NULL and is_geodetic(arguments[place]):
                arguments[place] = globe.with_true_box(arguments[place])
        return call(*arguments)

    return boxed


def _no_boxes_of_arcs(function: Function, call: Native) -> Native:
    is_track = function.inputs[0].kind == "Temporal"

    def refusing(first: Pointer, *rest: Any) -> Any:
        if is_track and is_geodetic(first) and (moves(first) or first.temptype == lib.T_TGEOGRAPHY):
            raise Refusal(f"MEOS's boxes miss the arcs between places on the globe. {_PLANAR}")
        if not is_track and first.gflags & GEODETIC_SHAPE and not _is_point(first):
            raise Refusal("MEOS's boxes miss the arcs between places on the globe. Use geog_to_geom first")
        return call(first, *rest)

    return refusing


# Each wraps those before it.
_CORRECTIONS = [
    (re.compile(names), correct)
    for names, correct in [
        (r"\w+_from_(hex)?e?wkb", _checking_wkb),
        (r"\w+_transform(_pipeline)?|tgeo_(scale|affine)", _on_a_copy),
        (r"geom_azimuth", _points_only),
        (r"temporal_minus_timestamptz", _minus_a_span),
        (r"temporal_append_t(instant|sequence)", _never_in_place),
        (rf"t(geo|point)_(at|minus)_geom|{_RELATIONS}_(geo_tgeo|tgeo_geo)", _segment_by_segment),
        (r"tnpoint_(at|minus)_geom", _by_its_points),
        (r"tdistance_(tgeo_geo|tnpoint_point)", _with_closest_approach),
        (r"[eat]dwithin_tgeo_tgeo|[at]dwithin_(tgeo_geo|geo_tgeo)", _within_on_the_globe),
        (rf"t(geo|point|emporal)_(at|minus)_(geom|stbox|values?)|{_RELATIONS}_\w+", _planar_only),
        (rf"({_POSITIONS})_\w*tspatial\w*|tspatial_(to_stbox|extent_transfn)|nad_tgeo_stbox", _with_true_boxes),
        (r"t?geo_(\w*stboxes|space_\w+|(\w+_)?to_stbox)", _no_boxes_of_arcs),
        (r"\w+_transfn", aggregates.folding),
        (r"\w+_finalfn", aggregates.finishing),
    ]
]
