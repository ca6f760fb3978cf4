"""A reader for finite input whose pieces, and the earliest time in each, are known before they are read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate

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
    """Its position is the number of pieces read."""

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
