"""For kernels that work on text: searching and copying many bytes at a time, which Numba has no words for."""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from wakeline.kernel import Array, borrowing_inlined

_WIDTH = 32
_SPACE = ord(" ")


@borrowing_inlined
def next_mark(data: Array, at: int, one: int, other: int) -> int:
    """Where the next byte is that is `one`, `other` or a control character. There has to be such a byte."""
    while at + _WIDTH <= len(data):
        plain = _bytes_before_mark(data, at, one, other)
        at += plain
        if plain < _WIDTH:
            return at
    while data[np.uint64(at)] >= _SPACE and data[np.uint64(at)] != one and data[np.uint64(at)] != other:
        at += 1
    return at


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [index])


def _search(_: Any, data: Any, at: Any, one: Any, other: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(cgutils.int8_t, _WIDTH)
        address = _address(context, builder, data, *arguments[:2])
        block = builder.load(builder.bitcast(address, vector.as_pointer()), align=1)
        marks = builder.icmp_unsigned("<", block, vector([_SPACE] * _WIDTH))
        for byte in arguments[2:]:
            first = builder.insert_element(vector(None), byte, cgutils.int32_t(0))
            everywhere = builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, _WIDTH)([0] * _WIDTH))
            marks = builder.or_(marks, builder.icmp_unsigned("==", block, everywhere))
        return builder.cttz(builder.bitcast(marks, ir.IntType(_WIDTH)), cgutils.false_bit)

    return numba.int32(data, numba.intp, numba.uint8, numba.uint8), emit


def _copy(_: Any, to: Any, place: Any, data: Any, start: Any, length: Any) -> Any:
    """`to[place : place + length] = data[start : start + length]`, for bytes, with no check of the bounds."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        ends = _address(context, builder, to, *arguments[:2]), _address(context, builder, data, *arguments[2:4])
        cgutils.raw_memcpy(builder, *ends, arguments[4], 1)

    return numba.void(to, numba.intp, data, numba.intp, numba.intp), emit


_bytes_before_mark = cast(Callable[[Array, int, int, int], int], intrinsic(_search))
copy_bytes = cast(Callable[[Array, int, Array, int, int], None], intrinsic(_copy))
