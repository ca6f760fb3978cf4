"""What session and count windows share: each key's rows, held until it has enough of them or falls silent."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl

from wakeline.columns import TIME, attach
from wakeline.contracts.operator import Output, Tables, Task
from wakeline.kernel import Array, borrowing, view
from wakeline.operators.keyed import InOrder
from wakeline.operators.lateness import on_time
from wakeline.operators.windows.base import Windowed
from wakeline.state.groups import Ranges
from wakeline.state.keyed_rows import KeyedRows
from wakeline.units import END

ENDS = "wl:ends"
"""When the burst ends, if no row follows this one."""


@dataclass
class Bursts(InOrder, Windowed):
    """A burst is a key's rows up to a silence. A key is looked at when its oldest is over, or it has `_enough` rows."""

    _fields: ClassVar[tuple[str, ...]] = ()
    """What else there is in each key's record."""

    @property
    @abstractmethod
    def _silence(self) -> int: ...

    @property
    @abstractmethod
    def _enough(self) -> int: ...

    @abstractmethod
    def _settle(
        self, rows: pl.DataFrame, bursts: Ranges, slots: Array, over: Array, watermark: int
    ) -> Iterable[Output]:
        """Report windows, and `_hold` again what is still needed. `slots` has each burst's key."""

    def open(self, task: Task) -> None:
        super().open(task)
        schema = pl.Schema({**self._nothing().schema, ENDS: pl.Int64()})
        self._task, self._held = task, KeyedRows(schema, dict.fromkeys(("due", *self._fields), np.int64), due=END)
        self._full: list[Array] = []

    def process(self, port: int, batch: pl.DataFrame) -> Iterable[Output]:
        super().process(port, (yield from on_time(batch)))

    def _take(self, rows: pl.DataFrame) -> Iterable[Output]:
        rows = yield from self._lifted(rows)
        ends = pl.Series(ENDS, np.minimum(view(rows[TIME]) + self._silence, END))
        slots = self._held.distinct(self._hold(attach(rows, ends)))
        self._full.append(slots[self._held.records["count"][slots] >= self._enough])

    def _hold(self, rows: pl.DataFrame) -> Array:
        slots = self._held.add(rows)
        _extend(self._held.records, slots, view(rows[TIME]), view(rows[ENDS]))
        return slots

    def _pass(self, watermark: int) -> Iterable[Output]:
        slots, self._full = np.concatenate([self._held.due(watermark, self._silence), *self._full]), []
        if not len(slots):
            return
        slots.sort()
        slots = slots[np.diff(slots, prepend=-1) > 0]
        self._held.records["due"][slots] = END
        rows, keys = self._held.take(slots)
        times, ends = view(rows[TIME]), view(rows[ENDS])
        new = np.concatenate([[True], times[1:] >= ends[:-1], [True]])
        new[keys.starts] = True
        bursts = Ranges.between(np.flatnonzero(new))
        slots = np.repeat(slots, keys.lengths)[bursts.starts]
        yield from self._settle(rows, bursts, slots, ends[bursts.ends - 1] <= watermark, watermark)
        self._held.tidy()

    def snapshot(self) -> Tables:
        return {**super().snapshot(), **self._held.snapshot()}

    def restore(self, tables: Tables) -> None:
        super().restore(tables)
        self._held.restore(tables)


@borrowing
def _extend(records: Array, slots: Array, times: Array, ends: Array) -> None:
    """Move the end of each key's oldest burst, for as long as rows fall within it."""
    for row in range(len(slots)):
        record = records[slots[row]]
        if times[row] < record.due:
            record.due = ends[row]
