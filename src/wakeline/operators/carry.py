"""`keep`: fill each track's nulls with its latest value, so that events can carry it."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass

import numpy as np
import polars as pl

from wakeline.columns import KEY, SEGMENT, TIME, TIME0, attach, only, require, stack
from wakeline.contracts.operator import Output, Tables, Task
from wakeline.kernel import Array, kernel, view
from wakeline.operators.per_track import PerTrack
from wakeline.state.rows import RowStore
from wakeline.state.table import StateTable
from wakeline.units import BEGINNING


@dataclass
class Carry(PerTrack):
    columns: Sequence[str]
    forget_after: int

    def keeps_key(self) -> bool:
        return True

    def bind(self, schemas: Sequence[pl.Schema]) -> pl.Schema:
        require(schemas[0], self.columns, "keep")
        self._kept = pl.Schema({name: schemas[0][name] for name in self.columns})
        return schemas[0]

    def needs(self, wanted: Set[str]) -> Sequence[Set[str]]:
        return (SEGMENT | wanted | set(self.columns),)

    def open(self, task: Task) -> None:
        self._tracks = StateTable({"time": "i8", "row": "i8", "scratch": "i8"}, row=-1)
        self._latest = RowStore(self._kept)

    def process(self, port: int, batch: pl.DataFrame) -> Iterable[Output]:
        slots = self._tracks.slots(batch[KEY], batch["track"])
        tracks, first = self._tracks.rows, view(batch[TIME0]) == BEGINNING
        lasts = _last_rows(tracks, slots, view(batch[TIME]))
        if gappy := [name for name in self.columns if batch[name].null_count()]:
            earlier = only(self._latest.take(tracks["row"][slots[lasts]]), gappy)
            values = stack([earlier, only(batch, gappy)]).rechunk()
            sources = (_sources(tracks, slots, lasts, first, view(batch[name].is_not_null())) for name in gappy)
            batch = attach(batch, *(values[name].gather(rows) for name, rows in zip(gappy, sources, strict=True)))
        tracks["row"][slots[lasts]] = self._latest.add(only(batch, self.columns)[lasts]) + np.arange(len(lasts))
        self._latest.compact(tracks["row"])
        yield batch

    def advance(self, watermark: int) -> Iterable[Output]:
        self._tracks.forget("time", watermark, self.forget_after)
        return ()

    def snapshot(self) -> Tables:
        tracks = self._tracks.snapshot()
        return {"tracks": tracks, "latest": attach(self._latest.take(self._tracks.rows["row"]), tracks[KEY])}

    def restore(self, tables: Tables) -> None:
        self._tracks.restore(tables["tracks"])
        self._tracks.rows["row"] = self._latest.restore(only(tables["latest"], self.columns))


@kernel
def _last_rows(tracks: Array, slots: Array, time: Array) -> Array:
    """Each track's last row in the batch."""
    for row in range(len(slots)):
        tracks[slots[row]].time, tracks[slots[row]].scratch = time[row], row
    lasts, count = np.empty(len(slots), np.uint32), 0
    for row in range(len(slots)):
        lasts[count] = row
        count += tracks[slots[row]].scratch == row
    return lasts[:count]


@kernel
def _sources(tracks: Array, slots: Array, lasts: Array, first: Array, present: Array) -> Array:
    """Where each row's value is, among the tracks' earlier values followed by the batch's own."""
    for earlier in range(len(lasts)):
        tracks[slots[lasts[earlier]]].scratch = earlier
    sources = np.empty(len(slots), np.uint32)
    for row in range(len(slots)):
        track = tracks[slots[row]]
        if present[row] or first[row]:
            track.scratch = len(lasts) + row
        sources[row] = track.scratch
    return sources
