"""Which boxes of one set meet which of another: a plane sweep along x, in strips of y."""

from collections.abc import Iterator
from itertools import pairwise
from math import isqrt
from typing import Any, NamedTuple

import numpy as np

from wakeline.kernel import Array, borrowing, borrowing_inlined, kernel

HOME_X, HOME_Y = 1, 2
"""A box is copied to each cell that it covers. These flags mark the copies in its first column and first row.

Two boxes are paired only where their overlap starts, which is in the first column of the one that starts further
along x, and likewise for y. So each pair is found once, with no search for repeats.
"""

_ENTRY = np.dtype([*((name, np.float64) for name in ("x1", "y1", "x2", "y2")), ("box", np.int32), ("home", np.int32)])
_SAMPLE = 2048
_MOST_COPIES = 1 << 19


class Boxes(NamedTuple):
    """Read-only arrays. Only boxes of one `group` (Int64) can meet, and `home` (UInt8) holds their flags."""

    x1: Array
    y1: Array
    x2: Array
    y2: Array
    home: Array
    group: Array


class Strips:
    """Boxes laid out for sweeping. The strips follow the data, so that crowds and outliers do no harm."""

    def __init__(self, boxes: Boxes) -> None:
        self._groups = np.unique(boxes.group) if np.ptp(boxes.group) else boxes.group[:1]
        self._edges = _strip_edges(boxes, isqrt(len(boxes.x1) // len(self._groups)))
        self._entries, self._bounds = self._lay(boxes, np.argsort(boxes.x1), *self._place(boxes))
        self._longest = int(np.diff(self._bounds).max())

    def meet(self, boxes: Boxes, strict: bool, most: int) -> Iterator[tuple[Array, Array]]:
        """The numbers of the boxes here and of those in `boxes` that meet, at most `most` pairs at a time."""
        first, spans = self._place(boxes)
        order = np.argsort(boxes.x1)
        cuts = [0, len(order)]
        # Tall boxes have many copies each, so they are laid out a few at a time.
        if spans.sum() > _MOST_COPIES:
            copies = np.cumsum(spans[order])
            cuts[1:1] = copies.searchsorted(np.arange(_MOST_COPIES, copies[-1], _MOST_COPIES))
        for start, end in pairwise(cuts):
            entries, bounds = self._lay(boxes, order[start:end], first, spans)
            found = np.empty((2, most + max(self._longest, end - start)), np.uint32)
            cursor = np.zeros(3, np.int64)
            while count := _sweep(self._entries, self._bounds, entries, bounds, strict, most, cursor, found):
                for at in range(0, count, most):
                    ours, theirs = found[:, at : min(count, at + most)].copy()
                    yield ours, theirs

    def _place(self, boxes: Boxes) -> tuple[Array, Array]:
        """Each box's first strip, and how many it spans: none if its group is not here."""
        first = _count_up_to(self._edges, boxes.y1).view(np.int32)
        spans = _count_up_to(self._edges, boxes.y2).view(np.int32) - first + 1
        groups = self._groups[:-1].searchsorted(boxes.group).astype(np.int32)
        return first + groups * (len(self._edges) + 1), spans * (self._groups[groups] == boxes.group)

    def _lay(self, boxes: Boxes, order: Array, first: Array, spans: Array) -> tuple[Array, Array]:
        bounds = _strip_bounds(order, first, spans, len(self._groups) * (len(self._edges) + 1))
        entries = np.empty(bounds[-1], _ENTRY)
        _copy_to_strips(boxes, order, first, spans, bounds.copy(), entries)
        return entries, bounds


def _strip_edges(boxes: Boxes, strips: int) -> Array:
    """Edges that share the boxes out evenly, and few enough that a box is in two strips at most on average."""
    stride = len(boxes.y1) // _SAMPLE + 1
    lows, highs = np.sort(boxes.y1[::stride]), np.sort(boxes.y2[::stride])
    while True:
        edges = np.unique(lows[np.arange(1, strips) * len(lows) // strips])
        crossings = lows.searchsorted(edges) - highs.searchsorted(edges)
        if crossings.sum() <= len(lows):
            return edges
        strips //= 2


@kernel
def _count_up_to(marks: Array, values: Array) -> Array:
    """For each value, how many of the sorted marks are at most it. The searches take each step together, for speed."""
    counts, size = np.zeros(len(values), np.uint32), len(marks)
    while size:
        half = np.uint32(max(1, size >> 1))
        for at in range(len(values)):
            counts[at] += half * np.uint32(marks[np.uint32(counts[at] + half - 1)] <= values[at])
        size -= half
    return counts


@kernel
def _strip_bounds(order: Array, first: Array, spans: Array, strips: int) -> Array:
    bounds = np.zeros(strips + 1, np.int64)
    for box in order:
        bounds[first[box]] += 1
        bounds[first[box] + spans[box]] -= 1
    inside = total = 0
    for strip in range(strips + 1):
        inside += bounds[strip]
        bounds[strip] = total
        total += inside
    return bounds


@borrowing
def _copy_to_strips(boxes: Boxes, order: Array, first: Array, spans: Array, ends: Array, entries: Array) -> None:
    for box in order:
        home = boxes.home[box]
        for strip in range(first[box], first[box] + spans[box]):
            entry = entries[ends[strip]]
            entry.x1, entry.y1, entry.x2, entry.y2 = boxes.x1[box], boxes.y1[box], boxes.x2[box], boxes.y2[box]
            entry.box, entry.home = box, home if strip == first[box] else home & HOME_X
            ends[strip] += 1


@borrowing_inlined
def _scan(box: Any, others: Any, start: int, end: int, strict: bool, ours: Array, theirs: Array, count: int) -> int:
    """Pair a box with the others that start within its width."""
    for at in range(start, end):
        other = others[np.uint64(at)]
        if other.x1 > box.x2:
            break
        if strict:
            meets = (other.x1 < box.x2) & (box.x1 < other.x2) & (other.y1 < box.y2) & (box.y1 < other.y2)
        else:
            meets = (other.y1 <= box.y2) & (box.y1 <= other.y2)
        home = other.home & HOME_X | (other.home if other.y1 >= box.y1 else box.home) & HOME_Y
        ours[np.uint64(count)], theirs[np.uint64(count)] = box.box, other.box
        count += meets & (home == HOME_X | HOME_Y)
    return count


@borrowing
def _sweep(
    ours: Array, our_ends: Array, theirs: Array, their_ends: Array, strict: bool, most: int, cursor: Array, found: Array
) -> int:
    """Go on from `cursor` until there are `most` pairs or more in `found`, and give their number."""
    count, our_boxes, their_boxes = 0, found[0], found[1]
    for strip in range(cursor[0], len(our_ends) - 1):
        a, a_end = max(cursor[1], our_ends[strip]), our_ends[strip + 1]
        b, b_end = max(cursor[2], their_ends[strip]), their_ends[strip + 1]
        while a < a_end and b < b_end:
            if count >= most:
                cursor[0], cursor[1], cursor[2] = strip, a, b
                return count
            if ours[a].x1 <= theirs[b].x1:
                count = _scan(ours[a], theirs, b, b_end, strict, our_boxes, their_boxes, count)
                a += 1
            else:
                count = _scan(theirs[b], ours, a, a_end, strict, their_boxes, our_boxes, count)
                b += 1
    cursor[0] = len(our_ends)
    return count
