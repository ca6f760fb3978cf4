"""MEOS's types: what one C type can hold, what a function's name says of its arguments, and how WKB shows it."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from itertools import product

CODES = {
    "Temporal": {
        "tfloat": 33,
        "tint": 35,
        "tbool": 26,
        "ttext": 41,
        "tgeompoint": 46,
        "tgeogpoint": 47,
        "tgeometry": 60,
        "tgeography": 61,
        "tnpoint": 51,
    },
    "Set": {
        "floatset": 12,
        "intset": 18,
        "bigintset": 22,
        "dateset": 5,
        "tstzset": 38,
        "textset": 32,
        "geomset": 43,
        "geogset": 45,
        "npointset": 49,
    },
    "Span": {"floatspan": 13, "intspan": 19, "bigintspan": 23, "datespan": 6, "tstzspan": 39},
    "SpanSet": {"floatspanset": 14, "intspanset": 20, "bigintspanset": 24, "datespanset": 7, "tstzspanset": 40},
}
"""The C types that hold several MEOS types, and the number that stands for each of those in memory and in WKB."""

WKB_KINDS = frozenset({*CODES, "TBox", "STBox", "GSERIALIZED", "Npoint"})

_POINTS = ("tgeompoint", "tgeogpoint")
_WORDS: dict[str, tuple[str, tuple[str, ...]]] = {
    **{name: (kind, (name,)) for kind, names in CODES.items() for name in names},
    **{kind.lower(): (kind, ()) for kind in CODES},
    "tnumber": ("Temporal", ("tfloat", "tint")),
    "tpoint": ("Temporal", _POINTS),
    "tgeo": ("Temporal", (*_POINTS, "tgeometry", "tgeography")),
    "tspatial": ("Temporal", (*_POINTS, "tgeometry", "tgeography", "tnpoint")),
    "geoset": ("Set", ("geomset", "geogset")),
    "spatialset": ("Set", ("geomset", "geogset", "npointset")),
    "numspan": ("Span", ("floatspan", "intspan", "bigintspan")),
}


def named_types(function: str, kind: str, count: int) -> list[tuple[str, ...]]:
    """The types that each of a function's `count` arguments of one kind may have. Empty stands for any.

    Names list their arguments in order, as in `contains_tstzspan_temporal`. What follows `_to_` is the result.
    """
    words = function.partition("_to_")[0].rpartition("_from_")[2].split("_")
    named = [_WORDS[word][1] for word in words if word in _WORDS and _WORDS[word][0] == kind]
    return named if len(named) == count else named * count if len(named) == 1 else [()] * count


@cache
def wkb_test(kind: str, types: tuple[str, ...] = ()) -> Callable[[bytes], object]:
    """Whether bytes start as the WKB of this kind does, and are as long where that is fixed.

    MEOS does not look, and would read one kind's bytes as another's.
    """
    return re.compile(b"\x01(?:%b)|\x00(?:%b)" % (_shape(kind, types, 1), _shape(kind, types, -1)), re.DOTALL).match


def _shape(kind: str, types: tuple[str, ...], byte_order: int) -> bytes:
    def code(names: Iterable[str], of: str) -> bytes:
        return _any(re.escape(bytes([CODES[of][name], 0])[::byte_order]) for name in names)

    def span(*names: str) -> bytes:
        width = {name: 8 if name in ("intspan", "datespan") else 16 for name in names}
        return _any(code([name], "Span") + b"[\0-\3].{%d}" % width[name] for name in names)

    numbers, period = span("intspan", "floatspan", "bigintspan"), span("tstzspan")
    match kind:
        case "Span":
            return span(*(types or CODES[kind])) + rb"\Z"
        case "TBox":
            return _any([b"\1" + numbers, b"\2" + period, b"\3" + period + numbers]) + rb"\Z"
        case "STBox":
            return _any(
                re.escape(bytes([x | t << 1 | z << 4 | geodetic << 5 | srid << 6]))
                + b".{%d}%b.{%d}" % (4 * srid, period * t, x * (32 + 16 * z))
                for x, t, z, geodetic, srid in product((0, 1), repeat=5)
                if x or t
            ) + rb"\Z"  # fmt: skip
        case "Npoint":
            return rb"(?:[\0\1].{16}|[@A].{20})\Z"
        case "GSERIALIZED":
            # Extended WKB has its flags in the highest byte, and ISO's adds thousands for Z and M.
            numbered = (thousands + shape for thousands in (0, 1000, 2000, 3000) for shape in range(1, 18))
            low = _any(re.escape(number.to_bytes(3, "little")[::byte_order]) for number in numbered)
            # A box's can start just like a point's, and bytes after the end of a geometry are ignored.
            not_a_box = b"(?!%b)" % _shape("STBox", (), byte_order)
            return not_a_box + b"".join([low, b"[\0\x20\x40\x60\x80\xa0\xc0\xe0]"][::byte_order])
        case "Temporal":
            subtypes = bytes(flags for flags in range(128) if flags & 3 == 1 or (flags & 3 and flags & 12))
            return code(types or CODES[kind], kind) + b"[%b]" % re.escape(subtypes)
    return code(types or CODES[kind], kind) + b".{5}"


def _any(patterns: Iterable[bytes]) -> bytes:
    return b"(?:%b)" % b"|".join(patterns)
