"""Plain columns to MEOS's values and back, for each kind of value."""

from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from wakeline.meos.catalogue import ENUMS, INTEGERS, RECORDS, Value
from wakeline.meos.protocol import Plain
from wakeline.meos.value_types import CODES, LONGEST_FIXED_WKB, WKB_HEADS, is_wkb_of
from wakeline.meos.worker import aggregates
from wakeline.meos.worker.columns import Column, column_of, places, start_of
from wakeline.meos.worker.frames import geographies
from wakeline.meos.worker.library import EXTENDED_WKB, Refusal, ffi, lib
from wakeline.meos.worker.native import Array
from wakeline.units import DAY, END

_YEAR_2000 = 10_957
_SINCE_1970 = {"TimestampTz": _YEAR_2000 * DAY, "Timestamp": _YEAR_2000 * DAY, "DateADT": _YEAR_2000}
_MOST_DAYS = 2**31 - 1 - _YEAR_2000
_SUBTYPES = {"TInstant": lib.TINSTANT, "TSequence": lib.TSEQUENCE}
_TYPE_FIELDS = {"Temporal": "temptype", "Set": "settype", "Span": "spantype", "SpanSet": "spansettype"}
_LITTLE_ENDIAN = np.frombuffer(b"NDR\0", np.uint8)
# A geography's EWKB is that of a geometry, so it carries this after its end, where other readers do not look.
# With one byte and not two, a point with a height would be as long as a box.
_MARK, _MARK_SIZE = ord("G"), 2


def read(plain: Plain, value: Value, rows: Array) -> Column:
    kind, column = value.kind, Column(plain.values, plain.valid, rows)
    if isinstance(plain.values, Plain):
        elements = read(plain.values, replace(value, many=False), rows.repeat(np.diff(plain.offsets)))
        return Column(plain.offsets, plain.valid, rows, elements)
    if kind in WKB_HEADS:
        return narrowed(_read_wkb(plain, value, column), replace(value, types=()))
    if kind in ("char", "text"):
        strings = _read_strings(plain, column)
        return strings if kind == "char" else strings.made("cstring2text", strings.values)
    if kind == "bytes":
        return column_of(_pieces(plain), value, rows).where(plain.valid)
    if kind == "SkipList":
        return column_of(column.each(aggregates.read_state, _pieces(plain)), value, rows).owned("skiplist_free")
    if kind in ENUMS:
        return column_of(column.each(lambda name: _enum_number(kind, name), _pieces(plain)), value, rows)
    if kind in RECORDS:
        return _read_records(kind, {name: field.values for name, field in (plain.fields or {}).items()}, column)
    if kind == "Interval":
        time = np.fmod(plain.values, DAY)
        return _read_records(kind, {"time": time, "day": (plain.values - time) // DAY}, column)
    if kind in INTEGERS:
        limits = np.iinfo(INTEGERS[kind])
        column.refuse((plain.values < limits.min) | (plain.values > limits.max), f"'{value.name}' does not fit {kind}")
    return (
        column if kind == "double" else replace(column, values=plain.values.astype(np.int64) - _SINCE_1970.get(kind, 0))
    )


def narrowed(column: Column, value: Value) -> Column:
    """Refuse the values that do not have the type and the subtype of this argument."""
    reason = f"'{value.name}' is not a {value.description}"
    if value.types:
        codes = column.peek(np.uint8, ffi.offsetof(value.kind, _TYPE_FIELDS[value.kind]))
        column.refuse(np.logical_and.reduce([codes != CODES[value.kind][name] for name in value.types]), reason)
    if value.declared in _SUBTYPES:
        column.refuse(column.peek(np.uint8, ffi.offsetof("Temporal", "subtype")) != _SUBTYPES[value.declared], reason)
    return column


def write(column: Column, value: Value) -> Plain:
    kind = value.kind
    if column.elements:
        return Plain(column.valid, write(column.elements, value), column.values)
    if kind in WKB_HEADS:
        return _write_wkb(column, kind)
    if kind in ("char", "text"):
        strings = column if kind == "char" else column.made("text2cstring", column.values)
        return _gathered(strings, strings.call("strlen", strings.values))
    if kind == "bytes":
        return _joined(column.values.tolist(), column)
    if kind == "SkipList":
        return _joined(column.each(aggregates.write_state, column.objects(value)), column)
    if kind in ENUMS:
        return _joined([_enum_names(kind).get(number, b"") for number in column.values.tolist()], column)
    if kind in RECORDS:
        records = column.peek(_layout(kind))
        return Plain(column.valid, fields={name: Plain(column.valid, records[name].copy()) for name in RECORDS[kind]})
    if kind == "Interval":
        parts = column.peek(_layout(kind))
        uneven = (parts["month"] != 0) | (abs(parts["day"]) > END // DAY)
        column.refuse(uneven, "an interval of months has no fixed length. Pass it to a function, or to pg_interval_out")
        return Plain(column.valid, parts["time"] + parts["day"].astype(np.int64) * DAY)
    if kind in _SINCE_1970:
        most = _MOST_DAYS if kind == "DateADT" else END
        column.refuse((column.values >= most) | (column.values <= -most), "the time is infinite")
        return Plain(column.valid, (column.values + _SINCE_1970[kind]).astype(np.int32 if kind == "DateADT" else int))
    return Plain(column.valid, column.values.astype(INTEGERS.get(kind, bool if kind == "bool" else float)))


def _read_wkb(plain: Plain, value: Value, column: Column) -> Column:
    sizes, starts = np.diff(plain.offsets), start_of(plain.values) + plain.offsets[:-1]
    # Rows have few distinct heads and sizes, so each is judged once.
    shapes = np.zeros(len(sizes), "<i8")
    column.call("memcpy", places(shapes), starts, np.minimum(sizes, WKB_HEADS[value.kind]))
    shapes |= np.minimum(sizes, LONGEST_FIXED_WKB + 1) << 56
    misfits = [
        shape
        for shape in np.unique(shapes).tolist()
        if not is_wkb_of(value.kind, value.types, shape.to_bytes(8, "little"), shape >> 56)
    ]
    reason = f"'{value.name}' is not the WKB of a {value.description}"
    if misfits:
        column.refuse(np.isin(shapes, misfits), reason)
    if value.kind != "GSERIALIZED":
        parsed = column.made(f"{value.kind.lower()}_from_wkb", starts, sizes)
    else:
        parsed = column.made("geo_from_ewkb", starts, sizes, 0)
        marked = parsed.where(replace(parsed, values=starts + sizes - 1).peek(np.uint8) == _MARK)
        marked = marked.where(_as_wkb(marked, value.kind)[1] == sizes - _MARK_SIZE)
        parsed = parsed.patched(marked.made("geom_to_geog", marked.values))
    column.refuse(~parsed.valid, reason)
    return parsed


def _write_wkb(column: Column, kind: str) -> Plain:
    wkb, sizes = _as_wkb(column, kind)
    column.refuse(~wkb.valid, "the result has no WKB")
    return _gathered(wkb, sizes, _MARK_SIZE * geographies(column) if kind == "GSERIALIZED" else 0)


def _as_wkb(column: Column, kind: str) -> tuple[Column, Array]:
    sizes = np.zeros(len(column.valid), np.int64)
    if kind == "GSERIALIZED":
        return column.made("geo_as_ewkb", column.values, start_of(_LITTLE_ENDIAN), places(sizes)), sizes
    return column.made(f"{kind.lower()}_as_wkb", column.values, EXTENDED_WKB, places(sizes)), sizes


def _read_strings(plain: Plain, column: Column) -> Column:
    """C's strings end in a zero byte, so each moves along by one more than the last."""
    sizes, starts = np.diff(plain.offsets), plain.offsets[:-1]
    strings = start_of(np.zeros(len(plain.values) + len(sizes), np.uint8)) + starts + np.arange(len(sizes))
    column.call("memcpy", strings, start_of(plain.values) + starts, sizes)
    column.refuse(column.call("strlen", strings) != sizes, "the text has a zero byte")
    return column.pointing(strings)


def _gathered(pieces: Column, sizes: Array, marks: Array | int = 0) -> Plain:
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum((sizes + marks) * pieces.live, out=offsets[1:])
    content = np.full(offsets[-1], _MARK, np.uint8)
    pieces.call("memcpy", start_of(content) + offsets[:-1], pieces.values, sizes)
    return Plain(pieces.valid, content, offsets)


def _pieces(plain: Plain) -> list[bytes]:
    content = plain.values.tobytes()
    return [content[start:end] for start, end in pairwise(plain.offsets.tolist())]


def _joined(pieces: list[Any], column: Column) -> Plain:
    pieces = [piece or b"" for piece in pieces]
    return Plain(column.valid, np.frombuffer(b"".join(pieces), np.uint8), np.cumsum([0, *map(len, pieces)]))


def _read_records(kind: str, fields: dict[str, Array], column: Column) -> Column:
    records = np.zeros(len(column.valid), _layout(kind))
    for name, values in fields.items():
        records[name] = values
    return column.pointing(places(records))


@cache
def _layout(structure: str) -> np.dtype[Any]:
    fields = ffi.typeof(structure).fields
    formats = {name: "f8" if field.type.cname == "double" else f"i{ffi.sizeof(field.type)}" for name, field in fields}
    return np.dtype(list(formats.items()), align=True)


@cache
def _enum_names(kind: str) -> dict[int, bytes]:
    elements = sorted(ffi.typeof(kind).elements.items())
    return {number: name.lower().removeprefix("t_").removeprefix("interp_").encode() for number, name in elements}


def _enum_number(kind: str, given: bytes) -> int:
    for number, name in _enum_names(kind).items():
        if given.lower() in (name, b"%d" % number):
            return number
    raise Refusal(f"there is no such {kind}. Choose from {b', '.join(_enum_names(kind).values()).decode()}")
