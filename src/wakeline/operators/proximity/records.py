"""The records that the steps hand on, each packed into one column so that neither end has to copy them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from wakeline.kernel import Array

RECORD = "wl:record"
REGION = "wl:region"
PAIR = "wl:pair"
FLAGS = "wl:flags"

# A leg's flags.
INSTANT = 1
"""The object is known at this moment, but not just before it."""
CEASES = 2
"""Not a movement: from this moment the object no longer meets the conditions for an encounter."""
SECOND_FLEET = 4

LEG = np.dtype(
    [
        *[(name, np.int64) for name in ("after", "until")],
        *[(name, np.int32) for name in ("x", "y", "z", "reach")],
        ("key", np.int64),
        ("track", np.int32),
        ("flags", np.uint8),
        ("corner", np.uint8),
        *[(name, np.float64) for name in ("lon0", "lat0", "lon1", "lat1")],
    ],
    align=True,
)
"""A segment, or a part of a long one, as one region sees it.

It covers the times over `after` and up to `until`, so a track's legs never overlap; an instant has the one
microsecond. Whatever is in range of it meets the ball of radius `reach` around `x`, `y`, `z`. The ball touches
at most two regions along each axis, and `corner` has a bit for each that says which of them this copy is for.
"""

STRETCH = np.dtype(
    [
        *[(name, np.int64) for name in ("pair", "start", "end", "closest_time")],
        ("closest", np.float64),
        *[(name, np.int32) for name in ("row_a", "row_b", "next")],
        *[(name, np.bool_) for name in ("opens", "closes", "announced", "done")],
        *[(name, np.float64, 4) for name in ("at_start", "at_end", "at_closest")],
    ],
    align=True,
)
"""A time for which two tracks are in range: a whole encounter if it both `opens` and `closes`.

One that does not open carries on from the stretch of the same pair that ends at its start.
"""


def packed_type(record: np.dtype[Any]) -> pl.DataType:
    return pl.Array(pl.Int64, record.itemsize // 8)


def pack(records: Array) -> pl.Series:
    """The column shares the records' memory, so they must not be changed afterwards."""
    return pl.Series(RECORD, records.view(np.int64).reshape(len(records), records.itemsize // 8))


def unpack(column: pl.Series, record: np.dtype[Any]) -> Array:
    records = column.to_numpy().reshape(-1).view(record)
    records.flags.writeable = False
    return records


def recycled(count: int, kind: Any) -> Array:
    """`np.empty`, from Arrow's pool. NumPy gives large arrays back to the system, and fresh pages are slow to touch."""
    return np.frombuffer(pa.allocate_buffer(count * np.dtype(kind).itemsize), kind)


def joined(parts: Sequence[Array]) -> Array:
    """A copy of the records, end to end. It is made of words, since NumPy copies records field by field."""
    return np.concatenate([records.view(np.int64) for records in parts]).view(parts[0].dtype)
