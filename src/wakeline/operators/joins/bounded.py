"""Joins in which a row pairs with all of its key's rows on the other side, as far back as a bound."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from wakeline.columns import KEY, ORDER, TIME, only
from wakeline.contracts.operator import Output, Settled, Task
from wakeline.kernel import Array, borrowing, view
from wakeline.operators.joins.pairs import LEFT, PIECE_ROWS, RIGHT, SIDES, pair_order
from wakeline.operators.joins.timed import TimeJoin
from wakeline.operators.windows.grid import Grid, Numbers
from wakeline.state.lists import Lists, drop, items_of
from wakeline.units import BEGINNING, END


@dataclass
class BoundedJoin(TimeJoin):
    """Each side has a list for each key, in time order, of the rows that can still get a partner.

    A row's partners are a range of the other side's list. Neither end of that range ever moves back, so the list's
    record remembers them, as `low` and `high`. Its timer is the time of its `oldest` row.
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
                    scratch=dict.fromkeys(("low", "high", "oldest"), "i8"),
                    initial={"oldest": BEGINNING},
                    timer="oldest",
                    forget_empty=True,
                ),
            )
            for name, held in zip(SIDES, self._held, strict=True)
        ]

    def _pair(self, sides: Sequence[pl.DataFrame]) -> Iterator[Output]:
        places = [_hold(lists, rows) for lists, rows in zip(self._lists, sides, strict=True)]
        for side, rows in enumerate(sides):
            own, other, times = self._lists[side], self._lists[1 - side], view(rows[TIME])
            new = places[side], other.find(rows[KEY]), np.asarray(self._earliest(side, times)), times - side
            row = taken = 0
            while row < rows.height:
                found = np.empty((2, 2, self._pairs_at_once()), np.int64)
                count, row, taken = _find_pairs(own.items, other.rows, other.items, new, row, taken, found)
                if count:
                    yield self._joined(found[side, :, :count], found[1 - side, :, :count])

    def _pairs_at_once(self) -> int:
        return PIECE_ROWS

    def _joined(self, left: Array, right: Array) -> pl.DataFrame:
        """For each side: the rows' times, and their numbers."""
        ours, theirs = self._lists[LEFT].stores["row"].take(left[1]), self._lists[RIGHT].stores["row"].take(right[1])
        stamps = pl.Series(TIME, left[0]), pair_order(ours[ORDER], theirs[ORDER])
        return pl.DataFrame([*self._pairing.columns(ours, theirs), *stamps])

    def _settle(self, time: int) -> Iterator[Output]:
        for side, lists in enumerate(self._lists):
            before = self._reach(1 - side, time)
            for slots in lists.in_pieces(lists.due(before - 1)):
                alone = np.empty((2, lists.rows["count"][slots].sum()), np.int64)
                count = _drop_before(lists.rows, lists.items, slots, before, alone)
                if count and side == LEFT and self.how == "left":
                    yield self._joined(alone[:, :count], np.full((2, count), -1))
        yield Settled(self._reach(RIGHT, time))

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


def _hold(lists: Lists, rows: pl.DataFrame) -> Array:
    """Add rows to their keys' lists, and give their places."""
    places, touched = lists.extend(lists.slots(rows[KEY]))
    first = lists.stores["row"].add(only(rows, lists.stores["row"].schema.names()))
    _fill(lists.rows, lists.items, touched, places, view(rows[TIME]), first)
    lists.schedule(touched)
    return places


@borrowing
def _fill(records: Array, items: Array, touched: Array, places: Array, times: Array, first: int) -> None:
    for row in range(len(places)):
        item = items[np.uint64(places[row])]
        item.time, item.matched, item.row = times[row], False, first + row
    for slot in touched:
        records[slot].oldest = items[records[slot].first].time


@borrowing
def _find_pairs(
    own: Array,
    records: Array,
    others: Array,
    new: tuple[Array, Array, Array, Array],
    start: int,
    taken: int,
    found: Array,
) -> tuple[int, int, int]:
    """Pair new rows from `start` on, of whose partners so many are `taken`, until `found` is full.

    For each row, `new` has its place in `own`, its key's slot in `records`, and the first and last time of a partner.
    Gives the number of pairs, and the `start` and `taken` to go on from.
    """
    (places, slots, earliest, latest), count = new, np.uint64(0)
    for row in range(start, len(places)):
        if slots[row] < 0:
            continue
        item, record = own[np.uint64(places[row])], records[np.uint64(slots[row])]
        partners = items_of(record, others)
        while record.high < len(partners) and partners[np.uint64(record.high)].time <= latest[row]:
            record.high += 1
        while record.low < record.high and partners[np.uint64(record.low)].time < earliest[row]:
            record.low += 1
        for at in range(record.low + taken, record.high):
            if count == found.shape[2]:
                return np.int64(count), row, at - record.low  # type: ignore[return-value]
            partner = partners[np.uint64(at)]
            found[0, 0, count], found[0, 1, count] = item.time, item.row
            found[1, 0, count], found[1, 1, count] = partner.time, partner.row
            item.matched = partner.matched = True
            count += np.uint64(1)
        taken = 0
    return np.int64(count), len(places), 0  # type: ignore[return-value]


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
        record.low, record.high = max(record.low - old, 0), max(record.high - old, 0)
        drop(record, old)
    return count
