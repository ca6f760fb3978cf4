"""Windows that late rows can still change."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from wakeline.columns import KEY, LATE, TIME, attach, stack
from wakeline.contracts.operator import Output, Rejects, Tables, Task
from wakeline.kernel import Array, view
from wakeline.operators.windows.base import BOUNDS
from wakeline.operators.windows.panes import between
from wakeline.operators.windows.timed import Window
from wakeline.state.buffer import in_order
from wakeline.state.groups import Ranges, grouped
from wakeline.state.table import StateTable
from wakeline.units import END

_NEW = "wl:new"


@dataclass
class RevisedWindow(Window):
    """A window is emitted with revision 0 when it ends, and with the next whenever late rows have joined it.

    Revisions are behind the watermark, so they are marked LATE themselves.
    """

    revise_for: int

    def bind(self, schemas: Sequence[pl.Schema]) -> pl.Schema:
        self._marks = {LATE: pl.Boolean} if LATE in schemas[0] else {}
        output = self._bind_window(schemas[0], {**BOUNDS, "revision": pl.Int32, **self._marks})
        self._require_time(True, "a window of time")
        if self.summary.combinable and not self.summary.commutes:
            # A late row may belong in the middle of a partial.
            self.summary.combinable = False
        return output

    def open(self, task: Task) -> None:
        super().open(task)
        self._late: list[pl.DataFrame] = []
        self._revisions = StateTable({"revision": np.int32, "end": np.int64})

    def process(self, port: int, batch: pl.DataFrame) -> Iterable[Output]:
        if self._marks and batch[LATE].any():
            expired = batch[LATE] & (batch[TIME] < self._kept_from())
            yield Rejects("late", batch.filter(expired))
            batch = batch.filter(~expired)
            behind = batch[LATE] & (batch[TIME] < self.grid.end(self.grid.first(self._watermark) - 1))
            if behind.any() and (late := (yield from self._lifted(batch.filter(behind)))).height:
                self._late.append(late)
            batch = batch.filter(~behind)
        self._open.add((yield from self._lifted(batch)))

    def advance(self, watermark: int) -> Iterable[Output]:
        if self._late:
            yield from self._revise(stack(self._late))
            self._closed, self._late, self._core = in_order([self._closed, *self._late]), [], None
        yield from super().advance(watermark)
        if watermark < END:
            self._revisions.forget("end", watermark, self.revise_for)

    def snapshot(self) -> Tables:
        late = stack([self._closed.clear(), *self._late])
        return {**super().snapshot(), "late": late, "revisions": self._revisions.snapshot()}

    def restore(self, tables: Tables) -> None:
        super().restore(tables)
        self._late = [tables["late"]] if tables["late"].height else []
        self._revisions.restore(tables["revisions"])

    def _oldest(self) -> int:
        """The first window that can still change."""
        return self.grid.first(self._watermark - self.revise_for)

    def _kept_from(self) -> int:
        return self.grid.start(self._oldest())

    def _labels(self, windows: Array, revisions: Array | None = None) -> list[pl.Series]:
        revisions = np.zeros(len(windows), np.int32) if revisions is None else revisions
        marks = [pl.Series(LATE, revisions > 0)] if self._marks else []
        return [*super()._labels(windows), pl.Series("revision", revisions), *marks]

    def _revise(self, late: pl.DataFrame) -> Iterator[pl.DataFrame]:
        times = view(late[TIME])
        first = max(self._oldest(), self.grid.first(int(times.min())))
        last = min(self.grid.first(self._watermark) - 1, self.grid.last(int(times.max())))
        old = between(self._closed, self.grid.start(first), self.grid.end(last))
        old = old.filter(old[KEY].is_in(late[KEY].implode()))
        marked = [attach(rows, pl.Series(_NEW, np.full(rows.height, rows is late))) for rows in (old, late)]
        rows, keys = grouped(in_order(marked))
        runs = self._runs(rows, keys, first, last)
        starts, ends, windows, repeats = runs[:, Ranges(runs[0], runs[1]).totals(view(rows[_NEW])) > 0]

        def labels(which: Array, place: Array) -> list[pl.Series]:
            revised = windows[which] + place
            slots = self._revisions.slots(rows[KEY].gather(starts[which]), pl.Series(revised))
            self._revisions.rows["revision"][slots] += 1
            self._revisions.rows["end"][slots] = self.grid.end(revised)
            return self._labels(revised, self._revisions.rows["revision"][slots])

        yield from self._report(rows, Ranges(starts, ends), labels, repeats)
