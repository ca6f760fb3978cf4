"""The second half of `tracks`: put each id's fixes in order, clean them, and hand them on as segments."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import numpy as np
import polars as pl

from wakeline.columns import KEY, LATE, POSITION_BITS, STAMPS, TIME, TIMESTAMP, attach, contiguous, only, stack, where
from wakeline.contracts.operator import Count, Holdup, Output, Rejects, Settled, Tables, Task
from wakeline.contracts.stream_type import StreamType, TrackLimits
from wakeline.geometry.screening import Segments
from wakeline.kernel import Array, kernel, view
from wakeline.operators.fixes import AIS, IMPRECISE, is_aircraft
from wakeline.operators.per_track import PerTrack
from wakeline.operators.segments import SEGMENT_COLUMNS, segment_columns, segments_of
from wakeline.operators.tracks import cleaning
from wakeline.operators.tracks.evidence import NEARBY, Rules
from wakeline.operators.tracks.runs import ID_FIELDS, NONE, REASONS, RUN_FIELDS, RUN_SCRATCH, WAITING, Fixes
from wakeline.state.buffer import PIECE
from wakeline.state.lists import Lists
from wakeline.state.waiting import Waiting
from wakeline.units import BEGINNING, END, SECOND, duration_text

_VESSEL_SPEED, _OTHER_SPEED = 40.0, 400.0
_RUN = "wl:run"
_NO_MARKS = pl.Series([], dtype=pl.Boolean)
_USUAL_GAPS = np.array([1, 5, 30, 60, 120, 360, 720, 1440, 2880, 10_080]) * (60 * SECOND)
_GAP_COUNTERS = [f"gaps up to {duration_text(int(length))}" for length in _USUAL_GAPS]


@dataclass
class Tracks(PerTrack):
    max_gap: int
    max_speed: float | None
    forget_after: int
    jitter: float
    trust_positions: bool

    outlasts_input = True

    def output_type(self, inputs: Sequence[StreamType]) -> StreamType:
        limits = TrackLimits(self.max_gap, self.forget_after, self.jitter)
        return replace(super().output_type(inputs), holds="tracks", limits=limits)

    def bind(self, schemas: Sequence[pl.Schema]) -> pl.Schema:
        self._fixes = schemas[0]
        own = {"id": self._fixes["id"], "track": pl.Int32(), "time": TIMESTAMP}
        others = {name: dtype for name, dtype in self._fixes.items() if name not in (AIS, IMPRECISE)}
        schema = pl.Schema(own | others | {KEY: pl.Int64()} | dict(SEGMENT_COLUMNS))
        self._columns = schema.names()
        return schema

    def needs(self, wanted: Set[str]) -> Sequence[Set[str]]:
        return ({*wanted, "id", "lon", "lat", KEY, AIS, IMPRECISE, *STAMPS} - {"time"},)

    def state_holds(self, changed: Mapping[str, Any]) -> bool:
        return "trust_positions" not in changed

    def open(self, task: Task) -> None:
        blank = {"time": NONE, "heard": NONE, "precise": NONE, "sole": -1}
        ids = Lists(RUN_FIELDS, ID_FIELDS, item_scratch=RUN_SCRATCH, initial=blank, forget=("heard", self.forget_after))
        self._ids = task.declare("runs", ids)
        self._unsorted = task.declare("unsorted", Waiting(self._fixes))
        self._waiting = task.declare("waiting", Waiting(pl.Schema({**self._fixes, _RUN: pl.Int64()})))
        always_in_reach = NEARBY if self.max_speed is None else 0.0
        self._rules = Rules(self.max_gap, self.forget_after, self.jitter, always_in_reach, self.trust_positions)
        self._task, self._due, self._earliest_step = task, BEGINNING, BEGINNING
        self._held_up: list[int] = []

    def process(self, port: int, batch: pl.DataFrame) -> Iterable[Output]:
        if LATE in self._fixes:
            slots = self._ids.slots(batch[KEY])
            behind = _superseded(self._ids.rows, slots, view(batch[TIME]), view(batch[LATE]))
            if behind.any():
                yield Rejects("late", _timed(where(batch, behind)))
                batch = where(batch, ~behind)
        self._unsorted.add(batch)

    def advance(self, watermark: int) -> Iterable[Output]:
        # Nothing can still come before a row of the first split that is exactly at the watermark.
        for new in self._unsorted.pieces(watermark, 2 * PIECE, ties_before=1 << POSITION_BITS):
            yield from self._judge(new, min(watermark, self._unsorted.earliest))
        if self._due < (now := max(watermark, self._task.silent_until)):
            yield from self._judge(pl.DataFrame(schema=self._fixes), now)
        holdup = Holdup(watermark, self._held_up, min(watermark, self._earliest_step))
        yield Settled(min(watermark, self._waiting.earliest), holdup if watermark < END else None)

    def restore(self, tables: Tables) -> None:
        self._ids.items["head"][self._ids.places(np.arange(len(self._ids)))] = -1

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

    def _judge(self, new: pl.DataFrame, now: int) -> Iterator[Output]:
        """Judge the next fixes, along with those that wait. No more will come from before `now`."""
        waiting, ids = self._waiting.release(END), self._ids
        rows = contiguous(stack([only(waiting, new.columns), new]))
        found = (np.empty(rows.height, kind) for kind in ("i4", "i8", "f8", "f8", "i4"))
        fixes, slots = Fixes(view(rows[TIME]), view(rows["lon"]), view(rows["lat"]), *found), ids.slots(rows[KEY])
        fixes.time0[: waiting.height] = view(waiting[_RUN])
        imprecise = view(rows[IMPRECISE] if IMPRECISE in self._fixes else _NO_MARKS)
        ids.reserve(2 * new.height)
        state = ids.rows, ids.items, ids.used
        cleaning.clean(state, slots, fixes, waiting.height, self._top_speeds(rows["id"]), imprecise, self._rules)
        unused = np.flatnonzero(fixes.verdict < 0)
        holders = np.unique(slots[unused[fixes.verdict[unused] == WAITING]])
        continued = np.empty(len(holders), np.bool_)
        self._due, self._earliest_step = cleaning.expire(state, holders, fixes, now, self._rules, continued)
        self._held_up = ids.keys[holders[continued]].tolist()
        unused = unused[fixes.verdict[unused] < 0]

        spare, verdicts = rows[unused], fixes.verdict[unused]
        self._waiting.add(where(attach(spare, pl.Series(_RUN, fixes.time0[unused])), verdicts == WAITING))
        for verdict in set(verdicts.tolist()) - {WAITING}:
            yield Rejects(REASONS[verdict], _timed(where(spare, verdicts == verdict)))
        segments = Segments(fixes.time0, fixes.lon0, fixes.lat0, fixes.time, fixes.lon, fixes.lat)
        rows = attach(rows, pl.Series("track", fixes.verdict), *segment_columns(segments))
        rows = only(rows, [name for name in self._columns if name != "time"])
        rows = only(_timed(where(rows, fixes.verdict >= 0) if len(unused) else rows), self._columns)
        yield rows
        yield from self._count_gaps(segments_of(rows))

    def _top_speeds(self, ids: pl.Series) -> Array:
        if self.max_speed is not None or AIS not in self._fixes:
            return np.array([_OTHER_SPEED if self.max_speed is None else self.max_speed])
        aircraft = is_aircraft(ids)
        return np.where(aircraft, _OTHER_SPEED, _VESSEL_SPEED) if aircraft.any() else np.array([_VESSEL_SPEED])

    def _count_gaps(self, segments: Segments) -> Iterator[Count]:
        steps, gaps = _steps_and_gaps(segments.time, segments.time0, self.max_gap)
        yield Count("steps", steps)
        yield Count("gaps", len(gaps))
        yield from map(Count, _GAP_COUNTERS, np.bincount(_USUAL_GAPS.searchsorted(gaps)).tolist())


def _timed(fixes: pl.DataFrame) -> pl.DataFrame:
    """`time` is TIME under another type, so it is not carried along."""
    return attach(fixes, fixes[TIME].cast(TIMESTAMP).alias("time"))


@kernel
def _steps_and_gaps(time: Array, time0: Array, max_gap: int) -> tuple[int, Array]:
    """How many fixes have a predecessor, and the lengths of the gaps before them."""
    gaps, count, steps = np.empty(len(time), np.int64), 0, len(time)
    for row in range(len(time)):
        if time[row] - time0[row] > max_gap:
            gaps[count] = time[row] - time0[row]
            count += time0[row] > BEGINNING
            steps -= time0[row] == BEGINNING
    return steps, gaps[:count]


@kernel
def _superseded(ids: Array, slots: Array, time: Array, late: Array) -> Array:
    """For fixes in their order of arrival: which are late, and no newer than one that came before."""
    behind = np.empty(len(time), np.bool_)
    for row in range(len(time)):
        owner = ids[slots[row]]
        behind[row] = late[row] and time[row] <= owner.heard
        owner.heard = max(owner.heard, time[row])
    return behind
