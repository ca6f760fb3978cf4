"""Shapely shapes from text and bytes that anyone may have written."""

import json
import struct
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import shapely
from pydantic_core import from_json

from wakeline.kernel import Array

DEEPEST_NESTING = 100
"""GEOS reads collections by recursion, and overflows its stack on one that is nested deeply enough."""

_BRACKETS = np.array([(chr(code) == "(") - (chr(code) == ")") for code in range(256)], np.int8)
_SMALLEST_COLLECTION = 9
_POINT, _LINE, _POLYGON, _COLLECTION = 1, 2, 3, 7
_HAS_Z, _HAS_M, _HAS_SRID = 1 << 31, 1 << 30, 1 << 29


def parse_shapes(written: Sequence[Any]) -> Array:
    """From shapes, WKB or its hexadecimal, WKT, or GeoJSON. Anything else gives None."""
    shapes = np.full(len(written), None, object)
    by_reader: dict[Callable[..., Array], dict[int, str | bytes]] = {}
    for position, each in enumerate(written):
        if isinstance(each, shapely.Geometry):
            shapes[position] = each
            continue
        try:
            read, content = _reader(each)
        except (ValueError, struct.error):
            continue
        by_reader.setdefault(read, {})[position] = content
    for read, contents in by_reader.items():
        shapes[list(contents)] = read(np.array(list(contents.values()), object), on_invalid="ignore")
    return shapes


def parse_wkb(written: Sequence[bytes | None]) -> Array:
    """`parse_shapes` for a column. A value too short to be nested deeply needs no look beforehand."""
    values = np.array(written, object)
    long = np.array([len(each or b"") > _SMALLEST_COLLECTION * DEEPEST_NESTING for each in written], bool)
    with np.errstate(invalid="ignore"):
        try:
            shapes = shapely.from_wkb(np.where(long, None, values), on_invalid="ignore")  # type: ignore[call-overload]
        except NotImplementedError:  # there is a curve among them
            return parse_shapes(written)
        shapes[long] = parse_shapes(values[long].tolist())
    return shapes


def _reader(written: Any) -> tuple[Callable[..., Array], str | bytes]:
    if isinstance(written, str) and written.lstrip().startswith("0"):
        written = bytes.fromhex(written)
    if isinstance(written, bytes):
        _check_wkb(written)
        return shapely.from_wkb, written
    if isinstance(written, str) and written.lstrip().startswith("{"):
        written = from_json(written)  # It has a limit of its own.
    if isinstance(written, dict):
        return shapely.from_geojson, json.dumps(written, default=str)
    if not isinstance(written, str):
        raise ValueError("not a shape")
    if (
        written.count("(") > DEEPEST_NESTING
        and _BRACKETS[np.frombuffer(written.encode(), np.uint8)].cumsum().max() > DEEPEST_NESTING
    ):
        raise ValueError("too deep")
    return shapely.from_wkt, written


def _check_wkb(wkb: bytes) -> None:
    """Step over the headers. Curves are refused too: Shapely has no such shapes."""
    at, unread = 0, [1]
    while unread:
        order = {0: ">I", 1: "<I"}.get(struct.unpack_from("B", wkb, at)[0], "")
        (code,) = struct.unpack_from(order, wkb, at + 1)
        extra, kind = divmod(code & 0xFFFF, 1000)
        if not _POINT <= kind <= _COLLECTION or extra > 3 or len(unread) > DEEPEST_NESTING:
            raise ValueError("too deep, or of no known kind")
        size = 8 * (2 + bool(extra & 1 or code & _HAS_Z) + bool(extra & 2 or code & _HAS_M))
        at += 9 if code & _HAS_SRID else 5
        unread[-1] -= 1
        if kind == _POINT:
            at += size
        else:
            (count,), at = struct.unpack_from(order, wkb, at), at + 4
            at += count * size if kind == _LINE else 0
            for _ in range(count if kind == _POLYGON else 0):
                at += 4 + size * struct.unpack_from(order, wkb, at)[0]
            unread += [count] if kind > _POLYGON else []
        while unread and not unread[-1]:
            unread.pop()
