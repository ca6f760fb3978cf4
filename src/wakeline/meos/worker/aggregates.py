"""Temporal aggregates. Their state is a skip list of pointers, which becomes bytes between calls.

The bytes are a checksum and the WKB of the list's values. Averages and centroids keep sums of a type that has no
WKB, and those are stored as MEOS lays them out, each in one flat piece.
"""

import struct
import zlib
from collections.abc import Callable
from typing import Any

from wakeline.meos.catalogue import Function
from wakeline.meos.worker.library import EXTENDED_WKB, NULL, Pointer, Refusal, allocate, ffi, lib, needed, temporal

_FORMAT = b"MEOS 1.3 state"
_SIZE = struct.Struct("<I")
_EXTRA_FIELDS = 5  # A centroid's SRID and height flag. The padding after them is never written.
_SUMS = (lib.T_TDOUBLE2, lib.T_TDOUBLE3, lib.T_TDOUBLE4)
_FLAT = b"F"
_size = ffi.new("size_t *")


def write_state(state: Pointer) -> bytes:
    values = [temporal(value) for value in needed(lib.skiplist_values(state))[0 : state.length]] if state.length else []
    extra = ffi.buffer(state.extra, state.extrasize)[:_EXTRA_FIELDS].ljust(state.extrasize, b"\0")
    body = b"".join(_SIZE.pack(len(piece)) + piece for piece in [extra, *map(_stored, values)])
    return _seal(body) + body


def copy(kind: str, value: Pointer) -> Pointer:
    """A copy for MEOS to change or free. Nobody owns it."""
    if kind == "SkipList":
        return read_state(write_state(value))
    return getattr(lib, "geo_copy" if kind == "GSERIALIZED" else f"{kind.lower()}_copy")(value)


def folding(function: Function, step: Callable[..., Pointer]) -> Callable[..., Pointer]:
    """A transition function that leaves its state as it was, takes one value or a list, and skips nulls."""

    def fold(state: Pointer, values: Any, *options: Any) -> Pointer:
        state = state and copy(function.returned.kind, state)
        for value in values if isinstance(values, list) else [values]:
            if value is not None and value is not NULL and not (state := step(state, value, *options)):
                break
        return state

    return fold


def finishing(function: Function, finish: Callable[..., Pointer]) -> Callable[..., Pointer]:
    """A final function that does not free its state."""
    return lambda state: finish(copy(function.inputs[0].kind, state))


def _stored(value: Pointer) -> bytes:
    if value.temptype in _SUMS:
        return _FLAT + ffi.buffer(value, lib.temporal_mem_size(value))[:]
    return ffi.buffer(needed(lib.temporal_as_wkb(value, EXTENDED_WKB, _size)), _size[0])[:]


def _loaded(piece: bytes) -> Pointer:
    return ffi.from_buffer(piece[1:]) if piece[:1] == _FLAT else needed(lib.temporal_from_wkb(piece, len(piece)))


def _seal(body: bytes) -> bytes:
    return _FORMAT + _SIZE.pack(zlib.crc32(body))


def read_state(stored: bytes) -> Pointer:
    at = len(_FORMAT) + _SIZE.size
    if stored[:at] != _seal(stored[at:]):
        raise Refusal("'state' is not the result of a transition function")
    pieces = []
    while at < len(stored):
        start = at + _SIZE.size
        at = start + _SIZE.unpack_from(stored, at)[0]
        pieces.append(stored[start:at])
    extra, *values = pieces
    state = lib.temporal_skiplist_make()
    if values:
        lib.temporal_skiplist_splice(state, list(map(_loaded, values)), len(values), NULL, False)
    if extra:
        state.extra, state.extrasize = allocate(len(extra)), len(extra)
        ffi.memmove(state.extra, extra, len(extra))
    return state
