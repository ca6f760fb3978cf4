"""Session windows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from wakeline.columns import TIME, attach
from wakeline.contracts.operator import Output, Tables, Task
from wakeline.kernel import Array, borrowing, view
from wakeline.operators.keyed import InOrder
from wakeline.operators.windows.base import BOUNDS, Windowed, bounds, without_late
from wakeline.state.groups import Ranges
from wakeline.state.keyed_rows import KeyedRows
from wakeline.units import END

_ENDS = "wl:ends"
"""When the session ends, if no row follows this one."""
_FEW_ROWS = 32


@dataclass
class SessionWindow(InOrder, Windowed):
    """A key is looked at only when its oldest session has ended, or it holds enough rows to be worth merging."""

    gap: int

    def bind(self, schemas: Sequence[pl.Schema]) -> pl.Schema:
        output = self._bind_window(schemas[0], BOUNDS)
        self._require_time(True, "a session")
        return output

    def open(self, task: Task) -> None:
        super().open(task)
        self._held = KeyedRows(pl.Schema({**self._nothing().schema, _ENDS: pl.Int64()}), {"due": np.int64}, due=END)

    def process(self, port: int, batch: pl.DataFrame) -> Iterable[Output]:
        super().process(port, (yield from without_late(batch)))

    def _take(self, rows: pl.DataFrame) -> Iterable[Output]:
        self._hold(attach(self.summary.lift(rows), pl.Series(_ENDS, view(rows[TIME]) + self.gap)))
        return ()

    def _hold(self, rows: pl.DataFrame) -> None:
        slots = self._held.add(rows)
        _extend(self._held.records, slots, view(rows[TIME]), view(rows[_ENDS]))

    def _pass(self, watermark: int) -> Iterable[Output]:
        records = self._held.records
        wanted = (records["due"] <= watermark) & (records["count"] > 0)
        slots = np.flatnonzero(wanted | (records["count"] > _FEW_ROWS) if self.summary.combinable else wanted)
        if not len(slots):
            return
        records["due"][slots] = END
        rows, keys = self._held.take(slots)
        times, ends = view(rows[TIME]), view(rows[_ENDS])
        new = np.concatenate([[True], times[1:] >= ends[:-1], [True]])
        new[keys.starts] = True
        sessions = Ranges.between(np.flatnonzero(new))
        over = ends[sessions.ends - 1] <= watermark
        ended, going = sessions.pick(over), sessions.pick(~over)
        yield from self._report(rows, ended, lambda n, _: bounds(times[ended.starts[n]], ends[ended.ends[n] - 1]))
        if self.summary.combinable and len(going.starts):
            self._hold(attach(self.summary.merge(rows, going), pl.Series(_ENDS, ends[going.ends - 1])))
        else:
            self._hold(rows[going.members()])
        self._held.tidy()

    def snapshot(self) -> Tables:
        return {**super().snapshot(), **self._held.snapshot()}

    def restore(self, tables: Tables) -> None:
        super().restore(tables)
        self._held.restore(tables)


@borrowing
def _extend(records: Array, slots: Array, times: Array, ends: Array) -> None:
    """Move the end of each key's oldest session, for as long as rows fall within it."""
    for row in range(len(slots)):
        record = records[slots[row]]
        if times[row] < record.due:
            record.due = ends[row]
