"""What a source adds so that `lookup` can ask it for some keys' rows, instead of reading all of it."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import polars as pl

MOST_KEYS = 2000
"""The most keys in one `fetch`."""


class Fetcher(Protocol):
    """One task's connection. One thread at a time calls it, and `lookup` caches its answers."""

    def fetch(self, keys: pl.DataFrame) -> pl.DataFrame:
        """The table's rows that have one of these keys. Several rows of one key must come in a fixed order.

        `keys` has the table's key columns, under its names and types, with no repeats and no nulls.
        """

    def close(self) -> None: ...


@runtime_checkable
class Fetchable(Protocol):
    def sample(self) -> pl.DataFrame | None:
        """As `Source.sample`: it gives the table's column names and types."""

    def fetcher(self, columns: Sequence[str]) -> Fetcher:
        """Connect. `columns` are those that the job uses, the keys among them."""
