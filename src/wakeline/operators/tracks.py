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
    stack,
    where,
)
from wakeline.contracts.operator import Count, Output, Rejects, Settled, Tables, Task
from wakeline.kernel import Array, view
from wakeline.operators import cleaning
from wakeline.operators.cleaning import CANDIDATE
from wakeline.operators.fixes import AIS, is_aircraft
from wakeline.operators.per_track import PerTrack
from wakeline.state.buffer import TimeBuffer
from wakeline.state.table import StateTable
from wakeline.units import BEGINNING, END, SECOND, duration_text

_VESSEL_SPEED, _OTHER_SPEED = 40.0, 400.0
_ADDED = ("track", TIME0, LON0, LAT0)
_USUAL_GAPS = np.array([1, 5, 30, 60, 120, 360, 720, 1440, 2880, 10_080]) * (60 * SECOND)
_GAP_COUNTERS = [f"gaps up to {duration_text(int(length))}" for length in _USUAL_GAPS]


@dataclass
class Tracks(PerTrack):
    max_gap: int
    max_speed: float | None
    forget_after: int

    def keeps_key(self) -> bool:
        return True

    def bind(self, schemas: Sequence[pl.Schema]) -> pl.Schema:
        self._fixes = schemas[0]
        own = {"id": self._fixes["id"], "track": pl.Int32(), "time": TIMESTAMP}
        others = {name: dtype for name, dtype in self._fixes.items() if name != AIS}
        schema = pl.Schema(own | others | {KEY: pl.Int64(), TIME0: pl.Int64(), LON0: pl.Float64(), LAT0: pl.Float64()})
        self._columns = schema.names()
        return schema

    def needs(self, wanted: Set[str]) -> Sequence[Set[str]]:
        return ({*wanted, "id", "lon", "lat", KEY, AIS, *STAMPS} - {"time"},)

    def open(self, task: Task) -> None:
        self._unsorted = TimeBuffer(self._fixes)
        self._ids = StateTable(cleaning.ID_FIELDS, time=BEGINNING, heard=BEGINNING, first=-1, sole=-1)
        self._ends, self._used = np.empty(0, cleaning.END_FIELDS), 0
        self._candidates = pl.DataFrame(schema=self._fixes)
        self._hold(np.empty(0, np.int64))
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
        new = self._unsorted.release(watermark, ties_before=1 << POSITION_BITS)
        deadline = END if watermark == END else watermark - self.max_gap
        if new.height or self._earliest_candidate < deadline:
            yield from self._judge(contiguous(stack([self._candidates, new])), deadline)
        if self._ids.sweep_due(watermark, self.forget_after) or self._opened_ends > max(65_536, self._used // 2):
            self._sweep(watermark - self.forget_after)
        yield Settled(min(watermark, self._earliest_candidate))

    def snapshot(self) -> Tables:
        ends = self._fresh_ends()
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

    def _judge(self, fixes: pl.DataFrame, deadline: int) -> Iterator[Output]:
        """`fixes` are the waiting candidates and then new fixes. Candidates before `deadline` wait no longer."""
        waiting, used = self._candidates.height, self._used
        if (room := used + fixes.height) > len(self._ends):
            ends, self._ends = self._ends[:used], np.empty(2 * room, cleaning.END_FIELDS)
            self._ends[:used] = ends
        time, slots = view(fixes[TIME]), self._ids.slots(fixes[KEY].slice(waiting))
        self._used, verdicts, *before = cleaning.clean(
            self._ids.rows,
            self._ends,
            used,
            slots,
            time,
            view(fixes["lon"]),
            view(fixes["lat"]),
            ~is_aircraft(fixes["id"]) if AIS in self._fixes else np.zeros(fixes.height, bool),
            (_VESSEL_SPEED, _OTHER_SPEED) if self.max_speed is None else (self.max_speed, self.max_speed),
            self.max_gap,
            self.forget_after,
        )
        candidate_ends = np.concatenate([self._candidate_ends, np.arange(used, self._used)])
        cleaning.expire(self._ids.rows, self._ends, candidate_ends, verdicts, deadline)
        self._hold(candidate_ends[self._ends["track"][candidate_ends] == CANDIDATE])
        self._opened_ends += self._used - used

        columns = fixes.to_dict()
        columns |= {name: pl.Series(name, new) for name, new in zip(_ADDED, (verdicts, *before), strict=True)}
        unused = np.flatnonzero(verdicts < 0)
        spare, fates = fixes[unused], verdicts[unused]
        self._candidates = where(spare, fates == CANDIDATE)
        for verdict in set(fates.tolist()) - {CANDIDATE}:
            yield Rejects(cleaning.REASONS[verdict], _timed(where(spare, fates == verdict)))
        if len(unused):
            kept = pl.Series(verdicts >= 0)
            columns = {name: columns[name].filter(kept) for name in self._columns if name != "time"}
        columns["time"] = columns[TIME].cast(TIMESTAMP).alias("time")
        yield pl.DataFrame([columns[name] for name in self._columns])
        yield from self._count_gaps(time, before[0])

    def _count_gaps(self, time: Array, time0: Array) -> Iterator[Count]:
        steps, gaps = cleaning.steps_and_gaps(time, time0, self.max_gap)
        yield Count("steps", steps)
        yield Count("gaps", len(gaps))
        yield from map(Count, _GAP_COUNTERS, np.bincount(_USUAL_GAPS.searchsorted(gaps)).tolist())

    def _fresh_ends(self) -> Array:
        cleaning.refresh(self._ids.rows, self._ends)
        return self._ends[: self._used]

    def _hold(self, candidate_ends: Array) -> None:
        self._candidate_ends = candidate_ends
        self._earliest_candidate = int(self._ends["time"][candidate_ends].min(initial=END))
        self._ends["row"][candidate_ends] = np.arange(len(candidate_ends))

    def _sweep(self, before: int) -> None:
        """Free the ends that are over, and forget ids that have been silent since `before`."""
        ids, ends = self._ids.rows, self._fresh_ends()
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
    """`time` is TIME under another type, so it is not carried along."""
    return attach(fixes, fixes[TIME].cast(TIMESTAMP).alias("time"))
