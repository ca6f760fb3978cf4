"""Joins in which a row pairs with all of its key's rows on the other side, as far back as a bound."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from wakeline.columns import KEY, ORDER, TIME, only
from wakeline.contracts.operator import Output, Settled, Task
from wakeline.kernel import Array, borrowing, borrowing_inlined, view
from wakeline.operators.joins.pairs import LEFT, PIECE_ROWS, RIGHT, SIDES, pair_order
from wakeline.operators.joins.timed import TimeJoin
from wakeline.operators.windows.grid import Grid, Numbers
from wakeline.state.lists import Lists, drop, items_of, push
from wakeline.units import BEGINNING, END

_PAIRS = 2


@dataclass
class BoundedJoin(TimeJoin):
    """Each side has a list for each key, in time order, of the rows that can still get a partner.

    A list's timer is the time of its `oldest` row.
    """

    @abstractmethod
    def _earliest(self, side: int, time: Numbers) -> Numbers:
        """The time of the earliest row that a row of `side` at `time` can pair with. It never falls as time rises."""

    def open(self, task: Task) -> None:
        super().open(task)
        self._lists = [
            task.declare(
                name,
                Lists(
                    {"time": "i8", "matched": "?", "row": held},
                    scratch={"oldest": "i8"},
                    initial={"oldest": BEGINNING},
                    timer="oldest",
                    forget_empty=True,
                ),
            )
            for name, held in zip(SIDES, self._held, strict=True)
        ]

    def _pair(self, sides: Sequence[pl.DataFrame]) -> Iterator[Output]:
        slots = [lists.slots(rows[KEY]) for lists, rows in zip(self._lists, sides, strict=True)]
        both = []
        for side, (rows, lists) in enumerate(zip(sides, self._lists, strict=True)):
            lists.reserve(rows.height)
            lists.schedule(slots[side])
            times, store = view(rows[TIME]), lists.stores["row"]
            earliest, first = np.array(self._earliest(side, times)), store.add(only(rows, store.schema.names()))
            other_slots = self._lists[1 - side].find(rows[KEY])
            both.append(_Side(lists.rows, lists.items, lists.used, times, earliest, slots[side], other_slots, first))
        done = np.zeros(3, np.int64)
        while done[LEFT] + done[RIGHT] < sides[LEFT].height + sides[RIGHT].height:
            found = np.empty((2, 2, self._pairs_at_once()), np.int64)
            if count := _find_pairs(both[LEFT], both[RIGHT], done, found):
                yield self._joined(*found[:, :, :count])

    def _pairs_at_once(self) -> int:
        return PIECE_ROWS

    def _joined(self, left: Array, right: Array) -> pl.DataFrame:
        """For each side: the rows' times, and their numbers."""
        ours, theirs = self._lists[LEFT].stores["row"].take(left[1]), self._lists[RIGHT].stores["row"].take(right[1])
        stamps = pl.Series(TIME, left[0]), pair_order(ours[ORDER], theirs[ORDER])
        return pl.DataFrame([*self._pairing.columns(ours, theirs), *stamps])

    def _settle(self, time: int) -> Iterator[Output]:
        for side, lists in enumerate(self._lists):
            before = END if self._is_spent(1 - side) else self._reach(1 - side, time)
            for slots in lists.in_pieces(lists.due(before - 1)):
                alone = np.empty((2, lists.rows["count"][slots].sum()), np.int64)
                count = _drop_before(lists.rows, lists.items, slots, before, alone)
                if count and side == LEFT and self.how == "left":
                    yield self._joined(alone[:, :count], np.full((2, count), -1))
        yield Settled(time if self._is_spent(RIGHT) else self._reach(RIGHT, time))

    def _reach(self, side: int, time: int) -> int:
        """No row of `side` from `time` on pairs with one before this."""
        return END if time == END else max(BEGINNING, min(time, int(self._earliest(side, time))))


@dataclass
class IntervalJoin(BoundedJoin):
    before: int
    after: int

    def _earliest(self, side: int, time: Numbers) -> Numbers:
        return time - (self.before if side == LEFT else self.after)


@dataclass
class WindowJoin(BoundedJoin):
    """A pair appears once for each window that holds both of its rows."""

    window: Grid

    _adds = ("window_start", "window_end")

    def _earliest(self, side: int, time: Numbers) -> Numbers:
        return self.window.start(self.window.first(time))

    def _pairs_at_once(self) -> int:
        return 1 + PIECE_ROWS * self.window.every // max(self.window.size, self.window.every)

    def _joined(self, left: Array, right: Array) -> pl.DataFrame:
        # The earlier row's windows that reach the later one are those that they share.
        pairs, windows = self.window.spread(np.minimum(left[0], right[0]))
        shared = windows >= self.window.first(np.maximum(left[0], right[0]))[pairs]
        pairs, windows = pairs[shared], windows[shared]
        rows = super()._joined(left.take(pairs, axis=1), right.take(pairs, axis=1))
        order = pair_order(rows[ORDER], pl.Series(windows))
        return rows.drop(TIME, ORDER).hstack([*self.window.bounds(windows), rows[TIME], order])


class _Side(NamedTuple):
    """One side's lists, and its new rows."""

    records: Array
    items: Array
    used: Array
    times: Array
    earliest: Array
    slots: Array
    other_slots: Array
    """Each row's key among the other side's records, or -1."""
    first: int
    """The number of the first new row."""


@borrowing
def _find_pairs(left: _Side, right: _Side, done: Array, found: Array) -> int:
    """Take both sides' new rows in time order until `found` is full, and give the number of pairs in it.

    `done` counts the left rows that are done, the right ones, and the pairs of the row that comes next.
    """
    count = 0
    while count < found.shape[2]:
        a, b = done[LEFT], done[RIGHT]
        if a < len(left.times) and (b == len(right.times) or left.times[a] < right.times[b]):
            count = _pair_row(left, right, LEFT, done, found, count)
        elif b < len(right.times):
            count = _pair_row(right, left, RIGHT, done, found, count)
        else:
            break
    return count


@borrowing_inlined
def _pair_row(own: _Side, other: _Side, side: int, done: Array, found: Array, count: int) -> int:
    """Pair a row with the other side's, newest first. Unless `found` fills up first, add it to its own list."""
    row, matched = done[side], done[_PAIRS] > 0
    if own.other_slots[row] >= 0:
        partners = items_of(other.records[own.other_slots[row]], other.items)
        at = len(partners) - 1 - done[_PAIRS]
        while at >= 0 and partners[np.uint64(at)].time >= own.earliest[row]:
            if count == found.shape[2]:
                done[_PAIRS] = len(partners) - 1 - at
                return count
            partner, place = partners[np.uint64(at)], np.uint64(count)
            found[side, 0, place], found[side, 1, place] = own.times[row], own.first + row
            found[1 - side, 0, place], found[1 - side, 1, place] = partner.time, partner.row
            matched = partner.matched = True
            count, at = count + 1, at - 1
    record = own.records[own.slots[row]]
    item = push(record, own.items, own.used)
    item.time, item.matched, item.row = own.times[row], matched, own.first + row
    record.oldest, done[side], done[_PAIRS] = min(record.oldest, item.time), row + 1, 0
    return count


@borrowing
def _drop_before(records: Array, items: Array, slots: Array, before: int, alone: Array) -> int:
    """Gives how many of the dropped rows never had a partner. Their times and numbers are put in `alone`."""
    count = 0
    for slot in slots:
        record, old = records[slot], 0
        rows = items_of(record, items)
        while old < len(rows) and rows[old].time < before:
            alone[0, count], alone[1, count] = rows[old].time, rows[old].row
            count, old = count + (not rows[old].matched), old + 1
        record.oldest = rows[old].time if old < len(rows) else END
        drop(record, old)
    return count
