"""Finding the rows whose values make a Polars expression fail, since Polars fails the whole batch for one."""

from collections.abc import Callable

import numpy as np
import polars as pl

from wakeline.columns import only
from wakeline.kernel import Array

OF_VALUES = (pl.exceptions.InvalidOperationError, pl.exceptions.ComputeError, pl.exceptions.OutOfBoundsError)
_MOST_WITHOUT_A_GOOD_ONE = 200


def culprits(compute: Callable[[pl.DataFrame], object], batch: pl.DataFrame, read: list[str], proven: bool) -> Array:
    """Which rows of a batch that has failed do so alone. It is halved, and rows alike in `read` are tried once.

    Unless the expression is `proven` by earlier rows, a long run of failures is its own fault, and is raised.
    """
    _, firsts, kinds = np.unique(only(batch, read).hash_rows().to_numpy(), return_index=True, return_inverse=True)
    tried, bad, found = batch[firsts], np.zeros(len(firsts), bool), 0
    waiting = [(0, len(firsts))]
    while waiting:
        start, end = waiting.pop()
        try:
            compute(tried.slice(start, end - start))
            proven = True
        except OF_VALUES:
            if end - start > 1:
                waiting += [((start + end) // 2, end), (start, (start + end) // 2)]
                continue
            bad[start], found = True, found + 1
            if found > _MOST_WITHOUT_A_GOOD_ONE and not proven:
                raise
    return bad[kinds]
