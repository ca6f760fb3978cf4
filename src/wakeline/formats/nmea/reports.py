"""AIS position reports, from their six-bit payloads to columns. Field layouts are those of ITU-R M.1371."""

import numpy as np
import polars as pl

from wakeline.columns import AIS_SECOND
from wakeline.kernel import Array, borrowing, borrowing_inlined

COLUMNS = pl.Schema(
    {
        "lon": pl.Float64,
        "lat": pl.Float64,
        "sog": pl.Float64,
        "cog": pl.Float64,
        "heading": pl.Int64,
        "status": pl.Int64,
        AIS_SECOND: pl.Int64,
    }
)

# For each column: its first bit, its width, its steps per unit, and the first value that means "not available".
_ABSENT = (0, 0, 1, 0)
_CLASS_A = [(61, 28, 600_000, 181), (89, 27, 600_000, 91), (50, 10, 10, 102.3), (116, 12, 10, 360), (128, 9, 1, 360)]
_CLASS_B = [(57, 28, 600_000, 181), (85, 27, 600_000, 91), (46, 10, 10, 102.3), (112, 12, 10, 360), (124, 9, 1, 360)]
_AIRCRAFT = [*_CLASS_A[:2], (50, 10, 1, 1023), _CLASS_A[3], _ABSENT]
_LONG_RANGE = [(44, 18, 600, 181), (62, 17, 600, 91), (79, 6, 1, 63), (85, 9, 1, 360), _ABSENT]
_BY_TYPE = {
    **dict.fromkeys([1, 2, 3], (*_CLASS_A, (38, 4, 1, 15), (137, 6, 1, 60))),
    9: (*_AIRCRAFT, _ABSENT, (128, 6, 1, 60)),
    **dict.fromkeys([18, 19], (*_CLASS_B, _ABSENT, (133, 6, 1, 60))),
    27: (*_LONG_RANGE, (40, 4, 1, 15), _ABSENT),
}
_FIELDS = np.array([_BY_TYPE.get(number, [_ABSENT] * len(COLUMNS)) for number in range(64)], np.float64)
_SIGNED_COLUMNS = 2
_SIX_BITS = np.array([(byte - 48 if byte < 88 else byte - 56) & 63 for byte in range(256)])

SHORTEST_REPORT = np.ceil((_FIELDS[:, :, 0] + _FIELDS[:, :, 1]).max(axis=1) / 6).astype(np.int64)
"""By message type: the characters that a position report needs, and 0 for other messages."""


def message_types(data: Array, starts: Array) -> Array:
    return _SIX_BITS[data[starts]]


def read_reports(data: Array, starts: Array) -> tuple[Array, list[pl.Series]]:
    """The MMSI and COLUMNS of the position reports that start at these offsets. None may be too short."""
    ids, values = np.empty(len(starts), np.int64), np.empty((len(COLUMNS), len(starts)))
    _read(data, starts, ids, values)
    columns = zip(COLUMNS.items(), values, strict=True)
    return ids, [pl.Series(name, column, nan_to_null=True).cast(kind) for (name, kind), column in columns]


@borrowing
def _read(data: Array, starts: Array, ids: Array, values: Array) -> None:
    for row in range(len(starts)):
        start = starts[row]
        number = _SIX_BITS[data[start]]
        ids[row] = _bits(data, start, 8, 30)
        for column in range(len(values)):
            width, steps = int(_FIELDS[number, column, 1]), _FIELDS[number, column, 2]
            count = _bits(data, start, int(_FIELDS[number, column, 0]), width)
            if column < _SIGNED_COLUMNS:
                count -= (count >> (width - 1)) << width
            # Six decimals are finer than any field, and print as people expect.
            value = np.rint(count * 1e6 / steps) / 1e6
            values[column, row] = value if value < _FIELDS[number, column, 3] else np.nan


@borrowing
def field(payload: Array, first: int, width: int) -> int:
    """The number in these bits of one message, or 0 if it is too short to have them."""
    return _bits(payload, 0, first, width) if first + width <= 6 * len(payload) else 0


@borrowing_inlined
def _bits(data: Array, start: int, first: int, width: int) -> int:
    end = (first + width + 5) // 6
    word = 0
    for place in range(start + first // 6, start + end):
        word = word << 6 | _SIX_BITS[data[np.uint64(place)]]
    return word >> (6 * end - first - width) & ((1 << width) - 1)
