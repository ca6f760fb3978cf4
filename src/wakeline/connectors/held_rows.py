"""Exactly-once output to a server that cannot keep a transaction open across a crash.

The rows wait in the checkpoint, as the token. The transaction that delivers them also records how many of that
writer's rows the server has, so a commit that is repeated knows what to leave out.
"""

from base64 import b64decode, b64encode
from typing import NamedTuple, Self

import polars as pl

from wakeline.columns import stack
from wakeline.contracts.sink import Token, Writer


class HeldRows(NamedTuple):
    writer: str
    first: int
    """How many rows that writer had before these."""
    rows: pl.DataFrame

    @classmethod
    def of(cls, token: Token) -> Self:
        return cls(token["writer"], token["first"], pl.read_ipc_stream(b64decode(token["rows"])))

    @property
    def end(self) -> int:
        return self.first + self.rows.height

    def token(self) -> Token:
        packed = self.rows.write_ipc_stream(None, compression="lz4").getbuffer()
        return {"writer": self.writer, "first": self.first, "rows": b64encode(packed).decode()}

    def after(self, delivered: int) -> "HeldRows":
        """What is left, if the server has this many of the writer's rows."""
        skipped = min(max(0, delivered - self.first), self.rows.height)
        return HeldRows(self.writer, self.first + skipped, self.rows.slice(skipped))


class HoldingWriter(Writer):
    def __init__(self, name: str) -> None:
        self._name, self._prepared = name, 0
        self._batches: list[pl.DataFrame] = []

    def write(self, batch: pl.DataFrame) -> None:
        self._batches.append(batch)

    def prepare(self) -> Token:
        if not self._batches:
            return None
        held = HeldRows(self._name, self._prepared, stack(self._batches))
        self._prepared, self._batches = held.end, []
        return held.token()
