"""A copy of the objects' latest rows, and finding some of them."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from wakeline.columns import KEY, TIME, only, stack, visible
from wakeline.kernel import Array, view
from wakeline.runtime.job import Job
from wakeline.runtime.observer import Answers
from wakeline.server.state import key_of


class Box(NamedTuple):
    """If `west` is east of `east`, it spans the antimeridian."""

    west: float = -180
    south: float = -90
    east: float = 180
    north: float = 90


class Objects:
    """From what a job's `latest` steps answer. It is made on the job's thread, so the work waits for a query."""

    def __init__(self, job: Job, answers: Answers) -> None:
        senders = [job.steps[step.edges[0].sender] for step in job.latest]
        self._repeats = len(senders) > 1 or senders[0].type.key is None
        self._fleets = [stack(tasks) for tasks in answers.values()]
        self.most = sum(fleet.height for fleet in self._fleets)

    @cached_property
    def rows(self) -> pl.DataFrame:
        rows = _side_by_side(self._fleets)
        return rows.sort(TIME).unique(KEY, keep="last") if self._repeats else rows

    @cached_property
    def shown(self) -> pl.DataFrame:
        return only(self.rows, visible(self.rows.columns))

    @cached_property
    def keys(self) -> Array:
        return view(self.rows[KEY])

    @cached_property
    def lon(self) -> Array:
        return degrees(self.rows, "lon")

    @cached_property
    def lat(self) -> Array:
        return degrees(self.rows, "lat")

    def find(self, id: str) -> Array:
        """The number of this object's row, if there is one."""
        keys = [key_of([id], [fleet["id"].dtype]) for fleet in self._fleets]
        return np.flatnonzero(np.any([self.keys == key for key in keys if key is not None], axis=0))[:1]

    def matching(self, box: Box | None, text: str | None) -> Array:
        wanted = np.ones(self.rows.height, np.bool_)
        if box:
            east_of, west_of = self.lon >= box.west, self.lon <= box.east
            wanted &= (east_of & west_of) if box.west <= box.east else (east_of | west_of)
            wanted &= (self.lat >= box.south) & (self.lat <= box.north)
        if text:
            ids = self.rows["id"].cast(pl.String).str.to_lowercase()
            wanted &= ids.str.contains(text.lower(), literal=True).to_numpy()
        return np.flatnonzero(wanted)


def _side_by_side(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Two fleets may use one name for columns that have no type in common. The first then keeps it."""
    try:
        return pl.concat(parts, how="diagonal_relaxed") if len(parts) > 1 else parts[0]
    except pl.exceptions.PolarsError:
        kinds = {name: kind for each in reversed(parts) for name, kind in each.schema.items() if name != "id"}
        clashes = ([name for name, kind in each.schema.items() if kinds.get(name, kind) != kind] for each in parts)
        return pl.concat(map(pl.DataFrame.drop, parts, clashes), how="diagonal_relaxed")


def degrees(rows: pl.DataFrame, name: str) -> Array:
    """Unknown ones are NaN."""
    column = rows[name] if name in rows.columns else pl.Series(dtype=pl.Float64).clear(rows.height)
    return view(column if column.dtype == pl.Float64 else column.cast(pl.Float64, strict=False))
