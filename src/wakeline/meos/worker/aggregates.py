"""Temporal aggregates. Their state is a skip list of pointers, which becomes bytes between calls.

Averages and centroids keep sums of a type that has no WKB, so the bytes are the list's values as MEOS lays them
out, each in one flat piece, behind a checksum.
"""

import struct
import zlib
from collections.abc import Callable
from typing import Any

from wakeline.meos.catalogue import Function
from wakeline.meos.worker.library import NULL, Pointer, Refusal, allocate, ffi, lib, needed, temporal

_FORMAT = b"MEOS 1.3 state"
_SIZE = struct.Struct("<I")


def write_state(state: Pointer) -> bytes:
    values = [temporal(value) for value in needed(lib.skiplist_values(state))[0 : state.length]] if state.length else []
    pieces = [ffi.buffer(state.extra, state.extrasize), *(ffi.buffer(v, lib.temporal_mem_size(v)) for v in values)]
    body = b"".join(_SIZE.pack(len(piece)) + piece[:] for piece in pieces)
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
        lib.temporal_skiplist_splice(state, [ffi.from_buffer(value) for value in values], len(values), NULL, False)
    if extra:
        state.extra, state.extrasize = allocate(len(extra)), len(extra)
        ffi.memmove(state.extra, extra, len(extra))
    return state
