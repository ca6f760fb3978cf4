"""What the runtime asks of each piece of state that an operator declares. The kinds are in `wakeline.state`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeAlias

import polars as pl

from wakeline.columns import KEY, attach, large_chunks, stack

if TYPE_CHECKING:
    from wakeline.contracts.operator import Task

Tables: TypeAlias = Mapping[str, pl.DataFrame]
SHARED = "wl:shared"
"""A column that marks a saved table as the same in all tasks."""


class State(ABC):
    """Only the runtime calls these methods, and only between its calls of the operator."""

    def open(self, name: str, task: "Task") -> None:
        self.name, self._task = name, task

    @abstractmethod
    def save(self) -> Tables:
        """The logical content: a table called `name`, and perhaps others called `name.something`."""

    @abstractmethod
    def load(self, tables: Tables) -> None:
        """Take up this task's share of what `save` gave, which the step's `tables` include."""

    def expire(self, watermark: int) -> None:  # noqa: B027
        """Forget what has outlived its use. It follows each `advance`."""

    def tidy(self) -> int:
        """Free what nothing refers to any more. Gives the bytes that `spill` would move."""
        return 0

    def spill(self) -> None:  # noqa: B027
        """Move what can be moved to disk."""


def for_all(rows: pl.DataFrame) -> pl.DataFrame:
    """A table to save, of which each task is to get a copy."""
    return attach(rows.drop(KEY, strict=False), pl.Series(SHARED, dtype=pl.Null).clear(rows.height))


def for_one(rows: pl.DataFrame) -> pl.DataFrame:
    """A table to save, whose rows are to follow their KEY. If they have none, they all go to the first task."""
    if KEY in rows:
        return rows
    # Chunk by chunk: given a column with other chunks than the rest, Polars would copy them all into memory.
    chunks = large_chunks(rows, 1)
    zeros = pl.zeros(max(map(len, chunks)), pl.Int64, eager=True).alias(KEY)
    return stack([attach(chunk, zeros.head(chunk.height)) for chunk in chunks])
