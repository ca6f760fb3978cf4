"""Both sides' rows in one time order, each linked to the rows of its key that came before it."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from wakeline.columns import KEY, TIME, attach
from wakeline.kernel import Array, kernel, view
from wakeline.operators.joins.pairs import LEFT, RIGHT
from wakeline.state.rows import RowStore
from wakeline.state.table import StateTable

STATUS = "wl:status"
"""Int8. A row is NEW until it has been paired with the rows before it, and then SEEN or MATCHED."""
NEW, SEEN, MATCHED = 0, 1, 2

_ENTRY = np.dtype(
    [
        ("row", np.int32),  # Its number among the rows of its side.
        ("previous", np.int32),  # The last entry before it with its key, on its own side, or -1.
        ("partner", np.int32),  # The same, on the other side.
        ("side", np.int8),
        ("status", np.int8),
    ],
    align=True,
)


class JoinLog:
    """A row finds its partners by walking back along its key's links, so the work follows the matches.

    At equal times, the right side's rows come first.
    """

    def __init__(self, schemas: Sequence[pl.Schema]) -> None:
        self._rows = [RowStore(schema) for schema in schemas]
        self._latest = StateTable({"left": np.int32, "right": np.int32}, left=-1, right=-1)
        self._entries, self._times, self._count = np.empty(0, _ENTRY), np.empty(0, np.int64), 0
        self.right_keys = 0
        """How many keys have a row on the right side."""

    def __len__(self) -> int:
        return self._count

    @property
    def entries(self) -> Array:
        return self._entries[: self._count]

    @property
    def times(self) -> Array:
        return self._times[: self._count]

    @property
    def latest_right(self) -> Array:
        """For each key, its last entry from the right side, or -1."""
        return self._latest.rows["right"]

    def count_from(self, side: int, first: int) -> int:
        """How many of the entries from `first` on are from one side."""
        if first == self._count:
            return 0
        entry = self._entries[first]
        return len(self._rows[side]) - int(entry["row"] if entry["side"] == side else first - entry["row"])

    def append(self, sides: Sequence[pl.DataFrame]) -> None:
        """Each side's rows are in time order, and none is before a row that is already here."""
        first, self._count = self._count, self._count + sum(rows.height for rows in sides)
        if self._count > len(self._times):
            room = self._count + first
            entries, times = np.empty(room, _ENTRY), np.empty(room, np.int64)
            entries[:first], times[:first] = self._entries[:first], self._times[:first]
            self._entries, self._times = entries, times
        left, right = (
            (view(rows[TIME]), view(rows[STATUS]), self._latest.slots(rows[KEY]), store.add(rows) if len(rows) else 0)
            for rows, store in zip(sides, self._rows, strict=True)
        )
        self.right_keys += _link(self._entries, self._times, first, self._latest.rows, left, right)

    def take(self, side: int, entries: Array) -> pl.DataFrame:
        """The rows of these entries, which are all from one side. -1 gives a row of nulls."""
        return self._rows[side].take(np.where(entries < 0, -1, self.entries["row"][entries]))

    def held(self, side: int, entries: Array) -> pl.DataFrame:
        """Those rows with their present status, as `append` takes them."""
        return attach(self.take(side, entries), pl.Series(STATUS, self.entries["status"][entries]))

    def pairs(self, first: int, earliest: Array, most: int) -> Iterator[tuple[Array, Array, int]]:
        """Pair each new entry from `first` on with the other side's, back to its time in `earliest`.

        Gives the left and right entries of at most `most` pairs at a time, and the entry that is being paired.
        """
        entry, partner = first, -1
        while entry < self._count:
            found = np.empty((2, most), np.int32)
            count, entry, partner = _walk(self.entries, self.times, first, earliest, entry, partner, found)
            yield found[LEFT, :count], found[RIGHT, :count], entry


@kernel
def _link(entries: Array, times: Array, first: int, latest: Array, left: tuple, right: tuple) -> int:
    """Merge the two sides into entries. Gives how many keys got their first row on the right."""
    left_times, left_status, left_slots, left_first = left
    right_times, right_status, right_slots, right_first = right
    a = b = new_keys = 0
    for at in range(first, first + len(left_times) + len(right_times)):
        entry = entries[at]
        if b == len(right_times) or (a < len(left_times) and left_times[a] < right_times[b]):
            key = latest[left_slots[a]]
            times[at], entry.row, entry.side, entry.status = left_times[a], left_first + a, LEFT, left_status[a]
            entry.previous, entry.partner, key.left = key.left, key.right, at
            a += 1
        else:
            key = latest[right_slots[b]]
            times[at], entry.row, entry.side, entry.status = right_times[b], right_first + b, RIGHT, right_status[b]
            entry.previous, entry.partner, key.right = key.right, key.left, at
            new_keys += entry.previous < 0
            b += 1
    return new_keys


@kernel
def _walk(
    entries: Array, times: Array, first: int, earliest: Array, start: int, partner: int, found: Array
) -> tuple[int, int, int]:
    """Fill `found`, resuming at `start` and its `partner`. Gives the count, and where to resume."""
    count = 0
    for at in range(start, len(entries)):
        entry = entries[at]
        if entry.status == NEW:
            entry.status, partner = SEEN, entry.partner
        while partner >= 0 and times[partner] >= earliest[at - first]:
            if count == found.shape[1]:
                return count, at, partner
            found[entry.side, count], found[1 - entry.side, count] = at, partner
            entry.status = entries[partner].status = MATCHED
            partner = entries[partner].previous
            count += 1
        partner = -1
    return count, len(entries), -1
