"""The library itself, who frees what it returns, and which row is to blame when it fails."""

import ctypes
import mmap
import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeAlias

Pointer: TypeAlias = Any

_package = find_spec("pymeos_cffi")
assert _package and _package.origin
_DATA = Path(_package.origin).parent
# PROJ reads these as it loads, and fails on the data of another version.
os.environ["PROJ_DATA"] = os.environ["PROJ_LIB"] = str(_DATA / "proj_data")

from _meos_cffi import ffi, lib  # noqa: E402

NULL = ffi.NULL
EXTENDED_WKB = 0x0C
"""The variant that has the SRID, little-endian."""
_ERROR_LEVEL = 21
_MOST_ERRORS_IN_A_ROW = 200

_shared = memoryview(mmap.mmap(-1, 128))
progress = _shared[:24].cast("q")
"""Memory that outlives a crash: the row at work, whether a request is, and how many came before it."""
ROW, BUSY, SERVED = range(3)
_function = _shared[24:]

failures: dict[int, str] = {}
owned: list[Pointer] = []
error_counts: dict[int, int] = {}


class Refusal(Exception):
    """This row gets no answer, for the reason given."""


def start() -> None:
    lib.meos_initialize()
    lib.meos_initialize_timezone(b"UTC")
    lib.meos_initialize_error_handler(lib.py_error_handler)
    lib.meos_set_spatial_ref_sys_csv(os.fsencode(_DATA / "meos_data" / "spatial_ref_sys.csv"))
    # The first geography opens PROJ's database. Done here, it is not done again after each crash.
    lib.geog_in(b"Point(0 0)", -1)


@cache
def address(function: str) -> int:
    """Of a function of MEOS, or else of the C library."""
    if hasattr(lib, function):
        return int(ffi.cast("uintptr_t", ffi.addressof(lib, function)))
    return ctypes.cast(getattr(ctypes.CDLL(None), function), ctypes.c_void_p).value or 0


def allocate(size: int) -> Pointer:
    """Memory that MEOS will free."""
    return ffi.cast("void *(*)(size_t)", address("malloc"))(size)


def begin(function: str) -> None:
    _function[:] = function.encode().ljust(len(_function))


def function_at_work() -> str:
    return _function.tobytes().decode().rstrip(" \0")


def fail(row: int, reason: str) -> None:
    failures.setdefault(row, f"{function_at_work()}: {reason}")


def own(pointer: Pointer) -> Pointer:
    """Free this when the request is done. MEOS sometimes returns its argument, so saying it twice is safe."""
    owned.append(pointer)
    return pointer


def needed(pointer: Pointer) -> Pointer:
    """`own`, for a step that the next one cannot do without."""
    if not pointer:
        raise Refusal("MEOS gave no result")
    return own(pointer)


def temporal(pointer: Pointer) -> Pointer:
    """An instant, sequence or sequence set, as the type that functions take."""
    return ffi.cast("Temporal *", pointer)


@ffi.def_extern()
def py_error_handler(level: int, code: int, message: Pointer) -> None:
    """MEOS goes on after this returns, often to more errors and sometimes to a crash. The first is the cause."""
    if level < _ERROR_LEVEL:
        return
    lib.meos_errno_reset()
    row = progress[ROW]
    if row not in failures:
        text = ffi.string(message)
        os.write(2, text + b"\n")
        fail(row, text.decode(errors="replace"))
    error_counts[row] = error_counts.get(row, 0) + 1
    if error_counts[row] > _MOST_ERRORS_IN_A_ROW:
        # A damaged count in WKB has it report the same error billions of times.
        os._exit(1)
