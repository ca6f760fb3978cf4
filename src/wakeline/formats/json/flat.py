"""Lines of flat JSON objects with no escapes, which is what feeds send, cut into columns by a kernel.

A block with anything else in it is left to Polars, so this never has to decide what is wrong with a line.
"""

from collections.abc import Container, Mapping

import numpy as np
import polars as pl

from wakeline.formats.cells import NULL, column_of
from wakeline.formats.messages import Lines
from wakeline.kernel import ZERO, Array, borrowing, borrowing_inlined
from wakeline.vectors import next_mark

_OPEN, _CLOSE, _QUOTE, _COLON, _COMMA, _BACKSLASH, _LINE_END = b'{}":,\\\n'
_MINUS, _PLUS, _DOT, _ZERO, _NINE, _SMALL_E, _LARGE_E = b"-+.09eE"
_NULL, _TRUE, _FALSE = (np.frombuffer(word, np.uint8) for word in (b"null", b"true", b"false"))
_BLANK = np.isin(np.arange(256), list(b" \t\r"))
_PLAIN = (np.arange(256) >= ord(" ")) & ~np.isin(np.arange(256), list(b'"\\'))
_MOST_DIGITS = 18
_UNUSUAL = -1


def flat_columns(
    lines: Lines, kinds: Mapping[str, pl.DataType], decimal: Container[str] = ()
) -> dict[str, pl.Series] | None:
    """Each of these columns as text, or None. Those that are `decimal` may come as floats. The lines are UTF-8."""
    keys = [f'"{name}"'.encode() for name in kinds]
    if not all(_PLAIN[list(key[1:-1])].all() for key in keys):
        return None
    data, spelt = np.frombuffer(lines.data, np.uint8), np.frombuffer(b"".join(keys), np.uint8)
    # Polars turns 1.50 into "1.5" in a column of text. To give the same result, such blocks are left to it too.
    fractions = np.array([kind == pl.Float64 for kind in kinds.values()], bool)
    spans = np.full((len(keys), len(lines), 2), NULL, np.int32)
    if not _scan(data, spelt, np.cumsum([0, *map(len, keys)]), fractions, spans):
        return None
    return {name: column_of(name, data, own, name in decimal) for name, own in zip(kinds, spans, strict=True)}


@borrowing
def _scan(data: Array, keys: Array, key_starts: Array, fractions: Array, spans: Array) -> bool:
    """Note where each wanted value is. A span that still starts at NULL is of a key that the line lacks.

    No read runs off the end: the data ends with a line feed, at which every loop here stops.
    """
    at = ZERO
    for line in range(spans.shape[1]):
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
                place, row = np.uint64(column), np.uint64(line)
                if spans[place, row, 0] != NULL:
                    return False
                spans[place, row, 0] = start + quoted
                spans[place, row, 1] = NULL if _byte(data, start) == _NULL[0] else at - start - 2 * quoted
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
    at = next_mark(data, at + 1, _QUOTE, _BACKSLASH)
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
