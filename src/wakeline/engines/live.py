"""One live split as a feed: its rows get event time and lateness, and the split a watermark."""

import logging
import time
from base64 import b64decode, b64encode
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from wakeline.columns import LATE, ORDER, TIME, WATERMARK, attach, stack
from wakeline.contracts.operator import Rejects
from wakeline.contracts.source import Chunk, Position, Reader, Source
from wakeline.engines.clock import Clock, Verdict
from wakeline.engines.feed import Delivery, Split
from wakeline.engines.origins import stamp_origin
from wakeline.formats.layout import conform
from wakeline.kernel import Array, view
from wakeline.state.keys import hash_rows
from wakeline.units import BEGINNING, END, microseconds

_BAD_ROWS_WORTH_A_WARNING = 100


class BadStart:
    """A feed that gives only unusable rows has no end at which to fail, so it is pointed out once."""

    def __init__(self, source: Source) -> None:
        self._source, self._patience = source, _BAD_ROWS_WORTH_A_WARNING

    def watch(self, used: int, rejects: Sequence[Rejects]) -> None:
        if used or self._patience <= 0:
            self._patience = 0
            return
        self._patience -= sum(each.rows.height for each in rejects)
        if self._patience <= 0:
            reason = max(rejects, key=lambda each: each.rows.height).reason
            message = "%s: no row so far could be used (%s). Check its format and schema."
            logging.getLogger("wakeline").warning(message, self._source, reason)


class LiveFeed:
    """`reader` and `first` are for a split that has already been opened, and polled, to learn its schema."""

    def __init__(
        self,
        split: Split,
        position: Position,
        reader: Reader | None = None,
        first: Chunk | None = None,
        stopped: Callable[[], bool] = lambda: False,
    ) -> None:
        saved = position or {}
        self._split, self._first, self._stopped = split, first, stopped
        self._start = BadStart(split.source)
        self._clock = Clock(microseconds(split.source.lateness), saved.get("clock"))
        self._counted: int = saved.get("counted", 0)
        self._highest: int = saved.get("highest", BEGINNING)
        self._saved_waiting: str | None = saved.get("waiting")
        self._waiting = pl.read_ipc_stream(b64decode(self._saved_waiting)) if self._saved_waiting else None
        self._floor = BEGINNING
        self._reader = reader or split.source.open(split.name, saved.get("reader"), split.layout)
        self._heard = time.monotonic()

    def poll(self) -> Delivery:
        chunk, self._first = self._first or self._reader.poll(), None
        if chunk is None:
            # Ctrl-C ends a pipe's sender too. That is no end of the input: the job may be resumed.
            return self.drain(end=not self._stopped())
        if not chunk.rows.height and not chunk.rejects:
            # A first row waits for a second to confirm its time, but not if none is on its way.
            return self._delivery(*self._settle()) if self._clock.now == BEGINNING else self._delivery(None, [])
        return self._delivery(*self._admit(chunk))

    def drain(self, end: bool = True) -> Delivery:
        unread, self._first = [self._first] if self._first else [], None
        parts = [self._admit(chunk) for chunk in (*unread, *self._reader.stop())] + ([self._settle()] if end else [])
        batches = [rows for rows, _ in parts if rows is not None]
        rows, rejects = stack(batches) if batches else None, [each for _, rejects in parts for each in rejects]
        return Delivery(rows, rejects, END, self._position(), self._highest) if end else self._delivery(rows, rejects)

    def catch_up(self, watermark: int) -> None:
        """The job has moved on to `watermark`, so earlier rows are late. It may be called from any thread."""
        self._floor = max(self._floor, watermark)

    def ack(self, position: Position) -> None:
        self._split.source.ack(self._split.name, position["reader"])

    def close(self) -> None:
        self._reader.close()

    def _admit(self, chunk: Chunk) -> tuple[pl.DataFrame | None, list[Rejects]]:
        chunk, self._counted = stamp_origin(chunk, self._split.number, self._counted)
        chunk = conform(self._split.layout, chunk)
        rows, rejects = chunk.rows, list(chunk.rejects)
        self._start.watch(rows.height, rejects)
        if not rows.height:
            return None, rejects
        self._heard = time.monotonic()
        if "time" not in self._split.layout.roles:
            return rows, rejects
        if self._waiting is not None:
            rows = stack([self._waiting, rows])
        verdicts, met = self._clock.judge(self._ids(rows), view(rows[TIME]), self._floor, time.time_ns() // 1000)
        accepted, future = self._sort_out(attach(rows, pl.Series(WATERMARK, met)), verdicts)
        return accepted, rejects + future

    def _settle(self) -> tuple[pl.DataFrame | None, list[Rejects]]:
        if self._waiting is None:
            return None, []
        rows = attach(self._waiting, pl.Series(WATERMARK, np.full(self._waiting.height, self._floor)))
        return self._sort_out(rows, self._clock.settle(self._ids(self._waiting)))

    def _ids(self, rows: pl.DataFrame) -> Array:
        """With no id column, each row is an id."""
        name = self._split.layout.roles.get("id")
        return view(hash_rows(rows, [name]) if name else rows[ORDER])

    def _sort_out(self, rows: pl.DataFrame, verdicts: Array) -> tuple[pl.DataFrame | None, list[Rejects]]:
        rejects = []
        self._waiting = self._saved_waiting = None
        if verdicts.max() > Verdict.LATE:
            if len(waiting := np.flatnonzero(verdicts == Verdict.WAITING)):
                self._waiting = rows[waiting].drop(WATERMARK)
                self._saved_waiting = b64encode(self._waiting.write_ipc_stream(None).getvalue()).decode()
            if len(future := np.flatnonzero(verdicts == Verdict.FUTURE)):
                rejects.append(Rejects("future time", rows[future]))
            accepted = np.flatnonzero(verdicts <= Verdict.LATE)
            rows, verdicts = rows[accepted], verdicts[accepted]
        if not rows.height:
            return None, rejects
        self._highest = max(self._highest, int(view(rows[TIME]).max()))
        return attach(rows, pl.Series(LATE, verdicts.view(np.bool_))), rejects

    def _delivery(self, rows: pl.DataFrame | None, rejects: list[Rejects]) -> Delivery:
        silence = time.monotonic() - self._heard
        idle = rows is None and silence >= self._split.source.idle and self._reader.caught_up()
        latest = self._highest if idle and self._clock.now == BEGINNING else self._clock.latest
        return Delivery(rows, rejects, max(self._clock.watermark, self._floor), self._position(), latest, idle)

    def _position(self) -> Position:
        return {
            "reader": self._reader.position(),
            "counted": self._counted,
            "highest": self._highest,
            "clock": self._clock.save(),
            "waiting": self._saved_waiting,
        }
