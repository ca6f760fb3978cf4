"""Rows kept by name until the input ends: in memory while they fit, and then in a file."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from io import SEEK_END
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import polars as pl

from wakeline.columns import contiguous, stack

_SMALL_BATCH = 256


class Shelves:
    def __init__(self, memory: int, scratch: Path) -> None:
        self._memory, self._scratch = memory, scratch
        self._held: dict[Hashable, list[pl.DataFrame]] = defaultdict(list)
        self._size = 0
        self._file: IO[bytes] | None = None
        self._spilled: dict[Hashable, list[tuple[int, int]]] = defaultdict(list)
        """Where each piece starts in the file, and its length."""

    def add(self, name: Hashable, rows: pl.DataFrame) -> None:
        batches = self._held[name]
        batches.append(rows)
        # Small batches are merged as in a binary counter, so they stay few and each row is seldom copied.
        while len(batches) > 1 and batches[-2].height <= batches[-1].height < _SMALL_BATCH:
            batches[-2:] = [contiguous(stack(batches[-2:]))]
        self._size += int(rows.estimated_size())
        if self._size > self._memory:
            self._spill()

    def blocks(self, name: Hashable, size: int) -> Iterator[pl.DataFrame]:
        """A shelf's rows, in blocks of about `size` bytes at most."""
        block: list[pl.DataFrame] = []
        filled = 0
        for rows in self.pieces(name):
            length = int(rows.estimated_size())
            if block and filled + length > size:
                yield contiguous(stack(block))
                block, filled = [], 0
            block.append(rows)
            filled += length
        if block:
            yield contiguous(stack(block))

    def pieces(self, name: Hashable) -> Iterator[pl.DataFrame]:
        for start, length in self._spilled.get(name, ()):
            assert self._file
            self._file.seek(start)
            yield pl.read_ipc_stream(self._file.read(length))
        yield from self._held.get(name, ())

    def clear(self, name: Hashable) -> None:
        self._held.pop(name, None)
        self._spilled.pop(name, None)

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _spill(self) -> None:
        if self._file is None:
            self._scratch.mkdir(parents=True, exist_ok=True)
            self._file = TemporaryFile(dir=self._scratch)  # noqa: SIM115
        self._file.seek(0, SEEK_END)
        while self._held:
            name, batches = self._held.popitem()
            data = contiguous(stack(batches)).write_ipc_stream(None).getbuffer()
            self._spilled[name].append((self._file.tell(), self._file.write(data)))
        self._size = 0
