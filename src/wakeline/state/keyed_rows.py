"""Rows that wait by key, until their operator has a reason to look at that key."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from wakeline.columns import KEY
from wakeline.kernel import Array, kernel
from wakeline.state.groups import Ranges, running_total
from wakeline.state.rows import RowStore
from wakeline.state.table import StateTable
from wakeline.units import BEGINNING, END


class KeyedRows:
    """A log in which each row points to its key's previous one, so taking a key costs only that key's rows.

    `records` has each key's `count` of rows, and the operator's own fields, which last while it has rows.
    """

    def __init__(self, schema: pl.Schema, fields: Mapping[str, Any], /, **initial: float) -> None:
        self._table = StateTable({"count": np.int64, "newest": np.int64, **fields}, **initial)
        self._log = RowStore(schema)
        self._previous = np.empty(0, np.int64)
        self._held = 0
        self._watermark = self._listed_until = BEGINNING

    @property
    def records(self) -> Array:
        return self._table.rows

    def add(self, rows: pl.DataFrame) -> Array:
        """Put rows after those that their KEY has, and give each one's slot in `records`."""
        slots = self._table.slots(rows[KEY])
        if rows.height:
            first = self._log.add(rows)
            if len(self._log) > len(self._previous):
                self._previous = np.concatenate([self._previous[:first], np.empty(len(self._log), np.int64)])
            _link(*self._chains(), slots, first)
            self._held += rows.height
        return slots

    def distinct(self, slots: Array) -> Array:
        """The slots that the last `add` gave, each once."""
        return slots[self.records["newest"][slots] == np.arange(len(self._log) - len(slots), len(self._log))]

    def due(self, watermark: int, wait: int) -> Array:
        """The slots with rows whose field `due` the watermark has reached. The caller takes them.

        Each new `due` must be at least `wait` after the watermark of the call before. A sorted list of the keys then
        serves for that long, and a call costs only the keys that it finds.
        """
        due, count = self.records["due"], self.records["count"]
        if watermark >= self._listed_until:
            self._listed_until = min(self._watermark + wait, END)
            slots = np.flatnonzero((due <= max(watermark, self._listed_until)) & (count > 0))
            self._listed = slots[due[slots].argsort()]
            self._listed_times = due[self._listed]
        self._watermark, reached = watermark, self._listed_times.searchsorted(watermark, "right")
        slots = self._listed[:reached]
        self._listed, self._listed_times = self._listed[reached:], self._listed_times[reached:]
        return slots[(due[slots] <= watermark) & (count[slots] > 0)]

    def take(self, slots: Array) -> tuple[pl.DataFrame, Ranges]:
        """Remove the rows of these distinct slots, and give them with each slot's range."""
        rows, ranges = self._read(slots)
        self.drop(slots)
        return rows, ranges

    def drop(self, slots: Array) -> None:
        self._held -= int(self.records["count"][slots].sum())
        self.records["count"][slots] = 0

    def tidy(self) -> None:
        """Free the rows and keys that have gone, once they are most. Slots may change."""
        if len(self._log) > 3 * self._held + 1024:
            self.restore(self.snapshot())

    def snapshot(self) -> dict[str, pl.DataFrame]:
        self._table.keep(self.records["count"] > 0)
        self._listed_until = BEGINNING  # Slots have changed.
        return {"keys": self._table.snapshot(), "held": self._read(np.arange(len(self._table)))[0]}

    def restore(self, tables: Mapping[str, pl.DataFrame]) -> None:
        self._table.restore(tables["keys"])
        self.records["count"] = self._held = 0
        self._log, self._previous = RowStore(tables["held"].schema), np.empty(0, np.int64)
        self.add(tables["held"])

    def _read(self, slots: Array) -> tuple[pl.DataFrame, Ranges]:
        bounds = running_total(self.records["count"][slots])
        numbers = _walk(self._previous, self.records["newest"][slots], bounds)
        return self._log.take(numbers), Ranges.between(bounds)

    def _chains(self) -> tuple[Array, Array]:
        # As plain words, so that one compiled kernel serves every operator's records.
        return self.records.view(np.int64).reshape(len(self._table), -1), self._previous


@kernel
def _link(words: Array, previous: Array, slots: Array, first: int) -> None:
    for row in range(len(slots)):
        slot = slots[row]
        previous[np.uint64(first + row)] = words[slot, 1]
        words[slot, 0] += 1
        words[slot, 1] = first + row


@kernel
def _walk(previous: Array, newest: Array, bounds: Array) -> Array:
    numbers = np.empty(bounds[-1], np.int64)
    for key in range(len(newest)):
        number = newest[key]
        for place in range(bounds[key + 1] - 1, bounds[key] - 1, -1):
            numbers[np.uint64(place)] = number
            number = previous[np.uint64(number)]
    return numbers
