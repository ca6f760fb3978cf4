"""Setting aside the rows whose values make a Polars expression fail, since Polars fails the whole batch for one."""

from collections.abc import Callable, Generator, Mapping, Set

import numpy as np
import polars as pl

from wakeline.columns import only, visible, where
from wakeline.contracts.operator import Count, Operator, Output, Rejects
from wakeline.kernel import Array

Compute = Callable[[pl.DataFrame], pl.DataFrame]

_OF_VALUES = (pl.exceptions.InvalidOperationError, pl.exceptions.ComputeError, pl.exceptions.OutOfBoundsError)
_MOST_WITHOUT_A_GOOD_ONE = 200


class Sifting(Operator):
    """A step that evaluates users' expressions row by row."""

    _proven = False
    """Some row has passed. Until one has, a long run of failures is the expression's own fault, and is raised."""

    def review(self, counts: Mapping[str, int]) -> str | None:
        if not counts.get("failed"):
            return None
        return (
            f"{self.kind}: an expression failed on the values of {counts['failed']:,} of the rows, which were set "
            "aside. To keep them with a null, use strict=False, or TRY_CAST in SQL."
        )

    def _sifted(
        self, compute: Compute, batch: pl.DataFrame, reads: Callable[[], Set[str] | None]
    ) -> Generator[Output, None, tuple[pl.DataFrame, pl.DataFrame]]:
        """Gives the rows that pass, and `compute` of them. `reads` gives the columns that it uses, or None for all."""
        try:
            made = compute(batch)
        except _OF_VALUES:
            named = reads()
            if not (read := [name for name in visible(batch.columns) if named is None or name in named]):
                raise
            bad = self._culprits(compute, batch, read)
            yield Rejects(f"{self.kind} failed on {', '.join(read):.60}", where(batch, bad))
            yield Count("failed", int(bad.sum()))
            made = compute(batch := where(batch, ~bad))
        self._proven |= batch.height > 0
        return batch, made

    def _culprits(self, compute: Compute, batch: pl.DataFrame, read: list[str]) -> Array:
        """Which rows fail alone. The batch is halved, and rows that are alike in `read` are tried once."""
        _, firsts, kinds = np.unique(only(batch, read).hash_rows().to_numpy(), return_index=True, return_inverse=True)
        tried, bad, found = batch[firsts], np.zeros(len(firsts), bool), 0
        waiting = [(0, len(firsts))]
        while waiting:
            start, end = waiting.pop()
            try:
                compute(tried.slice(start, end - start))
                self._proven = True
            except _OF_VALUES:
                if end - start > 1:
                    waiting += [((start + end) // 2, end), (start, (start + end) // 2)]
                    continue
                bad[start], found = True, found + 1
                if found > _MOST_WITHOUT_A_GOOD_ONE and not self._proven:
                    raise
        return bad[kinds]
