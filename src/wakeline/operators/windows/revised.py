"""Windows that late rows can still change."""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass

import numpy as np
import polars as pl

from wakeline.columns import FINAL_AT, KEY, LATE, RETRACTS, TIME, WATERMARK, attach, only, stack, where
from wakeline.contracts.operator import Output, Rejects, Tables, Task
from wakeline.kernel import Array, view
from wakeline.operators.revisions import REVISION_MARKS, is_revisable, standing
from wakeline.operators.windows.base import BOUNDS
from wakeline.operators.windows.panes import between
from wakeline.operators.windows.timed import Window
from wakeline.state.buffer import in_order
from wakeline.state.groups import Ranges, grouped, running_total
from wakeline.state.table import StateTable
from wakeline.units import END

_NEW = "wl:new"
_MARKS = {LATE: pl.Boolean(), WATERMARK: pl.Int64(), **REVISION_MARKS}


@dataclass
class RevisedWindow(Window):
    """A window is emitted with revision 0 when it ends, and with the next whenever late rows have joined it.

    Revisions are behind the watermark, so they are marked LATE themselves. A late row waits until this step's watermark
    is where it was when the row was read, so that the windows it joins do not depend on how rows are cut into batches.
    """

    revise_for: int

    _wanted = frozenset(_MARKS)

    def bind(self, schemas: Sequence[pl.Schema]) -> pl.Schema:
        self._marks = {name: _MARKS[name] for name in _MARKS if name in self._wanted and LATE in schemas[0]}
        output = self._bind_window(schemas[0], {**BOUNDS, "revision": pl.Int32, **self._marks})
        self._require_time(True, "a window of time")
        if is_revisable(schemas[0]) or not self.summary.commutes:
            # A late row may belong in the middle of a partial, or have to be taken out of it.
            self.summary.combinable = False
        return output

    def needs(self, wanted: Set[str]) -> Sequence[Set[str]]:
        self._wanted = frozenset({*wanted, LATE})
        return ({*super().needs(wanted)[0], *(self._input.keys() & _MARKS)},)

    def open(self, task: Task) -> None:
        super().open(task)
        self._late = attach(self._closed, pl.Series(WATERMARK, [], pl.Int64))
        self._revisions = StateTable({"revision": np.int32, "end": np.int64})

    def process(self, port: int, batch: pl.DataFrame) -> Iterable[Output]:
        if LATE in batch and (late := view(batch[LATE])).any():
            yield from self._hold_late(where(batch, late))
            batch = where(batch, ~late)
        self._open.add((yield from self._lifted(batch)))

    def advance(self, watermark: int) -> Iterable[Output]:
        due = view(self._late[WATERMARK]) <= watermark
        if due.any():
            late, self._late = where(self._late, due), where(self._late, ~due)
            # Between two moments at which a window ends or expires, late rows can be taken together.
            read_at = view(late[WATERMARK])
            periods = self.grid.first(read_at) + self.grid.first(read_at - self.revise_for)
            for period in np.unique(periods):
                yield from super().advance(int(read_at[periods == period].max()))
                yield from self._take_late(only(where(late, periods == period), self._held))
        yield from super().advance(watermark)
        if watermark < END:
            self._revisions.forget("end", watermark, self.revise_for)

    def snapshot(self) -> Tables:
        return {**super().snapshot(), "late": self._late, "revisions": self._revisions.snapshot()}

    def restore(self, tables: Tables) -> None:
        super().restore(tables)
        self._late = pl.concat([self._late, tables["late"]], how="diagonal")
        self._revisions.restore(tables["revisions"])

    def _hold_late(self, rows: pl.DataFrame) -> Iterator[Output]:
        read_at = rows[WATERMARK].fill_null(self._watermark) if WATERMARK in rows else pl.Series([self._watermark])
        read_at = pl.Series(WATERMARK, np.maximum(view(read_at), np.full(rows.height, self._watermark)))
        expired = view(rows[TIME]) < self.grid.start(self.grid.first(view(read_at) - self.revise_for))
        yield Rejects("late", where(rows, expired))
        lifted = yield from self._lifted(where(attach(rows, read_at), ~expired), WATERMARK)
        self._late = stack([self._late, lifted])

    def _take_late(self, rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
        behind = view(rows[TIME]) < self.grid.end(self.grid.first(self._watermark) - 1)
        self._open.add(where(rows, ~behind))
        if behind.any():
            yield from self._revise(rows := where(rows, behind))
            self._closed, self._core = in_order([self._closed, rows]), None

    def _oldest(self) -> int:
        """The first window that can still change."""
        return self.grid.first(self._watermark - self.revise_for)

    def _kept_from(self) -> int:
        return self.grid.start(self._oldest())

    def _labels(self, windows: Array, revisions: Array | int = 0, retracts: bool = False) -> list[pl.Series]:
        revisions = np.full(len(windows), revisions, np.int32)
        marks = {
            LATE: (revisions > 0) | retracts,
            WATERMARK: np.full(len(windows), self._watermark),
            FINAL_AT: self.grid.end(windows) + self.revise_for,
            RETRACTS: np.full(len(windows), retracts),
        }
        own = [pl.Series(name, marks[name]) for name in self._marks]
        return [*super()._labels(windows), pl.Series("revision", revisions), *own]

    def _revise(self, late: pl.DataFrame) -> Iterator[pl.DataFrame]:
        times = view(late[TIME])
        first = max(self._oldest(), self.grid.first(int(times.min())))
        last = min(self.grid.first(self._watermark) - 1, self.grid.last(int(times.max())))
        old = between(self._closed, self.grid.start(first), self.grid.end(last))
        old = old.filter(old[KEY].is_in(late[KEY].implode()))
        marked = [attach(rows, pl.Series(_NEW, np.full(rows.height, rows is late))) for rows in (old, late)]
        rows, keys = grouped(in_order(marked))
        runs, new = self._runs(rows, keys, first, last), view(rows[_NEW])
        runs = runs[:, Ranges(runs[0], runs[1]).totals(new) > 0]
        if RETRACTS in self._marks:
            before = ~new
            before[~new] = standing(where(rows, ~new))
            yield from self._report_again(rows, before, runs, retracts=True)
        yield from self._report_again(rows, standing(rows), runs, retracts=False)

    def _report_again(self, rows: pl.DataFrame, counted: Array, runs: Array, retracts: bool) -> Iterator[pl.DataFrame]:
        """These runs of windows, made of only the `counted` rows."""
        rows, runs = where(rows, counted), np.vstack([running_total(counted)[runs[:2]], runs[2:]])
        starts, ends, windows, repeats = runs[:, runs[0] < runs[1]]

        def labels(which: Array, place: Array) -> list[pl.Series]:
            revised = windows[which] + place
            slots = self._revisions.slots(rows[KEY].gather(starts[which]), pl.Series(revised))
            self._revisions.rows["revision"][slots] += not retracts
            self._revisions.rows["end"][slots] = self.grid.end(revised)
            return self._labels(revised, self._revisions.rows["revision"][slots], retracts)

        return self._report(rows, Ranges(starts, ends), labels, repeats)
