"""One compiled loop that calls any C function for each row, so that no row passes through Python.

On x86-64 and ARM64, integers and pointers travel in one bank of registers and floats in another. A call with
eight of each therefore suits every function that takes no more, and both banks can be read for its result.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

# These do not come from `wakeline.kernel`, which imports Polars.
Array = np.ndarray[Any, np.dtype[Any]]
REGISTERS = 8


@njit(cache=True)
def call_each(
    address: int, integers: Array, floats: Array, live: Array, rows: Array, at_work: Array, whole: Array, real: Array
) -> None:
    """Arguments are rows of `integers` and `floats`. Before each call, its number in `rows` goes to `at_work`."""
    for at in range(len(live)):
        if live[at]:
            at_work[0] = rows[at]
            whole[at], real[at] = _call(address, _bank(integers, at), _bank(floats, at))  # type: ignore[call-arg]


@njit(inline="always")
def _bank(arguments: Array, at: int) -> tuple[Any, ...]:
    last = len(arguments) - 1
    return (
        arguments[0, at],
        arguments[min(1, last), at],
        arguments[min(2, last), at],
        arguments[min(3, last), at],
        arguments[min(4, last), at],
        arguments[min(5, last), at],
        arguments[min(6, last), at],
        arguments[min(7, last), at],
    )


@intrinsic
def _call(typing: Any, address: Any, integers: Any, floats: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        arguments = [builder.extract_value(bank, place) for bank in given[1:] for place in range(REGISTERS)]
        shape = ir.FunctionType(context.get_value_type(signature.return_type), [each.type for each in arguments])
        return builder.call(builder.inttoptr(given[0], shape.as_pointer()), arguments)

    return types.Tuple([types.int64, types.float64])(address, integers, floats), emit
