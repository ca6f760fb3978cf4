"""Periods in zones, and the alerts that come of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import polars as pl

from wakeline.columns import KEY, only
from wakeline.contracts.operator import Output, Tables, Task
from wakeline.kernel import Array, view
from wakeline.operators.periods import event_times, period_columns, timestamps
from wakeline.operators.zones.layer import segments_of
from wakeline.operators.zones.presence import ENTRY, ExitRule, Passages
from wakeline.operators.zones.stays import (
    FIXES,
    OVERSTAYS,
    SPEEDING,
    VISIT,
    VISITS,
    Rules,
    announce_overstays,
    follow_visits,
    wait_for_visits,
)
from wakeline.operators.zones.step import ZoneStep
from wakeline.state.chains import Chains
from wakeline.state.rows import RowStore
from wakeline.units import BEGINNING, SECOND


@dataclass
class Visits(ZoneStep):
    lasting: int = 0
    min_absence: int = 0
    leave_margin: float = 0.0
    """Metres past a zone that an object has to go for its visit to end."""
    early: bool = False

    dated_by: ClassVar[str] = "end"

    def rules(self) -> Rules:
        limits = self.max_gap, self.forget_after, self.jitter, self.min_absence
        return Rules(VISITS, *limits, self.lasting, 0.0, self.early)

    def own_columns(self, visits: Array) -> list[pl.Series]:
        return [
            *period_columns(visits["start"], visits["end"], visits["ended"]),
            pl.Series("distance_m", visits["distance"].copy()),
            pl.Series("unseen_s", visits["unseen"] / SECOND),
            *(pl.Series(name, visits[name].copy()) for name in ("arrival_seen", "departure_seen")),
            *(column for fix in FIXES for column in _fix(visits, fix, f"{fix}_time", f"{fix}_lon", f"{fix}_lat")),
        ]

    def columns(self) -> Mapping[str, Any]:
        return pl.DataFrame(self.own_columns(np.zeros(0, list(VISIT.items())))).schema

    def ties(self) -> Sequence[str]:
        return ("id", "track", "zone", "start_time", "-ended")

    def exit_rule(self) -> ExitRule:
        return ExitRule(self.max_gap, self.jitter, self.leave_margin)

    def bind(self, schemas: Sequence[pl.Schema]) -> pl.Schema:
        output = super().bind(schemas)
        self._object_schema = pl.Schema({name: schemas[0][name] for name in self.carried})
        return output

    def open(self, task: Task) -> None:
        super().open(task)
        self._visits = Chains(VISIT)
        self._stores = {"who": RowStore(self._object_schema), "label": RowStore(self.label_schema)}

    def follow(self, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        segments, visits = segments_of(batch), self._visits
        passages = self.presence.follow(batch, segments)
        labels = self.presence.labels(np.where(entries := passages.kind == ENTRY, passages.label, -1))
        firsts = self._stores["who"].add(only(batch, self.carried)), self._stores["label"].add(labels)
        slots = visits.tracks.slots(batch[KEY], batch["track"])
        visits.reserve(int(entries.sum()))
        cursors, state = np.array([0, 0, visits.used]), (visits.tracks.rows, visits.records)
        room = len(passages.row) + 256
        while cursors[0] < batch.height:
            found, room = np.empty(room, visits.records.dtype), 2 * room
            count = follow_visits(state, cursors, segments, slots, passages, firsts, self.rules(), found)
            visits.used = int(cursors[2])
            yield from self._report(found[:count])
        for field, store in self._stores.items():
            visits.compact(store, field)

    def wait(self, exits: Passages, time: int, last: bool) -> Iterator[pl.DataFrame]:
        visits = self._visits
        state, found = (visits.tracks.rows, visits.records), np.empty(visits.used, visits.records.dtype)
        yield from self._report(found[: wait_for_visits(state, visits.used, time, self.rules(), last, found)])
        if visits.tracks.sweep_due(time, self.forget_after):
            visits.keep(visits.tracks.rows["head"] >= 0)

    def snapshot(self) -> Tables:
        visits = self._visits.snapshot()
        names = {field: store.take(view(visits[field])).to_struct() for field, store in self._stores.items()}
        return {**super().snapshot(), "visits": visits.with_columns(**names)}

    def restore(self, tables: Tables) -> None:
        super().restore(tables)
        visits = tables["visits"]
        numbers = {field: store.restore(visits[field].struct.unnest()) for field, store in self._stores.items()}
        self._visits.restore(visits.with_columns(**numbers))

    def _report(self, visits: Array) -> Iterator[pl.DataFrame]:
        if len(visits):
            objects, labels = (store.take(visits[field]) for field, store in self._stores.items())
            times = event_times(visits[self.dated_by], visits["known"], self.max_gap)
            yield self.rows(objects, labels, [*self.own_columns(visits), times])


@dataclass
class Near(Visits):
    pass


@dataclass
class PortVisits(Visits):
    """Visits with Global Fishing Watch's evidence for each: a stop or a port gap, an entry, an exit."""

    confidence: int = 2

    def rules(self) -> Rules:
        return super().rules()._replace(confidence=self.confidence)

    def own_columns(self, visits: Array) -> list[pl.Series]:
        confidence = pl.Series("confidence", visits["confidence"].astype(np.int32))
        return [*super().own_columns(visits), pl.Series("stopped_s", visits["stopped"] / SECOND), confidence]


@dataclass
class Overstays(Visits):
    """`lasting` is the longest allowed stay."""

    dated_by: ClassVar[str] = "alert_time"

    def rules(self) -> Rules:
        return super().rules()._replace(report=OVERSTAYS)

    def own_columns(self, visits: Array) -> list[pl.Series]:
        times = timestamps("time", visits["alert_time"]), timestamps("start_time", visits["start"])
        return [*times, *_fix(visits, "before_end", "last_seen", "lon", "lat")]

    def advance(self, watermark: int) -> Iterator[Output]:
        if (until := self.task.silent_until) > watermark:
            visits = self._visits
            found = np.empty(visits.used, visits.records.dtype)
            yield from self._report(
                found[: announce_overstays(visits.records, visits.used, until, self.rules(), found)]
            )
        yield from super().advance(watermark)


@dataclass
class Speeding(Overstays):
    """`lasting` is the time over which speed is averaged."""

    faster_than: float = 0.0

    def rules(self) -> Rules:
        return super().rules()._replace(report=SPEEDING, speed_limit=self.faster_than)

    def own_columns(self, visits: Array) -> list[pl.Series]:
        return [*super().own_columns(visits), pl.Series("speed_mps", visits["speed"].copy())]


def _fix(visits: Array, fix: str, time: str, lon: str, lat: str) -> list[pl.Series]:
    """One of a visit's FIXES as three columns, null where there is no such fix."""
    missing = visits[f"{fix}_time"] == BEGINNING
    times = timestamps(time, visits[f"{fix}_time"] * ~missing)
    times = times.scatter(np.flatnonzero(missing), None) if missing.any() else times
    places = ((name, np.where(missing, np.nan, visits[f"{fix}_{axis}"])) for name, axis in ((lon, "lon"), (lat, "lat")))
    return [times, *(pl.Series(name, values, nan_to_null=True) for name, values in places)]
