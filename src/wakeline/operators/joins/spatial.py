"""The spatial join of rows that have been copied to their tiles: all at the end, or as they come."""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl

from wakeline.columns import KEY, ORDER, TIME, contiguous, only, stack, where
from wakeline.contracts.operator import ByKey, Operator, Output, Routing, Settled, Tables, Task
from wakeline.geometry.sweep import Boxes, Strips
from wakeline.kernel import Array, view
from wakeline.operators.joins.pairs import LEFT, PIECE_ROWS, RIGHT, SIDES, SideBySide, pair_order, require_time
from wakeline.operators.joins.shapes import BOX, Predicate, Shape, Shapes
from wakeline.operators.joins.shelves import Shelves
from wakeline.operators.joins.tiles import HOME, TILE, TILES
from wakeline.units import BEGINNING, END

_SMALLEST_BLOCK = 1 << 20
_SHORT_RUN = 256


class Block:
    """Some rows of one side, with what is worked out from them when it is first needed."""

    def __init__(self, side: int, rows: pl.DataFrame, shape: Shape, period: int | None = None) -> None:
        """With a `period`, boxes are grouped by slices of time of that length, as well as by tile."""
        self.side, self.rows, self.shapes, self._period = side, rows, Shapes(shape, rows), period

    @cached_property
    def times(self) -> Array:
        return view(self.rows.get_column(TIME))

    @cached_property
    def latest(self) -> int:
        return int(self.times.max())

    @cached_property
    def strips(self) -> Strips:
        return Strips(self.boxes())

    @cached_property
    def _corners(self) -> list[Array]:
        shape = self.shapes.shape
        return list(map(view, only(self.rows, BOX) if shape.is_geometry else shape.reach(self.rows)))

    @property
    def mean_height(self) -> float:
        with np.errstate(over="ignore"):
            return float((self._corners[3] - self._corners[1]).mean())

    def boxes(self, shift: int = 0) -> Boxes:
        """`shift` moves the rows in time."""
        groups = view(self.rows.get_column(TILE)).astype(np.int64)
        if self._period:
            groups += (self.times + shift) // self._period * TILES
        x1, y1, x2, y2 = self._corners
        return Boxes(x1, y1, x2, y2, view(self.rows.get_column(HOME)), groups)


@dataclass
class SpatialJoin(Operator):
    """Two finite inputs, joined tile by tile when they have ended. Until then they spill past the task's memory."""

    left: Shape
    right: Shape
    predicate: Predicate
    _pairing: SideBySide = field(init=False, repr=False)

    stamps_time = False

    def routing(self) -> Sequence[Routing]:
        return ByKey((TILE,)), ByKey((TILE,))

    def bind(self, schemas: Sequence[pl.Schema]) -> pl.Schema:
        self._shapes = self.left, self.right
        self._refines = not self.predicate.is_decided_by_boxes(self._shapes)
        if not hasattr(self, "_pairing"):
            self._pairing, self._clock = SideBySide(schemas), self._side_with_time(schemas)
        self._empty = [pl.DataFrame(schema=schema) for schema in schemas]
        self._carried = [
            [name for name in schema if name in (*self._pairing.names[side], ORDER, TIME)]
            for side, schema in enumerate(schemas)
        ]
        stamps = [ORDER] if self._clock is None else [TIME, ORDER]
        return pl.Schema(self._pairing.schema(schemas) | dict.fromkeys(stamps, pl.Int64()))

    def needs(self, wanted: Set[str]) -> Sequence[Set[str]]:
        needed = self._pairing.needs(wanted)
        for names, shape in zip(needed, self._shapes, strict=True):
            # A rectangle's box is quicker to work out again than to carry.
            names |= {*shape.columns, *(BOX if shape.is_geometry else ()), TILE, HOME, KEY, TIME, ORDER}
        return needed

    def ties(self) -> Sequence[str]:
        return ()

    def open(self, task: Task) -> None:
        self._shelves = Shelves(task.memory, task.scratch)
        self._block_size = max(_SMALLEST_BLOCK, task.memory // 4)

    def process(self, port: int, batch: pl.DataFrame) -> Iterable[Output]:
        tiles = view(batch.get_column(TILE))
        if np.count_nonzero(tiles[1:] != tiles[:-1]) > max(TILES, len(tiles) // _SHORT_RUN):
            return self.process(port, batch[np.argsort(tiles, stable=True)])
        for start, end in pairwise([0, *(np.flatnonzero(tiles[1:] != tiles[:-1]) + 1).tolist(), len(tiles)]):
            self._shelves.add((port, int(tiles[start])), batch.slice(start, end - start))
        return ()

    def advance(self, watermark: int) -> Iterable[Output]:
        if watermark < END:
            return
        for tile in range(TILES):
            for left_rows in self._shelves.blocks((LEFT, tile), self._block_size):
                left = Block(LEFT, left_rows, self.left)
                for right_rows in self._shelves.blocks((RIGHT, tile), self._block_size):
                    # The strips are fitted to the held boxes. Taller ones would each be copied to many.
                    probe, held = sorted([left, Block(RIGHT, right_rows, self.right)], key=lambda b: b.mean_height)
                    yield from self._join(held, probe, probe.boxes())
            self._shelves.clear((LEFT, tile))
            self._shelves.clear((RIGHT, tile))

    def snapshot(self) -> Tables:
        return {name: stack([self._empty[side], *self._held(side)]) for side, name in enumerate(SIDES)}

    def restore(self, tables: Tables) -> None:
        for side, name in enumerate(SIDES):
            for rows in tables[name].iter_slices(PIECE_ROWS):
                self.process(side, rows)

    def close(self) -> None:
        self._shelves.close()

    def _side_with_time(self, schemas: Sequence[pl.Schema]) -> int | None:
        """The side that gives a pair its event time."""
        return next((side for side in (LEFT, RIGHT) if TIME in schemas[side]), None)

    def _held(self, side: int) -> Iterable[pl.DataFrame]:
        return (rows for tile in range(TILES) for rows in self._shelves.pieces((side, tile)))

    def _join(self, held: Block, probe: Block, boxes: Boxes) -> Iterator[pl.DataFrame]:
        left, right = (held, probe) if held.side == LEFT else (probe, held)
        # Boxes that only touch can hold shapes that do more, such as two lines that overlap.
        strict = self.predicate.strict and not self._refines
        for found in held.strips.meet(boxes, strict, PIECE_ROWS):
            left_rows, right_rows = self._refine(left, right, *(found if held.side == LEFT else found[::-1]))
            if len(left_rows):
                sides = [
                    only(left.rows, self._carried[LEFT])[left_rows],
                    only(right.rows, self._carried[RIGHT])[right_rows],
                ]
                time = [] if self._clock is None else [sides[self._clock].get_column(TIME)]
                order = pair_order(*(rows.get_column(ORDER) for rows in sides))
                yield pl.DataFrame([*self._pairing.columns(*sides), *time, order])

    def _refine(self, left: Block, right: Block, left_rows: Array, right_rows: Array) -> tuple[Array, Array]:
        if not self._refines or not len(left_rows):
            return left_rows, right_rows
        holds = self.predicate.holds(left.shapes, left_rows, right.shapes, right_rows)
        return left_rows[holds], right_rows[holds]


@dataclass
class RunningSpatialJoin(SpatialJoin):
    """Pairs each batch with the other side's rows so far, and keeps a row only while it can get a partner.

    Either `before` and `after` bound the time between two rows, or one side is a finite `table`, which is kept.
    """

    before: int | None = None
    after: int | None = None
    table: int | None = None

    def open(self, task: Task) -> None:
        self._blocks: list[list[Block]] = [[], []]
        self._watermark = BEGINNING
        self._reach = self.before or 0, self.after or 0
        """How far back a row of each side looks."""
        self._period = max(1, sum(self._reach)) if self.table is None else None

    def process(self, port: int, batch: pl.DataFrame) -> Iterable[Output]:
        probe = self._block(port, batch)
        if others := self._blocks[1 - port]:
            # A row's partners lie within one period, and so in the slice where that starts or in the next.
            start = -self._reach[port]
            for shift in (start, start + self._period) if self._period and any(self._reach) else (0,):
                boxes = probe.boxes(shift)
                for held in others:
                    yield from self._join(held, probe, boxes)
        self._hold(probe)

    def advance(self, watermark: int) -> Iterable[Output]:
        self._watermark = watermark
        for side, blocks in enumerate(self._blocks):
            blocks[:] = [block for block in blocks if not self._has_expired(side, block)]
        yield Settled(watermark if watermark == END else max(BEGINNING, watermark - self._reach[RIGHT]))

    def restore(self, tables: Tables) -> None:
        for side, name in enumerate(SIDES):
            if tables[name].height:
                self._hold(self._block(side, contiguous(tables[name])))

    def close(self) -> None:
        self._blocks.clear()

    def _side_with_time(self, schemas: Sequence[pl.Schema]) -> int | None:
        if self.table is None:
            require_time(schemas, "spatial_join")
            return LEFT
        return 1 - self.table if TIME in schemas[1 - self.table] else None

    def _block(self, side: int, rows: pl.DataFrame) -> Block:
        return Block(side, rows, self._shapes[side], self._period)

    def _hold(self, block: Block) -> None:
        """Each block stays over twice the next, so there are few to search and rows are seldom indexed again."""
        blocks, merged = self._blocks[block.side], [block.rows]
        while blocks and blocks[-1].rows.height <= 2 * sum(rows.height for rows in merged):
            merged.append(self._unexpired(blocks.pop()))
        blocks.append(block if len(merged) == 1 else self._block(block.side, contiguous(stack(merged))))

    def _has_expired(self, side: int, block: Block) -> bool:
        if self.table is None:
            return block.latest < self._watermark - self._reach[1 - side]
        # The table holds the watermark at the beginning until it is complete.
        return self._watermark > BEGINNING if side != self.table else self._watermark == END

    def _unexpired(self, block: Block) -> pl.DataFrame:
        if self.table is None:
            return where(block.rows, block.times >= self._watermark - self._reach[1 - block.side])
        return block.rows

    def _held(self, side: int) -> Iterable[pl.DataFrame]:
        return map(self._unexpired, self._blocks[side])

    def _refine(self, left: Block, right: Block, left_rows: Array, right_rows: Array) -> tuple[Array, Array]:
        if self.table is None:
            later = right.times[right_rows] - left.times[left_rows]
            near = (later >= -self._reach[LEFT]) & (later <= self._reach[RIGHT])
            left_rows, right_rows = left_rows[near], right_rows[near]
        return super()._refine(left, right, left_rows, right_rows)
