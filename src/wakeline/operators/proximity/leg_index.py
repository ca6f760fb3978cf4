"""Holding legs for as long as a later one may overlap them."""

from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from wakeline.columns import KEY, contiguous
from wakeline.kernel import Array, borrowing, kernel, prefetch, view
from wakeline.operators.proximity.grid import (
    CUBE,
    ENTRY,
    MOST_CUBES_PER_LEG,
    PAIRS_AT_ONCE,
    file_legs,
    grid_for,
    move_cubes,
)
from wakeline.operators.proximity.records import LEG, joined
from wakeline.state.rows import RowStore
from wakeline.units import BEGINNING

_SMALLEST_RING = 1024
_GROUPS = 1024
_LEGS, _CUBES, _ENTRIES = range(3)


class LegIndex:
    """The legs that a later one may still overlap, each with a row of labels.

    Legs and entries are counted for ever, and kept in rings in which the new overwrite those that are past use.
    """

    def __init__(self, within: float, two_fleets: bool, labels: pl.Schema) -> None:
        self._grid, self._two_fleets = grid_for(within), two_fleets
        self._labels, self._first_label = RowStore(labels), 0
        self.legs: Array = np.empty(0, LEG)
        self._oldest = self._count = 0
        self._horizon = BEGINNING
        self._lengthen(_SMALLEST_RING)

    def _lengthen(self, length: int) -> None:
        """Move the legs to a longer ring. That changes their places, so they are filed anew."""
        legs, self.legs = self.legs.take(self._places()), np.empty(length, LEG)
        self.legs.put(self._places(), legs)
        self._cubes: Array = np.zeros(_SMALLEST_RING, CUBE)
        self._entries: Array = np.empty(4 * length, ENTRY)
        self._pairs: Array = np.empty((PAIRS_AT_ONCE + length, 2), np.uint32)
        self._counts: Array = np.array([self._oldest, 0, 0], np.int64)
        """Of the legs filed, the cubes named and the entries made."""
        self._oldest_entry: int = 0
        self._latest: int = BEGINNING
        self._marks: deque[tuple[int, int, int]] = deque()
        """The latest time of the legs up to a count, that count, and the count of their entries."""
        list(self._file_new(search=False))

    def add(self, batches: Sequence[Array], labels: pl.DataFrame, search: bool = True) -> Iterator[Array]:
        """Gives the new pairs, as places in `legs`, roughly in time order. Each array is overwritten by the next."""
        if (held := self._count - self._oldest + labels.height) > len(self.legs):
            self._lengthen(1 << held.bit_length())
        # Taking a few regions at a time keeps their lists in the processor's cache.
        by_time = np.concatenate([legs["until"] for legs in batches]).argsort(kind="stable")
        order, places = _by_region(by_time, view(labels[KEY]), self._count, len(self.legs))
        for legs in batches:
            _write(self.legs, places, legs)
            places = places[len(legs) :]
        self._labels.add(contiguous(labels)[order])
        self._count += labels.height
        return self._file_new(search)

    def labels(self, places: Array) -> pl.DataFrame:
        """The rows that came with the legs at these places in the ring."""
        ages = (places.astype(np.int64) - self._oldest) & (len(self.legs) - 1)
        return self._labels.take(ages + (self._oldest - self._first_label))

    def release(self, horizon: int) -> None:
        """No leg to come covers a time before `horizon`."""
        self._horizon = horizon
        while self._marks and self._marks[0][0] < horizon:
            _, self._oldest, self._oldest_entry = self._marks.popleft()
        if self._oldest - self._first_label > 3 * (self._count - self._oldest) + _SMALLEST_RING:
            self._labels.restore(self.labels(self._places()))
            self._first_label = self._oldest

    def needed(self) -> Array:
        """The places of the legs that a later one may overlap."""
        places = self._places()
        return places[self.legs["until"][places] >= self._horizon]

    def _places(self) -> Array:
        return np.arange(self._oldest, self._count) & (len(self.legs) - 1)

    def _file_new(self, search: bool) -> Iterator[Array]:
        counts, levels = self._counts, (self._grid.finest, self._grid.region)
        while counts[_LEGS] < self._count:
            limits = (self._count, len(self._cubes) // 2, self._oldest_entry + len(self._entries) - MOST_CUBES_PER_LEG)
            if counts[_CUBES] >= limits[_CUBES]:
                self._sweep_cubes()
            elif counts[_ENTRIES] >= limits[_ENTRIES]:
                # With each entry in both halves, it is at its place in the longer ring.
                self._entries = joined([self._entries] * 2)
            else:
                found, latest = file_legs(
                    self.legs, counts, limits, self._cubes, self._entries, levels, search, self._two_fleets, self._pairs
                )
                self._latest = max(self._latest, latest)
                yield self._pairs[:found]
        self._marks.append((self._latest, self._count, int(counts[_ENTRIES])))

    def _sweep_cubes(self) -> None:
        old, latest = self._cubes, self._cubes["latest"]
        in_use = np.count_nonzero((old["name"] != 0) & (np.maximum(latest[:, 0], latest[:, 1]) >= self._horizon))
        self._cubes = np.zeros(1 << int(4 * in_use + _SMALLEST_RING).bit_length(), CUBE)
        self._counts[_CUBES] = in_use
        move_cubes(old, self._horizon, self._cubes)


@kernel
def _by_region(rows: Array, keys: Array, count: int, ring: int) -> tuple[Array, Array]:
    """A stable counting sort on the low bits of the keys. Gives the rows in order, and each one's place in the ring."""
    starts, order, places = (
        np.zeros(_GROUPS + 1, np.int64),
        np.empty(len(rows), np.uint32),
        np.empty(len(rows), np.uint32),
    )
    for key in keys:
        starts[np.uint64((key & (_GROUPS - 1)) + 1)] += 1
    for group in range(_GROUPS):
        starts[group + 1] += starts[group]
    for row in rows:
        own = np.uint64(keys[np.uint64(row)] & (_GROUPS - 1))
        order[np.uint64(starts[own])], places[np.uint64(row)] = row, (count + starts[own]) & (ring - 1)
        starts[own] += 1
    return order, places


@borrowing
def _write(ring: Array, places: Array, legs: Array) -> None:
    for row in range(len(legs)):
        prefetch(ring, places[min(row + 16, len(legs) - 1)] + 1)
        ring[places[row]] = legs[row]
