"""Where everything is at each tick."""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass

import numpy as np
import polars as pl

from wakeline.columns import KEY, LATE, SEGMENT, TIME, TIME0, TIMESTAMP, attach, only, require
from wakeline.contracts.operator import ByKey, Output, Routing, Settled, Tables, Task
from wakeline.errors import WakelineError
from wakeline.geometry.geodesy import place_along
from wakeline.kernel import Array, kernel, view
from wakeline.operators.lateness import on_time
from wakeline.operators.per_track import PerTrack
from wakeline.operators.periods import kept_columns, timestamps
from wakeline.state.buffer import TimeBuffer
from wakeline.state.keys import hash_rows
from wakeline.state.rows import RowStore
from wakeline.state.table import StateTable
from wakeline.units import BEGINNING, END

FIX_TIME = "fix_time"
_OBJECT_KEY = "wl:object_key"
_ROWS_AT_ONCE = 1 << 18


@dataclass
class Snapshot(PerTrack):
    """Each fix speaks for the ticks from its own time until its track's next fix, and for `longest` at most."""

    every: int
    interpolate: bool
    longest: int
    keep: tuple[str, ...] = ()
    where: str | None = None

    def bind(self, schemas: Sequence[pl.Schema]) -> pl.Schema:
        schema = self._input = schemas[0]
        require(schema, [self.where] if self.where else [], "snapshot")
        if self.where and schema[self.where] != pl.Boolean:
            raise WakelineError(f"snapshot: `where` gives {schema[self.where]}. Write a condition, true or false.")
        own = {"id": schema["id"], "track": schema["track"], "time": TIMESTAMP}
        own |= {"lon": schema["lon"], "lat": schema["lat"], FIX_TIME: TIMESTAMP}
        kept = kept_columns(schema, self.keep, own, "snapshot")
        kept |= {LATE: pl.Boolean()} if LATE in schema else {}
        self._fix = pl.Schema({name: schema[name] for name in ("id", "track", "lon", "lat", TIME, *kept)})
        self._schema = pl.Schema(own | kept)
        return self._schema

    def needs(self, wanted: Set[str]) -> Sequence[Set[str]]:
        return [SEGMENT | {*self.keep, *([self.where] if self.where else [])}]

    def ties(self) -> Sequence[str]:
        return ("id", "track")

    def open(self, task: Task) -> None:
        self._task = task
        # A track's ticks have gone out up to `told`. Its latest fix is at `time`, and may stand until `stands`.
        fields = dict.fromkeys(["time", "told", "stands", "row"], np.int64)
        self._tracks = StateTable(fields, told=BEGINNING, stands=BEGINNING, row=-1)
        self._fixes = RowStore(self._fix)
        self._told, self._settled = BEGINNING, END

    def process(self, port: int, batch: pl.DataFrame) -> Iterable[Output]:
        return self._take(batch, batch[KEY])

    def advance(self, watermark: int) -> Iterable[Output]:
        until = self._task.last_time if watermark >= END else watermark - 1
        if not self.interpolate and self._tick_after(until) > self._tick_after(self._told):
            tracks, self._told = self._tracks.rows, until
            yield from self._emit(tracks["told"], np.minimum(tracks["stands"], until), tracks["row"], None)
            tracks["told"] = np.maximum(tracks["told"], until)
        self._tracks.forget("time", watermark, self.longest)
        self._fixes.compact(self._tracks.rows["row"])
        self._settled = max(watermark - self.longest, BEGINNING) if self.interpolate else watermark
        yield Settled(self._settled)

    def snapshot(self) -> Tables:
        tracks = self._tracks.snapshot()
        return {"tracks": tracks, "fixes": attach(self._fixes.take(self._tracks.rows["row"]), tracks[KEY])}

    def restore(self, tables: Tables) -> None:
        self._tracks.restore(tables["tracks"])
        self._tracks.rows["row"] = self._fixes.restore(only(tables["fixes"], self._fix.names()))

    def _tick_after(self, times: Array | int) -> Array | int:
        """The number of the first tick after each time."""
        return times // self.every + 1

    def _tick_times(self, numbers: Array) -> Array:
        return numbers * self.every

    def _wanted(self, batch: pl.DataFrame) -> Array:
        return view(batch[self.where].fill_null(False) if self.where else batch[TIME].is_not_null())

    def _take(self, batch: pl.DataFrame, keys: pl.Series) -> Iterator[pl.DataFrame]:
        slots, first = self._tracks.slots(keys, batch["track"]), self._fixes.add(only(batch, self._fix.names()))
        times = view(batch[TIME0]), view(batch[TIME])
        after, until, rows = _spans(
            self._tracks.rows, slots, times, self._wanted(batch), first, self.longest, self.interpolate
        )
        return self._emit(after, until, rows, batch if self.interpolate else None)

    def _emit(self, after: Array, until: Array, rows: Array, segments: pl.DataFrame | None) -> Iterator[pl.DataFrame]:
        """A row for each tick in each span. Each of the `segments`, if there are any, made two spans."""
        spans = np.flatnonzero(until > after)
        first = np.asarray(self._tick_after(after[spans]))
        counts = self._tick_after(until[spans]) - first
        ends = np.cumsum(counts)
        for done in range(0, ends[-1] if len(ends) else 0, _ROWS_AT_ONCE):
            shares = np.diff(np.clip(ends, done, done + _ROWS_AT_ONCE), prepend=done)
            picked = np.repeat(np.arange(len(spans)), shares)
            ticks = self._tick_times((first + counts - ends)[picked] + np.arange(done, done + len(picked)))
            fixes = self._fixes.take(rows[spans[picked]])
            columns = [timestamps("time", ticks), timestamps(FIX_TIME, view(fixes[TIME]))]
            if segments is not None:
                starts, stops = (tuple(view(each[name]) for name in (TIME, "lon", "lat")) for each in (fixes, segments))
                columns += map(pl.Series, ("lon", "lat"), _between(starts, stops, spans[picked] // 2, ticks))
            if LATE in self._schema:
                marked = view(fixes[LATE]) if segments is None else view(segments[LATE])[spans[picked] // 2]
                columns.append(pl.Series(LATE, marked & (ticks < self._settled)))
            yield only(attach(fixes, *columns), self._schema.names())


@dataclass
class SnapshotAtFixes(Snapshot):
    """Every moment at which some object reports is a tick. That takes all tracks in one task, in time order."""

    def routing(self) -> Sequence[Routing]:
        return (ByKey(),)

    def open(self, task: Task) -> None:
        super().open(task)
        self._unsorted, self._ticks = TimeBuffer(self._input), np.empty(0, np.int64)

    def process(self, port: int, batch: pl.DataFrame) -> Iterable[Output]:
        batch = yield from on_time(batch)
        self._unsorted.add(batch)

    def advance(self, watermark: int) -> Iterable[Output]:
        if (fixes := self._unsorted.release(watermark)).height:
            earlier = self._ticks[self._ticks.searchsorted(fixes[TIME][0] - self.longest * self.interpolate) :]
            self._ticks = np.concatenate([earlier, view(fixes[TIME].unique(maintain_order=True))])
            yield from self._take(fixes, hash_rows(fixes, ["id"]))
        yield from super().advance(watermark)

    def snapshot(self) -> Tables:
        tables = {**super().snapshot(), "ticks": pl.DataFrame({"time": self._ticks, KEY: 0 * self._ticks})}
        for name in ("tracks", "fixes"):
            tables[name] = attach(tables[name].rename({KEY: _OBJECT_KEY}), hash_rows(tables[name], []))
        return tables | {"unsorted": self._unsorted.snapshot()}

    def restore(self, tables: Tables) -> None:
        super().restore({**tables, "tracks": attach(tables["tracks"], tables["tracks"][_OBJECT_KEY].alias(KEY))})
        self._ticks = view(tables["ticks"]["time"])
        self._unsorted.restore(tables["unsorted"])

    def _tick_after(self, times: Array | int) -> Array | int:
        return self._ticks.searchsorted(times, "right")

    def _tick_times(self, numbers: Array) -> Array:
        return self._ticks[numbers]


@dataclass
class LatestSegments(Snapshot):
    """Each object's latest segment, where its latest fix ends one that is no longer than `max_gap`."""

    max_gap: int = 0
    straight_after_tracks: bool = False
    """`tracks` holds its watermark back only for first fixes. They end no segment, so this need not wait."""

    def advance(self, watermark: int) -> Iterable[Output]:
        ahead = self.straight_after_tracks and self._task.stage_watermark < END
        return super().advance(max(watermark, self._task.stage_watermark) if ahead else watermark)

    def _wanted(self, batch: pl.DataFrame) -> Array:
        return view(batch[TIME] - batch[TIME0] <= self.max_gap)


@kernel
def _spans(
    tracks: Array, slots: Array, times: tuple[Array, Array], wanted: Array, first: int, longest: int, interpolate: bool
) -> tuple[Array, Array, Array]:
    """Two spans for each fix: what is left of the time before it, and its own moment.

    Gives the times after which they start and at which they end, and the numbers of the fixes that speak for them.
    """
    time0, time1 = times
    after, until, rows = np.empty((3, 2 * len(slots)), np.int64)
    for row in range(len(slots)):
        track, time, at = tracks[slots[row]], time1[row], 2 * row
        unknown = interpolate and time - time0[row] > longest
        after[at], until[at], rows[at] = track.told, BEGINNING if unknown else min(time - 1, track.stands), track.row
        after[at + 1], until[at + 1] = max(track.told, time - 1), time if wanted[row] else BEGINNING
        rows[at + 1] = track.row = first + row
        track.time, track.told, track.stands = time, max(track.told, time), time + longest if wanted[row] else BEGINNING
    return after, until, rows


@kernel
def _between(starts: tuple[Array, ...], stops: tuple[Array, ...], rows: Array, ticks: Array) -> tuple[Array, Array]:
    (time0, lon0, lat0), (time1, lon1, lat1) = starts, stops
    lon, lat = np.empty(len(ticks)), np.empty(len(ticks))
    for at in range(len(ticks)):
        row = rows[at]
        share = 1.0 if ticks[at] == time1[row] else (ticks[at] - time0[at]) / (time1[row] - time0[at])
        lon[at], lat[at] = place_along(lon0[at], lat0[at], lon1[row], lat1[row], share)
    return lon, lat
