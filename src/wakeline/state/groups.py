"""Rows put together by key, and ranges of them."""

from typing import NamedTuple, Self

import numpy as np
import polars as pl

from wakeline.columns import KEY
from wakeline.kernel import Array, kernel
from wakeline.state.table import StateTable


class Ranges(NamedTuple):
    """Range `i` holds rows `starts[i]` up to `ends[i]`. Ranges may overlap, but neither bound ever goes back."""

    starts: Array
    ends: Array

    @classmethod
    def between(cls, bounds: Array) -> Self:
        return cls(bounds[:-1], bounds[1:])

    @property
    def lengths(self) -> Array:
        return self.ends - self.starts

    def pick(self, which: Array | slice) -> "Ranges":
        return Ranges(self.starts[which], self.ends[which])

    def members(self) -> Array:
        """The rows of each range, end to end."""
        lengths = self.lengths
        return np.arange(lengths.sum()) + np.repeat(self.ends - np.cumsum(lengths), lengths)

    def totals(self, values: Array) -> Array:
        """The sum of integers over each range."""
        before = running_total(values)
        return before[self.ends] - before[self.starts]


def running_total(values: Array) -> Array:
    """Zero, and then the total after each value: the bounds of groups of these sizes."""
    totals = np.zeros(len(values) + 1, np.int64)
    np.cumsum(values, out=totals[1:])
    return totals


def grouped(rows: pl.DataFrame, keys: pl.Series | None = None) -> tuple[pl.DataFrame, Ranges]:
    """The rows with each KEY together, and each key's range. Keys, and the rows of each, keep their order."""
    table = StateTable({})
    slots = table.slots(rows[KEY] if keys is None else keys)
    order, bounds = _sort_by_slot(slots, len(table))
    return rows.rechunk() if len(table) <= 1 else rows.rechunk()[order], Ranges.between(bounds)


@kernel
def _sort_by_slot(slots: Array, count: int) -> tuple[Array, Array]:
    bounds = np.zeros(count + 2, np.int64)
    for slot in slots:
        bounds[slot + np.uint32(2)] += 1
    for slot in range(count):
        bounds[slot + 2] += bounds[slot + 1]
    order = np.empty(len(slots), np.uint32)
    for row in range(len(slots)):
        after = slots[row] + np.uint32(1)
        order[np.uint64(bounds[after])] = row
        bounds[after] += 1
    return order, bounds[: count + 1]
