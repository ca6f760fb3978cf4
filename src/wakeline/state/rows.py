"""Rows of any schema that state refers to by number, such as the id and `keep` columns of an open period."""

import numpy as np
import polars as pl

from wakeline.columns import stack
from wakeline.kernel import Array


class RowStore:
    """An append-only log of rows. A record in a `StateTable` holds a row's number, or -1 for none."""

    def __init__(self, schema: pl.Schema) -> None:
        self._chunks = [pl.DataFrame(schema=schema)]
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def add(self, rows: pl.DataFrame) -> int:
        """Append rows, and give the number of the first."""
        first, self._count = self._count, self._count + rows.height
        # Each chunk stays over four times the next, so there are few to search and rows are seldom copied.
        while self._chunks and self._chunks[-1].height <= 4 * rows.height:
            rows = stack([self._chunks.pop(), rows]).rechunk()
        self._chunks.append(rows)
        return first

    def take(self, numbers: Array) -> pl.DataFrame:
        """The rows with these numbers; -1 gives a row of nulls."""
        wanted = pl.Series(numbers.astype(np.int64))
        if (missing := np.flatnonzero(numbers < 0)).size:
            wanted = wanted.scatter(missing, None)
        return stack(self._chunks).select(pl.all().gather(wanted))

    def compact(self, numbers: Array) -> None:
        """Given every number still in use, free the other rows once they are most. Renumbers in place."""
        if self._count > 2 * len(numbers) + 1024:
            numbers[:] = self.restore(self.take(numbers), numbers >= 0)

    def restore(self, rows: pl.DataFrame, present: Array | bool = True) -> Array:
        """Hold just these rows, as `take` gave them for a snapshot, and give their numbers."""
        self._chunks, self._count = [rows.rechunk()], rows.height
        return np.where(present, np.arange(rows.height), -1)
