"""Lines of flat JSON objects with no escapes, which is what feeds send, cut into columns of text by a kernel.

A block with anything else in it is left to Polars, so this never has to decide what is wrong with a line.
"""

from collections.abc import Mapping

import numpy as np
import polars as pl

from wakeline.formats.messages import Lines
from wakeline.kernel import Array, borrowing, borrowing_inlined

_OPEN, _CLOSE, _QUOTE, _COLON, _COMMA, _LINE_END = b'{}":,\n'
_MINUS, _PLUS, _DOT, _ZERO, _NINE, _SMALL_E, _LARGE_E = b"-+.09eE"
_NULL, _TRUE, _FALSE = (np.frombuffer(word, np.uint8) for word in (b"null", b"true", b"false"))
_BLANK = np.isin(np.arange(256), list(b" \t\r"))
_PLAIN = (np.arange(256) >= ord(" ")) & ~np.isin(np.arange(256), list(b'"\\'))
_MOST_DIGITS = 18
_UNUSUAL = -1


def flat_columns(lines: Lines, kinds: Mapping[str, pl.DataType]) -> dict[str, pl.Series] | None:
    """Each of these columns as text, or None. The lines are valid UTF-8."""
    import pyarrow as pa

    keys = [f'"{name}"'.encode() for name in kinds]
    if not all(_PLAIN[list(key[1:-1])].all() for key in keys):
        return None
    data, spelt = np.frombuffer(lines.data, np.uint8), np.frombuffer(b"".join(keys), np.uint8)
    # Polars turns 1.50 into "1.5" in a column of text. To give the same result, such blocks are left to it too.
    fractions = np.array([kind == pl.Float64 for kind in kinds.values()], bool)
    starts, lengths = np.zeros((2, len(keys), len(lines)), np.int64)
    if not _scan(data, spelt, np.cumsum([0, *map(len, keys)]), fractions, starts, lengths):
        return None
    columns = {}
    for name, start, length in zip(kinds, starts, lengths, strict=True):
        offsets, text = np.zeros(len(lines) + 1, np.int64), np.empty(length.sum(), np.uint8)
        _pack(data, start, length, offsets, text)
        present = np.packbits(start > 0, bitorder="little")
        buffers = [pa.py_buffer(each) for each in (present, offsets, text)]
        columns[name] = pl.Series(name, pa.Array.from_buffers(pa.large_string(), len(lines), buffers))
    return columns


@borrowing
def _scan(data: Array, keys: Array, key_starts: Array, fractions: Array, starts: Array, lengths: Array) -> bool:
    """Note where each wanted value is. A start of 0 is no value, and of -1 is null.

    No read runs off the end: the data ends with a line feed, at which every loop here stops.
    """
    at = 0
    for line in range(starts.shape[1]):
        at = _after_blanks(data, at)
        if _byte(data, at) != _OPEN:
            return False
        column = -1
        while True:
            key = _after_blanks(data, at + 1)
            at = _after_string(data, key)
            if at == _UNUSUAL:
                return False
            found = _column_of(data, key, at - key, keys, key_starts, column + 1)
            at = _after_blanks(data, at)
            if _byte(data, at) != _COLON:
                return False
            start = _after_blanks(data, at + 1)
            at = _after_value(data, start, found < 0 or fractions[found])
            if at == _UNUSUAL:
                return False
            if found >= 0:
                column, quoted = found, _byte(data, start) == _QUOTE
                if starts[column, line]:
                    return False
                if _byte(data, start) == _NULL[0]:
                    starts[column, line] = -1
                else:
                    starts[column, line], lengths[column, line] = start + quoted, at - start - 2 * quoted
            at = _after_blanks(data, at)
            if _byte(data, at) != _COMMA:
                break
        if _byte(data, at) != _CLOSE:
            return False
        at = _after_blanks(data, at + 1)
        if _byte(data, at) != _LINE_END:
            return False
        at += 1
    return True


@borrowing
def _pack(data: Array, starts: Array, lengths: Array, offsets: Array, text: Array) -> None:
    size = 0
    for row in range(len(starts)):
        for place in range(lengths[row]):
            text[np.uint64(size + place)] = _byte(data, starts[row] + place)
        size += lengths[row]
        offsets[row + 1] = size


@borrowing_inlined
def _column_of(data: Array, at: int, length: int, keys: Array, key_starts: Array, expected: int) -> int:
    """Keys usually come in the same order, so the search starts at the `expected` one."""
    count = len(key_starts) - 1
    for attempt in range(expected, expected + count):
        column = np.uint64(attempt if attempt < count else attempt - count)
        first = key_starts[column]
        if key_starts[column + np.uint64(1)] - first == length and _matches(data, at, keys, first, length):
            return int(np.int64(column))
    return -1


@borrowing_inlined
def _after_value(data: Array, at: int, fraction_allowed: bool) -> int:
    first = _byte(data, at)
    if first == _QUOTE:
        return _after_string(data, at)
    if first == _MINUS or _ZERO <= first <= _NINE:
        return _after_number(data, at, fraction_allowed)
    word = _NULL if first == _NULL[0] else _TRUE if first == _TRUE[0] else _FALSE
    return at + len(word) if _matches(data, at, word, 0, len(word)) else _UNUSUAL


@borrowing_inlined
def _after_string(data: Array, at: int) -> int:
    if _byte(data, at) != _QUOTE:
        return _UNUSUAL
    at += 1
    while _PLAIN[_byte(data, at)]:
        at += 1
    return at + 1 if _byte(data, at) == _QUOTE else _UNUSUAL


@borrowing_inlined
def _after_number(data: Array, start: int, fraction_allowed: bool) -> int:
    first = start + (_byte(data, start) == _MINUS)
    whole = at = _after_digits(data, first)
    zero = _byte(data, first) == _ZERO
    if not 0 < whole - first <= (1 if zero else _MOST_DIGITS):
        return _UNUSUAL
    if _byte(data, at) == _DOT:
        at = _after_digits(data, at + 1)
        if at == whole + 1:
            return _UNUSUAL
    if _byte(data, at) == _SMALL_E or _byte(data, at) == _LARGE_E:
        exponent = at + 1 + (_byte(data, at + 1) == _MINUS or _byte(data, at + 1) == _PLUS)
        at = _after_digits(data, exponent)
        if not 0 < at - exponent <= 2:
            return _UNUSUAL
    if at == whole:
        return _UNUSUAL if zero and first > start else at
    return at if fraction_allowed else _UNUSUAL


@borrowing_inlined
def _after_digits(data: Array, at: int) -> int:
    while _ZERO <= _byte(data, at) <= _NINE:
        at += 1
    return at


@borrowing_inlined
def _after_blanks(data: Array, at: int) -> int:
    while _BLANK[_byte(data, at)]:
        at += 1
    return at


@borrowing_inlined
def _matches(data: Array, at: int, word: Array, first: int, length: int) -> bool:
    same = 0
    while same < length and _byte(data, at + same) == _byte(word, first + same):
        same += 1
    return same == length


@borrowing_inlined
def _byte(data: Array, at: int) -> int:
    return data[np.uint64(at)]
