"""The second half of `tracks`: put each id's fixes in order, clean them, and hand them on as segments."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import polars as pl

from wakeline.columns import (
    KEY,
    LAT0,
    LATE,
    LON0,
    POSITION_BITS,
    STAMPS,
    TIME,
    TIME0,
    TIMESTAMP,
    attach,
    contiguous,
    only,
    stack,
    where,
)
from wakeline.contracts.operator import ByKey, Count, Operator, Output, Rejects, Routing, Settled, Tables, Task
from wakeline.kernel import Array, view
from wakeline.operators import cleaning
from wakeline.operators.cleaning import CANDIDATE
from wakeline.operators.fixes import VESSEL
from wakeline.state.buffer import TimeBuffer
from wakeline.state.table import StateTable
from wakeline.units import BEGINNING, END, SECOND, duration_text

_VESSEL_SPEED, _OTHER_SPEED = 40.0, 400.0
_NO_FLAGS = view(pl.Series([], dtype=pl.Boolean))
_USUAL_GAPS = np.array([1, 5, 30, 60, 120, 360, 720, 1440, 2880, 10_080]) * (60 * SECOND)
_GAP_COUNTERS = [f"gaps up to {duration_text(int(length))}" for length in _USUAL_GAPS]


@dataclass
class Tracks(Operator):
    max_gap: int
    max_speed: float | None
    forget_after: int

    def routing(self) -> Sequence[Routing]:
        return (ByKey(("id",)),)

    def keeps_key(self) -> bool:
        return True

    def bind(self, schemas: Sequence[pl.Schema]) -> pl.Schema:
        self._fixes = schemas[0]
        own = {"id": self._fixes["id"], "track": pl.Int32, "time": TIMESTAMP}
        others = {name: dtype for name, dtype in self._fixes.items() if name != VESSEL}
        schema = pl.Schema(own | others | {KEY: pl.Int64, TIME0: pl.Int64, LON0: pl.Float64, LAT0: pl.Float64})
        self._columns = schema.names()
        return schema

    def needs(self, wanted: Set[str]) -> Sequence[Set[str]]:
        return ({*wanted, "id", "lon", "lat", KEY, VESSEL, *STAMPS} - {"time"},)

    def open(self, task: Task) -> None:
        self._unsorted = TimeBuffer(self._fixes)
        self._ids = StateTable(cleaning.ID_FIELDS, time=BEGINNING, heard=BEGINNING, first=-1)
        self._ends, self._used = np.empty(0, cleaning.END_FIELDS), 0
        self._candidates = pl.DataFrame(schema=self._fixes)
        self._candidate_ends = np.empty(0, np.int64)
        self._opened_ends = 0

    def process(self, port: int, batch: pl.DataFrame) -> Iterable[Output]:
        if LATE in self._fixes:
            slots = self._ids.slots(batch[KEY])
            behind = cleaning.superseded(self._ids.rows, slots, view(batch[TIME]), view(batch[LATE]))
            if behind.any():
                yield Rejects("late", _timed(where(batch, behind)))
                batch = where(batch, ~behind)
        self._unsorted.add(batch)

    def advance(self, watermark: int) -> Iterable[Output]:
        # Nothing can still come before a row of the first split that is exactly at the watermark.
        fixes = self._unsorted.release(watermark, ties_before=1 << POSITION_BITS)
        waiting, used = self._candidates.height, self._used
        verdicts = np.full(waiting + fixes.height, CANDIDATE, np.int32)
        before = self._clean(fixes, verdicts) if fixes.height else None

        new_ends = np.arange(used, self._used)
        candidate_ends = np.concatenate([self._candidate_ends, new_ends])
        deadline = END if watermark == END else watermark - self.max_gap
        cleaning.expire(self._ids.rows, self._ends, candidate_ends, verdicts, deadline)

        held = verdicts == CANDIDATE
        if not held[:waiting].all():
            yield from self._emit(self._candidates, verdicts[:waiting], None)
            self._candidates = where(self._candidates, held[:waiting])
        if before:
            yield from self._emit(fixes, verdicts[waiting:], before)
            yield from self._count_gaps(view(fixes[TIME]), before[0])
            if held[waiting:].any():
                self._candidates = contiguous(stack([self._candidates, where(fixes, held[waiting:])]))
        self._hold(candidate_ends[self._ends["track"][candidate_ends] == CANDIDATE])
        self._opened_ends += len(new_ends)
        if self._ids.sweep_due(watermark, self.forget_after) or self._opened_ends > max(4096, self._used // 2):
            self._sweep(watermark - self.forget_after)
        yield Settled(min(watermark, int(self._ends["time"][self._candidate_ends].min(initial=END))))

    def snapshot(self) -> Tables:
        ends = self._ends[: self._used]
        ends = ends[ends["track"] >= CANDIDATE]
        columns = {name: ends[name].copy() for name in ("time", "lon", "lat", "track")}
        return {
            "ids": self._ids.snapshot(),
            "ends": pl.DataFrame({KEY: self._ids.keys[ends["owner"]], **columns}),
            "candidates": self._candidates,
            "unsorted": self._unsorted.snapshot(),
        }

    def restore(self, tables: Tables) -> None:
        self._ids.restore(tables["ids"])
        self._unsorted.restore(tables["unsorted"])
        self._candidates = tables["candidates"].rechunk()
        ends = np.zeros(tables["ends"].height, cleaning.END_FIELDS)
        for name in ("time", "lon", "lat", "track"):
            ends[name] = tables["ends"][name]
        self._relink(ends, tables["ends"][KEY])

    def review(self, counts: Mapping[str, int]) -> str | None:
        steps, gaps = counts["steps"], counts["gaps"]
        if 2 * gaps <= steps:
            return None
        covered = accumulate(counts[name] for name in _GAP_COUNTERS)
        enough = (
            duration_text(int(gap)) for gap, n in zip(_USUAL_GAPS, covered, strict=True) if gaps - n <= steps / 10
        )
        return (
            f"{gaps / steps:.0%} of the steps between fixes are longer than max_gap ({duration_text(self.max_gap)}), "
            f"so the objects' places are mostly unknown. Try a max_gap of {next(enough, 'None')}."
        )

    def _clean(self, fixes: pl.DataFrame, verdicts: Array) -> list[Array]:
        if (room := self._used + fixes.height) > len(self._ends):
            ends, self._ends = self._ends[: self._used], np.empty(2 * room, cleaning.END_FIELDS)
            self._ends[: self._used] = ends
        slots = self._ids.slots(fixes[KEY])
        before = [np.empty(fixes.height, dtype) for dtype in (np.int64, np.float64, np.float64)]
        self._used = cleaning.clean(
            self._ids.rows,
            self._ends,
            self._used,
            verdicts,
            slots,
            view(fixes[TIME]),
            view(fixes["lon"]),
            view(fixes["lat"]),
            view(fixes[VESSEL]) if VESSEL in self._fixes else _NO_FLAGS,
            (_VESSEL_SPEED, _OTHER_SPEED) if self.max_speed is None else (self.max_speed, self.max_speed),
            self.max_gap,
            self.forget_after,
            *before,
        )
        return before

    def _emit(self, fixes: pl.DataFrame, verdicts: Array, before: Sequence[Array] | None) -> Iterator[Output]:
        time0, lon0, lat0 = before or (np.full(fixes.height, BEGINNING), fixes["lon"], fixes["lat"])
        added = {"track": verdicts, TIME0: time0, LON0: lon0, LAT0: lat0}
        segments = attach(fixes, *(pl.Series(name, values) for name, values in added.items()))
        if (unused := np.flatnonzero(verdicts < 0)).size:
            segments = where(segments, verdicts >= 0)
            for verdict in set(verdicts[unused].tolist()) - {CANDIDATE}:
                yield Rejects(cleaning.REASONS[verdict], _timed(where(fixes, verdicts == verdict)))
        yield only(_timed(segments), self._columns)

    def _count_gaps(self, time: Array, time0: Array) -> Iterator[Count]:
        unknown = np.flatnonzero(time - time0 > self.max_gap)
        gaps = unknown[time0[unknown] > BEGINNING]
        yield Count("steps", len(time) - len(unknown) + len(gaps))
        yield Count("gaps", len(gaps))
        lengths = np.bincount(_USUAL_GAPS.searchsorted(time[gaps] - time0[gaps]))
        yield from map(Count, _GAP_COUNTERS, lengths.tolist())

    def _hold(self, candidate_ends: Array) -> None:
        self._candidate_ends = candidate_ends
        self._ends["row"][candidate_ends] = np.arange(len(candidate_ends))

    def _sweep(self, before: int) -> None:
        """Free the ends that are over, and forget ids that have been silent since `before`."""
        ids, ends = self._ids.rows, self._ends[: self._used]
        ends = ends[(ends["track"] == CANDIDATE) | (ends["track"] >= 0) & (ends["time"] >= before)]
        keys = pl.Series(self._ids.keys[ends["owner"]])
        self._ids.keep(np.maximum(ids["time"], ids["heard"]) >= before)
        self._relink(ends, keys)

    def _relink(self, ends: Array, keys: pl.Series) -> None:
        ends["owner"] = self._ids.slots(keys)
        cleaning.link(self._ids.rows, ends)
        self._ends, self._used, self._opened_ends = ends, len(ends), 0
        self._hold(np.flatnonzero(ends["track"] == CANDIDATE))


def _timed(fixes: pl.DataFrame) -> pl.DataFrame:
    """`time` is TIME under another type, so it is added last rather than carried along."""
    return attach(fixes, fixes[TIME].cast(TIMESTAMP).alias("time"))
