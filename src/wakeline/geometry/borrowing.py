"""`kernel` and `inlined` for code that makes no arrays, and only borrows its caller's.

Numba counts references each time an array is passed on or taken from a tuple. In the zone kernels, which pass the
index round in their innermost loops, those atomic counts took longer than the geometry.
"""

from typing import cast

import numba

from wakeline.kernel import Function

_OPTIONS = {"error_model": "numpy", "_nrt": False}


def kernel(function: Function) -> Function:
    return cast(Function, numba.njit(nogil=True, cache=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(**options, **_OPTIONS)(function))
