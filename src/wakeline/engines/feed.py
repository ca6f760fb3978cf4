"""What an engine reads from: a source's readers, wrapped so that rows come with event time and a watermark."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import polars as pl

from wakeline.contracts.operator import Rejects
from wakeline.contracts.source import Layout, Position, Source
from wakeline.units import BEGINNING


@dataclass(frozen=True)
class Split:
    source: Source
    layout: Layout
    name: str
    number: int
    """Its place among all the job's splits, which breaks ties in time: the high bits of ORDER."""


@dataclass(frozen=True)
class Delivery:
    """One poll of a feed. Rows have ORDER; TIME if the input has event time; and LATE if it is live."""

    rows: pl.DataFrame | None
    rejects: Sequence[Rejects]
    watermark: int
    """After these rows, none before this time will come unless marked. END when the feed is over."""
    position: Position
    """Opens the feed again just after this delivery."""
    latest: int = BEGINNING
    """The latest event time accepted so far, restarts included."""
    idle: bool = False
    progress: float | None = None

    @property
    def read(self) -> int:
        return (0 if self.rows is None else self.rows.height) + sum(each.rows.height for each in self.rejects)


class Feed(Protocol):
    """Either all the finite splits of an input, merged in time order, or one live split."""

    def poll(self) -> Delivery:
        """It returns within about 100 ms if the feed is live, with or without rows."""

    def drain(self, end: bool = True) -> Delivery:
        """Stop reading, and give what has been received. With `end`, also what is held back, and the watermark END."""

    def catch_up(self, watermark: int) -> None:
        """The job's watermark has passed this feed's own. It may be called from any thread."""

    def ack(self, position: Position) -> None:
        """Tell the source that a delivery's position is safe. It may be called from any thread."""

    def close(self) -> None: ...
