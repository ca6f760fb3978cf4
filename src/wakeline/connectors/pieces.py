"""The two ways to read finite input: by pieces that are known beforehand, or as a stream."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice

import polars as pl

from wakeline.contracts.source import Chunk, Position, Reader
from wakeline.units import END

PIECE_ROWS = 250_000


@dataclass(frozen=True)
class Piece:
    start: int
    rows: int
    earliest: int


class PieceReader(Reader):
    """It knows the earliest time in each piece. Its position is the number of pieces read."""

    def __init__(self, pieces: Sequence[Piece], read: Callable[[Piece], pl.DataFrame], position: Position) -> None:
        self._pieces, self._read, self._next = pieces, read, position or 0
        self._earliest = list(accumulate((piece.earliest for piece in reversed(pieces)), min, initial=END))[::-1]

    def poll(self) -> Chunk | None:
        if self._next == len(self._pieces):
            return None
        rows = self._read(self._pieces[self._next])
        self._next += 1
        return Chunk(rows)

    def position(self) -> Position:
        return self._next

    def earliest(self) -> int:
        return self._earliest[self._next]

    def progress(self) -> float:
        return self._next / len(self._pieces) if self._pieces else 1.0


class StreamReader(Reader):
    """For input that can only be read from its start. Its position is the number of chunks given."""

    def __init__(self, chunks: Generator[Chunk], position: Position, progress: Callable[[], float | None]) -> None:
        self._all, self._given, self._progress = chunks, position or 0, progress
        self._rest = islice(chunks, self._given, None)

    def poll(self) -> Chunk | None:
        chunk = next(self._rest, None)
        self._given += chunk is not None
        return chunk

    def position(self) -> Position:
        return self._given

    def progress(self) -> float | None:
        return self._progress()

    def close(self) -> None:
        self._all.close()
