"""Rows that wait for the watermark, as declared state."""

from collections import deque
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from wakeline.columns import KEY, TIME, attach, conformed, stack
from wakeline.contracts.operator import Tables, Task
from wakeline.contracts.state import State, for_all
from wakeline.kernel import view
from wakeline.state.buffer import PIECE, TimeBuffer, cut
from wakeline.state.disk import Disk, size_of
from wakeline.units import END


class Waiting(TimeBuffer, State):
    """A `TimeBuffer` that spills. Its rows follow their KEY to another task, or with no KEY go to the first.

    If they are `shared`, every task holds the same rows, as it does from a broadcast input.
    """

    def __init__(self, schema: pl.Schema, shared: bool = False) -> None:
        super().__init__(schema)
        self._shared = shared
        self._spilled: list[deque[pl.DataFrame]] = []
        """Sorted runs, oldest first, each in pieces."""
        self._on_disk = self._rows_added = self._bytes_added = 0

    def __len__(self) -> int:
        return super().__len__() + self._on_disk

    @property
    def earliest(self) -> int:
        return min([super().earliest, *(run[0][TIME][0] for run in self._spilled)])

    @property
    def has_spilled(self) -> bool:
        return bool(self._spilled)

    def add(self, batch: pl.DataFrame) -> None:
        super().add(batch)
        self._rows_added, self._bytes_added = self._rows_added + batch.height, self._bytes_added + size_of(batch)
        if self.tidy() > self._task.memory:
            self.spill()

    def discard(self, before: int) -> None:
        """Drop the rows before a time."""
        self._take(before, None)

    def by_key(self, before: int) -> Iterator[pl.DataFrame]:
        """`release`, in pieces that each have all the rows of some keys, in time order. No piece is empty.

        A piece is a small part of `memory`, unless one key is more. Its chunks may lie on disk.
        All the rows are taken out before the first piece is given, so others may be added meanwhile.
        """
        if not self._spilled:
            yield from [self.release(before)] if self.earliest < before else ()
            return
        count = min(1 + 8 * self._bytes(len(self)) // self._task.memory, 1 + len(self) // 1024, 1 << 15)
        parts: list[list[pl.DataFrame]] = [[] for _ in range(count)]
        for rows in self.pieces(before):
            owners = ((view(rows[KEY]) & 0xFFFFFFFF) % count).astype(np.uint16)
            rows = self._disk.rows(rows[owners.argsort(kind="stable")])
            for owner, (start, end) in enumerate(pairwise([0, *np.bincount(owners).cumsum().tolist()])):
                parts[owner] += [rows.slice(start, end - start)] if end > start else []
        yield from map(stack, filter(None, parts))

    def snapshot(self) -> pl.DataFrame:
        """All the rows, which stay here. They are not in order, and not copied."""
        return stack([self._empty, *(piece for run in self._spilled for piece in run), *self._runs])

    def open(self, name: str, task: Task) -> None:
        super().open(name, task)
        self._disk = Disk(task)

    def save(self) -> Tables:
        rows = self.snapshot()
        if self._shared:
            return {self.name: for_all(rows)}
        return {self.name: rows if KEY in rows else attach(rows, pl.Series(KEY, np.zeros(rows.height, np.int64)))}

    def load(self, tables: Tables) -> None:
        for rows in tables[self.name].iter_slices(PIECE):
            self.add(conformed(rows, self._empty.schema))

    def tidy(self) -> int:
        return self._bytes(super().__len__())

    def spill(self) -> None:
        held = TimeBuffer(self._empty.schema)
        held._runs, self._runs = self._runs, []
        if rows := len(held):
            self._on_disk += rows
            self._spilled.append(deque(map(self._disk.rows, held.pieces(END))))

    def _bytes(self, rows: int) -> int:
        return rows * self._bytes_added // max(1, self._rows_added)

    def _take(self, before: int, ties_before: int | None) -> list[pl.DataFrame]:
        ready = []
        for run in self._spilled:
            later = None
            while run and later is None:
                earlier, later = cut(run.popleft(), before, ties_before)
                ready += [] if earlier is None else [earlier]
            if later is not None:
                run.appendleft(later)
        self._spilled = [run for run in self._spilled if run]
        self._on_disk -= sum(map(len, ready))
        return ready + super()._take(before, ties_before)

    def _first_rows(self, rows: int) -> list[pl.DataFrame]:
        first = []
        for run in self._spilled:
            wanted = rows
            for piece in run:
                first.append(piece)
                if (wanted := wanted - piece.height) <= 0:
                    break
        return first + self._runs
