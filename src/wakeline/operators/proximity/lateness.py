"""Rows that came too late to be set beside other objects' rows."""

from collections.abc import Generator

import polars as pl

from wakeline.columns import LATE
from wakeline.contracts.operator import Rejects


def on_time(batch: pl.DataFrame) -> Generator[Rejects, None, pl.DataFrame]:
    """Yields the marked rows as rejects, and gives the others: `batch = yield from on_time(batch)`."""
    if LATE in batch and (late := batch.get_column(LATE)).any():
        yield Rejects("late", batch.filter(late))
        return batch.filter(~late)
    return batch
