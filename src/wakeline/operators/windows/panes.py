"""The rows of panes that are still open, kept small by merging."""

from collections.abc import Callable

import numpy as np
import polars as pl

from wakeline.columns import FINAL_AT, KEY, TIME, stack
from wakeline.kernel import Array, view
from wakeline.operators.aggregates.summary import Summary
from wakeline.operators.revisions import without_retracted
from wakeline.state.buffer import TimeBuffer
from wakeline.state.groups import grouped
from wakeline.units import BEGINNING, END

_FEW_ROWS = 1 << 19
_ODD = 0x1E3779B97F4A7C15


class Panes:
    """A pane is a stretch of time in which no window starts or ends. Without `pane_of`, all time is one.

    Most rows leave before they are many, and are never merged here.
    """

    def __init__(self, summary: Summary, schema: pl.Schema, pane_of: Callable[[Array], Array] | None) -> None:
        self._summary, self._pane_of = summary, pane_of
        self._rows, self._limit = TimeBuffer(schema), _FEW_ROWS
        self.watermark = BEGINNING
        """A summary that depends on the order of rows can merge only those before it."""

    def add(self, rows: pl.DataFrame) -> None:
        if len(self._rows) > self._limit:
            self._compact()
        self._rows.add(rows)

    def release(self, before: int) -> pl.DataFrame:
        """Take out the panes before a window's bound, in time order."""
        return self._rows.release(before)

    def snapshot(self) -> pl.DataFrame:
        self._compact()
        return self._rows.snapshot()

    def merged(self, rows: pl.DataFrame) -> pl.DataFrame:
        """One row for each key and pane, if the summary allows. Rows come and go in time order."""
        if not self._summary.combinable or rows.height < 2:
            return rows
        panes = self._pane_of(view(rows[TIME])) if self._pane_of else np.zeros(1, np.int64)
        return self._summary.merge(*grouped(rows, key_and_pane(rows[KEY], panes)))

    def _compact(self) -> None:
        if self._summary.combinable:
            rows = without_retracted(self._rows.release(END if self._summary.commutes else self.watermark))
            # Only rows that no revision can replace are merged.
            revisable = view(rows[FINAL_AT]) > self.watermark if FINAL_AT in rows else []
            final = int(np.argmax(revisable)) if np.any(revisable) else rows.height
            self._rows.add(self.merged(rows[:final]))
            self._rows.add(rows[final:])
        self._limit = max(_FEW_ROWS, 2 * len(self._rows))


def key_and_pane(keys: pl.Series, panes: Array) -> pl.Series:
    """A hash of both."""
    return pl.Series(view(keys) + panes * _ODD)


def between(rows: pl.DataFrame, start: int, end: int = END) -> pl.DataFrame:
    """Of rows in time order, those from `start` up to `end`."""
    times = rows.get_column(TIME)
    if times.n_chunks() > 1:
        first, last = times.search_sorted(pl.Series([start, end], dtype=pl.Int64), "left")
    else:
        first, last = view(times).searchsorted([start, end]).tolist()
    return rows.slice(first, max(0, last - first))


def appended(rows: pl.DataFrame, later: pl.DataFrame) -> pl.DataFrame:
    """End to end. Rows are copied only now and then."""
    rows = stack([rows, later])
    return rows.rechunk() if rows.n_chunks() > 64 else rows
