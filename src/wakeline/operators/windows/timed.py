"""Tumbling and sliding windows."""

import math
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from wakeline.columns import TIME, only, stack
from wakeline.contracts.operator import Output, Settled, Tables, Task
from wakeline.kernel import Array, kernel, view
from wakeline.operators.lateness import on_time
from wakeline.operators.revisions import without_retracted
from wakeline.operators.windows.base import BOUNDS, Windowed, bounds
from wakeline.operators.windows.grid import Grid
from wakeline.operators.windows.panes import Panes, appended, between
from wakeline.state.buffer import in_order
from wakeline.state.groups import Ranges, grouped
from wakeline.units import BEGINNING, END

_MANY_STEPS = 16
_MANY_WINDOWS = 1 << 20


@dataclass
class Window(Windowed):
    """Rows wait in open panes until a window that holds them ends, then in closed ones until the last does."""

    grid: Grid
    lifted: bool = field(default=False, repr=False, kw_only=True)
    """Its input is partials from an earlier step."""

    def bind(self, schemas: Sequence[pl.Schema]) -> pl.Schema:
        output = self._bind_window(schemas[0], BOUNDS)
        self._require_time(True, "a window of time")
        return output

    def open(self, task: Task) -> None:
        self._task, self._closed = task, self._nothing()
        self._held = self._closed.columns
        self._open = Panes(self.summary, self._closed.schema, self.grid.pane)
        self._watermark = BEGINNING
        self._core: tuple[int, pl.DataFrame] | None = None

    def needs(self, wanted: Set[str]) -> Sequence[Set[str]]:
        return ({*self._input},) if self.lifted else super().needs(wanted)

    def process(self, port: int, batch: pl.DataFrame) -> Iterable[Output]:
        batch = yield from on_time(batch)
        self._open.add(only(batch, self._held) if self.lifted else (yield from self._lifted(batch)))

    def advance(self, watermark: int) -> Iterable[Output]:
        first, last = self.grid.first(self._watermark), self.grid.first(watermark) - 1
        self._open.watermark = self._watermark = max(self._watermark, watermark)
        if first <= last:
            fresh = self._open.release(END if watermark == END else self.grid.end(last))
            if self.grid.size > self.grid.every:
                fresh = self._open.merged(fresh)
            if (rows := without_retracted(self._rows_of(first, last, fresh))).height:
                rows, keys = grouped(rows, by_hash=True)
                yield from self._windows(rows, self._runs(rows, keys, first, last))
            self._closed = between(appended(self._closed, fresh), self._kept_from())
        yield Settled(watermark)

    def snapshot(self) -> Tables:
        panes = {"open": self._open.snapshot(), "closed": self._closed}
        return {**panes, "clock": pl.DataFrame({"watermark": [self._watermark]})}

    def restore(self, tables: Tables) -> None:
        self._open.add(tables["open"])
        self._closed, self._watermark = in_order([tables["closed"]]), tables["clock"].item()

    def _kept_from(self) -> int:
        return self.grid.start(self.grid.first(self._watermark))

    def _rows_of(self, first: int, last: int, fresh: pl.DataFrame) -> pl.DataFrame:
        """The rows of these windows, in time order for each key.

        Where windows overlap by many steps and come a few at a time, most closed panes are in all of the next
        several. Those are merged into a core, one row for each key, that serves until windows start inside it.
        """
        grid, closed = self.grid, self._closed
        steps, start = grid.size // grid.every, grid.start(first)
        if not self.summary.combinable or steps < _MANY_STEPS * (last - first + 1):
            self._core = None
            return stack([between(closed, start), fresh])
        if self._core is None or self._core[0] < grid.start(last):
            edge = grid.start(last + math.isqrt(steps * (last - first + 1)))
            self._core = edge, self._by_key(between(closed, edge))
        edge, core = self._core
        self._core = edge, self._by_key(stack([core, fresh]))
        return stack([between(closed, start, edge), core, fresh])

    def _by_key(self, rows: pl.DataFrame) -> pl.DataFrame:
        return self.summary.merge(*grouped(rows)) if rows.height else rows

    def _runs(self, rows: pl.DataFrame, keys: Ranges, first: int, last: int) -> Array:
        clock = self.grid.clock(view(rows[TIME]))
        clock.flags.writeable = False
        return _runs(clock, *keys, self.grid.size, self.grid.every, first, last)

    def _windows(self, rows: pl.DataFrame, runs: Array) -> Iterator[Output]:
        """Very many are given a stretch of time at once, so that the steps after this need not hold them all."""
        starts, ends, windows, repeats = runs
        if repeats.sum() <= _MANY_WINDOWS or (first := windows.min()) == (last := (windows + repeats).max() - 1):
            yield from self._report(rows, Ranges(starts, ends), lambda n, i: self._labels(windows[n] + i), repeats)
            return
        middle = int(first + last + 1) // 2
        earlier = (middle - windows).clip(0, repeats)
        yield from self._windows(rows, np.stack([starts, ends, windows, earlier])[:, earlier > 0])
        yield Settled(min(self.grid.end(middle) - 1, self._task.last_time))
        yield from self._windows(
            rows, np.stack([starts, ends, windows + earlier, repeats - earlier])[:, earlier < repeats]
        )

    def _labels(self, windows: Array) -> list[pl.Series]:
        return bounds(self.grid.start(windows), self.grid.end(windows))


@kernel
def _runs(clock: Array, starts: Array, ends: Array, size: int, every: int, first: int, last: int) -> Array:
    """Each run of windows, from `first` to `last`, that hold just the same rows of a key.

    Gives four arrays: where those rows start and end, the first of the windows, and how many there are.
    """
    runs, count = np.empty((4, len(clock) * (2 if size > every else 1)), np.int64), 0
    for key in range(len(starts)):
        low = high = starts[key]
        end, window = ends[key], first
        while low < end and window <= last:
            if clock[low] < window * every:
                low += 1
            elif clock[low] >= window * every + size:
                window = (clock[low] - size) // every + 1
            else:
                while high < end and clock[high] < window * every + size:
                    high += 1
                final = window
                if size > every:
                    final = min(last, clock[low] // every, (clock[high] - size) // every if high < end else last)
                runs[0, count], runs[1, count], runs[2, count], runs[3, count] = low, high, window, final - window + 1
                count, window = count + 1, final + 1
    return runs[:, :count]
