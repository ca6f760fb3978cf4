"""What the steps share that follow each track through a queue of its fixes."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
import polars as pl

from wakeline.columns import LATE, SEGMENT, TIME
from wakeline.contracts.operator import Output, Settled, Tables, Task
from wakeline.kernel import Array, borrowing_inlined
from wakeline.operators.per_track import PerTrack
from wakeline.operators.periods import OPEN, SILENT, event_times, kept_columns, period_columns
from wakeline.state.queues import FIX, FixQueues
from wakeline.units import BEGINNING, END, SECOND

_PAUSE_PER_TRACK, _LONGEST_PAUSE = 100, 60 * SECOND
_MOST_PERIODS_PER_FIX = 4
MOST_ROWS = 250_000


class Clock(NamedTuple):
    now: int
    """No fix from before this time is still to come."""
    last: bool
    """No fix at all is still to come, and `now` is the input's last time."""
    max_gap: int
    forget_after: int


@dataclass
class TrackStep(PerTrack):
    """A kernel takes each track on from its `cursor`, and sets two times before it leaves.

    It is called again when there are new fixes, when the watermark passes `due`, and before the track is forgotten.
    The track's next output is no earlier than `holds`, or than a fix that is still to come. Nor is it earlier than
    `max_gap` before the watermark: see `event_times`.
    """

    max_gap: int
    forget_after: int
    undelayed: bool = field(repr=False)
    """The steps before this one hold back first fixes only, so a silence can be told by the stage's watermark."""

    track_fields: ClassVar[Mapping[str, Any]] = {}

    @abstractmethod
    def follow(self, slots: Array, clock: Clock) -> Iterator[pl.DataFrame]:
        """Take these tracks as far as is known."""

    def carry(self, schema: pl.Schema, names: Iterable[str]) -> None:
        """In `bind`: the columns to hold beside each fix."""
        self._carried = pl.Schema({name: schema[name] for name in names})

    def open(self, task: Task) -> None:
        fields = {"cursor": "i8", "due": "i8", "holds": "i8", "known": "i8", **self.track_fields}
        self.queues = FixQueues(self._carried, fields, known=BEGINNING)
        self._task, self._next_look, self._settled = task, BEGINNING, BEGINNING

    def process(self, port: int, batch: pl.DataFrame) -> Iterable[Output]:
        return self.follow(self.queues.add(batch), Clock(BEGINNING, False, self.max_gap, self.forget_after))

    def advance(self, watermark: int) -> Iterable[Output]:
        now = self._task.stage_watermark if self.undelayed else watermark
        if watermark == END:
            slots = np.flatnonzero(self.queues.tracks.rows["count"])
            yield from self._follow_in_pieces(slots, self._task.last_time, last=True)
            self.queues.tracks.keep(np.zeros(len(self.queues.tracks), np.bool_))
            return
        if self._next_look <= now < END:
            # The more tracks there are to look through, the less often it is done.
            self._next_look = now + min(len(self.queues.tracks) * _PAUSE_PER_TRACK, _LONGEST_PAUSE)
            yield from self._look(now, watermark)
        yield Settled(self._settled)

    def snapshot(self) -> Tables:
        return self.queues.snapshot()

    def restore(self, tables: Tables) -> None:
        self.queues.restore(tables)

    def unread(self, slots: Array) -> int:
        """At least the number of these tracks' fixes from their cursors on."""
        tracks = self.queues.tracks.rows
        return int((tracks["count"][slots] - tracks["cursor"][slots] + 1).sum())

    def _follow_in_pieces(self, slots: Array, now: int, last: bool) -> Iterator[pl.DataFrame]:
        pieces = self.queues.tracks.rows["count"][slots].cumsum() // MOST_ROWS
        for piece in np.split(slots, np.flatnonzero(np.diff(pieces)) + 1):
            yield from self.follow(piece, Clock(now, last, self.max_gap, self.forget_after))

    def _look(self, now: int, watermark: int) -> Iterator[pl.DataFrame]:
        table, tracks = self.queues.tracks, self.queues.tracks.rows
        live = tracks["count"] > 0
        forgotten = live & (tracks["seen"] < now - self.forget_after)
        if len(slots := np.flatnonzero(forgotten | live & (tracks["due"] < now))):
            yield from self._follow_in_pieces(slots, now, last=False)
            tracks[forgotten], live = 0, live & ~forgotten
            tracks["known"][forgotten] = BEGINNING
        self._settled = max(int(np.where(live, tracks["holds"], END).min(initial=watermark)), watermark - self.max_gap)
        if table.sweep_due(now, self.forget_after):
            table.keep(live)


@dataclass
class PeriodStep(TrackStep):
    """Its output is `id`, `track`, a period, its own columns, then the kept ones."""

    keep: tuple[str, ...]
    early: bool

    period_fields: ClassVar[Mapping[str, Any]]

    @abstractmethod
    def find(self, slots: Array, clock: Clock, found: Array) -> int:
        """Run the kernel, and give how many periods it has put in `found`."""

    @abstractmethod
    def own_columns(self, periods: Array, fixes: Array) -> list[pl.Series]: ...

    def bind(self, schemas: Sequence[pl.Schema]) -> pl.Schema:
        (schema,) = schemas
        shared = {"start": "i8", "end": "i8", "row": "i8", "ended": "i8", "known": "i8"}
        self._period = np.dtype(list({**shared, **self.period_fields}.items()), align=True)
        columns = self._columns(np.zeros(0, self._period), np.zeros(0, FIX))
        own = {"id": schema["id"], "track": schema["track"], **{column.name: column.dtype for column in columns}}
        rest = kept_columns(schema, self.keep, own, self.kind) | ({LATE: pl.Boolean()} if LATE in schema else {})
        self.carry(schema, ["id", "track", *rest])
        return pl.Schema(own | rest | {TIME: pl.Int64()})

    def needs(self, wanted: Set[str]) -> Sequence[Set[str]]:
        return (SEGMENT | set(self.keep),)

    def ties(self) -> Sequence[str]:
        return ("id", "track", "start_time", "-ended")

    def follow(self, slots: Array, clock: Clock) -> Iterator[pl.DataFrame]:
        found = np.empty(_MOST_PERIODS_PER_FIX * self.unread(slots), self._period)
        if len(periods := found[: self.find(slots, clock, found)]):
            ids, tracks, *rest = self.queues.rows.take(periods["row"])
            times = event_times(periods["end"], periods["known"], self.max_gap)
            yield pl.DataFrame([ids, tracks, *self._columns(periods, self.queues.fixes), *rest, times])

    def _columns(self, periods: Array, fixes: Array) -> list[pl.Series]:
        return [*period_columns(periods["start"], periods["end"], periods["ended"]), *self.own_columns(periods, fixes)]


def for_moved_fixes(schema: pl.Schema) -> pl.Schema:
    """A `geometry` that came with a fix would say that it is still where it was, and writers prefer that."""
    return pl.Schema({name: kind for name, kind in schema.items() if (name, kind) != ("geometry", pl.Binary)})


def numbers(records: Array, *names: str) -> list[pl.Series]:
    """Fields as columns, null where they are not a number."""
    return [pl.Series(name, records[name].copy(), nan_to_null=True) for name in names]


@borrowing_inlined
def is_over(track: Any, clock: Clock) -> bool:
    """Whether the track will have no more fixes."""
    return clock.last or clock.now - clock.forget_after > track.seen


@borrowing_inlined
def learn(track: Any, time: int) -> None:
    """Note that what the track gives next depends on evidence up to this time."""
    track.known = max(track.known, time)


@borrowing_inlined
def is_silent(track: Any, clock: Clock) -> bool:
    """Whether the track's newest fix is the last before a gap."""
    return clock.now - clock.max_gap > track.seen


@borrowing_inlined
def unseen_end(track: Any, clock: Clock) -> int:
    """How a period ends that reaches the newest fix, when it can go no further."""
    return SILENT if is_silent(track, clock) else OPEN
