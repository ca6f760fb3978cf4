"""Running a user's `Process`: rows, timers and broadcast rows, all in the order of event time."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from wakeline.columns import KEY, LATE, ORDER, STAMPS, TIME, attach, visible
from wakeline.contracts.operator import Broadcast, Output, Routing, Tables, Task
from wakeline.operators import process
from wakeline.operators.keyed import PIECE, InOrder
from wakeline.operators.process import Context, Scope
from wakeline.operators.python.functions import blamed
from wakeline.operators.python.rows import FunctionError, Results, describe, each, rows_of
from wakeline.state.buffer import TimeBuffer
from wakeline.state.keys import hash_rows
from wakeline.state.values import from_json, to_json
from wakeline.units import BEGINNING, END, FOREVER

_TIMER, _BROADCAST = range(2)
_NO_ORIGIN = -(2**63)
_SAVED = pl.Schema({KEY: pl.Int64, "json": pl.String})


@dataclass
class Process(InOrder):
    """Timers and broadcast rows wait in one heap. A timer that was moved stays there, and is skipped in its turn."""

    logic: process.Process
    schema: pl.Schema | None
    forget_after: int = FOREVER
    broadcast: bool = False

    def routing(self) -> Sequence[Routing]:
        return (*super().routing(), *[Broadcast()] * self.broadcast)

    def options(self) -> dict[str, Any]:
        return super().options() | {"logic": getattr(self.logic, "__name__", type(self.logic).__name__)}

    def bind(self, schemas: Sequence[pl.Schema]) -> pl.Schema:
        self._bind_input(schemas[0])
        self._require_time(self.forget_after < FOREVER, "forget_after")
        self._notices = pl.Schema({**{n: t for n, t in schemas[-1].items() if n != KEY}, TIME: pl.Int64()})
        self._made = self.schema or pl.Schema({name: schemas[0][name] for name in visible(schemas[0])})
        self._stamps = pl.Schema({name: dtype for name, dtype in schemas[0].items() if name in STAMPS})
        return pl.Schema({**self._made, **self._stamps})

    def open(self, task: Task) -> None:
        super().open(task)
        self._task, self._scope, self._logic = task, Scope(), copy(self.logic)
        self._contexts: dict[int, Context] = {}
        self._events: list[tuple[int, int, int, Any]] = []
        self._last_rows: dict[int, int] = {}
        self._most_events, self._swept = 1024, BEGINNING
        self._broadcasts = TimeBuffer(self._notices)
        self._results = Results(self._made)
        self._sources: list[tuple[int, int, bool]] = []
        self._logic.open(task)

    def close(self) -> None:
        self._logic.close()

    def process(self, port: int, batch: pl.DataFrame) -> Iterable[Output]:
        if port == 0:
            return super().process(port, batch)
        # Rows without event time are a table, which holds from the beginning.
        rows = batch if TIME in batch.columns else attach(batch, pl.Series(TIME, np.full(batch.height, BEGINNING)))
        self._broadcasts.add(rows.drop(KEY, strict=False))
        return ()

    def advance(self, watermark: int) -> Iterable[Output]:
        if watermark == END and self._timed:
            # Rows may be dated after the input's last, as windows are. For their keys it has not ended till then.
            beyond = self._waiting.snapshot().filter(pl.col(TIME) > self._task.last_time)
            self._last_rows = dict(beyond.group_by(KEY).agg(pl.col(TIME).max()).iter_rows())
        rows = self._broadcasts.release(watermark)
        for number, (time, row) in enumerate(zip(rows[TIME], rows_of(rows), strict=True)):
            heapq.heappush(self._events, (time, _BROADCAST, number, row))
        return super().advance(watermark)

    def _take(self, rows: pl.DataFrame) -> Iterable[Output]:
        late = rows[LATE].to_list() if LATE in rows.columns else [False] * rows.height
        stamps = zip(rows[TIME].to_list(), rows[ORDER].to_list(), late, strict=True)
        for number, (key, stamp, row) in enumerate(zip(rows[KEY].to_list(), stamps, rows_of(rows), strict=True)):
            now = stamp[0]
            if self._events and self._events[0][0] <= now:
                yield from self._fire(now)
            context = self._context(key, now) or Context({name: row[name] for name in self.keys}, self._scope)
            context._heard = max(context._heard, now)
            try:
                self._call(self._logic.on_row, row, key, context, stamp)
            except Exception as error:
                raise blamed(self._logic, error, rows, number) from error
        yield self._output(rows)

    def _pass(self, watermark: int) -> Iterable[Output]:
        yield from self._fire(watermark)
        if self._sources:
            yield self._output(None)
        if self._swept + self.forget_after // 16 < watermark < END and self.forget_after < FOREVER:
            self._swept, heard_by = watermark, watermark - self.forget_after
            self._contexts = {key: context for key, context in self._contexts.items() if context._heard >= heard_by}
        if len(self._events) > self._most_events:
            self._list_timers()

    def _context(self, key: int, now: int) -> Context | None:
        context = self._contexts.get(key)
        return context if context and (not self._timed or now - context._heard <= self.forget_after) else None

    def _fire(self, until: int) -> Iterator[pl.DataFrame]:
        while self._events and self._events[0][0] <= until:
            time, kind, key, what = heapq.heappop(self._events)
            context = self._context(key, time) if kind == _TIMER else None
            try:
                if kind == _BROADCAST:
                    self._logic.on_broadcast(what, self._scope.shared)
                elif context and context._timers.get(what) == time:
                    del context._timers[what]
                    self._scope.ended = time > self._last_rows.get(key, self._task.last_time)
                    self._call(self._logic.on_timer, what, key, context, (time, key | _NO_ORIGIN, False))
                    self._scope.ended = False
            except Exception as error:
                given = describe(context._key, f"the timer at {context.time} of") if context else describe(what)
                raise FunctionError.raised(self._logic, error, given) from error
            if len(self._sources) >= PIECE:
                yield self._output(None)

    def _call(
        self, hook: Callable[..., Any], given: Any, key: int, context: Context, stamp: tuple[int, int, bool]
    ) -> None:
        context._now = stamp[0]
        for result in each(hook(given, context)):
            self._results.add(result)
            self._sources.append(stamp)
        while self._scope.new_timers:
            if (name := self._scope.new_timers.pop()) in context._timers:
                heapq.heappush(self._events, (context._timers[name], _TIMER, key, name))
        if context.state or context._timers:
            self._contexts[key] = context
        else:
            self._contexts.pop(key, None)

    def _output(self, rows: pl.DataFrame | None) -> pl.DataFrame:
        """What has been yielded so far. `rows` are the ones just taken, if any."""
        types = {TIME: pl.Int64, ORDER: pl.Int64, LATE: pl.Boolean}
        stamps, self._sources = pl.DataFrame(self._sources, types, orient="row"), []
        return attach(self._results.take(), *(stamps[name] for name in self._stamps))

    def _list_timers(self) -> None:
        timers = ((key, *timer) for key, context in self._contexts.items() for timer in context._timers.items())
        self._events = sorted((time, _TIMER, key, name) for key, name, time in timers)
        self._most_events = 2 * (len(self._events) + len(self._contexts)) + 1024

    def snapshot(self) -> Tables:
        keyed = [
            (key, to_json([c._key, c._heard, c._timers, c.state], describe(c._key, f"{self.kind}: the state of")))
            for key, c in self._contexts.items()
        ]
        local = pl.Series("json", [to_json(item, f"{self.kind}: `local`") for item in self._scope.local], pl.String)
        places = pl.DataFrame({"place": np.arange(len(local)) * self._task.count + self._task.index})
        return {
            **super().snapshot(),
            "keyed": pl.DataFrame(keyed, _SAVED, orient="row"),
            "local": pl.DataFrame([hash_rows(places, ["place"]), local]),
            "shared": pl.DataFrame({"json": [to_json(self._scope.shared, f"{self.kind}: `shared`")]}),
            "broadcasts": self._broadcasts.snapshot(),
        }

    def readable(self, table: str, row: dict[str, Any]) -> dict[str, Any]:
        if table != "keyed":
            return row
        _, _, timers, state = from_json(row["json"])
        return {"state": state, "timers": timers}

    def restore(self, tables: Tables) -> None:
        super().restore(tables)
        for key, text in tables["keyed"].iter_rows():
            columns, heard, timers, state = from_json(text)
            context = self._contexts[key] = Context(columns, self._scope)
            context._heard, context._timers, context.state = heard, timers, state
        self._scope.local.extend(map(from_json, tables["local"]["json"]))
        self._scope.shared = from_json(tables["shared"].item())
        self._broadcasts.restore(tables["broadcasts"])
        self._list_timers()
