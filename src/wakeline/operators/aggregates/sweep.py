"""Sums, moments and extremes of overlapping ranges, in time that does not depend on how much they overlap.

This is the two-stack method. Rows are cut into blocks so that each range is the end of one block, its tail, and the
start of the next, its head. A block's tails come from one pass backwards, and the head grows row by row. Nothing is
ever subtracted, so a huge value or a NaN does not outlast its window.
"""

from typing import Any, TypeAlias

import numpy as np

from wakeline.kernel import Array, inlined, kernel
from wakeline.state.groups import Ranges

# So that one kernel serves all, a partial is three 64-bit words, with a float as its bits. Zeros stand for no rows.
SUM = 0  # A float total.
MOMENTS = 1  # A count, the float mean, and the float sum of squared deviations.
LEAST = 2  # Two words to order by, and a row's number plus one. The earlier wins a tie.
GREATEST = 3  # The same. The later wins a tie.

Partial: TypeAlias = tuple[Any, Any, Any]


def sweep(how: int, ranges: Ranges, *columns: Array) -> Array:
    """Merge the partials in `columns` over each range. Gives an array of words for each column."""
    words = [np.ascontiguousarray(array).view(np.int64) for array in (*ranges, *(columns * 3)[:3])]
    for array in words:
        array.flags.writeable = False
    return _sweep(how, *words)


@inlined
def _float(word: Any) -> Any:
    return np.int64(word).view(np.float64)


@inlined
def _word(value: Any) -> Any:
    return np.float64(value).view(np.int64)


@inlined
def _merge(how: int, a: Partial, b: Partial) -> Partial:
    if how == SUM:
        return _word(_float(a[0]) + _float(b[0])), 0, 0
    if how == MOMENTS:
        if a[0] == 0 or b[0] == 0:
            return b if a[0] == 0 else a
        count, step = a[0] + b[0], _float(b[1]) - _float(a[1])
        shift = step * (b[0] / count)
        return count, _word(_float(a[1]) + shift), _word(_float(a[2]) + _float(b[2]) + step * shift * a[0])
    less = (b[0] < a[0]) | ((b[0] == a[0]) & (b[1] < a[1]))
    return b if (a[2] == 0) | ((b[2] != 0) & (less == (how == LEAST))) else a


@kernel
def _sweep(how: int, starts: Array, ends: Array, x: Array, y: Array, z: Array) -> Array:
    merged = np.empty((3, len(starts)), np.int64)
    tails = np.empty((len(x), 3), np.int64)
    nothing = head = (np.int64(0), np.int64(0), np.int64(0))
    cut = reached = 0
    for at in range(len(starts)):
        start = starts[at]
        if start > cut:
            cut = reached = max(start, reached)
            tail = head = nothing
            for row in range(cut - 1, start - 1, -1):
                tail = _merge(how, (x[row], y[row], z[row]), tail)
                tails[row, 0], tails[row, 1], tails[row, 2] = tail
        for row in range(np.uint64(reached), np.uint64(ends[at])):
            head = _merge(how, head, (x[row], y[row], z[row]))
        reached = ends[at]
        whole = head if start == cut else _merge(how, (tails[start, 0], tails[start, 1], tails[start, 2]), head)
        merged[0, at], merged[1, at], merged[2, at] = whole
    return merged
