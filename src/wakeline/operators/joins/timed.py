"""Joins by key and time. One operator does the work; each join says how far back a row's partners can be."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import polars as pl

from wakeline.columns import KEY, LATE, ORDER, STAMPS, TIME, TIMESTAMP, attach, stack
from wakeline.contracts.operator import ByKey, Operator, Output, Routing, Settled, Tables, Task
from wakeline.kernel import Array
from wakeline.operators.joins.log import MATCHED, NEW, STATUS, JoinLog
from wakeline.operators.joins.pairs import (
    LEFT,
    PIECE_ROWS,
    RIGHT,
    SIDES,
    SideBySide,
    check_keys,
    in_time,
    pair_order,
    require_time,
    with_keys,
)
from wakeline.operators.windows.grid import Grid, Numbers
from wakeline.state.buffer import TimeBuffer
from wakeline.units import BEGINNING, END


@dataclass
class TimeJoin(Operator):
    """Rows enter a log as the watermark passes them, and are paired with those before them.

    A pair has its left row's event time.
    """

    on: tuple[str, ...]
    right_on: tuple[str, ...]
    how: str
    _pairing: SideBySide = field(init=False, repr=False)

    _adds: ClassVar[tuple[str, ...]] = ()
    """The time columns that the join adds to each pair."""

    @abstractmethod
    def _earliest(self, side: int, time: Numbers) -> Numbers:
        """The time of the earliest row that a row of `side` at `time` can pair with. It never falls as time rises."""

    def routing(self) -> Sequence[Routing]:
        return ByKey(self.on), ByKey(self.right_on)

    def bind(self, schemas: Sequence[pl.Schema]) -> pl.Schema:
        if not hasattr(self, "_pairing"):
            keys = list(zip(self.on, self.right_on, strict=True))
            check_keys(schemas, keys, self.kind)
            require_time(schemas, self.kind)
            self._pairing = SideBySide(schemas, keys, self._adds)
        unmarked = ({name: dtype for name, dtype in schema.items() if name != LATE} for schema in schemas)
        self._schemas = [pl.Schema(schema | {STATUS: pl.Int8()}) for schema in unmarked]
        added = dict.fromkeys(self._adds, TIMESTAMP) | {TIME: pl.Int64(), ORDER: pl.Int64()}
        return pl.Schema(self._pairing.schema(schemas) | added)

    def needs(self, wanted: Set[str]) -> Sequence[Set[str]]:
        left, right = self._pairing.needs(wanted)
        return {*left, *STAMPS, KEY}, {*right, *STAMPS, KEY, *self.right_on}

    def ties(self) -> Sequence[str] | None:
        left, right = self._pairing.names
        return [*(left[name] for name in self.on), *self._adds[:1], *([right["time"]] if "time" in right else [])]

    def open(self, task: Task) -> None:
        self._waiting = [TimeBuffer(schema) for schema in self._schemas]
        self._log = JoinLog(self._schemas)
        self._watermark = BEGINNING
        self._closed = 0
        """The entries before this one can get no further partner from the right."""

    def process(self, port: int, batch: pl.DataFrame) -> Iterable[Output]:
        batch = yield from in_time(batch)
        if port == RIGHT:
            batch = with_keys(batch, self.right_on)
        self._waiting[port].add(attach(batch, pl.Series(STATUS, np.full(batch.height, NEW, np.int8))))

    def advance(self, watermark: int) -> Iterable[Output]:
        self._watermark = watermark
        if any(waiting.earliest < watermark for waiting in self._waiting):
            first = len(self._log)
            self._log.append([waiting.release(watermark) for waiting in self._waiting])
            yield from self._pair(first)
        yield from self._settle(watermark)
        if len(self._log) > 2 * self._most_needed():
            rows = [self._log.held(side, self._needed(side)) for side in (LEFT, RIGHT)]
            self._log, self._closed = JoinLog(self._schemas), 0
            self._log.append(rows)

    def snapshot(self) -> Tables:
        return {
            name: stack([self._log.held(side, self._needed(side)), self._waiting[side].snapshot()])
            for side, name in enumerate(SIDES)
        }

    def restore(self, tables: Tables) -> None:
        for waiting, name in zip(self._waiting, SIDES, strict=True):
            waiting.restore(tables[name])

    def _pair(self, first: int) -> Iterator[Output]:
        """The results of the log's entries from `first` on."""
        times, sides = self._log.times[first:], self._log.entries["side"][first:]
        earliest = np.where(sides == LEFT, self._earliest(LEFT, times), self._earliest(RIGHT, times))
        for left, right, entry in self._log.pairs(first, earliest, self._pairs_at_once()):
            if len(left):
                yield self._joined(left, right)
            if entry < len(self._log):
                yield from self._settle(int(self._log.times[entry]))

    def _pairs_at_once(self) -> int:
        return PIECE_ROWS

    def _joined(self, left_entries: Array, right_entries: Array) -> pl.DataFrame:
        left, right = self._log.take(LEFT, left_entries), self._log.take(RIGHT, right_entries)
        return pl.DataFrame([*self._pairing.columns(left, right), left[TIME], pair_order(left[ORDER], right[ORDER])])

    def _settle(self, time: int) -> Iterator[Output]:
        """Every row before `time` has been paired with those before it."""
        settled = self._reach(RIGHT, time)
        first, self._closed = self._closed, max(self._closed, int(self._log.times.searchsorted(settled)))
        if self.how == "left":
            closed = self._log.entries[first : self._closed]
            alone = first + np.flatnonzero((closed["side"] == LEFT) & (closed["status"] != MATCHED))
            if len(alone):
                yield self._joined(alone, np.full(len(alone), -1))
        yield Settled(settled)

    def _reach(self, side: int, time: int) -> int:
        """No row of `side` from `time` on pairs with one before this."""
        return END if time == END else max(BEGINNING, min(time, int(self._earliest(side, time))))

    def _first_needed(self, side: int) -> int:
        return int(self._log.times.searchsorted(self._reach(1 - side, self._watermark)))

    def _needed(self, side: int) -> Array:
        """The side's entries that can still get a partner."""
        first = self._first_needed(side)
        return first + np.flatnonzero(self._log.entries["side"][first:] == side)

    def _most_needed(self) -> int:
        """A bound on their number that takes no pass over the log."""
        return sum(self._log.count_from(side, self._first_needed(side)) for side in (LEFT, RIGHT))


@dataclass
class IntervalJoin(TimeJoin):
    before: int
    after: int

    def _earliest(self, side: int, time: Numbers) -> Numbers:
        return time - (self.before if side == LEFT else self.after)


@dataclass
class WindowJoin(TimeJoin):
    """A pair appears once for each window that holds both of its rows."""

    window: Grid

    _adds = ("window_start", "window_end")

    def _earliest(self, side: int, time: Numbers) -> Numbers:
        return self.window.start(self.window.first(time))

    def _pairs_at_once(self) -> int:
        return 1 + PIECE_ROWS * self.window.every // max(self.window.size, self.window.every)

    def _joined(self, left_entries: Array, right_entries: Array) -> pl.DataFrame:
        # Entries are in time order, so the earlier row's windows that reach the later one are those they share.
        times = self._log.times
        pairs, windows = self.window.spread(times[np.minimum(left_entries, right_entries)])
        shared = windows >= self.window.first(times[np.maximum(left_entries, right_entries)])[pairs]
        pairs, windows = pairs[shared], windows[shared]
        rows = super()._joined(left_entries[pairs], right_entries[pairs])
        order = pair_order(rows[ORDER], pl.Series(windows))
        return rows.drop(TIME, ORDER).hstack([*self.window.bounds(windows), rows[TIME], order])


@dataclass
class AsofJoin(TimeJoin):
    """Each left row with the last right row of its key. Only that one row is kept for a key."""

    tolerance: int

    def _earliest(self, side: int, time: Numbers) -> Numbers:
        return time - self.tolerance if side == LEFT else time

    def ties(self) -> Sequence[str] | None:
        return None

    def _pair(self, first: int) -> Iterator[Output]:
        entries, times = self._log.entries, self._log.times
        left = first + np.flatnonzero(entries["side"][first:] == LEFT)
        right = entries["partner"][left]
        found = (right >= 0) & (times[right] >= self._earliest(LEFT, times[left]))
        left, right = (left, np.where(found, right, -1)) if self.how == "left" else (left[found], right[found])
        if len(left):
            ours, theirs = self._log.take(LEFT, left), self._log.take(RIGHT, right)
            yield pl.DataFrame([*self._pairing.columns(ours, theirs), ours[TIME], ours[ORDER]])

    def _settle(self, time: int) -> Iterator[Output]:
        yield Settled(time)

    def _needed(self, side: int) -> Array:
        latest = self._log.latest_right
        return np.sort(latest[latest >= self._first_needed(RIGHT)]) if side == RIGHT else latest[:0]

    def _most_needed(self) -> int:
        return min(self._log.count_from(RIGHT, self._first_needed(RIGHT)), self._log.right_keys)
