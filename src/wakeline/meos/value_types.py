"""MEOS's types: what one C type can hold, what a function's name says of its arguments, and how WKB shows it."""

from typing import Literal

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

WKB_HEADS = {"Temporal": 4, "Set": 3, "Span": 3, "SpanSet": 3, "TBox": 4, "STBox": 2, "GSERIALIZED": 5, "Npoint": 2}
"""The C types that have WKB, and how many of its first bytes `is_wkb_of` looks at."""
LONGEST_FIXED_WKB = 73

_SPAN_SIZES = {13: 19, 19: 11, 23: 19, 6: 11, 39: 19}
_NUMBER_SPANS, _PERIOD = (13, 19, 23), 39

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


def is_wkb_of(kind: str, types: tuple[str, ...], head: bytes, size: int) -> bool:
    """Whether bytes start as the WKB of this kind does, and are as long where that is fixed.

    MEOS does not look, and would read one kind's bytes as another's.
    """
    if size < 8 or head[0] > 1:
        return False
    order: Literal["little", "big"] = "little" if head[0] else "big"
    flags, code = head[1], int.from_bytes(head[1:3], order)
    match kind:
        case "TBox":
            first = int.from_bytes(head[2:4], order)
            if flags == 1:
                return first in _NUMBER_SPANS and size == 2 + _SPAN_SIZES[first]
            return first == _PERIOD and size in {2: (21,), 3: (32, 40)}.get(flags, ())
        case "STBox":
            space, time, height, srid = (bool(flags & bit) for bit in (0x01, 0x02, 0x10, 0x40))
            return not flags & 0x8C and size == 2 + 4 * srid + _SPAN_SIZES[_PERIOD] * time + space * (32 + 16 * height)
        case "Npoint":
            return size == {0x00: 18, 0x40: 22}.get(flags & ~1)
        case "GSERIALIZED":
            # Extended WKB has three flags in the highest bits, and ISO's adds thousands for Z and M.
            thousands, shape = divmod(int.from_bytes(head[1:5], order) & 0x1FFFFFFF, 1000)
            # A box can start just as a point does, and bytes after the end of a geometry are ignored.
            return thousands < 4 and 0 < shape < 18 and not (shape == 1 and is_wkb_of("STBox", (), head, size))
    if code not in [CODES[kind][name] for name in types or CODES[kind]]:
        return False
    if kind == "Temporal":
        subtype, interpolation = head[3] & 3, head[3] >> 2 & 3
        return subtype == 1 or bool(subtype and interpolation)
    return kind != "Span" or size == 1 + _SPAN_SIZES[code]
