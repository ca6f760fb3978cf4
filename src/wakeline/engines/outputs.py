"""The steps that end a job: sorting a finite result, and handing rows to a sink."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from wakeline.columns import KEY, ORDER, TIME, visible
from wakeline.contracts.operator import Anywhere, ByKey, Count, Operator, Output, Routing, Task
from wakeline.contracts.sink import Destination, Sink, Token, Writer
from wakeline.state.buffer import PIECE
from wakeline.state.waiting import Waiting
from wakeline.units import END

WRITTEN = "written"
MOST_ROWS_SHOWN = 10_000


@dataclass(frozen=True)
class Shown(Count):
    """The count of rows written, with the last of them for an observer."""

    rows: pl.DataFrame


@dataclass
class Sort(Operator):
    """Rows by event time and then `by`, released as the watermark passes. Without event time, at the end."""

    by: Sequence[str] = ()
    most: int | None = None
    """Later rows pass unsorted."""

    def routing(self) -> Sequence[Routing]:
        return (ByKey(),)

    def bind(self, schemas: Sequence[pl.Schema]) -> pl.Schema:
        self._schema = pl.Schema({name: dtype for name, dtype in schemas[0].items() if name != KEY})
        return self._schema

    def needs(self, wanted: Set[str]) -> Sequence[Set[str]]:
        self._wanted = {*wanted, *([TIME] if self.by else []), *(name.removeprefix("-") for name in self.by)}
        return ({*self._wanted, TIME, ORDER},)

    def state_holds(self, changed: Mapping[str, Any]) -> bool:
        return True

    def open(self, task: Task) -> None:
        self._timed, self._sorted = TIME in self._schema, 0
        held = pl.Schema({**self._schema, TIME: pl.Int64()})
        self._waiting = task.declare("waiting", Waiting(held))
        self._columns = [name for name in held if name in self._wanted]

    def process(self, port: int, batch: pl.DataFrame) -> Iterable[Output]:
        self._sorted += batch.height
        if self.most and self._sorted > self.most:
            yield from self.advance(END)
            yield batch
        elif self._timed:
            self._waiting.add(batch)
        elif self.by:
            self._waiting.add(batch.with_columns(pl.lit(END - 1, pl.Int64).alias(TIME)))
        else:
            yield batch

    def advance(self, watermark: int) -> Iterable[Output]:
        while self._waiting.earliest < watermark:
            # Rows of one time have to be sorted together, so a piece ends where the time changes.
            before = min(watermark, self._waiting.time_after(PIECE)) if self._waiting.has_spilled else watermark
            rows = self._waiting.release(before, columns=self._columns)
            if self.by and rows.height > 1:
                names = [TIME, *(name.removeprefix("-") for name in self.by)]
                descending = [False, *(name.startswith("-") for name in self.by)]
                rows = rows.sort(names, descending=descending, nulls_last=True, maintain_order=True)
            yield rows


@dataclass
class Write(Operator):
    """A sink as a step. The engine sets `destination` and `attempt` once the job is bound."""

    sink: Sink
    one_writer: bool = field(repr=False)
    destination: Destination = field(init=False, repr=False)
    attempt: str = field(init=False, repr=False)
    observed: bool = field(default=False, init=False, repr=False)

    def routing(self) -> Sequence[Routing]:
        return (ByKey() if self.one_writer else Anywhere(),)

    def bind(self, schemas: Sequence[pl.Schema]) -> pl.Schema:
        self.schema = pl.Schema({name: schemas[0][name] for name in visible(schemas[0])})
        return pl.Schema()

    def needs(self, wanted: Set[str]) -> Sequence[Set[str]]:
        return (set(self.schema),)

    def options(self) -> dict[str, Any]:
        return {"to": str(self.sink)}

    def open(self, task: Task) -> None:
        self._name = f"{self.attempt}-{task.index}"
        self._writer: Writer | None = None

    def process(self, port: int, batch: pl.DataFrame) -> Iterable[Count]:
        self._writer = self._writer or self.sink.open(self.destination, self._name)
        self._writer.write(batch)
        count = batch.height
        yield Shown(WRITTEN, count, batch.tail(MOST_ROWS_SHOWN)) if self.observed else Count(WRITTEN, count)

    def prepare(self) -> Token:
        return self._writer.prepare() if self._writer else None

    def close(self) -> None:
        if self._writer:
            self._writer.close()
