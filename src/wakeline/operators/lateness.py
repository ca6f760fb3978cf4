"""Rows that came too late to be set beside others."""

from collections.abc import Generator

import polars as pl

from wakeline.columns import LATE, where
from wakeline.contracts.operator import Rejects
from wakeline.kernel import view


def on_time(batch: pl.DataFrame) -> Generator[Rejects, None, pl.DataFrame]:
    """Yields the marked rows as rejects, and gives the others: `batch = yield from on_time(batch)`."""
    if LATE in batch and (late := view(batch.get_column(LATE))).any():
        yield Rejects("late", where(batch, late))
        return where(batch, ~late)
    return batch
