"""Windows of so many rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from wakeline.columns import ORDER, TIME
from wakeline.contracts.operator import Output, Tables, Task
from wakeline.kernel import Array, view
from wakeline.operators.keyed import InOrder
from wakeline.operators.windows.base import BOUNDS, Windowed, bounds, without_late
from wakeline.state.groups import Ranges
from wakeline.state.keyed_rows import KeyedRows
from wakeline.units import BEGINNING, END


@dataclass
class CountWindow(InOrder, Windowed):
    """A key's rows start where its next window does. The first few may be `covered` by an earlier one."""

    size: int
    every: int

    def bind(self, schemas: Sequence[pl.Schema]) -> pl.Schema:
        return self._bind_window(schemas[0], {**(BOUNDS if TIME in schemas[0] else {}), ORDER: pl.Int64})

    def open(self, task: Task) -> None:
        super().open(task)
        self._task, self._held = task, KeyedRows(self._nothing().schema, {"covered": np.int64})

    def process(self, port: int, batch: pl.DataFrame) -> Iterable[Output]:
        super().process(port, (yield from without_late(batch)))

    def _take(self, rows: pl.DataFrame) -> Iterable[Output]:
        slots = self._held.add(self.summary.lift(rows))
        slots = np.unique(slots[self._held.records["count"][slots] >= self.size])
        if len(slots):
            self._held.records["covered"][slots] = self.size - self.every
            rows, keys = self._held.take(slots)
            counts = (keys.lengths - self.size) // self.every + 1
            starts = np.repeat(keys.starts, counts) + Ranges(0 * counts, counts).members() * self.every
            yield from self._windows(rows, Ranges(starts, starts + self.size), BEGINNING)
            self._held.add(rows[Ranges(keys.starts + counts * self.every, keys.ends).members()])
            self._held.tidy()

    def _pass(self, watermark: int) -> Iterable[Output]:
        if watermark == END:
            unreported = np.flatnonzero(self._held.records["count"] > self._held.records["covered"])
            # These end with the input. At their last rows they would be behind the watermark.
            yield from self._windows(*self._held.take(unreported), self._task.last_time)

    def _windows(self, rows: pl.DataFrame, ranges: Ranges, until: int) -> Iterator[pl.DataFrame]:
        times, order = view(rows[TIME]), view(rows[ORDER])

        def labels(which: Array, _: Array) -> list[pl.Series]:
            first, last = ranges.starts[which], ranges.ends[which] - 1
            own = bounds(times[first], np.maximum(times[last], until) + 1) if self._timed else []
            return [*own, pl.Series(ORDER, order[last])]

        return self._report(rows, ranges, labels)

    def snapshot(self) -> Tables:
        return {**super().snapshot(), **self._held.snapshot()}

    def restore(self, tables: Tables) -> None:
        super().restore(tables)
        self._held.restore(tables)
