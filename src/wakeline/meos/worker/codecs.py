"""Plain Python values to MEOS's and back, for each kind of value."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, TypeAlias

from wakeline.meos.catalogue import ENUMS, RECORDS, Value
from wakeline.meos.value_types import CODES, WKB_KINDS, wkb_test
from wakeline.meos.worker import aggregates
from wakeline.meos.worker.library import Pointer, Refusal, ffi, lib, needed, own, owned
from wakeline.units import DAY, END

Convert: TypeAlias = Callable[[Any], Any]

MEOS_EPOCH = 10_957 * DAY
GEODETIC_SHAPE = 0x08
_GEOGRAPHY_MARK = b"G"
_EXTENDED_LITTLE_ENDIAN = 0x0C
_SINCE_1970 = {"TimestampTz": MEOS_EPOCH, "Timestamp": MEOS_EPOCH, "DateADT": MEOS_EPOCH // DAY}
_SUBTYPES = {"TInstant": lib.TINSTANT, "TSequence": lib.TSEQUENCE}
_TYPE_FIELDS = {"Temporal": "temptype", "Set": "settype", "Span": "spantype", "SpanSet": "spansettype"}
_size = ffi.new("size_t *")


@cache
def reader(value: Value) -> Convert | None:
    """What turns a plain value into this argument. None if it is passed as it is."""
    if value.many or value.folded:
        one = reader(replace(value, many=False, folded=False)) or _same
        return lambda plain: [x if x is None else one(x) for x in plain] if isinstance(plain, list) else one(plain)
    kind = value.kind
    if kind in WKB_KINDS:
        read, narrow = _wkb_reader(value), narrower(replace(value, types=()))
        return (lambda wkb: narrow(read(wkb))) if narrow else read
    if kind in _SINCE_1970:
        return lambda time: time - _SINCE_1970[kind]
    if kind in ENUMS:
        return _enum_reader(kind)
    if kind in RECORDS:
        return lambda fields: ffi.new(f"{kind} *", fields)
    return _READERS.get(kind)


@cache
def narrower(value: Value) -> Convert | None:
    """What checks that another function's result has the type and subtype of this argument."""
    subtype = _SUBTYPES.get(value.declared)
    if not value.types and not subtype:
        return None
    codes, field = {CODES[value.kind][name] for name in value.types}, _TYPE_FIELDS[value.kind]

    def narrow(pointer: Pointer) -> Pointer:
        if (codes and getattr(pointer, field) not in codes) or (subtype and pointer.subtype != subtype):
            raise Refusal(f"'{value.name}' is not a {value.description}")
        return ffi.cast(f"{value.declared} *", pointer) if subtype else pointer

    return narrow


@cache
def writer(value: Value) -> Convert | None:
    """What turns this result into a plain value. None if it is one."""
    kind = value.kind
    if value.many:
        one = writer(replace(value, many=False))
        return one and (lambda values: [one(x) for x in values])
    if kind in WKB_KINDS:
        return _write_geometry if kind == "GSERIALIZED" else _wkb_writer(kind)
    if kind in _SINCE_1970:
        return lambda time: _finite(time, _SINCE_1970[kind])
    if kind in ENUMS:
        return {number: name for name, number in _enum_names(kind).items()}.get
    if kind in RECORDS:
        return lambda record: {field: getattr(record, field) for field in RECORDS[kind]}
    return _WRITERS.get(kind)


def _same(value: Any) -> Any:
    return value


def _wkb_reader(value: Value) -> Convert:
    fits, complaint = wkb_test(value.kind, value.types), f"'{value.name}' is not the WKB of a {value.description}"
    parse = _parse_geometry if value.kind == "GSERIALIZED" else getattr(lib, f"{value.kind.lower()}_from_wkb")
    keep = owned.append

    def read(wkb: bytes) -> Pointer:
        if not (fits(wkb) and (pointer := parse(wkb, len(wkb)))):
            raise Refusal(complaint)
        keep(pointer)
        return pointer

    return read


def _wkb_writer(kind: str) -> Convert:
    as_wkb, keep, buffer = getattr(lib, f"{kind.lower()}_as_wkb"), owned.append, ffi.buffer

    def write(pointer: Pointer) -> bytes:
        if not (wkb := as_wkb(pointer, _EXTENDED_LITTLE_ENDIAN, _size)):
            raise Refusal("the result has no WKB")
        keep(wkb)
        return buffer(wkb, _size[0])[:]

    return write


def _parse_geometry(wkb: bytes, size: int) -> Pointer:
    """A geography's EWKB is that of a geometry, so it carries a mark after its end, which other readers ignore."""
    shape = lib.geo_from_ewkb(wkb, size, 0)
    if shape and wkb.endswith(_GEOGRAPHY_MARK) and len(_ewkb(shape)) == size - 1:
        return lib.geom_to_geog(own(shape))
    return shape


def _write_geometry(shape: Pointer) -> bytes:
    return _ewkb(shape) + _GEOGRAPHY_MARK if shape.gflags & GEODETIC_SHAPE else _ewkb(shape)


def _ewkb(shape: Pointer) -> bytes:
    return ffi.buffer(needed(lib.geo_as_ewkb(shape, b"NDR", _size)), _size[0])[:]


def _finite(time: int, shift: int) -> int:
    if abs(time) >= (END if shift == MEOS_EPOCH else 2**31 - 1 - shift):
        raise Refusal("the time is infinite")
    return time + shift


def _enum_names(kind: str) -> dict[str, int]:
    elements = ffi.typeof(kind).elements
    return {name.lower().removeprefix("t_").removeprefix("interp_"): number for number, name in elements.items()}


def _enum_reader(kind: str) -> Convert:
    names = _enum_names(kind)
    numbers = {spelling.encode(): number for name, number in names.items() for spelling in (name, str(number))}

    def read(name: bytes) -> int:
        if name.lower() not in numbers:
            raise Refusal(f"there is no such {kind}. Choose from {', '.join(reversed(names))}")
        return numbers[name.lower()]

    return read


def _read_string(text: bytes) -> bytes:
    if 0 in text:
        raise Refusal("the text has a zero byte")
    return text


def _read_interval(length: int) -> Pointer:
    days = abs(length) // DAY * (1 if length > 0 else -1)
    return ffi.new("Interval *", (length - days * DAY, days, 0))


def _write_interval(interval: Pointer) -> int:
    if interval.month or abs(length := interval.time + interval.day * DAY) >= END:
        raise Refusal(
            "an interval of months has no fixed length. Pass it straight to a function, or to pg_interval_out"
        )
    return length


def _write_string(text: Pointer) -> str:
    return ffi.string(text).decode(errors="replace")


_READERS: dict[str, Convert] = {
    "char": _read_string,
    "text": lambda text: needed(lib.cstring2text(_read_string(text))),
    "Interval": _read_interval,
    "SkipList": aggregates.read_state,
}
_WRITERS: dict[str, Convert] = {
    "char": _write_string,
    "text": lambda text: _write_string(needed(lib.text2cstring(text))),
    "Interval": _write_interval,
    "SkipList": aggregates.write_state,
}
