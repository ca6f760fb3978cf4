"""The library itself, who frees what it returns, and which row is to blame when it fails."""

import ctypes
import mmap
import os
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
_ERROR_LEVEL = 21
_MOST_ERRORS_IN_A_ROW = 200
_libc = ctypes.CDLL(None)
_free = ffi.cast("void(*)(void *)", ctypes.cast(_libc.free, ctypes.c_void_p).value)
allocate = ffi.cast("void *(*)(size_t)", ctypes.cast(_libc.malloc, ctypes.c_void_p).value)

_shared = memoryview(mmap.mmap(-1, 128))
progress = _shared[:24].cast("q")
"""Memory that outlives a crash: the row at work, whether a request is, and how many came before it."""
ROW, BUSY, SERVED = range(3)
_function = _shared[24:]

failures: dict[int, str] = {}
owned: list[Pointer] = []
owned_states: list[Pointer] = []
_errors: dict[int, int] = {}


class Refusal(Exception):
    """This row gets no answer, for the reason given."""


def start() -> None:
    lib.meos_initialize()
    lib.meos_initialize_timezone(b"UTC")
    lib.meos_initialize_error_handler(lib.py_error_handler)
    lib.meos_set_spatial_ref_sys_csv(os.fsencode(_DATA / "meos_data" / "spatial_ref_sys.csv"))
    # The first geography opens PROJ's database. Done here, it is not done again after each crash.
    _free(lib.geog_in(b"Point(0 0)", -1))


def begin(function: str) -> None:
    _function[:] = function.encode().ljust(len(_function))


def function_at_work() -> str:
    return _function.tobytes().decode().rstrip(" \0")


def fail(reason: str) -> None:
    failures.setdefault(progress[ROW], f"{function_at_work()}: {reason}")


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


def release() -> None:
    for pointer in set(owned):
        _free(pointer)
    for state in set(filter(None, owned_states)):
        lib.skiplist_free(state)
    for used in (owned, owned_states, failures, _errors):
        used.clear()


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
        fail(text.decode(errors="replace"))
    _errors[row] = _errors.get(row, 0) + 1
    if _errors[row] > _MOST_ERRORS_IN_A_ROW:
        # A damaged count in WKB has it report the same error billions of times.
        os._exit(1)
