"""When segments are in shapes.

Most segments come near no outline, and `screen` finds that out from the index's masks alone. `trace` then marks every
contact of the others with an edge, and sweeps along the marks, counting how many of a shape's parts it is in.
"""

from typing import Any, NamedTuple

import numpy as np

from wakeline.geometry.borrowing import inlined, kernel
from wakeline.geometry.cells import (
    DEGREE_SHIFT,
    ROOT_SHIFT,
    lowest_bit,
    rank,
    shares_within,
    tiles_between,
    tiles_on,
    to_grid,
)
from wakeline.geometry.edges import Line, boxes_meet, contact
from wakeline.geometry.geodesy import lon_step
from wakeline.geometry.margins import margin_contact, pieces_of
from wakeline.geometry.zone_index import ZoneIndex, degree_cell, edge_at, parts_at
from wakeline.kernel import Array

SPAN = np.dtype([("row", "i4"), ("shape", "i4"), ("first", "f8"), ("last", "f8"), ("turn", "i4")], align=True)
"""From share `first` to share `last` a segment is in a shape. `last` is 1 only if its fix is. For a line, `turn` is
the number of crossings to its left, less those to its right."""

# What `screen` says of a segment.
CLEAR = 0
NEAR = 1
WANTED = 2
"""Give all its spans, even if it meets no outline."""

_BLOCK = 2048
_WHOLE = 1 << 53
_DEEPEST_STACK = 10 * 64
_MARGIN_SOURCES = 1 << 32
_SHAPE, _SHARE, _STEP, _SOURCE, _TURN = range(5)


class Segments(NamedTuple):
    time0: Array
    lon0: Array
    lat0: Array
    time: Array
    lon: Array
    lat: Array


def screen(index: ZoneIndex, segments: Segments, verdicts: Array) -> None:
    """Raise to NEAR the segments whose box shares a tile with an outline."""
    _screen(index, segments, verdicts, np.empty((4, _BLOCK), np.int32), *np.empty((2, _BLOCK), np.uint32))


@kernel
def _screen(index: ZoneIndex, segments: Segments, verdicts: Array, boxes: Array, rows: Array, cells: Array) -> None:
    """A block of rows goes down the tree together. No branch then depends on a row, and their cache misses overlap."""
    for start in range(0, len(verdicts), _BLOCK):
        lon0, lat0, lon, lat = segments.lon0[start:], segments.lat0[start:], segments.lon[start:], segments.lat[start:]
        block, count = verdicts[start : start + _BLOCK], np.uint64(0)
        for row in range(np.uint64(len(block))):
            boxes[0, row], boxes[2, row] = to_grid(min(lon0[row], lon[row])), to_grid(max(lon0[row], lon[row]))
            boxes[1, row], boxes[3, row] = to_grid(min(lat0[row], lat[row])), to_grid(max(lat0[row], lat[row]))
        for row in range(np.uint64(len(block))):
            west, south, east, north = boxes[0, row], boxes[1, row], boxes[2, row], boxes[3, row]
            whole, cell = ((west ^ east) | (south ^ north)) >> DEGREE_SHIFT == 0, degree_cell(index, west, south)
            block[row] |= not whole
            rows[count], cells[count] = row, cell
            count += np.uint64(whole & (cell != len(index.cells) - 1))
        shift = DEGREE_SHIFT - 3
        while count:
            left, count = count, np.uint64(0)
            for at in range(left):
                row, cell = rows[at], index.cells[cells[at]]
                west, south = (boxes[0, row] >> shift) & 7, (boxes[1, row] >> shift) & 7
                east, north = (boxes[2, row] >> shift) & 7, (boxes[3, row] >> shift) & 7
                under = tiles_between(west, south, east, north)
                near = under & cell.tiles != 0
                deeper = near & (under & (under - 1) == 0) & (cell.child != 0)
                block[row] |= near ^ deeper
                rows[count], cells[count] = row, cell.child + rank(cell.tiles, south << 3 | west)
                count += np.uint64(deeper)
            shift -= 3


def trace(
    index: ZoneIndex, margins: Array | None, segments: Segments, max_gap: int, rows: Array, verdicts: Array
) -> Array:
    """The spans of these rows: by row, and each shape's in order. Across a gap, only the fix itself counts.

    A row that is NEAR becomes WANTED if it meets an outline. If it does not, it gets no spans.
    """
    found, done, room, stack = [], 0, 256, np.empty((_DEEPEST_STACK, 4), np.int64)
    while True:
        spans, marks = np.empty(len(rows) - done + 4 * room, SPAN), np.empty((room, 5), np.int64)
        scratch = stack, np.empty(room, np.int64), marks
        reached, count = _trace(index, margins, segments, max_gap, rows, done, verdicts, scratch, spans)
        found.append(spans[:count])
        if reached == len(rows):
            return np.concatenate(found, dtype=SPAN) if len(found) > 1 else found[0]
        done, room = reached, 2 * room


@kernel
def _trace(
    index: ZoneIndex,
    margins: Any,
    segments: Segments,
    max_gap: int,
    rows: Array,
    start: int,
    verdicts: Array,
    scratch: tuple[Array, Array, Array],
    spans: Array,
) -> tuple[int, int]:
    """Stops at a row for which `marks` or `spans` lacks room. Gives the rows done and the spans written."""
    (stack, holders, marks), count = scratch, 0
    for at in range(start, len(rows)):
        row, written = np.uint64(rows[at]), count
        lon0, lat0, lon, lat = segments.lon0[row], segments.lat0[row], segments.lon[row], segments.lat[row]
        if segments.time[row] - segments.time0[row] > max_gap or (lon_step(lon0, lon) == 0.0 and lat0 == lat):
            lon0, lat0 = lon, lat
        # Over the antimeridian, a segment is two legs.
        legs, seam, cut, seam_lat = 1, 0.0, 1.0, 0.0
        if abs(lon - lon0) > 180.0:
            legs, seam = 2, 180.0 if lon0 > 0.0 else -180.0
            cut = min((seam - lon0) / lon_step(lon0, lon), 1.0) if lon_step(lon0, lon) else 0.5
            cut = cut if lon == -seam else min(cut, 1.0 - 1e-15)
            seam_lat, verdicts[row] = lat if lon == -seam else lat0 + cut * (lat - lat0), WANTED
        for number in range(legs):
            begin, end = (cut, 1.0) if number else (0.0, cut)
            head, tail = (-seam, seam_lat) if number else (lon0, lat0), (seam, seam_lat)
            leg = head + ((lon, lat) if number == legs - 1 else tail)
            marked = _mark_contacts(index, margins, leg, stack, marks)
            if not marked and verdicts[row] < WANTED:
                break
            verdicts[row] = WANTED
            held = parts_at(index, None, leg[0], leg[1], False, holders)
            if marked + held >= min(len(marks), len(spans) - count):
                return at, written
            for holder in range(held):
                marked = _mark(marks, marked, index.shapes[holders[holder]], 0.0, 1, -1 - holder, 0)
            sort_rows(marks, 0, marked)
            count = _sweep(marks, marked, rows[at], begin, end, spans, count)
    return len(rows), count


@inlined
def _mark_contacts(index: ZoneIndex, margins: Any, leg: Line, stack: Array, marks: Array) -> int:
    """Visit the cells along a leg. An edge that is in several of them is marked again, and `_sweep` allows for it."""
    x, y, marked, depth = to_grid(leg[0]), to_grid(leg[1]), 0, np.uint64(0)
    if margins is None and ((x ^ to_grid(leg[2])) | (y ^ to_grid(leg[3]))) >> DEGREE_SHIFT == 0:
        number, shift = np.int64(degree_cell(index, x, y)), DEGREE_SHIFT - 3
    else:
        number, shift = np.int64(0), ROOT_SHIFT
    x, y = x & (-8 << shift), y & (-8 << shift)
    while True:
        cell, passed = index.cells[np.uint64(number)], tiles_on(leg, x, y, shift)
        tiles = cell.tiles & passed
        if margins is not None:
            marked = _mark_margins(index, margins, cell, (x, y, shift), passed, leg, marks, marked)
        if tiles and not cell.child:
            marked = _mark_edges(index, cell.first, cell.end, leg, marks, marked)
        while tiles and cell.child:
            tile, tiles = lowest_bit(tiles), tiles & (tiles - 1)
            stack[depth, 0], stack[depth, 1] = x + ((tile & 7) << shift), y + ((tile >> 3) << shift)
            stack[depth, 2], stack[depth, 3] = shift - 3, cell.child + rank(cell.tiles, tile)
            depth += np.uint64(1)
        if not depth:
            return marked
        depth -= np.uint64(1)
        x, y, shift, number = stack[depth, 0], stack[depth, 1], stack[depth, 2], stack[depth, 3]


@inlined
def _mark_edges(index: ZoneIndex, first: int, end: int, leg: Line, marks: Array, marked: int) -> int:
    for start in range(np.uint64(first), np.uint64(end), np.uint64(32)):
        # Gathered in a mask, the few edges that need a closer look cost no wrong guess at a branch each.
        close = 0
        for at in range(start, min(start + np.uint64(32), np.uint64(end))):
            close |= int(boxes_meet(edge_at(index.edges, index.listed[at] >> 1), leg)) << np.int64(at - start)
        while close:
            number, close = index.listed[start + np.uint64(lowest_bit(close))] >> 1, close & (close - 1)
            low, high, turn = contact(edge_at(index.edges, number), leg)
            if low > high:
                continue
            shape, step = index.shapes[index.parts[number]], turn * index.windings[number]
            if step:
                marked = _mark(marks, marked, shape, low, step, number, 0)
            # The count is that of a leg moved by a hair, but a fix on the outline is in the zone.
            if not step or low == 0.0 or low == 1.0:
                marked = _mark_stretch(marks, marked, shape, low, high, number, 0 if step else turn)
    return marked


@inlined
def _mark_margins(
    index: ZoneIndex,
    margins: Array,
    cell: Any,
    place: tuple[int, int, int],
    passed: int,
    leg: Line,
    marks: Array,
    marked: int,
) -> int:
    """Mark the stretches of the leg that are in this cell's margins. Each has a source of its own."""
    x, y, shift = place
    if cell.child:
        for at in range(np.uint64(cell.first), np.uint64(cell.end)):
            tiles, shape = index.covers[at, 2] & passed, index.shapes[index.covers[at, 0]]
            while tiles:
                tile, tiles = lowest_bit(tiles), tiles & (tiles - 1)
                low, high = shares_within(leg, x + ((tile & 7) << shift), y + ((tile >> 3) << shift), shift)
                marked = _mark_stretch(marks, marked, shape, low, high, _MARGIN_SOURCES + marked, 0)
        return marked
    (enters, leaves), pieces = shares_within(leg, x, y, shift + 3), pieces_of(leg)
    for piece in range(int(enters * pieces), min(int(leaves * pieces) + 1, pieces) if enters <= leaves else 0):
        start, end, covering = piece / pieces, (piece + 1) / pieces, -1
        for at in range(np.uint64(cell.first), np.uint64(cell.end)):
            number = index.listed[at] >> 1
            if index.parts[number] != covering and margins[number].radius > 0.0:
                low, high = margin_contact(edge_at(index.edges, number), margins[number], leg, start, end)
                shape = index.shapes[index.parts[number]]
                marked = _mark_stretch(marks, marked, shape, low, high, _MARGIN_SOURCES + marked, 0)
                covering = index.parts[number] if low <= enters and high >= leaves else covering
    return marked


@inlined
def _mark_stretch(marks: Array, marked: int, shape: int, low: float, high: float, source: int, turn: int) -> int:
    if low <= high:
        marked = _mark(marks, marked, shape, low, 2, source, turn)
        if high < 1.0:
            marked = _mark(marks, marked, shape, high, -2, source, 0)
    return marked


@inlined
def _mark(marks: Array, marked: int, shape: int, share: float, step: int, source: int, turn: int) -> int:
    """The step is stored negated, so that at one share the count rises before it falls."""
    at = np.uint64(min(marked, len(marks) - 1))
    marks[at, _SHAPE], marks[at, _SHARE], marks[at, _STEP] = shape, int(share * _WHOLE), -step
    marks[at, _SOURCE], marks[at, _TURN] = source, turn
    return marked + 1


@inlined
def _sweep(marks: Array, marked: int, row: int, begin: float, end: float, spans: Array, count: int) -> int:
    """Turn sorted marks into spans. The leg is the part of its segment from `begin` to `end`."""
    depth, one = 0, np.uint64(1)
    for at in range(np.uint64(marked)):
        if at and marks[at, _SHAPE] != marks[at - one, _SHAPE]:
            depth = 0
        elif at and not _sorts_before(marks, at - one, at):  # type: ignore[arg-type]
            continue
        share = begin + (end - begin) * (marks[at, _SHARE] / _WHOLE)
        before, depth = depth, depth - marks[at, _STEP]
        if before <= 0 < depth:
            span, count = spans[np.uint64(count)], count + 1
            span.row, span.shape, span.first, span.last, span.turn = row, marks[at, _SHAPE], share, end, 0
        if max(before, depth) > 0:
            span = spans[np.uint64(count - 1)]
            span.turn += marks[at, _TURN]
            if depth <= 0:
                span.last = min(share, 1.0 - 1 / _WHOLE)
    return count


@inlined
def sort_rows(table: Array, start: int, end: int) -> None:
    """Shell sort: as quick as any for the usual handful of rows, and not quadratic for thousands."""
    gap = 1
    while gap < (end - start) // 9:
        gap = 3 * gap + 1
    while gap:
        for at in range(start + gap, end):
            while at - gap >= start and _sorts_before(table, np.uint64(at), np.uint64(at - gap)):  # type: ignore[arg-type]
                a, b, at = np.uint64(at), np.uint64(at - gap), at - gap
                for column in range(np.uint64(table.shape[1])):
                    table[a, column], table[b, column] = table[b, column], table[a, column]
        gap //= 3


@inlined
def _sorts_before(table: Array, a: int, b: int) -> bool:
    for column in range(np.uint64(table.shape[1])):
        if table[a, column] != table[b, column]:
            return table[a, column] < table[b, column]
    return False


def holds(index: ZoneIndex, margins: Array | None, lon: Array, lat: Array) -> Array:
    """Whether each place is in any shape. One that is not on Earth is in none."""
    inside = np.zeros(len(lon), np.bool_)
    _holds(index, margins, lon, lat, np.empty(1, np.int64), inside)
    return inside


@kernel
def _holds(index: ZoneIndex, margins: Any, lon: Array, lat: Array, found: Array, inside: Array) -> None:
    for row in range(len(lon)):
        if abs(lon[row]) <= 180.0 and abs(lat[row]) <= 90.0:
            inside[row] = parts_at(index, margins, lon[row], lat[row], True, found) > 0
