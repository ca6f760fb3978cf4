"""Cells that a kernel has found in a block of text, made into columns. CSV and JSON share this.

A column's `spans` have a row for each cell: where it starts in the block, and its length, or NULL if it has no value.
"""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pyarrow as pa

from wakeline.kernel import Array, borrowing
from wakeline.vectors import copy_bytes

NULL = -1

_MINUS, _DOT, _ZERO = b"-.0"
_EXACT_DIGITS = 15
_POWERS_OF_TEN = np.array([10**power for power in range(_EXACT_DIGITS + 1)], np.float64)


def column_of(name: str, data: Array, spans: Array, decimal: bool) -> pl.Series:
    """The cells as text; or as floats, if they are wanted as `decimal` and all are written plainly."""
    lengths, numbers = spans[:, 1], np.empty(len(spans) if decimal else 0)
    if decimal and (missing := _read_decimals(data, spans, numbers)) >= 0:
        return pl.Series(name, numbers, nan_to_null=missing > 0)
    offsets = np.empty(len(spans) + 1, np.int64)
    present = pa.py_buffer(np.packbits(lengths != NULL, bitorder="little")) if _measure(spans, offsets) else None
    text = np.empty(offsets[-1], np.uint8)
    _pack(data, spans, offsets, text)
    buffers = [present, pa.py_buffer(offsets), pa.py_buffer(text)]
    array = pa.Array.from_buffers(pa.large_string(), len(spans), buffers)
    # Given the array itself, Polars would import all of PyArrow's compute functions.
    return pl.Series(SimpleNamespace(__arrow_c_array__=array.__arrow_c_array__)).alias(name)


@borrowing
def _read_decimals(data: Array, spans: Array, numbers: Array) -> int:
    """Gives the number of cells with no value, which become NaN; or -1 at a cell that is not like -12.345.

    So few digits and their power of ten are both exact as floats, so one division rounds as any parser has to.
    """
    missing = 0
    for row in range(len(spans)):
        start, length = np.int64(spans[row, 0]), np.int64(spans[row, 1])
        if length <= 0:
            numbers[row], missing = np.nan, missing + 1
            continue
        negative, end = data[np.uint64(start)] == _MINUS, start + length
        whole, dot = 0, end
        for at in range(start + negative, end):
            digit = np.int64(data[np.uint64(at)]) - _ZERO
            if 0 <= digit <= 9:
                whole = whole * 10 + digit  # type: ignore[assignment]
            elif digit == _DOT - _ZERO and dot == end:
                dot = at  # type: ignore[assignment]
            else:
                return -1
        if not 0 < length - negative - (dot < end) <= _EXACT_DIGITS:
            return -1
        number = whole / _POWERS_OF_TEN[np.uint64(end - dot - (dot < end))]
        numbers[row] = -number if negative else number
    return missing


@borrowing
def _measure(spans: Array, offsets: Array) -> int:
    """Where each cell goes when they are put end to end. Gives the number with no value."""
    size = missing = offsets[0] = 0
    for row in range(len(spans)):
        null = spans[row, 1] == NULL
        size, missing = size + (0 if null else spans[row, 1]), missing + null
        offsets[row + 1] = size
    return missing


@borrowing
def _pack(data: Array, spans: Array, offsets: Array, text: Array) -> None:
    for row in range(len(spans)):
        copy_bytes(text, offsets[row], data, spans[row, 0], offsets[row + 1] - offsets[row])
